"""Turns plain data into parts of a plan, or says in a person's words what is wrong with it."""

import re
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from windag_desktop.errors import Refusal
from windag_desktop.plan.model import MAX_NESTING, MAX_TASKS
from windag_desktop.records.spelling import BadKey, Record, fold, quote, suggest, value_of

Trail = tuple[str | int, ...]
"""The keys and positions that lead to a value."""

MAX_DEPTH = 100
TOO_DEEP = (
    f"This is nested too deeply. The limit is {MAX_NESTING} levels of groups, "
    f"and {MAX_DEPTH} of anything."
)
MAX_VALUES = 1_000_000
TOO_MANY_VALUES = f"This holds more values than the limit of {MAX_VALUES:,}."
TOO_MANY_TASKS = f"The plan has more tasks than the limit of {MAX_TASKS:,}."
HALF_A_CHARACTER = "Some text holds half of a character (a lone surrogate). Remove or retype it."

_SURROGATE = re.compile("[\ud800-\udfff]")
_LISTS = {"tasks": ("Task", "title"), "agents": ("Agent", "name")}
_RULES = {
    "string_type": "must be text",
    "string_too_short": "must not be empty",
    "int_type": "must be a whole number",
    "int_parsing": "must be a whole number",
    "int_from_float": "must be a whole number",
    "int_parsing_size": "is too large",
    "float_type": "must be a number",
    "float_parsing": "must be a number",
    "finite_number": "must be a finite number",
    "bool_type": "must be true or false",
    "bool_parsing": "must be true or false",
    "tuple_type": "must be a list",
    "dict_type": "must be an object, with keys and values",
    "model_type": "must be an object, with keys and values",
    "greater_than": "must be more than {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than_equal": "must be at most {le:g}",
    "enum": "must be {expected}",
    "literal_error": "must be {expected}",
}
_CONDITION = 'a condition, such as {"task": TASK, "field": NAME, "is": VALUE}'
# pydantic reports a union once for each of its members; a person needs one sentence.
_UNIONS = {
    "verify": "must be true, false, or text that says what to check",
    "over": 'must be a list, {"files": GLOB}, {"rows": FILE}, {"parts": FILE} or {"task": TASK}',
    "when": f"must be {_CONDITION}, or a list of them",
    "repeat": f'must have "until", which is {_CONDITION}, and may have a "max" from 1 to 100',
    "outputSchema": "must be a JSON Schema: an object of plain JSON values",
}

R = TypeVar("R", bound=Record)


class Fault(Refusal):
    """A refusal that knows which value it is about, so that a file can add the line."""

    def __init__(self, message: str, trail: Trail = ()) -> None:
        super().__init__(message)
        self.trail = trail


def build(kind: type[R], data: Any, owner: str = "", at: Trail = ()) -> R:
    """The record that the data describes. `owner` and `at` say what and where the data is."""
    try:
        return kind.model_validate(data)
    except ValidationError as invalid:
        errors = invalid.errors(include_url=False)
    first = errors[0]
    if first["loc"] and (union := _union_in(first["loc"])):
        telling = (e for e in errors if e["type"] in ("value_error", "finite_number"))
        first = next((e for e in telling if _union_in(e["loc"]) == union), first)
        first["loc"] = union
    inner, rest = _owner(data, first["loc"])
    cause = _cause(first, rest)
    culprit = first.get("ctx", {}).get("error")
    trail = (*at, *first["loc"], *([culprit.key] if isinstance(culprit, BadKey) else []))
    owner = inner or owner
    raise Fault(f"{owner}: {cause}" if owner else cause[0].upper() + cause[1:], trail)


def check_limits(data: Any) -> None:
    """Refuse what is too big, too deep or not Unicode, before anything spends time on it."""
    level, count = value_of(data, "tasks"), 0
    for _ in range(MAX_NESTING + 1):
        level = level if isinstance(level, list | tuple) else []
        if (count := count + len(level)) > MAX_TASKS:
            raise Fault(TOO_MANY_TASKS)
        groups = (value_of(task, "tasks") for task in level)
        level = [task for group in groups if isinstance(group, list | tuple) for task in group]
    if level:
        raise Fault(f"Groups are nested deeper than the limit of {MAX_NESTING} levels.")
    _check_values(data, ())


def _check_values(data: Any, trail: Trail) -> None:
    if len(trail) > MAX_DEPTH:
        raise Fault(TOO_DEEP, trail)
    if isinstance(data, dict) and _SURROGATE.search("".join(map(str, data))):
        raise Fault(HALF_A_CHARACTER, trail)
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        if isinstance(value, str):
            if not value.isascii() and _SURROGATE.search(value):
                raise Fault(HALF_A_CHARACTER, (*trail, key))
        elif isinstance(value, (dict, list, tuple)):
            _check_values(value, (*trail, key))


def _union_in(trail: Trail) -> Trail:
    """The start of the trail, as far as a task's field that is a union, if it passes one."""
    step = 0
    while trail[step : step + 1] == ("tasks",):
        step += 2
    return trail[: step + 1] if 0 < step < len(trail) and trail[step] in _UNIONS else ()


def _owner(data: Any, trail: Trail) -> tuple[str, Trail]:
    """The innermost task, agent or server on the trail, and the trail from there."""
    if len(trail) > 1 and trail[0] == "mcpServers":
        return f"MCP server {quote(trail[1])}", trail[2:]
    owner = ""
    while len(trail) > 1 and trail[0] in _LISTS and isinstance(position := trail[1], int):
        noun, label = _LISTS[key := str(trail[0])]
        members = value_of(data, key)
        data = members[position] if isinstance(members, list | tuple) else None
        name = value_of(data, label) or value_of(data, "id")
        if isinstance(name, str | int) and str(name).strip():
            owner = f"{noun} {quote(name)}"
        else:
            owner = f"{noun} {position + 1}" + (owner and f" of t{owner[1:]}")
        trail = trail[2:]
    return owner, trail


def _cause(error: ErrorDetails, trail: Trail) -> str:
    keys = ".".join(step for step in trail if isinstance(step, str))
    subject = quote(keys) if trail else "it"
    kind, context, given = error["type"], error.get("ctx", {}), error["input"]
    if kind == "value_error":
        return f"in {subject}, {context['error']}" if trail else str(context["error"])
    if kind == "missing":
        return f"{subject} is missing."
    if keys in _UNIONS and kind != "finite_number":
        return f"{subject} {_UNIONS[keys]}."
    if trail and isinstance(trail[-1], int):
        subject = f"item {trail[-1] + 1} of {subject}"
    rule = _RULES.get(kind, "has a value that cannot be used").format_map(context)
    if kind == "enum" and isinstance(given, str) and fold(given):
        hint = suggest(given, re.findall("'(.+?)'", rule))
        return f"{subject} {rule}, not {quote(given)}.{hint}".replace("'", '"')
    # Other values are not repeated: one of them could be a key.
    return f"{subject} {rule}.".replace("'", '"')
