"""What a whole folder holds, found without reading the files that have not changed."""

import os
import stat
import sys
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from windag_desktop.workspace import disk, open_files
from windag_desktop.workspace.changes import Edit, FileError, Version
from windag_desktop.workspace.ignores import CACHES, Ignores, Rules
from windag_desktop.workspace.ledger import Stamps
from windag_desktop.workspace.paths import is_secret, parents
from windag_desktop.workspace.store import Store

MAX_FILES = 500_000
MAX_BYTES = 8 * 2**30
SMALL_ENTRIES = 10_000
SMALL_BYTES = 512 * 2**20
WORKSPACE = "workspace"

_BESIDE_A_DATABASE = ("-wal", "-shm", "-journal", ".wal")


@dataclass(frozen=True)
class Snapshot:
    stamps: Stamps
    unwatched: frozenset[str] = frozenset()
    """Left out, and never copied: `.git`, environments, open files and whatever is very large."""
    busy: frozenset[str] = frozenset()
    """The files that other programs have open."""

    def get(self, path: str) -> Version | None:
        return seen[1] if (seen := self.stamps.get(path)) else None

    def edits_since(self, old: "Snapshot") -> list[Edit]:
        if self.stamps == old.stamps:
            return []
        differing = {path for path, seen in self.stamps.items() if old.stamps.get(path) != seen}
        hidden = self.unwatched - old.unwatched
        gone = old.stamps.keys() - self.stamps.keys()
        differing |= {path for path in gone if hidden.isdisjoint([path, *parents(path)])}
        edits = (Edit(path, old.get(path), self.get(path)) for path in sorted(differing))
        return [edit for edit in edits if edit.before != edit.after]


def settled_stamp(found: os.stat_result, now_ns: int) -> int:
    """0 for a file so fresh that it could change again within one tick of the file clock."""
    tick = 20_000_000 if found.st_ctime_ns % 1_000_000_000 else 2_000_000_000
    return disk.stamp(found) if found.st_ctime_ns < now_ns - tick else 0


def of_workspace(store: Store) -> Snapshot:
    held = open_files.under(store.root)
    busy = {path + end for path in held for end in ("", *_BESIDE_A_DATABASE)}
    known = Snapshot(store.ledger.stamps(WORKSPACE), busy=frozenset(busy))
    snapshot = take(store, store.root, known)
    store.ledger.save_stamps(WORKSPACE, snapshot.stamps)
    return snapshot


def take(
    store: Store,
    folder: Path,
    known: Snapshot,
    watch: Collection[str] = (),
    same_rules: bool = False,
    restore: Callable[[bytes], bytes] | None = None,
) -> Snapshot:
    """What `known` leaves out stays out, apart from the files in `watch`.

    With `same_rules`, the folders that it lists stay in. Otherwise a command that edits
    `.gitignore` would seem to have deleted them. A checkout gives `restore`, which turns what a
    file holds there into what it would hold in the workspace.
    """
    ignores, now = Ignores(store.root, folder), time.time_ns()
    stamps: Stamps = {}
    unwatched = set(store.app_folders | known.unwatched if same_rules else store.app_folders)
    left_out, busy = store.app_folders | known.unwatched | known.busy, set(known.busy)
    unread: list[tuple[str, os.stat_result]] = []
    ahead: list[tuple[str, Rules, bool]] = [("", ignores.outermost, False)]
    while ahead:
        prefix, rules, all_ignored = ahead.pop()
        if restore:  # A command may have closed the folder to us, and to the next command.
            disk.open_up(f"{folder}/{prefix}")
        try:
            found_here = disk.entries(f"{folder}/{prefix}")
        except PermissionError:
            unwatched.add(prefix[:-1])
            stamps.pop(prefix[:-1], None)
            continue
        if ".gitignore" in found_here:
            rules = ignores.inside(prefix, rules)
        in_use = () if restore else _databases_in_use(f"{folder}/{prefix}", found_here)
        busy.update(prefix + name for name in in_use)
        for name, found in found_here.items():
            path = prefix + name
            seen = known.stamps.get(path)
            # A repository that a command has made is the attempt's own, until it lands.
            if path in left_out or (name == ".git" and not same_rules) or name in in_use:
                unwatched.add(path)
            elif seen and seen[0] == disk.stamp(found):
                stamps[path] = seen
            elif not stat.S_ISDIR(disk.mode_of(found)):
                if _is_copyable(found):
                    unread.append((path, found))
                else:
                    unwatched.add(path)
            elif not (settled := same_rules and seen) and ignores.is_environment(path, name):
                if name not in CACHES:
                    unwatched.add(path)
            else:
                ignored = not all_ignored and not settled and ignores.matches(path + "/", rules)
                if ignored and not _is_small(folder / path):
                    unwatched.add(path)
                else:
                    stamps[path] = 0, Version(disk.mode_of(found))
                    ahead.append((path + "/", rules, all_ignored or ignored))
        if len(stamps) + len(unread) > MAX_FILES:
            raise _too_large(store, f"{MAX_FILES:,} files")
    if sum(found.st_size for _, found in unread) > MAX_BYTES:
        raise _too_large(store, f"{MAX_BYTES // 2**30} GB")
    for path in (path for path in watch if not unwatched.isdisjoint(parents(path))):
        if (watched := disk.status_within(folder, path)) and not stat.S_ISDIR(watched.st_mode):
            unread.append((path, watched))
    for path, found in unread:
        try:
            data = disk.content(folder / path, found)
        except FileNotFoundError:
            continue
        except (PermissionError, FileError):
            unwatched.add(path)
            continue
        keep = store.objects.name if is_secret(path) else store.objects.put
        version = Version(disk.mode_of(found), keep(restore(data) if restore else data))
        stamps[path] = settled_stamp(found, now), version
    return Snapshot(stamps, frozenset(unwatched), frozenset(busy))


def _databases_in_use(folder: str, names: Collection[str]) -> set[str]:
    """By SQLite's own sign of it, for programs that are closed to us, such as a container's."""
    signs = [name for name in names if name.endswith("-shm") and sys.platform != "darwin"]
    databases = [name[:-4] for name in signs if open_files.may_be_open(Path(folder, name))]
    return {name + end for name in databases for end in ("", *_BESIDE_A_DATABASE)}


def _is_copyable(found: os.stat_result) -> bool:
    if not stat.S_ISREG(found.st_mode):
        return stat.S_ISLNK(disk.mode_of(found))
    return found.st_size <= disk.MAX_TRACKED_BYTES


def _is_small(folder: Path) -> bool:
    ahead, entries, size = [folder], 0, 0
    try:
        while ahead:
            for name, found in disk.entries(here := ahead.pop()).items():
                entries, size = entries + 1, size + found.st_size
                if entries > SMALL_ENTRIES or size > SMALL_BYTES:
                    return False
                if stat.S_ISDIR(disk.mode_of(found)):
                    ahead.append(here / name)
    except PermissionError:
        return False
    return True


def _too_large(store: Store, limit: str) -> FileError:
    return FileError(
        f"{store.root} holds over {limit}, which is too much to protect from a command. "
        "List its large folders in .gitignore, or choose a smaller workspace."
    )
