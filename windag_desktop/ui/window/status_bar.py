"""Progress on the left; time, tokens, cost and budget on the right."""

import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from windag_desktop.app.wording import ENDINGS, counted, joined
from windag_desktop.engine.enums import DONE
from windag_desktop.engine.state import RunState
from windag_desktop.models.calls import Progress
from windag_desktop.runtime import figures
from windag_desktop.ui.control.controller import Activity, Controller
from windag_desktop.ui.control.forecast import Forecast
from windag_desktop.ui.document import WHOLE_PLAN
from windag_desktop.ui.widgets.parts import STRETCH, Elided, row

_STEPS = 1000


class StatusBar(QWidget):
    """A run's progress, time, tokens, cost and budget."""

    def __init__(self, controller: Controller, forecast: Forecast) -> None:
        super().__init__()
        self._controller, self._forecast = controller, forecast
        self._preparing: Progress | None = None
        self.bar = QProgressBar(maximum=_STEPS, textVisible=False)
        self.bar.setAccessibleName("Progress")
        self.bar.setFixedWidth(120)
        self.progress, self.spend = Elided(tone="muted"), Elided(tone="muted")
        row(self.bar, self.progress, STRETCH, self.spend, on=self).setContentsMargins(16, 5, 16, 5)
        self._clock = QTimer(self, interval=1000)
        self._clock.timeout.connect(self._refresh)
        controller.progressed.connect(self._refresh)
        controller.feed.prepared.connect(self._prepare)
        for ready in (controller.feed.wrote, controller.changed):
            ready.connect(self._prepared)
        controller.document.changed.connect(self._refresh)
        controller.document.problems_changed.connect(self._refresh)
        forecast.changed.connect(self._refresh)
        self._refresh()

    def _prepare(self, progress: Progress) -> None:
        self._preparing = progress
        self._refresh()

    def _prepared(self) -> None:
        if self._preparing:
            self._preparing = None
            self._refresh()

    def _refresh(self) -> None:
        state, activity = self._controller.document.run, self._controller.activity
        if not activity:
            self._clock.stop()
        elif not self._clock.isActive():
            self._clock.start()
        done = total = 0
        if step := self._preparing:
            done, total = step.done, step.total or 0
            text = joined(step.what, f"{done / 1e6:,.0f} of {total / 1e6:,.0f} MB" if total else "")
        elif activity is Activity.PLANNING:
            text = "Planning…"
        elif state:
            done, total = sum(state.counts[status] for status in DONE), state.counts.total()
            pausing = "Pausing once the calls in flight finish" if activity and state.halt else ""
            asking = int(self._controller.document.asking is not None)
            text = joined(ENDINGS.get(state.status, pausing), figures.progress(state, asking))
        else:
            text = "Starting…" if activity else self._about_draft()
        self.bar.setVisible(bool(total))
        self.bar.setValue(_STEPS * done // (total or 1))
        self.progress.setText(text)
        self.spend.setText(self._spent(state) if state else self._forecast.estimate)

    def _about_draft(self) -> str:
        document, stale = self._controller.document, self._forecast.stale
        problems = sum(map(len, document.problems.values()))
        return joined(
            counted(len(document.tasks), "task") if document.tasks else "Ready",
            f"{len(stale):,} to run again" if stale else "",
            counted(problems, "problem") if problems else "",
            *document.problems.get(WHOLE_PLAN, ())[:1],
        )

    def _spent(self, state: RunState) -> str:
        spend, budget = state.spend, state.budget
        seconds = state.seconds + (time.time() - state.now if self._controller.is_driving else 0)
        if not spend.calls:
            return figures.duration(seconds)
        limits = (budget.tokens, budget.unpriced_tokens if spend.unpriced_tokens else None)
        most = min(filter(None, limits), default=None)
        tokens = f"{spend.tokens:,}{f' of {most:,}' if most else ''} tokens"
        of = f" of {figures.money(budget.cost)}" if spend.priced and budget.cost else ""
        return joined(figures.duration(seconds), tokens, figures.price(spend) + of)
