"""Agents look first, and a setback keeps their conversation and their files."""

import json
import subprocess
import threading

import pytest

from tests.runtime.words import in_one_loop, named, task, tasks, turns, use, write
from tests.scripted import Say
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Verdict
from windag_desktop.models.settings import Endpoint
from windag_desktop.runtime import history

pytestmark = in_one_loop
GOAL = "First do one thing, then another"
BOTH = "write,shell"


async def test_everyone_is_told_the_rules_the_setting_and_the_planners_brief(stage):
    (stage.folder / "CLAUDE.md").write_text("Never this.")
    (stage.folder / "AGENTS.md").write_text("Run `make proof`.")
    (stage.folder / "app.py").write_text("needle = 1")
    subprocess.run(["git", "init", "-q", stage.folder], check=True)
    plan = json.dumps({"brief": "It is in app.py.", "tasks": [task("A"), task("B")]})
    stage.script(plan=turns(use("file_read", path="app.py"), plan), synthesize="Fine.")
    assert (await stage.run(GOAL)).success
    first, second = stage.calls(role="plan")
    offered = {tool["function"]["name"] for tool in first.body["tools"]}
    assert offered == {"file_read", "glob", "grep", "table_query"}
    assert "needle" in second.prompt
    for call in (first, *stage.calls()):
        told = call.messages[0]["content"]
        assert all(
            w in told for w in ("make proof", "app.py", "git", "cannot write files", "Today")
        )
        assert "Never this" not in told
    one, other = stage.calls()
    assert "It is in app.py." in one.prompt
    assert one.messages[0] == other.messages[0]
    assert "others do\nB" in stage.calls("A")[0].prompt


async def test_new_rules_make_earlier_results_stale(stage):
    (rules := stage.folder / "AGENTS.md").write_text("Be brief.")
    await stage.run([task("A")])
    assert (await stage.run([task("A")], reuse="last")).tasks[0].reused
    rules.write_text("Be long.")
    assert not (await stage.run([task("A")], reuse="last")).tasks[0].reused


async def test_a_plan_of_one_task_gets_no_second_answer(stage):
    stage.script(plan=tasks(task("All of it")))
    assert (await stage.run(GOAL)).output == "All of it done"
    assert [call.role for call in stage.server.calls] == ["plan", "work"]


@pytest.mark.parametrize("goal", ["Add a --due flag to todo.py", "Make done() raise", "在哪里？"])
async def test_a_goal_that_fits_nobody_clearly_goes_to_the_general_agent(stage, goal):
    assert (await stage.run(goal)).tasks[0].assignee == "general-purpose"


@pytest.mark.parametrize("evidence", [{"check": "test -e b"}, {"produces": "b"}])
async def test_a_failed_check_or_a_missing_file_is_mended_with_the_files_kept(stage, evidence):
    stage.script(work=turns(write("a", "1"), "Done.", write("b", "2"), "Mended."))
    (done,) = (await stage.run([task("A", **evidence)], allow=BOTH)).tasks
    assert (done.output, done.metrics.attempts) == ("Mended.", 1)
    assert (done.checked, stage.files()) == ("check" in evidence, {"a": "1", "b": "2"})


async def test_after_three_mends_the_attempt_fails_and_the_split_knows_its_files_are_gone(stage):
    stage.script({"A": turns(write("a.txt", "1"), "Done.")}, expand="[]")
    await stage.run([task("A", type="composite", check="echo no-$((1+1)); false")], allow=BOTH)
    assert (len(stage.calls("A")), stage.files()) == (5, {})
    assert stage.calls("A")[-1].prompt.count("no-2") == 3
    assert "changes to a.txt are gone" in stage.calls(role="expand")[0].prompt


@pytest.mark.parametrize("asking", [use("ask", question="Which?"), "TASK_BLOCKED: Which?"])
async def test_questions_suspend_the_conversation_across_restarts(stage, asking):
    stage.script(work=turns(write("a", "1"), asking, asking, "Done."))
    assert (await stage.run([task("A")], allow="write")).waiting[0].question == "Which?"
    assert (await stage.resume(("A", Verdict.ANSWER, "Postgres"))).status == "paused"
    assert stage.files() == {}
    result = await stage.resume(("A", Verdict.ANSWER, "Version 16"))
    assert (result.tasks[0].metrics.attempts, stage.files(), len(stage.calls())) == (
        1,
        {"a": "1"},
        4,
    )
    assert all(
        words in stage.calls()[-1].prompt for words in ("Wrote a.", "Postgres", "Version 16")
    )


async def test_an_answer_is_known_to_a_later_attempt(stage):
    stage.script(work=[use("ask", question="Which?"), "TASK_FAILED: no", "Done."])
    await stage.run([task("A", maxRetries=1)])
    assert (await stage.resume(("A", Verdict.ANSWER, "Postgres"))).success
    assert "Postgres" in stage.calls()[-1].messages[1]["content"]


async def test_a_collision_shows_both_hunks_and_keeps_the_other_files(stage):
    (path := stage.folder / "f.txt").write_text("old\n")

    def user_saves(call):
        path.write_text("theirs\n")
        return "Done."

    merged = write("f.txt", "theirs\nmine\n")
    stage.script(work=[write("g", "1"), write("f.txt", "mine\n"), user_saves, merged, "Merged."])
    (done,) = (await stage.run([task("A")], allow="write")).tasks
    assert (done.metrics.attempts, stage.files()) == (1, {"f.txt": "theirs\nmine\n", "g": "1"})
    assert all(hunk in stage.calls()[3].prompt for hunk in ("+theirs", "+mine"))


async def test_an_agent_that_drops_its_change_after_a_collision_is_low(stage):
    def user_saves(call):
        (stage.folder / "f.txt").write_text("theirs")
        return "Done."

    stage.script(work=[write("f.txt", "mine"), user_saves, "Done."])
    result = await stage.run(
        {"tasks": [task("A")], "settings": {"onLowConfidence": "warn"}}, allow="write"
    )
    assert "after a collision" in result.warnings[0]


@pytest.mark.parametrize("pause_after", range(1, 8))
async def test_an_attempt_with_setbacks_resumes_after_any_reply_and_pays_for_none_twice(
    stage, pause_after
):
    steps = ("Wrote a.txt.", write("a.txt", "1"), "First.", write("b", "1"), "Second.")
    stage.script(work=turns(*steps, write("c", "1"), "Last."))
    plan = [task("A", produces="b", check="test -e c")]
    await stage.run(plan, allow=BOTH, token_budget=15 * pause_after)
    assert ((await stage.resume(token_budget=1_000)).output, len(stage.calls())) == ("Last.", 7)


async def test_an_agent_is_warned_before_its_turns_run_out(stage):
    stage.script(
        work=lambda call: (
            "Done." if "Turns left" in call.prompt else write(f"{len(call.messages)}", "")
        )
    )
    plan = {"agents": [{"name": "a", "maxTurns": 20}], "tasks": [task("A")]}
    assert (await stage.run(plan, allow="write")).success
    assert len(stage.files()) == 15


async def test_a_conversation_is_summarised_only_once_the_reported_tokens_fill_it(stage):
    stage.models.settings.endpoints = {
        "openai/scripted": [Endpoint(url=stage.server.url, context_tokens=128_000)]
    }
    for name in "abcde":
        (stage.folder / name).write_text(name * 2_000)
    counts = zip("abcde", (10_000, 78_000, 121_000, 9_000, 10_000), strict=True)
    reads = [Say(tools=[("file_read", {"path": name})], input_tokens=n) for name, n in counts]
    stage.script(work=[*reads, "Read."], compact="I have read a and b.")
    await stage.run([task("A")], token_budget=215_000)
    assert (await stage.resume(token_budget=999_999)).output == "Read."
    calls = stage.calls()
    assert (len(calls), len(stage.calls(role="compact"))) == (6, 1)
    assert ["aaaa" in call.prompt for call in calls] == [False, True, True, False, False, False]
    assert "I have read a and b." in calls[3].prompt and "cccc" in calls[3].prompt
    assert calls[5].messages[: len(calls[3].messages)] == calls[3].messages


async def test_a_file_larger_than_the_window_is_read_in_parts_all_of_them(stage):
    stage.server.ollama_info["model_info"]["llama.context_length"] = 8192
    (stage.folder / "a.txt").write_text("".join(f"line {n} of the text\n" for n in range(20_000)))
    stage.script(summarize=lambda call: "A note on it. " * 40)
    model = {"model": "ollama_chat/scripted", "base_url": stage.server.ollama_url}
    assert (await stage.run([task("Each", over={"files": "*.txt"})], **model)).success
    read = "".join(call.messages[1]["content"] for call in stage.calls(role="summarize"))
    assert read.startswith(stage.files()["a.txt"])


async def test_an_item_sees_no_other_item_and_an_unreadable_one_fails(stage):
    (stage.folder / "a.bin").write_bytes(b"\0\1")
    stage.script({"List": '["first one", "second one"]'})
    plan = [task("List"), task("Each", over={"task": "List"}), task("Read", over={"files": "*"})]
    result = await stage.run(plan)
    assert "second one" not in stage.calls("Each: first one")[0].prompt
    assert "binary" in named(result, "Read: a.bin").error


def checked_by(command):
    return tasks(task("A", check=command))


async def test_a_planners_check_that_cannot_work_is_corrected_and_the_work_stays(stage):
    right = "PYTHONPATH=src python3 -c 'import calc'"
    verdict = json.dumps({"why": "It lacks src.", "broken": True, "command": right})
    work = turns(write("src/calc.py", ""), "Done.")
    stage.script(plan=checked_by("python3 -c 'import calc'"), work=work, check=verdict)
    result = await stage.run(GOAL, allow=BOTH)
    assert (result.tasks[0].checked, len(stage.calls()), stage.files()) == (
        True,
        2,
        {"src/calc.py": ""},
    )
    assert right in result.warnings[0]
    assert [each.exit for each in result.receipt.commands] == [1, 1, 1, 0]
    assert history.load(result.run_id).nodes["a"].task.check == right


async def test_a_planners_check_that_cannot_start_is_corrected_before_the_work(stage):
    verdict = json.dumps({"why": "", "broken": True, "command": "test -e a"})
    stage.script(
        plan=checked_by("no-such-program"), work=turns(write("a", ""), "Done."), check=verdict
    )
    assert (await stage.run(GOAL, allow=BOTH)).tasks[0].checked
    assert "test -e a" in stage.calls()[0].prompt


async def test_a_correction_that_passes_without_the_work_is_refused(stage):
    verdict = json.dumps({"why": "", "broken": True, "command": "true"})
    stage.script(
        plan=tasks(task("A", check="test -e a", type="atomic")), check=verdict, revise="[]"
    )
    assert (await stage.run(GOAL, allow=BOTH)).tasks[0].status == "failed"


async def test_a_planners_check_that_passed_before_is_no_evidence_and_leaves_no_files(stage):
    stage.script(plan=checked_by("test ! -e trace && touch trace"))
    result = await stage.run(GOAL, allow=BOTH)
    assert (result.success, result.tasks[0].checked) == (True, False)


async def test_a_persons_check_is_neither_tried_early_nor_changed(stage):
    result = await stage.run([task("A", check="no-such-program")], allow=BOTH)
    assert {call.role for call in stage.server.calls} == {"work"}
    assert [each.exit for each in result.receipt.commands] == [127] * 4


@pytest.mark.parametrize(
    ("first", "work"),
    [
        (task("A", maxRetries=1), ["TASK_FAILED: no\nREPLAN: v2 is gone", "Done."]),
        (task("G", tasks=[task("A")]), "Done.\nREPLAN: v2 is gone"),
        (task("A", type="atomic"), "TASK_FAILED: no\nREPLAN: v2 is gone"),
    ],
)
async def test_a_note_to_replan_reaches_a_planner_from_a_failure_or_a_nested_task(
    stage, first, work
):
    plan = tasks(first, task("B", first["title"]))
    stage.script({"A": work}, plan=plan, revise="[]", synthesize="Fine.")
    await stage.run(GOAL)
    assert "v2 is gone" in stage.calls(role="revise")[0].prompt


async def test_files_of_a_replaced_tasks_child_are_known_to_the_planner_and_the_answer(stage):
    group = task("G", tasks=[task("Step"), task("Stumble", "Step", type="atomic")])
    stage.script(
        {"Step": turns(write("half.txt", "1"), "Done."), "Stumble": "TASK_FAILED: no"},
        plan=tasks(group, task("Other")),
        revise=tasks(task("Instead")),
        synthesize="Fine.",
    )
    assert (await stage.run(GOAL, allow="write")).success
    for role in ("revise", "synthesize"):
        assert "half.txt (added)" in stage.calls(role=role)[0].prompt


async def test_the_planner_and_the_judge_have_a_model_of_their_own(stage):
    stage.script(plan=tasks(task("A", verify=True)), verify="Accepted.")
    assert (await stage.run(GOAL, planner_model="openai/wise")).success
    models = {call.role: call.body["model"] for call in stage.server.calls}
    assert models == {"plan": "wise", "work": "scripted", "verify": "wise"}


async def test_a_tasks_thinking_goes_before_its_agents(stage):
    plan = {
        "agents": [{"name": "a", "thinking": "high"}],
        "tasks": [task("A"), task("B", thinking="off")],
    }
    await stage.run(plan)
    switches = {c.task: c.body["chat_template_kwargs"]["enable_thinking"] for c in stage.calls()}
    assert switches == {"A": True, "B": False}


@pytest.mark.parametrize("sandbox", ["on", "off"])
async def test_a_background_command_serves_later_ones_and_ends_with_the_attempt(
    stage, sandbox, monkeypatch, tmp_path
):
    monkeypatch.setenv("WINDAG_SANDBOX", sandbox)
    beats, finish = tmp_path / "beats", threading.Event()
    start = use(
        "shell",
        command=f"touch junk; while :; do cat a >> {beats}; sleep 0.02; done",
        background=True,
    )
    stage.script(
        work=turns(write("a", "x"), start, use("shell", command=f"head -c 2 {beats}"), "Done.")
    )
    assert (await stage.run([task("A")], allow=BOTH)).success
    assert stage.calls()[-1].messages[-1]["content"].startswith("xx")
    size = beats.stat().st_size
    finish.wait(0.2)
    assert (beats.stat().st_size, stage.files()) == (size, {"a": "x"})


async def test_an_answer_for_a_map_that_is_not_clearly_a_list_goes_back(stage):
    stage.script({"List": turns("Bergen and Oslo are the largest [1].", '["Bergen", "Oslo"]')})
    result = await stage.run([task("List"), task("Each", over={"task": "List"})])
    assert json.loads(result.output) == ["Each: Bergen done", "Each: Oslo done"]


async def test_a_poor_match_for_a_skill_is_put_to_the_model_and_may_be_a_gap(stage):
    stage.script(skill='{"skill": "none"}')
    wanted = task("quantum cryptography implementation", skill="auto")
    result = await stage.run({"tasks": [wanted], "settings": {"onSkillGap": "ask"}})
    assert "No skill fits" in result.waiting[0].question
    assert "- coder:" in stage.calls(role="skill")[0].prompt


async def test_a_skill_that_forbids_it_is_never_picked_automatically(stage, tmp_path):
    (folder := tmp_path / "skills" / "deploy").mkdir(parents=True)
    header = "name: deploy\ndescription: Deploy the site\ndisable-model-invocation: true"
    (folder / "SKILL.md").write_text(f"---\n{header}\n---\nPush it.")
    plan = [task("Deploy the site", skill="auto"), task("By name", skill="deploy")]
    result = await stage.run(plan, skills=folder.parent)
    assert [each.skill for each in result.tasks] == ["general-purpose", "deploy"]


async def test_a_file_that_begins_like_an_error_is_read_with_success(stage):
    (stage.folder / "log").write_text("Error: disk")
    stage.script(work=turns(use("file_read", path="log"), "Read."))
    steps = history.load((await stage.run([task("A")])).run_id).attempts[0].steps
    assert [step.ok for step in steps if isinstance(step, ev.CallFinished)] == [True]
