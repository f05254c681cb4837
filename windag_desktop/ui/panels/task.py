"""The selected task: its fields, its output, its attempts, and what a person can do to it."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtGui import QSyntaxHighlighter, QTextCharFormat
from PySide6.QtWidgets import QComboBox, QLineEdit, QMenu, QStackedWidget, QTabBar, QWidget

from windag_desktop.agents.status_lines import read_closing
from windag_desktop.app.operations import MESSAGE
from windag_desktop.app.wording import joined, line
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import SETTLED
from windag_desktop.engine.state import Attempt, Node
from windag_desktop.ui.canvas.card_content import is_being_judged
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.displays.texts import LongText, MarkdownText
from windag_desktop.ui.panels import transcript
from windag_desktop.ui.panels.inspector import Inspector
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import STRETCH, Elided, button, column, icon_button, row
from windag_desktop.ui.widgets.pieces import paragraph, restyle

FIELDS, OUTPUT, ATTEMPTS = range(3)


class TaskPanel(Panel):
    told = Signal(str, str)
    """A task's id, and a person's message for it."""
    answer_wanted = Signal(str)

    def __init__(self, controller: Controller, fill_menu: Callable[[QMenu], object]) -> None:
        super().__init__(controller, "Task")
        self.inspector = Inspector(self.document)
        self._title, self.status = Elided(role="heading"), Elided(tone="muted")
        self.circumstances = paragraph(tone="amber")
        self._answer = button("Answer…", self._ask, icon="hand", role="primary")
        more = icon_button("dots-three-bold", "Do something to this task")
        menu = QMenu(more)
        menu.aboutToShow.connect(menu.clear)
        menu.aboutToShow.connect(lambda: fill_menu(menu))
        more.setMenu(menu)
        more.setPopupMode(more.ToolButtonPopupMode.InstantPopup)
        self.views = QTabBar(expanding=False)
        self.views.setAccessibleName("Parts of the task")
        for name in ("Fields", "Output", "Attempts"):
            self.views.addTab(name)
        self._head = QWidget()
        about = column(row(self._title, STRETCH, more), self.status, self.circumstances, gap=4)
        about.addWidget(self._answer)
        about.setContentsMargins(7, 0, 0, 0)
        column(about, self.views, on=self._head, gap=0).setContentsMargins(9, 8, 12, 0)

        self.output = MarkdownText("Output")
        self.attempts = QComboBox()
        self.attempts.setAccessibleName("Attempt")
        self.attempts.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.transcript = LongText("Prompt, tool calls and replies", mono=True)
        theme.current.changed.connect(_Headings(self.transcript.document()).rehighlight)
        self.message = QLineEdit(placeholderText="Send this task a message")
        self.message.setAccessibleName("Message to the task")
        self._pages = QStackedWidget()
        self._pages.addWidget(self.inspector)
        for parts in ((self.output,), (self.attempts, self.transcript)):
            column(*parts, on=(page := QWidget()), margin=12)
            self._pages.addWidget(page)
        self._foot = QWidget()
        row(self.message, on=self._foot).setContentsMargins(12, 0, 12, 12)
        column(self._head, self._pages, self._foot, on=self.body, gap=0).setStretch(1, 1)

        self._node: Node | None = None
        self._situation: object = None
        self.views.currentChanged.connect(self.expire)
        self.attempts.activated.connect(self.expire)
        self.message.returnPressed.connect(self._send)
        controller.feed.wrote.connect(self._follow_stream)

    def refresh(self) -> None:
        task, before = self.document.selected, self._node
        node = self._node = self.controller.node(task.id) if task else None
        self._head.setVisible(bool(node))
        self._foot.setVisible(bool(node and self._listens(node)))
        has_begun = bool(node and self.document.run and _has_begun(node))
        # A person who types in the fields is not taken away from them.
        situation = (task and task.id, has_begun)
        if situation != self._situation and not self._is_being_edited(before):
            self.views.setCurrentIndex(OUTPUT if has_begun else FIELDS)
        self._situation = situation
        self._pages.setCurrentIndex(self.views.currentIndex() if node else FIELDS)
        if task and node:
            self._title.setText(line(node.title if self.document.run else task.title))
            self._describe(node)
            if self.views.currentIndex() == OUTPUT:
                self.output.show_text(self._output(node))
            elif self.views.currentIndex() == ATTEMPTS:
                self._show_attempts(node, is_other=node is not before)

    def _is_being_edited(self, before: Node | None) -> bool:
        focus = self.window().focusWidget()
        return before is self._node and bool(focus) and self.inspector.isAncestorOf(focus)

    def _listens(self, node: Node) -> bool:
        """Whether its agent is at work, or will be, and so would read a message."""
        shown, controller = self.controller.shown, self.controller
        if not (shown and shown.state is self.document.run) or node.status in SETTLED:
            return False
        is_free = shown.is_driven or not controller.activity
        return is_free and not MESSAGE.why_not(shown.state, node)

    def _describe(self, node: Node) -> None:
        when = "" if self.document.run else "Last run"
        skill = node.model_choice.skill if node.model_choice else None
        self.status.setText(joined(when, theme.STATUS[node.status].word, node.agent, skill))
        why = transcript.circumstances(node)
        self.circumstances.setText(line(why))
        restyle(self.circumstances, "tone", "red" if node.failure else "amber")
        self.circumstances.setToolTip(theme.tooltip(why[:2000]))
        self.circumstances.setVisible(bool(why))
        self._answer.setVisible(bool(node.request and self.document.run))

    def _output(self, node: Node) -> str:
        if node.result:
            return node.result.output
        if node.failure:
            return "\n\n".join(filter(None, (node.failure.error, node.failure.output)))
        if not (attempt := node.active):
            return ""
        stream = "" if is_being_judged(attempt) else self.controller.feed.stream(attempt)
        return read_closing(stream or _last_answer(attempt)).output

    def _show_attempts(self, node: Node, *, is_other: bool) -> None:
        box = self.attempts
        titles = [transcript.headline(n, attempt) for n, attempt in enumerate(node.attempts, 1)]
        if is_other or titles != [box.itemText(n) for n in range(box.count())]:
            at_last = is_other or box.currentIndex() == box.count() - 1
            chosen = len(titles) - 1 if at_last else box.currentIndex()
            box.clear()
            box.addItems(titles)
            box.setCurrentIndex(chosen)
        box.setVisible(bool(titles))
        if not titles:
            self.transcript.show_text("It has made no attempt.")
            return
        attempt = node.attempts[box.currentIndex()]
        live = self.controller.feed.stream(attempt) if attempt is node.active else ""
        self.transcript.show_text(transcript.transcript(attempt) + live)

    def _follow_stream(self, lines: dict[str, str]) -> None:
        if self._node and self._node.id in lines and self.views.currentIndex() != FIELDS:
            self.expire()

    def _send(self) -> None:
        if self._node and (text := self.message.text().strip()):
            self.told.emit(self._node.id, text)
            self.message.clear()

    def _ask(self) -> None:
        if self._node:
            self.answer_wanted.emit(self._node.id)


def _has_begun(node: Node) -> bool:
    return bool(node.last) or not (node.untouched or node.ask_first or node.held)


def _last_answer(attempt: Attempt) -> str:
    replies = (step for step in reversed(attempt.steps) if isinstance(step, ev.Replied))
    return next((reply.text for reply in replies if reply.role == "work"), "")


class _Headings(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        if text.startswith(transcript.MARK):
            look = QTextCharFormat()
            look.setForeground(theme.colour("accent"))
            self.setFormat(0, 2 * len(text), look)
