import asyncio
import json
import threading

import pytest

from tests.runtime.words import in_one_loop, named, statuses, task, tasks, turns, write
from tests.scripted import Fail, Say, unused_url
from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import plan_from
from windag_desktop.runtime import history, pinning, proposals

pytestmark = in_one_loop
GOAL = "Research heat pumps, then explain them"
PLAN = tasks(
    task("Cost"),
    task("Noise", assignee="nobody"),
    task("Explain", "cost", "Noise", assignee="writer"),
)


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
async def test_a_goal_is_planned_run_and_answered(stage, wire):
    stage.script(
        {"Cost": "Cheap.\nTASK_COMPLETED\nCONFIDENCE: 95%"}, plan=PLAN, synthesize="The answer."
    )
    url = stage.server.url if wire == "openai" else stage.server.anthropic_url
    result = await stage.run(GOAL, model=f"{wire}/scripted", base_url=url)
    assert (result.success, result.output) == (True, "The answer.")
    assert (named(result, "Cost").output, named(result, "Cost").confidence) == ("Cheap.", "high")
    assert named(result, "Noise").assignee == "general-purpose"
    assert (result.total_token_usage.input_tokens, result.cost) == (50, None)
    assert result.agent_results["coordinator"].output == "The answer."
    assert stage.calls(role="plan")[0].task is None
    assert "researcher" in stage.calls(role="plan")[0].prompt
    assert "Explain done" in stage.calls(role="synthesize")[0].prompt


async def test_a_simple_goal_is_one_call_to_the_agent_that_fits(stage):
    stage.script(work="Bonjour.")
    result = await stage.run("Translate hello into French")
    assert (result.output, result.tasks[0].assignee, result.warnings) == ("Bonjour.", "writer", [])
    assert len(stage.server.calls) == 1


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ("No.", "no JSON"),
        (tasks(task("Research"), task("research ")), "Two tasks have the title"),
        (tasks(task("Research"), task("B", "Reserch")), "Reserch"),
        (tasks(task("A", "B"), task("B", "A")), "A → B → A"),
    ],
)
async def test_an_unusable_plan_goes_back_with_the_reason(stage, bad, reason):
    stage.script(plan=[bad, PLAN], synthesize="Fine.")
    result = await stage.run(GOAL)
    assert reason in stage.calls(role="plan")[1].prompt
    assert statuses(result) == dict.fromkeys(["Cost", "Noise", "Explain"], "completed")


async def test_after_three_unusable_plans_one_agent_visibly_gets_the_goal(stage):
    stage.script(plan="No.", synthesize="Fine.")
    result = await stage.run(GOAL)
    assert len(stage.calls(role="plan")) == 3
    assert [each.assignee for each in result.tasks] == ["general-purpose"]
    assert all(GOAL in call.prompt for call in stage.calls())
    assert "fallback" in result.warnings[0]


async def test_a_draft_in_the_reasoning_is_not_the_plan(stage):
    stage.script(plan=f"Perhaps {tasks(task('Draft'))}. No.</think>{PLAN}", synthesize="Fine.")
    assert list(statuses(await stage.run(GOAL))) == ["Cost", "Noise", "Explain"]
    assert "Draft" not in stage.worked()


async def test_tasks_start_while_the_plan_streams_but_write_nothing_until_it_validates(stage):
    finish = threading.Event()
    wrong = tasks(task("Kept"), task("Dropped"), task("Next", "Kept"), task("Bad", "Missing"))
    stage.script(
        {"Dropped": turns(write("no.txt", "x"), "Done.")},
        plan=[Say(wrong, hold=finish), tasks(task("Kept"), task("Next", "Kept"))],
        synthesize="Fine.",
    )
    with await stage.new(GOAL, allow="write") as run:
        driving = asyncio.create_task(run.drive())
        await stage.until(lambda: run.state.spend.calls == 2)
        assert [node.title for node in run.state.root.children] == ["Kept", "Dropped", "Next"]
        assert not stage.calls("Next")
        finish.set()
        result = await driving
    assert statuses(result) == {"Kept": "completed", "Next": "completed"}
    assert (stage.worked(), stage.files()) == (["Dropped", "Kept", "Next"], {})


async def test_the_final_answer_is_told_what_failed(stage):
    atomic = tasks(task("Good"), task("Bad", type="atomic"))
    stage.script({"Bad": "TASK_FAILED: no data"}, plan=atomic, revise="[]", synthesize="Partly.")
    result = await stage.run(GOAL)
    assert (result.status, result.output, result.error) == ("failed", "Partly.", '"Bad": no data')
    assert "Bad: no data" in stage.calls(role="synthesize")[0].prompt


async def test_a_lost_final_answer_keeps_the_work_and_resuming_redoes_only_that(stage):
    stage.script(plan=PLAN, synthesize=[Fail(400, "nope"), "Now."])
    result = await stage.run(GOAL)
    assert (result.status, result.output) == ("failed", "Explain done")
    stage.worked()
    assert ((await stage.resume()).output, stage.worked()) == ("Now.", [])


async def test_a_dead_endpoint_is_one_message_and_the_run_can_go_on_elsewhere(stage):
    result = await stage.run(GOAL, base_url=(dead := unused_url()))
    assert result.status == "failed"
    assert dead.split("/")[2] in result.error
    stage.script(plan=PLAN, synthesize="Fine.")
    assert (await stage.resume(base_url=stage.server.url)).success


async def test_planning_alone_calls_no_worker_and_its_braces_stay_text(stage):
    stage.script(plan=tasks(task("Explain {{name}} in Mustache")))
    proposal = await proposals.plan_goal("Say hi", stage.options(), stage.host)
    assert [call.role for call in stage.server.calls] == ["plan"]
    stage.script(synthesize="Fine.")
    await stage.run(proposal.plan)
    assert stage.worked() == ["Explain {{name}} in Mustache"]


async def test_a_follow_up_sees_the_last_result_and_attached_files(stage):
    (notes := stage.folder.parent / "notes.txt").write_text("Budget: 9000")
    stage.script(work="Heat pumps are quiet.")
    await stage.run("Say something")
    await stage.run("Make it shorter", follows="last", attach=notes)
    assert "Heat pumps are quiet." in stage.calls()[1].prompt
    assert "Budget: 9000" in stage.calls()[1].prompt


async def test_a_sentence_changes_only_what_it_names(stage):
    plan = plan_from(
        [task("Build", model="openai/x"), task("Old", "Build"), task("Deploy", "Old", maxRetries=9)]
    )
    change = {
        "tasks": [task("Security review", "Old"), task("Deploy", "Security review")],
        "remove": ["Old"],
    }
    stage.script(amend=json.dumps(change))
    build, deploy, review = (
        await proposals.amend(plan, "review first", stage.options(), stage.host)
    ).plan.tasks
    assert build == plan.tasks[0]
    assert deploy == plan.tasks[2].replace(depends_on=(review.id,))
    assert review.depends_on == (build.id,)


async def test_a_task_can_be_split_before_anything_runs(stage):
    plan = plan_from([task("Big"), task("After", "Big")])
    stage.script(expand=tasks(task("One"), task("After", "One")))
    split = (await proposals.split(plan, plan.tasks[0], stage.options(), stage.host)).plan
    assert (await stage.run(split)).success
    assert stage.worked() == ["After", "After", "One"]


async def test_a_pinned_run_keeps_what_it_learnt_and_calls_no_planner(stage):
    plan = {
        "inputs": {"topic": "heat pumps"},
        "tasks": [task("Study {{topic}}", type="composite"), task("Then", type="phase")],
    }
    with pytest.raises(Refusal, match='phase "Then"'):
        pinning.pin_plan(plan_from(plan))
    alternatives = json.dumps({"logic": "or", "tasks": [task("First way"), task("Second way")]})
    stage.script(
        {"Study heat pumps": "TASK_FAILED: too big", "Dead end": "TASK_FAILED: no"},
        expand=lambda call: (
            alternatives if call.task == "Then" else tasks(task("Dead end", type="atomic"))
        ),
        revise=tasks(task("Price heat pumps")),
    )
    with await stage.new(plan) as run:
        assert (await run.drive()).success
        pinned = pinning.pin_run(run.state)
    assert "too big" in stage.calls("Study heat pumps", "expand")[0].prompt
    assert [child.title for child in pinned.tasks[1].tasks] == ["First way", "Second way"]
    stage.worked()
    stage.script()
    assert (await stage.run(pinned, inputs={"topic": "boilers"})).success
    assert {call.role for call in stage.server.calls} == {"work"}
    assert stage.worked() == ["First way", "Price boilers"]


async def test_a_budget_that_ends_before_the_plan_validates_pauses_the_drafts_that_wait(stage):
    finish = threading.Event()
    stage.script(
        {"Write": turns(write("a.txt", "x"), "Done.")},
        plan=[
            Say(tasks(task("Write"), task("Bad", "Missing")), hold=finish, output_tokens=50_000),
            tasks(task("Write")),
        ],
        synthesize="Fine.",
    )
    with await stage.new(GOAL, allow="write", token_budget=50_000) as run:
        driving = asyncio.create_task(run.drive())
        await stage.until(lambda: run.state.spend.calls == 1)
        finish.set()
        assert (await asyncio.wait_for(driving, 10)).status == "paused"
    assert (await stage.resume(token_budget=500_000)).success
    assert (stage.worked(), stage.files()) == (["Write", "Write"], {"a.txt": "x"})


async def test_pinning_keeps_the_assignee_in_a_team_of_one():
    plan = plan_from(
        {"agents": [{"name": "solo"}], "tasks": [task("A"), task("B", "A", assignee="solo")]}
    )
    assert pinning.pin_plan(plan).tasks[1].assignee == "solo"


async def test_a_budget_for_one_run_is_in_no_plan_that_is_made_from_it(stage):
    plan = plan_from({"tasks": [task("A"), task("B", "A")], "settings": {"tokenBudget": 900}})
    paused = await stage.run(plan, token_budget=1, cost_budget=2)
    assert (paused.status, "price of" in paused.warnings[0]) == ("paused", True)
    assert (await stage.resume(token_budget=5_000)).success
    state = history.load(paused.run_id)
    assert pinning.pin_run(state).settings == pinning.as_plan(state).settings == plan.settings
    stage.script(plan=PLAN)
    proposal = await proposals.plan_goal(GOAL, stage.options(token_budget=50), stage.host)
    assert proposal.plan.settings.token_budget is None
