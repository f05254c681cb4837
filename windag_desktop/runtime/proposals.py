"""Asks the planner for a plan, or for a change to one, without running anything."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from windag_desktop.agents.context import AttemptContext
from windag_desktop.agents.conversation import ContextLimitFound, Unusable
from windag_desktop.agents.planner import amendments, planning
from windag_desktop.agents.services import RunPaused
from windag_desktop.documents import pictures
from windag_desktop.engine import events as ev
from windag_desktop.engine.authorship import as_written
from windag_desktop.engine.enums import Mode
from windag_desktop.engine.machine import Machine
from windag_desktop.engine.parents import is_one_task
from windag_desktop.engine.state import RunState, Spend
from windag_desktop.errors import WindagError
from windag_desktop.journal.store import new_run_id
from windag_desktop.plan.inputs import keep_literal
from windag_desktop.plan.model import Agent, Plan, Task
from windag_desktop.runtime.agent_matcher import AgentMatcher
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.preparation import Prepared, prepare


@dataclass(frozen=True, slots=True)
class Proposal:
    plan: Plan
    warnings: list[str]
    spend: Spend


async def plan_goal(
    goal: str,
    options: Options,
    host: Host,
    team: Sequence[Agent] = (),
    state: RunState | None = None,
) -> Proposal:
    """Plan a goal without running it. Pass an empty `state` to watch the tasks appear."""
    prepared = await asyncio.to_thread(prepare, goal, options.replace(planning=True), team)

    async def job(context: AttemptContext) -> Plan:
        context.services.record(await planning.plan(context))
        settings = prepared.plan.settings.replace(synthesize=not is_one_task(context.state.root))
        return keep_literal(
            prepared.plan.replace(tasks=as_written(context.state.root), settings=settings)
        )

    return await _consult(prepared, options, host, job, state or RunState())


async def amend(plan: Plan, sentence: str, options: Options, host: Host) -> Proposal:
    """The plan, changed as a sentence asks."""
    return await _about(
        plan, options, host, lambda context: amendments.amend(context, plan, sentence)
    )


async def split(plan: Plan, task: Task, options: Options, host: Host) -> Proposal:
    """The plan, with one task turned into a group of smaller ones."""
    return await _about(plan, options, host, lambda context: amendments.split(context, plan, task))


async def _about(
    plan: Plan, options: Options, host: Host, job: Callable[[AttemptContext], Awaitable[Plan]]
) -> Proposal:
    return await _consult(
        Prepared(plan.replace(tasks=()), Mode.GOAL), options, host, job, RunState()
    )


async def _consult(
    prepared: Prepared,
    options: Options,
    host: Host,
    job: Callable[[AttemptContext], Awaitable[Plan]],
    state: RunState,
) -> Proposal:
    """Begin a goal's run in memory, and perform nothing of it but the planner's attempt."""
    machine = Machine(state, AgentMatcher(prepared.plan.agents))

    def record(event: ev.Event) -> None:
        if isinstance(event, ev.Planned):
            machine.handle(ev.Paused("Only a plan was asked for."), time.time())
        turn = machine.handle(event, time.time())
        host.watcher.changed(turn.events, turn.changed)

    # The planner holds the only slot, so no draft starts.
    settings = prepared.plan.settings.replace(max_concurrency=1)
    budget = options.budget(settings, host.models.settings)
    shell = prepared.plan.replace(settings=settings)
    state.plan = shell
    services = host.services(new_run_id(), state, options.replace(planning=True), record)
    begun = ev.RunStarted(shell, Mode.GOAL, budget, False, {}, prepared.background)
    try:
        async with services.closing:
            await services.coordinator_model()
            await asyncio.to_thread(pictures.keep, services.run_id, prepared.pictures)
            record(begun)
            plan = await job(AttemptContext(services, state.attempts[0]))
    except Unusable as problem:
        raise WindagError(f"The planner gave no usable answer. {problem}") from None
    except ContextLimitFound as learnt:
        raise learnt.refusal from None
    except RunPaused:
        assert state.halt
        raise WindagError(state.halt.reason) from None
    finally:
        await asyncio.to_thread(pictures.forget, services.run_id)
    return Proposal(plan, [*prepared.warnings, *state.warnings], state.spend)
