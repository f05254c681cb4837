"""Has the window's larger chores take turns, so that input gets in between any two of them.

Qt runs all that is due in one round of its loop and paints straight after, which is one long stall.
"""

from collections import deque
from collections.abc import Callable
from functools import cache, partial

from PySide6.QtCore import QCoreApplication, QEvent, QObject, QTimer
from PySide6.QtWidgets import QWidget

from windag_desktop.ui.widgets.parts import alive

Chore = Callable[[], object]

_waiting: deque[tuple[QObject, Chore]] = deque()


def in_turn(owner: QObject, chore: Chore) -> None:
    """Do it in a coming round of its own, unless its owner is gone by then."""
    _waiting.append((owner, chore))
    _timer().start()


def timer_for(owner: QObject, chore: Chore) -> QTimer:
    """A single-shot timer, at whose end the chore waits for its turn."""
    timer = QTimer(owner, singleShot=True)
    timer.timeout.connect(partial(in_turn, owner, chore))
    return timer


@cache
def _timer() -> QTimer:
    timer = QTimer(QCoreApplication.instance(), singleShot=True)
    timer.timeout.connect(_take_turn)
    return timer


def _take_turn() -> None:
    owner, chore = _waiting.popleft()
    if _waiting:
        _timer().start()
    if alive(owner):
        chore()


class PaintInTurn(QObject):
    """Makes the painting of its parent, a window, one of the chores."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if is_request := event.type() is QEvent.Type.UpdateRequest:
            in_turn(watched, lambda: watched.event(QEvent(QEvent.Type.UpdateRequest)))
        return is_request
