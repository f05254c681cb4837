"""One file's diff, with line numbers, colours and comments. Only what is in view costs anything."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pygments.lexer import Lexer
from PySide6.QtCore import QPointF, QRectF, QStringListModel, Qt, Signal
from PySide6.QtGui import (
    QFontMetricsF,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QResizeEvent,
)
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView, QWidget

from windag_desktop.app.changes import Comment, DiffLine
from windag_desktop.ui.canvas import drawing
from windag_desktop.ui.displays.code import Span, coloured
from windag_desktop.ui.displays.rows import Index
from windag_desktop.ui.forms.controls import Composer
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import STRETCH, icon_button, row
from windag_desktop.ui.widgets.pieces import boxed, caption, pane

_LINE, _COMMENT, _GUTTER = 22, 96, 76
_COLOURED_AT_ONCE = 60
_LONGEST_LINE = 2_000
_SIGNS = {"added": ("+", "green"), "removed": ("−", "red")}


class DiffView(QTableView):
    """Enter, a double click or a click on a line's number begins a comment."""

    commented = Signal()
    """`comments` are others."""

    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False, mouseTracking=True, tabKeyNavigation=False)
        self.path, self.rows = "", list[DiffLine | Comment]()
        self._lexer: Lexer | None = None
        self._spans: dict[int, list[Span]] = {}
        self._widest = 0
        self._model = _Model(self)
        self.setModel(self._model)
        self.setItemDelegate(_Painter(self))
        self.setAccessibleName("Differences")
        self.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().hide()
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(_LINE)
        self.verticalHeader().setDefaultSectionSize(_LINE)
        self.doubleClicked.connect(self.comment)
        self.selectionModel().currentChanged.connect(lambda: self.viewport().update())

    @property
    def comments(self) -> list[Comment]:
        return [each for each in self.rows if isinstance(each, Comment) and each.text.strip()]

    @property
    def hunk(self) -> str:
        """The `@@` line of the hunk that the keyboard is in, or else of the first."""
        for place in range(max(self.currentIndex().row(), 0), -1, -1) if self.rows else ():
            if isinstance(each := self.rows[place], DiffLine):
                return each.hunk
        return ""

    def show_lines(
        self, path: str, lines: Sequence[DiffLine], lexer: Lexer | None, comments: Sequence[Comment]
    ) -> None:
        top = self.verticalScrollBar().value() if path == self.path else 0
        self.path, self._lexer, self.rows = path, lexer, list(lines)
        placed = sorted((_place(each, lines) for each in comments), key=lambda pair: -pair[0])
        for place, comment in placed:
            self.rows.insert(place, comment)
        self._spans = {}
        self._model.setStringList([])  # Or rows would keep the height of a comment that has gone.
        self._model.setStringList([""] * len(self.rows))
        for place, each in enumerate(self.rows) if comments else ():
            if isinstance(each, Comment):
                self._add_card(place, each)
        longest = min(max((len(line.text) for line in lines), default=0), _LONGEST_LINE)
        self._widest = _GUTTER + 24 + round(longest * _metrics().horizontalAdvance("0"))
        self._fit()
        self.updateGeometries()
        self.verticalScrollBar().setValue(top)

    def comment(self) -> None:
        """Begin a comment on the current line, or go to the one that it has."""
        place = self.currentIndex().row()
        if place >= 0 and isinstance(line := self.rows[place], DiffLine):
            if line.kind in ("hunk", "note"):
                return
            place += 1
            if not (place < len(self.rows) and isinstance(self.rows[place], Comment)):
                new = Comment(self.path, line.number, line.text, line.kind == "removed", "")
                self.rows.insert(place, new)
                self._spans = {}
                self._model.insertRow(place)
                self._add_card(place, new)
        if card := self.indexWidget(self._model.index(place)):
            self.scrollTo(self._model.index(place))
            card.setFocus()

    def spans(self, place: int) -> list[Span]:
        """Lines are coloured a few at a time, the old file's apart from the new one's."""
        if place not in self._spans:
            first = place - place % _COLOURED_AT_ONCE
            near = list(enumerate(self.rows[first : first + _COLOURED_AT_ONCE], first))
            for kinds in (("same", "removed"), ("same", "added")):
                side = {n: e.text for n, e in near if isinstance(e, DiffLine) and e.kind in kinds}
                texts = [text[:_LONGEST_LINE].expandtabs(4) for text in side.values()]
                self._spans.update(zip(side, coloured(texts, self._lexer), strict=True))
        return self._spans[place]

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.comment()
        elif event.key() in (Qt.Key.Key_N, Qt.Key.Key_P) and not event.modifiers():
            self._go_to_hunk(1 if event.key() == Qt.Key.Key_N else -1)
        elif event.matches(QKeySequence.StandardKey.Copy):
            places = sorted(index.row() for index in self.selectedIndexes())
            QGuiApplication.clipboard().setText("\n".join(self.rows[n].text for n in places))
        else:
            super().keyPressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        is_on_number = event.position().x() + self.horizontalOffset() < _GUTTER
        if is_on_number and self.indexAt(event.position().toPoint()).isValid():
            self.comment()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        self.setColumnWidth(0, max(self._widest, self.viewport().width()))

    def _go_to_hunk(self, way: int) -> None:
        ahead = range(self.currentIndex().row() + way, len(self.rows) if way > 0 else -1, way)
        for place in ahead:
            if isinstance(each := self.rows[place], DiffLine) and each.kind == "hunk":
                self.setCurrentIndex(self._model.index(place))
                return

    def _add_card(self, place: int, comment: Comment) -> None:
        field = Composer(f"Comment on line {comment.number}", "What should change?")
        field.setProperty("quiet", True)
        field.most_lines = 2
        field.setText(comment.text)
        title = caption(f"Your comment on line {comment.number}")
        head = row(title, remove := icon_button("x", "Delete the comment"))
        head.setContentsMargins(12, 0, 0, 0)
        head.setStretch(0, 1)
        remove.setStyleSheet("padding: 1px; min-height: 0")
        card = pane(head, field, STRETCH, role="comment", margin=4, gap=0)
        card.setMaximumWidth(720)
        holder = boxed(across := row(card, STRETCH))
        across.setStretch(0, 1000)
        across.setContentsMargins(_GUTTER, 6, 16, 6)
        holder.setFocusProxy(field)
        self.setRowHeight(place, _COMMENT)
        self.setIndexWidget(self._model.index(place), holder)
        field.edited.connect(partial(self._keep, holder, field))
        field.submitted.connect(lambda: self._leave(holder, field.text()))
        remove.clicked.connect(lambda: self._leave(holder, ""))

    def _place_of(self, card: QWidget) -> int:
        places = (n for n, each in enumerate(self.rows) if isinstance(each, Comment))
        return next(n for n in places if self.indexWidget(self._model.index(n)) is card)

    def _keep(self, card: QWidget, field: Composer) -> None:
        comment = self.rows[place := self._place_of(card)]
        assert isinstance(comment, Comment)
        self.rows[place] = replace(comment, text=field.text())
        self.commented.emit()

    def _leave(self, card: QWidget, text: str) -> None:
        """A comment with no text goes."""
        place = self._place_of(card)
        self.setCurrentIndex(self._model.index(max(place - 1, 0)))
        self.setFocus()
        if not text.strip():
            del self.rows[place]
            self._spans = {}
            self._model.removeRow(place)
            self.commented.emit()


def _place(comment: Comment, lines: Sequence[DiffLine]) -> tuple[int, Comment]:
    """Where a comment goes: under the nearest line that still reads as its own did."""
    alike = (
        (abs(line.number - comment.number), place, line.number)
        for place, line in enumerate(lines, 1)
        if line.text == comment.line and (line.kind == "removed") == comment.is_removed
    )
    _, place, number = min(alike, default=(0, 0, comment.number))
    return place, replace(comment, number=number)


def _metrics() -> QFontMetricsF:
    return QFontMetricsF(theme.font(12, mono=True))


class _Model(QStringListModel):
    def __init__(self, view: DiffView) -> None:
        super().__init__(view)
        self._view = view

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        if role != Qt.ItemDataRole.AccessibleTextRole:
            return None
        each = self._view.rows[index.row()]
        return (
            f"{each.kind if isinstance(each, DiffLine) else 'comment'} {each.number}: {each.text}"
        )


class _Painter(QStyledItemDelegate):
    def __init__(self, view: DiffView) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        if isinstance(line := self._view.rows[index.row()], Comment):
            return
        rect, state, flag = QRectF(option.rect), option.state, QStyle.StateFlag
        sign, tone = _SIGNS.get(line.kind, ("", ""))
        left, middle = rect.left() + _GUTTER, rect.center().y()
        painter.save()
        if tone or line.kind == "hunk":
            painter.fillRect(rect, theme.colour(tone or "blue", 0.12 if tone else 0.07))
        if state & flag.State_Selected:
            painter.fillRect(rect, theme.colour("accent", 0.16))
        if line.hunk and self._view.currentIndex().isValid() and line.hunk == self._view.hunk:
            painter.fillRect(QRectF(rect.x(), rect.y(), 2, rect.height()), theme.colour("accent"))
        if line.kind in ("hunk", "note"):
            said = (
                f"Line {max(line.number, 1):,}   {line.text}" if line.kind == "hunk" else line.text
            )
            drawing.write(painter, said, left, middle, rect.width() - _GUTTER, (12, 400), "muted")
            painter.restore()
            return
        if state & flag.State_MouseOver:
            box = QRectF(rect.x() + 5, middle - 7, 14, 14)
            theme.draw_icon(painter, "chat-text", box, drawing.ink("accent"))
        metrics = _metrics()
        base, number = middle + (metrics.ascent() - metrics.descent()) / 2, str(line.number)
        painter.setFont(theme.font(12, mono=True))
        painter.setPen(drawing.ink(tone or "faint"))
        painter.drawText(QPointF(left - 24 - metrics.horizontalAdvance(number), base), number)
        painter.drawText(QPointF(left - 15, base), sign)
        for text, ink in self._view.spans(index.row()):
            painter.setPen(drawing.ink(ink))
            painter.drawText(QPointF(left, base), text)
            left += metrics.horizontalAdvance(text)
        painter.restore()
