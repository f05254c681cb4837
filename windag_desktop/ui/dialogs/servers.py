"""Edits, imports and tests MCP servers: the user's own, or a plan's."""

import asyncio
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from windag_desktop.errors import Refusal, WindagError
from windag_desktop.plan.formats.files import read_plan
from windag_desktop.plan.model import McpServer, Plan
from windag_desktop.tools import mcp
from windag_desktop.ui.dialogs.form_dialog import FormDialog, TaskButton
from windag_desktop.ui.dialogs.keys import refuse_keys
from windag_desktop.ui.document import Document
from windag_desktop.ui.forms import editors as ed
from windag_desktop.ui.forms.form import Draft, Field, FieldError, Values, given
from windag_desktop.ui.forms.list_editor import Kind, ListEditor
from windag_desktop.ui.widgets.parts import button
from windag_desktop.ui.widgets.waiting import choose_file, confirm, later, tell_warnings

Named = tuple[str, McpServer]

_WAYS = {"stdio": "A program to start", "http": "An address (HTTP)", "sse": "An address (SSE)"}
_NO_KEYS = "For a key, write ${NAME} and set that environment variable."


def _started(values: Values) -> bool:
    return bool(values["way"] == "stdio")


_FIELDS = (
    Field("name", "Name", ed.line(), "Its tools are called name__tool."),
    Field("way", "Reached as", ed.choice(_WAYS), beside=True, implies=lambda way: {"type": way}),
    Field("program", "Program", ed.program("A program and its arguments"), applies=_started),
    Field("env", "Environment", ed.pairs("TOKEN=${MY_TOKEN}"), _NO_KEYS, _started),
    Field("url", "URL", ed.line("https://"), applies=lambda values: not _started(values)),
    Field(
        "headers",
        "Headers",
        ed.pairs("Authorization: Bearer ${MY_TOKEN}", ": "),
        _NO_KEYS,
        lambda values: not _started(values),
    ),
)


def _values(name: str, server: McpServer) -> Values:
    way = "stdio" if server.command else "sse" if server.type == "sse" else "http"
    program = (server.command, *server.args) if server.command else ()
    return vars(server) | {"name": name, "way": way, "program": program}


def _server(values: Values) -> Named:
    for needed in ("name", "program" if _started(values) else "url"):
        if not values[needed]:
            raise FieldError(needed, "This is needed.")
    if _started(values):
        command, *args = values["program"]
        server = McpServer(command=command, args=tuple(args), **given(values, ("type", "env")))
    else:
        server = McpServer(**given(values, ("type", "url", "headers")))
    refuse_keys(Plan(mcp_servers={values["name"]: server}))
    return values["name"], server


async def _test(form: Draft[Named]) -> str:
    name, server = form.result()
    # It may have come from somebody's file, and the fields do not show all of a long one.
    question = "Start this program, with your rights?" if server.command else "Connect to this?"
    if not await confirm(form, question, mcp.describe(server), "Test"):
        return ""
    with tempfile.TemporaryDirectory(prefix="windag-", ignore_cleanup_errors=True) as folder:
        async with mcp.connect({name: server}, Path(folder)) as connected:
            names = [tool.name for tool in connected.tools]
    if connected.warnings:
        raise WindagError(connected.warnings[0])
    return f"It works. Its tools: {', '.join(names) or 'none'}"


_SERVERS = Kind(
    "server",
    "puzzle-piece",
    "An MCP server gives agents more tools, such as a database or a tracker.\n\n"
    "Add one, or import a file with mcpServers.",
    _FIELDS,
    _server,
    {"way": "stdio"},
    extra=lambda form: [TaskButton("Test", partial(_test, form), "flask")],
)


class ServerListEditor(ListEditor[Named]):
    def __init__(self, servers: Mapping[str, McpServer]) -> None:
        importer = button("Import…", later(self._import), icon="download-simple")
        super().__init__(_SERVERS, [_values(*named) for named in servers.items()], importer)

    async def _import(self) -> None:
        filters = "MCP configurations (*.json *.yaml *.yml);;All files (*)"
        if path := await choose_file(self, "Import MCP servers", filters=filters):
            plan, warnings = await asyncio.to_thread(read_plan, path)
            if not plan.mcp_servers:
                raise Refusal(f'{path} has no "mcpServers".')
            self.merge(_values(*named) for named in plan.mcp_servers.items())
            tell_warnings(self, path, warnings)


class PlanServersDialog(FormDialog):
    def __init__(self, parent: QWidget | None, document: Document) -> None:
        lead = "These are saved in the plan. Those for every plan are in the tool settings."
        super().__init__(parent, "This plan's MCP servers", lead)
        self._document = document
        self.roster = ServerListEditor(document.plan.mcp_servers)
        self.fill(self.roster, 760, 480)

    async def save(self) -> None:
        plan = self._document.plan.replace(mcp_servers=dict(self.roster.results()))
        self._document.apply("Edit the MCP servers", plan)
