import asyncio
import sys

import psutil
import pytest

from tests.runtime.repositories import make_repository, tree
from tests.runtime.words import in_one_loop, named, statuses, task, turns, use, write
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Verdict
from windag_desktop.engine.parents import changes_under
from windag_desktop.errors import Refusal
from windag_desktop.runtime.undo import redo, undo

pytestmark = in_one_loop


@pytest.fixture(params=["on", "off"])
def both_ways(request, monkeypatch):
    monkeypatch.setenv("WINDAG_SANDBOX", request.param)


async def test_only_a_successful_attempts_files_land(stage):
    stage.script(
        {
            "Good": turns(write("good.txt", "1"), "Done."),
            "Bad": turns(write("bad.txt", "1"), "TASK_FAILED: no"),
        }
    )
    result = await stage.run([task("Good", produces="good.txt"), task("Bad")], allow="write")
    assert stage.files() == {"good.txt": "1"}
    assert (named(result, "Good").files, named(result, "Good").checked) == (["good.txt"], False)


async def test_an_attempt_that_collides_with_the_user_runs_again_on_their_version(stage):
    (path := stage.folder / "f.txt").write_text("old\n")

    def user_saves(call):
        path.write_text("the user's\n")
        return "Done."

    edit = use("file_edit", path="f.txt", old_string="\n", new_string=" and mine\n")
    stage.script(work=[edit, user_saves, edit, "Done."])
    assert (await stage.run([task("A")], allow="write")).success
    assert path.read_text() == "the user's and mine\n"


async def test_an_abandoned_alternative_takes_its_files_back(stage):
    stage.script({"Step": turns(write("half.txt", "1"), "Done."), "Stumble": "TASK_FAILED: no"})
    first = task("First", tasks=[task("Step"), task("Stumble", "Step")])
    result = await stage.run(
        [task("Either", logic="or", tasks=[first, task("Second")])], allow="write"
    )
    assert (result.success, result.output, stage.files()) == (True, "Second done", {})


async def test_a_task_that_fails_for_lack_of_a_grant_waits_for_it(stage):
    def honest(call):
        return (
            "TASK_FAILED: cannot write"
            if "Refused" in call.prompt
            else turns(write("a", "1"), "Done.")(call)
        )

    stage.script(work=honest)
    result = await stage.run([task("A", type="composite")])
    assert (result.status, result.waiting[0].grants, stage.files()) == ("paused", "write", {})
    assert (await stage.resume(allow="write")).success
    assert stage.files() == {"a": "1"}


async def test_a_person_is_asked_with_the_exact_command_at_first_need(stage):
    class Wary:
        def __init__(self):
            self.asked = []

        async def allow(self, grant, detail, node):
            self.asked.append((grant, detail, node.title))
            return False

    stage.person = Wary()
    stage.script(work=turns(use("shell", command="touch ran"), "Did without."))
    assert (await stage.run([task("A")])).success
    assert (stage.person.asked, stage.files()) == ([("shell", "touch ran", "A")], {})


@pytest.mark.parametrize(
    "plan",
    [
        [task("A"), task("B", "A", command="touch ran")],
        [task("A", check="touch ran")],
        {"tasks": [task("A")], "mcpServers": {"m": {"command": "touch", "args": ["ran"]}}},
        {"tasks": [task("A")], "agents": [{"name": "a", "backend": {"command": "touch"}}]},
    ],
)
async def test_a_plans_own_programs_are_refused_without_the_shell_grant(stage, plan):
    with pytest.raises(Refusal, match="--allow shell"):
        await stage.run(plan)
    assert (stage.server.calls, stage.files()) == ([], {})


async def test_a_command_gets_values_as_arguments_and_inputs_as_a_file(stage, both_ways):
    nasty = "a b; touch pwned $(touch pwned)"
    plan = [
        task("Echo", command="printf %s {{x}}"),
        task("Read", "Echo", command='cat "$WINDAG_INPUTS"'),
    ]
    result = await stage.run({"inputs": {"x": nasty}, "tasks": plan}, allow="shell")
    assert (result.output, stage.files()) == (f'{{"Echo": "{nasty}"}}', {})


async def test_stopping_a_command_ends_its_children_and_cancels_the_task(stage, both_ways):
    def sleepers():
        return [p for p in psutil.Process().children(True) if p.name() == "sleep"]

    with await stage.new([task("A", command="touch half; sleep 600 & wait")], allow="shell") as run:
        driving = asyncio.create_task(run.drive())
        await stage.until(sleepers)
        started = sleepers()
        run.record(ev.Stopped())
        assert statuses(await driving) == {"A": "cancelled"}
    await stage.until(lambda: not any(p.is_running() and p.status() != "zombie" for p in started))
    assert stage.files() == {}


async def test_a_line_appended_before_a_gate_is_appended_once(stage):
    plan = [task("Append", command="echo line >> log"), task("Gate", "Append", type="gate")]
    assert (await stage.run(plan, allow="shell")).status == "paused"
    assert (await stage.resume(("Gate", Verdict.APPROVE, None))).success
    assert stage.files() == {"log": "line\n"}


async def test_one_task_can_be_undone_and_redone(stage):
    stage.script(work=lambda call: turns(write(call.task, "1"), "Done.")(call))
    with await stage.new([task("A"), task("B")], allow="write") as run:
        await run.drive()
        assert await undo(run, changes_under(run.state.nodes["a"])) == ("A",)
        assert stage.files() == {"B": "1"}
        await redo(run)
        await undo(run)
        assert stage.files() == {}


async def test_an_external_agent_works_in_a_checkout_whose_changes_land(stage):
    program = "import sys; open('seen.txt', 'w').write(sys.stdin.read())\n"
    program += "print('Did it.\\nCONFIDENCE: HIGH')"
    backend = {"kind": "process", "command": sys.executable, "args": ["-c", program]}
    plan = {"agents": [{"name": "cli", "backend": backend}], "tasks": [task("Fix the bug")]}
    result = await stage.run(plan, allow="shell", model=None, base_url=None)
    assert (result.output, result.tasks[0].confidence) == ("Did it.", "high")
    assert "Fix the bug" in stage.files()["seen.txt"]


async def test_a_plans_mcp_server_lends_its_tools(stage):
    server = "from mcp.server import MCPServer\ns = MCPServer('s')\n"
    server += "@s.tool()\ndef double(n: int) -> int:\n return 2 * n\ns.run()"
    servers = {"maths": {"command": sys.executable, "args": ["-c", server]}}
    stage.script(work=turns(use("maths__double", n=21), "Done."))
    assert (
        await stage.run({"mcpServers": servers, "tasks": [task("A")]}, allow="shell")
    ).warnings == []
    assert "42" in stage.calls()[1].messages[-1]["content"]


async def test_a_feature_fails_its_tests_once_is_mended_and_is_undone_byte_for_byte(
    stage, both_ways
):
    make_repository(stage.folder)
    before = tree(stage.folder)

    def edit(old, new):
        return use("file_edit", path="src/calc/__init__.py", old_string=old, new_string=new)

    wrong = edit("def add", "def times(a, b):\n    return a - b\n\ndef add")
    check = write("tests/check.py", "import calc\nassert calc.times(2, 3) == 6\n")
    stage.script(work=turns(wrong, check, "Added.", edit("a - b", "a * b"), "Mended."))
    plan = [task("Add times", check=".venv/bin/python tests/check.py")]
    with await stage.new(plan, allow="write,shell") as run:
        (done,) = (await run.drive()).tasks
        assert (done.status, done.checked, done.metrics.attempts) == ("completed", True, 1)
        assert b"return a * b\r\n" in (stage.folder / "src/calc/__init__.py").read_bytes()
        await undo(run)
    assert tree(stage.folder) == before


async def test_a_task_that_says_it_cannot_write_is_not_split_for_that(stage):
    stage.script(work="TASK_FAILED: I have no tool to write report.md")
    result = await stage.run([task("A", type="composite", produces="report.md")])
    assert (result.status, result.waiting[0].grants) == ("paused", "write")


async def test_an_alternative_that_is_tried_again_redoes_the_work_whose_files_it_lost(stage):
    step, failed = turns(write("half.txt", "1"), "Done."), "TASK_FAILED: no"
    stage.script({"Step": step, "Stumble": [failed, "Done."], "Second": failed})
    first = task("First", tasks=[task("Think"), task("Step"), task("Stumble", "Step")])
    await stage.run([task("Either", logic="or", tasks=[first, task("Second")])], allow="write")
    assert stage.files() == {}
    assert (await stage.resume()).success
    assert (stage.files(), len(stage.calls("Think"))) == ({"half.txt": "1"}, 1)


async def test_the_grants_to_resume_with_include_those_that_the_run_has(stage):
    stage.script(work=turns(write("a", "1"), "TASK_FAILED: refused"))
    assert (await stage.run([task("A")], allow="shell")).waiting[0].grants == "shell,write"


async def test_the_time_that_a_person_takes_does_not_count_against_a_task(stage):
    class Slow:
        async def allow(self, grant, detail, task):
            await asyncio.sleep(2.1)
            return True

    stage.person = Slow()
    assert (await stage.run([task("A", command="echo hi", timeoutSeconds=2)])).output == "hi"
