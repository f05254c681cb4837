"""`{{name}}` in the author's text, and the values that replace it."""

import re
from collections.abc import Iterator, Mapping, Sequence

from windag_desktop.errors import Refusal
from windag_desktop.plan.faults import Fault
from windag_desktop.plan.model import Plan, Source, Task, walk
from windag_desktop.plan.task_types import TaskType
from windag_desktop.records.spelling import suggest

PLACEHOLDER = re.compile(r"\{\{ *([^\W\d][\w-]*) *\}\}")
ITEM = "item"
MAX_FILLED = 256_000_000
TOO_LONG_FILLED = f"is over the limit of {MAX_FILLED:,} characters"


def fill(text: str, values: Mapping[str, str]) -> str:
    """Replace each known name, once. Every other brace is literal."""
    return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)


def fill_task(task: Task, values: Mapping[str, str]) -> Task:
    """The task with its prose and paths filled in.

    `command` and `check` stay as written: their values must reach the shell as arguments.
    """
    if not values or not any("{{" in text for text in _texts(task)):
        return task
    over = task.over
    if isinstance(over, Source):
        files, rows = (path and fill(path, values) for path in (over.files, over.rows))
        over = over.replace(files=files, rows=rows)
    elif over is not None:
        over = tuple(fill(item, values) if isinstance(item, str) else item for item in over)
    return task.replace(
        title=fill(task.title, values),
        description=fill(task.description, values),
        writes=tuple(fill(path, values) for path in task.writes),
        produces=tuple(fill(path, values) for path in task.produces),
        save_as=task.save_as and fill(task.save_as, values),
        verify=fill(task.verify, values) if isinstance(task.verify, str) else task.verify,
        over=over,
    )


def names_used(tasks: Sequence[Task], goal: str = "") -> list[str]:
    """The inputs that these tasks and the goal refer to, in order of appearance."""
    names: list[str] = PLACEHOLDER.findall(goal)
    for task in walk(tasks):
        found = PLACEHOLDER.findall("\n".join(_texts(task)))
        names += (name for name in found if name != ITEM or task.type is not TaskType.MAP)
    return list(dict.fromkeys(names))


def wanted(plan: Plan) -> dict[str, str | None]:
    """Every input that the plan declares or uses, with its default."""
    return dict.fromkeys(names_used(plan.tasks, plan.goal)) | plan.inputs


def values_of(plan: Plan) -> dict[str, str]:
    return {name: value for name, value in plan.inputs.items() if value is not None}


def supply(plan: Plan, given: Mapping[str, str]) -> Plan:
    """The plan with a value for each of its inputs."""
    values = wanted(plan)
    prompts = [name for agent in plan.agents for name in PLACEHOLDER.findall(agent.system_prompt)]
    for name in given:
        if name not in values and name not in prompts:
            raise Refusal(f'The plan has no input "{name}".{suggest(name, values)}')
    values |= given
    if missing := [name for name, value in values.items() if value is None]:
        options = " ".join(f"--input {name}=VALUE" for name in missing)
        raise Refusal(f"The plan needs a value for {', '.join(missing)}. Give {options}.")
    check_length(plan := plan.replace(inputs=values))
    return plan


def check_length(plan: Plan) -> None:
    """A long value that is named many times would fill the memory, as an alias bomb does."""
    if values := values_of(plan):
        texts = [plan.goal, *(agent.system_prompt for agent in plan.agents)]
        texts += (text for task in walk(plan.tasks) for text in _texts(task))
        if _filled_length(texts, values) > MAX_FILLED:
            raise Fault(f"With its inputs filled in, the plan {TOO_LONG_FILLED}.")


def length_of_items(task: Task, values: Mapping[str, str], items: Sequence[str]) -> int:
    """The characters in all of a map's tasks, once each has its item."""
    texts = list(_texts(task.replace(over=None)))
    bare = _filled_length(texts, {**values, ITEM: ""})
    uses = _filled_length(texts, {**values, ITEM: "x"}) - bare
    return bare * len(items) + uses * sum(map(len, items))


def _filled_length(texts: Sequence[str], values: Mapping[str, str]) -> int:
    named = (name for text in texts for name in PLACEHOLDER.findall(text))
    return sum(map(len, texts)) + sum(len(values.get(name, "")) for name in named)


def keep_literal(plan: Plan) -> Plan:
    """Declare each undeclared `{{name}}` as its own value, so that a model's braces stay text."""
    literal = {name: "{{" + name + "}}" for name in names_used(plan.tasks, plan.goal)}
    return plan.replace(inputs=literal | plan.inputs)


def _texts(task: Task) -> Iterator[str]:
    yield task.title
    yield task.description
    yield from task.predicted_files
    over = task.over
    listed = (over.files, over.rows) if isinstance(over, Source) else over or ()
    for text in (task.command, task.check, task.verify, *listed):
        if isinstance(text, str):
            yield text
