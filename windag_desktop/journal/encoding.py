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
    ev.RunStarted: "Begun",
    ev.RunResumed: "Resumed",
    ev.Paused: "Paused",
    ev.Stopped: "Stopped",
    ev.RunFinished: "Finished",
    ev.Warned: "Warned",
    ev.Briefed: "Briefed",
    ev.Edited: "Edited",
    ev.Assigned: "Assigned",
    ev.StatusChanged: "Moved",
    ev.PassedOver: "PassedOver",
    ev.Repeated: "Repeated",
    ev.Queued: "Queued",
    ev.AttemptStarted: "Started",
    ev.AlternativeChosen: "Chose",
    ev.Completed: "Completed",
    ev.Failed: "Failed",
    ev.Reset: "Reset",
    ev.Asked: "Asked",
    ev.Decided: "Decided",
    ev.Steered: "Steered",
    ev.Corrected: "Corrected",
    ev.MessageSent: "Told",
    ev.Prompted: "Prompted",
    ev.ModelChosen: "Equipped",
    ev.Replied: "Replied",
    ev.Spent: "Spent",
    ev.Waited: "Waited",
    ev.CallStarted: "Launched",
    ev.CallFinished: "Returned",
    ev.Remembered: "Remembered",
    ev.Landed: "Landed",
    ev.ChangesUndone: "TookBack",
    ev.AttemptSucceeded: "Succeeded",
    ev.AttemptFailed: "FellShort",
    ev.AttemptBlocked: "Blocked",
    ev.Planned: "Planned",
    ev.Listed: "Listed",
    ev.ItemsTaken: "ItemsTaken",
    ev.AttemptInterrupted: "Interrupted",
}
"""These never change, whatever the classes are called."""

_KINDS = {name: kind for kind, name in STORED_NAMES.items()}
_WITHOUT_KEYS = frozenset(
    (ev.StatusChanged, ev.AttemptStarted, ev.Assigned, ev.ModelChosen, ev.Landed, ev.Prompted)
)
"""They hold no text from outside, or text that has been masked already."""


def encode(events: Iterable[Event]) -> bytes:
    """The events as one row. It is joined once, since an output may have megabytes."""
    pieces = [b"["]
    for event in events:
        kind = STORED_NAMES[type(event)]
        fields = _fields(kind, event)
        if type(event) not in _WITHOUT_KEYS:
            fields = masking.mask(fields.decode()).encode()
        pieces += b'%b["%b",' % (b"," if len(pieces) > 1 else b"", kind.encode()), fields, b"]"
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
