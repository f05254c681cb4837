"""The manual's examples work, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from tests.scripted import ScriptedServer
from windag_desktop.cli.arguments import options_of, parse
from windag_desktop.models.settings import Endpoint, ModelSettings
from windag_desktop.plan.formats.files import parse_text
from windag_desktop.plan.model import Agent
from windag_desktop.plan.validation import validate
from windag_desktop.runtime.options import Options
from windag_desktop.skills.library import keep
from windag_desktop.tools.settings import ToolSettings

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]


def examples(language, *names):
    pages = [page for page in PAGES if page.stem in names or not names]
    texts = (page.read_text(encoding="utf-8") for page in sorted(pages))
    found = [
        code for text in texts for code in re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)
    ]
    assert found
    return found


@pytest.mark.parametrize("code", examples("python"), ids=lambda code: str(len(code)))
def test_python_examples_run(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with ScriptedServer(lambda call: f"{call.task} done") as server:
        ModelSettings(endpoints={"ollama_chat/qwen3": [Endpoint(url=server.ollama_url)]}).save()
        exec(code, {})
    assert capsys.readouterr().out == ("memo done\n" if "print(" in code else "")


def test_commands_are_ones_that_windag_takes():
    lines = "".join(examples("sh")).replace("\\\n", "").splitlines()
    starts = (
        re.match(r"(?:windag|python packaging/start\.py)(?! test)( .*)", line) for line in lines
    )
    commands = [shlex.split(start[1], comments=True) for start in starts if start]
    assert len(commands) >= 5
    for arguments in commands:
        Options.of(**options_of(parse(arguments)))


def test_plans_settings_and_skills_load():
    for text in examples("yaml", "plans"):
        validate(parse_text(text))
    for text in examples("json", "models"):
        assert ModelSettings.model_validate_json(text).default
    settings, agents = examples("json", "tools")
    assert ToolSettings.model_validate_json(settings).mcp_servers
    assert all(Agent.model_validate_json(line).backend for line in agents.splitlines())
    for text in examples("markdown", "skills"):
        assert keep(text).body


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading_that_exist(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
