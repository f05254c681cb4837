"""Live progress on standard error: a line for each step, and at a terminal a status below them."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from windag_desktop.agents.goals import headline
from windag_desktop.agents.services import Watcher
from windag_desktop.cli import printing
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Job, Status
from windag_desktop.engine.state import Attempt, Node, RunState
from windag_desktop.models.calls import Progress
from windag_desktop.models.client import REASONING_ENDED
from windag_desktop.runtime import figures
from windag_desktop.runtime.result import seconds_of

Line = tuple[str, str]
"""Its style and its text."""

_STREAMS_SHOWN = 6
_SECONDS_BETWEEN_DOWNLOAD_LINES = 5
_DOINGS = {
    Job.PLAN: "planning",
    Job.EXPAND: "splitting",
    Job.REPAIR: "re-planning",
    Job.RECALIBRATE: "recalibrating",
    Job.UNBLOCK: "looking for a prerequisite",
    Job.CHOOSE: "choosing",
    Job.LIST: "listing items",
    Job.CHECK: "checking",
    Job.TAKE_BACK: "taking back files",
    Job.SYNTHESIZE: "writing the final answer",
}


class Reporter(Watcher):
    """Prints a run's progress as plain lines, for a log or a pipe."""

    def __init__(self) -> None:
        self.state = RunState()
        self._last_prepared = ("", 0.0)

    def changed(self, events: Sequence[ev.Event], nodes: set[Node]) -> None:
        if lines := [line for event in events for line in _lines(self.state, event)]:
            self.write(lines)

    def restarted(self, attempt: Attempt, why: str) -> None:
        if why != REASONING_ENDED:
            self.write([("yellow", f"! {attempt.node.title}: {why}")])

    def preparing(self, progress: Progress) -> None:
        what, at = self._last_prepared
        if what != progress.what or time.monotonic() - at > _SECONDS_BETWEEN_DOWNLOAD_LINES:
            self._last_prepared = progress.what, time.monotonic()
            self.write([("dim", _preparation(progress))])

    def write(self, lines: list[Line]) -> None:
        printing.note("\n".join(text for _, text in lines))

    @contextmanager
    def showing(self) -> Iterator[None]:
        yield

    @contextmanager
    def hushed(self) -> Iterator[None]:
        """Hides the status line while a person is being asked something."""
        yield


class LiveReporter(Reporter):
    """Prints a run's progress at a terminal, with a status line below it."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        super().__init__()
        self._text = Text
        self._status: list[str] = []
        self._tails: dict[Attempt, str] = {}
        self._held: list[Line] | None = None
        self._live = Live(
            console=Console(stderr=True),
            get_renderable=lambda: Text(
                "\n".join(self._status), "dim", no_wrap=True, overflow="ellipsis"
            ),
            transient=True,
            refresh_per_second=8,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def changed(self, events: Sequence[ev.Event], nodes: set[Node]) -> None:
        super().changed(events, nodes)
        self._tails = {a: tail for a, tail in self._tails.items() if a.outcome is None}
        self._update()

    def streamed(self, attempt: Attempt, text: str) -> None:
        self._tails[attempt] = (self._tails.get(attempt, "") + text)[-200:]
        self._update()

    def preparing(self, progress: Progress) -> None:
        self._status = [printing.harmless(_preparation(progress))]

    def write(self, lines: list[Line]) -> None:
        if self._held is not None:
            self._held += lines
        elif lines:
            styled = (self._text(printing.harmless(text), style) for style, text in lines)
            self._live.console.print(self._text("\n").join(styled), soft_wrap=True)

    @contextmanager
    def showing(self) -> Iterator[None]:
        with self._live:
            yield

    @contextmanager
    def hushed(self) -> Iterator[None]:
        self._live.stop()
        held = self._held = []
        try:
            yield
        finally:
            self._held = None
            self.write(held)
            self._live.start()

    def _update(self) -> None:
        tails = list(self._tails.items())[:_STREAMS_SHOWN]
        lines = [
            f"  {headline(a.node.title, 28)}: {' '.join(tail.split())[-70:]}" for a, tail in tails
        ]
        totals = filter(None, (figures.progress(self.state), figures.usage(self.state.spend)))
        self._status = list(map(printing.harmless, [*lines, " · ".join(totals)]))


def reporter() -> Reporter:
    return LiveReporter() if sys.stderr.isatty() else Reporter()


def _preparation(progress: Progress) -> str:
    if not progress.total:
        return f"{progress.what}…"
    return f"{progress.what}: {progress.done / 1e6:,.0f} of {progress.total / 1e6:,.0f} MB"


def _lines(state: RunState, event: ev.Event) -> Iterator[Line]:
    # Opening a run that was killed records events before its state is known here.
    if hasattr(event, "task") and event.task not in state.nodes:
        return
    match event:
        case ev.AttemptStarted(attempt=number):
            attempt = state.attempts[number]
            doing = _DOINGS.get(attempt.job) or attempt.agent or attempt.node.task.type
            again = attempt.job is Job.WORK and len(attempt.node.round) > 1
            yield "blue", f"▶ {attempt.node.title} ({doing}{', again' if again else ''})"
        case ev.Completed(task=task) if task and (node := state.nodes[task]).result:
            result = node.result
            facts = (
                figures.duration(seconds_of(node)) if node.attempts and not node.family else "",
                (result.confidence or "").upper(),
                "checked" if result.checked else "",
                "reused" if result.reused else "",
            )
            yield "green", " · ".join(filter(None, (f"✓ {node.title}", *facts)))
        case ev.Planned(edit=edit):
            for task_id in (task.id for task in edit.put):
                node = state.nodes[task_id]
                after = ", ".join(need.title for need in node.dependencies)
                yield "magenta", f"+ {node.title}{after and f' (after {after})'}"
        case ev.Queued(task=task, job=Job.EXPAND, why=why) if why:
            yield "yellow", f"! {state.nodes[task].title}: {headline(why, 200)}"
        case ev.Failed(task=task) if task:  # The reasons are given together, at the end.
            yield "red", f"✗ {state.nodes[task].title} failed"
        case ev.StatusChanged(task=task, status=Status.BLOCKED | Status.SKIPPED):
            yield "dim", f"– {state.nodes[task].title} {event.status}"
        case ev.Asked(task=task):
            yield "yellow", f"? {state.nodes[task].title} is waiting for a person"
