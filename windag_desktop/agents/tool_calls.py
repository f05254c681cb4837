"""Puts together an attempt's tools, and calls them with each result on record."""

import asyncio
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from windag_desktop.agents import prompt_builder
from windag_desktop.agents.context import AttemptContext
from windag_desktop.agents.conversation import Conversation
from windag_desktop.agents.long_texts import notes_on
from windag_desktop.documents import pictures
from windag_desktop.documents.pictures import Picture
from windag_desktop.engine import events as ev
from windag_desktop.plan.model import Agent
from windag_desktop.skills.skill import Skill
from windag_desktop.tools.builtin.asking import QuestionAsked
from windag_desktop.tools.context import MAX_OUTPUT, Seen, ToolContext
from windag_desktop.tools.tool import Arguments, Tool, ToolResult, page
from windag_desktop.tools.toolbox import ASKED, Toolbox
from windag_desktop.workspace.reads import UNREPEATABLE, digest

_READING = ("file_read", "glob", "grep", "table_query")
_SKILL_FILES_LISTED = 40
_NOT_REPEATED = (
    "[An earlier attempt has done this, so it was not done again. Repeat the call only if it must "
    "happen twice. Its result then:]"
)


class SkillFile(Arguments):
    path: str
    offset: int = 0


async def toolbox_for(talk: Conversation, agent: Agent, skill: Skill | None) -> Toolbox:
    context, room = talk.context, talk.room
    extra = await context.services.added_tools()
    extra += await _skill_reader(skill, _limit(room)) if skill else ()
    names = agent.tools and (*agent.tools, "skill_read")
    return toolbox_of(context, names, _limit(room), extra, talk)


def reading_tools(context: AttemptContext, talk: Conversation) -> Toolbox:
    """The read-only tools of a planner or a judge. A small model gets none."""
    return toolbox_of(context, () if talk.traits.small else _READING, _limit(talk.room), (), talk)


def _limit(room: int | None) -> int:
    """The characters that one result may have: about a third of the model's window."""
    return min(MAX_OUTPUT, room or MAX_OUTPUT)


def toolbox_of(
    context: AttemptContext,
    names: Collection[str] | None,
    limit: int,
    extra: Sequence[Tool] = (),
    talk: Conversation | None = None,
) -> Toolbox:
    services, settings = context.services, context.services.tool_settings

    async def memory_read(key: str) -> str | None:
        await services.validated()
        question = f"memory:{key}"
        context.recalled[question] = prompt_builder.memory_digest(services.state, question)
        return prompt_builder.recall(services.state, key)

    async def memory_write(key: str, value: str) -> None:
        await services.validated()
        services.record(ev.Remembered(context.attempt.id, key, value))

    async def search(query: str) -> list[dict[str, str]]:
        return await services.models.search(
            query, settings.search_provider or "", settings.search_url
        )

    async def keep(shown: Sequence[Picture]) -> None:
        await asyncio.to_thread(pictures.keep, services.run_id, shown)

    async def read_in_parts(text: str, question: str) -> str:
        assert talk
        context.pass_over_replies("scan")
        return await notes_on(talk, text, question, limit // 4, "scan")

    started = services.state.attempts[context.attempt.first].started_at
    tool_context = ToolContext(
        context.files,
        memory_read,
        memory_write,
        limit,
        Seen(lambda: _texts(context), started, context.task.produces),
        context.stream,
        context.closing,
        search if settings.search_provider else None,
        settings.allowed_hosts,
        bool(talk and talk.traits.sees),
        keep,
        read_in_parts if talk else None,
    )
    return Toolbox(
        tool_context, allow=context.allow, offered=services.obtainable, tools=names, extra=extra
    )


def _texts(context: AttemptContext) -> Iterator[str]:
    """All that was said to the attempt's model, or by it."""
    for step in list(context.attempt.steps):
        match step:
            case ev.Prompted(messages=messages):
                yield from (message["content"] for message in messages)
            case ev.CallFinished(output=output):
                yield output
            case ev.Replied(text=text, tool_calls=calls):
                for said in (text, *(arguments for _, _, arguments in calls)):
                    yield said
                    with suppress(ValueError, RecursionError):
                        yield from _strings(json.loads(said, strict=False))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


async def answers_the_same(context: AttemptContext, asked: str, answer: str) -> bool:
    """Whether a page, a search or an MCP tool that only reads still gives what it gave."""
    name, arguments, limit = json.loads(asked.removeprefix(ASKED))
    toolbox = toolbox_of(context, [name], limit, await context.services.added_tools())
    if toolbox.reaches_outside(name):
        return False
    return digest([(await toolbox.call(name, arguments)).text]) == answer


async def _skill_reader(skill: Skill, limit: int) -> list[Tool]:
    async def skill_read(_: ToolContext, call: SkillFile) -> str:
        return page(await asyncio.to_thread(skill.read, call.path), call.offset, limit)

    names = await asyncio.to_thread(skill.files)
    if not names and len(skill.body) <= limit:
        return []
    listed = ", ".join(["SKILL.md", *names[:_SKILL_FILES_LISTED]])
    does = f"Read one of your skill's files: {listed}. To run one, find it in {skill.folder}"
    return [Tool("skill_read", does, SkillFile, skill_read, only_reads=True)]


async def call_tools(
    context: AttemptContext, toolbox: Toolbox, turn: str, calls: Sequence[tuple[str, str, str]]
) -> list[ev.CallFinished]:
    """Run a reply's tool calls: in parallel if all only read, and otherwise in order."""

    async def call(number: int, name: str, arguments: str) -> ev.CallFinished:
        key = f"{turn}.{number}"

        async def act() -> ev.CallFinished:
            context.stream(f"\n{name} {arguments[:200]}\n")
            known = set(toolbox.context.retrieved)
            try:
                step = step_of(context, key, await toolbox.call(name, arguments))
            except QuestionAsked as asks:
                return context.result(key, context.answer_to(asks.question, key, personal=True))
            step.urls = tuple(sorted(toolbox.context.retrieved - known))
            step.refused = tuple(sorted(toolbox.refused))
            return step

        launches = f"{name} {arguments}" if toolbox.reaches_outside(name) else ""
        if launches and key not in context.returned and (done := _done_before(context, launches)):

            async def recall() -> ev.CallFinished:
                context.recalled[UNREPEATABLE] = ""
                if done.command and done.checkpoint:
                    context.files.restore(done.checkpoint)
                return context.result(key, f"{_NOT_REPEATED}\n{done.output}")

            return await context.once(key, recall)
        return await context.once(key, act, launches)

    numbered = [(number, name, arguments) for number, (_, name, arguments) in enumerate(calls)]
    if all(toolbox.only_reads(name) for _, name, _ in numbered):
        return await asyncio.gather(*(call(*each) for each in numbered))
    return [await call(*each) for each in numbered]


def _done_before(context: AttemptContext, what: str) -> ev.CallFinished | None:
    """The same act's result in a failed attempt at this task, or at one that it was split from.

    A command counts only if it had the same files. What it did to them can then be taken from the
    record, so all that doing it again could add is its effect on the world. A model that is told so
    and insists has its way.
    """
    failed = (
        a for node in context.node.lineage() for a in node.round if a.first != context.attempt.first
    )
    for attempt in failed:
        calls = {act.call for act in attempt.acts if _is_same_call(act.what, what)}
        for step in attempt.steps if calls else ():
            if isinstance(step, ev.CallFinished) and step.call in calls and step.files:
                told = f"{_NOT_REPEATED}\n{step.output}"
                is_news = all(own.output != told for own in context.returned.values())
                if is_news and (not step.command or step.files == context.files.state):
                    return step
    return None


def _is_same_call(one: str, other: str) -> bool:
    (name, _, arguments), (other_name, _, others) = one.partition(" "), other.partition(" ")
    with suppress(ValueError, RecursionError):
        return name == other_name and json.loads(arguments) == json.loads(others)
    return one == other


async def use(
    context: AttemptContext, toolbox: Toolbox, name: str, **arguments: object
) -> ev.CallFinished:
    """Call a tool on a model's behalf."""
    call = ("", name, json.dumps(arguments, ensure_ascii=False))
    (step,) = await call_tools(context, toolbox, context.next_call(name), [call])
    return step


def step_of(context: AttemptContext, call: str, result: ToolResult) -> ev.CallFinished:
    if result.warning:
        context.warn(result.warning)
    step = context.result(call, result.text, ok=result.ok)
    step.command, step.exit_code = result.command, result.exit_code
    return step
