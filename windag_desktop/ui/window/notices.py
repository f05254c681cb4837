"""Messages and offers that float over the top of a view, and block nothing."""

from collections.abc import Callable, Collection, Mapping
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, SignalInstance, Slot
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QFrame, QWidget

from windag_desktop.ui.widgets.parts import button, icon_button, row
from windag_desktop.ui.widgets.pieces import glyph, paragraph, shortened

Offers = Mapping[str, Callable[[], object]]

_WIDEST, _INSET = 720, 12
_MOST_CHARACTERS, _MOST_LINES = 600, 8
_ICONS = {"red": "warning-circle-fill", "amber": "warning-fill", "blue": "info-fill"}


class Topic(Enum):
    """A notice takes the place of the last one on its topic."""

    MESSAGE = auto()
    RUN = auto()
    PROPOSAL = auto()
    FAULT = auto()


class Notice(QFrame):
    def __init__(
        self, parent: QWidget, text: str, tone: str, offers: Offers, close: Callable[[], object]
    ) -> None:
        super().__init__(parent)
        self.text, self._close = text, close
        self.setProperty("role", "card")
        self.setAccessibleName("Notice")
        self.setAccessibleDescription(text)
        self._words = paragraph(shortened(text, _MOST_CHARACTERS, _MOST_LINES))
        self._words.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        sign = glyph(_ICONS[tone], tone)
        self.buttons = buttons = [button(title, run) for title, run in offers.items()]
        for each in buttons:
            each.clicked.connect(lambda: close())
        box = row(sign, self._words, *buttons, icon_button("x", "Dismiss", close), on=self)
        box.setContentsMargins(12, 6, 6, 6)
        box.setStretch(1, 1)

    @Slot()
    def dismiss(self) -> None:
        self._close()

    def fit(self, widest: int) -> None:
        """As wide as its text needs, and then as tall."""
        self._words.setWordWrap(False)
        width = min(self.sizeHint().width() + 4, widest)
        self._words.setWordWrap(True)
        self.resize(width, self.heightForWidth(width))


class Notices(QObject):
    """Messages and offers that float over a view, and block nothing."""

    def __init__(self, over: QWidget, under: QWidget) -> None:
        """`under` is a bar at the top of `over`, which they make way for while it shows."""
        super().__init__(over)
        self._over, self._under = over, under
        self.showing: dict[Topic, Notice] = {}
        self._on_close: dict[Topic, Callable[[], object] | None] = {}
        self._wanted: Collection[Topic] = tuple(Topic)
        over.installEventFilter(self)
        under.installEventFilter(self)

    def show(
        self,
        topic: Topic,
        text: str,
        tone: str = "blue",
        offers: Offers | None = None,
        on_close: Callable[[], object] | None = None,
    ) -> Notice:
        self.clear(topic)
        notice = Notice(self._over, text, tone, offers or {}, lambda: self._close(topic, notice))
        self.showing[topic], self._on_close[topic] = notice, on_close
        self._arrange()
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(notice, text))
        return notice

    def error(self, text: str, until: "SignalInstance[tuple[()]] | None" = None) -> None:
        """`until` tells that its cause may have gone."""
        notice = self.show(Topic.MESSAGE, text, "red")
        if until:
            until.connect(notice.dismiss)

    def keep_to(self, *topics: Topic) -> None:
        """Hide the notices of other topics, for as long as they would be in the way."""
        self._wanted = topics
        self._arrange()

    def remark(self, text: str, tone: str = "blue") -> None:
        """Show a notice that goes by itself, after time enough to read it."""
        notice = self.show(Topic.MESSAGE, text, tone)
        QTimer.singleShot(
            4000 + 50 * len(text), notice, partial(self._close, Topic.MESSAGE, notice)
        )

    def clear(self, *topics: Topic) -> None:
        for topic in topics:
            if notice := self.showing.pop(topic, None):
                if (part := notice.focusWidget()) and part.hasFocus():
                    self._over.setFocus()  # Or Qt would select the whole goal, for a key to wipe.
                notice.hide()
                notice.deleteLater()
                if on_close := self._on_close.pop(topic):
                    on_close()
        self._arrange()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.ShowToParent, QEvent.Type.HideToParent):
            self._arrange()
        return False

    def _close(self, topic: Topic, notice: Notice) -> None:
        if self.showing.get(topic) is notice:
            self.clear(topic)

    def _arrange(self) -> None:
        room = self._over.width()
        top = _INSET if self._under.isHidden() else self._under.geometry().bottom() + 8
        for topic, notice in self.showing.items():
            notice.setVisible(topic in self._wanted)
            if topic not in self._wanted:
                continue
            notice.fit(min(_WIDEST, room - 2 * _INSET))
            notice.move((room - notice.width()) // 2, top)
            notice.raise_()
            top += notice.height() + 8
