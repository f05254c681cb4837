"""Starts a new run from the moment before one task of an earlier run began."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace

from windag_desktop.documents import pictures
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Status
from windag_desktop.engine.state import Node
from windag_desktop.errors import Refusal
from windag_desktop.journal.store import Journal, new_run_id
from windag_desktop.runtime import history
from windag_desktop.runtime.run import Run
from windag_desktop.runtime.undo import undo


async def fork(run: Run, node: Node) -> str:
    """The id of a paused run that has the memory and the files of that moment.

    The changes that the earlier run made after it are undone, and can be redone there.
    """
    if run.is_driven:
        raise Refusal("Pause or stop the run before forking it.")
    turns = await asyncio.to_thread(lambda: list(_turns_before(run.id, node)))
    kept = {e.change for _, events in turns for e in events if isinstance(e, ev.Landed)}
    await undo(run, [landed for landed in run.state.changes if landed.change not in kept])

    def copy() -> str:
        run_id = new_run_id()
        with Journal() as journal, journal.lock(run_id):
            journal.describe(*history.entry(run_id, run.state.plan, run.options.workspace))
            for at, events in turns:
                journal.append(run_id, at, events)
        pictures.share(run.id, run_id)
        return run_id

    return await asyncio.to_thread(copy)


def _turns_before(run_id: str, node: Node) -> Iterator[tuple[float, list[ev.Event]]]:
    with Journal() as journal:
        for at, events in journal.turns(run_id):
            end = next((n for n, event in enumerate(events) if _begins(event, node)), None)
            # What had landed by then belongs to the earlier run, and is not this one's to undo.
            yield (
                at,
                [
                    replace(e, inherited=True) if isinstance(e, ev.Landed) else e
                    for e in events[:end]
                ],
            )
            if end is not None:
                return
    raise Refusal(f'"{node.title}" never began, so there is no moment to go back to.')


def _begins(event: ev.Event, node: Node) -> bool:
    if isinstance(event, ev.StatusChanged):
        return event.task == node.id and event.status is Status.RUNNING
    return isinstance(event, ev.AttemptStarted | ev.Asked | ev.Completed) and event.task == node.id
