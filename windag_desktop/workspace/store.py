"""One workspace's folder among the app's data, and the locks that let processes share it."""

import asyncio
import errno
import hashlib
import itertools
import os
import sqlite3
import stat
import weakref
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from windag_desktop import storage
from windag_desktop.workspace import disk, paths
from windag_desktop.workspace.changes import FileError, Obstacle, Version
from windag_desktop.workspace.ledger import Ledger

if TYPE_CHECKING:
    from filelock import BaseFileLock

    from windag_desktop.workspace.objects import Objects

T = TypeVar("T")
POLL_SECONDS = 0.02
_NO_ROOM = (os.strerror(errno.ENOSPC), "quota exceeded", "not enough space", "disk is full")


async def in_thread(work: Callable[[], T]) -> T:
    """Do blocking work. Cancelling waits for it, so that no lock is let go while it goes on."""
    job = asyncio.get_running_loop().run_in_executor(None, work)
    try:
        return await asyncio.shield(job)
    except asyncio.CancelledError:
        while not job.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([job])
        job.exception()
        raise
    except (OSError, sqlite3.OperationalError) as error:
        # libgit2 and SQLite give the system's words, but not its error number.
        if any(words in str(error) for words in _NO_ROOM):
            raise Obstacle("The disk is full. Free some space, and try again.") from error
        where = getattr(error, "filename2", None) or getattr(error, "filename", None)
        reason = getattr(error, "strerror", None) or error
        raise FileError(f"Cannot use {where or 'the workspace'}: {reason}.") from error


def try_lock(path: Path) -> "BaseFileLock | None":
    """A lock that ends when it is released or dropped, or with its process; None if it is taken."""
    from filelock import FileLock, Timeout

    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


class Store:
    """One workspace's ledger, content and locks, in the app's data folder."""

    def __init__(self, root: Path, mend: Callable[["Store"], None]) -> None:
        self.root = root
        self._mend = mend
        self._turn = asyncio.Lock()
        self._held: BaseFileLock | None = None
        self._lease: Callable[[], BaseFileLock | None] = lambda: None

    @cached_property
    def folder(self) -> Path:
        name = hashlib.sha256(os.fsencode(os.path.normcase(self.root))).hexdigest()[:16]
        return storage.folder("data", "workspaces") / name

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.folder / "ledger.sqlite")

    @cached_property
    def objects(self) -> "Objects":
        from windag_desktop.workspace.objects import Objects

        return Objects(self.folder / "git")

    @cached_property
    def app_folders(self) -> frozenset[str]:
        return paths.app_folders(self.root)

    def replaced(self, key: str) -> Path:
        """Where a run keeps the shared files that its commands have replaced."""
        return self.folder / "replaced" / (key.partition("/")[0] or "unnamed")

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """While this is held, no other attempt reads or changes the workspace."""
        async with self._turn:
            try:
                while not await in_thread(self._enter):
                    await asyncio.sleep(POLL_SECONDS)
                yield
            finally:
                self._leave()

    async def do(self, work: Callable[[], T]) -> T:
        async with self.locked():
            return await in_thread(work)

    async def do_if_free(self, work: Callable[[], object]) -> None:
        if not self._turn.locked():
            async with self._turn:
                try:
                    await in_thread(lambda: self._enter() and work())
                finally:
                    self._leave()

    def _enter(self) -> bool:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self._held = try_lock(self.folder / "lock")
        if self._held:
            self._mend(self)
        return self._held is not None

    def _leave(self) -> None:
        if self._held:
            self._held.release()
            self._held = None

    def claim(self, kind: str) -> "tuple[int, BaseFileLock]":
        """The lowest number of this kind that no one holds, and the lock that holds it."""
        locks = ((n, try_lock(self.folder / f"{kind}-{n}.lock")) for n in itertools.count())
        return next((number, lock) for number, lock in locks if lock)

    def lease(self) -> object:
        """While this is kept, no content is swept: transactions hold some that is unrecorded."""
        if (lease := self._lease()) is None:
            _, lease = self.claim("lease")
            self._lease = weakref.ref(lease)
        return lease

    def leased(self) -> bool:
        return not all(try_lock(path) for path in self.folder.glob("lease-*.lock"))

    def capture(self, path: Path, found: os.stat_result | None) -> Version | None:
        """What is at a path, with its content kept."""
        if found is None:
            return None
        mode = disk.mode_of(found)
        if stat.S_ISDIR(mode):
            return Version(mode)
        try:
            return Version(mode, self.objects.put_and_check(disk.content(path, found)))
        except FileNotFoundError:
            return None  # It has just gone, which some file systems are slow to admit.

    def status(self, path: str) -> os.stat_result | None:
        return disk.status_within(self.root, path)

    def current(self, path: str) -> Version | None:
        return self.capture(self.root / path, self.status(path))
