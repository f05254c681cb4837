import threading

import pytest

from tests.scripted import Say
from tests.ui.window.test_requests import started
from tests.ui.window.user import said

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
    progress = user.bench.status.progress
    await user.until(lambda: len(server.calls) == 2 and progress.text().endswith("· 2 running"))
    await user.click("Pause")
    go.set()
    await user.ending("Paused")
    assert "running" not in progress.text()
    await user.sees(**{"Read each": "Paused"})
    lanes = (await user.panel("Timeline")).lanes
    assert [row.split("\n")[0] for row in said(lanes)] == ["Read each", "a", "b"]
