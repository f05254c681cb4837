"""The commands that call models: `run`, `resume`, `plan`, `amend` and `eval`."""

import asyncio
from argparse import Namespace
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any

from windag_desktop.app import wording
from windag_desktop.app.session import Session
from windag_desktop.cli import printing, terminal
from windag_desktop.cli.arguments import options_of
from windag_desktop.cli.past import report_result
from windag_desktop.cli.plans import check_destination, write_plan
from windag_desktop.cli.progress import Reporter, reporter
from windag_desktop.models.client import Models
from windag_desktop.plan.editing.edits import difference
from windag_desktop.plan.formats.files import read_plan
from windag_desktop.runtime import history, proposals
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.result import RunResult


async def run(arguments: Namespace, models: Models) -> int:
    options, progress = Options.of(**options_of(arguments)), reporter()
    subject, warnings = (
        (arguments.goal, []) if arguments.plan is None else read_plan(arguments.plan)
    )
    with await Session.new(subject, options, Host(models, progress), warnings=warnings) as session:
        if estimate := history.estimate(session.state.plan):
            printing.note(f"{estimate}.")
        return await _see_through(session, session.start, progress, arguments)


async def resume(arguments: Namespace, models: Models) -> int:
    options, progress = Options.of(**options_of(arguments)), reporter()
    with await Session.held(arguments.run, Host(models, progress), options.workspace) as session:
        go_on = partial(session.resume, options, arguments.instructions)
        return await _see_through(session, go_on, progress, arguments)


async def plan(arguments: Namespace, models: Models) -> None:
    options, progress = Options.of(**options_of(arguments)), reporter()
    check_destination(arguments.output)
    with progress.showing():
        host = Host(models, progress)
        proposal = await proposals.plan_goal(arguments.goal, options, host, state=progress.state)
    printing.warn(proposal.warnings)
    write_plan(proposal.plan, arguments.output)


async def amend(arguments: Namespace, models: Models) -> None:
    options, progress = Options.of(**options_of(arguments)), reporter()
    check_destination(arguments.output)
    before, warnings = read_plan(arguments.plan)
    with progress.showing():
        proposal = await proposals.amend(before, arguments.change, options, Host(models, progress))
    printing.warn([*warnings, *proposal.warnings])
    printing.note(wording.proposed(difference(before, proposal.plan)))
    write_plan(proposal.plan, arguments.output)


async def evaluate(arguments: Namespace, models: Models) -> int:
    from windag_desktop.app.evaluation.arms import ONE_AGENT
    from windag_desktop.app.evaluation.running import Evaluation
    from windag_desktop.app.evaluation.scores import Arm

    def tell(arm: Arm, number: int) -> None:
        if cell := arm.cells[number]:
            name, mark = evaluation.cases[number].name, "✓" if cell.right else "✗"
            printing.note(f"{mark} {wording.joined(name, arm.name, wording.line(cell.why))}")

    options, against = Options.of(**options_of(arguments)), arguments.against
    against = against if against in (None, ONE_AGENT) else Path(against)
    evaluation = await asyncio.to_thread(
        Evaluation, arguments.plan, arguments.cases, against, options, Host(models)
    )
    if arguments.afresh:
        await asyncio.to_thread(evaluation.forget)
    scores = await evaluation.run(tell)
    if arguments.json:
        printing.show_json(scores.as_json())
    else:
        printing.show("\n".join([*(f"{a.name}: {a}" for a in scores.arms), scores.verdict]).strip())
    if scores.unfinished:
        printing.note(f"{scores.unfinished} Give the same command again to go on.")
        return printing.Exit.PAUSED
    is_enough = 100 * scores.arms[0].right >= arguments.min_right * scores.arms[0].of
    return printing.Exit.COMPLETED if is_enough else printing.Exit.FAILED


async def _see_through(
    session: Session,
    drive: Callable[[], Coroutine[Any, Any, RunResult]],
    progress: Reporter,
    arguments: Namespace,
) -> int:
    progress.state = session.state
    try:
        with progress.showing():
            async with terminal.attending(session, progress):
                result = await drive()
    except asyncio.CancelledError:
        if session.state.nodes:
            report_result(session.result(), arguments)
        raise
    return report_result(result, arguments)
