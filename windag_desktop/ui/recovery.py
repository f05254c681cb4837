"""Drafts of unsaved plans, from which work is recovered after a crash.

A draft is locked for as long as its window lives, so one that can be locked has been left behind.
"""

import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QLockFile

from windag_desktop import storage
from windag_desktop.errors import Refusal
from windag_desktop.plan.files import dump_plan, parse_text
from windag_desktop.plan.model import Plan


@dataclass(frozen=True, slots=True)
class Unsaved:
    plan: Plan
    path: Path | None
    """The file that it is an edit of."""
    digest: str
    """Of that file as it then was."""


class DraftFile:
    """Every method uses the disk."""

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
            raise Refusal(f"The draft {self.path} is damaged.") from None

    def written_at(self) -> datetime:
        return datetime.fromtimestamp(self.path.stat().st_mtime)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.release()


def left_behind() -> list[DraftFile]:
    """The drafts that no window holds, the latest first. They are now ours, to release."""
    return sorted(_claimed(), key=DraftFile.written_at, reverse=True)


def _claimed() -> Iterator[DraftFile]:
    for draft in map(DraftFile, storage.folder("data", "drafts").glob("*.json")):
        if draft.claim():
            if draft.path.exists():
                yield draft
            else:  # Its window discarded it just now.
                draft.release()
