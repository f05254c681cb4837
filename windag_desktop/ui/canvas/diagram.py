"""A plan's geometry: where its cards and frames are, and the wires between them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainterPath, QPainterPathStroker

from windag_desktop.plan.editing.outline import TOP, Edge
from windag_desktop.plan.model import Task
from windag_desktop.ui.canvas.measures import CARD_HEIGHT, FRAME_HEADER, FRAME_PADDING, GAP_X, GAP_Y

if TYPE_CHECKING:
    from windag_desktop.plan.conflicts import Conflict
    from windag_desktop.ui.canvas.layers import Lane, Layers

INSET = QPointF(FRAME_PADDING, FRAME_HEADER)
"""From a frame's corner to the origin of its children."""


@dataclass(slots=True, eq=False)
class Card:
    """Where one task is drawn: as a card, or as a frame around its children."""

    id: str
    task: Task
    parent: str
    home: QRectF
    """Where the layout has it."""
    rect: QRectF
    """Where it is drawn, which differs while it slides or is dragged."""
    is_frame: bool
    """It is open, with its children's cards inside."""
    opacity: float = 1.0

    @property
    def inlet(self) -> QPointF:
        return QPointF(self.rect.left(), self.rect.center().y())

    @property
    def outlet(self) -> QPointF:
        return QPointF(self.rect.right(), self.rect.center().y())

    @property
    def handle(self) -> QRectF:
        """The part to take hold of: all of a card, and the header of a frame."""
        rect = self.rect
        return QRectF(rect.x(), rect.y(), rect.width(), FRAME_HEADER) if self.is_frame else rect

    @property
    def caret(self) -> QRectF:
        """What collapses or expands it, if it has children."""
        return QRectF(self.rect.x() + 6, self.rect.y() + 5, 24, 28) if self.task.tasks else QRectF()


class Wire:
    """A dependency."""

    __slots__ = ("_lanes", "_path", "bounds", "line", "source", "target")

    def __init__(self, source: Card, target: Card, lanes: "Sequence[Lane]" = ()) -> None:
        self.source, self.target, self._lanes = source, target, lanes
        self.follow()

    @property
    def edge(self) -> Edge:
        return self.source.id, self.target.id

    def follow(self) -> None:
        """Catch up with its cards."""
        self._path: QPainterPath | None = None
        start, end = self.source.outlet, self.target.inlet
        self.line = QLineF(start, end)
        self.bounds = QRectF(start, end).normalized().adjusted(-4, -4, 4, 4)
        if self._lanes or self.line.dx() < GAP_X:
            self.bounds |= self.path.controlPointRect().adjusted(0, -4, 0, 4)

    @property
    def path(self) -> QPainterPath:
        if self._path is None:
            at_home = self.source.rect == self.source.home and self.target.rect == self.target.home
            self._path = curve(self.line.p1(), self.line.p2(), self._lanes if at_home else ())
        return self._path


def curve(start: QPointF, end: QPointF, lanes: "Sequence[Lane]" = ()) -> QPainterPath:
    path = QPainterPath(start)
    if end.x() < start.x() - GAP_X:  # It has to double back: between the cards, or under them.
        apart = abs(end.y() - start.y()) > CARD_HEIGHT + GAP_Y / 2
        y = (start.y() + end.y()) / 2 if apart else max(start.y(), end.y()) + CARD_HEIGHT * 0.75
        path.cubicTo(start.x() + GAP_X, start.y(), start.x() + GAP_X, y, start.x(), y)
        path.lineTo(end.x(), y)
        path.cubicTo(end.x() - GAP_X, y, end.x() - GAP_X, end.y(), end.x(), end.y())
        return path
    for left, right, y in (*lanes, (end.x(), end.x(), end.y())):
        here = path.currentPosition()
        across = left - here.x()
        pull = max(across / 2, min(abs(y - here.y()) / 2, GAP_X - across))
        path.cubicTo(here.x() + pull, here.y(), left - pull, y, left, y)
        path.lineTo(right, y)
    return path


@dataclass(slots=True, eq=False)
class Ordering:
    """Two tasks that take turns because they write the same files."""

    conflict: "Conflict"
    first: Card
    second: Card

    @property
    def label(self) -> QPointF:
        """Where its explanation begins, in the gap beside the task that waits."""
        a, b = self.first.rect, self.second.rect
        y = b.bottom() + GAP_Y / 2 if a.top() > b.bottom() else b.top() - GAP_Y / 2
        return QPointF(b.left() + 38, y)

    @property
    def bounds(self) -> QRectF:
        return (self.first.rect | self.second.rect).adjusted(-48, -GAP_Y, 64, GAP_Y)

    @property
    def path(self) -> QPainterPath:
        a, b = self.first.rect, self.second.rect
        upwards = a.top() > b.bottom()
        start = QPointF(a.left() + 28, a.top() if a.top() >= b.top() else a.bottom())
        end = QPointF(b.left() + 28, b.bottom() if upwards else b.top())
        out = QPointF(0, -GAP_Y / 2 if a.top() >= b.top() else GAP_Y / 2)
        back = QPointF(0, GAP_Y / 2 if upwards else -GAP_Y / 2)
        path = QPainterPath(start)
        if abs(end.y() - start.y()) > 2.5 * GAP_Y:  # Go round the cards between.
            side = b.left() - 16
            path.quadTo(start + out, QPointF(side + 16, (start + out).y()))
            path.quadTo(side, (start + out).y(), side, (start + out * 2).y())
            path.lineTo(side, (end + back * 2).y())
            path.quadTo(side, (end + back).y(), side + 16, (end + back).y())
            path.quadTo(end + back, end)
        else:
            path.cubicTo(start + out, end + back, end)
        return path


@dataclass(slots=True, eq=False)
class Diagram:
    """The cards, frames and wires of a plan, with their places."""

    cards: dict[str, Card] = field(default_factory=dict)
    """Each frame comes before what it holds. Nothing inside a collapsed card is here."""
    wires: list[Wire] = field(default_factory=list)
    conditional: list[Card] = field(default_factory=list)
    """The cards that have a condition above them."""
    orderings: list[Ordering] = field(default_factory=list)
    waits_for: dict[str, str] = field(default_factory=dict)
    """The first task of each ordering, by the second."""
    bounds: QRectF = field(default_factory=QRectF)
    layers: "dict[str, tuple[object, Layers]]" = field(default_factory=dict)
    """By parent: the automatic layout of its children, after what it was made from."""
    wave_lefts: list[float] = field(default_factory=list)
    """Where each wave begins, as long as the waves stand in columns."""

    def card_at(self, point: QPointF, margin: float = 0) -> Card | None:
        """The topmost card, or innermost frame."""
        near = QRectF(point, point).adjusted(
            -margin - 0.1, -margin - 0.1, margin + 0.1, margin + 0.1
        )
        found = [card for card in self.cards.values() if card.rect.intersects(near)]
        return max(reversed(found), key=lambda card: not card.is_frame, default=None)

    def wire_at(self, point: QPointF, reach: float) -> Wire | None:
        stroker = QPainterPathStroker()
        stroker.setWidth(2 * reach)
        spot = QRectF(point, point).adjusted(-reach, -reach, reach, reach)
        near = (w for w in self.wires if w.bounds.intersects(spot) and w.path.intersects(spot))
        return next((w for w in near if stroker.createStroke(w.path).contains(point)), None)

    def children(self, parent: str) -> list[Card]:
        return [card for card in self.cards.values() if card.parent == parent]

    def with_contents(self, ids: Iterable[str]) -> list[Card]:
        """These cards and all that they hold."""
        found = set(ids)
        for card in self.cards.values():
            if card.parent in found:
                found.add(card.id)
        return [card for card in self.cards.values() if card.id in found]

    def attached(self, cards: Iterable[Card]) -> list[Wire]:
        ends = set(cards)
        return [wire for wire in self.wires if wire.source in ends or wire.target in ends]

    def origin(self, parent: str) -> QPointF:
        """What the places of a parent's children are measured from."""
        return self.cards[parent].home.topLeft() + INSET if parent != TOP else QPointF()

    def find_waves(self, waves: dict[str, int]) -> None:
        lefts: list[list[float]] = [[] for _ in range(max(waves.values()) + 1)]
        for task_id, wave in waves.items():
            lefts[wave].append(self.cards[task_id].home.left())
        if len(lefts) > 1 and all(max(a) + 80 < min(b) for a, b in pairwise(lefts)):
            self.wave_lefts = [min(each) for each in lefts]
