"""Makes a tab's parts."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QMenu

from windag_desktop.models.client import Models
from windag_desktop.runtime import history
from windag_desktop.runtime.options import Options
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.control.forecast import Forecast
from windag_desktop.ui.control.setup import Setup
from windag_desktop.ui.document import Document
from windag_desktop.ui.files.exports import Exports
from windag_desktop.ui.files.plan_files import PlanFiles
from windag_desktop.ui.widgets.parts import column
from windag_desktop.ui.widgets.waiting import spawn
from windag_desktop.ui.window.amending import Amender
from windag_desktop.ui.window.choosers import Choosers
from windag_desktop.ui.window.evaluating import Evaluator
from windag_desktop.ui.window.launching import Launcher
from windag_desktop.ui.window.navigation import Navigator
from windag_desktop.ui.window.notices import Notices
from windag_desktop.ui.window.page import Page
from windag_desktop.ui.window.preflight import Preflight
from windag_desktop.ui.window.run_history import RunHistory
from windag_desktop.ui.window.sheets import Sheets
from windag_desktop.ui.window.sidebar import Sidebar
from windag_desktop.ui.window.stage import Stage
from windag_desktop.ui.window.status_bar import StatusBar
from windag_desktop.ui.window.steering import Steering
from windag_desktop.ui.window.team_and_skills import TeamAndSkills
from windag_desktop.ui.window.views import Views


class TabParts(QObject):
    """The parts of one tab, and the few commands that involve several of them."""

    plan_wanted = Signal(Path)
    """A person has chosen a plan to open, here or in another tab."""

    def __init__(
        self,
        page: Page,
        models: Models,
        options: Options,
        fill_task_menu: Callable[[QMenu], None],
    ) -> None:
        super().__init__(page)
        self.page = page
        self.document = document = Document(parent=self)
        self.setup = setup = Setup(self, models, options)
        self.controller = controller = Controller(self, document, models)
        self.forecast = Forecast(controller)
        self.files = PlanFiles(page, document)
        self.exports = Exports(page, document, self.files)
        self.stage, self.sidebar = Stage(document, setup), Sidebar()
        self.views = views = Views(page, controller, self.stage, fill_task_menu)
        self.status = StatusBar(controller, self.forecast)
        column(self.sidebar, on=page.left).setContentsMargins(8, 4, 8, 4)
        column(self.status, on=page.status)
        self.notices = notices = Notices(page.centre, self.stage.canvas.find_bar)
        self.choosers = Choosers(page.top_bar, controller, setup, notices)
        self.preflight = preflight = Preflight(page, setup, self.choosers)
        self.launcher = launcher = Launcher(page, controller, setup, preflight, self.files, notices)
        self.amender = Amender(self.stage.canvas, controller, setup, preflight, launcher, notices)
        self.steering = Steering(page, controller, launcher, self.amender)
        self.sheets = Sheets(page, controller)
        self.navigator = Navigator(controller, views, self.sheets)
        self.run_history = RunHistory(page, controller, launcher, self.exports, notices)
        self.evaluator = Evaluator(views, controller, setup, preflight, launcher, notices)
        inspector = views.task.inspector
        inspector.task.names.workspace = lambda: setup.workspace
        self.team_and_skills = TeamAndSkills(document, setup, self.stage, self.sidebar, inspector)

    @property
    def would_reuse(self) -> bool:
        """Whether Run means Run changed."""
        stale = self.forecast.stale
        is_partly = stale is not None and 0 < len(stale) < len(self.document.tasks)
        earlier = self.controller.earlier
        was_a_trial = bool(earlier and (earlier.options.try_rows or earlier.options.until))
        return (is_partly or was_a_trial) and not self.launcher.has_new_goal

    def run(self) -> None:
        if self.views.reader.prompt.hasFocus():
            self.views.reader.try_prompt()
        elif self.launcher.has_new_goal:
            spawn(self.launcher.run_goal())
        else:
            spawn(self.launcher.run_plan(reuse=self.would_reuse))

    def go_to_goal(self) -> None:
        self.page.top_bar.goal.setFocus(Qt.FocusReason.ShortcutFocusReason)

    async def compare(self) -> None:
        if runs := await self.run_history.choose_another():
            await self.views.comparison.show_runs(*runs)
            self.views.open_over(self.views.comparison)

    async def open_run(self, run_id: str) -> None:
        self.run_history.wanted.emit(await asyncio.to_thread(history.find, run_id))

    async def edit_plan(self) -> None:
        if await self.launcher.edit_plan():
            self.views.turn_to(self.stage, take_focus=True)

    async def edit_team(self) -> None:
        if await self.launcher.edit_plan():
            await self.team_and_skills.edit_team()
