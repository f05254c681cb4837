"""Events as JSON: a list of `[kind, fields]` pairs, with default values left out."""

import json
from collections.abc import Iterable
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import PydanticSerializationError, from_json

from windag_desktop.engine import events as ev
from windag_desktop.engine.events import Event
from windag_desktop.secrets import masking

STORED_NAMES: dict[type, str] = {
    ev.Begun: "Begun",
    ev.Resumed: "Resumed",
    ev.Paused: "Paused",
    ev.Stopped: "Stopped",
    ev.Finished: "Finished",
    ev.Warned: "Warned",
    ev.Briefed: "Briefed",
    ev.Edited: "Edited",
    ev.Assigned: "Assigned",
    ev.Moved: "Moved",
    ev.Queued: "Queued",
    ev.Started: "Started",
    ev.Chose: "Chose",
    ev.Completed: "Completed",
    ev.Failed: "Failed",
    ev.Reset: "Reset",
    ev.Asked: "Asked",
    ev.Decided: "Decided",
    ev.Steered: "Steered",
    ev.Corrected: "Corrected",
    ev.Told: "Told",
    ev.Prompted: "Prompted",
    ev.Equipped: "Equipped",
    ev.Replied: "Replied",
    ev.Spent: "Spent",
    ev.Launched: "Launched",
    ev.Returned: "Returned",
    ev.Remembered: "Remembered",
    ev.Landed: "Landed",
    ev.TookBack: "TookBack",
    ev.Succeeded: "Succeeded",
    ev.FellShort: "FellShort",
    ev.Blocked: "Blocked",
    ev.Planned: "Planned",
    ev.Listed: "Listed",
    ev.Interrupted: "Interrupted",
}
"""These never change, whatever the classes are called."""

_KINDS = {name: kind for kind, name in STORED_NAMES.items()}
_WITHOUT_KEYS = frozenset((ev.Moved, ev.Started, ev.Assigned, ev.Equipped, ev.Landed, ev.Prompted))
"""They hold no text from outside, or text that has been masked already."""


def encode(events: Iterable[Event]) -> bytes:
    """Joined once, since an output may have megabytes."""
    pieces = [b"["]
    for event in events:
        kind = STORED_NAMES[type(event)]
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
