"""Finds a map's items."""

import asyncio
import json

from windag_desktop.agents.answers import read_list
from windag_desktop.agents.context import AttemptContext, TaskFailed
from windag_desktop.agents.conversation import Conversation
from windag_desktop.agents.long_texts import placed_parts, width_of_parts
from windag_desktop.documents import reading, seeing
from windag_desktop.documents.columns import plain_rows
from windag_desktop.documents.kinds import is_litter
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Status
from windag_desktop.engine.outputs import output
from windag_desktop.engine.state import is_gate
from windag_desktop.engine.steering import authors
from windag_desktop.errors import Refusal, WindagError
from windag_desktop.plan.conditions import field_of, parsed
from windag_desktop.plan.inputs import (
    FIELD,
    MAX_FILLED,
    TOO_LONG_FILLED,
    fields_of_items,
    length_of_items,
    values_for_item,
)
from windag_desktop.plan.model import MAX_RUN_TASKS, Source, walk
from windag_desktop.secrets import masking
from windag_desktop.tools.builtin.files import read_rows

_WIDTH_WITH_NO_MODEL = 3_000
_TASKS_AT_ONCE = 200


async def list_items(context: AttemptContext) -> ev.Listed:
    try:
        items = await _items(context)
    except WindagError as error:
        raise TaskFailed(str(error)) from None
    written = context.node.written
    size = len(list(walk([written])))
    if len(items) * size + len(context.state.nodes) - 1 > MAX_RUN_TASKS:
        raise TaskFailed(
            f"Its {len(items):,} items take the run past its limit of {MAX_RUN_TASKS:,} tasks."
        )
    texts = await asyncio.to_thread(_as_texts, context, items)
    tried = texts[: context.state.options.get("tryRows")]
    return ev.Listed(
        context.attempt.id, tuple(tried), len(texts) - len(tried), _TASKS_AT_ONCE // size + 1
    )


async def _items(context: AttemptContext) -> list[object]:
    over = context.task.over
    if not isinstance(over, Source):
        return list(over or ())
    if over.files:
        paths = [p for p in await context.services.workspace.glob(over.files) if not is_litter(p)]
        if not paths:
            context.services.warn(
                f'"{context.node.title}" had nothing to do: no file matches {over.files}.'
            )
        return list(paths)
    if over.rows:
        table = await read_rows(context.files, over.rows, over.sheet)
        rows, note = await asyncio.to_thread(plain_rows, table)
        if note:
            context.warn(f"{over.rows}: {note}")
        return list(rows)
    if over.parts:
        return list(await _parts(context, over.parts))
    source = context.state.nodes[over.task or ""]
    if source.status is Status.SKIPPED:
        return []
    printed = any(n.task.call for n in (authors(source) if is_gate(source) else [source]))
    return _read_list(output(source), source.title, printed)


def _as_texts(context: AttemptContext, items: list[object]) -> list[str]:
    """Raises TaskFailed, before anything is spent, for a field that no item has."""
    written = context.node.written
    texts = [i if isinstance(i, str) else json.dumps(i, ensure_ascii=False) for i in items]
    if length_of_items(written, context.node.values, texts) > MAX_FILLED:
        raise TaskFailed(f"Written out for its {len(items):,} items, its text {TOO_LONG_FILLED}.")
    for name in fields_of_items(written) if texts else ():
        if not any(name in values_for_item({}, text, [name]) for text in texts):
            try:
                field_of(parsed(texts[0]), name.removeprefix(FIELD))
            except Refusal as refusal:
                raise TaskFailed(f"No item can fill in {{{{{name}}}}}. {refusal}") from None
    return texts


async def _parts(context: AttemptContext, path: str) -> list[str]:
    """Each begins with a line that says where in the document it is."""
    data, width = await context.files.read(path), await _width(context)

    def read() -> tuple[list[str], list[str]]:
        document = reading.read(path, data, as_page=True)
        seen = seeing.show(path, data, document, sees=False)
        parts = placed_parts(masking.mask(seen.text), width)
        gaps = [*(f"{path}: {gap}" for gap in document.gaps), seen.gap]
        return [f"[{path}, {place}]\n{text}" for place, text in parts if text.strip()], gaps

    parts, gaps = await asyncio.to_thread(read)
    for gap in filter(None, gaps):
        context.warn(gap)
    return parts


async def _width(context: AttemptContext) -> int:
    """The tokens of a part that fits each model that will read it, with room for its task."""
    services, widths = context.services, []
    for task in () if services.worker else walk([context.task]):
        agent = services.agent(task.assignee or context.node.agent)
        if task.needs_agent and not agent.backend:
            talk = await Conversation.open(context, "work", await services.model_for(task, agent))
            widths.append(width_of_parts(talk, 0.5))
    return min(widths, default=_WIDTH_WITH_NO_MODEL)


def _read_list(text: str, title: str, from_command: bool) -> list[object]:
    """A command's output is a JSON array, or else its lines."""
    try:
        if from_command:
            json.loads(text)
        return read_list(text)
    except (Refusal, ValueError, RecursionError) as unclear:
        if from_command:
            return [line for line in text.splitlines() if line.strip()]
        raise TaskFailed(
            f'The output of "{title}" is not a list. {unclear} Ask it for a JSON array.'
        ) from None
