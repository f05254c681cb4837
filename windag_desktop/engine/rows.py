"""A map's result as a table: a row for each item, with what each of its steps made."""

from collections.abc import Iterator

from pydantic import JsonValue

from windag_desktop.engine.branching import tests_of
from windag_desktop.engine.enums import BROKEN, Cause, Origin
from windag_desktop.engine.state import Node
from windag_desktop.plan.conditions import parsed
from windag_desktop.plan.inputs import ITEM
from windag_desktop.plan.model import Source

Row = dict[str, JsonValue]

FILE_COLUMN = "file"
PART_COLUMN = "part"


def row_of(item: Node) -> Row:
    return {name: value for name, value, _ in cells_of(item)}


def cells_of(item: Node) -> Iterator[tuple[str, JsonValue, Node | None]]:
    """The item's columns, then each step's JSON fields, or its text under the step's title.

    Each comes with its name and its step. A column never takes the name of an earlier one.
    """
    own = _given(item)
    yield from ((name, value, None) for name, value in own.items())
    taken = set(own)
    for title, step in _steps(item):
        for field, value in _made_by(step, title).items():
            name = field
            while name in taken:
                name = f"{title}.{name}"
            taken.add(name)
            yield name, value, step


def _given(item: Node) -> Row:
    """The columns that an item brings."""
    assert item.parent
    over, text = item.parent.task.over, item.values[ITEM]
    if isinstance(over, Source) and over.files:
        return {FILE_COLUMN: text}
    if isinstance(over, Source) and over.parts:
        return {PART_COLUMN: text.partition("\n")[0].removeprefix("[").removesuffix("]")}
    value = parsed(text) if text.startswith("{") else text
    return value if isinstance(value, dict) else {ITEM: text}


def _steps(item: Node) -> Iterator[tuple[str, Node]]:
    """Each step with its title. An item with no steps is its own, under the title of its map."""
    assert item.parent
    if item.parent.written.steps:
        yield from ((s.written.title, s) for s in item.children if s.origin is not Origin.INSERTED)
    else:
        yield item.parent.title, item


def _made_by(step: Node, title: str) -> Row:
    """A step's columns. They are empty if it has no result."""
    reviews = (n for n in step.dependents if n.origin is Origin.INSERTED)
    result = next(reviews, step).result
    schema = step.task.output_schema
    if result is None:
        tested = {c.field: None for c in tests_of(step) if c.field and "." not in c.field}
        names = schema.get("properties") if schema else tested or None
        return dict.fromkeys(names if isinstance(names, dict) else [title])
    is_json = schema is not None or any(condition.field for condition in tests_of(step))
    value = parsed(result.output) if is_json else result.output
    return value if isinstance(value, dict) else {title: value}


def was_turned_down(item: Node) -> bool:
    """Whether a person rejected it at a gate, and nothing else went wrong with it."""
    failures = [n.failure for n in item.descendants() if n.failure and not n.family]
    return (
        item.status in BROKEN
        and bool(failures)
        and all(failure.cause is Cause.REJECTED for failure in failures)
    )
