"""Makes the window's parts."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QMenu

from windag_desktop.models.client import Models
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
from windag_desktop.ui.window.frame import Frame
from windag_desktop.ui.window.launching import Launcher
from windag_desktop.ui.window.navigation import Navigator
from windag_desktop.ui.window.notices import Notices
from windag_desktop.ui.window.panels import Panels
from windag_desktop.ui.window.preflight import Preflight
from windag_desktop.ui.window.request_dialogs import RequestDialogs
from windag_desktop.ui.window.run_history import RunHistory
from windag_desktop.ui.window.sidebar import Sidebar
from windag_desktop.ui.window.stage import Stage
from windag_desktop.ui.window.status_bar import StatusBar
from windag_desktop.ui.window.steering import Steering
from windag_desktop.ui.window.team_and_skills import TeamAndSkills


class WindowParts(QObject):
    """The parts of one window, and the few commands that involve several of them."""

    def __init__(
        self,
        frame: Frame,
        models: Models,
        options: Options,
        fill_task_menu: Callable[[QMenu], None],
    ) -> None:
        super().__init__(frame)
        self.frame = frame
        self.document = document = Document(parent=self)
        self.setup = setup = Setup(self, models, options)
        self.controller = controller = Controller(self, document, models)
        self.forecast = Forecast(controller)
        self.files = PlanFiles(frame, document)
        self.exports = Exports(frame, document, self.files)
        self.stage, self.sidebar = Stage(document, setup), Sidebar()
        self.panels = Panels(frame, controller, fill_task_menu)
        self.status = StatusBar(controller, self.forecast)
        column(self.stage, on=frame.stage)
        column(self.sidebar, on=frame.left).setContentsMargins(8, 4, 8, 4)
        frame.stage.setFocusProxy(self.stage.canvas)
        frame.setStatusBar(self.status)
        self.notices = notices = Notices(frame.stage, self.stage.canvas.find_bar)
        self.choosers = Choosers(frame.top_bar, controller, setup, notices)
        self.preflight = preflight = Preflight(frame, setup, self.choosers)
        self.launcher = launcher = Launcher(
            frame, controller, setup, preflight, self.files, notices
        )
        self.amender = Amender(self.stage.canvas, controller, setup, preflight, launcher, notices)
        self.steering = Steering(frame, controller, launcher, self.amender)
        self.request_dialogs = RequestDialogs(frame, controller)
        self.navigator = Navigator(controller, self.stage.canvas, self.panels, self.request_dialogs)
        self.run_history = RunHistory(frame, controller, launcher, self.exports, notices)
        inspector = self.panels.task.inspector
        inspector.task.names.workspace = lambda: setup.workspace
        self.team_and_skills = TeamAndSkills(document, setup, self.stage, self.sidebar, inspector)

    @property
    def would_reuse(self) -> bool:
        """Whether Run means Run changed."""
        stale = self.forecast.stale
        is_partly = stale is not None and 0 < len(stale) < len(self.document.tasks)
        earlier = self.controller.earlier
        was_a_trial = bool(earlier and earlier.options.try_rows)
        return (is_partly or was_a_trial) and not self.launcher.has_new_goal

    def run(self) -> None:
        if self.launcher.has_new_goal:
            spawn(self.launcher.run_goal())
        else:
            spawn(self.launcher.run_plan(reuse=self.would_reuse))

    def go_to_goal(self) -> None:
        self.frame.top_bar.goal.setFocus(Qt.FocusReason.ShortcutFocusReason)

    async def edit_team(self) -> None:
        if await self.launcher.edit_plan():
            await self.team_and_skills.edit_team()
