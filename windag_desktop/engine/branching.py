"""Judges conditions against a run: whether a task is passed over, and whether a loop is done."""

from windag_desktop.engine.state import Node, RunState, is_map
from windag_desktop.errors import Refusal
from windag_desktop.plan.conditions import Condition, field_of, parsed
from windag_desktop.plan.inputs import FIELD, ITEM, fields_used


def reason_to_pass_over(state: RunState, node: Node) -> str:
    """Nothing if the task is to run. Raises Refusal if a condition cannot be judged."""
    if node.dependencies and all(need.passed_over for need in node.dependencies):
        return "what comes before it was skipped"
    for condition in node.task.when:
        if not (condition.item and is_map(node)) and not holds(state, node, condition):
            return f"only when {describe(state, condition)}"
    return ""


def check_fields(node: Node) -> None:
    """Raises Refusal if the task names a field that its item lacks."""
    for name in fields_used(node.written) if ITEM in node.values else ():
        if name not in node.values:
            try:
                field_of(parsed(node.values[ITEM]), name.removeprefix(FIELD))
            except Refusal as refusal:
                raise Refusal(f"Its item cannot fill in {{{{{name}}}}}. {refusal}") from None


def holds(state: RunState, node: Node, condition: Condition) -> bool:
    """A test of a task that was skipped does not hold."""
    try:
        if condition.input:
            values = node.values if condition.input in node.values else state.root.values
            return condition.holds(field_of(dict(values), condition.input))
        if condition.item:
            item = node.item.values[ITEM] if node.item else ""
            whole = condition.item == ITEM and not item.startswith("{")
            return condition.holds(item if whole else field_of(parsed(item), condition.item))
        tested = state.nodes.get(condition.task or "")
        if tested is None or tested.result is None:
            return False
        output = tested.result.output
        return condition.holds(
            field_of(parsed(output), condition.field) if condition.field else output
        )
    except Refusal as refusal:
        subject = _title(state, condition) or condition.input
        of = f'"{subject}"' if subject else "the item"
        raise Refusal(f"Its condition cannot be tested on {of}. {refusal}") from None


def describe(state: RunState, condition: Condition) -> str:
    return condition.describe(_title(state, condition))


def tests_of(node: Node) -> list[Condition]:
    """The conditions that read this task's output."""
    repeat = node.parent.task.repeat if node.parent else None
    around = [c for dependent in node.dependents for c in dependent.task.when]
    return [c for c in (*around, *(repeat.until if repeat else ())) if c.task == node.id]


def _title(state: RunState, condition: Condition) -> str:
    tested = state.nodes.get(condition.task) if condition.task else None
    return tested.title if tested else ""
