"""Connects a run to MCP servers, and offers their tools as `server__tool`."""

import asyncio
import base64
import hashlib
import json
import math
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from windag_desktop.documents import seeing
from windag_desktop.documents.pictures import Picture
from windag_desktop.errors import WindagError
from windag_desktop.plan.model import McpServer
from windag_desktop.processes.programs import Transcript
from windag_desktop.tools.context import ToolContext
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import Tool, ToolError, ToolResult
from windag_desktop.tools.variables import command_line, conceal, expand

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult
    from mcp.types import Tool as Listed

CONNECT_SECONDS = 60.0
CALL_SECONDS = 600.0
MAX_TOOLS = 500
MAX_NAME = 64


@dataclass
class Connected:
    tools: list[Tool] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def describe(server: McpServer) -> str:
    """All that connecting would run or send, for asking the user first."""
    if server.url:
        return "\n".join([server.url, *(f"{k}: {v}" for k, v in server.headers.items())])
    return command_line(server.env, server.command or "", *server.args)


@asynccontextmanager
async def connect(servers: Mapping[str, McpServer], folder: Path) -> AsyncIterator[Connected]:
    """Starts programs in `folder` without asking. A server that fails becomes a warning."""
    connected, leave = Connected(), asyncio.Event()
    if not servers:
        yield connected
        return
    await asyncio.to_thread(import_module, "mcp")
    loop = asyncio.get_running_loop()
    ready: dict[str, asyncio.Future[list[Tool] | str]] = {n: loop.create_future() for n in servers}
    # The SDK's connections must end in the task that began them, and may cancel that task.
    holders = {
        name: asyncio.create_task(_hold(name, server, folder, ready[name], leave))
        for name, server in servers.items()
    }
    try:
        await asyncio.wait(ready.values())
        for name, outcome in ready.items():
            if isinstance(tools := outcome.result(), str):
                connected.warnings.append(f'The MCP server "{name}" is not available: {tools}')
            else:
                connected.tools += tools
        yield connected
    finally:
        leave.set()
        for name, holder in holders.items():
            if not ready[name].done():
                holder.cancel()
        await asyncio.wait(holders.values())


async def _hold(
    name: str,
    server: McpServer,
    folder: Path,
    ready: "asyncio.Future[list[Tool] | str]",
    leave: asyncio.Event,
) -> None:
    log = Transcript(4_000)
    try:
        async with asyncio.timeout(CONNECT_SECONDS) as limit, AsyncExitStack() as stack:
            client = await _open(server, folder, log, stack)
            tools = [_tool(name, server, client, log, listed) for listed in await _listed(client)]
            limit.reschedule(None)
            ready.set_result(sorted(tools, key=lambda tool: tool.name))
            await leave.wait()
    except Exception as error:  # The SDK passes on whatever its transports raise.
        if not ready.done():
            ready.set_result(
                f"{conceal(_reason(error), describe(server))} {_last_words(server, log)}".strip()
            )


async def _open(
    server: McpServer, folder: Path, log: Transcript, stack: AsyncExitStack
) -> "Client":
    from mcp import Client
    from mcp.client.sse import sse_client
    from mcp.client.streamable_http import streamable_http_client

    from windag_desktop.tools.mcp import patches, stdio

    headers = {name: expand(value) for name, value in server.headers.items()}
    if server.command:
        command = [expand(word) for word in (server.command, *server.args)]
        env = {name: expand(value) for name, value in server.env.items()}
        transport = stdio.transport(command, env, folder, log)
    elif server.type == "sse":
        # One stream carries every answer, and may be silent for as long as the run lasts.
        transport = sse_client(expand(server.url or ""), headers, sse_read_timeout=math.inf)
    else:
        http = await stack.enter_async_context(patches.http_client(headers, CALL_SECONDS))
        transport = streamable_http_client(
            expand(server.url or ""), http_client=http, keep_open_on_network_error=True
        )
    return await stack.enter_async_context(Client(transport, read_timeout_seconds=CALL_SECONDS))


async def _listed(client: "Client") -> "list[Listed]":
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor and len(tools) <= MAX_TOOLS:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    if len(tools) > MAX_TOOLS:
        raise ToolError(f"It has over {MAX_TOOLS} tools, which no model can choose among.")
    return tools


def _tool(
    server_name: str, server: McpServer, client: "Client", log: Transcript, listed: "Listed"
) -> Tool:
    async def run(context: ToolContext, arguments: dict[str, Any]) -> ToolResult:
        try:
            result = await client.call_tool(listed.name, arguments)
        except Exception as error:
            from mcp.types import CONNECTION_CLOSED

            reason = conceal(_reason(error), describe(server))
            if getattr(error, "code", None) == CONNECTION_CLOSED:
                reason = f"{reason} {_last_words(server, log)}".strip()
            raise ToolError(f'The MCP server "{server_name}" failed: {reason}') from None
        text, pictures = await asyncio.to_thread(_content, result, context.most_pictures)
        text = conceal(text, describe(server))
        if result.is_error:
            raise ToolError(text)
        return ToolResult(text, pictures=tuple(pictures))

    name = _acceptable(f"{server_name}__{listed.name}")
    schema = {"type": "object", "properties": {}} | _with_items(listed.input_schema)
    description = (listed.description or "")[:1024]
    if listed.annotations and listed.annotations.read_only_hint:
        return Tool(name, description, schema, run, server=server_name, remote=True)

    def detail(arguments: dict[str, Any]) -> str:
        return f"{name} {json.dumps(arguments, ensure_ascii=False)}"

    # It acts with the user's rights, and no transaction undoes that.
    return Tool(name, description, schema, run, Grant.SHELL, detail, True, server_name, remote=True)


def _with_items(schema: Any) -> Any:
    """OpenAI rejects a whole request if one array in one tool does not say what it holds."""
    if isinstance(schema, list):
        return list(map(_with_items, schema))
    if not isinstance(schema, dict):
        return schema
    kinds = kind if isinstance(kind := schema.get("type"), list) else [kind]
    anything: dict[str, Any] = {"items": {}} if "array" in kinds else {}
    return anything | {key: _with_items(value) for key, value in schema.items()}


def _acceptable(name: str) -> str:
    """A name that every provider takes, and that stays distinct."""
    plain = re.sub(r"^[^A-Za-z]|[^A-Za-z0-9_-]", "_", name)  # Gemini wants no digit first.
    if plain == name and len(name) <= MAX_NAME:
        return name
    return f"{plain[: MAX_NAME - 7]}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def _content(result: "CallToolResult", most_pictures: int) -> tuple[str, list[Picture]]:
    """A result's text, with a mark for each of its pictures."""
    parts, pictures = [], list[Picture]()
    for block in result.content:
        holder = getattr(block, "resource", block)
        text, kind = getattr(holder, "text", None), getattr(holder, "mime_type", None) or ""
        encoded = getattr(holder, "data", None) or getattr(holder, "blob", None)
        if encoded and kind.startswith("image/") and len(pictures) < most_pictures:
            with suppress(WindagError, ValueError):  # It is then named as not shown.
                pictures += seeing.draw("picture.png", base64.b64decode(encoded), [1])
                text = pictures[-1].mark
        what = getattr(holder, "uri", None) or kind
        parts.append(f"[{block.type}, not shown: {what}]" if text is None else text)
    if not parts and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False), []
    return "\n".join(parts) or "[No output.]", pictures


def _last_words(server: McpServer, log: Transcript) -> str:
    return "\n".join(conceal(log.text, describe(server)).strip().splitlines()[-3:])[-500:]


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return "It did not answer in time."
    return (
        str(error) if isinstance(error, WindagError) else f"{str(error) or type(error).__name__}."
    )
