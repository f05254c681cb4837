"""What an empty tab offers: examples, and recent plans and runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout, QPushButton, QSizePolicy, QWidget

from windag_desktop.journal.store import Summary
from windag_desktop.storage import RESOURCES
from windag_desktop.ui.dialogs.history import look_of, when
from windag_desktop.ui.displays.rows import ONE_LINE, Row, Rows
from windag_desktop.ui.files import recent
from windag_desktop.ui.widgets.parts import STRETCH, button, column, row
from windag_desktop.ui.widgets.pieces import (
    ENTER,
    boxed,
    centred,
    glyph,
    heading,
    paragraph,
)

SAMPLES = RESOURCES / "samples"
_UP_FRONT = 3
_RECENT_SHOWN = 3


@dataclass(frozen=True, slots=True)
class Example:
    file: str
    icon: str
    title: str
    about: str
    needs: str = ""
    """What its workspace must be."""
    sample: str = ""
    """The file in `SAMPLES` that it reads."""

    @property
    def path(self) -> Path:
        return RESOURCES / "examples" / self.file


# fmt: off
EXAMPLES = (
    Example("explainer.yaml", "books", "Research and explain",
            "Three researchers work at once, then a writer explains."),
    Example("commands.yaml", "terminal-window", "Commands and a gate",
            "See a run from start to end. It needs no model."),
    Example("feature.yaml", "git-branch", "Add a feature",
            "Code, tests and docs for your repository, reviewed.",
            "your repository"),
    Example("triage.yaml", "list-bullets", "Triage tickets",
            "Classify each row, draft a reply until it passes, and approve it.",
            sample="tickets.csv"),
    Example("vendors.yaml", "scales", "Compare vendors",
            "From a folder of PDFs to a memo with sources, which you approve.",
            "a folder with PDFs in vendors/"),
    Example("reports.yaml", "table", "Reports to a table",
            "Extract the same facts from many reports into one CSV file.",
            "a folder with text or PDF files in reports/"),
)
# fmt: on


class _Tile(QPushButton):
    def __init__(self, example: Example) -> None:
        super().__init__()
        self.setAccessibleName(f"Example: {example.title}")
        self.setAccessibleDescription(example.about)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setStyleSheet("QPushButton { border-radius: 10px; min-height: 124px; padding: 0; }")
        words = (paragraph(example.title, role="heading"), paragraph(example.about, tone="muted"))
        self._inside = column(row(glyph(example.icon), STRETCH), *words, STRETCH, on=self, gap=6)
        self._inside.setContentsMargins(16, 14, 16, 12)

    def sizeHint(self) -> QSize:
        return self._inside.sizeHint()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER:
            self.click()
        else:
            super().keyPressEvent(event)


class Welcome(QWidget):
    example_chosen = Signal(Example)
    recent_chosen = Signal(Path)
    run_chosen = Signal(Summary)
    drawing_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Examples and recent plans")
        self.tiles = [_Tile(example) for example in EXAMPLES]
        for tile, example in zip(self.tiles, EXAMPLES, strict=True):
            tile.clicked.connect(partial(self._start_from, example))
        grid = QGridLayout()
        grid.setSpacing(8)
        for number, tile in enumerate(self.tiles):
            grid.addWidget(tile, *divmod(number, _UP_FRONT))
        self.more = button("More examples", role="quiet")
        self.more.setCheckable(True)
        self.more.setStyleSheet("QPushButton { padding: 2px 8px; }")
        self.more.toggled.connect(self._show_more)
        top = row(heading("Start from an example"), self.more)
        top.setStretch(0, 1)
        self._paths: list[Path] = []
        self._runs: Sequence[Summary] = ()
        self.recent = Rows("Recent plans and runs", _describe)
        self.recent.clicked.connect(lambda index: self._open_recent(self.recent.items[index.row()]))
        self.recent.entered_on.connect(self._open_recent)
        self.recent.doubleClicked.disconnect()  # Its first click has opened it.
        self._recent_part = boxed(column(heading("Recent"), self.recent))
        self._recent_part.setContentsMargins(0, 12, 0, 0)
        title = paragraph("Type a goal above, or draw the tasks yourself", role="title")
        draw = button("Draw a plan", self.drawing_wanted.emit, icon="share-network")
        ways = row(title, draw)
        ways.setStretch(0, 1)
        ways.setContentsMargins(0, 0, 0, 12)
        column(centred(ways, column(top, grid), self._recent_part, width=720), on=self)
        self._show_more(False)

    def showEvent(self, event: QShowEvent) -> None:
        self._paths = recent.plans()
        self.show_runs(self._runs)

    def show_runs(self, runs: Sequence[Summary]) -> None:
        self._runs = runs
        self.recent.show_items([*self._paths[:_RECENT_SHOWN], *runs[:_RECENT_SHOWN]])
        self._recent_part.setVisible(bool(self.recent.items))
        self.recent.setFixedHeight(len(self.recent.items) * ONE_LINE)

    def _show_more(self, is_wanted: bool) -> None:
        for tile in self.tiles[_UP_FRONT:]:
            tile.setVisible(is_wanted)

    def _start_from(self, example: Example, *_: object) -> None:
        self.example_chosen.emit(example)

    def _open_recent(self, chosen: Path | Summary) -> None:
        if isinstance(chosen, Path):
            self.recent_chosen.emit(chosen)
        else:
            self.run_chosen.emit(chosen)


def _describe(each: Path | Summary) -> Row:
    if isinstance(each, Path):
        return Row(each.name, "file-text", detail=str(each.parent))
    return Row(each.title, look_of(each).icon, look_of(each).tone, aside=when(each))
