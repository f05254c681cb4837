"""Links that stand in a checkout for real files, and what a command has done to them."""

import os
import shutil
import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from windag_desktop.workspace import disk

MOST_LINKED = 200_000


@dataclass
class Differences:
    made: dict[str, Path] = field(default_factory=dict)
    """Each new or replaced path, and where its content is now."""
    removed: list[str] = field(default_factory=list)


class Mirror:
    """Shows paths of the folder `real` in `private`. A command finds `real` itself at `seen`.

    It leaves alone the `own` paths, which the checkout holds.
    """

    def __init__(self, real: Path, private: Path, seen: Path, own: Collection[str] = ()) -> None:
        self.real, self.private = real, private
        self.targets: dict[str, str] = {}
        """The path that each symbolic link stands for, by its target."""
        self._seen, self._own = seen, own
        self._given: dict[str, os.stat_result] = {}
        self._hard_links: set[str] = set()
        self._folders: dict[str, list[str]] = {}

    def link(self, path: str) -> None:
        """By one symbolic link where that will do, which costs the same for any size."""
        name = path.rpartition("/")[2]
        # npm links a workspace's own packages into node_modules, and those must lead to ours.
        holds_packages = name in ("node_modules", ".bin") or name.startswith("@")
        if (holds_packages or path in self._own) and self._is_folder(path):
            for inside in self._open(path):
                if not self._copy_link(inside):
                    self.link(inside)
        elif path not in self._own:
            disk.link(self.private / path, target := str(self._seen / path))
            self.targets[target] = path
            self._note(path)

    def imitate(self, path: str) -> None:
        """File by file, so that it looks real to `find` and removing it removes nothing."""
        entries = (
            name for _, *lists in os.walk(self.real / path) for each in lists for name in each
        )
        if next(islice(entries, MOST_LINKED, None), None):
            self.link(path)
        else:
            self._imitate(path)

    def let_go(self) -> None:
        """Hard links would keep on the disk a file that the user deletes."""
        for path in (path for path in (*self._folders, *self._given) if self._is_top(path)):
            if self._hard_links and disk.status_within(self.private, path):
                disk.remove(self.private / path)

    def tops(self) -> set[str]:
        """The names that it has shown in `private` itself, and those that are there now."""
        shown = (path for path in (*self._folders, *self._given) if "/" not in path)
        return {*shown, *(entry.name for entry in self.private.iterdir())}

    def compare(self, path: str, found: Differences | None = None) -> Differences:
        found = found or Differences()
        now, given = disk.status(self.private / path), self._given.get(path)
        is_open = path in self._folders or path in self._own
        if now and is_open and stat.S_ISDIR(disk.mode_of(now)):
            disk.open_up(self.private / path)
            there = (f"{path}/{entry.name}" for entry in (self.private / path).iterdir())
            for inside in sorted({*there, *self._folders.get(path, ())}):
                self.compare(inside, found)
        elif path in self._own and path not in self._folders:
            pass
        elif now is None:
            found.removed += [path] if given or path in self._folders else []
        elif not (given and os.path.samestat(now, given)):
            found.made[path] = self.private / path
        elif looks(now) != looks(given) and path not in self._hard_links:
            found.made[path] = self.private / path  # A new file may be given the old one's number.
        return found

    def _imitate(self, path: str) -> None:
        real, private = self.real / path, self.private / path
        if self._is_folder(path):
            for inside in self._open(path):
                self._imitate(inside)
        elif path not in self._own and not self._copy_link(path):
            try:
                private.hardlink_to(real)
                self._hard_links.add(path)
                self._note(path)
            except OSError:  # It is on another disk, or another user's.
                disk.remove(private)
                self.link(path)

    def _is_folder(self, path: str) -> bool:
        found = disk.status(self.real / path)
        return found is not None and stat.S_ISDIR(disk.mode_of(found))

    def _is_top(self, path: str) -> bool:
        return path.rpartition("/")[0] not in self._folders

    def _open(self, path: str) -> list[str]:
        (self.private / path).mkdir(exist_ok=True)
        inside = self._folders[path] = []
        with suppress(PermissionError):
            inside += (f"{path}/{entry.name}" for entry in (self.real / path).iterdir())
        return inside

    def _copy_link(self, path: str) -> bool:
        """Whether it is itself a link."""
        if path in self._own or not (self.real / path).is_symlink():
            return False
        copy_link(self.real, self.private, path, self._seen)
        self._note(path)
        return True

    def _note(self, path: str) -> None:
        self._given[path] = (self.private / path).lstat()


def copy_link(real: Path, private: Path, path: str, seen: Path) -> None:
    """Copy a symbolic link. One into the workspace then leads into the checkout."""
    target = os.readlink(real / path)  # noqa: PTH115 (pathlib would tidy the target)
    if seen == real and real in Path(target).parents:
        target = str(private / Path(target).relative_to(real))
    disk.link(private / path, target)


def in_layer(real: Path, path: str, upper: Path, found: Differences | None = None) -> Differences:
    """What a command did to a folder that the sandbox gave a layer, which is at `upper`."""
    found = found or Differences()
    for entry in upper.iterdir():
        inside, now = f"{path}/{entry.name}", entry.lstat()
        old = disk.status(real / inside)
        if stat.S_ISCHR(now.st_mode):  # That is how a layer marks a removal.
            found.removed.append(inside)
        elif old and stat.S_ISDIR(old.st_mode) and stat.S_ISDIR(now.st_mode) and _is_clear(entry):
            in_layer(real, inside, entry, found)
        # Opening a file for writing copies it to the layer, even if nothing is written.
        elif not old or looks(old) != looks(now):
            found.made[inside] = entry
    return found


def looks(found: os.stat_result) -> tuple[int, int, int]:
    return found.st_mode, found.st_size, found.st_mtime_ns


def _is_clear(folder: Path) -> bool:
    """A layer's folder that was removed and made again hides what was there."""
    return not hasattr(os, "listxattr") or "user.overlay.opaque" not in os.listxattr(folder)


def move_in(source: Path | None, target: Path, kept: Path | None) -> bool:
    """With no source, the target is only taken away. Returns whether something was kept."""
    replaces = disk.status(target) is not None
    if replaces and kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(target, kept)
    elif replaces:
        disk.remove(target)
    if source:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)
    return replaces and kept is not None
