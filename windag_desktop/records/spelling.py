"""Keys and enumerated values that match regardless of case, `_` and `-`."""

import difflib
from collections.abc import Iterable
from enum import StrEnum
from functools import cache, lru_cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

_LONGEST_SLIP = 200  # Comparing takes time by the square of the length.


@lru_cache(maxsize=1024)
def fold(word: str) -> str:
    return word.strip().casefold().replace("_", "").replace("-", "")


def value_of(data: Any, key: str) -> Any:
    """What an object holds under a key, however that is spelled. Anything else holds None."""
    if isinstance(data, dict):
        key = fold(key)
        for written, value in data.items():
            if fold(str(written)) == key:
                return value
    return None


def quote(word: object) -> str:
    """Somebody's word in quotes, on one line and short enough for a message."""
    text = " ".join(str(word).split()).encode(errors="replace").decode()
    return f'"{text}"' if len(text) <= 80 else f'"{text[:79]}…"'


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, or nothing when none is near."""
    if len(word) > _LONGEST_SLIP:
        return ""
    by_fold = {fold(name): name for name in known}
    nearest = difflib.get_close_matches(fold(word), by_fold, n=1)
    return f' Did you mean "{by_fold[nearest[0]]}"?' if nearest else ""


class BadKey(ValueError):
    def __init__(self, key: object, message: str) -> None:
        super().__init__(message)
        self.key = str(key)


class Choice(StrEnum):
    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return next((member for member in cls if fold(member) == fold(str(value))), None)


class Record(BaseModel):
    """An immutable part of a plan or of settings. Keys are camel case in files, else snake case."""

    model_config = ConfigDict(
        frozen=True,
        alias_generator=to_camel,
        serialize_by_alias=True,
        validate_by_name=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,  # It could be a key.
        defer_build=True,
    )

    @classmethod
    @cache
    def keys(cls) -> dict[str, str]:
        """The keys that a file may use, by their exact and their folded spelling."""
        exact = [field.alias or name for name, field in cls.model_fields.items()]
        return {key: key for key in exact} | {fold(key): key for key in exact}

    @classmethod
    def complete(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Add what the given fields imply."""
        return fields

    @model_validator(mode="before")
    @classmethod
    def _respell(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        keys, fields = cls.keys(), {}
        for written, value in data.items():
            key = keys.get(written) or keys.get(fold(str(written)))
            if key is None:
                known = dict.fromkeys(keys.values())
                hint = suggest(str(written), known) or f" The keys are {', '.join(known)}."
                raise BadKey(written, f"unknown key {quote(written)}.{hint}")
            if key in fields:
                raise BadKey(written, f'"{key}" is given twice.')
            if value is not None:
                fields[key] = value
        return cls.complete(fields)

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. The values are taken as they are, unvalidated."""
        return self.model_copy(update=changes)
