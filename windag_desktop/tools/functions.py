"""Makes tools of a Python caller's own functions."""

import asyncio
import inspect
import re
from collections.abc import Callable
from typing import Any, get_type_hints

from pydantic import BaseModel, create_model
from pydantic_core import to_json

from windag_desktop.errors import Refusal
from windag_desktop.tools.context import ToolContext
from windag_desktop.tools.tool import Arguments, Tool, ToolError

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")


def function_tool(function: Callable[..., Any], *, only_reads: bool = False) -> Tool:
    """A tool with the function's name, docstring and annotated parameters.

    Unless it `only_reads`, it is taken to act on the world, and is never repeated unasked.
    """
    name = getattr(function, "__name__", "")
    if not _NAME.fullmatch(name):
        raise Refusal(f"A tool's function needs a name of letters, digits and _, not {name!r}.")
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        each.name: (hints.get(each.name, Any), ... if each.default is each.empty else each.default)
        for each in inspect.signature(function).parameters.values()
    }

    async def run(context: ToolContext, call: BaseModel) -> str:
        try:
            if inspect.iscoroutinefunction(function):
                value = await function(**dict(call))
            else:
                value = await asyncio.to_thread(function, **dict(call))
        except Exception as error:  # It is the caller's code, so anything may come out of it.
            raise ToolError(f"{type(error).__name__}: {error}") from error
        return value if isinstance(value, str) else to_json(value, fallback=str).decode()

    parameters = create_model(name, __base__=Arguments, **fields)
    about = inspect.getdoc(function) or ""
    return Tool(
        name, about, parameters, run, outside=not only_reads, only_reads=only_reads, remote=True
    )
