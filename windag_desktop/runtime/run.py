"""A run from start to end: making or opening it, getting it ready, and driving it."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import BaseFileLock

from windag_desktop.agents.context import grants_in
from windag_desktop.agents.services import RunServices
from windag_desktop.documents import pictures
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Mode, RunStatus, Verdict
from windag_desktop.engine.state import Node, RunState
from windag_desktop.engine.steering import without_their_files
from windag_desktop.errors import Refusal
from windag_desktop.journal.store import Journal, JournalError, checkpoint, new_run_id
from windag_desktop.plan.inputs import fill_task, values_of
from windag_desktop.plan.model import Agent, Plan, Task, walk
from windag_desktop.records import databases
from windag_desktop.runtime import history
from windag_desktop.runtime.agent_matcher import AgentMatcher
from windag_desktop.runtime.driver import Driver
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.preparation import (
    Prepared,
    check_models,
    check_programs,
    find_task,
    learn_keys,
    prepare,
)
from windag_desktop.runtime.result import INTERRUPTED, RunResult, result_of
from windag_desktop.runtime.reuse import Reuse
from windag_desktop.tools.grants import Grant
from windag_desktop.workspace.workspace import Workspace

Decide = Callable[[], Sequence[ev.Decided]]


class Run:
    """One run, to drive or to steer. It holds the run's lock until it is closed."""

    def __init__(self, run_id: str, state: RunState, options: Options, host: Host) -> None:
        """Reads the disk. Use `new` or `open`."""
        self.id, self.state, self.options, self.host = run_id, state, options, host
        values = values_of(state.plan)
        tasks = [fill_task(task, values) for task in walk(state.plan.tasks) if not task.tasks]
        fit = AgentMatcher(state.plan.agents, () if state.nodes else tasks)
        self._journal = Journal()
        self._past_costs = self._journal.past_costs(map(history.task_key, tasks))
        self._driver = Driver(run_id, state, host, self._journal, fit, self._duration)
        self._lock: BaseFileLock | None = None
        self._prepared: Prepared | None = None
        self._turns_summarized = 0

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
                reuse=options.reuse and history.find(options.reuse, options.workspace).id,
                follows=options.follows and history.find(options.follows, options.workspace).id,
                rerun=tuple(find_task(tasks, task).id if tasks else task for task in options.rerun),
            )
            reuse = Reuse(settled.reuse, settled.rerun) if settled.reuse else None
            if reuse:
                prepared.plan = reuse.keep_agents(prepared.plan)
            run = cls(new_run_id(), RunState(plan=prepared.plan), settled, host)
            run._prepared, run._driver.reuse = prepared, reuse
            return run

        return await asyncio.to_thread(make)

    @classmethod
    async def open(cls, reference: str, host: Host, folder: Path | None = None) -> "Run":
        """An earlier run, by its id or as the `last` in a folder, to steer or to go on with."""

        def load() -> "Run":
            run_id = history.find(reference, folder).id
            with Journal() as journal:
                lock = journal.lock(run_id)
            try:
                state = history.load(run_id)
                run = cls(run_id, state, Options.of_run(state), host)
                learn_keys(run.options.workspace or Path.cwd())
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
        self._summarize()
        self._journal.close()
        if self._lock:
            self._lock.release()

    @property
    def is_driven(self) -> bool:
        return self._driver.services is not None and self.state.status is RunStatus.RUNNING

    def record(self, *events: ev.Event) -> None:
        """Steer the run, whether or not it is being driven."""
        self._driver.record(*events)

    def grant(self, *grants: Grant) -> None:
        """Allow these for the rest of the run."""
        self.options = self.options.replace(allow=tuple({*self.options.allow, *grants}))
        if self._driver.services:
            self._driver.services.grants.update(grants)

    async def drive(
        self,
        *,
        decide: Decide | None = None,
        retry_failed: bool = True,
    ) -> RunResult:
        """Run until it ends or pauses. Cancelling this stops the run.

        When resuming, `decide` is asked for decisions once the run's gates are open again.
        Raises Refusal if the run cannot start.
        """
        state, driver = self.state, self._driver
        stale = [] if self._prepared else await self._without_their_files()
        if state.status is RunStatus.COMPLETED and state.root.result:
            self.record(
                *(ev.Warned(text) for n in stale if (text := _gone(n)) not in state.warnings)
            )
            return result_of(self.id, state)
        services = self.host.services(self.id, state, self.options, self.record, self._journal)
        async with services.closing:
            await self._get_ready(services)
            try:
                driver.services = services
                if self._prepared:
                    self._begin(self._prepared)
                else:
                    self._resume(decide, retry_failed, stale)
                await driver.drive()
            finally:
                driver.services = None
                await asyncio.to_thread(self._summarize)
                await asyncio.to_thread(checkpoint)  # Closing the journal then waits for no disk.
        return await asyncio.to_thread(result_of, self.id, state)

    async def _get_ready(self, services: RunServices) -> None:
        state = self.state
        if self._prepared:
            check_programs(services, state.plan)
            goal = self._prepared.mode is Mode.GOAL
            await check_models(services, None if goal else list(walk(state.plan.tasks)))
        else:
            unfinished = [node.task for node in state.root.descendants() if not node.result]
            await check_models(services, None if state.drafting else unfinished)
        if self.options.reuse and not self._driver.reuse:
            with suppress(Refusal):  # Once under way, a run does without one that was deleted.
                self._driver.reuse = await asyncio.to_thread(
                    Reuse, self.options.reuse, self.options.rerun
                )
        if self._prepared and self._prepared.pictures:
            await asyncio.to_thread(pictures.keep, self.id, self._prepared.pictures)
        await services.workspace.recover()

    async def _without_their_files(self) -> list[Node]:
        ids = [landed.change for landed in self.state.changes]
        missing = await Workspace(self.options.folder()).missing(ids) if ids else ()
        return without_their_files(self.state, missing)

    def _begin(self, prepared: Prepared) -> None:
        plan, options = prepared.plan, self.options
        budget = options.budget(plan.settings, self.host.models.settings)
        attended = self.host.person is not None
        self._lock = self._lock or self._journal.lock(self.id)
        self._journal.describe(*history.entry(self.id, plan, options.workspace))
        self._prepared = None
        begun = ev.RunStarted(
            plan,
            prepared.mode,
            budget,
            attended,
            options.stored(),
            prepared.background,
            prepared.skip,
        )
        self.record(begun, *map(ev.Warned, [*databases.notices(), *prepared.warnings]))

    def _resume(self, decide: Decide | None, retry_failed: bool, stale: list[Node]) -> None:
        state, options = self.state, self.options
        settings = options.settings(state.plan.settings)
        budget = options.budget(settings, self.host.models.settings)
        attended = self.host.person is not None
        # Deciding one gate of a paused run must not reopen another that was just rejected.
        reopen = retry_failed and (decide is None or state.status is not RunStatus.PAUSED)
        for decision in decide() if decide and not attended else ():
            self._refuse_approval_without_grant(decision)
        self._driver.catch_up()
        self._journal.mark_running(self.id)
        ids = tuple(node.id for node in stale)
        self.record(
            ev.RunResumed(settings, budget, attended, options.stored(), retry_failed, reopen, ids),
            *(ev.Warned(f"{_gone(node)} It is stale, and runs again.") for node in stale),
            *map(ev.Warned, databases.notices()),
        )
        granted = [
            ev.Decided(request, Verdict.APPROVE)
            for request, node in state.requests.items()
            if node.request and (wanted := grants_in(node.request)) and wanted <= {*options.allow}
        ]
        self.record(*(decide() if decide else ()), *granted)

    def _refuse_approval_without_grant(self, decision: ev.Decided) -> None:
        """Refuse to approve a request for a grant that is not given: the task would fail again."""
        node = self.state.requests[decision.request]
        assert node.request
        missing = grants_in(node.request) - set(self.options.allow)
        if missing and decision.verdict is not Verdict.REJECT:
            allow = ",".join(sorted({*missing, *self.options.allow}))
            raise Refusal(f'"{node.title}" needs a grant, not an approval. Pass --allow {allow}.')

    def _summarize(self) -> None:
        """Bring the run's entry in the history up to date."""
        if self._turns_summarized != self._driver.turns:
            self._turns_summarized = self._driver.turns
            with suppress(JournalError), Journal() as journal:  # A full disk has been reported.
                journal.describe(*history.summarize(self.id, self.state))
                journal.remember_costs(history.costs_of(self.state))

    def _duration(self, task: Task) -> float | None:
        usual = self._past_costs.get(history.task_key(task)) if self._past_costs else None
        return usual.seconds if usual else None


def _gone(node: Node) -> str:
    return f'The changes that "{node.title}" made are no longer all in the workspace.'
