"""The `table_query` tool: read-only SQL over one table or log file, which needs no grant."""

import asyncio
import math
import re
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from datetime import date
from typing import Any

from pydantic import Field

from windag_desktop.documents.reading import table_text
from windag_desktop.documents.tables import (
    Row,
    Table,
    cell_text,
    read_table,
    with_log_fields,
    write_table,
)
from windag_desktop.processes.confinement import Failure, confined
from windag_desktop.tools.context import ToolContext
from windag_desktop.tools.tool import Arguments, ToolError, ends, tool

MAX_SECONDS = 60
MAX_ROWS = 200
NO_ROWS = "No rows."
CANNOT_ADD = "cannot be added up"

_VALUES_LISTED = 12
_LONGEST_VALUE = 140
_AMOUNT = re.compile(r"(-?)[$€£¥]? ?(-?(?!0\d)\d[\d.,' \xa0\u202f]{0,18}?) ?[$€£¥%]?")
_ACCOUNTANTS_MINUS = re.compile(r"^\((.+)\)$|^(.+)-$")
_SUMMED = re.compile(r"\b(?:SUM|AVG|TOTAL)\(([\w\s\".*+/-]+)\)", re.IGNORECASE)
_WITH_POINT = re.compile(r"-?(\d+|\d{1,3}([,' \xa0\u202f]\d{3})+)(\.\d+)?")
_WITH_COMMA = re.compile(r"-?(\d+|\d{1,3}([.' \xa0\u202f]\d{3})+)(,\d+)?")
_NO_VALUE = ("", "-", "n/a", "na", "null")
_LOCAL_DATE = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4})( .*)?")
_ONLY_READS = (
    *(sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ),
    *(sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE),
)


class Query(Arguments):
    path: str
    sql: str = Field(default="", description="Leave it out to see the columns.")
    sheet: str = ""


@tool(
    "Count, total or filter a CSV, Excel, JSON or log file with SQLite's SQL. The table is `data`.",
    only_reads=True,
)
async def table_query(context: ToolContext, call: Query) -> str:
    data = await context.files.read(call.path)
    text = await asyncio.to_thread(table_text, call.path, data, call.sheet)
    try:
        found = await asyncio.to_thread(confined, MAX_SECONDS, query, call.path, text, call.sql)
    except Failure as error:
        raise ToolError(str(error)) from None
    return ends(found, context.limit)


def query(path: str, text: str, sql: str) -> str:
    """The result as a Markdown table. With no SQL, what the columns hold."""
    table = with_log_fields(read_table(path, text))
    if not table.rows:
        raise ToolError(f"{path} has no rows.")
    columns, note = _without_total(_typed(table))
    if not sql.strip():
        return "\n".join([*_description(columns), note]).strip()
    _refuse_sums_of_text(sql, columns)
    with closing(sqlite3.connect(":memory:")) as database:
        declared = ", ".join(f'"{name}" {_kind(values)}' for name, values in columns.items())
        database.execute(f"CREATE TABLE data ({declared})")
        slots = ", ".join("?" * len(columns))
        database.executemany(
            f"INSERT INTO data VALUES ({slots})", zip(*columns.values(), strict=True)
        )
        database.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_OK if action in _ONLY_READS else sqlite3.SQLITE_DENY
        )
        cursor = database.execute(sql)
        found = cursor.fetchmany(MAX_ROWS + 1)
        names = [each[0] for each in cursor.description or ()]
    if all(value is None for row in found for value in row):
        return NO_ROWS
    names = [name if names.count(name) == 1 else f"{name} {n}" for n, name in enumerate(names, 1)]
    rows = [dict(zip(names, map(_tidy, row), strict=True)) for row in found[:MAX_ROWS]]
    more = f"[Only the first {MAX_ROWS} rows are shown.]" if len(found) > MAX_ROWS else ""
    return (write_table("", rows, names) + more).strip()


def _refuse_sums_of_text(sql: str, columns: dict[str, list[Any]]) -> None:
    """SQLite would take a cell that is no number for 0, and "1,250" for 1, and say nothing."""
    for summed in _SUMMED.findall(sql):
        for name in columns.keys() & set(re.findall(r"\w+", summed.lower())):
            texts = [value for value in columns[name] if isinstance(value, str)]
            odd = (text for text in texts if text.lower() not in _NO_VALUE and not _digits(text))
            if texts:
                raise ToolError(
                    f"{name} {CANNOT_ADD}, since not all of it is numbers written in one "
                    f"way. It has {next(odd, texts[0])[:_LONGEST_VALUE]!r}."
                )


def _typed(table: Table) -> dict[str, list[Any]]:
    """Each column's values, under a name that needs no quoting."""
    if any(isinstance(value, dict) for row in table.rows for value in row.values()):
        table = Table.of([dict(_flat(row)) for row in table.rows])
    columns: dict[str, list[Any]] = {}
    for number, name in enumerate(table.columns, 1):
        plain = re.sub(r"\W+", "_", name).strip("_").lower()
        if not plain or plain[0].isdigit() or plain in columns:
            plain = f"c{number}_{plain}".rstrip("_")
        cells = [cell_text(row.get(name)) for row in table.rows]
        columns[plain] = (
            _numbers(cells, table.decimal_comma) or _dates(cells) or [c or None for c in cells]
        )
    return columns


def _flat(row: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}_")
        else:
            yield prefix + name, value


def _numbers(cells: list[str], decimal_comma: bool) -> list[float | None] | None:
    """None unless one way of writing numbers fits the whole column."""
    digits = {cell: _digits(cell) for cell in set(cells) if cell.lower() not in _NO_VALUE}
    if not (digits and all(digits.values())):
        return None
    ways = [(_WITH_POINT, "."), (_WITH_COMMA, ",")]
    for pattern, point in reversed(ways) if decimal_comma else ways:
        if all(map(pattern.fullmatch, digits.values())):
            bare = {c: re.sub(rf"[^\d{point}-]", "", text) for c, text in digits.items()}
            if any(len(text) > 15 and point not in text for text in bare.values()):
                return None  # An identifier, of which a number would lose the last digits.
            values = {cell: float(text.replace(",", ".")) for cell, text in bare.items()}
            return [values.get(cell) for cell in cells]
    return None


def _digits(cell: str) -> str:
    """An amount without its currency, and with any minus in front. Nothing if it is no amount."""
    plain = unicodedata.normalize("NFKC", cell).replace("−", "-")
    match = _AMOUNT.fullmatch(_ACCOUNTANTS_MINUS.sub(r"-\1\2", plain))
    return match[1] + match[2] if match else ""


def _dates(cells: list[str]) -> list[str | None] | None:
    """Year first, so that they sort. None unless the column shows which part is the day."""
    found = {cell: _LOCAL_DATE.fullmatch(cell) for cell in set(cells) if cell}
    matches = {cell: match for cell, match in found.items() if match}
    if not found or len(matches) < len(found):
        return None
    readings = []
    for day, month in ((1, 3), (3, 1)):
        try:
            days = {c: date(int(m[4]), int(m[month]), int(m[day])) for c, m in matches.items()}
        except ValueError:
            continue
        readings.append([f"{days[c]}{matches[c][5] or ''}" if c else None for c in cells])
    has_points = all(match[2] == "." for match in matches.values())  # Those put the day first.
    return readings[0] if len(readings) == 1 or (readings and has_points) else None


def _without_total(columns: dict[str, list[Any]]) -> tuple[dict[str, list[Any]], str]:
    """A last row that sums the others, and leaves their text blank, would be counted twice."""
    sums = (
        len(values) > 3 and values[-1] and math.isclose(sum(filter(None, values)), 2 * values[-1])
        for values in columns.values()
        if _kind(values) == "REAL"
    )
    stands_apart = any(
        (values[-1] is None and None not in values[:-1]) or "total" in str(values[-1]).lower()
        for values in columns.values()
    )
    if not (stands_apart and any(sums)):
        return columns, ""
    return {name: v[:-1] for name, v in columns.items()}, "The last row, a total, is left out."


def _kind(values: list[Any]) -> str:
    return "REAL" if any(isinstance(value, float) for value in values) else "TEXT COLLATE NOCASE"


def _description(columns: dict[str, list[Any]]) -> Iterator[str]:
    yield f"Table data, {len(next(iter(columns.values()))):,} rows. Columns:"
    for name, values in columns.items():
        counts = Counter(value for value in values if value is not None)
        shown = [
            repr(_tidy(value))[:_LONGEST_VALUE] for value, _ in counts.most_common(_VALUES_LISTED)
        ]
        if not counts:
            holds = "empty"
        elif len(counts) <= _VALUES_LISTED and len("".join(shown)) < 2 * _LONGEST_VALUE:
            holds = f"one of {', '.join(shown)}"
        elif _kind(values) == "REAL" or re.match(r"'\d{4}-\d\d", shown[0]):
            holds = f"from {_tidy(min(counts))!r} to {_tidy(max(counts))!r}"[:_LONGEST_VALUE]
        else:
            holds = f"such as {', '.join(shown[:2])}"
        yield f"- {name} ({'number' if _kind(values) == 'REAL' else 'text'}): {holds}"


def _tidy(value: Any) -> Any:
    """Without the noise that adding floats leaves, or the point after a whole number."""
    if isinstance(value, bytes):
        return value.hex()
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() else float(f"{value:.13g}")
