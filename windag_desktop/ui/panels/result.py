"""The run's answer, with its errors and warnings apart from it."""

import asyncio

from PySide6.QtCore import QSizeF, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from windag_desktop import storage
from windag_desktop.engine.enums import Job, RunStatus
from windag_desktop.engine.receipt import receipt
from windag_desktop.runtime.result import final_output
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.displays.texts import LongText, MarkdownText
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.widgets.parts import STRETCH, column, icon_button, row
from windag_desktop.ui.widgets.pieces import glyph
from windag_desktop.ui.widgets.waiting import choose_file, later

_MOST_LINES_IN_VIEW = 3


class Remarks(QWidget):
    """Text beside an icon. It wraps, and scrolls once it is longer than a few lines."""

    def __init__(self, name: str, icon: str, tone: str) -> None:
        super().__init__()
        self.words = LongText(name)
        self.words.setProperty("quiet", True)
        self.words.document().documentLayout().documentSizeChanged.connect(self._fit)
        sign = column(glyph(icon, tone), STRETCH)
        sign.setContentsMargins(8, 6, 0, 0)
        row(sign, self.words, on=self, gap=0)

    def say(self, text: str) -> None:
        self.words.show_text(text)
        self.setVisible(bool(text))

    def _fit(self, size: QSizeF) -> None:
        """Plain text is measured in lines."""
        words, lines = self.words, min(round(size.height()), _MOST_LINES_IN_VIEW)
        words.ensurePolished()
        edges = words.contentsMargins()
        around = edges.top() + edges.bottom() + round(words.document().documentMargin())
        policy = Qt.ScrollBarPolicy
        is_long = size.height() > _MOST_LINES_IN_VIEW
        words.setVerticalScrollBarPolicy(
            policy.ScrollBarAlwaysOn if is_long else policy.ScrollBarAlwaysOff
        )
        self.setFixedHeight(lines * words.fontMetrics().lineSpacing() + around)


class ResultPanel(Panel):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Result")
        self.answer = MarkdownText("Result")
        for view in (self.answer.rich, self.answer.plain):
            view.setProperty("quiet", True)
        self.errors = Remarks("Errors", "x-circle-fill", "red")
        self.warnings = Remarks("Warnings", "warning-fill", "amber")
        self.receipt = Remarks("Receipt", "receipt", "muted")
        copy = icon_button("copy", "Copy the result", self.copy)
        save = icon_button("floppy-disk", "Save the result", later(self.save))
        words = column(self.errors, self.warnings, self.answer, self.receipt, gap=0)
        row(words, column(copy, save, STRETCH, gap=0), on=self.body).setContentsMargins(8, 4, 8, 0)
        controller.feed.wrote.connect(self._follow_stream)

    def refresh(self) -> str | None:
        if not (state := self.controller.state):
            return "The result of a run appears here."
        root = state.root
        self.errors.say(root.failure.error if root.failure else "")
        self.warnings.say("\n".join(state.warnings))
        self.receipt.say("" if state.status is RunStatus.RUNNING else receipt(state).as_text())
        if root.active and root.active.job is Job.SYNTHESIZE:
            self.answer.show_text(self.controller.feed.stream(root.active))
        else:
            self.answer.show_text("" if state.status is RunStatus.RUNNING else final_output(state))
        if self.answer.text or root.failure or state.warnings:
            return None
        if state.status is RunStatus.RUNNING:
            return "The result appears here when the tasks are done."
        return "The run has no result." if root.result else "The run has no result yet."

    def copy(self) -> None:
        QGuiApplication.clipboard().setText(self.answer.text)

    async def save(self) -> None:
        text, filters = self.answer.text, "Markdown (*.md);;All files (*)"
        if path := await choose_file(self, "Save the result", "save", filters=filters, suffix="md"):
            await asyncio.to_thread(storage.write_whole, path, text.encode(errors="replace"))

    def _follow_stream(self, lines: dict[str, str]) -> None:
        if self.controller.state and self.controller.state.root.id in lines:
            self.expire()
