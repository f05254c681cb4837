"""Opens the window: its outline first, and all that is slow to import only after that."""

import asyncio
import gc
import logging
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication

from windag_desktop.errors import WindagError
from windag_desktop.ui import theme
from windag_desktop.ui.loop import new_loop
from windag_desktop.ui.window.frame import Frame

if TYPE_CHECKING:
    from windag_desktop.ui.window.workbench import Workbench

_INTERRUPTED = 130
_SECONDS_TO_PAINT = 1.0
_SECONDS_TO_END = 0.7


def launch(plan_path: Path | None, goal: str | None, options: dict[str, Any]) -> int:
    app = QApplication(["windag"])
    app.setApplicationName("WinDAG")
    app.setQuitOnLastWindowClosed(False)
    theme.install(app)
    frame = Frame()
    frame.top_bar.goal.setText(goal or "")
    frame.show()
    loop = new_loop()
    asyncio.set_event_loop(loop)
    share_the_interpreter(app)
    try:
        return loop.run_until_complete(_serve(frame, plan_path, options))
    finally:
        frame.hide()


def share_the_interpreter(owner: QObject) -> None:
    """Keep other threads from stalling the window, or from destroying its objects.

    Python collects garbage on whichever thread allocates, and Qt's objects must end on their own,
    so a timer collects instead. It also lets signal handlers run while Qt waits for events.
    """
    sys.setswitchinterval(0.0005)  # Each call into Qt may have to win the interpreter back.
    young, middle, old = gc.get_threshold()

    def collect() -> None:
        counts = gc.get_count()
        if counts[0] > young:
            gc.collect(0 if counts[1] < middle else 1 if counts[2] < 10 * old else 2)

    gc.set_threshold(0)
    beat = QTimer(owner, interval=100)
    beat.timeout.connect(collect)
    beat.start()


async def _serve(frame: Frame, plan_path: Path | None, options: dict[str, Any]) -> int:
    interrupted = _on_signal()
    with suppress(TimeoutError):  # A window that opens minimised is not painted.
        await asyncio.wait_for(frame.painted.wait(), _SECONDS_TO_PAINT)
    await asyncio.to_thread(import_module, "windag_desktop.runtime.run")

    from windag_desktop import logbook
    from windag_desktop.models.client import Models
    from windag_desktop.runtime.options import Options
    from windag_desktop.ui.dialogs.waiting import spawn
    from windag_desktop.ui.window.workbench import Workbench

    logbook.start()
    async with Models() as models:
        bench = Workbench(frame, models, Options.of(**options))
        report_faults(bench)
        gc.freeze()  # What has been loaded stays, so no collection need look at it again.
        starting = spawn(bench.begin(plan_path)), spawn(models.warm())
        endings = [asyncio.create_task(event.wait()) for event in (frame.dismissed, interrupted)]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        for task in (*starting, *endings):
            task.cancel()
        if not frame.dismissed.is_set():
            await asyncio.wait([spawn(bench.close(ask=False))], timeout=_SECONDS_TO_END)
    return _INTERRUPTED if interrupted.is_set() else 0


def _on_signal() -> asyncio.Event:
    came, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(came.set))
    return came


def report_faults(bench: "Workbench") -> None:
    """Log and show what nothing has caught, and keep the draft in case worse follows."""
    from windag_desktop import logbook
    from windag_desktop.models.redaction import redact

    def report(error: BaseException) -> None:
        if isinstance(error, WindagError):
            bench.notices.error(str(error))
            return
        logging.getLogger(__name__).error("Uncaught", exc_info=error)
        with suppress(WindagError):
            bench.files.keep_draft()
        bench.notices.error(
            redact(f"A fault in WinDAG: {error!r}. Your plan is kept. ")
            + f"Please report it, with {logbook.path()}."
        )

    def from_loop(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if error := context.get("exception"):
            report(error)
        else:
            logging.getLogger(__name__).warning(context["message"])

    sys.excepthook = lambda kind, error, trace: report(error)
    asyncio.get_running_loop().set_exception_handler(from_loop)
