"""What an attempt learnt about the workspace, as questions that can be asked again."""

import hashlib
import json
import stat
from collections.abc import Mapping
from typing import Any

from windag_desktop.workspace.changes import Overlay, is_folder
from windag_desktop.workspace.view import View

EVERYTHING = '["everything"]'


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


def digest_of_all(versions: Overlay) -> str:
    files = sorted(
        f"{path}\0{version.blob}"
        for path, version in versions.items()
        if version and not version.ignored and not is_folder(version)
    )
    return _hash("\0".join(files).encode(errors="surrogatepass"))


def still_true(view: View, reads: Mapping[str, str]) -> bool:
    for question, expected in reads.items():
        if question == EVERYTHING:
            from windag_desktop.workspace.snapshots import of_workspace

            found = digest_of_all(of_workspace(view.store).versions() | dict(view.overlay))
        else:
            found = digest(answer(view, *json.loads(question)))
        if found != expected:
            return False
    return True


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
