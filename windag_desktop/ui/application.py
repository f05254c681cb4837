"""Opens the window: its outline first, and all that is slow to import only after that."""

import asyncio
import gc
import signal
import sys
from collections.abc import Coroutine
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from windag_desktop.errors import WindagError
from windag_desktop.ui.qt.loop import new_loop
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.window.frame import Frame, preferences

if TYPE_CHECKING:
    from windag_desktop.ui.window.main_window import MainWindow

_INTERRUPTED = 130
_SECONDS_TO_PAINT = 1.0
_SECONDS_TO_END = 0.7


class _Application(QApplication):
    def __init__(self) -> None:
        self.sent: asyncio.Queue[Path] = asyncio.Queue()
        """Files to open. macOS sends them as events, at launch too, and not as arguments."""
        super().__init__(["windag"])

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self.sent.put_nowait(Path(event.file()))
            return True
        return super().event(event)


def launch(plan_path: Path | None, goal: str | None, options: dict[str, Any]) -> int:
    app = _Application()
    app.setApplicationName("WinDAG")
    app.setQuitOnLastWindowClosed(False)
    theme.install(app, str(preferences().value("theme", "")))
    frame = Frame()
    frame.first_page.top_bar.goal.setText(goal or "")
    frame.show()
    loop = new_loop()
    asyncio.set_event_loop(loop)
    share_the_interpreter(app)
    try:
        return loop.run_until_complete(_serve(frame, plan_path, app.sent, options))
    finally:
        frame.hide()


def share_the_interpreter(owner: QObject) -> None:
    """Keep other threads from stalling the window, or from destroying its objects.

    Python collects garbage on whichever thread allocates, and Qt's objects must end on their own,
    so a timer collects instead. It also lets signal handlers run while Qt waits for events.
    """
    sys.setswitchinterval(0.0005)  # Each call into Qt may have to win the interpreter back.

    def collect() -> None:
        objects, young_rounds, middle_rounds = gc.get_count()
        if objects > 700:  # As Python would, but with a tenth as many full collections.
            gc.collect(0 if young_rounds < 10 else 1 if middle_rounds < 100 else 2)

    gc.set_threshold(0)
    beat = QTimer(owner, interval=100)
    beat.timeout.connect(collect)
    beat.start()


async def _serve(
    frame: Frame, plan_path: Path | None, sent: asyncio.Queue[Path], given: dict[str, Any]
) -> int:
    interrupted = _on_signal()
    with suppress(TimeoutError):  # A window that opens minimised is not painted.
        await asyncio.wait_for(frame.painted.wait(), _SECONDS_TO_PAINT)
    await asyncio.to_thread(import_module, "windag_desktop.app.session")

    from windag_desktop import logbook
    from windag_desktop.models.client import Models
    from windag_desktop.runtime.options import Options
    from windag_desktop.ui.widgets.waiting import Question, answer_of, spawn
    from windag_desktop.ui.window import faults
    from windag_desktop.ui.window.main_window import MainWindow

    logbook.start()
    options = Options.of(**given)
    options.folder()  # What is wrong with an option is told at the terminal where it was typed.
    try:
        models = Models()
        main = MainWindow(frame, models, options)
    except Exception as error:  # Started from an icon, the window would vanish without a word.
        words = str(error) if isinstance(error, WindagError) else faults.logged(error)
        question = Question(frame, "WinDAG cannot start", words, ["Quit"])
        await _first_of(answer_of(question), interrupted.wait())
        raise
    async with models:
        faults.report_faults(main)
        gc.freeze()  # What has been loaded stays, so no collection need look at it again.
        starting = spawn(_open(main, plan_path, sent)), spawn(models.warm())
        await _first_of(frame.dismissed.wait(), interrupted.wait())
        for task in starting:
            task.cancel()
        if not frame.dismissed.is_set():
            await asyncio.wait([spawn(main.close(ask=False))], timeout=_SECONDS_TO_END)
    return _INTERRUPTED if interrupted.is_set() else 0


async def _open(main: "MainWindow", plan_path: Path | None, sent: asyncio.Queue[Path]) -> None:
    from windag_desktop.ui.widgets.waiting import spawn

    await asyncio.wait([spawn(main.begin(plan_path))])
    while True:  # Each is spawned, so that one which fails does not keep out the next.
        await asyncio.wait([spawn(main.open_plan(await sent.get()))])


async def _first_of(*waits: Coroutine[Any, Any, object]) -> None:
    tasks = [asyncio.create_task(each) for each in waits]
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in tasks:
        task.cancel()


def _on_signal() -> asyncio.Event:
    came, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(came.set))
    return came
