"""The user's tool settings. The file never holds a key."""

import re
from pathlib import Path
from typing import Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field, ValidationError, model_validator

from windag_desktop import storage
from windag_desktop.errors import Refusal
from windag_desktop.plan.model import McpServer, Names
from windag_desktop.plan.spelling import Record
from windag_desktop.tools.variables import VARIABLE

_SECRET_NAME = re.compile(
    r"(key|token|secret|password|passwd|authorization|cookie|credentials?)$", re.IGNORECASE
)


class ToolSettings(Record):
    version: Literal[1] = 1
    allowed_hosts: Names = ()
    """Private hosts that `web_fetch` may reach, as `host` or `host:port`."""
    search_provider: str | None = None
    """One of litellm's search providers, such as `searxng`, `brave` or `tavily`."""
    search_url: str | None = None
    mcp_servers: dict[str, McpServer] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _holds_no_key(self) -> Self:
        named = _in_url(self.search_url or "")
        for server in self.mcp_servers.values():
            named += [*server.env.items(), *server.headers.items(), *_in_url(server.url or "")]
            for argument, following in zip(server.args, [*server.args[1:], ""], strict=False):
                option, given, value = argument.partition("=")
                is_option = option.startswith("-") or given
                named += [(option, value if given else following)] if is_option else []
                named += _in_url(argument)
        for name, value in named:
            if value and _SECRET_NAME.search(name) and not VARIABLE.search(value):
                raise ValueError(
                    f'"{name}" looks like a key, and keys are not stored in files. '
                    "Put it in an environment variable, and write ${ITS_NAME} here."
                )
        return self


def settings_file() -> Path:
    return storage.folder("config") / "tools.json"


def load_settings() -> ToolSettings:
    path = settings_file()
    return _checked(storage.read_text(path), str(path)) if path.exists() else ToolSettings()


def save_settings(settings: ToolSettings) -> None:
    text = settings.model_dump_json(indent=2, exclude_none=True) + "\n"
    _checked(text, "Tool settings")  # `replace` makes copies without validating them.
    storage.write_whole(settings_file(), text)


def _checked(text: str, where: str) -> ToolSettings:
    try:
        return ToolSettings.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f", {step}" for step in fault["loc"])
        raise Refusal(f"{where}{place}: {fault['msg'].removeprefix('Value error, ')}") from None


def _in_url(text: str) -> list[tuple[str, str]]:
    if "://" not in text:
        return []
    url = urlsplit(text)
    return [("password", url.password or ""), *parse_qsl(url.query)]
