"""The tools that read, write and search an attempt's files."""

import asyncio
import re
from functools import partial
from itertools import groupby, takewhile
from operator import eq

from pydantic import ConfigDict, Field

from windag_desktop.documents import reading, seeing, writing
from windag_desktop.documents.document import mark_before, place_of
from windag_desktop.documents.kinds import Kind, kind_of
from windag_desktop.documents.tables import Table, read_table
from windag_desktop.errors import DocumentError
from windag_desktop.secrets import masking
from windag_desktop.tools.builtin import rewriting
from windag_desktop.tools.context import ToolContext
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import Arguments, ToolError, ToolResult, page, tool
from windag_desktop.workspace.disk import MAX_TRACKED_BYTES
from windag_desktop.workspace.transaction import Replaced, Transaction
from windag_desktop.workspace.view import MAX_LINE, MAX_MATCHES, Match

_MOST_FILES_WITH_CONTEXT = 50


class Path(Arguments):
    path: str


class Read(Path):
    start_line: int = Field(default=0, ge=0)
    end_line: int = Field(default=0, ge=0)
    pages: str = Field(default="", description="Such as 3-5.")
    as_page: bool = Field(default=False, description="For HTML: its text, and not its source.")
    offset: int = Field(default=0, ge=0)


class Move(Path):
    new_path: str


class Write(Path):
    content: str


class Replace(Path):
    old_string: str = Field(min_length=1)
    new_string: str
    replace_all: bool = False


class SetCells(Path):
    model_config = ConfigDict(coerce_numbers_to_str=False)

    cells: dict[str, str | float | bool | None] = Field(min_length=1)
    sheet: str = ""


class Glob(Arguments):
    pattern: str
    offset: int = Field(default=0, ge=0)


class Grep(Arguments):
    pattern: str
    path: str = Field(default="**", description="A file, folder or glob.")
    context: int = Field(default=0, ge=0, le=50, description="Lines before and after.")
    offset: int = Field(default=0, ge=0)


def _what_it_writes(call: Path) -> str:
    """The path, and below it the change as the lines of a diff."""
    match call:
        case Move():
            return f"{call.path} → {call.new_path}"
        case Write():
            lines = changed_lines("", call.content)
        case Replace():
            lines = changed_lines(call.old_string, call.new_string)
        case SetCells():
            lines = [f"+{address}: {value}" for address, value in call.cells.items()]
        case _:
            return f"{call.path} (to be deleted)"
    return "\n".join([call.path, *lines])


def changed_lines(old: str, new: str) -> list[str]:
    """The lines of both texts, each after a plus, a minus or a space. Only the ends match up."""
    before, after = old.splitlines(), new.splitlines()
    start = _alike(before, after)
    end = _alike(before[start:][::-1], after[start:][::-1])
    parts = (
        (" ", before[:start]),
        ("-", before[start : len(before) - end]),
        ("+", after[start : len(after) - end]),
        (" ", after[len(after) - end :]),
    )
    return [sign + line for sign, lines in parts for line in lines]


def _alike(one: list[str], other: list[str]) -> int:
    """How many lines both begin with."""
    return sum(takewhile(bool, map(eq, one, other)))


_reader = partial(tool, only_reads=True)
_writer = partial(tool, grant=Grant.WRITE, detail=_what_it_writes)


@_reader(
    "Read a file: text, PDF, Word, Excel, PowerPoint, mail or a picture. "
    "Give start_line and end_line for numbered lines."
)
async def file_read(context: ToolContext, call: Read) -> ToolResult:
    data = await context.files.read(call.path)
    return await asyncio.to_thread(_read, context, call, data)


@_writer("Create or replace a file. A .docx or .pdf is made from Markdown, an .xlsx from CSV.")
async def file_write(context: ToolContext, call: Write) -> str:
    unread = ""

    def content(old: Replaced) -> bytes:
        nonlocal unread
        data, unread = rewriting.rewritten(call.path, old, call.content, context.seen)
        return data

    await context.files.rewrite(call.path, content)
    warning = "\nYou had not read it. Put back whatever is still needed of what it held:\n"
    return f"Wrote {call.path}.{unread and warning}{unread}"


@_writer(
    "Replace old_string, which must occur exactly once in a text or Word file, with new_string."
)
async def file_edit(context: ToolContext, call: Replace) -> str:
    await context.files.write(call.path, lambda old: _edited(_existing(call, old), call))
    return f"Edited {call.path}."


@_writer('Set cells of an Excel file, as in {"B2": 40}. All else in it is kept.')
async def sheet_edit(context: ToolContext, call: SetCells) -> str:
    cells = {a: masking.unmask(v, "") if isinstance(v, str) else v for a, v in call.cells.items()}
    await context.files.write(
        call.path,
        lambda old: writing.with_cells(call.path, _existing(call, old), call.sheet, cells),
    )
    return f"Edited {call.path}. Any formulas are worked out again when it is next opened."


@_writer("Move or rename a file.")
async def file_move(context: ToolContext, call: Move) -> str:
    await context.files.move(call.path, call.new_path)
    return f"Moved {call.path} to {call.new_path}."


@_writer("Delete a file.")
async def file_delete(context: ToolContext, call: Path) -> str:
    await context.files.move(call.path, None)
    return f"Deleted {call.path}."


@_reader("List the files that match a pattern, such as src/**/*.py.")
async def glob(context: ToolContext, call: Glob) -> str:
    names = "\n".join(await context.files.glob(call.pattern))
    return page(names, call.offset, context.limit) or "No files match."


@_reader("Find the lines that match a regular expression.")
async def grep(context: ToolContext, call: Grep) -> str:
    matches = await context.files.grep(call.pattern, call.path)
    if not matches and call.path != "**" and not await context.files.exists(call.path):
        raise ToolError(f"There is no file or folder {call.path}.")
    lines = [f"{path}:{line}: {text}" for path, line, text in matches]
    if call.context:
        lines = await _with_context(context.files, matches, call.context)
    if len(matches) == MAX_MATCHES:
        lines.append(f"[Stopped at {MAX_MATCHES} matches. Narrow the pattern or the path.]")
    return page("\n".join(lines), call.offset, context.limit) or "No matches."


async def read_text(tx: Transaction, path: str) -> str:
    return await asyncio.to_thread(text_of, path, await tx.read(path))


def text_of(path: str, data: bytes) -> str:
    """What a file says. It is not for the event loop."""
    document = reading.read(path, data)
    if not document.has_words:
        raise DocumentError(f"{path} is a scan or a picture, with no text.")
    return document.text


async def read_rows(tx: Transaction, path: str, sheet: str | None = None) -> Table:
    data = await tx.read(path)
    return await asyncio.to_thread(lambda: read_table(path, reading.table_text(path, data, sheet)))


def _read(context: ToolContext, call: Read, data: bytes) -> ToolResult:
    """Keys are masked before the text is cut into pages, which could leave half of one."""
    document = reading.read(call.path, data, as_page=call.as_page)
    text, asked = masking.mask(document.text), _page_numbers(call.pages)
    if asked:
        text = _pages(text, asked)
    if call.start_line or call.end_line:
        text = _numbered(text, call.start_line or 1, call.end_line)
    part = page(text, call.offset, context.limit)
    if call.offset and (mark := mark_before(text, call.offset)) and not part.startswith(mark):
        part = f"[Still {place_of(mark)}]\n{part}"
    also = asked if kind_of(call.path, data) is Kind.PDF else ()
    shown = seeing.show(
        call.path,
        data,
        document,
        sees=context.sees,
        part=part,
        most=context.most_pictures,
        also=also,
    )
    notes = [f"[{shown.gap}]"] if shown.gap else []
    notes += [rewriting.encoding_note(document.encoding)] if document.encoding else []
    return ToolResult(
        "\n".join([shown.text, *notes]) or "[The file is empty.]",
        pictures=shown.pictures,
        warning="" if context.sees or seeing.has_ocr() else shown.gap,
    )


def _page_numbers(written: str) -> range:
    if not written:
        return range(0)
    if not (span := re.fullmatch(r"\s*(\d{1,6})\s*(?:[-–]\s*(\d{1,6})\s*)?", written)):
        raise ToolError("pages is a number, or a span such as 3-5.")
    return range(int(span[1]), max(int(span[2] or 0), int(span[1])) + 1)


def _pages(text: str, numbers: range) -> str:
    parts = re.split(r"(?m)^(?=\[(?:Page|Slide) \d+\]$)", text)[1:]
    if not (chosen := parts[max(numbers.start - 1, 0) : numbers.stop - 1]):
        raise ToolError(
            f"It has {len(parts)} pages." if parts else "It has no pages. Read it whole."
        )
    return "".join(chosen).rstrip()


def _existing(call: Path, content: bytes | None) -> bytes:
    if content is None:
        raise ToolError(f"There is no file {call.path}. Create it with file_write.")
    return content


def _numbered(text: str, first: int, last: int) -> str:
    lines = text.removesuffix("\n").split("\n")
    if first > len(lines):
        raise ToolError(f"start_line is past the end: there are {len(lines)} lines.")
    if last and last < first:
        raise ToolError("end_line is before start_line.")
    chosen = enumerate(lines[first - 1 : last or None], first)
    return "\n".join(f"{number}\t{line}" for number, line in chosen)


async def _with_context(tx: Transaction, matches: list[Match], context: int) -> list[str]:
    """As grep prints it: a colon after the number of a line that matches, else a dash."""
    shown: list[str] = []
    for count, (path, group) in enumerate(groupby(matches, lambda match: match.path)):
        hits = {match.line: match.text for match in group}
        has_context = count < _MOST_FILES_WITH_CONTEXT and 0 not in hits
        lines = (await read_text(tx, path)).removesuffix("\n").split("\n") if has_context else []
        near = {n for hit in hits for n in range(hit - context, hit + context + 1)}
        for number in sorted({n for n in near if 0 < n <= len(lines)} | hits.keys()):
            if shown and (number == 1 or number - 1 not in near):
                shown.append("--")
            text = f": {hits[number]}" if number in hits else f"- {lines[number - 1][:MAX_LINE]}"
            shown.append(f"{path}:{number}{text}")
    return shown


def _edited(old: bytes, call: Replace) -> bytes:
    if kind_of(call.path, old) is Kind.WORD:
        whole = reading.read(call.path, old).text
        found, put = (masking.unmask(each, whole) for each in (call.old_string, call.new_string))
        return writing.with_text_replaced(call.path, old, found, put, everywhere=call.replace_all)
    text = rewriting.editable(call.path, old)
    found, put = (masking.unmask(each, text.plain) for each in (call.old_string, call.new_string))
    # The model was shown plain line feeds, whatever each line really ends in.
    wanted = re.compile(r"\r?\n".join(map(re.escape, re.split(r"\r?\n", found))))
    count = len(wanted.findall(text.exact))
    if count == 0:
        raise ToolError(f"old_string is not in {call.path}. Read the file and copy it exactly.")
    if count > 1 and not call.replace_all:
        raise ToolError(
            f"old_string occurs {count} times in {call.path}. "
            "Include more of the text around it, or set replace_all."
        )
    new = text.with_endings(put)
    if count * (len(new) - len(found)) > MAX_TRACKED_BYTES:
        raise ToolError(f"{call.path} would be over {MAX_TRACKED_BYTES // 2**20} MB.")
    return text.encode(wanted.sub(lambda _: new, text.exact))
