import json
import random
from contextlib import suppress

import pytest

from windag_desktop.agents.answers import TaskStream, read_tasks
from windag_desktop.agents.closing import Closing, read_answer
from windag_desktop.agents.goals import is_simple
from windag_desktop.errors import Refusal

PLAN = '[{"title": "A"}, {"title": "B", "description": "a } and a ]", "dependsOn": ["A"]}]'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Just an answer.", Closing("Just an answer.")),
        ("Done.\nTASK_COMPLETED\nCONFIDENCE: HIGH", Closing("Done.", "completed", "", "high")),
        (
            "Done.\r\n\r\n---\r\n**Confidence:** *low*\r\n**TASK_COMPLETED**\r\n",
            Closing("Done.", "completed", "", "low"),
        ),
        ("x\n- `TASK_COMPLETED`\n- CONFIDENCE: 89%", Closing("x", "completed", "", "medium")),
        ("x\nTASK\\_COMPLETED\nCONFIDENCE: 90 %", Closing("x", "completed", "", "high")),
        ("x\nCONFIDENCE: 0.59", Closing("x", None, "", "low")),
        ("x\nCONFIDENCE: MEDIUM (one source)", Closing("x", None, "", "medium")),
        ("x\nTASK_COMPLETED CONFIDENCE: HIGH", Closing("x", "completed", "", "high")),
        ("Wrote report.md. TASK_COMPLETED", Closing("Wrote report.md.", "completed")),
        ("x\n**TASK_FAILED: no access**", Closing("x", "failed", "no access")),
        ("__TASK_BLOCKED__: the API key", Closing("", "blocked", "the API key")),
        (
            "TASK_FAILED: no access\n\nI tried twice.",
            Closing("I tried twice.", "failed", "no access"),
        ),
        ("x\nREPLAN: v2 is gone\nTASK_COMPLETED", Closing("x", "completed", replan="v2 is gone")),
        ("x\nTASK_COMPLETED\nREPLAN: none", Closing("x", "completed")),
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
    assert read_answer(text) == Closing(text)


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
        chunks = (text[at : at + size] for at in range(0, len(text), size))
        assert [task for chunk in chunks for task in stream.feed(chunk)] == json.loads(PLAN)


def test_mangled_answers_are_read_or_refused_and_never_crash():
    rng = random.Random(7)
    pieces = [
        *'[]{}",:\n\\`*_ 0',
        '"title"',
        '"tasks"',
        '"type"',
        '"over"',
        '"id"',
        "null",
        "1e999",
    ]
    pieces += [
        "TASK_FAILED",
        "CONFIDENCE:",
        "REPLAN:",
        "%",
        '"logic"',
        "[]",
        "{}",
        '"\\ud800"',
        "true",
    ]
    for _ in range(4_000):
        text = list(rng.choice([PLAN, f'{{"logic": "or", "tasks": {PLAN}}}', "x\nTASK_COMPLETED"]))
        for _ in range(rng.randint(1, 5)):
            at = rng.randrange(len(text) + 1)
            text[at : at + rng.choice([0, 1, 3, 7])] = rng.choice(pieces)
        text = "".join(text)
        assert len(read_answer(text).output) <= len(text) + 2
        list(TaskStream().feed(text))
        with suppress(Refusal):
            assert all(task.title for task in read_tasks(text)[0])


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
