import json

import pytest

from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import (
    dump_plan,
    load_plan,
    parse_text,
    read_plan,
    read_team,
    read_team_file,
)
from windag_desktop.plan.graph import waves


@pytest.fixture
def read(tmp_path):
    def read(content, name="file.json"):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return read_plan(tmp_path / name)

    return read


def test_every_real_file_opens_and_survives_saving(outside_data):
    patterns = ("oma/*", "mcp/*", "crewai/*", "crewai/*/*", "subagents", "subagents/*")
    paths = [path for pattern in patterns for path in (outside_data / "imports").glob(pattern)]
    assert len(paths) == 21
    for path in paths:
        plan, _ = read_plan(path)
        assert plan.tasks or plan.agents or plan.mcp_servers
        assert parse_text(dump_plan(plan)) == plan


def test_real_crews_run_in_order_with_their_placeholders_as_inputs(outside_data):
    crews = {p.parent.name: load_plan(p) for p in outside_data.glob("imports/crewai/*/tasks.yaml")}
    assert all(len(waves(plan.tasks)) == len(plan.tasks) for plan in crews.values())
    assert crews["screenplay_writer"].inputs == {"discussion": None, "script": None}
    first = crews["first_crew"]
    assert first.inputs == {"topic": None}
    assert (first.tasks[1].assignee, first.tasks[1].produces) == ("analyst", ("output/report.md",))
    assert "{{topic}}" in first.agents[0].system_prompt
    assert first.agents[0].model is None


def test_real_claude_code_agents_keep_their_tools_and_descriptions(outside_data):
    (arm, cohort, lead), warnings = read_team(outside_data / "imports" / "subagents")
    assert (arm.tools, arm.model) == ((), None)
    assert "Triggers on: 'cohort analysis'" in cohort.description
    assert lead.tools == ("file_read", "glob", "grep", "shell")
    assert any("TeamCreate" in warning for warning in warnings)


def test_an_orchestrators_defaults_and_limits_carry_over(read):
    plan, warnings = read(
        {
            "orchestrator": {
                "defaultModel": "grok-4",
                "defaultProvider": "grok",
                "defaultToolPreset": "readonly",
                "maxTokenBudget": 900,
            },
            "team": {
                "maxConcurrency": 2,
                "agents": [
                    {"name": "a", "disallowedTools": ["grep"], "topP": 0.5},
                    {"name": "b", "provider": "azure-openai", "model": "m", "tools": ["bash"]},
                ],
            },
        }
    )
    assert [(agent.model_name, agent.tools) for agent in plan.agents] == [
        ("xai/grok-4", ("file_read", "glob")),
        ("azure/m", ("shell",)),
    ]
    assert (plan.settings.token_budget, plan.settings.max_concurrency) == (900, 2)
    assert warnings == ['Agent "a": "topP" has no effect here.']


def test_a_plan_artifact_loads_with_one_warning_for_each_unused_key(read):
    tasks = [{"id": f"u{n}", "title": "Same", "retryDelayMs": 5} for n in range(5)]
    tasks[1] |= {"dependsOn": ["u0"], "verify": {"judges": [{"name": "j", "apiKey": "hunter2"}]}}
    plan, warnings = read({"version": 1, "goal": "g", "tasks": tasks})
    assert (plan.tasks[1].depends_on, plan.tasks[1].verify) == (("u0",), True)
    assert len(warnings) == 2
    assert warnings[0].endswith('and 2 more: "retryDelayMs" has no effect here.')


def test_a_crews_context_background_tasks_and_reviews_become_the_graph(read):
    plan, warnings = read(
        """
        a: {description: 'Use {"json": 1} and {x}', expected_output: o}
        b: {description: d, async_execution: true}
        c: {description: d, async_execution: true, output_json: Report}
        d: {description: d, human_input: true}
        e: {description: d, context: [a, d]}
        f: {description: d, context: []}
        """,
        "tasks.yaml",
    )
    assert {task.id: task.depends_on for task in plan.tasks} == {
        "a": (),
        "b": ("a",),
        "c": ("a",),
        "d": ("b", "c"),
        "d-review": ("d",),
        "e": ("a", "d-review"),
        "f": (),
    }
    assert plan.tasks[0].description == 'Use {"json": 1} and {{x}}\n\nExpected output: o'
    assert plan.tasks[3].memory_scope == "all"
    assert "no agents.yaml" in warnings[0]
    assert "output_json" in warnings[1]


def test_a_fault_in_a_crew_is_blamed_on_the_right_file(tmp_path):
    (tmp_path / "tasks.yaml").write_text("a:\n  description: d\nb:\n  description: d\n  agent: z")
    (tmp_path / "agents.yaml").write_text("x:\n  role: r\n  gaol: g")
    with pytest.raises(Refusal, match=r'agents\.yaml, line 3: Agent "x".*"goal"'):
        load_plan(tmp_path / "tasks.yaml")
    (tmp_path / "agents.yaml").write_text("x:\n  role: r")
    with pytest.raises(Refusal, match=r'tasks\.yaml, line 3: Task "b": the team has no agent "z"'):
        load_plan(tmp_path / "tasks.yaml")


@pytest.mark.parametrize(
    ("header", "tools"),
    [
        ("", None),
        ("tools: Read, Bash(git add:*, git diff:*), mcp__db__query", ("file_read", "db__query")),
        ("tools:\n- Read\n- Bash\ndisallowedTools: Bash(rm:*)", ("file_read",)),
    ],
)
def test_an_imported_agent_never_gets_more_tools_than_it_had(read, header, tools):
    plan, _ = read(f"---\nname: a\nmodel: claude-haiku-4-5\n{header}\n---\nPrompt.", "a.md")
    (agent,) = plan.agents
    assert (agent.tools, agent.system_prompt) == (tools, "Prompt.")
    assert agent.model == "anthropic/claude-haiku-4-5"


def test_a_folders_other_markdown_is_passed_over_and_named(tmp_path):
    (tmp_path / "README.md").write_text("# Agents")
    (tmp_path / "a.md").write_text("---\nname: a\n---\nPrompt.")
    (agent,), (warning,) = read_team(tmp_path)
    assert agent.name == "a"
    assert "README.md" in warning


def test_another_programs_settings_and_disabled_servers_are_left_out(read):
    servers = {"on": {"serverUrl": "http://localhost:1"}, "off": {"command": "c", "disabled": True}}
    plan, warnings = read({"globalShortcut": "F1", "mcpServers": servers})
    assert {name: s.url for name, s in plan.mcp_servers.items()} == {"on": "http://localhost:1"}
    assert len(warnings) == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".vscode/mcp.json", '{\n// Ours.\n"servers": {"notes": SERVER,}, "inputs": []}'),
        (".claude-plugin/.mcp.json", '{"notes": SERVER}'),
    ],
)
def test_the_mcp_files_of_vs_code_and_of_plugins_can_be_a_team(tmp_path, name, text):
    arguments = ["${workspaceFolder}/a", "${input:api-key}", "http://x//y"]
    (path := tmp_path / name).parent.mkdir()
    path.write_text(text.replace("SERVER", json.dumps({"command": "notes", "args": arguments})))
    server = read_team_file(path)[0].mcp_servers["notes"]
    assert server.args == (f"{tmp_path.as_posix()}/a", "${API_KEY}", "http://x//y")


def test_a_claude_folder_gives_its_agents_whole_and_not_its_skills(tmp_path):
    dialogue = 'Cooks. <example>\nuser: "Soup?"\nassistant: "Yes."\n</example>'
    for name in ("agents/cook.md", "skills/bills/SKILL.md", "commands/deploy.md"):
        (path := tmp_path / ".claude" / name).parent.mkdir(parents=True)
        path.write_text(f"---\ndescription: {dialogue}\n---\nBody.")
    for folder in (tmp_path, tmp_path / ".claude"):
        plan, warnings = read_team_file(folder)
        assert [(a.name, a.description) for a in plan.agents] == [
            ("cook", " ".join(dialogue.split()))
        ]
        assert not warnings


def test_a_crews_project_folder_is_a_plan(tmp_path):
    (config := tmp_path / "src/kitchen/config").mkdir(parents=True)
    (config / "agents.yaml").write_text("cook: {role: Cook, goal: Feed, backstory: Trained.}")
    (config / "tasks.yaml").write_text("menu: {description: Plan., expected_output: A menu.}")
    assert [task.id for task in load_plan(tmp_path).tasks] == ["menu"]
