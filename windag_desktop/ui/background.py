"""Keeps work on large plans off the window's thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, QTimer

SMALL_PLAN = 200
"""Up to this many tasks, checking or arranging a plan takes less than a frame."""

T = TypeVar("T")

# One thread: more would only take more turns at the interpreter from the window.
_thread = ThreadPoolExecutor(1, "windag-ui")


def preload(*modules: str) -> None:
    """Import what will soon be needed, so that its first use does not stall the window."""
    for module in modules:
        _thread.submit(import_module, module)


class Latest(Generic[T]):
    """Delivers the result of the latest job on the window's thread; earlier jobs are dropped."""

    def __init__(self, owner: QObject, deliver: Callable[[T], None]) -> None:
        self._deliver = deliver
        self._running: Future[T] | None = None
        self._next: Callable[[], T] | None = None
        # Polling keeps the other thread away from Qt's objects, which may be gone by then.
        self._poll = QTimer(owner, interval=4)
        self._poll.timeout.connect(self._collect)

    @property
    def busy(self) -> bool:
        return self._running is not None

    def start(self, job: Callable[[], T], tasks: int) -> None:
        """A job on few tasks is delivered at once."""
        if tasks <= SMALL_PLAN:
            self._running = self._next = None
            self._deliver(job())
        elif self._running:
            self._next = job
        else:
            self._running = _thread.submit(job)
            self._poll.start()

    def finish(self) -> None:
        """Wait for the result, because what comes next cannot do without it."""
        while self._running:
            self._running.result()
            self._collect()

    def _collect(self) -> None:
        if self._running is None:
            self._poll.stop()
        elif self._running.done():
            # An outdated result is delivered too, or steady changes would keep any from showing.
            done, self._running = self._running, self._next and _thread.submit(self._next)
            self._next = None
            self._deliver(done.result())
