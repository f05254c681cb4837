"""Follows a document, and paints any part of it.

Cards are plain values, not QGraphicsItems: a plan of thousands then costs little to build, can be
arranged on another thread, and is painted from afar in a few calls.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from PySide6.QtCore import QEasingCurve, QLineF, QObject, QPointF, QRectF, QVariantAnimation, Signal
from PySide6.QtGui import QBrush, QPainter, QPen, QRegion

from windag_desktop.app.wording import counted, line
from windag_desktop.engine.enums import BROKEN, DONE, SETTLED, Confidence, RunStatus, Status
from windag_desktop.engine.state import Node
from windag_desktop.plan.editing.edits import Difference
from windag_desktop.ui.canvas import card_content, card_painter, drawing
from windag_desktop.ui.canvas.arrangement import arrange
from windag_desktop.ui.canvas.card_content import CardContent
from windag_desktop.ui.canvas.diagram import Card, Diagram, Ordering, Wire
from windag_desktop.ui.canvas.measures import (
    CARD_WIDTH,
    FAR,
    GAP_FOR_A_CONDITION,
    GAP_X,
    GAP_Y,
    NEAR,
)
from windag_desktop.ui.canvas.step_counts import StepCounts
from windag_desktop.ui.document import Document
from windag_desktop.ui.qt.background import Latest
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.theme import Look

_MOST_SLIDING = 150
_MOST_TOUCHED = 60
"""Repainting more cards than this one by one costs more than repainting all."""
_MOST_CURVES = 600
_OVERHANG = 8
_URGENCY = ("amber", "red", "blue")
_LOW = theme.CONFIDENCE[Confidence.LOW]


class Scene(QObject):
    """Lays out a document's plan, follows its run, and paints any part of it."""

    arranged = Signal(bool)
    """There is a new diagram; True if it is of another plan altogether."""
    rearranging = Signal()
    """`diagram` is about to be another."""
    recoloured = Signal()
    outdated: "Signal[Any]" = Signal(object)
    """This rectangle must be painted again, or with None everything."""

    def __init__(self, document: Document, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.document = document
        self.diagram = Diagram()
        self.proposal: Difference | None = None
        self._proposed: dict[str, Look] = {}
        self._streams: dict[str, str] = {}
        self._stale: frozenset[str] = frozenset()
        self._faces: dict[str, CardContent] = {}
        self._steps = StepCounts()
        self._notable: list[tuple[Card, Look]] | None = None
        self._switched, self._shown_paused = True, False
        self._arranging = Latest(self, self._adopt)
        self._slides: list[tuple[Card, QRectF, float]] = []
        self._sliding_wires: list[Wire] = []
        self._animation = QVariantAnimation(self, startValue=0.0, endValue=1.0, duration=240)
        self._animation.setEasingCurve(QEasingCurve.Type.OutCubic)
        self._animation.valueChanged.connect(self._slide)
        document.switched.connect(self._forget)
        document.changed.connect(self._follow)
        document.refreshed.connect(self._refresh)
        document.problems_changed.connect(self.redraw_all)
        theme.current.changed.connect(self.redraw_all)
        self._follow()

    # Following the document.

    def set_stream(self, task_id: str, text: str) -> None:
        self._streams[task_id] = line(text[-160:])
        self._touch([task_id])

    def set_stale(self, ids: Iterable[str]) -> None:
        self._stale = frozenset(ids)
        self.redraw_all()

    def preview(self, proposal: Difference | None) -> None:
        self.proposal, self._proposed = proposal, {}
        if proposal is not None:
            self._proposed |= {task.id: card_content.ADDED for task in proposal.added}
            self._proposed |= {task.id: card_content.CHANGED for task in proposal.changed}
            self._proposed |= {task.id: card_content.REMOVED for task in proposal.removed}
        self._follow()

    def settle(self) -> None:
        """Bring every card to where the document has it, now."""
        self._arranging.finish()
        self.stop_sliding()

    def stop_sliding(self) -> None:
        if self._slides:
            self._animation.stop()
            self._slide(1.0)

    @property
    def settled(self) -> bool:
        return not (self._arranging.busy or self._slides)

    @property
    def _paused(self) -> bool:
        return bool(self.document.run and self.document.run.status is RunStatus.PAUSED)

    def _forget(self) -> None:
        self._switched, self._steps = True, StepCounts()
        self.proposal, self._proposed, self._streams, self._stale = None, {}, {}, frozenset()

    def _follow(self) -> None:
        plan = self.document.plan if self.proposal is None else self.proposal.both
        self._arranging.start(partial(arrange, plan, self.diagram), len(self.document.tasks))

    def _adopt(self, diagram: Diagram) -> None:
        self.rearranging.emit()
        old, self.diagram = self.diagram.cards, diagram
        kept = sum(own in old for own in diagram.cards)
        another = self._switched and 2 * kept <= max(len(old), len(diagram.cards))
        self._switched = False
        self._animation.stop()
        self._slides = [] if another else _slides(old, diagram)
        if self._slides:
            self._sliding_wires = diagram.attached(card for card, _, _ in self._slides)
            self._slide(0.0)
            self._animation.start()
        self.redraw_all()
        self.arranged.emit(another)

    def _slide(self, part: float) -> None:
        for card, start, opacity in self._slides:
            pairs = zip(_edges(start), _edges(card.home), strict=True)
            card.rect = card.home if part == 1 else QRectF(*(a + (b - a) * part for a, b in pairs))
            card.opacity = opacity + (1 - opacity) * part
        for wire in self._sliding_wires:
            wire.follow()
        if part == 1:
            self._slides, self._sliding_wires = [], []
            self.recoloured.emit()
        self.outdated.emit(None)

    def _refresh(self, nodes: Sequence[Node]) -> None:
        if self._paused != self._shown_paused:
            self._shown_paused = self._paused
            self.redraw_all()
        if not nodes:
            return
        self._notable = None
        self._steps.follow(nodes)
        for node in nodes:
            if not node.active:
                self._streams.pop(node.id, None)
        if len(nodes) > _MOST_TOUCHED:
            self.redraw_all()
            return
        ids = {
            each.drawn_id
            for node in nodes
            for each in (*node.lineage(), *node.dependents[:_MOST_TOUCHED])
        }
        if self._touch(ids):
            changed = {node.id for node in nodes}
            wires = (wire.bounds for wire in self.diagram.wires if wire.source.id in changed)
            orderings = (
                o.bounds for o in self.diagram.orderings if {o.first.id, o.second.id} & ids
            )
            self.redraw([*wires, *orderings])
        self.recoloured.emit()

    def _touch(self, ids: Iterable[str]) -> bool:
        """Repaint cards whose faces may differ, and say whether any is on the canvas."""
        cards = [card for own in ids if (card := self.diagram.cards.get(own))]
        for card in cards:
            self._faces.pop(card.id, None)
        self.redraw([card.rect for card in cards])
        return bool(cards)

    def redraw(self, rects: Sequence[QRectF]) -> None:
        if len(rects) > _MOST_TOUCHED:
            self.outdated.emit(None)
            return
        above = GAP_Y if self.diagram.conditional else _OVERHANG
        for rect in rects:
            self.outdated.emit(rect.adjusted(-_OVERHANG, -above, _OVERHANG, _OVERHANG))

    def redraw_all(self) -> None:
        self._faces.clear()
        self._notable = None
        self.outdated.emit(None)
        self.recoloured.emit()

    # What things look like.

    def face(self, card: Card) -> CardContent:
        if card.id not in self._faces:
            self._faces[card.id] = self._make_face(card)
        return self._faces[card.id]

    def _make_face(self, card: Card) -> CardContent:
        first = self.diagram.cards.get(self.diagram.waits_for.get(card.id, ""))
        after = first.task.title if first and not self._is_over(first) else ""
        if node := self.document.node(card.id):
            face = card_content.face_in(self.document, node, self._streams.get(card.id, ""), after)
        elif counts := self._steps.of(card.id):
            face = card_content.step_face(card.task, counts)
        else:
            face = card_content.planned_face(card.task, after)
        if look := self._proposed.get(card.id):
            return replace(face, pill=look, tint=look.tone, dimmed=look is card_content.REMOVED)
        if problems := self.document.problems.get(card.id):
            state = Look("red", "warning-circle-fill", counted(len(problems), "problem"))
            detail = line(problems[0])
            return replace(face, state=state, tint="red", who="", detail=detail, detail_tone="red")
        return replace(face, pill=card_content.STALE) if card.id in self._stale else face

    def describe(self, card: Card) -> str:
        """In words, for a tooltip or a screen reader."""
        problems = self.document.problems.get(card.id, [])
        return "\n".join(dict.fromkeys([*str(self.face(card)).split("\n"), *problems]))

    def _is_over(self, card: Card) -> bool:
        node = self.document.node(card.id)
        return node is not None and node.status in SETTLED

    def notable(self) -> list[tuple[Card, Look]]:
        """The cards that wait, have failed, are LOW or run, in that order, with their looks."""
        if self._notable is None:
            run, cards = self.document.run, self.diagram.cards.values()
            looks = ((c, self._notable_look(c)) for c in cards if not c.is_frame) if run else ()
            found = [(card, look) for card, look in looks if look]
            self._notable = sorted(found, key=lambda each: _URGENCY.index(each[1].tone))
        return self._notable

    def _notable_look(self, card: Card) -> Look | None:
        node = self.document.node(card.id)
        if node and node.result:
            return _LOW if node.result.confidence is Confidence.LOW else None
        if node and node.status not in (Status.RUNNING, Status.WAITING, Status.FAILED):
            return None
        face = self.face(card)
        return face.state if face.tint in _URGENCY else None

    def by_tint(self, cards: Iterable[Card]) -> dict[str, list[QRectF]]:
        """Cards' rectangles by their colour, found without making their faces."""
        run, problems, rects = self.document.run, self.document.problems, defaultdict(list)
        paused = self._paused
        for card in cards:
            if card.is_frame:
                continue
            if card.id in self._proposed:
                tone = self._proposed[card.id].tone
            elif run and (node := run.nodes.get(card.id)):
                tone = card_content.tint(node, paused=paused)
            elif run:
                tone = self.face(card).tint
            else:
                tone = "red" if card.id in problems else "amber" if card.id in self._stale else ""
            rects[tone or "faint"].append(card.rect)
        return rects

    def _by_tone(self, wires: list[Wire]) -> dict[str, list[Wire]]:
        run, proposal = self.document.run, self.proposal
        if run is None and proposal is None:
            return {"wire": wires}
        found: dict[str, list[Wire]] = {"wire": [], "red": [], "green": []}
        for wire in wires:
            if proposal is not None:
                good, bad = wire.edge in proposal.added_edges, wire.edge in proposal.removed_edges
            else:
                node = run.nodes.get(wire.source.id) if run else None
                status = node.status if node and not node.replaced else None
                good, bad = status in DONE, status in BROKEN
            found["green" if good else "red" if bad else "wire"].append(wire)
        return found

    def orderings(self) -> list[Ordering]:
        """The ordering edges that still hold a task up."""
        pairs = self.diagram.orderings
        return [o for o in pairs if not (self._is_over(o.first) or self._is_over(o.second))]

    def ordering_at(self, point: QPointF) -> Ordering | None:
        near = (each for each in self.orderings() if each.bounds.contains(point))
        labels = ((o, drawing.pill_rect(_explanation(o), o.label)) for o in near)
        return next((o for o, rect in labels if rect.adjusted(-16, -4, 4, 4).contains(point)), None)

    # Painting.

    def paint(self, painter: QPainter, area: QRectF, zoom: float) -> None:
        area = area.adjusted(-_OVERHANG, -_OVERHANG, _OVERHANG, _OVERHANG)
        cards, wires = list(self.diagram.cards.values()), self.diagram.wires
        if not area.contains(self.diagram.bounds):
            cards = [card for card in cards if area.intersects(card.rect)]
            wires = [wire for wire in wires if area.intersects(wire.bounds)]
        if zoom < FAR:
            self._paint_far(painter, cards, wires, zoom)
            return
        if (exposed := painter.clipRegion()).rectCount() > 1:
            cards = [card for card in cards if _shows(exposed, card.rect)]
            wires = [wire for wire in wires if _shows(exposed, wire.bounds)]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        frames = [card for card in cards if card.is_frame]
        for card in frames:
            card_painter.frame(painter, card, self.face(card))
        painter.setOpacity(1)
        self._paint_wires(painter, wires, zoom)
        orderings = [each for each in self.orderings() if area.intersects(each.bounds)]
        for ordering in orderings:
            painter.strokePath(ordering.path, drawing.pen("amber", 1.4, dashed=True))
        for card in frames:
            drawing.port(painter, card.inlet)
            drawing.port(painter, card.outlet)
        printer = card_painter.CardPainter(painter, brief=zoom < NEAR)
        for card in cards:
            if not card.is_frame:
                printer.card(card, self.face(card))
        painter.setOpacity(1)
        for ordering in orderings:
            text = _explanation(ordering)
            drawing.pill(painter, text, drawing.pill_rect(text, ordering.label), "amber")
        for card in self.diagram.conditional:
            text, rect = self._condition(card)
            if area.intersects(rect):
                drawing.pill(painter, text, rect, "blue")

    def _condition(self, card: Card) -> tuple[str, QRectF]:
        """Its words: on the wire that it tests, or above the card where that has no room."""
        tasks = self.document.tasks
        titles = ((c, tasks[c.task].title if c.task in tasks else "") for c in card.task.when)
        text = line("if " + " and ".join(c.describe(title) for c, title in titles))
        tested = {condition.task for condition in card.task.when}
        for wire in (w for w in self.diagram.wires if w.target is card and w.source.id in tested):
            if wire.line.dx() >= GAP_FOR_A_CONDITION - GAP_X:
                room = min(wire.line.dx(), GAP_X + GAP_FOR_A_CONDITION) - 28
                rect = drawing.pill_rect(text, QPointF(), room)
                way = 1 - (room / 2 + 14) / wire.line.dx()
                rect.moveCenter(
                    wire.path.pointAtPercent(wire.path.percentAtLength(way * wire.path.length()))
                )
                return text, rect
        return text, drawing.pill_rect(text, card.rect.topLeft() + QPointF(0, -14), CARD_WIDTH)

    def _paint_wires(self, painter: QPainter, wires: list[Wire], zoom: float) -> None:
        # Qt draws a hairline many times faster than a wider line, which a thicket does not need.
        most = _MOST_CURVES // 10 if zoom < NEAR else _MOST_CURVES
        width = 0 if len(self.diagram.wires) > most else max(1.5, 1 / zoom)
        painter.setBrush(QBrush())
        for tone, some in self._by_tone(wires).items():
            pen = drawing.pen(tone, width, dashed=tone == "red")
            pen.setColor(drawing.ink(tone, 0.6 if zoom < FAR else 1, "canvas"))
            painter.setPen(pen)
            for wire in some:
                painter.drawPath(wire.path)

    def _paint_far(
        self, painter: QPainter, cards: list[Card], wires: list[Wire], zoom: float
    ) -> None:
        few = len(self.diagram.wires) <= _MOST_CURVES
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, few)
        painter.setPen(drawing.pen("outline", 0))
        painter.setBrush(theme.colour("faint", 0.08))
        painter.drawRects([card.rect for card in cards if card.is_frame])
        if few:
            self._paint_wires(painter, wires, zoom)
        else:
            for tone, some in self._by_tone(wires).items():
                lines: list[QLineF] = [wire.line for wire in some]
                painter.setPen(QPen(drawing.ink(tone, 0.4, "canvas"), 0))
                painter.drawLines(lines)
        drawing.flat(painter, self.by_tint(cards), rounded=few)


def _shows(region: QRegion, rect: QRectF) -> bool:
    return region.intersects(rect.toRect().adjusted(-_OVERHANG, -_OVERHANG, _OVERHANG, _OVERHANG))


def _explanation(ordering: Ordering) -> str:
    first, *more = ordering.conflict.files
    name = first if "*" in first else PurePosixPath(first).name
    return line(f"both write {name}" + (f" +{len(more)}" if more else ""))


def _edges(rect: QRectF) -> tuple[float, float, float, float]:
    return rect.x(), rect.y(), rect.width(), rect.height()


def _slides(old: dict[str, Card], new: Diagram) -> list[tuple[Card, QRectF, float]]:
    """Each card that has moved or is new, with where and how faintly it starts."""
    slides: list[tuple[Card, QRectF, float]] = []
    for card in new.cards.values():
        was = old.get(card.id)
        if was is None:
            slides.append((card, card.home.translated(-32, 0), 0.0))
        elif was.rect != card.home or was.opacity < 1:
            slides.append((card, was.rect, was.opacity))
        if len(slides) > _MOST_SLIDING:
            return []
    return slides
