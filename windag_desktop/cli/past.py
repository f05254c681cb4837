"""The commands on past runs."""

import shlex
import time
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from windag_desktop import storage
from windag_desktop.app.session import Session
from windag_desktop.app.wording import NOT_UNDONE, committed
from windag_desktop.cli import printing
from windag_desktop.cli.plans import check_destination, write_plan
from windag_desktop.cli.printing import Exit
from windag_desktop.engine.enums import Limit, Need, RunStatus
from windag_desktop.models.client import Models
from windag_desktop.plan.formats.files import read_plan
from windag_desktop.runtime import figures, history, pinning
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.result import RunResult
from windag_desktop.runtime.undo import ran_programs

_EXITS = {
    RunStatus.COMPLETED: Exit.COMPLETED,
    RunStatus.PAUSED: Exit.PAUSED,
    RunStatus.CANCELLED: Exit.INTERRUPTED,
}
_BUDGET_FLAGS: dict[Limit | None, str] = {
    Limit.COST: "--cost-budget USD",
    Limit.TOKENS: "--token-budget N",
}


def runs(arguments: Namespace) -> None:
    found = history.runs(" ".join(arguments.search))
    if arguments.json:
        printing.show_json([{"runId": run.id, **asdict(run)} for run in found])
    elif not found:
        printing.note("No runs match." if arguments.search else "There are no runs yet.")
    for run in () if arguments.json else found:
        status = "interrupted" if run.interrupted else run.status
        started = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started))
        printing.show(f"{run.id}  {started}  {status:11}  {run.title}")


def show(arguments: Namespace) -> None:
    result = history.result(arguments.run)
    for task in () if arguments.json else result.tasks:
        printing.note(f"{task.status:9}  {'  ' if task.parent else ''}{task.title}")
    report_result(result, arguments)


def report_result(result: RunResult, arguments: Namespace) -> int:
    """The output goes to standard output, and all that is said about it to standard error."""
    if arguments.json:
        printing.show_json(result.as_json())
    elif result.output:
        printing.show(result.output)
    if result.tasks:
        printing.note(result.receipt.as_text())
    printing.warn(result.warnings)
    if result.error:
        printing.note(result.error)
    usage = result.total_token_usage
    facts = [f"Run {result.run_id} {result.status}", figures.duration(result.seconds)]
    if tokens := usage.input_tokens + usage.output_tokens:
        facts += f"{tokens:,} tokens", figures.cost(result.cost)
    printing.note(" · ".join(facts))
    resume = f"windag resume {result.run_id}"
    for waiting in result.waiting:
        task = shlex.quote(waiting.task)
        how = f"--answer {task}=TEXT" if waiting.need is Need.ANSWER else f"--approve {task}"
        how = f"--allow {waiting.grants}" if waiting.grants else how
        printing.note(
            f'"{waiting.title}" is waiting. {waiting.question}'.rstrip() + f"\n  {resume} {how}"
        )
    if not (result.success or result.waiting or result.status is RunStatus.RUNNING):
        more = _BUDGET_FLAGS.get(result.over_budget, "")
        printing.note(f"To go on: {resume} {more}".rstrip())
    return _EXITS.get(result.status, Exit.FAILED)


def pin(arguments: Namespace) -> None:
    check_destination(arguments.output)
    if arguments.run != "last" and (path := Path(arguments.run)).is_file():
        plan, warnings = read_plan(path)
        printing.warn(warnings)
        pinned = pinning.pin_plan(plan)
    else:
        pinned = pinning.pin_run(history.load(history.find(arguments.run).id))
    write_plan(pinned, arguments.output)


async def report(arguments: Namespace) -> None:
    from windag_desktop.runtime.report import report as page

    check_destination(arguments.output)
    run_id = history.find(arguments.run).id
    storage.write_whole(arguments.output, await page(run_id, history.load(run_id)))


async def undo(arguments: Namespace) -> None:
    with await _session_here(arguments) as session:
        if arguments.redo:
            files = await session.redo()
        else:
            files = await session.undo(session.changes_of(arguments.task))
    if arguments.json:
        printing.show_json({"runId": session.id, "files": files})
    else:
        done = "Brought back" if arguments.redo else "Took back the changes to"
        printing.show(f"{done} {', '.join(files)}." if files else "There is nothing to undo.")
    if not arguments.redo and ran_programs(session.state):
        printing.note(NOT_UNDONE)


async def commit(arguments: Namespace) -> None:
    with await _session_here(arguments) as session:
        made = await session.commit(arguments.message, arguments.branch)
    if arguments.json:
        facts = {"commit": made.id, "branch": made.branch, "files": made.files}
        printing.show_json({"runId": session.id, **facts, "leftOut": made.left_out})
    else:
        printing.show(committed(made))


async def fork(arguments: Namespace) -> None:
    with await _session_here(arguments) as session:
        forked = await session.fork(session.find(arguments.task))
    if arguments.json:
        printing.show_json({"runId": forked})
    else:
        printing.show(forked)
        printing.note(f"To go on: windag resume {forked}")


async def delete(arguments: Namespace) -> None:
    await history.delete(history.find(arguments.run, only_here=True).id)


async def _session_here(arguments: Namespace) -> Session:
    """`last` must be of this workspace, since the command takes something away."""
    return await Session.held(arguments.run, Host(Models()), only_here=True)
