"""Live progress on standard error: a line for each step, and at a terminal a status below them."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from windag_desktop.agents.goals import headline
from windag_desktop.app.progress import Kind, Update, UpdateWatcher
from windag_desktop.cli import printing
from windag_desktop.engine import events as ev
from windag_desktop.engine.state import Attempt, Node
from windag_desktop.runtime import figures

Line = tuple[str, str]
"""Its style and its text."""

_STREAMS_SHOWN = 6
_SECONDS_BETWEEN_DOWNLOAD_LINES = 5
_LOOKS = {
    Kind.PLANNED: ("magenta", "+ "),
    Kind.STARTED: ("blue", "▶ "),
    Kind.SETBACK: ("yellow", "! "),
    Kind.WAITING: ("yellow", "? "),
    Kind.COMPLETED: ("green", "✓ "),
    Kind.FAILED: ("red", "✗ "),
    Kind.BLOCKED: ("dim", "– "),
    Kind.SKIPPED: ("dim", "– "),
}


class Reporter(UpdateWatcher):
    """Prints a run's progress as plain lines, for a log or a pipe."""

    def __init__(self) -> None:
        super().__init__()
        self._last_prepared = ("", 0.0)

    def report(self, updates: Sequence[Update]) -> None:
        if updates[0].kind is Kind.PREPARING:
            self.show_preparation(updates[0])
        else:
            self.write([(_LOOKS[u.kind][0], _LOOKS[u.kind][1] + u.text) for u in updates])

    def streamed(self, attempt: Attempt, text: str) -> None:
        """A log has no use for a text until it is whole."""

    def show_preparation(self, update: Update) -> None:
        what, at = self._last_prepared
        if what != update.title or time.monotonic() - at > _SECONDS_BETWEEN_DOWNLOAD_LINES:
            self._last_prepared = update.title, time.monotonic()
            self.write([("dim", update.text)])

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

    def show_preparation(self, update: Update) -> None:
        self._status = [printing.harmless(update.text)]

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
