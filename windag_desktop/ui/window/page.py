"""The outline of one tab. It imports little, so that it is painted before the rest is loaded."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget, QTabBar, QTabWidget, QWidget

from windag_desktop.ui.widgets.parts import column, row, rule
from windag_desktop.ui.widgets.pieces import boxed
from windag_desktop.ui.window.top_bar import TopBar


class Page(QWidget):
    """The goal at the top, a view in the middle, and panels at its sides and below it."""

    def __init__(self) -> None:
        super().__init__()
        self.top_bar = TopBar()
        self.view_names = QTabBar(expanding=False)
        self.view_names.setAccessibleName("Views")
        self.view_tools = row()
        self.view_bar = boxed(bar := row(self.view_names, self.view_tools))
        bar.setContentsMargins(9, 0, 16, 0)
        bar.setStretch(1, 1)
        self.left, self.centre, self.side = QWidget(), QStackedWidget(), QStackedWidget()
        self.right, self.bottom = _tabs("Details"), _tabs("Time and spend")
        self.side.addWidget(self.right)
        self.status = QWidget()
        self.has_panels = False
        """Whether the view is one that has the panels beside it."""
        self.left.setMinimumWidth(160)
        self.side.setMinimumWidth(384)
        self.centre.setMinimumSize(360, 200)
        self.bottom.setMinimumHeight(120)
        middle = _splitter(Qt.Orientation.Vertical, self.centre, self.centre, self.bottom)
        across = _splitter(Qt.Orientation.Horizontal, middle, self.left, middle, self.side)
        middle.setSizes([1, 200])
        across.setSizes([180, 1, 384])
        self.splitters = {"middle": middle, "across": across}
        parts = self.top_bar, self.view_bar, rule(), across, rule(), self.status
        column(*parts, on=self, gap=0).setStretch(3, 1)
        for part in (self.view_bar, self.left, self.side, self.bottom):
            part.hide()  # Until there is a plan.


def _tabs(name: str) -> QTabWidget:
    tabs = QTabWidget()
    tabs.setAccessibleName(name)
    tabs.tabBar().setAccessibleName(f"{name} tabs")
    tabs.setStyleSheet("QTabWidget::tab-bar { left: 9px; }")
    return tabs


def _splitter(way: Qt.Orientation, growing: QWidget, *parts: QWidget) -> QSplitter:
    splitter = QSplitter(way, childrenCollapsible=False)
    for index, part in enumerate(parts):
        splitter.addWidget(part)
        splitter.setStretchFactor(index, int(part is growing))
    return splitter
