"""Lists the keys, as the actions themselves have them."""

from collections.abc import Iterable, Iterator

from PySide6.QtWidgets import QMenu, QWidget

from windag_desktop.ui.dialogs.form_dialog import FormDialog
from windag_desktop.ui.displays.rows import Row, Rows
from windag_desktop.ui.widgets.actions import keys

_ELSEWHERE = {
    "Open the selected task": "Enter",
    "Close the reader, or leave a request for later": "Esc",
    "Press the main button of a request": "Ctrl+Enter",
    "A new line in the goal": "Shift+Enter",
    "Name a file in the goal": "@",
    "Comment on a line of a diff": "Enter",
    "The next and the previous hunk": "N, P",
    "Walk the graph": "Arrows",
}


class ShortcutsDialog(FormDialog):
    def __init__(self, parent: QWidget, menus: Iterable[QMenu]) -> None:
        lead = "Single keys act only while the graph or the diff has the keyboard."
        super().__init__(parent, "Keyboard shortcuts", lead, "Close")
        self.no.hide()
        self.rows: Rows[Row] = Rows("Shortcuts", lambda row: row, 28)
        self.rows.show_items(list(_rows(menus)))
        self.fill(self.rows, 520, 640)


def _rows(menus: Iterable[QMenu]) -> Iterator[Row]:
    yield Row.heading("ANYWHERE THAT IT APPLIES")
    yield from (Row(what, "", aside=key) for what, key in _ELSEWHERE.items())
    for menu in menus:
        if found := [Row(a.text(), "", aside=keys(a)) for a in menu.actions() if keys(a)]:
            yield Row.heading(menu.title().replace("&", "").upper())
            yield from found
