"""The run's answer, with its errors and warnings apart from it."""

import asyncio

from PySide6.QtGui import QGuiApplication

from windag_desktop import storage
from windag_desktop.engine.terms import Job, RunStatus
from windag_desktop.runtime.result import final_output
from windag_desktop.ui.canvas.faces import line
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.dialogs.waiting import choose_file, spawn
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.panels.rows import Row, Rows
from windag_desktop.ui.panels.texts import MarkdownText
from windag_desktop.ui.parts import STRETCH, column, icon_button, row

_MOST_REMARKS_IN_VIEW = 2


class ResultPanel(Panel):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Result")
        self.answer = MarkdownText("Result")
        for view in (self.answer.rich, self.answer.plain):
            view.setProperty("quiet", True)
        self.remarks: Rows[Row] = Rows("Errors and warnings", lambda remark: remark)
        copy = icon_button("copy", "Copy the result", self.copy)
        save = icon_button("floppy-disk", "Save the result", lambda: spawn(self.save()))
        words = column(self.remarks, self.answer, gap=0)
        row(words, column(copy, save, STRETCH, gap=0), on=self.body).setContentsMargins(8, 4, 8, 0)
        controller.feed.wrote.connect(self._follow_stream)

    def refresh(self) -> str | None:
        if not (state := self.controller.state):
            return "The result of a run appears here."
        root = state.root
        errors = root.failure.error.split("\n") if root.failure else []
        remarks = [_remark(error, "x-circle-fill", "red") for error in errors]
        remarks += (_remark(warning, "warning-fill", "amber") for warning in state.warnings)
        self.remarks.show_items(remarks)
        in_view = min(len(remarks), _MOST_REMARKS_IN_VIEW)
        self.remarks.setFixedHeight(in_view * self.remarks.row_height)
        self.remarks.setVisible(bool(remarks))
        if root.active and root.active.job is Job.SYNTHESIZE:
            self.answer.show_text(self.controller.feed.stream(root.active))
        else:
            self.answer.show_text("" if state.status is RunStatus.RUNNING else final_output(state))
        if self.answer.text or remarks:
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


def _remark(text: str, icon: str, tone: str) -> Row:
    return Row(text, icon, tone, tip="" if line(text) == text else text)
