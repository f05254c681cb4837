"""One tab: connects its parts."""

import asyncio
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QApplication, QMenu

from windag_desktop.agents.goals import headline
from windag_desktop.app.session import Session
from windag_desktop.engine.enums import RunStatus
from windag_desktop.journal.store import Summary
from windag_desktop.models.client import Models
from windag_desktop.plan.conflicts import Conflict
from windag_desktop.runtime.options import Options
from windag_desktop.storage import read_bytes, write_whole
from windag_desktop.ui.control.controller import Activity
from windag_desktop.ui.views.welcome import SAMPLES, Example
from windag_desktop.ui.widgets.actions import ActionSet
from windag_desktop.ui.widgets.parts import bind
from windag_desktop.ui.widgets.pieces import has_focus
from windag_desktop.ui.widgets.waiting import later, spawn
from windag_desktop.ui.window.commands import Commands
from windag_desktop.ui.window.continuity import Continuity
from windag_desktop.ui.window.notices import Topic
from windag_desktop.ui.window.outcome import Outcome
from windag_desktop.ui.window.page import Page
from windag_desktop.ui.window.parts import TabParts
from windag_desktop.ui.window.sidebar import Entry

_TONES = {RunStatus.COMPLETED: "green", RunStatus.FAILED: "red"}


class Tab(TabParts):
    """A plan or a run, with its own workspace, undo, selection and commands."""

    changed = Signal()
    """Its title, its tone or what waits in it may differ."""

    def __init__(
        self,
        page: Page,
        models: Models,
        options: Options,
        shared: ActionSet,
        *,
        keeps_workspace: bool = False,
    ) -> None:
        super().__init__(page, models, options, lambda menu: self.commands.fill_task_menu(menu))
        self.commands: Commands = Commands(self, shared)
        self.actions = self.commands.actions
        self.outcome = Outcome(self.controller, self.actions, self.notices)
        self.continuity = Continuity(self, keeps_workspace=keeps_workspace)
        self._goal_shown = ""
        self._is_busy = False
        self._connect_top_bar()
        self._connect_run()
        self._connect_views()
        self._connect_files()
        self._refresh()
        self.run_history.refresh()

    @property
    def title(self) -> str:
        if self.files.origin and (self.controller.shows_draft or self.controller.drives_draft):
            return self.files.name
        run = self.run_history.title if self.controller.latest else ""
        return run or headline(self.document.plan.goal or self.launcher.goal) or "Untitled"

    @property
    def tone(self) -> str:
        """The colour of its dot."""
        state = self.document.run
        if self.sheets.count:
            return "amber"
        if self.controller.activity:
            return "blue"
        return _TONES.get(state.status, "faint") if state else "faint"

    @property
    def is_blank(self) -> bool:
        return not (
            self.document.tasks
            or self.document.modified
            or self.controller.activity
            or self.controller.shown
        )

    def may_show(self, run: Summary) -> bool:
        """Whether a past run can be opened here without being in the way of anything."""
        controller = self.controller
        is_spare = not self.document.draft.tasks or controller.draft_is_adopted
        is_in_use = (
            controller.activity or controller.held or self.views.over is self.views.evaluation
        )
        return not is_in_use and (is_spare or run.id in self.run_history.own)

    def _connect_top_bar(self) -> None:
        bar, actions = self.page.top_bar, self.actions
        buttons = {"plan": bar.plan, "edit-plan": bar.edit, "run": bar.run}
        buttons |= {"resume": bar.resume, "pause": bar.pause, "stop": bar.stop}
        for name, button in buttons.items():
            bind(button, actions[name])
        bar.goal.submitted.connect(actions["run"].trigger)
        bar.goal.textChanged.connect(self._refresh)
        for field in (bar.goal, self.views.result.follow_up, self.views.reader.message):
            self.choosers.offer_files_in(field)

    def _connect_run(self) -> None:
        document, controller, canvas = self.document, self.controller, self.stage.canvas
        for signal in (
            *(document.changed, document.selection_changed, document.history_changed),
            *(controller.progressed, self.setup.changed, self.forecast.changed),
            *(self.run_history.listed, self.views.changes.commented),
        ):
            signal.connect(self._refresh)
        document.changed.connect(self._show_goal)
        document.refused.connect(lambda text: self.notices.remark(text, "amber"))
        controller.feed.wrote.connect(self._show_streams)
        controller.progressed.connect(self._show_progress)
        controller.ended.connect(self._show_ending)
        self.forecast.changed.connect(lambda: canvas.set_stale(self.forecast.stale or ()))
        self.sheets.changed.connect(
            lambda: self.views.make_room_for_a_sheet(bool(self.sheets.shown))
        )
        self.sheets.decided.connect(later(self.steering.go_on))
        self.run_history.listed.connect(self.sidebar.show_runs)
        self.run_history.listed.connect(lambda runs, _: self.stage.welcome.show_runs(runs))
        self.run_history.opened.connect(self.choosers.offer_workspace)

    def _connect_views(self) -> None:
        views, steering, canvas = self.views, self.steering, self.stage.canvas
        views.changed.connect(self._place_notices)
        self.stage.drawn_on.connect(lambda: views.turn_to(self.stage))
        canvas.ordering_activated.connect(self._show_conflict)
        canvas.card_menu_opening.connect(lambda menu: self.commands.fill_task_menu(menu))
        for action in canvas.commands:
            if action.objectName().startswith("add"):
                action.triggered.connect(self._show_new_task)
        for part in (views.task, views.table, views.reader):
            part.retried.connect(steering.retry)
        for view in (views.table, views.reader):
            view.corrected.connect(lambda node: spawn(steering.correct(node)))
        views.table.decided.connect(lambda gates, verdict: spawn(steering.decide(gates, verdict)))
        views.table.exported.connect(lambda items: spawn(self.exports.table(items)))
        views.table.case_wanted.connect(lambda node: spawn(self.evaluator.make_case(node)))
        views.evaluation.run_chosen.connect(lambda run_id: spawn(self.open_run(run_id)))
        views.reader.told.connect(steering.tell)
        views.reader.tried.connect(lambda *trial: spawn(self.launcher.try_prompt(*trial)))
        views.changes.comments_sent.connect(lambda goal: spawn(self._send_comments(goal)))
        views.changes.remarked.connect(self.notices.remark)
        views.result.followed_up.connect(lambda goal: spawn(self._follow_up(goal)))
        views.result.file_chosen.connect(self._show_change)
        views.result.plan_wanted.connect(self.actions["plan"].trigger)
        views.result.comparison_wanted.connect(later(self.compare))
        self.sidebar.chosen.connect(self._choose)
        self.sidebar.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.sidebar.customContextMenuRequested.connect(self._open_run_menu)

    def _connect_files(self) -> None:
        welcome = self.stage.welcome
        self.files.notice.connect(self.notices.remark)
        self.files.replacing.connect(self.continuity.hold_back)
        self.files.replaced.connect(self._begin_afresh)
        self.exports.exported.connect(lambda path: self.notices.remark(f"Exported to {path}."))
        self.exports.pinned.connect(self._offer_pinned)
        welcome.example_chosen.connect(lambda example: spawn(self._start_from(example)))
        welcome.recent_chosen.connect(self.plan_wanted)
        welcome.run_chosen.connect(self.run_history.wanted)

    def _refresh(self) -> None:
        self.actions.refresh()
        document, controller, is_new = self.document, self.controller, self.launcher.has_new_goal
        is_shown = self.actions["edit-plan"].isEnabled() and not is_new
        if is_new:
            words = "Run new goal" if document.tasks else "Run"
        else:
            words = "Run changed" if self.would_reuse else "Run again" if is_shown else "Run"
        self.page.top_bar.show_buttons(
            busy=bool(controller.activity),
            pausable=controller.activity is Activity.RUNNING,
            editable=is_shown,
            resumable=controller.can_resume and not is_new,
            run=words,
        )
        self.changed.emit()

    def _show_goal(self) -> None:
        """The field follows the plan, but a goal that is being typed is not lost to an edit."""
        field, goal = self.page.top_bar.goal, self.document.plan.goal
        if goal != self._goal_shown:
            is_typed = field.text().strip() not in ("", self._goal_shown.strip())
            self._goal_shown = goal
            if (goal or not is_typed) and not (self.controller.activity and not goal):
                field.setText(goal)

    def _show_streams(self, lines: dict[str, str]) -> None:
        for task_id, line in lines.items():
            self.stage.canvas.set_stream(task_id, line)

    def _show_progress(self) -> None:
        """Turn to the graph as a plan or a run starts, since there is no result yet."""
        is_busy = self.controller.is_driving or self.controller.activity is Activity.PLANNING
        was_busy, self._is_busy, views = self._is_busy, is_busy, self.views
        if was_busy or not is_busy:
            return
        self.run_history.refresh()
        if views.shown in (views.result, views.comparison):
            views.turn_to(self.stage)
        if views.shown is self.stage and self.page.isVisible() and not has_focus(self.stage):
            self.stage.draw()  # Keys are now meant for the run, and not for the goal or a field.

    def _show_ending(self, run: Session) -> None:
        views, options = self.views, run.options
        is_whole = run.state.root.result and not (options.until or options.try_rows)
        if is_whole and views.shown in (self.stage, views.list) and not has_focus(self.page.side):
            views.turn_to(views.result)
        QApplication.alert(self.page.window())

    def _place_notices(self) -> None:
        """How the run stands is said over the graph. The other views say it themselves."""
        is_graph = self.views.shown is self.stage
        self.notices.keep_to(*Topic if is_graph else (Topic.MESSAGE, Topic.FAULT))

    def _show_conflict(self, conflict: object) -> None:
        assert isinstance(conflict, Conflict)
        self.views.turn_to(self.views.conflicts)
        self.views.conflicts.choose(conflict)

    def _show_change(self, path: str) -> None:
        self.views.changes.show_file(path)
        self.views.turn_to(self.views.changes, take_focus=True)

    async def _send_comments(self, goal: str) -> None:
        changes = self.views.changes
        comments = changes.comments
        changes.show_comments([])
        if not await self.launcher.follow_up(goal, planning=False):
            changes.show_comments(comments)

    async def _follow_up(self, goal: str) -> None:
        if await self.launcher.follow_up(goal):
            self.views.result.follow_up.clear()

    def _offer_pinned(self, path: Path) -> None:
        offers = {"Open it": partial(self.plan_wanted.emit, path)}
        self.notices.show(Topic.MESSAGE, f"Pinned as {path.name}.", "blue", offers)

    def _show_new_task(self) -> None:
        if not self.stage.canvas.isVisible():
            self.stage.draw()  # It takes the focus, and that would end the naming.
        self.stage.canvas.title_field.setFocus()

    def _begin_afresh(self) -> None:
        spawn(self._leave_run())
        self.notices.clear(Topic.RUN, Topic.MESSAGE)
        self.preflight.forget_inputs()
        self.views.turn_to(self.views.task)
        self.setup.change(follows=None)
        self.page.top_bar.goal.setText(self.document.plan.goal)
        self.stage.begin_afresh()
        if not self.document.tasks:
            self.go_to_goal()

    async def _leave_run(self) -> None:
        await self.controller.forget()
        await self.continuity.recall()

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
            self.run_history.wanted.emit(entry.run)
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
                menu.addAction(title, later(callback, self.page, run))
            menu.popup(self.sidebar.viewport().mapToGlobal(point))
