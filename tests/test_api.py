import asyncio
import json

import pytest

from tests.runtime.words import statuses, task
from tests.scripted import Say, ScriptedServer
from windag_desktop import Refusal, dag, evaluate, function_tool, load_plan, resume, run_plan
from windag_desktop.runtime import history


async def echo(task, inputs):
    return f"{task.title}({', '.join(f'{title}={text}' for title, text in inputs.items())})"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


async def test_a_worker_takes_the_models_place_and_gets_inputs_by_title():
    plan = (
        dag()
        .skill_node("facts", "researcher", "Gather.")
        .skill_node("memo", "writer", "Write.", depends_on=["facts"])
        .done()
    )
    result = await run_plan(plan, worker=echo)
    assert (result.success, result.output) == (True, "memo(facts=facts())")
    assert history.result(result.run_id).as_json() == result.as_json()


async def test_the_json_result_has_its_published_shape():
    data = json.loads(
        json.dumps((await run_plan([task("A"), task("B", "A")], worker=echo)).as_json())
    )
    assert data["totalTokenUsage"] == {"input_tokens": 0, "output_tokens": 0}
    assert (data["status"], data["cost"], data["warnings"]) == ("completed", None, [])
    expected = {
        "id": "b",
        "title": "B",
        "parent": None,
        "assignee": "general-purpose",
        "dependsOn": ["a"],
    }
    expected |= {
        "status": "completed",
        "error": None,
        "confidence": None,
        "reused": False,
        "files": [],
    }
    assert expected.items() <= data["tasks"][1].items()


async def test_whatever_a_worker_raises_or_returns_fails_only_its_task():
    async def worker(task, inputs):
        if task.title == "Raises":
            raise KeyError("oops")
        if task.title == "Cancels":
            raise asyncio.CancelledError
        return {"None": None, "Odd": "\udc80"}.get(task.title, "")

    result = await run_plan(
        [task(t) for t in ("Raises", "Cancels", "None", "Odd", "Empty")], worker=worker
    )
    assert list(statuses(result).values()) == [
        "failed",
        "cancelled",
        "failed",
        "completed",
        "completed",
    ]
    assert result.tasks[0].error == "KeyError: 'oops'"


async def test_cancelling_the_call_stops_the_run_and_it_can_be_resumed():
    started = asyncio.Event()

    async def hang(task, inputs):
        if task.title == "B":
            started.set()
            await asyncio.Event().wait()
        return "first time"

    running = asyncio.create_task(run_plan([task("A"), task("B", "A")], worker=hang))
    await started.wait()
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert history.result("last").status == "cancelled"
    assert (await resume("last", worker=echo)).output == "B(A=first time)"


async def test_deciding_one_gate_does_not_reopen_another_that_was_rejected():
    await run_plan(
        [task("A"), task("One", "A", type="gate"), task("Two", "A", type="gate")], worker=echo
    )
    with pytest.raises(Refusal, match="not waiting"):
        await resume("last", approve="A", worker=echo)
    assert (await resume("last", reject="Two", worker=echo)).status == "paused"
    result = await resume("last", approve="One", worker=echo)
    assert statuses(result) == {"A": "completed", "One": "completed", "Two": "failed"}
    assert (await resume("last", approve="Two", worker=echo)).success


async def test_runs_in_one_process_keep_apart():
    results = await asyncio.gather(*(run_plan([task(f"T{n}")], worker=echo) for n in range(8)))
    assert [history.result(result.run_id).output for result in results] == [
        f"T{n}()" for n in range(8)
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_concurency": 2}, "maxConcurrency"),
        ({"max_concurrency": 0}, "maxConcurrency"),
        ({"allow": "root"}, 'no grant "root"'),
        ({"workspace": "nowhere"}, "not a folder"),
        ({"reuse": "nothing"}, "no run"),
        ({"inputs": {"typo": "x"}}, 'no input "typo"'),
    ],
)
async def test_bad_options_are_refused_before_anything_is_recorded(options, cause):
    with pytest.raises(Refusal, match=cause):
        await run_plan([task("A")], worker=echo, **options)
    assert history.runs() == []


async def test_the_home_folder_is_a_workspace_only_when_it_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "diary.txt").touch()
    plan = [task("Each", over={"files": "*.txt"})]
    assert (await run_plan(plan, worker=echo)).output == "[]"
    assert "diary" in (await run_plan(plan, worker=echo, workspace=tmp_path)).output
    with pytest.raises(Refusal, match="confirm with --workspace"):
        await run_plan(plan, worker=echo, allow="write")


async def test_real_workflows_run_in_dependency_order_within_their_slots(outside_data):
    paths = sorted((outside_data / "workflows").glob("*.json"))
    assert len(paths) == 10
    busy, peaks = set(), []

    async def worker(task, inputs):
        assert len(inputs) == len(task.depends_on)
        busy.add(task.id)
        peaks.append(len(busy))
        await asyncio.sleep(0)
        busy.remove(task.id)
        return "done"

    for path in paths:
        assert (await run_plan(load_plan(path), worker=worker)).success
    assert max(peaks) == 5


async def test_a_worker_hears_the_answer_to_its_question():
    async def asking(task, inputs):
        return "Teal." if "teal" in task.description else "TASK_BLOCKED: Which colour?"

    await run_plan([task("Paint")], worker=asking)
    assert (await resume("last", answer={"Paint": "teal"}, worker=asking)).output == "Teal."


async def test_a_decision_that_cannot_apply_is_refused_before_the_run_goes_on():
    await run_plan([task("Gate", type="gate")], worker=echo)
    await resume("last", reject="Gate", worker=echo)
    with pytest.raises(Refusal, match="no question"):
        await resume("last", answer={"Gate": "Yes."}, worker=echo)
    assert history.result("last").status == "failed"


async def repeat(task, inputs):
    await asyncio.sleep(0)
    return task.description


async def test_a_progress_callback_follows_a_run_and_steers_it():
    seen = []

    def on_progress(update, run):
        seen.append((update.kind, update.title))
        if update.kind == "waiting":
            run.steer(edit={"Gate": "Edited."}, message={"B": "Be brief."})

    tasks = [{"title": "Gate", "type": "gate"}, {"title": "B", "dependsOn": "Gate"}]
    result = await run_plan(tasks, worker=repeat, on_progress=on_progress)
    assert result.success and result.output == "B\n\nBe brief."
    assert seen == [
        ("waiting", "Gate"),
        ("completed", "Gate"),
        ("started", "B"),
        ("completed", "B"),
    ]


async def test_an_error_in_the_callback_stops_the_run_and_is_raised():
    with pytest.raises(ZeroDivisionError):
        await run_plan([{"title": "A"}], worker=repeat, on_progress=lambda update, run: 1 / 0)
    assert (await resume("last", worker=repeat)).success


async def test_a_callers_function_is_a_tool_and_is_asked_again_before_reuse(
    tmp_path,
):
    stock = {"bolt": 7}

    def count(part: str, spare: int = 0) -> dict[str, int]:
        """How many are in stock."""
        return {"left": stock[part] - spare}

    def script(call):
        told = [m["content"] for m in call.messages if m["role"] == "tool"]
        asked = [("count", {"part": "nut"}), ("count", {"part": "bolt"})]
        return " ".join(told) if told else Say(tools=asked)

    with ScriptedServer(script) as server:
        options = {"model": "openai/scripted", "base_url": server.url, "workspace": tmp_path}
        options["tools"] = [function_tool(count, only_reads=True)]
        first = await run_plan([{"title": "A"}], **options)
        assert first.output == """Error: KeyError: 'nut' {"left":7}"""
        assert "How many are in stock." in str(server.calls[0].body["tools"])
        stock["bolt"] = 6
        assert "6" in (await run_plan([{"title": "A"}], reuse="last", **options)).output


async def test_an_evaluation_never_takes_a_workers_earlier_answers():
    async def other(task, inputs):
        return "Another."

    cases = [{"expect": {"equals": "A()"}}]
    scores = [await evaluate([task("A")], cases, worker=each) for each in (echo, other)]
    assert [each.arms[0].right for each in scores] == [1, 0]
