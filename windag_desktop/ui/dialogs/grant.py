"""Asks for grants: at Run for those that a plan will need, or at first need."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from windag_desktop.app.requests import Allowed, Permission, Permit
from windag_desktop.app.wording import line
from windag_desktop.tools.grants import Grant
from windag_desktop.ui.dialogs.form_dialog import FormDialog
from windag_desktop.ui.dialogs.sheet import Sheet
from windag_desktop.ui.displays.texts import DiffText, LongText
from windag_desktop.ui.forms import editors as ed
from windag_desktop.ui.widgets.parts import button, column, literal

_MOST_LINES = 20
_UNUSUAL = re.compile(r"[^\n\t -~]")
_MEANINGS = {
    Grant.WRITE: "Write files in the workspace",
    Grant.SHELL: "Run commands, with your rights",
    Grant.WEB: "Reach the web",
}
_WANTS = {
    Grant.WRITE: ("Write this file?", "wants to write it.", "writing"),
    Grant.SHELL: (
        "Run this command?",
        "wants to run it. A command runs with your rights.",
        "commands",
    ),
    Grant.WEB: (
        "Reach the web?",
        "wants to send this. A page on this machine or its network opens only if you have listed "
        "its host under Settings › Tools.",
        "web requests",
    ),
}


class GrantsDialog(FormDialog):
    def __init__(
        self, parent: QWidget, needs: Mapping[Grant, Sequence[str]], workspace: Path
    ) -> None:
        lead = "What you leave unticked is asked for each time that it is needed."
        super().__init__(parent, "Allow this run to…", lead, "Run")
        self.boxes = {grant: QCheckBox(_MEANINGS[grant], checked=True) for grant in needs}
        self.remember = QCheckBox(f"Remember for {literal(workspace.name)}")
        body, height = column(), 176
        for grant, reasons in needs.items():
            shown = _exactly(text := "\n".join(reasons))
            room = 24 + shown.fontMetrics().lineSpacing() * min(text.count("\n") + 2, _MOST_LINES)
            shown.setMinimumHeight(48)
            body.addWidget(self.boxes[grant])
            body.addWidget(shown, room)
            height += room + 36
        body.addWidget(self.remember)
        self.fill(body, 680, height)

    @property
    def chosen(self) -> set[Grant]:
        return {grant for grant, box in self.boxes.items() if box.isChecked()}


class PermissionSheet(Sheet):
    """Asks for one grant, at its first need."""

    answered = Signal(Permit)

    def __init__(self, permission: Permission) -> None:
        title, wish, kind = _WANTS[permission.grant]
        super().__init__(title, f"“{line(permission.task)}” {wish}")
        is_a_write = permission.grant is Grant.WRITE
        self.detail = _exactly(permission.detail, DiffText() if is_a_write else None)
        name = literal(permission.workspace.name, 18)
        self.scope = ed.choice(
            {
                Allowed.ONCE: "This once",
                **(
                    {Allowed.THIS_COMMAND: "Always, for this command"} if kind == "commands" else {}
                ),
                Allowed.FOR_THE_RUN: f"All {kind} in this run",
                Allowed.FOR_THE_WORKSPACE: f"All {kind} in {name}, from now on",
            }
        )()
        self.scope.write(Allowed.ONCE)
        self.scope.widget.setAccessibleName("What to allow")
        self.reason = QLineEdit(placeholderText="If you refuse, say why (optional)")
        self.reason.setAccessibleName("Reason for refusing")
        self.reason.returnPressed.connect(lambda: self._refuse() if self.reason.text() else None)
        self.body.addWidget(self.detail, 1)
        self.body.addWidget(self.reason)
        self.body.addWidget(self.scope.widget)
        self.offer(button("Refuse", self._refuse), button("Allow", self._allow, role="primary"))
        self.setFocusProxy(self.detail)

    def _allow(self) -> None:
        self.answered.emit(Permit(Allowed(self.scope.read())))

    def _refuse(self) -> None:
        self.answered.emit(Permit(Allowed.NO, self.reason.text().strip()))


def _exactly(text: str, shown: LongText | None = None) -> LongText:
    """Characters that could hide or reorder a part of it are spelt out."""
    shown = shown or LongText("What it is for", mono=True)
    shown.setLineWrapMode(shown.LineWrapMode.WidgetWidth)
    shown.show_text(_UNUSUAL.sub(lambda c: c[0] if c[0].isprintable() else ascii(c[0])[1:-1], text))
    return shown
