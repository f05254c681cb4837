"""Says what a run of the draft would do again, and what it might take, before anything is spent."""

import asyncio

from PySide6.QtCore import QObject, QTimer, Signal

from windag_desktop.engine.state import RunState
from windag_desktop.plan.model import Plan
from windag_desktop.runtime import fingerprints, history
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.qt.background import Newest


class Forecast(QObject):
    """Which tasks of the draft would run again, and what that might take."""

    changed = Signal()

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._controller, self._document = controller, controller.document
        self.stale: set[str] | None = None
        """None while there is no earlier run to compare with."""
        self.estimate = ""
        self._look_up = Newest(self)
        self._typing = QTimer(self, singleShot=True, interval=120)
        self._typing.timeout.connect(lambda: self._look_up.start(self._refresh))
        self._document.changed.connect(self._expire)
        controller.changed.connect(self._expire)

    def _expire(self) -> None:
        self._look_up.cancel()
        if self._document.run is None:
            self._typing.start()
        else:
            self._typing.stop()
            if self.stale is not None or self.estimate:
                self.stale, self.estimate = None, ""
                self.changed.emit()

    async def _refresh(self) -> None:
        plan, earlier = self._document.draft, self._controller.earlier
        if plan.tasks and not self._document.problems:
            state = earlier.state if earlier else None
            self.stale, self.estimate = await asyncio.to_thread(_forecast, plan, state)
        else:
            self.stale, self.estimate = None, ""
        self.changed.emit()


def _forecast(plan: Plan, earlier: RunState | None) -> tuple[set[str] | None, str]:
    stale = fingerprints.stale(plan, earlier) if earlier else None
    return stale, str(history.estimate(plan) or "")
