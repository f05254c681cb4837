import os
import signal
import subprocess
import sys
import time

import pytest

from tests.scripted import Say
from windag_desktop.runtime import history

PRESS_RUN = """
import sys
from windag_desktop.cli.main import main
from windag_desktop.ui.window.workbench import Workbench

begin = Workbench.begin

async def begin_and_run(bench, plan):
    await begin(bench, plan)
    bench.run()

Workbench.begin = begin_and_run
sys.exit(main())
"""


def test_the_outline_is_painted_without_the_runtime_or_the_network():
    code = "import sys, windag_desktop.ui.application; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"windag_desktop.runtime.run", "networkx", "httpx", "litellm"} & set(loaded)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM to handle")
def test_a_signal_ends_the_window_and_leaves_its_run_to_resume(server):
    server.script = lambda call: Say("On and on", endless=True)
    options = ["--goal", "Name a number", "--model", "openai/scripted", "--base-url", server.url]
    with subprocess.Popen([sys.executable, "-c", PRESS_RUN, *options]) as window:
        try:
            while not server.calls and window.poll() is None:
                time.sleep(0.02)
            window.send_signal(signal.SIGTERM)
            assert window.wait(timeout=10) == 130
        finally:
            window.kill()
    [run] = history.runs()
    assert (run.status, run.interrupted) == ("paused", False)
