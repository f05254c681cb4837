"""Faults that users of similar tools have reported, each through the whole runtime."""

import asyncio
import random
import threading

import psutil
import pytest

from tests.plan.random_plans import random_data
from tests.runtime.words import in_one_loop, named, statuses, task, tasks, turns, use, write
from tests.scripted import Say, Silence
from tests.workspace.folders import commit_all, git, is_gone, make, state
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Action
from windag_desktop.models.settings import Endpoint
from windag_desktop.plan.formats.files import load_plan, plan_from, save_plan
from windag_desktop.plan.model import Task, walk
from windag_desktop.runtime.pinning import pin_plan

pytestmark = in_one_loop

GOAL = "Research heat pumps, then explain them"


async def test_what_follows_a_group_runs_although_an_alternative_was_skipped(stage):
    either = task("Either", logic="or", tasks=[task("A"), task("B")])
    result = await stage.run([either, task("C", "Either")])
    assert (result.success, result.output) == (True, "C done")
    assert named(result, "B").status == "skipped"
    assert "A done" in stage.calls("C")[0].prompt


async def test_a_task_does_not_wait_for_an_unrelated_slow_one(stage):
    slow = threading.Event()
    stage.script({"B": Say("Slow.", hold=slow)})
    with await stage.new([task("A"), task("B"), task("C", "A")]) as run:
        driving = asyncio.create_task(run.drive())
        await stage.until(lambda: run.state.nodes and run.state.nodes["c"].result)
        assert run.state.nodes["b"].status == "running"
        slow.set()
        result = await driving
    assert named(result, "C").metrics.started_at == named(result, "A").metrics.ended_at


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ([task("Research")], "Two tasks have the title"),
        ([task("Write", "Reserch")], 'Did you mean "Research"'),
        ([task("A", "B"), task("B", "A")], "A → B → A"),
    ],
)
async def test_nothing_lands_or_is_passed_on_from_a_wrong_graph(stage, wrong, reason):
    finish = threading.Event()
    drafts = [task("Research"), task("Save"), task("Next", "Research")]
    stage.script(
        {"Research": "From the wrong graph.", "Save": turns(write("no.txt", "x"), "Saved.")},
        plan=[Say(tasks(*drafts, *wrong), hold=finish), tasks(task("Right", memoryScope="all"))],
        synthesize="Fine.",
    )
    with await stage.new(GOAL, allow="write") as run:
        driving = asyncio.create_task(run.drive())
        await stage.until(lambda: run.state.spend.calls == 2)
        finish.set()
        result = await driving
    assert reason in stage.calls(role="plan")[1].prompt
    assert not any("From the wrong graph" in call.prompt for call in stage.server.calls)
    assert (statuses(result), stage.files()) == ({"Right": "completed"}, {})
    assert stage.worked() == ["Research", "Right", "Save"]


@pytest.mark.parametrize(
    ("titles", "agents"),
    [
        (["x", "y", "z"], ["ann", "bo", "cy"]),
        (["煮饭", "洗衣", "扫地"], ["ann", "bo", "cy"]),
        (["翻译这份合同", "分析销售数据", "修复登录代码"], ["cy", "bo", "ann"]),
    ],
)
async def test_tasks_are_spread_over_agents_by_fit_where_there_is_any(stage, titles, agents):
    team = {"ann": "编写和修复代码", "bo": "分析数据", "cy": "翻译文档"}
    plan = {
        "agents": [{"name": name, "description": does} for name, does in team.items()],
        "tasks": list(map(task, titles)),
    }
    result = await stage.run(plan, strategy="capability-match")
    assert [each.assignee for each in result.tasks] == agents


async def test_a_pinned_plan_that_uses_every_field_loses_nothing(tmp_path):
    judged = {"check": "true", "verify": "Be exact", "outputSchema": {"type": "object"}}
    worked = {"assignee": "a", "skill": "coder", "model": "openai/x", "tier": "fast"}
    worked |= {"samples": 2, "escalate": True}
    worked |= {"thinking": "off", "saveAs": "a.csv", "columns": ["a"]}
    timed = {"maxRetries": 2, "timeoutSeconds": 5, "estimateSeconds": 1.5, "breakpoint": True}
    files = {"writes": "src/**", "produces": "a.md", "runWith": "Each", "singleton": True}
    data = random_data(random.Random(0), share=1)  # It has every field but the tasks'.
    data["settings"]["recalibrate"] = False  # That would call the planner.
    data["inputs"]["topic"] = None
    data["layout"] = {"each": {"x": 1, "y": 2, "collapsed": True}}
    data["tasks"] = [
        task(
            "Do {{topic}}", description="All", memoryScope="all", **judged | worked | timed | files
        ),
        task("Each", over=["x", 1], command="echo {{item}}"),
        task("Gate", "Each", type="gate"),
        task("Any", "Gate", logic="or", tasks=[task("Known", frozen="By hand", assignee="a")]),
        task(
            "Loop",
            when={"task": "Any", "is": 1},
            repeat={"until": {"task": "Look", "contains": "a"}},
            tasks=[task("Look", tool="glob", arguments={"pattern": "{{kind}}"})],
        )
        | {"with": {"kind": "*.md"}},
    ]
    plan = plan_from(data)
    used = {key for each in walk(plan.tasks) for key in each.model_dump(exclude_defaults=True)}
    assert used == set(Task.keys().values()) - {"use"}  # A plan that is used is copied in.
    for name in ("pinned.json", "pinned.yaml"):
        save_plan(pin_plan(plan), tmp_path / name)
        assert load_plan(tmp_path / name) == plan


@pytest.mark.parametrize("stream", [Say("On", endless=True), Silence()])
async def test_no_retry_expansion_or_final_answer_follows_a_stop(stage, stream):
    stage.script({"B": stream}, plan=tasks(task("A"), task("B", "A", maxRetries=2)))
    with await stage.new(GOAL) as run:
        driving = asyncio.create_task(run.drive())
        await stage.until(lambda: stage.calls("B"))
        run.record(ev.Stopped())
        await asyncio.wait_for(stage.until(lambda: stage.calls("B")[0].disconnected), 1)
        assert statuses(await driving) == {"A": "completed", "B": "cancelled"}
    assert [call.role for call in stage.server.calls] == ["plan", "work", "work"]


@pytest.mark.parametrize("sandbox", ["on", "off"])
async def test_a_stopped_command_and_its_sleeping_child_both_exit(stage, monkeypatch, sandbox):
    def sleepers():
        return [each for each in psutil.Process().children(True) if each.name() == "sleep"]

    monkeypatch.setenv("WINDAG_SANDBOX", sandbox)
    line = "trap '' TERM INT; sleep 600 & wait; exit 0"
    with await stage.new([task("A", command=line)], allow="shell") as run:
        driving = asyncio.create_task(run.drive())
        await stage.until(sleepers)
        both = [*sleepers(), sleepers()[0].parent()]
        run.record(ev.Stopped())
        assert statuses(await driving) == {"A": "cancelled"}
    await stage.until(lambda: all(map(is_gone, both)))


async def test_calls_and_results_stay_paired_through_budget_stops_and_trimming(stage):
    endpoint = Endpoint(url=stage.server.url, context_tokens=5_000)
    stage.models.settings.endpoints["openai/narrow"] = [endpoint]
    make(stage.folder, {name: name * 2_000 for name in "abcdef"})
    pairs = ([("file_read", {"path": name}) for name in two] for two in ("ab", "cd", "ef"))
    reads = [
        Say(tools=pair, input_tokens=n) for pair, n in zip(pairs, (995, 1995, 2995), strict=True)
    ]
    stage.script(work=[*reads, "Read."], compact="Notes.")
    result = await stage.run([task("A")], model="openai/narrow", token_budget=1_000)
    for budget in (3_000, 6_000, 6_030):  # Each ends with a turn of calls.
        assert result.status == "paused"
        result = await stage.resume(token_budget=budget)
    assert (result.output, len(stage.server.calls)) == ("Read.", 5)
    history = stage.calls()[-1].messages[2:]
    assert [message["role"] for message in history] == ["user", "assistant", "tool", "tool"]
    asked = [call["id"] for message in history for call in message.get("tool_calls", ())]
    assert asked == [message["tool_call_id"] for message in history if message["role"] == "tool"]
    assert ("Notes." in history[0]["content"], history[-1]["content"]) == (True, "f" * 2_000)


async def test_discarding_one_live_attempt_touches_neither_the_others_nor_uncommitted_work(stage):
    make(stage.folder, {"staged": "old", "edited": "old"})
    commit_all(stage.folder)
    make(stage.folder, {"staged": "new", "edited": "new", "untracked": "new"})
    git(stage.folder, "add", "staged")
    before, finish = state(stage.folder), threading.Event()
    done = Say("Done.", hold=finish)
    stage.script(
        {"B": turns(use("shell", command="echo B | tee B edited; rm untracked"), done)},
        work=lambda call: turns(write(call.task, "kept"), done)(call),
    )
    with await stage.new([task("A"), task("B"), task("C")], allow="write,shell") as run:
        driving = asyncio.create_task(run.drive())
        await stage.until(lambda: len(stage.calls()) == 6)
        run.record(ev.Steered("b", Action.CANCEL))
        finish.set()
        assert statuses(await driving) == {"A": "completed", "B": "cancelled", "C": "completed"}
    after = state(stage.folder)
    assert [after.pop(name)[1] for name in "AC"] == [b"kept", b"kept"]
    assert after == before


async def test_a_draft_that_started_during_the_reasoning_gives_way_to_the_real_plan(stage):
    draft = tasks(task("Cost", description="Guess it."), task("Draft"))
    real = tasks(task("Cost", description="Look it up."), task("Explain", "Cost"))
    stage.script(
        {"Cost": lambda call: "Guessed." if "Guess it." in call.prompt else "Looked up."},
        plan=Say([f"Let me try:\n{draft}\n", "No.</think>", real], chunk_delay=0.2),
        synthesize="Fine.",
    )
    result = await stage.run(GOAL)
    assert [(each.title, each.output) for each in result.tasks] == [
        ("Cost", "Looked up."),
        ("Explain", "Explain done"),
    ]
    assert len(stage.calls(role="plan")) == 1


async def test_signed_thinking_goes_back_with_a_tools_result_after_a_resume(stage):
    stage.script(work=turns(Say(tools=[("glob", {"pattern": "*"})], reasoning="Look."), "Done."))
    claude = {"model": "anthropic/claude-haiku-4-5", "base_url": stage.server.anthropic_url}
    assert (await stage.run([task("A")], token_budget=1, **claude)).status == "paused"
    assert (await stage.resume(token_budget=100)).output == "Done."
    (thinking, call), (result,) = (turn["content"] for turn in stage.calls()[1].messages[-2:])
    assert thinking == {"type": "thinking", "thinking": "Look.", "signature": "signed"}
    assert result["tool_use_id"] == call["id"]
