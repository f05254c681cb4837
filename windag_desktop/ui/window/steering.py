"""What a person can do to the selected task, in a run or in the plan."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from windag_desktop.app import operations as op
from windag_desktop.app.operations import Operation
from windag_desktop.app.requests import Decision, request_of
from windag_desktop.app.wording import NOT_UNDONE, counted, line, listed
from windag_desktop.engine import enums, outputs
from windag_desktop.engine.enums import RunStatus
from windag_desktop.engine.events import Landed
from windag_desktop.engine.live_edits import is_editable
from windag_desktop.engine.parents import changes_under
from windag_desktop.engine.state import Node, RunState, is_gate
from windag_desktop.plan.editing import edits
from windag_desktop.plan.model import Task
from windag_desktop.runtime.result import INTERRUPTED
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.dialogs.correction import CorrectionDialog
from windag_desktop.ui.widgets.actions import Action
from windag_desktop.ui.widgets.waiting import answer_of, confirm, spawn
from windag_desktop.ui.window.amending import Amender
from windag_desktop.ui.window.launching import Launcher

Callback = Callable[[Task], Coroutine[Any, Any, None]]
Condition = Callable[[Task, Node | None], object]


class Steering:
    """The actions on the selected task, in a run or in the plan."""

    def __init__(
        self, window: QWidget, controller: Controller, launcher: Launcher, amender: Amender
    ) -> None:
        self._window, self._controller, self._document = window, controller, controller.document
        self._launcher, self._amender = launcher, amender

    def actions(self) -> list[Action]:
        apply, can = self._applier, self._allows
        # fmt: off
        table: list[tuple[str, str, str, Callback, Condition]] = [
            ("run-from", "Run from here", "skip-forward", self._run_from, self._can_rerun),
            ("run-to", "Run to here", "flag", self._run_to, self._can_run),
            (op.RETRY.id, "Retry", "arrow-clockwise", apply(op.RETRY), can(op.RETRY)),
            (op.SKIP.id, "Skip", "skip-forward-circle", apply(op.SKIP), can(op.SKIP)),
            (op.CANCEL.id, "Cancel", "stop-circle", apply(op.CANCEL), can(op.CANCEL)),
            (op.SKIP_FAILED.id, "Go on without the failed items", "fast-forward",
             apply(op.SKIP_FAILED), can(op.SKIP_FAILED)),
            (op.CORRECT.id, "Correct its output…", "pencil-line", self._correct, can(op.CORRECT)),
            (op.SPLIT.id, "Split into smaller tasks", "tree-structure", self._split,
             self._can_split),
            ("undo-task", "Undo its changes to files…", "arrow-u-up-left", self._undo,
             self._in_run(lambda _, node: self._is_idle and _own_changes(node))),
            ("fork", "Fork the run from here…", "git-fork", self._fork,
             self._in_run(lambda _, node: (node.attempts or node.waits) and self._is_idle)),
            ("breakpoint", "Set or clear a breakpoint", "pause-circle", self._toggle_breakpoint,
             self._can_edit),
            ("freeze", "Freeze its output", "snowflake", self._freeze, self._can_freeze),
            ("thaw", "Unfreeze", "drop", partial(self._set, "Unfreeze", frozen=None),
             lambda task, node: task.frozen is not None and self._can_edit(task, node)),
        ]
        # fmt: on
        return [self._action(*entry) for entry in table]

    def tell(self, task_id: str, text: str) -> None:
        spawn(self._apply_to_all(op.MESSAGE, [task_id], text))

    async def correct(self, node: Node) -> None:
        old = node.failure.output if node.failure else outputs.output(node)
        dialog = CorrectionDialog(self._window, node.task, old)
        if await answer_of(dialog) and (dialog.is_edited or not node.result):
            await self._apply_to_all(op.CORRECT, [node.id], dialog.text)

    async def go_on(self) -> None:
        """Resume a run that was only waiting for the decision that it now has."""
        held = self._controller.held
        if self._is_idle and held and held.state.status is RunStatus.PAUSED:
            halt = held.state.halt
            if halt is None or halt.reason == INTERRUPTED:
                await self._launcher.resume(retry_failed=False)

    def retry(self, nodes: list[Node]) -> None:
        spawn(self._apply_to_all(op.RETRY, [node.id for node in nodes]))

    async def decide(self, gates: list[Node], verdict: enums.Verdict) -> None:
        """Decide many gates. One that has asked again since the person looked is left open."""
        seen = {gate.request.request for gate in gates if gate.request}
        session = await self._controller.hold()
        for gate in filter(None, map(session.state.requests.get, sorted(seen))):
            if request := request_of(gate):
                await session.decide(request, Decision(verdict))
                await asyncio.sleep(0)
        await self.go_on()

    def _action(
        self, name: str, title: str, icon: str, callback: Callback, can: Condition
    ) -> Action:
        def enabled() -> object:
            return (task := self._document.selected) and can(task, self._document.node(task.id))

        def run() -> object:
            return (task := self._document.selected) and spawn(callback(task))

        return Action(name, title, run, "F9" if name == "breakpoint" else "", icon, enabled)

    # When.

    @property
    def _is_idle(self) -> bool:
        return not self._controller.activity

    def _allows(self, operation: Operation) -> Condition:
        return self._in_run(lambda state, node: not operation.why_not(state, node))

    def _in_run(self, can: Callable[[RunState, Node], object]) -> Condition:
        def condition(task: Task, node: Node | None) -> object:
            state = self._document.run
            return state and node and self._controller.can_steer(node) and can(state, node)

        return condition

    def _can_run(self, task: Task, node: Node | None) -> bool:
        is_a_step = node is None and self._document.run is not None
        return self._is_idle and not is_a_step and (node is None or node.is_the_plans_own)

    def _can_rerun(self, task: Task, node: Node | None) -> bool:
        return bool(self._controller.latest) and self._can_run(task, node)

    def _can_edit(self, task: Task, node: Node | None) -> bool:
        return self._is_live(node) or self._can_run(task, node)

    def _is_live(self, node: Node | None) -> bool:
        return bool(node and not self._document.read_only and is_editable(node))

    def _can_split(self, task: Task, node: Node | None) -> bool:
        if node:
            return self._is_live(node) and bool(self._allows(op.SPLIT)(task, node))
        return self._is_idle and op.is_splittable(task)

    def _can_freeze(self, task: Task, node: Node | None) -> bool:
        last = self._controller.node(task.id)
        return bool(last and last.result and task.frozen is None) and self._can_run(task, node)

    # What.

    async def _run_from(self, task: Task) -> None:
        await self._launcher.run_plan(reuse=True, rerun=(task.id,))

    async def _run_to(self, task: Task) -> None:
        await self._launcher.run_plan(reuse=True, until=task.id)

    def _applier(self, operation: Operation) -> Callback:
        return partial(self._apply, operation)

    async def _correct(self, task: Task) -> None:
        if node := self._document.node(task.id):
            await self.correct(node)

    async def _undo(self, task: Task) -> None:
        if not (node := self._document.node(task.id)):
            return
        files = sorted({path for landed in _own_changes(node) for path in landed.files})
        later = (after for above in node.lineage() for after in above.downstream() if after.result)
        built = [f"“{line(after.title)}”" for after in later if not is_gate(after)]
        warning = f"{listed(built, 5, ', ')} built on this, and will not be redone.\n\n"
        text = f"Later edits are kept, and you can redo this. {NOT_UNDONE}\n\n{listed(files)}"
        title = f"Undo the changes to {counted(len(files), 'file')}?"
        if await confirm(self._window, title, warning + text if built else text, "Undo"):
            async with self._controller.holding() as session:
                await session.undo(session.changes_of(task.id))

    async def _apply(self, operation: Operation, task: Task, text: str = "") -> None:
        await self._apply_to_all(operation, [task.id], text)

    async def _apply_to_all(self, operation: Operation, ids: list[str], text: str = "") -> None:
        """Do it in the shown run. One that had ended goes on, and a paused one stays so."""
        async with self._controller.holding() as session:
            for task_id in ids:
                session.apply(operation, session.state.nodes[task_id], text)
        if self._is_idle and session.state.status is not RunStatus.PAUSED:
            await self._launcher.resume(retry_failed=False)

    async def _fork(self, task: Task) -> None:
        text = (
            f"A new run begins, paused, just before “{line(task.title)}”, with the memory and the "
            "files of that moment. This run's later changes are undone, and can be redone from "
            f"its Changes view. {NOT_UNDONE}"
        )
        if await confirm(self._window, "Fork the run?", text, "Fork"):
            async with self._controller.holding() as session:
                forked = await session.fork(session.state.nodes[task.id])
            await self._controller.open(forked, to_steer=True)

    async def _split(self, task: Task) -> None:
        if (session := self._controller.held) and (node := self._document.node(task.id)):
            session.apply(op.SPLIT, node)
        else:
            await self._amender.split(task)

    async def _toggle_breakpoint(self, task: Task) -> None:
        await self._set("Breakpoint", task, breakpoint=not task.breakpoint)

    async def _freeze(self, task: Task) -> None:
        if node := self._controller.node(task.id):
            await self._set("Freeze", task, frozen=outputs.output(node))

    async def _set(self, label: str, task: Task, **fields: Any) -> None:
        if self._is_live(self._document.node(task.id)) or await self._launcher.edit_plan():
            self._document.edit(label, lambda plan: edits.update(plan, task.id, **fields))


def _own_changes(node: Node) -> list[Landed]:
    return [landed for landed in changes_under(node) if not landed.inherited]
