"""Gives a table's columns their types, leaves out its totals, and says what a query must know."""

import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from windag_desktop.documents.tables import Row, Table, cell_text

_NO_VALUE = ("", "-", "n/a", "na", "null")
_SIGN = r"[^\w\s.,()+#*/:<>=~@-]"
_AMOUNT = re.compile(
    rf"(?P<minus>-?)(?P<before>[A-Z]{{0,2}}{_SIGN}|[A-Z]{{3}} |) ?"
    r"(?P<digits>-?(?!0\d)\d[\d.,' ]{0,30}?(?:[eE][+-]\d+)?)"
    rf"(?P<after> ?{_SIGN}| [^\W\d]{{1,3}}\.?|)"
)
_ACCOUNTANTS_MINUS = re.compile(r"^\((.+)\)$|^(.+)-$")
_WITH_POINT = re.compile(r"-?(\d+|\d{1,3}([,' ]\d{3})+)(\.\d+)?([eE][+-]\d+)?")
_WITH_COMMA = re.compile(r"-?(\d+|\d{1,3}([.' ]\d{3})+)(,\d+)?([eE][+-]\d+)?")
_PLAIN_WITH_COMMA = re.compile(r"-?(\d+|[1-9]\d{0,2}([.\xa0\u202f]\d{3})+)(,\d+)?")
_TO_A_POINT = str.maketrans(",", ".", ".\xa0\u202f")
_DATE = re.compile(r"(\d{1,4}[./ -]\w{1,9}[./ -]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4})( \d\d?:.*)?")
_SPELLINGS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%b %d, %Y", "%B %d, %Y"),
    *(
        gap.join([*start, year])
        for gap in "/- "
        for start in (("%d", "%m"), ("%m", "%d"), ("%d", "%b"), ("%d", "%B"))
        for year in ("%Y", "%y")
    ),
]
_TOTAL = re.compile(
    r"\b(sub-?)?(tota+l\w{0,2}|totaux|sum|net)\b|summe|somme|suma|gesamt|razem|итого|всего|[合小総总][計计]",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Column:
    values: list[Any]
    """Numbers, dates with the year first, or text. None is an empty cell."""
    note: str = ""
    """What would make a query of it wrong, if it were not known."""
    odd: str = ""
    """A cell that keeps a column of numbers or dates from being one."""

    @property
    def has_numbers(self) -> bool:
        return any(isinstance(value, float) for value in self.values)


def columns_of(table: Table) -> tuple[dict[str, Column], str]:
    """Each column by its name in the file, and a note on the rows that were left out."""
    if any(isinstance(value, dict) for row in table.rows for value in row.values()):
        table = Table.of([dict(_flat(row)) for row in table.rows])
    columns = _typed(table)
    kept, note = _without_totals(table, columns)
    return _typed(kept) if note else columns, note


def plain_rows(table: Table) -> tuple[list[Row], str]:
    """The rows as a clean file would have them, and a note on any that were left out."""
    kept, note = _without_totals(table, _typed(table))
    return _with_decimal_points(kept), note


def _typed(table: Table) -> dict[str, Column]:
    def typed(own: list[str]) -> Column:
        return _numbers(own, table.decimal_comma) or _dates(own) or Column([c or None for c in own])

    return {name: typed([cell_text(row.get(name)) for row in table.rows]) for name in table.columns}


def _without_totals(table: Table, columns: dict[str, Column]) -> tuple[Table, str]:
    """Remarks under the last total go too."""
    if not (totals := set(_totals(list(columns.values())))):
        return table, ""
    remarks = range(max(totals) + 1, len(table.rows))
    filled = (sum(bool(cell_text(cell)) for cell in table.rows[n].values()) for n in remarks)
    left_out = totals.union(remarks if all(count == 1 for count in filled) else ())
    kept = replace(table, rows=[row for n, row in enumerate(table.rows) if n not in left_out])
    note = "A row that totals others is" if len(totals) == 1 else "Rows that total others are"
    return kept, f"{note} left out."


def _with_decimal_points(table: Table) -> list[Row]:
    """The rows of a table that has decimal commas, with its numbers as other tables write them."""
    if not table.decimal_comma:
        return table.rows
    cells = {n: {row[n] for row in table.rows if row.get(n)} for n in table.columns}
    numbers = [name for name, own in cells.items() if all(map(_PLAIN_WITH_COMMA.fullmatch, own))]
    with_commas = {name for name in numbers if any("," in cell for cell in cells[name])}
    # An address such as 10.100.200.100 is no number, so points alone count only up to thousands.
    small = {name for name in numbers if all(cell.count(".") < 2 for cell in cells[name])}
    changed = with_commas | small if with_commas else set()
    return [
        row | {n: row[n].translate(_TO_A_POINT) for n in changed & row.keys()} for row in table.rows
    ]


def _flat(row: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}_")
        else:
            yield prefix + name, value


def _numbers(cells: list[str], decimal_comma: bool) -> Column | None:
    """Numbers if one way of writing them, and one unit, fit the whole column."""
    amounts = {
        cell: _amount(cell) for cell in dict.fromkeys(cells) if cell.lower() not in _NO_VALUE
    }
    found = {cell: amount for cell, amount in amounts.items() if amount}
    if not found or 2 * len(found) < len(amounts):
        return None
    text, units = Column([c or None for c in cells]), {u: c for c, (_, u) in found.items() if u}
    if odd := next((cell for cell in amounts if cell not in found), ""):
        return None if re.match(r"0\d", odd) else replace(text, odd=odd)
    if len(units) > 1:
        return replace(text, odd=list(units.values())[1])
    ways = [(_WITH_POINT, "."), (_WITH_COMMA, ",")]
    for pattern, point in reversed(ways) if decimal_comma else ways:
        if all(pattern.fullmatch(digits) for digits, _ in found.values()):
            bare = {c: re.sub(rf"[^\deE+{point}-]", "", digits) for c, (digits, _) in found.items()}
            if any(len(each) > 15 and each.isdigit() for each in bare.values()):
                return None  # An identifier, of which a number would lose the last digits.
            values = {cell: float(each.replace(",", ".")) for cell, each in bare.items()}
            note = "is in percent: 10 stands for 10%" if "%" in units else ""
            return Column([values.get(cell) for cell in cells], note)
    is_dates = _DATE.fullmatch(next(iter(found)))
    return None if is_dates else replace(text, odd=next(iter(found)))


def _amount(cell: str) -> tuple[str, str] | None:
    """Its digits, with any minus in front, and its currency or unit."""
    plain = unicodedata.normalize("NFKC", cell).replace("−", "-")
    if not (match := _AMOUNT.fullmatch(_ACCOUNTANTS_MINUS.sub(r"-\1\2", plain))):
        return None
    return match["minus"] + match["digits"], (match["before"] + match["after"]).strip()


def _dates(cells: list[str]) -> Column | None:
    """Year first, so that they sort, if the column shows which part is the day."""
    written = dict.fromkeys(filter(None, cells))
    if not written or not _DATE.fullmatch(next(iter(written))):
        return None
    found = {cell: match for cell in written if (match := _DATE.fullmatch(cell))}
    readings: list[dict[str, str]] = []
    for spelling in _SPELLINGS if len(found) == len(written) else ():
        with suppress(ValueError):
            days = {day: datetime.strptime(day, spelling) for day in {m[1] for m in found.values()}}
            reading = {cell: f"{days[m[1]].date()}{m[2] or ''}" for cell, m in found.items()}
            readings += [reading] if reading not in readings else []
    if len(readings) > 1:
        note = "has dates that do not show which part is the day, so it does not sort by time"
        return Column([c or None for c in cells], note)
    return Column([readings[0].get(cell) for cell in cells]) if readings else None


def _totals(columns: list[Column]) -> Iterator[int]:
    """The rows that are marked as totals, and sum those since the last total or all before them."""
    figures = [column.values for column in columns if column.has_numbers]
    labels = [column.values for column in columns if not column.has_numbers]
    block, whole, count = [0.0] * len(figures), [0.0] * len(figures), 0
    for number, row in enumerate(zip(*figures, strict=True)):
        words = [values[number] for values in labels if values[number]]
        is_marked = any(map(_TOTAL.search, words)) if words else bool(labels)
        sums = zip(row, block, whole, strict=True)
        matches = (
            x and (math.isclose(x, part) or math.isclose(x, every)) for x, part, every in sums
        )
        if is_marked and count > 1 and any(matches):
            yield number
            block = [0.0] * len(figures)
        else:
            block = [total + (x or 0) for total, x in zip(block, row, strict=True)]
            whole = [total + (x or 0) for total, x in zip(whole, row, strict=True)]
            count += 1
