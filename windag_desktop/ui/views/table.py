"""The Table: a map's items as they fill in, to read, sort, decide on, retry and export."""

import json

from PySide6.QtCore import QModelIndex, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QLineEdit, QStyledItemDelegate, QStyleOptionViewItem

from windag_desktop.app.operations import CORRECT
from windag_desktop.app.wording import counted, joined, line
from windag_desktop.engine.enums import BROKEN, Need, Verdict
from windag_desktop.engine.state import Node, RunState, is_map
from windag_desktop.plan.editing.outline import Outline
from windag_desktop.ui.canvas import drawing
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.displays.grid import grid
from windag_desktop.ui.displays.texts import MarkdownText
from windag_desktop.ui.views.table_model import STATUS, Index, TableModel, cells_of, waiting_in
from windag_desktop.ui.views.view import View
from windag_desktop.ui.widgets.parts import Elided, button, column, row, rule
from windag_desktop.ui.widgets.pieces import pane, tools

_NARROWEST, _WIDEST = 90, 280
_ROWS_MEASURED = 30
_PILL = (11, 600)


class TableView(View):
    decided = Signal(list, Verdict)
    retried = Signal(list)
    exported = Signal(list)
    """Each of these has the nodes that it is about."""
    corrected = Signal(Node)
    case_wanted = Signal(Node)

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Table")
        self.model, self._map = TableModel(self), ""
        self._measured: object = None
        self.view = view = grid("Rows", self.model)
        view.setItemDelegate(_WithPills(self.model))
        view.setSelectionBehavior(view.SelectionBehavior.SelectRows)
        header = view.horizontalHeader()
        header.setResizeContentsPrecision(_ROWS_MEASURED)
        header.setStretchLastSection(True)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        view.setSortingEnabled(True)
        view.activated.connect(self._open)
        view.selectionModel().selectionChanged.connect(self.expire)
        view.selectionModel().currentChanged.connect(self.expire)
        self.model.modelReset.connect(self.expire)
        self.filter = QLineEdit(placeholderText="Filter", maximumWidth=220)
        self.filter.setAccessibleName("Filter the rows")
        self.filter.textChanged.connect(self.model.keep)
        self.filter.returnPressed.connect(view.setFocus)
        self.approve = button("Approve", lambda: self._decide(Verdict.APPROVE), role="primary")
        self.reject = button("Reject", lambda: self._decide(Verdict.REJECT))
        self.retry = button("Retry", lambda: self.retried.emit(self._broken()))
        export = button("Export…", lambda: self.exported.emit(self.model.items))
        self.tools = tools(self.filter, export, self.retry, self.reject, self.approve)

        self.cells = MarkdownText("The current row", quiet=True)
        self._review = button("Review…", self._review_row)
        self._correct = button("Correct…", self._correct_cell)
        read = button("Open", lambda: self._open(view.currentIndex()))
        case = button("Make a case", self._make_case, role="quiet")
        self._side = pane(
            self.cells, tools(case), tools(read, self._correct, self._review), margin=8
        )
        self._side.setFixedWidth(320)
        self.summary = Elided(tone="muted")
        self.summary.setContentsMargins(8, 0, 0, 0)
        row(
            column(view, self.summary, margin=8),
            rule(upright=True),
            self._side,
            on=self.body,
            gap=0,
        )
        self.setFocusProxy(view)

    def begin_search(self) -> bool:
        self.filter.setFocus()
        return True

    def refresh(self) -> str | None:
        parent = self._chosen_map(state) if (state := self.controller.state) else None
        self._map = parent.id if parent else ""
        self.model.show(parent.children if parent else [])
        self.tools.setEnabled(bool(parent))
        gates, is_run_shown = len(self._gates()), bool(self.document.run)
        for each, word in (self.approve, "Approve"), (self.reject, "Reject"):
            each.setText(f"{word} {gates:,}")
            each.setVisible(is_run_shown and bool(gates))
        self.retry.setVisible(is_run_shown and bool(self._broken()))
        if not (state and parent and parent.family):
            return "A map's items appear here as rows, with a column for each step."
        count, shown = len(parent.children), len(self.model.items)
        done = f"{count - parent.family.unsettled:,} of {counted(count, 'row')} done"
        self.summary.setText(
            joined(parent.title, done, f"{shown:,} shown" if shown < count else "")
        )
        self._fit_columns((parent, self.model.columns, count - parent.family.unsettled > 2))
        self._show_row(state)
        return None

    def _fit_columns(self, situation: object) -> None:
        """Once for a table's columns, and again once a few rows have filled them."""
        if situation != self._measured:
            self._measured, view = situation, self.view
            for number in range(len(self.model.columns)):
                width = max(
                    view.sizeHintForColumn(number), view.horizontalHeader().sectionSizeHint(number)
                )
                view.setColumnWidth(
                    number, min(max(width + 16, _NARROWEST if number else 140), _WIDEST)
                )

    def _show_row(self, state: RunState) -> None:
        self._side.setVisible(bool(node := self._current()))
        if node:
            item = self.model.items[self.view.currentIndex().row()]
            texts = {name: cell.text for name, cell in cells_of(item).items() if name != STATUS}
            self.cells.show_text(json.dumps(texts))
            self._review.setVisible(bool(self.document.run and waiting_in(item)))
            is_free = self.controller.can_steer(node)
            self._correct.setVisible(is_free and not CORRECT.why_not(state, node))

    def _make_case(self) -> None:
        if node := self._current():
            self.case_wanted.emit(node)

    def _current(self) -> Node | None:
        index = self.view.currentIndex()
        return self.model.cell(index).node if index.isValid() else None

    def _correct_cell(self) -> None:
        if node := self._current():
            self.corrected.emit(node)

    def _review_row(self) -> None:
        for gate in waiting_in(self.model.items[self.view.currentIndex().row()])[:1]:
            self.opened.emit(gate.id)

    def _chosen_map(self, state: RunState) -> Node | None:
        """That of the selected task, else the one shown so far, else the first."""
        task = self.document.selected
        ids = (task.id, *Outline(self.document.plan).ancestors(task.id)) if task else ()
        selected = next(filter(None, map(state.nodes.get, ids)), None)
        near = (*(selected.lineage() if selected else ()), state.nodes.get(self._map))
        for nodes in near, state.nodes.values():
            if found := next((n for n in nodes if n and n.family and is_map(n)), None):
                return found
        return None

    def _selected(self) -> list[Node]:
        selection = self.view.selectionModel().selection()
        ranges = map(selection.at, range(selection.count()))
        places = sorted({n for each in ranges for n in range(each.top(), each.bottom() + 1)})
        return [self.model.items[place] for place in places]

    def _gates(self) -> list[Node]:
        """Only reviews are decided in bulk. A question or a grant has to be read."""
        waiting = (node for item in self._selected() for node in waiting_in(item))
        return [node for node in waiting if node.request and node.request.need is Need.REVIEW]

    def _broken(self) -> list[Node]:
        return [item for item in self._selected() if item.status in BROKEN]

    def _decide(self, verdict: Verdict) -> None:
        self.decided.emit(self._gates(), verdict)

    def _open(self, index: QModelIndex) -> None:
        node = self.model.cell(index).node
        self.opened.emit(next(iter(waiting_in(node)), node).id)


class _WithPills(QStyledItemDelegate):
    """Draws what waits or has failed as a pill, so that it stands out in any row."""

    def __init__(self, model: TableModel) -> None:
        super().__init__(model)
        self._model = model

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        if self._is_pill(index):
            option.text = ""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if self._is_pill(index):
            cell, rect = self._model.cell(index), QRectF(option.rect)
            left = QPointF(rect.left() + 6, rect.center().y())
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            pill = drawing.pill_rect(line(cell.text), left, rect.width() - 24, _PILL)
            drawing.pill(painter, line(cell.text), pill, cell.tone, _PILL)
            painter.restore()

    def _is_pill(self, index: Index) -> bool:
        cell = self._model.cell(index)
        return cell.tone in ("amber", "red") and bool(cell.text)
