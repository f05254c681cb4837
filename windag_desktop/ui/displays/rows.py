"""A list that describes only the rows in view, so that thousands cost no more than ten."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from PySide6.QtCore import (
    QModelIndex,
    QPersistentModelIndex,
    QPointF,
    QRectF,
    QSize,
    QStringListModel,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from windag_desktop.app.wording import joined, line, plus_and_minus
from windag_desktop.ui.canvas import drawing
from windag_desktop.ui.document import Document
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.theme import Look

T = TypeVar("T")
Index = QModelIndex | QPersistentModelIndex

ONE_LINE, TWO_LINES = 30, 48
_TITLES = 320
"""The width of a title that shares its line with a detail."""
_TITLE, _SMALL = (13, 400), (12, 400)


@dataclass(frozen=True, slots=True)
class Row:
    title: str
    icon: str = "circle"
    tone: str = "muted"
    detail: str = ""
    pills: Sequence[Look] = ()
    aside: str = ""
    """Plain words at its right end."""
    ink: str = "text"
    tip: str = ""
    """More for its tooltip."""
    is_heading: bool = False
    indent: int = 0
    counts: tuple[int, int] = (0, 0)
    """Lines added and removed."""

    @classmethod
    def heading(cls, title: str) -> "Row":
        return cls(title, is_heading=True)

    def __str__(self) -> str:
        words = joined(
            *(pill.word for pill in self.pills), self.aside, plus_and_minus(*self.counts)
        )
        return "\n".join(filter(None, (line(self.title), line(self.detail), words)))


class _Model(QStringListModel):
    """Qt keeps the count, in empty strings: a layout asks for it once for every row."""

    def __init__(self, view: "Rows[Any]") -> None:
        super().__init__(view)
        self._view = view

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return str(self._view.row(index.row()))
        if role == Qt.ItemDataRole.ToolTipRole:
            row = self._view.row(index.row())
            return theme.tooltip(f"{row}\n{row.tip[:2000]}".strip())
        return None

    def flags(self, index: Index) -> Qt.ItemFlag:
        is_heading = index.isValid() and self._view.row(index.row()).is_heading
        return Qt.ItemFlag.NoItemFlags if is_heading else super().flags(index)


class Rows(QListView, Generic[T]):
    """A list that describes only the rows in view, so that thousands cost no more than ten."""

    picked: "Signal[Any]" = Signal(object)
    """A person has moved to this item."""
    entered_on: "Signal[Any]" = Signal(object)
    """A person has pressed Enter on this item, or double-clicked it."""

    def __init__(self, name: str, describe: Callable[[T], Row], height: int = ONE_LINE) -> None:
        super().__init__(uniformItemSizes=True, mouseTracking=True)
        self.items: Sequence[T] = ()
        self._describe, self._height = describe, height
        self._described: dict[int, Row] = {}
        self._is_moving = False
        self._model = _Model(self)
        self.setModel(self._model)
        self.setItemDelegate(_Painter(self))
        self.setAccessibleName(name)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.selectionModel().selectionChanged.connect(self._tell)
        self.doubleClicked.connect(lambda index: self.entered_on.emit(self.items[index.row()]))

    @property
    def current(self) -> T | None:
        chosen = self.selectionModel().selectedIndexes()
        return self.items[chosen[0].row()] if chosen else None

    @property
    def row_height(self) -> int:
        return self._height

    def row(self, number: int) -> Row:
        """Kept until the next paint, in which Qt asks about each row several times."""
        if number not in self._described:
            self._described[number] = self._describe(self.items[number])
        return self._described[number]

    def paintEvent(self, event: QPaintEvent) -> None:
        self._described = {}
        super().paintEvent(event)

    def show_items(self, items: Sequence[T]) -> None:
        old, self._described = self.items, {}
        if len(items) > len(old) and list(items[: len(old)]) == list(old):
            self.items = items
            self._model.insertRows(len(old), len(items) - len(old))
        elif list(items) != list(old):
            current, top = self.current, self.verticalScrollBar().value()
            self.items, self._described = items, {}  # Asking for the current one has filled it.
            self._model.setStringList([""] * len(items))
            self.move_to(lambda item: item == current)
            self.verticalScrollBar().setValue(top)
        self.viewport().update()

    def move_to(self, wanted: Callable[[T], object]) -> None:
        """Select the first such item, unless one is selected already. Nobody is told."""
        if (current := self.current) is not None and wanted(current):
            return
        found = (number for number, item in enumerate(self.items) if wanted(item))
        self._is_moving = True
        self.clearSelection()
        self.setCurrentIndex(self._model.index(next(found, -1)))
        self._is_moving = False

    def follow(self, document: Document, tasks_of: Callable[[T], Sequence[str]]) -> None:
        """Select the row of the task that is selected."""
        selection = set(document.selection)
        self.move_to(lambda item: not selection.isdisjoint(tasks_of(item)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self.entered_on.emit(self.items[self.currentIndex().row()])
        else:
            super().keyPressEvent(event)

    def paint_row(self, painter: QPainter, rect: QRectF, number: int) -> None:
        row = self.row(number)
        left, right = rect.left() + 8 + 14 * row.indent, rect.right() - 8
        if row.is_heading:
            title, bottom = line(row.title), rect.bottom() - 10
            drawing.write(painter, title, left, bottom, right - left, (11, 600), "faint")
            return
        is_tall = rect.height() >= TWO_LINES
        middle = rect.top() + 16 if row.detail and is_tall else rect.center().y()
        if row.icon:
            box = QRectF(left, middle - 8, 16, 16)
            theme.draw_icon(painter, row.icon, box, drawing.ink(row.tone))
            left += 24
        right = drawing.counts(painter, plus_and_minus(*row.counts), right, middle)
        for look in reversed(row.pills):
            pill = drawing.pill_rect(look.word, QPointF(right, middle))
            pill.moveRight(right)
            drawing.pill(painter, look.word, pill, look.tone)
            right = pill.left() - 6
        if row.aside:
            width = drawing.width_of(row.aside, _SMALL, right - left)
            drawing.write(painter, row.aside, right - width, middle, right - left, _SMALL, "faint")
            right -= width + 8
        end = min(left + _TITLES, right) if row.detail and not is_tall else right
        drawing.write(painter, line(row.title), left, middle, end - left, _TITLE, row.ink)
        if not is_tall:
            width = max(right - end - 16, 0)
            drawing.write(painter, line(row.detail), end + 16, middle, width, _SMALL, "muted")
        elif row.detail:
            width = rect.right() - 8 - left
            drawing.write(painter, line(row.detail), left, middle + 18, width, _SMALL, "muted")

    def _tell(self) -> None:
        if not self._is_moving and (current := self.current) is not None:
            self.picked.emit(current)


class _Painter(QStyledItemDelegate):
    def __init__(self, view: Rows[Any]) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(1, self._view.row_height)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        rect, state, flag = QRectF(option.rect), option.state, QStyle.StateFlag
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        is_lit = state & (flag.State_Selected | flag.State_MouseOver | flag.State_HasFocus)
        if is_lit and state & flag.State_Enabled:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour("selection" if state & flag.State_Selected else "hover"))
            painter.drawRoundedRect(rect, 6, 6)
        self._view.paint_row(painter, rect, index.row())
        painter.restore()
