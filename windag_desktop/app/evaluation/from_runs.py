"""Makes a case of what a run came to, which a person has found right."""

from pydantic import JsonValue

from windag_desktop.agents.goals import headline
from windag_desktop.app.evaluation.cases import Case, Expect
from windag_desktop.engine import rows
from windag_desktop.engine.enums import Mode
from windag_desktop.engine.state import Node, RunState, is_gate
from windag_desktop.errors import Refusal
from windag_desktop.plan.conditions import as_text, parsed
from windag_desktop.plan.inputs import ITEM
from windag_desktop.runtime.options import Options

_LONGEST_TO_MATCH = 40
"""A longer text is seldom worded the same way twice, so a judge compares it."""


def case_of(state: RunState, node: Node) -> Case:
    """For the run, for one of its tasks or gates, or for the row that a task belongs to."""
    inputs, item = Options.of_run(state).inputs, node.item
    goal = state.goal if state.mode is not Mode.PLAN and not node.parent else ""
    if item and item.parent:
        made = {
            name: value
            for name, value, step in rows.cells_of(item)
            if step and step.result and not is_gate(step)
        }
        made |= _corrections(item)
        name, task = headline(item.title), _planned(item.parent)
        return Case(name=name, inputs=inputs, task=task, item=item.values[ITEM], expect=_of(made))
    if not node.result:
        raise Refusal("Only finished work can become a case.")
    expect, own = _of(parsed(node.result.output)), _planned(node) if node.parent else None
    return Case(name=node.title if own else "", goal=goal, inputs=inputs, task=own, expect=expect)


def _planned(node: Node) -> str:
    """A gate that the run put in stands for the task that it reviewed."""
    node = node.dependencies[0] if is_gate(node) and not node.is_the_plans_own else node
    if not node.is_the_plans_own:
        raise Refusal(f'"{node.title}" is not in the plan. Make a case of the whole run.')
    return node.id


def _corrections(item: Node) -> dict[str, JsonValue]:
    """What a person passed on at a row's gate, as the output of the step that it reviewed."""
    gates = (n for n in item.children if is_gate(n) and n.result and len(n.dependencies) == 1)
    return {
        gate.dependencies[0].written.title: gate.result.output
        for gate in gates
        if gate.result and isinstance(parsed(gate.result.output), str)
    }


def _of(value: JsonValue) -> Expect:
    if not isinstance(value, dict):
        text = as_text(value)
        return Expect(equals=text) if len(text) <= _LONGEST_TO_MATCH else Expect(judge=_like(text))
    if not value:
        raise Refusal("Only finished work can become a case.")
    short = {name: v for name, v in value.items() if len(as_text(v)) <= _LONGEST_TO_MATCH}
    long = "\n".join(f"{name}: {as_text(v)}" for name, v in value.items() if name not in short)
    return Expect(fields=short, judge=_like(long) if long else None)


def _like(text: str) -> str:
    return f"It says the same as this, in any words:\n{text}"
