"""What happens in a run, as plain values for a terminal or a Python caller."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from windag_desktop.agents.goals import headline
from windag_desktop.agents.services import Watcher
from windag_desktop.app.wording import JOBS, joined
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Job, Status
from windag_desktop.engine.state import Attempt, Node, RunState
from windag_desktop.models.calls import Progress
from windag_desktop.models.client import REASONING_ENDED
from windag_desktop.runtime import figures
from windag_desktop.runtime.result import seconds_of


class Kind(StrEnum):
    PLANNED = "planned"
    STARTED = "started"
    WROTE = "wrote"
    """More of an answer, or of a command's output."""
    SETBACK = "setback"
    """A call is tried again, or a task is split. What it has written so far is void."""
    WAITING = "waiting"
    COMPLETED = "completed"
    FAILED = "failed"
    BLOCKED = "blocked"
    SKIPPED = "skipped"
    PREPARING = "preparing"
    """The embedded model is being downloaded or started. This has no task."""


@dataclass(frozen=True, slots=True)
class Update:
    """One thing that has happened in a run."""

    kind: Kind
    task: str
    """Its id. The run's own planning and final answer have the empty one."""
    title: str
    text: str
    """A line to show, or for `wrote` the new text itself."""


class UpdateWatcher(Watcher):
    """Turns what a run reports into `Update`s. Set `state` to that of the run."""

    def __init__(self) -> None:
        self.state = RunState()

    def report(self, updates: Sequence[Update]) -> None:
        raise NotImplementedError

    def changed(self, events: Sequence[ev.Event], nodes: set[Node]) -> None:
        if updates := list(_updates(self.state, events)):
            self.report(updates)

    def streamed(self, attempt: Attempt, text: str) -> None:
        self.report([_about(attempt.node, Kind.WROTE, text)])

    def restarted(self, attempt: Attempt, why: str) -> None:
        if why != REASONING_ENDED:
            self.report([_about(attempt.node, Kind.SETBACK, f"{attempt.node.title}: {why}")])

    def preparing(self, progress: Progress) -> None:
        done, total = progress.done / 1e6, (progress.total or 0) / 1e6
        text = f"{progress.what}: {done:,.0f} of {total:,.0f} MB" if total else f"{progress.what}…"
        self.report([Update(Kind.PREPARING, "", progress.what, text)])


def _about(node: Node, kind: Kind, text: str) -> Update:
    return Update(kind, node.id, node.title, text)


def _updates(state: RunState, events: Iterable[ev.Event]) -> Iterator[Update]:
    for event in events:
        # Opening a run that was killed records events before its state is known here.
        if (node := state.nodes.get(getattr(event, "task", ev.ROOT))) is None:
            continue
        match event:
            case ev.AttemptStarted(attempt=number):
                yield _about(
                    node, Kind.STARTED, f"{node.full_title} ({_doing(state.attempts[number])})"
                )
            case ev.Completed() if node.parent and node.result:
                yield _about(
                    node, Kind.COMPLETED, joined(node.full_title, *_facts(node, node.result))
                )
            case ev.Planned(edit=edit):
                for new in (state.nodes[task.id] for task in edit.put):
                    after = ", ".join(need.title for need in new.dependencies)
                    yield _about(new, Kind.PLANNED, f"{new.title}{after and f' (after {after})'}")
            case ev.Queued(job=Job.EXPAND, why=why) if why:
                yield _about(node, Kind.SETBACK, f"{node.full_title}: {headline(why, 200)}")
            case ev.Failed() if node.parent:  # The reasons are given together, in the result.
                yield _about(node, Kind.FAILED, f"{node.full_title} failed")
            case ev.StatusChanged(status=Status.BLOCKED | Status.SKIPPED):
                yield _about(node, Kind(event.status), f"{node.full_title} {event.status}")
            case ev.PassedOver(why=why):
                yield _about(node, Kind.SKIPPED, f"{node.full_title} skipped: {why}")
            case ev.Repeated() if node.family:
                number = node.family.repeats + 1
                yield _about(node, Kind.STARTED, f"{node.full_title} (round {number})")
            case ev.Asked():
                yield _about(node, Kind.WAITING, f"{node.full_title} is waiting for a person")


def _doing(attempt: Attempt) -> str:
    if attempt.job is not Job.WORK:
        return JOBS[attempt.job].lower()
    again = ", again" if len(attempt.node.round) > 1 else ""
    return f"{attempt.agent or attempt.node.task.type}{again}"


def _facts(node: Node, result: ev.Result) -> Iterator[str]:
    if node.attempts and not node.family:
        yield figures.duration(seconds_of(node))
    yield (result.confidence or "").upper()
    yield "checked" if result.checked else ""
    yield "reused" if result.reused else ""
