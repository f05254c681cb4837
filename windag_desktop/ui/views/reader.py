"""The reader: one task at full width, with its output and its conversation."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QLabel, QStackedWidget, QTabBar

from windag_desktop.app.operations import CORRECT, MESSAGE
from windag_desktop.app.transcript import Speaker, Transcript, Turn
from windag_desktop.app.wording import joined, line
from windag_desktop.engine.enums import Status
from windag_desktop.engine.state import Node
from windag_desktop.runtime import figures
from windag_desktop.runtime.result import seconds_of
from windag_desktop.ui.canvas import card_content
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.displays.conversation import Conversation
from windag_desktop.ui.displays.texts import Finder, MarkdownText
from windag_desktop.ui.forms.controls import Composer, Prose
from windag_desktop.ui.views.view import View
from windag_desktop.ui.widgets.parts import STRETCH, Elided, button, column, label, row
from windag_desktop.ui.widgets.pieces import boxed, heading, narrow, restyle, tools
from windag_desktop.ui.widgets.theme import Look

OUTPUT, CONVERSATION = range(2)
_WIDTH, _WIDTH_OF_TWO = 820, 1400
_MOST_STREAMED = 4_000


class Reader(View):
    told = Signal(str, str)
    """A task's id, and a person's message for it."""
    tried = Signal(str, str)
    """A task's id, and the description to try it with."""
    retried = Signal(list)
    corrected = Signal(Node)
    closed = Signal()

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Reader")
        self.task_id = ""
        self._transcript: Transcript | None = None
        self.title, self.about = Elided(role="title"), Elided(tone="muted")
        self._pills = [label(role="pill") for _ in range(3)]
        self._edit = button("Edit the prompt and try again", self._begin_trial, role="link")
        self._correct = button("Correct the output…", self._ask_to_correct, role="link")
        self._retry = button("Retry", lambda: self.retried.emit([self.node]), role="primary")
        self._answer = button("Answer…", lambda: self.opened.emit(self.task_id), role="primary")
        self.parts = QTabBar(expanding=False)
        self.parts.setAccessibleName("Parts of the task")
        self.parts.setStyleSheet("QTabBar::tab { margin: 0 16px 0 0; }")
        for name in ("Output", "Conversation"):
            self.parts.addTab(name)
        self.parts.currentChanged.connect(self.expire)

        self.prompt = Prose("What should it do?", 2)
        self.prompt.setAccessibleName("Prompt")
        self.prompt.most_lines = 8
        self._try = button("Try it", self.try_prompt, icon="flask", role="primary")
        hint = Elided("Earlier results are reused. The plan keeps the new prompt.", tone="muted")
        self._trial = boxed(column(self.prompt, row(self._try, hint, STRETCH)))
        self.output = MarkdownText("Output", quiet=True)
        self.earlier = MarkdownText("Earlier output", quiet=True)
        self._before, self._now = boxed(column(heading("Earlier"), self.earlier)), heading("Now")
        outputs = row(self._before, column(self._now, self.output), gap=24)
        for side in range(2):
            outputs.setStretch(side, 1)
        self.conversation = Conversation()
        self._pages = QStackedWidget()
        self._pages.addWidget(boxed(outputs))
        self._pages.addWidget(self.conversation)
        self.message = Composer("Message to the task", "Reply to this task…")
        self.message.submitted.connect(self._send)

        head = row(self.title, STRETCH, *self._pills, tools(self._answer, self._retry), gap=6)
        links = row(self.about, self._edit, self._correct, STRETCH)
        parts = column(head, links, gap=2), self._trial, self.parts, self._pages, self.message
        self._page = boxed(page := column(*parts))
        page.setStretchFactor(self._pages, 1)
        column(narrow(self._page, _WIDTH), on=self.body).setContentsMargins(24, 20, 24, 16)
        self.finder = Finder(self._search, self)
        self.tools = tools(self.finder, button("Go back (Esc)", self.closed.emit, role="quiet"))
        controller.feed.wrote.connect(
            lambda lines: self.expire() if self.task_id in lines else None
        )

    @property
    def node(self) -> Node | None:
        return self.controller.node(self.task_id)

    def show_task(self, task_id: str) -> None:
        self.task_id = task_id
        for part in (self._trial, self._before, self._now):
            part.hide()
        self._page.setMaximumWidth(_WIDTH)
        node = self.node
        is_talking = node and node.attempts and not node.result
        self.parts.setCurrentIndex(CONVERSATION if is_talking else OUTPUT)
        self.expire()

    def begin_search(self) -> bool:
        self.finder.open()
        return True

    def try_prompt(self) -> None:
        if self._trial.isVisible() and self._try.isEnabled():
            self.parts.setCurrentIndex(OUTPUT)
            self.tried.emit(self.task_id, self.prompt.text())

    def refresh(self) -> str | None:
        if not (node := self.node):
            return "This task is no longer in the run."
        is_free = self.controller.can_steer(node)
        self._describe(node)
        self._edit.setVisible(self._can_try(node) and self._trial.isHidden())
        self._try.setEnabled(not self.controller.activity)
        state = self.controller.state
        assert state
        self._correct.setVisible(is_free and not CORRECT.why_not(state, node))
        self._retry.setVisible(is_free and node.status is Status.FAILED)
        self._answer.setVisible(self.document.waits(node.id))
        self.message.setVisible(is_free and not MESSAGE.why_not(state, node))
        self._pages.setCurrentIndex(self.parts.currentIndex())
        is_output = self.parts.currentIndex() == OUTPUT
        self.setFocusProxy(self.output if is_output else self.conversation)
        if is_output:
            self.output.show_text(self.controller.feed.output(node))
        else:
            self._show_conversation(node)
        return None

    def _describe(self, node: Node) -> None:
        face, spend = card_content.face_in(self.document, node), node.spend
        self.title.setText(line(node.full_title))
        took = figures.duration(seconds_of(node)) if node.attempts and not node.active else ""
        self.about.setText(joined(face.who, took, figures.usage(spend) if spend else None))
        checked = card_content.CHECKED if node.result and node.result.checked else None
        for pill, look in zip(self._pills, (face.state, checked, face.pill), strict=True):
            _show_pill(pill, look)

    def _show_conversation(self, node: Node) -> None:
        if not self._transcript or self._transcript.node is not node:
            self._transcript = Transcript(node)
            self.conversation.begin_afresh()
        turns = self._transcript.turns()
        if stream := node.active and self.controller.feed.stream(node.active).strip():
            queued = sum(turn.outcome == "queued" for turn in turns[-len(node.notes) :])
            turns.insert(len(turns) - queued, Turn(Speaker.AGENT, stream[-_MOST_STREAMED:]))
        self.conversation.show_turns(turns or [Turn(Speaker.HEADING, "It has made no attempt.")])

    def _can_try(self, node: Node) -> bool:
        is_idle = not self.controller.activity
        return is_idle and node.is_the_plans_own and node.task.needs_agent and bool(node.attempts)

    def _begin_trial(self) -> None:
        if node := self.node:
            self.prompt.setPlainText(node.written.description or node.written.title)
            self.earlier.show_text(self.controller.feed.output(node))
            for part in (self._trial, self._before, self._now):
                part.show()
            self._page.setMaximumWidth(_WIDTH_OF_TWO)
            self.parts.setCurrentIndex(OUTPUT)
            self.prompt.setFocus()
            self.prompt.moveCursor(QTextCursor.MoveOperation.End)
            self.expire()

    def _ask_to_correct(self) -> None:
        if node := self.node:
            self.corrected.emit(node)

    def _search(self, words: str, *, backwards: bool) -> bool:
        part = self.output if self.parts.currentIndex() == OUTPUT else self.conversation
        return part.search(words, backwards=backwards)

    def _send(self) -> None:
        if text := self.message.text().strip():
            self.told.emit(self.task_id, text)
            self.message.clear()
            self.parts.setCurrentIndex(CONVERSATION)


def _show_pill(pill: QLabel, look: Look | None) -> None:
    pill.setVisible(bool(look))
    if look:
        pill.setText(look.word)
        restyle(pill, "tone", look.tone)
