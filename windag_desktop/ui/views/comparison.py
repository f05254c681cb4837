"""Two runs, task by task, with both outputs side by side."""

import asyncio

from PySide6.QtCore import Signal

from windag_desktop.app.comparison import Pair, compare
from windag_desktop.app.wording import joined, line
from windag_desktop.engine.state import Node, RunState
from windag_desktop.journal.store import Summary
from windag_desktop.runtime import figures, history
from windag_desktop.runtime.result import seconds_of
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.dialogs.history import when
from windag_desktop.ui.displays.rows import Row, Rows
from windag_desktop.ui.displays.texts import MarkdownText
from windag_desktop.ui.views.view import View
from windag_desktop.ui.widgets.parts import Elided, button, column, row, rule
from windag_desktop.ui.widgets.pieces import boxed, heading, pane, tools
from windag_desktop.ui.widgets.theme import Look


class _Side:
    def __init__(self, name: str) -> None:
        self.title, self.totals, self.task = Elided(role="heading"), Elided(tone="muted"), Elided()
        self.output = MarkdownText(name, quiet=True)
        head = column(self.title, self.totals, gap=2)
        head.setContentsMargins(10, 0, 0, 4)
        self.task.setContentsMargins(10, 0, 0, 0)
        self.widget = boxed(column(head, rule(), self.task, self.output, margin=12))

    def show_run(self, run: Summary, state: RunState) -> None:
        self.title.setText(line(run.title))
        took = figures.duration(state.seconds)
        self.totals.setText(joined(when(run), took, figures.usage(state.spend) or "no model call"))

    def show_task(self, node: Node | None, output: str) -> None:
        self.task.setText(_about(node) if node else "Not in this run")
        self.output.show_text(output)


class ComparisonView(View):
    closed = Signal()

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Comparison")
        self.summary = heading("")
        self.summary.setContentsMargins(8, 8, 0, 0)
        self.rows = Rows("Tasks of both runs", _describe)
        self.rows.picked.connect(self.expire)
        self.sides = _Side("Output of the earlier run"), _Side("Output of the later run")
        tasks = pane(self.summary, self.rows, margin=8)
        tasks.setFixedWidth(300)
        parts = tasks, rule(upright=True), self.sides[0].widget, rule(upright=True)
        across = row(*parts, self.sides[1].widget, on=self.body, gap=0)
        across.setStretch(2, 1)
        across.setStretch(4, 1)
        self.tools = tools(button("Go back (Esc)", self.closed.emit, role="quiet"))
        self.setFocusProxy(self.rows)

    async def show_runs(self, *runs: Summary) -> None:
        """The earlier of the two goes on the left."""
        in_order = sorted(runs, key=lambda run: run.started)
        states = [await asyncio.to_thread(history.load, run.id) for run in in_order]
        pairs = await asyncio.to_thread(compare, *states)
        for side, run, state in zip(self.sides, in_order, states, strict=True):
            side.show_run(run, state)
        differing = sum(not pair.is_same for pair in pairs[1:])
        self.summary.setText(f"{differing:,} OF {len(pairs) - 1:,} TASKS DIFFER")
        self.rows.show_items(pairs)
        self.rows.move_to(lambda pair: not (differing and (pair.is_same or pair is pairs[0])))
        self.expire()

    def refresh(self) -> None:
        if pair := self.rows.current:
            for side, node, output in zip(
                self.sides, (pair.before, pair.after), pair.outputs, strict=True
            ):
                side.show_task(node, output)


def _describe(pair: Pair) -> Row:
    if pair.is_same:
        return Row(pair.title, "equals", "faint", aside=pair.verdict, ink="muted")
    return Row(pair.title, "arrows-left-right", "amber", pills=[Look("amber", "", pair.verdict)])


def _about(node: Node) -> str:
    if not node.parent:
        return node.status.capitalize()
    if node.result and node.result.reused:
        return "Reused"
    took, spend = figures.duration(seconds_of(node)), node.spend
    return joined(node.status.capitalize(), took, figures.usage(spend) if spend else None)
