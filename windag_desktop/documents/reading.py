"""The one reader of files, for tools, search, attachments, maps, judges and the window.

It waits for other processes, so none of it is for the event loop.
"""

import csv
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from windag_desktop.documents import cache
from windag_desktop.documents.document import Document, Sheet, is_label
from windag_desktop.documents.formats import images, office, pdf, workbooks
from windag_desktop.documents.kinds import HTML, UNREADABLE, Kind, kind_of, suffix_of
from windag_desktop.documents.text import Text
from windag_desktop.errors import DocumentError, WindagError
from windag_desktop.processes.confinement import Failure, confined
from windag_desktop.records.spelling import suggest

MAX_BYTES = 100 * 2**20
_MOST_READERS = 4
_MOST_MAIL_IN_MAIL = 3

_PARSERS: dict[Kind, Callable[[bytes], Document]] = {
    Kind.PDF: pdf.read,
    Kind.WORD: office.read_word,
    Kind.SLIDES: office.read_slides,
    Kind.WORKBOOK: workbooks.read,
    Kind.PICTURE: images.read,
}


def read(name: str, data: bytes, *, as_page: bool = False, depth: int = 0) -> Document:
    """What a person would see. HTML is its source, unless it is wanted `as_page`."""
    if kind := kind_of(name, data):
        with blamed(name, kind):
            if len(data) > MAX_BYTES:
                raise Failure(f"it is over the limit of {MAX_BYTES // 2**20} MB.")
            return _mail(data, depth) if kind is Kind.MAIL else cache.parsed(_PARSERS[kind], data)
    if (text := Text.of(data)) is None:
        if better := UNREADABLE.get(suffix_of(name)):
            raise DocumentError(f"{name} is in a format that cannot be read. Save it as {better}.")
        raise DocumentError(
            f"{name} is a binary file of {len(data):,} bytes, with no text to read."
        )
    if as_page and suffix_of(name) in HTML:
        with blamed(name, "a web page"):
            return cache.parsed(office.read_page, text.plain.encode(errors="replace"))
    return Document(text.plain, encoding=text.codec if text.is_guessed else "")


def read_ahead(names: Iterable[str], content: Callable[[str], bytes]) -> None:
    """Have documents parsed on every core, so that reading them in turn finds them cached."""

    def parse(name: str) -> None:
        with suppress(WindagError, OSError):
            read(name, content(name))

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_READERS)) as readers:
        readers.map(parse, names)


def sheets_of(name: str, data: bytes) -> list[Sheet]:
    with blamed(name, Kind.WORKBOOK):
        return cache.parsed(workbooks.sheets, data)


def table_text(name: str, data: bytes, sheet: str | None = None) -> str:
    """A file's text for `read_table`. That of a workbook is one of its sheets, as CSV."""
    if kind_of(name, data) is not Kind.WORKBOOK:
        return read(name, data).text
    chosen = _chosen(name, sheets_of(name, data), sheet)
    if chosen.uncomputed:
        raise DocumentError(f'Sheet "{chosen.name}" of {name}: {workbooks.UNCOMPUTED}')
    return as_csv(chosen)


def as_csv(sheet: Sheet) -> str:
    """A label that is merged down over several rows is given to each."""
    rows = {number: list(cells) for number, cells in sheet.rows}
    for column, first, last in sheet.merged:
        label = "".join(rows.get(first, [])[column : column + 1])
        for number in range(first, last + 1) if is_label(label) else ():
            if number in rows and column < len(rows[number]):
                rows[number][column] = label
    writer, before = csv.writer(text := io.StringIO(), lineterminator="\n"), 0
    for number, cells in rows.items():
        writer.writerows([[], cells] if before and number > before + 1 else [cells])
        before = number
    return f"sep=,\n{text.getvalue()}"


@contextmanager
def blamed(name: str, kind: str, verb: str = "read") -> Iterator[None]:
    """Give a parser's failure the name of its file."""
    try:
        yield
    except Failure as failure:
        raise DocumentError(f"Cannot {verb} {name} as {kind}: {failure}") from None


def _chosen(name: str, sheets: list[Sheet], wanted: str | None) -> Sheet:
    """Notes on a sheet of their own, in one column, are not the table."""
    shown = [sheet for sheet in sheets if sheet.rows and not sheet.is_hidden] or sheets[:1]
    wide = [s for s in shown if sum(sum(map(bool, cells)) > 1 for _, cells in s.rows[:99]) > 1]
    filled = wide or shown
    if wanted:
        filled = [sheet for sheet in sheets if sheet.name.casefold() == wanted.strip().casefold()]
    if len(filled) == 1:
        return filled[0]
    names = ", ".join(f'"{sheet.name}"' for sheet in sheets)
    if wanted:
        hint = suggest(wanted, (sheet.name for sheet in sheets)) or f" It has {names}."
        raise DocumentError(f'{name} has no sheet "{wanted}".{hint}')
    raise DocumentError(f'{name} has several sheets. Give "sheet" as one of {names}.')


def _mail(data: bytes, depth: int) -> Document:
    """The message, and then each of its attachments."""
    message = cache.parsed(office.read_mail, data)
    if not re.search(rb"(?i)name\*?(0\*?)?=|message/rfc822|^\xd0", data):
        return message
    parts, gaps = [message.text], []
    for name, content in confined(cache.MAX_SECONDS, office.attachments, data):
        try:
            if depth == _MOST_MAIL_IN_MAIL:
                raise DocumentError(f"{name} is in too many mails inside each other.")
            attached = read(name, content, as_page=True, depth=depth + 1)
            text, missing = attached.text, [f"{name}: {gap}" for gap in attached.gaps]
            missing += [f"{name} has scans or pictures."] if attached.scans else []
        except DocumentError as error:
            text, missing = f"[Not read. {error}]", [str(error)]
        parts.append(f'[Attachment "{" ".join(name.split())}"]\n{text}')
        gaps += missing
    return Document("\n\n".join(parts), tuple(gaps))
