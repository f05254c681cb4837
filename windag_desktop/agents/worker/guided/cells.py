"""Spells out the rows of a table that a task names, since small models misread a grid."""

import re
from collections.abc import Iterator

from windag_desktop.skills.matching import terms

_MOST_ROWS = 3
_AMOUNT = re.compile(r"(?!(19|20)\d\d\b)[^\w]*\d[\d.,' ]*[^\w]*|[^\w\s]? ?[—–]%?")
_IN_BRACKETS = re.compile(r"(\W*?) ?\( ?(\W?[\d.,]+%?) ?\)(%?)")
_NOTE = re.compile(r"\(.*?\)")


def named_rows(task: str, material: str) -> str:
    """Each cell after its column's name. Rows whose labels the task has more of come first."""
    asked, found = set(terms(task)), []
    for label, cells in _rows(material):
        own = {term for term in terms(_NOTE.sub("", label)) if not term.isdigit()}
        if own and len(own & asked) >= 0.75 * len(own):
            found.append((len(own & asked), f"{label}: {'; '.join(cells)}"))
    found.sort(key=lambda row: -row[0])
    return "\n".join(dict.fromkeys(row for _, row in found[:_MOST_ROWS]))


def _rows(material: str) -> Iterator[tuple[str, list[str]]]:
    """The rows that hold amounts. Those above them that hold none name their columns."""
    heads: list[list[str]] = []
    has_rows = False
    for line in material.split("\n"):
        if not line.startswith("|"):
            heads, has_rows = [], False
            continue
        label, *cells = (cell.strip() for cell in re.split(r"(?<!\\)\|", line.strip()[1:-1]))
        if heads and any(map(_AMOUNT.fullmatch, cells)):
            has_rows = True
            named = ((_name(heads, at), cell) for at, cell in enumerate(cells) if cell)
            yield label, [f"{name} = {_plain(cell)}" if name else cell for name, cell in named]
        elif any(cell.strip("-: ") for cell in cells):
            heads, has_rows = [cells] if has_rows else [*heads, cells], False


def _name(heads: list[list[str]], column: int) -> str:
    """A title over all the columns tells none of them from another."""
    telling = [head for head in heads if len(set(filter(None, head))) > 1] or heads
    return " ".join(dict.fromkeys(head[column] for head in telling if head[column:])).strip()


def _plain(cell: str) -> str:
    """Accountants put a negative amount in brackets, and a dash for nothing."""
    if negative := _IN_BRACKETS.fullmatch(cell):
        return f"-{''.join(negative.groups())}"
    return "0" if _AMOUNT.fullmatch(cell) and not re.search(r"\d", cell) else cell
