"""Merges edits with what the files hold now, and writes them all or not at all."""

import stat
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from windag_desktop.workspace import disk
from windag_desktop.workspace.changes import (
    IGNORED,
    Change,
    Collision,
    Edit,
    FileError,
    Version,
    inverse,
    is_file,
    is_folder,
)
from windag_desktop.workspace.ledger import Intent, blobs_of
from windag_desktop.workspace.paths import parents
from windag_desktop.workspace.store import Store

TRIES = 5
_OPAQUE = Version(0, IGNORED)
"""Stands for content that cannot be kept, and so equals no version that an edit has."""


class Overtaken(Collision):
    """Someone saved a file between our reading and our writing it."""


@dataclass
class Merge:
    """What would have to change on disk for some edits to be there."""

    store: Store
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
        if ours in (base, theirs) or (is_folder(ours) and is_folder(base)):
            self.result[path] = theirs
        elif not edit.of_file and not is_file(ours):
            pass  # Others made or removed the same folder, which loses nothing.
        elif base and ours and theirs and (merged := self._files(base, ours, theirs)):
            self.result[path] = merged
        else:
            return False
        return True

    def _files(self, base: Version, ours: Version, theirs: Version) -> Version | None:
        if not all(stat.S_ISREG(side.mode) for side in (base, ours, theirs)):
            return None
        blob = self.store.objects.merge(base.blob, ours.blob, theirs.blob)
        mode = ours.mode if theirs.mode == base.mode else theirs.mode
        return Version(mode, blob) if blob else None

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


def merge(store: Store, edits: Iterable[Edit], *, insist: bool = False) -> Merge:
    """With `insist`, a colliding edit replaces the file instead of being left out."""
    merged = Merge(store)
    for edit in edits:
        if not merged.add(edit):
            merged.collisions.add(edit.path)
            if insist and merged.now(edit.path) != _OPAQUE:
                merged.result[edit.path] = edit.after
    merged.fit_folders()
    return merged


def land(store: Store, key: str, edits: Sequence[Edit], effects: Mapping[str, bool]) -> Change:
    """Merge, write and record."""
    tries = 0
    while True:
        merged = merge(store, edits)
        if merged.collisions:
            raise Collision(merged.collisions)
        try:
            begin(store, Intent(key, merged.edits))
            return store.ledger.record(key, merged.edits, effects)
        except Exception as error:
            roll_back(store)
            if not isinstance(error, Overtaken) or (tries := tries + 1) == TRIES:
                raise


def begin(store: Store, intent: Intent) -> None:
    """Write edits that will be rolled back, even after a crash, unless they get recorded."""
    store.objects.flush(blobs_of(intent.edits))
    store.ledger.intend(intent)
    _write(store, intent.edits)


def roll_back(store: Store) -> None:
    """Take the intent's edits off the disk by a reverse merge, which keeps any saved since."""
    if intent := store.ledger.intent():
        for folder in {edit.path.rpartition("/")[0] for edit in intent.edits}:
            if store.status(draft := f"{folder}/{disk.DRAFT}".lstrip("/")):
                (store.root / draft).unlink()
        for tries in range(1, TRIES + 1):
            try:
                _write(store, merge(store, inverse(intent.edits)).edits)
                break
            except Overtaken:
                if tries == TRIES:
                    raise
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
    for folder in {(store.root / edit.path).parent for edit in edits}:
        if folder.is_dir():
            disk.flush(folder)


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
