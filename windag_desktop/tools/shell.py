"""The `shell` tool, and what a model or a person is told about a command."""

import sys

from pydantic import Field

from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import MAX_OUTPUT, Arguments, Tool, ends
from windag_desktop.workspace.processes import CommandResult, OnOutput
from windag_desktop.workspace.transaction import Transaction


class Shell(Arguments):
    command: str
    timeout_seconds: float = Field(default=300, gt=0, le=3600)


def report(result: CommandResult, limit: int = MAX_OUTPUT) -> str:
    """What a command printed and how it ended, for a model or a person to read."""
    advice = "To see them, send the output to a file and read that."
    stderr = ends(result.stderr, max(limit // 2, limit - len(result.stdout)), advice)
    stdout = ends(result.stdout, max(limit // 2, limit - len(stderr)), advice)
    ending = (
        "[Stopped: it ran out of time.]" if result.timed_out else f"[Exit code {result.exit_code}]"
    )
    parts = (stdout, stderr and f"[Standard error]\n{stderr}", ending)
    return "\n".join(part.rstrip("\n") for part in parts if part)


def shell_tool(tx: Transaction, limit: int, on_output: OnOutput | None) -> Tool:
    async def shell(call: Shell) -> str:
        return report(await tx.run(call.command, None, call.timeout_seconds, on_output), limit)

    program = "cmd.exe" if sys.platform == "win32" else "POSIX sh"
    description = f"Run a {program} command in the workspace. What it starts ends when it does."
    return Tool("shell", description, Shell, shell, Grant.SHELL, lambda c: c.command, outside=True)
