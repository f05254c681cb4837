"""An MCP server: over stdio, or over HTTP on a free loopback port, which it prints."""

import asyncio
import os
import socket
import sys
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from pydantic import WithJsonSchema

server = MCPServer("test")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="env.get")
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
def header(name: str, context: Context) -> str:
    return context.request_context.request.headers[name]


@server.tool()
def crash() -> str:
    os._exit(1)


@server.tool()
async def slow_count(things: Annotated[list, WithJsonSchema({"type": ["array", "null"]})]) -> int:
    await asyncio.sleep(0.6)
    return len(things)


if os.environ.get("PICTURE"):

    @server.tool()
    def photo() -> Image:
        return Image(os.environ["PICTURE"])


if sys.argv[1:]:
    app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
else:
    print("Starting.", flush=True)  # Not a message, which many servers do not mind.
    for number in range(int(os.environ.get("MORE_TOOLS", 0))):
        server.add_tool(crash, name=f"tool{number}")
    server.run()
