"""Keeps what a person adds to a live run from being paid for before they have said what it does."""

from collections.abc import Iterator

from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Origin
from windag_desktop.engine.state import RunState
from windag_desktop.plan.model import Task, walk


def unfinished(state: RunState, edit: ev.Edit) -> Iterator[str]:
    """The ids of added tasks that are drafts: they lack a description, or only copy another's."""
    put = {task.id: task for task in walk(edit.put) if _works(task)}
    nodes = (n for n in state.root.descendants() if n.origin is not Origin.ITEM and not n.held)
    taken = {_words(n.written) for n in nodes if n.id not in put and _works(n.written)} - {""}
    original = {task.id for task in walk(state.plan.tasks)}
    for task in put.values():
        node, words = state.nodes.get(task.id), _words(task)
        is_fresh = node is None or node.held or (not node.last and _words(node.written) != words)
        if is_fresh and task.id not in original and (words in taken or (taken and not words)):
            yield task.id


def _works(task: Task) -> bool:
    return task.doer.works


def _words(task: Task) -> str:
    return task.call or task.description
