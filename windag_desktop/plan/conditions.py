"""Conditions: tests of an output, an input or an item, which need no model."""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from windag_desktop.errors import Refusal
from windag_desktop.records.spelling import Record, quote, suggest

Value = bool | int | float | str
TESTS = {"is_": "is", "is_not": "is not", "contains": "contains", "above": ">", "below": "<"}
"""Each test's field, and how it reads."""


class Condition(Record):
    """One test of one subject: a task's output, an input, or a field of the item."""

    task: str | None = None
    input: str | None = None
    item: str | None = None
    field: str | None = None
    """A dotted path into the task's JSON."""
    is_: Value | tuple[Value, ...] | None = Field(default=None, alias="is")
    is_not: Value | tuple[Value, ...] | None = None
    contains: Value | None = None
    above: int | float | str | None = None
    below: int | float | str | None = None

    @model_validator(mode="after")
    def _has_a_subject_and_a_test(self) -> Self:
        if [self.task, self.input, self.item].count(None) != 2:
            raise ValueError('give one of "task", "input" and "item".')
        if self.field and not self.task:
            raise ValueError('"field" goes only with "task".')
        if sum(getattr(self, name) is not None for name in TESTS) != 1:
            raise ValueError('give one of "is", "isNot", "contains", "above" and "below".')
        name, value = self.test
        if name in ("above", "below") and _number(value) is None and "{{" not in value:
            raise ValueError(f'"{name}" must be a number, not {quote(value)}.')
        return self

    @property
    def test(self) -> tuple[str, Any]:
        """The name of its test, and what that compares with."""
        return next((name, v) for name in TESTS if (v := getattr(self, name)) is not None)

    @property
    def values(self) -> tuple[Value, ...]:
        _, value = self.test
        return value if isinstance(value, tuple) else (value,)

    def filled(self, fill: Callable[[str], str]) -> Self:
        name, value = self.test
        values = tuple(fill(each) if isinstance(each, str) else each for each in self.values)
        return self.replace(**{name: values if isinstance(value, tuple) else values[0]})

    def describe(self, title: str = "") -> str:
        """In words, such as "kind is not spam". `title` is that of its task."""
        name, _ = self.test
        subject = self.field or self.input or self.item or title or "the output"
        joint = " nor " if name == "is_not" else " or "
        return f"{subject} {TESTS[name]} {joint.join(map(as_text, self.values))}"

    def holds(self, subject: JsonValue) -> bool:
        """Raises Refusal if it needs a number, and has text."""
        name, value = self.test
        if name in ("is_", "is_not"):
            return any(is_same(subject, each) for each in self.values) == (name == "is_")
        if name == "contains" and isinstance(subject, list):
            return any(is_same(each, value) for each in subject)
        if name == "contains":
            return _key(value) in _key(subject)
        number, limit = _number(subject), _number(value)
        if number is None or limit is None:
            raise Refusal(f"{quote(as_text(subject if number is None else value))} is no number.")
        return number > limit if name == "above" else number < limit


Conditions = Annotated[
    tuple[Condition, ...],
    Field(fail_fast=True),
    BeforeValidator(lambda v: (v,) if isinstance(v, dict | Condition) else v),
]


class Repeat(Record):
    """Makes a group's tasks run in rounds."""

    until: Conditions = Field(min_length=1)
    max: int = Field(default=3, ge=1, le=100)


def parsed(text: str) -> JsonValue:
    """The value that a text holds if it is JSON, and else the text."""
    with suppress(ValueError, RecursionError):
        value: JsonValue = json.loads(text)
        return value
    return text


def field_of(value: JsonValue, path: str) -> JsonValue:
    """What a dotted path leads to. A name that has a dot of its own goes first."""
    if isinstance(value, list):
        value = {str(number): each for number, each in enumerate(value)}
    if not isinstance(value, dict):
        raise Refusal(f"It has no field {quote(path)}, because it is not a JSON object.")
    if path in value:
        return value[path]
    name, dot, rest = path.partition(".")
    if dot and name in value:
        return field_of(value[name], rest)
    if len(alike := [each for each in value if each.casefold() == path.casefold()]) == 1:
        return value[alike[0]]
    hint = suggest(path, value) or f" It has {', '.join(list(value)[:20]) or 'none'}."
    raise Refusal(f"It has no field {quote(path)}.{hint}")


def as_text(value: JsonValue) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def is_same(one: JsonValue, other: JsonValue) -> bool:
    """Two texts are compared as texts, so that the code 007 is not the code 7."""
    if not (isinstance(one, str) and isinstance(other, str)) and _number(one) is not None:
        return _number(one) == _number(other)
    return _key(one) == _key(other)


def _key(value: JsonValue) -> str:
    return as_text(value).strip().casefold()


def _number(value: JsonValue) -> int | float | None:
    text = as_text(value)
    for kind in (int, float) if "_" not in text else ():
        with suppress(ValueError, OverflowError):
            return number if math.isfinite(number := kind(text)) else None
    return None
