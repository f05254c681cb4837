"""Samples, their vote, and escalation, through the real runtime."""

import json
import sys
from pathlib import Path

import pytest

from tests.runtime.words import in_one_loop, named, task, turns, use, write
from tests.scripted import Fail
from windag_desktop.app import evidence
from windag_desktop.errors import Refusal
from windag_desktop.models.settings import Endpoint, ModelSettings
from windag_desktop.runtime import history

pytestmark = in_one_loop

FAILS, DOUBTS = "TASK_FAILED: too hard", "Perhaps.\nCONFIDENCE: LOW"
OWN_MODELS = {"model": None, "base_url": None}


@pytest.fixture
def tiers(stage):
    names = {"fast": "hosted_vllm/little", "strong": "hosted_vllm/large"}
    endpoints = {name: [Endpoint(url=stage.server.url)] for name in names.values()}
    stage.models.settings = ModelSettings(tiers=names, default=names["fast"], endpoints=endpoints)
    return stage


@pytest.mark.parametrize(
    "samples,said,output,votes",
    [
        (5, ["Oslo", "oslo.", "**Oslo**"], "Oslo", (3, 3)),
        (5, ["7", "12", "12.0", "12"], "12", (3, 4)),
        (5, ["a", "a", "b", "c", "d"], "a", (2, 5)),
        (2, ["-5", "5"], "-5", (1, 2)),
        (2, ["1.5", "15"], "1.5", (1, 2)),
        (2, [".5", "5"], ".5", (1, 2)),
        (2, ["C++", "C"], "C++", (1, 2)),
        (3, ["a", FAILS, "a"], "a", (2, 3)),
        (2, ["a", FAILS], "a", (1, 2)),
    ],
)
async def test_samples_vote_until_it_is_certain_and_disagreement_is_low(
    stage, samples, said, output, votes
):
    stage.script({"A": list(said)})
    got = named(await stage.run([task("A", samples=samples)]), "A")
    assert (got.output, got.votes, len(stage.calls())) == (output, votes, len(said))
    assert (got.confidence == "low") == (votes[0] < votes[1])


async def test_a_sample_sees_no_other_and_a_reason_does_not_count(stage):
    fields = {"why": {"type": "string"}, "kind": {"enum": ["bug", "spam"]}}
    stage.script({"A": [json.dumps({"why": why, "kind": "bug"}) for why in ("one", "two")]})
    result = await stage.run([task("A", samples=3, outputSchema={"properties": fields})])
    first, second = stage.calls()
    assert named(result, "A").votes == (2, 2) and first.messages == second.messages
    assert evidence.savings(history.load(result.run_id)) == ["1 sample did not have to be made."]


async def test_the_winner_is_what_is_saved_and_it_is_reused(stage):
    stage.script({"A": ["a", "a", "b", "c", "d"]})
    plan = [task("A", samples=5, saveAs="out.txt")]
    first = await stage.run(plan, allow="write")
    assert stage.files() == {"out.txt": "a\n"} and len(stage.worked()) == 5
    again = await stage.run(plan, allow="write", reuse=first.run_id)
    assert (named(again, "A").votes, stage.worked()) == ((2, 5), [])


async def test_a_vote_is_not_reused_once_what_any_sample_read_has_changed(stage):
    (stage.folder / "facts.txt").write_text("a")
    stage.script({"A": [use("file_read", path="facts.txt"), "a", "b", "c"]})
    first = await stage.run(plan := [task("A", samples=2)])
    (stage.folder / "facts.txt").write_text("c")
    assert (first.output, (await stage.run(plan, reuse=first.run_id)).output) == ("a", "c")


async def test_a_vote_that_a_service_cuts_short_decides_nothing(stage):
    stage.script({"A": ["a", Fail(401), "b"]})
    assert not (await stage.run([task("A", samples=3)])).success
    assert (await stage.resume()).output == "b"


async def test_a_vote_goes_on_after_a_pause_with_the_samples_that_it_has(stage):
    stage.script({"A": ["a", "b", "a"]})
    assert (await stage.run([task("A", samples=3)], token_budget=1)).status == "paused"
    assert named(await stage.resume(token_budget=10**6), "A").votes == (2, 3)
    assert len(stage.calls()) == 3


async def test_only_the_sample_that_passes_its_check_lands(stage):
    names = iter(["one", "two", "three"])
    stage.script({"A": turns(lambda _: write(next(names), "x"), "Done.")})
    result = await stage.run([task("A", samples=3, check="test -e two")], allow="write,shell")
    assert (result.success, stage.files()) == (True, {"two": "x"})


async def test_work_on_files_is_not_voted_on(stage):
    stage.script({"A": turns(write("a.txt", "x"), "Done.")})
    result = await stage.run([task("A", samples=3)], allow="write")
    assert named(result, "A").metrics.attempts == 1 and "only a check" in result.warnings[0]


async def test_only_the_items_that_fail_or_are_low_escalate(tiers):
    def answer(call):
        weak = {"hard": FAILS, "odd": DOUBTS}.get(call.task.split()[-1], "Easy.")
        return weak if call.body["model"] == "little" else "Solved."

    tiers.script(work=answer)
    plan = [task("Each", over=["easy", "hard", "odd"], escalate=True)]
    result = await tiers.run(plan, **OWN_MODELS)
    items = [(t.output, t.model.rpartition("/")[2]) for t in result.tasks if t.parent]
    assert items == [("Easy.", "little"), ("Solved.", "large"), ("Solved.", "large")]
    assert "1 of 3 tasks did without" in evidence.savings(history.load(result.run_id))[0]
    assert len(tiers.worked()) == 5
    again = await tiers.run(plan, reuse=result.run_id, **OWN_MODELS)
    assert not tiers.worked() and again.tasks[-1].model == "hosted_vllm/large"


async def test_a_split_vote_escalates_and_the_weaker_models_files_do_not_land(tiers):
    weak = iter(["a", "b"])
    tiers.script(work=lambda call: next(weak) if call.body["model"] == "little" else "c")
    plan = [task("A", samples=2, escalate=True, saveAs="out.txt")]
    got = named(await tiers.run(plan, allow="write", **OWN_MODELS), "A")
    assert (got.output, got.votes, tiers.files()) == ("c", (2, 2), {"out.txt": "c\n"})


async def test_an_answer_that_outlives_its_escalation_is_not_reused_stale(tiers):
    (tiers.folder / "facts.txt").write_text("a")
    weak = turns(use("file_read", path="facts.txt"), DOUBTS)
    tiers.script(work=lambda call: weak(call) if call.body["model"] == "little" else FAILS)
    first = await tiers.run(plan := [task("A", escalate=True)], **OWN_MODELS)
    (tiers.folder / "facts.txt").write_text("b")
    again = await tiers.run(plan, reuse=first.run_id, **OWN_MODELS)
    assert first.output == "Perhaps." and not named(again, "A").reused


async def test_a_model_that_was_named_is_never_left(tiers):
    tiers.script(work=FAILS)
    result = await tiers.run([task("A", escalate=True)])
    assert {call.body["model"] for call in tiers.calls()} == {"scripted"}
    assert "Nothing can escalate" in result.warnings[0]


async def test_a_stronger_model_that_cannot_be_called_is_refused_before_any_work(tiers):
    tiers.models.settings.tiers["strong"] = "anthropic/claude-opus-4-1"
    with pytest.raises(Refusal, match="ANTHROPIC_API_KEY"):
        await tiers.run([task("A", escalate=True)], **OWN_MODELS)


async def test_a_coding_agent_is_sampled_and_then_gives_way_to_the_strong_model(tiers):
    program = {
        "command": sys.executable,
        "args": [str(Path(__file__).parents[1] / "tools/acp_agent.py")],
    }
    tiers.script(work=turns(write("made", "x"), "Done."))
    step = task("spend", samples=2, escalate=True, check="test -e made")
    plan = {"agents": [{"name": "coder", "backend": program}], "tasks": [step]}
    got = named(await tiers.run(plan, allow="write,shell", **OWN_MODELS), "spend")
    assert (got.checked, got.model, got.metrics.attempts) == (True, "hosted_vllm/large", 3)
