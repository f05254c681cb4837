"""Turns a person's change to the graph of a live run into edits, or says why it cannot be made."""

from collections.abc import Iterator, Sequence

from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import DONE, Need, Origin, Status
from windag_desktop.engine.state import Node, RunState
from windag_desktop.errors import Refusal
from windag_desktop.plan.model import Logic, Plan, Task, TaskType, walk
from windag_desktop.plan.validation import graph_problems, refuse


def is_editable(node: Node) -> bool:
    """Whether a task of a live run may be edited: it has failed, or is waiting to start."""
    if node.replaced or node.origin is Origin.ITEM:
        return False
    held = node.request is not None and node.request.need is not Need.REVIEW
    queued = node.status in (Status.PENDING, Status.READY) and not node.family
    return held or queued or node.untouched or node.status in (Status.FAILED, Status.CANCELLED)


def edits(state: RunState, before: Plan, after: Plan) -> list[ev.Edit]:
    """What differs between two versions of the graph. Swap them to undo.

    Whatever the run itself has changed since `before` is left as it is.
    """
    found = list(_edits(state, state.root, before.tasks, after.tasks))
    if found and state.drafting:
        raise Refusal("The plan is still being written. Edit it once it is complete.")
    found.sort(key=lambda edit: not edit.drop)  # A task that moves leaves before it arrives.
    gone: set[str] = set()
    for edit in found:
        for node in map(state.nodes.__getitem__, edit.drop):
            gone.update(each.id for each in (node, *node.descendants()))
        own = {child.id for child in state.nodes[edit.parent].children} - gone
        for task in walk(task for task in edit.put if task.id not in own):
            if task.id in state.nodes and task.id not in gone:
                raise Refusal(f'The run already has a task with the id "{task.id}".')
    return found


def _edits(
    state: RunState, parent: Node, before: Sequence[Task], after: Sequence[Task]
) -> Iterator[ev.Edit]:
    if before == after:
        return
    old, new = {task.id: task for task in before}, {task.id: task for task in after}
    live = {child.id: child for child in parent.children}
    drop = [task_id for task_id in old if task_id not in new and task_id in live]
    put = [task for task in after if task.id not in old]
    for task in after:
        if (was := old.get(task.id)) is None or was == task:
            continue
        if task.id not in live:
            raise Refusal(f'"{task.title}" has been replaced, so it cannot be changed.')
        if was.type is not task.type and (was.tasks or task.type is TaskType.GROUP):
            drop.append(task.id)
            put.append(task)
            continue
        if was.replace(tasks=()) != task.replace(tasks=()):
            put.append(task if task.type is TaskType.GROUP else task.replace(tasks=()))
        yield from _edits(state, live[task.id], was.tasks, task.tasks)
    order = [task_id for task_id in new if task_id in live or task_id not in old]
    order += (task_id for task_id in live if task_id not in old and task_id not in new)
    if put or drop or order != list(live):
        yield _checked(parent, ev.Edit(parent.id, tuple(put), tuple(drop), tuple(order)))


def _checked(parent: Node, edit: ev.Edit) -> ev.Edit:
    if parent.parent and (parent.status in DONE or parent.task.type is TaskType.MAP):
        raise Refusal(f'The tasks of "{parent.title}" can no longer be changed.')
    live = {child.id: child for child in parent.children}
    for node in filter(None, map(live.get, (*edit.drop, *(task.id for task in edit.put)))):
        if not is_editable(node):
            raise Refusal(f'"{node.title}" is {node.status}, so it cannot be changed.')
    tasks = {task_id: node.written for task_id, node in live.items()}
    tasks |= {task.id: task for task in edit.put}
    if not edit.order:
        raise Refusal(f'"{parent.title}" needs at least one task.')
    logic = parent.family.logic if parent.family else Logic.AND
    refuse(graph_problems([tasks[task_id] for task_id in edit.order], logic))
    return edit
