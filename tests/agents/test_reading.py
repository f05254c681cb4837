"""What is ambiguous in an answer is refused, and never guessed."""

import pytest

from windag_desktop.agents.answers import find_json, read_list
from windag_desktop.agents.status_lines import read_answer
from windag_desktop.errors import Refusal


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ('["a", "b"]\n\nNotes:\n- Sorted by name', ["a", "b"]),
        ('Here: {"cities": ["a", "b"]}', ["a", "b"]),
        ("1. a\n2. b\n\nFor example:\n```python\nname = sys.argv[1]\n```", ["a", "b"]),
        ("**1. a**\n- rainy\n- coastal\n\n**2. b**\n- capital", ["a", "b"]),
        ("## 1. a\nIt rains.\n\n## 2. b\n- capital", ["a", "b"]),
        ("1. a\n- rainy\n2. b\n- capital", ["a", "b"]),
        ("- a [1]\n  - rainy\n- b", ["a [1]", "b"]),
        ("1、北京\n2、上海", ["北京", "上海"]),
        ("  • a\n  • b", ["a", "b"]),
        ("[]", []),
    ],
)
def test_a_list_is_read_as_a_person_would(text, items):
    assert read_list(text) == items


@pytest.mark.parametrize(
    "text", ["They are the largest [1].", "Good:\n- a\n\nBad:\n- b", "1. a\n2. b\n\nOr:\n\n1. c"]
)
def test_what_is_not_clearly_one_list_is_refused(text):
    with pytest.raises(Refusal):
        read_list(text)


def test_json_in_a_fence_goes_before_an_example_in_a_remark():
    assert find_json('```json\n{"n": 4}\n```\nAn empty one would give {"n": 0}.') == {"n": 4}


@pytest.mark.parametrize(
    "text", ['{"n": 1}\n{"n": 2}', '{"n": NaN}', '{"n": 1e999}', 'A {"n": 1} or {"n": 2}']
)
def test_several_values_and_numbers_that_are_none_are_refused(text):
    with pytest.raises(Refusal):
        find_json(text)


@pytest.mark.parametrize(
    "text",
    ["❌ TASK_FAILED: gone", "无法读取。TASK_FAILED：gone", "TASK_FAILED because it is gone"],
)
def test_a_declared_failure_is_one_however_it_is_put(text):
    closing = read_answer(f"{text}\nCONFIDENCE: HIGH")
    assert (closing.status, closing.reason[-4:]) == ("failed", "gone")


def test_the_answers_own_remark_on_confidence_stays_in_it():
    text = "Wine A: oak\nConfidence: medium - the sample was corked"
    assert read_answer(text).output == text
