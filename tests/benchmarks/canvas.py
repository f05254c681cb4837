"""The canvas beside NodeGraphQt: building, repainting and memory; then edits to large plans.

    python -m tests.benchmarks.canvas

Each side has a process of its own, an offscreen view of 1600 by 1000 and the same graph, with its
nodes in the same places. Times are CPU time, all threads together; stalls are wall time.
At 1,000 nodes the sides take five turns each, and the medians count.
"Repaint" lets each side use its caches. "Redraw" empties them first: NodeGraphQt's pixmaps, and our
pictures, words and shaped text. Our memory is that of the whole window, with the plan open in it.
"""

import asyncio
import math
import multiprocessing
import os
import random
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise

import psutil

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["QT_LOGGING_RULES"] = "*.warning=false"

from PySide6.QtCore import QPoint, QPointF, QRectF, QTimer
from PySide6.QtGui import QPixmapCache
from PySide6.QtWidgets import QApplication

from tests.benchmarks import window

WIDTH, HEIGHT, PITCH_X, PITCH_Y = 1600, 1000, 260, 110
TARGETS = {
    ("build ms", 1000): 1 / 10,
    ("build ms", 5000): 1 / 10,
    ("repaint at 100% ms", 1000): 1 / 3,
    ("redraw at 100% ms", 1000): 1 / 3,
    ("repaint at fit ms", 5000): 1 / 10,
    ("memory MB", 5000): 1 / 3,
}


def graph(size):
    """A square of nodes, with one and a half edges a node, each to a node nearby on its left."""
    rng, side = random.Random(size), math.isqrt(size - 1) + 1
    needs = [set() for _ in range(size)]
    targets = list(range(side, size))
    for node in targets + rng.choices(targets, k=size * 3 // 2 - len(targets)):
        column, row = divmod(node, side)
        back = rng.choices((1, 2, 3), (18, 1, 1))[0]
        near = range(max(row - 3, 0), min(row + 4, side))
        free = sorted({max(column - back, 0) * side + each for each in near} - needs[node])
        needs[node].update(rng.sample(free, min(len(free), 1)))
    return [(n // side * PITCH_X, n % side * PITCH_Y) for n in range(size)], needs


def cpu_ms(action):
    start = time.process_time()
    action()
    for _ in range(3):
        QApplication.processEvents()
    return (time.process_time() - start) * 1000


def painting(view, points, look, pan, forget):
    whole = QRectF(0, 0, max(x for x, _ in points) + PITCH_X, max(y for _, y in points) + PITCH_Y)
    results = {}
    for name, scale in (("100%", 1), ("fit", max(whole.width() / WIDTH, whole.height() / HEIGHT))):
        rect = QRectF(0, 0, WIDTH * scale, HEIGHT * scale)
        rect.moveCenter(whole.center())
        cpu_ms(lambda rect=rect: look(rect))
        for what, action, times in (
            ("repaint", view.viewport().update, 11),
            ("pan", lambda: pan(12, 7), 7),
            ("redraw", lambda: (forget(), view.viewport().update()), 7),
        ):
            results[f"{what} at {name} ms"] = statistics.median(
                cpu_ms(action) for _ in range(times)
            )
    return results


def memory():
    return {"memory MB": psutil.Process().memory_info().rss / 2**20}


def peer(size):
    app = QApplication([])
    import NodeGraphQt

    class Task(NodeGraphQt.BaseNode):
        __identifier__ = "benchmark"

        def __init__(self):
            super().__init__()
            self.add_input("in", multi_input=True)
            self.add_output("out")

    QPixmapCache.setCacheLimit(256 * 1024)
    editor = peer.kept = NodeGraphQt.NodeGraph()  # Taking it apart would take longer than all else.
    editor.register_node(Task)
    view = editor.viewer()
    view.resize(WIDTH, HEIGHT)
    view.show()
    app.processEvents()
    points, needs = graph(size)

    start = time.process_time()
    options = {"selected": False, "push_undo": False}
    nodes = [
        editor.create_node("benchmark.Task", name=f"Task {n}", pos=point, **options)
        for n, point in enumerate(points)
    ]
    for node, sources in zip(nodes, needs, strict=True):
        for source in sources:
            nodes[source].output(0).connect_to(node.input(0), push_undo=False, emit_signal=False)
    built = {"build ms": (time.process_time() - start) * 1000}

    def look(rect):
        view.set_scene_rect(list(rect.getRect()))

    def pan(dx, dy):
        view._set_viewer_pan(dx / view.transform().m11(), dy / view.transform().m11())

    return built | painting(view, points, look, pan, QPixmapCache.clear) | memory()


def plans(size):
    """The graph with its cards still to be laid out, and with them in the peer's places."""
    from windag_desktop.plan.editing import edits
    from windag_desktop.plan.formats.files import parse_plan

    points, needs = graph(size)
    plan = parse_plan(
        [
            {
                "id": f"t{n}",
                "title": f"Task {n}",
                "description": f"Gather {n} facts that the memo needs.",
                "assignee": "researcher",
                "dependsOn": [f"t{source}" for source in sources],
            }
            for n, sources in enumerate(needs)
        ]
    )
    return plan, edits.move(plan, {f"t{n}": point for n, point in enumerate(points)}), points


def open_canvas(size):
    from windag_desktop.ui.canvas.view import Canvas
    from windag_desktop.ui.document import Document
    from windag_desktop.ui.widgets import theme

    theme.install(QApplication([]))
    plan, placed, points = plans(size)
    canvas = Canvas(Document(plan.replace(tasks=plan.tasks[:3])))  # Libraries and fonts load now.
    canvas.resize(WIDTH, HEIGHT)
    canvas.show()
    QApplication.processEvents()
    return canvas, plan, placed, points


def ours(size):
    from windag_desktop.ui.canvas import card_painter, drawing

    canvas, _, placed, points = open_canvas(size)
    start = time.process_time()
    canvas.document.open(placed)
    canvas.picture.settle()
    built = {"build ms": (time.process_time() - start) * 1000}

    def look(rect):
        canvas.zoom_to(WIDTH / rect.width())
        canvas.centerOn(rect.center())

    def pan(dx, dy):
        canvas.pan(QPoint(dx, dy))

    def forget():
        for cache in (card_painter._stamps, drawing._fitted, drawing.broken, drawing.width_of):
            cache.cache_clear()
        canvas.picture.redraw_all()

    return built | painting(canvas, points, look, pan, forget)


def whole_window(size):
    async def look_around(bench):
        canvas = bench.stage.canvas
        bench.document.open(plans(size)[1])
        await window.until(lambda: canvas.picture.settled)
        for look in (partial(canvas.zoom_to, 1), canvas.fit):
            look()
            await asyncio.sleep(0.5)
        return memory()

    with tempfile.TemporaryDirectory() as home:
        os.environ["WINDAG_HOME"] = home
        return window.on_the_loop(window.in_a_window(look_around, None))


def edits_of(size):
    """For each edit: the CPU until it is on screen, and the longest that the window is deaf."""
    from windag_desktop.plan.editing.edits import update
    from windag_desktop.ui.application import share_the_interpreter

    canvas, plan, _, _ = open_canvas(size)
    document, app = canvas.document, QApplication.instance()
    share_the_interpreter(app)

    def measure(action):
        beats, start = [time.perf_counter()], time.process_time()

        def beat():
            beats.append(time.perf_counter())
            if len(beats) == 2:
                action()
            elif canvas.picture.settled and not canvas.editor.clipboard.busy:
                quiet.append(None)
                if len(quiet) > 20:
                    app.exit()

        quiet, timer = [], QTimer(interval=1)
        timer.timeout.connect(beat)
        timer.start()
        app.exec()
        timer.stop()
        stall = max(b - a for a, b in pairwise(beats))
        return (time.process_time() - start) * 1000, stall * 1000

    def copy_all():
        document.select(document.tasks)
        canvas.editor.copy()

    steps = {
        "open and lay out": lambda: document.open(plan),
        "type a letter": lambda: document.apply("Type", update(document.plan, "t0", title="T")),
        "move a card": lambda: canvas.editor.move({"t0": QPointF(-400, 0)}),
        "copy all": copy_all,
        "paste all": lambda: canvas.editor.paste(QPointF(0, 20_000)),
        "undo": document.undo,
        "tidy": canvas.tidy,
    }
    return {name: measure(action) for name, action in steps.items()}


def apart(function, size):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, size).result()


def medians(rounds):
    return {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}


def main():
    for size, rounds in ((1000, 5), (5000, 1)):
        pairs = [(apart(ours, size), apart(peer, size)) for _ in range(rounds)]
        mine, theirs = map(medians, zip(*pairs, strict=True))
        mine |= apart(whole_window, size)
        print(f"\n{size:,} nodes{'WinDAG':>20}{'NodeGraphQt':>13}{'ratio':>8}{'target':>8}")
        for name, value in mine.items():
            target = f"{TARGETS[name, size]:.2f}" if (name, size) in TARGETS else ""
            print(
                f"{name:22}{value:9.1f}{theirs[name]:13.1f}{value / theirs[name]:8.2f}{target:>8}"
            )
        print(f"{'CPU ms':>31}{'stall ms':>13}")
        for name, (cpu, stall) in apart(edits_of, size).items():
            print(f"{name:22}{cpu:9.0f}{stall:13.0f}")


if __name__ == "__main__":
    main()
