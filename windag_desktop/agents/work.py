"""An attempt at a task, from its author's first word to the landing of its files."""

import asyncio
import re
from collections.abc import Awaitable
from typing import TypeVar

from windag_desktop.agents import briefing, commands, evidence, sources
from windag_desktop.agents.closing import Closing
from windag_desktop.agents.delegation import delegate
from windag_desktop.agents.desk import Desk, Question, Shortfall, lacking
from windag_desktop.agents.prompting import paragraphs
from windag_desktop.agents.resources import Worker
from windag_desktop.agents.skill_choice import skill_for
from windag_desktop.agents.worker import ModelWorker, accept
from windag_desktop.engine import events as ev
from windag_desktop.engine import outputs
from windag_desktop.engine.rules import has_another_approach
from windag_desktop.engine.terms import Confidence
from windag_desktop.skills.skill import Skill
from windag_desktop.tools.grants import Grant
from windag_desktop.workspace.changes import Change

T = TypeVar("T")

_CANNOT_WRITE = re.compile(r"\b(file_write|write|writing|save|permission|read-only)\b", re.I)


async def work(desk: Desk) -> ev.Outcome:
    if desk.task.timeout_seconds:
        await _wait_for_model(desk)
    result = await _in_time(desk, _produce(desk))
    if desk.changed:
        if outputs.is_doubtful(result) and has_another_approach(desk.state, desk.node):
            result.withheld = True
        else:
            await land(desk, desk.run.workspace.land(desk.files, desk.key))
    return ev.Succeeded(desk.attempt.id, result)


async def check(desk: Desk) -> ev.Outcome:
    """Hold what a task's children made to the evidence that the task itself asks for."""
    gathered = Closing(outputs.gathered(desk.node).output)
    return ev.Succeeded(desk.attempt.id, await _in_time(desk, evidence.examine(desk, gathered)))


async def equip(desk: Desk) -> tuple[ev.Equipped, Skill | None]:
    """Settle which model and skill do the task."""
    agent = desk.run.agent(desk.attempt.agent)
    skill = await skill_for(desk)
    model = "" if agent.backend else (await desk.run.model_for(desk.task, agent)).name
    step = ev.Equipped(desk.attempt.id, model)
    if skill:
        step.skill, step.skill_digest = skill.name, briefing.digest(skill.body)
    if not desk.attempt.steps:
        desk.run.record(step)
    return step, skill


async def land(desk: Desk, landing: Awaitable[Change | None]) -> Change | None:
    """Record what lands. A landing is seen through even if the attempt is cancelled meanwhile."""

    async def finish() -> Change | None:
        change = await landing
        if change and all(change.id != known.change for known in desk.node.changes):
            desk.run.record(ev.Landed(desk.node.id, change.id, change.files))
        return change

    return await seen_through(finish())


async def seen_through(act: Awaitable[T]) -> T:
    task = asyncio.ensure_future(act)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise


async def _wait_for_model(desk: Desk) -> None:
    """The seconds that a model takes to start are not the task's."""
    run, agent = desk.run, desk.run.agent(desk.attempt.agent)
    if not (desk.task.command or run.worker or agent.backend):
        await run.models.traits(await run.model_for(desk.task, agent))


async def _in_time(desk: Desk, producing: Awaitable[T]) -> T:
    seconds = desk.task.timeout_seconds
    if seconds is None:
        return await producing
    try:
        async with asyncio.timeout(seconds) as desk.deadline:
            return await producing
    except TimeoutError:
        raise Shortfall(f"It timed out after {seconds:g} s.") from None


async def _produce(desk: Desk) -> ev.Result:
    if desk.task.command:
        return await evidence.examine(desk, await commands.run_task(desk))
    if desk.run.worker:
        return await evidence.examine(desk, accept(desk, await _call(desk, desk.run.worker)))
    try:
        result = await _by_agent(desk)
    except (Shortfall, Question) as trouble:
        raise _blame_grants(desk, trouble) from None
    sources.flag(desk, result.output)
    if desk.task.writes and not desk.changed:
        result.confidence = Confidence.LOW
    return result


async def _by_agent(desk: Desk) -> ev.Result:
    agent = desk.run.agent(desk.attempt.agent)
    _, skill = await equip(desk)
    if agent.backend:
        return await evidence.examine(desk, await delegate(desk, agent, agent.backend, skill))
    worker = await ModelWorker.brief(desk, agent, await desk.run.model_for(desk.task, agent), skill)
    return await evidence.examine(desk, await worker.answer(), worker.answer)


async def _call(desk: Desk, worker: Worker) -> str:
    task, agent = desk.task, desk.attempt.agent
    if agent and agent != task.assignee:
        task = task.replace(assignee=agent)
    if desk.node.notes:
        task = task.replace(description=paragraphs(task.brief, *desk.node.notes))
    try:
        answer = await worker(task, briefing.inputs_by_title(desk.node))
    except Exception as error:  # It is the caller's code, so anything may come out of it.
        raise Shortfall(f"{type(error).__name__}: {error}") from error
    if not isinstance(answer, str):
        raise Shortfall(f"The worker returned {type(answer).__name__}, and must return str.")
    return answer


def _blame_grants(desk: Desk, trouble: Shortfall | Question) -> Shortfall | Question:
    """Failing for lack of a grant is a missing input: retrying or splitting would not help."""
    if isinstance(trouble, Question) and trouble.topic:
        return trouble
    refused = {Grant(name) for step in desk.returned.values() for name in step.refused}
    why = trouble.text if isinstance(trouble, Question) else trouble.failure.error
    # A tool that can never be had is not offered, so there may be no refused call to go by.
    if desk.task.predicted_files and _CANNOT_WRITE.search(why):
        refused |= {Grant.WRITE} - desk.run.obtainable
    refused -= desk.run.grants
    return lacking(refused, why) if refused else trouble
