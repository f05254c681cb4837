"""Keeps what a parser has made of a file, by the file's content."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from pydantic import TypeAdapter

from windag_desktop import storage
from windag_desktop.errors import WindagError
from windag_desktop.processes.confinement import MAX_MEMORY, Failure, confined

T = TypeVar("T")

MAX_SECONDS = 120.0
DAYS_KEPT = 30
_VERSION = 2
"""Raise it when a parser's results change."""

_failures: dict[Path, str] = {}
"""Only for this process: a parser may have failed for want of time or memory."""


def parsed(parse: Callable[..., T], data: bytes, *more: str, memory: int = MAX_MEMORY) -> T:
    """The result of `parse(data, *more)` in a confined process. Raises Failure."""
    key = hashlib.sha256(f"{_VERSION} {parse.__module__}.{parse.__name__} {more!a}".encode())
    key.update(data)
    file, adapter = _pruned(_folder()) / key.hexdigest(), _adapter(parse)
    with suppress(OSError, ValueError):
        result: T = adapter.validate_json(file.read_bytes())
        os.utime(file)
        return result
    if file in _failures:
        raise Failure(_failures[file])
    try:
        result = confined(MAX_SECONDS, parse, data, *more, memory=memory)
    except Failure as failure:
        _failures[file] = str(failure)
        raise
    with suppress(OSError, WindagError):  # One that is cut short does not validate.
        file.write_bytes(adapter.dump_json(result))
    return result


def clear() -> None:
    shutil.rmtree(_folder(), ignore_errors=True)


def _folder() -> Path:
    return storage.folder("cache", "documents")


@cache
def _pruned(folder: Path) -> Path:
    oldest = time.time() - DAYS_KEPT * 86_400
    for file in folder.iterdir():
        with suppress(OSError):
            if file.stat().st_mtime < oldest:
                file.unlink()
    return folder


@cache
def _adapter(parse: Callable[..., Any]) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(parse)["return"])
