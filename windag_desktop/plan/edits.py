"""Edits to a plan. Each returns another plan that shares all it can, or refuses with the reason."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from windag_desktop.errors import Refusal
from windag_desktop.plan.inputs import names_used
from windag_desktop.plan.model import (
    MAX_NESTING,
    MAX_TASKS,
    Logic,
    Place,
    Plan,
    Source,
    Task,
    TaskType,
    walk,
)
from windag_desktop.plan.references import Ids, redirect, title_key

TOP = ""
"""The parent of the top-level tasks."""

Point = tuple[float, float]
Edge = tuple[str, str]
"""A dependency's id, then its dependent's."""


class Outline:
    """Finds a plan's tasks, and what holds them, by id."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.tasks = {task.id: task for task in walk(plan.tasks)}
        self.parents = dict.fromkeys(self.tasks, TOP)
        self.parents |= {child.id: t.id for t in self.tasks.values() for child in t.tasks}

    def __getitem__(self, task_id: str) -> Task:
        if task_id not in self.tasks:
            raise Refusal(f'The plan has no task "{task_id}".')
        return self.tasks[task_id]

    def children(self, parent: str) -> tuple[Task, ...]:
        return self[parent].tasks if parent else self.plan.tasks

    def ancestors(self, task_id: str) -> list[str]:
        """From its parent outwards."""
        parent = self.parents.get(task_id)
        return [parent, *self.ancestors(parent)] if parent else []

    def outermost(self, ids: Iterable[str]) -> list[Task]:
        """Those of the tasks that are not inside another of them, in plan order."""
        wanted = {self[task_id].id for task_id in ids}
        found = (task for task in self.tasks.values() if task.id in wanted)
        return [task for task in found if wanted.isdisjoint(self.ancestors(task.id))]

    def parent_of(self, ids: Iterable[str], verb: str) -> str:
        parents = {self.parents[self[task_id].id] for task_id in ids}
        if len(parents) != 1:
            raise Refusal(f"Only tasks in the same group can be {verb}.")
        return parents.pop()

    def with_children(self, parent: str, children: Iterable[Task]) -> Plan:
        tasks = tuple(children)
        if not parent:
            return self.plan.replace(tasks=tasks)
        return self.with_task(self[parent].replace(tasks=tasks))

    def with_task(self, new: Task) -> Plan:
        parent = self.parents[new.id]
        siblings = self.children(parent)
        return self.with_children(parent, (new if t.id == new.id else t for t in siblings))


# Tasks.


def make_task(fields: Mapping[str, Any]) -> Task:
    """A task from fields as a file or a form gives them."""
    try:
        return Task.model_validate(dict(fields))
    except ValidationError as error:
        first = error.errors()[0]
        field = first["loc"][0] if first["loc"] else "task"
        if field == "title":
            raise Refusal("A task needs a title.") from None
        raise Refusal(f'"{field}": {first["msg"].removeprefix("Value error, ")}') from None


def add(plan: Plan, task: Task, parent: str = TOP, at: Point | None = None) -> tuple[Plan, str]:
    """The plan with the task, and its id. A title that is taken gains a number."""
    plan, (task_id,) = paste(plan, Plan(tasks=(task,)), parent, at)
    return plan, task_id


def update(plan: Plan, task_id: str, **fields: Any) -> Plan:
    """Set fields, named as in Python. None restores a field's default."""
    outline = Outline(plan)
    old = outline[task_id]
    new = make_task(dict(old) | fields | {"id": task_id})
    siblings = outline.children(outline.parents[task_id])
    key = title_key(new.title)
    if key != title_key(old.title) and any(title_key(t.title) == key for t in siblings):
        raise Refusal(f'Another task is called "{new.title}". Choose another title.')
    if old.tasks and new.type is not old.type and new.type is not TaskType.GROUP:
        raise Refusal(f'"{old.title}" holds tasks. Ungroup it before changing its type.')
    needs = dict.fromkeys((*new.depends_on, *filter(None, [_source(new)])))
    kept = tuple(need for need in needs if need in old.depends_on)
    plan = outline.with_task(new.replace(depends_on=kept))
    for need in needs:
        if need not in kept:
            plan = connect(plan, need, task_id)
    return plan


def remove(plan: Plan, ids: Iterable[str]) -> Plan:
    gone = {task.id for task in walk(Outline(plan).outermost(ids))}

    def rest(tasks: Sequence[Task]) -> tuple[Task, ...]:
        left = (_forget(task, gone) for task in tasks if task.id not in gone)
        return tuple(task.replace(tasks=rest(task.tasks)) if task.tasks else task for task in left)

    layout = {task_id: place for task_id, place in plan.layout.items() if task_id not in gone}
    return plan.replace(tasks=rest(plan.tasks), layout=layout)


def _source(task: Task) -> str | None:
    """The dependency that a map takes its items from."""
    return task.over.task if isinstance(task.over, Source) else None


def _forget(task: Task, ids: Collection[str]) -> Task:
    if not any(other in ids for other in task.depends_on + task.run_with):
        return task
    return task.replace(
        depends_on=tuple(need for need in task.depends_on if need not in ids),
        run_with=tuple(other for other in task.run_with if other not in ids),
        over=None if _source(task) in ids else task.over,
    )


def _retitled(tasks: Iterable[Task], beside: Iterable[Task]) -> Iterator[Task]:
    """The tasks, with a number on each title that is taken."""
    taken = {title_key(task.title) for task in beside}
    numbers: dict[str, int] = {}
    for task in tasks:
        title, (stem, _, ending) = task.title, task.title.rpartition(" ")
        stem = stem if stem and ending.isdigit() else title
        while title_key(title) in taken:
            numbers[stem] = numbers.get(stem, 1) + 1
            title = f"{stem} {numbers[stem]}"
        taken.add(title_key(title))
        yield task if title == task.title else task.replace(title=title)


def _with_level(outline: Outline, parent: str, tasks: Sequence[Task]) -> Plan:
    """The plan with other children under `parent`, if they can stand there."""
    if parent:
        holder = outline[parent]
        if holder.type is not TaskType.GROUP and not holder.tasks:
            raise Refusal(f'"{holder.title}" is not a group, so it cannot hold tasks.')
        if holder.logic is not Logic.AND and _edges(tasks) - _edges(holder.tasks):
            raise Refusal(f'The alternatives in "{holder.title}" cannot depend on each other.')
    plan = outline.with_children(parent, tasks)
    if _nesting(plan.tasks) > MAX_NESTING:
        raise Refusal(f"Groups cannot be nested deeper than {MAX_NESTING} levels.")
    return plan


def _nesting(tasks: Sequence[Task]) -> int:
    return max((1 + _nesting(task.tasks) for task in tasks if task.tasks), default=0)


# Edges.


def connect(plan: Plan, source: str, target: str) -> Plan:
    """Make `target` depend on `source`."""
    outline = Outline(plan)
    parent, task = outline.parent_of((source, target), "connected"), outline[target]
    if source == target:
        raise Refusal("A task cannot depend on itself.")
    if source in task.depends_on:
        raise Refusal(f'"{task.title}" already depends on "{outline[source].title}".')
    joined = task.replace(depends_on=(*task.depends_on, source))
    siblings = [joined if t is task else t for t in outline.children(parent)]
    _refuse_cycle(siblings, source)
    return _with_level(outline, parent, siblings)


def disconnect(plan: Plan, *edges: Edge) -> Plan:
    cut: dict[str, set[str]] = {}
    for source, target in edges:
        cut.setdefault(target, set()).add(source)

    def freed(task: Task) -> Task:
        return (
            _forget(task, cut[task.id]).replace(run_with=task.run_with) if task.id in cut else task
        )

    return plan.replace(tasks=_each(plan.tasks, freed))


def reorder(plan: Plan, task_id: str, before: str) -> Plan:
    """Put a task before a sibling, so that it goes first where both write the same files."""
    outline = Outline(plan)
    parent = outline.parent_of((task_id, before), "reordered")
    siblings = list(outline.children(parent))
    ids = [task.id for task in siblings]
    if ids.index(before) < ids.index(task_id):
        siblings.insert(ids.index(before), siblings.pop(ids.index(task_id)))
    return outline.with_children(parent, siblings)


def run_together(plan: Plan, one: str, other: str) -> Plan:
    """Let two tasks, and whatever they hold, run at once although they write the same files."""
    outline = Outline(plan)

    def writers(task_id: str) -> list[Task]:
        return [t for t in walk([outline[task_id]]) if t.id == task_id or t.predicted_files]

    partners = tuple(task.id for task in writers(one))
    for task in writers(other):
        plan = update(plan, task.id, run_with=tuple(dict.fromkeys(task.run_with + partners)))
    return plan


def _edges(tasks: Iterable[Task]) -> set[Edge]:
    return {(need, task.id) for task in tasks for need in task.depends_on}


def _refuse_cycle(siblings: Sequence[Task], start: str) -> None:
    """Refuse a cycle through one task. Others, which a file may have brought, are left to mend."""
    by_id = {task.id: task for task in siblings}
    feeds: dict[str, str] = {}
    for own in (todo := [start]):
        for need in by_id[own].depends_on:
            if need in by_id and need not in feeds:
                feeds[need] = own
                todo.append(need)
    if start in feeds:
        loop = [start, feeds[start]]
        while loop[-1] != start:
            loop.append(feeds[loop[-1]])
        titles = [by_id[own].title for own in loop]
        path = titles if len(titles) <= 6 else [*titles[:3], "…", *titles[-2:]]
        raise Refusal(f"That would make a cycle: {' → '.join(path)}.")


# Groups. Dependencies join siblings only, so an edge that would cross a group's boundary ends at
# the group. Whatever ran after a task still does.


def group(plan: Plan, ids: Iterable[str], title: str = "Group") -> tuple[Plan, str]:
    """The plan with the tasks in a new group, and the group's id."""
    members = [task.id for task in Outline(plan).outermost(ids)]
    parent = Outline(plan).parent_of(members, "grouped")
    plan, group_id = add(plan, Task(title=title, type=TaskType.GROUP), parent)
    plan = reorder(plan, group_id, members[0])
    return _move_in(Outline(plan), set(members), group_id), group_id


def ungroup(plan: Plan, group_id: str) -> Plan:
    outline = Outline(plan)
    holder, parent = outline[group_id], outline.parents[group_id]
    if holder.type is not TaskType.GROUP:
        raise Refusal(f'"{holder.title}" is not a group.')
    siblings = outline.children(parent)
    freed = _retitled(holder.tasks, (task for task in siblings if task is not holder))
    ends = {group_id: _finals(holder.tasks) or holder.depends_on}
    tasks: list[Task] = []
    for task in siblings:
        if task is holder:
            tasks += (t.replace(depends_on=t.depends_on or holder.depends_on) for t in freed)
        else:
            tasks.append(_rewired(task, ends))
    plan = _unplaced(_with_level(outline, parent, tasks), (task.id for task in holder.tasks))
    return plan.replace(layout={key: p for key, p in plan.layout.items() if key != group_id})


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
    inside += _retitled((_rewired(task, inward) for task in members), holder.tasks)
    outward = dict.fromkeys(ids, (group_id,))
    # A group's output is its final tasks', so a map can take it for one member's only then.
    whole = _finals(inside)
    outside = [
        holder.replace(depends_on=outer)
        if task is holder
        else _rewired(task, outward, same_output=whole == (_source(task),))
        for task in siblings
        if task.id not in ids
    ]
    _refuse_cycle(outside, group_id)
    plan = outline.with_children(parent, outside)
    return _unplaced(_with_level(Outline(plan), group_id, inside), ids)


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
            [smaller, *_retitled(leaving, siblings)] if task is holder else [_rewired(task, ends)]
        )
    _refuse_cycle(tasks, group_id)
    return _unplaced(_with_level(outline, parent, tasks), ids)


def _finals(tasks: Sequence[Task]) -> tuple[str, ...]:
    needed = {need for task in tasks for need in task.depends_on}
    return tuple(task.id for task in tasks if task.id not in needed)


def _rewired(task: Task, targets: Mapping[str, Sequence[str]], *, same_output: bool = True) -> Task:
    source = _source(task)
    if source and source in targets and not (same_output and len(targets[source]) == 1):
        raise Refusal(f'That would part the map "{task.title}" from the task that lists its items.')
    return redirect(task, targets) if any(need in targets for need in task.depends_on) else task


# Copies.


def copy(plan: Plan, ids: Iterable[str]) -> Plan:
    """A plan of just these tasks, with the edges among them, their agents and their inputs."""
    outline = Outline(plan)
    chosen = outline.outermost(ids)
    inside = {task.id: task for task in walk(chosen)}
    outside = outline.tasks.keys() - inside.keys()
    assignees = {title_key(task.assignee) for task in inside.values() if task.assignee}
    return Plan().replace(
        tasks=_each(_retitled(chosen, ()), lambda task: _forget(task, outside)),
        agents=tuple(agent for agent in plan.agents if title_key(agent.name) in assignees),
        inputs={name: plan.inputs[name] for name in names_used(chosen) if name in plan.inputs},
        layout={task_id: place for task_id, place in plan.layout.items() if task_id in inside},
    )


def paste(
    plan: Plan, piece: Plan, parent: str = TOP, at: Point | None = None
) -> tuple[Plan, list[str]]:
    """The plan with another's tasks, their top left corner `at` a point, and their new ids."""
    outline = Outline(plan)
    if len(outline.tasks) + sum(1 for _ in walk(piece.tasks)) > MAX_TASKS:
        raise Refusal(f"A plan cannot have more than {MAX_TASKS:,} tasks.")
    siblings, fresh = outline.children(parent), Ids(outline.tasks)
    tasks = tuple(_retitled(piece.tasks, siblings))
    ids = {task.id: fresh.make(task.title) for task in walk(tasks)}
    targets = {old: (new,) for old, new in ids.items()}

    def renamed(task: Task) -> Task:
        partners = tuple(ids[other] for other in task.run_with if other in ids)
        return redirect(task, targets).replace(id=ids[task.id], run_with=partners)

    added = _each(tasks, renamed)
    team = {title_key(agent.name) for agent in plan.agents}
    plan = _with_level(outline, parent, siblings + added).replace(
        agents=plan.agents + tuple(a for a in piece.agents if title_key(a.name) not in team),
        inputs=plan.inputs | {k: v for k, v in piece.inputs.items() if k not in plan.inputs},
        layout=plan.layout | {ids[old]: p for old, p in piece.layout.items() if old in ids},
    )
    new = [task.id for task in added]
    if at is None or not new:
        return _unplaced(plan, new), new
    points = {own: position(plan, own) or (0.0, 0.0) for own in new}
    left, top = (min(axis) for axis in zip(*points.values(), strict=True))
    shifted = {own: (x - left + at[0], y - top + at[1]) for own, (x, y) in points.items()}
    return move(plan, shifted), new


def duplicate(plan: Plan, ids: Iterable[str], at: Point | None = None) -> tuple[Plan, list[str]]:
    """Copies of siblings beside them, which have the same inputs, and the copies' ids."""
    outline = Outline(plan)
    originals = {task.id: task for task in outline.outermost(ids)}
    parent = outline.parent_of(originals, "duplicated together")
    piece = copy(plan, originals).replace(tasks=tuple(originals.values()))
    return paste(plan, piece, parent, at)


def _each(tasks: Iterable[Task], change: Callable[[Task], Task]) -> tuple[Task, ...]:
    return tuple(change(t.replace(tasks=_each(t.tasks, change)) if t.tasks else t) for t in tasks)


# Layout.


def position(plan: Plan, task_id: str) -> Point | None:
    """Where a person put a card, if they did."""
    place = plan.layout.get(task_id)
    return None if place is None or place.x is None or place.y is None else (place.x, place.y)


def move(plan: Plan, points: Mapping[str, Point]) -> Plan:
    moved = (item for item in points.items() if item[1] != position(plan, item[0]))
    return _placed(plan, {task_id: {"x": x, "y": y} for task_id, (x, y) in moved})


def collapse(plan: Plan, ids: Iterable[str], collapsed: bool = True) -> Plan:
    return _placed(plan, {task_id: {"collapsed": collapsed} for task_id in ids})


def tidy(plan: Plan) -> Plan:
    """Hand every card back to the automatic layout."""
    return _unplaced(plan, plan.layout)


def _unplaced(plan: Plan, ids: Iterable[str]) -> Plan:
    layout = dict(plan.layout)
    for task_id in ids:
        if (place := layout.pop(task_id, None)) and place.collapsed is not None:
            layout[task_id] = place.replace(x=None, y=None)
    return plan.replace(layout=layout)


def _placed(plan: Plan, changes: Mapping[str, Mapping[str, Any]]) -> Plan:
    nowhere = Place()
    places = {own: plan.layout.get(own, nowhere).replace(**new) for own, new in changes.items()}
    return plan.replace(layout=plan.layout | places)


# Proposals.


@dataclass(frozen=True, slots=True)
class Difference:
    added: tuple[Task, ...]
    removed: tuple[Task, ...]
    changed: tuple[Task, ...]
    """As they would be. A change of dependencies alone shows only among the edges."""
    added_edges: frozenset[Edge]
    removed_edges: frozenset[Edge]
    both: Plan
    """The proposal with what it removes still in it, to draw."""

    def __bool__(self) -> bool:
        return any((self.added, self.removed, self.changed, self.added_edges, self.removed_edges))


def difference(before: Plan, after: Plan) -> Difference:
    old, new = Outline(before), Outline(after)

    def own(outline: Outline, task_id: str) -> tuple[Task, str]:
        return outline[task_id].replace(tasks=(), depends_on=()), outline.parents[task_id]

    def merged(parent: str) -> tuple[Task, ...]:
        was, now = (
            o.children(parent) if not parent or parent in o.tasks else () for o in (old, new)
        )
        tasks = (*now, *(task for task in was if task.id not in new.tasks))
        needs = {t.id: t.depends_on + old.tasks.get(t.id, t).depends_on for t in tasks}
        return tuple(
            task.replace(depends_on=tuple(dict.fromkeys(needs[task.id])), tasks=merged(task.id))
            for task in tasks
        )

    kept = (task for task in new.tasks.values() if task.id in old.tasks)
    old_edges, new_edges = _edges(old.tasks.values()), _edges(new.tasks.values())
    return Difference(
        added=tuple(task for task in new.tasks.values() if task.id not in old.tasks),
        removed=tuple(task for task in old.tasks.values() if task.id not in new.tasks),
        changed=tuple(task for task in kept if own(old, task.id) != own(new, task.id)),
        added_edges=frozenset(new_edges - old_edges),
        removed_edges=frozenset(old_edges - new_edges),
        both=after.replace(tasks=merged(TOP), layout=before.layout | after.layout),
    )
