"""The `shell` tool, and what a model or a person is told about a command."""

import asyncio
import sys
from contextlib import AsyncExitStack, suppress

from pydantic import Field

from windag_desktop.processes.programs import MAX_STDERR, CommandResult, OnOutput, Transcript
from windag_desktop.tools.builtin.quoting import bind
from windag_desktop.tools.context import MAX_OUTPUT, ToolContext
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import Arguments, ToolError, ToolResult, ends, tool
from windag_desktop.workspace.transaction import Transaction

SHELL = "cmd.exe" if sys.platform == "win32" else "POSIX sh"
_SECONDS_TO_START = 2


class Shell(Arguments):
    command: str
    timeout_seconds: float = Field(default=300, gt=0, le=3600)
    background: bool = Field(default=False, description="For a server: it runs until you finish.")


def report(result: CommandResult, limit: int = MAX_OUTPUT) -> str:
    """What a command printed and how it ended, for a model or a person to read."""
    advice = "To see them, send the output to a file and read that."
    stderr = ends(result.stderr, max(limit // 2, limit - len(result.stdout)), advice)
    stdout = ends(result.stdout, max(limit // 2, limit - len(stderr)), advice)
    ending = (
        "[Stopped: it ran out of time.]" if result.timed_out else f"[Exit code {result.exit_code}]"
    )
    parts = (stdout, stderr and f"[Standard error]\n{stderr}", result.note, ending)
    return "\n".join(part.rstrip("\n") for part in parts if part)


def result_of(command: str, ran: CommandResult, text: str) -> ToolResult:
    return ToolResult(text, ran.ok, command, None if ran.timed_out else ran.exit_code, ran.note)


@tool(
    f"Run a {SHELL} command in the workspace. What it starts ends when it does.",
    grant=Grant.SHELL,
    detail=lambda call: call.command,
    outside=True,
)
async def shell(context: ToolContext, call: Shell) -> ToolResult:
    files, on_output = context.files, context.on_output
    if not call.background:
        ran = await files.run(*bind(call.command, {}), call.timeout_seconds, on_output)
        return result_of(call.command, ran, report(ran, context.limit))
    if context.closing is None:
        raise ToolError("Nothing can run in the background here.")
    return await _start(files, call.command, on_output, context.closing)


async def _start(
    tx: Transaction, command: str, on_output: OnOutput | None, closing: AsyncExitStack
) -> ToolResult:
    program = await closing.enter_async_context(tx.beside(*bind(command, {})))
    printed = Transcript(MAX_STDERR)
    for stream in (program.stdout, program.stderr):
        closing.callback(asyncio.create_task(printed.follow(stream, on_output)).cancel)
    with suppress(TimeoutError):
        await asyncio.wait_for(program.exited.wait(), _SECONDS_TO_START)
    if program.exited.is_set():
        ran = CommandResult(program.exit_code, printed.text, "")
        return result_of(command, ran, report(ran))
    note = "[It is running, on a copy of your files as they are now. What it writes is not kept.]"
    return ToolResult(f"{printed.text}\n{note}".lstrip(), command=command)
