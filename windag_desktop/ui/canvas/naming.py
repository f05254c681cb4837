"""The field in which a card's title is typed, in place."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QLineEdit

from windag_desktop.ui.canvas.camera import Camera
from windag_desktop.ui.widgets import theme


class TitleField(QLineEdit):
    """The field for a card's title. Enter keeps it, Tab adds a next task, and Escape cancels."""

    def __init__(self, camera: Camera, go_on: Callable[[], object]) -> None:
        super().__init__(camera)
        self._camera, self._go_on = camera, go_on
        self._keep: Callable[[str], bool] | None = None
        self.card = QRectF()
        """The card that is being named, in the scene."""
        self.is_new = False
        self.setProperty("role", "card-title")
        self.setAccessibleName("Task title")
        self.hide()
        camera.moved.connect(self._follow)

    def ask(self, card: QRectF, title: str, keep: Callable[[str], bool], *, is_new: bool) -> None:
        self.finish()
        self.card, self.is_new, self._keep = card, is_new, keep
        self.setText(title)
        self.setPlaceholderText(title)
        self.selectAll()
        self._follow()
        self.show()
        self.setFocus()
        self._camera.viewport().update()

    def finish(self, *, keep: bool = True) -> bool:
        """Close the field, and say whether its title was taken."""
        pending, self._keep = self._keep, None
        if pending is None:
            return False
        self.is_new = False
        if self.hasFocus():
            self._camera.setFocus()
        self.hide()
        self._camera.viewport().update()
        return keep and pending(self.text().strip() or self.placeholderText())

    def _follow(self) -> None:
        if self._keep:
            line = QRectF(self.card.x() + 7, self.card.y() + 6, self.card.width() - 14, 24)
            self.setFont(theme.font(max(round(13 * self._camera.zoom), 1), 600))
            self.setGeometry(self._camera.mapFromScene(line).boundingRect())

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() is QEvent.Type.KeyPress:
            key = event.key()
            if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape, Qt.Key.Key_Tab):
                if self.finish(keep=key != Qt.Key.Key_Escape) and key == Qt.Key.Key_Tab:
                    self._go_on()
            else:
                super().event(event)
            event.accept()  # A key that the field has no use for is still not the canvas's.
            return True
        return super().event(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        passing = (Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason)
        if event.reason() not in passing:
            self.finish()
