"""Two runs side by side, task by task."""

from dataclasses import dataclass

from windag_desktop.engine import outputs
from windag_desktop.engine.state import Node, RunState
from windag_desktop.runtime.result import final_output


@dataclass(frozen=True, slots=True)
class Pair:
    """A task in each of two runs. One side is None where that run lacks it."""

    title: str
    before: Node | None
    after: Node | None
    outputs: tuple[str, str]

    @property
    def verdict(self) -> str:
        before, after = self.before, self.after
        if not (before and after):
            return "New" if after else "Gone"
        if before.status is not after.status:
            return f"{before.status.capitalize()}, now {after.status}"
        if self.outputs[0] != self.outputs[1]:
            return "Differs"
        return "Reused" if after.result and after.result.reused else "Same"

    @property
    def is_same(self) -> bool:
        return self.verdict in ("Same", "Reused")


def compare(before: RunState, after: RunState) -> list[Pair]:
    """The answer, and then every task. Tasks are matched by title, and failing that by id."""
    left = {node.id: node for node in before.root.descendants()}
    by_title: dict[str, list[Node]] = {}
    for node in reversed(left.values()):
        by_title.setdefault(node.full_title, []).append(node)
    twins: dict[Node, Node | None] = {}
    for node in after.root.descendants():
        namesakes = by_title.get(node.full_title)
        twins[node] = left.pop(namesakes.pop().id) if namesakes else None
    answers = final_output(before), final_output(after)
    pairs = [Pair("The answer", before.root, after.root, answers)]
    for node, twin in twins.items():
        renamed = None if twin or node.item else left.pop(node.id, None)
        pairs.append(_pair(node.full_title, twin or renamed, node))
    return pairs + [_pair(node.full_title, node, None) for node in left.values()]


def _pair(title: str, before: Node | None, after: Node | None) -> Pair:
    return Pair(title, before, after, (_said_by(before), _said_by(after)))


def _said_by(node: Node | None) -> str:
    return "" if node is None else node.failure.error if node.failure else outputs.output(node)
