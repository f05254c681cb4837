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
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from windag_desktop.app.wording import joined, line
from windag_desktop.ui.canvas import drawing
from windag_desktop.ui.document import Document
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.theme import Look

T = TypeVar("T")
Index = QModelIndex | QPersistentModelIndex

ONE_LINE, TWO_LINES = 30, 48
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

    def __str__(self) -> str:
        words = joined(*(pill.word for pill in self.pills), self.aside)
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


class Rows(QListView, Generic[T]):
    """A list that describes only the rows in view, so that thousands cost no more than ten."""

    picked: "Signal[Any]" = Signal(object)
    """A person has moved to this item."""
    entered_on: "Signal[Any]" = Signal(object)
    """A person has pressed Enter on this item."""

    def __init__(self, name: str, describe: Callable[[T], Row], height: int = ONE_LINE) -> None:
        super().__init__(uniformItemSizes=True, mouseTracking=True)
        self.items: Sequence[T] = ()
        self._describe, self._height = describe, height
        self._is_moving = False
        self._model = _Model(self)
        self.setModel(self._model)
        self.setItemDelegate(_Painter(self))
        self.setAccessibleName(name)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.selectionModel().selectionChanged.connect(self._tell)

    @property
    def current(self) -> T | None:
        chosen = self.selectionModel().selectedIndexes()
        return self.items[chosen[0].row()] if chosen else None

    @property
    def row_height(self) -> int:
        return self._height

    def row(self, number: int) -> Row:
        return self._describe(self.items[number])

    def show_items(self, items: Sequence[T]) -> None:
        old = self.items
        if len(items) > len(old) and list(items[: len(old)]) == list(old):
            self.items = items
            self._model.insertRows(len(old), len(items) - len(old))
        elif list(items) != list(old):
            current, top = self.current, self.verticalScrollBar().value()
            self.items = items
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

    def is_plain(self, number: int) -> bool:
        """Whether a row never lights up."""
        return False

    def paint_row(self, painter: QPainter, rect: QRectF, number: int) -> None:
        row = self.row(number)
        middle = rect.top() + 16 if row.detail else rect.center().y()
        left, right = rect.left() + 32, rect.right() - 8
        box = QRectF(rect.left() + 8, middle - 8, 16, 16)
        theme.draw_icon(painter, row.icon, box, drawing.ink(row.tone))
        for look in reversed(row.pills):
            pill = drawing.pill_rect(look.word, QPointF(right, middle))
            pill.moveRight(right)
            drawing.pill(painter, look.word, pill, look.tone)
            right = pill.left() - 6
        if row.aside:
            width = drawing.width_of(row.aside, _SMALL, right - left)
            drawing.write(painter, row.aside, right - width, middle, right - left, _SMALL, "faint")
            right -= width + 8
        drawing.write(painter, line(row.title), left, middle, right - left, _TITLE, row.ink)
        if row.detail:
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
        if is_lit and not self._view.is_plain(index.row()):
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour("selection" if state & flag.State_Selected else "hover"))
            painter.drawRoundedRect(rect, 6, 6)
        self._view.paint_row(painter, rect, index.row())
        painter.restore()
