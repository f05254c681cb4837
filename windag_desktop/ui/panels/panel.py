"""What every panel shares: it does no work while hidden, and little while a run is busy."""

import time

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.qt.time_slices import timer_for
from windag_desktop.ui.widgets.parts import column
from windag_desktop.ui.widgets.pieces import paragraph

_LEAST_REST = 0.1
_REST_PER_WORK = 10


class Panel(QWidget):
    """A view or a side panel. It does no work while hidden, and little while a run is busy."""

    task_picked = Signal(str)

    def __init__(self, controller: Controller, name: str) -> None:
        super().__init__()
        self.controller, self.document = controller, controller.document
        self.setAccessibleName(name)
        self.body = QWidget()
        self.blank = paragraph(tone="muted")
        self.blank.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.blank.setMargin(24)
        column(self.body, self.blank, on=self)
        self._outdated, self._rested_at = True, 0.0
        self._soon = timer_for(self, self._catch_up)
        controller.progressed.connect(self.expire)
        self.document.changed.connect(self.expire)
        self.document.selection_changed.connect(self.expire)

    def refresh(self) -> str | None:
        """Bring the body up to date, or give the words to show in its place."""
        raise NotImplementedError

    def reveal(self, task_id: str) -> None:
        self.task_picked.emit(task_id)
        self.expire()

    def expire(self) -> None:
        self._outdated = True
        if self.isVisible() and not self._soon.isActive():
            self._soon.start(max(round(1000 * (self._rested_at - time.monotonic())), 0))

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()

    def _catch_up(self) -> None:
        if not (self._outdated and self.isVisible()):
            return
        self._outdated, began = False, time.monotonic()
        instead = self.refresh()
        self.blank.setText(instead or "")
        self.blank.setVisible(bool(instead))
        self.body.setVisible(not instead)
        now = time.monotonic()
        self._rested_at = now + max(_LEAST_REST, _REST_PER_WORK * (now - began))
