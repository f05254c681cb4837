"""A gate: what came in, with its diffs, to approve, edit, send back or reject."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QListWidgetItem, QPlainTextEdit, QStackedWidget, QWidget

from windag_desktop.app.requests import Decision, Review
from windag_desktop.app.wording import counted, line
from windag_desktop.engine.enums import Verdict
from windag_desktop.ui.dialogs.form_dialog import Tabs
from windag_desktop.ui.dialogs.sheet import DecisionSheet
from windag_desktop.ui.displays.texts import DiffText, MarkdownText
from windag_desktop.ui.widgets.parts import button, icon_button
from windag_desktop.ui.widgets.pieces import has_focus, listing


class GateSheet(DecisionSheet):
    """Shows a gate's content and diffs, to approve, edit, send back or reject."""

    enlarged = Signal(bool)
    """A person wants to see it at full width: its diffs if true, and else its content."""

    def __init__(self, review: Review) -> None:
        super().__init__(review.node.full_title, review.question)
        self.head.insertWidget(2, icon_button("arrows-out-simple", "See it in full", self._enlarge))
        self._authors, self.changes = review.authors, review.changes
        self.content, self.diff = MarkdownText("What came in"), DiffText()
        self.content.show_text(review.content)
        self.content.rich.setPlaceholderText("No task has passed anything on to this gate.")
        self.editor = QPlainTextEdit(tabChangesFocus=True)
        self.editor.setAccessibleName("What is passed on")
        self._unedited: str | None = None
        self._content = QStackedWidget()
        self._content.addWidget(self.content)
        self._content.addWidget(self.editor)
        files = counted(len({path for each in self.changes for path in each.files}), "file")
        self._tabs = Tabs("Under review", {"What came in": self._content, files: self.diff})
        self._tabs.setTabVisible(1, bool(self.changes))

        self.reason = QPlainTextEdit(tabChangesFocus=True, maximumHeight=72)
        self.reason.setAccessibleName("Note")
        self.feeders = listing("Tasks to send it back to")
        self.feeders.setMaximumHeight(30 * min(len(self._authors), 4) + 4)
        for node in self._authors:
            QListWidgetItem(line(node.title), self.feeders).setCheckState(Qt.CheckState.Checked)
        self.take_back = QCheckBox(f"Take back the changes to {files}")
        self.body.addWidget(self._tabs, 1)
        for part in (self.reason, self.feeders, self.take_back):
            self.body.addWidget(part)

        self._back = button("Back", self._review, role="quiet")
        self._reject = button("Reject…", self._begin_rejecting, role="danger")
        self._send_back = button("Send back…", self._begin_sending_back)
        self._edit = button("Edit…", self._begin_editing)
        self._approve = button("Approve", lambda: self.decide(Verdict.APPROVE), role="primary")
        self._approve_edited = button("Approve as edited", self._pass_on_edited, role="primary")
        self._confirm_sending = button("Send back", self._send, role="primary")
        self._confirm_rejecting = button("Reject", self._refuse, role="primary")
        first = (self._reject, self._send_back, self._edit, self._approve)
        second = (self._approve_edited, self._confirm_sending, self._confirm_rejecting)
        self.offer(self._back, *first, *second)
        fields = (self.reason, self.feeders, self.take_back)
        self._optional: tuple[QWidget, ...] = (self._back, *first, *second, *fields)
        self._review()

    def _show_only(self, *parts: QWidget | None) -> None:
        self.note.say()
        if self.isVisible() and has_focus(self):  # Or a button that goes would pass it anywhere.
            self._tabs.tabBar().setFocus()
        for part in self._optional:
            part.setVisible(part in parts)

    def _enlarge(self) -> None:
        self.enlarged.emit(self._tabs.currentIndex() == 1)

    def _review(self) -> None:
        send_back = self._send_back if self._authors else None
        self._show_only(self._reject, send_back, self._edit, self._approve)
        self._content.setCurrentWidget(self.content)
        self.setFocusProxy(self.content)

    def _begin_editing(self) -> None:
        if self._unedited is None:
            self.editor.setPlainText(self.content.text)
            self._unedited = self.editor.toPlainText()
        self._show_only(self._back, self._approve_edited)
        self._tabs.setCurrentIndex(0)
        self._content.setCurrentWidget(self.editor)
        self.setFocusProxy(self.editor)
        self.editor.setFocus()

    def _begin_sending_back(self) -> None:
        feeders = self.feeders if len(self._authors) > 1 else None
        self._show_only(self._back, self.reason, feeders, self._confirm_sending)
        self.reason.setPlaceholderText("What should change?")
        self.reason.setFocus()

    def _begin_rejecting(self) -> None:
        take_back = self.take_back if self.changes else None
        self._show_only(self._back, self.reason, take_back, self._confirm_rejecting)
        self.reason.setPlaceholderText("Why? (optional)")
        self.reason.setFocus()

    def _pass_on_edited(self) -> None:
        text = self.editor.toPlainText()
        self.decide(Verdict.APPROVE, None if text == self._unedited else text)

    def _send(self) -> None:
        ticks = (self.feeders.item(n).checkState() for n in range(self.feeders.count()))
        pairs = zip(self._authors, ticks, strict=True)
        if chosen := tuple(node.id for node, tick in pairs if tick is Qt.CheckState.Checked):
            self.decided.emit(Decision(Verdict.SEND_BACK, self.reason.toPlainText(), chosen))
        else:
            self.note.say("Choose at least one task to send it back to.", "red")

    def _refuse(self) -> None:
        reason = self.reason.toPlainText().strip() or None
        self.decided.emit(Decision(Verdict.REJECT, reason, take_back=self.take_back.isChecked()))
