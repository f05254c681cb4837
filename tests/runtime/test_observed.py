"""Done is observed: claims, judges, receipts and saved tables."""

import json

import pytest

from tests.documents.samples import word
from tests.runtime.words import in_one_loop, named, task, turns, use, write
from tests.scripted import Say
from windag_desktop.runtime.undo import undo

pytestmark = in_one_loop
CALL = '{"name": "file_write", "arguments": {"path": "a.txt", "content": "hi"}}'
READ = use("file_read", path="notes.txt")


@pytest.fixture(autouse=True)
def notes(stage):
    (stage.folder / "notes.txt").write_text(
        "The rent is 1,250.00 a month, and is due on the first day."
    )


@pytest.mark.parametrize(
    "claim",
    [
        "I saved the table to table.csv.",
        "The results have been written to `out/table.csv`.",
        "Updated notes.txt with the new rent.",
        "I ran the tests, and they pass.",
        "I read contract.txt, and it is fine.",
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"```json\n{CALL}\n```",
        "<function=file_write>\n<parameter=path>a.txt</parameter>\n</function>",
    ],
)
async def test_an_untrue_claim_goes_back_and_fails_the_task_if_it_stays(stage, claim):
    stage.script({"Stubborn": claim, "Honest": turns(claim, "I did nothing.")})
    result = await stage.run([task("Stubborn"), task("Honest")], allow="write")
    assert [each.status for each in result.tasks] == ["failed", "completed"]
    assert len(stage.calls("Stubborn")) == 3


@pytest.mark.parametrize(
    "answer",
    [
        "You could create config.yaml, and run `make`.",
        "Wrote a.py, and updated os.path calls in it.",
        "Updated Parser.feed to skip blank lines.",
        "Use this:\n```\nI saved it to table.csv.\n```",
        'A call looks like `<tool_call>`, with a name such as "file_write".',
    ],
)
async def test_what_is_true_or_is_no_claim_is_paid_for_once(stage, answer):
    stage.script(work=turns(write("a.py", ""), answer))
    assert ((await stage.run([task("A")], allow="write")).output, len(stage.calls())) == (answer, 2)


@pytest.mark.parametrize(
    ("steps", "doubt"),
    [
        (["It is 900."], "without reading notes.txt"),
        ([READ, "According to notes.txt, it is 1,520."], "1,520"),
        ([READ, 'notes.txt says "the rent is paid by the quarter in advance".'], "by the quarter"),
        ([READ, 'Line 120 of notes.txt says 1250, "and is due on the first day".'], None),
    ],
)
async def test_an_answer_that_rests_on_nothing_that_was_read_is_low(stage, steps, doubt):
    stage.script(work=turns(*steps))
    result = await stage.run([task("What is the rent in notes.txt?")])
    assert result.tasks[0].confidence == ("low" if doubt else None)
    assert doubt in result.warnings[0] if doubt else not result.warnings


async def test_finding_nothing_to_change_is_paid_for_once(stage):
    stage.script(work=turns(READ, "No typos."))
    (done,) = (await stage.run([task("A", writes="notes.txt")], allow="write")).tasks
    assert (done.confidence, len(stage.calls())) == (None, 2)


async def test_an_answer_that_came_with_the_last_tool_call_is_kept(stage):
    last = Say("It is valve 7.\nTASK_COMPLETED", tools=[("glob", {"pattern": "*"})])
    stage.script(work=turns(last, "CONFIDENCE: HIGH"))
    (done,) = (await stage.run([task("A")])).tasks
    assert (done.output, done.confidence) == ("It is valve 7.", "high")


async def test_a_judge_gets_every_diff_and_can_read(stage):
    (stage.folder / "big.py").write_text("".join(f"x{n} = 0\n" for n in range(5000)))
    writes = [("file_write", {"path": f"f{n}", "content": f"text {n}."}) for n in range(20)]
    edit = use("file_edit", path="big.py", old_string="x2500 = 0", new_string="class Duration: ...")
    stage.script(work=turns(Say(tools=writes), edit, "Done."), verify=turns(READ, "Accepted."))
    assert (await stage.run([task("A", verify=True)], allow="write")).tasks[0].checked
    first, second = stage.calls(role="verify")
    assert all(f"text {n}." in first.prompt for n in range(20))
    assert "+class Duration" in first.prompt and "x100 =" not in first.prompt
    assert "The rent is" in second.prompt


async def test_a_judge_sees_the_item_and_a_new_document_as_text(stage, tmp_path):
    (made := tmp_path / "made.docx").write_bytes(word("The total is 412."))
    stage.script(verify="Accepted.")
    plan = [
        task("Make", command=f"cp {made} a.docx", verify=True),
        task("Each", "Make", over={"files": "*.docx"}, verify=True),
    ]
    assert (await stage.run(plan, allow="shell")).success
    assert ["The total is 412." in call.prompt for call in stage.calls(role="verify")] == [True] * 2


@pytest.mark.parametrize(
    ("command", "verdict"),
    [("true", '{"objections": "No source.", "accepted": null}'), (r"printf '\0' > a", "Accepted.")],
)
async def test_what_a_judge_cannot_tell_or_see_is_not_checked(stage, command, verdict):
    stage.script(verify=verdict)
    result = await stage.run([task("A", command=command, verify=True)], allow="shell")
    assert (result.success, result.tasks[0].checked) == (True, False)
    assert "was not checked" in result.warnings[0]


async def test_the_receipt_is_net_over_the_run_and_reaches_a_follow_up(stage):
    (stage.folder / "old").write_text("1")
    stage.script(
        {
            "A": turns(
                write("brief", "1"), write("new", "1"), use("shell", command="exit 3"), "Done."
            ),
            "B": turns(
                use("file_delete", path="brief"),
                use("file_move", path="old", new_path="dir/moved"),
                write("new", "2"),
                write("notes.txt", "2"),
                "Done.",
            ),
        }
    )
    plan = {
        "goal": "Tidy " + "well " * 40 + "with no library",
        "tasks": [task("A"), task("B", "A", check="true")],
    }
    with await stage.new(plan, allow="write,shell") as run:
        receipt = (await run.drive()).as_json()["receipt"]
        changes = {"dir/moved": "added", "new": "added", "notes.txt": "modified", "old": "deleted"}
        assert receipt == {
            "files": [{"path": path, "change": change} for path, change in changes.items()],
            "commands": [
                {"task": "A", "command": "exit 3", "exit": 3},
                {"task": "B", "command": "true", "exit": 0},
            ],
            "unverified": ["A"],
        }
        await stage.run("Shorter", follows=run.id)
        assert all(w in stage.calls()[-1].prompt for w in ("with no library", "old (deleted)"))
        await undo(run)
        assert (await run.drive()).receipt.files == []


async def test_a_map_over_rows_saves_a_table_in_which_text_stays_text(stage):
    (stage.folder / "in.csv").write_text("Tickets\n\nid;text\n007;Help\n008;Hi\n")
    stage.script(work=lambda call: json.dumps({"kind": "=1+1" if "007" in call.prompt else "ok"}))
    each = task("Sort", over={"rows": "in.csv"}, outputSchema={"type": "object"}, saveAs="out.csv")
    result = await stage.run([each | {"columns": ["id", "kind"]}], allow="write")
    assert (result.output, named(result, "Sort").files) == ("Saved 2 rows to out.csv.", ["out.csv"])
    assert stage.files()["out.csv"] == "id,kind\n007,'=1+1\n008,ok\n"


async def test_saving_an_output_waits_for_the_write_grant(stage):
    plan = [task("Each", over=["a"], saveAs="each.json"), task("One", saveAs="one.md")]
    assert {each.grants for each in (await stage.run(plan)).waiting} == {"write"}
    assert (await stage.resume(allow="write")).success
    assert json.loads(stage.files()["each.json"]) == [{"item": "a", "Each": "Each: a done"}]
    assert (stage.files()["one.md"], len(stage.calls("Each: a"))) == ("One done\n", 1)
