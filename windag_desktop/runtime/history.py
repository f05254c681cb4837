"""Past runs: finding, loading, estimating from and deleting them. All of it reads the disk."""

import asyncio
import time
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from zlib import crc32

from windag_desktop.agents.goals import headline
from windag_desktop.documents import cache, pictures
from windag_desktop.engine.enums import RunStatus, Status
from windag_desktop.engine.fold import fold
from windag_desktop.engine.state import RunState
from windag_desktop.errors import Refusal
from windag_desktop.journal.store import Journal, PastCost, Summary
from windag_desktop.plan.inputs import fill, fill_task, values_of
from windag_desktop.plan.model import Plan, Task, walk
from windag_desktop.runtime import figures
from windag_desktop.runtime.options import Options, is_too_wide, own_workspace
from windag_desktop.runtime.result import RunResult, final_output, result_of, seconds_of
from windag_desktop.secrets import masking
from windag_desktop.workspace.workspace import Workspace

_WORTH_REMEMBERING = 0.02
"""Seconds. A task that takes less says nothing about which to start first."""
_SEARCHED_CHARACTERS = 20_000


@dataclass(frozen=True, slots=True)
class Estimate:
    """The sum of what a plan's tasks took when they last ran."""

    tasks_known: int
    tasks: int
    seconds: float
    tokens: int
    cost: float | None

    def __str__(self) -> str:
        parts = [f"{figures.duration(self.seconds)} of work"]
        if self.tokens:
            parts += f"{self.tokens:,} tokens", figures.cost(self.cost)
        known = "all" if self.tasks_known >= self.tasks else f"{self.tasks_known:,} of"
        whose = f"{known} {self.tasks:,} tasks" if self.tasks > 1 else "this task"
        return f"Last time, {whose} took {' · '.join(parts)}"


def runs(search: str = "", limit: int = -1) -> list[Summary]:
    with Journal() as journal:
        return journal.runs(search, limit)


def rename(run_id: str, title: str, note: str) -> None:
    with Journal() as journal:
        journal.rename(run_id, title, note)


def find(reference: str, folder: Path | None = None, *, only_here: bool = False) -> Summary:
    """The run with this id, or the `last` one in the workspace that holds `folder`.

    Where there is none, `last` is the latest of all, unless it must be `only_here`.
    """
    with Journal() as journal:
        if reference != "last":
            return journal.find(reference)
        folder = (folder or Path.cwd()).resolve()
        places = [own_workspace(), folder] if is_too_wide(folder) else [folder, *folder.parents]
        if found := journal.latest_in(list(map(str, places))):
            return found
        for latest in journal.runs(limit=1):
            if only_here:
                raise Refusal(
                    f"There has been no run in {folder}. The last one was in {latest.workspace}. "
                    f"If you mean that, give its id: {latest.id}"
                )
            return latest
    raise Refusal("There are no runs yet. `windag runs` lists them.")


def load(run_id: str, until: float | None = None) -> RunState:
    """A run as it is now, or as it was at some moment."""
    with Journal() as journal:
        events = journal.events(run_id)
        state = fold(events if until is None else takewhile(lambda pair: pair[0] <= until, events))
    if not state.nodes:
        raise Refusal(f"Run {run_id} ended before it had recorded anything. Start it again.")
    return state


def result(reference: str) -> RunResult:
    summary = find(reference)
    return result_of(summary.id, load(summary.id), interrupted=summary.interrupted)


def folder_of(state: RunState) -> Path:
    folder = Options.of_run(state).workspace
    assert folder, "Every run records its workspace."
    return folder


def workspace_of(state: RunState) -> Workspace:
    return Workspace(folder_of(state))


async def delete(run_id: str) -> None:
    """Remove a run and free its space. The files that it wrote stay."""

    def remove() -> Workspace | None:
        with Journal() as journal:
            folder = journal.find(run_id).workspace
            journal.delete(run_id)
        pictures.forget(run_id)
        cache.clear()
        return Workspace(folder) if folder else None

    if workspace := await asyncio.to_thread(remove):
        await workspace.forget(run_id)


def estimate(plan: Plan) -> Estimate | None:
    values = values_of(plan)
    keys = [task_key(fill_task(task, values)) for task in walk(plan.tasks) if task.doer.works]
    with Journal() as journal:
        usual = journal.past_costs(keys)
    known = [usual[key] for key in keys if key in usual]
    costs = [each.cost for each in known if each.tokens]
    return (
        Estimate(
            len(known),
            len(keys),
            sum(each.seconds for each in known),
            sum(each.tokens for each in known),
            None if None in costs else sum(filter(None, costs)),
        )
        if known
        else None
    )


def task_key(task: Task) -> str:
    """A short key by which a task is recognised in another run."""
    texts = (task.title, task.description + (task.command or ""))
    return "".join(f"{crc32(text.encode(errors='replace')):08x}" for text in texts)


def entry(run_id: str, plan: Plan, workspace: object) -> tuple[Summary, str]:
    """A new run's entry in the history."""
    values = values_of(plan)
    words = fill(plan.goal or ", ".join(task.title for task in plan.tasks[:8]), values)
    summary = Summary(run_id, headline(masking.mask(words)), RunStatus.RUNNING, time.time())
    return replace(summary, tasks=len(plan.tasks), workspace=str(workspace)), summary.title


def summarize(run_id: str, state: RunState) -> tuple[Summary, str]:
    """A run's entry in the history, and the words that a search finds it by."""
    tasks = state.root.children
    summary = replace(
        entry(run_id, state.plan, folder_of(state))[0],
        status=state.status,
        started=state.started_at,
        seconds=state.seconds,
        tasks=state.counts.total(),
        tokens=state.spend.tokens,
        cost=state.spend.cost,
    )
    parts = (state.goal, " ".join(node.title for node in tasks[:500]), final_output(state))
    return summary, " ".join([run_id, *(part[:_SEARCHED_CHARACTERS] for part in parts)])


def costs_of(state: RunState) -> dict[str, PastCost]:
    """What each completed task took, its children included."""
    usual = {}
    for node in state.root.descendants():
        if node.status is not Status.COMPLETED or (node.result and node.result.reused):
            continue
        nodes = [node, *node.descendants(replaced=True)] if node.family else [node]
        if (seconds := sum(map(seconds_of, nodes))) >= _WORTH_REMEMBERING or node.spend:
            spends = [each.spend for each in nodes if each.spend]
            priced = not any(spend.unpriced_tokens for spend in spends)
            cost = sum(spend.priced for spend in spends) if priced else None
            usual[task_key(node.task)] = PastCost(seconds, sum(s.tokens for s in spends), cost)
    return usual
