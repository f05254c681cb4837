"""The commands that call models: `run`, `resume` and `plan`."""

import asyncio
from argparse import Namespace
from collections.abc import Awaitable

from windag_desktop.cli import printing, terminal
from windag_desktop.cli.arguments import options_of
from windag_desktop.cli.past import report_result
from windag_desktop.cli.plans import check_destination, write_plan
from windag_desktop.cli.progress import Reporter, reporter
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Action, Verdict
from windag_desktop.models.client import Models
from windag_desktop.plan.formats.files import read_plan
from windag_desktop.runtime import controls, history, proposals
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.result import RunResult, result_of
from windag_desktop.runtime.run import Run


async def run(arguments: Namespace, models: Models) -> int:
    options = Options.of(**options_of(arguments))
    subject, warnings = (
        (arguments.goal, []) if arguments.plan is None else read_plan(arguments.plan)
    )
    with await Run.new(subject, options, _host(models), warnings=warnings) as new:
        if estimate := history.estimate(new.state.plan):
            printing.note(f"{estimate}.")
        return await _see_through(new, new.drive(), arguments)


async def resume(arguments: Namespace, models: Models) -> int:
    options = Options.of(**options_of(arguments))
    said: list[controls.Said] = [
        *((task, Verdict.APPROVE, None) for task in arguments.approve),
        *((task, Verdict.REJECT, None) for task in arguments.reject),
        *((task, Verdict.APPROVE, text) for task, text in arguments.edit),
        *((task, Verdict.SEND_BACK, note) for task, note in arguments.send_back),
        *((task, Verdict.ANSWER, text) for task, text in arguments.answer),
    ]
    with await Run.open(arguments.run, _host(models), options.workspace) as old:
        state = old.state
        decide = controls.decider(state, said)
        old.record(
            *(controls.split(state, controls.find_node(state, task)) for task in arguments.split),
            *(
                ev.Steered(controls.find_node(state, task).id, Action.SKIP)
                for task in arguments.skip
            ),
        )
        return await _see_through(old, old.drive(options, decide=decide), arguments)


async def plan(arguments: Namespace, models: Models) -> None:
    options, progress = Options.of(**options_of(arguments)), reporter()
    check_destination(arguments.output)
    with progress.showing():
        host = Host(models, progress)
        proposal = await proposals.plan_goal(arguments.goal, options, host, state=progress.state)
    printing.warn(proposal.warnings)
    write_plan(proposal.plan, arguments.output)


def _host(models: Models) -> Host:
    progress = reporter()
    return Host(models, progress, terminal.Terminal(progress) if terminal.is_present() else None)


async def _see_through(run: Run, driving: Awaitable[RunResult], arguments: Namespace) -> int:
    progress, person = run.host.watcher, run.host.person
    assert isinstance(progress, Reporter)
    progress.state = run.state
    attending = None
    try:
        with progress.showing():
            if isinstance(person, terminal.Terminal):
                person.run, attending = run, asyncio.create_task(person.attend(run))
            try:
                result = await driving
            finally:
                if attending:
                    attending.cancel()
                    await asyncio.wait([attending])
    except asyncio.CancelledError:
        if run.state.nodes:
            report_result(result_of(run.id, run.state), arguments)
        raise
    return report_result(result, arguments)
