"""Takes a person's text in place of a task's output, and holds it to the task's schema."""

import asyncio
from typing import Any

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from windag_desktop.app.operations import CORRECT
from windag_desktop.errors import Refusal
from windag_desktop.plan.model import Task
from windag_desktop.ui.dialogs.form_dialog import FormDialog
from windag_desktop.ui.forms.editors import from_json, to_json
from windag_desktop.ui.widgets import theme


class CorrectionDialog(FormDialog):
    def __init__(self, parent: QWidget, task: Task, output: str) -> None:
        schema = task.output_schema
        lead = "Your text takes the place of its output, and whatever built on that runs again."
        if schema is not None:
            lead, output = f"{lead} It must be JSON that fits its schema.", _to_fill(output, schema)
        super().__init__(parent, "Correct the output", lead, "Go on from this")
        self._task = task
        self.field = QPlainTextEdit(output, tabChangesFocus=True)
        self.field.setAccessibleName("Output")
        self.field.setFont(theme.font(mono=schema is not None))
        self._as_it_was = self.text
        self.fill(self.field, 680, 520)
        QShortcut(QKeySequence("Ctrl+Return"), self, self.yes.click)
        self.field.setFocus()

    @property
    def text(self) -> str:
        return self.field.toPlainText()

    @property
    def is_edited(self) -> bool:
        return self.text != self._as_it_was

    async def save(self) -> None:
        await asyncio.to_thread(CORRECT.check_text, self._task, self.text)


def _to_fill(output: str, schema: dict[str, Any]) -> str:
    """The output laid out, or a blank form where it is no JSON at all."""
    try:
        value = from_json(output)
    except Refusal:
        value = None
    if value is None and "properties" in schema:
        value = dict.fromkeys(schema["properties"])
    return to_json(value) or output
