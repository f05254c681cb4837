"""Sets cells of an Excel file in place. Styles, charts, macros and all else stay as they were."""

import io
import re
import zipfile
from datetime import datetime
from typing import Any

from windag_desktop.documents.formats import packages
from windag_desktop.documents.formats.workbooks import MAX_XML_MEGABYTES
from windag_desktop.documents.formats.writers import MAX_CELL, typed
from windag_desktop.errors import DocumentError

Value = str | float | bool | None

_SHEETS = re.compile(r":[^!(),]*!")
"""A reference through several sheets, as in `Jan:Dec!A1`."""
_ADDRESS = re.compile(r"[A-Z]{1,3}[1-9]\d{0,6}")
_AFTER_CALCULATION = ("oleSize", "customWorkbookViews", "pivotCaches", "fileRecoveryPr", "extLst")


def set_cells(data: bytes, sheet_name: str, values: dict[str, Value]) -> bytes:
    import openpyxl

    package = packages.opened(data, MAX_XML_MEGABYTES)
    book = packages.tree(package, packages.BOOK)
    parts = packages.sheet_parts(package)
    names = [name for name in parts if name.casefold() == sheet_name.casefold() or not sheet_name]
    if len(names) != 1:
        raise DocumentError(f"give its sheet as one of {', '.join(map(repr, parts))}.")
    trees = {part: packages.tree(package, part) for part in parts.values()}
    sheet, styled = trees[parts[names[0]]], openpyxl.load_workbook(io.BytesIO(data), read_only=True)
    headers = _table_headers(package, parts[names[0]])
    rows = {int(row.get("r") or 0): row for row in sheet.iter("{*}row")}
    for written, value in values.items():
        if not _ADDRESS.fullmatch(address := written.strip().upper()):
            raise DocumentError(f"{written!r} is not a cell's address, such as B2.")
        cell = _cell(sheet, rows, address)
        if cell.find("{*}f") is not None or address in headers or _is_covered(sheet, address):
            raise DocumentError(f"{address} is a formula, a table's heading or in a merged cell.")
        _set(cell, _stored(address, value, _number_format(styled, cell), styled.epoch))
    for dimension in sheet.findall("{*}dimension"):
        sheet.remove(dimension)
    affected = _affected(names[0], {name: trees[part] for name, part in parts.items()}, book)
    changed = {parts[name]: _without_results(trees[parts[name]]) for name in affected}
    _calculate_on_opening(book)
    return packages.with_trees(package, changed | {packages.BOOK: book})


def _table_headers(package: zipfile.ZipFile, part: str) -> set[str]:
    """Excel calls a file damaged if these differ from its tables' own lists of columns."""
    from openpyxl.utils import rows_from_range

    tables = (
        packages.tree(package, t)
        for t in packages.targets_of(package, part).values()
        if "/tables/" in t
    )
    headed = (table for table in tables if table.get("headerRowCount") != "0")
    return {address for table in headed for address in next(rows_from_range(table.get("ref")))}


def _is_covered(sheet: Any, address: str) -> bool:
    """Whether it lies under a merged cell or an array formula that begins elsewhere."""
    from openpyxl.worksheet.cell_range import CellRange

    arrays = (each for each in sheet.iter("{*}f") if each.get("t") == "array")
    areas = (each.get("ref") for each in (*sheet.iter("{*}mergeCell"), *arrays))
    return any(address in CellRange(area) and area.split(":")[0] != address for area in areas)


def _cell(sheet: Any, rows: dict[int, Any], address: str) -> Any:
    """The cell, made in its place if need be, with the style of the one above."""
    from openpyxl.utils import coordinate_to_tuple

    def child(parent: Any, name: str, place: str, siblings_before: int) -> Any:
        made = parent.makeelement(parent.tag.rpartition("}")[0] + "}" + name, {"r": place})
        parent.insert(siblings_before, made)
        return made

    number, column = coordinate_to_tuple(address)
    if 0 in rows or any(not each.get("r") for each in rows.get(number, ())):
        raise DocumentError("its cells have no addresses. Save it in a spreadsheet program first.")
    if number not in rows:
        earlier = sum(other < number for other in rows)
        rows[number] = child(sheet.find("{*}sheetData"), "row", str(number), earlier)
    row = rows[number]
    if (cell := row.find(f"{{*}}c[@r='{address}']")) is None:
        row.attrib.pop("spans", None)
        earlier = sum(coordinate_to_tuple(each.get("r"))[1] < column for each in row)
        cell = child(row, "c", address, earlier)
        above = f"{{*}}c[@r='{address.rstrip('0123456789')}{number - 1}'][@s]"
        if (
            number > 2
            and number - 1 in rows
            and (model := rows[number - 1].find(above)) is not None
        ):
            cell.set("s", model.get("s"))
    return cell


def _number_format(book: Any, cell: Any) -> str:
    from openpyxl.cell.read_only import ReadOnlyCell

    styled = ReadOnlyCell(book.worksheets[0], 1, 1, None, style_id=int(cell.get("s") or 0))
    return str(styled.number_format)


def _stored(address: str, value: Value, number_format: str, epoch: datetime) -> Value:
    """A value that is given as a person would type it, as the cell's format wants it stored."""
    from openpyxl.styles.numbers import is_date_format
    from openpyxl.utils.datetime import to_excel

    if number_format == "@" or value is None or isinstance(value, bool):
        return value
    written, is_date = str(value), is_date_format(number_format)
    number, own_format = typed(written.lstrip("0") if number_format.startswith("00") else value)
    if is_date and (clock := re.fullmatch(r"(\d+):(\d\d)(?::(\d\d))?", written)):
        return (int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3] or 0)) / 86_400
    if isinstance(number, datetime):
        return float(to_excel(number, epoch)) if is_date else value
    if isinstance(number, str):
        if number_format != "General" and re.fullmatch(r"\W*\d[\d\W]*", written):
            raise DocumentError(
                f"{address} takes a number such as 1350.5, or a date as 2026-02-05."
            )
        return value
    if "%" in number_format and "%" not in own_format and abs(number) > 1:
        raise DocumentError(f'{address} shows a percentage. Write "{written}%" if you mean that.')
    would_look_bare = number_format == "General" and own_format.strip("#,.0")
    return value if would_look_bare else float(number)


def _affected(edited: str, sheets: dict[str, Any], book: Any) -> list[str]:
    """The edited sheet, and those whose formulas may lead to it."""
    names = [each.get("name") for each in book.iter("{*}definedName")]
    formulas = {
        name: " ".join(each.text or "" for each in root.iter("{*}f")).replace("''", "'").casefold()
        for name, root in sheets.items()
    }
    for found in (affected := [edited]):
        signs = [each.casefold() for each in (found, *names, "INDIRECT", "[")]
        affected += (
            name
            for name, text in formulas.items()
            if name not in affected and (any(map(text.__contains__, signs)) or _SHEETS.search(text))
        )
    return affected


def _set(cell: Any, value: Value) -> None:
    def inside(parent: Any, name: str) -> Any:
        parent.append(made := parent.makeelement(cell.tag.removesuffix("c") + name))
        return made

    cell[:] = []
    cell.attrib.pop("t", None)
    if isinstance(value, str) and value:
        if len(value) > MAX_CELL:
            raise DocumentError(f"a cell holds at most {MAX_CELL:,} characters.")
        cell.set("t", "inlineStr")  # It stays text, whatever it begins with.
        (text := inside(inside(cell, "is"), "t")).text = value
        text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    elif isinstance(value, bool):
        cell.set("t", "b")
        inside(cell, "v").text = str(int(value))
    elif isinstance(value, int | float):
        inside(cell, "v").text = f"{value:.15g}"


def _without_results(sheet: Any) -> Any:
    """The sheet without its formulas' stored values, which may no longer hold."""
    for cell in [formula.getparent() for formula in sheet.iter("{*}f")]:
        for value in cell.findall("{*}v"):
            cell.remove(value)
            cell.attrib.pop("t", None)
    return sheet


def _calculate_on_opening(book: Any) -> None:
    if (wishes := book.find("{*}calcPr")) is None:
        wishes = book.makeelement(book.tag.removesuffix("workbook") + "calcPr")
        later = sum(each.tag.rpartition("}")[2] in _AFTER_CALCULATION for each in book)
        book.insert(len(book) - later, wishes)
    wishes.set("fullCalcOnLoad", "1")
