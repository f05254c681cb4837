"""What a drag does, from the press to the release. Escape cancels any of them."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath

from windag_desktop.app.wording import line
from windag_desktop.errors import Refusal
from windag_desktop.plan.editing.grouping import between, loop, reparent
from windag_desktop.plan.editing.outline import TOP, Edge
from windag_desktop.plan.task_types import TaskType
from windag_desktop.ui.canvas import drawing
from windag_desktop.ui.canvas.arrangement import union
from windag_desktop.ui.canvas.diagram import Card, Diagram, Wire, curve
from windag_desktop.ui.canvas.editable_view import EditableView
from windag_desktop.ui.canvas.editor import rewired, snapped
from windag_desktop.ui.canvas.measures import CARD_HEIGHT, CARD_WIDTH, GAP_X
from windag_desktop.ui.widgets import theme


class Gesture:
    """One drag, in scene coordinates. A press that never becomes a drag ends in `click`."""

    cursor = Qt.CursorShape.ArrowCursor
    hint = ""
    """What letting go would do, or why it would do nothing."""
    refused = False

    def __init__(self, canvas: EditableView, start: QPointF) -> None:
        self.canvas, self.start, self.point = canvas, start, start

    def drag(self, point: QPointF) -> None:
        self.point = point

    def drop(self) -> None:
        pass

    def click(self) -> None:
        pass

    def cancel(self) -> None:
        pass

    def paint(self, painter: QPainter) -> None:
        if self.hint:
            drawing.hint(painter, line(self.hint), self.point, "red" if self.refused else "accent")


class Pan(Gesture):
    cursor = Qt.CursorShape.ClosedHandCursor

    def drag(self, point: QPointF) -> None:
        self.canvas.pan(((point - self.start) * self.canvas.zoom).toPoint())


class Box(Gesture):
    """Selects the cards that it touches, and the frames that it surrounds."""

    def __init__(self, canvas: EditableView, start: QPointF, *, adding: bool) -> None:
        super().__init__(canvas, start)
        self._before = canvas.document.selection
        self._kept = self._before if adding else ()

    def drag(self, point: QPointF) -> None:
        super().drag(point)
        box = QRectF(self.start, point).normalized()
        cards = self.canvas.picture.diagram.cards.values()
        hit = (c.id for c in cards if (box.contains if c.is_frame else box.intersects)(c.rect))
        self.canvas.document.select((*self._kept, *hit))

    def click(self) -> None:
        if not self._kept:
            self.canvas.select_wire(None)

    def cancel(self) -> None:
        self.canvas.document.select(self._before)

    def paint(self, painter: QPainter) -> None:
        painter.setPen(drawing.pen("accent", 0))
        painter.setBrush(theme.colour("accent", 0.1))
        painter.drawRect(QRectF(self.start, self.point).normalized())


class Move(Gesture):
    """Moves the selection, and into or out of a group if it is dropped across its edge."""

    cursor = Qt.CursorShape.ClosedHandCursor

    def __init__(self, canvas: EditableView, start: QPointF, card: Card, *, adding: bool) -> None:
        super().__init__(canvas, start)
        self._card, self._adding = card, adding
        self._into: str | None = None
        self._by = QPointF()
        self._diagram: Diagram | None = None
        self._cards: list[Card] = []
        self._wires: list[Wire] = []
        selection = canvas.document.selection
        self._was_selected = card.id in selection
        if not self._was_selected:
            canvas.document.select((*selection, card.id) if adding else [card.id])

    def click(self) -> None:
        document, own = self.canvas.document, self._card.id
        if not self._adding:
            document.select([own])
            # One that waits for its description is clicked in order to give it one.
            if document.waits(own) and not ((node := document.node(own)) and node.held):
                self.canvas.activated.emit(own)
        elif self._was_selected:
            document.select(other for other in document.selection if other != own)

    def drag(self, point: QPointF) -> None:
        super().drag(point)
        chosen = self.canvas.editor.chosen
        # A run may lay the card out elsewhere during the drag; it stays under the pointer.
        held = self.canvas.picture.diagram.cards.get(self._card.id, self._card)
        self._shift(snapped(point - self.start) + self._card.home.topLeft() - held.home.topLeft())
        into = self._holder(chosen) if self.canvas.editor.can_edit else None
        if into != self._into:
            self._into, self.hint, self.refused = into, "", False
            if into is not None:
                self._explain(chosen, into)

    def _shift(self, by: QPointF) -> None:
        scene = self.canvas.picture
        if scene.diagram is not self._diagram:
            self._diagram = scene.diagram
            self._cards = scene.diagram.with_contents(c.id for c in self.canvas.editor.chosen)
            self._wires = scene.diagram.attached(self._cards)
        elif by == self._by:
            return
        before = self._covered()
        for card in self._cards:
            card.rect = card.home.translated(by)
        for wire in self._wires:
            wire.follow()
        self._by = by
        scene.redraw([before | self._covered()])

    def _covered(self) -> QRectF:
        orderings = self.canvas.picture.diagram.orderings
        ends = set(self._cards)
        tied = (each.bounds for each in orderings if each.first in ends or each.second in ends)
        return union((*(c.rect for c in self._cards), *(w.bounds for w in self._wires), *tied))

    def _holder(self, chosen: list[Card]) -> str | None:
        """The parent that the cards would have, if that is another."""
        diagram = self.canvas.picture.diagram
        if len(parents := {card.parent for card in chosen}) != 1:
            return None
        parent, found = parents.pop(), TOP
        if parent and not self._holds_drawn_tasks(diagram.cards[parent]):
            return None
        moving = set(self._cards)
        for card in diagram.cards.values():
            if self._holds_drawn_tasks(card) and card.is_frame == bool(card.task.tasks):
                # A short way past its own frame's edge, a card stretches the frame.
                slack = GAP_X if card.id == parent else 0
                reach = card.home.adjusted(-slack, -slack, slack, slack)
                if card not in moving and reach.contains(self.point):
                    found = card.id
        return None if found == parent else found

    def _holds_drawn_tasks(self, card: Card) -> bool:
        """A group does, and so does a map until its items take the place of its steps."""
        node = self.canvas.document.node(card.id)
        is_listed = card.task.type is TaskType.MAP and node and node.family
        return "tasks" in card.task.facts.fields and not is_listed

    def _explain(self, chosen: list[Card], into: str) -> None:
        document = self.canvas.document
        try:
            reparent(document.plan, (card.id for card in chosen), into)
        except Refusal as refusal:
            self.hint, self.refused = str(refusal), True
        else:
            title = document.tasks[into or chosen[0].parent].title
            self.hint = f"Move {'into' if into else 'out of'} {title}"

    def drop(self) -> None:
        editor, plan = self.canvas.editor, self.canvas.document.plan
        if not self._by.isNull():
            editor.move({c.id: c.home.topLeft() + self._by for c in editor.chosen}, self._into)
        if self.canvas.document.plan is plan:
            self.cancel()

    def cancel(self) -> None:
        self._shift(QPointF())

    def paint(self, painter: QPainter) -> None:
        if holder := self.canvas.picture.diagram.cards.get(self._into or TOP):
            drawing.ring(painter, holder.rect, "red" if self.refused else "green", self.canvas.zoom)
        super().paint(painter)


class Connect(Gesture):
    """Draws a wire from a port, or carries the loose end of one that is there."""

    cursor = Qt.CursorShape.CrossCursor

    def __init__(
        self,
        canvas: EditableView,
        start: QPointF,
        card: Card,
        forwards: bool,
        old: Wire | None = None,
    ) -> None:
        super().__init__(canvas, start)
        self._card, self._forwards, self._old = card, forwards, old.edge if old else None
        self._old_path = old.path if old else QPainterPath()
        self._other: Card | None = None

    @classmethod
    def of_wire(cls, canvas: EditableView, start: QPointF, wire: Wire) -> "Connect":
        """The end that is nearer to the press comes loose."""
        to_tail, to_head = (QLineF(start, end).length() for end in (wire.line.p1(), wire.line.p2()))
        head = to_head <= to_tail
        return cls(canvas, start, wire.source if head else wire.target, head, wire)

    @property
    def _edge(self) -> Edge | None:
        if self._other is None:
            return None
        own, other = self._card.id, self._other.id
        return (own, other) if self._forwards else (other, own)

    @property
    def _goes_back(self) -> bool:
        """Whether a new wire ends at a task that its start comes after."""
        if self._old or not (edge := self._edge) or edge[0] == edge[1]:
            return False
        return bool(between(self.canvas.document.plan, edge[1], edge[0]))

    def _card_at(self, point: QPointF) -> Card | None:
        """A card inside a frame stands for the frame, if that is what the wire can reach."""
        diagram = self.canvas.picture.diagram
        found = card = diagram.card_at(point, 10)
        while card and card.parent != self._card.parent:
            card = diagram.cards.get(card.parent)
        return card or (None if found and found.id == self._card.parent else found)

    def drag(self, point: QPointF) -> None:
        super().drag(point)
        other = self._card_at(point)
        if other is self._other and self.hint:
            return
        self._other, self.refused = other, False
        if other is None:
            self.hint = "Let go to remove this wire" if self._old else "Let go to add a task"
        elif other.id == self._card.id:
            self.hint = ""
        else:
            first, second = (self._card, other) if self._forwards else (other, self._card)
            try:
                if self._goes_back:
                    loop(self.canvas.document.plan, second.id, first.id)
                    self.hint = f"Repeat from {second.task.title} until {first.task.title} says ok"
                else:
                    rewired(self.canvas.document.plan, self._old, self._edge)
                    self.hint = f"{second.task.title} runs after {first.task.title}"
            except Refusal as refusal:
                self.hint, self.refused = str(refusal), True

    def drop(self) -> None:
        if self._other is None and not self._old:
            corner = self.point - QPointF(0 if self._forwards else CARD_WIDTH, CARD_HEIGHT / 2)
            self.canvas.add_beside(self._card, self._forwards, corner)
        elif self._edge and self._goes_back:
            self.canvas.editor.loop(*reversed(self._edge))
        elif self._other is None or self._other.id != self._card.id:
            self.canvas.editor.rewire(self._old, self._edge)

    def click(self) -> None:
        if self._old:
            self.canvas.select_wire(self._old)
        else:
            self.canvas.add_beside(self._card, self._forwards)

    def paint(self, painter: QPainter) -> None:
        painter.strokePath(self._old_path, drawing.pen("canvas", 2.5, dashed=True))  # Fades it.
        tone, loose = "red" if self.refused else "accent", self.point
        if self._other and self._other.id != self._card.id:
            drawing.ring(painter, self._other.rect, tone, self.canvas.zoom)
            loose = self._other.inlet if self._forwards else self._other.outlet
        ends = (self._card.outlet, loose) if self._forwards else (loose, self._card.inlet)
        painter.strokePath(curve(*ends), drawing.pen(tone, 2, dashed=self.refused))
        for end in ends:
            drawing.port(painter, end, tone)
        super().paint(painter)
