"""Tells whether a file that a model wrote can be parsed, for the formats that Python can parse."""

import builtins
import configparser
import json
import symtable
import tomllib
import warnings
from collections.abc import Callable

import yaml

from windag_desktop.documents.kinds import suffix_of

_USUAL_MODULES = {"sys", "os", "re", "json", "csv", "math", "argparse", "unittest", "collections"}


def with_imports(path: str, text: str) -> str:
    """Python code, with the standard modules that it uses and has forgotten to import."""
    if suffix_of(path) != ".py" or "__future__" in text or text.startswith("#!"):
        return text
    try:
        forgotten = sorted(set(_undefined(text)) & _USUAL_MODULES)
    except (SyntaxError, ValueError, RecursionError):
        return text
    return "".join(f"import {name}\n" for name in forgotten) + text


def _python(text: str) -> None:
    if (unknown := _undefined(text)) and "import *" not in text:
        raise ValueError(f"{unknown[0]} is used, and is neither defined nor imported.")


def _undefined(text: str) -> list[str]:
    with warnings.catch_warnings(action="ignore"):
        module = symtable.symtable(text, "", "exec")
    known = {s.get_name() for s in module.get_symbols() if s.is_assigned() or s.is_imported()}
    for table in (tables := [module]):
        tables += table.get_children()
        known |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_assigned()}
    used = (
        s.get_name() for t in tables for s in t.get_symbols() if s.is_global() and s.is_referenced()
    )
    return [n for n in used if n not in known and not (hasattr(builtins, n) or n[:2] == "__")]


def _yaml(text: str) -> None:
    for _ in yaml.parse(text, yaml.SafeLoader):  # Events only, so that no alias is expanded.
        pass


_PARSERS: dict[str, Callable[[str], object]] = {
    ".py": _python,
    ".json": json.loads,
    ".toml": tomllib.loads,
    ".yaml": _yaml,
    ".yml": _yaml,
    ".ini": lambda text: configparser.RawConfigParser().read_string(text),
}


def fault_in(path: str, text: str) -> str:
    try:
        _PARSERS.get(suffix_of(path), str)(text)
    except (SyntaxError, ValueError, RecursionError, yaml.YAMLError, configparser.Error) as error:
        return f"{path} would be broken: {' '.join(str(error).split())[:300]}"
    return ""
