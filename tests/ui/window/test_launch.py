import os
import signal
import subprocess
import sys
import time

import pytest

from tests.scripted import Say
from windag_desktop import storage
from windag_desktop.runtime import history

PRESS_RUN = """
import sys
from windag_desktop.cli.main import main
from windag_desktop.ui.window.main_window import MainWindow

begin = MainWindow.begin

async def begin_and_run(bench, plan):
    await begin(bench, plan)
    bench.tab.run()

MainWindow.begin = begin_and_run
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


SEND_FILES = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication
from windag_desktop.cli.main import main
from windag_desktop.ui.window.frame import Frame

files, show = sys.argv[1:], Frame.show

def send_next(frame):
    if files:
        QApplication.postEvent(QApplication.instance(), QFileOpenEvent(files.pop(0)))
    else:
        QTimer.singleShot(0, frame.close)

def show_and_send(frame):
    show(frame)
    frame.windowTitleChanged.connect(
        lambda title: title.startswith("Untitled") or (print(title.split()[0]), send_next(frame))
    )
    send_next(frame)

Frame.show = show_and_send
sys.exit(main([]))
"""


def test_files_that_macos_sends_are_opened_during_launch_and_after(tmp_path):
    files = [tmp_path / "first.windag", tmp_path / "second.windag"]
    for file in files:
        file.write_text("tasks: [{title: A}]")
    titles = subprocess.check_output([sys.executable, "-c", SEND_FILES, *files], timeout=60)
    assert titles.split() == [b"first", b"second"]


READ_AND_QUIT = """
import sys
from PySide6.QtCore import QTimer
from windag_desktop.cli.main import main
from windag_desktop.ui.widgets.waiting import Question

Question.open = lambda question: (print(question.text), QTimer.singleShot(0, question.accept))
sys.exit(main([]))
"""


def test_a_window_that_cannot_start_says_why():
    (storage.folder("config") / "models.json").write_text("{")
    ended = subprocess.run([sys.executable, "-c", READ_AND_QUIT], capture_output=True, timeout=60)
    assert ended.returncode == 2 and b"models.json" in ended.stdout
