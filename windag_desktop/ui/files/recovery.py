"""Drafts of unsaved plans, from which work is recovered after a crash.

A draft is locked for as long as its window lives, so one that can be locked has been left behind.
"""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from windag_desktop import storage
from windag_desktop.errors import Refusal, WindagError
from windag_desktop.plan.formats.files import dump_plan, parse_text
from windag_desktop.plan.model import Plan
from windag_desktop.ui.document import Document
from windag_desktop.ui.files.plan_sources import contents
from windag_desktop.ui.qt.background import InOrder
from windag_desktop.ui.widgets.waiting import choose, later

DRAFT_MS = 500

_disk = InOrder()
"""A draft's writes and its removal must happen in the order in which they were asked for."""


@dataclass(frozen=True, slots=True)
class Unsaved:
    plan: Plan
    path: Path | None
    """The file that it is an edit of."""
    digest: str
    """Of that file as it then was."""


class Recovery(QObject):
    """Keeps a draft of a document for as long as it has unsaved changes."""

    failed = Signal(str)

    def __init__(self, parent: QObject, document: Document, digest: Callable[[], str]) -> None:
        """`digest` gives that of the document's file."""
        super().__init__(parent)
        self._document, self._digest = document, digest
        self._file = _DraftFile()
        self._dealt_with: Plan | None = None
        """The plan that was last written, or let go."""
        self._timer = QTimer(self, singleShot=True, interval=DRAFT_MS)
        self._timer.timeout.connect(later(self._catch_up))
        document.history_changed.connect(self._schedule)

    def keep_now(self) -> None:
        with self._reported():
            self._submit().result()

    async def keep(self) -> None:
        await asyncio.wrap_future(self._submit())

    async def let_go(self) -> None:
        """The person does not want these changes, so they are not offered again."""
        self._timer.stop()
        self._dealt_with = self._document.draft
        await asyncio.wrap_future(_disk.submit(self._file.discard))

    async def offer(self, window: QWidget, take: Callable[[Unsaved], Awaitable[bool]]) -> bool:
        """Ask about each draft that was left behind, until `take` puts one in the document."""
        drafts = await asyncio.wrap_future(_disk.submit(_left_behind))
        try:
            for draft in drafts:
                if (unsaved := await self._read(draft)) is None:
                    continue
                answer = await _ask(window, unsaved, draft.written_at())
                if answer is None or (answer == "Recover" and not await take(unsaved)):
                    return False
                await asyncio.wrap_future(_disk.submit(draft.discard))
                if answer == "Recover":
                    return True
            return False
        finally:
            for draft in drafts:
                _disk.submit(draft.release)

    async def _read(self, draft: "_DraftFile") -> Unsaved | None:
        try:
            return await asyncio.to_thread(draft.read)
        except Refusal as refusal:
            aside = await asyncio.to_thread(draft.path.replace, draft.path.with_suffix(".damaged"))
            self.failed.emit(f"A draft cannot be recovered, and is kept as {aside}. {refusal}")
            return None

    def _schedule(self) -> None:
        if not self._timer.isActive():  # Steady typing must not put it off for ever.
            self._timer.start()

    async def _catch_up(self) -> None:
        if not (self._document.modified and self._document.draft is self._dealt_with):
            with self._reported():
                await self.keep()

    def _submit(self) -> Future[None]:
        document = self._document
        if not document.modified:
            self._dealt_with = None
            return _disk.submit(self._file.discard)
        self._dealt_with = document.draft
        unsaved = Unsaved(document.draft, document.path, self._digest())
        return _disk.submit(self._file.write, unsaved)

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except WindagError as error:
            self.failed.emit(f"There is no recovery draft. {error}")


async def _ask(window: QWidget, unsaved: Unsaved, when: datetime) -> str | None:
    title = f"Recover the changes to {unsaved.path.name if unsaved.path else 'a plan'}?"
    text = (
        f"WinDAG closed before they were saved. The draft is from {when:%d %b, %H:%M}, and has "
        f"{contents(unsaved.plan)}. Cancel keeps it for next time."
    )
    return await choose(window, title, text, "Recover", "Discard")


class _DraftFile:
    """One draft on disk. Every method blocks."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or storage.folder("data", "drafts") / f"{secrets.token_hex(8)}.json"
        self._lock = QLockFile(str(self.path.with_suffix(".lock")))
        self._lock.setStaleLockTime(0)  # It is stale when its process has gone, never by age.

    def claim(self) -> bool:
        return self._lock.isLocked() or self._lock.tryLock(0)

    def release(self) -> None:
        self._lock.unlock()

    def write(self, unsaved: Unsaved) -> None:
        self.claim()
        origin = unsaved.path and str(unsaved.path)
        record = {"path": origin, "digest": unsaved.digest, "plan": dump_plan(unsaved.plan)}
        storage.write_whole(self.path, json.dumps(record))

    def read(self) -> Unsaved:
        try:
            record = json.loads(storage.read_text(self.path))
            origin = record["path"] and Path(record["path"])
            return Unsaved(parse_text(record["plan"]), origin, record["digest"])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Refusal("It is damaged.") from None

    def written_at(self) -> datetime:
        return datetime.fromtimestamp(self.path.stat().st_mtime)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.release()


def _left_behind() -> list[_DraftFile]:
    """The drafts that no window holds, the latest first. They are now ours, to release."""
    return sorted(_claimed(), key=_DraftFile.written_at, reverse=True)


def _claimed() -> Iterator[_DraftFile]:
    for draft in map(_DraftFile, storage.folder("data", "drafts").glob("*.json")):
        if draft.claim():
            if draft.path.exists():
                yield draft
            else:  # Its window discarded it just now.
                draft.release()
