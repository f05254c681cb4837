"""Gathers what a run reports, and hands it to the window once a frame."""

import io
import re
from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from windag_desktop.agents.services import Watcher
from windag_desktop.agents.status_lines import read_closing
from windag_desktop.engine import events as ev
from windag_desktop.engine import outputs
from windag_desktop.engine.state import Attempt, Node, is_gate
from windag_desktop.models.calls import Progress
from windag_desktop.ui.qt.time_slices import timer_for

_FRAME_MS = 33
_STREAM_MS = 100
"""Nobody reads faster, and repainting fifty cards a frame would take half a core."""
_TAIL = 400
_MARKDOWN_MARKS = re.compile(r"^#+ |\*\*|`+", re.MULTILINE)
_JSON_MARKS = str.maketrans("", "", '{}[]"')


def at_a_glance(text: str) -> str:
    """For one short line, where the marks of JSON and Markdown would only be in the way."""
    is_json = '":' in text or '{"' in text
    return text.translate(_JSON_MARKS) if is_json else _MARKDOWN_MARKS.sub("", text)


class Feed(QObject, Watcher):
    """Collects a run's news, and hands it to the window once a frame."""

    moved = Signal(list)
    """The run has moved on, and these Nodes have changed."""
    wrote = Signal(dict)
    """The last line of each stream that has grown, by task id."""
    prepared = Signal(Progress)
    """The latest `Progress` in getting the embedded model ready."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._nodes: set[Node] | None = None
        self._streams: dict[int, io.StringIO] = {}
        self._grown: set[Attempt] = set()
        self._progress: Progress | None = None
        self._frame = timer_for(self, self.flush)

    def stream(self, attempt: Attempt, start: int = 0) -> str:
        """What an attempt has streamed since its last recorded step."""
        if (stream := self._streams.get(attempt.id)) is None:
            return ""
        stream.seek(start)
        return stream.read()

    def output(self, node: Node) -> str:
        """What a task has come to, or has written so far."""
        if node.result:
            return node.result.output
        if node.failure:
            return "\n\n".join(filter(None, (node.failure.error, node.failure.output)))
        if node.request and is_gate(node):
            return outputs.passed_on(node)
        if not (attempt := node.active):
            return ""
        replies = (step for step in reversed(attempt.steps) if isinstance(step, ev.Replied))
        answer = next((reply.text for reply in replies if reply.role == "work"), "")
        stream = "" if attempt.is_being_judged else self.stream(attempt)
        return read_closing(stream or answer).output

    def changed(self, events: Sequence[ev.Event], nodes: set[Node]) -> None:
        if self._nodes is None:
            self._nodes = set()
        self._nodes |= nodes
        if self._streams:
            for event in events:
                if isinstance(event, ev.Step | ev.Outcome):
                    self._streams.pop(event.attempt, None)
        self._soon()
        if isinstance(next(iter(events), None), ev.RunStarted | ev.RunResumed):
            self._soon(0)  # Or an edit could reach the draft when it is meant for the run.

    def streamed(self, attempt: Attempt, text: str) -> None:
        if attempt.id not in self._streams:
            self._streams[attempt.id] = io.StringIO()
        stream = self._streams[attempt.id]
        stream.seek(0, io.SEEK_END)
        stream.write(text)
        self._grown.add(attempt)
        self._soon(_STREAM_MS)

    def restarted(self, attempt: Attempt, why: str) -> None:
        self._streams.pop(attempt.id, None)
        self.streamed(attempt, f"[{why}]\n")

    def preparing(self, progress: Progress) -> None:
        self._progress = progress
        self._soon()

    def flush(self) -> None:
        nodes, grown, progress = self._nodes, self._grown, self._progress
        self._nodes, self._grown, self._progress = None, set(), None
        if progress:
            self.prepared.emit(progress)
        if nodes is not None:
            self.moved.emit(list(nodes))
        if lines := {a.node.id: self.last_line(a) for a in grown if a.id in self._streams}:
            self.wrote.emit(lines)

    def last_line(self, attempt: Attempt) -> str:
        length = stream.seek(0, io.SEEK_END) if (stream := self._streams.get(attempt.id)) else 0
        tail = self.stream(attempt, max(length - _TAIL, 0))
        return at_a_glance(read_closing(tail).output.rpartition("\n")[2])

    def _soon(self, within_ms: int = _FRAME_MS) -> None:
        if not self._frame.isActive() or self._frame.remainingTime() > within_ms:
            self._frame.start(within_ms)
