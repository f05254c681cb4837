"""What an attempt learnt about the workspace, as questions that can be asked again."""

import hashlib
import json
import os
import secrets
import stat
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from windag_desktop.workspace.changes import Overlay
from windag_desktop.workspace.paths import BUILD_OUTPUT, in_git
from windag_desktop.workspace.store import Store
from windag_desktop.workspace.view import View

if TYPE_CHECKING:
    from windag_desktop.workspace.snapshots import Snapshot

EVERYTHING = '["everything"]'
UNREPEATABLE = '["unrepeatable"]'
"""It read something that cannot be shown to be the same later, and cannot be read again."""
_OUTSIDE = "outside"


def answer(view: View, kind: str, *subject: str) -> list[Any]:
    if kind == "glob":
        return view.glob(subject[0])
    if kind == "grep":
        return view.grep(subject[0], view.glob(subject[1]))
    if kind == "contents":
        return hashes(view.contents(subject))
    mode = view.mode(subject[0])
    return [] if not mode or stat.S_ISDIR(mode) else [_hash(view.content(subject[0]))]


def hashes(contents: Mapping[str, bytes | None]) -> list[Any]:
    return [(path, None if data is None else _hash(data)) for path, data in contents.items()]


def digest(found: list[Any]) -> str:
    return _hash(json.dumps(found).encode())


def digest_of_all(store: Store, landed: "Snapshot", overlay: Overlay) -> str:
    """Covers every file, and the stamps of the shared ones, apart from packages and builds."""
    from windag_desktop.workspace.ignores import is_environment

    blobs = {path: version.blob for path, (_, version) in landed.stamps.items()}
    blobs |= {path: version.blob if version else "" for path, version in overlay.items()}
    files = [f"{path}\0{blob}" for path, blob in blobs.items() if blob]
    for path in landed.unwatched - store.app_folders:
        if not (
            in_git(path) or BUILD_OUTPUT.search(f"{path}/") or is_environment(store.root / path)
        ):
            files.append(f"{path}\0{_stamp(store.root / path)}")
    return _hash("\0".join(sorted(files)).encode(errors="surrogatepass"))


def beyond(root: Path, words: Collection[str]) -> dict[str, str]:
    """What a command with these words may read outside the workspace's files."""
    found = (
        {_outside(root / ".git/index"), _outside(root / ".git/HEAD")} if "git" in words else set()
    )
    for word in words:
        if "://" in word:
            found.add((UNREPEATABLE, ""))
        elif word.startswith(("~", "../")) or os.path.isabs(word):  # noqa: PTH117
            path = Path(os.path.normpath(root / os.path.expanduser(word)))  # noqa: PTH111
            is_data = os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113
            if is_data and not path.is_relative_to(root) and path != path.parent:
                found.add(_outside(path))
    return dict(found)


def _outside(path: Path) -> tuple[str, str]:
    return json.dumps([_OUTSIDE, str(path)]), _stamp(path)


def _stamp(path: Path) -> str:
    """A folder's own stamp says nothing of its files, so it gets one that never recurs."""
    try:
        found = path.stat()
    except OSError:
        return ""
    if stat.S_ISDIR(found.st_mode):
        return secrets.token_hex(4)
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns}"  # Linking a file moves its ctime.


def still_true(view: View, reads: Mapping[str, str]) -> bool:
    for question, expected in reads.items():
        kind, *subject = json.loads(question)
        if question == UNREPEATABLE:
            return False
        if question == EVERYTHING:
            from windag_desktop.workspace.snapshots import of_workspace

            found = digest_of_all(view.store, of_workspace(view.store), view.overlay)
        elif kind == _OUTSIDE:
            found = _stamp(Path(subject[0]))
        else:
            found = digest(answer(view, kind, *subject))
        if found != expected:
            return False
    return True


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
