"""The header between `---` lines that opens a skill or an agent's Markdown file."""

import re
from pathlib import Path
from typing import Any

from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.syntax import Document
from windag_desktop.storage import read_text

MAX_LENGTH = 1_000_000
"""The body becomes a system prompt, and no model has room for more."""
MAX_HEADER = 64_000

_OPENING = re.compile(r"(?:\s*+---[ \t]*\n)++")
_CLOSING = re.compile(r"^---[ \t]*$", re.MULTILINE)
# A description may hold a dialogue, whose lines look like keys.
_ENTRY = re.compile(
    r"^([\w-]+):(.*(?:\n(?!(?!(?:user|assistant|Context):)[\w-]+:).*)*+)", re.MULTILINE
)


def split_header(text: str) -> tuple[dict[str, Any], str]:
    """The header's fields and the body. A file without a header is all body."""
    if len(text) > MAX_LENGTH:
        raise Refusal(f"The text is over the limit of {MAX_LENGTH:,} characters.")
    text = re.sub(r"\r\n?", "\n", text)
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not opening or not closing:
        return {}, text.strip()
    if closing.start() - opening.end() > MAX_HEADER:
        raise Refusal(f"The header is over the limit of {MAX_HEADER:,} characters.")
    fields: dict[str, Any] = {}
    for entry in _ENTRY.finditer(text, opening.end(), closing.start()):
        fields.setdefault(entry[1], _value(entry))
    return fields, text[closing.end() :].strip()


def read_header(path: Path) -> tuple[dict[str, Any], str]:
    text = read_text(path)
    try:
        return split_header(text)
    except Refusal as refusal:
        raise Refusal(f"{path}: {refusal}") from None


def text_of(value: Any) -> str:
    """A field as one line of text, even where YAML took it for a list or an object."""
    if isinstance(value, dict):
        value = [f"{key}: {text_of(item)}" for key, item in value.items()]
    if isinstance(value, list):
        value = ", ".join(map(text_of, value))
    return " ".join(str(value or "").split())


def _value(entry: re.Match[str]) -> Any:
    # Each entry is read alone, since the tools that these files are written for accept values
    # that YAML does not, such as prose with a colon in it.
    try:
        return Document(f"value: {entry[2]}").data["value"]
    except Refusal:
        return entry[2].strip()
