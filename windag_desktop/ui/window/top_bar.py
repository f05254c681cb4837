"""The goal field, the buttons that plan and run it, the workspace and the model."""

from pathlib import Path

from PySide6.QtCore import QMimeData, Signal
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtWidgets import QLabel, QLineEdit, QMenu, QPushButton, QWidget

from windag_desktop import storage
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import STRETCH, Elided, button, literal, row


class GoalField(QLineEdit):
    files_dropped = Signal(list)

    def __init__(self) -> None:
        super().__init__(placeholderText="What do you want done?")
        self.setAccessibleName("Goal")
        self.setMaxLength(storage.MAX_FILE_BYTES)
        self.setMinimumWidth(120)
        self.addAction(theme.icon("sparkle-fill", "accent"), self.ActionPosition.LeadingPosition)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        if files_in(event.mimeData()):
            event.acceptProposedAction()
        else:
            super().dragMoveEvent(event)

    def dropEvent(self, event: QDropEvent) -> None:
        if files := files_in(event.mimeData()):
            event.acceptProposedAction()
            self.files_dropped.emit(files)
        else:
            super().dropEvent(event)


def files_in(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


class TopBar(QWidget):
    """The goal field, the buttons that run it, the workspace and the model."""

    def __init__(self) -> None:
        super().__init__()
        self.goal = GoalField()
        self.follows = button("", icon="arrow-bend-down-right", role="quiet")
        self.attached = button("", icon="paperclip", role="quiet")
        self.plan = button("Plan", icon="tree-structure")
        self.edit = button("Edit plan", icon="pencil-simple")
        self.resume = button("Resume", icon="play-fill", role="primary")
        self.run = button("Run", icon="play-fill", role="primary")
        self.ways = _chooser("caret-down", "Other ways to run")
        self.ways.setFixedWidth(34)
        self.pause = button("Pause", icon="pause-fill")
        self.stop = button("Stop", icon="stop-fill")
        self.workspace = _chooser("folder-simple", "Workspace")
        self.model = _chooser("cpu", "Model")
        logo, brand = QLabel(), QWidget()
        logo.setPixmap(theme.app_icon().pixmap(24, 24))
        row(logo, Elided("WinDAG", role="heading"), STRETCH, on=brand)
        brand.setFixedWidth(176)
        buttons = (self.plan, self.edit, self.resume, self.run, self.ways, self.pause, self.stop)
        box = row(brand, self.goal, self.follows, self.attached, *buttons, on=self)
        box.addSpacing(16)
        box.addWidget(self.workspace)
        box.addWidget(self.model)
        box.setStretch(1, 1)
        box.setContentsMargins(16, 8, 16, 8)
        for later in (self.follows, self.attached, self.edit, self.resume, self.pause, self.stop):
            later.hide()

    def show_buttons(
        self, *, busy: bool, pausable: bool, editable: bool, resumable: bool, run: str
    ) -> None:
        """`run` is what the Run button says."""
        shown = {
            self.plan: not (busy or editable),
            self.edit: editable,
            self.resume: resumable,
            self.run: not (busy or resumable),
            self.ways: not busy,
            self.pause: pausable,
            self.stop: busy,
        }
        # Those that go are first, or the window would widen to hold both kinds for a moment.
        for each, is_shown in sorted(shown.items(), key=lambda entry: entry[1]):
            if not is_shown and each.hasFocus():  # Or Qt would hand the focus to any neighbour.
                self.goal.setFocus()
            each.setVisible(is_shown)
        self.run.setText(run)
        self.run.setAccessibleName(run)

    def show_attached(self, paths: tuple[Path, ...]) -> None:
        name = paths[0].name if len(paths) == 1 else f"{len(paths)} files" if paths else ""
        _chip(self.attached, name, "\n".join(["The run is given:", *map(str, paths)]))

    def show_follows(self, title: str) -> None:
        _chip(self.follows, title and "Follow-up", f"The run sees the result of “{title}”.")


def say(target: QPushButton, text: str, more: str) -> None:
    target.setText(literal(text, 22))
    target.setToolTip(theme.tooltip(more))
    target.setAccessibleDescription(more)


def _chip(chip: QPushButton, text: str, more: str) -> None:
    say(chip, text, f"{more}\nClick to leave that out.")
    chip.setText(f"{chip.text()}  ×")
    chip.setVisible(bool(text))


def _chooser(icon: str, name: str) -> QPushButton:
    chooser = button("", icon=icon)
    chooser.setAccessibleName(name)
    chooser.setMenu(QMenu(chooser))
    return chooser
