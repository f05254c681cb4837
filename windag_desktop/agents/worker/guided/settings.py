"""Finds the settings in a configuration file by their lines, so that one can be changed alone."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from windag_desktop.documents.kinds import suffix_of

_SUFFIXES = (".ini", ".cfg", ".conf", ".toml", ".yaml", ".yml", ".json", ".properties", ".env")
_SECTION = re.compile(r"\s*\[+([^\[\]]+)\]+\s*(?:[#;].*)?")
_ENTRY = re.compile(
    r"""(?P<lead>\s*(?:- +)?)["']?(?P<key>[\w$@][\w .$@/-]{0,80}?)["']?(?:\s*[=:]\s*|\s+(?=\{))"""
    r"""(?P<value>"(?:[^"\\]|\\.)*"|'[^']*'|.*?)\s*[,;]?(?:\s+(?:[#;]|//).*)?"""
)
_OPENS = ("", "{", "[")
_NAMES = ("name", "id", "title")
_LONGEST_LINE = 400


class Setting(NamedTuple):
    name: str
    """Its sections and its key, with dots between them."""
    value: str
    line: int
    column: int


def is_configuration(path: str) -> bool:
    return suffix_of(path) in _SUFFIXES


def settings_in(text: str) -> Iterator[Setting]:
    """Sections are told by brackets or indentation, and a list's entries by their names."""
    section, above = "", list[tuple[float, str]]()
    for number, line in enumerate(text.split("\n")):
        if len(line) > _LONGEST_LINE:
            continue
        if header := _SECTION.fullmatch(line) if not line.startswith(" ") else None:
            section, above = header[1].strip(), []
        elif entry := _ENTRY.fullmatch(line):
            depth, key, value = len(entry["lead"]), entry["key"], entry["value"]
            is_name = key in _NAMES and value not in _OPENS
            starts_entry = is_name or "-" in entry["lead"]
            above = [each for each in above if each[0] < depth - (0.5 if starts_entry else 0)]
            if value in _OPENS:
                above.append((depth, key))
                continue
            name = ".".join(filter(None, [section, *(key for _, key in above), key]))
            yield Setting(name, value, number, entry.start("value"))
            if is_name and (depth or section):
                above.append((depth - 0.5, value.strip("\"'")))


def with_value(text: str, setting: Setting, new: str) -> str:
    """It keeps its quotation marks, and the spelling of true and false."""
    old, new = setting.value, " ".join(new.strip().splitlines())
    if old[0] in "\"'" and new[:1] != old[0]:
        bare = new.strip("\"'")
        new = json.dumps(bare, ensure_ascii=False) if old[0] == '"' or "'" in bare else f"'{bare}'"
    elif {old.lower(), new.lower()} <= {"true", "false"}:
        new = new.capitalize() if old[0].isupper() else new.lower()
    lines = text.split("\n")
    line = lines[setting.line]
    lines[setting.line] = line[: setting.column] + new + line[setting.column + len(old) :]
    return "\n".join(lines)
