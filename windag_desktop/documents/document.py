"""A document as text, with marks that say on which page, slide or sheet each part is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

NO_TEXT = "[A scan or a picture, with no text of its own.]"
MARK = re.compile(r'^\[(Page \d+|Slide \d+|Sheet ".*"|Attachment ".*")\]$', re.MULTILINE)

_EMPHASIS = re.compile(r"(\*\*\*|\*\*|~~|(?<!\d)\*)(?=\S)(.{1,2000}?)(?<=\S)\1|</?u>")
_ROW = re.compile(r"\| (\d+) \|")


@dataclass(frozen=True, slots=True)
class Document:
    """What a person would see in a file."""

    text: str
    gaps: tuple[str, ...] = ()
    """What could not be read, apart from scans. The text says so too, in its place."""
    scans: tuple[int, ...] = ()
    """The pages that have `NO_TEXT` in place of their text."""
    encoding: str = ""
    """That of a text file, if it had to be guessed."""

    @property
    def has_words(self) -> bool:
        """Whether there is anything to read besides its scans."""
        return not self.scans or bool(MARK.sub("", self.text).replace(NO_TEXT, "").strip())


@dataclass(frozen=True, slots=True)
class Sheet:
    name: str
    rows: list[tuple[int, list[str]]]
    """Those that are not empty, each with its number and its cells from column A on."""
    is_hidden: bool = False
    notes: tuple[str, ...] = ()
    """Its comments, and which of its rows and columns are hidden."""
    uncomputed: int = 0
    """How many of its formulas were saved without their values."""
    merged: tuple[tuple[int, int, int], ...] = ()
    """The column from 0, and the first and last row, of each cell that is merged downwards."""


def mark_before(text: str, offset: int) -> str:
    """The last mark that begins at or before an offset, or nothing."""
    end = offset + 1
    while (start := text.rfind("[", 0, end)) >= 0:
        if mark := MARK.match(text, start):
            return mark[0]
        end = start
    return ""


def place_of(mark: str, line: str = "") -> str:
    """A mark as one would cite it: `page 3`, or with a sheet's line `sheet "Costs", row 7`."""
    if not mark:
        return ""
    place = mark[1].lower() + mark[2:-1]
    row = _ROW.match(line) if place.startswith("sheet") else None
    return f"{place}, row {row[1]}" if row else place


def pages_in_words(numbers: Sequence[int]) -> str:
    spans: list[list[int]] = []
    for number in numbers:
        if spans and spans[-1][-1] == number - 1:
            spans[-1][1:] = [number]
        else:
            spans.append([number])
    listed = ", ".join("–".join(map(str, span)) for span in spans)
    return f"page{'' if len(numbers) == 1 else 's'} {listed}"


def is_label(cell: str) -> bool:
    """Whether a merged cell may be repeated in each place that it covers. An amount may not."""
    return bool(cell) and not re.fullmatch(r"\W*[^\W\d]{0,3}\W*\d[\d\W]*[^\W\d]{0,3}\W*", cell)


def without_emphasis(text: str) -> str:
    """Markdown's words, without the marks for bold, italic, struck and underlined text."""
    return _EMPHASIS.sub(lambda found: without_emphasis(found[2] or ""), text)
