"""`{{name}}` in the author's text, and the values that replace it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from windag_desktop.errors import Refusal
from windag_desktop.plan.conditions import Condition, as_text, field_of, parsed
from windag_desktop.plan.faults import Fault
from windag_desktop.plan.model import Plan, Source, Task, walk
from windag_desktop.plan.task_types import TaskType
from windag_desktop.records.spelling import suggest

PLACEHOLDER = re.compile(r"\{\{ *(item\.[^{}\n]{0,200}[^{}\s]|[^\W\d][\w-]*) *\}\}")
ITEM = "item"
FIELD = "item."
"""Starts the name of one of the item's fields."""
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
    over, fill_in = task.over, partial(fill, values=values)
    if isinstance(over, Source):
        over = over.replace(**{name: text and fill_in(text) for name, text in _places(over)})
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
        arguments=_fill_json(task.arguments, values),
        when=tuple(condition.filled(fill_in) for condition in task.when),
        repeat=task.repeat
        and task.repeat.replace(until=tuple(c.filled(fill_in) for c in task.repeat.until)),
    )


def _fill_json(value: Any, values: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _fill_json(each, values) for key, each in value.items()}
    if isinstance(value, list):
        return [_fill_json(each, values) for each in value]
    return fill(value, values) if isinstance(value, str) else value


def values_inside(group: Task, values: Mapping[str, str]) -> Mapping[str, str]:
    """The values that a group's tasks see: those around it, and its own `with`."""
    if not group.with_:
        return values
    return {**values, **{name: fill(text, values) for name, text in group.with_.items()}}


def values_for_item(values: Mapping[str, str], item: str, fields: Sequence[str]) -> dict[str, str]:
    """The values with an item, and those of the named fields that it has."""
    known = {name: text for name, text in values.items() if not name.startswith(FIELD)}
    known[ITEM] = item
    whole = parsed(item) if fields else None
    for name in fields:
        with suppress(Refusal):
            known[name] = as_text(field_of(whole, name.removeprefix(FIELD)))
    return known


def fields_used(task: Task) -> list[str]:
    """Each `item.field` that a task names of the item that it is run for, leaving out its tasks."""
    return _fields_in(_outer_texts(task) if task.type is TaskType.MAP else _texts(task))


def fields_of_items(parent: Task) -> list[str]:
    """Each `item.field` that a map names of its own items, in any of its steps."""

    def inside(tasks: Sequence[Task]) -> Iterator[str]:
        for task in tasks:
            yield from fields_used(task)
            yield from inside(() if task.steps else task.tasks)

    own = _fields_in(_texts(parent.replace(over=None, save_as=None)))
    return list(dict.fromkeys([*own, *inside(parent.tasks)]))


def _fields_in(texts: Iterable[str]) -> list[str]:
    named = (name for text in texts if FIELD in text for name in PLACEHOLDER.findall(text))
    return [name for name in named if name.startswith(FIELD)]


def names_used(tasks: Sequence[Task], goal: str = "") -> list[str]:
    """The inputs that these tasks and the goal refer to, in order of appearance."""
    names = [*PLACEHOLDER.findall(goal), *_names_in(tasks, frozenset())]
    return [name for name in dict.fromkeys(names) if not name.startswith(FIELD)]


def _names_in(tasks: Sequence[Task], given: frozenset[str]) -> Iterator[str]:
    for task in tasks:
        own = given | {ITEM} if task.type is TaskType.MAP else given
        outer = PLACEHOLDER.findall("\n".join(task.with_.values())) if task.with_ else ()
        yield from (name for name in outer if name not in given)
        own = own.union(task.with_) if task.with_ else own
        found = PLACEHOLDER.findall("\n".join(_texts(task)))
        found += (condition.input for condition in _conditions(task) if condition.input)
        yield from (name for name in found if name not in own)
        if task.tasks and not task.use:  # A plan that is used sees only what it is given.
            yield from _names_in(task.tasks, own)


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
    texts = [text for each in walk([task.replace(over=None)]) for text in _texts(each)]
    names = [ITEM, *fields_of_items(task)]  # A field is at most as long as its item.
    bare = _filled_length(texts, {**values, **dict.fromkeys(names, "")})
    uses = _filled_length(texts, {**values, **dict.fromkeys(names, "x")}) - bare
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
    yield from task.writes + task.produces
    if task.over is not None or task.save_as or task.with_:
        yield from _outer_texts(task)
    if task.arguments:
        yield json.dumps(task.arguments, ensure_ascii=False)
    compared = (value for condition in _conditions(task) for value in condition.values)
    for text in (task.command, task.check, task.verify, *compared):
        if isinstance(text, str):
            yield text


def _outer_texts(task: Task) -> Iterator[str]:
    """Those that are filled in before a map has items, or a group has values, of its own."""
    over = task.over
    listed = (text for _, text in _places(over)) if isinstance(over, Source) else over or ()
    texts = (task.save_as, *listed, *task.with_.values())
    return (text for text in texts if isinstance(text, str))


def _places(source: Source) -> Iterator[tuple[str, str | None]]:
    return ((name, text) for name, text in vars(source).items() if name != "task")


def _conditions(task: Task) -> tuple[Condition, ...]:
    return task.when + task.repeat.until if task.repeat else task.when
