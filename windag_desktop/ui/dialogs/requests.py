"""What a run asks a person while the rest of it goes on. These dialogs block nothing."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QLineEdit, QPlainTextEdit, QPushButton, QWidget

from windag_desktop.app.requests import Breakpoint, Decision, MissingGrants, Request, SkillGap
from windag_desktop.app.wording import line
from windag_desktop.engine.enums import Verdict
from windag_desktop.tools.grants import Grant
from windag_desktop.ui.displays.texts import LongText
from windag_desktop.ui.widgets.parts import STRETCH, Elided, button, column, row
from windag_desktop.ui.widgets.pieces import Note, paragraph

_LONGEST_LABEL = 300


class RequestDialog(QDialog):
    """A dialog for what a run asks. It does not take the keyboard, so no stray key answers it."""

    def __init__(self, parent: QWidget, title: str, lead: str) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(line(title))
        self.note = Note()
        self.body = column(Elided(line(title), role="title"), on=self, gap=12)
        self.body.setContentsMargins(24, 20, 24, 16)
        if len(lead) > _LONGEST_LABEL or lead.count("\n") > 4:
            self.body.addWidget(whole := LongText("Question"))
            whole.show_text(lead)
            whole.setMaximumHeight(140)
        elif lead:
            self.body.addWidget(paragraph(lead, tone="muted"))
        self.setMinimumWidth(520)

    def offer(self, *buttons: QPushButton | None) -> None:
        """Ctrl+Enter presses the last of them that is shown."""
        self.body.addWidget(self.note)
        self.body.addLayout(row(*buttons))
        last_first = [each for each in reversed(buttons) if each]
        QShortcut(
            QKeySequence("Ctrl+Return"),
            self,
            lambda: next(each for each in last_first if each.isVisible()).click(),
        )


class DecisionDialog(RequestDialog):
    """A dialog for a request that is on record, and so can be left for later."""

    decided = Signal(Decision)

    def decide(self, verdict: Verdict, text: str | None = None) -> None:
        self.decided.emit(Decision(verdict, text))

    def later(self) -> QPushButton:
        return button("Later", self.close, role="quiet")


class QuestionDialog(DecisionDialog):
    """A task's own question, a breakpoint, a missing grant, or a gap in the skills."""

    def __init__(self, parent: QWidget, request: Request) -> None:
        super().__init__(parent, request.node.title, request.question)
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
            self.resize(680, 560)
        elif isinstance(request, SkillGap):
            no, yes = "Go on without one", button("Use this skill", self._answer, role="primary")
            self._ask_for(self.name, "Skill")
        else:
            no, yes = "Fail the task", button("Answer", self._answer, role="primary")
            self._ask_for(self.text, "Your answer")
            self.text.setPlaceholderText("Your answer")
        self.offer(self.later(), STRETCH, button(no, lambda: self.decide(Verdict.REJECT)), yes)

    def _ask_for(self, field: QWidget, name: str) -> None:
        field.setAccessibleName(name)
        self.body.addWidget(field, 1)
        field.show()
        field.setFocus()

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
