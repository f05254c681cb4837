"""Private copies of data that is too large for the store, kept from one command to the next."""

import errno
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from reflink_copy import reflink, reflink_or_copy

from windag_desktop.workspace import disk, reads
from windag_desktop.workspace.commands.mirrors import Differences, copy_link, looks
from windag_desktop.workspace.paths import is_secret

MOST_ENTRIES = 200_000
MOST_BYTES = 4 * 2**30
"""Clones, which take no space, do not count."""

_CHUNK = 2**20

Listing = dict[str, os.stat_result]


class Copies:
    """Copies paths of the folder `real` to `private`. Between commands they wait in `spare`.

    It leaves alone the `own` paths, which the checkout holds. Those that are `busy` are links to
    `seen`, where a command finds `real` itself.
    """

    def __init__(
        self,
        real: Path,
        private: Path,
        spare: Path,
        seen: Path,
        own: Collection[str] = (),
        busy: Collection[str] = (),
    ) -> None:
        self._real, self._private, self._spare, self._seen = real, private, spare, seen
        self._own, self._busy = own, busy
        self._entries_left, self._bytes_left = MOST_ENTRIES, MOST_BYTES
        self.lent: dict[str, Listing] = {}

    def lend(self, top: str) -> bool:
        """Bring the copy of a file or folder up to date. False if it is too large."""
        wanted = dict(islice(_walk(self._real, top), self._entries_left + 1))
        if not self._make_room(top, wanted):
            return False
        self._bring_back(top, self._spare_of(top))
        for path, found in reversed(list(_walk(self._private, top))):
            if path not in self._own and not self._is_current(path, found, wanted.get(path)):
                disk.remove(self._private / path)
            else:
                wanted.pop(path, None)
        for path, found in wanted.items():
            if stat.S_ISDIR(disk.mode_of(found)):
                (self._private / path).mkdir(exist_ok=True)
            elif path not in self._own:
                self._copy(path, found)
        self.lent[top] = self._listing(top)
        return True

    def compare(self, top: str) -> Differences:
        """What a command has done to a copy. Of a new or removed folder, only that is named."""
        given, now = self.lent.get(top, {}), self._listing(top)
        made = {path for path, found in now.items() if not _is_same(given.get(path), found)}
        removed = given.keys() - now.keys()

        def outermost(paths: Collection[str]) -> list[str]:
            return sorted(p for p in paths if p.rpartition("/")[0] not in changed)

        changed = made | removed
        return Differences({p: self._private / p for p in outermost(made)}, outermost(removed))

    def take_back(self) -> None:
        """Keep this command's copies for the next, without key files, and drop any others."""
        disk.remove(self._spare)
        for top, given in self.lent.items():
            for path in filter(is_secret, given):
                if disk.status_within(self._private, path):
                    disk.remove(self._private / path)
            if disk.status_within(self._private, top):
                self._spare.mkdir(exist_ok=True)
                (self._private / top).rename(self._spare_of(top))

    def _spare_of(self, top: str) -> Path:
        return self._spare / reads.digest([top])

    def _listing(self, top: str) -> Listing:
        return {path: found for path, found in _walk(self._private, top) if path not in self._own}

    def _make_room(self, top: str, wanted: Listing) -> bool:
        sizes = {path: s.st_size for path, s in wanted.items() if stat.S_ISREG(s.st_mode)}
        size = 0 if self._can_clone(next(iter(sizes), top)) else sum(sizes.values())
        fills_disk = size > shutil.disk_usage(self._private).free / 2
        if len(wanted) > self._entries_left or size > self._bytes_left:
            return False
        if fills_disk and not self._spare_of(top).exists():
            return False
        self._entries_left -= len(wanted)
        self._bytes_left -= size
        return True

    def _can_clone(self, path: str) -> bool:
        trial = self._spare.with_name("clone")
        try:
            reflink(self._real / path, trial)
        except OSError:
            return False
        finally:
            disk.remove(trial)
        return True

    def _bring_back(self, path: str, spare: Path) -> None:
        if not (found := disk.status(spare)):
            return
        if path not in self._own:
            spare.rename(self._private / path)
        elif stat.S_ISDIR(disk.mode_of(found)) and (self._private / path).is_dir():
            for entry in spare.iterdir():
                self._bring_back(f"{path}/{entry.name}", entry)

    def _is_current(self, path: str, copy: os.stat_result, real: os.stat_result | None) -> bool:
        if real is None or path in self._busy or stat.S_ISLNK(disk.mode_of(copy)):
            return False
        if stat.S_ISDIR(copy.st_mode):
            return stat.S_ISDIR(disk.mode_of(real))
        return looks(copy) == looks(real) and copy.st_nlink == 1

    def _copy(self, path: str, found: os.stat_result) -> None:
        real, private = self._real / path, self._private / path
        if stat.S_ISLNK(disk.mode_of(found)):
            copy_link(self._real, self._private, path, self._seen)
        elif path in self._busy or not (stat.S_ISREG(found.st_mode) and os.access(real, os.R_OK)):
            disk.link(private, self._seen / path)
        else:
            with suppress(FileNotFoundError):
                (_copy_sparse if _is_sparse(found) else reflink_or_copy)(real, private)
                private.chmod(stat.S_IMODE(found.st_mode))
                os.utime(private, ns=(found.st_atime_ns, found.st_mtime_ns))


def _is_sparse(found: os.stat_result) -> bool:
    return hasattr(os, "SEEK_DATA") and found.st_blocks * 512 < found.st_size // 2 - _CHUNK


def _copy_sparse(real: Path, private: Path) -> None:
    """A disk image is mostly holes, which an ordinary copy would fill in."""
    with real.open("rb", buffering=0) as source, private.open("wb") as copy:
        copy.truncate(size := source.seek(0, os.SEEK_END))
        at = 0
        while at < size:
            try:
                at = copy.seek(source.seek(at, os.SEEK_DATA))
            except OSError as error:
                if error.errno == errno.ENXIO:  # There is only a hole from here on.
                    return
                raise
            at += copy.write(source.read(_CHUNK)) or size


def _is_same(given: os.stat_result | None, now: os.stat_result) -> bool:
    if given is None or stat.S_IFMT(given.st_mode) != stat.S_IFMT(now.st_mode):
        return False
    return stat.S_ISDIR(now.st_mode) or (given.st_ino, looks(given)) == (now.st_ino, looks(now))


def _walk(folder: Path, top: str) -> Iterator[tuple[str, os.stat_result]]:
    """A path and all beneath it, each folder before what it holds."""
    found = disk.status_within(folder, top)
    ahead = [(top, found)] if found else []
    while ahead:
        yield (entry := ahead.pop())
        if stat.S_ISDIR(disk.mode_of(entry[1])):
            with suppress(PermissionError):
                inside = disk.entries(f"{folder}/{entry[0]}")
                ahead += ((f"{entry[0]}/{name}", each) for name, each in inside.items())
