"""The person at the window: opens a dialog for each thing that a run asks, and closes it again."""

from functools import partial

from PySide6.QtCore import QObject, QPoint, Qt, Signal
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from windag_desktop.app.requests import Allowed, Decision, Permission, Request, Review, request_of
from windag_desktop.app.session import Session
from windag_desktop.engine.state import is_gate
from windag_desktop.errors import WindagError
from windag_desktop.runtime import history
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.dialogs.gate import GateDialog
from windag_desktop.ui.dialogs.grant import GrantDialog
from windag_desktop.ui.dialogs.requests import DecisionDialog, QuestionDialog
from windag_desktop.ui.qt.background import Newest
from windag_desktop.ui.widgets.parts import alive
from windag_desktop.ui.widgets.waiting import answer_of, spawn

_MOST_UNASKED = 4
"""Further requests open when one of these has closed, or when their cards are clicked."""


class RequestDialogs(QObject):
    """Opens a dialog for each thing that a run asks, and closes it once it is settled."""

    rows_wait = Signal()
    """The first gate of a map's row has opened."""

    def __init__(self, window: QWidget, controller: Controller) -> None:
        super().__init__(window)
        self._window, self._controller = window, controller
        self.dialogs: dict[int, DecisionDialog] = {}
        """By request."""
        self._session: Session | None = None
        self._offered: set[int] = set()
        self._has_shown_rows = False
        controller.ask = self._permit
        controller.progressed.connect(self._follow)

    def bring_up(self, task_id: str) -> None:
        """Open what a task of the held run waits for, and give it the keyboard."""
        node = self._controller.node(task_id)
        if (session := self._controller.held) and node and (request := request_of(node)):
            dialog = self.dialogs.get(request.number) or self._open(session, request)
            dialog.raise_()
            dialog.activateWindow()

    async def _permit(self, permission: Permission) -> Allowed:
        return Allowed(await answer_of(GrantDialog(self._window, permission), self._present))

    def _follow(self) -> None:
        session = self._controller.held
        still_open = session.state.requests if session and session is self._session else {}
        for number in self.dialogs.keys() - still_open.keys():
            self.dialogs[number].close()
        if session is not self._session:
            self._session, self._offered, self._has_shown_rows = session, set(), False
        for number, node in list(session.state.requests.items()) if session else ():
            if len(self.dialogs) >= _MOST_UNASKED:
                return
            is_news = number not in self._offered and not node.held
            if is_news and is_gate(node) and node.item:  # These are decided in the Table.
                self._offered.add(number)
                if not self._has_shown_rows:
                    self._has_shown_rows = True
                    self.rows_wait.emit()
                continue
            if session and is_news and (request := request_of(node)):
                self._open(session, request)

    def _open(self, session: Session, request: Request) -> DecisionDialog:
        dialog: DecisionDialog
        if isinstance(request, Review):
            dialog = GateDialog(self._window, request)
            Newest(dialog).start(partial(_show_diffs, session, dialog))
        else:
            dialog = QuestionDialog(self._window, request)
        self._offered.add(request.number)
        self.dialogs[request.number] = dialog
        dialog.decided.connect(lambda decision: spawn(_decide(session, dialog, request, decision)))
        dialog.finished.connect(lambda: self.dialogs.pop(request.number, None))
        self._present(dialog)
        return dialog

    def _present(self, dialog: QDialog) -> None:
        """In the lower left corner: what can still be steered, and its form, are to the right."""
        if not dialog.testAttribute(Qt.WidgetAttribute.WA_Resized):
            dialog.adjustSize()
        place = dialog.rect()
        steps = QPoint(16, -28) * max(len(self.dialogs), 1) - QPoint(0, 32)
        place.moveBottomLeft(self._window.geometry().bottomLeft() + steps)
        dialog.move(place.topLeft())
        dialog.show()
        QApplication.alert(self._window)


async def _show_diffs(session: Session, dialog: GateDialog) -> None:
    changes = [landed.change for landed in dialog.changes]
    dialog.diff.show_diffs(await history.workspace_of(session.state).diff(changes))


async def _decide(
    session: Session, dialog: DecisionDialog, request: Request, decision: Decision
) -> None:
    try:
        await session.decide(request, decision)
    except WindagError as error:
        if alive(dialog):
            dialog.note.say(str(error), "red")
