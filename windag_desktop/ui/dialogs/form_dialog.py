"""What the editing dialogs share: their frame, and a button for slow work such as a test."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager

from PySide6.QtGui import QHideEvent, QKeyEvent
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QProgressBar,
    QPushButton,
    QTabWidget,
    QWidget,
)

from windag_desktop.errors import WindagError
from windag_desktop.models.calls import Progress
from windag_desktop.ui.widgets.parts import STRETCH, Item, alive, button, column, row
from windag_desktop.ui.widgets.pieces import ENTER, Note, boxed, paragraph
from windag_desktop.ui.widgets.waiting import later, spawn


class FormDialog(QDialog):
    """A title, a body and two buttons. It closes only when `save` raises no WindagError."""

    def __init__(self, parent: QWidget | None, title: str, lead: str, yes: str = "Save") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.note = Note()
        self.body = column(gap=12)
        self.yes = button(yes, later(self._finish), role="primary")
        self.no = button("Cancel", self.reject)
        self._buttons = QDialogButtonBox()
        self._buttons.addButton(self.yes, QDialogButtonBox.ButtonRole.AcceptRole)
        self._buttons.addButton(self.no, QDialogButtonBox.ButtonRole.RejectRole)
        self.footer = row(STRETCH, self._buttons)
        heading = column(paragraph(title, role="title"), paragraph(lead, tone="muted"), gap=4)
        self._frame = column(heading, self.body, on=self, gap=16)
        self._frame.setContentsMargins(24, 20, 24, 16)
        self._frame.setStretch(1, 1)

    def fill(self, body: Item, width: int, height: int) -> None:
        self.body.addLayout(column(body), 1)
        self.body.addWidget(self.note)
        self._frame.addLayout(self.footer)  # Last, so that Tab reaches the buttons last.
        self.resize(width, min(height, self.screen().availableSize().height() - 48))

    async def save(self) -> None:
        """Keep what was entered."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER:
            focused = self.focusWidget()
            (focused if isinstance(focused, QPushButton) else self.yes).click()
        else:
            super().keyPressEvent(event)

    async def _finish(self) -> None:
        self.yes.blockSignals(True)  # Disabling it would move the focus.
        try:
            await self.save()
        except WindagError as error:
            if not alive(self):  # It was cancelled meanwhile.
                raise
            self.note.say(str(error), "red")
        else:
            if alive(self):
                self.accept()
        finally:
            if alive(self):
                self.yes.blockSignals(False)


class Tabs(QTabWidget):
    def __init__(self, name: str, pages: dict[str, QWidget]) -> None:
        super().__init__()
        self.tabBar().setAccessibleName(name)
        self.setStyleSheet("QTabBar::tab { margin: 0 16px 0 0; }")
        for title, page in pages.items():
            layout = column(page)
            layout.setContentsMargins(0, 16, 0, 0)
            self.addTab(boxed(layout), title)

    @contextmanager
    def blaming(self, part: QWidget) -> Iterator[None]:
        """Turn to a part's page if it is refused."""
        try:
            yield
        except WindagError:
            for index in range(self.count()):
                if (page := self.widget(index)) and page.isAncestorOf(part):
                    self.setCurrentIndex(index)
            raise


class TaskButton(QWidget):
    """A button whose job takes a while. It can be cancelled, and shows how the job went."""

    def __init__(
        self,
        text: str,
        job: Callable[[], Awaitable[str]],
        icon: str = "",
        before: Sequence[QWidget] = (),
    ) -> None:
        """`before` are the fields that share the button's line."""
        super().__init__()
        self._job = job
        self._task: asyncio.Task[None] | None = None
        self.button = button(text, self._toggle, icon=icon)
        self._text = self.button.text()
        self.note = Note()
        self.bar = QProgressBar()
        self.bar.setAccessibleName(f"Progress: {text}")
        self.buttons = row(*before, self.button) if before else row(self.button, STRETCH)
        if before:
            self.buttons.setStretch(len(before) - 1, 1)
        column(self.buttons, self.bar, self.note, on=self)
        self.bar.hide()

    def report(self, progress: Progress) -> None:
        done, total = progress.done, progress.total
        self.bar.setRange(0, 1000 if total else 0)
        self.bar.setValue(1000 * done // total if total else 0)
        amount = f": {size(done)} of {size(total)}" if total else "…"
        self.note.say(progress.what + amount)

    def hideEvent(self, event: QHideEvent) -> None:
        # Turning to another tab or minimising the window is no reason to end a download.
        if self._task and not self.window().isVisible():
            self._task.cancel()

    def _toggle(self) -> None:
        if self._task:
            self._task.cancel()
            return
        self._task = task = spawn(self._run())
        self.destroyed.connect(lambda: task.cancel())
        task.add_done_callback(self._rest)
        self.button.setText("Cancel")
        self.note.say()
        self.bar.setRange(0, 0)
        self.bar.show()

    async def _run(self) -> None:
        try:
            self.note.say(await self._job(), "green")
        except WindagError as error:
            self.note.say(str(error), "red")

    def _rest(self, task: asyncio.Task[None]) -> None:
        if not alive(self):
            return
        if task.cancelled():
            self.note.say("Cancelled.")
        self._task = None
        self.button.setText(self._text)
        self.bar.hide()


def size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
