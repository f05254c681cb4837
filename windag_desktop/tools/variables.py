"""`${NAME}` in the settings of MCP servers and external agents."""

import os
import re
import shlex
from collections.abc import Mapping

from windag_desktop.secrets.environment import is_provider_key
from windag_desktop.tools.tool import ToolError

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


def command_line(env: Mapping[str, str], *command: str) -> str:
    """A program and its variables as a person would type them, with `${NAME}` left as it is."""
    variables = (f"{name}={shlex.quote(value)}" for name, value in env.items())
    return " ".join([*variables, shlex.join(command)])


def expand(text: str) -> str:
    """Fill in `${NAME}` and `${NAME:-default}` from the environment."""

    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        if is_provider_key(name):
            raise ToolError(f"{found[0]} is a model provider's key, which no other program gets.")
        if (text := os.environ.get(name) or default) is None:
            raise ToolError(f"The environment variable {name} is not set.")
        return text

    return _VARIABLE.sub(value, text)


def conceal(text: str, settings: str) -> str:
    """Put back the names of the variables that `settings` uses, where `text` shows their values."""
    for name, _ in _VARIABLE.findall(settings):
        if len(value := os.environ.get(name, "")) >= 8:
            text = text.replace(value, f"${{{name}}}")
    return text
