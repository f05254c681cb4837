"""The Python API. Keyword arguments mirror the command line's options, in snake case."""

import asyncio
import os
from collections.abc import Sequence
from typing import Any

from windag_desktop.agents.services import Worker
from windag_desktop.engine.enums import Verdict
from windag_desktop.models.client import Models
from windag_desktop.plan.formats.files import load_plan, plan_from
from windag_desktop.plan.model import Agent, Plan
from windag_desktop.runtime import controls, proposals
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.result import RunResult
from windag_desktop.runtime.run import Run

Team = str | os.PathLike[str] | Sequence[Agent] | None


async def run_plan(
    plan: Plan | str | os.PathLike[str] | list[Any] | dict[str, Any],
    *,
    worker: Worker | None = None,
    **options: Any,
) -> RunResult:
    """Run a plan, a plan file, or plain data in a plan file's shape.

    `worker` takes the model's place for every task. Raises Refusal if nothing could run; any
    other trouble is in the result.
    """
    if isinstance(plan, str | os.PathLike):
        plan = await asyncio.to_thread(load_plan, plan)
    elif not isinstance(plan, Plan):
        plan = plan_from(plan)
    return await _run(plan, worker, options, ())


async def run_goal(
    goal: str, *, team: Team = None, worker: Worker | None = None, **options: Any
) -> RunResult:
    """Plan a goal, run the plan, and write the final answer."""
    return await _run(goal, worker, options, _take_team(team, options))


async def plan_goal(goal: str, *, team: Team = None, **options: Any) -> Plan:
    """Plan a goal, and run nothing."""
    agents = _take_team(team, options)
    async with Models() as models:
        return (await proposals.plan_goal(goal, _options(options), Host(models), agents)).plan


async def resume(
    run: str,
    *,
    approve: Sequence[str] = (),
    reject: Sequence[str] = (),
    send_back: dict[str, str] | None = None,
    answer: dict[str, str] | None = None,
    worker: Worker | None = None,
    **options: Any,
) -> RunResult:
    """Go on with a run, by its id or `last`. Decisions name their tasks by id or title."""
    said: list[controls.Said] = [
        *((task, Verdict.APPROVE, None) for task in _several(approve)),
        *((task, Verdict.REJECT, None) for task in _several(reject)),
        *((task, Verdict.SEND_BACK, note) for task, note in (send_back or {}).items()),
        *((task, Verdict.ANSWER, text) for task, text in (answer or {}).items()),
    ]
    async with Models() as models:
        given = _options(options)
        with await Run.open(run, Host(models, worker=worker), given.workspace) as opened:
            return await opened.drive(given, decide=controls.decider(opened.state, said))


async def _run(
    subject: Plan | str, worker: Worker | None, options: dict[str, Any], team: Sequence[Agent]
) -> RunResult:
    async with Models() as models:
        with await Run.new(subject, _options(options), Host(models, worker=worker), team) as run:
            return await run.drive()


def _options(given: dict[str, Any]) -> Options:
    if "input" in given:  # The option is --input.
        given["inputs"] = given.pop("input")
    return Options.of(**given)


def _take_team(team: Team, options: dict[str, Any]) -> Sequence[Agent]:
    if isinstance(team, str | os.PathLike):
        options["team"] = team
        return ()
    return [Agent.model_validate(agent) for agent in team or ()]


def _several(tasks: Sequence[str]) -> Sequence[str]:
    return [tasks] if isinstance(tasks, str) else tasks
