"""The person at the window: shows a sheet for each thing that a tab's run asks, one at a time."""

import asyncio
from collections import Counter
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication

from windag_desktop.app.requests import Decision, Permission, Permit, Request, Review, request_of
from windag_desktop.app.session import Session
from windag_desktop.app.wording import counted
from windag_desktop.engine.state import Node, is_gate
from windag_desktop.errors import WindagError
from windag_desktop.runtime import history
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.dialogs.gate import GateSheet
from windag_desktop.ui.dialogs.grant import PermissionSheet
from windag_desktop.ui.dialogs.sheet import DecisionSheet, QuestionSheet, Sheet
from windag_desktop.ui.qt.background import Newest
from windag_desktop.ui.widgets.parts import alive
from windag_desktop.ui.widgets.pieces import has_focus
from windag_desktop.ui.widgets.waiting import spawn
from windag_desktop.ui.window.page import Page

_PERMISSION = -1
"""Stands in for the number of a request."""
_GUARD_MS = 300
"""A sheet that follows another ignores its buttons this long, lest a double click decide both."""


@dataclass(frozen=True, slots=True)
class Wait:
    """Something that waits for a person. The gates of a map's rows count as one."""

    task_id: str
    title: str
    about: str
    is_a_map: bool = False


class Sheets(QObject):
    changed = Signal()
    """Another sheet is shown, or none."""
    rows_wait = Signal()
    """The first gate of a map's row has opened."""
    enlarged = Signal(str, bool)
    """A gate's id, and whether its diffs are meant."""
    decided = Signal()

    def __init__(self, page: Page, controller: Controller) -> None:
        super().__init__(page)
        self._page, self._controller, self._document = page, controller, controller.document
        self.shown: Sheet | None = None
        self._made: dict[int, tuple[Sheet, str]] = {}
        """By request, each with its task's id. One that is put off keeps what was typed."""
        self._permission: Permission | None = None
        self._session: Session | None = None
        self._offered = -1
        """The number of the last request that has had its turn to open by itself."""
        self._has_shown_rows = False
        self._guard = QTimer(self, singleShot=True, interval=_GUARD_MS)
        self._guard.timeout.connect(self._enable)
        controller.ask = self._permit
        controller.progressed.connect(self._follow)
        self._document.selection_changed.connect(self._make_way)

    @property
    def count(self) -> int:
        return len(self._requests) + bool(self._permission)

    def waits(self) -> list[Wait]:
        found, rows = [], Counter[Node]()
        if asked := self._permission:
            found.append(Wait(_id_of(asked), asked.task, f"Permission: {asked.subject}"))
        for node in self._requests.values():
            if is_gate(node) and (item := node.item) and item.parent:
                rows[item.parent] += 1
            elif node.request:
                found.append(Wait(node.id, node.full_title, node.request.question or "Review"))
        about = (
            Wait(n.id, n.title, f"{counted(c, 'row')} to review", True) for n, c in rows.items()
        )
        return [*found, *about]

    async def bring_up(self, task_id: str) -> None:
        """Show what a task waits for, and give it the keyboard."""
        if self._permission and _id_of(self._permission) == task_id:
            sheet = self._made[_PERMISSION][0]
        else:
            session = await self._controller.hold()
            self._follow()
            if not ((node := session.state.nodes.get(task_id)) and (request := request_of(node))):
                return
            sheet = self._sheet_for(session, request)
        self._show(sheet)
        sheet.setFocus(Qt.FocusReason.ShortcutFocusReason)

    @property
    def _requests(self) -> dict[int, Node]:
        session = self._controller.held or self._controller.shown
        return session.state.requests if session else {}

    async def _permit(self, permission: Permission) -> Permit:
        answer: asyncio.Future[Permit] = asyncio.get_running_loop().create_future()
        sheet = PermissionSheet(permission)
        sheet.answered.connect(lambda permit: None if answer.done() else answer.set_result(permit))
        self._permission = permission
        self._add(_PERMISSION, sheet, _id_of(permission))
        self._document.mark_asking(_id_of(permission))
        if self._is_free:
            self._show(sheet)
        QApplication.alert(self._page.window())
        self._controller.progressed.emit()
        try:
            return await answer
        finally:
            self._permission = None
            if alive(self):
                self._remove(_PERMISSION)
                self._document.mark_asking(None)
                self._controller.progressed.emit()

    @property
    def _is_free(self) -> bool:
        """Whether a sheet may open by itself, which it does not over a field that is in use."""
        return not self.shown and not (self._page.right.isVisible() and has_focus(self._page.right))

    def _follow(self) -> None:
        session = self._controller.held
        still_open = session.state.requests if session and session is self._session else {}
        for number in [n for n in self._made if n != _PERMISSION and n not in still_open]:
            self._remove(number)
        if session is not self._session:
            self._session, self._offered, self._has_shown_rows = session, -1, False
        if not session or session.state.requests_made <= self._offered + 1:
            return
        for number, node in session.state.requests.items():
            if number <= self._offered:
                continue
            if is_gate(node) and node.item:  # These are decided in the Table.
                if not self._has_shown_rows:
                    self._has_shown_rows = True
                    self.rows_wait.emit()
            elif not node.held and (request := request_of(node)):
                if not self._is_free:
                    return
                self._show(self._sheet_for(session, request))
                QApplication.alert(self._page.window())
            self._offered = number

    def _sheet_for(self, session: Session, request: Request) -> Sheet:
        if made := self._made.get(request.number):
            return made[0]
        sheet: DecisionSheet
        if isinstance(request, Review):
            sheet = gate = GateSheet(request)
            gate.enlarged.connect(partial(self.enlarged.emit, request.node.id))
            Newest(gate).start(partial(_show_diffs, session, gate))
        else:
            sheet = QuestionSheet(request)
        sheet.decided.connect(
            lambda decision: spawn(self._decide(session, sheet, request, decision))
        )
        self._add(request.number, sheet, request.node.id)
        return sheet

    def _add(self, number: int, sheet: Sheet, task_id: str) -> None:
        self._made[number] = sheet, task_id
        self._page.side.addWidget(sheet)
        sheet.put_off.connect(self._put_off)

    def _remove(self, number: int) -> None:
        sheet, _ = self._made.pop(number)
        if sheet is self.shown:
            self._show(None)
            self._guard.start()
        sheet.deleteLater()
        if not self.shown and (asked := self._made.get(_PERMISSION)):
            self._show(asked[0])

    def _show(self, sheet: Sheet | None) -> None:
        had_focus = self.shown is not None and has_focus(self.shown)
        if had_focus and sheet is not self.shown:
            self._page.centre.setFocus()
        self.shown = sheet
        self._page.side.setCurrentWidget(sheet or self._page.right)
        self._enable()
        self.changed.emit()

    def _enable(self) -> None:
        for each in self.shown.buttons if self.shown else ():
            each.setEnabled(not self._guard.isActive())

    def _put_off(self) -> None:
        self._show(None)
        self._follow()

    def _make_way(self) -> None:
        """Selecting another task is for seeing it, in the place that the sheet has."""
        asker = next((task_id for each, task_id in self._made.values() if each is self.shown), None)
        selection = self._document.selection
        if asker is not None and selection and asker not in selection and self._page.has_panels:
            self._offered = max(self._requests, default=self._offered)
            self._show(None)

    async def _decide(
        self, session: Session, sheet: DecisionSheet, request: Request, decision: Decision
    ) -> None:
        try:
            await session.decide(request, decision)
        except WindagError as error:
            if alive(sheet):
                sheet.note.say(str(error), "red")
        else:
            self.decided.emit()


def _id_of(permission: Permission) -> str:
    return "" if isinstance(permission.asker, str) else permission.asker.id


async def _show_diffs(session: Session, sheet: GateSheet) -> None:
    changes = [landed.change for landed in sheet.changes]
    sheet.diff.show_diffs(await history.workspace_of(session.state).diff(changes))
