"""The texts, lists and pages that forms and dialogs are put together from."""

from itertools import pairwise

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QLabel,
    QLayout,
    QListWidget,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import STRETCH, Item, column, label, row

ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


def paragraph(text: str = "", *, role: str = "", tone: str = "") -> QLabel:
    """Plain text that wraps. No word is long enough to widen its panel."""
    made = label(text, role=role, tone=tone, wrap=True)
    made.setMinimumWidth(1)
    return made


def heading(text: str) -> QLabel:
    return paragraph(text.upper(), role="section")


def caption(text: str) -> QLabel:
    """What stands above a field."""
    made = paragraph(text, tone="muted")
    made.setFont(theme.font(12, 500))
    return made


def listing(name: str) -> QListWidget:
    made = QListWidget()
    made.setAccessibleName(name)
    made.setUniformItemSizes(True)
    made.ensurePolished()  # Or the first rows are measured without the style sheet's padding.
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return made


def boxed(layout: QLayout) -> QWidget:
    box = QWidget()
    box.setLayout(layout)
    return box


def pane(*parts: Item, role: str = "pane", margin: int = 0, gap: int = 8) -> QFrame:
    """The parts from the top down, on the background that `role` has in theme.qss."""
    frame = QFrame()
    frame.setProperty("role", role)
    column(*parts, on=frame, margin=margin, gap=gap)
    return frame


def tools(*parts: Item) -> QWidget:
    """A row of small buttons, ending at the right."""
    bar = boxed(row(STRETCH, *parts, gap=6))
    bar.setProperty("compact", True)
    return bar


def narrow(part: QWidget, width: int) -> QBoxLayout:
    """A part in the middle of whatever room there is."""
    part.setMaximumWidth(width)
    across = row(STRETCH, part, STRETCH, gap=0)
    across.setStretch(1, 1000)
    return across


def first_stop(part: QWidget) -> QWidget:
    """What in a part takes the keyboard first."""
    if (proxy := part.focusProxy()) and proxy.isVisible():
        return part
    usable = (
        each
        for each in part.findChildren(QWidget)
        if each.isVisible() and each.isEnabled() and each.focusPolicy() & Qt.FocusPolicy.TabFocus
    )
    return next(usable, part)


def has_focus(part: QWidget) -> bool:
    focus = part.window().focusWidget()
    return bool(focus) and part.isAncestorOf(focus)


def scrolled(*parts: Item, margins: tuple[int, int, int, int] = (0, 0, 8, 0)) -> QScrollArea:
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


def centred(*parts: Item, width: int) -> QScrollArea:
    """A page with the parts in a column in its middle."""
    return scrolled(STRETCH, narrow(boxed(column(*parts, gap=12)), width), margins=(24, 16, 24, 16))


def glyph(name: str, tone: str = "accent") -> QToolButton:
    """An icon by itself. A label's pixmap would follow neither the theme nor the screen."""
    made = QToolButton(icon=theme.icon(name, tone), iconSize=QSize(20, 20))
    made.setStyleSheet("background: transparent; border: none; padding: 0;")
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    return made


def card(icon: str, title: str, about: str, *parts: Item) -> QFrame:
    frame = QFrame()
    frame.setProperty("role", "card")
    top = row(glyph(icon), label(title, role="heading"), paragraph(about, tone="muted"))
    top.setStretch(2, 1)
    column(top, *parts, on=frame, gap=10).setContentsMargins(16, 12, 16, 14)
    return frame


def tab_after(anchor: QWidget, part: QWidget) -> None:
    """Have Tab go from a widget into a part that was made later, and so would come last."""
    stops, stop = [], part.nextInFocusChain()
    while stop and stop is not part:
        if part.isAncestorOf(stop) and stop.focusPolicy() & Qt.FocusPolicy.TabFocus:
            stops.append(stop)
        stop = stop.nextInFocusChain()
    for before, after in pairwise([anchor, *stops]):
        QWidget.setTabOrder(before, after)


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the style sheet looks at."""
    if (widget.property(name) or None) != (value or None):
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
        restyle(self, "tone", text and tone)
        self.setVisible(bool(text))


def shortened(text: str, characters: int, lines: int) -> str:
    """So that what is below the text stays on the screen."""
    shown = "\n".join(text[:characters].split("\n")[:lines])
    return text if shown == text else f"{shown}\n… and {len(text) - len(shown):,} more characters"
