"""The labels, buttons and layouts that forms and dialogs are put together from."""

from collections.abc import Callable
from typing import Final

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QListWidget,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from windag_desktop.ui import theme

ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
STRETCH: Final = None
Part = QWidget | QLayout | None


def label(text: str = "", *, role: str = "", tone: str = "") -> QLabel:
    """Plain text that wraps. No word is long enough to widen its panel."""
    made = QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    made.setProperty("tone", tone)
    made.setMinimumWidth(1)
    return made


def heading(text: str) -> QLabel:
    return label(text.upper(), role="section")


def caption(text: str) -> QLabel:
    """What stands above a field."""
    made = label(text, tone="muted")
    made.setFont(theme.font(12, 500))
    return made


def button(
    text: str, run: Callable[[], object] | None = None, icon: str = "", variant: str = ""
) -> QPushButton:
    """`variant` is "primary" or "quiet"."""
    words = text.replace("&", "&&")  # A lone & would mark a mnemonic.
    made = QPushButton(f" {words}" if icon and text else words, autoDefault=False)
    made.setAccessibleName(text)
    if icon:
        made.setIcon(theme.icon(icon))
    if variant:
        made.setProperty(variant, True)
    if run:
        made.clicked.connect(lambda: run())
    return made


def listing(name: str) -> QListWidget:
    made = QListWidget()
    made.setAccessibleName(name)
    made.setUniformItemSizes(True)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return made


def row(*parts: Part, on: QWidget | None = None) -> QBoxLayout:
    return _filled(QHBoxLayout(on) if on else QHBoxLayout(), parts, 8)


def column(*parts: Part, on: QWidget | None = None, gap: int = 8) -> QBoxLayout:
    return _filled(QVBoxLayout(on) if on else QVBoxLayout(), parts, gap)


def _filled(layout: QBoxLayout, parts: tuple[Part, ...], gap: int) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(gap)
    for part in parts:
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def boxed(layout: QLayout) -> QWidget:
    box = QWidget()
    box.setLayout(layout)
    return box


def scrolled(*parts: Part, margins: tuple[int, int, int, int] = (0, 0, 8, 0)) -> QScrollArea:
    """The parts from the top down, scrolling only up and down."""
    layout = column(*parts, STRETCH, gap=12)
    layout.setContentsMargins(*margins)
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content := boxed(layout))
    content.setAutoFillBackground(False)
    content.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return area


def centred(*parts: Part, width: int) -> QScrollArea:
    """A page with the parts in a column in its middle."""
    middle = boxed(column(*parts, gap=12))
    middle.setMaximumWidth(width)
    across = row(STRETCH, middle, STRETCH)
    across.setStretch(1, 1000)
    return scrolled(STRETCH, across, margins=(24, 16, 24, 16))


def glyph(name: str, tone: str = "accent") -> QToolButton:
    """An icon by itself. A label's pixmap would follow neither the theme nor the screen."""
    made = QToolButton(icon=theme.icon(name, tone), iconSize=QSize(20, 20))
    made.setStyleSheet("background: transparent; border: none; padding: 0;")
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    return made


def card(icon: str, title: str, about: str, *parts: Part) -> QFrame:
    frame = QFrame()
    frame.setProperty("role", "card")
    name = label(title, role="heading")
    name.setWordWrap(False)
    top = row(glyph(icon), name, label(about, tone="muted"))
    top.setStretch(2, 1)
    column(top, *parts, on=frame, gap=10).setContentsMargins(16, 12, 16, 14)
    return frame


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the style sheet looks at."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)
        widget.update()


class Note(QLabel):
    """A message that takes no room while there is none."""

    def __init__(self) -> None:
        super().__init__(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.setFont(theme.font(12))
        self.setMinimumWidth(1)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.hide()

    def say(self, text: str = "", tone: str = "muted") -> None:
        self.setText(shortened(text, 600, 8))
        restyle(self, "tone", tone)
        self.setVisible(bool(text))


def shortened(text: str, characters: int, lines: int) -> str:
    """So that what is below the text stays on the screen."""
    shown = "\n".join(text[:characters].split("\n")[:lines])
    return text if shown == text else f"{shown}\n… and {len(text) - len(shown):,} more characters"
