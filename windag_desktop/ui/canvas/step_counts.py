"""Counts how the items of a map stand at each of its steps."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from windag_desktop.engine.enums import Origin, Status
from windag_desktop.engine.state import Node


class StepCounts:
    """It follows the tasks that change, so a map's size costs nothing from frame to frame."""

    def __init__(self) -> None:
        self._counts: dict[str, Counter[Status]] = defaultdict(Counter)
        self._counted: dict[str, tuple[Counter[Status], Status]] = {}

    def of(self, step_id: str) -> Counter[Status]:
        return +self._counts.get(step_id, Counter())

    def follow(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if known := self._counted.pop(node.id, None):
                known[0][known[1]] -= 1
            if node.replaced or node.origin is not Origin.ITEM:
                continue
            if known or (node.item is not node):
                counts = known[0] if known else self._counts[node.drawn_id]
                counts[node.status] += 1
                self._counted[node.id] = counts, node.status
