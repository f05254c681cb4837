"""The Table: a map's items as they fill in, to read, sort, decide on, retry and export."""

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QTableView

from windag_desktop.app.wording import counted, joined
from windag_desktop.engine.enums import BROKEN, Need, Verdict
from windag_desktop.engine.state import Node, RunState, is_map
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.panels.table_model import TableModel, waiting_in
from windag_desktop.ui.widgets.parts import Elided, button, column, row


class TablePanel(Panel):
    opened = Signal(str)
    """The id of the task behind a cell."""
    decided = Signal(list, Verdict)
    retried = Signal(list)
    exported = Signal(list)
    """Each of these has the nodes that it is about."""

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Table")
        self.model, self._map = TableModel(), ""
        self.model.setParent(self)
        self.view = view = QTableView(wordWrap=False, showGrid=False, cornerButtonEnabled=False)
        view.setAccessibleName("Rows")
        view.setModel(self.model)
        view.setTabKeyNavigation(False)
        view.setSelectionBehavior(view.SelectionBehavior.SelectRows)
        view.verticalHeader().setDefaultSectionSize(26)
        header = view.horizontalHeader()
        header.setDefaultSectionSize(130)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        view.setSortingEnabled(True)
        view.activated.connect(self._open)
        view.selectionModel().selectionChanged.connect(self.expire)
        self.filter = QLineEdit(placeholderText="Filter", maximumWidth=160)
        self.filter.setAccessibleName("Filter the rows")
        self.filter.textChanged.connect(self.model.keep)
        self.filter.textChanged.connect(self.expire)
        self.summary = Elided(tone="muted")
        self.approve = button("Approve", lambda: self._decide(Verdict.APPROVE), role="primary")
        self.reject = button("Reject", lambda: self._decide(Verdict.REJECT))
        self.retry = button("Retry", lambda: self.retried.emit(self._broken()))
        export = button("Export…", lambda: self.exported.emit(self.model.items), role="quiet")
        bar = row(self.filter, self.summary, self.approve, self.reject, self.retry, export)
        bar.setStretch(1, 1)
        column(bar, view, on=self.body, margin=8, gap=4)

    def refresh(self) -> str | None:
        parent = self._chosen_map(state) if (state := self.controller.state) else None
        self._map = parent.id if parent else ""
        self.model.show(parent.children if parent else [])
        if parent is None or parent.family is None:
            return "A map's items appear here as rows, with a column for each step."
        count, shown = len(parent.children), len(self.model.items)
        self.summary.setText(
            joined(
                parent.title,
                f"{count - parent.family.unsettled:,} of {counted(count, 'row')} done",
                f"{shown:,} shown" if shown < count else None,
            )
        )
        gates, is_run_shown = len(self._gates()), bool(self.document.run)
        for each, word in (self.approve, "Approve"), (self.reject, "Reject"):
            each.setText(f"{word} {gates:,}" if gates else word)
            each.setEnabled(is_run_shown and bool(gates))
        self.retry.setEnabled(is_run_shown and bool(self._broken()))
        return None

    def _chosen_map(self, state: RunState) -> Node | None:
        """That of the selected task, else the one shown so far, else the first."""
        selected = state.nodes.get(task.id) if (task := self.document.selected) else None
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
