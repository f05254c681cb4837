"""Which view fills the middle of a tab, and which panels stand around it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.panels.confidence import ConfidencePanel
from windag_desktop.ui.panels.conflicts import ConflictsPanel
from windag_desktop.ui.panels.memory import MemoryPanel
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.panels.spend import SpendPanel
from windag_desktop.ui.panels.task import TaskPanel
from windag_desktop.ui.panels.timeline import TimelinePanel
from windag_desktop.ui.views.changes import ChangesView
from windag_desktop.ui.views.comparison import ComparisonView
from windag_desktop.ui.views.evaluation import EvaluationView
from windag_desktop.ui.views.reader import Reader
from windag_desktop.ui.views.result import ResultView
from windag_desktop.ui.views.table import TableView
from windag_desktop.ui.views.task_list import ListView
from windag_desktop.ui.views.view import View
from windag_desktop.ui.widgets.parts import button
from windag_desktop.ui.widgets.pieces import first_stop, has_focus, tools
from windag_desktop.ui.window.page import Page
from windag_desktop.ui.window.stage import Stage


class Views(QObject):
    """The views of one tab, and its panels. Some, such as the reader, open over another."""

    changed = Signal()

    def __init__(
        self,
        page: Page,
        controller: Controller,
        graph: Stage,
        fill_task_menu: Callable[[QMenu], object],
    ) -> None:
        super().__init__(page)
        self._page, self._controller = page, controller
        self.graph, self.list, self.table = graph, ListView(controller), TableView(controller)
        self.changes, self.result = ChangesView(controller), ResultView(controller)
        self.reader, self.comparison = Reader(controller), ComparisonView(controller)
        self.evaluation = EvaluationView(controller)
        self.task, self.memory = TaskPanel(controller, fill_task_menu), MemoryPanel(controller)
        self.conflicts, self.confidence = ConflictsPanel(controller), ConfidencePanel(controller)
        self.timeline, self.spend = TimelinePanel(controller), SpendPanel(controller)
        self._in_a_row = (graph, self.list, self.table, self.changes, self.result)
        self._beside = (self.task, self.memory, self.conflicts, self.confidence)
        self._below = {panel: self._switch(panel) for panel in (self.timeline, self.spend)}
        self.by_name: dict[str, Stage | Panel] = {
            each.accessibleName(): each for each in (*self._in_a_row, *self._beside, *self._below)
        }
        self.current: Stage | View = graph
        self.over: View | None = None
        self._drawer: Panel | None = None
        self._has_sides, self._has_sheet = True, False

        self._tools: dict[QWidget, QWidget] = {graph: tools(*self._below.values())}
        overlying = self.reader, self.comparison, self.evaluation
        for view in (*self._in_a_row[1:], *overlying):
            self._tools[view] = view.tools
        for each, its_tools in self._tools.items():
            page.centre.addWidget(each)
            page.view_tools.addWidget(its_tools)
        for each in self._in_a_row:
            page.view_names.addTab(each.accessibleName())
        for tabs, panels in ((page.right, self._beside), (page.bottom, self._below)):
            for panel in panels:
                tabs.addTab(panel, panel.accessibleName())
        page.bottom.tabBar().hide()
        for over in overlying:
            over.closed.connect(self.close_over)
            escape = QShortcut(Qt.Key.Key_Escape, over, self.close_over)
            escape.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        page.view_names.tabBarClicked.connect(self._choose)
        page.view_names.currentChanged.connect(self._choose)
        graph.currentChanged.connect(self._arrange)
        controller.changed.connect(self._arrange)
        self._arrange()

    @property
    def shown(self) -> Stage | View:
        return self.over or self.current

    def turn_to(self, part: Stage | Panel, take_focus: bool = False) -> None:
        """Show a view, or a panel and a view that has it."""
        if part in self._below:
            self.current, self.over, self._drawer = self.graph, None, part
        elif part in self._beside:
            self.current = self.current if self.current is self.list else self.graph
            self.over, self._has_sides = None, True
            self._page.right.setCurrentWidget(part)
        elif isinstance(part, Stage | View):
            self.current, self.over = part, None
        if part is not self.graph and take_focus:
            self.graph.draw(take_focus=False)
        self._arrange()
        if take_focus:
            first_stop(part).setFocus(Qt.FocusReason.ShortcutFocusReason)

    def open_over(self, view: View) -> None:
        self.over = view
        self._arrange()
        first_stop(view).setFocus()

    def close_over(self) -> None:
        if self.over:
            self.turn_to(self.current, take_focus=True)

    def read(self, task_id: str) -> None:
        self.reader.show_task(task_id)
        self.open_over(self.reader)

    def search(self) -> None:
        if not (isinstance(view := self.shown, View) and view.begin_search()):
            self.turn_to(self.graph)
            self.graph.canvas.find_bar.open()

    def toggle_sides(self) -> None:
        """Give the view the whole width, or give it back."""
        self._has_sides = not self._has_sides
        self._arrange()

    def make_room_for_a_sheet(self, has_sheet: bool) -> None:
        self._has_sheet = has_sheet
        self._arrange()

    def _switch(self, panel: Panel) -> QPushButton:
        switch = button(panel.accessibleName(), partial(self._toggle, panel), role="quiet")
        switch.setCheckable(True)
        return switch

    def _toggle(self, panel: Panel) -> None:
        self._drawer = None if self._drawer is panel else panel
        self._arrange()

    def _choose(self, number: int) -> None:
        if number >= 0:
            self.turn_to(self._in_a_row[number])

    def _arrange(self) -> None:
        page, shown = self._page, self.shown
        has_plan = self.graph.currentWidget() is self.graph.canvas
        is_graph, has_run = shown is self.graph and has_plan, bool(self._controller.latest)
        page.has_panels = self._has_sides and (is_graph or shown is self.list)
        visible: dict[QWidget, bool] = {
            page.view_bar: has_plan,
            page.left: is_graph and self._has_sides,
            page.side: page.has_panels or self._has_sheet,
            page.bottom: is_graph and has_run and bool(self._drawer),
            **{each: view is shown for view, each in self._tools.items()},
            **dict.fromkeys(self._below.values(), has_run),
        }
        going = [part for part, is_visible in visible.items() if not is_visible]
        going += [view for view in self._tools if view is not shown]
        loses_focus = any(map(has_focus, going))
        page.centre.setCurrentWidget(shown)
        page.centre.setFocusProxy(shown)
        for part, is_visible in sorted(visible.items(), key=lambda entry: entry[1]):
            part.setVisible(is_visible)
        if loses_focus:
            first_stop(shown).setFocus()
        if self._drawer:
            page.bottom.setCurrentWidget(self._drawer)
        for panel, switch in self._below.items():
            switch.setChecked(panel is self._drawer)
        with QSignalBlocker(page.view_names):
            page.view_names.setCurrentIndex(self._in_a_row.index(self.current))
        self.changed.emit()
