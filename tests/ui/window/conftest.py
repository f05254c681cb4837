import asyncio
import functools
import gc
import sys

import pytest
import pytest_asyncio
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from tests.scripted import ScriptedServer
from tests.ui.window.user import User
from windag_desktop.models.call_failure import RetryPolicy
from windag_desktop.models.client import Models
from windag_desktop.models.settings import ModelSettings
from windag_desktop.runtime.options import Options
from windag_desktop.ui.widgets import theme, waiting
from windag_desktop.ui.window.frame import Frame
from windag_desktop.ui.window.main_window import MainWindow


@pytest.fixture
def server():
    with ScriptedServer(lambda call: f"Done: {call.task}") as server:
        yield server


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def relay():
    """One litellm process for a module's tests, since each takes seconds to start."""
    async with Models(ModelSettings()) as owner:
        yield owner._relay


@pytest_asyncio.fixture(loop_scope="module")
async def open_window(qapp, relay, server, monkeypatch):
    """Opens windows. It fails a test that raises in a slot, or leaves a widget behind."""
    theme.install(qapp)
    faults, users, before = [], [], set(QApplication.allWidgets())
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: faults.append(error))
    asyncio.get_running_loop().set_exception_handler(lambda _, context: faults.append(context))

    async def open_window(plan=None, **options):
        models = Models(ModelSettings.load(), RetryPolicy(first_delay=0.01))
        models._relay = relay
        options = {"model": "openai/scripted", "base_url": server.url} | options
        frame = Frame()
        frame.show()
        given = {name: value for name, value in options.items() if value is not None}
        users.append(user := User(MainWindow(frame, models, Options.of(**given)), faults))
        await user.window.begin(None)
        if plan is not None:
            user.load(plan)
        return user

    async def close_all():
        for user in users:
            for tab in user.window.tabs:
                await tab.controller.close()
            user.frame.dismiss()
        while waiting._spawned:
            for task in waiting._spawned:
                task.cancel()
            await asyncio.sleep(0.005)
        for user in users:
            user.frame.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    open_window.close_all = close_all
    yield open_window
    gc.collect(1)
    assert not faults
    assert not set(QApplication.allWidgets()) - before


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item):
    """Windows close within the test: Qt's events go on after it, when no loop is running."""
    if open_window := item.funcargs.get("open_window"):
        test = item.obj

        @functools.wraps(test)
        async def test_then_close(**fixtures):
            try:
                await test(**fixtures)
            finally:
                await open_window.close_all()

        item.obj = test_then_close
