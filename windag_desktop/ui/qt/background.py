"""Keeps work on large plans off the window's thread."""

import gc
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from importlib import import_module
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject, QTimer

from windag_desktop.ui.qt.time_slices import in_turn

SMALL_PLAN = 200
"""Up to this many tasks, checking or arranging a plan takes less than a frame."""

T = TypeVar("T")

# One thread: more would only take more turns at the interpreter from the window.
_thread = ThreadPoolExecutor(1, "windag-ui")
_unfinished: list[Future[Any]] = []


def _submit(job: Callable[[], T]) -> Future[T]:
    # Python collects garbage on whichever thread allocates, and a QObject that is destroyed off
    # its own thread crashes the app. So there is no collection while a job runs.
    gc.disable()
    _unfinished.append(future := _thread.submit(job))
    if len(_unfinished) == 1:
        _collect_garbage_when_idle()
    return future


def _collect_garbage_when_idle() -> None:
    if all(future.done() for future in _unfinished):
        _unfinished.clear()
        gc.enable()
    else:
        QTimer.singleShot(20, _collect_garbage_when_idle)


def preload(*modules: str) -> None:
    """Import what will soon be needed, so that its first use does not stall the window."""
    for module in modules:
        _submit(partial(import_module, module))


class Latest(Generic[T]):
    """Delivers the result of the latest job on the window's thread; earlier jobs are dropped."""

    def __init__(self, owner: QObject, deliver: Callable[[T], object]) -> None:
        self._deliver = deliver
        self._running: Future[T] | None = None
        self._next: Callable[[], T] | None = None
        # Polling keeps the other thread away from Qt's objects, which may be gone by then.
        self._poll = QTimer(owner, interval=4)
        self._poll.timeout.connect(self._poll_once)

    @property
    def busy(self) -> bool:
        return bool(self._running or self._next)

    def start(self, job: Callable[[], T], tasks: int) -> None:
        """A job on few tasks is delivered at once."""
        if tasks <= SMALL_PLAN:
            self._running = self._next = None
            self._deliver(job())
        else:
            # It begins after the window has painted, which would otherwise have to compete with it.
            self._next = job
            if not self._poll.isActive():
                QTimer.singleShot(0, self._poll, partial(in_turn, self._poll, self._poll.start))

    def finish(self) -> None:
        """Wait for the result, because what comes next cannot do without it."""
        while self.busy:
            if self._running:
                self._running.result()
            self._poll_once()

    def _poll_once(self) -> None:
        if not self.busy:
            self._poll.stop()
        elif self._running is None or self._running.done():
            # An outdated result is delivered too, or steady changes would keep any from showing.
            done, self._running = self._running, self._next and _submit(self._next)
            self._next = None
            if done:
                self._deliver(done.result())
