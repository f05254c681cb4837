"""Gives a model the scans in a document: as pictures if it can see, and otherwise by OCR.

It waits for other processes, so none of it is for the event loop.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from importlib.util import find_spec

from windag_desktop.documents import cache, pictures
from windag_desktop.documents.document import NO_TEXT, Document, pages_in_words
from windag_desktop.documents.formats import images, pdf
from windag_desktop.documents.kinds import Kind, kind_of
from windag_desktop.documents.pictures import Picture
from windag_desktop.documents.reading import blamed
from windag_desktop.errors import DocumentError
from windag_desktop.processes.confinement import confined

MAX_SCANS = 200
"""In a file that a task is given whole."""
NEEDS_OCR = (
    "This model cannot see. Choose one that can, or install OCR: pip install 'windag-desktop[ocr]'."
)
_OCR_NOTE = "[Read by OCR, which can misread, and leaves out scripts such as Cyrillic and Korean.]"
_OCR_MEMORY = 4 * 2**30
_PAGES_AT_ONCE = 20
_PAGE = re.compile(rf"^\[Page (\d+)\]$(\n{re.escape(NO_TEXT)})?", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Shown:
    """A document, or a part of it, as one model is given it."""

    text: str
    pictures: tuple[Picture, ...] = ()
    """Those whose marks the text holds."""
    gap: str = ""
    """What it could not be given, and why."""


def has_ocr() -> bool:
    return find_spec("rapidocr") is not None


def show(
    name: str,
    data: bytes,
    document: Document,
    *,
    sees: bool,
    part: str | None = None,
    most: int = MAX_SCANS,
    also: Collection[int] = (),
) -> Shown:
    """The document or a `part` of its text, with up to `most` scans, and the pages in `also`.

    Raises DocumentError if the model would be given nothing at all.
    """
    text = document.text if part is None else part
    drawable = {*document.scans, *(also if sees else ())}
    numbers = (
        [n for page in _PAGE.finditer(text) if (n := int(page[1])) in drawable] if drawable else []
    )
    if not numbers:
        return Shown(text)
    if not (sees or has_ocr()):
        if not document.has_words:
            raise DocumentError(f"{name} is a scan or a picture, with no text. {NEEDS_OCR}")
        return Shown(
            text, gap=f"Not read, as scans: {pages_in_words(numbers)} of {name}. {NEEDS_OCR}"
        )
    drawn = dict(zip(numbers[:most], draw(name, data, numbers[:most]), strict=True))

    def fill(page: re.Match[str]) -> str:
        if (picture := drawn.get(int(page[1]))) is None:
            return page[0]
        return f"[Page {page[1]}]\n{picture.mark if sees else words_in(picture)}"

    left = numbers[most:]
    gap = left and f"Not read, as only {most} scans are at once: {pages_in_words(left)} of {name}."
    return Shown(_PAGE.sub(fill, text), tuple(drawn.values()) if sees else (), gap or "")


def draw(name: str, data: bytes, numbers: list[int]) -> list[Picture]:
    kind = Kind.PDF if kind_of(name, data) is Kind.PDF else Kind.PICTURE
    drawer = pdf.draw if kind is Kind.PDF else images.draw
    batches = (numbers[n : n + _PAGES_AT_ONCE] for n in range(0, len(numbers), _PAGES_AT_ONCE))
    with blamed(name, kind):
        return [
            Picture(each)
            for batch in batches
            for each in confined(cache.MAX_SECONDS, drawer, data, batch)
        ]


def words_in(picture: Picture) -> str:
    """What a model that cannot see is told of a picture."""
    if not has_ocr():
        return f"[A picture, which is not shown. {NEEDS_OCR}]"
    with blamed("a picture", "text"):
        words = cache.parsed(images.words_in, picture.data, memory=_OCR_MEMORY)
    return f"{_OCR_NOTE}\n{words}" if words else "[A picture, in which OCR finds no text.]"


def in_words(text: str, load: Callable[[str], Picture | None] = pictures.load) -> str:
    """The text with words in place of its pictures' marks."""
    return pictures.MARK.sub(lambda mark: words_in(p) if (p := load(mark[1])) else mark[0], text)
