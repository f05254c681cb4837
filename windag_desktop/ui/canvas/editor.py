"""The edits that the canvas makes to its document, with the places that go with them."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from itertools import pairwise
from operator import call
from typing import Any

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QGuiApplication

from windag_desktop.app.wording import counted
from windag_desktop.errors import Refusal
from windag_desktop.plan.editing import edits, grouping
from windag_desktop.plan.editing.outline import TOP, Edge, Outline, Point
from windag_desktop.plan.model import Plan
from windag_desktop.plan.task_types import TaskType
from windag_desktop.ui.canvas.arrangement import arrange, free_corner, pinned, union
from windag_desktop.ui.canvas.diagram import Card
from windag_desktop.ui.canvas.measures import GRID
from windag_desktop.ui.canvas.scene import Scene
from windag_desktop.ui.qt.background import Latest

Callback = Callable[[], object]

_CHARACTERS_PER_TASK = 200


def snapped(point: QPointF) -> QPointF:
    return QPointF(round(point.x() / GRID) * GRID, round(point.y() / GRID) * GRID)


class Editor:
    """Makes the canvas's edits to its document, and places what they add."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._document = scene, scene.document
        self.clipboard: Latest[Callback] = Latest(scene, call)
        """Copies and pastes. Large ones take effect a moment later."""

    @property
    def can_edit(self) -> bool:
        return not self._document.read_only and self._scene.proposal is None

    @property
    def chosen(self) -> list[Card]:
        """The selected cards, without those inside another that is selected."""
        cards, ids = self._scene.diagram.cards, set(self._document.selection)

        def inside(card: Card) -> bool:
            return card.parent != TOP and (card.parent in ids or inside(cards[card.parent]))

        found = (cards.get(own) for own in self._document.selection)
        return [card for card in found if card and not inside(card)]

    def holder_at(self, point: QPointF, *, is_aimed: bool = False) -> str:
        """The parent that a task put here would have. One that `is_aimed` enters a closed card."""
        card = self._scene.diagram.card_at(point)
        if card is None:
            return TOP
        is_empty = "tasks" in card.task.facts.fields and not card.task.tasks
        can_hold = card.task.type is TaskType.GROUP or (is_empty and not self._document.run)
        return card.id if card.is_frame or (is_aimed and can_hold) else card.parent

    def _edit(self, label: str, change: Callable[[Plan], Plan]) -> bool:
        if self._scene.proposal is not None:
            self._document.refused.emit("Accept or discard the proposed changes first.")
            return False
        return self._document.edit(label, change)

    def _insert(self, label: str, change: Callable[[Plan], tuple[Plan, list[str]]]) -> bool:
        """Make an edit that gives tasks to select."""
        ids: list[str] = []

        def note_ids(plan: Plan) -> Plan:
            plan, ids[:] = change(plan)
            return plan

        if done := self._edit(label, note_ids):
            self._document.select(ids)
        return done

    def _spot(self, plan: Plan, parent: str, corner: QPointF) -> tuple[Plan, Point]:
        """The plan with a parent's children held still, and a point among them."""
        diagram = self._scene.diagram
        if parent and parent not in diagram.cards:
            raise Refusal("The group that this was meant for is no longer there.")
        x, y = (corner - diagram.origin(parent)).x(), (corner - diagram.origin(parent)).y()
        return pinned(plan, diagram, [parent]), (max(x, 0), max(y, 0)) if parent else (x, y)

    def _by_hand(self, plan: Plan, parent: str) -> bool:
        return any(edits.position(plan, card.id) for card in self._scene.diagram.children(parent))

    # Tasks.

    def add(
        self, fields: Mapping[str, Any], parent: str, corner: QPointF, after: str, before: str
    ) -> bool:
        """Add a task, wired `after` one task or `before` another if they are given."""

        def change(plan: Plan) -> tuple[Plan, list[str]]:
            plan, point = self._spot(plan, parent, corner)
            plan, new = edits.add(plan, edits.make_task(fields), parent, point)
            if parent and not self._scene.diagram.cards[parent].is_frame:
                plan = edits.collapse(plan, [parent], False)
            plan = edits.connect(plan, after, new) if after else plan
            return edits.connect(plan, new, before) if before else plan, [new]

        return self._insert("Add task", change)

    def rename(self, task_id: str, title: str) -> bool:
        return self.update("Rename", task_id, {"title": title})

    def update(self, label: str, task_id: str, fields: Mapping[str, Any]) -> bool:
        return self._edit(label, lambda plan: edits.update(plan, task_id, **fields))

    def delete(self) -> None:
        ids = self._document.selection
        self._edit(f"Delete {counted(len(ids), 'task')}", partial(edits.remove, ids=ids))

    def move(self, corners: Mapping[str, QPointF], into: str | None = None) -> bool:
        """Put cards at these corners, and `into` another parent if one is given."""
        diagram = self._scene.diagram
        parents = {diagram.cards[own].parent for own in corners}

        def change(plan: Plan) -> Plan:
            if into is None:
                return pinned(plan, diagram, parents, corners)
            return pinned(
                grouping.reparent(plan, corners, into), diagram, [*parents, into], corners
            )

        return self._edit("Move", change)

    def nudge(self, by: QPointF) -> None:
        self._scene.settle()
        self.move({card.id: card.home.topLeft() + by for card in self.chosen})

    def tidy(self) -> None:
        self._edit("Tidy", edits.tidy)

    # Wires.

    def rewire(self, old: Edge | None, new: Edge | None) -> bool:
        label = "Disconnect" if new is None else "Connect"
        return self._edit(label, partial(rewired, old=old, new=new))

    def connect(self) -> None:
        """Chain the selected tasks in the order in which they were selected."""
        ids = self._document.selection
        edges = pairwise(ids)
        self._edit("Connect", lambda plan: reduce(lambda p, e: edits.connect(p, *e), edges, plan))

    def disconnect(self) -> None:
        """Remove the wires among the selected tasks, or all those of a single one."""
        ids = set(self._document.selection)
        edges = [
            w.edge for w in self._scene.diagram.wires if len(ids & {*w.edge}) == min(len(ids), 2)
        ]
        self._edit("Disconnect", lambda plan: edits.disconnect(plan, *edges))

    # Groups.

    def group(self) -> None:
        self._enclose("Group", lambda plan: grouping.group(plan, self._document.selection))

    def loop(self, first: str, last: str) -> None:
        self._enclose("Loop", lambda plan: grouping.loop(plan, first, last))

    def _enclose(self, label: str, enclose: Callable[[Plan], tuple[Plan, str]]) -> None:
        def change(plan: Plan) -> tuple[Plan, list[str]]:
            grouped, new = enclose(plan)
            if self._by_hand(plan, Outline(grouped).parents[new]):
                grouped = pinned(grouped, self._scene.diagram, [new], {})
            return grouped, [new]

        self._insert(label, change)

    def ungroup(self) -> None:
        groups = [card for card in self.chosen if card.task.type is TaskType.GROUP]

        def change(plan: Plan) -> tuple[Plan, list[str]]:
            by_hand = {card.parent for card in groups if self._by_hand(plan, card.parent)}
            plan = reduce(grouping.ungroup, (card.id for card in groups), plan)
            if by_hand:
                plan = pinned(plan, self._scene.diagram, by_hand, {})
            return plan, [task.id for card in groups for task in card.task.tasks]

        self._insert("Ungroup", change)

    def fold(self, cards: Iterable[Card]) -> None:
        """Collapse the cards if any is open, and otherwise expand them."""
        parents = [card for card in cards if card.task.tasks]
        close = any(card.is_frame for card in parents)
        ids = [card.id for card in parents]
        self._edit("Collapse" if close else "Expand", lambda p: edits.collapse(p, ids, close))

    # Copies.

    def copy(self) -> None:
        from windag_desktop.plan.formats.files import (
            dump_plan,  # Its parsers would delay the launch.
        )

        self.clipboard.finish()
        plan, ids = self._document.plan, self._document.selection
        as_drawn = {card.id: (card.home.x(), card.home.y()) for card in self.chosen}

        def job() -> Callback:
            text = dump_plan(edits.copy(edits.move(plan, as_drawn), ids))
            return lambda: QGuiApplication.clipboard().setText(text)

        self.clipboard.start(job, len(ids))

    def cut(self) -> None:
        self.copy()
        self.delete()

    def paste(self, corner: QPointF) -> None:
        self.clipboard.finish()
        before, parent = self._document.plan, self.holder_at(corner)
        text = QGuiApplication.clipboard().text()

        def if_unchanged(pasted: tuple[Plan, list[str]], plan: Plan) -> tuple[Plan, list[str]]:
            if plan is not before:
                raise Refusal("The plan changed while the tasks were being pasted. Paste again.")
            return pasted

        def job() -> Callback:
            try:
                plan, point = self._spot(before, parent, snapped(corner))
                pasted = edits.paste(plan, _placed_tasks(text), parent, point)
            except Refusal as refusal:
                return partial(self._document.refused.emit, str(refusal))
            return partial(self._insert, "Paste", partial(if_unchanged, pasted))

        self.clipboard.start(job, len(text) // _CHARACTERS_PER_TASK)

    def duplicate(self) -> None:
        cards, diagram = self.chosen, self._scene.diagram
        if not cards:
            return
        parent, whole = cards[0].parent, union(card.home for card in cards)
        corner = free_corner(QRectF(whole), (card.home for card in diagram.children(parent)))

        def change(plan: Plan) -> tuple[Plan, list[str]]:
            plan, point = self._spot(plan, parent, corner)
            return edits.duplicate(plan, (card.id for card in cards), point)

        self._insert("Duplicate", change)


def _placed_tasks(text: str) -> Plan:
    from windag_desktop.plan.formats.files import parse_text

    try:
        piece = parse_text(text)
    except Refusal as refusal:
        raise Refusal(f"The clipboard does not hold tasks. {refusal}") from None
    if all(edits.position(piece, task.id) for task in piece.tasks):
        return piece
    return pinned(piece, arrange(piece), [TOP])


def rewired(plan: Plan, old: Edge | None, new: Edge | None) -> Plan:
    if old == new:
        return plan
    plan = edits.disconnect(plan, old) if old else plan
    return edits.connect(plan, *new) if new else plan
