"""Reads CSV, JSON and log files as rows, and writes rows as CSV or JSON."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import median_high
from typing import Any

from windag_desktop.documents.kinds import WORKBOOKS, suffix_of
from windag_desktop.errors import DocumentError

Row = dict[str, Any]

LINE = "line"
"""The column that holds the whole line, in a file that has no columns of its own."""
DELIMITED = (".csv", ".tsv")
JSON_LINES = (".jsonl", ".ndjson")

_ROWS_SAMPLED = 50
_MOST_LOG_COLUMNS = 24
_WEB_REQUEST = re.compile(
    r'(?P<ip>\S+) \S+ \S+ \[(?P<time>[^\]]+)\] "(?P<method>\S+) (?P<path>\S+)[^"]*" '
    r"(?P<status>\d{3}) (?P<bytes>\S+)"
)
_LOG_START = re.compile(
    r"\[?(?:(?P<date>\d{4}-\d\d-\d\d)[T ]?)?(?P<time>\d\d:\d\d:\d\d)?[.,\d]*(?:Z|[+-][\d:]{4,5})?"
    r"[\] |-]*\[?(?:(?P<level>TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|CRITICAL|FATAL)\b)?"
    r"[\]: |-]*(?:\[(?P<source>[^\]]+)\]:?|(?P<source_>[\w.-]+):(?= ))? *(?P<message>.*)"
)
_PAIR = re.compile(r'\b([A-Za-z_]\w{0,40})=("[^"]*"|[^\s,;]*)')
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")
_CENTS = re.compile(r"-?\d[\d.,]*[.,]\d\d")
_FIGURE = re.compile(r"[-+(]?[^\w\s]?\s?-?\d[\d.,' ]*[^\w\s]?")
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d\s.,()-]*$)")


@dataclass(frozen=True, slots=True)
class Table:
    columns: list[str]
    rows: list[Row]
    """Cells are as the file has them. A row may lack some of the columns."""
    decimal_comma: bool = False
    """Whether 1,234 is nearer to one than to a thousand, where nothing else tells."""

    @classmethod
    def of(cls, rows: list[Row]) -> "Table":
        return cls(list(dict.fromkeys(name for row in rows for name in row)), rows)


def read_table(path: str, text: str) -> Table:
    """`text` is from `table_text`. Any other kind of file has a row for each line with text."""
    suffix = suffix_of(path)
    try:
        if suffix in (*DELIMITED, *WORKBOOKS):
            return _delimited(text)
        if suffix == ".json":
            return _records(_first_list(json.loads(text)))
        lines = [line for line in text.split("\n") if line.strip()]
        if suffix in JSON_LINES:
            return _records(list(map(json.loads, lines)))
    except (ValueError, csv.Error, RecursionError) as error:
        raise DocumentError(f"{path} cannot be read as a table: {error}") from None
    return Table.of([{LINE: line} for line in lines])


def with_log_fields(table: Table) -> Table:
    """Plain lines, with whatever fields they are seen to have."""
    if table.columns != [LINE]:
        return table
    with suppress(ValueError, RecursionError):
        if all(row[LINE].startswith("{") for row in table.rows):
            return _records([json.loads(row[LINE]) for row in table.rows])
    rows = [_log_fields(row[LINE]) | row for row in table.rows]
    usual = dict(Counter(name for row in rows for name in row).most_common(_MOST_LOG_COLUMNS))
    return Table([name for name in usual if name != LINE] + [LINE], rows)


def _log_fields(line: str) -> Row:
    match = _WEB_REQUEST.match(line) or _LOG_START.match(line)
    found = match.groupdict() if match else {}
    fields = {name.rstrip("_"): value for name, value in found.items() if value}
    if fields.get("message") == line:
        fields = {}
    return fields | {name.lower(): value.strip('"') for name, value in _PAIR.findall(line)}


def delimiter_of(text: str) -> str:
    def regularity(delimiter: str) -> tuple[int, int]:
        sample = islice(_lines(text, delimiter), _ROWS_SAMPLED)
        widths = Counter(len(cells) for _, cells in sample)
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 1))

    return max(",;\t|", key=regularity)


def _lines(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    return ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))


def _delimited(text: str) -> Table:
    text = unfenced(text)
    if stated := re.match(r"sep=(.)\n", text):  # Excel's own way to name the delimiter.
        text = text[stated.end() - 1 :]
    delimiter = stated[1] if stated else delimiter_of(text)
    lines = [(number, [*map(str.strip, cells)]) for number, cells in _lines(text, delimiter)]
    if not lines:
        return Table([], [])
    lines = lines[_header_at(lines[:_ROWS_SAMPLED]) :]
    names, length = _header([cells for _, cells in lines[:_ROWS_SAMPLED]])
    columns, rows = _distinct(names), []
    for number, cells in lines[length:]:
        if any(cells[len(columns) :]):
            raise ValueError(f"line {number} has {len(cells)} cells, under {len(columns)} names.")
        if not length or cells != lines[0][1]:
            rows.append(dict(zip(columns, cells, strict=False)))
    named = zip(columns, names, strict=True)
    kept = [name for name, head in named if head or any(row.get(name) for row in rows)]
    if kept != columns:
        rows = [{name: row[name] for name in kept if name in row} for row in rows]
    return Table(kept, rows, decimal_comma=delimiter == ";")


def unfenced(text: str) -> str:
    """A table as it is copied from a chat."""
    return fenced[1] if (fenced := re.fullmatch(r"(?s)\s*```\w*\n(.*\n)```\s*", text)) else text


def _header_at(lines: list[tuple[int, list[str]]]) -> int:
    """Titles and facts above a table are far narrower than it, or labelled, or set apart."""
    filled = [sum(map(bool, cells)) for _, cells in lines]
    usual = median_high([count for count in filled if count > 1] or [1])
    for at, ((number, cells), (following, _)) in enumerate(pairwise(lines)):
        is_aside = cells[0].endswith(":") or following > number + 1
        if not (filled[at] < usual and (is_aside or 2 * filled[at] <= usual)):
            return at
    return len(lines) - 1


def _header(lines: list[list[str]]) -> tuple[list[str], int]:
    """The columns' names, and how many of the first lines they take: none, one or two."""
    first, below = lines[0], lines[1:]

    def holds(pattern: re.Pattern[str], column: int, rows: list[list[str]]) -> bool:
        cells = [row[column] for row in rows if any(row[column : column + 1])]
        return bool(cells) and all(map(pattern.fullmatch, cells))

    for column, name in enumerate(first):
        if any(kind.fullmatch(name) and holds(kind, column, below) for kind in (_DATE, _CENTS)):
            return [""] * max(map(len, lines)), 0
    second = below[0] if below else []
    # A second line that has only words over figures gives their units, or the rest of their names.
    own = [n for n, cell in enumerate(second) if cell and first[n : n + 1] != [cell]]
    is_heading = (
        n and holds(_FIGURE, n, below[1:]) and not _FIGURE.fullmatch(second[n]) for n in own
    )
    if not own or len(own) == len(second) or not all(is_heading) or len(second) > len(first):
        return first, 1
    if all(first[n] for n in own):
        return first, 2
    spread = [next(filter(None, first[n::-1]), "") for n in range(len(first))]
    return [
        f"{spread[n]} {second[n]}".strip() if n in own else name for n, name in enumerate(first)
    ], 2


def _distinct(names: list[str]) -> list[str]:
    seen: dict[str, str] = {}
    for number, name in enumerate(names, 1):
        name = name if name and name.casefold() not in seen else f"{name or 'column'}_{number}"
        seen[name.casefold()] = name
    return list(seen.values())


def _first_list(value: Any) -> list[Any]:
    lists = [v for v in value.values() if isinstance(v, list)] if isinstance(value, dict) else []
    if len(lists) == 1:
        return lists[0]
    if not isinstance(value, list):
        raise ValueError("it is not one list of records.")
    return value


def _records(values: list[Any]) -> Table:
    return Table.of([value if isinstance(value, dict) else {"value": value} for value in values])


def write_table(path: str, rows: Sequence[Row], columns: Sequence[str]) -> str:
    suffix = suffix_of(path)
    records = [{name: row.get(name) for name in columns} for row in rows]
    if suffix == ".json":
        return json.dumps(records, ensure_ascii=False, indent=2) + "\n"
    if suffix in JSON_LINES:
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    lines: list[list[Any]] = [list(columns), *(list(record.values()) for record in records)]
    if suffix not in DELIMITED:
        lines.insert(1, ["---"] * len(columns))
        return "".join(f"| {' | '.join(map(_markdown_cell, line))} |\n" for line in lines)
    writer = csv.writer(out := io.StringIO(), delimiter="\t" if suffix == ".tsv" else ",")
    writer.writerows(map(_spreadsheet_cell, line) for line in lines)
    return out.getvalue()


def cell_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _markdown_cell(value: Any) -> str:
    return " ".join(cell_text(value).split()).replace("|", r"\|")


def _spreadsheet_cell(value: Any) -> str:
    """A spreadsheet would run text that begins like a formula."""
    text = cell_text(value)
    return f"'{text}" if isinstance(value, str) and _FORMULA.match(text) else text
