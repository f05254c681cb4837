"""Asking a person without blocking the loop. `exec()` in a coroutine would hang every other one."""

import asyncio
import shutil
import sys
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar

from PySide6.QtCore import QProcess, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QPushButton,
    QToolButton,
    QWidget,
)

from windag_desktop.errors import WindagError
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import alive, button, column
from windag_desktop.ui.widgets.pieces import paragraph, shortened

T = TypeVar("T")

_FILE_DIALOG_ICONS = {
    "back": "arrow-left",
    "forward": "arrow-right",
    "toParent": "arrow-up",
    "newFolder": "folder-plus",
    "listMode": "squares-four",
    "detailMode": "list",
}
_EDITORS = ("code", "cursor", "zed", "subl", "kate", "gnome-text-editor", "gedit", "notepad")
_SAFE_TO_OPEN = (".docx", ".xlsx", ".pptx", ".pdf", ".png", ".jpg", ".jpeg")
_spawned: set[asyncio.Task[Any]] = set()
"""The loop holds its tasks only weakly."""


async def answer_of(dialog: QDialog, show: Callable[[QDialog], object] | None = None) -> int:
    """Open a dialog and wait for its result. Cancelling the wait closes it.

    It is deleted once the caller next awaits, so read its fields first.
    """
    answer: asyncio.Future[int] = asyncio.get_running_loop().create_future()

    def finish(result: int) -> None:
        if not answer.done():
            answer.set_result(result)

    dialog.finished.connect(finish)
    dialog.destroyed.connect(lambda: finish(QDialog.DialogCode.Rejected))
    if show:
        show(dialog)
    else:
        dialog.open()
    try:
        return await answer
    finally:
        if alive(dialog):
            dialog.hide()
            dialog.deleteLater()


class Question(QDialog):
    """Plain text and buttons. Its result counts the choices from 1; Escape and `no` give 0."""

    def __init__(
        self, parent: QWidget | None, title: str, text: str, choices: Sequence[str], no: str = ""
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.title, self.text = title, text
        texts = (
            paragraph(shortened(title, 200, 3), role="heading"),
            paragraph(shortened(text, 1500, 20)),
        )
        for part in texts:
            part.setFixedWidth(420)
            part.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        buttons, kind = QDialogButtonBox(), QDialogButtonBox.ButtonRole
        layout = column(column(*texts), buttons, on=self, gap=20)
        layout.setContentsMargins(24, 24, 24, 16)
        layout.setSizeConstraint(layout.SizeConstraint.SetFixedSize)
        first = button(choices[0], partial(self.done, 1), role="primary")
        buttons.addButton(first, kind.AcceptRole)
        for number, choice in enumerate(choices[1:], 2):
            buttons.addButton(button(choice, partial(self.done, number)), kind.DestructiveRole)
        if no:
            buttons.addButton(button(no, self.reject), kind.RejectRole)
        for each in buttons.findChildren(QPushButton):
            each.setAutoDefault(True)  # Enter presses the button that has the focus.
        first.setFocus()


async def choose(parent: QWidget | None, title: str, text: str, *choices: str) -> str | None:
    """The choice that was made, or None for Cancel. The first is the default."""
    number = await answer_of(Question(parent, title, text, choices, "Cancel"))
    return choices[number - 1] if number else None


async def confirm(parent: QWidget | None, title: str, text: str, yes: str = "OK") -> bool:
    return await choose(parent, title, text, yes) is not None


def tell(parent: QWidget | None, title: str, text: str) -> None:
    """Show a message, and go on."""
    spawn(answer_of(Question(parent, title, text, ["OK"])))


async def choose_file(
    parent: QWidget | None,
    title: str,
    mode: Literal["open", "save", "folder"] = "open",
    *,
    start: Path | None = None,
    filters: str = "",
    suffix: str = "",
) -> Path | None:
    """`filters` is like "Plans (*.json *.yaml);;All files (*)".

    A bare name to save as gets `suffix`, or else that of `start`.
    """
    dialog = QFileDialog(parent, title, str(start or ""), filters)
    if mode == "save":
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix or (start or Path()).suffix)
    elif mode == "folder":
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    for name, icon in _FILE_DIALOG_ICONS.items():
        if tool := dialog.findChild(QToolButton, f"{name}Button"):  # Qt's are black in any theme.
            tool.setIcon(theme.icon(icon))
    return Path(dialog.selectedFiles()[0]) if await answer_of(dialog) else None


def spawn(coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Run a coroutine from a slot. A WindagError is told; any other exception is a bug."""
    task = asyncio.get_event_loop().create_task(coroutine)
    _spawned.add(task)
    task.add_done_callback(_report)
    return task


def later(
    start: Callable[..., Coroutine[Any, Any, object]], *args: Any, **more: Any
) -> Callable[[], object]:
    """A slot that spawns a coroutine."""
    return lambda: spawn(start(*args, **more))


def _report(task: asyncio.Task[Any]) -> None:
    _spawned.discard(task)
    error = None if task.cancelled() else task.exception()
    if isinstance(error, WindagError):
        tell(QApplication.activeWindow(), "That did not work", str(error))
    elif error:
        sys.excepthook(type(error), error, error.__traceback__)


def edit_file(path: Path) -> None:
    """Open a file in the person's editor. One that the system might run is shown in its folder."""
    editor = next(filter(None, map(shutil.which, _EDITORS)), None)
    if path.suffix.lower() in _SAFE_TO_OPEN and not path.is_symlink():
        show_file(path)
    elif editor and not editor.lower().endswith((".cmd", ".bat")):  # cmd.exe would read the name.
        QProcess.startDetached(editor, [str(path)])
    elif sys.platform == "darwin":
        QProcess.startDetached("open", ["-t", str(path)])
    else:
        show_file(path.parent)


def show_file(path: Path) -> None:
    """Hand a file or a folder to the system."""
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))


def tell_warnings(parent: QWidget | None, path: Path, warnings: Sequence[str]) -> None:
    """Say what a file held that had no equivalent here, if anything."""
    if warnings:
        tell(parent, f"Not all of {path.name} carried over", "\n".join(f"• {w}" for w in warnings))
