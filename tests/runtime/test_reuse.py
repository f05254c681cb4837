from tests.runtime.words import in_one_loop, named, task, tasks, turns, use, write
from windag_desktop.engine.enums import Verdict
from windag_desktop.plan.formats.files import plan_from
from windag_desktop.runtime import history
from windag_desktop.runtime.fingerprints import stale
from windag_desktop.runtime.run import Run
from windag_desktop.runtime.undo import undo

pytestmark = in_one_loop


def diamond(**changes):
    plan = [task("Top"), task("Left", "Top"), task("Right", "Top"), task("Join", "Left", "Right")]
    return [each | changes.get(each["title"], {}) for each in plan]


async def test_reuse_is_never_implied(stage):
    await stage.run([task("A")])
    await stage.run([task("A")])
    assert stage.worked() == ["A", "A"]


async def test_an_edit_among_200_tasks_spreads_only_as_far_as_results_really_change(stage):
    plan = [task(f"t{n}", *([f"t{n - 4}"] if n >= 4 else [])) for n in range(200)]
    team = [{"name": name} for name in "abc"]
    await stage.run({"agents": team, "tasks": plan})
    stage.worked()
    plan[100]["description"] = "Reworded"
    stage.script({"t100": "Something new."})
    result = await stage.run({"agents": team, "tasks": plan}, reuse="last")
    assert stage.worked() == ["t100", "t104"]
    assert sum(each.reused for each in result.tasks) == 198


async def test_freezing_one_arm_and_editing_the_other_runs_only_that_arm_and_the_join(stage):
    first = await stage.run(diamond())
    stage.worked()
    edited = plan_from(diamond(Left={"frozen": "Left done"}, Right={"description": "New"}))
    assert stale(edited, history.load(first.run_id)) == {"right", "join"}
    assert stale(plan_from(diamond()), history.load(first.run_id)) == set()
    stage.script({"Right": "Changed."})
    await stage.run(edited, reuse="last")
    assert stage.worked() == ["Join", "Right"]


async def test_a_run_can_go_from_a_task_or_up_to_one(stage):
    await stage.run(diamond())
    stage.worked()
    await stage.run(diamond(), reuse="last", rerun=["Left"])
    assert stage.worked() == ["Join", "Left"]
    partial = await stage.run(diamond(Left={"description": "New"}), reuse="last", until="Left")
    assert (partial.output, stage.worked()) == ("Left done", ["Left"])
    await stage.run(diamond(Left={"description": "New"}), reuse="last")
    assert stage.worked() == []


async def test_another_model_agent_or_input_is_a_change(stage):
    def plan(prompt):
        return {
            "agents": [{"name": "a", "systemPrompt": prompt}],
            "inputs": {"x": "1"},
            "tasks": [task("A", description="{{x}}")],
        }

    for prompt, options in [
        ("p", {}),
        ("q", {}),
        ("p", {"model": "openai/other"}),
        ("p", {"inputs": {"x": "2"}}),
    ]:
        first = await stage.run(plan("p"))
        result = await stage.run(plan(prompt), reuse=first.run_id, **options)
        assert result.tasks[0].reused is (prompt == "p" and not options)


async def test_what_a_task_read_counts_but_the_runs_own_later_writes_do_not(stage):
    (source := stage.folder / "f.txt").write_text("one\ntwo\nthree\nfour\n")
    change = use("file_edit", path="f.txt", old_string="four", new_string="FOUR")
    stage.script(
        {"Read": turns(use("file_read", path="f.txt"), "Read."), "Write": turns(change, "Written.")}
    )
    plan = [task("Read"), task("Write", "Read")]
    await stage.run(plan, allow="write")
    stage.worked()
    for _ in range(2):
        await stage.run(plan, allow="write", reuse="last")
        assert stage.worked() == []
    source.write_text(source.read_text().replace("one", "ONE"))
    await stage.run(plan, allow="write", reuse="last")
    assert "Read" in stage.worked()


async def test_missing_changes_are_applied_again_but_only_with_the_grant(stage):
    stage.script(work=turns(write("a.txt", "1"), "Done."))
    first = await stage.run([task("A")], allow="write")
    with await Run.open("last", stage.host) as run:
        await undo(run)
    await stage.run([task("A")], reuse=first.run_id)
    assert stage.files() == {}
    stage.worked()
    result = await stage.run([task("A")], allow="write", reuse=first.run_id)
    assert (stage.files(), stage.worked(), result.tasks[0].files) == ({"a.txt": "1"}, [], ["a.txt"])


async def test_failures_and_commands_are_not_reused(stage):
    stage.script(work=["TASK_FAILED: no", "Fine."])
    plan = [task("A"), task("Count", command="echo x >> runs")]
    await stage.run(plan, allow="shell")
    assert (await stage.run(plan, allow="shell", reuse="last")).success
    assert stage.files() == {"runs": "x\nx\n"}


async def test_an_approval_holds_only_for_identical_content(stage):
    def plan(wording):
        return [task("Draft", description=wording), task("Gate", "Draft", type="gate")]

    await stage.run(plan("one"))
    approved = await stage.resume(("Gate", Verdict.APPROVE, "As edited."))
    assert (await stage.run(plan("two"), reuse=approved.run_id)).output == "As edited."
    stage.script(work="Something else.")
    assert (await stage.run(plan("three"), reuse=approved.run_id)).status == "paused"


async def test_the_same_goal_reuses_its_plan_its_expansions_and_its_answer(stage):
    stage.script(
        {"Big": "TASK_FAILED: too big"},
        plan=tasks(task("Big")),
        expand=tasks(task("Part")),
        synthesize="Answer.",
    )
    await stage.run("Build a shed")
    stage.server.calls.clear()
    result = await stage.run("Build a shed", reuse="last")
    assert (result.output, named(result, "Part").reused, stage.server.calls) == (
        "Answer.",
        True,
        [],
    )


async def test_a_result_with_files_is_not_reused_where_they_cannot_be_brought(stage, tmp_path):
    stage.script(work=turns(write("a.txt", "1"), "Done."))
    await stage.run([task("A")], allow="write")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    await stage.run([task("A")], allow="write", reuse="last", workspace=elsewhere)
    assert (elsewhere / "a.txt").read_text() == "1"


async def test_a_task_that_is_no_longer_frozen_runs(stage):
    first = await stage.run([task("A", frozen="By hand.")])
    assert stale(plan_from([task("A")]), history.load(first.run_id)) == {"a"}
    assert (await stage.run([task("A")], reuse="last")).output == "A done"


async def test_a_doubtful_result_is_reused_without_yet_another_approach(stage):
    stage.script(work="A guess.\nCONFIDENCE: LOW")
    await stage.run([task("A")])
    assert stage.worked() == ["A", "A"]
    result = await stage.run([task("A")], reuse="last")
    assert (stage.worked(), result.tasks[0].reused) == ([], True)
    assert "LOW" in result.warnings[0]
