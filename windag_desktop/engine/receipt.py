"""What a run has really done, from its journal and not from any agent's account."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Status
from windag_desktop.engine.state import Node, RunState, is_gate

_MOST_LISTED = 40
_LONGEST_COMMAND = 200


@dataclass(slots=True)
class FileChange:
    path: str
    change: Literal["added", "modified", "deleted"]


@dataclass(slots=True)
class CommandRun:
    task: str
    command: str
    exit: int | None
    """None if it ran out of time, or ran in the background."""


@dataclass(slots=True)
class Receipt:
    files: list[FileChange] = field(default_factory=list)
    commands: list[CommandRun] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)
    """The completed tasks that no check, judge or person has passed."""

    def as_text(self) -> str:
        files = [f"{each.path} ({each.change})" for each in self.files]
        commands = [f"{_line(each.command)} ({_ending(each.exit)})" for each in self.commands]
        return "\n".join(
            [
                f"Files changed: {_some(files, ', ') or 'none'}",
                f"Commands run: {_some(commands, '; ') or 'none'}",
                *([f"Not verified: {_some(self.unverified, '; ')}"] if self.unverified else []),
            ]
        )


def receipt(state: RunState) -> Receipt:
    # An attempt that goes on after a pause or a question holds the earlier one's steps too.
    attempts = {attempt.first: attempt for attempt in state.attempts}.values()
    commands = [
        CommandRun(attempt.node.title, step.command, step.exit_code)
        for attempt in attempts
        for step in attempt.steps
        if isinstance(step, ev.CallFinished) and step.command
    ]
    nodes = _unverified(state.root)
    # A map stands for its items, of which there may be thousands.
    named = dict.fromkeys((node.item and node.item.parent) or node for node in nodes)
    return Receipt(_net_changes(state.changes), commands, [node.title for node in named])


def _net_changes(landings: list[ev.Landed]) -> list[FileChange]:
    is_new: dict[str, bool] = {}
    is_gone: dict[str, bool] = {}
    for landed in landings:
        added, deleted = set(landed.added), set(landed.deleted)
        for path in () if landed.inherited else landed.files:
            is_new.setdefault(path, path in added)
            is_gone[path] = path in deleted
    return [
        FileChange(path, "added" if is_new[path] else "deleted" if gone else "modified")
        for path, gone in sorted(is_gone.items())
        if not (gone and is_new[path])
    ]


def _unverified(parent: Node) -> Iterator[Node]:
    """The completed tasks that nothing checked. A parent's check or a gate covers what it saw."""
    for node in parent.children:
        if _is_checked(node) or any(
            is_gate(dependent) and _is_checked(dependent) for dependent in node.dependents
        ):
            continue
        if node.family:
            yield from _unverified(node)
        elif node.status is Status.COMPLETED and not node.task.call:
            yield node


def _is_checked(node: Node) -> bool:
    return node.result is not None and node.result.checked


def _line(command: str) -> str:
    line = " ".join(command.split())
    return line if len(line) <= _LONGEST_COMMAND else f"{line[:_LONGEST_COMMAND]}…"


def _ending(exit_code: int | None) -> str:
    return "did not end" if exit_code is None else f"exit {exit_code}"


def _some(parts: list[str], separator: str) -> str:
    """The last few parts, joined. The last say how things stand."""
    more = len(parts) - _MOST_LISTED
    return separator.join(parts[-_MOST_LISTED:] + ([f"and {more:,} more"] if more > 0 else []))
