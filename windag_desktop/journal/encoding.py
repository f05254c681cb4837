"""Events as JSON: a list of `[kind, fields]` pairs, with default values left out."""

import json
from collections.abc import Iterable
from functools import cache
from typing import Any, get_args

from pydantic import TypeAdapter
from pydantic_core import PydanticSerializationError, from_json

from windag_desktop import masking
from windag_desktop.engine import events as ev
from windag_desktop.engine.events import Event

_KINDS: dict[str, type] = {kind.__name__: kind for kind in get_args(Event)}
_WITHOUT_KEYS = frozenset((ev.Moved, ev.Started, ev.Assigned, ev.Equipped, ev.Landed, ev.Prompted))
"""They hold no text from outside, or text that has been masked already."""


def encode(events: Iterable[Event]) -> bytes:
    """Joined once, since an output may have megabytes."""
    pieces = [b"["]
    for event in events:
        kind = type(event).__name__
        fields = _fields(kind, event)
        if type(event) not in _WITHOUT_KEYS:
            fields = masking.mask(fields.decode()).encode()
        pieces += b'%b["%b",' % (b"," * (len(pieces) > 1), kind.encode()), fields, b"]"
    return b"".join([*pieces, b"]"])


def decode(data: bytes) -> list[Event]:
    """Raises ValueError, TypeError or KeyError if it is damaged."""
    try:
        pairs = from_json(data)
    except ValueError:
        pairs = json.loads(data)  # It is slower, and takes what `_fields` falls back on.
    return [_adapter(kind).validate_python(fields) for kind, fields in pairs]


def _fields(kind: str, event: Event) -> bytes:
    serializer = _adapter(kind).serializer
    try:
        return serializer.to_json(event, exclude_defaults=True, by_alias=True)
    except PydanticSerializationError:
        # A file's name can hold lone surrogates, which only an escape can spell.
        plain = serializer.to_python(event, exclude_defaults=True, by_alias=True)
        return json.dumps(plain, default=str).encode()


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_KINDS[kind])
