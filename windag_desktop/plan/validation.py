"""Finds what would keep a resolved plan from running."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from windag_desktop.errors import Refusal
from windag_desktop.plan.graph import cycle
from windag_desktop.plan.model import MAX_NESTING, MAX_TASKS, Logic, Plan, Task, walk
from windag_desktop.plan.task_types import OF_ONE_STEP, TaskType, types_with
from windag_desktop.records.spelling import quote, suggest

PROBLEMS_SHOWN = 5
SAVED_KINDS = (".md", ".txt", ".json", ".jsonl", ".csv", ".tsv", ".xlsx", ".docx", ".pdf")
_DEFAULTS = vars(Task(title="Any"))
_NEVER_IGNORED = ("tasks", "over", "command", "tool", "arguments", "repeat", "use", "with_")
"""On a type that has no use for them, these are an error. Other such fields do nothing."""


@dataclass(frozen=True, slots=True)
class Problem:
    task: Task | None
    message: str

    @property
    def in_a_form(self) -> str:
        """The message as a sentence, without what it says about a file's syntax."""
        words = self.message.partition(" In a file, ")[0]
        return words[0].upper() + words[1:]

    def __str__(self) -> str:
        return f'Task "{self.task.title}": {self.message}' if self.task else self.message


def validate(plan: Plan) -> None:
    refuse(problems(plan))


def refuse(found: Iterator[Problem]) -> None:
    """Raise a Refusal that names the first few problems, if there are any."""
    if first := list(islice(found, PROBLEMS_SHOWN)):
        raise Refusal("\n".join(map(str, first)))


def problems(plan: Plan) -> Iterator[Problem]:
    tasks = list(walk(plan.tasks))
    if len(tasks) > MAX_TASKS:
        yield Problem(None, f"The plan has {len(tasks):,} tasks; the limit is {MAX_TASKS:,}.")
        return
    if not tasks:
        yield Problem(None, "The plan has no tasks.")
    names = Counter(agent.name.casefold() for agent in plan.agents)
    for name, count in names.items():
        if count > 1:
            yield Problem(None, f'Two agents are called "{name}". Rename one.')
    yield from graph_problems(plan.tasks, in_map=False)
    used = {inner.id for task in tasks if task.use for inner in walk(task.tasks)}
    # With no team there is nobody to mistake: every task goes to the general-purpose agent.
    for task in tasks if names else ():
        if task.assignee and task.id not in used and task.assignee.strip().casefold() not in names:
            hint = suggest(task.assignee, (agent.name for agent in plan.agents))
            yield Problem(task, f'the team has no agent "{task.assignee}".{hint}')


def graph_problems(
    siblings: Sequence[Task], logic: Logic = Logic.AND, level: int = 0, *, in_map: bool = True
) -> Iterator[Problem]:
    """`in_map` is false where the tasks are known to have no item."""
    ids = {task.id for task in siblings}
    for task in siblings:
        for need in task.depends_on:
            if need not in ids:
                hint = suggest(need, (other.title for other in siblings if other is not task))
                yield Problem(
                    task, f"depends on {quote(need)}, which is not a task beside it.{hint}"
                )
        if task.depends_on and logic is not Logic.AND:
            yield Problem(
                task,
                f'alternatives in an "{logic}" group cannot depend on each other. '
                "Put the steps of one alternative in a group of their own.",
            )
        for message in _field_problems(task):
            yield Problem(task, message)
        has_item = in_map or task.type is TaskType.MAP
        for message in _condition_problems(task, has_item):
            yield Problem(task, message)
        if task.tasks and level == MAX_NESTING:
            yield Problem(task, f"groups are nested deeper than the limit of {MAX_NESTING} levels.")
        elif task.tasks:
            yield from graph_problems(task.tasks, task.logic, level + 1, in_map=has_item)
    if loop := cycle(siblings):
        path = " → ".join(task.title for task in [*loop, loop[0]])
        yield Problem(loop[0], f"is on a cycle: {path}. Remove one of these dependencies.")


def _field_problems(task: Task) -> Iterator[str]:
    facts = task.facts
    if task.use and not task.tasks:
        yield f"the plan that it uses, {task.use}, could not be read."
    elif facts.required and _is_empty(task, facts.required[0]):
        yield facts.required[1]
    for name in _NEVER_IGNORED:
        if name not in facts.fields and not _is_empty(task, name):
            owners = " or ".join(f"a {kind} task" for kind in types_with(name))
            yield f'only {owners} has "{name.rstrip("_")}", and this is of type "{task.type}".'
    for name in OF_ONE_STEP if task.steps else ():
        if not _is_empty(task, name):
            yield f'a map with steps has no "{name}" of its own. Put that on a step.'
    if task.command and task.tool:
        yield "give a command or a tool, and not both."
    if task.save_as and "save_as" not in facts.fields:
        yield (
            f"a {task.type} cannot save an output. Save that of the task before or after it."
            ' In a file, move "saveAs" there.'
        )
    if task.save_as and not task.save_as.lower().endswith(SAVED_KINDS):
        yield (
            f"the file to save as must end in one of {', '.join(SAVED_KINDS)}."
            ' In a file, that is "saveAs".'
        )
    if task.output_schema is not None:
        import jsonschema  # Slow to import, and few plans need it.

        named = isinstance(task.output_schema.get("$schema"), str)
        checker = jsonschema.validators.validator_for(task.output_schema if named else {})
        try:
            checker.check_schema(task.output_schema)
        except jsonschema.SchemaError as error:
            yield f'"outputSchema" is not a JSON Schema: {error.message}.'


def _condition_problems(task: Task, has_item: bool) -> Iterator[str]:
    until = task.repeat.until if task.repeat else ()
    if not has_item and any(condition.item for condition in (*task.when, *until)):
        yield "a condition tests the item, and only what is in a map has one."
    for condition in task.when:
        if condition.task and condition.task not in task.depends_on:
            yield f"its condition tests {quote(condition.task)}, which it does not depend on."
    if not until or not task.tasks:
        return
    if task.logic is not Logic.AND:
        yield f'an "{task.logic}" group cannot repeat. Put it in a group that does.'
    if not any(condition.task for condition in until):
        yield "a loop must test one of its tasks, since nothing else changes between rounds."
    for tested in filter(None, (condition.task for condition in until)):
        if all(child.id != tested for child in task.tasks):
            hint = suggest(tested, (child.title for child in task.tasks))
            yield f"the loop tests {quote(tested)}, which is not one of its tasks.{hint}"


def _is_empty(task: Task, name: str) -> bool:
    value = getattr(task, name)
    return not value.strip() if isinstance(value, str) else value == _DEFAULTS[name]
