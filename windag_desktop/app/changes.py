"""What a run and the runs that it follows have done to the files, and comments on that."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from windag_desktop.engine import events as ev
from windag_desktop.engine.state import RunState
from windag_desktop.errors import Refusal
from windag_desktop.runtime import history
from windag_desktop.runtime.options import Options
from windag_desktop.workspace.changes import FileDiff
from windag_desktop.workspace.diffs import HUNK

_LONGEST_SUBJECT = 72
_LONGEST_QUOTE = 200


def followed_by(state: RunState) -> list[RunState]:
    """The runs that this one follows in its workspace, the first one first. It reads the disk."""
    earlier: list[RunState] = []
    while follows := Options.of_run(earlier[0] if earlier else state).follows:
        try:
            before = history.load(follows)
        except Refusal:
            break
        if history.folder_of(before) != history.folder_of(state):
            break
        earlier.insert(0, before)
    return earlier


def landings(states: Iterable[RunState]) -> list[ev.Landed]:
    return [landed for state in states for landed in state.changes]


def commit_message(first: RunState) -> str:
    titles = ", ".join(node.title for node in first.root.children[:8])
    goal = (first.goal or titles).strip()
    subject = textwrap.shorten(goal.partition("\n")[0], _LONGEST_SUBJECT, placeholder="…")
    return goal if subject == goal else f"{subject}\n\n{goal}"


class DiffLine(NamedTuple):
    kind: Literal["hunk", "same", "added", "removed", "note"]
    text: str
    number: int = 0
    """In the new file, or for a removed line in the old one."""
    hunk: str = ""
    """The `@@` line that it comes under."""


def lines_of(diff: FileDiff) -> Iterator[DiffLine]:
    if diff.old_path:
        yield DiffLine("note", f"Renamed from {diff.old_path}.")
    elif diff.binary:
        yield DiffLine("note", f"It was {diff.status}. It is not text.")
    old = new = 0
    hunk = ""
    for line in diff.text.removesuffix("\n").split("\n") if diff.text else ():
        sign, text = line[:1], line[1:].removesuffix("\r")
        if found := HUNK.match(line):
            hunk, old, new = found[0], int(found[1]), int(found[3])
            yield DiffLine("hunk", line[found.end() :].strip(), new, hunk)
        elif hunk and sign == "-":
            yield DiffLine("removed", text, old, hunk)
            old += 1
        elif hunk and sign in (" ", "+"):
            yield DiffLine("added" if sign == "+" else "same", text, new, hunk)
            old, new = old + (sign == " "), new + 1
        elif line and not line.startswith(("--- ", "+++ ")):
            yield DiffLine("note", line.removeprefix("\\ "), hunk=hunk)


def counts(diff: FileDiff) -> tuple[int, int]:
    """How many lines it adds, and how many it removes."""
    hunks = diff.text.partition("\n@@")[2]
    return hunks.count("\n+"), hunks.count("\n-")


@dataclass(frozen=True, slots=True)
class Comment:
    """A person's remark on one line of a diff."""

    path: str
    number: int
    line: str
    is_removed: bool
    text: str


def follow_up(comments: Iterable[Comment]) -> str:
    """The goal that sends comments back."""

    def told(comment: Comment) -> str:
        place = "the removed line" if comment.is_removed else "line"
        quoted = re.sub(r"\s+", " ", comment.line).strip()[:_LONGEST_QUOTE]
        return f"- {comment.path}, {place} {comment.number} (`{quoted}`): {comment.text}"

    lead = "Address these review comments, and change nothing else:"
    return "\n".join([lead, *map(told, comments)])
