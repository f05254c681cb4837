"""Writes to the terminal. Text from users and models cannot move its cursor or change its state."""

import io
import json
import re
import sys
from collections.abc import Iterable
from enum import IntEnum

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


class Exit(IntEnum):
    COMPLETED = 0
    FAILED = 1
    REFUSED = 2
    PAUSED = 3
    INTERRUPTED = 130


def use_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def harmless(text: str) -> str:
    """The text with its control characters spelt out, as JSON would."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def show(text: str) -> None:
    print(harmless(text), flush=True)


def show_json(value: object) -> None:
    show(json.dumps(value, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None))


def note(text: str) -> None:
    print(harmless(text), file=sys.stderr, flush=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"warning: {warning}")
