"""What a small model writes is fitted into a file, and the rest stays as it was."""

import pytest

from windag_desktop.agents.worker.guided import arithmetic, settings, syntax
from windag_desktop.agents.worker.guided.splicing import splice
from windag_desktop.errors import Refusal

CODE = '''import os


def first(n):
    # Why it is so.
    total = n + 1
    return total


def second(n):
    return n + 1


"""Notes."""
'''
SERVICES = "".join(f"{name}:\n  image: {name}\n  level: info\n  port: 80\n" for name in "abc")


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        (CODE, "def second(n):\n    return n - 1", CODE.replace("return n + 1", "return n - 1")),
        (
            CODE,
            "def first(n):\n    total = n * 2\n    return total",
            CODE.replace("= n + 1", "= n * 2"),
        ),
        (CODE, CODE.replace("os", "re"), CODE.replace("os", "re")),
        (CODE, "total = n + 2", CODE.replace("= n + 1", "= n + 2")),
        (
            CODE,
            "def second(n):\n    return n + 1\n\n\ndef third():\n    pass",
            CODE.replace('"""N', 'def third():\n    pass\n\n\n"""N'),
        ),
        (
            SERVICES,
            "b:\n  image: b\n  level: debug",
            SERVICES.replace("b\n  level: info", "b\n  level: debug"),
        ),
    ],
)
def test_a_part_goes_in_its_place(old, new, result):
    assert splice(old, new) == result


def test_a_part_that_could_go_in_several_places_is_refused():
    with pytest.raises(Refusal, match="unclear"):
        splice(SERVICES, "level: debug")


@pytest.mark.parametrize(
    ("text", "name", "value", "before", "after"),
    [
        ("[a]\nx = 1\n[b]\nx = 1 # why\n", "b.x", "2", "1 #", "2 #"),
        ("a:\n  x: 1\nb:\n  c:\n    x: 'on'\n", "b.c.x", "off", "'on'", "'off'"),
        ("jobs:\n- name: a\n  n: 1\n- name: b\n  n: 2\n", "jobs.b.n", "3", "2", "3"),
        ('{\n "a": {\n  "url": "x:1",\n  "on": true\n }\n}', "a.url", 'y"z', '"x:1"', r'"y\"z"'),
        (
            '[\n {\n  "name": "a",\n  "n": 1\n },\n {\n  "name": "b",\n  "n": 2\n }\n]',
            "b.n",
            "3",
            "2",
            "3",
        ),
        ("debug = True\n", "debug", "false", "True", "False"),
    ],
)
def test_one_setting_changes_alone(text, name, value, before, after):
    (setting,) = (each for each in settings.settings_in(text) if each.name == name)
    assert settings.with_value(text, setting, value) == text.replace(before, after)


@pytest.mark.parametrize(
    ("path", "text", "broken"),
    [
        ("a.py", "def f(:", True),
        ("a.py", "def f():\n    return ceil(1)", True),
        ("a.py", "import os\ndef f(x):\n    return [os.sep + y for y in x], len(__file__)", False),
        ("a.json", "{,}", True),
        ("a.yaml", "a: [", True),
        ("a.txt", "{,}", False),
    ],
)
def test_a_broken_file_is_noticed(path, text, broken):
    assert bool(syntax.fault_in(path, text)) is broken


def test_arithmetic_divides_exactly_and_takes_nothing_else():
    assert (arithmetic.evaluate("7 / 2"), arithmetic.evaluate("1--1")) == (3.5, 2)
    for formula in ("1 / 0", "1 /* 2", "9 ** 9", "random()"):
        with pytest.raises(Refusal):
            arithmetic.evaluate(formula)
