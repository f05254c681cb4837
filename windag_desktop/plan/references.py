"""Gives every task an id, and turns references by title into ids."""

import re
from collections.abc import Container, Mapping, Sequence

from windag_desktop.errors import Refusal
from windag_desktop.plan.conditions import Condition, Repeat
from windag_desktop.plan.model import Source, Task, walk

_NOT_A_WORD = re.compile(r"\W+")


class Ambiguity(Refusal):
    """Two tasks cannot be told apart. `task` is the one to look at."""

    def __init__(self, task: Task, message: str) -> None:
        super().__init__(message)
        self.task = task


def title_key(title: str) -> str:
    return title.strip().casefold()


class Ids:
    """Hands out readable ids that nothing else has."""

    def __init__(self, taken: Container[str] = (), prefix: str = "") -> None:
        self._taken = taken
        self._prefix = prefix
        self._given: set[str] = set()
        self._last_number: dict[str, int] = {}

    def keep(self, wanted: str) -> bool:
        free = wanted not in self._given and wanted not in self._taken
        self._given.add(wanted)
        return free

    def make(self, title: str) -> str:
        slug = _NOT_A_WORD.sub("-", title.casefold())[:64].strip("-") or "task"
        candidate = stem = self._prefix + slug
        while not self.keep(candidate):
            self._last_number[stem] = self._last_number.get(stem, 1) + 1
            candidate = f"{stem}-{self._last_number[stem]}"
        return candidate


def resolve(
    tasks: Sequence[Task],
    ids: Ids | None = None,
    beside: Sequence[Task] = (),
    *,
    keep_ids: bool = True,
) -> tuple[Task, ...]:
    """The tasks with unique ids, referring by id to each other and to the siblings in `beside`.

    A reference that matches nothing stays as written, for validation to report. Without
    `keep_ids`, the ids as written serve only as references, and titles must not repeat.
    """
    ids = ids or Ids()
    written = {t.id: True for t in walk(tasks) if t.id and ids.keep(t.id)} if keep_ids else None
    return _resolve_level(tasks, ids, written, beside)


def _resolve_level(
    tasks: Sequence[Task], ids: Ids, written: dict[str, bool] | None, beside: Sequence[Task]
) -> tuple[Task, ...]:
    """`written` has the ids that may be kept, and whether each is still free."""
    own_ids = []
    by_id: dict[str, str] = {}
    by_title: dict[str, str | None] = {title_key(task.title): task.id for task in beside}
    first_with: dict[str, Task] = {}
    for task in tasks:
        if written and written.get(task.id):
            own, written[task.id] = task.id, False
        else:
            own = ids.make(task.title)
        own_ids.append(own)
        if task.id in by_id:
            raise Ambiguity(task, f'Two tasks have the id "{task.id}". Change one.')
        if task.id:
            by_id[task.id] = own
        key = title_key(task.title)
        repeated = key in first_with
        if repeated and not (written is not None and task.id and first_with[key].id):
            raise Ambiguity(task, f'Two tasks have the title "{task.title}". Rename one.')
        first_with[key] = task
        by_title[key] = None if repeated else own
    by_id = {task.id: task.id for task in beside} | by_id

    def find(reference: str, task: Task) -> str:
        found = by_id.get(reference) or by_title.get(title_key(reference), reference)
        if found is None:
            raise Ambiguity(
                task,
                f'Task "{task.title}" refers to "{reference}", but several tasks have that title. '
                "Refer to it by id.",
            )
        return found

    resolved = []
    for own, task in zip(own_ids, tasks, strict=True):
        needs = [find(reference, task) for reference in task.depends_on]
        changes: dict[str, object] = {"id": own}
        if isinstance(task.over, Source) and task.over.task:
            needs.append(find(task.over.task, task))
            changes["over"] = Source(task=needs[-1])
        if task.when:
            when = tuple(c.replace(task=find(c.task, task)) if c.task else c for c in task.when)
            needs += (condition.task for condition in when if condition.task)
            changes["when"] = when
        if task.run_with:
            # Unlike a dependency, this may name a task at another level, by its id.
            partners = (r if r in (written or ()) else find(r, task) for r in task.run_with)
            changes["run_with"] = tuple(partners)
        if task.tasks:
            changes["tasks"] = children = _resolve_level(task.tasks, ids, written, ())
            if task.repeat:
                changes["repeat"] = _resolve_repeat(task.repeat, task.tasks, children)
        resolved.append(task.replace(depends_on=tuple(dict.fromkeys(needs)), **changes))
    return tuple(resolved)


def _resolve_repeat(repeat: Repeat, written: Sequence[Task], children: Sequence[Task]) -> Repeat:
    by_title = {title_key(child.title): child.id for child in children}
    by_id = {was.id: child.id for was, child in zip(written, children, strict=True)}
    until = (
        c.replace(task=by_id.get(c.task) or by_title.get(title_key(c.task), c.task))
        if c.task
        else c
        for c in repeat.until
    )
    return repeat.replace(until=tuple(until))


def redirect(task: Task, targets: Mapping[str, Sequence[str]]) -> Task:
    """The task with each reference in `targets` swapped for the ids listed there."""

    def follow(conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
        return tuple(
            c.replace(task=targets[c.task][-1]) if c.task and targets.get(c.task) else c
            for c in conditions
        )

    needs = (new for need in task.depends_on for new in targets.get(need, (need,)))
    over = task.over
    if isinstance(over, Source) and over.task and targets.get(over.task):
        over = Source(task=targets[over.task][-1])
    return task.replace(
        depends_on=tuple(dict.fromkeys(needs)),
        over=over,
        when=follow(task.when),
        repeat=task.repeat and task.repeat.replace(until=follow(task.repeat.until)),
    )


def prefixed(tasks: Sequence[Task], prefix: str) -> tuple[Task, ...]:
    """A copy of some tasks, at every level, with a prefix on each id and each reference to one."""
    ids = {task.id: prefix + task.id for task in walk(tasks)}
    targets = {old: (new,) for old, new in ids.items()}

    def copy(task: Task) -> Task:
        return redirect(task, targets).replace(
            id=ids[task.id],
            run_with=tuple(ids.get(other, other) for other in task.run_with),
            tasks=tuple(map(copy, task.tasks)),
        )

    return tuple(map(copy, tasks))
