"""A run: the state machine, its journal and its attempts, tied together on one event loop."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Self

from filelock import BaseFileLock

from windag_desktop.agents.resources import Resources
from windag_desktop.engine import events as ev
from windag_desktop.engine.machine import Machine
from windag_desktop.engine.state import Attempt, RunState
from windag_desktop.engine.terms import Cause, Mode, RunStatus, Topic, Verdict
from windag_desktop.errors import Refusal
from windag_desktop.journal.store import Journal, JournalError, Usual, new_run_id
from windag_desktop.plan.inputs import fill_task, values_of
from windag_desktop.plan.model import Agent, Plan, Task, walk
from windag_desktop.runtime import history, jobs
from windag_desktop.runtime.fit import Fitter
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.preparation import Prepared, check_means, find_task, prepare
from windag_desktop.runtime.result import INTERRUPTED, RunResult, result_of
from windag_desktop.runtime.reuse import Reuse
from windag_desktop.tools.grants import Grant

_SECONDS_TO_WIND_DOWN = 5


class Run:
    """Holds the run's lock until it is closed, so that no other process drives it."""

    def __init__(self, run_id: str, state: RunState, plan: Plan, options: Options, host: Host):
        """Reads the disk. Use `new` or `open`."""
        self.id, self.state, self.options, self.host = run_id, state, options, host
        self._reuse: Reuse | None = None
        values = values_of(plan)
        tasks = [fill_task(task, values) for task in walk(plan.tasks)]
        self._fit = Fitter(plan.agents, () if state.nodes else (t for t in tasks if not t.tasks))
        self._journal = Journal()
        self._lock: BaseFileLock | None = None
        self._usual: dict[str, Usual] = self._journal.usual(map(history.task_key, tasks))
        self._machine = Machine(state, self._fit, self._duration)
        self._prepared: Prepared | None = None
        self._resources: Resources | None = None
        self._jobs: dict[int, asyncio.Task[None]] = {}
        self._winding_down: set[asyncio.Task[None]] = set()
        self._unwritten: deque[tuple[float, list[ev.Event]]] = deque()
        self._unsummarized = False
        self._inbox: deque[ev.Event] = deque()
        self._ended: asyncio.Future[None] | None = None

    @classmethod
    async def new(
        cls,
        subject: Plan | str,
        options: Options,
        host: Host,
        team: Sequence[Agent] = (),
        warnings: Sequence[str] = (),
    ) -> "Run":
        """A run of a plan or a goal. Nothing is recorded until it is driven."""

        def make() -> "Run":
            prepared = prepare(subject, options, team)
            prepared.warnings[:0] = warnings
            tasks = list(walk(prepared.plan.tasks))
            settled = options.replace(
                workspace=options.folder(),
                reuse=options.reuse and history.find(options.reuse).id,
                rerun=tuple(find_task(tasks, task).id if tasks else task for task in options.rerun),
            )
            if reuse := settled.reuse and Reuse(settled.reuse, settled.rerun):
                prepared.plan = reuse.keep_agents(prepared.plan)
            run = cls(new_run_id(), RunState(plan=prepared.plan), prepared.plan, settled, host)
            run._prepared, run._reuse = prepared, reuse or None
            return run

        return await asyncio.to_thread(make)

    @classmethod
    async def open(cls, reference: str, host: Host) -> "Run":
        """An earlier run, by its id or `last`, to steer or to go on with."""

        def load() -> "Run":
            with Journal() as journal:
                run_id = journal.find(reference).id
                lock = journal.lock(run_id)
            try:
                state = history.load(run_id)
                run = cls(run_id, state, state.plan, Options.of(**state.options), host)
            except BaseException:
                lock.release()
                raise
            run._lock = lock
            return run

        run = await asyncio.to_thread(load)
        if run.state.status is RunStatus.RUNNING:  # We hold its lock, so its process is gone.
            run.record(ev.Paused(INTERRUPTED, after_crash=True))
        return run

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._unsummarized:
            self._close_the_books()
        self._journal.close()
        if self._lock:
            self._lock.release()

    @property
    def is_driven(self) -> bool:
        return self._ended is not None and not self._ended.done()

    def grant(self, *grants: Grant) -> None:
        """Allow these for the rest of the run."""
        self.options = self.options.replace(allow=tuple({*self.options.allow, *grants}))
        if self._resources:
            self._resources.grants.update(grants)

    async def drive(
        self,
        options: Options | None = None,
        *,
        decide: Callable[[], Sequence[ev.Decided]] | None = None,
        retry_failed: bool = True,
    ) -> RunResult:
        """Run until it ends or pauses. Cancelling this stops the run.

        When resuming, `options` override the recorded ones, and `decide` is asked for decisions
        once the run's gates are open again. Raises Refusal if the run cannot start.
        """
        if options:
            self.options = self.options.overridden_by(options)
        if self.state.nodes and self.state.status is RunStatus.COMPLETED and self.state.root.result:
            return result_of(self.id, self.state)
        resources = self.host.resources(
            self.id, self.state, self.options, self.record, self._journal
        )
        async with resources.closing:
            await self._get_ready(resources)
            self._resources = resources
            self._ended = ended = asyncio.get_running_loop().create_future()
            try:
                if self._prepared:
                    self._begin(self._prepared)
                else:
                    self._resume(decide, retry_failed)
                await ended
            finally:
                if self.state.nodes and self.state.status is RunStatus.RUNNING:
                    self.record(ev.Stopped())
                self._resources = self._ended = None
                if self._winding_down:
                    await asyncio.wait(self._winding_down, timeout=_SECONDS_TO_WIND_DOWN)
                if self._lock:
                    await asyncio.to_thread(self._close_the_books)
        return await asyncio.to_thread(result_of, self.id, self.state)

    def record(self, *events: ev.Event) -> None:
        """Apply events, commit all that follows from them, and only then act on it."""
        busy = bool(self._inbox)
        self._inbox += events
        if busy:
            return  # A watcher has answered at once. The loop below comes to its event next.
        try:
            while self._inbox:
                self._take_turn(self._inbox[0])
                self._inbox.popleft()
                if not self._inbox and self._resources and (ending := self._machine.ending()):
                    self._inbox.append(ending)
        except BaseException:
            self._inbox.clear()
            raise

    async def _get_ready(self, resources: Resources) -> None:
        state, prepared = self.state, self._prepared
        if prepared:
            await check_means(resources, prepared.plan, prepared.mode)
        else:
            unfinished = (
                n.written.replace(tasks=()) for n in state.root.descendants() if not n.result
            )
            mode = Mode.GOAL if state.drafting else Mode.PLAN
            await check_means(
                resources, state.plan.replace(tasks=tuple(unfinished)), mode, resuming=True
            )
        if self.options.reuse and not self._reuse:
            with suppress(Refusal):  # Once under way, a run does without one that was deleted.
                self._reuse = await asyncio.to_thread(Reuse, self.options.reuse, self.options.rerun)
        await resources.workspace.recover()

    def _begin(self, prepared: Prepared) -> None:
        plan, options = prepared.plan, self.options
        budget = options.budget(plan.settings, self.host.models.settings)
        attended = self.host.person is not None
        begun = ev.Begun(
            plan,
            prepared.mode,
            budget,
            attended,
            options.stored(),
            prepared.background,
            prepared.skip,
        )
        self._lock = self._lock or self._journal.lock(self.id)
        self._journal.describe(*history.entry(self.id, plan))
        self._prepared = None
        self.record(begun, *map(ev.Warned, prepared.warnings))

    def _resume(
        self, decide: Callable[[], Sequence[ev.Decided]] | None, retry_failed: bool
    ) -> None:
        state, options = self.state, self.options
        settings = options.settings(state.plan.settings)
        # Deciding one gate of a paused run must not reopen another that was just rejected.
        reopen = retry_failed and (decide is None or state.status is not RunStatus.PAUSED)
        budget = options.budget(settings, self.host.models.settings)
        attended = self.host.person is not None
        self._write_backlog()
        self._take_turn(
            ev.Resumed(settings, budget, attended, options.stored(), retry_failed, reopen)
        )
        self._journal.describe(*history.summarize(self.id, state))
        granted = [
            ev.Decided(request, Verdict.APPROVE)
            for request, node in state.requests.items()
            if node.request
            and node.request.topic is Topic.GRANT
            and set(node.request.draft.split(",")) <= set(options.allow)
        ]
        decisions = [*(decide() if decide else ()), *granted, *self._inbox]
        self._inbox.clear()
        self.record(*decisions or filter(None, [self._machine.ending()]))

    def _take_turn(self, event: ev.Event) -> None:
        at = time.time()
        turn = self._machine.handle(event, at)
        if not turn.events:
            return
        self._unwritten.append((at, turn.events))
        self._unsummarized = True
        try:
            self._write_backlog()
        except JournalError as error:
            self._hold(error)
        else:
            for attempt in turn.start:
                self._jobs[attempt.id] = asyncio.create_task(self._perform(attempt))
        for attempt in turn.abandon:
            self._abandon(attempt.id)
        if self._resources and not self.state.drafting:
            self._resources.validated.set()
        if self._reuse:
            asked = [each for each in turn.events if isinstance(each, ev.Asked)]
            self._inbox += self._reuse.approvals(self.state, asked)
        self.host.watcher.changed(turn.events, turn.changed)
        if type(event) is ev.Finished and self._ended and not self._ended.done():
            self._ended.set_result(None)

    def _write_backlog(self) -> None:
        while self._unwritten:
            self._journal.append(self.id, *self._unwritten[0])
            self._unwritten.popleft()

    def _hold(self, error: JournalError) -> None:
        """Nothing may act on what is not committed, so the run pauses. It keeps what it has."""
        if self.state.status is RunStatus.RUNNING and not self.state.pause:
            self._inbox.append(ev.Paused(f"{error} Free some space, then resume."))
        for attempt_id in self.state.active:
            self._abandon(attempt_id)
            self._inbox.append(ev.Interrupted(attempt_id))

    async def _perform(self, attempt: Attempt) -> None:
        try:
            assert self._resources
            outcome = await jobs.perform(self._resources, attempt, self._reuse)
            if self._jobs.pop(attempt.id, None):
                self.record(outcome)
        except asyncio.CancelledError:
            if self._jobs.pop(attempt.id, None):  # Not by us: a worker cancelled itself.
                self.record(
                    ev.FellShort(attempt.id, ev.Failure("It was cancelled.", Cause.CANCELLED))
                )
            raise
        except Exception as bug:
            if not self._ended or self._ended.done():
                raise
            self._ended.set_exception(bug)

    def _abandon(self, attempt_id: int) -> None:
        if job := self._jobs.pop(attempt_id, None):
            job.cancel()
            self._winding_down.add(job)
            job.add_done_callback(self._winding_down.discard)

    def _close_the_books(self) -> None:
        self._unsummarized = False
        with suppress(JournalError), Journal() as journal:  # A full disk has been reported already.
            journal.describe(*history.summarize(self.id, self.state))
            journal.remember_usual(history.usual_of(self.state))

    def _duration(self, task: Task) -> float | None:
        usual = self._usual.get(history.task_key(task)) if self._usual else None
        return usual.seconds if usual else None
