"""Puts together an attempt's tools, and calls them with each result on record."""

import asyncio
import json
from collections.abc import Collection, Sequence

from windag_desktop.agents import briefing
from windag_desktop.agents.conversation import Conversation
from windag_desktop.agents.desk import Desk
from windag_desktop.engine import events as ev
from windag_desktop.plan.model import Agent
from windag_desktop.skills.skill import Skill
from windag_desktop.tools.tool import MAX_OUTPUT, Arguments, Tool, ToolResult, page
from windag_desktop.tools.toolbox import Toolbox

_ASK = "ask"
_READING = ("file_read", "glob", "grep", "table_query")
_SKILL_FILES_LISTED = 40


class SkillFile(Arguments):
    path: str
    offset: int = 0


class Ask(Arguments):
    question: str


class _Asks(Exception):
    def __init__(self, question: str) -> None:
        self.question = question


async def toolbox_for(desk: Desk, agent: Agent, skill: Skill | None, room: int | None) -> Toolbox:
    async def ask(call: Ask) -> str:
        raise _Asks(call.question)

    does = "Ask the person you work for what only they can know, and wait for the answer."
    extra = [Tool(_ASK, does, Ask, ask), *await desk.run.mcp_tools()]
    extra += await _skill_reader(skill, _limit(room)) if skill else ()
    return toolbox_of(desk, agent.tools and (*agent.tools, "skill_read"), _limit(room), extra)


def reading_tools(desk: Desk, talk: Conversation) -> Toolbox:
    """For a planner or a judge. A small model is shown what it needs, and gets none."""
    return toolbox_of(desk, () if talk.traits.small else _READING, _limit(talk.room))


def _limit(room: int | None) -> int:
    """One result may take about a third of the window, at three characters a token."""
    return min(MAX_OUTPUT, room or MAX_OUTPUT)


def toolbox_of(
    desk: Desk, names: Collection[str] | None, limit: int, extra: Sequence[Tool] = ()
) -> Toolbox:
    run, settings = desk.run, desk.run.tool_settings

    async def memory_read(key: str) -> str | None:
        await run.validated()
        question = f"memory:{key}"
        desk.recalled[question] = briefing.memory_digest(run.state, question)
        return briefing.recall(run.state, key)

    async def memory_write(key: str, value: str) -> None:
        await run.validated()
        run.record(ev.Remembered(desk.attempt.id, key, value))

    async def search(query: str) -> list[dict[str, str]]:
        return await run.models.search(query, settings.search_provider or "", settings.search_url)

    return Toolbox(
        desk.files,
        allow=desk.allow,
        offered=run.obtainable,
        memory_read=memory_read,
        memory_write=memory_write,
        tools=names,
        on_output=desk.stream,
        search=search if settings.search_provider else None,
        allowed_hosts=settings.allowed_hosts,
        extra=extra,
        max_output=limit,
        closing=desk.closing,
    )


async def _skill_reader(skill: Skill, limit: int) -> list[Tool]:
    async def skill_read(call: SkillFile) -> str:
        return page(await asyncio.to_thread(skill.read, call.path), call.offset, limit)

    names = await asyncio.to_thread(skill.files)
    if not names and len(skill.body) <= limit:
        return []
    listed = ", ".join(["SKILL.md", *names[:_SKILL_FILES_LISTED]])
    does = f"Read one of your skill's files: {listed}. To run one, find it in {skill.folder}"
    return [Tool("skill_read", does, SkillFile, skill_read, only_reads=True)]


async def call_tools(
    desk: Desk, toolbox: Toolbox, turn: str, calls: Sequence[tuple[str, str, str]]
) -> list[ev.Returned]:
    """Reads go in parallel. Once anything may change, the model's order is kept."""

    async def call(number: int, name: str, arguments: str) -> ev.Returned:
        key = f"{turn}.{number}"

        async def act() -> ev.Returned:
            desk.stream(f"\n{name} {arguments[:200]}\n")
            known = set(toolbox.retrieved)
            try:
                step = step_of(desk, key, await toolbox.call(name, arguments))
            except _Asks as asks:
                return desk.result(key, desk.answer_to(asks.question, key, personal=True))
            step.urls = tuple(sorted(toolbox.retrieved - known))
            step.refused = tuple(sorted(toolbox.refused))
            return step

        launches = f"{name} {arguments}" if toolbox.reaches_outside(name) else ""
        return await desk.once(key, act, launches)

    numbered = [(number, name, arguments) for number, (_, name, arguments) in enumerate(calls)]
    if all(toolbox.only_reads(name) for _, name, _ in numbered):
        return await asyncio.gather(*(call(*each) for each in numbered))
    return [await call(*each) for each in numbered]


async def use(desk: Desk, toolbox: Toolbox, name: str, **arguments: object) -> ev.Returned:
    """Call a tool on a model's behalf."""
    call = ("", name, json.dumps(arguments, ensure_ascii=False))
    (step,) = await call_tools(desk, toolbox, desk.next_call(name), [call])
    return step


def step_of(desk: Desk, call: str, result: ToolResult) -> ev.Returned:
    step = desk.result(call, result.text, ok=result.ok)
    step.command, step.exit_code = result.command, result.exit_code
    return step
