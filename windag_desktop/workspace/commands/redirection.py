"""Leads a program from the workspace's path to its checkout's, where no sandbox can do that.

Whatever comes back names the workspace again: its output, its files, and Python's environments.
"""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from windag_desktop import storage
from windag_desktop.workspace import disk

_NEEDS_QUOTES = re.compile(r"[^\w/\\:.+~-]")
_POINTERS = (
    *("*.pth", "*.egg-link", "__editable__*.py", "_editable_impl_*.py"),
    "*.dist-info/direct_url.json",
)
_LONGEST_SCRIPT = 2**16


class Redirection:
    """Turns the workspace's path into a checkout's, and back."""

    def __init__(self, root: Path, checkout: Path, top: Path) -> None:
        """`top` is the outermost folder around the checkout that stands for a real one."""
        self._root, self._checkout, self._top = root, checkout, top
        self._alias = checkout
        if _NEEDS_QUOTES.search(str(top)):  # As "Application Support" does on macOS.
            self._temporary = tempfile.TemporaryDirectory(prefix="windag-")
            disk.link(link := Path(self._temporary.name, "at"), top)
            self._alias = link / checkout.relative_to(top)
        spellings = [str(root)]
        if Path.home() in root.parents:
            inside = root.relative_to(Path.home()).as_posix()
            spellings += (f"{home}/{inside}" for home in ("~", "$HOME", "${HOME}"))
        # WinDAG's data may lie in the workspace, and paths to it must stay as they are.
        own = re.escape(str(storage.folder("data")))
        self._real = re.compile(rf"(?!{own})(?<![\w.-]){_any_of(spellings)}")
        self._private = re.compile(_any_of([str(checkout), str(self._alias)]))

    def inward(self, text: str) -> str:
        return self._real.sub(lambda _: str(self._alias), text)

    def outward(self, text: str) -> str:
        return self._private.sub(lambda _: str(self._root), text)

    def file_inward(self, data: bytes) -> bytes:
        if b"\0" in data or os.fsencode(self._root) not in data:
            return data
        return re.sub(
            os.fsencode(_any_of([str(self._root)])), lambda _: os.fsencode(self._alias), data
        )

    def file_outward(self, data: bytes) -> bytes:
        for path in () if b"\0" in data else {self._checkout, self._alias}:
            data = data.replace(os.fsencode(path), os.fsencode(self._root))
        return data

    def environment(
        self, variables: Mapping[str, str], record: Path, words: Collection[str]
    ) -> dict[str, str]:
        """Each Python that starts then imports the checkout's code, and adds itself to `record`."""
        given = {name: self.inward(value) for name, value in variables.items()}
        search = [str(storage.RESOURCES / "python"), given.get("PYTHONPATH")]
        given["PYTHONPATH"] = os.pathsep.join(filter(None, search))
        given["WINDAG_CHECKOUT"] = "\n".join(map(str, (self._root, self._checkout, record)))
        # Git must not find a repository above the checkout, such as one of the user's home folder.
        given["GIT_CEILING_DIRECTORIES"] = str(self._top.parent)
        # `uv run` would install the checkout there each time. `uv add` obeys this too.
        if (self._root / ".venv").is_dir() and {"add", "remove"}.isdisjoint(words):
            given.setdefault("UV_NO_SYNC", "1")
        return given


def point_back(record: Path, root: Path, private: Iterable[Path]) -> None:
    """Mend the Python environments in `record`, where an installer has written a private path."""
    if not record.exists():
        return
    started, *prefixes = os.fsdecode(record.read_bytes()).split("\n")
    swaps = [
        (os.fsencode(spell(path)), os.fsencode(spell(root)))
        for path in private
        for spell in (Path.as_uri, str, lambda path: repr(str(path))[1:-1])
    ]
    for prefix in filter(None, set(prefixes)):
        for path in _pointers(Path(prefix), float(started or 0)):
            with suppress(OSError):  # It is gone, or not ours to change.
                if path.stat().st_size <= _LONGEST_SCRIPT and not path.is_symlink():
                    _replace_in(path, swaps)
    record.unlink()


def _pointers(prefix: Path, since: float) -> Iterator[Path]:
    places: list[tuple[Path, Iterable[str]]] = [
        (prefix / name, ("*",)) for name in ("bin", "Scripts")
    ]
    places += [(found, _POINTERS) for found in prefix.glob("[Ll]ib/python*/*-packages")]
    places += [(prefix / "Lib" / "site-packages", _POINTERS), (prefix, ("pyvenv.cfg",))]
    for folder, patterns in places:
        if (found := disk.status(folder)) and found.st_mtime >= since - 2:
            yield from (path for pattern in patterns for path in folder.glob(pattern))


def _replace_in(path: Path, swaps: list[tuple[bytes, bytes]]) -> None:
    data = old = path.read_bytes()
    for private, real in swaps:
        data = data.replace(private, real)
    if data != old and b"\0" not in data:
        storage.write_whole(path, data)  # A new file, since uv links these from its cache.


def _any_of(paths: Iterable[str]) -> str:
    return rf"(?:{'|'.join(map(re.escape, paths))})(?![\w-]|\.\w)"
