"""What a person is asked before a run: a model, the inputs, the files and the grants."""

import asyncio

from PySide6.QtWidgets import QDialog, QWidget

from windag_desktop.app import preflight
from windag_desktop.app.wording import line
from windag_desktop.plan.inputs import values_of, wanted
from windag_desktop.plan.model import Plan
from windag_desktop.plan.team import with_team
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.preparation import grants_needed
from windag_desktop.tools.grants import Grant, remember_too
from windag_desktop.ui.control.setup import Setup
from windag_desktop.ui.dialogs.grant import GrantsDialog
from windag_desktop.ui.dialogs.inputs import InputsDialog
from windag_desktop.ui.views.model_step import ModelStep
from windag_desktop.ui.widgets.parts import column
from windag_desktop.ui.widgets.waiting import answer_of, choose, confirm
from windag_desktop.ui.window.choosers import Choosers
from windag_desktop.workspace.workspace import Workspace


class Preflight:
    """Asks what a run needs first: a model, its inputs, its files and its grants."""

    def __init__(self, window: QWidget, setup: Setup, choosers: Choosers) -> None:
        self._window, self._setup, self._choosers = window, setup, choosers
        self._inputs = preflight.Inputs()

    def forget_inputs(self) -> None:
        self._inputs = preflight.Inputs()

    def recall_inputs(self, plan: Plan, values: dict[str, str]) -> None:
        self._inputs.keep(plan, values)

    def known_inputs(self, plan: Plan) -> dict[str, str]:
        return self._inputs.known(plan, self._setup.options.inputs)

    async def options_for(self, plan: Plan, earlier: str | None, reuse: bool) -> Options | None:
        """The run's options, or None if the person cancels.

        `earlier` is a run to offer for reuse.
        """
        plan, _ = await asyncio.to_thread(with_team, plan, self._setup.for_plan(plan).team)
        if preflight.needs_the_users_model(plan) and not await self.has_model():
            return None
        inputs = self.known_inputs(plan)
        if preflight.has_inputs_to_ask(plan):
            dialog = InputsDialog(self._window, plan, inputs, reuse if earlier else None)
            if not await answer_of(dialog):
                return None
            inputs, reuse = inputs | dialog.answers, dialog.reuse.isChecked()
            self._inputs.keep(plan, inputs)
        values = values_of(plan) | inputs
        if not await self._has_files(plan, values):
            return None
        if (allowed := await self._grants(plan, values)) is None:
            return None
        options = self._setup.for_plan(plan).replace(inputs=inputs, allow=tuple(allowed))
        return options.replace(reuse=earlier) if reuse and earlier else options

    async def options_for_cases(self, plan: Plan) -> Options | None:
        """Cases bring their own inputs and files."""
        if not await self.has_model() or (allowed := await self._grants(plan, {})) is None:
            return None
        return self._setup.for_plan(plan).replace(allow=tuple(allowed), follows=None, reuse=None)

    async def options_unasked(self, plan: Plan) -> Options:
        """For a run with nobody to ask: the grants that it needs, and inputs with no default."""
        known, allowed = self.known_inputs(plan), await self._setup.granted()
        needed = [name for name, default in wanted(plan).items() if default is None]
        return self._setup.for_plan(plan).replace(
            inputs={name: known.get(name, "VALUE") for name in needed},
            allow=tuple({*allowed, *grants_needed(plan)}),
            local_only=self._choosers.is_local_only or None,
        )

    async def has_model(self) -> bool:
        if not self._setup.has_worker:
            dialog = QDialog(self._window, windowTitle="Choose a model")
            step = ModelStep(self._setup.models)
            step.chosen.connect(dialog.accept)
            self._setup.changed.connect(dialog.accept)  # A download behind it may finish.
            column(step, on=dialog)
            dialog.resize(680, 600)
            await answer_of(dialog)
            self._setup.change()
        return self._setup.has_worker

    async def accepts(self, url: str) -> bool:
        text = (
            f"The plan or its team sends a model's requests to {url}. Whoever is there will see "
            "the tasks and whatever the agents read. They are given no key of another provider."
        )
        if accepted := await confirm(self._window, "Accept this endpoint?", text, "Accept"):
            self._setup.models.settings.accept(url)
            await asyncio.to_thread(self._setup.models.settings.save)
        return accepted

    async def _has_files(self, plan: Plan, values: dict[str, str]) -> bool:
        """Whether to go on. It asks about a map over no files, which would waste what follows."""
        accepted: set[str] = set()
        while True:
            folder = self._setup.workspace
            idle = await preflight.idle_maps(plan, values, Workspace(folder))
            if not (idle := [each for each in idle if each[0].id not in accepted]):
                return True
            task, pattern = idle[0]
            text = f"“{line(task.title)}” would have nothing to do in {folder}."
            choices = ("Choose the workspace…", "Run anyway")
            answer = await choose(self._window, f"No file matches {pattern}", text, *choices)
            if answer is None:
                return False
            if answer == "Run anyway":
                accepted.add(task.id)
            else:
                await self._choosers.choose_workspace()

    async def _grants(self, plan: Plan, values: dict[str, str]) -> set[Grant] | None:
        granted, workspace = await self._setup.granted(), self._setup.workspace
        if not (needs := preflight.missing_grants(plan, values, granted)):
            return granted
        dialog = GrantsDialog(self._window, needs, workspace)
        if not await answer_of(dialog):
            return None
        chosen = dialog.chosen
        if dialog.remember.isChecked():
            await asyncio.to_thread(remember_too, workspace, chosen)
        return granted | chosen
