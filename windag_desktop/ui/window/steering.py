"""What a person can do to the selected task, in a run or in the plan."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from windag_desktop.engine import enums, outputs
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import BROKEN, DONE, SETTLED, RunStatus
from windag_desktop.engine.live_edits import is_editable
from windag_desktop.engine.state import Node
from windag_desktop.plan.editing import edits
from windag_desktop.plan.model import Task, TaskType
from windag_desktop.runtime import controls, undo
from windag_desktop.runtime.fork import fork
from windag_desktop.ui.canvas.card_content import line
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
        steer, do = self._steer, enums.Action
        # fmt: off
        table: list[tuple[str, str, str, Callback, Condition]] = [
            ("run-from", "Run from here", "skip-forward", self._run_from, self._can_rerun),
            ("run-to", "Run to here", "flag", self._run_to, self._can_run),
            ("retry", "Retry", "arrow-clockwise", partial(steer, do.RETRY),
             self._in_run(lambda node: node.status in SETTLED and not node.untouched)),
            ("skip", "Skip", "skip-forward-circle", partial(steer, do.SKIP),
             self._in_run(lambda node: node.status not in DONE)),
            ("cancel", "Cancel", "stop-circle", partial(steer, do.CANCEL),
             self._in_run(lambda node: node.status not in SETTLED)),
            ("go-on", "Go on without the failed items", "fast-forward", self._go_on,
             self._in_run(_failed_items)),
            ("correct", "Correct its output…", "pencil-line", self._correct,
             self._in_run(lambda node: node.status in SETTLED and not node.family)),
            ("fork", "Fork the run from here…", "git-fork", self._fork,
             self._in_run(lambda node: (node.attempts or node.waits) and self._is_idle)),
            ("split", "Split into smaller tasks", "tree-structure", self._split, self._can_split),
            ("breakpoint", "Set or clear a breakpoint", "pause-circle", self._toggle_breakpoint,
             self._can_edit),
            ("freeze", "Freeze its output", "snowflake", self._freeze, self._can_freeze),
            ("thaw", "Unfreeze", "drop", partial(self._set, "Unfreeze", frozen=None),
             lambda task, node: task.frozen is not None and self._can_edit(task, node)),
        ]
        # fmt: on
        return [self._action(*entry) for entry in table]

    def tell(self, task_id: str, text: str) -> None:
        if run := self._controller.run:
            run.record(ev.MessageSent(task_id, text))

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

    def _in_run(self, can: Callable[[Node], object]) -> Condition:
        def condition(task: Task, node: Node | None) -> object:
            controller = self._controller
            is_now = controller.shown and controller.shown.state is self._document.run
            is_free = self._is_idle or controller.is_driving
            return node and is_now and is_free and not node.replaced and can(node)

        return condition

    def _can_run(self, task: Task, node: Node | None) -> bool:
        """Whether a task is the plan's own, and not one that a run unfolded."""
        holders = [each.parent for each in node.lineage()] if node else []
        unfolded = any(each and each.task.type is not TaskType.GROUP for each in holders)
        return (
            self._is_idle and not unfolded and not (node and node.origin is enums.Origin.INSERTED)
        )

    def _can_rerun(self, task: Task, node: Node | None) -> bool:
        return bool(self._controller.latest) and self._can_run(task, node)

    def _can_edit(self, task: Task, node: Node | None) -> bool:
        return self._is_live(node) or self._can_run(task, node)

    def _is_live(self, node: Node | None) -> bool:
        return bool(node and not self._document.read_only and is_editable(node))

    def _can_split(self, task: Task, node: Node | None) -> bool:
        is_whole = task.needs_agent and task.over is None and not task.tasks
        return is_whole and (self._is_live(node) and node.untouched if node else self._is_idle)

    def _can_freeze(self, task: Task, node: Node | None) -> bool:
        last = self._controller.node(task.id)
        return bool(last and last.result and task.frozen is None) and self._can_run(task, node)

    # What.

    async def _run_from(self, task: Task) -> None:
        await self._launcher.run_plan(reuse=True, rerun=(task.id,))

    async def _run_to(self, task: Task) -> None:
        await self._launcher.run_plan(reuse=True, until=task.id)

    async def _steer(self, action: enums.Action, task: Task) -> None:
        await self._record(ev.Steered(task.id, action))

    async def _go_on(self, task: Task) -> None:
        if node := self._document.node(task.id):
            await self._record(*(ev.Steered(n.id, enums.Action.SKIP) for n in _failed_items(node)))

    async def _correct(self, task: Task) -> None:
        if node := self._document.node(task.id):
            old = node.failure.output if node.failure else outputs.output(node)
            dialog = CorrectionDialog(self._window, old, node.task.output_schema)
            if await answer_of(dialog) and (dialog.is_edited or not node.result):
                await self._record(ev.Corrected(task.id, dialog.text))

    async def _record(self, *events: ev.Event) -> None:
        """Record events in the shown run. One that had ended goes on, and a paused one stays so."""
        async with self._controller.holding() as run:
            run.record(*events)
        if self._is_idle and run.state.status is not RunStatus.PAUSED:
            await self._launcher.resume(retry_failed=False)

    async def _fork(self, task: Task) -> None:
        text = (
            f"A new run begins, paused, just before “{line(task.title)}”, with the memory and the "
            "files of that moment. This run's later changes are undone, and can be redone from "
            f"its Changes panel. {undo.NOT_UNDONE}"
        )
        if await confirm(self._window, "Fork the run?", text, "Fork"):
            async with self._controller.holding() as run:
                forked = await fork(run, run.state.nodes[task.id])
            await self._controller.open(forked, to_steer=True)

    async def _split(self, task: Task) -> None:
        if (run := self._controller.run) and (node := self._document.node(task.id)):
            run.record(controls.split(run.state, node))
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


def _failed_items(node: Node) -> list[Node]:
    is_map = node.task.type is TaskType.MAP
    return [item for item in node.children if item.status in BROKEN] if is_map else []
