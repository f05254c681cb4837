"""JSON and YAML as plain data that remembers its lines, and plain data as YAML."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import yaml

from windag_desktop.errors import Refusal
from windag_desktop.plan.faults import (
    HALF_A_CHARACTER,
    MAX_DEPTH,
    MAX_VALUES,
    TOO_DEEP,
    TOO_MANY_TASKS,
    TOO_MANY_VALUES,
    Fault,
    Trail,
)
from windag_desktop.plan.model import MAX_TASKS
from windag_desktop.records.spelling import fold, quote
from windag_desktop.storage import MAX_FILE_BYTES, read_text

YAML_SUFFIXES = (".yaml", ".yml")

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,300})(\.[0-9]+)?([eE][-+]?[0-9]+)?\Z")
_FENCED = re.compile(r"(?s)(?P<before>\s*+)(`{3,}+)\w*(?P<inside>\r?\n.*\n)\2\s*+")
_JSON_TEXT = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}\n]|[^][{}\s,:"]+')
_BRACKETS: dict[str, type[Any]] = {
    "{": yaml.MappingStartEvent,
    "[": yaml.SequenceStartEvent,
    "}": yaml.MappingEndEvent,
    "]": yaml.SequenceEndEvent,
}
_JSON_SLIPS = {
    r".?,\s*[]}]": "Remove the comma before the closing bracket.",
    r".(//|/\*|#)": "JSON has no comments; YAML has.",
    r".['‘“”]": 'JSON needs straight double quotes (").',
}
# What a value costs beyond its text, so that aliases of many small values count for something.
_WEIGHT_OF_A_VALUE = 64

Events = Iterator[tuple[Any, int]]
"""YAML's parsing events, each with its line."""


class Document:
    """The data in some JSON or YAML text."""

    def __init__(self, text: str, path: Path | None = None) -> None:
        self.path = path
        self.moved: dict[Trail, Trail] = {}
        """Where the parts that an import has moved were written."""
        self._text = text = unfenced(text)
        self._lines: dict[Trail, int] | None = None
        suffix = path.suffix.lower() if path else ""
        self._is_json = suffix == ".json" or (
            suffix not in YAML_SUFFIXES and re.match(r'\s*(\[\s*)?\{\s*"', text) is not None
        )
        self.data = self._from_json() if self._is_json and text.strip() else self._compose()

    @classmethod
    def read(cls, path: Path) -> "Document":
        return cls(read_text(path), path)

    def locate(self, message: object, trail: Trail) -> str:
        """The message, after the file and the line of the value that the trail leads to."""
        for length in (2, 1):
            if trail[:length] in self.moved:
                trail = self.moved[trail[:length]] + trail[length:]
                break
        if trail and self._lines is None:
            self._compose()
        lines, steps = self._lines or {}, tuple(fold(s) if isinstance(s, str) else s for s in trail)
        starts = (steps[:length] for length in range(len(steps), 0, -1))
        return self._at(next((lines[start] for start in starts if start in lines), None), message)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Give the faults that are raised inside this file's name and their line."""
        try:
            yield
        except Fault as fault:
            raise Refusal(self.locate(fault, fault.trail)) from None

    def _at(self, line: int | None, message: object) -> str:
        if self.path:
            return f"{self.path}, line {line}: {message}" if line else f"{self.path}: {message}"
        return f"Line {line}: {message}" if line else str(message)

    def _from_json(self) -> Any:
        # Commas are counted first, since 32 MB of tiny values would fill a gigabyte.
        text = self._text
        if _values_in(text) > MAX_VALUES and _values_in(_JSON_TEXT.sub("", text)) > MAX_VALUES:
            raise Refusal(self._at(None, TOO_MANY_VALUES))
        try:
            return json.loads(self._text, object_pairs_hook=_without_repeats)
        except json.JSONDecodeError as error:
            around = self._text[: error.pos].rstrip()[-1:].ljust(1) + self._text[error.pos :]
            hints = (hint for slip, hint in _JSON_SLIPS.items() if re.match(slip, around))
            cause = f"This is not valid JSON: {error.msg.removesuffix(' at')}"
            message = f"{cause} at column {error.colno}. {next(hints, '')}".rstrip()
            raise Refusal(self._at(error.lineno, message)) from None
        except (KeyError, RecursionError):
            self._compose()  # The slow reader refuses the same things, and knows the line.
            raise
        except ValueError:
            raise Refusal(self._at(None, "A number has too many digits.")) from None

    def _compose(self) -> Any:
        composer = _Composer(_json_events(self._text) if self._is_json else _events(self._text))
        try:
            data = composer.document()
        except _Unreadable as error:
            raise Refusal(self._at(error.args[1], error.args[0])) from None
        self._lines = composer.lines
        return data


def unfenced(text: str) -> str:
    """The text without the code fence that a chat puts around it. Its lines keep their numbers."""
    fenced = _FENCED.fullmatch(text)
    return fenced["before"] + fenced["inside"] if fenced else text


class _Unreadable(Exception):
    """A message and its line."""


class _Composer:
    """Builds data from parsing events.

    PyYAML's own composer keeps the last of two equal keys, overflows the C stack on deep input,
    and reads `No` as false and `1.10` as 1.1. Here a scalar stays text, and the field that
    receives it decides what it means.
    """

    def __init__(self, events: Events) -> None:
        self.lines: dict[Trail, int] = {}
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._weight = self._aliased_weight = self._tasks = self._values = 0

    def document(self) -> Any:
        found = None
        for event, line in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, line, ())
                if found is not None and value is not None:
                    raise _Unreadable("A second document starts here. Keep one in a file.", line)
                found = found if value is None else value
        return found

    def _value(self, event: Any, line: int, trail: Trail) -> Any:
        self._values += 1
        if self._values > MAX_VALUES:
            raise _Unreadable(TOO_MANY_VALUES, line)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line)
        if len(trail) > MAX_DEPTH:
            raise _Unreadable(TOO_DEEP, line)
        if event.tag and not event.tag.endswith(
            (":str", ":int", ":float", ":bool", ":map", ":seq")
        ):
            raise _Unreadable(f'A plan has no tags like "{event.tag}". Put text in quotes.', line)
        before = self._weight
        self._weight += _WEIGHT_OF_A_VALUE
        if isinstance(event, yaml.ScalarEvent):
            self._weight += len(event.value)
            value = _unquoted(event.value, trail) if event.implicit[0] else event.value
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(trail)
        else:
            value = self._sequence(trail)
        if event.anchor:
            self._anchors[event.anchor] = value, self._weight - before
        return value

    def _alias(self, name: str, line: int) -> Any:
        if name not in self._anchors:
            raise _Unreadable(f'Nothing above is marked "&{name}". Put text in quotes.', line)
        value, weight = self._anchors[name]
        self._weight += weight
        self._aliased_weight += weight
        if self._aliased_weight > MAX_FILE_BYTES:
            limit = f"{MAX_FILE_BYTES // 2**20} MB"
            raise _Unreadable(f"With its aliases written out, this is over {limit}.", line)
        return value

    def _sequence(self, trail: Trail) -> list[Any]:
        items: list[Any] = []
        of_tasks = all(step == "tasks" for step in trail[::2])
        for event, line in self._events:
            if isinstance(event, yaml.SequenceEndEvent):
                break
            self._tasks += of_tasks
            if self._tasks > MAX_TASKS:
                raise _Unreadable(TOO_MANY_TASKS, line)
            self.lines[inner := (*trail, len(items))] = line
            items.append(self._value(event, line, inner))
        return items

    def _mapping(self, trail: Trail) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event, line in self._events:
            if isinstance(event, yaml.MappingEndEvent):
                break
            if not isinstance(event, yaml.ScalarEvent):
                raise _Unreadable("Put text that starts with a brace or bracket in quotes.", line)
            if (key := event.value) in fields:
                raise _Unreadable(f"{quote(key)} is given twice. Remove one.", line)
            self.lines[inner := (*trail, fold(key))] = line
            value = self._value(*next(self._events), inner)
            if key == "<<" and event.implicit[0]:
                for base in value if isinstance(value, list) else [value]:
                    if not isinstance(base, dict):
                        raise _Unreadable('"<<" merges objects only.', line)
                    merged = base | merged
            else:
                fields[key] = value
        return merged | fields


def _unquoted(text: str, trail: Trail) -> Any:
    if text in ("", "~", "null", "Null", "NULL"):
        return None
    # Only these fields hold free-form JSON, where no type can say what was meant.
    in_schema = "outputschema" in trail
    field = next((step for step in trail if isinstance(step, str) and step != "tasks"), "")
    if not (in_schema or "over" in trail or field in ("when", "repeat", "arguments")):
        return text
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _NUMBER.match(text) and (in_schema or str(json.loads(text)) == text):
        return json.loads(text)
    return text


def _events(text: str) -> Events:
    try:
        encoded = text.encode()
        events: Iterator[Any] = yaml.parse(encoded, yaml.CSafeLoader)
        for event in events:
            yield event, event.start_mark.line + 1
    except UnicodeEncodeError as error:
        raise _Unreadable(HALF_A_CHARACTER, text.count("\n", 0, error.start) + 1) from None
    except yaml.reader.ReaderError as error:
        line = encoded.count(b"\n", 0, error.position) + 1
        raise _Unreadable(f"This is not valid YAML: {error.reason}.", line) from None
    except yaml.MarkedYAMLError as error:
        _refuse_yaml(error, text)
    except UnicodeDecodeError:
        raise _Unreadable("This is not valid YAML: a tag is malformed.", None) from None


def _refuse_yaml(error: yaml.MarkedYAMLError, text: str) -> NoReturn:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    opening = error.context_mark.line + 1 if error.context_mark else line
    message = f"This is not valid YAML: {error.problem}"
    if opening != line:
        message += f", {error.context} that starts on line {opening}"
    if "\xa0" in "".join(text.split("\n", line)[max(line - 2, 0) : line]):
        message += ". Replace the no-break space on this line or the one before"
    elif "mapping values" in message:
        message += ". Check the indentation, and put text that holds a colon in quotes"
    elif "\t" in "".join(text.split("\n", line)[line - 1 : line]):
        message += ". Indent with spaces, not tabs"
    raise _Unreadable(f"{message}.", line) from None


def _json_events(text: str) -> Events:
    """JSON's values as YAML's events, to find their lines. Not all JSON is valid YAML."""
    line = 1
    for match in _JSON_TOKEN.finditer(text):
        token = match[0]
        if token == "\n":
            line += 1
        elif token in _BRACKETS:
            yield _BRACKETS[token](*[None] * (3 if token in "[{" else 0)), line
        else:
            value = json.loads(token) if token[0] == '"' else token
            yield yaml.ScalarEvent(None, None, (False, False), value), line


def _values_in(json_text: str) -> int:
    """Too many, where a string holds commas or brackets or a list is empty."""
    return sum(map(json_text.count, ",[{"))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise KeyError
    return fields


class _Dumper(yaml.CSafeDumper):
    def text(self, text: str) -> yaml.ScalarNode:
        printable = text.replace("\n", "").isprintable()
        style = '"' if not printable else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def number(self, number: float) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:float", repr(number))


_Dumper.add_representer(str, _Dumper.text)
_Dumper.add_representer(float, _Dumper.number)
# Text that `_unquoted` would take for something else needs its quotes.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", _NUMBER, list("-0123456789"))
_Dumper.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile("(?i)(true|false)$"), "tTfF")


def to_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
