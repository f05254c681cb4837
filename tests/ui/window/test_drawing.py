"""A first plan, drawn by hand in the whole window."""

import asyncio
import threading

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from tests.scripted import Say
from tests.ui.window.runs import GATED, started
from tests.ui.window.user import LEFT, said
from windag_desktop.ui.files.recovery import Unsaved, _DraftFile

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def name(user, title, then="Return"):
    await user.until(user.canvas.title_field.hasFocus)
    QTest.keyClicks(user.frame.focusWidget(), title)
    await user.press(then)


async def test_a_pipeline_is_drawn_from_the_empty_window_and_run(open_window, server):
    user = await open_window()
    await user.press("Esc")
    QTest.mouseDClick(user.tab.stage, LEFT)
    for title in ("Research", "Outline", "Draft"):
        await name(user, title, "Tab")
    await name(user, "Review")
    await user.press("N")
    await name(user, "Publish")
    user.click_card("Publish")
    user.document.select(map(user.id_of, ("Review", "Publish")))
    await user.press("C")
    await user.click("Run")
    await user.ending()
    assert [c.task for c in server.calls] == ["Research", "Outline", "Draft", "Review", "Publish"]


async def test_the_sidebar_names_the_team_that_run_would_use(open_window):
    user = await open_window()
    assert "writer" in said(user.tab.sidebar)
    user.load([{"title": "A"}])
    assert "writer" not in said(user.tab.sidebar)
    assert "general-purpose" in said(user.tab.sidebar)


async def test_keys_after_run_reach_the_canvas_and_a_placed_card_stays(open_window, server):
    go = threading.Event()
    server.script = lambda call: Say("Done.", hold=go)
    user = await open_window([{"title": "A"}])
    await user.press("Ctrl+Return")
    await user.sees(A="Running")
    await user.press("N")
    await name(user, "Extra")
    extra, corner = user.id_of("Extra"), QPointF(-480, 320)
    user.canvas.editor.move({extra: corner})
    go.set()
    await user.ending()
    user.canvas.picture.settle()
    assert user.canvas.picture.diagram.cards[extra].home.topLeft() == corner
    assert not user.goal.text()


async def test_an_unfinished_run_is_still_offered_once_its_draft_is_recovered(open_window):
    user = await started(open_window, GATED)
    await user.dialog("Check")
    await user.controller.forget()
    crashed = _DraftFile()
    crashed.write(Unsaved(user.document.draft, None, ""))
    crashed.release()
    beginning = asyncio.create_task(user.window.begin(None))
    await user.answer("Recover", "Recover")
    await beginning
    assert user.document.modified and "did not finish" in user.notices


async def test_a_long_error_wraps_and_can_be_read_to_its_end(open_window, server):
    server.script = lambda call: "TASK_FAILED: " + "Far too much to say. " * 60 + "The end."
    user = await started(open_window, {"tasks": [{"title": "A", "type": "atomic"}]})
    await user.ending("Failed")
    words = (await user.panel("Result")).errors.words
    await user.until(words.verticalScrollBar().maximum)
    QTest.keyClick(words, Qt.Key.Key_End, Qt.KeyboardModifier.ControlModifier)
    assert words.viewport().rect().contains(words.cursorRect().center())
    assert words.toPlainText().endswith("The end.")


async def test_a_maps_item_is_not_shown_as_an_input_of_its_run(open_window):
    user = await started(open_window, [{"title": "Do {{item}}", "type": "map", "over": ["a"]}])
    await user.ending()
    assert not user.views.task.inspector.plan.inputs.rows


async def test_a_close_that_is_cancelled_leaves_the_run_going(open_window):
    user = await open_window(GATED)
    user.canvas.editor.rename(user.id_of("B"), "Unsaved")
    await user.click("Run")
    await user.dialog("Check")
    user.frame.close()
    await user.answer("Save the changes", "Cancel")
    await user.until(lambda: [e.run.status for e in user.tab.sidebar.items if e.run] == ["running"])
    await user.answer("Check", "Approve")
    await user.ending()
