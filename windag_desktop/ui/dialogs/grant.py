"""Asks for grants: at Run for those that a plan will need, or at first need."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QWidget

from windag_desktop.app.requests import Allowed, Permission
from windag_desktop.app.wording import line
from windag_desktop.tools.grants import Grant
from windag_desktop.ui.dialogs.form_dialog import FormDialog
from windag_desktop.ui.dialogs.requests import RequestDialog
from windag_desktop.ui.displays.texts import LongText
from windag_desktop.ui.widgets.parts import STRETCH, button, column, literal

_MOST_LINES = 20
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


class GrantDialog(RequestDialog):
    """Asks for one grant, at its first need. Its result is an `Allowed`."""

    def __init__(self, parent: QWidget, permission: Permission) -> None:
        title, wish, kind = _WANTS[permission.grant]
        super().__init__(parent, title, f"“{line(permission.task)}” {wish}")
        self.detail = _exactly(permission.detail)
        self.body.addWidget(self.detail, 1)
        name = literal(permission.workspace.name, 24)
        self.remember = QCheckBox(f"When I allow all, remember that for {name}")
        self.body.addWidget(self.remember)
        self.offer(
            button("Refuse", partial(self.done, Allowed.NO)),
            STRETCH,
            button(f"Allow all {kind} in this run", self._allow_all),
            button("Allow once", partial(self.done, Allowed.ONCE), role="primary"),
        )
        self.resize(600, 300)

    def _allow_all(self) -> None:
        self.done(Allowed.FOR_THE_WORKSPACE if self.remember.isChecked() else Allowed.FOR_THE_RUN)


def _exactly(text: str) -> LongText:
    """Characters that could hide or reorder a part of it are spelt out."""
    shown = LongText("What it is for", mono=True)
    shown.show_text("".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text))
    return shown
