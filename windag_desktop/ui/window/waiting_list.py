"""The one list of all that waits for a person, in every tab."""

from collections.abc import Sequence

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QFrame, QWidget

from windag_desktop.agents.goals import headline
from windag_desktop.app.wording import joined
from windag_desktop.ui.displays.rows import TWO_LINES, Row, Rows
from windag_desktop.ui.widgets.parts import column
from windag_desktop.ui.widgets.pieces import heading
from windag_desktop.ui.window.sheets import Wait
from windag_desktop.ui.window.tab import Tab

_WIDTH, _MOST_IN_VIEW = 420, 8


class WaitingList(QFrame):
    chosen = Signal(Tab, Wait)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window, Qt.WindowType.Popup, objectName="palette")
        self.rows: Rows[tuple[Tab, Wait]] = Rows("Waiting for you", _describe, TWO_LINES)
        self.rows.entered_on.connect(self._choose)
        self.rows.clicked.connect(lambda index: self._choose(self.rows.items[index.row()]))
        title = heading("Waiting for you")
        title.setContentsMargins(8, 4, 0, 0)
        column(title, self.rows, on=self, margin=8, gap=6)

    def show_waits(self, tabs: Sequence[Tab]) -> None:
        self.rows.show_items([(tab, wait) for tab in tabs for wait in tab.sheets.waits()])
        self.rows.move_to(lambda _: True)
        self.rows.setFixedSize(_WIDTH, min(len(self.rows.items), _MOST_IN_VIEW) * TWO_LINES)
        self.adjustSize()
        if not self.rows.items:
            self.hide()

    def open_under(self, anchor: QWidget) -> None:
        self.move(anchor.mapToGlobal(QPoint(anchor.width() - self.width(), anchor.height() + 6)))
        self.show()
        self.rows.setFocus()

    def _choose(self, entry: tuple[Tab, Wait]) -> None:
        self.hide()
        self.chosen.emit(*entry)


def _describe(entry: tuple[Tab, Wait]) -> Row:
    tab, wait = entry
    icon = "table" if wait.is_a_map else "hand-fill"
    return Row(wait.title, icon, "amber", joined(headline(tab.title, 28), wait.about))
