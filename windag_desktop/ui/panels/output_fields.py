"""A flat JSON Schema as a list of names and types. Any other schema stays JSON."""

from typing import Any

from windag_desktop.errors import Refusal
from windag_desktop.records.spelling import quote
from windag_desktop.ui.forms import editors as ed

_TYPES: dict[str, dict[str, Any]] = {
    "text": {"type": "string"},
    "number": {"type": "number"},
    "whole number": {"type": "integer"},
    "yes or no": {"type": "boolean"},
    "list": {"type": "array", "items": {"type": "string"}},
}
HINT = (
    "One field a line, as name: type. A type is text, number, whole number, yes or no, list, "
    "or choices such as bug | billing. A JSON Schema works too."
)


def parse(text: str) -> Any:
    if text.lstrip().startswith(("{", "[")) or not text.strip():
        return ed.from_json(text)
    fields: dict[str, Any] = {}
    for entry in ed.lines_of(text):
        name, _, kind = map(str.strip, entry.partition(":"))
        if not name or name in fields:
            raise Refusal(f"{quote(name)} is given twice." if name else "A field needs a name.")
        if "|" in kind:
            fields[name] = {"enum": list(filter(None, map(str.strip, kind.split("|"))))}
        elif known := _TYPES.get(kind.casefold() or "text"):
            fields[name] = dict(known)
        else:
            raise Refusal(f"{quote(kind)} is not one of {', '.join(_TYPES)}, or a | b.")
    return {"type": "object", "properties": fields, "required": list(fields)}


def show(schema: Any) -> str:
    """As a list only if that stands for exactly this schema."""
    try:
        text = "\n".join(f"{name}: {_word(each)}" for name, each in schema["properties"].items())
        return text if parse(text) == schema else ed.to_json(schema)
    except (AttributeError, KeyError, TypeError, Refusal):
        return ed.to_json(schema)


def _word(schema: dict[str, Any]) -> str:
    known = (word for word, each in _TYPES.items() if each == schema)
    return next(known, None) or " | ".join(schema["enum"])
