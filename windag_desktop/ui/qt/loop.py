"""The event loop that asyncio and Qt share. Every change to qasync's behaviour is here."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context

import qasync
from PySide6.QtWidgets import QApplication

from windag_desktop.ui.qt.time_slices import in_turn

_SECONDS_A_TURN = 0.002


class _Threads(ThreadPoolExecutor):
    """qasync shuts a loop's threads down with the loop, but these belong to the process."""

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        pass


THREADS = _Threads(16, "windag")


class _FairLoop(qasync.QEventLoop):  # type: ignore[misc]
    """Takes turns with Qt. qasync runs all that is ready at once, such as fifty tasks' starts."""

    def __init__(self) -> None:
        self._due: deque[asyncio.Handle] = deque()
        self._has_turn = False
        """One is coming or going on, so no second one may begin inside it."""
        self._app = QApplication.instance()
        super().__init__(self._app)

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
            in_turn(self._app, self._take_turn)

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


def new_loop() -> asyncio.AbstractEventLoop:
    loop = _FairLoop()
    loop.set_default_executor(THREADS)
    return loop
