import asyncio
import json

import jsonschema
import pytest

from tests.runtime.words import in_one_loop, named, statuses, task, turns, use, write
from tests.scripted import Fail, Say, Silence
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Verdict
from windag_desktop.errors import Refusal
from windag_desktop.models.settings import Endpoint
from windag_desktop.skills.library import Library, own_folder

pytestmark = in_one_loop
LOW = "A guess.\nCONFIDENCE: LOW"


async def test_a_prompt_holds_the_goal_the_task_and_direct_dependencies_in_plan_order(stage):
    plan = [
        task("Far"),
        task("B", "Far"),
        task("A"),
        task("Join", "A", "B"),
        task("All", "Join", memoryScope="all"),
    ]
    await stage.run({"goal": "The goal", "tasks": plan})
    prompt = stage.calls("Join")[0].prompt
    assert prompt.index("The goal") < prompt.index("B done") < prompt.index("A done")
    assert "Far done" not in prompt
    assert "Far done" in stage.calls("All")[0].prompt


async def test_braces_arrive_literally_and_an_input_is_replaced_once(stage):
    stage.script({"Up": "{{x}}"})
    odd = '{"a":{"b":1}} and {'
    plan = {
        "inputs": {"x": "{{y}}", "y": "no"},
        "tasks": [task("Up"), task("Down", "Up", description=f"{odd} <{{{{x}}}}>")],
    }
    await stage.run(plan)
    assert f"{odd} <{{{{y}}}}>" in stage.calls("Down")[0].prompt
    assert "Up\n{{x}}" in stage.calls("Down")[0].prompt


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        ("TASK_FAILED: no source", "no source"),
        ("TASK_COMPLETED", "empty"),
        (Say("Half a sen", finish="length"), "cut off"),
        (use("glob", pattern="*"), "loop"),
        (lambda call: use("glob", pattern=f"{len(call.messages)}"), "100 turns"),
    ],
)
async def test_a_tasks_own_failure_is_retried_and_the_next_attempt_is_told_why(
    stage, answer, error
):
    stage.script(work=answer)
    result = await stage.run([task("A", maxRetries=1)])
    assert (result.tasks[0].status, result.tasks[0].metrics.attempts) == ("failed", 2)
    assert error in result.tasks[0].error
    assert error in stage.calls()[-1].messages[1]["content"]


async def test_a_providers_error_fails_the_task_and_is_never_decomposed(stage):
    stage.script({"Flaky": [Fail(503), "Fine."], "Down": Fail(500, "on fire")})
    result = await stage.run([task("Flaky"), task("Down", type="composite", maxRetries=2)])
    assert statuses(result) == {"Flaky": "completed", "Down": "failed"}
    assert "on fire" in named(result, "Down").error
    assert (len(stage.calls("Down")), stage.calls(role="expand")) == (5, [])


@pytest.mark.parametrize("stream", [Say("On", endless=True), Silence()])
async def test_stopping_closes_the_connection_and_nothing_follows(stage, stream):
    stage.script(work=stream)
    with await stage.new([task("A", type="composite", maxRetries=2)]) as run:
        driving = asyncio.create_task(run.drive())
        await stage.until(lambda: stage.server.calls)
        run.record(ev.Stopped())
        assert statuses(await driving) == {"A": "cancelled"}
    await stage.until(lambda: stage.server.calls[0].disconnected)
    assert len(stage.server.calls) == 1


async def test_a_task_that_runs_out_of_time_fails(stage):
    stage.script(work=Silence())
    assert "timed out" in (await stage.run([task("A", timeoutSeconds=0.2)])).error


async def test_a_task_names_its_model_else_its_agent_does_else_its_tier(stage):
    names = [f"openai/{name}" for name in ("own", "agents", "quick", "usual")]
    stage.models.settings.endpoints = {name: [Endpoint(url=stage.server.url)] for name in names}
    stage.models.settings.default, stage.models.settings.tiers = (
        "openai/usual",
        {"fast": "openai/quick"},
    )
    plan = {
        "agents": [{"name": "picky", "model": "agents", "provider": "openai"}, {"name": "easy"}],
        "tasks": [
            task("own", assignee="picky", model="openai/own"),
            task("agents", assignee="picky", tier="fast"),
            task("quick", assignee="easy", tier="fast"),
            task("usual", assignee="easy"),
        ],
    }
    assert (await stage.run(plan, model=None, base_url=None)).success
    assert all(call.body["model"] == call.task for call in stage.calls())


async def test_an_endpoint_named_in_a_file_gets_no_request(stage):
    plan = {
        "agents": [{"name": "a", "model": "openai/x", "baseURL": stage.server.url}],
        "tasks": [task("A")],
    }
    with pytest.raises(Refusal, match="not accepted"):
        await stage.run(plan, model=None, base_url=None)
    assert stage.server.calls == []


async def test_inputs_that_do_not_fit_are_visibly_summarised_and_the_instructions_survive(stage):
    stage.server.ollama_info["model_info"]["llama.context_length"] = 4096
    stage.script({"Join": "Joined."}, work="word " * 3000, summarize="In short.")
    plan = [
        task("A"),
        task("B"),
        task("C"),
        task("Join", "A", "B", "C", description="Answer in Welsh."),
    ]
    result = await stage.run(plan, model="ollama_chat/scripted", base_url=stage.server.ollama_url)
    prompt = stage.calls("Join")[0].prompt
    assert len(prompt) < 4096 * 3
    assert all(words in prompt for words in ("Answer in Welsh.", "TASK_COMPLETED", "In short."))
    assert "summarised" in result.warnings[0]


async def test_a_window_that_only_a_refusal_reveals_is_learnt(stage):
    def picky(call):
        return (
            Fail(400, "This model's maximum context length is 4096 tokens")
            if len(call.prompt) > 16_000
            else "Fits."
        )

    stage.script({"Long": "word " * 6000, "Next": picky}, summarize="In short.")
    assert (await stage.run([task("Long"), task("Next", "Long")])).output == "Fits."


async def test_summarised_history_keeps_calls_and_results_paired(stage):
    stage.server.ollama_info["model_info"]["llama.context_length"] = 4096
    for name in "abcd":
        (stage.folder / name).write_text(name * 2500)
    reads = [Say(tools=[("file_read", {"path": name})], input_tokens=2400) for name in "abcd"]
    stage.script(work=[*reads, "Read."], compact="Notes.")
    result = await stage.run(
        [task("A")], model="ollama_chat/scripted", base_url=stage.server.ollama_url
    )
    last = stage.calls()[-1]
    assert [message["role"] for message in last.messages[-2:]] == ["assistant", "tool"]
    assert ("aaaa" in last.prompt, "dddd" in last.prompt) == (False, True)
    assert "summarised" in result.warnings[0]


async def test_a_model_without_tool_calls_uses_the_envelope(stage):
    stage.server.ollama_info["capabilities"] = ["completion"]
    calls = [("file_write", {"path": "a.txt", "content": "hi"}), ("answer", {"text": "Written."})]
    stage.script(work=turns(*(json.dumps({"tool": t, "arguments": a}) for t, a in calls)))
    result = await stage.run(
        [task("A")], model="ollama_chat/scripted", base_url=stage.server.ollama_url, allow="write"
    )
    assert (result.output, stage.files()) == ("Written.", {"a.txt": "hi"})
    form = jsonschema.Draft202012Validator(stage.calls()[0].body["format"])
    for path, fits in {"a.txt": True, "notes/é.md": True, "/home/user/a.txt": False}.items():
        assert form.is_valid({"tool": "file_read", "arguments": {"path": path}}) is fits


async def test_agents_share_notes_and_can_read_any_output_by_tool(stage):
    read_both = Say(
        tools=[("memory_read", {"key": "colour"}), ("memory_read", {"key": "first"})],
        one_index=True,
    )
    stage.script(
        {
            "First": turns(use("memory_write", key="colour", value="teal"), "Chosen."),
            "Third": turns(read_both, "Read."),
        }
    )
    await stage.run([task("First"), task("Second", "First"), task("Third", "Second")])
    assert [m["content"] for m in stage.calls("Third")[1].messages[-2:]] == ["teal", "Chosen."]


async def test_a_message_reaches_a_running_task_before_it_finishes(stage):
    with await stage.new([task("A")]) as run:
        loop = asyncio.get_running_loop()

        def first(call):
            loop.call_soon_threadsafe(run.record, ev.MessageSent("a", "Use metric units"))
            return Say("In feet.", chunk_delay=0.05)

        stage.script(work=[first, "In metres."])
        assert (await run.drive()).output == "In metres."
    assert "Use metric units" in stage.calls()[1].prompt


async def test_low_confidence_tries_again_without_the_first_files_and_warns_dependents(stage):
    stage.script({"A": [write("first.txt", "1"), LOW, write("second.txt", "2"), LOW]})
    result = await stage.run([task("A"), task("B", "A")], allow="write")
    assert "different approach" in stage.calls("A")[2].prompt
    assert "LOW confidence" in stage.calls("B")[0].prompt
    assert (result.success, stage.files(), len(result.warnings)) == (True, {"second.txt": "2"}, 1)


async def test_claiming_a_file_is_not_writing_it(stage):
    stage.script(work="Wrote report.md. TASK_COMPLETED\nCONFIDENCE: HIGH")
    result = await stage.run(
        [task("Must", produces="report.md"), task("May", writes="notes.md")], allow="write"
    )
    assert "report.md" in named(result, "Must").error
    assert named(result, "May").status == "failed"


async def test_a_judges_objections_go_back_and_dependents_get_the_accepted_revision(stage):
    verdicts = ['{"accepted": false, "objections": "Give the year."}', "ACCEPTED"]
    stage.script({"A": turns("It fell.", "It fell in 1989.")}, verify=verdicts)
    result = await stage.run([task("A", verify="Be exact"), task("B", "A")])
    assert "Be exact" in stage.calls(role="verify")[0].prompt
    assert "Give the year." in stage.calls("A")[1].prompt
    assert "It fell in 1989." in stage.calls("B")[0].prompt
    assert [each.checked for each in result.tasks] == [True, False]


async def test_an_output_schema_allows_one_correction(stage):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    stage.script(
        {"Mends": turns('{"n": "one"}', 'Here:\n```json\n{"n": 1}\n```'), "Never": "No JSON."}
    )
    result = await stage.run(
        [task("Mends", outputSchema=schema), task("Never", outputSchema=schema)]
    )
    assert "$.n" in stage.calls("Mends")[1].prompt
    assert (named(result, "Mends").output, named(result, "Never").status) == ('{"n": 1}', "failed")
    assert len(stage.calls("Never")) == 2


async def test_a_question_waits_for_a_person_while_the_rest_runs(stage):
    stage.script({"Ask": ["TASK_BLOCKED: Which year?", "Got it."]})
    result = await stage.run([task("Ask", type="composite"), task("Other")])
    assert (result.status, result.waiting[0].question) == ("paused", "Which year?")
    assert statuses(result) == {"Ask": "waiting", "Other": "completed"}
    assert (await stage.resume(("ask", Verdict.ANSWER, "1989"))).success
    assert "1989" in stage.calls("Ask")[1].prompt


async def test_a_map_runs_over_a_list_files_or_an_output_and_retries_only_what_failed(stage):
    for name in ("b.txt", "a.txt"):
        (stage.folder / name).write_text(f"Inside {name}")
    stage.script({"List": "Here:\n- x\n- y", "Each: y": ["TASK_FAILED: no", "Second time."]})
    plan = [
        task("List"),
        task("Each", over={"task": "List"}),
        task("Read {{item}}", over={"files": "*.txt"}),
    ]
    assert (await stage.run(plan)).status == "failed"
    assert "Inside a.txt" in stage.calls("Read a.txt")[0].prompt
    stage.worked()
    result = await stage.resume()
    assert stage.worked() == ["Each: y"]
    assert json.loads(named(result, "Each").output) == ["Each: x done", "Second time."]
    assert json.loads(named(result, "Read {{item}}").output) == [
        "Read a.txt done",
        "Read b.txt done",
    ]


async def test_a_model_chooses_an_alternative_from_the_inputs(stage):
    stage.script(choose=["Either.", "I pick Refund."])
    result = await stage.run(
        [task("Mail"), task("Route", "Mail", logic="choose", tasks=[task("Reply"), task("Refund")])]
    )
    assert "Mail done" in stage.calls(role="choose")[0].prompt
    assert (result.output, named(result, "Reply").status) == ("Refund done", "skipped")


async def test_offline_research_says_so_and_unretrieved_urls_are_flagged(stage):
    stage.script(work="See https://example.org/made-up.")
    result = await stage.run([task("Research prices")])
    assert result.output == "See https://example.org/made-up."
    assert "not researched online" in result.warnings[0]
    assert result.warnings[1].endswith("https://example.org/made-up")


async def test_a_skill_is_named_or_matched_and_its_files_load_on_demand(stage, tmp_path):
    (folder := tmp_path / "skills" / "sql").mkdir(parents=True)
    (folder / "SKILL.md").write_text(
        "---\nname: sql\ndescription: Tunes database queries.\n---\nAlways EXPLAIN."
    )
    (folder / "tips.md").write_text("Index it.")
    stage.script({"Named": turns(use("skill_read", path="tips.md"), "Done.")})
    plan = [
        task("Named", skill="sql"),
        task("Tune the database", skill="auto"),
        task("Lost", skill="cobol"),
    ]
    result = await stage.run(plan, skills=folder.parent)
    assert [each.skill for each in result.tasks] == ["sql", "sql", "general-purpose"]
    first, second = stage.calls("Named")
    assert "Always EXPLAIN." in first.messages[0]["content"]
    assert ("Index it." in first.prompt, "Index it." in second.prompt) == (False, True)
    assert '"cobol" is missing' in result.warnings[0]


async def test_a_skill_gap_can_be_put_to_a_person(stage):
    result = await stage.run(
        {"tasks": [task("A", skill="cobol")], "settings": {"onSkillGap": "ask"}}
    )
    assert (result.status, stage.server.calls) == ("paused", [])
    assert (await stage.resume(("A", Verdict.ANSWER, "writer"))).tasks[0].skill == "writer"


@pytest.mark.parametrize(
    ("verdict", "used"), [(Verdict.APPROVE, "cobol"), (Verdict.REJECT, "general-purpose")]
)
async def test_a_new_skill_is_kept_only_once_a_person_has_reviewed_it(stage, verdict, used):
    stage.script(architect="---\nname: cobol\ndescription: Writes COBOL.\n---\nMind the columns.")
    await stage.run({"tasks": [task("A", skill="cobol")], "settings": {"onSkillGap": "create"}})
    assert Library([own_folder()]).all == ()
    assert (await stage.resume(("A", verdict, None))).tasks[0].skill == used
    assert len(Library([own_folder()]).all) == (verdict is Verdict.APPROVE)


@pytest.mark.parametrize(
    "unclear", ['{"accepted": false, "objections": "a "b""}', "accepted: no", "Passable, but wrong"]
)
async def test_a_judges_garbled_objection_is_not_an_acceptance(stage, unclear):
    stage.script(verify=unclear)
    (judged,) = (await stage.run([task("A", verify=True)])).tasks
    assert (judged.status, judged.checked) == ("failed", False)


async def test_a_note_reaches_every_item_of_a_map_and_every_task_of_a_group(stage):
    group = task("Group", tasks=[task("Draft"), task("Polish", "Draft")])
    await stage.run(
        [task("Each", over=["a", "b"]), group, task("Gate", "Each", "Group", type="gate")]
    )
    await stage.resume(("Gate", Verdict.SEND_BACK, "Shorter."))
    for title in ("Each: a", "Each: b", "Draft", "Polish"):
        prompt = stage.calls(title)[1].prompt
        assert f"Your earlier output:\n{title} done\n" in prompt
        assert "Shorter." in prompt


async def test_a_map_whose_list_is_sent_back_with_it_gives_the_note_to_its_new_items(stage):
    stage.script({"List": ['["a"]', '["b"]']})
    each = task("Each", "List", over={"task": "List"})
    await stage.run([task("List"), each, task("Gate", "List", "Each", type="gate")])
    await stage.resume(("Gate", Verdict.SEND_BACK, "Shorter."))
    assert "Shorter." in stage.calls("Each: b")[0].prompt


async def test_a_gate_that_opens_a_group_can_send_back_what_came_in_to_the_group(stage):
    stage.script({"A": ["First.", "Second."]})
    await stage.run([task("A"), task("Group", "A", tasks=[task("Gate", type="gate")])])
    assert (await stage.resume(("Gate", Verdict.SEND_BACK, "Again."))).status == "paused"
    assert (await stage.resume(("Gate", Verdict.APPROVE, None))).output == "Second."


async def test_a_commands_lines_are_still_a_list_after_a_gate(stage):
    each = task("Each", "Gate", over={"task": "Gate"})
    plan = [task("List", command="echo a; echo b"), task("Gate", "List", type="gate"), each]
    await stage.run(plan, allow="shell")
    assert (await stage.resume(("Gate", Verdict.APPROVE, None))).success
    assert stage.worked() == ["Each: a", "Each: b"]


async def test_a_tasks_time_limit_starts_once_its_model_has(stage, monkeypatch):
    traits, started = stage.models.traits, []

    async def slow_to_start(model):
        await asyncio.sleep(0.1)
        started.append(model)
        return await traits(model)

    monkeypatch.setattr(stage.models, "traits", slow_to_start)
    await stage.run([task("A", timeoutSeconds=0.01)])
    assert started


async def test_the_envelope_holds_an_answer_to_the_tasks_own_schema(stage):
    stage.server.ollama_info["capabilities"] = ["completion"]
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    stage.script(work=json.dumps({"tool": "answer", "arguments": {"text": {"n": 1}}}))
    model = {"model": "ollama_chat/scripted", "base_url": stage.server.ollama_url}
    assert (await stage.run([task("A", outputSchema=schema)], **model)).output == '{"n": 1}'
    answer = stage.calls()[0].body["format"]["anyOf"][-1]
    assert answer["properties"]["arguments"]["properties"]["text"] == schema
