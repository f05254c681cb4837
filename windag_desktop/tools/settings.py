"""The user's tool settings. The file never holds a key."""

from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError, model_validator

from windag_desktop import storage
from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.credentials import without_credentials
from windag_desktop.plan.model import McpServer, Names, Plan
from windag_desktop.records.settings_file import first_fault, read_settings
from windag_desktop.records.spelling import Record


class ToolSettings(Record):
    version: int = Field(default=1, ge=1, le=1)
    allowed_hosts: Names = ()
    """Private hosts that `web_fetch` may reach, as `host` or `host:port`."""
    search_provider: str | None = None
    """One of `models.search.PROVIDERS`, such as `searxng`, `brave` or `tavily`."""
    search_url: str | None = None
    mcp_servers: dict[str, McpServer] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _holds_no_key(self) -> Self:
        search = {"searchUrl": McpServer(url=self.search_url)} if self.search_url else {}
        for name, server in (search | self.mcp_servers).items():
            if without_credentials(Plan(mcp_servers={name: server}))[1]:
                raise ValueError(
                    f'"{name}" seems to hold a key, and keys are not stored in files. '
                    "Put the key in an environment variable; a server can refer to it as ${NAME}."
                )
        return self


def settings_file() -> Path:
    return storage.folder("config") / "tools.json"


def load_settings() -> ToolSettings:
    return read_settings(ToolSettings, settings_file())


def save_settings(settings: ToolSettings) -> None:
    text = settings.model_dump_json(indent=2, exclude_none=True) + "\n"
    try:
        ToolSettings.model_validate_json(text)  # `replace` makes copies without validating them.
    except ValidationError as error:
        raise Refusal(first_fault(error, "Tool settings")) from None
    storage.write_whole(settings_file(), text)
