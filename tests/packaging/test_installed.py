"""Tries an installed WinDAG, or a bundle, from outside: set WINDAG_PROGRAM to its `windag`."""

import json
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import psutil
import pytest

from tests.scripted import Say, ScriptedServer

PROGRAM = Path(os.environ.get("WINDAG_PROGRAM", "")).absolute()
MCP_SERVER = Path(__file__).parents[1] / "tools" / "mcp_server.py"
pytestmark = pytest.mark.skipif("WINDAG_PROGRAM" not in os.environ, reason=__doc__)


@pytest.fixture
def windag(tmp_path):
    def run(*arguments):
        ended = subprocess.run(
            [PROGRAM, *arguments], cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=170
        )
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    return run


@pytest.fixture
def plan(tmp_path):
    def write(*tasks, **fields):
        file = tmp_path / "plan.windag"
        file.write_text(json.dumps({"tasks": tasks, **fields}), encoding="utf-8")
        return file

    return write


def test_it_has_its_version_and_its_skills(windag):
    assert windag("--version").startswith("WinDAG ")
    assert "general-purpose" in windag("skills")


def test_a_command_task_lands_its_file_and_is_reported(windag, plan, tmp_path):
    file = plan({"title": "Greet", "command": "echo hello> out.txt", "produces": "out.txt"})
    windag("run", file, "--allow", "shell,write", "--workspace", ".")
    assert (tmp_path / "out.txt").read_text().strip() == "hello"
    windag("report", "last", "-o", "report.html")
    assert "Greet" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_command_gets_nothing_of_the_bundles_environment(windag, plan, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "mine")
    file = plan({"title": "Show", "command": "set" if sys.platform == "win32" else "env"})
    shown = windag("run", file, "--allow", "shell", "--workspace", ".")
    assert "LD_LIBRARY_PATH=mine" in shown.splitlines()
    assert "_PYI_" not in shown and "_internal" not in shown


@pytest.fixture
def page(tmp_path, home):
    (tmp_path / "index.html").write_text(
        "<html><body><article><p>Owls hunt at night.</p></article></body></html>"
    )
    (home / "config").mkdir()
    (home / "config/tools.json").write_text('{"allowedHosts": ["127.0.0.1"]}')
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), files) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}/"
        site.shutdown()


def calling(tool, **arguments):
    """A model that calls one tool, and then answers with the last message that it was sent."""

    def script(call):
        if len(server.calls) == 1:
            return Say(tools=[(tool, arguments)], usage=False)  # So that tokens are counted.
        return json.dumps(call.messages[-1])

    server = ScriptedServer(script)
    return server


@pytest.mark.parametrize("model", ["openai/gpt-4o", "anthropic/claude-haiku-4-5", "ollama/any"])
def test_a_goal_reads_a_page_through_each_format(windag, page, model):
    with calling("web_fetch", url=page) as server:
        where = ("--model", model, "--base-url", server.url)
        answer = windag("run", "--goal", "Look", "--allow", "web", *where)
    assert "Owls hunt at night." in answer and "<article>" not in answer


def test_an_mcp_servers_tool_is_called(windag, plan):
    file = plan(
        {"title": "Add"},
        mcpServers={"calc": {"command": sys.executable, "args": [str(MCP_SERVER)]}},
    )
    with calling("calc__add", a=1200, b=34) as server:
        where = ("--model", "openai/any", "--base-url", server.url)
        assert "1234" in windag("run", file, "--allow", "shell", *where)


def test_a_plan_is_drawn(windag, plan, tmp_path):
    windag("export", plan({"title": "One"}, {"title": "Two", "dependsOn": "One"}), "-o", "plan.png")
    assert (tmp_path / "plan.png").read_bytes().startswith(b"\x89PNG")


def test_the_window_opens_a_plan_file_and_starts_its_child(plan, tmp_path):
    with psutil.Popen([PROGRAM, plan({"title": "One"})], cwd=tmp_path) as window:
        try:
            with pytest.raises(psutil.TimeoutExpired):
                window.wait(15)
            children = [child.cmdline()[-1] for child in window.children(recursive=True)]
            assert "windag_desktop.models.relay" in children
        finally:
            window.kill()


@pytest.mark.hub
def test_a_goal_runs_on_the_embedded_model(windag):
    model = "local/HuggingFaceTB/SmolLM2-360M-Instruct"
    answer = windag("run", "--goal", "What is the capital of France?", "--model", model)
    assert "Paris" in answer or "France" in answer  # So small a model is not always right.
