"""Reads a workbook's cells as a person sees them, but with none of their digits rounded away."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import Any

from windag_desktop.documents.document import Document, Sheet
from windag_desktop.documents.formats import packages
from windag_desktop.documents.kinds import ZIP
from windag_desktop.errors import DocumentError

MAX_XML_MEGABYTES = 256
MAX_CELLS = 5_000_000
UNCOMPUTED = (
    "some formulas were saved without their values. Open it in a spreadsheet program and save it."
)

_TELLING_STYLE = re.compile(
    r'<xf numFmtId="(?:[5-9]|10|44)"|formatCode="(?:[^"]*[%$€£¥]|0{2,}")'.encode()
)
_FORMULA_WITHOUT_VALUE = re.compile(rb"(?:</f>|<f\b[^>]*/>)\s*(?:<v\s*/>|<v></v>)?\s*</c>")
_CURRENCY = re.compile(r"\[\$([^\]-]+)|(?<!\[)([$€£¥])")
_THREAD_NOTICE = re.compile(r"\[Threaded comment\].*?\bComment:", re.DOTALL)
_LITERAL = re.compile(r'"[^"]*"|\\.')


@dataclass
class _Details:
    """What calamine does not give, by row and column from 1."""

    formats: dict[tuple[int, int], str] = field(default_factory=dict)
    formulas: dict[tuple[int, int], str] = field(default_factory=dict)
    comments: list[str] = field(default_factory=list)


def read(data: bytes) -> Document:
    """Each sheet as a table, with its rows' numbers and its columns' letters."""
    from openpyxl.utils import get_column_letter

    parts, gaps = [], []
    for sheet in sheets(data):
        width = max((len(cells) for _, cells in sheet.rows), default=0)
        letters = [get_column_letter(column + 1) for column in range(width)]
        lines = [f'[Sheet "{sheet.name}"]', *(["[It is hidden.]"] if sheet.is_hidden else [])]
        rows = [("row", letters), ("-", ["-"] * width), *sheet.rows] if sheet.rows else []
        lines += (f"| {number} | {' | '.join(map(_inline, cells))} |" for number, cells in rows)
        parts.append("\n".join([*lines, *sheet.comments]))
        gaps += [f'In sheet "{sheet.name}", {UNCOMPUTED}'] if sheet.uncomputed else []
    names = zipfile.ZipFile(io.BytesIO(data)).namelist() if data.startswith(ZIP) else []
    if any(name.startswith(("xl/charts/", "xl/media/")) for name in names):
        parts.append("[It also has charts or pictures, which are not shown.]")
    return Document("\n\n".join(parts), tuple(gaps))


def sheets(data: bytes) -> list[Sheet]:
    import python_calamine as calamine

    details = _details(data) if data.startswith(ZIP) else {}
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    except calamine.PasswordError:
        raise DocumentError("it needs a password.") from None
    except calamine.CalamineError as error:
        raise DocumentError(f"it is damaged, or needs a password ({error}).") from None
    found, cells = [], 0
    for about in book.sheets_metadata:
        if about.typ != calamine.SheetTypeEnum.WorkSheet:
            continue
        sheet, own = book.get_sheet_by_name(about.name), details.get(about.name, _Details())
        if (cells := cells + (sheet.total_height + 1) * (sheet.total_width + 1)) > MAX_CELLS:
            raise DocumentError(f"it is over the limit of {MAX_CELLS:,} cells.")
        values: Any = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        rows = {
            number: [
                _shown(value, own.formats.get((number, n), "")) for n, value in enumerate(row, 1)
            ]
            for number, row in enumerate(values, 1)
        }
        uncomputed = sum(_fill_in(rows, place, formula) for place, formula in own.formulas.items())
        filled = [(number, row) for number, row in sorted(rows.items()) if any(row)]
        is_hidden = about.visible != calamine.SheetVisibleEnum.Visible
        found.append(Sheet(about.name, filled, is_hidden, tuple(own.comments), uncomputed))
    return found


def _fill_in(rows: dict[int, list[str]], place: tuple[int, int], formula: str) -> bool:
    """Show a formula in a cell that has no value, and say whether this was one."""
    row, column = rows.setdefault(place[0], []), place[1]
    row += [""] * (column - len(row))
    if is_empty := not row[column - 1]:
        row[column - 1] = f"[not computed: {formula}]"
    return is_empty


def _details(data: bytes) -> dict[str, _Details]:
    """openpyxl is twenty times slower than calamine, so it reads only books that have any."""
    package = packages.opened(data, MAX_XML_MEGABYTES)
    names = package.namelist()
    if "xl/workbook.xml" not in names:
        return {}
    has_comments = any("comments" in name for name in names)
    has_formats = "xl/styles.xml" in names and _TELLING_STYLE.search(package.read("xl/styles.xml"))
    lacks_values = any(_lacks_values(package.read(n)) for n in names if "worksheets/sheet" in n)
    if not (has_comments or has_formats or lacks_values):
        return {}
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=not has_comments, keep_links=False)
    found = {}
    for sheet in book.worksheets:
        own = found[sheet.title] = _Details()
        for cell in _cells(sheet):
            if cell.number_format != "General":
                own.formats[cell.row, cell.column] = cell.number_format
            if lacks_values and cell.data_type == "f":
                own.formulas[cell.row, cell.column] = getattr(cell.value, "text", cell.value)
            if comment := getattr(cell, "comment", None):
                said = _THREAD_NOTICE.sub("", comment.text)
                own.comments.append(f"[Comment on {cell.coordinate}] {_inline(said)}")
    return found


def _lacks_values(xml: bytes) -> bool:
    """A formula whose value is the empty text has the type `str`, and has been computed."""
    starts = (xml.rfind(b"<c ", 0, each.start()) for each in _FORMULA_WITHOUT_VALUE.finditer(xml))
    return any(b't="str"' not in xml[start : xml.index(b">", start)] for start in starts)


def _cells(sheet: Any) -> Iterator[Any]:
    if hasattr(sheet, "reset_dimensions"):
        sheet.reset_dimensions()  # Many programs state them wrongly.
    for row in sheet.iter_rows():
        yield from (c for c in row if c.value is not None or getattr(c, "comment", None))


def _shown(value: Any, number_format: str) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, number_format)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(getattr(value, "value", value))  # An error, such as #DIV/0!, has its text there.


def _number(value: float, number_format: str) -> str:
    if "%" in _LITERAL.sub("", number_format):
        return f"{value * 100:.15g}%"
    digits = f"{value:.0f}" if float(value).is_integer() and abs(value) < 1e21 else f"{value:.15g}"
    if re.fullmatch("0{2,}", number_format):
        return digits.zfill(len(number_format))
    if currency := _CURRENCY.search(number_format):
        sign = currency[1] or currency[2]
        return f"{sign}{digits}" if len(sign) == 1 else f"{digits} {sign}"
    return digits


def _inline(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")
