"""What a checkout shares with the workspace, because it is too large to copy or must not be.

A command cannot remove or move these. What it makes in their place reaches the workspace when it
ends, outside the transaction, and whatever that replaces is kept.
"""

import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from windag_desktop.workspace import disk, open_files, sandbox
from windag_desktop.workspace.ignores import is_environment
from windag_desktop.workspace.paths import parents
from windag_desktop.workspace.repository import Repository

MOST_NEIGHBOURS = 500


@dataclass
class Outcome:
    """What became of a command's work on shared files."""

    handed_over: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    """Their earlier content is kept."""
    refused: list[str] = field(default_factory=list)
    """They were to be removed, moved or replaced, and are as they were."""


class _Change(NamedTuple):
    """What a command has done to one shared path."""

    top: str
    installs: bool
    """It is an environment, which holds nothing that cannot be installed again."""
    made: dict[str, Path]
    """Each new path, and where its content is now."""
    removed: list[str]


class Shared:
    """The shared files of one command."""

    def __init__(self, root: Path, checkout: Path, scratch: Path, *, sandboxed: bool) -> None:
        self._root, self._checkout, self._scratch = root, checkout, scratch
        self._sandboxed = sandboxed
        self.real = scratch / "real" if sandboxed else root
        """Where the command finds the workspace itself."""
        self.layers: dict[str, Path] = {}
        self.repositories: list[Repository] = []
        self._paths: list[str] = []
        self._own: Collection[str] = ()
        self._links: dict[str, str] = {}
        self._hard_links: dict[str, os.stat_result] = {}

    def set_out(self, paths: Collection[str], own: Collection[str], busy: Collection[str]) -> None:
        """`own` are the attempt's files, which the checkout has, even inside a shared folder."""
        self.real.mkdir(exist_ok=True)
        self._own = {above for path in own for above in (path, *parents(path))}
        present = [path for path in sorted(paths) if self._has_place(path)]
        self._paths = [path for path in present if _name(path) != ".git"]
        for path in self._paths:
            if self._can_layer(path):
                self.layers[path] = self._scratch / f"layer-{len(self.layers)}"
                (self._checkout / path).mkdir()
            elif path in busy or not self._hard_link(path):
                self._link(path)
        for path in set(present) - set(self._paths):
            top = path.removesuffix(".git")
            hidden = [each.removeprefix(top) for each in self._paths if each.startswith(top)]
            real, private = self._root / path, self._checkout / path
            self.repositories.append(Repository(real, private, hidden, self._as_seen))
        if not self._sandboxed:
            self._link_neighbours()

    def let_go(self) -> None:
        """A hard link would keep a file that the user deletes on the disk."""
        for path in self._hard_links:
            if disk.status_within(self._checkout, path):
                disk.remove(self._checkout / path)

    def leads_out(self, target: str) -> str | None:
        """The shared path that a link's target names, if it names one."""
        path = Path(target)
        inside = path.relative_to(self.real).as_posix() if self.real in path.parents else None
        return inside if inside in self._links else None

    def hand_over(self, new: Iterable[str], keep: Path, *, succeeded: bool) -> Outcome:
        """`new` is what the command made that no transaction can hold. `keep` takes old content."""
        # Packages serve the next command even if this one went on to fail its tests.
        changes = [c for c in self._changes(new) if succeeded or (c.installs and c.made)]
        outcome = Outcome(refused=[path for c in changes for path in self._forbidden(c)])
        for change in () if outcome.refused else changes:
            removed = change.removed if change.top in self.layers else []
            outcome.handed_over.append(change.top)
            for path in (*removed, *change.made):
                if self._put(path, change.made.get(path), None if change.installs else keep):
                    outcome.replaced.append(path)
        if succeeded and not self._sandboxed:
            self._hand_over_neighbours(keep, outcome)
        return outcome

    def _has_place(self, path: str) -> bool:
        above = path.rpartition("/")[0]
        found = disk.status_within(self._checkout, above) if above else self._checkout.lstat()
        return bool(found and stat.S_ISDIR(found.st_mode) and disk.status(self._root / path))

    def _as_seen(self, path: Path) -> Path:
        return self.real / path.relative_to(self._root) if self._root in path.parents else path

    def _can_layer(self, path: str) -> bool:
        folder = self._root / path
        is_plain = path not in self._own and folder.is_dir() and not folder.is_symlink()
        return self._sandboxed and is_plain and sandbox.can_layer(folder, self._scratch)

    def _hard_link(self, path: str) -> bool:
        """Unlike a symbolic link, it has the file's own size and type. It needs the same disk."""
        if (self._root / path).is_file():
            with suppress(OSError):
                (self._checkout / path).hardlink_to(self._root / path)
                self._hard_links[path] = (self._checkout / path).lstat()
        return path in self._hard_links

    def _link(self, path: str, *, is_entry: bool = False) -> None:
        real, private = self._root / path, self._checkout / path
        # npm links a workspace's own packages into node_modules, and those must lead to ours.
        holds_packages = _name(path) in ("node_modules", ".bin") or _name(path).startswith("@")
        if is_entry and real.is_symlink() and path not in self._own:
            target = os.readlink(real)  # noqa: PTH115 (pathlib would tidy the target)
            if self._root in Path(target).parents and not self._sandboxed:
                target = str(self._checkout / Path(target).relative_to(self._root))
        elif (holds_packages or path in self._own) and real.is_dir():
            private.mkdir(exist_ok=True)
            with suppress(PermissionError):
                for entry in real.iterdir():
                    self._link(f"{path}/{entry.name}", is_entry=True)
            return
        elif path in self._own:
            return
        else:
            target = str(self.real / path)
        disk.link(private, target)
        self._links[path] = target

    def _changes(self, new: Iterable[str]) -> Iterator[_Change]:
        for top in self._paths:
            if layer := self.layers.get(top):
                made, removed = self._in_layer(top, layer / "upper")
            elif disk.status_within(self._checkout, top):
                made, removed = dict(self._made(top)), []
            else:
                made, removed = {}, [top]
            if made or removed:
                yield _Change(top, is_environment(self._root / top), made, removed)
        for top in new:
            found = disk.status_within(self._checkout, top)
            if found and (stat.S_ISDIR(found.st_mode) or found.st_size > disk.MAX_TRACKED_BYTES):
                made = {top: self._checkout / top}
                yield _Change(top, is_environment(self._checkout / top), made, [])

    def _forbidden(self, change: _Change) -> list[str]:
        """What it would take away for good, or from under a program that has it open."""
        if change.installs:
            return []
        if change.top in change.removed:
            return [change.top]
        busy = {above for held in open_files.under(self._root) for above in (held, *parents(held))}
        return [path for path in (*change.removed, *change.made) if path in busy]

    def _made(self, path: str) -> Iterator[tuple[str, Path]]:
        private = self._checkout / path
        if path in self._hard_links and os.path.samestat(private.lstat(), self._hard_links[path]):
            return
        is_link = disk.mode_of(private.lstat()) == stat.S_IFLNK
        if is_link and os.readlink(private) == self._links.get(path):  # noqa: PTH115
            return
        if path not in self._links and not is_link and (self._root / path).is_dir():
            for entry in private.iterdir() if private.is_dir() else ():
                yield from self._made(f"{path}/{entry.name}")
        elif path not in self._own and not (is_link and self.leads_out(str(private.readlink()))):
            yield path, private

    def _in_layer(self, path: str, upper: Path) -> tuple[dict[str, Path], list[str]]:
        made: dict[str, Path] = {}
        removed: list[str] = []
        for entry in upper.iterdir():
            inside, found = f"{path}/{entry.name}", entry.lstat()
            old = disk.status(self._root / inside)
            if stat.S_ISCHR(found.st_mode):  # That is how a layer marks a removal.
                removed.append(inside)
            elif old and _are_folders(old, found) and not _hides_what_was_there(entry):
                more, fewer = self._in_layer(inside, entry)
                made |= more
                removed += fewer
            # Opening a file for writing copies it to the layer, even if nothing is written.
            elif not old or _looks(old) != _looks(found):
                made[inside] = entry
        return made, removed

    def _put(self, path: str, source: Path | None, keep: Path | None) -> bool:
        """Whether it replaced something that has been kept."""
        if any((self._root / above).is_symlink() for above in parents(path)):
            return False
        return _move_in(source, self._root / path, keep and keep / path)

    def _link_neighbours(self) -> None:
        """So that `../name` leads where it does from the workspace."""
        with suppress(PermissionError):
            names = {entry.name for entry in self._root.parent.iterdir()}
            for name in (
                names - {self._checkout.name, ".git"} if len(names) <= MOST_NEIGHBOURS else ()
            ):
                disk.link(self._checkout.parent / name, self._root.parent / name)

    def _hand_over_neighbours(self, keep: Path, outcome: Outcome) -> None:
        for entry in self._checkout.parent.iterdir():
            is_made = entry != self._checkout and disk.mode_of(entry.lstat()) != stat.S_IFLNK
            if is_made and _move_in(entry, self._root.parent / entry.name, keep / entry.name):
                outcome.replaced.append(f"../{entry.name}")


def _move_in(source: Path | None, target: Path, kept: Path | None) -> bool:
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


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _are_folders(*found: os.stat_result) -> bool:
    return all(stat.S_ISDIR(each.st_mode) for each in found)


def _looks(found: os.stat_result) -> tuple[int, int, int]:
    return found.st_mode, found.st_size, found.st_mtime_ns


def _hides_what_was_there(folder: Path) -> bool:
    """Whether a layer's folder was removed and made again."""
    return hasattr(os, "listxattr") and "user.overlay.opaque" in os.listxattr(folder)
