"""Gathers what a task is told, and fits that to the model's window without cutting in silence."""

import asyncio
import hashlib
from collections.abc import Callable, Iterable

from windag_desktop.agents.context import AttemptContext, TaskFailed
from windag_desktop.agents.conversation import Conversation, tokens
from windag_desktop.agents.long_texts import SHORTEST_NOTES, notes_on
from windag_desktop.agents.prompting import paragraphs, sections, system, user
from windag_desktop.documents import pictures, reading, seeing
from windag_desktop.engine import events as ev
from windag_desktop.engine.branching import tests_of
from windag_desktop.engine.enums import Cause, Job, Origin
from windag_desktop.engine.outputs import is_doubtful, output
from windag_desktop.engine.state import Node, RunState, is_map
from windag_desktop.errors import WindagError
from windag_desktop.plan.editing.outline import map_source
from windag_desktop.plan.inputs import ITEM
from windag_desktop.plan.model import MemoryScope, Source
from windag_desktop.plan.references import title_key
from windag_desktop.tools.tool import ends

Titled = list[tuple[str, str]]

ALL_MEMORY = "memory:*"
_ACTS_NAMED = 20
_SIBLINGS_NAMED = 12
_FILES_NAMED = 50
_EARLIER_OUTPUT = 2_000


def inputs_by_title(node: Node) -> dict[str, str]:
    inputs: dict[str, str] = {}
    for need in node.inputs:
        inputs[f"{need.title} ({need.id})" if need.title in inputs else need.title] = output(need)
    return inputs | dict(last_round(node))


def results(nodes: Iterable[Node]) -> Titled:
    """Outputs under their titles, each with a warning if it is doubtful."""
    warning = " (LOW confidence: check this before you rely on it)"
    return [
        (node.title + warning * is_doubtful(node.result), node.result.output or "(empty)")
        for node in nodes
        if node.result
    ]


def material(context: AttemptContext) -> Titled:
    """What came with the goal, then the task's inputs."""
    state, node = context.state, context.node
    lists = {map_source(above.task) for above in node.lineage() if above is not node}
    inputs = (need for need in node.inputs if need.id not in lists)  # An item sees no other item.
    titled = [*state.background.items(), *results(inputs), *last_round(node)]
    if context.task.memory_scope is MemoryScope.ALL:
        shown = {need.id for need in node.inputs}
        titled += ((e.key, e.value) for key, e in state.memory.items() if key not in shown)
        context.recalled[ALL_MEMORY] = memory_digest(state, ALL_MEMORY)
    return titled


def last_round(node: Node) -> Titled:
    """What each loop that the task is in made in its round before."""
    loops = (above.family for above in node.lineage() if above.family and above is not node)
    return [(f"{title}, in the last round", text) for f in loops for title, text in f.last_round]


async def item_file(talk: Conversation) -> Titled:
    """The text of its item, if that is a file. One that cannot be read fails the task."""
    context = talk.context
    item = context.node.item
    over = item.parent.task.over if item and item.parent else None
    if not (item and isinstance(over, Source) and over.files):
        return []
    path, call = item.values[ITEM], "0.0"
    only_reads = not (context.task.writes or context.task.produces)

    def shown(data: bytes) -> tuple[str, list[str]]:
        document = reading.read(path, data, as_page=only_reads)
        seen = seeing.show(path, data, document, sees=talk.traits.sees)
        pictures.keep(context.services.run_id, seen.pictures)
        return seen.text, [*(f"{path}: {gap}" for gap in document.gaps), seen.gap]

    async def read() -> ev.CallFinished:
        try:
            text, gaps = await asyncio.to_thread(shown, await context.files.read(path))
        except WindagError as error:
            raise TaskFailed(str(error)) from None
        for gap in filter(None, gaps):
            context.warn(gap)
        return context.result(call, text or "[The file is empty.]")

    return [(f"The file {path}", (await context.once(call, read)).output)]


def feeds_a_map(node: Node) -> bool:
    return any(map_source(feed.task) == node.id for feed in node.dependents)


def recall(state: RunState, key: str) -> str | None:
    """A note by its key, an output by its task's id or title, or an attached file by its name."""
    entry = state.memory.get(f"key:{key}") or state.memory.get(key)
    wanted = title_key(key)
    entry = entry or next((e for e in state.memory.values() if title_key(e.key) == wanted), None)
    return entry.value if entry else state.background.get(key)


def memory_digest(state: RunState, question: str) -> str:
    if question == ALL_MEMORY:
        return digest(repr(sorted((e.key, e.value) for e in state.memory.values())))
    return digest(repr(recall(state, question.removeprefix("memory:"))))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def surroundings(context: AttemptContext) -> Titled:
    """What the others do, and what they have changed since the outline was taken."""
    node, parent = context.node, context.node.parent
    if parent is None or node.origin is Origin.ITEM:
        return []
    first = max(0, node.index - _SIBLINGS_NAMED // 2)
    near = parent.children[first : first + _SIBLINGS_NAMED + 1]
    others = (other.title for other in near if other is not node and other.task.over is None)
    files = (path for landed in context.state.changes[-_FILES_NAMED:] for path in landed.files)
    return [
        ("Tasks beside yours, which others do", "; ".join(others)),
        ("Files that this run has changed", ", ".join(list(dict.fromkeys(files))[-_FILES_NAMED:])),
    ]


def wanted(node: Node, spelt: Callable[[str], str] = str) -> str:
    """The task's own words, and its item if they do not hold that."""
    task = node.task
    lines = [task.title, task.description] if task.brief != task.title else [task.title]
    if task.description.startswith(task.title.removesuffix("…")):
        lines = [task.description]
    if (own := node.item) and (item := own.values[ITEM]) not in task.brief:
        lines.append(f"The item: {spelt(item)}")
    return "\n".join(lines)


def part_of(node: Node) -> str:
    """What its parent is for, after what the author says of each group further out."""
    if node.parent is None:
        return ""
    outer = [n for n in node.parent.lineage() if n.parent and not is_map(n)]
    drawn = (n for n in reversed(outer[1:]) if n.origin is Origin.DRAWN)
    words = [above.task.description for above in drawn] + [n.task.brief for n in outer[:1]]
    return paragraphs(*dict.fromkeys(words))


def form_for_conditions(node: Node) -> str:
    """What a task must know of the conditions that read its output."""
    tests = tests_of(node) if node.task.output_schema is None else []
    if fields := dict.fromkeys(condition.field for condition in tests if condition.field):
        tested = "; ".join(condition.describe() for condition in tests if condition.field)
        return f"Answer with a JSON object that has {', '.join(fields)}. A program tests: {tested}."
    if exact := [condition.describe() for condition in tests if condition.contains is None]:
        return f"Give the answer alone, with no other words. A program tests: {'; '.join(exact)}."
    return ""


def assignment(context: AttemptContext) -> Titled:
    """The task itself: what it is part of, what it asks, and how earlier attempts went."""
    node, task = context.node, context.node.task
    lines = list(filter(None, [wanted(node), form_for_conditions(node)]))
    if task.produces:
        lines.append(f"These files must exist when you finish: {', '.join(task.produces)}")
    if task.writes:
        lines.append(f"You are expected to change: {', '.join(task.writes)}")
    if task.save_as:
        lines.append(f"Your output is saved as {task.save_as} for you, so give its content alone.")
    if task.check:
        lines.append(f"When you finish, this is run for you, and must succeed: {task.check}")
    return [
        ("Part of", part_of(node)),
        ("Your task", "\n".join(lines)),
        ("Earlier attempts", "\n\n".join(_earlier_attempts(node))),
    ]


def answers(node: Node) -> list[str]:
    """What a person has answered to its questions."""
    orders = (attempt.order for attempt in node.attempts if attempt.order.answer is not None)
    return list(dict.fromkeys(f"You asked: {o.why}\nThe answer: {o.answer}" for o in orders))


def _earlier_attempts(node: Node) -> Iterable[str]:
    yield from answers(node)
    ended = (attempt for above in node.lineage() for attempt in above.round if attempt.outcome)
    given_up = (attempt for attempt in ended if isinstance(attempt.outcome, ev.AttemptFailed))
    if acts := dict.fromkeys(ends(act.what, 200) for each in given_up for act in each.acts):
        listed = "\n".join(list(acts)[-_ACTS_NAMED:])
        yield f"These were run already. What they did outside the files still stands:\n{listed}"
    for attempt in node.round:
        match attempt.outcome if attempt.job is Job.WORK else None:
            case ev.AttemptFailed(failure=failure) if failure.cause is Cause.COLLISION:
                yield f"One attempt's files were discarded. {failure.error} Read them again."
            case ev.AttemptFailed(failure=failure):
                yield f"One attempt failed, and its files were discarded: {failure.error}"
            # A vote needs samples that have not seen each other.
            case ev.AttemptSucceeded(result=result) if node.task.samples == 1:
                yield (
                    f"One attempt had LOW confidence, and its files were discarded. {result.doubt} "
                    f"Take a different approach. It said:\n{ends(result.output, _EARLIER_OUTPUT)}"
                )


async def compose(
    talk: Conversation, instructions: str, inputs: Titled, after: Titled, reserve: int = 0
) -> list[str]:
    """Open a conversation, and give the titles of the inputs that had to be shortened.

    What changes least comes first, for the provider's cache.
    """
    before = [("Goal", talk.context.state.goal)]
    if any(text == talk.context.state.goal for _, text in after):
        before = []
    whole = inputs = await visible(talk, inputs)
    if (room := talk.room) is not None:
        room -= reserve + tokens(instructions + sections([*before, *after]))
        inputs = await fit(talk, inputs, room - sum(tokens(title) + 4 for title, _ in inputs))
    if talk.traits.small:  # Shown a document with headings, a small model copies it out.
        body = paragraphs(
            *(f"{title}: {text}" for title, text in (*before, *inputs, *after) if text)
        )
    else:
        body = sections([*before, ("Inputs", sections(inputs, 2)), *after])
    talk.say(system(instructions), user(body))
    return [now[0] for now, then in zip(inputs, whole, strict=True) if now != then]


async def fit(talk: Conversation, inputs: Titled, room: int) -> Titled:
    """The inputs, made to fit. Short ones stay whole, and the long ones share what is left."""
    sizes = sorted(tokens(text) for _, text in inputs)
    if sum(sizes) <= room:
        return inputs
    share = 0
    for count, size in enumerate(sizes):
        if size > (share := max(room, 0) // (len(sizes) - count)):
            break
        room -= size
    fitted = []
    for title, text in inputs:
        if tokens(text) > share:
            text = await _shorten(talk, title, text, share)
        fitted.append((title, text))
    return fitted


async def _shorten(talk: Conversation, title: str, text: str, share: int) -> str:
    context = talk.context
    reader = f'"{context.node.title}"' if context.node.parent else "The coordinator"
    notice = f"{reader} was given inputs that do not fit the window of {talk.model.name}."
    is_file = title.startswith("The file ")
    whole = "" if is_file or talk.traits.small else f' The whole is in shared memory, as "{title}".'
    if share < SHORTEST_NOTES:
        context.warn(f"{notice} There are so many that it saw only the start of the longest.")
        length = max(share - 32, 0) * len(text) // tokens(text)
        return f"[Only the start fits.{whole}]\n{text[:length]}"
    context.warn(f"{notice} The longest were read in parts, and summarised for it.")
    notes = await notes_on(talk, text, wanted(context.node), share - 32, "summarize")
    return f"[Summarised to fit.{whole}]\n{notes}"


async def visible(talk: Conversation, inputs: Titled) -> Titled:
    """The inputs, with words in place of any pictures that the model cannot see."""
    if talk.traits.sees:
        return inputs
    told = []
    for title, text in inputs:
        if pictures.MARK.search(text):
            if not seeing.has_ocr():
                talk.context.warn(f"The pictures in {title} were not read. {seeing.NEEDS_OCR}")
            text = await asyncio.to_thread(seeing.in_words, text)
        told.append((title, text))
    return told
