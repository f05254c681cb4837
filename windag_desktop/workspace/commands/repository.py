"""A stand-in for a `.git` folder, so that git works in a checkout and cannot change the user's."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from windag_desktop.workspace import disk
from windag_desktop.workspace.paths import parents

REFUSAL = "A command cannot commit, stash, or change git's branch or settings. Do that afterwards."

_HOOK = f"""#!/bin/sh
[ "$1" = prepared ] || exit 0
while read -r old new ref; do
  case "$ref" in refs/remotes/*) ;; refs/*) [ "$old" = "$new" ] || refused=yes ;; esac
done
[ -z "$refused" ] || {{ echo "{REFUSAL}" >&2; exit 1; }}
"""
# The copies have their originals' sizes and times, and nothing else that the index has noted.
_SETTINGS = b"""
[core]
  bare = false
  worktree = ..
  hooksPath = .git/hooks
  fsmonitor = false
  checkStat = minimal
  trustctime = false
[gc]
  auto = 0
"""


class Repository:
    """A stand-in for `.git`.

    It copies the index, settings and branches, and borrows the objects.
    """

    def __init__(
        self, real: Path, private: Path, hidden: Iterable[str], as_seen: Callable[[Path], Path]
    ) -> None:
        """`hidden` are paths that git should not list. `as_seen` gives a real path for a link."""
        own = _followed(real, b"gitdir: ") or real
        common = _followed(own / "commondir") or own
        self._private = private
        for name in ("objects/info", "hooks", "info"):
            (private / name).mkdir(parents=True)
        for name in ("refs", "reftable", "info", "packed-refs", "shallow", "config"):
            _copy(common / name, private / name)
        for source in (own / "HEAD", own / "index", *own.glob("sharedindex.*")):
            _copy(source, private / source.name)
        if (common / "lfs").is_dir():
            _append(
                private / "config", b'\n[lfs]\n  storage = "%b"' % _quoted(as_seen(common / "lfs"))
            )
        _append(private / "config", _SETTINGS)
        _append(private / "objects/info/alternates", os.fsencode(as_seen(common / "objects")))
        _append(private / "info/exclude", os.fsencode("".join(f"\n/{path}" for path in hidden)))
        _append(hook := private / "hooks/reference-transaction", _HOOK.encode())
        hook.chmod(0o755)
        self._given = self._head_and_settings(), disk.stamp(disk.status(private / "index"))

    def narrow_to(self, folder: str) -> None:
        """Have git pass over all else, which is there only as links."""
        git, top = shutil.which("git"), self._private.parent
        if git:
            others = [git, "ls-files", "-z", "--", f":(exclude,literal){folder}"]
            listed = subprocess.run(others, cwd=top, capture_output=True, check=False).stdout
            skip = [git, "update-index", "-z", "--skip-worktree", "--stdin"]
            subprocess.run(skip, cwd=top, input=listed, capture_output=True, check=False)
        above = ["", *(f"/{each}" for each in reversed([folder, *parents(folder)]))]
        rules = "".join(f"\n{outer}/*\n!{inner}" for outer, inner in pairwise(above))
        _append(self._private / "info/exclude", os.fsencode(rules))
        self._given = self._given[0], disk.stamp(disk.status(self._private / "index"))

    @property
    def has_moved(self) -> bool:
        """Whether a command has changed the branch or a setting. The hook hears of neither."""
        return self._private.is_dir() and self._head_and_settings() != self._given[0]

    @property
    def has_staged(self) -> bool:
        return disk.stamp(disk.status(self._private / "index")) not in (self._given[1], 0)

    def _head_and_settings(self) -> tuple[bytes, bytes, bool]:
        head, settings = (_read(self._private / name) for name in ("HEAD", "config"))
        return head, settings, (self._private / "modules").exists()


def _followed(pointer: Path, prefix: bytes = b"") -> Path | None:
    """The folder that a file names, as git's files do in worktrees and submodules."""
    named = _read(pointer).strip().removeprefix(prefix)
    return (pointer.parent / os.fsdecode(named)).resolve() if named else None


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _quoted(path: Path) -> bytes:
    return os.fsencode(path.as_posix()).replace(b"\\", b"\\\\").replace(b'"', b'\\"')


def _copy(source: Path, target: Path) -> None:
    with suppress(FileNotFoundError, shutil.Error):  # The user's git may be at work.
        if source.is_dir():
            shutil.copytree(source, target, dirs_exist_ok=True, copy_function=shutil.copyfile)
        else:
            shutil.copy2(source, target)


def _append(path: Path, data: bytes) -> None:
    with path.open("ab") as file:
        file.write(data)
