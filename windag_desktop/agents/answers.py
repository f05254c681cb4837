"""Finds the JSON in what a model wrote, and reads a planner's tasks out of it."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from windag_desktop.agents import markdown
from windag_desktop.engine.state import MAX_PLANNED_TASKS
from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import parse_unresolved
from windag_desktop.plan.model import Logic, Task
from windag_desktop.plan.references import title_key
from windag_desktop.records.spelling import fold


def _finite(written: str) -> float:
    """Python reads NaN and 1e999, which are not JSON and pass every test of a range."""
    if not math.isfinite(number := float(written)):
        raise ValueError(f"{written[:20]} is not a number")
    return number


# Models put raw line breaks in strings.
_DECODER = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite)
_BRIEF = re.compile(r'\{\s*"brief"\s*:\s*(?=")')
_LONGEST_BRIEF = 4_000
_OPENING = re.compile(r'\[\s*[\]{\["\d-]|\{\s*["}]')
# A list in the middle of a sentence is more likely a musing than the plan.
_TASK_LIST = re.compile(r'(?:^ *|```\w* *|"tasks" *: *)\[\s*(?=\{\s*")', re.MULTILINE)
_COMMA = re.compile(r"\s*,?\s*")
_MOST_FALSE_STARTS = 200
_MOST_PENDING = 50_000

NOT_FOR_THE_PLANNER = {
    *("model", "frozen", "breakpoint", "runWith", "use", "with", "samples", "escalate")
}
_SYNONYMS = {"name": "title", "agent": "assignee", "subtasks": "tasks"} | dict.fromkeys(
    ("dependencies", "depends", "deps", "after", "requires", "needs"), "dependsOn"
)
_MOST_RETRIES = 3


def find_json(text: str, wanted: Callable[[Any], bool] = lambda value: True) -> Any:
    """The one wanted value: the whole text, else fenced, else on its own lines, else in prose.

    Raises Refusal, in words for the model, if there is none or if it could be one of several.
    """
    with suppress(ValueError, RecursionError):
        if wanted(whole := _DECODER.decode(text.strip())):
            return whole
    in_fences = [f.code for f in markdown.fences(text) if f.language in ("", "json", "jsonc")]
    for source in ("\n".join(in_fences), markdown.prose(text)):
        values = [(alone, value) for alone, value in _values_in(source) if wanted(value)]
        apart = [value for alone, value in values if alone]
        # In a sentence, "[1]" is a citation and "[]" a remark.
        found = apart or [v for _, v in values if not isinstance(v, list) or _has_text(v)]
        if any(value != found[0] for value in found):
            raise Refusal(f"It holds {len(found)} JSON values, and it is unclear which is meant.")
        if found:
            return found[0]
    raise Refusal("The answer has no JSON of the kind that was asked for.")


def _has_text(values: list[Any]) -> bool:
    return any(isinstance(value, str | dict | list) for value in values)


def _values_in(text: str) -> list[tuple[bool, Any]]:
    """Each array and object, and whether it begins a line. A later break voids the earlier."""
    found: list[tuple[bool, Any]] = []
    trouble, position = "", 0
    for _ in range(_MOST_FALSE_STARTS):
        if not (opening := _OPENING.search(text, position)):
            break
        start = opening.start()
        before = text[text.rfind("\n", 0, start) + 1 : start]
        try:
            value, position = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            position = max(error.pos, start + 1)
            if '"' in text[start:position]:
                found, trouble = [], f"The JSON is broken: {error}."
            continue
        except ValueError as error:
            raise Refusal(f"The JSON is broken: {error}.") from None
        except RecursionError:
            raise Refusal("The JSON is nested too deeply.") from None
        # What follows a break may be a fragment of the broken value, unless it starts afresh.
        if not (trouble and before):
            ends_line = not text[position : position + 80].partition("\n")[0].strip()
            found.append((ends_line and not before.strip(), value))
    if trouble and not found:
        raise Refusal(trouble)
    return found


def read_list(text: str) -> list[Any]:
    """A JSON array, or else a Markdown list. Raises Refusal if it is neither, or unclear."""

    def is_list(value: Any) -> bool:
        (value,) = value.values() if isinstance(value, dict) and len(value) == 1 else (value,)
        return isinstance(value, list)

    apart = [fence.code for fence in markdown.fences(text) if fence.language in ("", "json")]
    has_array = any(
        re.search(r"^\s*[\[{]", part, re.MULTILINE) for part in (*apart, markdown.prose(text))
    )
    if not has_array and (items := markdown.list_items(text)):
        return list(items)
    found = find_json(text, is_list)
    return list(next(iter(found.values())) if isinstance(found, dict) else found)


def read_brief(text: str) -> str:
    """The planner's brief, which comes first in its answer, as soon as that much has arrived."""
    with suppress(ValueError):
        if key := _BRIEF.search(text):
            return str(_DECODER.raw_decode(text, key.end())[0]).strip()[:_LONGEST_BRIEF]
    return ""


def read_tasks(text: str) -> tuple[tuple[Task, ...], Logic]:
    """The planner's tasks, unresolved. Raises Refusal, in words for the planner, if unusable."""
    answer = find_json(text, _holds_tasks)
    if isinstance(answer, list):
        return parse_tasks(answer), Logic.AND
    try:
        logic = Logic(answer.get("logic") or Logic.AND)
    except ValueError:
        raise Refusal('"logic" must be "and" or "or".') from None
    return parse_tasks(answer["tasks"]), logic


def parse_tasks(written: list[Any]) -> tuple[Task, ...]:
    try:
        return parse_unresolved({"tasks": _tidy(written)}).tasks
    except RecursionError:
        raise Refusal("The tasks are nested too deeply.") from None


class TaskStream:
    """Picks whole tasks out of a planner's answer while it is still arriving."""

    def __init__(self) -> None:
        self._text = ""
        self._in_list = False
        self.brief = ""

    def feed(self, delta: str) -> Iterator[dict[str, Any]]:
        if len(self._text) > _MOST_PENDING:
            return  # Each delta would have all of it read again. The whole answer is still read.
        self._text += delta
        if "}" not in delta:
            return
        if not self._in_list:
            if not (opening := _TASK_LIST.search(self._text)):
                return
            self.brief = read_brief(self._text[: opening.start()])
            self._in_list, self._text = True, self._text[opening.end() :]
        with suppress(ValueError, RecursionError):
            while True:
                gap = _COMMA.match(self._text)
                task, end = _DECODER.raw_decode(self._text, gap.end() if gap else 0)
                self._text = self._text[end:]
                if isinstance(task, dict):
                    yield task


def _holds_tasks(value: Any) -> bool:
    tasks = value.get("tasks") if isinstance(value, dict) else value
    return isinstance(tasks, list) and all(isinstance(task, dict) for task in tasks)


def _tidy(written: Any) -> Any:
    """Keep the fields that a planner may set. A stray remark is dropped; a stray edge is not."""
    if not _holds_tasks({"tasks": written}):
        return written
    if len(written) > MAX_PLANNED_TASKS:
        raise Refusal(f"That is {len(written)} tasks, and at most {MAX_PLANNED_TASKS} are allowed.")
    keys = Task.keys()
    names = {title_key(str(t[key])) for t in written for key in ("id", "title") if t.get(key)}
    tasks = []
    for task in written:
        fields: dict[str, Any] = {}
        others = names - {title_key(str(task.get(key))) for key in ("id", "title")}
        for key, value in sorted(task.items(), key=lambda item: fold(item[0]) not in keys):
            known = keys.get(fold(key)) or _SYNONYMS.get(fold(key))
            if value in (None, "", []) and known != "over":
                continue
            if known and known not in fields:
                fields[known] = value
            elif any(
                title_key(str(v)) in others for v in (value if isinstance(value, list) else [value])
            ):
                raise Refusal(f'"{key}" is not a field. List dependencies in "dependsOn" alone.')
        if "tasks" in fields:
            fields["tasks"] = _tidy(fields["tasks"])
        if isinstance(retries := fields.get("maxRetries"), int):
            fields["maxRetries"] = min(retries, _MOST_RETRIES)
        fields = {"type": "composite"} | Task.complete(fields)
        tasks.append({key: v for key, v in fields.items() if key not in NOT_FOR_THE_PLANNER})
    return tasks
