"""The results of tasks that do no work of their own: parents and gates."""

import json
from collections.abc import Iterable
from contextlib import suppress

from windag_desktop.engine import events as ev
from windag_desktop.engine.branching import tests_of
from windag_desktop.engine.enums import Confidence, Origin
from windag_desktop.engine.rows import row_of
from windag_desktop.engine.state import Node
from windag_desktop.plan.task_types import TaskType


def passed_on(gate: Node) -> str:
    """What came in to a gate: its one input as it is, or several under their titles."""
    inputs = reviewed(gate)
    if len(inputs) == 1:
        return output(inputs[0])
    return "\n\n".join(f"## {node.title}\n\n{output(node)}" for node in inputs)


def reviewed(gate: Node) -> list[Node]:
    inputs = gate.inputs
    return [node for node in inputs if node.parent is gate.parent] or inputs


def gathered(parent: Node) -> ev.Result:
    """A map's items as a JSON array; any other parent's final children, in plan order."""
    finals = _products(parent) if parent.task.repeat else parent.finals
    results = [child.result for child in finals if child.result]
    if parent.task.type is TaskType.MAP:
        values = [_item_value(child) for child in finals if not child.passed_over]
        text = json.dumps(values, ensure_ascii=False)
    else:
        text = "\n\n".join(filter(None, map(_summary, finals)))
    return ev.Result(
        text,
        _lowest(result.confidence for result in results if not _overruled(result)),
        checked=bool(results) and all(result.checked for result in results),
        replan="\n".join(dict.fromkeys(n for child in parent.children if (n := _replan(child)))),
        doubt=next((result.doubt for result in results if is_doubtful(result)), ""),
        reused=bool(results) and all(result.reused for result in results),
    )


def _products(loop: Node) -> list[Node]:
    """A loop gives the work that its last round tested, and not the verdict on that work."""
    found: dict[Node, None] = {}
    for final in loop.finals:
        tester = final.dependencies[0] if final.origin is Origin.INSERTED else final
        tested = [need for need in tester.dependencies if need.result] if tests_of(tester) else []
        found.update(dict.fromkeys(tested or [final]))
    return list(found)


def output(node: Node) -> str:
    return node.result.output if node.result else ""


def is_doubtful(result: ev.Result) -> bool:
    return result.confidence is Confidence.LOW and not result.checked


def _summary(node: Node) -> str:
    """A map that has saved its table says so, in place of its JSON."""
    if (
        node.result
        and node.task.type is TaskType.MAP
        and node.task.save_as
        and not is_partial(node)
    ):
        count = sum(not item.passed_over for item in node.children)
        return f"Saved {count:,} {'row' if count == 1 else 'rows'} to {node.task.save_as}."
    return output(node)


def is_partial(parent: Node) -> bool:
    """Whether a trial has left items out. What it made must not take the place of the whole."""
    return any(
        n.family and (n.family.left_out or n.family.untaken)
        for n in (parent, *parent.descendants())
    )


def _replan(node: Node) -> str:
    return node.result.replan if node.result else ""


def _overruled(result: ev.Result) -> bool:
    return result.confidence is Confidence.LOW and result.checked


def _lowest(ratings: Iterable[Confidence | None]) -> Confidence | None:
    given = set(ratings)
    return next((rating for rating in Confidence if rating in given), None)


def _item_value(item: Node) -> object:
    if item.parent and item.parent.written.steps:
        return row_of(item)
    if item.result is None:
        return None
    if item.task.output_schema is not None:
        with suppress(ValueError):  # A person may have corrected it into prose.
            return json.loads(item.result.output)
    return item.result.output
