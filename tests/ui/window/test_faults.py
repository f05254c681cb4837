import asyncio
import sys
import threading

import pytest
from PySide6.QtCore import QTimer

from windag_desktop import storage
from windag_desktop.plan.editing import edits
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.waiting import spawn
from windag_desktop.ui.window.faults import report_faults

pytestmark = pytest.mark.asyncio(loop_scope="module")


def fail(*_):
    raise ZeroDivisionError("<b>oh</b>")


async def fail_later():
    fail()


class Doomed:
    __del__ = fail


def break_painting(user, monkeypatch):
    monkeypatch.setattr(type(user.tab.sidebar), "paint_row", fail)
    user.tab.sidebar.viewport().update()


PLACES = {
    "slot": lambda *_: QTimer.singleShot(0, fail),
    "paint": break_painting,
    "callback": lambda *_: asyncio.get_running_loop().call_soon(fail),
    "coroutine": lambda *_: spawn(fail_later()),
    "awaited thread": lambda *_: spawn(asyncio.to_thread(fail)),
    "thread": lambda *_: threading.Thread(target=fail).start(),
    "finaliser": lambda *_: Doomed(),
}


@pytest.mark.parametrize("place", PLACES)
async def test_a_fault_is_shown_and_logged_once_and_the_draft_is_kept(
    open_window, caplog, monkeypatch, place
):
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    user = await open_window([{"title": "Kept"}, {"title": "Gone"}])
    user.document.edit("Delete", lambda plan: edits.remove(plan, [user.id_of("Gone")]))
    report_faults(user.window)
    PLACES[place](user, monkeypatch)
    await user.until(lambda: "A fault in WinDAG: ZeroDivisionError" in user.notices)
    [draft] = storage.folder("data", "drafts").glob("*.json")
    assert "Kept" in draft.read_text() and "Gone" not in draft.read_text()
    user.tab.notices.remark("Something else")
    user.frame.update()
    await asyncio.sleep(0.05)
    assert user.button("Show the log")
    assert [record.exc_info[0] for record in caplog.records] == [ZeroDivisionError]


async def test_every_command_and_every_look_has_an_icon_that_can_be_drawn(open_window):
    user = await open_window([{"title": "A"}])
    await user.press("Ctrl+K")
    for number in range(user.tab.commands.palette.rows.count()):
        assert not user.tab.commands.palette.rows.item(number).icon().pixmap(16).isNull()
    user.tab.commands.palette.close()
    for looks in (theme.STATUS, theme.CONFIDENCE, theme.TASK_TYPE):
        assert not any(theme.icon(look.icon).pixmap(16).isNull() for look in looks.values())
    with pytest.raises(LookupError):
        theme.icon("no-such-icon")
