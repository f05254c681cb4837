"""Writes a document in its real format, or changes one in place.

It waits for other processes, so none of it is for the event loop.
"""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from windag_desktop.documents.cache import MAX_SECONDS
from windag_desktop.documents.formats import sheet_edits, word_edits, word_writer, writers
from windag_desktop.documents.formats.packages import SEAL
from windag_desktop.documents.kinds import BY_SUFFIX, Kind, kind_of, suffix_of
from windag_desktop.documents.reading import blamed
from windag_desktop.documents.tables import (
    Row,
    Table,
    cell_text,
    delimiter_of,
    unfenced,
    write_table,
)
from windag_desktop.errors import DocumentError
from windag_desktop.processes.confinement import confined

WRITTEN = (".docx", ".xlsx", ".pdf")
_IN_PLACE = {".docx": "Change it with file_edit", ".xlsx": "Change it with sheet_edit"}

Grid = list[list[Any]]


def from_text(path: str, text: str) -> bytes:
    """A Word file or a PDF from Markdown. A workbook from Markdown tables, CSV or JSON records."""
    suffix = suffix_of(path)
    with blamed(path, BY_SUFFIX[suffix], "write"):
        if suffix == ".xlsx":
            return confined(MAX_SECONDS, writers.workbook, _sheets_in(unfenced(text)))
        return confined(MAX_SECONDS, word_writer.write if suffix == ".docx" else writers.pdf, text)


def from_rows(path: str, rows: Sequence[Row], columns: Sequence[str]) -> bytes:
    """A table in the format that the path names, which may be one of text."""
    if (suffix := suffix_of(path)) == ".xlsx":
        with blamed(path, Kind.WORKBOOK, "write"):
            return confined(MAX_SECONDS, writers.workbook, [("", _grid(rows, columns))])
    text = write_table(path, rows, columns)
    return from_text(path, text) if suffix in WRITTEN else text.encode(errors="replace")


def check_replaceable(path: str, old: bytes | None) -> None:
    """Refuse to make afresh a document that has more to it than we could have written."""
    if old and kind_of(path, old) and not old.endswith(SEAL):
        instead = _IN_PLACE.get(suffix_of(path), "Move it away")
        raise DocumentError(
            f"{path} was made or saved by another program, and writing it afresh would lose its "
            f"layout. {instead}, or write to a new name."
        )


def with_text_replaced(path: str, data: bytes, old: str, new: str, *, everywhere: bool) -> bytes:
    with blamed(path, Kind.WORD, "change"):
        return confined(MAX_SECONDS, word_edits.replace, data, old, new, everywhere)


def with_cells(
    path: str, data: bytes, sheet: str, values: Mapping[str, sheet_edits.Value]
) -> bytes:
    if suffix_of(path) not in (".xlsx", ".xlsm") or not kind_of(path, data):
        raise DocumentError(f"{path} is not an .xlsx or .xlsm file, so it has no cells to set.")
    with blamed(path, Kind.WORKBOOK, "change"):
        return confined(MAX_SECONDS, sheet_edits.set_cells, data, sheet, dict(values))


def _grid(rows: Sequence[Row], columns: Sequence[str]) -> Grid:
    def cell(value: Any) -> Any:
        return cell_text(value) if isinstance(value, list | dict) else value

    return [list(columns), *([cell(row.get(name)) for name in columns] for row in rows)]


def _sheets_in(text: str) -> list[tuple[str, Grid]]:
    with suppress(ValueError, RecursionError):
        records = json.loads(text)
        if isinstance(records, list) and all(isinstance(each, dict) for each in records):
            return [("", _grid(records, Table.of(records).columns))]
    if tables := list(_markdown_sheets(text)):
        return tables
    try:
        return [("", list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter_of(text))))]
    except csv.Error as error:
        raise DocumentError(f"That cannot be read as CSV: {error}.") from None


def _markdown_sheets(text: str) -> Iterator[tuple[str, Grid]]:
    """A sheet for each table, named by the heading before it. Other text goes to one of notes."""
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    def words(node: SyntaxTreeNode) -> str:
        return "".join(each.content or " " for each in node.walk() if not each.children).strip()

    blocks = SyntaxTreeNode(MarkdownIt("zero").enable(["table", "heading", "escape"]).parse(text))
    name, notes, has_table = "", [], False
    for block in blocks.children:
        if block.type == "table":
            rows = (row for row in block.walk() if row.type == "tr")
            yield name, [[words(cell).replace("**", "") for cell in row.children] for row in rows]
            name, has_table = "", True
        elif block.type == "heading":
            notes += [[name]] if name else []
            name = words(block)
        else:
            notes.append([words(block)])
    notes += [[name]] if name else []
    if has_table and notes:
        yield "Notes", [["Notes"], *notes]
