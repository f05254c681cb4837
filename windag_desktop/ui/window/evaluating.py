"""Makes cases of a tab's work, and evaluates its plan on them."""

import asyncio
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu

from windag_desktop.app.evaluation.arms import ONE_AGENT
from windag_desktop.app.evaluation.cases import add_case, read_cases
from windag_desktop.app.evaluation.from_runs import case_of
from windag_desktop.app.evaluation.running import Evaluation
from windag_desktop.engine.state import Node
from windag_desktop.plan.model import Plan, Task
from windag_desktop.runtime.host import Host
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.control.setup import Setup
from windag_desktop.ui.qt.background import Newest
from windag_desktop.ui.widgets.parts import alive, literal
from windag_desktop.ui.widgets.waiting import choose_file, later
from windag_desktop.ui.window.launching import Launcher
from windag_desktop.ui.window.notices import Notices, Topic
from windag_desktop.ui.window.preflight import Preflight
from windag_desktop.ui.window.views import Views

_FILES = "Cases (*.yaml *.yml *.json *.csv *.xlsx);;All files (*)"


class Evaluator:
    def __init__(
        self,
        views: Views,
        controller: Controller,
        setup: Setup,
        preflight: Preflight,
        launcher: Launcher,
        notices: Notices,
    ) -> None:
        self._views, self._controller, self._setup = views, controller, setup
        self._preflight, self._launcher, self._notices = preflight, launcher, notices
        self._document, self._view = controller.document, views.evaluation
        self._chosen: Path | None = None
        self._against: Path | str | None = ONE_AGENT
        self._running = Newest(view := self._view)
        view.cases.clicked.connect(later(self._choose_cases))
        view.start.clicked.connect(lambda: self._running.start(self._evaluate))
        view.stop.clicked.connect(self._running.cancel)
        view.against.setMenu(menu := QMenu(view.against))
        menu.addAction("One agent", partial(self._compare_with, ONE_AGENT))
        menu.addAction("Another plan…", later(self._choose_plan))
        menu.addAction("Nothing", partial(self._compare_with, None))

    @property
    def cases_file(self) -> Path:
        """Beside the plan, or for one that has no file in the workspace."""
        plan = self._document.path
        usual = plan.with_suffix(".cases.yaml") if plan else self._setup.workspace / "cases.yaml"
        return self._chosen or usual

    def open(self) -> None:
        self._label()
        self._notices.clear(Topic.MESSAGE)
        self._views.open_over(self._view)

    async def make_case(self, node: Node | None = None) -> None:
        """Of a task, or else of the selected one, or else of the whole run."""
        if not (state := self._controller.state):
            return
        selected = self._document.selected
        node = node or (selected and self._controller.node(selected.id)) or state.root
        await asyncio.to_thread(add_case, path := self.cases_file, case_of(state, node))
        text = f"Added a case to {path.name}, with this result as its right answer."
        self._notices.show(Topic.MESSAGE, text, "blue", {"Evaluate…": self.open})

    async def _evaluate(self) -> None:
        self._view.show_busy(True)
        try:
            await self._launcher.attempt(self._run_cases)
        finally:
            if alive(self._view):
                self._view.show_busy(False)

    async def _run_cases(self) -> None:
        path, document = self.cases_file, self._document
        cases = await asyncio.to_thread(read_cases, path)
        plan = None if all(case.goal for case in cases) else document.draft
        checks = dict.fromkeys(filter(None, (case.expect.check for case in cases)))
        checking = (Task(title="The check of a case", check=check) for check in checks)
        needs = (plan or Plan()).replace(tasks=(*(plan.tasks if plan else ()), *checking))
        if not (options := await self._preflight.options_for_cases(needs)):
            return
        host = Host(self._setup.models)
        made = await asyncio.to_thread(
            Evaluation, plan, path, self._against, options, host, document.path
        )
        self._view.show_scores(made.scores)
        self._view.show_scores(await made.run(lambda *_: self._view.show_scores(made.scores)))

    async def _choose_cases(self) -> None:
        start = self.cases_file.parent
        if path := await choose_file(self._view, "Choose the cases", start=start, filters=_FILES):
            self._chosen = path
            self._compare_with(self._against)

    async def _choose_plan(self) -> None:
        if path := await choose_file(self._view, "Choose the plan to compare with"):
            self._compare_with(path)

    def _compare_with(self, other: Path | str | None) -> None:
        self._against = other
        self._view.show_scores(None)
        self._label()

    def _label(self) -> None:
        other = self._against
        name = other.stem if isinstance(other, Path) else "one agent" if other else "nothing"
        self._view.cases.setText(literal(self.cases_file.name))
        self._view.against.setText(literal(f"Against {name}"))
