"""Events as JSON: a list of `[kind, fields]` pairs, with default values left out."""

import dataclasses
from collections.abc import Iterable
from functools import cache
from typing import Any, get_args

from pydantic import TypeAdapter
from pydantic_core import PydanticSerializationError, from_json

from windag_desktop.engine.events import Event

_KINDS: dict[str, type] = {kind.__name__: kind for kind in get_args(Event)}


def encode(events: Iterable[Event]) -> bytes:
    """Joined once, since an output may have megabytes."""
    pieces = [b"["]
    for event in events:
        kind = type(event).__name__
        pieces += (
            b'%b["%b",' % (b"," * (len(pieces) > 1), kind.encode()),
            _fields(kind, event),
            b"]",
        )
    return b"".join([*pieces, b"]"])


def decode(data: bytes) -> list[Event]:
    return [_adapter(kind).validate_python(fields) for kind, fields in from_json(data)]


def _fields(kind: str, event: Event) -> bytes:
    serializer = _adapter(kind).serializer
    try:
        return serializer.to_json(event, exclude_defaults=True, by_alias=True)
    except PydanticSerializationError:
        return serializer.to_json(_mended(event), exclude_defaults=True, by_alias=True)


def _mended(value: Any) -> Any:
    """The value without lone surrogates, which file names can hold and JSON cannot."""
    if type(value) is str:
        return value.encode(errors="replace").decode()
    if type(value) in (tuple, list):
        return type(value)(map(_mended, value))
    if isinstance(value, dict):
        return {_mended(key): _mended(each) for key, each in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = (field.name for field in dataclasses.fields(value))
        return type(value)(*(_mended(getattr(value, name)) for name in names))
    return value


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_KINDS[kind])
