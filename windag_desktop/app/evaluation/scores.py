"""What an evaluation has come to, and whether a difference is more than noise."""

import math
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from windag_desktop.app.wording import counted, joined
from windag_desktop.runtime import figures

_CHANCE = 0.05


class Cell(BaseModel):
    """One case, as one arm did it."""

    run_id: str
    right: bool | None = None
    """None until it has been graded."""
    why: str = ""
    completed: bool = False
    doubted: bool = False
    """A task was LOW, and nothing checked it."""
    answer: str = ""
    tokens: int = 0
    cost: float | None = None
    seconds: float = 0.0
    graded_by: str = ""
    """A digest of the expectation that it was held to."""


@dataclass
class Arm:
    """One way of doing the cases."""

    name: str
    cells: list[Cell | None] = field(default_factory=list)
    """One for each case."""

    @property
    def graded(self) -> list[Cell]:
        return [cell for cell in self.cells if cell and cell.right is not None]

    @property
    def right(self) -> int:
        return sum(bool(cell.right) for cell in self.graded)

    @property
    def of(self) -> int:
        return len(self.graded)

    @property
    def wrong_but_completed(self) -> int:
        return sum(cell.completed and not cell.right for cell in self.graded)

    @property
    def tokens(self) -> int:
        return sum(cell.tokens for cell in self.graded)

    @property
    def cost(self) -> float | None:
        costs = [cell.cost for cell in self.graded if cell.tokens]
        return None if None in costs else sum(filter(None, costs))

    @property
    def seconds(self) -> float:
        return round(sum(cell.seconds for cell in self.graded), 3)

    def __str__(self) -> str:
        return joined(
            f"{self.right:,} of {self.of:,} right",
            f"{self.wrong_but_completed:,} wrong but completed",
            *(f"{self.tokens:,} tokens", figures.cost(self.cost), figures.duration(self.seconds)),
        )


@dataclass
class Scores:
    cases: list[str]
    arms: list[Arm]
    unfinished: str = ""
    """Why some cases have not been graded."""

    @property
    def p_value(self) -> float | None:
        """How often two equally good arms would differ this much: McNemar's exact test."""
        if len(self.arms) < 2 or not all(arm.of for arm in self.arms):
            return None
        won, lost = self._disagreements()
        tail = sum(math.comb(won + lost, n) for n in range(min(won, lost) + 1))
        return min(2 * tail / (1 << (won + lost)), 1.0)

    @property
    def verdict(self) -> str:
        if (p := self.p_value) is None:
            return ""
        (won, lost), (first, second) = self._disagreements(), (arm.name for arm in self.arms)
        if not (won or lost):
            return "Both got the same cases right."
        meaning = "is more than noise" if p < _CHANCE else "could be chance"
        figure = "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
        return (
            f"Only {first} got {counted(won, 'case')} right, and only {second} got {lost:,}. "
            f"That {meaning} ({figure})."
        )

    def as_json(self) -> dict[str, Any]:
        def cases(arm: Arm) -> list[dict[str, Any]]:
            return [
                {"name": name, "right": c and c.right, "runId": c and c.run_id, "why": c and c.why}
                for name, c in zip(self.cases, arm.cells, strict=True)
            ]

        arms = [
            {"name": arm.name, "right": arm.right, "of": arm.of}
            | {"wrongButCompleted": arm.wrong_but_completed, "tokens": arm.tokens}
            | {"cost": arm.cost, "seconds": arm.seconds, "cases": cases(arm)}
            for arm in self.arms
        ]
        return {"arms": arms, "pValue": self.p_value, "unfinished": self.unfinished or None}

    def _disagreements(self) -> tuple[int, int]:
        pairs = zip(*(arm.cells for arm in self.arms), strict=True)
        marks = [(one.right, other.right) for one, other in pairs if one and other]
        return marks.count((True, False)), marks.count((False, True))
