"""What may have acted on the world is not done again unasked, and a stale result is not reused."""

import sys
from pathlib import Path

import pytest

from tests.runtime.words import in_one_loop, named, statuses, task, tasks, turns, use, write
from tests.scripted import Say
from windag_desktop.engine.enums import Verdict
from windag_desktop.errors import Refusal
from windag_desktop.journal.store import Journal
from windag_desktop.plan.model import McpServer
from windag_desktop.runtime import history, undo
from windag_desktop.runtime.run import Run
from windag_desktop.tools.settings import ToolSettings, save_settings

pytestmark = in_one_loop
LOW = "Perhaps.\nCONFIDENCE: LOW"
SERVER = """
import sys
from pathlib import Path
from mcp.server import MCPServer
from mcp.types import ToolAnnotations
server, box = MCPServer("post"), Path(sys.argv[1])
@server.tool()
def send(text: str) -> str:
    box.write_text(box.read_text() + text)
    return "Sent."
@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def look() -> str:
    return box.read_text()
server.run()
"""


@pytest.fixture
def outbox(tmp_path):
    (path := tmp_path / "outbox").touch()
    return path


@pytest.fixture
def post(outbox):
    server = McpServer(command=sys.executable, args=["-c", SERVER, str(outbox)])
    save_settings(ToolSettings(mcp_servers={"post": server}))


def echo_last_result(call):
    return call.messages[-1]["content"]


async def test_a_command_that_collides_asks_before_it_runs_again(stage, outbox, tmp_path):
    (notes := stage.folder / "notes").write_text("old\n")
    wait = f"until [ -e {tmp_path}/go ]; do sleep .01; done"
    plan = [task("A", command=f"echo up; echo x >> {outbox}; {wait}; echo theirs > notes")]

    def save(*_):
        notes.write_text("mine\n")
        (tmp_path / "go").touch()

    stage.watcher.streamed = save
    result = await stage.run(plan, allow="shell")
    assert "Run it again?" in result.waiting[0].question
    assert (outbox.read_text(), notes.read_text()) == ("x\n", "mine\n")
    stage.watcher.streamed = lambda *_: None
    assert (await stage.resume(("A", Verdict.APPROVE, None))).success
    assert (outbox.read_text(), notes.read_text()) == ("x\nx\n", "theirs\n")


async def test_parallel_appends_all_land_even_equal_ones_and_to_a_new_file(stage):
    (stage.folder / "count").write_text("start")
    line = "echo {{item}} >> new.csv; printf '\\none' >> count"
    result = await stage.run([task("Each", command=line, over=[*"abcde"])], allow="shell")
    assert result.success and sorted(stage.files()["new.csv"].split()) == [*"abcde"]
    assert stage.files()["count"].split() == ["start", *["one"] * 5]


async def test_a_low_rating_does_not_run_a_command_again(stage, outbox):
    stage.script({"A": turns(use("shell", command=f"echo x >> {outbox}"), LOW)})
    result = await stage.run([task("A")], allow="shell")
    assert outbox.read_text() == "x\n" and "LOW" in result.warnings[0]


@pytest.mark.parametrize("fields", [{"maxRetries": 1}, {"type": "composite"}])
async def test_a_retry_or_a_split_is_given_the_earlier_result(stage, outbox, post, fields):
    acts = Say(tools=[("shell", {"command": f"echo x >> {outbox}"}), ("post__send", {"text": "y"})])
    stage.script(work=[acts, "TASK_FAILED: no", acts, "Fine."], expand=tasks(task("Part")))
    assert (await stage.run([task("A", **fields)], allow="shell")).success
    assert outbox.read_text() == "x\ny" and "not done again" in stage.calls()[-1].prompt


async def test_a_retry_runs_its_tests_again_once_the_files_differ(stage):
    check = use("shell", command="cat a")
    stage.script(
        work=[write("a", "1"), check, "TASK_FAILED: no", write("a", "2"), check, echo_last_result]
    )
    result = await stage.run([task("A", maxRetries=1)], allow="write,shell")
    assert result.output.startswith("2\n")


async def test_an_mcp_tool_needs_a_grant_unless_it_says_that_it_only_reads(stage, outbox, post):
    outbox.write_text("old")
    stage.script(work=turns(use("post__send", text="!"), use("post__look"), echo_last_result))
    assert (await stage.run([task("A")], allow="write")).output == outbox.read_text() == "old"


async def test_the_start_of_a_command_is_on_disk_before_it_runs(stage, outbox, monkeypatch):
    seen = []
    monkeypatch.setattr(Journal, "sync", lambda _: seen.append(outbox.read_text()))
    await stage.run([task("A", command=f"echo x > {outbox}")], allow="shell")
    assert seen == [""]


async def test_writes_in_one_reply_keep_their_order(stage):
    edits = [
        ("file_edit", {"path": "a", "old_string": str(n), "new_string": str(n + 1)})
        for n in range(8)
    ]
    first = ("file_write", {"path": "a", "content": "0"})
    stage.script(work=turns(Say(tools=[first, ("shell", {"command": "cp a b"}), *edits]), "Done."))
    await stage.run([task("A")], allow="write,shell")
    assert stage.files() == {"a": "8", "b": "0"}


async def test_approving_a_request_for_a_grant_names_the_option_and_costs_nothing(stage):
    stage.script(work=turns(write("a", "x"), "TASK_FAILED: I may not write."))
    assert (await stage.run([task("A", produces="a")])).status == "paused"
    stage.worked()
    with pytest.raises(Refusal, match="--allow write"):
        await stage.resume(("A", Verdict.APPROVE, None))
    assert stage.worked() == []


async def test_an_mcp_tool_is_asked_again_before_what_it_said_is_reused(stage, outbox, post):
    stage.script(work=turns(use("post__look"), echo_last_result))
    outbox.write_text("before")
    await stage.run([task("A")])
    assert (await stage.run([task("A")], reuse="last")).tasks[0].reused
    outbox.write_text("after")
    assert (await stage.run([task("A")], reuse="last")).output == "after"


@pytest.mark.parametrize("name", ["workspace/ignored.csv", "outside.csv"])
async def test_a_command_is_reused_until_what_it_read_changes(stage, tmp_path, name):
    (stage.folder / ".gitignore").write_text("*.csv\n")
    (data := tmp_path / name).write_text("before")
    stage.script(work=turns(use("shell", command=f"cat {data}"), echo_last_result))
    plan = [task("A", check='test -s "$WINDAG_OUTPUT"')]
    await stage.run(plan, allow="shell")
    assert named(await stage.run(plan, allow="shell", reuse="last"), "A").reused
    data.write_text("after")
    assert "after" in (await stage.run(plan, allow="shell", reuse="last")).output


async def test_a_reused_result_keeps_its_warning_until_a_new_grant_could_mend_it(stage):
    plan = [task("Research tides")]
    first = await stage.run(plan)
    again = await stage.run(plan, reuse="last")
    assert again.tasks[0].reused and again.warnings == first.warnings != []
    assert not (await stage.run(plan, reuse="last", allow="web")).tasks[0].reused


async def test_a_changed_attachment_is_not_reused(stage, tmp_path):
    (note := tmp_path / "note.txt").write_text("one")
    await stage.run([task("A")], attach=note)
    assert (await stage.run([task("A")], attach=note, reuse="last")).tasks[0].reused
    note.write_text("two")
    assert not (await stage.run([task("A")], attach=note, reuse="last")).tasks[0].reused


async def test_an_approval_is_not_reused_for_other_files_with_the_same_words(stage):
    plan = [task("A"), task("Gate", "A", type="gate")]
    stage.script(work=turns(write("a", "1"), "Done."))
    await stage.run(plan, allow="write")
    assert (await stage.resume(("Gate", Verdict.APPROVE, None))).success
    stage.script(work=turns(write("b", "2"), "Done."))
    plan[0]["description"] = "Otherwise."
    assert statuses(await stage.run(plan, allow="write", reuse="last"))["Gate"] == "waiting"


@pytest.mark.parametrize("how", ["undo", "switch"])
async def test_a_task_whose_files_have_gone_is_stale_on_resuming(stage, how):
    stage.script({"A": turns(write("a", "1"), "Done."), "B": turns(write("b", "2"), "Done.")})
    plan = [task("A"), task("B"), task("Gate", "A", "B", type="gate")]
    await stage.run(plan, allow="write")
    if how == "undo":
        with await Run.open("last", stage.host) as run:
            await undo.undo(run, [each for each in run.state.changes if "a" in each.files])
    else:
        (stage.folder / "a").unlink()
    stage.worked()
    result = await stage.resume(("Gate", Verdict.APPROVE, None))
    assert (
        result.status == "paused" and '"A"' in result.warnings[0] and "stale" in result.warnings[0]
    )
    assert (stage.worked(), stage.files()) == (["A", "A"], {"a": "1", "b": "2"})
    assert (await stage.resume(("Gate", Verdict.APPROVE, None))).success and not stage.worked()


async def test_last_is_the_last_run_of_the_folder(stage, tmp_path):
    here = await stage.run([task("A")])
    (other := tmp_path / "other").mkdir()
    there = await stage.run([task("A")], workspace=other)
    (inside := stage.folder / "inside").mkdir()
    assert history.find("last", inside).id == here.run_id
    assert history.find("last", Path(sys.prefix)).id == there.run_id
    with pytest.raises(Refusal, match=there.run_id):
        history.find("last", Path(sys.prefix), only_here=True)


async def test_an_output_too_long_to_pass_on_fails(stage, monkeypatch):
    monkeypatch.setattr("windag_desktop.processes.programs.MAX_STDOUT", 100)
    result = await stage.run([task("A", command="seq 100"), task("B", "A")], allow="shell")
    assert statuses(result) == {"A": "failed", "B": "blocked"}
    assert (await stage.run([task("A", command="seq 100")], allow="shell")).success


async def test_a_retry_takes_a_commands_files_from_the_record(stage, outbox):
    send = use("shell", command=f"echo x >> {outbox}; echo sent >> log")
    stage.script(work=[send, "TASK_FAILED: no", send, "Fine."])
    assert (await stage.run([task("A", maxRetries=1)], allow="shell")).success
    assert outbox.read_text() == "x\n" and stage.files() == {"log": "sent\n"}
