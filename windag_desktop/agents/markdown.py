"""Finds the code, the prose and the list in a model's Markdown."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from windag_desktop.errors import Refusal

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Numbers that CommonMark does not take for a list's: bold ones, headings, and East Asian commas.
_DRESSED_NUMBER = re.compile(r"^(?:#+ +)?(\*\*)?(\d{1,3})(?:[.)] +|[、．）] *)", re.MULTILINE)
_HEADING = re.compile(r"^(#+ .*|\*\*.*\*\*)$", re.MULTILINE)
_BULLET = re.compile(r"^( *)[•·] *", re.MULTILINE)


class Fence(NamedTuple):
    language: str
    code: str
    lines: range
    """Counted from 0, with the lines of backticks."""


def fences(text: str) -> list[Fence]:
    if "```" not in text and "~~~" not in text:
        return []
    return [
        Fence(token.info.strip().lower(), token.content, range(*token.map))
        for token in _parser().parse(text)
        if token.type == "fence" and token.map
    ]


def prose(text: str) -> str:
    """The text, with a blank line in place of each line of fenced code."""
    code = {number for fence in fences(text) for number in fence.lines}
    return "\n".join("" if n in code else line for n, line in enumerate(text.split("\n")))


def fenced(text: str, language: str = "") -> str:
    """In a fence that nothing in the text can close."""
    ticks = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks}{language}\n{text.rstrip()}\n{ticks}"


def list_items(text: str) -> list[str]:
    """The items of the one list, or of the numbered one among its details. None if it has none."""
    from markdown_it.tree import SyntaxTreeNode

    plain = _BULLET.sub(r"\1- ", _DRESSED_NUMBER.sub(r"\2. \1", _HEADING.sub(r"\g<0>\n", text)))
    lists = [n for n in SyntaxTreeNode(_parser().parse(plain)).children if n.type.endswith("_list")]
    numbered = [node for node in lists if node.type == "ordered_list"]
    items = [item for node in numbered or lists for item in node.children]
    counts_up = [int(item.info) for item in items if numbered] == list(range(1, len(items) + 1))
    if len(numbered or lists) > 1 and not counts_up:
        raise Refusal("It holds several lists.")
    firsts = (next((n.content for n in item.walk() if n.type == "inline"), "") for item in items)
    return [re.sub(r"^\*\*([^*]+)\*\*$", r"\1", first.strip()) for first in firsts if first]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).disable("inline")
