import threading

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QScrollArea

from tests.scripted import Say
from tests.ui.window.runs import started
from tests.ui.window.user import said
from windag_desktop.ui.panels.task import FIELDS

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_neither_closing_lines_nor_a_judges_verdict_pass_for_the_answer(open_window, server):
    answered, judged = threading.Event(), threading.Event()
    server.script = lambda call: (
        Say('{"objections": "", "accepted": true}', hold=judged)
        if call.role == "verify"
        else Say("The memo.\nTASK_COMPLETED\nCONFIDENCE: 92%", hold=answered)
    )
    user = await started(open_window, [{"title": "A", "verify": True}])
    await user.sees(A="Running")
    user.click_card("A")
    panel = await user.panel("Task")
    await user.until(lambda: user.face("A").detail == panel.output.text == "The memo.")
    answered.set()
    node = user.document.node(user.id_of("A"))
    await user.until(lambda: "accepted" in user.controller.feed.stream(node.active))
    await user.until(lambda: user.face("A").detail == "A judge is reviewing it…")
    panel.refresh()
    assert panel.output.text == "The memo."
    judged.set()
    await user.ending()


async def test_a_map_counts_only_its_items_as_running_and_nothing_runs_in_a_pause(
    open_window, server
):
    go = threading.Event()
    server.script = lambda call: Say("Done.", hold=go)
    plan = {
        "settings": {"maxConcurrency": 2},
        "tasks": [{"title": "Read each", "over": ["a", "b", "c"]}],
    }
    user = await started(open_window, plan)
    progress = user.tab.status.progress
    await user.until(lambda: len(server.calls) == 2 and progress.text().endswith("· 2 running"))
    await user.click("Pause")
    go.set()
    await user.ending("Paused")
    assert "running" not in progress.text()
    await user.sees(**{"Read each": "Paused"})
    lanes = (await user.panel("Timeline")).lanes
    assert [row.split("\n")[0] for row in said(lanes)] == ["Read each", "a", "b"]


async def describe(user, title, text):
    user.click_card(title)
    panel = await user.panel("Task")
    panel.views.setCurrentIndex(FIELDS)
    await user.until(panel.inspector.isVisible)
    user.type(panel.inspector.task.form.rows["description"].editor.widget, text)
    await user.click("Apply to the run")


def asked(server, title):
    return [call.prompt for call in server.calls if call.task == title]


@pytest.mark.parametrize("keys", ["N", "Ctrl+D"])
async def test_a_task_that_is_added_to_a_run_is_not_paid_for_until_it_is_described(
    open_window, server, keys
):
    go = threading.Event()
    server.script = lambda call: Say("Done.", hold=go if call.task == "Acme" else None)
    user = await started(open_window, [{"title": "Acme", "description": "Read about Acme."}])
    await user.sees(Acme="Running")
    user.click_card("Acme")
    await user.press(keys)
    if keys != "N":
        await user.press("F2")
    user.type(user.canvas.title_field, "Garnet")
    await user.press("Return")
    await user.until(lambda: "Garnet" in user.states)
    await user.until(lambda: user.face("Garnet").detail == "Waits for its own description")
    assert not user.dialogs()
    await describe(user, "Garnet", "Read about Garnet.")
    go.set()
    await user.ending()
    assert len(server.calls) == 2
    assert "Read about Garnet." in asked(server, "Garnet")[0]


async def test_new_words_for_a_failed_task_are_tried(open_window, server):
    go = threading.Event()
    server.script = lambda call: (
        Say("Done.", hold=go)
        if call.task == "Slow"
        else "Done."
        if "gently" in call.prompt
        else "TASK_FAILED: no"
    )
    user = await started(open_window, [{"title": "Slow"}, {"title": "Hard"}])
    await user.sees(Hard="Failed")
    await describe(user, "Hard", "Do it gently.")
    await user.sees(Hard="Completed")
    go.set()
    await user.ending()


async def test_a_task_that_a_pause_cut_short_can_be_edited_and_starts_afresh(open_window, server):
    go = threading.Event()
    server.script = lambda call: (
        "Done." if "Anew" in call.prompt else Say(tools=[("glob", {"pattern": "*"})], hold=go)
    )
    user = await started(open_window, [{"title": "A", "description": "At first."}])
    await user.until(lambda: server.calls)
    await user.click("Pause")
    go.set()
    await user.ending("Paused")
    await describe(user, "A", "Anew.")
    await user.click("Resume")
    await user.ending()
    assert [len(call.messages) for call in server.calls] == [2, 2]
    assert "At first." not in server.calls[-1].prompt


async def test_another_tasks_form_is_shown_from_its_top(open_window):
    user = await open_window([{"title": "A"}, {"title": "B"}])
    user.click_card("A")
    inspector = user.views.task.inspector
    for name in ("check", "model", "max_retries"):
        inspector.task.form.reveal(name)
    bar = inspector.findChild(QScrollArea).verticalScrollBar()
    bar.setValue(await user.until(bar.maximum))
    user.click_card("B")
    assert bar.value() == 0


async def test_the_empty_canvas_has_its_invitation_in_its_middle(open_window):
    user = await open_window()
    await user.press("F6")
    await user.until(user.canvas.isVisible)
    corner, size = user.canvas.mapTo(user.frame, QPoint()), user.canvas.size()
    image = user.frame.grab().toImage()
    rows = range(corner.y() + size.height() // 2 - 4, corner.y() + size.height() // 2 + 4)
    inked = [
        x
        for x in range(size.width())
        if any(image.pixelColor(corner.x() + x, y).lightness() < 170 for y in rows)
    ]
    assert abs(inked[0] - (size.width() - inked[-1])) < 10
