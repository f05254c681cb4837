"""The main window's outline. It imports little, so that it is painted before the rest is loaded."""

import asyncio
from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QPaintEvent
from PySide6.QtWidgets import QMainWindow, QSplitter, QTabWidget, QWidget

from windag_desktop import storage
from windag_desktop.ui.qt.time_slices import PaintInTurn
from windag_desktop.ui.widgets.parts import column, rule
from windag_desktop.ui.window.top_bar import TopBar, files_in


class Frame(QMainWindow):
    """The main window's outline, which is painted before the rest has loaded."""

    close_requested = Signal()
    """Whoever listens calls `dismiss`, once nothing would be lost."""
    activated = Signal()
    file_dropped = Signal(Path)

    def __init__(self) -> None:
        super().__init__()
        self.painted = asyncio.Event()
        self.dismissed = asyncio.Event()
        self.is_guarded = False
        """Closing only asks, through `close_requested`."""
        self.top_bar = TopBar()
        self.left, self.stage = QWidget(), QWidget()
        self.right, self.bottom = _tabs("Details"), _tabs("Outcome")
        self.left.setMinimumWidth(160)
        self.right.setMinimumWidth(352)
        self.stage.setMinimumSize(360, 200)
        self.bottom.setMinimumHeight(120)
        middle = _splitter(Qt.Orientation.Vertical, self.stage, self.stage, self.bottom)
        across = _splitter(Qt.Orientation.Horizontal, middle, self.left, middle, self.right)
        self.bottom.hide()  # Until there is a run to tell of.
        middle.setSizes([1, min(max(self.screen().availableSize().height() // 4, 160), 216)])
        across.setSizes([200, 1, 360])
        self._splitters = {"middle": middle, "across": across}
        body = QWidget()
        column(self.top_bar, rule(), across, on=body, gap=0).setStretch(2, 1)
        self.setCentralWidget(body)
        self.setWindowTitle("Untitled — WinDAG")
        self.setAcceptDrops(True)
        PaintInTurn(self)
        self._restore()
        self.top_bar.goal.setFocus()

    def dismiss(self) -> None:
        self.is_guarded = False
        self.close()

    def share_height(self) -> None:
        """Give the lower panels at least half of the height."""
        above, below = self._splitters["middle"].sizes()
        if below < above:
            self._splitters["middle"].setSizes([(above + below) // 2] * 2)

    def toggle_sides(self) -> None:
        """Give the canvas the whole width, or give it back."""
        were_hidden = self.left.isHidden() and self.right.isHidden()
        for side in (self.left, self.right):
            side.setVisible(were_hidden)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        self.painted.set()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(len(files_in(event.mimeData())) == 1)

    def dropEvent(self, event: QDropEvent) -> None:
        self.file_dropped.emit(files_in(event.mimeData())[0])

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.ActivationChange and self.isActiveWindow():
            self.activated.emit()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.is_guarded:
            event.ignore()
            self.close_requested.emit()
            return
        memory = _memory()
        memory.setValue("geometry", self.saveGeometry())
        for name, splitter in self._splitters.items():
            memory.setValue(name, splitter.saveState())
        self.dismissed.set()

    def _restore(self) -> None:
        memory = _memory()
        self.resize((self.screen().availableSize() * 0.94).boundedTo(QSize(1440, 900)))
        parts = {name: splitter.restoreState for name, splitter in self._splitters.items()}
        for name, restore in {"geometry": self.restoreGeometry, **parts}.items():
            if isinstance(saved := memory.value(name), QByteArray):
                restore(saved)


def _memory() -> QSettings:
    return QSettings(str(storage.folder("config") / "window.ini"), QSettings.Format.IniFormat)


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
