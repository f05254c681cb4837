"""Turns a person's change to the graph of a live run into edits, or says why it cannot be made."""

from collections.abc import Iterator, Sequence

from windag_desktop.engine import events as ev
from windag_desktop.engine.drafts import unfinished
from windag_desktop.engine.enums import DONE, Action, Cause, Need, Origin, Status
from windag_desktop.engine.state import Node, RunState
from windag_desktop.engine.tree import is_news
from windag_desktop.errors import Refusal
from windag_desktop.plan.model import Logic, Plan, Task, walk
from windag_desktop.plan.task_types import TaskType
from windag_desktop.plan.validation import graph_problems, refuse


def is_editable(node: Node) -> bool:
    """Whether a task of a live run may be edited: it has failed, or is waiting to start."""
    if node.replaced or node.origin is Origin.ITEM:
        return False
    held = node.request is not None and node.request.need is not Need.REVIEW
    queued = node.status in (Status.PENDING, Status.READY) and not node.family
    return held or queued or node.untouched or node.status in (Status.FAILED, Status.CANCELLED)


def events_for(state: RunState, before: Plan, after: Plan) -> list[ev.Event]:
    """A change to the graph of a run, and a retry of what it mends. Swap the plans to undo it."""
    events: list[ev.Event] = []
    for change in edits(state, before, after):
        events.append(ev.Edited(change, held=tuple(unfinished(state, change))))
        kept = (task for task in change.put if task.id not in change.drop)
        events += (ev.Steered(t.id, Action.RETRY) for t in kept if _mends(t, state.nodes.get(t.id)))
    return events


def _mends(edited: Task, node: Node | None) -> bool:
    """Whether an edit should retry a failed task. What a person rejected or cancelled stays so."""
    if not (node and node.failure) or node.failure.cause in (Cause.REJECTED, Cause.CANCELLED):
        return False
    return is_news(edited.replace(title=node.written.title, breakpoint=node.task.breakpoint), node)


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
        if (was.type, was.with_) != (task.type, task.with_) and (
            was.tasks or task.type is TaskType.GROUP
        ):
            drop.append(task.id)
            put.append(task)
            continue
        node = live[task.id]
        if task.type is TaskType.MAP and not node.family:  # Its steps are not tasks of the run yet.
            put.append(task)
            continue
        if node.written.steps and was.tasks != task.tasks:
            raise Refusal(f'The steps of "{task.title}" can no longer be changed.')
        if was.replace(tasks=()) != task.replace(tasks=()):
            is_group = task.type is TaskType.GROUP
            put.append(task if is_group else task.replace(tasks=node.written.steps))
        yield from _edits(state, node, was.tasks, task.tasks)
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
