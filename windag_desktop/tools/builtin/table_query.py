"""The `table_query` tool: read-only SQL over one table or log file, which needs no grant."""

import asyncio
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from pydantic import Field

from windag_desktop.documents.columns import Column, columns_of
from windag_desktop.documents.reading import table_text
from windag_desktop.documents.tables import (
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
_SUMMED = r'\b(?:SUM|AVG|TOTAL)\((?:ROUND\(|ABS\(|(?!CASE\b)[\w\s".*+/-])*?\b{0}"?\s*[-+*/,)]'
_COMPARED = r"\b(?:MAX\(|MIN\(|ORDER BY|THEN)\s*\"?{0}\b|\b{0}\"?\s*(?:<(?!>)|>|BETWEEN\b)"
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
    """The result as a Markdown table, and then any notes. With no SQL, what the columns hold."""
    table = with_log_fields(read_table(path, text))
    if not table.rows:
        raise ToolError(f"{path} has no rows.")
    found, left_out = columns_of(table)
    with closing(sqlite3.connect(":memory:")) as database:
        columns = _named(found, database)
        if not sql.strip():
            return "\n".join([*_description(columns), left_out]).strip()
        _refuse_misuse_of_text(sql, columns)
        declared = ", ".join(f"{name} {_type(column)}" for name, column in columns.items())
        database.execute(f"CREATE TABLE data ({declared})")
        rows = zip(*(column.values for column in columns.values()), strict=True)
        database.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(columns))})", rows)
        result, used = _result(database, sql)
    notes = [
        f"{name} {column.note}." for name, column in columns.items() if column.note and name in used
    ]
    return "\n\n".join(filter(None, [result, " ".join([*notes, left_out]).strip()]))


def _result(database: sqlite3.Connection, sql: str) -> tuple[str, set[str | None]]:
    """What a statement that only reads gives, and the columns that it reads."""
    used = set()

    def permit(action: int, table: str | None, column: str | None, *_: object) -> int:
        used.add(column)
        return sqlite3.SQLITE_OK if action in _ONLY_READS else sqlite3.SQLITE_DENY

    database.set_authorizer(permit)
    cursor = database.execute(sql)
    found = cursor.fetchmany(MAX_ROWS + 1)
    if all(value is None for row in found for value in row):
        return NO_ROWS, used
    names = [each[0] for each in cursor.description or ()]
    names = [name if names.count(name) == 1 else f"{name} {n}" for n, name in enumerate(names, 1)]
    rows = [dict(zip(names, map(_tidy, row), strict=True)) for row in found[:MAX_ROWS]]
    more = f"[Only the first {MAX_ROWS} rows are shown.]" if len(found) > MAX_ROWS else ""
    return (write_table("", rows, names) + more).strip(), used


def _named(columns: dict[str, Column], database: sqlite3.Connection) -> dict[str, Column]:
    """The columns under names that need no quoting."""
    named: dict[str, Column] = {}
    for number, (name, column) in enumerate(columns.items(), 1):
        plain = re.sub(r"\W+", "_", name).strip("_").lower()
        if not plain or plain[0].isdigit() or plain in named:
            plain = f"c{number}_{plain}".rstrip("_")
        try:
            database.execute(f"SELECT {plain} FROM (SELECT 1 AS {plain})")
        except sqlite3.OperationalError:  # It is one of SQL's own words, such as "order".
            plain += "_"
        named[plain] = column
    return named


def _refuse_misuse_of_text(sql: str, columns: dict[str, Column]) -> None:
    """SQLite would take "TBD" for 0 and "1,250" for 1, put 9 after 10, and say nothing."""
    for name, column in columns.items():
        odd = column.odd or next((value for value in column.values if isinstance(value, str)), "")
        misuses = [_SUMMED, *([_COMPARED] if column.odd else [])] if odd else []
        if any(re.search(misuse.format(name), sql, re.IGNORECASE) for misuse in misuses):
            raise ToolError(
                f"{name} {CANNOT_ADD} or compared, since not all of it is numbers written in one "
                f"way. It has {odd[:_LONGEST_VALUE]!r}. Leave such rows out, and CAST the rest."
            )


def _type(column: Column) -> str:
    return "REAL" if column.has_numbers else "TEXT COLLATE NOCASE"


def _description(columns: dict[str, Column]) -> Iterator[str]:
    yield f"Table data, {len(next(iter(columns.values())).values):,} rows. Columns:"
    for name, column in columns.items():
        counts = Counter(value for value in column.values if value is not None)
        shown = [
            repr(_tidy(value))[:_LONGEST_VALUE] for value, _ in counts.most_common(_VALUES_LISTED)
        ]
        if not counts:
            holds = "empty"
        elif len(counts) <= _VALUES_LISTED and len("".join(shown)) < 2 * _LONGEST_VALUE:
            holds = f"one of {', '.join(shown)}"
        elif column.has_numbers or re.match(r"'\d{4}-\d\d", shown[0]):
            holds = f"from {_tidy(min(counts))!r} to {_tidy(max(counts))!r}"[:_LONGEST_VALUE]
        else:
            holds = f"such as {', '.join(shown[:2])}"
        kind = "number" if column.has_numbers else "text"
        yield f"- {name} ({kind}): {holds}" + (column.note and f". It {column.note}")


def _tidy(value: Any) -> Any:
    """Without the noise that adding floats leaves, or the point after a whole number."""
    if isinstance(value, bytes):
        return value.hex()
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() else float(f"{value:.13g}")
