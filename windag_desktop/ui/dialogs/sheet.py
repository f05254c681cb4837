"""What a run asks a person, as a sheet at the side of the window. The rest goes on meanwhile."""

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QPlainTextEdit, QPushButton, QWidget

from windag_desktop.app.requests import Breakpoint, Decision, MissingGrants, Request, SkillGap
from windag_desktop.app.wording import line
from windag_desktop.engine.enums import Verdict
from windag_desktop.tools.grants import Grant
from windag_desktop.ui.displays.texts import LongText
from windag_desktop.ui.widgets.parts import STRETCH, Elided, button, column, icon_button, label, row
from windag_desktop.ui.widgets.pieces import ENTER, Note, paragraph, tools

_LONGEST_LABEL = 300


class Sheet(QFrame):
    """It does not take the keyboard by itself, so no stray key answers it."""

    put_off = Signal()
    """It is left for later, with whatever has been typed."""

    def __init__(self, title: str, lead: str) -> None:
        super().__init__()
        self.setProperty("role", "pane")
        self.setWindowTitle(line(title))
        self.setAccessibleName(line(title))
        self.note = Note()
        self.buttons: list[QPushButton] = []
        later = icon_button("x", "Later", self.put_off.emit)
        self.head = row(label("Waiting for you", role="pill", tone="amber"), STRETCH, later, gap=0)
        self.body = column(self.head, Elided(line(title), role="heading"), on=self)
        self.body.setContentsMargins(16, 8, 12, 12)
        if len(lead) > _LONGEST_LABEL or lead.count("\n") > 4:
            self.body.addWidget(whole := LongText("Question"))
            whole.show_text(lead)
            whole.setMaximumHeight(140)
        elif lead:
            self.body.addWidget(paragraph(lead, tone="muted"))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def offer(self, *buttons: QPushButton) -> None:
        """Ctrl+Enter presses the last of them that is shown."""
        self.body.addWidget(self.note)
        self.body.addWidget(tools(*buttons))
        self.buttons += buttons

    def event(self, event: QEvent) -> bool:
        is_key = event.type() in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress)
        if not (is_key and isinstance(event, QKeyEvent)):
            return super().event(event)
        is_main = event.key() in ENTER and event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if not (is_main or event.key() == Qt.Key.Key_Escape):
            return super().event(event)
        event.accept()
        if event.type() is QEvent.Type.KeyPress and not event.isAutoRepeat():
            main = next(each for each in reversed(self.buttons) if each.isVisible())
            (main.click if is_main else self.put_off.emit)()
        return True


class DecisionSheet(Sheet):
    """A sheet for a request that is on record."""

    decided = Signal(Decision)

    def decide(self, verdict: Verdict, text: str | None = None) -> None:
        self.decided.emit(Decision(verdict, text))


class QuestionSheet(DecisionSheet):
    """A task's own question, a breakpoint, a missing grant, or a gap in the skills."""

    def __init__(self, request: Request) -> None:
        super().__init__(request.node.full_title, request.question)
        self._draft = request.draft if isinstance(request, SkillGap) else ""
        self.text = QPlainTextEdit(self, tabChangesFocus=True, visible=False)
        self.name = QLineEdit(self, placeholderText="A skill's name", visible=False)
        if isinstance(request, Breakpoint):
            no, yes = "Do not run it", button("Go on", self._approve, role="primary")
        elif isinstance(request, MissingGrants):
            no, yes = "Refuse", button("Allow for this run", self._approve, role="primary")
            if Grant.SHELL in request.grants:
                self.body.addWidget(paragraph("Commands run with your rights.", tone="amber"))
        elif self._draft:
            no, yes = "Discard it", button("Keep this skill", self._keep_skill, role="primary")
            self._ask_for(self.text, "The new skill")
            self.text.setPlainText(self._draft)
        elif isinstance(request, SkillGap):
            no, yes = "Go on without one", button("Use this skill", self._answer, role="primary")
            self._ask_for(self.name, "Skill")
        else:
            no, yes = "Fail the task", button("Answer", self._answer, role="primary")
            self._ask_for(self.text, "Your answer")
            self.text.setPlaceholderText("Your answer")
        self.offer(button(no, lambda: self.decide(Verdict.REJECT)), yes)
        self.body.addStretch(0 if self._draft else 1)

    def _ask_for(self, field: QWidget, name: str) -> None:
        field.setAccessibleName(name)
        self.body.addWidget(field, 1 if self._draft else 0)
        field.show()
        self.setFocusProxy(field)

    def _approve(self) -> None:
        self.decide(Verdict.APPROVE)

    def _keep_skill(self) -> None:
        text = self.text.toPlainText()
        self.decide(Verdict.APPROVE, None if text == self._draft else text)

    def _answer(self) -> None:
        if text := (self.text.toPlainText() or self.name.text()).strip():
            self.decide(Verdict.ANSWER, text)
        else:
            self.note.say("Write an answer first.", "red")
