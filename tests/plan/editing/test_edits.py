import random

import networkx as nx
import pytest

from windag_desktop.errors import Refusal
from windag_desktop.plan.conflicts import conflicts
from windag_desktop.plan.editing import edits, grouping
from windag_desktop.plan.editing.outline import TOP, Outline
from windag_desktop.plan.formats.files import parse_plan
from windag_desktop.plan.model import MAX_NESTING, MAX_TASKS, Plan, Source, Task, walk
from windag_desktop.plan.validation import validate


def plan_of(**needs):
    return parse_plan([{"title": title, "dependsOn": list(n)} for title, n in needs.items()])


def shape(tasks):
    return {task.id: set(task.depends_on) for task in tasks}


def runs_before(plan):
    """Every pair of leaves of which the first must end before the second starts."""
    graph = nx.DiGraph()
    for task in walk(plan.tasks):
        graph.add_edge((task.id, "start"), (task.id, "end"))
        graph.add_edges_from(((need, "end"), (task.id, "start")) for need in task.depends_on)
        for child in task.tasks:
            graph.add_edge((task.id, "start"), (child.id, "start"))
            graph.add_edge((child.id, "end"), (task.id, "end"))
    leaves = {task.id for task in walk(plan.tasks) if task.type != "group"}
    return {(a, b) for a in leaves for b, _ in nx.descendants(graph, (a, "end")) if b in leaves}


DIAMOND = plan_of(a="", b="a", c="a", d="bc")
MAPPED = parse_plan(
    [{"title": "a"}, {"title": "m", "over": {"task": "a"}}, {"title": "z"}],
)


def test_a_taken_title_gains_a_number_and_its_own_id():
    plan = Plan()
    for _ in range(3):
        plan, _ = edits.add(plan, Task(title="Draft"))
    assert [(t.id, t.title) for t in plan.tasks] == [
        ("draft", "Draft"),
        ("draft-2", "Draft 2"),
        ("draft-3", "Draft 3"),
    ]


def test_renaming_keeps_the_id_and_shares_the_other_tasks():
    plan = edits.update(DIAMOND, "a", title="First")
    assert (plan.tasks[0].id, plan.tasks[0].title) == ("a", "First")
    assert all(new is old for new, old in zip(plan.tasks[1:], DIAMOND.tasks[1:], strict=True))


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda: edits.update(DIAMOND, "a", title=" B "), 'Another task is called "B"'),
        (lambda: edits.update(DIAMOND, "a", title="  "), "needs a title"),
        (lambda: edits.update(DIAMOND, "a", max_retries=-1), "maxRetries"),
        (lambda: edits.update(DIAMOND, "a", depends_on=["d"]), "cycle"),
        (lambda: edits.update(DIAMOND, "nope", title="x"), 'no task "nope"'),
        (lambda: edits.connect(DIAMOND, "d", "a"), "cycle: d → a → b → d"),
        (lambda: edits.connect(DIAMOND, "a", "a"), "itself"),
        (lambda: edits.connect(DIAMOND, "a", "b"), "already depends"),
        (lambda: edits.connect(grouping.group(DIAMOND, "b")[0], "b", "c"), "same group"),
        (lambda: edits.add(DIAMOND, Task(title="x"), "a"), "not a group"),
        (lambda: grouping.group(DIAMOND, "abd"), "cycle: Group → c → Group"),
        (lambda: grouping.group(MAPPED, "m"), 'part the map "m"'),
        (lambda: grouping.group(MAPPED, "az"), 'part the map "m"'),
        (lambda: grouping.ungroup(DIAMOND, "a"), "not a group"),
        (lambda: grouping.reparent(grouping.group(DIAMOND, "b")[0], ["group"], "group"), "itself"),
        (lambda: edits.update(grouping.group(DIAMOND, "b")[0], "group", type="gate"), "Ungroup"),
    ],
)
def test_an_impossible_edit_is_refused_with_its_reason(edit, reason):
    with pytest.raises(Refusal, match=reason):
        edit()


def test_alternatives_cannot_be_connected():
    plan = edits.update(grouping.group(DIAMOND, "bc")[0], "group", logic="or")
    with pytest.raises(Refusal, match="alternatives"):
        edits.connect(plan, "b", "c")


def test_the_limits_of_a_plan_file_hold_for_edits():
    plan = DIAMOND
    for _ in range(MAX_NESTING):
        plan, _ = grouping.group(plan, "a")
    validate(plan)
    with pytest.raises(Refusal, match="16 levels"):
        grouping.group(plan, "a")
    with pytest.raises(Refusal, match="20,000"):
        edits.paste(DIAMOND, Plan().replace(tasks=DIAMOND.tasks[:1] * MAX_TASKS))


def test_removing_a_task_leaves_no_reference_to_it():
    plan = edits.move(edits.run_together(MAPPED, "a", "z"), {"a": (1, 2)})
    plan = edits.remove(plan, "a")
    assert [(t.depends_on, t.run_with, t.over) for t in plan.tasks] == [((), (), None)] * 2
    assert plan.layout == {}


def test_a_map_depends_on_the_task_that_it_is_given():
    plan = edits.update(MAPPED, "m", over=Source(task="z"))
    assert plan.tasks[1].depends_on == ("a", "z")
    assert edits.disconnect(plan, ("z", "m")).tasks[1].over is None


def test_edges_that_cross_a_new_group_end_at_it_and_come_back():
    plan, group = grouping.group(DIAMOND, "bc")
    assert shape(plan.tasks) == {"a": set(), group: {"a"}, "d": {group}}
    assert shape(plan.tasks[1].tasks) == {"b": set(), "c": set()}
    assert grouping.ungroup(plan, group) == DIAMOND


@pytest.mark.parametrize("seed", range(60))
def test_whatever_ran_after_a_task_still_does_after_any_regrouping(seed):
    rng, names = random.Random(seed), "abcdefgh"
    plan = plan_of(**{n: [m for m in names[:i] if rng.random() < 0.2] for i, n in enumerate(names)})
    for _ in range(12):
        outline = Outline(plan)
        groups = [task.id for task in outline.tasks.values() if task.type == "group"]
        siblings = [task.id for task in outline.children(rng.choice([TOP, *groups]))]
        ids = rng.sample(siblings, min(len(siblings), rng.randint(1, 3)))
        try:
            if not groups or rng.random() < 0.35:
                after, _ = grouping.group(plan, ids)
            elif rng.random() < 0.3:
                after = grouping.ungroup(plan, rng.choice(groups))
            else:
                after = grouping.reparent(plan, ids, rng.choice([TOP, *groups]))
        except Refusal:
            continue
        assert runs_before(plan) <= runs_before(after)
        assert not any(a == b for a, b in runs_before(after))
        plan = after


def test_an_ordering_can_be_swapped_or_lifted():
    plan = parse_plan(
        [
            {"title": "a", "writes": "x.md"},
            {"title": "g", "tasks": [{"title": "b", "writes": "x.md"}]},
        ]
    )
    [swapped] = conflicts(edits.reorder(plan, "g", "a").tasks)
    assert (swapped.first.id, swapped.second.id) == ("g", "a")
    lifted = edits.run_together(plan, "a", "g")
    assert not list(conflicts(lifted.tasks))
    assert Outline(lifted)["b"].run_with == ("a",)


def test_a_copy_takes_its_inner_edges_agents_and_inputs_to_another_plan():
    source = edits.update(DIAMOND, "d", assignee="writer", description="About {{topic}}")
    extras = parse_plan(
        {"agents": [{"name": "writer"}, {"name": "idle"}], "inputs": {"topic": "x", "y": "z"}}
    )
    source = source.replace(agents=extras.agents, inputs=extras.inputs)
    source = edits.move(source, {"b": (100, 50), "d": (400, 70)})
    plan, ids = edits.paste(plan_of(b=""), edits.copy(source, "bd"), at=(0, 200))
    assert shape(plan.tasks) == {"b": set(), "b-2": set(), "d": {"b-2"}}
    assert [edits.position(plan, own) for own in ids] == [(0, 200), (300, 220)]
    assert ([agent.name for agent in plan.agents], plan.inputs) == (["writer"], {"topic": "x"})


def test_a_duplicate_has_the_same_inputs_and_feeds_nothing():
    plan, [new] = edits.duplicate(DIAMOND, "b")
    assert shape(plan.tasks) == shape(DIAMOND.tasks) | {new: {"a"}}


def test_tidying_forgets_places_but_not_what_is_collapsed():
    plan, group = grouping.group(DIAMOND, "bc")
    tidy = edits.tidy(edits.move(edits.collapse(plan, [group]), {"a": (1, 1), group: (2, 2)}))
    assert tidy == edits.collapse(plan, [group])


def test_a_difference_names_what_was_added_removed_and_changed():
    after = edits.update(plan_of(a="", b="a", e="b", d="e"), "a", description="More")
    found = edits.difference(DIAMOND, after)
    names = [[t.id for t in tasks] for tasks in (found.added, found.removed, found.changed)]
    assert names == [["e"], ["c"], ["a"]]
    assert found.added_edges == {("b", "e"), ("e", "d")}
    assert found.removed_edges == {("a", "c"), ("b", "d"), ("c", "d")}
    assert shape(found.both.tasks)["d"] == {"b", "c", "e"}
    assert not edits.difference(DIAMOND, DIAMOND)
