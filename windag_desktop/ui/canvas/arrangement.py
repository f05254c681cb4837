"""Turns a plan into a diagram, and a diagram's positions back into a plan's layout.

Siblings are laid out automatically until a person places one of them. That pins the others too, so
that nothing moves under their hand; from then on only newcomers are found a place.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QMarginsF, QPointF, QRectF

from windag_desktop.plan.editing import edits
from windag_desktop.plan.editing.outline import TOP, Outline, Point
from windag_desktop.plan.model import Logic, Plan, Task
from windag_desktop.plan.task_types import TaskType
from windag_desktop.ui.canvas.diagram import INSET, Card, Diagram, Ordering, Wire, curve
from windag_desktop.ui.canvas.measures import (
    CARD_HEIGHT,
    CARD_WIDTH,
    FRAME_HEADER,
    FRAME_MIN_WIDTH,
    FRAME_PADDING,
    GAP_X,
    GAP_Y,
    REACH,
)

if TYPE_CHECKING:
    from windag_desktop.ui.canvas.layers import Lane, Layers

_CLEARANCE = QMarginsF(12, 12, 12, 12)
_MOST_ROUTED, _POINTS_TRIED, _WIRE_GAP = 100, 40, 12
_FEW = 50
"""More newcomers than this are laid out as a block of their own."""


def is_collapsed(plan: Plan, task: Task) -> bool:
    """Unless a person says otherwise, a map shows its steps, and not its many items."""
    place = plan.layout.get(task.id)
    if place and place.collapsed is not None:
        return place.collapsed
    return task.type is TaskType.MAP and (not task.tasks or task.tasks[0].id == f"{task.id}#1")


def arrange(plan: Plan, earlier: Diagram | None = None) -> Diagram:
    """Levels that have the shape that they had in `earlier` are not laid out again."""
    diagram = Diagram()
    if plan.tasks:
        top = _measure(plan, TOP, plan.tasks, diagram, earlier or Diagram())
        _fill(diagram, top, None, QPointF())
        diagram.bounds = top.bounds
        diagram.find_waves(top.layers.waves)
    return diagram


@dataclass(slots=True)
class _Level:
    tasks: Sequence[Task]
    boxes: dict[str, QRectF]
    bounds: QRectF
    layers: "Layers"
    frames: dict[str, "_Level"]
    is_placed_by_hand: bool

    @property
    def frame_size(self) -> tuple[float, float]:
        corner = self.bounds.bottomRight() - self.shift
        width = max(corner.x() + 2 * FRAME_PADDING, FRAME_MIN_WIDTH)
        return width, corner.y() + FRAME_HEADER + FRAME_PADDING

    @property
    def shift(self) -> QPointF:
        """How far the children stick out of the top and the left of their frame."""
        return QPointF(min(self.bounds.left(), 0), min(self.bounds.top(), 0))


def _measure(plan: Plan, parent: str, tasks: Sequence[Task], new: Diagram, old: Diagram) -> _Level:
    from windag_desktop.ui.canvas.layers import layered  # Its libraries would delay the launch.

    frames = {
        task.id: _measure(plan, task.id, task.tasks, new, old)
        for task in tasks
        if task.tasks and not is_collapsed(plan, task)
    }
    sizes = [
        frames[t.id].frame_size if t.id in frames else (CARD_WIDTH, CARD_HEIGHT) for t in tasks
    ]
    shape = [(task.id, task.depends_on, bool(task.when)) for task in tasks], sizes
    known = old.layers.get(parent)
    layers = known[1] if known and known[0] == shape else layered(tasks, sizes)
    new.layers[parent] = shape, layers
    boxes = {t.id: QRectF(*layers.corners[t.id], *s) for t, s in zip(tasks, sizes, strict=True)}
    if points := {t.id: point for t in tasks if (point := edits.position(plan, t.id))}:
        for task_id, point in points.items():
            boxes[task_id].moveTo(*(max(-REACH / 2, min(value, REACH / 2)) for value in point))
        newcomers = [task for task in tasks if task.id not in points]
        _fit_in(sorted(newcomers, key=lambda task: layers.waves[task.id]), boxes)
        for frame in sorted((boxes[own] for own in frames), key=QRectF.left):
            _make_room(frame, [box for box in boxes.values() if box is not frame])
    is_moved = bool(points) and any(
        (b.x(), b.y()) != layers.corners[own] for own, b in boxes.items()
    )
    return _Level(tasks, boxes, union(boxes.values()), layers, frames, is_moved)


def _fit_in(newcomers: Sequence[Task], boxes: dict[str, QRectF]) -> None:
    """Find places among the cards that a person has placed."""
    if not newcomers:
        return
    waiting = {task.id for task in newcomers}
    placed = {own: box for own, box in boxes.items() if own not in waiting}
    below = union(placed.values()).bottomLeft() + QPointF(0, GAP_Y)
    if len(newcomers) > _FEW:
        shift = below - union(boxes[own] for own in waiting).topLeft()
        for own in waiting:
            boxes[own].translate(shift)
        return
    for task in newcomers:
        box = boxes[task.id]
        box.moveTopLeft(below)
        if needs := [placed[need] for need in task.depends_on if need in placed]:
            box.moveCenter(union(needs).center())
            box.moveLeft(union(needs).right() + GAP_X)
        box.moveTopLeft(free_corner(box, placed.values()))
        placed[task.id] = box


def free_corner(wanted: QRectF, taken: Iterable[QRectF]) -> QPointF:
    """The first place, from the one wanted downwards, where a box covers nothing."""
    box = QRectF(wanted)
    for other in sorted(taken, key=QRectF.top):
        if other.intersects(box + _CLEARANCE):
            box.moveTop(other.bottom() + GAP_Y)
    return box.topLeft()


def _make_room(frame: QRectF, others: list[QRectF]) -> None:
    """Slide aside what a frame would cover. The plan keeps their places for when it closes."""
    if any(frame.intersects(box) for box in others):
        beside = frame.left() + CARD_WIDTH
        _push(frame, [box for box in others if box.left() >= beside], QPointF(1, 0), GAP_X)
        _push(frame, [box for box in others if box.top() >= frame.top()], QPointF(0, 1), GAP_Y)
        _push(frame, [box for box in others if box.top() < frame.top()], QPointF(0, -1), GAP_Y)


def _push(frame: QRectF, boxes: list[QRectF], way: QPointF, gap: float) -> None:
    def extent(box: QRectF) -> list[float]:
        return sorted(QPointF.dotProduct(p, way) for p in (box.topLeft(), box.bottomRight()))

    pushers = [frame]
    for box in sorted(boxes, key=extent):
        start = box.topLeft()
        while pusher := next((each for each in pushers if each.intersects(box)), None):
            box.translate(way * (extent(pusher)[1] + gap - extent(box)[0]))
        if box.topLeft() != start:
            pushers.append(box)


def union(boxes: Iterable[QRectF]) -> QRectF:
    whole = QRectF()
    for box in boxes:
        whole = whole.united(box)
    return whole


def _fill(diagram: Diagram, level: _Level, parent: Task | None, origin: QPointF) -> None:
    cards, layers = diagram.cards, level.layers
    for task in level.tasks:
        rect, inner = level.boxes[task.id].translated(origin), level.frames.get(task.id)
        cards[task.id] = Card(task.id, task, parent.id if parent else TOP, rect, rect, bool(inner))
        if task.when:
            diagram.conditional.append(cards[task.id])
        if inner:
            _fill(diagram, inner, task, rect.topLeft() + INSET - inner.shift)
    x, y = origin.x(), origin.y()
    for task in level.tasks:
        for need in task.depends_on:
            if need in level.boxes:
                lanes = layers.lanes.get((need, task.id), ())
                if level.is_placed_by_hand:
                    lanes = _way_round(level.boxes, need, task.id)
                way = [(left + x, right + x, height + y) for left, right, height in lanes]
                diagram.wires.append(Wire(cards[need], cards[task.id], way))
    # Alternatives never run together, and a map's items differ only once they are filled in.
    if not parent or (parent.logic is Logic.AND and parent.type is not TaskType.MAP):
        _add_orderings(diagram, level.tasks)


def _way_round(boxes: Mapping[str, QRectF], source: str, target: str) -> "tuple[Lane, ...]":
    """A level stretch above or below the cards that a wire would otherwise pass behind."""
    a, b = boxes[source], boxes[target]
    others = boxes.values() if len(boxes) <= _MOST_ROUTED else ()
    if not (between := [box for box in others if a.right() < box.left() < box.right() < b.left()]):
        return ()
    path = curve(QPointF(a.right(), a.center().y()), QPointF(b.left(), b.center().y()))
    points = [path.pointAtPercent(n / _POINTS_TRIED) for n in range(_POINTS_TRIED)]
    if not (hit := [box for box in between if any(map(box.contains, points))]):
        return ()
    block, middle = union(hit), (a.center().y() + b.center().y()) / 2
    heights = [y for box in between for y in (box.top() - _WIRE_GAP, box.bottom() + _WIRE_GAP)]
    heights.sort(key=lambda y: abs(y - middle))
    lanes = (QRectF(block.left(), y - 1, block.width(), 2) for y in heights)
    free = next(lane for lane in lanes if not any(map(lane.intersects, between)))
    return ((free.left(), free.right(), free.center().y()),)


def _add_orderings(diagram: Diagram, siblings: Sequence[Task]) -> None:
    from networkx import NetworkXUnfeasible

    from windag_desktop.plan.conflicts import conflicts

    with suppress(NetworkXUnfeasible):  # The cycle is shown as a problem.
        for conflict in conflicts(siblings, nearest_only=True):
            first, second = diagram.cards[conflict.first.id], diagram.cards[conflict.second.id]
            diagram.orderings.append(Ordering(conflict, first, second))
            diagram.waits_for[second.id] = first.id


def pinned(
    plan: Plan, diagram: Diagram, parents: Iterable[str], moved: Mapping[str, QPointF] | None = None
) -> Plan:
    """The plan with these parents' children placed where they are drawn, or were `moved` to.

    Frames shrink or grow around their children, so the levels further out are placed too.
    """
    outline = Outline(plan)
    levels = {TOP, *(own for parent in parents for own in (parent, *outline.ancestors(parent)))}
    corners = {own: card.home.topLeft() for own, card in diagram.cards.items()} | dict(moved or {})
    points: dict[str, Point] = {}
    for parent in sorted(levels, key=lambda own: (not own, -len(outline.ancestors(own)))):
        known = {t.id: corners[t.id] for t in outline.children(parent) if t.id in corners}
        left = top = 0.0
        if parent and known:
            if moved is not None:
                xs, ys = [p.x() for p in known.values()], [p.y() for p in known.values()]
                corners[parent] = QPointF(min(xs), min(ys)) - INSET
            left, top = corners[parent].x() + INSET.x(), corners[parent].y() + INSET.y()
        points |= {own: (point.x() - left, point.y() - top) for own, point in known.items()}
    return edits.move(plan, points)
