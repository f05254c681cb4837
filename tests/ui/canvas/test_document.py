import random
from pathlib import Path

import pytest

from tests.engine.bench import Bench
from windag_desktop.engine import events as ev
from windag_desktop.engine import live_edits
from windag_desktop.plan.editing import edits, grouping
from windag_desktop.plan.formats.files import parse_plan, read_plan, save_plan
from windag_desktop.plan.model import Plan, Task, walk
from windag_desktop.plan.task_types import TaskType
from windag_desktop.ui.document import Document
from windag_desktop.ui.qt.background import SMALL_PLAN

CHAIN = [{"title": "a"}, {"title": "b", "dependsOn": "a"}, {"title": "c", "dependsOn": "b"}]
TITLES = ["a", "b", "A 2", "Group", "研究", "x: y", "7", "no", "<b>"]

pytestmark = pytest.mark.usefixtures("qapp")


def random_edit(rng, plan):
    ids = [task.id for task in walk(plan.tasks)] or ["none"]
    one, other, some = rng.choice(ids), rng.choice(ids), rng.choices(ids, k=rng.randint(1, 3))
    parent = rng.choice(["", *(t.id for t in walk(plan.tasks) if t.type is TaskType.GROUP)])
    task = Task(title=rng.choice(TITLES), type=rng.choice(list(TaskType)), writes=("x.md",))
    point = (rng.uniform(-999, 999), rng.uniform(-999, 999))
    return rng.choice(
        [
            *[lambda: edits.add(plan, task, parent, rng.choice([None, point]))[0]] * 3,
            *[lambda: edits.connect(plan, one, other)] * 3,
            lambda: edits.update(plan, one, title=task.title, description="Text\n{{x}}"),
            lambda: edits.update(plan, one, type="map", over={"task": other}),
            lambda: edits.update(plan, one, logic="or"),
            lambda: edits.remove(plan, [one]),
            lambda: edits.disconnect(plan, (one, other)),
            lambda: edits.reorder(plan, one, other),
            lambda: edits.run_together(plan, one, other),
            lambda: edits.move(plan, {one: point}),
            lambda: edits.collapse(plan, some),
            lambda: edits.tidy(plan),
            lambda: edits.paste(plan, edits.copy(plan, some), parent, point)[0],
            lambda: edits.duplicate(plan, some)[0],
            lambda: grouping.group(plan, some)[0],
            lambda: grouping.ungroup(plan, parent or one),
            lambda: grouping.reparent(plan, some, parent),
        ]
    )()


@pytest.mark.parametrize("seed", range(25))
def test_any_edits_survive_save_and_load_and_undo_to_the_start(seed, tmp_path):
    rng, start = random.Random(seed), parse_plan(CHAIN)
    document, history = Document(start), [start]
    path = tmp_path / rng.choice(["plan.json", "plan.yaml"])
    for step in range(60):
        document.edit("Edit", lambda plan: random_edit(rng, plan))
        if document.plan is not history[-1]:
            history.append(document.plan)
        if step % 6 == 5:
            save_plan(document.plan, path)
            assert read_plan(path)[0] == document.plan
    assert len(history) > 15
    for earlier in reversed(history[:-1]):
        document.undo()
        assert document.plan is earlier
    assert not document.modified
    for _ in history:
        document.redo()
    assert document.plan is history[-1]


def test_typing_is_one_step_until_the_plan_is_saved():
    document = Document(parse_plan(CHAIN))

    def type_in(*texts):
        for text in texts:
            document.apply("Type", edits.update(document.plan, "a", description=text), merge="a")

    type_in("H", "Hi")
    document.mark_saved(Path("plan.json"))
    type_in("Hi!", "Hi!!")
    assert (document.undo_stack.count(), document.modified) == (2, True)
    document.undo()
    assert (document.tasks["a"].description, document.modified) == ("Hi", False)


@pytest.mark.parametrize("size", [1, SMALL_PLAN + 1])
def test_problems_follow_the_latest_plan(qtbot, size):
    document = Document(parse_plan([{"title": f"t{n}"} for n in range(size)]))
    for kind in ("map", "group", "command"):
        document.apply("Type", edits.update(document.plan, "t0", type=kind))
    qtbot.waitUntil(lambda: document.problems == {"t0": ["A command task needs a command."]})
    document.open(Plan())
    qtbot.wait(20)
    assert document.problems == {}


def live(document, bench):
    def commit(before, after):
        for edit in live_edits.edits(bench.state, before, after):
            bench.send(ev.Edited(edit))

    refusals = []
    document.refused.connect(refusals.append)
    document.show_run(bench.state, commit)
    return refusals


def test_edits_to_a_live_run_and_their_undo_go_through_the_run():
    document, bench = Document(), Bench(CHAIN)
    refusals = live(document, bench)
    assert not document.apply("Edit", edits.update(document.plan, "a", description="Late"))
    for text in ("N", "New"):
        document.apply("Edit", edits.update(document.plan, "b", description=text), merge="b")
    assert bench["b"].task.description == document.tasks["b"].description == "New"
    document.undo()
    assert bench["b"].task.description == ""
    document.redo()
    document.refresh(bench.finish("a").changed)
    document.undo()
    assert document.tasks["b"].description == "New" and document.undo_stack.canUndo()
    assert not document.apply("Edit", document.plan.replace(goal="Another"))
    assert [reason[:14] for reason in refusals] == [
        '"a" is running',
        '"b" is running',
        "Only a run's t",
    ]


def test_undo_in_a_run_leaves_what_the_run_did_meanwhile():
    document, bench = Document(), Bench([{"title": "a", "type": "composite"}, *CHAIN[1:]])
    live(document, bench)
    bench.fail("a")
    bench.plan("a", [{"title": "part"}])  # The document has not heard of this yet.
    document.apply("Delete", edits.remove(document.plan, "c"))
    document.undo()
    assert [task.title for task in document.tasks.values()] == ["a", "part", "b", "c"]


def test_a_run_keeps_its_layout_as_it_grows_and_gives_the_draft_back():
    document, bench = Document(parse_plan(CHAIN)), Bench([{"title": "a", "type": "phase"}])
    document.apply("Delete", edits.remove(document.plan, "c"))
    draft = document.plan
    live(document, bench)
    document.apply("Move", edits.move(document.plan, {"a": (8, 16)}))
    document.refresh(bench.plan("a", [{"title": "part"}]).changed)
    document.show_run(bench.state)
    assert len(document.tasks) == 2 and edits.position(document.plan, "a") == (8, 16)
    assert document.read_only and not document.apply("Delete", edits.remove(document.plan, "a"))
    assert document.apply("Tidy", edits.tidy(document.plan))
    document.show_run(None)
    assert document.plan is draft and document.modified
    document.undo()
    assert "c" in document.tasks and not document.modified
