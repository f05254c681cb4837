"""The event loop that asyncio and Qt share."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from math import inf

import qasync
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication, QWidget

_SECONDS_A_TURN = 0.002


class _FairLoop(qasync.QEventLoop):  # type: ignore[misc]
    """Takes turns with Qt. qasync runs all that is ready at once, such as fifty tasks' starts."""

    def __init__(self) -> None:
        self._due: deque[asyncio.Handle] = deque()
        self._has_turn = False
        """One is coming or going on, so no second one may begin inside it."""
        super().__init__(QApplication.instance())

    def call_soon(
        self, callback: Callable[..., object], *args: object, context: Context | None = None
    ) -> asyncio.Handle:
        self._due.append(handle := asyncio.Handle(callback, args, self, context))
        self._ask_for_turn()
        return handle

    def run_forever(self) -> object:
        self._ask_for_turn()
        return super().run_forever()

    def _ask_for_turn(self) -> None:
        if self._due and not self._has_turn:
            self._has_turn = True
            super().call_soon(self._take_turn)

    def _take_turn(self) -> None:
        """As in asyncio's own loop, callbacks wait while it is stopped."""
        end = time.monotonic() + _SECONDS_A_TURN
        for _ in range(len(self._due)):
            if not self.is_running():
                break
            if not (handle := self._due.popleft()).cancelled():
                handle._run()
            if time.monotonic() > end:
                break
        self._has_turn = False
        if self.is_running():
            self._ask_for_turn()


class PaintTurn(QObject):
    """Gives a window's painting a turn of its own, so that input gets in before it.

    Qt would paint straight after the work that called for it, and the two would be one stall.
    """

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._asked_at = inf
        self._turn = QTimer(self, singleShot=True)
        self._turn.timeout.connect(self._paint)
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if is_request := event.type() is QEvent.Type.UpdateRequest:
            self._asked_at = time.monotonic()
            self._turn.start()
        return is_request

    def _paint(self) -> None:
        if time.monotonic() - self._asked_at > 2 * _SECONDS_A_TURN:
            self._asked_at = inf  # More work has slipped in first. It waits for that only once.
            self._turn.start()
        else:
            self._window.event(QEvent(QEvent.Type.UpdateRequest))


def new_loop() -> asyncio.AbstractEventLoop:
    loop = _FairLoop()
    loop.set_default_executor(ThreadPoolExecutor(16, "windag"))
    return loop
