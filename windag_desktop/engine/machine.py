"""The state machine: takes one event, and works out all that follows from it."""

from dataclasses import dataclass, field

from windag_desktop.engine import events as ev
from windag_desktop.engine import rules, steering
from windag_desktop.engine.assignment import Assigner, Fit
from windag_desktop.engine.enums import SETTLED, Job, RunStatus
from windag_desktop.engine.fold import apply
from windag_desktop.engine.scheduler import Duration, Scheduler
from windag_desktop.engine.state import Attempt, Node, RunState


@dataclass(slots=True)
class Turn:
    """The events that one input led to, and the attempts to start and stop once they are stored."""

    events: list[ev.Event] = field(default_factory=list)
    start: list[Attempt] = field(default_factory=list)
    abandon: list[Attempt] = field(default_factory=list)
    changed: set[Node] = field(default_factory=set)


class Machine:
    """Applies one event to a run's state, with every event that the rules say follows from it."""

    def __init__(self, state: RunState, fit: Fit, duration: Duration = lambda task: None) -> None:
        self.state = state
        self._fit = fit
        self._assigner = Assigner(state, fit)
        self._scheduler = Scheduler(state, duration)
        self._turn = Turn()
        self._at = 0.0

    def handle(self, event: ev.Event, at: float, turn: Turn | None = None) -> Turn:
        """Apply an event. Pass a turn that is not stored yet to have the event join it."""
        state, self._at = self.state, at
        self._turn = turn = turn or Turn()
        if self._is_stale(event):
            return turn
        self._record(event)
        if type(event) is ev.RunStarted:
            self._assigner = Assigner(state, self._fit)
        for consequence in steering.follow(state, event):
            self._record(consequence)
        self._review()
        if state.status is RunStatus.RUNNING:
            self._start_attempts()
        turn.abandon += state.interrupted
        state.interrupted.clear()
        return turn

    def ending(self) -> ev.RunFinished | None:
        """How the run ends, if it can go no further and is not waiting for a person who is here."""
        state = self.state
        if state.active or state.status is not RunStatus.RUNNING:
            return None
        if state.root.status in SETTLED:
            return ev.RunFinished(RunStatus(state.root.status))
        if state.filling:
            return None
        if state.pause or not state.attended or self._scheduler.has_queue:
            return ev.RunFinished(RunStatus.PAUSED)
        return None

    def _is_stale(self, event: ev.Event) -> bool:
        """Whether it comes from an attempt, or answers a request, that is no longer open."""
        if type(event) is ev.Decided:
            return event.request not in self.state.requests
        if type(event) in (ev.Replied, ev.Spent):
            return False  # It is paid for, so it counts even when nobody wants it any more.
        attempt = getattr(event, "attempt", None)
        return attempt is not None and attempt not in self.state.active

    def _record(self, event: ev.Event) -> None:
        apply(self.state, event, self._at)
        self._turn.events.append(event)
        if type(event) is ev.Edited or type(event) is ev.Planned:
            self._scheduler.rearrange()

    def _review(self) -> None:
        """Apply the rules until nothing follows. A parent is judged after its children."""
        state, touched = self.state, self.state.touched
        agenda: dict[int, dict[Node, None]] = {}
        while touched or agenda:
            for node in touched:
                agenda.setdefault(node.level, {})[node] = None
            touched.clear()
            nodes = agenda.pop(max(agenda))
            self._turn.changed.update(nodes)
            for node in nodes:
                if node.family and node.family.unassigned and not node.replaced:
                    children, node.family.unassigned = node.family.unassigned, []
                    if agents := self._assigner.ahead(node.family, children):
                        self._record(ev.Assigned(agents))
                for event in rules.review(state, node):
                    self._record(event)
                self._scheduler.notice(node)

    def _start_attempts(self) -> None:
        state = self.state
        while not state.halt and (node := self._scheduler.next()):
            assert node.queued
            agent = self._assigner.at_start(node) if node.queued.job is Job.WORK else None
            self._record(ev.AttemptStarted(node.id, len(state.attempts), agent))
            self._turn.start.append(state.attempts[-1])
            self._turn.changed.add(node)
        state.touched.clear()  # Nothing follows from a start.
