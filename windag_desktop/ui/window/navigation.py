"""Takes a person to a task: one that they chose, one that waits for them, or one that failed."""

from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.widgets.pieces import first_stop
from windag_desktop.ui.widgets.waiting import spawn
from windag_desktop.ui.window.sheets import Sheets, Wait
from windag_desktop.ui.window.views import Views


class Navigator:
    def __init__(self, controller: Controller, views: Views, sheets: Sheets) -> None:
        self._controller, self._document = controller, controller.document
        self._canvas, self._views, self._sheets = views.graph.canvas, views, sheets
        self._canvas.activated.connect(self.activate)
        views.task.answer_wanted.connect(self.activate)
        views.task.read.connect(views.read)
        for view in (views.list, views.table, views.reader):
            view.opened.connect(self.activate)
        for panel in views.by_name.values():
            if isinstance(panel, Panel):
                panel.task_picked.connect(self._canvas.reveal)
        sheets.enlarged.connect(self._enlarge)
        sheets.rows_wait.connect(self._show_rows)

    def activate(self, task_id: str) -> None:
        """Answer a task that waits, read one that has run, and otherwise edit it."""
        node, views = self._controller.node(task_id), self._views
        if self._document.waits(task_id):
            spawn(self._sheets.bring_up(task_id))
        elif node and node.family and node.written.over is not None and self._document.run:
            views.turn_to(views.table, take_focus=True)
        elif node and (node.attempts or node.waits or node.result or node.item):
            views.read(task_id)
        elif self._document.run and not node:  # It is a step of a map.
            views.turn_to(views.table, take_focus=True)
        else:
            views.turn_to(views.task)
            first_stop(views.task.inspector).setFocus()

    def go_to(self, wait: Wait) -> None:
        self._document.select([wait.task_id])
        if wait.is_a_map:
            self._views.turn_to(self._views.table, take_focus=True)
        else:
            spawn(self._sheets.bring_up(wait.task_id))

    def go_to_failure(self) -> None:
        """Select the next failed task, going round from the last to the first."""
        run, selected = self._document.run, self._document.selected
        if run and (failed := list(dict.fromkeys(node.drawn_id for node in run.failures()))):
            after = failed.index(selected.id) + 1 if selected and selected.id in failed else 0
            self._views.turn_to(self._views.task)
            self._canvas.reveal(failed[after % len(failed)])

    def _enlarge(self, gate: str, diffs: bool) -> None:
        if diffs:
            self._views.turn_to(self._views.changes)
        else:
            self._views.read(gate)

    def _show_rows(self) -> None:
        if self._views.shown is self._views.graph:
            self._views.turn_to(self._views.table)
