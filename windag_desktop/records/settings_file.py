"""Reads one of the user's settings files, or says what is wrong with it."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from windag_desktop.errors import Refusal
from windag_desktop.storage import read_text

S = TypeVar("S", bound=BaseModel)


class _Versioned(BaseModel, defer_build=True):
    version: int


def read_settings(kind: type[S], path: Path) -> S:
    """The settings in a JSON file, or the defaults where there is no file."""
    try:
        return kind.model_validate_json(read_text(path)) if path.exists() else kind()
    except ValidationError as error:
        fault = first_fault(error, str(path))
    with suppress(ValidationError):  # Its version explains whatever else is unknown in it.
        if _Versioned.model_validate_json(read_text(path)).version > 1:
            fault = f"{path}, version: A newer WinDAG wrote this."
    raise Refusal(f"{fault} Correct the file, or delete it.")


def first_fault(error: ValidationError, where: str) -> str:
    fault = error.errors()[0]
    what = fault["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{', '.join([where, *map(str, fault['loc'])])}: {what}."
