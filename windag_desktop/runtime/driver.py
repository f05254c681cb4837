"""The loop of a run: events go through the machine and into the journal, and attempts follow."""

import asyncio
import time
from collections import deque

from windag_desktop.agents.services import RunServices
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Cause, Job, RunStatus
from windag_desktop.engine.machine import Machine, Turn
from windag_desktop.engine.scheduler import Duration
from windag_desktop.engine.state import Attempt, RunState
from windag_desktop.engine.steering import cut_short
from windag_desktop.journal.store import Journal, JournalError, checkpoint
from windag_desktop.runtime import jobs
from windag_desktop.runtime.agent_matcher import AgentMatcher
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.reuse import Reuse

_SECONDS_TO_WIND_DOWN = 5
_SECONDS_TO_CHECKPOINT = 2


class Driver:
    """Feeds events to the machine, stores what follows, and starts and stops attempts."""

    def __init__(
        self,
        run_id: str,
        state: RunState,
        host: Host,
        journal: Journal,
        fit: AgentMatcher,
        duration: Duration,
    ) -> None:
        self.reuse: Reuse | None = None
        self.services: RunServices | None = None
        """Set while the run is being driven."""
        self.turns = 0
        self._run_id, self._state, self._host, self._journal = run_id, state, host, journal
        self._fit = fit
        self._machine = Machine(state, fit, duration)
        self._inbox: deque[ev.Event] = deque()
        self._unwritten: deque[tuple[float, list[ev.Event]]] = deque()
        self._busy = self._is_filling = False
        self._jobs: dict[int, asyncio.Task[None]] = {}
        self._winding_down: set[asyncio.Task[None]] = set()
        self._ended: asyncio.Future[None] | None = None
        self._committed = asyncio.Event()

    async def drive(self) -> None:
        """Carry on from what has just been recorded, until the run ends or pauses."""
        self._ended = asyncio.get_running_loop().create_future()
        checkpoints = asyncio.create_task(self._keep_checkpointing())
        try:
            self.record()
            if self._state.status is RunStatus.RUNNING:
                await self._ended
        finally:
            checkpoints.cancel()
            if self._state.status is RunStatus.RUNNING:
                self.record(ev.Stopped())
            self._ended = None
            if self._winding_down:
                await asyncio.wait(self._winding_down, timeout=_SECONDS_TO_WIND_DOWN)

    def record(self, *events: ev.Event) -> None:
        """Apply events, commit all that follows from them, and only then act on it."""
        self._inbox += events
        if self._busy:
            return  # A watcher has answered at once. The loop below comes to its event next.
        self._busy = True
        try:
            while self._inbox or self._note_ending():
                self._take_turn()
        finally:
            self._busy = False
        if self._ended and self._state.filling and not self._is_filling:
            self._is_filling = True
            asyncio.get_running_loop().call_soon(self._take_items)

    def catch_up(self) -> None:
        """Commit whatever a full disk has held back. Raises JournalError if it is still full."""
        while self._unwritten:
            self._journal.append(self._run_id, *self._unwritten[0])
            self._unwritten.popleft()
        self._committed.set()

    async def _keep_checkpointing(self) -> None:
        """Checkpoint the journal on another thread, so that no commit waits for the disk."""
        while await self._committed.wait():
            await asyncio.sleep(_SECONDS_TO_CHECKPOINT)
            self._committed.clear()
            await asyncio.to_thread(checkpoint)

    def _take_items(self) -> None:
        """A long map is taken in over many turns of the loop, so that a window can go on."""
        self._is_filling = False
        if self._ended and self._state.filling and self._state.status is RunStatus.RUNNING:
            self._record_or_end(ev.ItemsTaken(self._state.filling[0].id))

    def _record_or_end(self, *events: ev.Event) -> None:
        try:
            self.record(*events)
        except Exception as bug:  # Left in a task or a callback, it would leave the run hanging.
            if not self._ended or self._ended.done():
                raise
            self._ended.set_exception(bug)

    def _note_ending(self) -> bool:
        if ending := self._ended and self._machine.ending():
            self._inbox.append(ending)
        return bool(ending)

    def _take_turn(self) -> None:
        at, turn = time.time(), Turn()
        while self._inbox:
            self._machine.handle(self._inbox.popleft(), at, turn)
        if not turn.events:
            return
        self.turns += 1
        self._unwritten.append((at, turn.events))
        try:
            self.catch_up()
        except JournalError as error:
            self._hold(error)
        else:
            for attempt in turn.start:
                self._jobs[attempt.id] = asyncio.create_task(self._perform(attempt))
        for attempt in turn.abandon:
            self._abandon(attempt.id)
        if self.services:
            self.services.turned.set()
        if self.reuse:
            asked = [event for event in turn.events if isinstance(event, ev.Asked)]
            self._inbox += self.reuse.approvals(self._state, asked)
        self._host.watcher.changed(turn.events, turn.changed)
        if self._state.status is not RunStatus.RUNNING and self._ended and not self._ended.done():
            self._ended.set_result(None)

    def _hold(self, error: JournalError) -> None:
        """Pause the run because its events cannot be stored. Nothing may act on them until then."""
        if self._state.status is RunStatus.RUNNING and not self._state.pause:
            self._inbox.append(ev.Paused(f"{error} Free some space, then resume."))
        for attempt in self._state.active.values():
            self._abandon(attempt.id)
            self._inbox.append(cut_short(attempt))

    async def _perform(self, attempt: Attempt) -> None:
        assert self.services
        try:
            outcome = await jobs.perform(self.services, attempt, self.reuse)
            if isinstance(outcome, ev.Planned) and attempt.job in (Job.PLAN, Job.EXPAND):
                await asyncio.to_thread(self._fit.prepare, outcome.edit.put)
        except asyncio.CancelledError:
            if attempt.id not in self._jobs:
                raise
            # We did not abandon it, so it is a caller's worker that has cancelled itself.
            outcome = ev.AttemptFailed(attempt.id, ev.Failure("It was cancelled.", Cause.CANCELLED))
        if self._jobs.pop(attempt.id, None):
            self._inbox.append(outcome)
            if self._jobs:
                await asyncio.sleep(0)  # Attempts that end together then share one commit.
            self._record_or_end()

    def _abandon(self, attempt_id: int) -> None:
        if job := self._jobs.pop(attempt_id, None):
            job.cancel()
            self._winding_down.add(job)
            job.add_done_callback(self._winding_down.discard)
