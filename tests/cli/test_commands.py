import json
import signal
import subprocess
import sys

import psutil
import pytest

from tests.cli.conftest import wait_for
from tests.runtime.words import task, tasks
from tests.scripted import Fail, Say
from windag_desktop.models.embedded import TINY


def test_a_goal_runs_with_progress_apart_from_its_answer_and_can_be_shown_and_pinned(windag):
    plan = tasks(task("Look"), task("Tell \x1b[2J", "Look"))
    answers = {"plan": plan, "work": "Worked.", "synthesize": "The answer: 你好 \x1b[31m"}
    windag.server.script = lambda call: answers[call.role]
    assert (
        windag("run", "--goal", "Build a shed", *windag.model) == "The answer: 你好 \\u001b[31m\n"
    )
    assert "✓ Look" in windag.err
    assert "\x1b" not in windag.err
    (listed,) = windag("runs", "--json")
    shown = windag("show", listed["runId"], "--json")
    assert (listed["title"], shown["output"]) == ("Build a shed", answers["synthesize"])
    windag("pin", "last", "-o", "pinned.json")
    assert windag("check", "pinned.json", "--json")["waves"] == [["Look"], ["Tell \x1b[2J"]]


def test_plan_writes_a_plan_file_and_runs_nothing(windag):
    windag.server.script = lambda call: tasks(task("Only"))
    written = json.loads(windag("plan", "--goal", "Say hi", *windag.model))
    assert [each["title"] for each in written["tasks"]] == ["Only"]
    assert (len(windag.server.calls), windag("runs", "--json")) == (1, [])


def test_check_gives_waves_and_conflicts_without_loading_litellm_or_qt(windag):
    plan = windag.plan(
        [task("A", writes="src/*.py"), task("B", writes="src/{{name}}.py"), task("C", "A")]
    )
    assert windag("check", plan, "--input", "name=app", "--json") == {
        "waves": [["A", "B"], ["C"]],
        "conflicts": [{"tasks": ["A", "B"], "files": ["src/app.py"]}],
    }
    imports = (
        "import sys, windag_desktop.cli.running; print({'litellm', 'PySide6'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", imports], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ([task("A", "B"), task("B", "A")], (), "A → B → A"),
        ([task("Research"), task("B", "Reserch")], (), 'Task "B": depends on "Reserch"'),
        ('[\n{"title": "A"}\n{"title": "B"}]', (), "line 3"),
        ([task("Say {{what}}")], (), "--input what="),
        ([task("A")], (), "No model is set"),
        ([task("A")], ("--model", "anthropic/claude-haiku-4-5"), "ANTHROPIC_API_KEY"),
        ([task("A", command="true")], (), "--allow shell"),
        ([task("A")], ("--strategy", "fastest"), "round-robin"),
    ],
)
def test_a_refusal_names_its_cause_and_runs_nothing(windag, content, options, cause):
    assert windag("run", windag.plan(content), *options, status=2) == ""
    assert cause in windag.err


def test_a_rejected_key_is_a_failure_that_says_what_to_do(windag, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-that-is-wrong")
    windag.server.script = lambda call: Fail(401, "Incorrect key: a-key-that-is-wrong")
    windag("run", windag.plan([task("A"), task("B")]), *windag.model, status=1)
    assert windag.err.count("OPENAI_API_KEY") == 1
    assert "a-key-that-is-wrong" not in windag.err


def test_a_gate_pauses_and_is_decided_after_the_process_has_ended(windag):
    plan = windag.plan(
        [task("Make", command="echo draft | tee -a out.txt"), task("Review", "Make", type="gate")]
    )
    paused = windag("run", plan, "--allow", "shell", "--json", status=3)
    assert f"windag resume {paused['runId']} --approve review" in windag.err
    windag("resume", "last", "--approve", "Reveiw", status=2)
    assert 'Did you mean "Review"' in windag.err
    windag("resume", "last", "--send-back", "Review=again", status=3)
    assert windag("resume", "last", "--edit", "Review=final") == "final\n"
    assert (windag.folder / "out.txt").read_text() == "draft\ndraft\n"
    windag("undo", "last")
    assert not (windag.folder / "out.txt").exists()


def test_a_second_run_begins_with_an_estimate(windag):
    plan = windag.plan([task("Wait", command="sleep 0.05")])
    for has_run in (False, True):
        windag("run", plan, "--allow", "shell")
        assert ("Last time, this task took" in windag.err) is has_run


@pytest.mark.parametrize(("kill", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_run_leaves_no_process_and_resumes_without_paying_twice(
    windag, kill, status
):
    windag.server.script = lambda call: Say("On", endless=call.task == "B")
    process = windag.start("run", windag.plan([task("A"), task("B", "A")]), *windag.model)
    wait_for(lambda: len(windag.server.calls) == 2)
    windag("resume", "last", status=2)
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(kill)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    wait_for(lambda: not any(c.is_running() and c.status() != "zombie" for c in children))
    windag.server.script = lambda call: "Finished."
    assert windag("resume", "last") == "Finished.\n"
    assert [call.task for call in windag.server.calls] == ["A", "B", "B"]


def test_exports_need_no_display_and_an_export_of_an_export_is_the_same(windag, monkeypatch):
    for name in ("DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    plan = windag.plan("- title: A <b>\n- title: B\n  depends_on: a <b>\n", "plan.yaml")
    starts = {"json": b"{", "png": b"\x89PNG", "svg": b"<?xml", "mmd": b"flowchart"}
    for suffix, start in starts.items():
        windag("export", plan, "-o", f"out.{suffix}")
        assert (windag.folder / f"out.{suffix}").read_bytes().startswith(start)
    windag("export", "out.json", "-o", "again.json")
    assert (windag.folder / "again.json").read_bytes() == (windag.folder / "out.json").read_bytes()


@pytest.mark.hub
def test_skills_are_listed_and_ranked(windag):
    assert "skill-architect" in [skill["name"] for skill in windag("skills", "--json")]
    (ranked,) = windag("skills", "review this code for bugs", "--json")
    scores = [match["score"] for match in ranked["matches"]]
    assert (len(scores), scores) == (5, sorted(scores, reverse=True))


@pytest.mark.hub
@pytest.mark.timeout(500)
def test_a_real_model_plans_a_goal_and_answers_it(windag):
    goal = "Name one fruit and one vegetable, then write one sentence that uses both."
    process = windag.start(
        "run", "--goal", goal, "--model", TINY, "--plan-first", "--max-depth", "1", "--json"
    )
    result = json.loads(process.communicate()[0])
    # What so small a model says varies. That it planned, worked and answered does not.
    assert len(result["tasks"]) >= 2
    assert not any("fallback" in warning for warning in result["warnings"])
    assert any(each["status"] == "completed" for each in result["tasks"])
    assert result["output"] == result["agentResults"]["coordinator"]["output"] != ""
    assert result["cost"] == 0


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_command_that_was_cut_short_is_repeated_only_once_a_person_agrees(windag, ending):
    plan = windag.plan([task("Send", command="echo started; test -e go || sleep 60")])
    process = windag.start("run", plan, "--allow", "shell")
    wait_for(lambda: any(p.name() == "sleep" for p in psutil.Process(process.pid).children(True)))
    process.send_signal(ending)
    process.communicate()
    (waiting,) = windag("resume", "last", "--json", status=3)["waiting"]
    assert (waiting["title"], waiting["need"]) == ("Send", "go-ahead")
    (windag.folder / "go").touch()
    assert windag("resume", "last", "--approve", "Send") == "started\n"


def test_words_on_the_command_line_survive_an_ascii_locale(windag, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0"}.items():
        monkeypatch.setenv(name, value)
    windag("run", windag.plan([task("审阅 {{what}}", type="gate")]), "--input", "what=é", status=3)
    assert windag("resume", "last", "--edit", "审阅 é=好") == "好\n"
