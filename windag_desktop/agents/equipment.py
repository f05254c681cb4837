"""Puts together an attempt's tools, and calls them with each result on record."""

import asyncio
from collections.abc import Sequence

from windag_desktop.agents import briefing
from windag_desktop.agents.desk import Desk
from windag_desktop.engine import events as ev
from windag_desktop.plan.model import Agent
from windag_desktop.skills.skill import Skill
from windag_desktop.tools.tool import MAX_OUTPUT, Arguments, Tool, page
from windag_desktop.tools.toolbox import Toolbox

_ONLY_READ = {"file_read", "glob", "grep", "memory_read", "web_fetch", "web_search", "skill_read"}
_SKILL_FILES_LISTED = 40


class SkillFile(Arguments):
    path: str
    offset: int = 0


async def toolbox_for(desk: Desk, agent: Agent, skill: Skill | None, room: int | None) -> Toolbox:
    run, settings = desk.run, desk.run.tool_settings
    # One result may take about a third of the window, at three characters a token.
    limit = min(MAX_OUTPUT, room or MAX_OUTPUT)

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
        tools=agent.tools and (*agent.tools, "skill_read"),
        on_output=desk.stream,
        search=search if settings.search_provider else None,
        allowed_hosts=settings.allowed_hosts,
        extra=[*(await _skill_reader(skill, limit) if skill else ()), *await run.mcp_tools()],
        max_output=limit,
    )


async def _skill_reader(skill: Skill, limit: int) -> list[Tool]:
    async def skill_read(call: SkillFile) -> str:
        return page(await asyncio.to_thread(skill.read, call.path), call.offset, limit)

    names = await asyncio.to_thread(skill.files)
    if not names and len(skill.body) <= limit:
        return []
    listed = ", ".join(["SKILL.md", *names[:_SKILL_FILES_LISTED]])
    does = f"Read one of your skill's files: {listed}. To run one, find it in {skill.folder}"
    return [Tool("skill_read", does, SkillFile, skill_read)]


async def call_tools(
    desk: Desk, toolbox: Toolbox, turn: int, calls: Sequence[tuple[str, str, str]]
) -> list[str]:
    """Reads go in parallel. Once anything may change, the model's order is kept."""

    async def call(number: int, name: str, arguments: str) -> str:
        key = f"{turn}.{number}"

        async def act() -> ev.Returned:
            desk.stream(f"\n{name} {arguments[:200]}\n")
            known = set(toolbox.retrieved)
            output = await toolbox.call(name, arguments)
            step = desk.result(key, output, ok=not output.startswith("Error: "))
            step.urls = tuple(sorted(toolbox.retrieved - known))
            step.refused = tuple(sorted(toolbox.refused))
            return step

        launches = f"{name} {arguments}" if toolbox.reaches_outside(name) else ""
        return (await desk.once(key, act, launches)).output

    numbered = [(number, name, arguments) for number, (_, name, arguments) in enumerate(calls)]
    if all(name in _ONLY_READ for _, name, _ in numbered):
        return await asyncio.gather(*(call(*each) for each in numbered))
    return [await call(*each) for each in numbered]
