"""Faults that users of similar tools have reported, where it takes the window to show them."""

import asyncio
import logging
import os
import sys

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.scripted import Fail, Say
from tests.ui.window.user import LEFT, NONE
from windag_desktop import logbook
from windag_desktop.models.settings import Endpoint, ModelSettings
from windag_desktop.plan.formats.files import dump_plan
from windag_desktop.plan.model import Agent
from windag_desktop.runtime.pinning import pin_run

pytestmark = pytest.mark.asyncio(loop_scope="module")

NO_NETWORK = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("Wanted the network:", arguments, file=sys.stderr)
        raise OSError("There is no network.")

sys.addaudithook(refuse)
"""
OPEN_AND_CLOSE = """
import sys
from windag_desktop.cli.main import main
from windag_desktop.ui.window.main_window import MainWindow

begin = MainWindow.begin

async def begin_and_close(bench, plan):
    await begin(bench, plan)
    print(bench.frame.isVisible(), bench.frame.painted.is_set())
    bench.frame.dismiss()

MainWindow.begin = begin_and_close
sys.exit(main())
"""


async def test_a_key_is_in_no_plan_journal_log_or_clipboard(open_window, server, home, monkeypatch):
    monkeypatch.setenv("GATEWAY_LOGIN", "hush-in-settings")
    endpoint = Endpoint(url=server.url, key_variable="GATEWAY_LOGIN")
    ModelSettings(endpoints={"openai/scripted": [endpoint]}).save()
    monkeypatch.setattr(logging.root, "handlers", [])
    logbook.start()
    url = server.url.replace("//", "//me:hush-in-the-url@")
    refusal = f"Neither hush-in-settings nor {url} will do"
    server.script = lambda call: Fail(401, refusal) if call.task == "B" else "Done."

    user = await open_window([{"title": "A"}, {"title": "B", "assignee": "typed"}], base_url=url)
    agents = (Agent(name="typed", base_url=url),)
    user.document.edit("Team", lambda plan: plan.replace(agents=agents))
    await user.click("Run")
    await user.ending("Failed")
    logging.error("A library repeats it: %s", refusal)
    logging.root.handlers[0].close()
    user.click_card("B")
    await user.press("Ctrl+C")

    state, copied = user.controller.state, QApplication.clipboard().text()
    assert "will do" in state.root.failure.error
    assert "typed" in copied and "will do" in logbook.path().read_text()
    shown = [copied, user.notices, state.root.failure.error, dump_plan(pin_run(state))]
    assert not any("hush-in" in text for text in shown)
    assert [p.name for p in home.rglob("*") if p.is_file() and b"hush-in" in p.read_bytes()] == []


async def test_a_card_follows_the_mouse_among_300_while_ten_stream(open_window, server):
    """How long each frame takes is measured in tests/benchmarks/window.py."""
    server.script = lambda call: Say("On", endless=True, chunk_delay=0.02)
    chains = [{"title": f"t{n}", "dependsOn": [f"t{n - 10}"] * (n >= 10)} for n in range(300)]
    user = await open_window(chains, max_concurrency=10)
    await user.click("Run")
    await user.until(lambda: server.active == 10)
    view, at = user.canvas.viewport(), user._point("t155")
    QTest.mousePress(view, LEFT, NONE, at)
    for _ in range(10):
        QTest.mouseMove(view, at := at + QPoint(12, 12))
        await asyncio.sleep(0.03)
        assert (user._point("t155") - at).manhattanLength() <= 10
    QTest.mouseRelease(view, LEFT, NONE, at)
    assert (server.active, list(user.states.values()).count("Running")) == (10, 10)


async def test_the_window_opens_without_once_asking_for_the_network(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(NO_NETWORK)
    pipes = dict.fromkeys(("stdout", "stderr"), asyncio.subprocess.PIPE)
    window = await asyncio.create_subprocess_exec(
        sys.executable, "-c", OPEN_AND_CLOSE, env=os.environ | {"PYTHONPATH": tmp_path}, **pipes
    )
    out, err = await window.communicate()
    assert (out.split(), window.returncode) == ([b"True", b"True"], 0)
    assert b"network" not in err
