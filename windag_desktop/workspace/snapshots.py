"""What a whole folder holds, found without reading the files that have not changed."""

import os
import stat
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from windag_desktop.workspace import disk
from windag_desktop.workspace.changes import IGNORED, Edit, FileError, Version
from windag_desktop.workspace.ignores import CACHES, Ignores, Rules
from windag_desktop.workspace.ledger import Stamps
from windag_desktop.workspace.paths import ENV_FILE, parents
from windag_desktop.workspace.store import Store

MAX_FILES = 500_000
MAX_BYTES = 8 * 2**30
SMALL_ENTRIES = 1_000
SMALL_BYTES = 32 * 2**20
WORKSPACE = "workspace"


@dataclass(frozen=True)
class Snapshot:
    stamps: Stamps
    unwatched: frozenset[str] = frozenset()
    """Left out, and never copied: `.git`, `.env`, environments, whatever is ignored and large."""

    def get(self, path: str) -> Version | None:
        return seen[1] if (seen := self.stamps.get(path)) else None

    def versions(self) -> dict[str, Version | None]:
        return {path: version for path, (_, version) in self.stamps.items()}

    def edits_since(self, old: "Snapshot") -> list[Edit]:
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


def of_workspace(store: Store, watch: Collection[str] = ()) -> Snapshot:
    """Files in `watch` are kept even if they are ignored."""
    snapshot = take(store, store.root, Snapshot(store.ledger.stamps(WORKSPACE)), watch)
    store.ledger.save_stamps(WORKSPACE, snapshot.stamps)
    return snapshot


def take(
    store: Store,
    folder: Path,
    known: Snapshot,
    watch: Collection[str] = (),
    *,
    same_rules: bool = False,
) -> Snapshot:
    """With `same_rules`, what `known` ignored stays ignored, and nothing else that it lists is.

    Otherwise a command that edits `.gitignore` would seem to have made or deleted those files.
    """
    ignores, now = Ignores(store.root, folder), time.time_ns()
    stamps: Stamps = {}
    unwatched = set(store.app_folders | known.unwatched if same_rules else store.app_folders)
    unread: list[tuple[str, os.stat_result]] = []
    ahead: list[tuple[str, Rules, bool]] = [("", ignores.outermost, False)]
    while ahead:
        prefix, rules, all_ignored = ahead.pop()
        try:
            found_here = list(_entries(f"{folder}/{prefix}"))
        except PermissionError:
            unwatched.add(prefix[:-1])
            stamps.pop(prefix[:-1], None)
            continue
        if any(name == ".gitignore" for name, _ in found_here):
            rules = ignores.inside(prefix, rules)
        for name, found in found_here:
            path = prefix + name
            if path in unwatched:
                continue
            seen = known.stamps.get(path)
            is_folder = stat.S_ISDIR(found.st_mode) and stat.S_ISDIR(disk.mode_of(found))
            if settled := same_rules and seen is not None:
                ignored = seen is not None and seen[1].ignored
            else:
                ignored = all_ignored or ignores.matches(path + "/" if is_folder else path, rules)
            if name == ".git":
                unwatched.add(path)
            elif not is_folder:
                stamp = disk.stamp(found)
                if seen and seen[0] == stamp and seen[1].ignored == ignored:
                    stamps[path] = seen
                elif not _is_copyable(name, found):
                    unwatched.add(path)
                elif ignored:
                    stamps[path] = stamp, Version(disk.mode_of(found), f"{IGNORED}{stamp}")
                else:
                    unread.append((path, found))
            elif not settled and ignores.is_environment(path, name):
                if name not in CACHES:
                    unwatched.add(path)
            elif ignored and not settled and not all_ignored and not _is_small(folder / path):
                unwatched.add(path)
            else:
                stamps[path] = 0, Version(disk.mode_of(found), IGNORED if ignored else "")
                ahead.append((path + "/", rules, ignored))
        if len(stamps) + len(unread) > MAX_FILES:
            raise _too_large(store, f"{MAX_FILES:,} files")
    if sum(found.st_size for _, found in unread) > MAX_BYTES:
        raise _too_large(store, f"{MAX_BYTES // 2**30} GB")
    for path in watch:
        hidden = path not in stamps or stamps[path][1].ignored
        watched = disk.status_within(folder, path) if hidden else None
        if watched and not stat.S_ISDIR(watched.st_mode):
            unread.append((path, watched))
            unwatched.discard(path)
    for path, found in unread:
        try:
            if version := store.capture(folder / path, found):
                stamps[path] = settled_stamp(found, now), version
        except FileNotFoundError:
            pass
        except (PermissionError, FileError):
            unwatched.add(path)
    return Snapshot(stamps, frozenset(unwatched))


def _entries(folder: str | Path) -> Iterator[tuple[str, os.stat_result]]:
    """Passes over whatever vanishes while we look."""
    try:
        entries = list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        try:
            yield entry.name, entry.stat(follow_symlinks=False)
        except FileNotFoundError:
            continue


def _is_copyable(name: str, found: os.stat_result) -> bool:
    if not stat.S_ISREG(found.st_mode):
        return stat.S_ISLNK(disk.mode_of(found))
    return found.st_size <= disk.MAX_TRACKED_BYTES and not ENV_FILE.fullmatch(name)


def _is_small(folder: Path) -> bool:
    ahead, entries, size = [folder], 0, 0
    try:
        while ahead:
            for name, found in _entries(here := ahead.pop()):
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
