"""A run's attempts along a time axis, and the chain of tasks that set its length."""

from dataclasses import dataclass

from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Job, Status
from windag_desktop.engine.outputs import is_doubtful
from windag_desktop.engine.state import Attempt, Node, RunState


@dataclass(frozen=True, slots=True)
class Bar:
    start: float
    end: float | None
    """None while it goes on."""
    status: Status
    job: Job | None
    """None is a wait for a person."""


def bars(node: Node) -> list[Bar]:
    attempts = (Bar(a.started_at, a.ended_at, _status(a), a.job) for a in node.attempts)
    return [*attempts, *(Bar(start, end, Status.WAITING, None) for start, end in node.waits)]


def critical_path(state: RunState) -> set[Node]:
    """The chain of tasks that set a run's length, found by working back from its end."""
    ends: dict[Node, float] = {}
    for node in reversed(list(state.root.descendants())):
        end = node.attempts[-1].ended_at or state.now if node.attempts else 0.0
        if node.waits:
            end = max(end, node.waits[-1][1] or state.now)
        ends[node] = max(end, *map(ends.__getitem__, node.children)) if node.children else end
    path: set[Node] = set()
    todo = [state.root.children]
    while todo:
        last = max(todo.pop(), key=ends.__getitem__, default=None)
        if last and ends[last]:
            path.add(last)
            todo += last.dependencies, last.children
    return path


def _status(attempt: Attempt) -> Status:
    match attempt.outcome:
        case None:
            return Status.RUNNING
        case ev.AttemptFailed():
            return Status.FAILED
        case ev.AttemptBlocked():
            return Status.BLOCKED
        case ev.AttemptInterrupted():
            return Status.CANCELLED
        case ev.AttemptSucceeded(result=result) if is_doubtful(result):
            return Status.COMPLETED if attempt is attempt.node.attempts[-1] else Status.SKIPPED
    return Status.COMPLETED
