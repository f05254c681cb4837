"""Edits to a plan. Each returns another plan that shares all it can, or refuses with the reason."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from windag_desktop.errors import Refusal
from windag_desktop.plan.editing.outline import (
    TOP,
    Edge,
    Outline,
    Point,
    edges_of,
    map_source,
    refuse_cycle,
    retitled,
    sources,
    with_level,
)
from windag_desktop.plan.inputs import names_used
from windag_desktop.plan.model import MAX_TASKS, Place, Plan, Task, walk
from windag_desktop.plan.references import Ids, redirect, title_key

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
    new = make_task(vars(old) | fields | {"id": task_id})
    siblings = outline.children(outline.parents[task_id])
    key = title_key(new.title)
    if key != title_key(old.title) and any(title_key(t.title) == key for t in siblings):
        raise Refusal(f'Another task is called "{new.title}". Choose another title.')
    if old.tasks and new.type is not old.type and "tasks" not in new.facts.fields:
        raise Refusal(f'"{old.title}" holds tasks. Ungroup it before changing its type.')
    needs = dict.fromkeys((*new.depends_on, *sources(new)))
    kept = tuple(need for need in needs if need in old.depends_on)
    plan = outline.with_task(new.replace(depends_on=kept))
    for need in needs:
        if need not in kept:
            plan = connect(plan, need, task_id)
    return plan


def remove(plan: Plan, ids: Iterable[str]) -> Plan:
    return without(plan, {task.id for task in walk(Outline(plan).outermost(ids))})


def without(plan: Plan, gone: Collection[str]) -> Plan:
    """The plan with no trace of these ids."""

    def rest(tasks: Sequence[Task]) -> tuple[Task, ...]:
        left = (_forget(task, gone) for task in tasks if task.id not in gone)
        return tuple(task.replace(tasks=rest(task.tasks)) if task.tasks else task for task in left)

    layout = {task_id: place for task_id, place in plan.layout.items() if task_id not in gone}
    return plan.replace(tasks=rest(plan.tasks), layout=layout)


def _forget(task: Task, ids: Collection[str]) -> Task:
    if not any(other in ids for other in task.depends_on + task.run_with):
        return task
    return task.replace(
        depends_on=tuple(need for need in task.depends_on if need not in ids),
        run_with=tuple(other for other in task.run_with if other not in ids),
        over=None if map_source(task) in ids else task.over,
        when=tuple(condition for condition in task.when if condition.task not in ids),
    )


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
    refuse_cycle(siblings, source)
    return with_level(outline, parent, siblings)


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


# Copies.


def copy(plan: Plan, ids: Iterable[str]) -> Plan:
    """A plan of just these tasks, with the edges among them, their agents and their inputs."""
    outline = Outline(plan)
    chosen = outline.outermost(ids)
    inside = {task.id: task for task in walk(chosen)}
    outside = outline.tasks.keys() - inside.keys()
    assignees = {title_key(task.assignee) for task in inside.values() if task.assignee}
    return Plan().replace(
        tasks=_each(retitled(chosen, ()), lambda task: _forget(task, outside)),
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
    tasks = tuple(retitled(piece.tasks, siblings))
    ids = {task.id: fresh.make(task.title) for task in walk(tasks)}
    targets = {old: (new,) for old, new in ids.items()}

    def renamed(task: Task) -> Task:
        partners = tuple(ids[other] for other in task.run_with if other in ids)
        return redirect(task, targets).replace(id=ids[task.id], run_with=partners)

    added = _each(tasks, renamed)
    team = {title_key(agent.name) for agent in plan.agents}
    plan = with_level(outline, parent, siblings + added).replace(
        agents=plan.agents + tuple(a for a in piece.agents if title_key(a.name) not in team),
        inputs=plan.inputs | {k: v for k, v in piece.inputs.items() if k not in plan.inputs},
        layout=plan.layout | {ids[old]: p for old, p in piece.layout.items() if old in ids},
    )
    new = [task.id for task in added]
    if at is None or not new:
        return unplaced(plan, new), new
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
    return unplaced(plan, plan.layout)


def unplaced(plan: Plan, ids: Iterable[str]) -> Plan:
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
    old_edges, new_edges = edges_of(old.tasks.values()), edges_of(new.tasks.values())
    return Difference(
        added=tuple(task for task in new.tasks.values() if task.id not in old.tasks),
        removed=tuple(task for task in old.tasks.values() if task.id not in new.tasks),
        changed=tuple(task for task in kept if own(old, task.id) != own(new, task.id)),
        added_edges=frozenset(new_edges - old_edges),
        removed_edges=frozenset(old_edges - new_edges),
        both=after.replace(tasks=merged(TOP), layout=before.layout | after.layout),
    )
