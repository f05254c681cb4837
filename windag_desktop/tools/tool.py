"""A tool as a value: what a model is told about it, and what it does."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict

from windag_desktop.documents.pictures import Picture
from windag_desktop.errors import WindagError
from windag_desktop.tools.context import ToolContext
from windag_desktop.tools.grants import Grant

PAGE_NOTE = re.compile(r"^\[Characters \d+–\d+ of \d+\. For more, call again with", re.MULTILINE)


class ToolError(WindagError):
    """The call cannot be done. Like every WindagError, it goes back to the model as the result."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    """What a call gives back. A tool that has only text may return that alone."""

    text: str
    ok: bool = True
    command: str = ""
    """The shell line that was run, if one was."""
    exit_code: int | None = None
    warning: str = ""
    """For the person."""
    pictures: tuple[Picture, ...] = ()
    """Those whose marks the text holds."""


class Arguments(BaseModel):
    """A base for a tool's parameters."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


Run = Callable[[ToolContext, Any], Awaitable[str | ToolResult]]


def _as_json(arguments: Any) -> str:
    fields = arguments.model_dump(mode="json") if isinstance(arguments, BaseModel) else arguments
    return json.dumps(fields, ensure_ascii=False)


@dataclass(frozen=True, slots=True)
class Tool:
    """Something that a model can call."""

    name: str
    description: str
    parameters: type[BaseModel] | dict[str, Any]
    """`run` is given an instance of this model or, for a JSON Schema, a plain dict."""
    run: Run
    grant: Grant | None = None
    detail: Callable[[Any], str] = _as_json
    """What a person is shown when asked for the grant."""
    outside: bool = False
    """It has effects that no transaction undoes, so it must not be repeated unasked."""
    server: str | None = None
    """The MCP server that it belongs to."""
    only_reads: bool = False
    remote: bool = False
    """Its answers come from outside the workspace, so only asking again shows that they hold."""

    @property
    def spec(self) -> dict[str, Any]:
        schema = self.parameters if isinstance(self.parameters, dict) else _schema(self.parameters)
        function = {"name": self.name, "description": self.description, "parameters": schema}
        return {"type": "function", "function": function}


def tool(description: str, **facts: Any) -> Callable[[Run], Tool]:
    """Make a tool of a function, named after it. `facts` are further fields of `Tool`."""

    def make(run: Run) -> Tool:
        return Tool(run.__name__, description, get_type_hints(run)["call"], run, **facts)

    return make


@cache
def _schema(model: type[BaseModel]) -> dict[str, Any]:
    """Without the titles and defaults that pydantic adds, which every request would pay for."""
    schema = model.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
        part.pop("default", None)
    schema.pop("description", None)
    return schema


def page(text: str, offset: int, limit: int) -> str:
    """The part of a long text that starts at `offset`, and how to get the next."""
    if offset and offset >= len(text):
        raise ToolError(f"The offset is past the end: there are {len(text)} characters.")
    end = offset + limit
    if end >= len(text):
        return text[offset:]
    end = text.rfind("\n", offset + limit // 2, end) + 1 or end
    note = f"[Characters {offset}–{end} of {len(text)}. For more, call again with offset={end}.]"
    return f"{text[offset:end]}\n{note}"


def ends(text: str, limit: int, advice: str = "") -> str:
    """A long text's start and, since errors come last, more of its end."""
    if len(text) <= limit:
        return text
    head = limit // 4
    note = f"[{len(text) - limit:,} characters left out.{advice and ' ' + advice}]"
    return f"{text[:head]}\n{note}\n{text[head - limit :]}"
