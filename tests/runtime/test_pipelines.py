import csv
import json
import re

import docx
import pytest

import windag_desktop
from tests.runtime.words import in_one_loop, task
from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import load_plan, plan_from, save_plan
from windag_desktop.runtime import history
from windag_desktop.runtime.fingerprints import stale
from windag_desktop.runtime.pinning import as_plan, pin_run

pytestmark = in_one_loop

TICKETS = "First name,text\nAna,It crashes\nBo,Buy watches\nCy,Charged twice\n"
KIND = {"type": "object", "properties": {"kind": {"type": "string"}}, "required": ["kind"]}
ACCEPTED = {"task": "Review", "field": "ok", "is": True}


def triage(*more, **fields):
    not_spam = {"task": "Classify", "field": "kind", "isNot": "spam"}
    steps = [
        task("Classify", description="Classify: {{item.text}}", outputSchema=KIND),
        task("Reply", description="Write to {{item.First name}}.", when=not_spam),
        *more,
    ]
    return [task("Triage", over={"rows": "in.csv"}, tasks=steps, saveAs="out.csv", **fields)]


@pytest.fixture
def desk(stage):
    (stage.folder / "in.csv").write_text(TICKETS)
    stage.script(
        {
            "Classify": lambda c: json.dumps(
                {"kind": " SPAM" if "watches" in c.prompt else "real"}
            ),
            "Reply": lambda c: "Dear " + re.search(r"Write to (\w+)", c.prompt)[1],
        }
    )
    return stage


def column(stage, name):
    lines = (stage.folder / "out.csv").read_text("utf-8-sig").splitlines()
    return [row[name] for row in csv.DictReader(lines)]


async def test_each_row_takes_its_own_branch_and_sees_no_other(desk):
    result = await desk.run(triage(), allow="write")
    assert result.output == "Saved 3 rows to out.csv."
    assert column(desk, "Reply") == ["Dear Ana", "", "Dear Cy"]
    assert not any("Ana" in call.prompt and "Charged" in call.prompt for call in desk.calls())


async def test_rows_finish_in_order_and_not_step_by_step(desk):
    await desk.run(triage(), allow="write", max_concurrency=1)
    assert [c.task for c in desk.calls()] == ["Classify", "Reply", "Classify", "Classify", "Reply"]


async def test_a_row_that_is_turned_down_does_not_cost_the_table(desk):
    paused = await desk.run(triage(task("Approve", "Reply", type="gate")), allow="write")
    waiting = {each.title: each.task for each in paused.waiting}
    ana, cy = waiting["Approve: Ana, It crashes"], waiting["Approve: Cy, Charged twice"]
    result = await desk.resume((ana, "reject", None), (cy, "approve", None))
    assert result.success and column(desk, "Approve") == ["", "", "Dear Cy"]


async def test_a_reused_run_saves_the_rows_that_there_are_now(desk):
    await desk.run(triage(), allow="write")
    desk.worked()
    (desk.folder / "in.csv").write_text(TICKETS.replace("Ana,It crashes\n", ""))
    await desk.run(triage(), allow="write", reuse="last")
    assert (desk.worked(), column(desk, "Reply")) == ([], ["", "Dear Cy"])


async def test_a_trial_saves_nothing_is_priced_and_is_not_paid_for_again(desk):
    plan = [task("All", tasks=triage(), saveAs="all.md"), task("Sum up", "All")]
    trial = await desk.run(plan, allow="write", try_rows=1)
    assert desk.worked() == ["Classify", "Reply"] and [*desk.files()] == ["in.csv"]
    spent = trial.total_token_usage.input_tokens + trial.total_token_usage.output_tokens
    assert "1 of its 3 items" in trial.warnings[0] and f"{3 * spent:,} tokens" in trial.warnings[0]
    await desk.run(plan, allow="write", reuse="last")
    assert desk.worked() == ["Classify", "Classify", "Reply", "Sum up"]


async def test_a_map_can_keep_only_some_rows(desk):
    await desk.run(triage(when={"item": "text", "contains": "TWICE"}), allow="write")
    assert column(desk, "First name") == ["Cy"]


async def test_a_step_does_not_overwrite_a_column_of_the_item(desk):
    (desk.folder / "in.csv").write_text("First name,text,kind\nAna,It crashes,mine\n")
    await desk.run(triage(), allow="write")
    assert (column(desk, "kind"), column(desk, "Classify.kind")) == (["mine"], ["real"])


async def test_a_table_as_people_save_it_gives_the_rows_of_a_clean_one(stage):
    clean = "zip,town,sum,count,host\n01234,Köln,1234.50,1200,10.100.200.100\n5,Bonn,7,3,\n"
    saved = (
        "Sales in May\n\nzip;town;sum;count;host\r\n"
        "01234;Köln;1.234,50;1.200;10.100.200.100\r\n;;;;\r\n5;Bonn;7;3;\r\n"
    )
    plan = [task("M", over={"rows": "in.csv"}, tasks=[task("A", when={"item": "sum", "above": 9})])]
    outputs = []
    for data in clean.encode(), saved.encode("utf-16"):
        (stage.folder / "in.csv").write_bytes(data)
        outputs.append(json.loads((await stage.run(plan)).output))
    assert outputs[0] == outputs[1] and [row["A"] for row in outputs[0]] == ["A done", None]


async def test_a_run_can_go_from_a_step_but_not_up_to_one(desk):
    await desk.run(triage(), allow="write")
    desk.worked()
    await desk.run(triage(), allow="write", reuse="last", rerun=["Reply"])
    assert desk.worked() == ["Reply", "Reply"]
    with pytest.raises(Refusal, match="is a step of a map"):
        await desk.run(triage(), allow="write", until="Classify")


async def test_a_misspelt_column_fails_before_anything_is_paid_for(desk):
    result = await desk.run([task("M", over={"rows": "in.csv"}, description="{{item.txt}}")])
    assert 'Did you mean "text"?' in result.error and not desk.calls()


async def test_only_the_item_that_lacks_a_field_fails(stage):
    plan = [task("M", over=[{"a": {"b": "x y"}}, {"a": {}}], command="printf %s {{item.a.b}}")]
    _, first, second = (await stage.run(plan, allow="shell")).tasks
    assert first.output == "x y" and 'no field "b"' in second.error


@pytest.mark.parametrize(
    ("said", "test", "runs"),
    [
        ("9", {"above": 10}, False),
        (" 10.5\n", {"above": 10}, True),
        ("7.0", {"is": 7}, True),
        ("007", {"is": "7"}, False),
        ("Yes", {"is": ["no", "YES"]}, True),
        ('{"a": {"b": true}}', {"field": "a.b", "is": "true"}, True),
        ('```json\n{"tags": ["ab"]}\n```', {"field": "tags", "contains": "a"}, False),
        ("3", {"below": "{{limit}}"}, True),
    ],
)
async def test_a_condition(stage, said, test, runs):
    stage.script({"A": said})
    plan = {"inputs": {"limit": "4"}, "tasks": [task("A"), task("B", when={"task": "A"} | test)]}
    assert (await stage.run(plan)).tasks[1].status == ("completed" if runs else "skipped")


async def test_text_where_a_number_is_needed_fails_the_task(stage):
    result = await stage.run([task("A"), task("B", when={"task": "A", "above": 1})])
    assert '"A done" is no number' in result.error


async def test_a_branch_is_skipped_to_its_end_until_a_correction_opens_it(stage):
    plan = [
        task("Size"),
        task("Big", when={"task": "Size", "is": "big"}),
        task("After", "Big"),
        task("Join", "After", "Size"),
    ]
    await stage.run(plan)
    assert stage.worked() == ["Join", "Size"]
    await stage.resume(("Size", "correct", "big"))
    assert stage.worked() == ["After", "Big", "Join"]


def polish(most):
    steps = [task("Draft"), task("Review", "Draft")]
    return [task("Polish", tasks=steps, repeat={"until": ACCEPTED, "max": most})]


async def test_a_loop_gives_the_work_that_was_accepted_and_is_reused_whole(stage):
    reviews = ['{"ok": false, "note": "too long"}', '{"ok": true}']
    stage.script({"Draft": ["first", "second"], "Review": reviews})
    assert (await stage.run(polish(3))).output == "second"
    assert "too long" in stage.calls("Draft")[1].prompt and len(stage.worked()) == 4
    assert (await stage.run(polish(3), reuse="last")).output == "second" and not stage.calls()


async def test_a_loop_fails_at_its_limit_and_a_retry_gives_it_more_rounds(stage):
    stage.script({"Review": ['{"ok": false}', '{"ok": false}', '{"ok": true}']})
    assert (
        "After 2 rounds, it is still not true that ok is true" in (await stage.run(polish(2))).error
    )
    assert (await stage.resume()).success


async def test_a_plan_uses_another_with_its_goal_its_defaults_and_its_agent(stage, tmp_path):
    study = {
        "goal": "Know {{topic}}.",
        "inputs": {"topic": None, "depth": "briefly"},
        "agents": [{"name": "scholar", "systemPrompt": "You love books."}],
        "tasks": [task("Study", description="Study {{topic}} {{depth}}.")],
    }
    (tmp_path / "study.json").write_text(json.dumps(study))
    used = task("Birds", use="study.json") | {"with": {"topic": "{{bird}}s"}}
    (tmp_path / "plan.json").write_text(json.dumps([used, task("Own")]))
    plan = load_plan(tmp_path / "plan.json")
    result = await stage.run(plan, inputs={"bird": "owl"})
    (call,) = stage.calls("Study")
    assert "Study owls briefly." in call.prompt and "Know owls." in call.prompt
    assert [each.assignee for each in result.tasks[1:]] == ["scholar", "general-purpose"]

    save_plan(plan, moved := stage.folder / "moved.json")
    saved = json.loads(moved.read_text())["tasks"][0]
    assert saved["use"] == "../study.json" and "tasks" not in saved
    pinned = pin_run(history.load(result.run_id))
    (tmp_path / "study.json").unlink()
    await stage.run(pinned, inputs={"bird": "wren"})
    assert "Study wrens briefly." in stage.calls("Study")[-1].prompt


async def test_plans_that_use_each_other_are_refused(tmp_path):
    for one, other in "ab", "ba":
        (tmp_path / f"{one}.json").write_text(json.dumps([task("T", use=f"{other}.json")]))
    with pytest.raises(Refusal, match=r"a\.json → b\.json → a\.json"):
        load_plan(tmp_path / "a.json")


async def test_a_tool_runs_with_no_model_and_under_the_usual_grants(stage):
    arguments = {"path": "{{item}}.txt", "content": "I am {{item}}"}
    plan = [task("Write", over=["a", 'b"'], tool="file_write", arguments=arguments)]
    assert (await stage.run(plan)).waiting[0].grants == "write" and not stage.files()
    assert (await stage.resume(allow="write")).success and not stage.server.calls
    assert stage.files() == {"a.txt": "I am a", 'b".txt': 'I am b"'}


async def test_a_tool_that_fails_fails_its_task(stage):
    result = await stage.run([task("Read", tool="file_reed", arguments={"path": "a"})])
    assert 'Did you mean "file_read"?' in result.error


async def test_a_document_is_mapped_in_parts_that_say_where_they_are(stage):
    document = docx.Document()
    for number in range(1, 2_001):
        document.add_paragraph(f"Clause {number}: " + "the parties agree to the terms. " * 3)
    document.save(stage.folder / "deal.docx")
    await stage.run([task("Read", over={"parts": "deal.docx"}, saveAs="out.csv")], allow="write")
    texts = [call.prompt for call in stage.calls()]
    assert {int(n) for t in texts for n in re.findall(r"Clause (\d+):", t)} == {*range(1, 2_001)}
    spans = [list(map(int, re.findall(r"\d+", place))) for place in column(stage, "part")]
    assert len(spans) > 1 and (spans[0][0], spans[-1][1]) == (1, 3_999)


async def test_pinning_and_editing_a_run_keep_a_maps_steps(desk):
    plan = plan_from(triage())
    state = history.load((await desk.run(plan, allow="write")).run_id)
    assert as_plan(state).tasks == pin_run(state).tasks == plan.tasks
    assert stale(plan, state) == set()
    assert "triage" in stale(plan_from(triage(task("More"))), state)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"when": {"item": "a", "is": 1}}, "only what is in a map has one"),
        ({"when": {"input": "a"}}, 'give one of "is"'),
        ({"when": {"input": "a", "above": "many"}}, "must be a number"),
        ({"use": "other.json", "tasks": [task("A")]}, "and not both"),
        ({"when": "yes"}, "must be a condition"),
        ({"repeat": {"until": ACCEPTED}}, 'only a group task has "repeat"'),
        ({"tasks": [task("A")], "repeat": {"until": ACCEPTED}}, "not one of its tasks"),
        ({"over": [1], "tasks": [task("A")], "model": "local"}, "Put that on a step"),
    ],
)
async def test_what_cannot_work_is_refused(fields, message):
    with pytest.raises(Refusal, match=message):
        plan_from([task("T", **fields)])


@pytest.mark.parametrize("way", ["pause", "stop"])
async def test_a_long_map_is_taken_in_over_many_turns_and_loses_no_row_to_a_stop(tmp_path, way):
    async def worker(task, inputs):
        return task.description

    def halt(update, run):
        if update.kind == "completed":
            getattr(run._session, way)()

    steps = [task("A", description="{{item}}"), task("B", "A", description="{{item}}")]
    plan = [task("Each", over=list(map(str, range(1, 901))), tasks=steps)]
    first = await windag_desktop.run_plan(plan, worker=worker, workspace=tmp_path, on_progress=halt)
    assert (len(first.tasks) < 2_701) == (way == "stop") and not first.success
    result = await windag_desktop.resume(first.run_id, worker=worker)
    assert [row["B"] for row in json.loads(result.output)] == list(map(str, range(1, 901)))


async def test_a_spreadsheets_total_capitals_and_spaced_thousands_make_no_difference(stage):
    table = "NAME;AMOUNT\nAna;1\xa0234,5\nBo;7\nTotal;1\xa0241,5\n"
    (stage.folder / "in.csv").write_text(table, "utf-8")
    stage.script(work=lambda call: re.search(r"Pay (\S+)", call.prompt)[1])
    result = await stage.run(
        [task("M", over={"rows": "in.csv"}, description="Pay {{item.amount}}")]
    )
    assert json.loads(result.output) == ["1234.5", "7"]
    assert result.warnings == ["in.csv: A row that totals others is left out."]
