"""Takes a person to a task: one that they chose, one that waits for them, or one that failed."""

from windag_desktop.engine.enums import Status
from windag_desktop.engine.state import RunState
from windag_desktop.ui.canvas.view import Canvas
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.widgets.waiting import spawn
from windag_desktop.ui.window.panels import Panels
from windag_desktop.ui.window.request_dialogs import RequestDialogs


class Navigator:
    """Takes a person to a task that they chose, that waits for them, or that failed."""

    def __init__(
        self,
        controller: Controller,
        canvas: Canvas,
        panels: Panels,
        request_dialogs: RequestDialogs,
    ) -> None:
        self._controller, self._document = controller, controller.document
        self._canvas, self._panels, self._request_dialogs = canvas, panels, request_dialogs
        canvas.activated.connect(self.activate)
        panels.task.answer_wanted.connect(self.activate)
        panels.table.opened.connect(self._open_cell)
        for panel in panels.by_name.values():
            panel.task_picked.connect(canvas.reveal)

    def activate(self, task_id: str) -> None:
        """Answer a task that waits, and otherwise show it."""
        node = self._document.node(task_id)
        if node and node.request:
            spawn(self._answer(task_id))
        else:
            self._panels.turn_to(self._panels.task)

    def go_to_waiting(self) -> None:
        shown = self._controller.shown
        if shown and (node := next(iter(shown.state.requests.values()), None)):
            self._canvas.reveal(node.id)
            spawn(self._answer(node.id))

    def go_to_failure(self) -> None:
        """Select the next failed task, going round from the last to the first."""
        run, selected = self._document.run, self._document.selected
        if run and (failed := failures(run)):
            after = failed.index(selected.id) + 1 if selected and selected.id in failed else 0
            self._canvas.reveal(failed[after % len(failed)])
            self._panels.turn_to(self._panels.task)

    def _open_cell(self, task_id: str) -> None:
        """The map stays closed on the canvas, since it may have thousands of items."""
        self._document.select([task_id])
        self.activate(task_id)

    async def _answer(self, task_id: str) -> None:
        await self._controller.hold()
        self._request_dialogs.bring_up(task_id)


def failures(state: RunState) -> list[str]:
    """The ids of the tasks that failed by themselves, and not through one inside them."""
    failed = [node for node in state.root.descendants() if node.status is Status.FAILED]
    holders = {node.parent for node in failed}
    return [node.id for node in failed if node not in holders]
