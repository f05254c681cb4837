"""An evaluation as a grid of cases by arms."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, Qt, Signal

from windag_desktop.app.evaluation.scores import Cell, Scores
from windag_desktop.app.wording import joined, line
from windag_desktop.runtime import figures
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.displays.grid import grid
from windag_desktop.ui.views.table_model import Index
from windag_desktop.ui.views.view import View
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import STRETCH, button, column, row
from windag_desktop.ui.widgets.pieces import paragraph, tools

_INVITATION = (
    "A case is a job with its right answer. Run the plan, and choose Make a case for the run, a "
    "row or a gate that you corrected. Or choose a file of cases."
)


class EvaluationView(View):
    closed = Signal()
    run_chosen = Signal(str)

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Evaluation")
        self.model = _Grid(self)
        self.view = grid("Cases", self.model)
        self.view.horizontalHeader().setSectionResizeMode(
            self.view.horizontalHeader().ResizeMode.Stretch
        )
        self.view.activated.connect(self._open)
        self.view.selectionModel().currentChanged.connect(self.expire)
        self.cases, self.against = button("", icon="table"), button("", icon="arrows-left-right")
        self.start, self.stop = button("Evaluate", role="primary"), button("Stop")
        self.totals, self.detail = paragraph(), paragraph(tone="muted")
        head = row(self.cases, self.against, STRETCH, self.stop, self.start)
        column(head, self.totals, self.view, self.detail, on=self.body, margin=16, gap=12)
        self.tools = tools(button("Go back (Esc)", self.closed.emit, role="quiet"))
        self.setFocusProxy(self.start)
        self.show_busy(False)

    def show_scores(self, scores: Scores | None) -> None:
        self.model.show(scores)
        self.expire()

    def show_busy(self, is_busy: bool) -> None:
        self.stop.setVisible(is_busy)
        for each in (self.start, self.cases, self.against):
            each.setEnabled(not is_busy)

    def refresh(self) -> None:
        scores, cell = self.model.scores, self.model.cell(self.view.currentIndex())
        totals = [f"{line(arm.name)}: {arm}" for arm in scores.arms if arm.of]
        said = "\n".join(filter(None, (*totals, scores.verdict, scores.unfinished)))
        self.totals.setText(said if scores.cases else _INVITATION)
        self.detail.setText(joined(line(cell.why), line(cell.answer)) if cell else "")

    def _open(self, index: QModelIndex) -> None:
        if cell := self.model.cell(index):
            self.run_chosen.emit(cell.run_id)


class _Grid(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.scores = Scores([], [])

    def show(self, scores: Scores | None) -> None:
        if scores is self.scores:
            last = self.index(self.rowCount() - 1, self.columnCount() - 1)
            self.dataChanged.emit(self.index(0, 0), last, [])
        else:
            self.beginResetModel()
            self.scores = scores or Scores([], [])
            self.endResetModel()

    def cell(self, index: Index) -> Cell | None:
        arms = self.scores.arms
        return arms[index.column() - 1].cells[index.row()] if index.column() > 0 else None

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.scores.cases)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.scores.arms) + bool(self.scores.arms)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        if orientation is Qt.Orientation.Vertical:
            return section + 1
        return line(self.scores.arms[section - 1].name) if section else "Case"

    def data(self, index: Index, role: int = 0) -> Any:
        cell = self.cell(index)
        if role == Qt.ItemDataRole.DisplayRole:
            return _words(cell) if index.column() else line(self.scores.cases[index.row()])
        if role == Qt.ItemDataRole.DecorationRole and cell and cell.right is not None:
            return theme.icon(*(("check-circle", "green") if cell.right else ("x-circle", "red")))
        return None


def _words(cell: Cell | None) -> str:
    if cell is None or cell.right is None:
        return "Unfinished" if cell else ""
    spent = (f"{cell.tokens:,} tokens", figures.cost(cell.cost)) if cell.tokens else ()
    return joined("Right" if cell.right else "Wrong", figures.duration(cell.seconds), *spent)
