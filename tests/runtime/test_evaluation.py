"""Scoring a plan on cases, through the real runtime."""

import json

import pytest

from tests.runtime.words import in_one_loop, task, turns, write
from tests.scripted import Fail, Say
from tests.workspace.folders import make
from windag_desktop.app.evaluation import grading
from windag_desktop.app.evaluation.cases import Expect, add_case, cases_from, read_cases
from windag_desktop.app.evaluation.from_runs import case_of
from windag_desktop.app.evaluation.running import Evaluation
from windag_desktop.app.evaluation.scores import Arm, Cell, Scores
from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import plan_from
from windag_desktop.runtime import history

CAPITALS = {"Norway": "Oslo", "Peru": "Lima"}
PLAN = {"goal": "Name the capital of {{land}}.", "tasks": [task("Look up")]}
CASES = [{"inputs": {"land": land}, "expect": {"equals": city}} for land, city in CAPITALS.items()]


async def evaluate(stage, plan, cases, against=None, **options):
    cases = cases_from(cases) if isinstance(cases, list) else cases
    made = Evaluation(
        plan and plan_from(plan), cases, against, stage.options(**options), stage.host
    )
    return await made.run()


def marks(scores):
    return [[cell and cell.right for cell in arm.cells] for arm in scores.arms]


@in_one_loop
async def test_a_plan_is_scored_beside_one_agent_and_only_what_changed_runs_again(stage):
    stage.script({"Look up": "Oslo."}, work="Bergen")
    scores = await evaluate(stage, PLAN, CASES, "one-agent")
    assert marks(scores) == [[True, False], [False, False]] and len(stage.worked()) == 4
    assert [arm["wrongButCompleted"] for arm in scores.as_json()["arms"]] == [1, 2]
    assert "could be chance" in scores.verdict

    relaxed = [CASES[0], CASES[1] | {"expect": {"contains": "o"}}]
    again = await evaluate(stage, PLAN, relaxed, "one-agent")
    assert marks(again)[0] == [True, True] and not stage.worked()
    assert again.arms[0].tokens == scores.arms[0].tokens > 0
    await evaluate(stage, PLAN | {"tasks": [task("Recall")]}, relaxed, "one-agent")
    assert stage.worked() == ["Recall", "Recall"]
    (stage.folder / "atlas.txt").write_text("New facts.")
    await evaluate(stage, PLAN, relaxed)
    assert len(stage.worked()) == 2


@in_one_loop
async def test_a_case_runs_in_a_copy_that_lacks_the_answers(stage):
    (stage.folder / "mine.txt").write_text("mine")
    (stage.folder / "link").symlink_to(stage.folder / "mine.txt")
    check = 'test ! -e cases.json && grep -q new mine.txt && grep -q Done "$WINDAG_OUTPUT"'
    cases = [{"goal": "Change it", "expect": {"check": check}}]
    cases.append({"goal": "Change it too", "expect": {"check": "echo no; false"}})
    (path := stage.folder / "cases.json").write_text(json.dumps(cases))
    before = stage.files()
    stage.script(work=turns(write("link", "new"), "Done."))
    with pytest.raises(Refusal, match="--allow shell"):
        await evaluate(stage, None, path)
    scores = await evaluate(stage, None, path, allow="write,shell", planning=False)
    assert marks(scores) == [[True, False]] and stage.files() == before


@in_one_loop
@pytest.mark.parametrize("accepted", [True, False, None])
async def test_a_judge_must_accept(stage, accepted):
    stage.script(work="Keep {{this}}", verify=json.dumps({"objections": "?", "accepted": accepted}))
    scores = await evaluate(stage, [task("A")], [{"expect": {"judge": "It is polite."}}])
    (call,) = stage.calls(role="verify")
    assert marks(scores) == [[bool(accepted)]]
    assert "It is polite." in call.prompt and "Keep {{this}}" in call.prompt


@in_one_loop
async def test_one_budget_holds_for_all_the_cases_and_the_rest_follow_later(stage):
    stage.script(work=Say("Oslo", input_tokens=600, output_tokens=10))
    cases = [*CASES, {"inputs": {"land": "Chad"}, "expect": {"equals": "N'Djamena"}}]
    scores = await evaluate(stage, PLAN, cases, token_budget=1_000)
    assert marks(scores) == [[True, False, None]] and "1,000 tokens" in scores.unfinished
    assert marks(await evaluate(stage, PLAN, cases)) == [[True, False, False]]
    assert len(stage.calls()) == 3


@in_one_loop
async def test_a_failing_service_is_not_a_wrong_answer_and_its_run_is_resumed(stage):
    plan = PLAN | {"tasks": [task("Think"), task("Say", "Think")]}
    stage.script({"Say": [Fail(401), "Oslo"]})
    scores = await evaluate(stage, plan, CASES[:1])
    assert marks(scores) == [[None]] and scores.unfinished
    assert marks(await evaluate(stage, plan, CASES[:1])) == [[True]]
    assert stage.worked() == ["Say", "Say", "Think"]


@in_one_loop
async def test_a_bad_case_is_refused_before_any_runs(stage):
    with pytest.raises(Refusal, match=r'The case "Oslo".*no input "lnad"'):
        await evaluate(stage, PLAN, [*CASES, {"inputs": {"lnad": "Oslo"}, "expect": {"number": 1}}])
    assert not stage.calls()


@in_one_loop
@pytest.mark.parametrize("allow,answer", [("write", "Send done"), ("shell", "Draft done")])
async def test_a_gate_is_passed_only_where_nothing_can_leave_the_copy(stage, allow, answer):
    plan = [task("Draft"), task("Sign", "Draft", type="gate"), task("Send", "Sign")]
    scores = await evaluate(stage, plan, [{"expect": {"equals": answer}}], allow=allow)
    assert marks(scores) == [[True]] and len(stage.calls("Send")) == (allow == "write")


@in_one_loop
async def test_a_correction_at_a_gate_becomes_a_case(stage, tmp_path):
    plan = [task("Draft"), task("Sign", "Draft", type="gate"), task("Send", "Sign")]
    stage.script({"Draft": "Helo"})
    await stage.run(plan)
    state = history.load((await stage.resume(("Sign", "edit", "Hello"))).run_id)
    add_case(path := tmp_path / "cases.yaml", case_of(state, state.nodes["sign"]))
    stage.worked()
    assert marks(await evaluate(stage, plan, path)) == [[False]]
    stage.script({"Draft": "Hello"})
    plan[0]["description"] = "Mind the spelling."
    assert marks(await evaluate(stage, plan, path)) == [[True]]
    assert stage.worked() == ["Draft", "Draft"]


@in_one_loop
async def test_a_row_becomes_a_case_that_runs_that_row_alone(stage):
    (stage.folder / "in.csv").write_text("id,text\n007,It crashes\n8,Buy now\n")
    schema = {"properties": {"kind": {"enum": ["bug", "spam"]}}}
    steps = [task("Sort", description="Sort {{item.text}}", outputSchema=schema)]
    plan = {"goal": "Sort", "tasks": [task("Each", over={"rows": "in.csv"}, tasks=steps)]}
    stage.script(work=lambda c: json.dumps({"kind": "bug" if "crashes" in c.prompt else "spam"}))
    state = history.load((await stage.run(plan)).run_id)
    case = case_of(state, state.nodes["each#1.sort"])
    assert case.expect.fields == {"kind": "bug"} and stage.worked()
    assert marks(await evaluate(stage, plan, [case], "one-agent")) == [[True], [True]]
    assert len(stage.worked()) == 2


@in_one_loop
async def test_only_what_the_cases_own_task_made_is_its_answer(stage):
    stage.script(work="billing")
    plan = [task("Each", over=["x"]), task("Never", when={"task": "Each", "is": "no"})]
    cases = [
        {"task": "Each", "item": "a bug", "expect": {"contains": "bug"}},
        {"task": "Each", "item": "an invoice", "expect": {"equals": "billing"}},
        {"task": "Never", "expect": {"contains": "billing"}},
    ]
    assert marks(await evaluate(stage, plan, cases)) == [[False, True, False]]


@in_one_loop
async def test_a_check_has_the_runs_inputs_and_no_key_is_stored(stage, home):
    key = "ghp_" + "a1B2c3" * 6
    cases = [{"expect": {"check": "test {{land}} = Peru"}}, {"expect": {"equals": key}}]
    scores = await evaluate(stage, PLAN, cases, inputs={"land": "Peru"}, allow="shell")
    assert marks(scores) == [[True, False]]
    assert not any(key[4:] in path.read_text() for path in home.rglob("cell.json"))


@in_one_loop
async def test_a_change_behind_a_link_or_a_new_commit_is_a_change(stage, tmp_path):
    make(tmp_path, {"data/x": "old"})
    make(stage.folder, {".git/refs/heads/main": "1", ".git/index": "1"})
    (stage.folder / "data").symlink_to(tmp_path / "data")
    (stage.folder / "loop").symlink_to("loop")
    for path, runs in (("", 1), ("data/x", 1), (".git/index", 0), (".git/refs/heads/main", 1)):
        if path:
            (stage.folder / path).write_text("newer")
        await evaluate(stage, PLAN, CASES[:1])
        assert len(stage.worked()) == runs, path


@in_one_loop
async def test_a_plans_own_budget_holds_for_every_case(stage):
    plan = PLAN | {"settings": {"costBudget": 0.5}}
    scores = await evaluate(stage, plan, CASES, model="gpt-4o")
    assert scores.arms[0].cost
    assert [history.load(cell.run_id).budget.cost for cell in scores.arms[0].cells] == [0.5, 0.5]


@pytest.mark.parametrize(
    "expect,right,wrong",
    [
        ({"contains": ".env"}, "In .env.", "the environment"),
        ({"number": 0.5}, "About .5", "5"),
        ({"equals": "Oslo"}, " **oslo**.", "Not Oslo"),
        ({"contains": ["a", "B c"]}, "A b\nc", "a"),
        ({"number": 1234.5}, "It is $1,234.50.", "1,234.56 or 11234.5"),
        ({"number": -3}, "It fell: -3", "pages 2-3"),
        ({"number": 0}, "0 of them", "10"),
        ({"fields": {"a.b": "7", "ok": True}}, '{"a": {"b": 7}, "ok": true}', '{"ok": true}'),
    ],
)
def test_answers_are_held_to_what_is_expected(expect, right, wrong):
    expect = Expect.model_validate(expect)
    assert not list(grading.faults(expect, right)) and list(grading.faults(expect, wrong))


def test_a_table_and_a_list_give_the_same_cases(tmp_path):
    (table := tmp_path / "a.csv").write_text(
        "Name;land;Number;fields.code\nn;Perú;7;007\n", "cp1252"
    )
    listed = (
        "# Mine.\n- name: n\n  inputs: {land: Perú}\n  expect: {number: 7, fields: {code: 007}}"
    )
    (path := tmp_path / "a.yaml").write_text(listed, "utf-8")
    (case,) = read_cases(table)
    add_case(path, case)
    assert read_cases(path) == [case, case] and path.read_text("utf-8").startswith(listed)
    path.write_text("- expect: {equals: a}\n- expect: {equal: b}\n")
    with pytest.raises(Refusal, match=r'line 2: Case 2.*"equals"'):
        read_cases(path)


@pytest.mark.parametrize(
    "won,lost,p", [(1, 1, 1), (5, 0, 0.0625), (6, 0, 0.03125), (9, 2, 0.06543)]
)
def test_a_difference_is_told_from_noise(won, lost, p):
    marks = [True] * won + [False] * lost
    arms = [Arm(str(n), [Cell(run_id="", right=mark != n) for mark in marks]) for n in (0, 1)]
    scores = Scores([""] * len(marks), arms)
    assert scores.p_value == pytest.approx(p, abs=1e-5)
    assert ("more than noise" in scores.verdict) == (p < 0.05)
