"""The person at the window: opens a dialog for each thing that a run asks, and closes it again."""

import asyncio
from functools import partial

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Need, Topic, Verdict
from windag_desktop.engine.state import Node
from windag_desktop.errors import WindagError
from windag_desktop.runtime import controls, history
from windag_desktop.runtime.run import Run
from windag_desktop.runtime.undo import undo
from windag_desktop.tools.grants import Grant
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.control.setup import remember_too
from windag_desktop.ui.dialogs.gate import GateDialog
from windag_desktop.ui.dialogs.grant import Allowed, GrantDialog
from windag_desktop.ui.dialogs.requests import Decision, QuestionDialog
from windag_desktop.ui.qt.newest import Newest
from windag_desktop.ui.widgets.parts import alive
from windag_desktop.ui.widgets.waiting import answer_of, spawn

_MOST_UNASKED = 4
"""Further requests open when one of these has closed, or when their cards are clicked."""


class RequestDialogs(QObject):
    """Opens a dialog for each thing that a run asks, and closes it once it is settled."""

    def __init__(self, window: QWidget, controller: Controller) -> None:
        super().__init__(window)
        self._window, self._controller = window, controller
        self.dialogs: dict[int, Decision] = {}
        """By request."""
        self._run: Run | None = None
        self._offered: set[int] = set()
        self._one_grant_at_a_time = asyncio.Lock()
        controller.host.person = self
        controller.progressed.connect(self._follow)

    async def allow(self, grant: Grant, detail: str, task: str) -> bool:
        async with self._one_grant_at_a_time:
            if not (run := self._controller.run):
                return False
            if grant in run.options.allow:
                return True
            workspace = run.options.folder()
            dialog = GrantDialog(self._window, grant, detail, task, workspace)
            allowed = await answer_of(dialog, self._present)
            if allowed >= Allowed.FOR_THE_RUN:
                run.grant(grant)
            if allowed == Allowed.FOR_THE_WORKSPACE:
                await remember_too(workspace, {grant})
            return bool(allowed)

    def bring_up(self, task_id: str) -> None:
        """Open what a task of the held run waits for, and give it the keyboard."""
        node = self._controller.node(task_id)
        if (run := self._controller.run) and node and (request := node.request):
            dialog = self.dialogs.get(request.request) or self._open(run, node, request)
            dialog.raise_()
            dialog.activateWindow()

    def _follow(self) -> None:
        run = self._controller.run
        requests = run.state.requests if run and run is self._run else {}
        for number in self.dialogs.keys() - requests.keys():
            self.dialogs[number].close()
        if run is not self._run:
            self._run, self._offered = run, set()
        for number, node in list(run.state.requests.items()) if run else ():
            if len(self.dialogs) >= _MOST_UNASKED:
                return
            is_news = number not in self._offered and not node.held
            if run and node.request and is_news:
                self._open(run, node, node.request)

    def _open(self, run: Run, node: Node, request: ev.Asked) -> Decision:
        dialog: Decision
        if request.need is Need.REVIEW:
            dialog = GateDialog(self._window, node, request.question)
            Newest(dialog).start(partial(_show_diffs, run, dialog))
        else:
            dialog = QuestionDialog(self._window, node.title, request)
        self._offered.add(request.request)
        self.dialogs[request.request] = dialog
        dialog.decided.connect(lambda *said: spawn(_decide(run, dialog, node, request, *said)))
        dialog.finished.connect(lambda: self.dialogs.pop(request.request, None))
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


async def _show_diffs(run: Run, dialog: GateDialog) -> None:
    changes = [landed.change for landed in dialog.changes]
    dialog.diff.show_diffs(await history.workspace_of(run.state).diff(changes))


async def _decide(
    run: Run,
    dialog: Decision,
    node: Node,
    request: ev.Asked,
    verdict: Verdict,
    text: str | None,
    tasks: tuple[str, ...],
) -> None:
    if node.request is not request:
        return
    try:
        decision = controls.decision(node, verdict, text, tasks)
        if (
            verdict is Verdict.REJECT
            and isinstance(dialog, GateDialog)
            and dialog.take_back.isChecked()
        ):
            await undo(run, dialog.changes)
    except WindagError as error:
        if alive(dialog):
            dialog.note.say(str(error), "red")
        return
    if request.topic is Topic.GRANT and verdict is Verdict.APPROVE:
        run.grant(*map(Grant, request.draft.split(",")))
    run.record(decision)
