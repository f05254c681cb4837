"""`mcpServers` as Claude Desktop, Claude Code, Cursor, Cline and their like write it."""

from typing import Any

from windag_desktop.plan.formats.imports.names import Notes, folded
from windag_desktop.plan.model import Plan
from windag_desktop.records.spelling import fold, quote, suggest, value_of

_UNUSED = folded(
    "alwaysAllow autoApprove cwd description disabledTools envFile excludeTools headersHelper "
    "includeTools name oauth timeout trust"
)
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
