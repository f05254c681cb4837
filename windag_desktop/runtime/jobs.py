"""Performs an attempt, and turns however it ends into an event."""

import logging
from collections.abc import Awaitable, Callable

from windag_desktop.agents.context import Desk, Question, Shortfall
from windag_desktop.agents.conversation import WindowLearnt
from windag_desktop.agents.planner import coordinator, planning
from windag_desktop.agents.services import Halted, Resources
from windag_desktop.agents.worker import work
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Cause, Job
from windag_desktop.engine.parents import changes_under
from windag_desktop.engine.state import Attempt
from windag_desktop.engine.steering import cut_short
from windag_desktop.errors import WindagError
from windag_desktop.runtime.reuse import Reuse
from windag_desktop.secrets.redaction import redact
from windag_desktop.workspace.changes import Collision, Obstacle

_log = logging.getLogger(__name__)
_TRIES_TO_FIT = 4


async def take_back(desk: Desk) -> ev.Outcome:
    """Undo what an abandoned alternative had landed."""
    abandoned = desk.state.nodes[desk.attempt.order.about]
    changes = tuple(landed.change for landed in changes_under(abandoned))

    async def reverse() -> None:
        change = await desk.run.workspace.take_back(changes, desk.key)
        desk.run.record(ev.TookBack(changes, change.id))

    try:
        await work.seen_through(reverse())
    except WindagError as error:
        desk.run.warn(f'The files of the abandoned "{abandoned.title}" are still there. {error}')
    return ev.Succeeded(desk.attempt.id, ev.Result())


_JOBS: dict[Job, Callable[[Desk], Awaitable[ev.Outcome]]] = {
    Job.WORK: work.work,
    Job.CHECK: work.check,
    Job.PLAN: planning.plan,
    Job.EXPAND: planning.expand,
    Job.REPAIR: planning.revise,
    Job.RECALIBRATE: planning.revise,
    Job.UNBLOCK: planning.revise,
    Job.CHOOSE: coordinator.choose,
    Job.LIST: coordinator.list_items,
    Job.SYNTHESIZE: coordinator.synthesize,
    Job.TAKE_BACK: take_back,
}


async def perform(run: Resources, attempt: Attempt, reuse: Reuse | None) -> ev.Outcome:
    try:
        tries = 1
        while True:
            desk = Desk(run, attempt)
            try:
                return (reuse and await reuse.outcome(desk)) or await _JOBS[attempt.job](desk)
            except WindowLearnt as learnt:  # Its steps so far are on record, so this is free.
                if (tries := tries + 1) > _TRIES_TO_FIT:
                    raise learnt.refusal from None
            finally:
                await desk.close()
    except Obstacle as obstacle:
        run.record(ev.Paused(str(obstacle)))
        return cut_short(attempt)
    except Halted:
        return cut_short(attempt)
    except Question as question:
        return ev.Blocked(
            attempt.id,
            question.text,
            question.topic,
            question.draft,
            question.call,
            question.personal,
        )
    except Shortfall as shortfall:
        failure = shortfall.failure
    except Collision as collision:
        failure = ev.Failure(str(collision), Cause.COLLISION)
    except WindagError as error:
        failure = ev.Failure(str(error), Cause.SERVICE)
    except Exception as bug:
        _log.exception("Attempt %s of run %s", attempt.id, run.run_id)
        failure = ev.Failure(
            redact(f"A fault in WinDAG: {bug!r}. Please report it."), Cause.SERVICE
        )
    return ev.FellShort(attempt.id, failure)
