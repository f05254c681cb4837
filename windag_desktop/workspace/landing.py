"""Merges edits with what the files hold now, and writes them all or not at all."""

import re
import stat
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from windag_desktop.records import databases
from windag_desktop.workspace import disk, open_files
from windag_desktop.workspace.changes import (
    Change,
    Collision,
    Damaged,
    Edit,
    FileError,
    Obstacle,
    Version,
    inverse,
    is_file,
    is_folder,
)
from windag_desktop.workspace.ledger import blobs_of
from windag_desktop.workspace.paths import BUILD_OUTPUT, parents
from windag_desktop.workspace.store import Store

TRIES = 5
_SECONDS_FOR_A_SAVE = 0.1
_LIST_OF_LINES = re.compile(r"(^|/)\.?[^./]+$|\.(txt|md|rst|log|csv|tsv|jsonl|ndjson)$", re.I)
_NEW_BLOCK = re.compile(rb"\s*\n(?![\w.-]+ *[=:])\S")
_OPAQUE = Version(0, "~")
"""Stands for content that cannot be kept, and so equals no version that an edit has."""


class Overtaken(Collision):
    """Someone saved a file between our reading and our writing it."""


@dataclass
class Merge:
    """What would have to change on disk for some edits to be there."""

    store: Store
    appended: Collection[str] | None = None
    """Given for work that has never landed: the files that its commands only appended to."""
    collisions: set[str] = field(default_factory=set)
    """Paths whose edits are left out."""
    result: dict[str, Version | None] = field(default_factory=dict)
    _found: dict[str, Version | None] = field(default_factory=dict)

    @property
    def edits(self) -> list[Edit]:
        edits = (Edit(path, self._found[path], new) for path, new in sorted(self.result.items()))
        return [edit for edit in edits if edit.before != edit.after]

    def now(self, path: str) -> Version | None:
        if path not in self._found:
            try:
                self._found[path] = self.store.current(path)
            except FileError:  # Too large to keep, or not a file: any edit collides with it.
                self._found[path] = _OPAQUE
        return self.result.get(path, self._found[path])

    def add(self, edit: Edit) -> bool:
        path, base, theirs = edit
        ours = self.now(path)
        if ours != base and (both := self._both_appends(edit, ours)):
            self.result[path] = both
        elif ours in (base, theirs) or (is_folder(ours) and is_folder(base)):
            self.result[path] = theirs
        elif not theirs and ours and base and ours.blob == base.blob != "":
            self.result[path] = None  # Some file systems do not keep the mode that it was given.
        elif not edit.of_file and not is_file(ours):
            pass  # Others made or removed the same folder, which loses nothing.
        elif base and ours and theirs and (merged := self._files(base, ours, theirs)):
            self.result[path] = merged
        elif self._supersedes(path, ours):
            self.result[path] = theirs
        else:
            return False
        return True

    def _files(self, base: Version, ours: Version, theirs: Version) -> Version | None:
        if not all(stat.S_ISREG(side.mode) for side in (base, ours, theirs)):
            return None
        objects = self.store.objects
        if not (blob := objects.merge(base.blob, ours.blob, theirs.blob)):
            blob = self._without_an_append(
                *(objects.get(side.blob) for side in (base, ours, theirs))
            )
        mode = ours.mode if theirs.mode == base.mode else theirs.mode
        return Version(mode, blob) if blob else None

    def _both_appends(self, edit: Edit, ours: Version | None) -> Version | None:
        """Lines that both sides added at the end all stay, even if they are the same."""
        path, base, theirs = edit
        if self.appended is None or not (ours and theirs and (base or path in self.appended)):
            return None
        if ours == theirs and path not in self.appended:
            return None
        if not all(stat.S_ISREG(side.mode) for side in (base or ours, ours, theirs)):
            return None
        get = self.store.objects.get
        old, now = get(base.blob) if base else b"", get(ours.blob)
        lines = _appended(old, get(theirs.blob))
        # In code or settings, the later lines would join whatever block the earlier ones end with.
        stand_alone = old and (_LIST_OF_LINES.search(path) or _NEW_BLOCK.match(lines))
        if lines and _appended(old, now) and (path in self.appended or stand_alone):
            return ours._replace(blob=self.store.objects.put(_ended(now) + lines))
        return None

    def _without_an_append(self, base: bytes, ours: bytes, theirs: bytes) -> str | None:
        """Taking lines off the end, as undoing an append does, keeps those appended since."""
        later = _appended(base, ours)
        if later and _appended(theirs, base):
            return self.store.objects.put(_ended(theirs) + later)
        return None

    def _supersedes(self, path: str, ours: Version | None) -> bool:
        """One build's output takes the place of another's. A person's never gives way so."""
        if self.appended is None or not BUILD_OUTPUT.search(path):
            return False
        from windag_desktop.workspace.ignores import Ignores

        root = self.store.root
        is_ours = ours is None or (is_file(ours) and self.store.ledger.has_landed(path, ours))
        return is_ours and Ignores(root, root).covers(path)

    def fit_folders(self) -> None:
        """Make the folders that new files need, and keep those that still hold something."""
        for path in [path for path, new in self.result.items() if new]:
            above = list(parents(path))
            if any(is_file(self.now(parent)) for parent in above):
                self.collisions.add(path)
                del self.result[path]
                continue
            for parent in above:
                if not self.now(parent):
                    found = self._found[parent]
                    self.result[parent] = found if is_folder(found) else disk.NEW_FOLDER
        for path in sorted(self.result, reverse=True):
            if is_folder(self._found[path]) and not is_folder(self.result[path]):
                inside = (f"{path}/{child.name}" for child in (self.store.root / path).iterdir())
                if any(self.result.get(child, True) for child in inside) and self.result.pop(path):
                    self.collisions.add(path)


def _appended(old: bytes, new: bytes) -> bytes:
    """The lines of text that `new` has after all of `old`, if that is its only change."""
    start = _ended(old)
    return new[len(start) :] if new.startswith(start) and b"\0" not in new else b""


def _ended(text: bytes) -> bytes:
    return text if text.endswith(b"\n") or not text else text + b"\n"


def merge(
    store: Store,
    edits: Iterable[Edit],
    appended: Collection[str] | None = None,
    *,
    insist: bool = False,
) -> Merge:
    """With `insist`, a colliding edit replaces the file instead of being left out."""
    merged = Merge(store, appended)
    for edit in edits:
        if not merged.add(edit):
            merged.collisions.add(edit.path)
            if insist and merged.now(edit.path) != _OPAQUE:
                merged.result[edit.path] = edit.after
    merged.fit_folders()
    return merged


def land(
    store: Store,
    key: str,
    edits: Sequence[Edit],
    effects: Mapping[str, bool],
    appended: Collection[str] | None = None,
) -> Change:
    """Merge, write and record. What is written is rolled back, even after a crash, until then."""
    tries = 0
    while True:
        _wait_for_writers(store, [edit.path for edit in edits if edit.of_file])
        merged = merge(store, edits, appended)
        if merged.collisions:
            raise Collision(merged.collisions)
        try:
            store.objects.flush(blobs_of(merged.edits))
            store.ledger.intend(merged.edits)
            _write(store, merged.edits)
            return store.ledger.record(key, merged.edits, effects)
        except Exception as error:
            roll_back(store)
            if not isinstance(error, Overtaken) or (tries := tries + 1) == TRIES:
                raise


def _wait_for_writers(store: Store, paths: Sequence[str]) -> None:
    present = {path for path in paths if (store.root / path).is_file()}
    for _ in range(TRIES):
        if not (held := open_files.among(store.root, present)):
            return
        time.sleep(_SECONDS_FOR_A_SAVE)
    path, program = min(held.items())
    raise Obstacle(f"{path} is open in {program}, so it was not replaced. Close it, and try again.")


def roll_back(store: Store) -> None:
    """Take the intent's edits off the disk by a reverse merge, which keeps any saved since."""
    if (edits := store.ledger.intent()) is None:
        return
    for folder in {edit.path.rpartition("/")[0] for edit in edits}:
        if store.status(draft := f"{folder}/{disk.DRAFT}".lstrip("/")):
            (store.root / draft).unlink()
    for tries in range(1, TRIES + 1):
        try:
            _write(store, merge(store, inverse(edits)).edits)
            break
        except Overtaken:
            if tries == TRIES:
                raise
        except Damaged as damage:
            databases.announce(f"{damage} A change may have been left half made.")
            break
    store.ledger.intend(None)


def _write(store: Store, edits: Sequence[Edit]) -> None:
    for path, before, after in reversed(edits):
        if is_folder(before) and not is_folder(after):
            (store.root / path).rmdir()
        elif is_file(before) and not is_file(after):
            if store.current(path) != before:
                raise Overtaken([path])
            (store.root / path).unlink()
    for path, before, after in edits:
        if after and is_folder(after):
            (store.root / path).mkdir(exist_ok=True)
            (store.root / path).chmod(stat.S_IMODE(after.mode))
        elif after:
            _replace(store, path, before if is_file(before) else None, after)
    new = {store.root / path for path, before, after in edits if _is_new(before, after)}
    folders = {(store.root / edit.path).parent for edit in edits}
    disk.flush(new | {folder for folder in folders if folder.is_dir()})


def _is_new(before: Version | None, after: Version | None) -> bool:
    return not is_file(before) and after is not None and stat.S_ISREG(after.mode)


def _replace(store: Store, path: str, before: Version | None, after: Version) -> None:
    target = store.root / path
    draft = disk.draft(target, after.mode, store.objects.get(after.blob), disk.status(target))
    found = disk.status(target)
    held = store.capture(target, found)
    # Reading the file takes time, so look again for a save that came meanwhile.
    if held != before or disk.stamp(disk.status(target)) != disk.stamp(found):
        draft.unlink()
        raise Overtaken([path])
    draft.replace(target)
