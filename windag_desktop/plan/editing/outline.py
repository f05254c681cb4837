"""Finds the tasks of a plan by id, and keeps each level of an edited plan sound."""

from collections.abc import Iterable, Iterator, Sequence

from windag_desktop.errors import Refusal
from windag_desktop.plan.model import MAX_NESTING, Logic, Plan, Source, Task, walk
from windag_desktop.plan.references import title_key
from windag_desktop.plan.task_types import OF_ONE_STEP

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


def retitled(tasks: Iterable[Task], beside: Iterable[Task]) -> Iterator[Task]:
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


def with_level(outline: Outline, parent: str, tasks: Sequence[Task]) -> Plan:
    """The plan with other children under `parent`, if they can stand there."""
    if parent:
        holder = outline[parent]
        if "tasks" not in holder.facts.fields and not holder.tasks:
            raise Refusal(f'"{holder.title}" is not a group or a map, so it cannot hold tasks.')
        if holder.over is not None and tasks and not holder.tasks:
            outline = Outline(outline.with_task(_ready_for_steps(holder)))
        if holder.logic is not Logic.AND and edges_of(tasks) - edges_of(holder.tasks):
            raise Refusal(f'The alternatives in "{holder.title}" cannot depend on each other.')
    plan = outline.with_children(parent, tasks)
    if _nesting(plan.tasks) > MAX_NESTING:
        raise Refusal(f"Groups cannot be nested deeper than {MAX_NESTING} levels.")
    return plan


def _ready_for_steps(parent: Task) -> Task:
    """A map that gains its first step no longer has an agent or a model of its own."""
    if parent.call or parent.output_schema:
        raise Refusal(f'"{parent.title}" does its own work for each item, so it cannot hold steps.')
    blank = Task(title=parent.title)
    return parent.replace(**{name: getattr(blank, name) for name in OF_ONE_STEP})


def _nesting(tasks: Sequence[Task]) -> int:
    return max((1 + _nesting(task.tasks) for task in tasks if task.tasks), default=0)


def edges_of(tasks: Iterable[Task]) -> set[Edge]:
    return {(need, task.id) for task in tasks for need in task.depends_on}


def refuse_cycle(siblings: Sequence[Task], start: str) -> None:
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


def map_source(task: Task) -> str | None:
    """The dependency that a map takes its items from."""
    return task.over.task if isinstance(task.over, Source) else None


def sources(task: Task) -> list[str]:
    """The dependencies whose outputs it reads with no model: for its items, or in a condition."""
    return list(filter(None, (map_source(task), *(condition.task for condition in task.when))))


def refuse_changes_to_used(before: Plan, after: Plan) -> None:
    """The tasks of a plan that is used are not saved with this one, so an edit would be lost."""
    used = {task.id: task for task in walk(before.tasks) if task.use}
    for task in walk(after.tasks) if used else ():
        if (was := used.get(task.id)) and was.use == task.use and was.tasks != task.tasks:
            raise Refusal(f'The tasks of "{task.title}" are in {task.use}. Change them there.')
