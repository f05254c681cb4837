import asyncio
import os

import keyring
import keyring.backend
import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from tests.scripted import ScriptedServer
from tests.ui.forms.person import until
from windag_desktop.models.client import Models
from windag_desktop.models.settings import ModelSettings
from windag_desktop.ui.widgets import theme


@pytest.fixture
async def show(qapp, qtbot, monkeypatch):
    """Shows a widget, gives it the keyboard, and clears everything away afterwards."""

    # pytest-qt runs Qt's events between a test's phases, when no loop is there for our coroutines.
    monkeypatch.setattr("pytestqt.plugin._process_events", lambda: None)
    theme.install(qapp)
    variables, widgets = dict(os.environ), []

    async def show(widget, *size):
        widgets.append(widget)
        if size:
            widget.resize(*size)
        widget.show()
        widget.activateWindow()
        await until(widget.isActiveWindow)
        return widget

    yield show
    for widget in widgets:
        widget.hide()
        widget.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    if others := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(others, timeout=1)
    for name in os.environ.keys() - variables.keys():  # A pasted key may have gone there.
        if name.endswith("_API_KEY"):
            del os.environ[name]


@pytest.fixture
def stored_keys():
    """A keyring that keeps its keys in this dictionary."""
    keys = {}

    class Memory(keyring.backend.KeyringBackend):
        priority = 1

        def get_password(self, service, account):
            return keys.get(account)

        def set_password(self, service, account, key):
            keys[account] = key

        def delete_password(self, service, account):
            del keys[account]

    before = keyring.get_keyring()
    keyring.set_keyring(Memory())
    yield keys
    keyring.set_keyring(before)
    Memory.priority = 0


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
async def models():
    async with Models(ModelSettings()) as models:
        yield models
