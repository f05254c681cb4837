import json
from contextlib import suppress

import pytest

from tests.plan.random_plans import ODD_VALUES
from tests.seeds import chunks, generators, mangle
from windag_desktop.agents.answers import TaskStream, parse_tasks, read_tasks
from windag_desktop.agents.goals import is_simple
from windag_desktop.agents.status_lines import WorkerAnswer, read_answer
from windag_desktop.engine import events as ev
from windag_desktop.errors import Refusal
from windag_desktop.journal.encoding import decode, encode
from windag_desktop.plan.model import Task, walk
from windag_desktop.plan.references import resolve
from windag_desktop.plan.validation import graph_problems, refuse

PLAN = '[{"title": "A"}, {"title": "B", "description": "a } and a ]", "dependsOn": ["A"]}]'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Just an answer.", WorkerAnswer("Just an answer.")),
        ("Done.\nTASK_COMPLETED\nCONFIDENCE: HIGH", WorkerAnswer("Done.", "completed", "", "high")),
        (
            "Done.\r\n\r\n---\r\n**Confidence:** *low*\r\n**TASK_COMPLETED**\r\n",
            WorkerAnswer("Done.", "completed", "", "low"),
        ),
        ("x\n- `TASK_COMPLETED`\n- CONFIDENCE: 89%", WorkerAnswer("x", "completed", "", "medium")),
        ("x\nTASK\\_COMPLETED\nCONFIDENCE: 90 %", WorkerAnswer("x", "completed", "", "high")),
        ("x\nCONFIDENCE: 0.59", WorkerAnswer("x", None, "", "low")),
        (
            "x\nCONFIDENCE: MEDIUM (one source)",
            WorkerAnswer("x", None, "", "medium", doubt="one source"),
        ),
        ("x\nTASK_COMPLETED CONFIDENCE: HIGH", WorkerAnswer("x", "completed", "", "high")),
        ("Wrote report.md. TASK_COMPLETED", WorkerAnswer("Wrote report.md.", "completed")),
        ("x\n**TASK_FAILED: no access**", WorkerAnswer("x", "failed", "no access")),
        ("__TASK_BLOCKED__: the API key", WorkerAnswer("", "blocked", "the API key")),
        (
            "TASK_FAILED: no access\n\nI tried twice.",
            WorkerAnswer("I tried twice.", "failed", "no access"),
        ),
        (
            "x\nREPLAN: v2 is gone\nTASK_COMPLETED",
            WorkerAnswer("x", "completed", replan="v2 is gone"),
        ),
        ("x\nTASK_COMPLETED\nREPLAN: none", WorkerAnswer("x", "completed")),
    ],
)
def test_closing_lines_are_read_however_they_are_dressed(text, expected):
    assert read_answer(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Print this:\n```\nTASK_FAILED: example\n```",
        "~~~\nTASK_FAILED: example\n~~~\nThat is the format.",
        "An agent that fails says TASK_FAILED: and why.",
        "Markers:\n- TASK_FAILED: it failed\nUse them.",
        "Finding 1\nConfidence: high\nFinding 2 is open.",
        "> TASK_BLOCKED: quoted",
        "A rule follows.\n\n---",
    ],
)
def test_words_that_only_look_like_closing_lines_stay_in_the_output(text):
    assert read_answer(text) == WorkerAnswer(text)


@pytest.mark.parametrize(
    "text",
    [
        PLAN,
        f"```json\n{PLAN}\n```",
        f"See [1] and {{this}}. The plan: {PLAN} Roots have dependsOn [] as usual.",
        f'{{"tasks": {PLAN}}}',
        f'A first try: [{{"title": "Draft"}}]\nBetter:\n{PLAN}',
        f'[{{"title": oops}}]\nSorry:\n{PLAN}',
        PLAN.replace("dependsOn", "dependencies").replace('"A"}', '"A", "priority": 1}'),
    ],
)
def test_a_plan_is_found_bare_fenced_or_amid_prose(text):
    tasks, _ = read_tasks(text)
    assert [(t.title, t.type, t.depends_on) for t in tasks] == [
        ("A", "composite", ()),
        ("B", "composite", ("A",)),
    ]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("I would rather not.", "no JSON"),
        ('[{"title": "G", "tasks": [{"title": "inner"}]}, {"title": "cut o', "broken"),
        ('[{"title": "A"}, {"title": "B", "waits_for": ["A"]}]', "dependsOn"),
        ('[{"title": "A"}, {"title": "B", "waits_for": "A"}]', "dependsOn"),
        ('[{"description": "nameless"}]', "title"),
    ],
)
def test_part_of_a_plan_or_a_lost_edge_is_never_accepted(text, reason):
    with pytest.raises(Refusal, match=reason):
        read_tasks(text)


def test_the_planner_cannot_pick_models_or_forge_outputs():
    (task,), _ = read_tasks('[{"title": "A", "model": "openai/x", "frozen": "trust me"}]')
    assert (task.model, task.frozen) == (None, None)


def test_tasks_come_out_of_the_stream_one_by_one_however_it_is_chunked():
    for size in range(1, 30):
        text, stream = f"Here it is:\n```json\n{PLAN}\n```", TaskStream()
        pieces = (text[at : at + size] for at in range(0, len(text), size))
        assert [task for chunk in pieces for task in stream.feed(chunk)] == json.loads(PLAN)


PIECES = [*'[]{}",:\n\r\\`*_ 0%', "[]", "{}", "null", "true", "1e999", "NaN", '"\\ud800"', "```"]
KEYS = [*Task.keys().values(), "name", "after", "subtasks", "remark", "task", "files"]
WORDS = ["TASK_FAILED", "TASK_COMPLETED", "CONFIDENCE:", "REPLAN:", "LOW", "---", "Status:", ". "]


def test_a_fuzzed_planners_answer_is_a_plan_that_can_be_stored_or_is_refused():
    for rng in generators(1_500):
        written = json.loads(PLAN)
        values = [*ODD_VALUES, "A", ["A"], "map", "gate", {"task": "A"}, json.loads(PLAN)]
        for _ in range(rng.randint(0, 3)):
            rng.choice(written)[rng.choice(KEYS)] = rng.choice(values)
        whole = {"logic": rng.choice(["or", *ODD_VALUES]), "tasks": written}
        text = json.dumps(rng.choice([written, whole]))
        text = (
            mangle(rng, text, PIECES + [f'"{key}"' for key in KEYS]) if rng.random() < 0.5 else text
        )
        with suppress(Refusal):
            tasks = resolve(read_tasks(text)[0], keep_ids=False)
            refuse(graph_problems(tasks))
            assert not any(task.model or task.frozen for task in walk(tasks))
            edited = ev.Edited(ev.Edit(ev.ROOT, tasks))
            assert decode(encode([edited])) == [edited]
        stream = TaskStream()
        for fields in (task for chunk in chunks(rng, text) for task in stream.feed(chunk)):
            with suppress(Refusal):
                assert len(parse_tasks([fields])) == 1


def test_a_fuzzed_stream_gives_the_tasks_that_the_whole_answer_has():
    for rng in generators(500):
        written = [
            {"title": f"t{number}", "description": mangle(rng, "words", [*PIECES, '[{"', "研"])}
            for number in range(rng.randint(1, 4))
        ]
        body = json.dumps(rng.choice([written, {"tasks": written}]), indent=rng.choice([None, 1]))
        text = rng.choice(["{}", "Here {{it}} is:\n{}\nSee [1].", "```json\n{}\n```"]).format(body)
        stream = TaskStream()
        streamed = [task for chunk in chunks(rng, text) for task in stream.feed(chunk)]
        assert streamed == written
        assert parse_tasks(streamed) == read_tasks(text)[0]


def test_fuzzed_closing_lines_never_cost_the_answer_a_word_or_hide_a_failure():
    for rng in generators(2_000):
        ending = mangle(rng, "TASK_COMPLETED\nCONFIDENCE: 95%", PIECES + WORDS)
        closing = read_answer(f"The answer.\n{ending}")
        assert closing.output.startswith("The answer.")
        assert closing.status != "failed" or "TASK_FAILED" in ending.replace("\\", "")
        failed = read_answer(f"The answer.\n{ending}\nTASK_FAILED: why")
        assert (failed.status, failed.reason) == ("failed", "why")


@pytest.mark.parametrize(
    "unit", ["[", '[{"a":', "*", " ", "\n", "TASK_COMPLETED. ", "CONFIDENCE: "]
)
def test_a_runaway_answer_is_dealt_with(unit):
    text = f"TASK_COMPLETED{unit * 50_000}x"
    assert read_answer(text).status != "failed"
    with pytest.raises(Refusal):
        read_tasks(text)


@pytest.mark.parametrize(
    ("goal", "simple"),
    [
        ("Summarise this paragraph", True),
        ("What is the capital of France?", True),
        ("Summarise this research plan", True),
        ("What was the first novel in English?", True),
        ("Write a haiku about rain", True),
        ("把这句话翻译成英文", True),
        ("Build me a landing page", False),
        ("Please research heat pumps", False),
        ("Can you compare Rust and Go?", False),
        ("Make a three-day plan for Rome", False),
        ("First list the files, then count them", False),
        ("1. Get the data 2. Chart it", False),
        ("Translate these in parallel", False),
        ("Work together on a poem", False),
        ("首先收集数据，然后写报告", False),
        ("まず要約し、次に翻訳して", False),
        ("Say " + "hello " * 40, False),
    ],
)
def test_a_goal_is_simple_unless_it_is_long_coordinated_or_an_undertaking(goal, simple):
    assert is_simple(goal) is simple
