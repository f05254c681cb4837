import pytest

from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import parse_plan
from windag_desktop.plan.model import Task, walk
from windag_desktop.plan.references import Ids, resolve


def test_ids_are_readable_and_unique_across_levels():
    inner = [{"title": "Write up!"}, {"title": "?"}, {"title": "X", "id": "write-up"}]
    plan = parse_plan([{"title": "Write up", "tasks": inner}])
    assert [task.id for task in walk(plan.tasks)] == [
        "write-up-2",
        "write-up-3",
        "task",
        "write-up",
    ]


def test_an_id_wins_over_a_title_and_repeats_collapse():
    tasks = [{"title": "x", "id": "a"}, {"title": "a"}, {"title": "C", "dependsOn": ["a", " X "]}]
    assert parse_plan(tasks).tasks[2].depends_on == ("a",)


def test_a_map_depends_on_the_task_that_lists_its_items():
    _, each = parse_plan([{"title": "List"}, {"title": "Each", "over": {"task": "LIST"}}]).tasks
    assert (each.over.task, each.depends_on) == ("list", ("list",))


@pytest.mark.parametrize(
    ("ids", "message"),
    [(("", ""), "Two tasks have the title"), ("aa", "Two tasks have the id"), ("ab", "by id")],
)
def test_tasks_that_cannot_be_told_apart_are_refused(ids, message):
    with pytest.raises(Refusal, match=message):
        parse_plan([*({"title": "A!", "id": id} for id in ids), {"title": "B", "dependsOn": "A!"}])


def test_new_tasks_can_refer_to_those_beside_them():
    old = Task(id="p/new", title="Old")
    (new,) = resolve([Task(title="New", depends_on=("old",))], Ids({old.id}, "p/"), [old])
    assert (new.id, new.depends_on) == ("p/new-2", ("p/new",))
