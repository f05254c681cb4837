"""The window's launch and its longest stalls, each beside its baseline.

    python -m tests.benchmarks.window [ROUNDS]

Each measurement has a process of its own, on Qt's offscreen platform unless another is set.
"""

import asyncio
import gc
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager, contextmanager
from itertools import pairwise
from pathlib import Path

STREAMS, CHUNKS, CHUNKS_A_SECOND, NODES = 50, 200, 100, 1000

_SAY_WHEN_PAINTED = """
import os, sys
from PySide6.QtWidgets import QApplication, QMainWindow

def painted(*_):
    print(flush=True)
    os._exit(0)
"""
BARE = f"""{_SAY_WHEN_PAINTED}
class Window(QMainWindow):
    paintEvent = painted

app = QApplication([])
(window := Window()).show()
app.exec()
"""
OURS = f"""{_SAY_WHEN_PAINTED}
from windag_desktop.cli.main import main
from windag_desktop.ui.window.frame import Frame

Frame.paintEvent = painted
main([])
"""


def ms_to_paint(code):
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        return 1000 * (time.perf_counter() - began)


@contextmanager
def stalls():
    """Prints the longest gap between the beats of a timer, and how long the block took."""
    from PySide6.QtCore import Qt, QTimer

    beats = [time.perf_counter()]
    timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start()
    yield
    timer.stop()
    beats.append(time.perf_counter())
    longest = max(after - before for before, after in pairwise(beats))
    print(json.dumps([1000 * longest, beats[-1] - beats[0]]))


async def litellm_on_the_loop(url):
    os.environ.update(
        LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION"
    )
    import litellm

    async def stream():
        messages = [{"role": "user", "content": "Go on."}]
        call = litellm.acompletion(
            "openai/scripted", messages, stream=True, api_base=url, api_key="-"
        )
        async for _ in await call:
            pass

    await stream()
    with stalls():
        await asyncio.gather(*(stream() for _ in range(STREAMS)))


async def streaming(url):
    from windag_desktop.plan.files import plan_from

    async with window(url) as bench:
        bench.document.open(plan_from([{"title": "Warm up"}]))
        await bench.launcher.run_plan()
        bench.document.open(plan_from([{"title": f"Task {n}"} for n in range(STREAMS)]))
        await bench.controller.forget()
        await asyncio.sleep(0.5)
        with stalls():
            await bench.launcher.run_plan()
        assert bench.controller.state.counts["completed"] == STREAMS


async def opening(url):
    tasks = [
        {
            "title": f"Task {n}",
            "dependsOn": [f"Task {n - d}" for d in (25, 26)[: 1 + n % 2] if n >= d],
        }
        for n in range(NODES)
    ]
    (path := Path(os.environ["WINDAG_HOME"], "large.json")).write_text(json.dumps(tasks))
    async with window(url) as bench:
        picture = bench.stage.canvas.picture
        with stalls():
            await bench.files.open(path)
            while not (picture.settled and len(picture.diagram.cards) == NODES):
                await asyncio.sleep(0.005)
            await asyncio.sleep(0.3)


@asynccontextmanager
async def window(url):
    from windag_desktop.models.client import Models
    from windag_desktop.runtime.options import Options
    from windag_desktop.ui.window.frame import Frame
    from windag_desktop.ui.window.workbench import Workbench

    frame = Frame()
    frame.resize(1600, 940)
    frame.show()
    async with Models() as models:
        options = Options(model="openai/scripted", base_url=url, max_concurrency=STREAMS)
        bench = Workbench(frame, models, options)
        gc.freeze()
        await models.warm()
        yield bench


def measure_here(name, url):
    from PySide6.QtWidgets import QApplication

    from windag_desktop.ui import application, theme

    theme.install(app := QApplication([]))
    asyncio.set_event_loop(loop := application.new_loop())
    if name != "litellm_on_the_loop":
        application.share_the_interpreter(app)
    loop.run_until_complete(globals()[name](url))
    sys.stdout.flush()
    os._exit(0)


def measured(name, url, rounds):
    command = [sys.executable, "-m", __spec__.name, name, url]
    results = [json.loads(subprocess.check_output(command)) for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*results, strict=True)]


def main(rounds):
    from tests.scripted import Say, ScriptedServer

    pairs = [(ms_to_paint(BARE), ms_to_paint(OURS)) for _ in range(7)]
    bare, ours = (statistics.median(each) for each in zip(*pairs, strict=True))
    print(
        f"Launch to first paint: {ours:.0f} ms, bare {bare:.0f} ms: {ours / bare:.1f}× (target 3×)"
    )
    say = Say([f" word{number}" for number in range(CHUNKS)], chunk_delay=1 / CHUNKS_A_SECOND)
    with ScriptedServer(lambda call: say) as server:
        baseline, seconds = measured("litellm_on_the_loop", server.url, rounds)
        print(f"Longest stall with litellm on the loop: {baseline:.0f} ms, done in {seconds:.1f} s")
        for name, what in (
            ("streaming", f"{STREAMS} tasks stream"),
            ("opening", f"{NODES:,} nodes open"),
        ):
            stall, seconds = measured(name, server.url, rounds)
            ratio = f"1/{baseline / stall:.1f} (target 1/20)"
            print(f"Longest stall while {what}: {stall:.0f} ms: {ratio}, done in {seconds:.1f} s")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        measure_here(*sys.argv[1:])
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["QT_LOGGING_RULES"] = "*.warning=false"
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(WINDAG_HOME=home, PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring")
        main(rounds=int(sys.argv[1]) if sys.argv[1:] else 3)
