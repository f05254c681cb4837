"""Copies a case's workspace, and tells whether it is the same as before."""

import hashlib
import os
import re
import shutil
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path

from windag_desktop import storage
from windag_desktop.errors import Refusal

_MOST_ENTRIES, _MOST_BYTES = 20_000, 500 * 2**20
_GITS_OWN = re.compile(r"(^|/)\.git/(?!HEAD$|packed-refs$|refs/)")
"""Files that change when git only looks."""


class Folder:
    """A workspace, less the files that give the answers away. Making one reads it all."""

    def __init__(self, root: Path, hidden: Collection[Path]) -> None:
        if not root.is_dir():
            raise Refusal(f"The workspace {root} is not a folder.")
        self._root = root.resolve()
        self._hidden = {path.resolve() for path in (*hidden, storage.folder("data"))}
        self._paths = sorted(self._within_limits())
        digest = hashlib.sha256()
        for path in self._paths:
            if not _GITS_OWN.search(name := path.relative_to(self._root).as_posix()):
                digest.update(os.fsencode(name) + b"\0" + _content(path, self._root))
        self.digest = digest.hexdigest()

    def copy_to(self, target: Path) -> None:
        try:
            self._copy_to(target)
        except OSError as error:
            raise Refusal(f"Cannot copy {error.filename}: {error.strerror}.") from None

    def _copy_to(self, target: Path) -> None:
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir(parents=True)
        for path in self._paths:
            copy = target / path.relative_to(self._root)
            if not path.is_symlink():
                copy.mkdir() if path.is_dir() else shutil.copy2(path, copy)
            elif (end := _end_of(path)).is_relative_to(self._root):  # It must not lead back.
                copy.symlink_to(os.path.relpath(end, path.parent))
            else:
                copy.symlink_to(end)

    def _within_limits(self) -> Iterator[Path]:
        size = 0
        for count, path in enumerate(self._under(self._root)):
            size += path.lstat().st_size
            if count == _MOST_ENTRIES or size > _MOST_BYTES:
                raise Refusal(
                    f"{self._root} is too large to copy for each case: it has over "
                    f"{_MOST_ENTRIES:,} files or 500 MB. Give the cases a smaller workspace."
                )
            yield path

    def _under(self, folder: Path) -> Iterator[Path]:
        for path in folder.iterdir():
            if path not in self._hidden and (path.is_symlink() or path.is_file() or path.is_dir()):
                yield path
                if path.is_dir() and not path.is_symlink():
                    yield from self._under(path)


def _end_of(link: Path) -> Path:
    return Path(os.path.realpath(link))  # Path.resolve raises for a loop.


def _content(path: Path, root: Path) -> bytes:
    """What a link leads to outside the workspace is known by its sizes and times."""
    if path.is_symlink():
        end = _end_of(path)
        is_outside = end.exists() and not end.is_relative_to(root)
        found = islice(chain([end], end.rglob("*")), _MOST_ENTRIES) if is_outside else ()
        looks = sorted(
            (str(each), each.lstat().st_size, each.lstat().st_mtime_ns) for each in found
        )
        return repr((path.readlink(), looks)).encode(errors="replace")
    if path.is_dir():
        return b""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
