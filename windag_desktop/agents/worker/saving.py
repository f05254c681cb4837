"""Writes a task's output to its `saveAs` file, with no model."""

import json
from functools import partial
from typing import Any

from windag_desktop.agents.answers import find_json
from windag_desktop.agents.context import AttemptContext, TaskFailed, lacking
from windag_desktop.documents import writing
from windag_desktop.documents.kinds import suffix_of
from windag_desktop.documents.tables import Row, Table
from windag_desktop.engine import events as ev
from windag_desktop.engine.rows import row_of
from windag_desktop.engine.state import Node
from windag_desktop.errors import Refusal
from windag_desktop.plan.task_types import TaskType
from windag_desktop.secrets.masking import unmask_data
from windag_desktop.tools.grants import Grant


async def save(context: AttemptContext, output: str) -> None:
    if not (path := context.task.save_as):
        return
    call = context.next_call("save")
    if call not in context.returned and not await context.allow(Grant.WRITE, path):
        raise lacking({Grant.WRITE}, f"It is saved as {path}.")

    async def write() -> ev.CallFinished:
        await context.files.write(path, partial(_content, context.node, path, output))
        return context.result(call, f"Saved {path}.")

    await context.once(call, write)


def _content(node: Node, path: str, output: str, old: bytes | None) -> bytes:
    writing.check_replaceable(path, old)
    wanted = node.task.columns
    if node.task.type is TaskType.MAP:
        rows = [row_of(item) for item in node.children if not item.passed_over]
    elif suffix_of(path) in (".md", ".txt"):
        return (unmask_data(output).rstrip("\n") + "\n").encode(errors="replace")
    elif suffix_of(path) in writing.WRITTEN and node.task.output_schema is None and not wanted:
        return writing.from_text(path, unmask_data(output))
    else:
        try:
            value = find_json(output)
        except Refusal as refusal:
            raise TaskFailed(f"Only JSON can be saved as {path}. {refusal}", output) from None
        if suffix_of(path) == ".json" and not wanted:
            text = json.dumps(value, ensure_ascii=False, indent=2) + "\n"
            return unmask_data(text).encode(errors="replace")
        rows = [_fields(each, "value") for each in (value if isinstance(value, list) else [value])]
    columns = Table.of(rows).columns
    if rows and (unknown := [name for name in wanted if name not in columns]):
        raise TaskFailed(f'There is no column "{unknown[0]}". There are: {", ".join(columns)}.')
    return writing.from_rows(path, _with_keys(rows), wanted or columns)


def _with_keys(rows: list[Row]) -> list[Row]:
    return list(json.loads(unmask_data(json.dumps(rows, ensure_ascii=False))))


def _fields(value: Any, name: str) -> Row:
    return value if isinstance(value, dict) else {name: value}
