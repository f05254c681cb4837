"""What a checkout gets of the files that the store leaves out: packages, open files, large data.

What a command does to the ordinary files in a large folder becomes edits, like any other. Packages
and very large files reach the workspace when the command ends, and what they replace is kept.
"""

import os
import stat
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePath

from windag_desktop.workspace import disk, open_files, snapshots
from windag_desktop.workspace.changes import Edit
from windag_desktop.workspace.commands import mirrors, sandbox
from windag_desktop.workspace.commands.checkouts import Checkout
from windag_desktop.workspace.commands.copies import Copies
from windag_desktop.workspace.commands.mirrors import Differences, Mirror
from windag_desktop.workspace.commands.neighbours import Neighbours
from windag_desktop.workspace.commands.repository import Repository
from windag_desktop.workspace.ignores import is_environment
from windag_desktop.workspace.paths import BUILD_OUTPUT, parents
from windag_desktop.workspace.store import Store

SHARE = "WINDAG_SHARE"
"""Lists the paths that commands may change in place."""


@dataclass
class Outcome:
    """What became of a command's work on shared files."""

    edits: list[Edit] = field(default_factory=list)
    handed_over: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    """Their earlier content is kept."""
    spared: list[str] = field(default_factory=list)
    """Environments that it removed, and that are still there."""
    refused: list[str] = field(default_factory=list)
    """Its work on these cannot be done, so none of its work has been."""


class Shared:
    """The shared files of one command, of which `words` are the words."""

    def __init__(self, store: Store, checkout: Checkout, words: Collection[str]) -> None:
        self._store, self._root, self._checkout, self._words = store, store.root, checkout, words
        self._names = {part for word in words for part in PurePath(word).parts}
        self.real = checkout.scratch / "real" if checkout.mounted else store.root
        """Where the command finds the workspace itself."""
        self.layers: dict[str, Path] = {}
        self.read_only: list[str] = []
        """Too large to copy. The sandbox shows them, and lets nothing change them."""
        self.left_out: list[str] = []
        """Too large to copy, where nothing else would protect them."""
        self.repositories: list[Repository] = []
        self._paths: list[str] = []
        self._mirror = Mirror(store.root, checkout.folder, self.real)
        self._copies = Copies(store.root, checkout.folder, checkout.spare, self.real)
        self._neighbours: Neighbours | None = None
        self._started = time.time()

    def set_out(self, paths: Collection[str], own: Collection[str], busy: Collection[str]) -> None:
        """`own` are the attempt's files, which the checkout has, even inside a shared folder."""
        self.real.mkdir(exist_ok=True)
        folder = self._checkout.folder
        own = {above for path in own for above in (path, *parents(path))}
        self._mirror = Mirror(self._root, folder, self.real, own)
        self._copies = Copies(self._root, folder, self._checkout.spare, self.real, own, busy)
        chosen = {each.strip("/") for each in os.environ.get(SHARE, "").split(os.pathsep) if each}
        present = [path for path in sorted(paths) if self._has_place(path)]
        self._paths = [path for path in present if PurePath(path).name != ".git"]
        for path in self._paths:
            if not chosen.isdisjoint([path, *parents(path)]):
                self._mirror.link(path)
            elif path not in own and self._can_layer(path):
                self.layers[path] = self._checkout.scratch / f"layer-{len(self.layers)}"
                (folder / path).mkdir()
            elif self._is_linked(path, busy):
                self._mirror.link(path)
            elif not self._copies.lend(path):
                self._withhold(path, path in own)
        for path in set(present) - set(self._paths):
            top = path.removesuffix(".git")
            hidden = [each.removeprefix(top) for each in self._paths if each.startswith(top)]
            self.repositories.append(
                Repository(self._root / path, folder / path, hidden, self._seen)
            )
        if not self._checkout.mounted:
            self._neighbours = Neighbours(self._root, folder, self._words)
            self.repositories += filter(None, [self._neighbours.repository])

    def let_go(self) -> None:
        for mirror in self._mirrors:
            mirror.let_go()
        self._copies.take_back()

    def leads_out(self, target: str) -> str | None:
        """The shared path that a link's target names, if it names one."""
        return next(filter(None, (mirror.targets.get(target) for mirror in self._mirrors)), None)

    def hand_over(self, new: Iterable[str], keep: Path, *, succeeded: bool) -> Outcome:
        """`new` is what the command made that no transaction can hold. `keep` takes old content."""
        outcome, moves = Outcome(), {}
        for top, found in self._differences(new):
            if not (found.made or found.removed):
                continue
            if self._is_regenerable(top):
                if top in found.removed:
                    outcome.spared.append(top)
                elif succeeded or found.made:  # Packages serve even if its tests went on to fail.
                    moves[top] = found
            elif forbidden := self._forbidden(top, found):
                outcome.refused += forbidden
            elif (edits := self._as_edits(found)) is not None:
                outcome.edits += edits
            elif succeeded:
                moves[top] = found
            else:
                outcome.refused.append(top)
        for top, found in () if outcome.refused else moves.items():
            outcome.handed_over.append(top)
            for path in (*found.removed, *found.made):
                kept = None if path != top and self._is_regenerable(top) else keep / path
                if self._has_no_link_above(path):
                    is_kept = mirrors.move_in(found.made.get(path), self._root / path, kept)
                    outcome.replaced += [path] if is_kept else []
        if self._neighbours and not outcome.refused:
            outcome.replaced += self._neighbours.hand_over(keep)
        return outcome

    @property
    def _mirrors(self) -> list[Mirror]:
        return [self._mirror, *(self._neighbours.mirrors if self._neighbours else ())]

    def _has_place(self, path: str) -> bool:
        found = disk.status_within(self._checkout.folder, path.rpartition("/")[0])
        return bool(found and stat.S_ISDIR(found.st_mode) and disk.status(self._root / path))

    def _has_no_link_above(self, path: str) -> bool:
        return not any((self._root / above).is_symlink() for above in parents(path))

    def _seen(self, path: Path) -> Path:
        return self.real / path.relative_to(self._root) if self._root in path.parents else path

    def _is_regenerable(self, top: str) -> bool:
        places = (self._root / top, self._checkout.folder / top)
        is_built = any(map(Path.is_dir, places)) and BUILD_OUTPUT.search(f"{top}/")
        return bool(is_built) or any(map(is_environment, places))

    def _can_layer(self, path: str) -> bool:
        folder = self._root / path
        if not (self._checkout.mounted and folder.is_dir()):
            return False
        # `rm -rf node_modules && npm install` would stop at a mount point.
        is_removed = "rm" in self._names and folder.name in self._names
        if is_removed and self._is_regenerable(path):
            return False
        return sandbox.can_layer(folder, self._checkout.scratch)

    def _is_linked(self, path: str, busy: Collection[str]) -> bool:
        """Whether a command works on the real thing, and not on a copy."""
        real = self._root / path
        is_data = (real.is_file() or real.is_dir()) and os.access(real, os.R_OK)
        return path in busy or not is_data or self._is_regenerable(path)

    def _withhold(self, path: str, is_own: bool) -> None:
        if is_own or not self._checkout.mounted:
            self.left_out.append(path)
            return
        self.read_only.append(path)
        mount_point = self._checkout.folder / path
        (mount_point.mkdir if (self._root / path).is_dir() else mount_point.touch)()

    def _differences(self, new: Iterable[str]) -> Iterator[tuple[str, Differences]]:
        folder = self._checkout.folder
        for top in self._paths:
            if layer := self.layers.get(top):
                yield top, mirrors.in_layer(self._root, top, layer / "upper")
            elif top in self.left_out:  # What it made there would take the real one's place.
                yield top, Differences(removed=[top] if self._copies.compare(top).made else [])
            elif top in self._copies.lent and disk.status_within(folder, top):
                yield top, self._copies.compare(top)
            elif top in self.read_only:
                continue
            elif disk.status_within(folder, top):
                yield top, self._mirror.compare(top)
            else:
                yield top, Differences(removed=[top])
        for top in new:
            found = disk.status_within(folder, top)
            if found and (stat.S_ISDIR(found.st_mode) or found.st_size > disk.MAX_TRACKED_BYTES):
                yield top, Differences({top: folder / top})

    def _forbidden(self, top: str, found: Differences) -> list[str]:
        """What it would take away whole, or from under a program that has it open."""
        if top in found.removed:
            return [top]
        busy = {above for held in open_files.under(self._root) for above in (held, *parents(held))}
        return [path for path in (*found.removed, *found.made) if path in busy]

    def _as_edits(self, found: Differences) -> list[Edit] | None:
        """None if there is too much of it for a transaction."""
        most = snapshots.SMALL_ENTRIES
        olds = (
            each for path in (*found.removed, *found.made) for each in _all(path, self._root / path)
        )
        news = (each for path, place in found.made.items() for each in _all(path, place))
        before, after = (dict(islice(side, most + 1)) for side in (olds, news))
        sizes = [
            place.lstat().st_size
            for place in (*before.values(), *after.values())
            if place.is_file()
        ]
        is_small = len(before | after) <= most and sum(sizes) <= snapshots.SMALL_BYTES
        if not is_small or max(sizes, default=0) > disk.MAX_TRACKED_BYTES:
            return None
        edits = []
        for path in sorted(before | after):
            old, place = self._store.status(path), after.get(path)
            # What someone has saved meanwhile is no base, so that the two collide.
            is_base = old and (old.st_mtime <= self._started or stat.S_ISDIR(old.st_mode))
            base = self._store.current(path) if is_base else None
            new = self._store.capture(place, place.lstat()) if place else None
            edits.append(Edit(path, base, new))
        return edits


def _all(path: str, place: Path) -> Iterator[tuple[str, Path]]:
    """A path and all beneath it, each with its place."""
    if found := disk.status(place):
        yield path, place
        for entry in place.iterdir() if stat.S_ISDIR(disk.mode_of(found)) else ():
            yield from _all(f"{path}/{entry.name}", entry)
