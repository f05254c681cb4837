"""What the empty window offers: examples, and recent plans."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QShortcut, QShowEvent
from PySide6.QtWidgets import QGridLayout, QListWidgetItem, QPushButton, QSizePolicy, QWidget

from windag_desktop.storage import RESOURCES
from windag_desktop.ui.files import recent
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import STRETCH, button, column, row
from windag_desktop.ui.widgets.pieces import (
    ENTER,
    boxed,
    centred,
    glyph,
    heading,
    listing,
    paragraph,
)

SAMPLES = RESOURCES / "samples"
_UP_FRONT = 3
_RECENT_SHOWN = 5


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
    """What the empty window offers: examples and recent plans."""

    example_chosen = Signal(Example)
    recent_chosen = Signal(Path)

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
        self.recent = listing("Recent plans")
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.itemClicked.connect(self._open_recent)
        # Not itemActivated: on some desktops a click would then open the plan twice.
        for key in ENTER:
            on_it = QShortcut(key, self.recent, context=Qt.ShortcutContext.WidgetShortcut)
            on_it.activated.connect(self._open_recent)
        self._recent_part = boxed(column(heading("Recent"), self.recent))
        self._recent_part.setContentsMargins(0, 12, 0, 0)
        title = paragraph("Type a goal above, or draw the tasks yourself", role="title")
        lead = paragraph(
            "Double-click here to add a task, or drag one in from the left.", tone="muted"
        )
        ways = column(title, lead, gap=4)
        ways.setContentsMargins(0, 0, 0, 12)
        column(centred(ways, column(top, grid), self._recent_part, width=720), on=self)
        self._show_more(False)

    def showEvent(self, event: QShowEvent) -> None:
        paths = recent.plans()[:_RECENT_SHOWN]
        self.recent.clear()
        for path in paths:
            item = QListWidgetItem(theme.icon("file-text"), recent.describe(path))
            item.setData(Qt.ItemDataRole.UserRole, str(path))
            self.recent.addItem(item)
        self._recent_part.setVisible(bool(paths))
        self.recent.setFixedHeight(max(len(paths) * self.recent.sizeHintForRow(0), 0))

    def _show_more(self, is_wanted: bool) -> None:
        for tile in self.tiles[_UP_FRONT:]:
            tile.setVisible(is_wanted)

    def _start_from(self, example: Example, *_: object) -> None:
        self.example_chosen.emit(example)

    def _open_recent(self) -> None:
        if item := self.recent.currentItem():
            self.recent_chosen.emit(Path(item.data(Qt.ItemDataRole.UserRole)))
