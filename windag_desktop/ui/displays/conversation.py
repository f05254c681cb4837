"""Shows a task's conversation. Only its latest turns are laid out, until more are asked for."""

from collections.abc import Sequence
from functools import lru_cache
from html import escape
from math import ceil

from PySide6.QtCore import QPointF, QRectF, QSize, QStringListModel, Qt
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPalette,
    QResizeEvent,
    QTextDocument,
)
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from windag_desktop.app.transcript import Speaker, Turn
from windag_desktop.ui.canvas import drawing
from windag_desktop.ui.displays.rows import Index
from windag_desktop.ui.displays.typesetting import style_sheet, typeset
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.pieces import ENTER, shortened

_PAGE = 30
_MOST_CHARACTERS, _MOST_LINES = 20_000, 400
_LINE, _GAP, _INSET = 34, 6, 12
_FOLDED = (Speaker.PROMPT, Speaker.CALL)


class Conversation(QListView):
    """Enter or a click unfolds a turn, and Ctrl+C copies it."""

    def __init__(self) -> None:
        super().__init__(resizeMode=QListView.ResizeMode.Adjust)
        self.turns: Sequence[Turn] = ()
        self._first: int | None = None
        """The earliest turn that is shown. A row above it stands for those before."""
        self._unfolded: set[int] = set()
        self._keeps_up = True
        self._model = QStringListModel(self)
        self.setModel(self._model)
        self.setItemDelegate(_Painter(self))
        self.setAccessibleName("Conversation")
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.clicked.connect(lambda index: self._open(index.row()))
        bar = self.verticalScrollBar()
        bar.rangeChanged.connect(lambda _, end: bar.setValue(end) if self._keeps_up else None)
        bar.valueChanged.connect(self._note_place)
        theme.current.changed.connect(self.doItemsLayout)

    def begin_afresh(self) -> None:
        self._first, self._unfolded, self._keeps_up = None, set(), True
        self._model.setStringList([])

    def show_turns(self, turns: Sequence[Turn]) -> None:
        if self._first is None or (self._keeps_up and len(turns) - self._first > 3 * _PAGE):
            self._first = max(len(turns) - _PAGE, 0)
        elif turns == self.turns:
            return
        self.turns, self._first = turns, min(self._first, len(turns))
        self._relist()

    def search(self, words: str, *, backwards: bool = False) -> bool:
        """Go to the next turn that has these words, going round."""
        here, count, words = (
            self._place(self.currentIndex().row()),
            len(self.turns),
            words.casefold(),
        )
        for step in range(1, count + 1):
            turn = self.turns[place := (here + (-step if backwards else step)) % count]
            if words in f"{turn} {turn.text}".casefold():
                self._unfolded.add(place)
                self._first, self._keeps_up = min(self._first or 0, place), False
                self._relist()
                self.setCurrentIndex(self._model.index(place - self._place(0)))
                return True
        return False

    def turn_at(self, row: int) -> tuple[Turn, bool]:
        """A row's turn, and whether that is unfolded."""
        if self._first and row == 0:
            return Turn(Speaker.HEADING, f"Show earlier turns ({self._first:,})"), False
        return self.turns[self._place(row)], self._place(row) in self._unfolded

    def keyPressEvent(self, event: QKeyEvent) -> None:
        row = self.currentIndex().row()
        if row >= 0 and event.key() in (*ENTER, Qt.Key.Key_Space):
            self._open(row)
        elif row >= 0 and event.matches(QKeySequence.StandardKey.Copy):
            turn, _ = self.turn_at(row)
            QGuiApplication.clipboard().setText(turn.text or turn.subject)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.scheduleDelayedItemsLayout()

    def updateGeometries(self) -> None:
        super().updateGeometries()
        self.verticalScrollBar().setSingleStep(20)

    def _note_place(self, place: int) -> None:
        self._keeps_up = place == self.verticalScrollBar().maximum()

    def _place(self, row: int) -> int:
        return self._first + row - 1 if self._first else row

    def _open(self, row: int) -> None:
        self._keeps_up = False
        if self._first and row == 0:
            self._first = max(self._first - _PAGE, 0)
        else:
            self._unfolded ^= {self._place(row)}
        self._relist()

    def _relist(self) -> None:
        """The model holds what a screen reader says."""
        model, count = self._model, len(self.turns) - self._place(0)
        if count < model.rowCount():
            model.removeRows(count, model.rowCount() - count)
        elif count > model.rowCount():
            model.insertRows(model.rowCount(), count - model.rowCount())
        for row, said in enumerate(model.stringList()):
            if said != (new := str(self.turn_at(row)[0])[:1_000]):
                model.setData(model.index(row), new)
        self.scheduleDelayedItemsLayout()


class _Painter(QStyledItemDelegate):
    def __init__(self, view: Conversation) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        turn, _ = self._view.turn_at(index.row())
        text = self._text(index)
        head = _LINE if turn.speaker in (*_FOLDED, Speaker.HEADING) else 10
        return QSize(1, head + _GAP + (ceil(text.size().height()) + 6 if text else 0))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        (turn, is_open), text = self._view.turn_at(index.row()), self._text(index)
        rect = QRectF(option.rect).adjusted(0.5, 0.5, -4.5, -_GAP)
        has_focus = option.state & QStyle.StateFlag.State_HasFocus
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if turn.speaker is Speaker.PERSON and text:
            rect.setLeft(rect.right() - text.idealWidth() - 2 * _INSET)
        is_card = turn.speaker in _FOLDED
        painter.setPen(drawing.pen("accent" if has_focus else "border" if is_card else "canvas"))
        fill = "selection" if turn.speaker is Speaker.PERSON else "panel" if is_card else "canvas"
        painter.setBrush(drawing.ink(fill))
        painter.drawRoundedRect(rect, 8, 8)
        if is_card:
            _paint_line(painter, turn, rect, is_open)
        elif turn.speaker is Speaker.HEADING:
            left, middle = rect.left() + _INSET, rect.center().y()
            drawing.write(painter, turn.text, left, middle, rect.width(), (12, 600), "muted")
        if text:
            painter.translate(rect.topLeft() + QPointF(_INSET, _LINE if is_card else 8))
            context = QAbstractTextDocumentLayout.PaintContext()
            tone = "red" if turn.speaker is Speaker.FAILURE and not turn.ok else "text"
            context.palette.setColor(QPalette.ColorRole.Text, theme.colour(tone))
            text.documentLayout().draw(painter, context)
        painter.restore()

    def _text(self, index: Index) -> QTextDocument | None:
        turn, is_open = self._view.turn_at(index.row())
        if turn.speaker is Speaker.HEADING or (turn.speaker in _FOLDED and not is_open):
            return None
        width = self._view.viewport().width() - 2 * _INSET - 5
        return _laid_out(turn, width, theme.current.palette)


@lru_cache(maxsize=8 * _PAGE)
def _laid_out(turn: Turn, width: int, tones: theme.Palette) -> QTextDocument:
    text = shortened(turn.text, _MOST_CHARACTERS, _MOST_LINES)
    document = QTextDocument(documentMargin=0, undoRedoEnabled=False, indentWidth=20)
    document.setDefaultFont(theme.font())
    document.setDefaultStyleSheet(style_sheet())
    if turn.speaker is Speaker.AGENT:
        html = typeset(text, can_copy=False).html
    elif turn.speaker in _FOLDED:
        html = f'<pre style="color: {tones.soft}">{escape(text or "Nothing more.")}</pre>'
    else:
        html = f'<span style="white-space: pre-wrap">{escape(text)}</span>'
    if turn.outcome and turn.speaker not in _FOLDED:
        html += f'<span style="color: {tones.muted}"> · {turn.outcome}</span>'
    document.setHtml(html)
    document.setTextWidth(width * (0.75 if turn.speaker is Speaker.PERSON else 1))
    return document


def _paint_line(painter: QPainter, turn: Turn, rect: QRectF, is_open: bool) -> None:
    left, right, middle = rect.left() + _INSET, rect.right() - _INSET, rect.top() + _LINE / 2
    caret = "caret-down" if is_open else "caret-right"
    theme.draw_icon(painter, caret, QRectF(left, middle - 6, 12, 12), drawing.ink("muted"))
    if turn.outcome.startswith(("+", "−")):
        right = drawing.counts(painter, turn.outcome, right, middle)
    else:
        tone = "green" if turn.outcome == "exit 0" else "muted" if turn.ok else "red"
        right -= drawing.width_of(turn.outcome, (12, 400), 200)
        drawing.write(painter, turn.outcome, right, middle, 200, (12, 400), tone)
    is_call = turn.speaker is Speaker.CALL
    drawing.write(painter, turn.verb, left := left + 20, middle, 240, (13, 400), "soft")
    left += drawing.width_of(turn.verb, (13, 400), 240) + 8
    style, tone = ((13, 600), "text") if is_call else ((13, 400), "faint")
    drawing.write(painter, turn.subject, left, middle, max(right - left - 12, 0), style, tone)
