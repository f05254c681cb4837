"""Qt's inputs as a form needs them."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from math import ceil

from PySide6.QtCore import QEvent, QObject, QStringListModel, Qt, Signal
from PySide6.QtGui import QFontMetricsF, QIcon, QKeyEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QCompleter,
    QLineEdit,
    QListWidgetItem,
    QPlainTextEdit,
    QStyledItemDelegate,
    QWidget,
)

from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import column
from windag_desktop.ui.widgets.pieces import ENTER, listing

_MOST_SUGGESTED = 50
_LONGEST_NAME = 300
_MOST_PICKS_SHOWN = 5


class Line(QLineEdit):
    """One line, with suggestions that a click or the down arrow lists and typing narrows."""

    picked = Signal(str)

    def __init__(self, placeholder: str, offer: Callable[[], Iterable[str]] | None = None) -> None:
        super().__init__(placeholderText=placeholder)
        self.setMaxLength(2**24)  # Qt would cut a long text in silence.
        self._offer = offer
        if offer:
            self._offered = QStringListModel(self)
            self.suggestions = QCompleter(self._offered, self)
            self.suggestions.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            self.suggestions.setFilterMode(Qt.MatchFlag.MatchContains)
            self.suggestions.setWidget(self)
            self.suggestions.activated.connect(self._pick)
            self.textEdited.connect(self._suggest)
            as_on_menus = QIcon(str(theme.ICONS / "down.svg"))
            arrow = self.addAction(as_on_menus, self.ActionPosition.TrailingPosition)
            arrow.setText("Suggestions")
            arrow.triggered.connect(lambda: self._suggest(""))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        popup = self.suggestions.popup() if self._offer else None
        if popup and popup.isVisible() and event.key() in ENTER:
            popup.hide()
            self._pick(popup.currentIndex().data() or self.text())
        elif popup and not popup.isVisible() and event.key() == Qt.Key.Key_Down:
            self._suggest("")
        else:
            super().keyPressEvent(event)

    def _suggest(self, typed: str) -> None:
        if self._offer and not self.isReadOnly() and (popup := self.suggestions.popup()):
            self.setFocus()
            self._offered.setStringList(list(self._offer()))
            self.suggestions.setCompletionPrefix(typed)
            _dress(popup)
            self.suggestions.complete()

    def _pick(self, text: str) -> None:
        self.setText(text)
        self.picked.emit(text)


class Prose(QPlainTextEdit):
    """Text that grows with what it holds. If it `submits`, a new line takes Shift+Enter."""

    def __init__(self, placeholder: str, lines: int, *, submits: bool = False) -> None:
        super().__init__(placeholderText=placeholder, tabChangesFocus=True)
        self._least, self.most_lines, self._submits = lines, 12, submits
        self.setViewportMargins(2, 0, 0, 0)  # In line with the text of a Line.
        self.document().documentLayout().documentSizeChanged.connect(self._fit)

    def text(self) -> str:
        # toPlainText would turn no-break spaces into plain ones.
        return self.document().toRawText().replace("\u2029", "\n").replace("\u2028", "\n")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if self._submits and event.key() in ENTER and not shifted:
            event.ignore()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        lines = min(max(int(self.document().size().height()), self._least), self.most_lines)
        frame = self.contentsMargins()
        around = frame.top() + frame.bottom() + 2 * self.document().documentMargin()
        self.setFixedHeight(ceil(lines * ceil(QFontMetricsF(self.font()).lineSpacing()) + around))
        policy = Qt.ScrollBarPolicy
        full = lines == self.most_lines
        self.setVerticalScrollBarPolicy(
            policy.ScrollBarAsNeeded if full else policy.ScrollBarAlwaysOff
        )


class Suggesting(Prose):
    """Prose that lists the names it knows once a mark is typed."""

    BEGUN: re.Pattern[str]
    """Matches from the mark to the cursor. Its group is what has been typed of the name."""
    COMPLETED: str
    """What takes the place of that, with {} for the name."""

    def __init__(
        self,
        placeholder: str,
        offer: Callable[[], Iterable[str]],
        lines: int = 3,
        *,
        submits: bool = False,
    ) -> None:
        super().__init__(placeholder, lines, submits=submits)
        self.offer, self._offered = offer, QStringListModel(self)
        self.suggestions = QCompleter(self._offered, self)
        self.suggestions.setWidget(self)
        self.suggestions.activated.connect(self._pick)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        popup = self.suggestions.popup() if self._offered.rowCount() else None
        if popup and popup.isVisible() and event.key() in (*ENTER, Qt.Key.Key_Tab):
            popup.hide()
            self._pick(popup.currentIndex().data())
            event.accept()
            return
        super().keyPressEvent(event)
        if event.text() and self._begun():
            self.suggest()
        elif popup:
            popup.hide()

    def suggest(self) -> None:
        if (begun := self._begun()) and (popup := self.suggestions.popup()):
            word = re.compile(rf"(?<![^\W_]){re.escape(begun[1].strip())}", re.IGNORECASE)
            names = filter(word.search, self.offer())
            self._offered.setStringList(list(islice(names, _MOST_SUGGESTED)))
            _dress(popup)
            self.suggestions.complete(self.cursorRect().adjusted(0, 0, 280, 4))
            popup.setCurrentIndex(self.suggestions.completionModel().index(0, 0))

    def _begun(self) -> re.Match[str] | None:
        cursor = self.textCursor()
        cursor.movePosition(cursor.MoveOperation.StartOfBlock, cursor.MoveMode.KeepAnchor)
        return self.BEGUN.search(cursor.selectedText()[-_LONGEST_NAME:])

    def _pick(self, name: str | None) -> None:
        if name and (begun := self._begun()):
            cursor = self.textCursor()
            back = cursor.MoveOperation.PreviousCharacter
            cursor.movePosition(back, cursor.MoveMode.KeepAnchor, len(begun[0]))
            cursor.insertText(self.COMPLETED.format(name))


class Template(Suggesting):
    """Prose that lists the names it knows once `{{` is typed."""

    BEGUN, COMPLETED = re.compile(r"\{\{([^{}]*)$"), "{{{{{}}}}}"


class Composer(Suggesting):
    """A field for a goal. Enter submits it, and `@` lists the workspace's files."""

    BEGUN, COMPLETED = re.compile(r"(?<!\S)@(\S*)$"), "{} "

    submitted = Signal()
    edited = Signal()
    """A person has changed the text."""
    files_wanted = Signal()

    def __init__(self, name: str, placeholder: str) -> None:
        super().__init__(placeholder, tuple, 1, submits=True)
        self.setAccessibleName(name)
        self.setProperty("role", "composer")
        self.most_lines = 6
        self._is_being_set = False
        self.textChanged.connect(lambda: None if self._is_being_set else self.edited.emit())

    def setText(self, text: str) -> None:
        self._is_being_set = True
        self.setPlainText(text)
        self._is_being_set = False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        if event.text() == "@":
            self.files_wanted.emit()
        elif event.key() in ENTER and not event.isAccepted():
            event.accept()
            self.submitted.emit()


def _dress(popup: QAbstractItemView) -> None:
    """Like a menu. The completer's own rows ignore the style sheet."""
    if not isinstance(popup.itemDelegate(), QStyledItemDelegate):
        popup.setItemDelegate(QStyledItemDelegate(popup))
    popup.ensurePolished()
    popup.doItemsLayout()


class Menu(QComboBox):
    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(4)
        self.setMaxVisibleItems(14)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling a form must not change what passes under the pointer.


class Picks(QWidget):
    """Some of many things: type or pick to add one, untick or press Delete to remove one."""

    changed = Signal()

    def __init__(
        self, placeholder: str, offer: Callable[[], Mapping[str, str]], *, others: bool = False
    ) -> None:
        """`offer` gives the names by key. With `others`, any text is a key."""
        super().__init__()
        self.keys: tuple[str, ...] = ()
        self._offer, self._others = offer, others
        self.chosen = listing("Chosen")
        # Queued, because Qt is still using the item when it reports the change.
        self.chosen.model().dataChanged.connect(
            self._drop_unticked, Qt.ConnectionType.QueuedConnection
        )
        self.adder = Line(placeholder, self._rest)
        self.adder.picked.connect(self._add)
        for part in (self.chosen, self.adder):
            part.installEventFilter(self)
        column(self.chosen, self.adder, on=self, gap=4)
        self.setFocusProxy(self.adder)
        self.chosen.hide()

    def show_keys(self, keys: Iterable[str]) -> None:
        self.keys, names = tuple(keys), self._offer()
        self.adder.clear()
        self.chosen.clear()
        for key in self.keys:
            item = QListWidgetItem(names.get(key, key))
            item.setCheckState(Qt.CheckState.Checked)
            self.chosen.addItem(item)
        self.chosen.setAccessibleName(f"{self.accessibleName()}: chosen")
        self.adder.setAccessibleName(f"{self.accessibleName()}: add")
        rows = min(len(self.keys), _MOST_PICKS_SHOWN)
        self.chosen.setFixedHeight(max(rows * self.chosen.sizeHintForRow(0), 0))
        self.chosen.setVisible(bool(self.keys))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent):
            return False
        removes = watched is self.chosen and event.key() in (
            Qt.Key.Key_Delete,
            Qt.Key.Key_Backspace,
        )
        adds = watched is self.adder and event.key() in ENTER and bool(self.adder.text())
        if removes or adds:
            event.accept()  # Or the window's shortcut would delete the task itself.
            if event.type() is QEvent.Type.KeyPress and removes:
                self._remove(self.chosen.currentRow())
            elif event.type() is QEvent.Type.KeyPress:
                self._add(self.adder.text())
        return removes or adds

    def _rest(self) -> list[str]:
        taken = set(self.keys)
        return [name for key, name in self._offer().items() if key not in taken]

    def _add(self, text: str) -> None:
        typed = text.strip().casefold()
        names = {key: name.casefold() for key, name in self._offer().items()}
        found = [key for key, name in names.items() if typed in name and key not in self.keys]
        found = [key for key in found if names[key] == typed][:1] or found
        if typed and (len(found) == 1 or (self._others and not found)):
            self.show_keys(dict.fromkeys((*self.keys, found[0] if found else text.strip())))
            self.changed.emit()

    def _drop_unticked(self) -> None:
        states = [self.chosen.item(index).checkState() for index in range(self.chosen.count())]
        if Qt.CheckState.Unchecked in states:
            self._remove(states.index(Qt.CheckState.Unchecked))

    def _remove(self, index: int) -> None:
        if index >= 0:
            self.show_keys(self.keys[:index] + self.keys[index + 1 :])
            self.chosen.setCurrentRow(min(index, len(self.keys) - 1))
            if not self.keys:
                self.adder.setFocus()
            self.changed.emit()
