import pytest

from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import parse_plan, plan_from
from windag_desktop.plan.validation import problems


def task(title, *needs, **fields):
    return {"title": title, "dependsOn": needs, **fields}


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([], "has no tasks"),
        ([task("A", "A")], "cycle: A → A"),
        ([task("A", "C"), task("B", "A"), task("C", "B"), task("D", "C")], "A → B → C → A"),
        ([task("Research"), task("B", "Reserch")], 'Task "B": .*Did you mean "Research"'),
        ([task("A"), task("G", tasks=[task("B", "A")])], "not a task beside it"),
        ([task("G", logic="or", tasks=[task("A"), task("B", "A")])], "cannot depend on each other"),
        ([task("G", type="group")], "needs at least one task"),
        ([task("G", type="gate", tasks=[task("A")])], "only a group"),
        ([task("M", type="map")], "a map needs items"),
        ([task("M", type="phase", over=[])], "only a map"),
        ([task("C", type="command", command=" ")], "needs a command"),
        ([task("C", type="atomic", command="ls")], "only a map task or a command task"),
        ([task("S", outputSchema={"type": "text"})], "not a JSON Schema"),
        ([task("S", outputSchema={"$schema": []})], "not a JSON Schema"),
    ],
)
def test_a_plan_that_cannot_run_is_refused_with_the_cause(tasks, message):
    with pytest.raises(Refusal, match=message):
        plan_from(tasks)


def test_an_assignee_must_be_on_the_team_if_there_is_one():
    tasks = [task("A", assignee="writter"), task("B", assignee="WRITER")]
    assert list(problems(parse_plan(tasks))) == []
    (problem,) = problems(parse_plan({"tasks": tasks, "agents": [{"name": "writer"}]}))
    assert problem.task.title == "A"
    assert 'Did you mean "writer"?' in problem.message


def test_two_agents_cannot_share_a_name():
    with pytest.raises(Refusal, match="Two agents"):
        plan_from({"tasks": [task("A")], "agents": [{"name": "a"}, {"name": "A"}]})


def test_a_refusal_names_only_the_first_few_problems():
    with pytest.raises(Refusal) as refusal:
        plan_from([task(str(number), "gone") for number in range(50)])
    assert len(str(refusal.value).splitlines()) == 5
