"""The main window's outline. It imports little, so that it is painted before the rest is loaded."""

import asyncio
from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QPaintEvent
from PySide6.QtWidgets import QLabel, QMainWindow, QStackedWidget, QTabBar, QWidget

from windag_desktop import storage
from windag_desktop.ui.qt.time_slices import PaintInTurn
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import STRETCH, button, column, icon_button, row, rule
from windag_desktop.ui.window.page import Page
from windag_desktop.ui.window.top_bar import files_in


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
        self.tab_names = QTabBar(expanding=False, movable=True, objectName="documents")
        self.tab_names.setAccessibleName("Plans and runs")
        self.tab_names.setIconSize(QSize(10, 10))
        self.tab_names.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.new_tab = icon_button("plus", "New tab")
        self.waiting = button("", role="waiting")
        self.waiting.hide()
        logo = QLabel()
        logo.setPixmap(theme.app_icon().pixmap(20, 20))
        strip = row(logo, self.tab_names, self.new_tab, STRETCH, self.waiting, gap=4)
        strip.setContentsMargins(16, 0, 16, 0)
        self.pages = QStackedWidget()
        self.first_page = self.add_page()
        column(strip, rule(), self.pages, on=(body := QWidget()), gap=0).setStretch(2, 1)
        self.setCentralWidget(body)
        self.setWindowTitle("Untitled — WinDAG")
        self.setAcceptDrops(True)
        PaintInTurn(self)
        self.resize((self.screen().availableSize() * 0.94).boundedTo(QSize(1440, 900)))
        if isinstance(saved := preferences().value("geometry"), QByteArray):
            self.restoreGeometry(saved)
        self.first_page.top_bar.goal.setFocus()

    def add_page(self) -> Page:
        page, memory = Page(), preferences()
        for name, splitter in page.splitters.items():
            if isinstance(saved := memory.value(name), QByteArray):
                splitter.restoreState(saved)
        self.pages.addWidget(page)
        return page

    def dismiss(self) -> None:
        self.is_guarded = False
        self.close()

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
        memory = preferences()
        memory.setValue("geometry", self.saveGeometry())
        if isinstance(page := self.pages.currentWidget(), Page):
            for name, splitter in page.splitters.items():
                memory.setValue(name, splitter.saveState())
        self.dismissed.set()


def preferences() -> QSettings:
    """The window's size and its theme."""
    return QSettings(str(storage.folder("config") / "window.ini"), QSettings.Format.IniFormat)
