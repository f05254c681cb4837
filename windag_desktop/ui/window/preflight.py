"""What a person is asked before a run: a model, the inputs, the files and the grants."""

import asyncio
import shlex

from PySide6.QtWidgets import QDialog, QWidget

from windag_desktop.plan.inputs import PLACEHOLDER, fill, values_of, wanted
from windag_desktop.plan.model import Plan, Source, walk
from windag_desktop.plan.team import with_team
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.preparation import grants_needed
from windag_desktop.tools.grants import Grant
from windag_desktop.ui.canvas.card_content import line
from windag_desktop.ui.control.setup import Setup, remember_too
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
        self._answered: dict[str, tuple[str | None, str]] = {}
        """By input: its default at the time, and the value that the person gave."""

    def forget_inputs(self) -> None:
        self._answered.clear()

    def known_inputs(self, plan: Plan) -> dict[str, str]:
        """The values given so far. A default that was edited since counts for more."""
        defaults = wanted(plan)
        prompts = "\n".join(agent.system_prompt for agent in plan.agents)
        names = {*defaults, *PLACEHOLDER.findall(prompts)}
        known = dict(self._setup.options.inputs)
        for name, (default, value) in self._answered.items():
            if defaults.get(name) == default:
                known[name] = value
            else:
                known.pop(name, None)
        return {name: value for name, value in known.items() if name in names}

    async def options_for(self, plan: Plan, earlier: str | None, reuse: bool) -> Options | None:
        """The run's options, or None if the person cancels.

        `earlier` is a run to offer for reuse.
        """
        plan, _ = await asyncio.to_thread(with_team, plan, self._setup.options.team)
        if _needs_our_model(plan) and not await self.has_model():
            return None
        inputs, defaults = self.known_inputs(plan), wanted(plan)
        # An input that stands for its own braces is a model's text, and nothing to ask about.
        if any(value != "{{" + name + "}}" for name, value in defaults.items()):
            dialog = InputsDialog(self._window, plan, inputs, reuse if earlier else None)
            if not await answer_of(dialog):
                return None
            inputs, reuse = inputs | dialog.answers, dialog.reuse.isChecked()
            self._answered |= {name: (defaults[name], inputs[name]) for name in defaults}
        values = values_of(plan) | inputs
        if not await self._has_files(plan, values):
            return None
        if (allowed := await self._grants(plan, values)) is None:
            return None
        options = self._setup.options.replace(inputs=inputs, allow=tuple(allowed))
        return options.replace(reuse=earlier) if reuse and earlier else options

    async def options_unasked(self, plan: Plan) -> Options:
        """For a run with nobody to ask: the grants that it needs, and inputs with no default."""
        known, allowed = self.known_inputs(plan), await self._setup.granted()
        needed = [name for name, default in wanted(plan).items() if default is None]
        return self._setup.options.replace(
            inputs={name: known.get(name, "VALUE") for name in needed},
            allow=tuple({*allowed, *grants_needed(plan)}),
            local_only=self._choosers.is_local_only or None,
        )

    async def has_model(self) -> bool:
        if not self._setup.model:
            dialog = QDialog(self._window, windowTitle="Choose a model")
            step = ModelStep(self._setup.models)
            step.chosen.connect(dialog.accept)
            column(step, on=dialog)
            dialog.resize(680, 600)
            await answer_of(dialog)
            self._setup.change()
        return bool(self._setup.model)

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
        for task in plan.tasks:
            is_first = not task.depends_on and task.frozen is None  # Nothing can make its files.
            if not (is_first and isinstance(task.over, Source) and task.over.files):
                continue
            pattern = fill(task.over.files, values)
            while not await Workspace(folder := self._setup.workspace).glob(pattern):
                text = f"“{line(task.title)}” would have nothing to do in {folder}."
                choices = ("Choose the workspace…", "Run anyway")
                answer = await choose(self._window, f"No file matches {pattern}", text, *choices)
                if answer is None:
                    return False
                if answer == "Run anyway":
                    break
                await self._choosers.choose_workspace()
        return True

    async def _grants(self, plan: Plan, values: dict[str, str]) -> set[Grant] | None:
        granted, workspace = await self._setup.granted(), self._setup.workspace
        quoted = {name: shlex.quote(value) for name, value in values.items()}
        needs = {
            grant: [fill(reason, quoted) for reason in reasons]
            for grant, reasons in grants_needed(plan).items()
            if grant not in granted
        }
        if not needs:
            return granted
        dialog = GrantsDialog(self._window, needs, workspace)
        if not await answer_of(dialog):
            return None
        chosen = dialog.chosen
        if dialog.remember.isChecked():
            await remember_too(workspace, chosen)
        return granted | chosen


def _needs_our_model(plan: Plan) -> bool:
    """Whether some task names no model, by itself or through its team."""
    if plan.agents and all(agent.model or agent.backend for agent in plan.agents):
        return False
    return any(t.needs_agent and not t.model and t.frozen is None for t in walk(plan.tasks))
