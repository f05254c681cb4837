"""What every view shares."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.widgets import theme


class View(Panel):
    """A panel that fills the middle of the window."""

    opened = Signal(str)
    """A person wants to read this task, or to answer it."""

    def __init__(self, controller: Controller, name: str) -> None:
        super().__init__(controller, name)
        self.tools = QWidget()
        """Its buttons, which stand beside the names of the views."""

    def begin_search(self) -> bool:
        """False if it has no search of its own."""
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), theme.colour("canvas"))
