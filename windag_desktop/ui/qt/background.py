"""Work off Qt's thread. It all runs on `THREADS`, which is also where `asyncio.to_thread` goes.

A job never touches a widget. Its result comes back by being awaited on the window's loop.
"""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from importlib import import_module
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject

from windag_desktop.ui.qt.loop import THREADS
from windag_desktop.ui.widgets.waiting import spawn

SMALL_PLAN = 200
"""Up to this many tasks, checking or arranging a plan takes less than a frame."""

T = TypeVar("T")


def preload(*modules: str) -> None:
    """Import what will soon be needed, so that its first use does not stall the window."""
    THREADS.submit(lambda: [import_module(module) for module in modules])


class Newest:
    """Runs one look-up at a time. Starting another cancels it, as does the end of its owner."""

    def __init__(self, owner: QObject) -> None:
        self._task: asyncio.Task[None] | None = None
        owner.destroyed.connect(lambda: self.cancel())

    def start(self, look_up: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self.cancel()
        self._task = spawn(look_up())

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()


class Latest(Generic[T]):
    """Works through jobs on a plan one at a time, leaving out those that a later one overtakes."""

    def __init__(self, owner: QObject, deliver: Callable[[T], object]) -> None:
        self._deliver = deliver
        self._running: Future[T] | None = None
        self._next: Callable[[], T] | None = None
        self._following = Newest(owner)

    @property
    def busy(self) -> bool:
        return bool(self._running or self._next)

    def start(self, job: Callable[[], T], tasks: int) -> None:
        """A job on few tasks is delivered at once, as is any job where no window has to answer."""
        if tasks <= SMALL_PLAN or asyncio._get_running_loop() is None:
            self._drop()
            self._deliver(job())
            return
        if not self.busy:
            self._following.start(self._follow)
        self._next = job

    def finish(self) -> None:
        """Wait for the result, because what comes next cannot do without it."""
        running, job = self._running, self._next
        self._drop()
        if running:
            self._deliver(running.result())
        if job:
            self._deliver(job())

    def _drop(self) -> None:
        self._following.cancel()
        self._running = self._next = None

    async def _follow(self) -> None:
        await asyncio.sleep(0)  # The window paints first, so that it need not compete with the job.
        while job := self._next:
            running = self._running = THREADS.submit(job)
            self._next = None
            await asyncio.wait([asyncio.wrap_future(running)])
            self._running = None
            # An outdated result is delivered too, or steady changes would keep any from showing.
            self._deliver(running.result())


class InOrder:
    """Runs jobs in the order in which they were submitted."""

    def __init__(self) -> None:
        self._last: Future[Any] | None = None

    def submit(self, job: Callable[..., T], *arguments: object) -> Future[T]:
        def after(earlier: Future[Any] | None) -> T:
            if earlier:
                wait([earlier])
            return job(*arguments)

        self._last = future = THREADS.submit(after, self._last)
        return future
