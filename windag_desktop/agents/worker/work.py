"""An attempt at a task, from its author's first word to the landing of its files."""

import asyncio
import re
from collections.abc import Awaitable
from dataclasses import replace
from itertools import takewhile
from typing import TypeVar

from windag_desktop.agents import prompt_builder
from windag_desktop.agents.context import AttemptContext, Question, TaskFailed, lacking
from windag_desktop.agents.prompting import paragraphs, prompt
from windag_desktop.agents.services import Worker
from windag_desktop.agents.status_lines import WorkerAnswer, read_answer
from windag_desktop.agents.worker import citations, commands, saving, tool_tasks
from windag_desktop.agents.worker.checks import Check
from windag_desktop.agents.worker.delegation import delegate
from windag_desktop.agents.worker.evidence import Examiner
from windag_desktop.agents.worker.guided.worker import GuidedWorker, Unfolded
from windag_desktop.agents.worker.model_worker import ModelWorker, accept
from windag_desktop.agents.worker.skill_choice import skill_for
from windag_desktop.engine import events as ev
from windag_desktop.engine import outputs, sampling
from windag_desktop.engine.enums import Confidence
from windag_desktop.engine.rules import reason_to_go_again
from windag_desktop.models.calls import Model
from windag_desktop.plan.task_types import Doer, TaskType
from windag_desktop.skills.skill import Skill
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import ends
from windag_desktop.workspace.changes import Change, Collision, FileDiff

T = TypeVar("T")

_CANNOT_WRITE = re.compile(r"\b(file_write|write|writing|save|permission|read-only)\b", re.I)
_MERGES = 3
_DIFF_SHOWN = 6_000


async def work(context: AttemptContext) -> ev.Outcome:
    if context.task.timeout_seconds:
        await _wait_for_model(context)
    try:
        examiner, result = await _in_time(context, DOERS[context.task.doer](context))
        result, merges = await _counted(context, result), 0
        while collision := await _land(context, result, bool(examiner.revise) and merges < _MERGES):
            merges += 1
            result = await _in_time(context, _merge(context, examiner, collision))
    except Unfolded as unfolded:
        return unfolded.planned
    except (TaskFailed, Question) as trouble:
        if isinstance(trouble, TaskFailed):
            trouble.failure.files = context.changed
        raise _blame_grants(context, trouble) from None
    return ev.AttemptSucceeded(context.attempt.id, result)


async def check(context: AttemptContext) -> ev.Outcome:
    """Save what a task's children made, and hold it to the evidence that the task asks for."""
    result = ev.Result(outputs.gathered(context.node).output)
    if context.task.type is TaskType.MAP:  # Each of its items has met the evidence.
        await saving.save(context, result.output)
    else:
        result = await _in_time(context, Examiner(context).examine(WorkerAnswer(result.output)))
    if context.task.save_as:
        await land(context, context.services.workspace.land(context.files, context.key))
    return ev.AttemptSucceeded(context.attempt.id, result)


async def choose_model(context: AttemptContext) -> tuple[ev.ModelChosen, Skill | None]:
    """Settle which model, skill and rules the task is done with."""
    agent = context.services.agent(context.attempt.agent)
    skill, model = await skill_for(context), await _model(context)
    stronger = context.services.stronger_models(context.task, agent)
    if context.task.escalate and not stronger:
        context.services.warn("Nothing can escalate: no tier has a stronger model for this run.")
    step = ev.ModelChosen(context.attempt.id, model.name if model else "")
    step.stronger = tuple(each.name for each in stronger[sampling.level(context.node) :])
    if skill:
        step.skill, step.skill_digest = skill.name, prompt_builder.digest(skill.body)
    if rules := (await context.services.project()).rules:
        step.rules_digest = prompt_builder.digest(rules)
    if not context.attempt.model_choice:
        context.services.record(step)
    return step, skill


async def land(context: AttemptContext, landing: Awaitable[Change | None]) -> Change | None:
    """Record what lands. A landing is seen through even if the attempt is cancelled meanwhile."""

    async def finish() -> Change | None:
        change = await landing
        if change and all(change.id != known.change for known in context.node.changes):
            context.services.record(
                ev.Landed(
                    context.node.id, change.id, change.files, False, change.added, change.deleted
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


async def _model(context: AttemptContext) -> Model | None:
    """None while a coding agent does the work."""
    agent, level = context.services.agent(context.attempt.agent), sampling.level(context.node)
    if agent.backend and not level:
        return None
    return await context.services.model_for(context.task, agent, level)


async def _counted(context: AttemptContext, result: ev.Result) -> ev.Result:
    """The result as one of its task's samples, and with its model's name if there is a choice."""
    node, task = context.node, context.task
    if task.escalate and (choice := context.attempt.model_choice):
        result.model = choice.model or context.attempt.agent or ""
    if task.samples == 1 or result.checked or not task.needs_agent:
        return result
    if len(context.changed) > bool(task.save_as):
        context.warn(f'"{node.title}" changed files, so only a check can choose among its samples.')
        return result
    winner = sampling.vote(node, [*sampling.ballots(node), result])
    if winner.output != result.output:
        await saving.save(context, winner.output)
    return replace(winner, withheld=False)


async def _land(context: AttemptContext, result: ev.Result, may_merge: bool) -> str:
    """Land the attempt's files. If they collide, this gives what their author needs to merge."""
    if (call := context.next_call("collision")) in context.returned:
        return context.returned[call].output
    if not context.changed:
        return ""
    if reason_to_go_again(context.state, context.node, result):
        result.withheld = True
        return ""
    try:
        await land(context, context.services.workspace.land(context.files, context.key))
    except Collision as collision:
        files = collision.files
        if not (may_merge and set(files) <= set(context.changed)):
            raise
    else:
        return ""

    async def give_way() -> ev.CallFinished:
        theirs, own = map(_as_text, await context.files.give_way(files))
        told = prompt("collision", files=", ".join(files), theirs=theirs, own=own)
        return context.result(call, told, ok=False)

    return (await context.once(call, give_way)).output


async def _merge(context: AttemptContext, examiner: Examiner, collision: str) -> ev.Result:
    assert examiner.revise
    work = await examiner.revise(collision)
    steps = reversed(context.returned)
    since = takewhile(lambda call: not call.startswith("collision"), steps)
    if all(call.startswith("claims") for call in since):
        work.confidence, work.doubt = (
            Confidence.LOW,
            "It did not make its change again after a collision.",
        )
    return await examiner.examine(work)


def _as_text(diffs: list[FileDiff]) -> str:
    return "\n".join(ends(d.text, _DIFF_SHOWN) or f"{d.path} was {d.status}." for d in diffs)


async def _wait_for_model(context: AttemptContext) -> None:
    """Start the task's model before its time limit begins."""
    services = context.services
    if context.task.needs_agent and not services.worker and (model := await _model(context)):
        await services.models.traits(model)


async def _in_time(context: AttemptContext, producing: Awaitable[T]) -> T:
    seconds = context.task.timeout_seconds
    if seconds is None:
        return await producing
    try:
        async with asyncio.timeout(seconds) as context.deadline:
            return await producing
    except TimeoutError:
        raise TaskFailed(f"It timed out after {seconds:g} s.") from None
    finally:
        context.deadline = None


async def _by_command(context: AttemptContext) -> tuple[Examiner, ev.Result]:
    examiner = Examiner(context)
    return examiner, await examiner.examine(await commands.run_task(context))


async def _by_tool(context: AttemptContext) -> tuple[Examiner, ev.Result]:
    examiner = Examiner(context)
    return examiner, await examiner.examine(await tool_tasks.run_task(context))


async def _by_agent(context: AttemptContext) -> tuple[Examiner, ev.Result]:
    if context.services.worker:
        examiner, answer = Examiner(context), await _call(context, context.services.worker)
        return examiner, await examiner.examine(accept(context, read_answer(answer)))
    examiner, work = await _first_answer(context)
    result = await examiner.examine(work)
    citations.flag(context, result.output)
    return examiner, result


DOERS = {Doer.AGENT: _by_agent, Doer.COMMAND: _by_command, Doer.TOOL: _by_tool}
"""How each doer that works makes a task's result."""


async def _first_answer(context: AttemptContext) -> tuple[Examiner, WorkerAnswer]:
    agent = context.services.agent(context.attempt.agent)
    _, skill = await choose_model(context)
    if (model := await _model(context)) is None:
        assert agent.backend
        work = await delegate(context, agent, agent.backend, skill)
        if context.task.writes and not context.changed:
            work.confidence, work.doubt = (
                Confidence.LOW,
                "It was to change files, and changed none.",
            )
        return Examiner(context), work
    await (own_check := Check(context)).try_before()
    guided = await GuidedWorker.brief(context, agent, model, skill)
    worker = guided or await ModelWorker.brief(context, agent, model, skill)
    return Examiner(context, own_check, worker.answer), await worker.answer()


async def _call(context: AttemptContext, worker: Worker) -> str:
    task, agent = context.task, context.attempt.agent
    if agent and agent != task.assignee:
        task = task.replace(assignee=agent)
    if context.node.notes:
        task = task.replace(description=paragraphs(task.brief, *context.node.notes))
    try:
        answer = await worker(task, prompt_builder.inputs_by_title(context.node))
    except Exception as error:  # It is the caller's code, so anything may come out of it.
        raise TaskFailed(f"{type(error).__name__}: {error}") from error
    if not isinstance(answer, str):
        raise TaskFailed(f"The worker returned {type(answer).__name__}, and must return str.")
    return answer


def _blame_grants(context: AttemptContext, trouble: TaskFailed | Question) -> TaskFailed | Question:
    """Turn a failure for lack of a grant into a question, since a retry would not help."""
    if (
        not context.task.needs_agent
        or context.services.worker
        or (isinstance(trouble, Question) and trouble.topic)
    ):
        return trouble
    refused = {Grant(name) for step in context.returned.values() for name in step.refused}
    why = trouble.text if isinstance(trouble, Question) else trouble.failure.error
    # A tool that can never be had is not offered, so there may be no refused call to go by.
    if context.task.predicted_files and _CANNOT_WRITE.search(why):
        refused |= {Grant.WRITE} - context.services.obtainable
    refused -= context.services.grants
    return lacking(refused, why) if refused else trouble
