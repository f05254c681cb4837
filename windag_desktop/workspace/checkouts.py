"""Private copies of the workspace, kept in a pool so that each use copies only what differs."""

import os
import shutil
import stat
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from windag_desktop.workspace import disk, snapshots
from windag_desktop.workspace.changes import Edit, Overlay, Version, is_file, is_folder
from windag_desktop.workspace.paths import parents
from windag_desktop.workspace.snapshots import Snapshot
from windag_desktop.workspace.store import Store, try_lock


class Checkout:
    """Belongs to this process for as long as the object lives."""

    def __init__(self, store: Store) -> None:
        self._store = store
        number, self._lock = store.claim("checkout")
        self._name = f"checkout-{number}"
        # Tools take a project's name from its folder's.
        self.folder = store.folder / self._name / (store.root.name or "workspace")
        self._holds: Snapshot | None = None
        self._given = Snapshot({})
        self._own: Iterable[str] = ()

    def fill(self, landed: Snapshot, overlay: Overlay) -> None:
        """Make this a copy of the workspace with an attempt's changes."""
        store, holds, self._holds = self._store, self._holds, None
        if holds is None:
            self.folder.mkdir(parents=True, exist_ok=True)
            holds = snapshots.take(store, self.folder, Snapshot(store.ledger.stamps(self._name)))
        for path in holds.unwatched:
            if disk.status_within(self.folder, path):
                disk.remove(self.folder / path)
        wanted = landed.versions() | dict(overlay)
        stamps = dict(holds.stamps)
        stale = [path for path, (_, version) in stamps.items() if wanted.get(path) != version]
        for path in sorted(stale, reverse=True):
            if not (is_folder(stamps.pop(path)[1]) and is_folder(wanted.get(path))):
                disk.remove(self.folder / path)
        written = {
            path: version
            for path in sorted(wanted.keys() - stamps.keys())
            if (version := wanted[path]) and self._put(path, version, path not in overlay)
        }
        now = time.time_ns()
        for path, version in written.items():
            found = (self.folder / path).lstat()
            stamp = disk.stamp(found) if version.ignored else snapshots.settled_stamp(found, now)
            stamps[path] = 0 if is_folder(version) else stamp, version
        self._given, self._own = Snapshot(stamps, landed.unwatched - overlay.keys()), overlay

    def _put(self, path: str, version: Version, as_landed: bool) -> bool:
        source, target = self._store.root / path, self.folder / path
        if is_folder(version):
            target.mkdir(parents=True, exist_ok=True)
            target.chmod(stat.S_IMODE(version.mode))
        elif version.ignored:
            try:
                shutil.copy2(source, target, follow_symlinks=False)
            except (FileNotFoundError, PermissionError):
                return False
        else:
            disk.create(target, version.mode, self._store.objects.get(version.blob), durable=False)
            # Build tools compare times, so a copy must be as old as its original.
            if as_landed and stat.S_ISREG(version.mode) and (found := disk.status(source)):
                os.utime(target, ns=(found.st_atime_ns, found.st_mtime_ns))
        return True

    def collect(self) -> list[Edit]:
        """What was done here since `fill`, to ignored files too."""
        given = self._given
        holds = snapshots.take(self._store, self.folder, given, list(self._own), same_rules=True)
        self._store.ledger.save_stamps(self._name, holds.stamps)
        self._holds = holds
        return holds.edits_since(given)

    def hand_over(self, edits: Sequence[Edit], *, environments: bool) -> None:
        """Move ignored output to the workspace: no transaction holds it, and others need it."""
        root = self._store.root
        for path, _, after in sorted(edits, reverse=True):
            if not (found := self._store.status(path)) or is_folder(after):
                continue
            if stat.S_ISDIR(found.st_mode):
                with suppress(OSError):  # Others have put files there meanwhile.
                    (root / path).rmdir()
            else:
                (root / path).unlink()
        for path, _, after in edits:
            if after and self._has_room(path):
                if is_folder(after):
                    (root / path).mkdir()
                else:
                    shutil.copy2(self.folder / path, root / path, follow_symlinks=False)
        if environments and self._holds:
            for path in self._holds.unwatched - self._given.unwatched:
                if is_file(self._given.get(path)) and self._store.status(path):
                    (root / path).unlink()  # It has outgrown what a transaction can hold.
                if self._has_room(path):
                    shutil.move(self.folder / path, root / path)

    def _has_room(self, path: str) -> bool:
        for parent in reversed(list(parents(path))):
            if not (found := self._store.status(parent)):
                (self._store.root / parent).mkdir()
            elif not stat.S_ISDIR(found.st_mode):
                return False
        return self._store.status(path) is None


def remove_unused(store: Store) -> None:
    for lock in store.folder.glob("checkout-*.lock"):
        if held := try_lock(lock):
            disk.remove(lock.with_suffix(""))
            held.release()
