import json

import pytest

from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import (
    dump_plan,
    load_plan,
    parse_plan,
    parse_text,
    parse_unresolved,
    read_plan,
    read_team,
    save_team,
)
from windag_desktop.plan.model import MAX_NESTING, MAX_TASKS, Agent, walk

TASKS = [{"title": "Café"}, {"title": "B", "dependsOn": ["Café"], "maxRetries": 2}]
AS_YAML = "- title: Café\n- title: B\n  dependsOn: [Café]\n  maxRetries: 2\n"


@pytest.fixture
def load(tmp_path):
    def load(content, name="plan.yaml"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_plan(tmp_path / name)

    return load


def nested(levels):
    tasks = [{"title": "leaf"}]
    for _ in range(levels):
        tasks = [{"title": "group", "tasks": tasks}]
    return tasks


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", ["plan.json", "plan.YML", "plan.txt"])
def test_encodings_and_line_ends_give_the_same_plan(load, encoding, newline, name):
    text = AS_YAML if "YML" in name else json.dumps(TASKS, indent="\t", ensure_ascii=False)
    assert load(text.replace("\n", newline).encode(encoding), name) == parse_plan(TASKS)


@pytest.mark.parametrize(
    "text",
    [
        AS_YAML,
        f"---\n{AS_YAML}---\n",
        f"```yaml\n{AS_YAML}```\n",
        f"$schema: plan.schema.json\nversion: 1.0\nTasks:\n{AS_YAML}",
        "- title: Café\n- {TITLE: B, depends_on: ' CAFÉ ', max-retries: '2', type: Atomic}",
        "- &a {title: Café}\n- {<<: *a, title: B, dependsOn: Café, maxRetries: 2, skill: ~}",
        "\ufeff" + json.dumps({"version": 1, "tasks": TASKS}),
    ],
)
def test_other_spellings_give_the_same_plan(text):
    assert parse_text(text) == parse_plan(TASKS)


@pytest.mark.parametrize("word", ["No", "true", "1.10", "007", "2024-02-30", "12:30", "0x1F", "="])
def test_unquoted_yaml_stays_the_text_that_was_typed(load, word):
    plan = load(f"inputs:\n  on: {word}\ntasks:\n- title: {word}\n  singleton: no")
    assert (plan.tasks[0].title, plan.inputs) == (word, {"on": word})
    assert plan.tasks[0].singleton is False


def test_free_form_yaml_has_numbers_and_switches_but_loses_no_digit(load):
    text = "- title: A\n  over: [3.9, 3.10, no, true]\n  outputSchema: {maximum: 0.50, x: false}"
    (task,) = load(text).tasks
    assert task.over == (3.9, "3.10", "no", True)
    assert task.output_schema == {"maximum": 0.5, "x": False}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dependOn": []}, 'unknown key "dependOn". Did you mean "dependsOn"?'),
        ({"zzz": 1}, 'unknown key "zzz". The keys are id, title, description'),
        ({"maxRetries": "many"}, '"maxRetries" must be a whole number.'),
        ({"maxRetries": -1}, '"maxRetries" must be at least 0.'),
        ({"tier": "fats"}, '"tier" must be "fast", "standard" or "strong", not "fats". Did you'),
        ({"dependsOn": ["A", {}]}, 'item 2 of "dependsOn" must be text.'),
        ({"verify": [1]}, '"verify" must be true, false, or text'),
        ({"over": "*.md"}, '"over" must be a list, {"files": GLOB}, {"rows": FILE},'),
        ({"over": {"file": "*"}}, 'in "over", unknown key "file". Did you mean "files"?'),
        ({"TITLE": "C"}, '"title" is given twice.'),
    ],
)
@pytest.mark.parametrize("name", ["plan.json", "plan.yaml"])
def test_a_bad_field_is_refused_with_its_file_line_task_and_cause(load, fields, cause, name):
    text = '[{"title": "G", "tasks": [\n{"title": "A"},\n{"title": "B",\n'
    text += json.dumps(fields)[1:] + "]}]"
    with pytest.raises(Refusal) as refusal:
        load(text, name)
    assert f'{name}, line 4: Task "B": {cause}' in str(refusal.value)
    with pytest.raises(Refusal) as refusal:
        parse_unresolved(json.loads(text))
    assert str(refusal.value).startswith(f'Task "B": {cause}')


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("json", '[{"title": "A",\n"title": "B"}]', 'line 2: "title" is given twice'),
        ("json", '[{"title": "A"},\n]', "not valid JSON.*Remove the comma"),
        ("json", '[\n// note\n{"title": "A"}]', "line 2: .*no comments"),
        ("json", "[{“title”: 1}]", "line 1: .*straight double quotes"),
        ("json", '[{"title": "A"},\n{"title": "\\ud800"}]', "line 2: .*half of a character"),
        ("json", '[{"title": "A", "over": [NaN]}]', "finite"),
        ("json", '[{"title": "A", "maxRetries": 1' + "0" * 5000 + "}]", "too many digits"),
        ("json", "[" * 100_000, "nested too deeply"),
        ("json", " ", "empty"),
        ("json", '{"version": "\\ud800"}', r'must be 1, not "\?"'),
        ("json", "// note\n[]", "line 1: .*no comments"),
        ("yaml", "goal:\xa0x\ntasks: []", "no-break space"),
        ("yaml", "[" * 150 + "]" * 150, "nested too deeply"),
        ("yaml", "[" * 100_000, "nested too deeply|nesting depth"),
        ("yaml", "tasks: []\ngoal: x\ntasks: []", 'line 3: "tasks" is given twice'),
        ("yaml", "- title: A\n- title: Step: two", "line 2: .*colon in quotes"),
        ("yaml", "- title: A\n\tskill: b", "line 2: .*not tabs"),
        ("yaml", "- title: {{topic}}", "line 1: .*in quotes"),
        ("yaml", "- title: A\n- title: \x07", "line 2: .*control characters"),
        ("yaml", "- title: !!python/name:os.system", "no tags"),
        ("yaml", "&a [*a]", "Nothing above is marked"),
        ("yaml", "- title: A\n---\n- title: B", "line 3: A second document"),
        ("yaml", "Just prose.", "not a plan"),
        ("yaml", "- title: A\n- skill: b", 'line 2: Task 2: "title" is missing'),
        ("yaml", "- title: A\n- title: a", "line 2: Two tasks have the title"),
        ("yaml", "- title: A\n- title: B\n  dependsOn: C", 'line 2: Task "B": depends on "C"'),
        ("yaml", "novelty: 1\nversion: 2", "line 2: .*version 2.*newer WinDAG"),
        ("yaml", "settings:\n  maxDepth: 99", 'line 2: "settings.maxDepth" must be at most 16'),
        ("yaml", "team:\n  agents:\n  - name: a\n    modle: b", 'line 4: Agent "a": .*"model"'),
        ("yaml", "mcpServers:\n  db: {}", 'line 2: MCP server "db": give either'),
    ],
    ids=lambda value: value[:30],
)
def test_a_near_miss_gets_a_message_with_its_line(load, suffix, text, message):
    with pytest.raises(Refusal, match=message):
        load(text, f"plan.{suffix}")


def test_an_alias_bomb_is_refused(load):
    lines = ["a0: &a0 [x]", *(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(30))]
    with pytest.raises(Refusal, match="aliases written out"):
        load("\n".join(lines))


@pytest.mark.parametrize("name", ["plan.json", "plan.yaml"])
def test_limits_are_met_exactly(load, name):
    assert len(list(walk(load(json.dumps(nested(MAX_NESTING)), name).tasks))) == MAX_NESTING + 1
    with pytest.raises(Refusal, match="limit of 16 levels"):
        load(json.dumps(nested(MAX_NESTING + 1)), name)
    tasks = [{"title": str(number)} for number in range(MAX_TASKS)]
    assert len(load(json.dumps(tasks), name).tasks) == MAX_TASKS
    with pytest.raises(Refusal, match="limit of 20,000"):
        load(json.dumps([{"title": "G", "tasks": tasks}]), name)
    with pytest.raises(Refusal, match="limit of 32 MB"):
        load(b" " * (32 * 2**20 + 1), name)


def test_parsing_leaves_the_callers_data_as_it_was():
    text = '{"team": {"agents": [{"name": "a", "tools": ["bash"]}]}, "tasks": [{"title": "A", "role": "r"}]}'  # noqa: E501
    parse_plan(data := json.loads(text))
    assert data == json.loads(text)


@pytest.mark.parametrize("name", ["team.json", "team.yaml"])
def test_a_saved_team_is_read_back(tmp_path, name):
    team = (Agent(name="a", system_prompt="One.\nTwo.", tools=()), Agent(name="b"))
    save_team(team, tmp_path / name)
    assert read_team(tmp_path / name) == (team, [])


def test_a_file_without_agents_is_no_team(tmp_path):
    (tmp_path / "plan.yaml").write_text("- title: A")
    with pytest.raises(Refusal, match="has no agents"):
        read_team(tmp_path / "plan.yaml")
    with pytest.raises(Refusal, match="no agent files"):
        read_plan(tmp_path)


def test_real_workflows_load_and_save_to_the_same_bytes(outside_data):
    paths = list((outside_data / "workflows").glob("*.json"))
    assert len(paths) == 10
    for path in paths:
        saved = dump_plan(load_plan(path))
        assert dump_plan(parse_text(saved)) == saved
