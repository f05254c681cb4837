import asyncio
import shutil
import sqlite3
import threading

import pytest

from tests.runtime.words import in_one_loop, named, statuses, task, tasks, turns, use, write
from tests.scripted import Fail, Say
from windag_desktop.agents.services import Watcher
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Verdict
from windag_desktop.errors import Refusal
from windag_desktop.journal.store import Journal, new_run_id
from windag_desktop.plan.formats.files import plan_from
from windag_desktop.runtime import history
from windag_desktop.runtime.fork import fork
from windag_desktop.runtime.report import report
from windag_desktop.runtime.run import Run

pytestmark = in_one_loop


def append(line):
    return use("file_edit", path="log", old_string="end", new_string=f"{line}\nend")


async def test_a_journal_cut_after_any_event_resumes_to_the_same_result(stage):
    (log := stage.folder / "log").write_text("end")
    stage.script(
        {
            "Big": turns(append("discarded"), "TASK_FAILED: too big"),
            "One": turns(append("one"), "One."),
            "Last": turns(append("last"), "Last."),
        },
        expand=tasks(task("One"), task("Two", "One")),
    )
    plan = [task("Big", type="composite"), task("Gate", "Big", type="gate"), task("Last", "Gate")]

    async def to_the_end(result):
        if result.status == "paused":
            result = await stage.resume(("Gate", Verdict.APPROVE, None), run=result.run_id)
        return statuses(result), result.output, log.read_text()

    first = await stage.run(plan, allow="write")
    expected = await to_the_end(first)
    assert expected[1:] == ("Last.", "one\nlast\nend")
    all_calls = len(stage.server.calls)
    with Journal() as journal:
        events = list(journal.events(first.run_id))
    for cut in range(1, len(events)):
        kept = [event for _, event in events[:cut]]
        landed = sum(isinstance(event, ev.Landed) for event in kept)
        log.write_text(["end", "one\nend", "one\nlast\nend"][landed])
        with Journal() as journal:
            journal.describe(*history.entry(run_id := new_run_id(), kept[0].plan, stage.folder))
            journal.append(run_id, events[cut - 1][0], kept)
        stage.server.calls.clear()
        assert await to_the_end(await stage.resume(run=run_id)) == expected, kept[-1]
        recorded = sum(isinstance(event, ev.Replied) for event in kept)
        assert len(stage.server.calls) == all_calls - recorded, kept[-1]


async def test_a_budget_that_ends_mid_attempt_pauses_and_resumes_with_calls_and_reasoning_intact(
    stage,
):
    thinking = Say(tools=[("glob", {"pattern": "*"})], reasoning="Let me look.", input_tokens=100)
    stage.script(work=turns(thinking, "Looked."))
    model = {"model": "deepseek/scripted", "base_url": stage.server.url}
    paused = await stage.run([task("A")], token_budget=50, **model)
    assert (paused.status, paused.error) == ("paused", "The budget of 50 tokens is used up.")
    assert (await stage.resume()).status == "paused"
    result = await stage.resume(token_budget=500)
    assert (result.output, result.total_token_usage.input_tokens) == ("Looked.", 110)
    _, second = stage.calls()
    call, answer = second.messages[-2:]
    assert (call["tool_calls"][0]["id"], call["reasoning_content"]) == (
        answer["tool_call_id"],
        "Let me look.",
    )


async def test_a_plan_cannot_raise_the_users_limit_and_an_unknown_price_is_said_to_be(stage):
    stage.models.settings.token_budget = 10
    settings = {"costBudget": 500, "tokenBudget": 10**9}
    with await stage.new({"tasks": [task("A"), task("B", "A")], "settings": settings}) as run:
        result = await run.drive()
        assert run.state.budget.cost == 5
    assert (result.status, result.cost, stage.worked()) == ("paused", None, ["A"])
    assert "price of openai/scripted is unknown" in result.warnings[0]


async def test_a_cost_budget_holds_for_a_priced_model(stage):
    stage.script(work=Say("Done.", input_tokens=100_000))
    result = await stage.run([task("A"), task("B", "A")], model="openai/gpt-4o", cost_budget=0.01)
    assert (result.status, stage.worked()) == ("paused", ["A"])
    assert result.cost == named(result, "A").metrics.cost > 0.01


async def test_two_processes_never_drive_one_run(stage):
    with await stage.new([task("Gate", type="gate")]) as run:
        await run.drive()
        with pytest.raises(Refusal, match="another window or command"):
            await Run.open(run.id, stage.host)


async def test_a_full_disk_pauses_the_run_and_nothing_paid_for_is_lost(stage):
    stage.script({"A": "word " * 20_000})
    with await stage.new([task("A"), task("B", "A")]) as run:
        database = run._journal._db

        class Filler(Watcher):
            def changed(self, events, nodes):
                if isinstance(events[0], ev.RunStarted):
                    database.execute("PRAGMA max_page_count = 1")  # As small as it is now.

        run.host.watcher = Filler()
        result = await run.drive()
        assert (result.status, stage.worked()) == ("paused", ["A"])
        assert "full" in result.error
        database.execute("PRAGMA max_page_count = 100000")
        assert (await run.drive()).success
    assert stage.worked() == ["B"]
    assert history.result("last").success


async def test_pausing_lets_the_call_in_flight_finish_and_goes_on_from_there(stage):
    with await stage.new([task("A")]) as run:
        loop = asyncio.get_running_loop()

        def first(call):
            loop.call_soon_threadsafe(run.record, ev.Paused("Asked."))
            return Say("Looking.", tools=[("glob", {"pattern": "*"})], chunk_delay=0.05)

        stage.script(work=[first, "Done."])
        assert (await run.drive()).status == "paused"
        assert ((await run.drive()).output, stage.worked()) == ("Done.", ["A", "A"])


async def test_a_fork_has_the_memory_and_the_files_of_that_moment(stage):
    stage.script(work=lambda call: turns(write(call.task, "1"), "Done.")(call))
    with await stage.new([task("A"), task("B", "A"), task("C", "B")], allow="write") as run:
        await run.drive()
        forked = await fork(run, run.state.nodes["b"])
    assert (stage.files(), list(history.load(forked).memory)) == ({"A": "1"}, ["a"])
    stage.worked()
    assert (await stage.resume(run=forked)).success
    assert stage.worked() == ["B", "B", "C", "C"]


async def test_history_can_be_searched_scrubbed_estimated_from_and_deleted(stage):
    stage.script({"B": "Zebras."})
    plan = plan_from([task("A"), task("B", "A")])
    assert history.estimate(plan) is None
    result = await stage.run(plan)
    await stage.run([task("Other")])
    assert [run.id for run in history.runs("ZEBRA")] == [result.run_id]
    earlier = history.load(result.run_id, until=named(result, "B").metrics.started_at)
    assert [node.status for node in earlier.root.children] == ["completed", "running"]
    assert history.estimate(plan).tokens == 30
    await history.delete(result.run_id)
    assert [run.title for run in history.runs()] == ["Other"]
    with Journal() as journal:
        assert b"Zebras" not in journal.path.read_bytes()


async def test_earlier_durations_decide_which_task_starts_first(stage):
    stage.script({"Slow": Say("a b c d", chunk_delay=0.1)})
    await stage.run([task("Warm up")])
    for expected in (["Quick", "Slow"], ["Slow", "Quick"]):
        stage.server.calls.clear()
        await stage.run([task("Quick"), task("Slow")], max_concurrency=1)
        assert [call.task for call in stage.calls()] == expected


async def test_a_report_keeps_text_as_text(stage):
    hostile = "<script>alert(1)</script> ![x](http://example.org/x.png) [y](javascript:alert(1))"
    stage.script(work=f"**Bold** {hostile}")
    with await stage.new([task(hostile)]) as run:
        await run.drive()
        page = await report(run.id, run.state)
    assert "<strong>Bold</strong>" in page
    assert not any(markup in page for markup in ("<script", "<img", 'href="javascript'))


async def test_a_key_in_the_endpoint_or_in_an_error_reaches_no_file(stage, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "first-secret-value")
    stage.script(work=Fail(401, "Bad key first-secret-value or second-secret-value"))
    result = await stage.run(
        [task("A")], base_url=stage.server.url.replace("//", "//me:second-secret-value@")
    )
    assert "secret-value" not in repr(result.as_json())
    assert not any(b"secret-value" in p.read_bytes() for p in home.rglob("*") if p.is_file())


async def test_a_journal_from_a_newer_version_is_refused_untouched(stage):
    await stage.run([task("A")])
    with Journal() as journal:
        path = journal.path
    database = sqlite3.connect(path)
    database.execute("PRAGMA user_version = 99")
    database.close()
    shutil.copy(path, backup := path.with_suffix(".copy"))
    with pytest.raises(Refusal, match="newer WinDAG"):
        history.runs()
    assert path.read_bytes() == backup.read_bytes()


async def test_a_command_that_a_full_disk_cut_short_is_not_repeated_unasked(stage):
    with await stage.new([task("Send", command="echo sent; sleep 60")], allow="shell") as run:

        class Filler(Watcher):
            def streamed(self, attempt, text):
                run._journal._db.execute("PRAGMA max_page_count = 1")
                run.record(ev.Warned("word " * 20_000))

        run.host.watcher = Filler()
        assert (await run.drive()).status == "paused"
        run._journal._db.execute("PRAGMA max_page_count = 100000")
        run.host.watcher = Watcher()
        assert [each.need for each in (await run.drive()).waiting] == ["go-ahead"]


async def test_the_journals_log_reaches_its_database_while_a_run_goes_on(stage, monkeypatch):
    monkeypatch.setattr("windag_desktop.runtime.driver._SECONDS_TO_CHECKPOINT", 0)
    go = threading.Event()
    stage.script({"First": "An unmistakable answer.", "Second": Say("Done.", hold=go)})
    running = asyncio.create_task(stage.run([task("First"), task("Second", "First")]))
    with Journal() as journal:
        await stage.until(lambda: b"An unmistakable answer." in journal.path.read_bytes())
    assert not running.done()
    go.set()
    assert (await running).success
