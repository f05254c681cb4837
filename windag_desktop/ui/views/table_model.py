"""A map's items as rows and its steps as columns. A row is worked out only when it is looked at."""

import asyncio
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt

from windag_desktop.app.evidence import how_it_was_reached
from windag_desktop.app.wording import line
from windag_desktop.engine import rows
from windag_desktop.engine.enums import Status
from windag_desktop.engine.outputs import is_doubtful
from windag_desktop.engine.state import Node
from windag_desktop.plan.conditions import as_text, parsed
from windag_desktop.ui.qt.background import Newest
from windag_desktop.ui.widgets import theme

Index = QModelIndex | QPersistentModelIndex

STATUS = "Status"
_LOOKED_AT_FOR_COLUMNS = 20
_ROWS_AT_ONCE = 100
_LONGEST_CELL = 300
_LONGEST_TIP = 2_000


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    node: Node
    """The step that makes it, or else the item."""
    tone: str = ""


def waiting_in(item: Node) -> list[Node]:
    return [node for node in (item, *item.descendants()) if node.request and not node.decision]


def cells_of(item: Node) -> dict[str, Cell]:
    word, tone = _standing(item)
    cells = {STATUS: Cell(word, item, tone)}
    for name, value, step in rows.cells_of(item):
        name = name if name != STATUS else f"{name} "
        if step is None or step.result:
            cells[name] = Cell(as_text(value), step or item)
        else:
            look = theme.STATUS[step.status]
            said = step.failure.error if step.failure else look.word
            said = f"Skipped: {step.passed_over}" if step.passed_over else said
            cells[name] = Cell("" if step.untouched else said, step, look.tone)
    for step in (item, *item.descendants()):
        if not step.family and (step.task.samples > 1 or step.task.escalate):
            result = step.result
            name = "Answered by" if step is item else f"{step.written.title}: answered by"
            tone = "red" if result and is_doubtful(result) else "muted"
            cells.setdefault(name, Cell(how_it_was_reached(result) if result else "", step, tone))
    return cells


def _standing(item: Node) -> tuple[str, str]:
    if rows.was_turned_down(item):
        return "Rejected", "muted"
    status = item.status
    if status is Status.RUNNING and item.family:  # All items begin at once, and most then queue.
        inside = {node.status for node in item.descendants()}
        status = next((s for s in (Status.WAITING, Status.RUNNING) if s in inside), Status.READY)
    look = theme.STATUS[status]
    return look.word, look.tone


class TableModel(QAbstractTableModel):
    """The rows that match a filter, in the order of a column."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._arranging = Newest(self)
        self.items: list[Node] = []
        self.columns: list[str] = []
        self._all: list[Node] = []
        self._cells: dict[Node, dict[str, Cell]] = {}
        self._count = 0
        self._words = ""
        self._order: tuple[str, bool] | None = None

    def show(self, items: list[Node]) -> None:
        """Rows keep their places while they fill in, even where that is against the filter."""
        self._cells.clear()
        names = (name for item in items[:_LOOKED_AT_FOR_COLUMNS] for name in self._row(item))
        columns = list(dict.fromkeys(names))
        if items is not self._all or columns != self.columns:
            self._all = items
            self._reset([] if self._words else list(items), columns)
            self._arrange()
            self._count = len(items)
        elif self._count < len(items):
            self._grow()
        if self.items:
            last = self.index(len(self.items) - 1, len(columns) - 1)
            self.dataChanged.emit(self.index(0, 0), last, [])

    def _grow(self) -> None:
        """A long map gains its rows a few at a time."""
        self._count = len(self._all)
        if self._words or self._order:
            self._arrange()
        else:
            self.beginInsertRows(QModelIndex(), len(self.items), len(self._all) - 1)
            self.items = list(self._all)
            self.endInsertRows()

    def keep(self, words: str) -> None:
        self._words = words.strip().casefold()
        self._arrange()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        is_known = 0 <= column < len(self.columns)
        descending = order is Qt.SortOrder.DescendingOrder
        self._order = (self.columns[column], descending) if is_known else None
        self._arrange()

    def cell(self, index: Index) -> Cell:
        item = self.items[index.row()]
        return self._row(item).get(self.columns[index.column()]) or Cell("", item)

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.items)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        if orientation is Qt.Orientation.Horizontal:
            return line(self.columns[section])
        return self.items[section].index + 1

    def data(self, index: Index, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return " ".join(self.cell(index).text[:_LONGEST_CELL].split())
        if role == Qt.ItemDataRole.ToolTipRole:
            return theme.tooltip(self.cell(index).text[:_LONGEST_TIP])
        if role == Qt.ItemDataRole.ForegroundRole and (tone := self.cell(index).tone):
            return theme.colour(tone)
        return None

    def _row(self, item: Node) -> dict[str, Cell]:
        if item not in self._cells:
            self._cells[item] = cells_of(item)
        return self._cells[item]

    def _arrange(self) -> None:
        if self._words or self._order:
            self._arranging.start(self._sift)
        else:
            self._arranging.cancel()
            self._count = len(self._all)
            self._reset(list(self._all), self.columns)

    async def _sift(self) -> None:
        """Filter and sort a few rows at a time, so that the window goes on meanwhile."""
        name, descending = self._order or ("", False)
        ranks = {}
        for number, item in enumerate(self._all, 1):
            cells = cells_of(item)
            if any(self._words in cell.text.casefold() for cell in cells.values()):
                ranks[item] = _rank(cells.get(name))
            if number % _ROWS_AT_ONCE == 0:
                await asyncio.sleep(0)
        self._reset(sorted(ranks, key=ranks.__getitem__, reverse=descending), self.columns)

    def _reset(self, items: list[Node], columns: list[str]) -> None:
        self.beginResetModel()
        self.items, self.columns = items, columns
        self.endResetModel()


def _rank(cell: Cell | None) -> tuple[int, float, str]:
    """Numbers in their order, then texts, then empty cells."""
    text = cell.text if cell else ""
    value = parsed(text) if text[:1] in "-0123456789" else text
    if isinstance(value, int | float):
        return 0, value, ""
    return 1 if text else 2, 0, text.casefold()
