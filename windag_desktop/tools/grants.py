"""What a run may do beyond reading, and the grants that are remembered for a workspace."""

import hashlib
import json
import os
from collections.abc import Awaitable, Callable, Iterable
from enum import StrEnum
from pathlib import Path

from windag_desktop import storage
from windag_desktop.errors import WindagError


class Grant(StrEnum):
    WRITE = "write"
    SHELL = "shell"
    WEB = "web"


Allow = Callable[[Grant, str], Awaitable[bool]]
"""Whether a grant is given, for the exact command, path or URL that wants it."""


def remembered(workspace: Path) -> frozenset[Grant]:
    path = _file(workspace)
    words = storage.read_text(path).partition("\n")[0].split() if path.exists() else []
    return frozenset(grant for grant in Grant if grant in words)


def remember(workspace: Path, grants: Iterable[Grant]) -> None:
    """Replace what is remembered for this very folder; no grants forgets it."""
    if line := " ".join(sorted(set(grants))):
        storage.write_whole(_file(workspace), f"{line}\n{str(workspace.resolve())!a}\n")
    else:
        _file(workspace).unlink(missing_ok=True)


def commands(workspace: Path) -> list[str]:
    """Those that may always be run in this very folder, each exactly as written."""
    try:
        return list(json.loads(storage.read_text(_file(workspace).with_suffix(".json"))))
    except (WindagError, ValueError, TypeError):
        return []


def remember_command(workspace: Path, command: str) -> None:
    listed = json.dumps([*commands(workspace), command], indent=1)
    storage.write_whole(_file(workspace).with_suffix(".json"), listed)


def forget(workspace: Path) -> None:
    for suffix in (".txt", ".json"):
        _file(workspace).with_suffix(suffix).unlink(missing_ok=True)


def remember_too(workspace: Path, more: Iterable[Grant]) -> None:
    remember(workspace, {*more, *remembered(workspace)})


def _file(workspace: Path) -> Path:
    name = hashlib.sha256(os.fsencode(os.path.normcase(workspace.resolve()))).hexdigest()[:32]
    return storage.folder("config", "grants") / f"{name}.txt"
