"""The window's launch and its longest stalls, each beside its baseline.

    python -m tests.benchmarks.window [ROUNDS]

Each measurement has a process of its own, on Qt's offscreen platform unless another is set.
Those with a target are the median of ROUNDS. Other jobs are measured once, most at two sizes.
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
from collections import defaultdict
from contextlib import contextmanager
from itertools import cycle, pairwise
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
def stalls(what):
    """Prints the longest gap between a timer's beats, then the most CPU in a gap, then totals."""
    from PySide6.QtCore import Qt, QTimer

    def beat():
        beats.append((1000 * time.perf_counter(), 1000 * time.process_time()))

    beats, timer = [], QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(beat)
    beat()
    timer.start()
    yield
    timer.stop()
    beat()
    clocks = list(zip(*beats, strict=True))
    longest = [max(after - before for before, after in pairwise(clock)) for clock in clocks]
    print(json.dumps([what, [*longest, *(clock[-1] - clock[0] for clock in clocks)]]))


def layered(size):
    return [
        {
            "title": f"Task {n}",
            "dependsOn": [f"Task {n - d}" for d in (25, 26)[: 1 + n % 2] if n >= d],
        }
        for n in range(size)
    ]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


async def load(main, tasks, worker=None):
    """Opens a plan. A `worker` stands in for the model."""
    from windag_desktop.plan.formats.files import plan_from

    main.controller.host.worker = worker
    await main.controller.forget()
    main.document.open(plan_from(tasks))
    await until(lambda: main.stage.canvas.picture.settled)
    await asyncio.sleep(0.3)


async def show(main, panel):
    main.views.turn_to(panel)
    await asyncio.sleep(0.25)


async def briefly(task, inputs):
    await asyncio.sleep(0.05)
    return "Done."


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
    with stalls(f"Baseline: {STREAMS} streams, litellm on the loop"):
        await asyncio.gather(*(stream() for _ in range(STREAMS)))


async def streaming(main):
    await load(main, [{"title": f"Task {n}"} for n in range(STREAMS)])
    with stalls(f"{STREAMS} tasks stream"):
        await main.launcher.run_plan()
    assert main.controller.state.counts["completed"] == STREAMS


async def opening(main):
    (path := Path(os.environ["WINDAG_HOME"], "large.json")).write_text(json.dumps(layered(NODES)))
    picture = main.stage.canvas.picture
    with stalls(f"{NODES:,} nodes open"):
        await main.files.open(path)
        await until(lambda: picture.settled and len(picture.diagram.cards) == NODES)
        await asyncio.sleep(0.3)


async def dragging(main):
    from PySide6.QtCore import QPoint, Qt
    from PySide6.QtTest import QTest

    await load(main, layered(300))
    main.setup.change(max_concurrency=10)
    running = asyncio.create_task(main.launcher.run_plan())
    await until(lambda: main.document.run and main.document.run.counts["running"] == 10)
    canvas, held = main.stage.canvas, list(main.document.tasks)[30]
    canvas.reveal(held)
    await asyncio.sleep(0.2)
    start = canvas.mapFromScene(canvas.picture.diagram.cards[held].rect.center())
    with stalls("A drag among 300 nodes while ten stream"):
        QTest.mousePress(canvas.viewport(), Qt.MouseButton.LeftButton, pos=start)
        for step in range(90):
            QTest.mouseMove(canvas.viewport(), end := start + QPoint(2 * step, step))
            await asyncio.sleep(1 / 60)
        QTest.mouseRelease(canvas.viewport(), Qt.MouseButton.LeftButton, pos=end)
        await asyncio.sleep(0.3)
    assert held in main.document.plan.layout
    main.controller.stop()
    await running


async def outputs(main):
    for megabytes in (0.5, 5):
        text = "A line of **output**, forty bytes long.\n" * int(megabytes * 25_000)
        await load(main, [{"title": "Long"}], lambda *_, text=text: asyncio.sleep(0, text))
        with stalls(f"An output of {megabytes} MB, in three panels"):
            await main.launcher.run_plan()
            main.document.select(main.document.tasks)
            for panel in (main.views.result, main.views.task, main.views.memory):
                await show(main, panel)
        assert len(main.views.task.output.text) >= len(text) - 1


async def diffs(main):
    from windag_desktop.tools.grants import Grant

    main.setup.change(allow=(Grant.SHELL,))
    for lines in (1000, 10_000):
        text = f"(f'value_{{n}} = compute({{n}}, None)  # A line' for n in range({lines}))"
        code = f"print(*{text}, sep=chr(10), file=open('{lines}.py', 'w'))"
        await load(main, [{"title": "Write", "command": f'"{sys.executable}" -c "{code}"'}])
        await show(main, main.views.task)
        await main.launcher.run_plan()
        with stalls(f"A diff of {lines:,} lines"):
            await show(main, main.views.changes)
            view = main.views.changes.diff
            await until(lambda view=view, lines=lines: len(view.rows) > lines)
            await scroll_through(view)


async def scroll_through(view):
    bar = view.verticalScrollBar()
    for step in range(1, 21):
        bar.setValue(bar.maximum() * step // 20)
        await asyncio.sleep(0.03)


async def three_tabs(main):
    from windag_desktop.ui.window.main_window import MainWindow

    window = main.page.window().findChild(MainWindow)
    for tab in (tabs := [main, window.new_tab(), window.new_tab()]):
        await load(tab, [{"title": f"Task {n}"} for n in range(STREAMS // 3 + 1)])
    for tab in tabs:
        window.turn_to(tab)
        await asyncio.sleep(0.2)
    with stalls(f"Three runs of {STREAMS // 3 + 1} tasks stream"):
        await asyncio.gather(*(tab.launcher.run_plan() for tab in tabs))
    with stalls("Another tab is turned to, and a new one opens"):
        for tab in tabs:
            window.turn_to(tab)
            await asyncio.sleep(0.2)
        window.new_tab()
        await asyncio.sleep(0.2)


async def pipelines(main):
    async def at_once(task, inputs):
        return "Done."

    steps = [{"title": "A"}, {"title": "B", "dependsOn": "A"}, {"title": "C", "dependsOn": "B"}]
    before = memory()
    for size in 1_000, 10_000:
        rows = [{"id": n, "text": f"Page {n} does not load."} for n in range(size)]
        await load(main, [{"title": "Each", "over": rows, "tasks": steps}], at_once)
        main.views.turn_to(main.views.table)
        with stalls(f"{size:,} rows of three steps run beside the Table"):
            await main.launcher.run_plan()
        assert main.controller.state.counts["completed"] == 4 * size + 1
        print(json.dumps([f"Then the window has, in MB, at {size:,}", [memory() - before]]))


def memory():
    import psutil

    return psutil.Process().memory_info().rss / 1e6


async def tables(main):
    rows = [{"id": n, "text": f"Page {n * 7919 % 20_000} does not load."} for n in range(20_000)]
    await load(main, [{"title": "Each", "over": rows}], lambda *_: asyncio.sleep(0, "Done."))
    await main.launcher.run_plan()
    await show(main, table := main.views.table)
    with stalls("A Table of 20,000 rows is scrolled, sorted, filtered"):
        await scroll_through(table.view)
        table.view.sortByColumn(
            1, table.view.horizontalHeader().sortIndicatorOrder().DescendingOrder
        )
        await until(lambda: table.model.items[0].index)
        table.filter.setText("page 77")
        await until(lambda: len(table.model.items) < 200)
        await asyncio.sleep(0.2)


async def conversations(main):
    from tests.runtime.words import turns, use
    from tests.scripted import Say, ScriptedServer

    for size in (100, 1000):
        calls = (
            Say(f"Now **step {n}**.", tools=use("glob", pattern=f"{n}").tools) for n in range(size)
        )
        with ScriptedServer(turns(*calls, "Done.")) as server:
            main.setup.change(base_url=server.url)
            await load(
                main, {"agents": [{"name": "a", "maxTurns": 2000}], "tasks": [{"title": "A"}]}
            )
            await main.launcher.run_plan()
        await asyncio.sleep(0.3)
        with stalls(f"A conversation of {size:,} turns is read"):
            main.views.read("a")
            (reader := main.views.reader).parts.setCurrentIndex(1)
            await until(lambda r=reader, size=size: len(r.conversation.turns) > 2 * size)
            await scroll_through(reader.conversation)
        main.views.close_over()


async def maps(main):
    for size in (100, 1000):
        items = list(map(str, range(size)))
        await load(main, [{"title": "Each", "type": "map", "over": items}], briefly)
        with stalls(f"A map of {size:,} items runs"):
            await main.launcher.run_plan()
        assert main.controller.state.root.result


async def large_runs(main):
    """The panels at the right and those below take turns, so that each shows while it runs."""
    for size in (500, 5000):
        await load(main, layered(size), briefly)
        panels = cycle(main.views.by_name.values())
        with stalls(f"{size:,} tasks run, with each panel in turn"):
            running = asyncio.create_task(main.launcher.run_plan())
            while not running.done():
                await show(main, next(panels))
        assert main.controller.state.counts["completed"] == size


async def files(main):
    """Every task writes two globs, and the Conflicts panel is opened."""
    from tests.benchmarks.growth import with_globs
    from windag_desktop.plan.formats.files import plan_from, save_plan

    picture, conflicts = main.stage.canvas.picture, main.views.conflicts
    for size in (500, 5000):
        path = Path(os.environ["WINDAG_HOME"], f"{size}.json")
        save_plan(plan_from(with_globs(size)), path)
        with stalls(f"{size:,} tasks with globs open"):
            await main.files.open(path)
            await until(lambda size=size: picture.settled and len(picture.diagram.cards) == size)
            await show(main, conflicts)
            await until(lambda size=size: len(conflicts.files.items) == 2 * size)
            await asyncio.sleep(0.3)
        main.document.apply("Edit the goal", main.document.plan.replace(goal="Edited"))
        with stalls(f"{size:,} tasks are saved"):
            await main.files.save()
        assert "Edited" in path.read_text()


async def long_runs(main):
    from tests.benchmarks.growth import paused_at_a_gate

    for size in (1_900, 19_000):
        run_id = await paused_at_a_gate(size)
        await load(main, [{"title": "Other"}], briefly)
        with stalls(f"A run of {5.5 * size:,.0f} events opens and resumes"):
            await main.controller.open(run_id)
            resuming = asyncio.create_task(main.launcher.resume())
            await until(lambda: main.controller.is_driving and main.stage.canvas.picture.settled)
            await asyncio.sleep(0.3)
        main.controller.stop()
        await resuming


async def histories(main):
    from PySide6.QtWidgets import QLineEdit

    from windag_desktop.plan.formats.files import plan_from
    from windag_desktop.runtime import history
    from windag_desktop.runtime.host import Host
    from windag_desktop.runtime.run import Run
    from windag_desktop.ui.dialogs.history import HistoryDialog

    host = Host(main.setup.models, worker=lambda *_: asyncio.sleep(0, "Done."))
    for size in (100, 1000):
        for n in range(len(history.runs()), size):
            run = await Run.new(plan_from([{"title": f"Job {n}"}]), main.setup.options, host, ())
            await run.drive()
            run.close()
        with stalls(f"A history of {size:,} runs opens and is searched"):
            (dialog := HistoryDialog(main.page, {})).show()
            await until(lambda rows=dialog.rows, size=size: len(rows.items) == size)
            dialog.findChild(QLineEdit).setText("Job 77")
            await until(lambda rows=dialog.rows: len(rows.items) < 50)
            await asyncio.sleep(0.1)
        dialog.close()


async def in_a_window(job, url):
    from windag_desktop.models.client import Models
    from windag_desktop.runtime.options import Options
    from windag_desktop.ui.application import share_the_interpreter
    from windag_desktop.ui.window.frame import Frame
    from windag_desktop.ui.window.main_window import MainWindow

    frame = Frame()
    share_the_interpreter(frame)
    frame.resize(1600, 940)
    frame.show()
    async with Models() as models:
        options = Options(model="openai/scripted", base_url=url, max_concurrency=STREAMS)
        main = MainWindow(frame, models, options).tab
        gc.freeze()
        if job in (streaming, opening, dragging, three_tabs):
            await models.warm()
        if job is not opening:
            await load(
                main,
                [{"title": "Warm up"}],
                None if job in (streaming, dragging, three_tabs) else briefly,
            )
            await main.launcher.run_plan()
        return await job(main)


JOBS = (litellm_on_the_loop, streaming, opening)
MORE_JOBS = (
    *(three_tabs, dragging, outputs, diffs, conversations, maps, pipelines, tables),
    *(large_runs, files, long_runs, histories),
)


def on_the_loop(job):
    from PySide6.QtWidgets import QApplication

    from windag_desktop.ui.qt.loop import new_loop
    from windag_desktop.ui.widgets import theme

    theme.install(QApplication([]))
    asyncio.set_event_loop(loop := new_loop())
    return loop.run_until_complete(job)


def measure_here(name, url):
    job = globals()[name]
    on_the_loop(job(url) if job is litellm_on_the_loop else in_a_window(job, url))
    sys.stdout.flush()
    os._exit(0)


def measured(job, url, rounds):
    """The medians of each line that a job prints."""
    lines = defaultdict(list)
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as home:
            command = [sys.executable, "-m", __spec__.name, job.__name__, url]
            printed = subprocess.check_output(command, env=os.environ | {"WINDAG_HOME": home})
        for what, figures in map(json.loads, printed.splitlines()):
            lines[what].append(figures)
    return {w: list(map(statistics.median, zip(*rows, strict=True))) for w, rows in lines.items()}


def main(rounds):
    from tests.scripted import Say, ScriptedServer

    pairs = [(ms_to_paint(BARE), ms_to_paint(OURS)) for _ in range(7)]
    bare, ours = (statistics.median(each) for each in zip(*pairs, strict=True))
    print(
        f"Launch to first paint: {ours:.0f} ms, bare {bare:.0f} ms: {ours / bare:.1f}× (target 3×)"
    )
    columns = ("longest stall", "most CPU in one", "all the time", "all the CPU")
    print(f"\n{'In milliseconds':48}" + "".join(f"{each:>17}" for each in columns))
    say = Say([f" word{number}" for number in range(CHUNKS)], chunk_delay=1 / CHUNKS_A_SECOND)
    baseline = None
    with ScriptedServer(lambda call: say) as server:
        for job in JOBS + MORE_JOBS:
            for what, figures in measured(job, server.url, rounds if job in JOBS else 1).items():
                baseline = baseline or figures[0]
                ratio = f"  1/{baseline / figures[0]:.1f} (target 1/20)" * (job in JOBS[1:])
                print(f"{what:48}" + "".join(f"{f:17,.0f}" for f in figures) + ratio, flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        measure_here(*sys.argv[1:])
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["QT_LOGGING_RULES"] = "*.warning=false"
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(WINDAG_HOME=home, PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring")
        main(rounds=int(sys.argv[1]) if sys.argv[1:] else 3)
