"""The Graph view: the canvas, or a way to begin while there is nothing on it."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QDragEnterEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from windag_desktop.ui.canvas.view import TASK_MIME, Canvas
from windag_desktop.ui.control.setup import Setup
from windag_desktop.ui.document import Document
from windag_desktop.ui.views.model_step import ModelStep
from windag_desktop.ui.views.welcome import Welcome
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import STRETCH, button, column, row
from windag_desktop.ui.widgets.pieces import boxed


class Stage(QStackedWidget):
    """The middle of the window: the canvas, or a way to begin while that is empty."""

    drawn_on = Signal()
    """The canvas is needed, whatever view is shown."""

    def __init__(self, document: Document, setup: Setup) -> None:
        super().__init__(acceptDrops=True)
        self.setAccessibleName("Graph")
        self._document, self._setup = document, setup
        self.canvas, self.welcome = Canvas(document), Welcome()
        self.addWidget(self.canvas)
        self.addWidget(self.welcome)
        self._first_step = None if setup.has_worker else self._ask_for_a_model()
        self._is_drawing = False
        self.welcome.drawing_wanted.connect(self._begin_drawing)
        document.changed.connect(self._follow)
        setup.changed.connect(self._follow)
        self._follow()

    def draw(self, *, take_focus: bool = True) -> None:
        """Show the canvas, even though it is empty."""
        self._is_drawing = True
        self._follow()
        if take_focus:
            self.drawn_on.emit()
            self.canvas.setFocus()

    def begin_afresh(self) -> None:
        self._is_drawing = False
        self._follow()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), theme.colour("canvas"))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.mimeData().hasFormat(TASK_MIME):
            self.draw()
        event.ignore()  # The canvas takes a task from here on, and the window a file.

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.currentWidget() is not self.canvas:
            self.draw()
            self.canvas.add(at=self.canvas.mapToScene(event.position().toPoint()))

    def _begin_drawing(self) -> None:
        self.draw()
        self.canvas.add()

    def _ask_for_a_model(self) -> QWidget:
        step = ModelStep(self._setup.models)
        step.chosen.connect(lambda: self._setup.change())
        skip = button("Not now", self._skip_model, role="quiet")
        page = boxed(column(step, row(STRETCH, skip, STRETCH), margin=8))
        self.addWidget(page)
        return page

    def _skip_model(self) -> None:
        self._first_step = None
        self._follow()

    def _follow(self) -> None:
        self._is_drawing |= bool(self._document.tasks)
        if self._is_drawing or self._document.run:
            self.setCurrentWidget(self.canvas)
        elif self._first_step and not self._setup.has_worker:
            self.setCurrentWidget(self._first_step)
        else:
            self.setCurrentWidget(self.welcome)
        self.setFocusProxy(self.canvas if self.currentWidget() is self.canvas else None)  # type: ignore[arg-type]
