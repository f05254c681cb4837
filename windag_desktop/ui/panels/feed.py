"""What is happening in a run: the latest first."""

from itertools import islice

from windag_desktop.agents.status_lines import read_closing
from windag_desktop.app.transcript import latest_call
from windag_desktop.engine.enums import Status
from windag_desktop.engine.state import Node, RunState
from windag_desktop.runtime import figures
from windag_desktop.runtime.result import seconds_of
from windag_desktop.ui.canvas import card_content
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.control.feed import at_a_glance
from windag_desktop.ui.displays.rows import TWO_LINES, Row, Rows
from windag_desktop.ui.qt.time_slices import timer_for
from windag_desktop.ui.widgets import theme

_MOST_LISTED = 200
_AFTER_THE_CANVAS = 150
"""Milliseconds. Painting both in one frame would be twice the stall."""


class RunFeed(Rows[Node]):
    """The tasks that wait, those that work, and then those that have ended."""

    def __init__(self, controller: Controller) -> None:
        super().__init__("What is happening", lambda node: row_of(node, controller), TWO_LINES)
        repaint = timer_for(self, self.viewport().update)
        controller.feed.wrote.connect(
            lambda: repaint.isActive() or repaint.start(_AFTER_THE_CANVAS)
        )

    def show_run(self, state: RunState) -> None:
        ended = [each for each in state.attempts[-_MOST_LISTED:] if each.ended_at]
        ended.sort(key=lambda attempt: -(attempt.ended_at or 0))
        attempts = (*reversed(state.active.values()), *ended)
        nodes = (*islice(state.requests.values(), _MOST_LISTED), *(a.node for a in attempts))
        self.show_items([node for node in dict.fromkeys(nodes) if node.parent or node.active])


def row_of(node: Node, controller: Controller) -> Row:
    """A task of a run, with what it last did."""
    stream = controller.feed.last_line(node.active) if node.active else ""
    face = card_content.face_in(controller.document, node, stream)
    detail = face.detail
    if node.result and node.result.output and face.state is not card_content.UNDONE:
        detail = at_a_glance(read_closing(node.result.output[:400]).output)
    elif node.active and not stream and face.state is theme.STATUS[Status.RUNNING]:
        detail = latest_call(node.active) or detail
    took = figures.duration(seconds_of(node)) if node.result and node.attempts else ""
    pills = [face.pill] if face.pill and face.pill.tone == "red" else []
    title = node.full_title if node.parent else "Plan and answer"
    return Row(title, face.state.icon, face.state.tone, detail, pills, took, tip=face.state.word)
