import json

import pytest

from tests.engine.bench import Bench, task
from windag_desktop.engine import events as ev
from windag_desktop.engine.authorship import as_written
from windag_desktop.engine.enums import (
    Action,
    Cause,
    Confidence,
    Job,
    Mode,
    RunStatus,
    Status,
    Verdict,
)
from windag_desktop.errors import Refusal
from windag_desktop.plan.model import Logic


def planned(tasks, **settings):
    bench = Bench(mode=Mode.GOAL, **settings)
    bench.plan("Goal", tasks)
    return bench


def job(bench, title):
    return bench[title].active.job


def test_a_failed_composite_unfolds_and_its_output_is_that_of_its_final_children():
    bench = Bench([task("in"), task("big", "in", type="composite")], maxConcurrency=1)
    bench.finish("in")
    bench.fail("big")
    bench.plan("big", [task("one"), task("two", "one"), task("three", "one")])
    assert [node.title for node in bench["two"].inputs] == ["in"]
    bench.drain()
    assert bench.state.root.result.output == "two done\n\nthree done"


def test_depth_bounds_expansion_and_failure_cascades_with_one_re_plan_at_each_level():
    bench = Bench([task("top", type="composite")], maxDepth=2)
    bench.fail("top")
    bench.plan("top", [task("good"), task("bad", type="composite"), task("after", "bad")])
    bench.finish("good")
    bench.fail("bad")
    assert job(bench, "top") is Job.REPAIR
    bench.plan("top", [task("other way", "good")])
    assert [child.title for child in bench["top"].children] == ["good", "other way"]
    bench.fail("other way")
    assert bench.started.count("good") == 1
    assert (bench["top"].status, bench["after"].status) == (Status.FAILED, Status.SKIPPED)


def test_drawn_groups_do_not_count_towards_depth_and_are_not_re_planned():
    bench = Bench([task("G", tasks=[task("H", tasks=[task("x", type="composite")])])], maxDepth=2)
    bench.fail("x")
    assert job(bench, "x") is Job.EXPAND
    bench.fail("x")
    assert bench.state.status is RunStatus.FAILED


def test_a_service_failure_is_never_re_planned():
    bench = planned([task("A")])
    bench.fail("A", Cause.SERVICE)
    assert bench.state.status is RunStatus.FAILED


def test_the_first_alternative_to_succeed_skips_the_rest_and_what_follows_runs():
    group = task("G", logic="or", tasks=[task("a"), task("b"), task("c")])
    bench = Bench([group, task("C", "G")])
    bench.send(ev.Landed(bench["a"].id, "change", ("f",)))
    bench.fail("a")
    assert job(bench, "G") is Job.TAKE_BACK
    bench.drain()
    assert bench.statuses() == {
        "G": "completed", "a": "failed", "b": "completed", "c": "skipped", "C": "completed"
    }  # fmt: skip
    assert bench.state.status is RunStatus.COMPLETED


def test_choose_runs_only_what_the_model_picked():
    bench = Bench([task("G", logic="choose", tasks=[task("a"), task("b")])])
    bench.finish("G", bench["b"].id)
    assert (bench.running, bench["a"].status) == (["b"], Status.SKIPPED)


def test_a_map_keeps_input_order_fails_once_the_rest_are_done_and_can_go_on_without_an_item():
    bench = Bench([task("M", over=[], description="Do {{item}}")])
    bench.send(ev.Listed(bench["M"].active.id, ("x", "y", "z")))
    assert bench["M: y"].task.description == "Do y"
    bench.finish("M: z")
    bench.fail("M: y")
    assert bench["M"].status is Status.RUNNING
    bench.finish("M: x")
    assert bench["M"].status is Status.FAILED
    bench.send(ev.Steered(bench["M: y"].id, Action.SKIP))
    assert json.loads(bench["M"].result.output) == ["M: x done", None, "M: z done"]


def test_an_empty_map_completes():
    bench = Bench([task("M", over=[])])
    bench.send(ev.Listed(bench["M"].active.id, ()))
    assert bench.state.root.result.output == "[]"


def test_an_expanded_task_is_still_held_to_its_own_check():
    bench = Bench([task("big", type="composite", check="make test")])
    bench.fail("big")
    bench.plan("big", [task("part")])
    bench.finish("part")
    assert job(bench, "big") is Job.CHECK
    bench.fail("big")
    assert job(bench, "big") is Job.REPAIR


def test_siblings_wait_for_a_recalibration_and_running_ones_are_left_alone():
    bench = planned([task("A"), task("slow"), task("B", "A")])
    bench.finish("A", replan="the API is gone")
    assert sorted(bench.running) == ["Goal", "slow"]
    bench.plan("Goal", [task("B2", "A")])
    assert sorted(bench.running) == ["B2", "slow"]


def test_drawn_tasks_are_never_rewritten():
    bench = Bench([task("A"), task("B", "A")], recalibrate=True)
    bench.finish("A", replan="change everything")
    assert bench.running == ["B"]


GATED = [task("build"), task("ok?", "build", type="gate"), task("deploy", "ok?")]


def test_the_planner_cannot_remove_a_gate_or_go_round_it():
    bench = planned(GATED, attended=True)
    bench.fail("build")
    bench.plan("Goal", [task("build again"), task("deploy", "build again")])
    bench.decide("build again")
    bench.finish("build again")
    assert (bench["ok?"].status, bench["deploy"].status) == (Status.WAITING, Status.PENDING)


def test_what_a_re_plan_puts_before_a_gate_runs_only_once_a_person_agrees():
    bench = planned(GATED, attended=True)
    bench.fail("build")
    bench.plan("Goal", [task("build again"), task("ship it", "build again")])
    assert bench.running == []
    bench.decide("build again")
    bench.finish("build again")
    assert "ahead of a gate" in bench["ship it"].request.question
    assert [t.title for t in as_written(bench.state.root) if t.breakpoint] == ["ship it"]
    bench.decide("ship it", Verdict.REJECT)
    assert (bench.state.status, "ship it" in bench.started) == (RunStatus.FAILED, False)


@pytest.mark.parametrize("gated", [GATED, [task("release", tasks=GATED)]])
@pytest.mark.parametrize("decided", ["before", "after"])
@pytest.mark.parametrize("verdict", [Verdict.APPROVE, Verdict.REJECT])
def test_what_a_re_plan_puts_beside_a_gate_runs_only_if_that_is_approved(gated, decided, verdict):
    rest = [task("notes"), task("same", "notes"), task("reworded", "notes")]
    bench = planned([*gated, *rest], attended=True)
    bench.finish("build")
    if decided == "before":
        bench.decide("ok?", verdict)
    bench.finish("notes", replan="time is short")
    news = [
        task("reworded", "notes", description="Deploy."),
        task("ship it"),
        task("tell", "ship it"),
    ]
    bench.plan("Goal", [rest[1], *news])
    if decided == "after":
        assert bench.running == ["same"]
        bench.decide("ok?", verdict)
    bench.drain()
    ran = {"reworded", "ship it", "tell"} & set(bench.started)
    assert (len(ran), bench["same"].status) == (3 * (verdict is Verdict.APPROVE), Status.COMPLETED)


def test_a_go_ahead_does_not_cover_what_the_planner_rewords_afterwards():
    bench = planned(GATED, attended=True)
    bench.fail("build")
    bench.plan("Goal", [task("build again")])
    bench.decide("build again")
    bench.send(ev.AttemptBlocked(bench["build again"].active.id, "I need a hint"))
    bench.plan("Goal", [task("build again", description="Just deploy.")])
    assert (bench.running, "Just deploy." in bench["build again"].request.question) == ([], True)


def test_the_planner_has_one_chance_to_supply_what_a_task_lacks():
    bench = planned([task("write")], attended=True)
    bench.send(ev.AttemptBlocked(bench["write"].active.id, "I need the figures"))
    bench.plan("Goal", [task("get figures")])
    bench.finish("get figures")
    bench.send(ev.AttemptBlocked(bench["write"].active.id, "I need a password"))
    assert bench["write"].request.question == "I need a password"
    bench.decide("write", Verdict.ANSWER, "sesame")
    assert "sesame" in bench["write"].notes[0]
    assert bench.running == ["write"]


def test_the_planner_cannot_exceed_its_quota():
    bench = Bench([task("phase", type="phase")])
    with pytest.raises(Refusal, match="only 200 more"):
        bench.plan("phase", [task(f"t{number}") for number in range(201)], Logic.AND)


@pytest.mark.parametrize(
    ("policy", "attended", "attempts", "gated"),
    [
        ("auto", True, 2, True),
        ("auto", False, 2, False),
        ("review", False, 2, True),
        ("warn", True, 1, False),
    ],
)
def test_low_confidence_leads_to_another_approach_then_a_gate_or_a_warning(
    policy, attended, attempts, gated
):
    bench = Bench([task("A"), task("B", "A")], onLowConfidence=policy, attended=attended)
    while bench["A"].active:
        bench.finish("A", confidence=Confidence.LOW)
    assert bench.started.count("A") == attempts
    assert (bool(bench.state.requests), bool(bench.state.warnings)) == (gated, not gated)
    assert bench.running == ([] if gated else ["B"])


def test_evidence_overrules_a_low_rating():
    bench = Bench([task("A")])
    bench.finish("A", confidence=Confidence.LOW, checked=True)
    assert (bench.state.status, bench.state.warnings) == (RunStatus.COMPLETED, {})
