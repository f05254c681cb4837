"""The Python API. Keyword arguments mirror the command line's options, in snake case."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

from windag_desktop.agents.services import Worker
from windag_desktop.app.evaluation.arms import ONE_AGENT
from windag_desktop.app.evaluation.cases import cases_from
from windag_desktop.app.evaluation.running import Evaluation
from windag_desktop.app.evaluation.scores import Scores
from windag_desktop.app.operations import INSTRUCTIONS, Instruction
from windag_desktop.app.progress import Update, UpdateWatcher
from windag_desktop.app.session import Session
from windag_desktop.errors import Refusal
from windag_desktop.models.client import Models
from windag_desktop.plan.formats.files import load_plan, plan_from
from windag_desktop.plan.model import Agent, Plan
from windag_desktop.runtime import history, pinning, proposals
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.result import RunResult
from windag_desktop.tools.builtin.registry import BUILT_IN
from windag_desktop.tools.functions import function_tool
from windag_desktop.tools.tool import Tool

FilePath = str | os.PathLike[str]
PlanLike = Plan | FilePath | list[Any] | dict[str, Any]
Tasks = str | Sequence[str]
"""One task or several, each by its id or title."""


class Instructions(TypedDict, total=False):
    """What to do to tasks of a run. Those that take a text map each task to it."""

    approve: Tasks
    reject: Tasks
    edit: Mapping[str, str]
    send_back: Mapping[str, str]
    answer: Mapping[str, str]
    retry: Tasks
    skip: Tasks
    skip_failed: Tasks
    cancel: Tasks
    split: Tasks
    correct: Mapping[str, str]
    message: Mapping[str, str]


class LiveRun:
    """A run that is going on, as a progress callback gets it."""

    def __init__(self, session: Session) -> None:
        self.id, self._session = session.id, session

    def steer(self, **instructions: Unpack[Instructions]) -> None:
        given = dict(instructions)
        taken = list(_take_instructions(given))
        if given:
            raise Refusal(f'A run cannot be steered by "{next(iter(given))}".')
        self._session.instruct(taken)

    def pause(self) -> None:
        self._session.pause()


class RunOptions(TypedDict, total=False):
    """The command line's options, and what only Python can give."""

    model: str | None
    planner_model: str | None
    base_url: str | None
    team: FilePath | Sequence[Agent] | None
    skills: FilePath | Sequence[FilePath]
    inputs: Mapping[str, str]
    input: Mapping[str, str]
    workspace: FilePath | None
    allow: str | Sequence[str]
    max_concurrency: int | None
    strategy: str | None
    max_depth: int | None
    token_budget: int | None
    cost_budget: float | None
    local_only: bool | None
    planning: bool | None
    attach: FilePath | Sequence[FilePath]
    follows: str | None
    reuse: str | None
    rerun: Sequence[str]
    until: str | None
    try_rows: int | None
    worker: Worker | None
    """Takes the model's place for every task."""
    tools: Sequence[Tool | Callable[..., Any]]
    on_progress: Callable[[Update, LiveRun], object] | None


class ResumeOptions(RunOptions, Instructions, total=False):
    """All that `resume` takes."""


async def run_plan(plan: PlanLike, **options: Unpack[RunOptions]) -> RunResult:
    """Run a plan, a plan file, or plain data in a plan file's shape.

    Raises Refusal if nothing could run. Any other trouble is in the result.
    """
    call, plan = _Call(options), await _plan(plan)
    agents = {agent.name.casefold(): agent for agent in (*plan.agents, *call.team)}
    return await call.run(plan.replace(agents=tuple(agents.values())) if call.team else plan)


async def run_goal(goal: str, **options: Unpack[RunOptions]) -> RunResult:
    """Plan a goal, run the plan, and write the final answer."""
    return await _Call(options).run(goal)


async def plan_goal(goal: str, **options: Unpack[RunOptions]) -> Plan:
    """Plan a goal, and run nothing."""
    call = _Call(options)
    async with call.host() as host:
        return (await proposals.plan_goal(goal, call.options, host, call.team)).plan


async def amend(plan: PlanLike, change: str, **options: Unpack[RunOptions]) -> Plan:
    """The plan, changed by the planner as a sentence asks."""
    call = _Call(options)
    async with call.host() as host:
        return (await proposals.amend(await _plan(plan), change, call.options, host)).plan


async def evaluate(
    plan: PlanLike | None,
    cases: FilePath | Sequence[Mapping[str, Any]],
    *,
    against: PlanLike | None = None,
    afresh: bool = False,
    **options: Unpack[RunOptions],
) -> Scores:
    """Score a plan, or with None each case's goal. `against` is "one-agent" or another plan."""

    def read(given: PlanLike | None) -> Plan | Path | None:
        if isinstance(given, str | os.PathLike):
            return Path(given)
        return given if given is None or isinstance(given, Plan) else plan_from(given)

    call = _Call(options)
    if call.team:
        raise Refusal("An evaluation takes its team from the plan or from a file.")
    listed = Path(cases) if isinstance(cases, str | os.PathLike) else cases_from(cases)
    other = ONE_AGENT if against == ONE_AGENT else read(against)
    async with call.host() as host:
        made = await asyncio.to_thread(Evaluation, read(plan), listed, other, call.options, host)
        if afresh or host.worker or host.tools:  # There is no telling whether those have changed.
            await asyncio.to_thread(made.forget)
        return await made.run()


async def resume(run: str, **options: Unpack[ResumeOptions]) -> RunResult:
    """Go on with a run, by its id or `last`, after obeying any instructions."""
    given = dict(options)
    instructions = list(_take_instructions(given))
    call = _Call(given)
    async with call.host() as host:
        with await Session.held(run, host, call.options.workspace) as session:
            return await call.drive(session, partial(session.resume, call.options, instructions))


async def undo(
    run: str, task: str | None = None, *, workspace: FilePath | None = None
) -> list[str]:
    """Take back a run's file changes, or one task's, and keep later edits. Returns the files."""
    with await _session_here(run, workspace) as session:
        return list(await session.undo(session.changes_of(task)))


async def redo(run: str, *, workspace: FilePath | None = None) -> list[str]:
    """Bring back what the last undo took. Returns the files."""
    with await _session_here(run, workspace) as session:
        return list(await session.redo())


async def commit(
    run: str, message: str = "", *, branch: str = "", workspace: FilePath | None = None
) -> str:
    """Commit a run's changes, and none of the user's. Returns the commit's short id."""
    with await _session_here(run, workspace) as session:
        return (await session.commit(message, branch)).id


async def fork(run: str, task: str, *, workspace: FilePath | None = None) -> str:
    """The id of a new, paused run from the moment before a task began."""
    with await _session_here(run, workspace) as session:
        return await session.fork(session.find(task))


async def pin(run: str | Plan, *, workspace: FilePath | None = None) -> Plan:
    """A run, or a plan, as a plan that calls no planner."""
    if isinstance(run, Plan):
        return await asyncio.to_thread(pinning.pin_plan, run)
    found = await asyncio.to_thread(history.find, run, Options.of(workspace=workspace).workspace)
    return (await Session.past(found.id, Host(Models()))).pin()


class _Call(UpdateWatcher):
    """One call's keyword arguments, sorted into the run's options and its host."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        super().__init__()
        given = dict(keywords)
        self._worker, self._on_progress = given.pop("worker", None), given.pop("on_progress", None)
        self._tools = _tools(given.pop("tools", ()))
        self.team: tuple[Agent, ...] = ()
        if not isinstance(given.get("team"), str | os.PathLike):
            self.team = tuple(map(Agent.model_validate, given.pop("team", None) or ()))
        if "input" in given:  # The option is --input.
            given["inputs"] = given.pop("input")
        self.options = Options.of(**given)
        self._session: Session | None = None
        self._error: Exception | None = None

    @asynccontextmanager
    async def host(self) -> AsyncIterator[Host]:
        async with Models() as models:
            host = Host(models, worker=self._worker, tools=self._tools)
            if self._on_progress:
                host.watcher = self
            yield host

    async def run(self, subject: Plan | str) -> RunResult:
        async with self.host() as host:
            with await Session.new(subject, self.options, host, self.team) as session:
                return await self.drive(session, session.start)

    async def drive(self, session: Session, drive: Callable[[], Awaitable[RunResult]]) -> RunResult:
        """An exception in the progress callback stops the run, and is raised from here."""
        self._session, self.state = session, session.state
        result = await drive()
        if self._error:
            raise self._error
        return result

    def report(self, updates: Sequence[Update]) -> None:
        if not (session := self._session):
            return
        try:
            for update in () if self._error else updates:
                self._on_progress(update, LiveRun(session))
        except Exception as error:
            self._error = error
        if self._error:
            session.stop()


def _take_instructions(keywords: dict[str, Any]) -> Iterator[Instruction]:
    for name, kind in INSTRUCTIONS.items():
        given = keywords.pop(keyword := name.replace("-", "_"), None) or {}
        if not kind.argument:
            yield from (
                Instruction(name, t) for t in ([given] if isinstance(given, str) else given)
            )
        elif isinstance(given, Mapping):
            yield from (Instruction(name, task, text) for task, text in given.items())
        else:
            raise Refusal(f'"{keyword}" takes a dict from each task to its text.')


def _tools(given: Sequence[Tool | Callable[..., Any]]) -> list[Tool]:
    tools = [each if isinstance(each, Tool) else function_tool(each) for each in given]
    names = [*BUILT_IN, *(tool.name for tool in tools)]
    if taken := next((tool.name for tool in tools if names.count(tool.name) > 1), None):
        raise Refusal(f'There is already a tool called "{taken}". Rename yours.')
    return tools


async def _plan(plan: PlanLike) -> Plan:
    if isinstance(plan, str | os.PathLike):
        return await asyncio.to_thread(load_plan, plan)
    return plan if isinstance(plan, Plan) else plan_from(plan)


async def _session_here(run: str, workspace: FilePath | None) -> Session:
    """`last` must be of this workspace, since the caller takes something away."""
    folder = Options.of(workspace=workspace).workspace
    return await Session.held(run, Host(Models()), folder, only_here=True)
