"""The tools that read and write a run's shared memory."""

from pydantic import Field

from windag_desktop.tools.context import ToolContext
from windag_desktop.tools.tool import Arguments, ToolError, page, tool


class Recall(Arguments):
    key: str
    offset: int = Field(default=0, ge=0)


class Remember(Arguments):
    key: str = Field(min_length=1)
    value: str


@tool("Read a task's output by its title, or a note.", only_reads=True)
async def memory_read(context: ToolContext, call: Recall) -> str:
    if (value := await context.memory_read(call.key)) is None:
        raise ToolError(f'Nothing is stored under "{call.key}".')
    return page(value, call.offset, context.limit)


@tool("Store a note for other tasks.")
async def memory_write(context: ToolContext, call: Remember) -> str:
    await context.memory_write(call.key, call.value)
    return f'Stored "{call.key}".'
