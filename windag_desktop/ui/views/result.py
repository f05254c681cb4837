"""The Result: the run's answer, typeset for reading, with its receipt and its warnings."""

import asyncio
from collections.abc import Iterator

from PySide6.QtCore import QSizeF, Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from windag_desktop import storage
from windag_desktop.app import evidence
from windag_desktop.app.wording import counted, joined, listed
from windag_desktop.documents.kinds import is_document
from windag_desktop.engine.enums import Job, Mode, RunStatus
from windag_desktop.engine.receipt import receipt
from windag_desktop.engine.state import RunState
from windag_desktop.runtime import figures
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.result import final_output
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.displays.rows import Row, Rows
from windag_desktop.ui.displays.texts import Finder, LongText, MarkdownText
from windag_desktop.ui.forms.controls import Composer
from windag_desktop.ui.views.view import View
from windag_desktop.ui.widgets.parts import STRETCH, button, column, row, rule
from windag_desktop.ui.widgets.pieces import boxed, glyph, narrow, pane, tools
from windag_desktop.ui.widgets.waiting import choose_file, later

_WIDTH = 780
_MOST_LINES_IN_VIEW = 5
_MOST_LISTED = 12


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


class ResultView(View):
    followed_up = Signal(str)
    file_chosen = Signal(str)
    comparison_wanted = Signal()
    plan_wanted = Signal()

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Result")
        self.answer = MarkdownText("Result", quiet=True, width=_WIDTH)
        self.errors = Remarks("Errors", "x-circle-fill", "red")
        self.warnings = Remarks("Warnings", "warning-fill", "amber")
        self.receipt: Rows[tuple[Row, str]] = Rows("Receipt", lambda entry: entry[0], 28)
        """Each row with the file that it stands for, if any."""
        self.receipt.setSelectionMode(self.receipt.SelectionMode.NoSelection)
        self.receipt.entered_on.connect(self._choose)
        self.receipt.clicked.connect(lambda index: self._choose(self.receipt.items[index.row()]))
        self.follow_up = Composer("Follow-up", "Follow up…   @ adds a file")
        self.follow_up.submitted.connect(self._follow_up)
        remarks = narrow(boxed(column(self.errors, self.warnings, gap=0)), _WIDTH)
        page = column(remarks, self.answer, narrow(self.follow_up, _WIDTH - 24))
        page.setContentsMargins(8, 20, 0, 16)
        page.setStretch(1, 1)
        side = pane(self.receipt, margin=8)
        side.setFixedWidth(300)
        row(page, rule(upright=True), side, on=self.body, gap=0)
        self.finder = Finder(self.answer.search, self.answer)
        self._plan = button("Plan this instead", self.plan_wanted.emit)
        self.tools = tools(
            self.finder,
            self._plan,
            button("Compare with…", self.comparison_wanted.emit),
            button("Copy", self.copy),
            button("Save as…", later(self.save)),
        )
        self.setFocusProxy(self.answer)
        controller.feed.wrote.connect(self._follow_stream)

    def begin_search(self) -> bool:
        self.finder.open()
        return True

    def refresh(self) -> str | None:
        self.tools.setEnabled(bool(self.controller.state))
        if not (state := self.controller.state):
            return "The result of a run appears here."
        root, is_running = state.root, state.status is RunStatus.RUNNING
        self.errors.say(root.failure.error if root.failure else "")
        self.warnings.say("\n".join(state.warnings))
        self.receipt.show_items([] if is_running else list(_receipt(state)))
        self._plan.setVisible(was_done_directly(state) and bool(self.document.run))
        self.follow_up.setVisible(bool(root.result) and not self.controller.activity)
        if root.active and root.active.job is Job.SYNTHESIZE:
            self.answer.show_text(self.controller.feed.stream(root.active))
        else:
            self.answer.show_text("" if is_running else final_output(state))
        if self.answer.text or not is_running:
            return None
        return "The result appears here when the tasks are done."

    def copy(self) -> None:
        QGuiApplication.clipboard().setText(self.answer.text)

    async def save(self) -> None:
        from windag_desktop.documents import writing  # It would delay the launch.

        text, kinds = self.answer.text, "Markdown (*.md);;Word (*.docx);;PDF (*.pdf);;All files (*)"
        if path := await choose_file(self, "Save the result", "save", filters=kinds, suffix="md"):
            data = text.encode(errors="replace")
            if is_document(path.name):
                data = await asyncio.to_thread(writing.from_text, path.name, text)
            await asyncio.to_thread(storage.write_whole, path, data)

    def _follow_up(self) -> None:
        if goal := self.follow_up.text().strip():
            self.followed_up.emit(goal)

    def _choose(self, entry: tuple[Row, str]) -> None:
        if entry[1]:
            self.file_chosen.emit(entry[1])

    def _follow_stream(self, lines: dict[str, str]) -> None:
        if self.controller.state and self.controller.state.root.id in lines:
            self.expire()


def was_done_directly(state: RunState) -> bool:
    """Whether one agent has answered a goal, which a plan might have done better."""
    is_answered = state.mode is Mode.DIRECT and bool(state.root.result)
    return is_answered and not Options.of_run(state).follows


def _receipt(state: RunState) -> Iterator[tuple[Row, str]]:
    facts, read = receipt(state), sorted(evidence.files_read(state))
    failed = sum(each.exit != 0 for each in facts.commands)
    ending = f"{failed:,} failed" if failed else "exit 0"
    ran = f"{counted(len(facts.commands), 'command')}, {ending}" if facts.commands else "nothing"
    yield Row.heading("RECEIPT"), ""
    yield Row("Read", "", aside=counted(len(read), "file"), tip=listed(read, 30)), ""
    yield Row("Ran", "", aside=ran, tip=listed([each.command for each in facts.commands])), ""
    yield Row("Changed", "", aside=counted(len(facts.files), "file")), ""
    for each in facts.files[:_MOST_LISTED]:
        yield Row(each.path, "file", aside=each.change, ink="accent"), each.path
    yield Row.heading("EVIDENCE"), ""
    for found, titles in evidence.checked(state).items():
        yield Row(found, "check", "green", tip=listed(titles, 30)), ""
    if titles := facts.unverified:
        what = titles[0] if len(titles) == 1 else counted(len(titles), "task")
        yield Row(f"Not checked: {what}", "circle", "amber", tip=listed(titles, 30)), ""
    yield Row.heading("SPENT"), ""
    yield Row(joined(figures.duration(state.seconds), figures.usage(state.spend)), ""), ""
