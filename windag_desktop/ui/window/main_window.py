"""Connects the window's parts."""

import asyncio
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QMenu

from windag_desktop.app.session import Session
from windag_desktop.models.client import Models
from windag_desktop.plan.conflicts import Conflict
from windag_desktop.runtime.options import Options
from windag_desktop.storage import read_bytes, write_whole
from windag_desktop.ui.control.controller import Activity
from windag_desktop.ui.views.welcome import SAMPLES, Example
from windag_desktop.ui.widgets.parts import bind
from windag_desktop.ui.widgets.waiting import later, spawn
from windag_desktop.ui.window import dropping
from windag_desktop.ui.window.commands import Commands
from windag_desktop.ui.window.frame import Frame
from windag_desktop.ui.window.notices import Topic
from windag_desktop.ui.window.outcome import Outcome
from windag_desktop.ui.window.parts import WindowParts
from windag_desktop.ui.window.sidebar import Entry


class MainWindow(WindowParts):
    """The whole window: its parts, its commands, and the signals between them."""

    def __init__(self, frame: Frame, models: Models, options: Options) -> None:
        super().__init__(frame, models, options, lambda menu: self.commands.fill_task_menu(menu))
        self.commands: Commands = Commands(self)
        self.actions = self.commands.actions
        self.outcome = Outcome(self.controller, self.actions, self.notices)
        self._goal_shown = ""
        self._is_closing = self._is_driving = False
        self._connect_top_bar()
        self._connect_the_rest()
        self._refresh()
        frame.is_guarded = True

    async def begin(self, plan: Path | None) -> None:
        """Open what was asked for, and offer what was left unfinished."""
        self.run_history.refresh()
        if plan:
            await self.files.open(plan)
        await self.files.offer_recovery()  # First, since a recovered draft clears such offers.
        await self.run_history.offer_unfinished()

    async def close(self, *, ask: bool) -> None:
        """Without `ask`, unsaved work is kept as a draft, to be offered at the next start."""
        if self._is_closing and ask:
            return
        self._is_closing = True
        try:
            await self.controller.close()
            if not ask:
                self.files.keep_draft()
            if not ask or await self.files.may_discard():
                self.frame.dismiss()
        finally:
            self._is_closing = False

    # Connections.

    def _connect_top_bar(self) -> None:
        bar, actions = self.frame.top_bar, self.actions
        buttons = {"plan": bar.plan, "edit-plan": bar.edit, "run": bar.run}
        buttons |= {"resume": bar.resume, "pause": bar.pause, "stop": bar.stop}
        for name, button in buttons.items():
            bind(button, actions[name])
        bar.goal.returnPressed.connect(actions["run"].trigger)
        bar.goal.textChanged.connect(self._refresh)

    def _connect_the_rest(self) -> None:
        document, controller, canvas = self.document, self.controller, self.stage.canvas
        for signal in (
            *(document.changed, document.selection_changed, document.history_changed),
            *(controller.progressed, self.setup.changed, self.forecast.changed),
        ):
            signal.connect(self._refresh)
        document.changed.connect(self._show_goal)
        document.refused.connect(lambda text: self.notices.remark(text, "amber"))
        controller.feed.wrote.connect(self._show_streams)
        controller.progressed.connect(self._show_progress)
        controller.ended.connect(self._show_ending)
        self.forecast.changed.connect(lambda: canvas.set_stale(self.forecast.stale or ()))
        canvas.ordering_activated.connect(self._show_conflict)
        canvas.card_menu_opening.connect(lambda menu: self.commands.fill_task_menu(menu))
        for action in canvas.commands:
            if action.objectName().startswith("add"):
                action.triggered.connect(self._show_new_task)
        self.panels.task.told.connect(self.steering.tell)
        self.files.notice.connect(self.notices.remark)
        self.exports.exported.connect(lambda path: self.notices.remark(f"Exported to {path}."))
        self.exports.pinned.connect(self._offer_pinned)
        self.files.replaced.connect(self._begin_afresh)
        self.stage.welcome.example_chosen.connect(lambda example: spawn(self._start_from(example)))
        self.stage.welcome.recent_chosen.connect(lambda path: spawn(self.files.open(path)))
        self.frame.file_dropped.connect(lambda path: spawn(dropping.take(self, path)))
        table = self.panels.table
        table.decided.connect(lambda gates, verdict: spawn(self.steering.decide(gates, verdict)))
        table.retried.connect(self.steering.retry)
        table.exported.connect(lambda items: spawn(self.exports.table(items)))
        self.request_dialogs.rows_wait.connect(lambda: self.panels.turn_to(table))
        self.request_dialogs.rows_wait.connect(self.frame.share_height)
        self.run_history.listed.connect(self.sidebar.show_runs)
        self.run_history.opened.connect(self.choosers.offer_workspace)
        self.sidebar.chosen.connect(self._choose)
        self.sidebar.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.sidebar.customContextMenuRequested.connect(self._open_run_menu)
        self.frame.close_requested.connect(lambda: spawn(self.close(ask=True)))
        self.frame.activated.connect(self.run_history.refresh)

    def _refresh(self) -> None:
        self.actions.refresh()
        self.commands.file_actions.refresh()
        document, controller, is_new = self.document, self.controller, self.launcher.has_new_goal
        is_shown = self.actions["edit-plan"].isEnabled() and not is_new
        if is_new:
            words = "Run new goal" if document.tasks else "Run"
        else:
            words = "Run changed" if self.would_reuse else "Run again" if is_shown else "Run"
        self.frame.top_bar.show_buttons(
            busy=bool(controller.activity),
            pausable=controller.activity is Activity.RUNNING,
            editable=is_shown,
            resumable=controller.can_resume and not is_new,
            run=words,
        )
        self.frame.bottom.setVisible(bool(controller.latest))
        self.frame.setWindowTitle(f"{'• ' if document.modified else ''}{self.files.name} — WinDAG")

    def _show_goal(self) -> None:
        """The field follows the plan, but a goal that is being typed is not lost to an edit."""
        field, goal = self.frame.top_bar.goal, self.document.plan.goal
        if goal != self._goal_shown:
            is_typed = field.text().strip() not in ("", self._goal_shown.strip())
            self._goal_shown = goal
            if (goal or not is_typed) and not (self.controller.activity and not goal):
                field.setText(goal)
                field.setCursorPosition(0)

    def _show_streams(self, lines: dict[str, str]) -> None:
        for task_id, line in lines.items():
            self.stage.canvas.set_stream(task_id, line)

    def _show_progress(self) -> None:
        """Turn to the timeline as a run starts, since there is no result yet."""
        was_driving, self._is_driving = self._is_driving, self.controller.is_driving
        if was_driving or not self._is_driving:
            return
        self.run_history.refresh()
        if not self.stage.isAncestorOf(self.frame.focusWidget()):
            self.stage.draw()  # Keys are now meant for the run, and not for the goal or a field.
        if self.frame.bottom.currentWidget() is self.panels.result:
            self.panels.turn_to(self.panels.timeline)

    def _show_ending(self, run: Session) -> None:
        if run.state.root.result or run.state.root.failure:
            self.panels.turn_to(self.panels.result)
        QApplication.alert(self.frame)

    def _show_conflict(self, conflict: object) -> None:
        assert isinstance(conflict, Conflict)
        self.panels.turn_to(self.panels.conflicts)
        self.panels.conflicts.choose(conflict)

    def _offer_pinned(self, path: Path) -> None:
        offers = {"Open it": later(self.files.open, path)}
        self.notices.show(Topic.MESSAGE, f"Pinned as {path.name}.", "blue", offers)

    def _show_new_task(self) -> None:
        if self.stage.currentWidget() is not self.stage.canvas:
            self.stage.draw()  # It takes the focus, and that would end the naming.
        self.stage.canvas.title_field.setFocus()

    def _begin_afresh(self) -> None:
        spawn(self._leave_run())
        self.notices.clear(Topic.RUN, Topic.MESSAGE)
        self.preflight.forget_inputs()
        self.panels.turn_to(self.panels.task)
        self.setup.change(follows=None)
        self.frame.top_bar.goal.setText(self.document.plan.goal)
        self.stage.begin_afresh()
        if not self.document.tasks:
            self.go_to_goal()

    async def _leave_run(self) -> None:
        cut_short = self.controller.held if self.controller.is_driving else None
        await self.controller.forget()
        if cut_short:
            await self.run_history.offer_unfinished(cut_short.id)

    async def _start_from(self, example: Example) -> None:
        if not await self.files.open(example.path):
            return
        if example.sample:
            offers = {"Copy it to the workspace": later(self._copy_sample, example.sample)}
            text = f"This example reads {example.sample}, and comes with a sample."
            self.notices.show(Topic.MESSAGE, text, "blue", offers)
        elif example.needs:
            offers = {"Choose the workspace…": self.actions["workspace"].trigger}
            text = f"This example needs {example.needs} as its workspace."
            self.notices.show(Topic.MESSAGE, text, "blue", offers)

    async def _copy_sample(self, name: str) -> None:
        target = self.setup.workspace / name
        if await asyncio.to_thread(target.exists):
            self.notices.remark(f"The workspace has its own {name}, which stays as it is.", "amber")
        else:
            await asyncio.to_thread(lambda: write_whole(target, read_bytes(SAMPLES / name)))
            self.notices.remark(f"Copied {name} to the workspace.")

    def _choose(self, entry: Entry) -> None:
        if entry.run:
            spawn(self.run_history.open(entry.run))
        elif entry.fields:
            spawn(self._place(entry.fields))
        elif entry.command:
            self.actions[entry.command].trigger()

    async def _place(self, fields: dict[str, object]) -> None:
        if not self.document.read_only or await self.launcher.edit_plan():
            self.team_and_skills.place(fields)

    def _open_run_menu(self, point: QPoint) -> None:
        if (entry := self.sidebar.entry_at(point)) and (run := entry.run):
            menu = QMenu(self.sidebar)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            for title, callback in self.run_history.callbacks.items():
                menu.addAction(title, later(callback, self.frame, run))
            menu.popup(self.sidebar.viewport().mapToGlobal(point))
