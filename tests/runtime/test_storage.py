"""What is stored stays small and exact, opens after an upgrade, and has a way out when damaged."""

import os
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.journal.released import restore_paused_run
from tests.runtime.words import in_one_loop, statuses, task, turns, write
from tests.scripted import Say
from windag_desktop import storage
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Verdict
from windag_desktop.errors import WindagError
from windag_desktop.journal.store import checkpoint
from windag_desktop.runtime import history, undo
from windag_desktop.runtime.run import Run

pytestmark = in_one_loop
EDIT = [task("A", command="echo $(cat a)+ > a")]


def journal():
    return storage.folder("data") / "journal.sqlite3"


async def take_back(stage, run="last"):
    with await Run.open(run, stage.host) as opened:
        return await undo.undo(opened)


async def test_a_run_that_the_last_release_paused_resumes_and_is_undone(stage):
    restore_paused_run(stage.folder)
    (stage.folder / "ready").touch()
    before = stage.files()
    assert history.find("last", stage.folder, only_here=True).status == "paused"
    result = await stage.resume(model="openai/scripted", base_url=stage.server.url, token_budget=99)
    assert result.success and len(stage.calls()) == 1
    assert stage.files() == before | {"report.md": "Report\n"}
    await take_back(stage)
    assert stage.files() == before | {"notes.md": "Old\n"}


@pytest.mark.parametrize("line_end", ["\n", " "])
async def test_an_attachment_is_stored_once_however_many_prompts_hold_it(stage, tmp_path, line_end):
    text = "".join(f"Clause {n} says {n * n}.{line_end}" for n in range(8_000))
    (attached := tmp_path / "terms.txt").write_text(text)
    result = await stage.run([task("Each", over=list(map(str, range(19))))], attach=attached)
    checkpoint()
    assert journal().stat().st_size < 4 * len(text)
    steps = history.load(result.run_id).attempts[-1].steps
    [prompted] = (step for step in steps if isinstance(step, ev.Prompted))
    assert text.strip() in prompted.messages[-1]["content"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, names are always Unicode")
async def test_a_map_over_odd_names_resumes_with_the_same_files(stage):
    names = [os.fsdecode(b"caf\xe9.txt"), os.fsdecode(b"caf\xe8.txt"), "*.txt"]
    for number, name in enumerate(names):
        (stage.folder / name).write_text(str(number))
    each = task("Each", over={"files": "*.txt"}, command="cat {{item}}")
    stage.watcher.changed = lambda events, _: pause(events)

    def pause(events):
        if any(isinstance(event, ev.Listed) for event in events):
            run.record(ev.Paused("Wait."))

    with await stage.new([each], allow="shell") as run:
        assert (await run.drive()).status == "paused"
    result = await stage.resume()
    assert sorted(each.output for each in result.tasks if each.parent) == ["0", "1", "2"]


async def test_a_damaged_row_stops_only_its_own_run(stage):
    first, second = [await stage.run([task("A")]) for _ in range(2)]
    with closing(sqlite3.connect(journal())) as database, database:
        database.execute(
            "UPDATE turns SET events = x'5b5b' WHERE key = (SELECT min(key) FROM turns)"
        )
    with pytest.raises(WindagError, match=f"Step 1 of run {first.run_id} is damaged"):
        history.load(first.run_id)
    assert history.result(second.run_id).success
    await history.delete(first.run_id)
    assert [run.id for run in history.runs()] == [second.run_id]


@pytest.mark.parametrize("kept", [0.0, 0.9])
async def test_a_damaged_journal_is_set_aside_and_what_can_be_read_is_kept(stage, kept):
    stage.script(work=["Short.", Say(["word " * 20_000])])
    first, _ = [await stage.run([task("A")]) for _ in range(2)]
    data = journal().read_bytes()
    journal().write_bytes(damaged := data[: int(len(data) * kept)] or b"not a database" * 99)
    result = await stage.run([task("A")])
    [aside] = journal().parent.glob("damaged-*.sqlite3")
    assert result.success and aside.name in result.warnings[0] and aside.read_bytes() == damaged
    assert (first.run_id in [run.id for run in history.runs()]) == bool(kept)


async def test_a_damaged_ledger_is_set_aside_and_later_runs_work(stage, home):
    (stage.folder / "a").write_text("1")
    first = await stage.run(EDIT, allow="shell")
    [ledger] = home.rglob("ledger.sqlite")
    for path in ledger.parent.glob("ledger.sqlite*"):
        path.unlink()
    ledger.write_bytes(b"not a database" * 99)
    result = await stage.run(EDIT, allow="shell")
    assert result.success and "ledger.sqlite was damaged" in result.warnings[0]
    with pytest.raises(WindagError, match="no longer stored"):
        await take_back(stage, first.run_id)
    await take_back(stage)
    assert stage.files() == {"a": "1+\n"}


async def test_damaged_content_is_named_and_stops_no_later_run(stage, home):
    (stage.folder / "a").write_text("1")
    first = await stage.run(EDIT, allow="shell")
    for path in home.glob("**/git/objects/??/*"):
        path.write_bytes(b"junk")
    with pytest.raises(WindagError, match="stored copy of a file is damaged"):
        await take_back(stage, first.run_id)
    assert stage.files() == {"a": "1+\n"}
    assert (await stage.run(EDIT, allow="shell")).success
    await take_back(stage)
    assert stage.files() == {"a": "1+\n"}


async def test_a_file_that_is_open_pauses_the_run_and_the_work_is_kept(stage):
    (stage.folder / "a").write_text("old")
    stage.script(work=turns(write("a", "new"), "Done."))
    with (stage.folder / "a").open("a"):
        result = await stage.run([task("A"), task("Gate", "A", type="gate")], allow="write")
    assert result.status == "paused" and "a is open in" in result.error
    assert statuses(await stage.resume())["A"] == "completed"
    assert (len(stage.calls()), stage.files()) == (2, {"a": "new"})
    assert (await stage.resume(("Gate", Verdict.APPROVE, None))).success
