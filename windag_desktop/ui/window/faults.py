"""What nothing has caught is logged and shown, and the draft is kept in case worse follows."""

import asyncio
import logging
import math
import sys
import threading
import time
import traceback
from contextlib import suppress
from functools import partial
from typing import Any

from windag_desktop import logbook
from windag_desktop.errors import WindagError
from windag_desktop.secrets.redaction import redact
from windag_desktop.ui.widgets.waiting import show_file
from windag_desktop.ui.window.main_window import MainWindow
from windag_desktop.ui.window.notices import Topic

_SECONDS_BETWEEN_REPEATS = 5.0
"""Showing a fault repaints the window, so one in a paint would otherwise come round for ever."""

_log = logging.getLogger(__name__)


def report_faults(main: MainWindow) -> None:
    """From now on, whether it is in a slot, a paint, a coroutine, a thread or a finaliser."""
    loop = asyncio.get_running_loop()
    reported_at: dict[str, float] = {}

    def report(error: BaseException | None) -> None:
        """It shows nothing itself, since no widget may be made on a thread or during a paint."""
        if isinstance(error, WindagError):
            loop.call_soon_threadsafe(main.tab.notices.error, str(error))
        elif error:
            place, now = repr(traceback.extract_tb(error.__traceback__)[-1:]), time.monotonic()
            if now - reported_at.get(place, -math.inf) > _SECONDS_BETWEEN_REPEATS:
                reported_at[place] = now
                loop.call_soon_threadsafe(show, logged(error))

    def show(words: str) -> None:
        with suppress(WindagError):
            main.keep_drafts()
        offers = {"Show the log": partial(show_file, logbook.path())}
        main.tab.notices.show(Topic.FAULT, f"{words} Your plans are kept.", "red", offers)

    def from_loop(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if error := context.get("exception"):
            report(error)
        else:
            _log.warning(context["message"])

    sys.excepthook = lambda kind, error, trace: report(error)
    sys.unraisablehook = lambda raised: report(raised.exc_value)
    threading.excepthook = lambda raised: report(raised.exc_value)
    loop.set_exception_handler(from_loop)


def logged(error: BaseException) -> str:
    """Log a fault, and give the words for it."""
    _log.error("Uncaught", exc_info=error)
    return f"A fault in WinDAG: {redact(repr(error))}. Please report it, with {logbook.path()}."
