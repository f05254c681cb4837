import pytest

from tests.engine.bench import Bench, task
from windag_desktop.engine import events as ev
from windag_desktop.engine import live_edits
from windag_desktop.engine.enums import Action, Mode, Need, RunStatus, Status, Verdict
from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import parse_plan


def gate(title, *needs):
    return task(title, *needs, type="gate")


def edit(bench, tasks):
    before, after = bench.state.graph(), parse_plan(tasks)
    for each in live_edits.edits(bench.state, before, after):
        bench.send(ev.Edited(each))
    return before, after


def test_each_decision_reaches_its_own_gate_and_binds_to_one_request():
    bench = Bench([task("A"), gate("first", "A"), gate("second", "A")], attended=True)
    bench.finish("A")
    answered = bench["second"].request.request
    bench.decide("second", Verdict.REJECT)
    bench.decide("first", text="edited")
    assert (bench["first"].result.output, bench["second"].status) == ("edited", Status.FAILED)
    bench.resume()
    bench.send(ev.Decided(answered, Verdict.APPROVE))
    assert bench["second"].status is Status.WAITING


def test_rejection_leads_to_no_re_plan():
    bench = Bench(mode=Mode.GOAL, attended=True)
    bench.plan("Goal", [task("A"), gate("G", "A")])
    bench.finish("A")
    bench.decide("G", Verdict.REJECT)
    assert bench.state.status is RunStatus.FAILED


def test_sending_back_redoes_the_chosen_work_and_what_built_on_it_but_asks_before_commands():
    tasks = [task("A"), task("B"), gate("G", "A", "B"), task("built", "A")]
    bench = Bench([*tasks, task("ship", "A", command="./ship")], attended=True)
    bench.drain()
    bench.decide("G", Verdict.SEND_BACK, "shorter", ("a",))
    assert bench.running == ["A"]
    assert "A done" in bench["A"].notes[0]
    assert "shorter" in bench["A"].notes[0]
    bench.drain()
    assert [bench.started.count(title) for title in ("B", "built", "ship")] == [1, 2, 1]
    assert bench["ship"].request.need is Need.GO_AHEAD


def test_a_gate_put_before_a_pending_task_holds_it_while_the_rest_goes_on_and_can_be_undone():
    bench = Bench([task("A"), task("B", "A")], attended=True)
    before, after = edit(bench, [task("A"), gate("G", "A"), task("B", "G")])
    assert bench.running == ["A"]
    for each in live_edits.edits(bench.state, after, before):
        bench.send(ev.Edited(each))
    assert bench.state.graph().tasks == before.tasks
    edit(bench, [task("A"), gate("G", "A"), task("B", "G")])
    bench.finish("A")
    assert bench.statuses() == {"A": "completed", "G": "waiting", "B": "pending"}


def test_what_has_started_cannot_be_edited():
    bench = Bench([task("A"), task("B", "A")])
    with pytest.raises(Refusal, match='"A" is running'):
        edit(bench, [task("A", description="new"), task("B", "A")])


def test_a_ready_task_that_gains_a_dependency_waits_for_it():
    bench = Bench([task("A"), task("B"), task("C")], maxConcurrency=1)
    edit(bench, [task("A"), task("B", "C"), task("C")])
    bench.drain()
    assert bench.started == ["A", "C", "B"]


def test_one_task_can_be_cancelled_retried_or_skipped_while_the_rest_runs():
    bench = Bench([task("A"), task("B", "A"), task("other")])
    bench.send(ev.Steered("a", Action.CANCEL))
    assert bench.statuses() == {"A": "cancelled", "B": "blocked", "other": "running"}
    bench.send(ev.Steered("a", Action.RETRY))
    assert bench.statuses() == {"A": "running", "B": "pending", "other": "running"}
    bench.send(ev.Steered("a", Action.SKIP))
    assert bench.statuses() == {"A": "skipped", "B": "running", "other": "running"}


def test_a_breakpoint_holds_a_task_once():
    bench = Bench([task("A", breakpoint=True, maxRetries=1)], attended=True)
    bench.decide("A")
    bench.fail("A")
    assert bench.running == ["A"]


def test_correcting_an_output_redoes_what_built_on_it_at_every_level():
    tasks = [task("G", tasks=[task("in")]), task("after", "G"), task("apart")]
    bench = Bench(tasks)
    bench.drain()
    bench.send(ev.Corrected("in", "42"))
    bench.resume()
    assert (bench.running, bench["G"].result.output) == (["after"], "42")


def test_after_a_crash_a_command_with_no_recorded_result_is_not_repeated_unasked():
    bench = Bench([task("deploy", command="./deploy")])
    bench.send(ev.CallStarted(bench["deploy"].active.id, "command", "./deploy"))
    bench.resume()
    assert (bench.state.status, bench.running) == (RunStatus.PAUSED, [])
    assert "./deploy" in bench["deploy"].request.question


def test_a_reopened_gate_waits_for_the_work_whose_files_were_taken_back():
    bench = Bench([task("A"), gate("G", "A")], attended=True)
    bench.send(ev.Landed("a", "change", ("f",)))
    bench.finish("A")
    bench.send(ev.ChangesUndone(("change",), "reverse"))
    bench.decide("G", Verdict.REJECT)
    bench.resume()
    assert bench.statuses() == {"A": "running", "G": "pending"}
    bench.finish("A")
    assert bench["G"].status is Status.WAITING
