import asyncio

import pytest

from tests.tools.boxes import Box, Person
from windag_desktop.errors import Refusal
from windag_desktop.plan.model import McpServer
from windag_desktop.tools.grants import Grant, remember, remembered
from windag_desktop.tools.settings import ToolSettings, load_settings, save_settings, settings_file


async def search(query):
    return [{"title": query, "url": "https://example.org/a", "snippet": "Found."}]


def test_every_tool_has_its_published_name_and_arguments(workspace):
    specs = [spec["function"] for spec in Box(workspace, search=search).specs]
    assert [(spec["name"], *spec["parameters"]["required"]) for spec in specs] == [
        ("file_read", "path"),
        ("file_write", "path", "content"),
        ("file_edit", "path", "old_string", "new_string"),
        ("sheet_edit", "path", "cells"),
        ("file_move", "path", "new_path"),
        ("file_delete", "path"),
        ("glob", "pattern"),
        ("grep", "pattern"),
        ("table_query", "path"),
        ("shell", "command"),
        ("web_search", "query"),
        ("web_fetch", "url"),
        ("memory_read", "key"),
        ("memory_write", "key", "value"),
        ("ask", "question"),
    ]


async def test_a_tool_whose_grant_cannot_be_had_is_not_offered_and_says_why(workspace):
    box = Box(workspace, offered=(), allow=(person := Person(*Grant)))
    assert box.names == [
        *("file_read", "glob", "grep", "table_query"),
        "memory_read",
        "memory_write",
        "ask",
    ]
    assert '"shell" grant' in await box("shell", command="touch x")
    assert box.refused == {Grant.SHELL} and not person.asked and not box.reaches_outside("shell")


async def test_a_person_is_asked_with_the_exact_command_path_or_url(workspace):
    box = Box(workspace, allow=(person := Person()))
    await box("shell", command="rm -r 'a b'")
    await box("file_write", path="a/b", content="")
    await box("web_fetch", url="http://127.0.0.1/")
    assert person.asked == [
        ("shell", "rm -r 'a b'"),
        ("write", "a/b"),
        ("web", "http://127.0.0.1/"),
    ]
    assert box.refused == set(Grant) and box.tx.changed == ()
    assert box.reaches_outside("shell") and not box.reaches_outside("file_write")


async def test_an_agent_gets_only_the_tools_on_its_list(workspace):
    box = Box(workspace, tools=["glob"])
    assert box.names == ["glob"] and "no tool" in await box("file_write", path="a", content="")


@pytest.mark.parametrize(
    "name,arguments,expected",
    [
        ("read_file", "{}", 'no tool "read_file"'),
        ("file_read", '{"path": "a', "not valid JSON"),
        ("file_read", "[" * 100_000, "not valid JSON"),
        ("file_read", '["a"]', "JSON object"),
        ("file_read", '{"file": "a"}', "path: Field required"),
        ("file_read", '{"path": "a\\u0000"}', "NUL"),
        ("file_read", '{"path": "\\ud800"}', ""),
        ("file_read", '{"path": ""}', "folder"),
        ("file_write", '{"path": "a", "content": "\\ud800"}', ""),
        ("file_write", '{"path": "' + "n" * 300 + '", "content": ""}', "name"),
        ("glob", '{"pattern": "' + "{a,b}" * 20 + '"}', "pattern"),
        ("grep", '{"pattern": "("}', "regular expression"),
        ("grep", '{"pattern": "' + "(" * 5000 + '"}', "regular expression"),
        ("shell", '{"command": "echo \\u0000"}', "null"),
        ("memory_read", '{"key": "k"}', "Nothing is stored"),
    ],
    ids=lambda value: value[:20],
)
async def test_a_models_mistake_comes_back_as_text(workspace, name, arguments, expected):
    result = (await Box(workspace).call(name, arguments)).text
    assert result.startswith("Error: ") and expected in result and result.encode()


async def test_memory_and_search_go_through_their_callbacks(workspace):
    box = Box(workspace, search=search)
    await box("memory_write", key="k", value="v")
    assert await box("memory_read", key="k") == "v"
    assert await box("web_search", query="q") == "q\nhttps://example.org/a\nFound."
    assert box.context.retrieved == {"https://example.org/a"}


async def test_parallel_calls_take_effect_in_their_order(workspace, way):
    box = Box(workspace)
    await asyncio.gather(
        box("file_write", path="a", content="1 2 3\n"),
        box("file_edit", path="a", old_string="1", new_string="one"),
        box("shell", command="cat a a > b"),
        box("file_edit", path="a", old_string="3", new_string="three"),
    )
    assert await box("file_read", path="a") == "one 2 three\n"
    assert await box("file_read", path="b") == "one 2 3\n" * 2


async def test_long_command_output_keeps_its_ends_and_the_exit_code(workspace):
    result = await Box(workspace, limit=1000)("shell", command="seq 9999; echo no >&2; exit 2")
    assert result.startswith("1\n2\n") and "left out" in result and len(result) < 1400
    assert result.endswith("9999\n[Standard error]\nno\n[Exit code 2]")


def test_grants_are_remembered_for_one_folder_alone(root):
    remember(root, [Grant.WRITE, Grant.WEB])
    assert remembered(root / "sub" / "..") == {Grant.WRITE, Grant.WEB}
    assert remembered(root / "sub") == remembered(root.parent) == set()
    remember(root, [])
    assert remembered(root) == set()


def test_settings_survive_saving():
    assert load_settings() == ToolSettings()
    server = McpServer(url="https://example.org", headers={"Authorization": "Bearer ${DOCS}"})
    settings = ToolSettings(
        allowed_hosts=["wiki"], search_provider="brave", mcp_servers={"d": server}
    )
    save_settings(settings)
    assert load_settings() == settings


@pytest.mark.parametrize(
    "server",
    [
        {"url": "https://example.org", "headers": {"Authorization": "Bearer hunter2"}},
        {"url": "https://example.org/?apiKey=hunter2"},
        {"command": "x", "env": {"GITHUB_TOKEN": "hunter2"}},
        {"command": "x", "args": ["--api-key", "hunter2"]},
        {"command": "x", "args": ["postgresql://me:hunter2@db/x"]},
    ],
)
def test_settings_that_hold_a_key_are_not_saved(server):
    with pytest.raises(Refusal, match="environment variable") as refusal:
        save_settings(ToolSettings().replace(mcp_servers={"s": McpServer(**server)}))
    assert "hunter2" not in str(refusal.value) and not settings_file().exists()


@pytest.mark.parametrize("text,cause", [('{"version": 2}', "version"), ("{\n,", "line 2")])
def test_unusable_settings_name_the_file_and_the_cause(text, cause):
    settings_file().write_text(text)
    with pytest.raises(Refusal, match=f"tools.json.*{cause}"):
        load_settings()
