"""Plans, runs, pauses, stops and reopens, and keeps the document in step."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from enum import StrEnum
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from windag_desktop.app.session import Ask, Session
from windag_desktop.engine.authorship import as_written
from windag_desktop.engine.enums import RunStatus
from windag_desktop.engine.state import Node, RunState
from windag_desktop.errors import Refusal
from windag_desktop.models.client import Models
from windag_desktop.plan.model import Agent, Plan, walk
from windag_desktop.runtime import pinning, proposals
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.proposals import Proposal
from windag_desktop.ui.control.feed import Feed
from windag_desktop.ui.document import Document

T = TypeVar("T")


class Activity(StrEnum):
    PLANNING = "Planning"
    RUNNING = "Running"


class Controller(QObject):
    """Starts, resumes and opens the sessions of one document, and keeps it in step with them."""

    changed = Signal()
    """The activity, or the run at hand, is another."""
    progressed = Signal()
    """At most once a frame, when anything about the run at hand may differ."""
    ended = Signal(Session)
    """This session's run has ended or paused."""

    def __init__(self, parent: QObject, document: Document, models: Models) -> None:
        super().__init__(parent)
        self.drives_draft = False
        self.document = document
        self.feed = Feed(self)
        self.host = Host(models, self.feed)
        self.activity: Activity | None = None
        self.ask: Ask | None = None
        """Asks the person at the window for a permission."""
        self.held: Session | None = None
        """The session that can be steered. It is shown as soon as it has tasks."""
        self.shown: Session | None = None
        self.earlier: Session | None = None
        """The last run of the draft, whose results a re-run can use."""
        self._task: asyncio.Task[Any] | None = None
        self._arriving: RunState | None = None
        self._edited_live = False
        self._adopted: Plan | None = None
        self.feed.moved.connect(self._follow)
        self.changed.connect(self.progressed)

    @property
    def latest(self) -> Session | None:
        return self.shown or (None if self.document.run else self.earlier)

    @property
    def state(self) -> RunState | None:
        """What the panels describe: the moment that is shown, or else the draft's last run."""
        return self.document.run or (self.earlier.state if self.earlier else None)

    @property
    def is_driving(self) -> bool:
        return bool(self.held and self.held.is_driven)

    @property
    def can_resume(self) -> bool:
        return bool(not self.activity and self.shown and not self.shown.state.root.result)

    @property
    def shows_draft(self) -> bool:
        """Whether the window shows the draft, or the draft's own run."""
        return self.shown in (None, self.earlier)

    @property
    def draft_is_expendable(self) -> bool:
        """Whether replacing the draft would lose nothing that a person made."""
        return not self.document.modified or self.draft_is_adopted

    @property
    def draft_is_adopted(self) -> bool:
        """Whether the draft is a plan that a run or the planner made, with no edit since."""
        return self.document.draft is self._adopted

    def can_steer(self, node: Node) -> bool:
        """Whether a task is of the shown run as it now is, and that run can be changed."""
        shown = self.shown
        if not (shown and shown.state is self.document.run) or node.replaced:
            return False
        return shown.is_driven or not self.activity

    def node(self, task_id: str) -> Node | None:
        return self.state.nodes.get(task_id) if self.state else None

    # Planning.

    async def plan(self, goal: str, options: Options, team: Sequence[Agent]) -> Proposal | None:
        """Show a goal's tasks as they stream, then make them the draft. None if it was stopped."""

        async def plan() -> Proposal:
            state = self._arriving = RunState()
            try:
                proposal = await proposals.plan_goal(goal, options, self.host, team, state)
            finally:
                self.feed.flush()
                if self.document.run is state:
                    self.document.show_run(None)
            self.earlier, self._adopted = None, proposal.plan
            self.document.open(proposal.plan, modified=True)
            return proposal

        return await self._occupy(Activity.PLANNING, plan)

    async def consult(
        self, ask: Callable[[Host], Coroutine[Any, Any, Proposal]]
    ) -> Proposal | None:
        """Have the planner propose a change. None if it was stopped."""
        return await self._occupy(Activity.PLANNING, lambda: ask(self.host))

    # Running.

    async def start(
        self, subject: Plan | str, options: Options, team: Sequence[Agent] = ()
    ) -> None:
        """Run the draft or a goal. A Refusal leaves all as it was."""

        async def start() -> None:
            session = await Session.new(subject, options, self.host, team)
            self.keep_live_edits()
            self._release()
            self._take(session)
            self._arriving = session.state
            await self._drive(session, session.start(), drafted=isinstance(subject, Plan))

        await self._occupy(Activity.RUNNING, start)

    async def resume(self, options: Options, *, retry_failed: bool) -> None:
        async def resume() -> None:
            session = await self.hold()
            await self._drive(session, session.resume(options, retry_failed=retry_failed))

        await self._occupy(Activity.RUNNING, resume)

    def pause(self) -> None:
        if self.held:
            self.held.pause()

    def stop(self) -> None:
        if self._task and not self._task.cancelling():
            self._task.cancel()

    async def close(self) -> None:
        """Leave a run as a crash would, so that it goes on from here with its gates open."""
        if self.held:
            self.held.interrupt()
        self.stop()
        if self._task:
            await asyncio.wait([self._task])
        self.keep_live_edits()
        self._release()
        self.changed.emit()

    async def hold(self) -> Session:
        """Take the latest run's lock, and show it. It can then be edited and decided on."""
        if not (latest := self.latest):
            raise Refusal("There is no run to do that to.")
        if not (session := self.held):
            await (session := latest).hold()
            self._take(session)
        if self.document.run is not session.state:
            self._show(session)
        return session

    @asynccontextmanager
    async def holding(self) -> AsyncIterator[Session]:
        """The latest run, held for as long as it takes to change it."""
        was_held, session = bool(self.held), await self.hold()
        try:
            yield session
        finally:
            self.feed.flush()
            if not was_held and not self.activity:
                self._release()
            self.changed.emit()

    # What is shown.

    async def open(self, run_id: str, *, to_steer: bool = False) -> None:
        self._refuse_if_busy()
        session = await Session.past(run_id, self.host)
        self._refuse_if_busy()
        self.leave()
        if self.earlier and self.earlier.id == run_id:
            self.earlier = session
        self._show(session)
        if to_steer:
            await self.hold()

    async def recall(self, run_id: str) -> None:
        """Take an earlier run for the draft's last, so that its results can be used again."""
        session = await Session.past(run_id, self.host)
        if not (self.earlier or self.activity):
            self.earlier = session
            self.changed.emit()

    def show_moment(self, state: RunState | None) -> None:
        """Show the latest run as it was at some time, or as it is with None."""
        if (latest := self.latest) and not self.activity:
            self.shown = latest
            if state:
                self.document.show_run(state)
                self.document.refresh(list(state.nodes.values()))
                self.progressed.emit()
            else:
                self._show(latest)

    def leave(self) -> None:
        """Show the draft again."""
        self.keep_live_edits()
        self._release()
        self.shown = None
        self.document.show_run(None)
        self.changed.emit()

    def adopt(self) -> None:
        """Make the shown run's plan the draft, in place of whatever that was."""
        assert self.shown
        plan = self._laid_out(pinning.as_plan(self.shown.state))
        self.earlier, self._edited_live, self._adopted = self.shown, False, plan
        self._behind_the_run(lambda: self.document.open(plan))

    async def forget(self) -> None:
        """Drop the run, because the draft was replaced. A live one is left to resume later."""
        self.shown = self.earlier = self._arriving = None
        self._edited_live = False
        await self.close()

    def _show(self, session: Session) -> None:
        self.shown, state = session, session.state
        is_other = self.document.run is not state
        self.document.show_run(state, self._commit if session.is_held else None)
        if is_other:
            self.document.refresh(list(state.nodes.values()))
        self.changed.emit()

    def _follow(self, nodes: list[Node]) -> None:
        if (state := self._arriving) and state.nodes:
            self._arriving = None
            if self.held and self.held.state is state:
                self._show(self.held)
            else:
                self.leave()
                self.document.show_run(state)
        self.document.refresh(nodes)
        self.progressed.emit()

    # The draft and its run.

    def _commit(self, before: Plan, after: Plan) -> None:
        assert self.held
        self.held.edit(before, after)
        self._edited_live = True

    def keep_live_edits(self) -> None:
        """Put in the draft what was edited in its run."""
        if self._edited_live and self.shown and self.shows_draft:
            draft = self.document.draft.replace(tasks=as_written(self.shown.state.root))
            plan = self._laid_out(draft)
            self._behind_the_run(lambda: self.document.apply("Edits during the run", plan))
        self._edited_live = False

    def _laid_out(self, plan: Plan) -> Plan:
        ids = {task.id for task in walk(plan.tasks)}
        layout = self.document.plan.layout
        return plan.replace(layout={own: layout[own] for own in layout if own in ids})

    def _behind_the_run(self, change_draft: Callable[[], object]) -> None:
        assert self.shown
        with self.document.behind_the_run():
            change_draft()
        self._show(self.shown)

    # One thing at a time.

    async def _drive(
        self, session: Session, driving: Awaitable[object], *, drafted: bool = False
    ) -> None:
        state, before = session.state, session.state.now
        self.drives_draft = drafted
        try:
            await driving
        finally:
            self.drives_draft = False
            self.feed.flush()
            if state.status is not RunStatus.PAUSED:
                self._release()
            if self.shown and state.now != before:
                self._conclude(session, drafted)

    def _conclude(self, session: Session, drafted: bool) -> None:
        if drafted:
            self.earlier = session
        self.keep_live_edits()
        draft = self.document.draft
        is_spare = not self.document.modified and (not draft.tasks or self.draft_is_adopted)
        if not self.shows_draft and is_spare and not session.state.drafting:
            self.adopt()
        self.ended.emit(session)

    def _take(self, session: Session) -> None:
        self.held = session
        if self.ask:
            session.attend(self.ask)

    def _release(self) -> None:
        if self.held:
            self.held.release()
            self.held = None
            if self.document.run:
                self.document.show_run(self.document.run)

    def _refuse_if_busy(self) -> None:
        if self.activity:
            raise Refusal("Something is under way. Pause or stop it first.")

    async def _occupy(
        self, activity: Activity, work: Callable[[], Coroutine[Any, Any, T]]
    ) -> T | None:
        self._refuse_if_busy()
        task = self._task = asyncio.create_task(work())
        self.activity = activity
        self.changed.emit()
        try:
            await asyncio.wait([task])
        finally:
            self._task = self.activity = self._arriving = None
            self.changed.emit()
        return None if task.cancelled() else task.result()
