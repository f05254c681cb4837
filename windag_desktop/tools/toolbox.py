"""The tools of one attempt: what is offered, what is allowed, and what comes back."""

import asyncio
import json
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from windag_desktop.documents import seeing
from windag_desktop.errors import WindagError
from windag_desktop.records.spelling import suggest
from windag_desktop.secrets import masking
from windag_desktop.tools.builtin.registry import BUILT_IN
from windag_desktop.tools.builtin.scanning import file_scan
from windag_desktop.tools.builtin.web import web_search
from windag_desktop.tools.context import ToolContext
from windag_desktop.tools.grants import Allow, Grant
from windag_desktop.tools.tool import Tool, ToolError, ToolResult, ends
from windag_desktop.workspace.changes import Obstacle
from windag_desktop.workspace.reads import UNREPEATABLE, digest

NOTE_ROOM = 400
ASKED = "tool:"
"""Starts the record of a read from outside the workspace, which only asking again can check."""


class Toolbox:
    """The tools of one attempt. It checks grants, runs calls and bounds their results."""

    def __init__(
        self,
        context: ToolContext,
        *,
        allow: Allow,
        offered: Collection[Grant],
        tools: Collection[str] | None = None,
        extra: Iterable[Tool] = (),
    ) -> None:
        """`offered` holds the grants that can be had at all; `allow` is asked at each use of one.

        `tools` is the agent's own list, where an MCP server's name stands for all of its tools.
        """
        self.context = context
        self.refused: set[Grant] = set()
        self._allow, self._offered = allow, {None, *offered}
        self._tools = {
            tool.name: tool
            for tool in (*BUILT_IN.values(), *extra)
            if tools is None or tool.name in tools or tool.server in tools
            if context.search or tool is not web_search
            if context.read_in_parts or tool is not file_scan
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
        # A name or a byte that is not Unicode could be neither stored nor sent.
        text = ends(masking.mask(result.text), self.context.limit + NOTE_ROOM)
        text = text.encode(errors="replace").decode()
        if (tool := self._tools.get(name)) and tool.remote:
            asked = ASKED + json.dumps([name, arguments, self.context.limit])
            self.context.files.reads[UNREPEATABLE if tool.outside else asked] = digest([text])
        return replace(result, text=text)

    async def _call(self, name: str, arguments: str) -> ToolResult:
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
        result = await tool.run(self.context, parsed)
        return ToolResult(result) if isinstance(result, str) else await self._shown(result)

    async def _shown(self, result: ToolResult) -> ToolResult:
        """The result with its pictures stored, or for a model that cannot see put into words."""
        if not result.pictures:
            return result
        if self.context.sees:
            await self.context.keep(result.pictures)
            return result
        own = {picture.name: picture for picture in result.pictures}
        return ToolResult(await asyncio.to_thread(seeing.in_words, result.text, own.get), result.ok)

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
