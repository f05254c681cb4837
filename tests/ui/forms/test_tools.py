import json
import shlex
import sys
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Site

from tests.ui.forms.person import (
    answer,
    click,
    complaint,
    field,
    fill,
    outcome,
    pick,
    press,
    select,
    turn_to,
    until,
    write,
)
from windag_desktop.plan.model import McpServer
from windag_desktop.tools.settings import ToolSettings, load_settings, settings_file
from windag_desktop.ui.dialogs.form_dialog import TaskButton
from windag_desktop.ui.dialogs.tools import ToolSettingsDialog

MCP_SERVER = Path(__file__).parents[2] / "tools" / "mcp_server.py"


@pytest.fixture
async def dialog(show, models):
    return await show(ToolSettingsDialog(None, models))


async def test_settings_are_saved_and_the_search_key_goes_to_the_keyring(stored_keys, dialog):
    select(field(dialog.search, "search_provider"), "SearXNG")
    fill(dialog.search, search_url="http://search.lan")
    select(field(dialog.search, "search_provider"), "Brave")
    write(dialog.key.field, "secret")
    fill(dialog.hosts, allowed_hosts="http://wiki.lan")
    assert "is no host" in complaint(dialog.hosts, "allowed_hosts")
    fill(dialog.hosts, allowed_hosts="wiki.lan:8080\nnas")
    turn_to(dialog.tabs, 1)
    press(dialog, "Add")
    select(field(dialog.servers.form, "way"), "An address (SSE)")
    fill(
        dialog.servers.form,
        name="wiki",
        url="http://wiki.lan/sse",
        headers="Authorization: Bearer ${WIKI}",
    )
    click(dialog.yes)
    await until(lambda: not dialog.isVisible())
    wiki = McpServer(
        type="sse", url="http://wiki.lan/sse", headers={"Authorization": "Bearer ${WIKI}"}
    )
    assert load_settings() == ToolSettings(
        search_provider="brave", allowed_hosts=("wiki.lan:8080", "nas"), mcp_servers={"wiki": wiki}
    )
    assert stored_keys == {"BRAVE_API_KEY": "secret"}


async def test_a_search_provider_is_tested(dialog):
    async def search(request):
        return web.json_response(
            {"results": [{"title": "T", "url": "http://t.test", "content": "C"}]}
        )

    app = web.Application()
    app.router.add_get("/search", search)
    async with Site(app, host="127.0.0.1") as site:
        select(field(dialog.search, "search_provider"), "SearXNG")
        fill(dialog.search, search_url=str(site.make_url("")))
        assert await outcome(dialog.test) == "It works. Pages found: 1."


async def test_a_server_is_started_only_after_asking_and_lists_its_tools(dialog):
    turn_to(dialog.tabs, 1)
    press(dialog, "Add")
    test = dialog.servers.findChild(TaskButton)
    for program, said in (
        ([sys.executable, str(MCP_SERVER)], "calc__add"),
        (["no-such-program"], "is not available"),
    ):
        fill(dialog.servers.form, name="calc", program=shlex.join(program))
        click(test.button)
        assert program[-1] in await answer("Test")
        await until(lambda: not test.bar.isVisible())
        assert said in test.note.text()


async def test_a_typed_key_is_refused_and_an_imported_one_is_replaced(dialog, tmp_path):
    turn_to(dialog.tabs, 1)
    press(dialog, "Add")
    fill(dialog.servers.form, name="git", program="git-mcp", env="GIT_TOKEN=hunter2")
    click(dialog.yes)
    assert "seems to hold a key" in await until(dialog.note.text)
    servers = {"git": {"command": "git-mcp", "env": {"GIT_TOKEN": "hunter2"}}}
    (path := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    press(dialog, "Import…")
    await pick(path)
    assert "${GIT_TOKEN}" in await answer("OK")
    click(dialog.yes)
    await until(lambda: not dialog.isVisible())
    assert list(load_settings().mcp_servers) == ["git"]
    assert "hunter2" not in settings_file().read_text()
