"""Makes PDF and Excel files from Markdown or rows."""

import html
import io
import os
import re
import unicodedata
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any

from windag_desktop.documents.formats import packages
from windag_desktop.errors import DocumentError

MAX_CELL = 32_767
_MAX_ROWS, _MAX_COLUMNS = 1_048_576, 16_384
_WIDEST_COLUMN = 60
TAG = re.compile(r"<(/?)(br|sup|sub|u) ?/?>")
"""The HTML that a text may use, since the reader and models write it where Markdown has no mark."""
_NUMBER = re.compile(r"(-?)([$€£¥])?(0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(\.\d+)?(%)?")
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
        if unicodedata.category(character)[0] in "LNS" and not metrics.inFontUcs4(ord(character)):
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
    return packages.sealed(bytes(file.data().data()))


def workbook(sheets: list[tuple[str, list[list[Any]]]]) -> bytes:
    """Text stays text, unless it is a number or a date that would lose nothing as one."""
    import xlsxwriter

    wishes = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(file := io.BytesIO(), wishes) as book:
        book.set_properties({"author": packages.MAKER})
        bold = book.add_format({"bold": True})
        style = cache(lambda shown: book.add_format({"num_format": shown}) if shown else None)
        for name, rows in sheets:
            sheet = book.add_worksheet(_sheet_name(name, [each.name for each in book.worksheets()]))
            if len(rows) > _MAX_ROWS or any(len(row) > _MAX_COLUMNS for row in rows):
                raise DocumentError(
                    f"a sheet has at most {_MAX_ROWS:,} rows of {_MAX_COLUMNS:,} cells."
                )
            for number, row in enumerate(rows):
                for column, given in enumerate(row):
                    value, shown = typed(given) if number else (given, "")
                    _write_cell(sheet, number, column, value, style(shown) if number else bold)
            sheet.freeze_panes(1, 0)
            sheet.autofit(_WIDEST_COLUMN * 7)
    return packages.sealed(file.getvalue())


def typed(value: Any) -> tuple[Any, str]:
    """A text that spells a number or a date beyond doubt, as that, and the format that shows it so.

    A number that Excel would round becomes text.
    """
    if not isinstance(value, str):
        return str(value) if isinstance(value, int) and abs(value) >= 10**15 else value, ""
    if re.fullmatch(r"(19|2\d)\d\d-\d\d-\d\d( \d\d:\d\d:\d\d)?", value):
        with suppress(ValueError):
            return datetime.fromisoformat(value), "yyyy-mm-dd hh:mm:ss"[: len(value)]
    if not (found := _NUMBER.fullmatch(value)) or sum(map(str.isdigit, value)) > 15:
        return value, ""
    minus, sign, whole, decimals, percent = found.groups("")
    if whole.count(",") == 1 and not (decimals or sign in ("$", "£")):
        return value, ""  # In much of the world 1,200 is little more than one.
    number = float(minus + whole.replace(",", "") + decimals) / (100 if percent else 1)
    shown = ("#,##0" if "," in whole else "0") + re.sub(r"\d", "0", decimals) + percent
    is_bare = not (sign or percent or "," in whole or decimals.endswith("0"))
    return number, "" if is_bare else (sign and f'"{sign}"') + shown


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
    """With images or all of HTML on, a text could have any file on this machine embedded."""
    from markdown_it import MarkdownIt

    def harmless(renderer: Any, tokens: Any, at: int, *_: object) -> str:
        return str(tag if TAG.fullmatch(tag := tokens[at].content) else html.escape(tag))

    parser = MarkdownIt("commonmark", {"breaks": True})
    parser.add_render_rule("html_inline", harmless)
    return parser.enable(["table", "strikethrough"]).disable(["image", "html_block"])
