"""Runs an author's shell line: a command task, or a check."""

import asyncio
import json
import tempfile
from pathlib import Path

from windag_desktop.agents.context import AttemptContext, TaskFailed, lacking
from windag_desktop.agents.prompt_builder import inputs_by_title
from windag_desktop.agents.status_lines import WorkerAnswer
from windag_desktop.agents.tool_calls import step_of
from windag_desktop.engine import events as ev
from windag_desktop.engine.state import Node
from windag_desktop.errors import WindagError
from windag_desktop.processes.programs import MAX_STDOUT
from windag_desktop.secrets.masking import unmask_data
from windag_desktop.tools.builtin.quoting import bind
from windag_desktop.tools.builtin.shell import report, result_of
from windag_desktop.tools.grants import Grant
from windag_desktop.workspace.transaction import Transaction

_CALL = "command"


async def run_task(context: AttemptContext) -> WorkerAnswer:
    command = context.task.command or ""
    if _CALL not in context.returned and not await context.allow(Grant.SHELL, command):
        raise lacking({Grant.SHELL}, f"It is a command: {command}\n")
    step = await run_line(context, _CALL, command)
    if not step.ok:
        raise TaskFailed(step.output)
    return WorkerAnswer(step.output)


async def run_line(
    context: AttemptContext,
    call: str,
    command: str,
    output: str | None = None,
    files: Transaction | None = None,
) -> ev.CallFinished:
    """Run a command or a check, once. `output` is what a check is to check."""

    async def act() -> ev.CallFinished:
        variables = {}
        inputs = {
            title: _with_keys(context, text, "WINDAG_INPUTS" in command)
            for title, text in inputs_by_title(context.node).items()
        }
        handed = {"WINDAG_INPUTS": json.dumps(inputs, ensure_ascii=False)}
        if output is not None:
            handed["WINDAG_OUTPUT"] = _with_keys(context, output, "WINDAG_OUTPUT" in command)
        # Outputs can be far longer than the environment allows, so they go as files.
        with tempfile.TemporaryDirectory(prefix="windag-") as folder:
            for name, text in handed.items():
                path = Path(folder, name.lower())
                await asyncio.to_thread(path.write_bytes, text.encode(errors="replace"))
                variables[name] = str(path)
            line, values = bind(command, context.node.values)
            ran = await (files or context.files).run(line, values, None, context.stream, variables)
        if ran.ok and ran.is_cut and call == _CALL and _is_passed_on(context.node):
            ran = ran.refused(
                f"It printed over {MAX_STDOUT:,} characters, which is too much to pass on whole. "
                "Have it write a file instead."
            )
        said = ran.stdout.rstrip("\r\n") if ran.ok else report(ran)
        return step_of(context, call, result_of(command, ran, said))

    return await context.once(call, act, launches=command)


def _with_keys(context: AttemptContext, text: str, is_read: bool) -> str:
    try:
        return unmask_data(text)
    except WindagError as lost:
        if is_read:
            raise
        context.warn(f'"{context.node.title}" was given a mask in place of a key. {lost}')
        return text


def _is_passed_on(node: Node) -> bool:
    return any(each.dependents or each.task.save_as or each.task.check for each in node.lineage())
