import json
import random
from contextlib import suppress

import jsonschema
import pytest

from tests.plan.random_plans import (
    ODD_VALUES,
    PIECES,
    random_data,
)
from tests.seeds import generators, mangle
from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import (
    dump_plan,
    load_plan,
    parse_plan,
    parse_text,
    read_plan,
    save_plan,
)
from windag_desktop.plan.formats.schema import PUBLISHED, plan_schema
from windag_desktop.plan.formats.syntax import to_yaml
from windag_desktop.plan.model import Agent, McpServer, Plan, Settings, Task, walk

ODD_VALUES += [{"": 1}, {"title": []}, [{"title": "x"}], {"$schema": []}, {"$ref": "#"}]


def test_the_random_plans_can_use_every_field():
    plan = parse_plan(random_data(random.Random(0), share=1))
    records = [plan, plan.settings, *plan.agents, *plan.mcp_servers.values(), *walk(plan.tasks)]
    for kind in Plan, Settings, Agent, McpServer, Task:
        dumps = [r.model_dump(exclude_defaults=True) for r in records if isinstance(r, kind)]
        assert set().union(*dumps) == set(kind.keys().values()) - {"version"}


@pytest.mark.parametrize("name", ["plan.json", "plan.yaml"])
def test_any_plan_survives_saving_and_is_saved_to_the_same_bytes(tmp_path, name):
    path = tmp_path / name
    for seed in range(120):
        plan = parse_plan(random_data(random.Random(seed)))
        save_plan(plan, path)
        saved, (loaded, _) = path.read_bytes(), read_plan(path)
        assert loaded == plan, seed
        save_plan(loaded, path)
        assert path.read_bytes() == saved, seed


def test_the_published_schema_is_current():
    remedy = "Run: python -m windag_desktop.plan.formats.schema"
    assert json.loads(PUBLISHED.read_bytes()) == plan_schema(), remedy


def test_saved_plans_satisfy_the_schema_and_misspelt_ones_do_not():
    checker = jsonschema.Draft202012Validator(json.loads(PUBLISHED.read_bytes()))
    for seed in range(20):
        checker.validate(json.loads(dump_plan(parse_plan(random_data(random.Random(seed), 0.9)))))
    assert checker.is_valid([{"title": "B", "dependsOn": "A"}])
    assert not checker.is_valid({"tasks": [{"title": "A", "dependOn": []}]})


def containers(data):
    if isinstance(data, dict | list) and data:
        yield data
        for value in data.values() if isinstance(data, dict) else data:
            yield from containers(value)


def peers_data():
    agent = {"name": "a", "tools": ["bash"], "toolPreset": "full", "disallowedTools": ["grep"]}
    yield {
        "orchestrator": {"defaultModel": "m", "defaultProvider": "grok", "maxConcurrency": 2},
        "team": {"name": "t", "agents": [agent], "maxConcurrency": 1},
        "tasks": [{"title": "A", "role": "r", "verify": {"judgePrompt": "p"}}],
        "version": 1,
    }
    task = {"description": "{x}", "expected_output": "y", "agent": "a", "output_file": "f"}
    yield {"one": task | {"human_input": True}, "two": task | {"context": ["one"]}}
    yield {"a": {"role": "r", "backstory": "b", "llm": "google/m", "tools": ["t"]}, "b": {}}


def test_a_fuzzed_value_anywhere_is_read_or_refused(tmp_path):
    for rng in generators(800):
        data = rng.choice([random_data(rng), *peers_data()])
        holder = rng.choice(list(containers(data)))
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = rng.choice(ODD_VALUES)
        (path := tmp_path / "plan.json").write_text(json.dumps(data))
        try:
            load_plan(path)
        except Refusal as refusal:
            message = str(refusal).encode().decode()
            assert message.startswith(str(path))
            assert "cannot be used" not in message


def test_fuzzed_text_is_read_or_refused(tmp_path):
    agent = "---\nname: a\ndescription: b\ntools: [Read, Bash]\nmaxTurns: 3\n---\nPrompt."
    for rng in generators(800):
        data = rng.choice([random_data(rng, 0.2), *peers_data()])
        written = rng.choice([to_yaml(data), json.dumps(data, indent=1), agent])
        written = mangle(rng, written, PIECES)
        with suppress(Refusal):
            saved = dump_plan(parse_text(written))
            assert dump_plan(parse_text(saved)) == saved
        (path := tmp_path / "agent.md").write_text(written, encoding="utf-8")
        with suppress(Refusal):
            assert len(read_plan(path)[0].agents) == 1
