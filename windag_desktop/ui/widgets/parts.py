"""Labels, buttons and boxes as the window makes them. Their text is never taken for markup."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)
from shiboken6 import isValid

from windag_desktop.ui.widgets import theme

STRETCH = None
"""In a `row` or a `column`, takes up the spare room."""

Item = QWidget | QLayout | None


def label(text: str = "", *, role: str = "", tone: str = "", wrap: bool = False) -> QLabel:
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    made.setProperty("tone", tone)
    return made


class Elided(QLabel):
    """One line of plain text that gives way, ending in "…", where there is too little room."""

    def __init__(self, text: str = "", *, role: str = "", tone: str = "") -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setProperty("tone", tone)

    def sizeHint(self) -> QSize:
        return super().sizeHint() + QSize(2, 0)  # Widths are rounded, and eliding is not.

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, room.width())
        with QPainter(self) as painter:
            painter.drawText(room, self.alignment(), text)


def literal(text: str, most: int = 40) -> str:
    """Text for a button or a menu, where a lone & would mark a mnemonic."""
    line = " ".join(text[: 4 * most].split())
    return (line if len(line) <= most else line[: most - 1].rstrip() + "…").replace("&", "&&")


def button(
    text: str, run: Callable[[], object] | None = None, *, icon: str = "", role: str = ""
) -> QPushButton:
    """`role` is a variant in theme.qss, such as "primary". Enter does not press it."""
    made = QPushButton(literal(text), autoDefault=False)
    if role:
        made.setProperty(role, True)
    if icon:
        made.setIcon(theme.icon(icon, "white" if role == "primary" else "muted"))
    if run:
        made.clicked.connect(lambda: run())
    return made


def icon_button(icon: str, name: str, run: Callable[[], object] | None = None) -> QToolButton:
    made = QToolButton()
    made.setIcon(theme.icon(icon))
    made.setAccessibleName(name)
    made.setToolTip(theme.tooltip(name))
    made.setProperty("quiet", True)
    if run:
        made.clicked.connect(lambda: run())
    return made


def bind(target: QPushButton, action: QAction) -> None:
    """Have a button stand for an action."""
    target.clicked.connect(action.trigger)
    target.setToolTip(action.toolTip())
    target.setEnabled(action.isEnabled())
    action.enabledChanged.connect(target.setEnabled)


def alive(part: QObject) -> bool:
    """Whether Qt still has it. A window may close while a coroutine or a chore waits."""
    return bool(isValid(part))  # type: ignore[no-untyped-call]


def rule(*, upright: bool = False) -> QFrame:
    line = QFrame()
    line.setProperty("role", "rule")
    (line.setFixedWidth if upright else line.setFixedHeight)(1)
    return line


def row(*items: Item, on: QWidget | None = None, margin: int = 0, gap: int = 8) -> QBoxLayout:
    return _box(QHBoxLayout(), items, on, margin, gap)


def column(*items: Item, on: QWidget | None = None, margin: int = 0, gap: int = 8) -> QBoxLayout:
    return _box(QVBoxLayout(), items, on, margin, gap)


def _box(
    box: QBoxLayout, items: tuple[Item, ...], on: QWidget | None, margin: int, gap: int
) -> QBoxLayout:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(gap)
    if on:
        on.setLayout(box)
    for item in items:
        if item is STRETCH:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item)
        else:
            box.addWidget(item)
    return box
