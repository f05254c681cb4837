"""One run as a front holds it: to look at, to steer and to drive."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from windag_desktop.app import changes, requests
from windag_desktop.app.operations import ANSWERS, OPERATIONS, Instruction, Operation
from windag_desktop.app.requests import (
    Allowed,
    Decision,
    MissingGrants,
    Permission,
    Permit,
    Request,
    Review,
    request_of,
)
from windag_desktop.engine import events as ev
from windag_desktop.engine import live_edits
from windag_desktop.engine.enums import Verdict
from windag_desktop.engine.parents import changes_under
from windag_desktop.engine.state import Node, RunState
from windag_desktop.errors import Refusal
from windag_desktop.plan.model import Agent, Plan
from windag_desktop.runtime import history, pinning, undo
from windag_desktop.runtime.fork import fork
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.preparation import find_task
from windag_desktop.runtime.result import INTERRUPTED, RunResult, result_of
from windag_desktop.runtime.run import Run
from windag_desktop.tools import grants
from windag_desktop.tools.grants import Grant
from windag_desktop.workspace.changes import FileDiff

if TYPE_CHECKING:
    from windag_desktop.workspace.committing import Commit

Ask = Callable[[Permission], Awaitable[Permit]]


class Session:
    """A run, and all that a person can do to it.

    Only a session that is *held* has the run's lock, and can change it. Any number may exist at
    once, each with its own options, grants and model settings.
    """

    def __init__(self, run_id: str, state: RunState, host: Host, run: Run | None = None) -> None:
        """Use `new`, `held` or `past`."""
        self.id, self.state = run_id, state
        self._host, self._run = host, run
        self._ask: Ask | None = None
        self._followed: list[RunState] | None = None
        self._one_permission_at_a_time = asyncio.Lock()

    @classmethod
    async def new(
        cls,
        subject: Plan | str,
        options: Options,
        host: Host,
        team: Sequence[Agent] = (),
        warnings: Sequence[str] = (),
    ) -> Self:
        """A held run of a plan or a goal. Nothing is recorded until it is started."""
        run = await Run.new(subject, options, host := replace(host), team, warnings)
        return cls(run.id, run.state, host, run)

    @classmethod
    async def held(
        cls, reference: str, host: Host, folder: Path | None = None, *, only_here: bool = False
    ) -> Self:
        """An earlier run, by its id or as the `last` in a folder. See `history.find`."""
        found = await asyncio.to_thread(history.find, reference, folder, only_here=only_here)
        run = await Run.open(found.id, host := replace(host))
        return cls(run.id, run.state, host, run)

    @classmethod
    async def past(cls, run_id: str, host: Host) -> Self:
        """An earlier run, to look at. Another process may be driving it."""
        return cls(run_id, await asyncio.to_thread(history.load, run_id), replace(host))

    # Holding.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    async def hold(self) -> None:
        """Take the run's lock. `state` is then another object, read afresh."""
        if not self._run:
            self._run = await Run.open(self.id, self._host)
            self.state = self._run.state

    def release(self) -> None:
        if self._run:
            self._run.close()
            self._run = None

    @property
    def is_held(self) -> bool:
        return self._run is not None

    @property
    def is_driven(self) -> bool:
        return bool(self._run and self._run.is_driven)

    @property
    def _held(self) -> Run:
        if not self._run:
            raise Refusal("The run is not open for changes.")
        return self._run

    # Looking.

    @property
    def options(self) -> Options:
        return self._run.options if self._run else Options.of_run(self.state)

    @property
    def requests(self) -> Iterator[Request]:
        """The open ones, oldest first."""
        return filter(None, map(request_of, self.state.requests.values()))

    def find(self, reference: str) -> Node:
        """The task with this id or title. Of namesakes, one that waits for a person is meant."""
        state = self.state
        try:
            task = find_task([node.task for node in state.requests.values()], reference)
        except Refusal:
            task = find_task([node.task for node in state.root.descendants()], reference)
        return state.nodes[task.id]

    def result(self) -> RunResult:
        return result_of(self.id, self.state)

    def pin(self) -> Plan:
        return pinning.pin_run(self.state)

    # Driving.

    def attend(self, ask: Ask) -> None:
        """Say that a person is here. The run then waits for them, where it would have paused."""
        self._ask, self._host.person = ask, self

    async def start(self) -> RunResult:
        """Run until it ends or pauses. Cancelling this stops the run."""
        return await self._held.drive()

    async def resume(
        self,
        options: Options | None = None,
        instructions: Iterable[Instruction] = (),
        *,
        retry_failed: bool = True,
    ) -> RunResult:
        """Go on, as `start` does. Nothing is changed unless all the instructions can be obeyed."""
        run = self._held
        if options:
            run.options = run.options.overridden_by(options)
        operations, decisions = self._read(instructions)
        for node, decision in decisions.items():
            requests.check_ahead(node, decision)
        run.record(
            *(e for operation, node, text in operations for e in operation.events(node, text))
        )

        def decide() -> list[ev.Decided]:
            return [
                requests.decided(node, each) for node, each in decisions.items() if node.request
            ]

        retry_failed &= not any(operation.leaves_other_failures for operation, *_ in operations)
        return await run.drive(decide=decide if decisions else None, retry_failed=retry_failed)

    def pause(self, reason: str = "You paused the run.") -> None:
        """Let the calls in flight finish, and start no more."""
        if self.is_driven:
            self._held.record(ev.Paused(reason))

    def stop(self) -> None:
        """Cancel whatever is running. The run can be resumed."""
        if self.is_driven:
            self._held.record(ev.Stopped())

    def interrupt(self) -> None:
        """Leave the run as a crash would, so that it goes on from here with its gates open."""
        if self.is_driven:
            self._held.record(ev.Paused(INTERRUPTED, after_crash=True))

    # Steering.

    def apply(self, operation: Operation, node: Node, text: str = "") -> None:
        """Do an operation whose text has been checked."""
        if reason := operation.why_not(self.state, node):
            raise Refusal(reason)
        self._held.record(*operation.events(node, text))

    def instruct(self, instructions: Iterable[Instruction]) -> None:
        """Obey instructions at once, in a run that goes on."""
        operations, decisions = self._read(instructions)
        for node, decision in decisions.items():
            requests.decided(node, decision)
        for operation, node, text in operations:
            self._held.record(*operation.events(node, text))
        for node, decision in decisions.items():
            if request := request_of(node):
                self._record(request, decision)

    async def decide(self, request: Request, decision: Decision) -> None:
        """Answer a request, unless it has closed meanwhile."""
        if request.is_open and decision.take_back and isinstance(request, Review):
            requests.decided(request.node, decision)
            await self.undo(request.changes)
        if request.is_open:
            self._record(request, decision)

    def edit(self, before: Plan, after: Plan) -> None:
        """Change the graph, and retry what that mends. Swap the plans to undo it."""
        self._held.record(*live_edits.events_for(self.state, before, after))

    async def allow(self, grant: Grant, detail: str, asker: Node | str) -> bool:
        """Ask the person who attends whether a task, or an MCP server, may make this call."""
        async with self._one_permission_at_a_time:
            workspace = self.options.folder()
            if grant in self.options.allow or (
                grant is Grant.SHELL
                and detail in await asyncio.to_thread(grants.commands, workspace)
            ):
                return True
            assert self._ask
            permission = Permission(grant, detail, asker, workspace)
            allowed, reason = await self._ask(permission)
            if allowed is Allowed.THIS_COMMAND:
                await asyncio.to_thread(grants.remember_command, workspace, detail)
            if allowed >= Allowed.FOR_THE_RUN:
                self._held.grant(grant)
            if allowed is Allowed.FOR_THE_WORKSPACE:
                await asyncio.to_thread(grants.remember_too, workspace, {grant})
            if reason and isinstance(asker, Node):
                told = f"I refused this: {permission.subject}\n{reason}"
                self._held.record(ev.MessageSent(asker.id, told))
            return bool(allowed)

    def _record(self, request: Request, decision: Decision) -> None:
        event = requests.decided(request.node, decision)
        if isinstance(request, MissingGrants) and decision.verdict is Verdict.APPROVE:
            self._held.grant(*request.grants)
        self._held.record(event)

    def _read(
        self, instructions: Iterable[Instruction]
    ) -> tuple[list[tuple[Operation, Node, str]], dict[Node, Decision]]:
        operations, decisions = [], {}
        for name, task, text in instructions:
            node = self.find(task)
            if operation := OPERATIONS.get(name):
                if reason := operation.why_not(self.state, node):
                    raise Refusal(reason)
                operation.check_text(node.task, text or "")
                operations.append((operation, node, text or ""))
            elif node in decisions:
                raise Refusal("One task is given two decisions. Give it one.")
            else:
                decisions[node] = Decision(ANSWERS[name].verdict, text)
        return operations, decisions

    # Files.

    def changes_of(self, task: str | None) -> list[ev.Landed]:
        """Those of a task and all that is inside it, or with None those of the run."""
        return list(self.state.changes) if task is None else changes_under(self.find(task))

    async def undo(self, landings: Iterable[ev.Landed]) -> tuple[str, ...]:
        """Take changes back, keeping later edits. Returns the files."""
        return await undo.undo(self._held, landings)

    async def redo(self) -> tuple[str, ...]:
        return await undo.redo(self._held)

    async def with_earlier(self) -> list[RunState]:
        """The runs that this one is a follow-up to, and then this one."""
        if self._followed is None:
            self._followed = await asyncio.to_thread(changes.followed_by, self.state)
        return [*self._followed, self.state]

    async def revert(self, diff: FileDiff, hunk: str = "") -> None:
        """Take back what those runs did to one file, or the hunk that has this `@@` line."""
        paths = list(filter(None, (diff.path, diff.old_path)))
        await undo.revert(self._held, changes.landings(await self.with_earlier()), paths, hunk)

    async def undo_all(self) -> None:
        """Take back the changes of this run, and of those that it follows."""
        states = await self.with_earlier()
        await self.undo(self.state.changes)
        earlier = [landed for landed in changes.landings(states[:-1]) if not landed.inherited]
        if paths := {path for landed in earlier for path in landed.files}:
            await undo.revert(self._held, earlier, paths)

    async def commit(self, message: str = "", branch: str = "") -> "Commit":
        """Commit the changes of this run and of those that it follows, and none of the user's."""
        states = await self.with_earlier()
        if not (ids := [landed.change for landed in changes.landings(states)]):
            raise Refusal("The run has changed no files, so there is nothing to commit.")
        message = message.strip() or changes.commit_message(states[0])
        return await history.workspace_of(self.state).commit(ids, message, branch.strip())

    async def fork(self, node: Node) -> str:
        """The id of a new, paused run from the moment before this task began."""
        return await fork(self._held, node)
