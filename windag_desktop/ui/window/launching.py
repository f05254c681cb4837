"""From a press of Plan, Run or Resume to the controller."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from PySide6.QtWidgets import QApplication

from windag_desktop.app.command_line import command_line
from windag_desktop.app.preflight import granted
from windag_desktop.engine.enums import RunStatus
from windag_desktop.engine.state import RunState
from windag_desktop.errors import WindagError
from windag_desktop.models.calls import UnacceptedEndpoint
from windag_desktop.plan.editing import edits
from windag_desktop.plan.model import Plan
from windag_desktop.runtime import history
from windag_desktop.runtime.options import Options
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.control.setup import Setup
from windag_desktop.ui.dialogs.budget import BudgetDialog
from windag_desktop.ui.files.plan_files import PlanFiles
from windag_desktop.ui.widgets.waiting import answer_of
from windag_desktop.ui.window.notices import Notices, Topic
from windag_desktop.ui.window.page import Page
from windag_desktop.ui.window.preflight import Preflight

T = TypeVar("T")


class Launcher:
    """Plans, runs and resumes, once the person has answered what must be asked first."""

    def __init__(
        self,
        page: Page,
        controller: Controller,
        setup: Setup,
        preflight: Preflight,
        files: PlanFiles,
        notices: Notices,
    ) -> None:
        self._page, self._controller, self._setup = page, controller, setup
        self._files, self._notices, self._document = files, notices, controller.document
        self._preflight = preflight

    @property
    def goal(self) -> str:
        return self._page.top_bar.goal.text().strip()

    @property
    def has_new_goal(self) -> bool:
        """Whether Run means the goal that is typed, and not the plan that is shown."""
        plan = self._document.plan
        return bool(self.goal) and (not plan.tasks or self.goal != plan.goal.strip())

    async def plan(self) -> None:
        if await self._preflight.has_model() and await self._may_replace_draft():
            team = self._document.draft.agents
            plan = partial(self._controller.plan, self.goal, self._goal_options(), team)
            if (proposal := await self.attempt(plan)) and proposal.warnings:
                self._notices.show(Topic.MESSAGE, "\n".join(proposal.warnings), "amber")

    async def run_goal(self, planning: bool | None = None) -> None:
        if not await self._preflight.has_model():
            return
        options = self._goal_options().replace(allow=tuple(await self._setup.granted()))
        options = options if planning is None else options.replace(planning=planning)
        team = self._document.draft.agents
        await self.attempt(partial(self._controller.start, self.goal, options, team))

    async def follow_up(self, goal: str, *, planning: bool | None = None) -> bool:
        """Run a goal that follows the latest run, in that run's workspace. Whether it began."""
        latest, controller = self._controller.latest, self._controller
        if not (latest and await self._preflight.has_model()):
            return False
        folder, team = history.folder_of(latest.state), self._document.draft.agents
        options = self._setup.for_plan(Plan(goal=goal, agents=team))
        options = options.replace(workspace=folder, allow=latest.options.allow, inputs={})
        allow = tuple(await asyncio.to_thread(granted, options))
        options = options.replace(follows=latest.id, allow=allow)
        options = options if planning is None else options.replace(planning=planning)
        await self.attempt(partial(controller.start, goal, options, team))
        return controller.latest is not latest

    async def try_prompt(self, task_id: str, description: str) -> None:
        """Give a task of the plan another description, and run as far as that task."""
        if await self.edit_plan() and self._document.edit(
            "Edit description", lambda plan: edits.update(plan, task_id, description=description)
        ):
            await self.run_plan(reuse=True, rerun=(task_id,), until=task_id)

    async def run_plan(
        self,
        *,
        reuse: bool = False,
        rerun: tuple[str, ...] = (),
        until: str | None = None,
        try_rows: int | None = None,
    ) -> None:
        if not await self.edit_plan():
            return
        plan, earlier = self._document.draft, self._controller.earlier
        if problems := [each for found in self._document.problems.values() for each in found]:
            self._document.select(self._document.problems)
            text = "\n".join(["The plan cannot run yet.", *problems])
            self._notices.error(text, until=self._document.problems_changed)
            return
        if options := await self._preflight.options_for(
            plan, earlier.id if earlier else None, reuse
        ):
            rerun = (rerun or options.rerun) if options.reuse else ()
            options = options.replace(rerun=rerun, until=until or options.until, try_rows=try_rows)
            await self.attempt(partial(self._controller.start, plan, options))

    async def resume(self, *, retry_failed: bool | None = None) -> None:
        """By default, failed tasks get another go unless the run was only paused."""
        if not (latest := self._controller.latest):
            return
        state, more = latest.state, dict[str, Any]()
        if is_out_of_budget(state):
            if not await answer_of(dialog := BudgetDialog(self._page, state)):
                return
            more = dialog.options
        if retry_failed is None:
            retry_failed = state.status in (RunStatus.FAILED, RunStatus.CANCELLED)
        if (chosen := self._setup.options).model:
            more |= {"model": chosen.model, "base_url": chosen.base_url}
        resume = partial(self._controller.resume, Options.of(**more), retry_failed=retry_failed)
        await self.attempt(resume)

    async def copy_command(self) -> None:
        """Copy the `windag run` command for this plan.

        It reads the plan's file, so that is saved.
        """
        document = self._document
        if not await self.edit_plan():
            return
        is_saved = (document.path and not document.modified) or await self._files.save()
        if is_saved and document.path:
            options = await self._preflight.options_unasked(document.draft)
            QApplication.clipboard().setText(command := command_line(document.path, options))
            self._notices.show(Topic.MESSAGE, f"Copied: {command}")

    async def edit_plan(self) -> bool:
        """Leave a run for its plan. False if the person would rather keep their own."""
        controller = self._controller
        if controller.activity:
            return False
        if controller.shown and not controller.shows_draft:
            if not await self._may_replace_draft():
                return False
            controller.adopt()
        controller.leave()
        self._notices.clear(Topic.RUN)
        return True

    async def attempt(self, act: Callable[[], Awaitable[T]]) -> T | None:
        """Do something that calls a model. What stops it is said, and loses nothing."""
        self._notices.clear(Topic.MESSAGE, Topic.RUN, Topic.PROPOSAL)
        while True:
            try:
                return await act()
            except UnacceptedEndpoint as refusal:
                if not await self._preflight.accepts(refusal.url):
                    return None
            except WindagError as error:
                self._notices.error(str(error), until=self._setup.changed)
                return None

    async def _may_replace_draft(self) -> bool:
        return self._controller.draft_is_expendable or await self._files.may_discard()

    def _goal_options(self) -> Options:
        plan = Plan(goal=self.goal, agents=self._document.draft.agents)
        return self._setup.for_plan(plan).replace(inputs=self._preflight.known_inputs(plan))


def is_out_of_budget(state: RunState) -> bool:
    return state.status is RunStatus.PAUSED and bool(state.halt) and not state.pause
