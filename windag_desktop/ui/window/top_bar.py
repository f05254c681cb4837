"""The goal field, the buttons that plan and run it, the workspace and the model."""

from pathlib import Path

from PySide6.QtCore import QMimeData, Signal
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from windag_desktop.ui.forms.controls import Composer
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import STRETCH, button, column, literal, row


class GoalField(Composer):
    files_dropped = Signal(list)

    def __init__(self) -> None:
        super().__init__("Goal", "What do you want done?   @ adds a file")
        self.setMinimumWidth(120)

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return bool(files_in(source)) or super().canInsertFromMimeData(source)

    def insertFromMimeData(self, source: QMimeData) -> None:
        if files := files_in(source):
            self.files_dropped.emit(files)
        else:
            super().insertFromMimeData(source)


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
        buttons = (self.plan, self.edit, self.resume, self.run, self.ways, self.pause, self.stop)
        ends = row(self.follows, self.attached, *buttons)
        ends.addSpacing(8)
        ends.addWidget(self.workspace)
        ends.addWidget(self.model)
        box = row(self.goal, column(ends, STRETCH, gap=0), on=self)
        box.setStretch(0, 1)
        box.setContentsMargins(16, 8, 16, 6)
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
