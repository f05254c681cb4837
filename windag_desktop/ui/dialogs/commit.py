"""Asks for a commit's message and branch, and makes the commit."""

from typing import TYPE_CHECKING

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from windag_desktop.app.session import Session
from windag_desktop.ui.dialogs.form_dialog import FormDialog
from windag_desktop.ui.widgets.parts import column
from windag_desktop.ui.widgets.pieces import caption

if TYPE_CHECKING:
    from windag_desktop.workspace.committing import Commit


class CommitDialog(FormDialog):
    def __init__(self, parent: QWidget, session: Session, message: str) -> None:
        lead = "Only the run's changes are committed. Your own uncommitted edits stay as they are."
        super().__init__(parent, "Commit", lead, "Commit")
        self._session = session
        self.made: Commit | None = None
        self.message = QPlainTextEdit(message, tabChangesFocus=True)
        self.message.setAccessibleName("Message")
        self.branch = QLineEdit(placeholderText="Leave it empty to stay on this branch")
        self.branch.setAccessibleName("New branch")
        fields = caption("Message"), self.message, caption("New branch"), self.branch
        self.fill(column(*fields, gap=6), 600, 360)
        QShortcut(QKeySequence("Ctrl+Return"), self, self.yes.click)
        self.message.setFocus()
        self.message.selectAll()

    async def save(self) -> None:
        self.made = await self._session.commit(self.message.toPlainText(), self.branch.text())
