"""Calls the tool of a tool task, with no model."""

import json

from windag_desktop.agents.context import AttemptContext, TaskFailed, lacking
from windag_desktop.agents.status_lines import WorkerAnswer
from windag_desktop.agents.tool_calls import call_tools, toolbox_of
from windag_desktop.processes.programs import MAX_STDOUT
from windag_desktop.tools.builtin.registry import BUILT_IN
from windag_desktop.tools.grants import Grant


async def run_task(context: AttemptContext) -> WorkerAnswer:
    name, arguments = (
        context.task.tool or "",
        json.dumps(context.task.arguments, ensure_ascii=False),
    )
    extra = () if name in BUILT_IN else await context.services.added_tools()
    toolbox = toolbox_of(context, None, MAX_STDOUT, extra)
    (step,) = await call_tools(context, toolbox, "tool", [("", name, arguments)])
    if step.refused:
        raise lacking(set(map(Grant, step.refused)), f"It calls {name}.")
    if not step.ok:
        raise TaskFailed(step.output.removeprefix("Error: "))
    return WorkerAnswer(step.output)
