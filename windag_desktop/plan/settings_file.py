"""Reads one of the user's settings files, or says what is wrong with it."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from windag_desktop.errors import Refusal
from windag_desktop.storage import read_text

S = TypeVar("S", bound=BaseModel)


def read_settings(kind: type[S], path: Path) -> S:
    """The settings in a JSON file, or the defaults where there is no file."""
    try:
        return kind.model_validate_json(read_text(path)) if path.exists() else kind()
    except ValidationError as error:
        raise Refusal(f"{first_fault(error, str(path))} Correct the file, or delete it.") from None


def first_fault(error: ValidationError, where: str) -> str:
    fault = error.errors()[0]
    what = fault["msg"].removeprefix("Value error, ").rstrip(".")
    if (fault["loc"], fault["type"]) == (("version",), "less_than_equal"):
        what = "A newer WinDAG wrote this"
    return f"{', '.join([where, *map(str, fault['loc'])])}: {what}."
