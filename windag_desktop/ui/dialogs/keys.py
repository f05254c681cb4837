"""Takes keys from a person. They go to the keyring, or else this process, and never to a file."""

import asyncio
import os

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from windag_desktop.errors import Refusal, WindagError
from windag_desktop.models import keys
from windag_desktop.models.embedded import CATALOGUE
from windag_desktop.models.providers import HOSTED, Provider
from windag_desktop.plan.formats.credentials import without_credentials
from windag_desktop.plan.model import Plan
from windag_desktop.ui.widgets.parts import alive, button, column, row
from windag_desktop.ui.widgets.pieces import ENTER, Note, caption
from windag_desktop.ui.widgets.waiting import later, spawn


def model_names() -> list[str]:
    """Names to suggest."""
    hosted = (name for provider in HOSTED for name in provider.models.values())
    return list(dict.fromkeys([*hosted, *(offer.name for offer in CATALOGUE)]))


def refuse_keys(plan: Plan) -> None:
    """Saving would take a key out of these agents and servers, so say so while it is typed."""
    if without_credentials(plan)[1]:
        raise Refusal(
            "This seems to hold a key, and keys are not kept in files. A model's key goes in the "
            "model settings. For any other, write ${NAME} and set that environment variable."
        )


def keep(owner: keys.Owner, key: str) -> None:
    """With no keyring, a provider's key lasts as long as this process. It may block."""
    if keys.has_keyring() or isinstance(owner, str):
        keys.save(owner, key)
    else:
        set_variable(owner, key)


def set_variable(provider: Provider, key: str | None) -> None:
    if key and key.isascii() and key.isprintable():
        os.environ[provider.key_variable] = key
    elif key:
        raise Refusal("This key holds a line break or a character outside ASCII. Copy it again.")
    else:
        os.environ.pop(provider.key_variable, None)


def whereabouts(owner: keys.Owner) -> tuple[str, str]:
    """Where the owner's key is, or would go, in a sentence with its tone. It may block."""
    variable = owner.key_variable if isinstance(owner, Provider) else ""
    in_use = bool(variable and keys.from_variable(variable))
    if keys.has_keyring():
        if in_use:
            return f"The key in {variable} is used. It goes before one in the keyring.", "green"
        if keys.find(owner):
            return "A key is in the system keyring.", "green"
        return "No key yet. It will be kept in the system keyring.", "muted"
    if not variable:
        return "This system has no keyring. Name the variable that holds the key.", "amber"
    lasting = f"lasts until WinDAG closes. To keep it, set {variable} before you start WinDAG."
    opening = f"The key in {variable} is used. " if in_use else ""
    text = f"{opening}This system has no keyring, so a key pasted here {lasting}"
    return text, "green" if in_use else "amber"


def secret_line(name: str) -> QLineEdit:
    box = QLineEdit(placeholderText="Paste a key", echoMode=QLineEdit.EchoMode.Password)
    box.setAccessibleName(name)
    return box


class KeyEntry(QWidget):
    """A key's field, which never shows a stored key, and where that key is."""

    changed = Signal()

    def __init__(self, owner: keys.Owner | None = None) -> None:
        super().__init__()
        self._owner = owner
        self.field, self.note = secret_line("Key"), Note()
        self.keeper = button("Keep", later(self.keep_typed))
        self.keeper.setAccessibleName("Keep the key")
        self.forgetter = button("Forget", later(self._store, ""))
        self.forgetter.setAccessibleName("Forget the key")
        entry = row(self.field, self.keeper, self.forgetter)
        column(caption("Key"), entry, self.note, on=self, gap=4)

    def set_owner(self, owner: keys.Owner | None) -> None:
        if owner != self._owner:
            if isinstance(self._owner, Provider):
                self.field.clear()  # One provider's key must not be sent to another.
            self._owner = owner
            spawn(self._look())

    async def keep_typed(self) -> None:
        """Keep a key that is still in the field."""
        if key := self.field.text().strip():
            await self._store(key)

    def showEvent(self, event: QShowEvent) -> None:
        spawn(self._look())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER and self.field.text():
            self.keeper.click()
        else:
            super().keyPressEvent(event)

    async def _store(self, key: str) -> None:
        if not self._owner:
            raise Refusal("Say first whose key this is.")
        await asyncio.to_thread(keep, self._owner, key)
        if alive(self):
            self.field.clear()
            self.changed.emit()
            await self._look()

    async def _look(self) -> None:
        owner = self._owner
        try:
            text, tone = await asyncio.to_thread(whereabouts, owner) if owner else ("", "")
        except WindagError as error:
            text, tone = str(error), "red"
        if alive(self) and owner == self._owner:
            self.note.say(text, tone)
