"""Gathers what a task is told, and fits that to the model's window without cutting in silence."""

import hashlib
import textwrap
from collections.abc import Iterable

from windag_desktop.agents.conversation import Conversation, tokens
from windag_desktop.agents.desk import Desk
from windag_desktop.agents.prompting import paragraphs, prompt, sections, system, user
from windag_desktop.engine import events as ev
from windag_desktop.engine.outputs import is_doubtful, output
from windag_desktop.engine.state import Node, RunState
from windag_desktop.engine.terms import Cause, Job
from windag_desktop.plan.model import MemoryScope, TaskType
from windag_desktop.plan.references import title_key
from windag_desktop.tools.tool import ends

Titled = list[tuple[str, str]]

ALL_MEMORY = "memory:*"
_MOST_SUMMARIES = 12
_SMALLEST_SUMMARY = 48
_EARLIER_OUTPUT = 2_000


def inputs_by_title(node: Node) -> dict[str, str]:
    inputs: dict[str, str] = {}
    for need in node.inputs:
        inputs[f"{need.title} ({need.id})" if need.title in inputs else need.title] = output(need)
    return inputs


def results(nodes: Iterable[Node]) -> Titled:
    """Outputs under their titles, each with a warning if it is doubtful."""
    warning = " (LOW confidence: check this before you rely on it)"
    return [
        (node.title + warning * is_doubtful(node.result), node.result.output or "(empty)")
        for node in nodes
        if node.result
    ]


def material(desk: Desk) -> Titled:
    """What came with the goal, then the task's inputs."""
    state, node = desk.state, desk.node
    titled = [*state.background.items(), *results(node.inputs)]
    if desk.task.memory_scope is MemoryScope.ALL:
        shown = {need.id for need in node.inputs}
        titled += ((e.key, e.value) for key, e in state.memory.items() if key not in shown)
        desk.recalled[ALL_MEMORY] = memory_digest(state, ALL_MEMORY)
    return titled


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


def assignment(node: Node) -> Titled:
    """The task itself: what it is part of, what it asks, and how earlier attempts went."""
    task, parent = node.task, node.parent
    part_of = parent.task if parent and parent.parent else None
    wanted = [task.title, task.description] if task.brief != task.title else [task.title]
    if task.description.startswith(task.title.removesuffix("…")):
        wanted = [task.description]
    if (item := node.values.get("item")) is not None and item not in task.brief:
        wanted.append(f"The item: {item}")
    if task.produces:
        wanted.append(f"These files must exist when you finish: {', '.join(task.produces)}")
    if task.writes:
        wanted.append(f"You are expected to change: {', '.join(task.writes)}")
    return [
        ("Part of", part_of.brief if part_of and part_of.type is not TaskType.MAP else ""),
        ("Your task", "\n".join(wanted)),
        ("Earlier attempts", "\n\n".join(_earlier_attempts(node))),
    ]


def _earlier_attempts(node: Node) -> Iterable[str]:
    for attempt in node.round:
        match attempt.outcome if attempt.job is Job.WORK else None:
            case ev.FellShort(failure=failure) if failure.cause is Cause.COLLISION:
                yield f"One attempt's files were discarded. {failure.error} Read them again."
            case ev.FellShort(failure=failure):
                yield f"One attempt failed, and its files were discarded: {failure.error}"
            case ev.Succeeded(result=result):
                yield (
                    "One attempt had LOW confidence, and its files were discarded. "
                    f"Take a different approach. It said:\n{ends(result.output, _EARLIER_OUTPUT)}"
                )


async def compose(
    talk: Conversation, instructions: str, inputs: Titled, after: Titled, reserve: int = 0
) -> None:
    """Open a conversation. What changes least comes first, for the provider's cache."""
    before = [("Goal", talk.desk.state.goal)]
    if any(text == talk.desk.state.goal for _, text in after):
        before = []
    if (room := talk.room) is not None:
        room -= reserve + tokens(instructions + sections([*before, *after]))
        inputs = await _fit(talk, inputs, room - sum(tokens(title) + 4 for title, _ in inputs))
    if talk.traits.small:  # Shown a document with headings, a small model copies it out.
        body = paragraphs(
            *(f"{title}: {text}" for title, text in (*before, *inputs, *after) if text)
        )
    else:
        body = sections([*before, ("Inputs", sections(inputs, 2)), *after])
    talk.say(system(instructions), user(body))


async def _fit(talk: Conversation, inputs: Titled, room: int) -> Titled:
    """Short inputs stay whole; the long ones share what is left."""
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
    desk = talk.desk
    reader = f'"{desk.node.title}"' if desk.node.parent else "The coordinator"
    notice = f"{reader} was given inputs that do not fit the window of {talk.model.name}."
    whole = f'The whole is in shared memory, as "{title}".'
    characters_per_token = len(text) / tokens(text)
    width = max(1, int((talk.room or 0) * 0.8 * characters_per_token))
    count = -(-len(text) // width)
    if count > _MOST_SUMMARIES or share // count < _SMALLEST_SUMMARY:
        desk.run.warn(f"{notice} It saw only the start of the longest, and where to find the rest.")
        length = int(max(share - 32, 0) * characters_per_token)
        return f"[Only the start fits. {whole}]\n{text[:length]}"
    desk.run.warn(f"{notice} The longest were summarised for it.")
    summaries = []
    for start in range(0, len(text), width):
        summary = Conversation(desk, "summarize", talk.model, talk.traits, None)
        summary.max_tokens = allowed = (share - 32) // count
        task = textwrap.shorten(desk.task.brief, 400)
        summary.say(system(prompt("summarize", words=allowed // 2, task=task)))
        summary.say(user(text[start : start + width]))
        answer = (await summary.reply()).text
        # Not every server honours a limit on tokens, and the instructions must still fit.
        summaries.append(ends(answer, int(allowed * len(answer) / tokens(answer)) + 4))
    return "\n".join([f"[Summarised to fit. {whole}]", *summaries])
