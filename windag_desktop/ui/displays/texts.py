"""Shows somebody's text: plain, as a coloured diff, or as Markdown that loads nothing."""

import re
from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import (
    QCursor,
    QDesktopServices,
    QGuiApplication,
    QKeyEvent,
    QResizeEvent,
    QSyntaxHighlighter,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
)
from PySide6.QtWidgets import (
    QLineEdit,
    QPlainTextEdit,
    QStackedWidget,
    QTextBrowser,
    QToolTip,
    QWidget,
)

from windag_desktop.ui.displays.typesetting import COPY, Typeset, style_sheet, typeset
from windag_desktop.ui.qt.background import Latest
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.pieces import ENTER, restyle
from windag_desktop.workspace.changes import FileDiff

_PIECE = 16_000
_MOST_MARKDOWN = 60_000
_CHARACTERS_PER_TASK = 20
"""Rendering this many takes about as long as `Latest` expects one task to."""
_READABLE = (
    Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
)


class LongText(QPlainTextEdit):
    """Lays out a piece more each time that the reader nears the end, so megabytes open at once."""

    def __init__(self, name: str, *, mono: bool = False) -> None:
        super().__init__(readOnly=True, undoRedoEnabled=False, tabChangesFocus=True)
        self.text, self._loaded = "", 0
        self._is_loading = False
        self.setAccessibleName(name)
        self.setTextInteractionFlags(_READABLE)
        if mono:
            self.setFont(theme.font(12, mono=True))
        self.verticalScrollBar().valueChanged.connect(self._load_if_near_end)

    def show_text(self, text: str) -> None:
        """Text that only grows keeps the reader's place, or keeps them at its end."""
        grows = bool(self.text) and text.startswith(self.text)
        self.text = text
        if grows:
            bar = self.verticalScrollBar()
            at_end = bar.value() == bar.maximum()
            self._load_if_near_end()
            if at_end and self._loaded == len(text):
                bar.setValue(bar.maximum())
        else:
            self._loaded = min(len(text), _PIECE)
            self.setPlainText(text[:_PIECE])

    def createMimeDataFromSelection(self) -> QMimeData:
        """Selecting all means all, laid out or not."""
        data, cursor = super().createMimeDataFromSelection(), self.textCursor()
        everything = self.document().characterCount() - 1
        if cursor.selectionEnd() - cursor.selectionStart() == everything:
            data = QMimeData()
            data.setText(self.text)
        return data

    def load_up_to(self, words: str) -> bool:
        """Lay out as far as the next place that has these words. False if none has."""
        wanted = re.compile(re.escape(words), re.IGNORECASE)
        if found := wanted.search(self.text, self.textCursor().position()):
            self._load(found.end())
        return bool(found or wanted.search(self.text))

    def _load_if_near_end(self) -> None:
        bar = self.verticalScrollBar()
        if bar.value() >= bar.maximum() - bar.pageStep():
            self._load(self._loaded + _PIECE)

    def _load(self, end: int) -> None:
        if self._loaded < min(end, len(self.text)) and not self._is_loading:
            piece = self.text[self._loaded : end]
            self._loaded += len(piece)
            self._is_loading = True
            cursor = QTextCursor(self.document())
            cursor.movePosition(QTextCursor.MoveOperation.End)
            cursor.insertText(piece)
            self._is_loading = False


class DiffText(LongText):
    def __init__(self) -> None:
        super().__init__("Differences", mono=True)
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        theme.current.changed.connect(_DiffColours(self.document()).rehighlight)

    def show_diffs(self, diffs: Iterable[FileDiff]) -> None:
        self.show_text("\n".join(map(_in_words, diffs)))


def _in_words(diff: FileDiff) -> str:
    if diff.old_path:
        return f"{diff.old_path} was renamed to {diff.path}\n"
    if diff.binary:
        return f"{diff.path} was {diff.status}. It is not text.\n"
    return diff.text if "+++ " in diff.text else f"{diff.path}: {diff.text}"


class _DiffColours(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        look = QTextCharFormat()
        if text.startswith(("--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")):
            look.setForeground(theme.colour("muted"))
        elif tone := {"+": "green", "-": "red", "@": "blue"}.get(text[:1]):
            look.setForeground(theme.colour(tone))
            look.setBackground(theme.colour(tone, 0.1))
        self.setFormat(0, 2 * len(text), look)  # Qt counts in UTF-16.


class _Page(QTextBrowser):
    """Keeps its lines to a width that can be read, in its middle."""

    def __init__(self, width: int) -> None:
        super().__init__(openLinks=False, tabChangesFocus=True)
        self.widest = width

    def resizeEvent(self, event: QResizeEvent) -> None:
        side = max(self.width() - self.widest, 0) // 2 if self.widest else 0
        if side != self.viewportMargins().left():
            self.setViewportMargins(side, 0, max(side - 16, 0), 0)
        super().resizeEvent(event)


class MarkdownText(QStackedWidget):
    """An output, typeset. Very long text is shown as it was written."""

    def __init__(self, name: str, *, quiet: bool = False, width: int = 0) -> None:
        """With a `width`, it is a page for reading at length."""
        super().__init__()
        self.text, self._grows = "", False
        self.plain, self.rich = LongText(name), _Page(width)
        self.rich.setAccessibleName(name)
        self.rich.document().setIndentWidth(20)
        self.rich.anchorClicked.connect(self._open_link)
        for view in (self.rich, self.plain):
            view.setProperty("quiet", quiet)
            self.addWidget(view)
        if width:
            self.rich.setFont(theme.font(14))
        self.setFocusProxy(self.rich)
        self._shown = Typeset("")
        self._rendering = Latest(self, self._show)
        theme.current.changed.connect(self._render)

    def show_text(self, text: str) -> None:
        if text != self.text:
            self._grows = bool(self.text) and text.startswith(self.text)
            self.text = text
            self._render()

    def search(self, words: str, *, backwards: bool = False) -> bool:
        """Select the next place that has these words, going round."""
        view = self.plain if self.currentWidget() is self.plain else self.rich
        if view is self.plain and not self.plain.load_up_to(words):
            return False
        flags = QTextDocument.FindFlag.FindBackward if backwards else QTextDocument.FindFlag(0)
        if view.find(words, flags):
            return True
        move = QTextCursor.MoveOperation
        view.moveCursor(move.End if backwards else move.Start)
        return view.find(words, flags)

    def _render(self) -> None:
        is_long = len(self.text) > _MOST_MARKDOWN
        marked = "" if is_long else self.text
        self.plain.show_text(self.text if is_long else "")
        self._rendering.start(partial(typeset, marked), len(marked) // _CHARACTERS_PER_TASK)
        self.setCurrentWidget(self.plain if is_long else self.rich)
        self.setFocusProxy(self.currentWidget())

    def _show(self, shown: Typeset) -> None:
        self._shown, bar = shown, self.rich.verticalScrollBar()
        place = bar.value() if self._grows else 0
        self.rich.document().setDefaultStyleSheet(style_sheet())
        self.rich.setHtml(shown.html)
        bar.setValue(place)

    def _open_link(self, url: QUrl) -> None:
        blocks = {f"{COPY}:{number}": code for number, code in enumerate(self._shown.code)}
        if url.scheme() in ("http", "https", "mailto"):
            QDesktopServices.openUrl(url)
        elif code := blocks.get(url.toString()):
            QGuiApplication.clipboard().setText(code)
            QToolTip.showText(QCursor.pos(), "Copied", self)


class Finder(QLineEdit):
    """Finds words in a text. Enter is the next place, and Shift+Enter the one before."""

    def __init__(self, find: Callable[..., bool], back_to: QWidget) -> None:
        super().__init__(placeholderText="Find", maximumWidth=220, visible=False)
        self.setAccessibleName("Find in the text")
        self._find, self._back_to = find, back_to
        self.textEdited.connect(lambda: restyle(self, "invalid", False))

    def open(self) -> None:
        self.show()
        self.setFocus()
        self.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._back_to.setFocus()
            self.hide()
        elif event.key() in ENTER:
            backwards = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            restyle(self, "invalid", not self._find(self.text(), backwards=backwards))
        else:
            super().keyPressEvent(event)
