"""Makes PDF and Excel files from Markdown or rows, and tells our files from other people's."""

import io
import os
import re
from typing import Any

from windag_desktop.documents.formats import packages
from windag_desktop.documents.kinds import PDF
from windag_desktop.errors import DocumentError

MAX_CELL = 32_767
_MAX_ROWS, _MAX_COLUMNS = 1_048_576, 16_384
_WIDEST_COLUMN = 60
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_PAGE_STYLE = (
    "table { border-collapse: collapse } pre { white-space: pre-wrap } "
    "td, th { border: 1px solid #999; padding: 4px } th { background: #eee }"
)


def pdf(markdown: str) -> bytes:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtCore import QBuffer, QMarginsF
    from PySide6.QtGui import (
        QFont,
        QFontMetrics,
        QGuiApplication,
        QPageSize,
        QPdfWriter,
        QTextDocument,
    )

    if not QGuiApplication.instance():
        QGuiApplication(["windag"])
    (font := QFont()).setPointSize(10)
    metrics = QFontMetrics(font)
    for character in sorted(set(markdown)):
        if character.isalnum() and not metrics.inFontUcs4(ord(character)):
            raise DocumentError(
                f"no installed font has {character}. Install one, or write a .docx."
            )
    document = QTextDocument(defaultFont=font, defaultStyleSheet=_PAGE_STYLE)
    document.setHtml(markdown_parser().render(markdown))  # setMarkdown loses text.
    (file := QBuffer()).open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(file)
    writer.setCreator(packages.MAKER)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF())
    document.print_(writer)
    return bytes(file.data().data())


def workbook(sheets: list[tuple[str, list[list[Any]]]]) -> bytes:
    """Text stays text, unless it is a plain number that would lose nothing as one."""
    import xlsxwriter

    wishes = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(file := io.BytesIO(), wishes) as book:
        book.set_properties({"author": packages.MAKER})
        bold = book.add_format({"bold": True})
        for name, rows in sheets:
            sheet = book.add_worksheet(_sheet_name(name, [each.name for each in book.worksheets()]))
            if len(rows) > _MAX_ROWS or any(len(row) > _MAX_COLUMNS for row in rows):
                raise DocumentError(
                    f"a sheet has at most {_MAX_ROWS:,} rows of {_MAX_COLUMNS:,} cells."
                )
            for number, row in enumerate(rows):
                for column, value in enumerate(map(cell_value, row) if number else row):
                    _write_cell(sheet, number, column, value, None if number else bold)
            sheet.freeze_panes(1, 0)
            sheet.autofit(_WIDEST_COLUMN * 7)
    return file.getvalue()


def cell_value(value: Any) -> Any:
    """A number for a text that spells one exactly, and text for a number that Excel would round."""
    if isinstance(value, str):
        fits = _NUMBER.fullmatch(value) and sum(map(str.isdigit, value)) <= 15
        return float(value) if fits else value
    return str(value) if isinstance(value, int) and abs(value) >= 10**15 else value


def is_ours(data: bytes) -> bool:
    """Whether we made the file, and no other program has saved it since."""
    if data.startswith(PDF):
        creator = b"/Creator (\xfe\xff%b)" % packages.MAKER.encode("utf-16-be")
        return creator in data[:4096] and data.count(b"%%EOF") == 1
    try:
        facts = packages.opened(data, 2**10).read("docProps/core.xml")
    except (DocumentError, KeyError):
        return False
    return f"lastModifiedBy>{packages.MAKER}<".encode() in facts


def _write_cell(sheet: Any, row: int, column: int, value: Any, style: Any) -> None:
    if not isinstance(value, str):
        sheet.write(row, column, value, style)
    elif len(value) > MAX_CELL:
        raise DocumentError(f"row {row + 1} has a cell of over {MAX_CELL:,} characters. Use .csv.")
    elif value:
        sheet.write_string(row, column, value, style)


def _sheet_name(wanted: str, taken: list[str]) -> str | None:
    """None lets the library number it."""
    name = re.sub(r"[\[\]:*?/\\]", " ", wanted)[:31].strip(" '")
    return name if name and name.casefold() not in map(str.casefold, taken) else None


def markdown_parser() -> Any:
    """With HTML or images on, a text could have any file on this machine embedded."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
    return parser.enable(["table", "strikethrough"]).disable("image")
