"""The tools of one attempt: what is offered, what is allowed, and what comes back."""

import json
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any

from pydantic import Field, ValidationError

from windag_desktop.errors import WindagError
from windag_desktop.processes.programs import OnOutput
from windag_desktop.records.spelling import suggest
from windag_desktop.secrets import masking
from windag_desktop.tools.builtin.files import file_tools
from windag_desktop.tools.builtin.rewriting import Seen
from windag_desktop.tools.builtin.shell import shell_tool
from windag_desktop.tools.builtin.table_query import table_tool
from windag_desktop.tools.builtin.web import Search, fetch_tool, search_tool
from windag_desktop.tools.grants import Allow, Grant
from windag_desktop.tools.tool import MAX_OUTPUT, Arguments, Tool, ToolError, ToolResult, ends, page
from windag_desktop.workspace.changes import Obstacle
from windag_desktop.workspace.reads import UNREPEATABLE, digest
from windag_desktop.workspace.transaction import Transaction

NOTE_ROOM = 400
ASKED = "tool:"
"""Starts the record of a read from outside the workspace, which only asking again can check."""
MemoryRead = Callable[[str], Awaitable[str | None]]
MemoryWrite = Callable[[str, str], Awaitable[object]]


class Recall(Arguments):
    key: str
    offset: int = Field(default=0, ge=0)


class Remember(Arguments):
    key: str = Field(min_length=1)
    value: str


class Toolbox:
    """The tools of one attempt. It checks grants, runs calls and bounds their results."""

    def __init__(
        self,
        tx: Transaction,
        *,
        allow: Allow,
        offered: Collection[Grant],
        memory_read: MemoryRead,
        memory_write: MemoryWrite,
        tools: Collection[str] | None = None,
        on_output: OnOutput | None = None,
        search: Search | None = None,
        allowed_hosts: Collection[str] = (),
        extra: Iterable[Tool] = (),
        max_output: int = MAX_OUTPUT,
        closing: AsyncExitStack | None = None,
        seen: Seen | None = None,
    ) -> None:
        """`offered` holds the grants that can be had at all; `allow` is asked at each use of one.

        `tools` is the agent's own list, where an MCP server's name stands for all of its tools.
        `closing` ends the commands that run in the background.
        """
        self.refused: set[Grant] = set()
        self.retrieved: set[str] = set()
        """The URLs that were really fetched, or that a search returned."""
        self._tx = tx
        self._allow, self._offered, self._limit = allow, {None, *offered}, max_output
        every = [
            *file_tools(tx, max_output, seen or Seen()),
            table_tool(tx, max_output),
            shell_tool(tx, max_output, on_output, closing),
            *([search_tool(search, self.retrieved)] if search else []),
            fetch_tool(allowed_hosts, self.retrieved, max_output),
            *_memory_tools(memory_read, memory_write, max_output),
            *extra,
        ]
        self._tools = {
            tool.name: tool
            for tool in every
            if tools is None or tool.name in tools or tool.server in tools
        }

    @property
    def names(self) -> list[str]:
        return [name for name, tool in self._tools.items() if tool.grant in self._offered]

    @property
    def specs(self) -> list[dict[str, Any]]:
        return [self._tools[name].spec for name in self.names]

    def reaches_outside(self, name: str) -> bool:
        """Whether a call may have effects that the attempt's transaction does not hold."""
        tool = self._tools.get(name)
        return tool is not None and tool.outside and tool.grant in self._offered

    def only_reads(self, name: str) -> bool:
        return name in self._tools and self._tools[name].only_reads

    async def call(self, name: str, arguments: str) -> ToolResult:
        """The result, or the error, with bounded text. Only Obstacle is raised."""
        try:
            result = await self._call(name, arguments)
        except Obstacle:
            raise
        except WindagError as error:
            result = ToolResult(f"Error: {error}", ok=False)
        result = ToolResult(result) if isinstance(result, str) else result
        # A name or a byte that is not Unicode could be neither stored nor sent.
        text = ends(masking.mask(result.text), self._limit + NOTE_ROOM)
        text = text.encode(errors="replace").decode()
        if (tool := self._tools.get(name)) and (tool.server or tool.grant is Grant.WEB):
            asked = ASKED + json.dumps([name, arguments, self._limit])
            self._tx.reads[UNREPEATABLE if tool.outside else asked] = digest([text])
        return replace(result, text=text)

    async def _call(self, name: str, arguments: str) -> str | ToolResult:
        if (tool := self._tools.get(name)) is None:
            hint = (
                suggest(name, self.names) or f" The tools are: {', '.join(self.names) or 'none'}."
            )
            raise ToolError(f'There is no tool "{name}" here.{hint}')
        if tool.grant and tool.grant not in self._offered:
            raise self._refusal(name, tool.grant)
        parsed = _parse(tool, arguments)
        if tool.grant and not await self._allow(tool.grant, tool.detail(parsed)):
            raise self._refusal(name, tool.grant)
        return await tool.run(parsed)

    def _refusal(self, name: str, grant: Grant) -> ToolError:
        self.refused.add(grant)
        return ToolError(f'Refused: {name} needs the "{grant}" grant, which was not given.')


def _parse(tool: Tool, arguments: str) -> Any:
    try:
        # Models often put real line breaks in strings.
        fields = json.loads(arguments.strip() or "{}", strict=False)
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The arguments are not valid JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise ToolError("The arguments must be a JSON object.")
    if isinstance(tool.parameters, dict):
        return fields
    try:
        return tool.parameters.model_validate(fields)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        takes = ", ".join(tool.parameters.model_fields)
        raise ToolError(f"{faults}. {tool.name} takes {takes}.") from None


def _memory_tools(read: MemoryRead, write: MemoryWrite, limit: int) -> list[Tool]:
    async def memory_read(call: Recall) -> str:
        if (value := await read(call.key)) is None:
            raise ToolError(f'Nothing is stored under "{call.key}".')
        return page(value, call.offset, limit)

    async def memory_write(call: Remember) -> str:
        await write(call.key, call.value)
        return f'Stored "{call.key}".'

    return [
        Tool(
            "memory_read",
            "Read a task's output by its title, or a note.",
            Recall,
            memory_read,
            only_reads=True,
        ),
        Tool("memory_write", "Store a note for other tasks.", Remember, memory_write),
    ]
