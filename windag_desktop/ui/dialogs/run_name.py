"""Gives a run a name and a note."""

import asyncio

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from windag_desktop.journal.store import Summary
from windag_desktop.runtime import history
from windag_desktop.ui.dialogs.form_dialog import FormDialog
from windag_desktop.ui.widgets.parts import column
from windag_desktop.ui.widgets.pieces import caption


class RunNameDialog(FormDialog):
    def __init__(self, parent: QWidget, run: Summary) -> None:
        super().__init__(parent, "Name the run", "A search of all runs looks in both.")
        self._run = run
        self.name = QLineEdit(run.title, maxLength=200)
        self.name.setAccessibleName("Name")
        self.text = QPlainTextEdit(run.note, tabChangesFocus=True)
        self.text.setAccessibleName("Note")
        self.fill(column(caption("Name"), self.name, caption("Note"), self.text, gap=6), 560, 360)
        self.name.setFocus()
        self.name.selectAll()

    async def save(self) -> None:
        name, note = self.name.text().strip() or self._run.title, self.text.toPlainText().strip()
        await asyncio.to_thread(history.rename, self._run.id, name, note)
