"""Speaks MCP with a program, which ends with the run and with WinDAG.

The SDK's own transport cannot tie a program to this process, and bounds nothing that it prints.
"""

import asyncio
import json
import shutil
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from windag_desktop.processes import programs
from windag_desktop.processes.programs import DRAIN_SECONDS, Program, Transcript
from windag_desktop.tools.mcp.limits import MAX_MESSAGE, TOO_LONG

SECONDS_TO_EXIT = 0.5


@asynccontextmanager
async def transport(
    command: Sequence[str], env: Mapping[str, str], folder: Path, log: Transcript
) -> AsyncIterator[tuple[Any, Any]]:
    """The streams that the SDK's client reads and writes."""
    env = get_default_environment() | dict(env)  # A few harmless ones, such as PATH and HOME.
    if sys.platform == "win32":  # There `npx` is npx.cmd.
        command = [shutil.which(command[0]) or command[0], *command[1:]]
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()
    with to_client, incoming, outgoing, from_client:
        async with programs.started(command, folder, env) as program:
            logging = asyncio.create_task(log.follow(program.stderr, None))
            reading = asyncio.create_task(_read(program, to_client, log))
            writing = asyncio.create_task(_write(program, from_client))
            try:
                yield incoming, outgoing
            finally:
                program.stdin.close()  # The protocol's way to ask it to exit.
                with suppress(TimeoutError):
                    await asyncio.wait_for(program.exited.wait(), SECONDS_TO_EXIT)
                    await asyncio.wait([logging], timeout=DRAIN_SECONDS)
                for task in (logging, reading, writing):
                    task.cancel()


async def _read(
    program: Program, client: ObjectSendStream[SessionMessage], log: Transcript
) -> None:
    unread = bytearray()
    with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
        async with client:
            while data := await program.stdout.read(2**16):
                unread += data
                if len(unread) > MAX_MESSAGE:
                    program.end()
                    log.add(f"\n{TOO_LONG}")
                    return
                if b"\n" in data:
                    *lines, unread = unread.split(b"\n")
                    for message in filter(None, map(_message, lines)):
                        await client.send(message)
                await asyncio.sleep(0)  # A read that finds data waiting lets nothing else run.


def _message(line: bytearray) -> SessionMessage | None:
    """None for a line that is no message. Many servers print a banner or a log among them."""
    try:
        fields = json.loads(line.decode(errors="replace"))
        return SessionMessage(jsonrpc_message_adapter.validate_python(fields, by_name=False))
    except (ValueError, RecursionError):
        return None


async def _write(program: Program, client: ObjectReceiveStream[SessionMessage]) -> None:
    with suppress(anyio.ClosedResourceError):
        async for each in client:
            line = each.message.model_dump_json(by_alias=True, exclude_unset=True)
            program.stdin.write(f"{line}\n".encode())
