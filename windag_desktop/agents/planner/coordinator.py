"""The coordinator's other jobs: the final answer, a choice, and a map's items."""

import json
import re
from contextlib import suppress

from windag_desktop.agents import prompt_builder
from windag_desktop.agents.answers import find_json, read_list
from windag_desktop.agents.context import AttemptContext, TaskFailed
from windag_desktop.agents.conversation import Conversation, Unusable
from windag_desktop.agents.prompting import prompt, sections
from windag_desktop.agents.schemas import record
from windag_desktop.agents.status_lines import read_closing
from windag_desktop.documents.kinds import is_litter
from windag_desktop.documents.tables import Row
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import BROKEN, SETTLED, Status
from windag_desktop.engine.outputs import output
from windag_desktop.engine.receipt import receipt
from windag_desktop.engine.state import Node, is_gate
from windag_desktop.engine.steering import authors
from windag_desktop.errors import Refusal, WindagError
from windag_desktop.plan.inputs import MAX_FILLED, TOO_LONG_FILLED, length_of_items
from windag_desktop.plan.model import MAX_TASKS, Source
from windag_desktop.plan.references import title_key
from windag_desktop.tools.builtin.files import read_rows
from windag_desktop.tools.tool import ends


async def synthesize(context: AttemptContext) -> ev.AttemptSucceeded:
    talk = await Conversation.open(context, "synthesize")
    tasks, small = context.node.children, talk.traits.small

    def speaks_for_its_inputs(node: Node) -> bool:
        """A gate holds them as the person left them. A small model needs little to read."""
        return node.result is not None and (small or is_gate(node))

    shown = [node for node in tasks if not any(map(speaks_for_its_inputs, node.dependents))]
    broken = [
        f"- {node.title}: {ends(node.failure.error, 500) if node.failure else node.status}"
        for node in tasks
        if node.status in BROKEN
    ]
    inputs = [*context.state.background.items(), *prompt_builder.results(shown)]
    done = receipt(context.state)
    after = [
        ("Tasks that did not complete", "\n".join(broken)),
        ("The receipt", done.as_text() if done.files or done.commands or not small else ""),
        ("Your task", "Write the final answer."),
    ]
    await prompt_builder.compose(
        talk, prompt("synthesize_small" if small else "synthesize"), inputs, after
    )
    reply = await talk.reply()
    if not (answer := read_closing(reply.text).output):
        raise TaskFailed("The answer was empty.")
    if reply.cut_off:
        context.services.warn(
            "The final answer was cut off at the model's limit. Each task's output is whole."
        )
    return ev.AttemptSucceeded(context.attempt.id, ev.Result(answer))


async def choose(context: AttemptContext) -> ev.AttemptSucceeded:
    offered = [child for child in context.node.children if child.status not in SETTLED]

    def read(text: str) -> str:
        with suppress(Refusal):
            text = str(find_json(text, lambda v: isinstance(v, dict) and "choice" in v)["choice"])
        said = title_key(text).strip("\"'*`.")
        exact = [child for child in offered if title_key(child.title) == said]
        named = [
            c for c in offered if re.search(rf"(?<!\w){re.escape(title_key(c.title))}(?!\w)", said)
        ]
        if len(picked := exact or named) != 1:
            raise Refusal("It must name exactly one of the alternatives.")
        return picked[0].id

    talk = await Conversation.open(context, "choose")
    alternatives = sections(((child.title, child.task.brief) for child in offered), 2)
    asked = [("The question", context.task.brief), ("The alternatives", alternatives)]
    await prompt_builder.compose(talk, prompt("choose"), prompt_builder.material(context), asked)
    schema = record(choice={"type": "string", "enum": [child.title for child in offered]})
    try:
        return ev.AttemptSucceeded(
            context.attempt.id, ev.Result(await talk.until_usable(read, schema))
        )
    except Unusable as problem:
        raise TaskFailed(f"No alternative was chosen. {problem}") from None


async def list_items(context: AttemptContext) -> ev.Listed:
    over = context.task.over
    items: list[object]
    if not isinstance(over, Source):
        items = list(over or ())
    elif over.files:
        items = [p for p in await context.services.workspace.glob(over.files) if not is_litter(p)]
        if not items:
            context.services.warn(
                f'"{context.node.title}" had nothing to do: no file matches {over.files}.'
            )
    elif over.rows:
        items = list(await _rows(context, over.rows, over.sheet))
    else:
        source = context.state.nodes[over.task or ""]
        skipped = source.status is Status.SKIPPED
        printed = any(n.task.command for n in (authors(source) if is_gate(source) else [source]))
        items = [] if skipped else _read_list(output(source), source.title, printed)
    if len(items) + len(context.state.nodes) - 1 > MAX_TASKS:
        raise TaskFailed(
            f"Its {len(items):,} items take the run past its limit of {MAX_TASKS:,} tasks."
        )
    texts = [i if isinstance(i, str) else json.dumps(i, ensure_ascii=False) for i in items]
    if length_of_items(context.node.written, context.node.values, texts) > MAX_FILLED:
        raise TaskFailed(f"Written out for its {len(items):,} items, its text {TOO_LONG_FILLED}.")
    return ev.Listed(context.attempt.id, tuple(texts))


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


async def _rows(context: AttemptContext, path: str, sheet: str | None) -> list[Row]:
    try:
        return (await read_rows(context.files, path, sheet)).rows
    except WindagError as error:
        raise TaskFailed(str(error)) from None
