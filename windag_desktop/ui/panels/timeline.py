"""Attempts along a time axis, the critical path, and a slider through a past run."""

import asyncio
import time

from PySide6.QtCore import QLineF, QRectF, Qt, QTimer
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QSlider

from windag_desktop.app.wording import joined
from windag_desktop.engine.state import Node, RunState
from windag_desktop.runtime import figures, history, timeline
from windag_desktop.ui.canvas import drawing
from windag_desktop.ui.canvas.card_content import short_title
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.displays.rows import Row, Rows
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.qt.background import Newest
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import Elided, column, row

_TITLES = 200
_STEPS = 1000


class Lanes(Rows[Node]):
    """A row for each task. Those on the critical path are bright."""

    def __init__(self) -> None:
        super().__init__("Attempts", self._in_words, 24)
        self.critical: set[Node] = set()
        self.start = self.end = self.playhead = 0.0

    def paint_row(self, painter: QPainter, rect: QRectF, number: int) -> None:
        node, middle = self.items[number], rect.center().y()
        is_critical = node in self.critical or node.parent is None
        indent = 8 + 12 * max(node.level - 1, 0)
        style, tone = ((12, 500), "text") if is_critical else ((12, 400), "muted")
        drawing.write(painter, _title(node), indent, middle, _TITLES - indent - 8, style, tone)
        scale = (rect.width() - _TITLES - 12) / max(self.end - self.start, 1e-3)

        def x(at: float) -> float:
            return _TITLES + (at - self.start) * scale

        painter.setPen(Qt.PenStyle.NoPen)
        for bar in timeline.bars(node):
            width = x(bar.end or self.end) - x(bar.start)
            painter.setBrush(
                theme.colour(theme.STATUS[bar.status].tone, 0.9 if is_critical else 0.45)
            )
            painter.drawRoundedRect(QRectF(x(bar.start), middle - 6, max(width - 1, 2), 12), 3, 3)
        painter.setPen(drawing.pen("accent", 1.5))
        painter.drawLine(QLineF(x(self.playhead), rect.top(), x(self.playhead), rect.bottom()))

    def _in_words(self, node: Node) -> Row:
        spans = (
            f"{bar.status} {figures.duration((bar.end or self.end) - bar.start)}"
            for bar in timeline.bars(node)
        )
        aside = "On the critical path" if node in self.critical else ""
        return Row(_title(node), detail=joined(*spans), aside=aside)


class TimelinePanel(Panel):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Timeline")
        self.lanes = Lanes()
        self.lanes.picked.connect(lambda node: self.reveal(node.id))
        self.slider = QSlider(Qt.Orientation.Horizontal, maximum=_STEPS, value=_STEPS)
        self.slider.setSingleStep(_STEPS // 100)
        self.slider.setPageStep(_STEPS // 10)
        self.slider.setAccessibleName("Moment of the run")
        self.slider.valueChanged.connect(self._scrub)
        self._moment = Elided(tone="muted")
        self._moment.setFixedWidth(_TITLES - 22)
        foot = row(self._moment, self.slider)
        foot.setContentsMargins(8, 0, 4, 0)
        column(self.lanes, foot, on=self.body, gap=2).setContentsMargins(8, 4, 8, 6)
        self._loading = Newest(self)
        self._is_loading = False
        self._tick = QTimer(self, singleShot=True, interval=250)
        self._tick.timeout.connect(self.expire)
        controller.changed.connect(self._return_to_now)

    def refresh(self) -> str | None:
        if not (latest := self.controller.latest):
            return "When each task ran appears here."
        state, lanes, is_live = latest.state, self.lanes, self.controller.is_driving
        nodes = (state.root, *state.root.descendants(replaced=True))
        lanes.show_items([node for node in nodes if _has_lane(node)])
        lanes.follow(self.document, lambda node: [node.id])
        lanes.critical = timeline.critical_path(state)
        lanes.start, lanes.end = state.started_at, time.time() if is_live else state.now
        lanes.playhead = lanes.end if is_live else self._time(state)
        self.slider.setVisible(not self.controller.activity)
        self._moment.setVisible(not self.controller.activity)
        elapsed, whole = lanes.playhead - lanes.start, lanes.end - lanes.start
        self._moment.setText(f"At {figures.duration(elapsed)} of {figures.duration(whole)}")
        if is_live:
            self._tick.start()
        return None

    def _time(self, state: RunState) -> float:
        return state.started_at + (state.now - state.started_at) * self.slider.value() / _STEPS

    def _return_to_now(self) -> None:
        if self.slider.value() < _STEPS:
            self._loading.cancel()
            self._is_loading = False
            self.slider.blockSignals(True)
            self.slider.setValue(_STEPS)
            self.slider.blockSignals(False)

    def _scrub(self) -> None:
        self.expire()
        if not self._is_loading:
            self._is_loading = True
            self._loading.start(self._catch_up_with_slider)

    async def _catch_up_with_slider(self) -> None:
        """One moment is read at a time, however fast the slider moves."""
        shown = None
        try:
            while (latest := self.controller.latest) and shown != (shown := self.slider.value()):
                until = self._time(latest.state)
                past = await asyncio.to_thread(history.load, latest.id, until)
                self.controller.show_moment(past if self.slider.value() < _STEPS else None)
        finally:
            self._is_loading = False


def _title(node: Node) -> str:
    return short_title(node) if node.parent else "Plan and answer"


def _has_lane(node: Node) -> bool:
    return bool(node.attempts or node.waits or (node.parent and node.children))
