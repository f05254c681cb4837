import csv
import json
import sys

import pytest

from tests.scripted import Say
from windag_desktop.api import resume, run_plan
from windag_desktop.plan.formats.files import load_plan, read_plan
from windag_desktop.storage import RESOURCES
from windag_desktop.ui.views.welcome import EXAMPLES

FOLDER = RESOURCES / "examples"
needs_sh = pytest.mark.skipif(sys.platform == "win32", reason="its commands are for sh")


def test_every_example_is_valid_and_offered():
    assert sorted(example.path for example in EXAMPLES) == sorted(FOLDER.iterdir())
    for example in EXAMPLES:
        assert read_plan(example.path) == (load_plan(example.path), [])


@pytest.fixture
def run(server, tmp_path):
    def run(name, **inputs):
        model = {"model": "openai/scripted", "base_url": server.url}
        return run_plan(
            FOLDER / name, workspace=tmp_path, allow="write,shell", inputs=inputs, **model
        )

    return run


async def test_the_commands_example_runs_with_no_model(tmp_path):
    paused = await run_plan(FOLDER / "commands.yaml", workspace=tmp_path, allow="shell")
    assert paused.status == "paused" and not (tmp_path / "shopping.txt").exists()
    result = await resume("last", approve=["Is the list right?"])
    assert result.output.split() == ["apples", "coffee", "pears", "rice"]


async def test_the_explainer_gets_all_three_parts(tmp_path):
    async def worker(task, inputs):
        return " ".join([*inputs.values(), task.description])

    given = {"worker": worker, "workspace": tmp_path, "inputs": {"topic": "tides"}}
    assert (await run_plan(FOLDER / "explainer.yaml", **given)).output.count("tides") == 4


def writing(files):
    """Each task writes its files in one turn, and ends in the next."""

    def script(call):
        if call.role == "verify":
            return json.dumps({"accepted": True, "objections": ""})
        wanted = [] if call.messages[-1]["role"] == "tool" else files.get(call.task, [])
        return Say(
            "Done.", [("file_write", {"path": path, "content": call.task}) for path in wanted]
        )

    return script


@needs_sh
async def test_the_feature_is_tested_and_waits_for_review(run, server):
    server.script = writing({"Implement it": ["code.py"], "Document it": ["README.md"]})
    result = await run("feature.yaml", feature="export", tests="test -f code.py")
    assert [task.status for task in result.tasks] == ["completed"] * 5 + ["waiting"]


async def test_the_vendors_are_compared_and_the_memo_waits_for_the_figures(run, server, tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text("Prices")
    server.script = writing({"Write the memo": ["memo.md"]})
    assert (await run("vendors.yaml", need="backups", documents="*.txt")).status == "paused"
    assert not (tmp_path / "memo.md").exists()
    await resume("last", approve=["Are the figures right?"])
    assert (tmp_path / "memo.md").exists()


@needs_sh
async def test_reports_become_a_table_whose_cells_stay_text(run, server, tmp_path):
    findings = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", '\t=é,"x"\ny']
    (tmp_path / "reports").mkdir()
    for number in range(len(findings)):
        (tmp_path / "reports" / f"{number}.txt").write_text("A report")

    def extract(call):
        number = next(n for n in range(len(findings)) if f"reports/{n}.txt" in call.prompt)
        date = "2026-02-30" if number == 1 else "2026-02-03"
        row = {"file": f"{number}.txt", "date": date, "site": "North", "cost": 5 - 2 * number}
        return json.dumps(row | {"finding": findings[number]})

    server.script = extract
    assert (await run("reports.yaml")).status == "paused"
    with (tmp_path / "reports.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["finding"] for row in rows] == [f"'{text}" for text in findings]
    assert [row["cost"] for row in rows] == ["5", "3", "1", "-1", "-3"]
    assert [row["problems"] for row in rows] == ["", "not a date", "", *["negative cost"] * 2]
