"""Edits that move tasks across a group's boundary.

Dependencies join siblings only, so an edge that would cross the boundary ends at the group.
Whatever ran after a task still does.
"""

from collections.abc import Iterable, Mapping, Sequence

from windag_desktop.errors import Refusal
from windag_desktop.plan.conditions import Condition, Repeat
from windag_desktop.plan.editing.edits import add, reorder, unplaced, update, without
from windag_desktop.plan.editing.outline import (
    TOP,
    Outline,
    edges_of,
    map_source,
    refuse_cycle,
    retitled,
    sources,
    with_level,
)
from windag_desktop.plan.model import Plan, Task
from windag_desktop.plan.references import redirect
from windag_desktop.plan.task_types import TaskType


def group(plan: Plan, ids: Iterable[str], title: str = "Group") -> tuple[Plan, str]:
    """The plan with the tasks in a new group, and the group's id."""
    members = [task.id for task in Outline(plan).outermost(ids)]
    parent = Outline(plan).parent_of(members, "grouped")
    plan, group_id = add(plan, Task(title=title, type=TaskType.GROUP), parent)
    plan = reorder(plan, group_id, members[0])
    return _move_in(Outline(plan), set(members), group_id), group_id


def between(plan: Plan, first: str, last: str) -> list[str]:
    """The tasks on the ways from one task to another, with both. None if there is no way."""
    outline = Outline(plan)
    siblings = outline.children(outline.parents[first])
    before = _reached(last, {task.id: task.depends_on for task in siblings})
    feeds: dict[str, list[str]] = {}
    for need, dependent in edges_of(siblings):
        feeds.setdefault(need, []).append(dependent)
    on_the_way = before & _reached(first, feeds)
    return [task.id for task in siblings if task.id in on_the_way]


def _reached(start: str, edges: Mapping[str, Sequence[str]]) -> set[str]:
    found = {start}
    for own in (todo := [start]):
        new = [other for other in edges.get(own, ()) if other not in found]
        found.update(new)
        todo += new
    return found


def loop(plan: Plan, first: str, last: str) -> tuple[Plan, str]:
    """The plan with these tasks in a group that repeats until the last says "ok", and its id."""
    tester = Outline(plan)[last]
    if not tester.facts.starts_with_an_agent:
        raise Refusal(f'Only an agent\'s task can end a loop, and "{tester.title}" is not one.')
    plan, group_id = group(plan, between(plan, first, last), "Loop")
    until = Condition.model_validate({"task": last, "field": "ok", "is": True})
    return update(plan, group_id, repeat=Repeat(until=(until,))), group_id


def ungroup(plan: Plan, group_id: str) -> Plan:
    outline = Outline(plan)
    holder, parent = outline[group_id], outline.parents[group_id]
    if holder.type is not TaskType.GROUP:
        raise Refusal(f'"{holder.title}" is not a group.')
    if holder.with_:
        raise Refusal(f'The tasks of "{holder.title}" need the values that it gives them.')
    siblings = outline.children(parent)
    freed = retitled(holder.tasks, (task for task in siblings if task is not holder))
    ends = {group_id: _finals(holder.tasks) or holder.depends_on}
    tasks: list[Task] = []
    for task in siblings:
        if task is holder:
            tasks += (t.replace(depends_on=t.depends_on or holder.depends_on) for t in freed)
        else:
            tasks.append(_rewired(task, ends))
    plan = unplaced(with_level(outline, parent, tasks), (task.id for task in holder.tasks))
    return without(plan, {group_id})


def reparent(plan: Plan, ids: Iterable[str], parent: str) -> Plan:
    """Move siblings into another group, or to the `TOP`."""
    outline, moving = Outline(plan), set(ids)
    here = outline.parent_of(moving, "moved together")
    way_in = [outline[parent].id, *outline.ancestors(parent), TOP] if parent else [TOP]
    if not moving.isdisjoint(way_in):
        raise Refusal("A group cannot be moved into itself.")
    while here not in way_in:
        plan, here = _move_out(Outline(plan), moving, here), outline.parents[here]
    for holder in reversed(way_in[: way_in.index(here)]):
        plan = _move_in(Outline(plan), moving, holder)
    return plan


def _move_in(outline: Outline, ids: set[str], group_id: str) -> Plan:
    holder, parent = outline[group_id], outline.parents[group_id]
    siblings = outline.children(parent)
    members = [task for task in siblings if task.id in ids]
    needs = dict.fromkeys(need for task in (holder, *members) for need in task.depends_on)
    outer = tuple(need for need in needs if need not in ids and need != group_id)
    first = tuple(need for need in holder.depends_on if need in ids)
    inward = {**dict.fromkeys(outer, ()), group_id: _finals(holder.tasks)}
    inside = [task.replace(depends_on=task.depends_on or first) for task in holder.tasks]
    inside += retitled((_rewired(task, inward) for task in members), holder.tasks)
    outward = dict.fromkeys(ids, (group_id,))
    # A group's output is its final tasks', so a task can read it for one member's only then.
    whole = _finals(inside)
    outside = [
        holder.replace(depends_on=outer)
        if task is holder
        else _rewired(task, outward, same_output={*whole} == {*sources(task)} & ids)
        for task in siblings
        if task.id not in ids
    ]
    refuse_cycle(outside, group_id)
    plan = outline.with_children(parent, outside)
    return unplaced(with_level(Outline(plan), group_id, inside), ids)


def _move_out(outline: Outline, ids: set[str], group_id: str) -> Plan:
    holder, parent = outline[group_id], outline.parents[group_id]
    siblings = outline.children(parent)
    staying = [task for task in holder.tasks if task.id not in ids]
    outward = {task.id: (group_id,) for task in staying}
    leaving = [
        _rewired(task, outward, same_output=False)
        if task.depends_on
        else task.replace(depends_on=holder.depends_on)
        for task in holder.tasks
        if task.id in ids
    ]
    awaited = dict.fromkeys(need for task in staying for need in task.depends_on if need in ids)
    dropped = dict.fromkeys(ids, ())
    smaller = holder.replace(
        tasks=tuple(_rewired(task, dropped) for task in staying),
        depends_on=(*holder.depends_on, *awaited),
    )
    ends = {group_id: (group_id, *(own for own in _finals(holder.tasks) if own in ids))}
    tasks: list[Task] = []
    for task in siblings:
        tasks += (
            [smaller, *retitled(leaving, siblings)] if task is holder else [_rewired(task, ends)]
        )
    refuse_cycle(tasks, group_id)
    return unplaced(with_level(outline, parent, tasks), ids)


def _finals(tasks: Sequence[Task]) -> tuple[str, ...]:
    needed = {need for task in tasks for need in task.depends_on}
    return tuple(task.id for task in tasks if task.id not in needed)


def _rewired(task: Task, targets: Mapping[str, Sequence[str]], *, same_output: bool = True) -> Task:
    source = map_source(task)
    if source and source in targets and not (same_output and len(targets[source]) == 1):
        raise Refusal(f'That would part the map "{task.title}" from the task that lists its items.')
    for tested in (c.task for c in task.when if c.task and c.task in targets):
        if not (same_output and len(targets[tested]) == 1):
            raise Refusal(f'That would part "{task.title}" from the task that its condition tests.')
    return redirect(task, targets) if any(need in targets for need in task.depends_on) else task
