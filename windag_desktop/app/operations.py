"""What a person can do to one task of a run. Menus, flags and Python's keywords come from here."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from windag_desktop.agents.schemas import misfit_now
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import BROKEN, DONE, SETTLED, Action, Verdict
from windag_desktop.engine.rows import was_turned_down
from windag_desktop.engine.state import Node, RunState
from windag_desktop.errors import Refusal
from windag_desktop.plan.model import Task
from windag_desktop.plan.task_types import Children, TaskType


@dataclass(frozen=True, slots=True)
class Operation:
    """A change to a task's course."""

    id: str
    about: str
    reason_against: Callable[[RunState, Node], str | None]
    """The end of a sentence about the task, if it cannot be done now."""
    events: Callable[[Node, str], Iterable[ev.Event]]
    argument: str = ""
    """What its text is called, if it takes one."""
    check_text: Callable[[Task, str], None] = lambda task, text: None
    """Raises Refusal. It may wait for another process."""
    leaves_other_failures: bool = False
    """A run that is resumed with it does not retry whatever else has failed."""

    def why_not(self, state: RunState, node: Node) -> str:
        reason = "has been replaced" if node.replaced else self.reason_against(state, node)
        return f'"{node.title}" {reason}.' if reason else ""


@dataclass(frozen=True, slots=True)
class Answer:
    """A way to decide what a task waits for."""

    id: str
    about: str
    verdict: Verdict
    argument: str = ""


class Instruction(NamedTuple):
    """An operation or an answer, as the command line and Python give it."""

    id: str
    task: str
    """Its id or title."""
    text: str | None = None


def _steered(action: Action) -> Callable[[Node, str], list[ev.Event]]:
    return lambda node, _: [ev.Steered(node.id, action)]


def _cannot_retry(state: RunState, node: Node) -> str | None:
    has_run = node.status in SETTLED and not node.untouched
    return None if has_run else f"is {node.status}, so there is nothing to retry"


def _cannot_skip(state: RunState, node: Node) -> str | None:
    return f"is {node.status}, so it cannot be skipped" if node.status in DONE else None


def _cannot_cancel(state: RunState, node: Node) -> str | None:
    return f"is {node.status}, so it cannot be cancelled" if node.status in SETTLED else None


def _cannot_split(state: RunState, node: Node) -> str | None:
    if not (node.untouched and is_splittable(node.task)):
        return "cannot be split: only a task that has not run can"
    is_deepest = node.depth >= state.plan.settings.max_depth
    return "is at the greatest depth that the settings allow" if is_deepest else None


def is_splittable(task: Task) -> bool:
    return task.needs_agent and task.facts.children is not Children.ITEMS and not task.tasks


def _split(node: Node, _: str) -> list[ev.Event]:
    assert node.parent
    return [ev.Edited(ev.Edit(node.parent.id, (node.written.replace(type=TaskType.PHASE),)))]


def _cannot_correct(state: RunState, node: Node) -> str | None:
    if node.family:
        return "has its output from the tasks inside it. Correct one of those"
    return None if node.status in SETTLED else f"is {node.status}, and has no output to correct"


def _check_correction(task: Task, text: str) -> None:
    if task.output_schema is None:
        return
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Refusal(f'That is not JSON, which "{task.title}" must give: {error}.') from None
    if fault := misfit_now(value, task.output_schema):
        raise Refusal(fault)


def _cannot_read(state: RunState, node: Node) -> str | None:
    return None if node.task.needs_agent and not node.family else "has no agent to read a message"


def _check_message(task: Task, text: str) -> None:
    if not text.strip():
        raise Refusal(f'The message to "{task.title}" is empty.')


def _failed_items(node: Node) -> list[Node]:
    is_map = node.task.facts.children is Children.ITEMS
    return (
        [item for item in node.children if item.status in BROKEN and not was_turned_down(item)]
        if is_map
        else []
    )


RETRY = Operation(
    "retry",
    "run a task again, with all that built on it",
    _cannot_retry,
    _steered(Action.RETRY),
    leaves_other_failures=True,
)
SKIP = Operation("skip", "go on without a task", _cannot_skip, _steered(Action.SKIP))
SKIP_FAILED = Operation(
    "skip-failed",
    "go on without a map's failed items",
    lambda state, node: None if _failed_items(node) else "has no failed items",
    lambda node, _: [ev.Steered(item.id, Action.SKIP) for item in _failed_items(node)],
)
CANCEL = Operation(
    "cancel",
    "end a task, and block what needs it",
    _cannot_cancel,
    _steered(Action.CANCEL),
    leaves_other_failures=True,
)
SPLIT = Operation("split", "plan a task that has not run as smaller ones", _cannot_split, _split)
CORRECT = Operation(
    "correct",
    "put this in place of a task's output",
    _cannot_correct,
    lambda node, text: [ev.Corrected(node.id, text)],
    "TEXT",
    _check_correction,
)
MESSAGE = Operation(
    "message",
    "tell a task's agent something",
    _cannot_read,
    lambda node, text: [ev.MessageSent(node.id, text)],
    "TEXT",
    _check_message,
)

OPERATIONS = {
    operation.id: operation
    for operation in (RETRY, SKIP, SKIP_FAILED, CANCEL, SPLIT, CORRECT, MESSAGE)
}
ANSWERS = {
    answer.id: answer
    for answer in (
        Answer("approve", "approve a gate, or let a task that waits run", Verdict.APPROVE),
        Answer("reject", "reject a gate", Verdict.REJECT),
        Answer("edit", "approve a gate with this in place of its content", Verdict.APPROVE, "TEXT"),
        Answer("send-back", "have the work before a gate redone", Verdict.SEND_BACK, "NOTE"),
        Answer("answer", "answer a task's question", Verdict.ANSWER, "TEXT"),
    )
}
INSTRUCTIONS: dict[str, Operation | Answer] = {**ANSWERS, **OPERATIONS}
