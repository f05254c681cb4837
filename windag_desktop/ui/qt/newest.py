"""A look-up of which only the newest counts."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from PySide6.QtCore import QObject

from windag_desktop.ui.widgets.waiting import spawn


class Newest:
    """Runs one look-up at a time. Starting another cancels it, as does the end of its owner."""

    def __init__(self, owner: QObject) -> None:
        self._task: asyncio.Task[None] | None = None
        owner.destroyed.connect(lambda: self.cancel())

    def start(self, look_up: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self.cancel()
        self._task = spawn(look_up())

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()
