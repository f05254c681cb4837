"""Fills in the prompt files beside this module."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from string import Template

from windag_desktop.models.calls import Message


def prompt(name: str, /, **values: object) -> str:
    return _template(name).substitute(values).strip()


def sections(titled: Iterable[tuple[str, str]], level: int = 1) -> str:
    """Each text under its heading. Empty ones are left out."""
    return "\n\n".join(f"{'#' * level} {title}\n{text}" for title, text in titled if text)


def paragraphs(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))


def system(text: str) -> Message:
    return {"role": "system", "content": text}


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def assistant(text: str) -> Message:
    return {"role": "assistant", "content": text}


@cache
def _template(name: str) -> Template:
    return Template((files(__package__) / "prompts" / f"{name}.md").read_text(encoding="utf-8"))
