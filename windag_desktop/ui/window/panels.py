"""Puts the panels in their tabs."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QWidget

from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.panels.changes import ChangesPanel
from windag_desktop.ui.panels.confidence import ConfidencePanel
from windag_desktop.ui.panels.conflicts import ConflictsPanel
from windag_desktop.ui.panels.memory import MemoryPanel
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.panels.result import ResultPanel
from windag_desktop.ui.panels.spend import SpendPanel
from windag_desktop.ui.panels.table import TablePanel
from windag_desktop.ui.panels.task import TaskPanel
from windag_desktop.ui.panels.timeline import TimelinePanel
from windag_desktop.ui.window.frame import Frame


class Panels:
    def __init__(
        self, frame: Frame, controller: Controller, fill_task_menu: Callable[[QMenu], object]
    ) -> None:
        self.task, self.memory = TaskPanel(controller, fill_task_menu), MemoryPanel(controller)
        self.conflicts, self.changes = ConflictsPanel(controller), ChangesPanel(controller)
        self.confidence, self.spend = ConfidencePanel(controller), SpendPanel(controller)
        self.result, self.timeline = ResultPanel(controller), TimelinePanel(controller)
        self.table = TablePanel(controller)
        right = (self.task, self.memory, self.conflicts, self.confidence, self.changes)
        self._tabs = dict.fromkeys(right, frame.right)
        self._tabs |= dict.fromkeys(
            (self.result, self.timeline, self.spend, self.table), frame.bottom
        )
        self._right = frame.right
        self.by_name: dict[str, Panel] = {panel.accessibleName(): panel for panel in self._tabs}
        for panel, tabs in self._tabs.items():
            tabs.addTab(panel, panel.accessibleName())

    def turn_to(self, panel: Panel, take_focus: bool = False) -> None:
        tabs = self._tabs[panel]
        tabs.setCurrentWidget(panel)
        if take_focus:
            if tabs is self._right:
                tabs.show()
            parts = panel.findChildren(QWidget)
            usable = (
                w for w in parts if w.isVisible() and w.focusPolicy() & Qt.FocusPolicy.TabFocus
            )
            next(usable, tabs).setFocus(Qt.FocusReason.ShortcutFocusReason)
