"""Shows somebody's text: plain, as a coloured diff, or as Markdown that loads nothing."""

from collections.abc import Iterable
from functools import partial

from markdown_it import MarkdownIt
from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QSyntaxHighlighter, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QStackedWidget, QTextBrowser

from windag_desktop.ui.qt.background import Latest
from windag_desktop.ui.widgets import theme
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

    def _load_if_near_end(self) -> None:
        bar = self.verticalScrollBar()
        is_near = bar.value() >= bar.maximum() - bar.pageStep()
        if is_near and self._loaded < len(self.text) and not self._is_loading:
            piece = self.text[self._loaded : self._loaded + _PIECE]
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


class MarkdownText(QStackedWidget):
    """Raw HTML stays text, and no image is loaded. Very long text is shown as it was written."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.text = ""
        self.plain, self.rich = LongText(name), QTextBrowser(openLinks=False)
        self.rich.setAccessibleName(name)
        self.rich.setTabChangesFocus(True)
        self.rich.document().setIndentWidth(20)
        self.rich.anchorClicked.connect(_open_link)
        self.addWidget(self.rich)
        self.addWidget(self.plain)
        self._rendering = Latest(self, self._show_html)
        theme.current.changed.connect(self._render)

    def show_text(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self._render()

    def _render(self) -> None:
        is_long = len(self.text) > _MOST_MARKDOWN
        marked = "" if is_long else self.text
        self.plain.show_text(self.text if is_long else "")
        self._rendering.start(partial(_html, marked), len(marked) // _CHARACTERS_PER_TASK)
        self.setCurrentWidget(self.plain if is_long else self.rich)

    def _show_html(self, html: str) -> None:
        tones, mono = theme.current.palette, theme.font(mono=True).family()
        self.rich.document().setDefaultStyleSheet(
            f"""h1 {{ font-size: x-large }} h2 {{ font-size: large }} h3 {{ font-size: medium }}
            p, ul, ol, pre, table {{ margin-top: 0; margin-bottom: 8px }}
            h1, h2, h3 {{ margin-top: 8px; margin-bottom: 6px; font-weight: 600 }}
            code, pre {{ font-family: "{mono}"; background: {tones.hover}; white-space: pre-wrap }}
            blockquote {{ color: {tones.muted} }} a {{ color: {tones.accent} }}
            table {{ border-collapse: collapse; margin-top: 8px }}
            td, th {{ border: 1px solid {tones.outline}; padding: 4px 8px }}"""
        )
        self.rich.setHtml(html)


def _html(markdown: str) -> str:
    """That preset escapes all HTML. Line breaks stay, as a command's output needs them to."""
    return str(MarkdownIt("js-default", {"breaks": True}).disable("image").render(markdown))


def _open_link(url: QUrl) -> None:
    if url.scheme() in ("http", "https", "mailto"):
        QDesktopServices.openUrl(url)
