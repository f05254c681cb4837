import pytest

from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import parse_plan
from windag_desktop.plan.inputs import fill, fill_task, keep_literal, supply, wanted

PLAN = parse_plan(
    {
        "goal": "Explain {{topic}}",
        "inputs": {"tone": "dry"},
        "tasks": [{"title": "{{item}}", "over": ["{{ topic }}", 1], "command": "cat {{topic}}"}],
    }
)


def test_a_name_is_replaced_once_and_other_braces_are_literal():
    text = '{{a}} {{c}} {"a":{"b":1}} and {'
    assert fill(text, {"a": r"{{b}}\1", "b": "no"}) == r'{{b}}\1 {{c}} {"a":{"b":1}} and {'


def test_values_never_enter_a_command_as_text():
    task = fill_task(PLAN.tasks[0], {"topic": "a; b"})
    assert (task.over, task.command) == (("a; b", 1), "cat {{topic}}")


def test_a_maps_item_is_no_input():
    assert wanted(PLAN) == {"topic": None, "tone": "dry"}


def test_given_values_join_the_defaults():
    assert supply(PLAN, {"topic": ""}).inputs == {"topic": "", "tone": "dry"}


@pytest.mark.parametrize(
    ("given", "message"), [({}, "--input topic=VALUE"), ({"topik": "x"}, 'Did you mean "topic"')]
)
def test_a_missing_or_misspelt_input_is_refused(given, message):
    with pytest.raises(Refusal, match=message):
        supply(PLAN, given)


def test_a_models_braces_stay_as_they_are():
    assert fill(PLAN.goal, supply(keep_literal(PLAN), {}).inputs) == PLAN.goal
