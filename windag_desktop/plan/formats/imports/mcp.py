"""`mcpServers` as Claude Desktop, Claude Code, Cursor, Cline and their like write it."""

import json
import re
from pathlib import Path
from typing import Any

from windag_desktop.plan.formats.imports.names import Notes, folded
from windag_desktop.plan.model import Plan
from windag_desktop.records.spelling import fold, quote, suggest, value_of

_UNUSED = folded(
    "alwaysAllow autoApprove cwd description disabledTools envFile excludeTools headersHelper "
    "includeTools name oauth timeout trust dev gallery version"
)
_STRING = r'("(?:[^"\\]++|\\.)*+"?)'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[]}}])")
_VARIABLE = re.compile(r"\$\{(input:)?([\w-]+)\}")
_RENAMED = {"serverurl": "url", "httpurl": "url", "transport": "type", "transporttype": "type"}


def adapt(data: dict[str, Any], notes: Notes) -> dict[str, Any]:
    servers = value_of(data, "mcpServers")
    if not isinstance(servers, dict):
        return data
    if not any(value_of(data, key) for key in ("tasks", "agents", "team")):
        # This is another program's configuration, with that program's settings beside the servers.
        foreign = {fold(str(key)) for key in data if not suggest(str(key), Plan.keys())}
        data = notes.without(foreign, data, "the file")
    adapted = {}
    for name, server in servers.items():
        owner = f"MCP server {quote(name)}"
        if str(value_of(server, "disabled")).lower() == "true":
            notes.add(owner, "it is disabled, and was left out.")
        elif isinstance(server, dict):
            adapted[name] = {
                _RENAMED.get(fold(str(key)), key): value
                for key, value in notes.without(_UNUSED, server, owner).items()
                if key != "disabled"
            }
        else:
            adapted[name] = server
    return {key: adapted if value is servers else value for key, value in data.items()}


def without_comments(text: str) -> str:
    """VS Code allows comments and trailing commas. Lines keep their numbers."""
    text = _STRING_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return _STRING_OR_LAST_COMMA.sub(lambda found: found[1] or "", text)


def in_usual_form(data: Any, path: Path) -> Any:
    """An `mcp.json` of VS Code, with its `servers`, or of a plugin, which has only the servers."""
    if not isinstance(data, dict):
        return data
    if "servers" in data:
        data = {"mcpServers": data["servers"]}
    elif data and all(value_of(each, "command") or value_of(each, "url") for each in data.values()):
        data = {"mcpServers": data}
    folder = path.resolve().parent
    places = {
        "CLAUDE_PLUGIN_ROOT": folder,
        "workspaceFolder": folder.parent if folder.name.startswith(".") else folder,
        "userHome": Path.home(),
    }

    def value(variable: re.Match[str]) -> str:
        if place := places.get(variable[2]):
            return json.dumps(place.as_posix())[1:-1]
        # VS Code would ask for an input. Here it comes from the environment.
        return "${" + variable[2].upper().replace("-", "_") + "}" if variable[1] else variable[0]

    return json.loads(_VARIABLE.sub(value, json.dumps(data)))
