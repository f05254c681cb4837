"""Private copies of the workspace, kept in a pool so that each use copies only what differs."""

import os
import stat
import time
from collections.abc import Collection
from pathlib import Path

from windag_desktop.secrets import masking
from windag_desktop.workspace import disk, snapshots
from windag_desktop.workspace.changes import Damaged, Edit, Overlay, Version, is_folder
from windag_desktop.workspace.commands import neighbours, redirection
from windag_desktop.workspace.paths import BUILD_OUTPUT, is_secret, parents
from windag_desktop.workspace.snapshots import Snapshot
from windag_desktop.workspace.store import Store, try_lock

_NOTHING = 0, None


class Checkout:
    """A private copy of the workspace, locked to this process while the object lives.

    One that is `mounted` is shown to its programs at the workspace's path, by the sandbox.
    """

    def __init__(self, store: Store, *, mounted: bool) -> None:
        self._store, self.mounted = store, mounted
        kind = "checkout-mounted" if mounted else "checkout"
        number, self._lock = store.claim(kind)
        self._name = f"{kind}-{number}"
        self.folder, self.scratch = _places(store, store.folder / self._name)
        self.spare = self.scratch.with_name("copies")
        """Where copies of large data wait for the next command."""
        self._above = self.scratch.with_name("above")
        self.redirection = redirection.Redirection(store.root, self.folder, self._above)
        self._holds: Snapshot | None = None
        self._given = Snapshot({})
        self._own: Collection[str] = ()
        self._secrets: dict[str, bytes] = {}
        """The key files that it was given, which are stored only if a command changes them."""
        self.point_back()

    @property
    def environments(self) -> Path:
        """A file that lists the Python environments which a command may have installed into."""
        return self.scratch / "environments"

    def point_back(self) -> None:
        _point_back(self._store, self._store.folder / self._name)

    def fill(self, landed: Snapshot, overlay: Overlay) -> None:
        """Make this a copy of the workspace with an attempt's changes."""
        stamps = dict(self._cleared().stamps)
        wanted = landed.stamps | {
            path: (0, version) for path, version in overlay.items() if version
        }
        for path in (path for path, version in overlay.items() if not version):
            wanted.pop(path, None)
        stale = [p for p, (_, version) in stamps.items() if wanted.get(p, _NOTHING)[1] != version]
        for path in sorted(stale, reverse=True):
            if not (is_folder(stamps.pop(path)[1]) and is_folder(wanted.get(path, _NOTHING)[1])):
                disk.remove(self.folder / path)
        written = {
            path: given
            for path in sorted(wanted.keys() - stamps.keys())
            if (given := self._put(path, wanted[path][1], path in overlay))
        }
        now = time.time_ns()
        for path, version in written.items():
            stamp = snapshots.settled_stamp((self.folder / path).lstat(), now)
            stamps[path] = 0 if is_folder(version) else stamp, version
        self._given, self._own = Snapshot(stamps, landed.unwatched - overlay.keys()), overlay

    def _cleared(self) -> Snapshot:
        """What it holds, once all that the last program was lent or has left is gone."""
        store, holds, self._holds = self._store, self._holds, None
        self.scratch.mkdir(parents=True, exist_ok=True)
        for entry in self.scratch.iterdir():
            disk.remove(entry)
        here = self._above
        for name in self.folder.relative_to(here).parts:
            here.mkdir(exist_ok=True)
            for entry in here.iterdir():
                if entry.name != name or entry.is_symlink() or not entry.is_dir():
                    disk.remove(entry)
            here /= name
        if holds is None or not self.folder.is_dir():
            self.folder.mkdir(exist_ok=True)
            holds = self._scan(Snapshot(store.ledger.stamps(self._name)))
        for path in holds.unwatched:
            if disk.status_within(self.folder, path):
                disk.remove(self.folder / path)
        return holds

    def _put(self, path: str, version: Version, is_own: bool) -> Version | None:
        """What was put there. A file of the user's may have changed since `version`."""
        source, target = self._store.root / path, self.folder / path
        if is_own:
            target.parent.mkdir(parents=True, exist_ok=True)  # It may lie in a shared folder.
        if is_folder(version):
            target.mkdir(exist_ok=True)
            target.chmod(stat.S_IMODE(version.mode))
            return version
        if (found := self._content(path, version, is_own)) is None:
            return None
        version, data = found
        # Only these are known to mean the path as a place. Any other file stays exact.
        if not self.mounted and (stat.S_ISLNK(version.mode) or BUILD_OUTPUT.search(path)):
            data = self.redirection.file_inward(data)
        disk.create(target, version.mode, data, durable=False)
        # Build tools compare times, so a copy must be as old as its original.
        if not is_own and stat.S_ISREG(version.mode) and (original := disk.status(source)):
            os.utime(target, ns=(original.st_atime_ns, original.st_mtime_ns))
        return version

    def _content(self, path: str, version: Version, is_own: bool) -> tuple[Version, bytes] | None:
        store = self._store
        is_unstored = not is_own and is_secret(path)
        if not is_unstored:
            try:
                return version, store.objects.get(version.blob)
            except Damaged:
                if is_own:
                    raise
        if not (found := store.status(path)) or stat.S_ISDIR(found.st_mode):
            return None
        data = disk.content(store.root / path, found)
        if is_unstored:
            self._secrets[path] = data
            masking.learn_from_file(data.decode(errors="replace"))
        keep = store.objects.name if is_unstored else store.objects.put
        return Version(disk.mode_of(found), keep(data)), data

    def collect(self) -> tuple[list[Edit], frozenset[str]]:
        """What was done here since `fill`, and what was made that is too large to be an edit."""
        given = self._given
        holds = self._scan(given, self._own, same_rules=True)
        edits = [edit for edit in holds.edits_since(given) if not self._is_left_by_a_query(edit)]
        for path, before, after in (edit for edit in edits if is_secret(edit.path)):
            if before and path in self._secrets:
                self._store.objects.put(self._secrets[path])
            if after and not is_folder(after):
                data = disk.content(self.folder / path, (self.folder / path).lstat())
                self._store.objects.put(self.redirection.file_outward(data))
        for path in {*self._secrets, *self._own} & holds.stamps.keys():
            if path in self._secrets or not holds.unwatched.isdisjoint(parents(path)):
                del holds.stamps[path]  # It will be gone before the next use.
        for path in (edit.path for edit in edits if edit.of_file and edit.path in holds.stamps):
            found = (self.folder / path).lstat()
            if (
                stat.S_ISREG(found.st_mode) and found.st_nlink > 1
            ):  # It may be a file of the user's.
                disk.remove(self.folder / path)
                del holds.stamps[path]
        self._store.ledger.save_stamps(self._name, holds.stamps)
        self._holds = holds
        return edits, holds.unwatched - given.unwatched

    def _is_left_by_a_query(self, edit: Edit) -> bool:
        """Reading a SQLite database can leave its index and an empty log beside it."""
        if edit.before or not edit.after or self._given.get(edit.path[:-4]) is None:
            return False
        is_empty = edit.after.blob == self._store.objects.name(b"")
        return edit.path.endswith("-shm") or (edit.path.endswith("-wal") and is_empty)

    def release(self) -> None:
        """Leave no key here, and no environment pointing here."""
        for path in self._secrets:
            if disk.status_within(self.folder, path):
                disk.remove(self.folder / path)
        self._secrets = {}
        self.point_back()

    def _scan(
        self, known: Snapshot, watch: Collection[str] = (), *, same_rules: bool = False
    ) -> Snapshot:
        restore = self.redirection.file_outward
        return snapshots.take(self._store, self.folder, known, watch, same_rules, restore)


def _places(store: Store, home: Path) -> tuple[Path, Path]:
    return home / "above" / neighbours.path_within(store.root), home / "scratch"


def _point_back(store: Store, home: Path) -> None:
    folder, scratch = _places(store, home)
    redirection.point_back(scratch / "environments", store.root, (folder, scratch / "real"))


def tidy_unused(store: Store, *, remove: bool) -> None:
    """Mend the environments that a killed command left pointing at its checkout."""
    for lock in store.folder.glob("checkout-*.lock"):
        if held := try_lock(lock):
            _point_back(store, lock.with_suffix(""))
            if remove:
                disk.remove(lock.with_suffix(""))
            held.release()
