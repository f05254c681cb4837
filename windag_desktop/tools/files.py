"""The tools that read, write and search an attempt's files."""

import asyncio
import re

from pydantic import Field

from windag_desktop.tools.documents import document_text
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import Arguments, Tool, ToolError, page
from windag_desktop.workspace.disk import MAX_TRACKED_BYTES
from windag_desktop.workspace.text import Text
from windag_desktop.workspace.transaction import Transaction
from windag_desktop.workspace.view import MAX_MATCHES


class Read(Arguments):
    path: str
    offset: int = Field(default=0, ge=0)


class Write(Arguments):
    path: str
    content: str


class Replace(Arguments):
    path: str
    old_string: str = Field(min_length=1)
    new_string: str
    replace_all: bool = False


class Glob(Arguments):
    pattern: str
    offset: int = Field(default=0, ge=0)


class Grep(Arguments):
    pattern: str
    path: str = Field(default="**", description="A file, folder or glob.")
    offset: int = Field(default=0, ge=0)


def file_tools(tx: Transaction, limit: int) -> list[Tool]:
    async def file_read(call: Read) -> str:
        text = await asyncio.to_thread(_readable, call.path, await tx.read(call.path))
        return page(text, call.offset, limit) or "[The file is empty.]"

    async def file_write(call: Write) -> str:
        await tx.write(
            call.path, lambda old: (Text.of(old or b"") or Text()).rewritten(call.content)
        )
        return f"Wrote {call.path}."

    async def file_edit(call: Replace) -> str:
        await tx.write(call.path, lambda old: _edited(old, call))
        return f"Edited {call.path}."

    async def glob(call: Glob) -> str:
        return page("\n".join(await tx.glob(call.pattern)), call.offset, limit) or "No files match."

    async def grep(call: Grep) -> str:
        matches = await tx.grep(call.pattern, call.path)
        lines = [f"{path}:{line}: {text}" for path, line, text in matches]
        if len(matches) == MAX_MATCHES:
            lines.append(f"[Stopped at {MAX_MATCHES} matches. Narrow the pattern or the path.]")
        return page("\n".join(lines), call.offset, limit) or "No matches."

    def path_of(call: Write | Replace) -> str:
        return call.path

    edit = "Replace old_string, which must occur exactly once in the file, with new_string."
    return [
        Tool("file_read", "Read a text, PDF or Word file, by its relative path.", Read, file_read),
        Tool("file_write", "Create or replace a file.", Write, file_write, Grant.WRITE, path_of),
        Tool("file_edit", edit, Replace, file_edit, Grant.WRITE, path_of),
        Tool("glob", "List the files that match a pattern, such as src/**/*.py.", Glob, glob),
        Tool("grep", "Find the lines that match a regular expression.", Grep, grep),
    ]


def _readable(path: str, data: bytes) -> str:
    if (text := document_text(path, data)) is not None:
        return text
    if (found := Text.of(data)) is None:
        raise ToolError(f"{path} is a binary file of {len(data):,} bytes, with no text to read.")
    return found.plain


def _edited(old: bytes | None, call: Replace) -> bytes:
    if old is None:
        raise ToolError(f"There is no file {call.path}. Create it with file_write.")
    if old.startswith(b"%PDF-") or (text := Text.of(old)) is None:
        raise ToolError(f"{call.path} is not a text file, so it cannot be edited.")
    # The model was shown plain line feeds, whatever each line really ends in.
    wanted = re.compile(r"\r?\n".join(map(re.escape, re.split(r"\r?\n", call.old_string))))
    count = len(wanted.findall(text.exact))
    if count == 0:
        raise ToolError(f"old_string is not in {call.path}. Read the file and copy it exactly.")
    if count > 1 and not call.replace_all:
        raise ToolError(
            f"old_string occurs {count} times in {call.path}. "
            "Include more of the text around it, or set replace_all."
        )
    new = text.with_endings(call.new_string)
    if count * (len(new) - len(call.old_string)) > MAX_TRACKED_BYTES:
        raise ToolError(f"{call.path} would be over {MAX_TRACKED_BYTES // 2**20} MB.")
    return text.encode(wanted.sub(lambda _: new, text.exact))
