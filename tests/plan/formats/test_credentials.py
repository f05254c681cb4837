import json

import pytest

from windag_desktop.plan.formats.credentials import without_credentials
from windag_desktop.plan.formats.files import dump_plan, parse_plan, read_plan
from windag_desktop.plan.model import Agent, McpServer, Plan

SECRET = "hunter2"
SHAPED = "sk-" + "a1" * 12


@pytest.mark.parametrize(
    ("field", "written", "kept"),
    [
        ("env", {"GITHUB_TOKEN": SECRET}, {"GITHUB_TOKEN": "${GITHUB_TOKEN}"}),
        ("env", {"OPENAI": SHAPED}, {"OPENAI": "${DB_KEY}"}),
        ("env", {"API_KEY": "${MINE:-hunter2}"}, {"API_KEY": "${MINE}"}),
        ("env", {"URL": "pg://me:hun@ter2@host/db"}, {"URL": "pg://me:${DB_PASSWORD}@host/db"}),
        ("env", {"C": "Host=h;Password=hunter2"}, {"C": "Host=h;Password=${DB_PASSWORD}"}),
        (
            "env",
            {"H": '{"Authorization": "Bearer x"}'},
            {"H": '{"Authorization": "Bearer ${DB_TOKEN}"}'},
        ),
        ("args", ["--api-key", SECRET, "-v"], ["--api-key", "${DB_API_KEY}", "-v"]),
        ("args", ["--token=a", "--token=b"], ["--token=${DB_TOKEN}", "--token=${DB_TOKEN_2}"]),
        ("args", ["Authorization: Bearer x"], ["Authorization: Bearer ${DB_TOKEN}"]),
        ("headers", {"X-Api-Key": SECRET}, {"X-Api-Key": "${DB_X_API_KEY}"}),
        ("url", "http://h/mcp?a=1&apiKey=hunter2", "http://h/mcp?a=1&apiKey=${DB_APIKEY}"),
        ("url", f"http://h/s/{'Ab1' * 11}/mcp", "http://h/s/${DB_KEY}/mcp"),
        ("url", f"http://h/s/{'ab1' * 11}/mcp", "http://h/s/${DB_KEY}/mcp"),
    ],
)
def test_a_servers_secret_becomes_a_reference_once(field, written, kept):
    way_in = {"url": "http://h"} if field in ("url", "headers") else {"command": "c"}
    plan, warnings = without_credentials(
        Plan(mcp_servers={"db": McpServer(**way_in | {field: written})})
    )
    assert plan.mcp_servers["db"] == McpServer(**way_in | {field: kept})
    assert "in the environment" in warnings[0]
    assert without_credentials(plan) == (plan, [])


def test_what_is_no_secret_stays():
    env = {"MAX_TOKENS": "9", "PATH": "/bin", "USE_AUTH": "true", "API_KEY": "${MINE}"}
    env |= {"GOOGLE_APPLICATION_CREDENTIALS": "/home/me/key.json", "MODE": "basic usage"}
    args = ("--no-auth", "server.js", "--key-file", "k.pem", "ssh://git@host/repo", "-e", "TOKEN")
    plan = Plan(mcp_servers={"s": McpServer(command="c", args=args, env=env)})
    assert without_credentials(plan) == (plan, [])


def test_an_agents_keys_are_in_no_plan_and_no_warning(tmp_path):
    agents = [
        {"name": "a", "apiKey": SECRET, "credentials": {"x": SECRET}},
        {"name": "b", "backend": {"command": "c", "env": {"GEMINI_API_KEY": SECRET}}},
    ]
    url = f"http://me:{SECRET}@localhost:1/v1?key={SECRET}&api-version=2"
    orchestrator = {"defaultApiKey": SECRET, "defaultBaseURL": url}
    (tmp_path / "t.json").write_text(json.dumps({"agents": agents, "orchestrator": orchestrator}))
    plan, warnings = read_plan(tmp_path / "t.json")
    assert SECRET not in repr((plan, warnings))
    assert plan.agents[0].base_url == "http://localhost:1/v1?api-version=2"
    assert len(warnings) == 5


def test_a_key_that_was_typed_into_an_open_plan_is_not_saved():
    agent = Agent(name="a", base_url=f"http://me:{SECRET}@localhost:1")
    assert SECRET not in dump_plan(Plan(agents=(agent,)))


def test_python_callers_hear_of_a_removed_key(caplog):
    parse_plan({"agents": [{"name": "a", "api_key": SECRET}]})
    assert '"api_key" was left out' in caplog.text
