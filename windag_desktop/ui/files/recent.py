"""The plans that were opened or saved lately."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from windag_desktop import storage
from windag_desktop.errors import WindagError

MOST = 10


def plans() -> list[Path]:
    """The latest first. A damaged list counts as empty."""
    try:
        return [Path(name) for name in json.loads(storage.read_text(_file()))][:MOST]
    except (WindagError, ValueError, TypeError):
        return []


def describe(path: Path) -> str:
    return f"{path.name}  —  {path.parent}"


def add(path: Path) -> None:
    _write([path, *plans()])


def remove(path: Path) -> None:
    _write(other for other in plans() if other != path)


def clear() -> None:
    _write(())


def _write(paths: Iterable[Path]) -> None:
    with suppress(WindagError):  # The list is not worth failing an Open or a Save for.
        storage.write_whole(_file(), json.dumps(list(dict.fromkeys(map(str, paths)))[:MOST]))


def _file() -> Path:
    return storage.folder("config") / "recent.json"
