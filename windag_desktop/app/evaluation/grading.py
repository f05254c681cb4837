"""Tells whether an answer is what a case expects."""

import math
import re
from collections.abc import Iterator, Mapping

from windag_desktop.agents.answers import find_json
from windag_desktop.app.evaluation.cases import Case, Expect
from windag_desktop.engine import outputs, rows
from windag_desktop.engine.state import RunState, is_gate
from windag_desktop.errors import Refusal
from windag_desktop.plan.conditions import as_text, field_of, is_same
from windag_desktop.plan.formats.files import plan_from
from windag_desktop.plan.inputs import keep_literal
from windag_desktop.plan.model import Plan
from windag_desktop.records.spelling import quote
from windag_desktop.runtime.result import final_output

_NUMBER = re.compile(
    r"(?:(?<!\w)[-−])?(?<![\d.,])(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<!\w)\.\d+)"
)


def answer_of(state: RunState, case: Case) -> str | None:
    """What a gate holds up counts as its answer. None if the case's task has not run."""
    node = state.nodes.get(case.task or "", state.root)
    if case.item is not None and node.parent and node.children:
        made = {name: value for name, value, step in rows.cells_of(node.children[0]) if step}
        is_one_value = len(made) == 1 and not case.expect.fields
        return as_text(next(iter(made.values())) if is_one_value else made)
    if node.result:
        return node.result.output
    gates = [each for each in state.requests.values() if is_gate(each) and node in each.lineage()]
    if gates:
        return "\n\n".join(map(outputs.passed_on, gates))
    return None if node.parent else final_output(state)


def faults(expect: Expect, answer: str) -> Iterator[str]:
    """What is wrong, as far as the text alone can tell."""
    if expect.equals is not None and _plain(answer) != _plain(expect.equals):
        yield f"It is not {quote(expect.equals)}."
    for text in expect.contains:
        if _plain(text) not in _plain(answer):
            yield f"It does not contain {quote(text)}."
    if expect.number is not None and not any(
        math.isclose(number, expect.number) for number in _numbers(answer)
    ):
        yield f"It does not give {expect.number:.15g}."
    try:
        for name, wanted in expect.fields.items():
            if not is_same(given := field_of(find_json(answer), name), wanted):
                yield f"{name} is {quote(as_text(given))}, and not {quote(as_text(wanted))}."
    except Refusal as refusal:
        yield str(refusal)


def examination(case: Case, answer: str, inputs: Mapping[str, str]) -> Plan | None:
    """A plan that holds the answer to the case's check and judge, as any task would be."""
    asked = {"check": case.expect.check, "verify": case.expect.judge}
    groups = [
        {"title": name, name: value, "tasks": [{"title": f"Answer to {name}", "frozen": answer}]}
        for name, value in asked.items()
        if value
    ]
    if not groups:
        return None
    plan = {"goal": f"Grade {case.name}", "inputs": dict(inputs), "tasks": groups}
    return keep_literal(plan_from(plan | {"settings": {"synthesize": False}}))


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).lstrip('*`"').rstrip('.*`"')


def _numbers(text: str) -> Iterator[float]:
    return (float(found.replace(",", "").replace("−", "-")) for found in _NUMBER.findall(text))
