"""The command palette: any action, found by typing a few of its letters."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, Qt
from PySide6.QtGui import QAction, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QFrame,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.actions import keys
from windag_desktop.ui.widgets.parts import column, label, rule

_KEYS = Qt.ItemDataRole.UserRole
_MOST_ROWS = 10


class CommandPalette(QFrame):
    def __init__(self, window: QWidget, actions: Callable[[], Iterable[QAction]]) -> None:
        """`actions` is asked each time that the palette opens."""
        super().__init__(window, Qt.WindowType.Popup)
        self._window, self._actions = window, actions
        self._usable: list[QAction] = []
        self._listed: list[QAction] = []
        self.setAccessibleName("Command palette")
        self.setObjectName("palette")
        self.field = QLineEdit(self, placeholderText="Type a command")
        self.field.setAccessibleName("Command")
        self.field.setProperty("quiet", True)
        self.field.setFont(theme.font(15))
        self.field.textChanged.connect(self._filter)
        self.rows = QListWidget(self)
        self.rows.setAccessibleName("Commands")
        self.rows.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.rows.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.rows.setItemDelegate(_WithKeys(self))
        self.rows.itemClicked.connect(self._run)
        self._nothing = label("No command matches.", tone="muted")
        self._nothing.setMargin(10)
        self._column = column(
            self.field, rule(), self.rows, self._nothing, on=self, margin=6, gap=6
        )
        self.setFixedWidth(520)

    def open(self) -> None:
        self._usable = [a for a in self._actions() if a.isEnabled() and a.isVisible() and a.text()]
        self.field.clear()
        self._filter()
        self.move(self._window.mapToGlobal(QPoint((self._window.width() - self.width()) // 2, 96)))
        self.show()
        self.field.setFocus()

    def _filter(self) -> None:
        query = self.field.text().casefold().strip()
        ranks = {action: _rank(query, _title(action).casefold()) for action in self._usable}
        self._listed = sorted(filter(ranks.get, ranks), key=lambda action: -ranks[action])
        self.rows.clear()
        for action in self._listed:
            icon = theme.icon("caret-right") if action.icon().isNull() else action.icon()
            QListWidgetItem(icon, _title(action), self.rows).setData(_KEYS, keys(action))
        self.rows.setCurrentRow(0)
        shown = min(len(self._listed), _MOST_ROWS)
        self.rows.setFixedHeight(shown * max(self.rows.sizeHintForRow(0), 0) + 2)
        self.rows.setVisible(bool(shown))
        self._nothing.setVisible(not shown)
        self._column.activate()
        self.adjustSize()

    def _run(self) -> None:
        if self._listed:
            self.close()
            self._listed[self.rows.currentRow()].trigger()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._run()
        elif key in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self._listed:
            step = 1 if key == Qt.Key.Key_Down else -1
            self.rows.setCurrentRow((self.rows.currentRow() + step) % len(self._listed))
        else:
            super().keyPressEvent(event)


def _title(action: QAction) -> str:
    """Without the marks of mnemonics."""
    return "&".join(part.replace("&", "") for part in action.text().split("&&"))


def _rank(query: str, title: str) -> int:
    """Higher is better, and 0 is no match."""
    if title.startswith(query):
        return 3
    if all(word in title for word in query.split()):
        return 2
    letters = iter(title)
    return int(all(letter in letters for letter in query))


class _WithKeys(QStyledItemDelegate):
    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        super().paint(painter, option, index)
        painter.setPen(theme.colour("faint"))
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        painter.drawText(option.rect.adjusted(0, 0, -10, 0), right, index.data(_KEYS))
