"""Reads a workbook's cells as a person sees them, but with none of their digits rounded away."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from itertools import islice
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
    r'<xf numFmtId="(?:[5-9]|10|44)"|formatCode="(?=[^"]*[0#])(?:[^"]*[%$€£¥&\\]|00)'.encode()
)
_HIDDEN = re.compile(rb'<(row|col) (?=[^>]*\bhidden="(?:1|true)")([^>]*)>')
_FORMULA_WITHOUT_VALUE = re.compile(rb"(?:</f>|<f\b[^>]*/>)\s*(?:<v\s*/>|<v></v>)?\s*</c>")
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*]|\[[^]]*]|[_*].|([0#?][0#?.,]*)|(.)')
_THREAD_NOTICE = re.compile(r"\[Threaded comment\].*?\bComment:", re.DOTALL)


@dataclass
class _Details:
    """What calamine does not give, by row and column from 1."""

    formats: dict[tuple[int, int], str] = field(default_factory=dict)
    formulas: dict[tuple[int, int], str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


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
        parts.append("\n".join([*lines, *sheet.notes]))
        gaps += [f'In sheet "{sheet.name}", {UNCOMPUTED}'] if sheet.uncomputed else []
    names = zipfile.ZipFile(io.BytesIO(data)).namelist() if data.startswith(ZIP) else []
    if any(name.startswith(("xl/charts/", "xl/media/")) for name in names):
        parts.append("[It also has charts or pictures, which are not shown.]")
    if "xl/workbook.xml" not in names:
        parts.append(
            "[Number formats are not read here: 0.125 may stand for 12.5%, and 42 for 0042.]"
        )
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
        areas = sheet.merged_cell_ranges or ()
        merged = tuple((left, top + 1, low + 1) for (top, left), (low, _) in areas if low > top)
        found.append(Sheet(about.name, filled, is_hidden, tuple(own.notes), uncomputed, merged))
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
    parts = packages.sheet_parts(package)
    found = {name: _Details(notes=_hidden(package.read(part))) for name, part in parts.items()}
    has_comments = any("comments" in name for name in names)
    has_formats = "xl/styles.xml" in names and _TELLING_STYLE.search(package.read("xl/styles.xml"))
    lacks_values = any(_lacks_values(package.read(n)) for n in parts.values())
    if not (has_comments or has_formats or lacks_values):
        return found
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=not has_comments, keep_links=False)
    for sheet in book.worksheets:
        own = found.setdefault(sheet.title, _Details())
        for cell in _cells(sheet):
            if cell.number_format != "General":
                own.formats[cell.row, cell.column] = cell.number_format
            if lacks_values and cell.data_type == "f":
                own.formulas[cell.row, cell.column] = getattr(cell.value, "text", cell.value)
            if comment := getattr(cell, "comment", None):
                said = _THREAD_NOTICE.sub("", comment.text)
                own.notes.append(f"[Comment on {cell.coordinate}] {_inline(said)}")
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
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(getattr(value, "value", value))  # An error, such as #DIV/0!, has its text there.


def _number(value: float, number_format: str) -> str:
    """With the words and signs of its format, and its leading zeros."""
    parts = _FORMAT_PART.findall(number_format.partition(";")[0])
    places = [n for n, part in enumerate(parts) if part[3]]
    words = ["".join(part) for part in parts]
    value *= 100 if any(part[4] == "%" for part in parts) else 1
    is_whole = float(value).is_integer() and abs(value) < 1e21
    digits = f"{abs(value):.0f}" if is_whole else f"{abs(value):.15g}"
    minus, mask = "-" if value < 0 else "", "".join(words[n] for n in places)
    if not places or re.search(r"E[+-]|/", number_format):
        return minus + digits
    if is_whole and set(mask) == {"0"} and len(digits) <= len(mask):
        padded = iter(digits.zfill(len(mask)))
        filled = (
            "".join(islice(padded, len(w))) if n in places else w for n, w in enumerate(words)
        )
        return minus + "".join(filled).strip()
    before, after = "".join(words[: places[0]]).lstrip(), "".join(words[places[-1] + 1 :]).rstrip()
    return minus + before + digits + after


def _hidden(xml: bytes) -> list[str]:
    from openpyxl.utils import get_column_letter

    names = []
    for kind, attributes in _HIDDEN.findall(xml):
        found = list(map(int, re.findall(rb'\b(?:r|min|max)="(\d+)"', attributes)))
        spelt = map(str, found) if kind == b"row" else map(get_column_letter, sorted({*found}))
        names.append(f"{'row' if kind == b'row' else 'column'} {'–'.join(spelt)}")
    more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
    return [f"[Hidden: {', '.join(names[:20])}{more}.]"] if names else []


def _inline(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")
