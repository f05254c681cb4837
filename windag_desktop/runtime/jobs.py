"""Performs an attempt, and turns however it ends into an event."""

import logging
from collections.abc import Awaitable, Callable

from windag_desktop.agents.context import AttemptContext, Question, TaskFailed
from windag_desktop.agents.conversation import ContextLimitFound
from windag_desktop.agents.planner import coordinator, listing, planning
from windag_desktop.agents.services import RunPaused, RunServices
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


async def take_back(context: AttemptContext) -> ev.Outcome:
    """Undo what an abandoned alternative had landed."""
    abandoned = context.state.nodes[context.attempt.order.about]
    changes = tuple(landed.change for landed in changes_under(abandoned))

    async def reverse() -> None:
        change = await context.services.workspace.take_back(changes, context.key)
        context.services.record(ev.ChangesUndone(changes, change.id))

    try:
        await work.seen_through(reverse())
    except WindagError as error:
        context.services.warn(
            f'The files of the abandoned "{abandoned.title}" are still there. {error}'
        )
    return ev.AttemptSucceeded(context.attempt.id, ev.Result())


JOBS: dict[Job, Callable[[AttemptContext], Awaitable[ev.Outcome]]] = {
    Job.WORK: work.work,
    Job.CHECK: work.check,
    Job.PLAN: planning.plan,
    Job.EXPAND: planning.expand,
    Job.REPAIR: planning.revise,
    Job.RECALIBRATE: planning.revise,
    Job.UNBLOCK: planning.revise,
    Job.CHOOSE: coordinator.choose,
    Job.LIST: listing.list_items,
    Job.SYNTHESIZE: coordinator.synthesize,
    Job.TAKE_BACK: take_back,
}


async def perform(services: RunServices, attempt: Attempt, reuse: Reuse | None) -> ev.Outcome:
    try:
        tries = 1
        while True:
            context = AttemptContext(services, attempt)
            try:
                return (reuse and await reuse.outcome(context)) or await JOBS[attempt.job](context)
            except ContextLimitFound as learnt:  # Its steps so far are on record, so this is free.
                if (tries := tries + 1) > _TRIES_TO_FIT:
                    raise learnt.refusal from None
            finally:
                await context.close()
    except Obstacle as obstacle:
        services.record(ev.Paused(str(obstacle)))
        return cut_short(attempt)
    except RunPaused:
        return cut_short(attempt)
    except Question as question:
        return ev.AttemptBlocked(
            attempt.id,
            question.text,
            question.topic,
            question.draft,
            question.call,
            question.personal,
        )
    except TaskFailed as failed:
        failure = failed.failure
    except Collision as collision:
        failure = ev.Failure(str(collision), Cause.COLLISION)
    except WindagError as error:
        failure = ev.Failure(str(error), Cause.SERVICE)
    except Exception as bug:
        _log.exception("Attempt %s of run %s", attempt.id, services.run_id)
        failure = ev.Failure(
            redact(f"A fault in WinDAG: {bug!r}. Please report it."), Cause.SERVICE
        )
    return ev.AttemptFailed(attempt.id, failure)
