"""The `file_scan` tool, for a document that is too long to read in one conversation."""

import asyncio

from windag_desktop.documents import reading, seeing
from windag_desktop.secrets import masking
from windag_desktop.tools.context import ToolContext
from windag_desktop.tools.tool import Arguments, ToolResult, tool


class Scan(Arguments):
    path: str
    question: str


@tool("Have all of a very long file read in parts, and get notes on what bears on a question.")
async def file_scan(context: ToolContext, call: Scan) -> ToolResult:
    assert context.read_in_parts, "It is offered only where a model can do the reading."
    data = await context.files.read(call.path)
    document = await asyncio.to_thread(reading.read, call.path, data, as_page=True)
    shown = await asyncio.to_thread(seeing.show, call.path, data, document, sees=context.sees)
    await context.keep(shown.pictures)
    notes = await context.read_in_parts(masking.mask(shown.text), call.question)
    gaps = " ".join(filter(None, [*document.gaps, shown.gap]))
    return ToolResult(notes + (gaps and f"\n[{gaps}]"), warning=gaps)
