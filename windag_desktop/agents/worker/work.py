"""An attempt at a task, from its author's first word to the landing of its files."""

import asyncio
import re
from collections.abc import Awaitable
from itertools import takewhile
from typing import TypeVar

from windag_desktop.agents import prompt_builder
from windag_desktop.agents.context import Desk, Question, Shortfall, lacking
from windag_desktop.agents.prompting import paragraphs, prompt
from windag_desktop.agents.services import Worker
from windag_desktop.agents.status_lines import Closing, read_answer
from windag_desktop.agents.worker import citations, commands, saving
from windag_desktop.agents.worker.checks import Check
from windag_desktop.agents.worker.delegation import delegate
from windag_desktop.agents.worker.evidence import Examiner
from windag_desktop.agents.worker.guided.worker import GuidedWorker, Unfolded
from windag_desktop.agents.worker.model_worker import ModelWorker, accept
from windag_desktop.agents.worker.skill_choice import skill_for
from windag_desktop.engine import events as ev
from windag_desktop.engine import outputs
from windag_desktop.engine.enums import Confidence
from windag_desktop.engine.rules import has_another_approach
from windag_desktop.plan.model import TaskType
from windag_desktop.skills.skill import Skill
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import ends
from windag_desktop.workspace.changes import Change, Collision, FileDiff

T = TypeVar("T")

_CANNOT_WRITE = re.compile(r"\b(file_write|write|writing|save|permission|read-only)\b", re.I)
_MERGES = 3
_DIFF_SHOWN = 6_000


async def work(desk: Desk) -> ev.Outcome:
    if desk.task.timeout_seconds:
        await _wait_for_model(desk)
    try:
        examiner, result = await _in_time(desk, _produce(desk))
        merges = 0
        while collision := await _land(desk, result, bool(examiner.revise) and merges < _MERGES):
            merges += 1
            result = await _in_time(desk, _merge(desk, examiner, collision))
    except Unfolded as unfolded:
        return unfolded.planned
    except (Shortfall, Question) as trouble:
        if isinstance(trouble, Shortfall):
            trouble.failure.files = desk.changed
        raise _blame_grants(desk, trouble) from None
    return ev.Succeeded(desk.attempt.id, result)


async def check(desk: Desk) -> ev.Outcome:
    """Save what a task's children made, and hold it to the evidence that the task asks for."""
    result = ev.Result(outputs.gathered(desk.node).output)
    if desk.task.type is TaskType.MAP:  # Each of its items has met the evidence.
        await saving.save(desk, result.output)
    else:
        result = await _in_time(desk, Examiner(desk).examine(Closing(result.output)))
    if desk.task.save_as:
        await land(desk, desk.run.workspace.land(desk.files, desk.key))
    return ev.Succeeded(desk.attempt.id, result)


async def equip(desk: Desk) -> tuple[ev.Equipped, Skill | None]:
    """Settle which model, skill and rules the task is done with."""
    agent = desk.run.agent(desk.attempt.agent)
    skill = await skill_for(desk)
    model = "" if agent.backend else (await desk.run.model_for(desk.task, agent)).name
    step = ev.Equipped(desk.attempt.id, model)
    if skill:
        step.skill, step.skill_digest = skill.name, prompt_builder.digest(skill.body)
    if rules := (await desk.run.project()).rules:
        step.rules_digest = prompt_builder.digest(rules)
    if not desk.attempt.equipment:
        desk.run.record(step)
    return step, skill


async def land(desk: Desk, landing: Awaitable[Change | None]) -> Change | None:
    """Record what lands. A landing is seen through even if the attempt is cancelled meanwhile."""

    async def finish() -> Change | None:
        change = await landing
        if change and all(change.id != known.change for known in desk.node.changes):
            desk.run.record(
                ev.Landed(
                    desk.node.id, change.id, change.files, False, change.added, change.deleted
                )
            )
        return change

    return await seen_through(finish())


async def seen_through(act: Awaitable[T]) -> T:
    task = asyncio.ensure_future(act)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise


async def _land(desk: Desk, result: ev.Result, may_merge: bool) -> str:
    """Land the attempt's files. If they collide, this gives what their author needs to merge."""
    if (call := desk.next_call("collision")) in desk.returned:
        return desk.returned[call].output
    if not desk.changed:
        return ""
    if outputs.is_doubtful(result) and has_another_approach(desk.state, desk.node, result):
        result.withheld = True
        return ""
    try:
        await land(desk, desk.run.workspace.land(desk.files, desk.key))
    except Collision as collision:
        files = collision.files
        if not (may_merge and set(files) <= set(desk.changed)):
            raise
    else:
        return ""

    async def give_way() -> ev.Returned:
        theirs, own = map(_as_text, await desk.files.give_way(files))
        told = prompt("collision", files=", ".join(files), theirs=theirs, own=own)
        return desk.result(call, told, ok=False)

    return (await desk.once(call, give_way)).output


async def _merge(desk: Desk, examiner: Examiner, collision: str) -> ev.Result:
    assert examiner.revise
    work = await examiner.revise(collision)
    steps = reversed(desk.returned)
    since = takewhile(lambda call: not call.startswith("collision"), steps)
    if all(call.startswith("claims") for call in since):
        work.confidence, work.doubt = (
            Confidence.LOW,
            "It did not make its change again after a collision.",
        )
    return await examiner.examine(work)


def _as_text(diffs: list[FileDiff]) -> str:
    return "\n".join(ends(d.text, _DIFF_SHOWN) or f"{d.path} was {d.status}." for d in diffs)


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
    finally:
        desk.deadline = None


async def _produce(desk: Desk) -> tuple[Examiner, ev.Result]:
    examiner = Examiner(desk)
    if desk.task.command:
        return examiner, await examiner.examine(await commands.run_task(desk))
    if desk.run.worker:
        answer = await _call(desk, desk.run.worker)
        return examiner, await examiner.examine(accept(desk, read_answer(answer)))
    examiner, work = await _by_agent(desk)
    result = await examiner.examine(work)
    citations.flag(desk, result.output)
    return examiner, result


async def _by_agent(desk: Desk) -> tuple[Examiner, Closing]:
    agent = desk.run.agent(desk.attempt.agent)
    _, skill = await equip(desk)
    if agent.backend:
        work = await delegate(desk, agent, agent.backend, skill)
        if desk.task.writes and not desk.changed:
            work.confidence, work.doubt = (
                Confidence.LOW,
                "It was to change files, and changed none.",
            )
        return Examiner(desk), work
    model = await desk.run.model_for(desk.task, agent)
    await (own_check := Check(desk)).try_before()
    guided = await GuidedWorker.brief(desk, agent, model, skill)
    worker = guided or await ModelWorker.brief(desk, agent, model, skill)
    return Examiner(desk, own_check, worker.answer), await worker.answer()


async def _call(desk: Desk, worker: Worker) -> str:
    task, agent = desk.task, desk.attempt.agent
    if agent and agent != task.assignee:
        task = task.replace(assignee=agent)
    if desk.node.notes:
        task = task.replace(description=paragraphs(task.brief, *desk.node.notes))
    try:
        answer = await worker(task, prompt_builder.inputs_by_title(desk.node))
    except Exception as error:  # It is the caller's code, so anything may come out of it.
        raise Shortfall(f"{type(error).__name__}: {error}") from error
    if not isinstance(answer, str):
        raise Shortfall(f"The worker returned {type(answer).__name__}, and must return str.")
    return answer


def _blame_grants(desk: Desk, trouble: Shortfall | Question) -> Shortfall | Question:
    """Failing for lack of a grant is a missing input: retrying or splitting would not help."""
    if desk.task.command or desk.run.worker or (isinstance(trouble, Question) and trouble.topic):
        return trouble
    refused = {Grant(name) for step in desk.returned.values() for name in step.refused}
    why = trouble.text if isinstance(trouble, Question) else trouble.failure.error
    # A tool that can never be had is not offered, so there may be no refused call to go by.
    if desk.task.predicted_files and _CANNOT_WRITE.search(why):
        refused |= {Grant.WRITE} - desk.run.obtainable
    refused -= desk.run.grants
    return lacking(refused, why) if refused else trouble
