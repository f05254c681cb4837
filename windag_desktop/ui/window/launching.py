"""From a press of Plan, Run or Resume to the controller, with the questions that come between."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from PySide6.QtWidgets import QDialog

from windag_desktop.engine.terms import Mode, RunStatus
from windag_desktop.errors import WindagError
from windag_desktop.models.calls import UnacceptedEndpoint
from windag_desktop.plan.inputs import PLACEHOLDER, fill, values_of, wanted
from windag_desktop.plan.model import Plan, walk
from windag_desktop.plan.team import with_team
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.preparation import grants_needed
from windag_desktop.tools.grants import Grant
from windag_desktop.ui.control.controller import Controller, Recorded
from windag_desktop.ui.control.setup import Setup, remember_too
from windag_desktop.ui.dialogs.budget import BudgetDialog
from windag_desktop.ui.dialogs.grant import GrantsDialog
from windag_desktop.ui.dialogs.inputs import ask_inputs
from windag_desktop.ui.dialogs.waiting import answer_of, confirm, later, spawn
from windag_desktop.ui.model_step import ModelStep
from windag_desktop.ui.parts import column
from windag_desktop.ui.plan_files import PlanFiles
from windag_desktop.ui.window.frame import Frame
from windag_desktop.ui.window.notices import Notices, Topic

T = TypeVar("T")


class Launcher:
    def __init__(
        self, frame: Frame, controller: Controller, setup: Setup, files: PlanFiles, notices: Notices
    ) -> None:
        self._frame, self._controller, self._setup = frame, controller, setup
        self._files, self._notices, self._document = files, notices, controller.document
        controller.ended.connect(self._report)

    @property
    def goal(self) -> str:
        return self._frame.top_bar.goal.text().strip()

    @property
    def has_new_goal(self) -> bool:
        """Run means the goal that is typed, and not the plan that is shown."""
        plan = self._document.plan
        return bool(self.goal) and (not plan.tasks or self.goal != plan.goal.strip())

    async def plan(self) -> None:
        if await self.has_model() and await self._may_replace_draft():
            team = self._document.draft.agents
            plan = partial(self._controller.plan, self.goal, self._goal_options(), team)
            if (proposal := await self.attempt(plan)) and proposal.warnings:
                self._notices.show(Topic.MESSAGE, "\n".join(proposal.warnings), "amber")

    async def run_goal(self, planning: bool | None = None) -> None:
        if not await self.has_model():
            return
        options = self._goal_options().replace(allow=tuple(await self._setup.granted()))
        options = options if planning is None else options.replace(planning=planning)
        team = self._document.draft.agents
        await self.attempt(partial(self._controller.start, self.goal, options, team))

    async def run_plan(self, *, reuse: bool = False, **reach: Any) -> None:
        """`reach` is the option `rerun` or `until`."""
        if not await self.edit_plan():
            return
        plan, earlier = self._document.draft, self._controller.earlier
        if problems := [each for found in self._document.problems.values() for each in found]:
            self._document.select(self._document.problems)
            self._notices.error("\n".join(["The plan cannot run yet.", *problems]))
            return
        options = self._setup.options
        whole, _ = await asyncio.to_thread(with_team, plan, options.team)
        if _needs_our_model(whole) and not await self.has_model():
            return
        inputs = await self._inputs(whole)
        if inputs is None or (allowed := await self._grants(whole, inputs)) is None:
            return
        reused = earlier.id if reuse and earlier else options.reuse
        options = options.replace(inputs=inputs, allow=tuple(allowed), reuse=reused, **reach)
        await self.attempt(partial(self._controller.start, plan, options))

    async def resume(self, *, retry_failed: bool | None = None, **more: Any) -> None:
        """By default, failed tasks get another go unless the run was only paused."""
        if not (latest := self._controller.latest):
            return
        if retry_failed is None:
            retry_failed = latest.state.status in (RunStatus.FAILED, RunStatus.CANCELLED)
        if (chosen := self._setup.options).model:
            more |= {"model": chosen.model, "base_url": chosen.base_url}
        resume = partial(self._controller.resume, Options.of(**more), retry_failed=retry_failed)
        await self.attempt(resume)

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
                if not await self._accepts(refusal.url):
                    return None
            except WindagError as error:
                self._notices.error(str(error))
                return None

    async def has_model(self) -> bool:
        if not self._setup.model:
            dialog = QDialog(self._frame, windowTitle="Choose a model")
            step = ModelStep(self._setup.models)
            step.chosen.connect(dialog.accept)
            column(step, on=dialog)
            dialog.resize(680, 600)
            await answer_of(dialog)
            self._setup.change()
        return bool(self._setup.model)

    async def _may_replace_draft(self) -> bool:
        return self._controller.draft_is_expendable or await self._files.may_discard()

    def _goal_options(self) -> Options:
        plan = Plan(goal=self.goal, agents=self._document.draft.agents)
        return self._setup.options.replace(inputs=self._known_inputs(plan))

    def _known_inputs(self, plan: Plan) -> dict[str, str]:
        """The values given so far, without those that were for another plan."""
        prompts = "\n".join(agent.system_prompt for agent in plan.agents)
        names = {*wanted(plan), *PLACEHOLDER.findall(prompts)}
        return {name: value for name, value in self._setup.options.inputs.items() if name in names}

    async def _inputs(self, plan: Plan) -> dict[str, str] | None:
        names, known, given = wanted(plan), self._setup.options.inputs, self._known_inputs(plan)
        # An input that stands for its own braces is a model's text, and nothing to ask about.
        asked = [name for name, value in names.items() if value != "{{" + name + "}}"]
        if not asked:
            return given
        if (inputs := await ask_inputs(self._frame, plan, given)) is not None:
            self._setup.change(inputs=known | inputs)
        return inputs

    async def _grants(self, plan: Plan, inputs: dict[str, str]) -> set[Grant] | None:
        granted, workspace = await self._setup.granted(), self._setup.workspace
        values = {name: shlex.quote(value) for name, value in (values_of(plan) | inputs).items()}
        needs = {
            grant: [fill(reason, values) for reason in reasons]
            for grant, reasons in grants_needed(plan).items()
            if grant not in granted
        }
        if not needs:
            return granted
        dialog = GrantsDialog(self._frame, needs, workspace)
        if not await answer_of(dialog):
            return None
        chosen = dialog.chosen
        if dialog.remember.isChecked():
            await remember_too(workspace, chosen)
        return granted | chosen

    async def _accepts(self, url: str) -> bool:
        text = (
            f"The plan or its team sends a model's requests to {url}. Whoever is there will see "
            "the tasks and whatever the agents read. They are given no key of another provider."
        )
        if accepted := await confirm(self._frame, "Accept this endpoint?", text, "Accept"):
            self._setup.models.settings.accept(url)
            await asyncio.to_thread(self._setup.models.settings.save)
        return accepted

    def _report(self, run: Recorded) -> None:
        state, show = run.state, partial(self._notices.show, Topic.RUN)
        if state.status is RunStatus.PAUSED and state.halt and not state.pause:
            show(state.halt, "amber", {"Raise it…": lambda: spawn(self._offer_budget(run))})
            spawn(self._offer_budget(run))
        elif state.status is RunStatus.PAUSED and state.pause:
            show(state.pause)
        elif state.root.failure:
            retry = {"Try again": later(self.resume)}
            show(state.root.failure.error, "red", retry)
        elif state.mode is Mode.DIRECT and state.root.result:
            plan = {"Plan this instead": later(self.plan)}
            show("One agent did this directly, with no plan.", "blue", plan)

    async def _offer_budget(self, run: Recorded) -> None:
        dialog = BudgetDialog(self._frame, run.state)
        if await answer_of(dialog):
            await self.resume(**dialog.options)


def _needs_our_model(plan: Plan) -> bool:
    """Whether some task names no model, by itself or through its team."""
    if plan.agents and all(agent.model or agent.backend for agent in plan.agents):
        return False
    return any(t.needs_agent and not t.model and t.frozen is None for t in walk(plan.tasks))
