"""Asks a person for a sentence."""

from PySide6.QtWidgets import QLineEdit, QWidget

from windag_desktop.ui.dialogs.form_dialog import FormDialog
from windag_desktop.ui.widgets.waiting import answer_of


async def ask_sentence(
    parent: QWidget, title: str, lead: str, yes: str, example: str = "", text: str = ""
) -> str | None:
    dialog, field = FormDialog(parent, title, lead, yes), QLineEdit(text, placeholderText=example)
    field.setAccessibleName(title)
    dialog.fill(field, 560, 180)
    field.setFocus()
    return field.text().strip() or None if await answer_of(dialog) else None
