"""What is painted over the plan: the selection, the port under the cursor, and wave labels."""

from bisect import bisect_left
from collections.abc import Mapping

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QBrush, QPainter

from windag_desktop.ui.canvas import drawing, labels
from windag_desktop.ui.canvas.diagram import Card
from windag_desktop.ui.canvas.editable_view import EditableView
from windag_desktop.ui.canvas.measures import CARD_WIDTH, FAR
from windag_desktop.ui.widgets import theme

_MOST_LIT_WIRES = 60
_READABLE = 0.4
"""Below this zoom, a card's own words are too small."""


def paint(painter: QPainter, canvas: EditableView) -> None:
    diagram, zoom, in_view = canvas.picture.diagram, canvas.zoom, canvas.in_view
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for ids, tone in ((canvas.find_bar.matches, "amber"), (canvas.document.selection, "accent")):
        cards = [c for own in ids if (c := diagram.cards.get(own)) and in_view.intersects(c.rect)]
        _mark(painter, cards, tone, zoom)
    for wire in canvas.lit_wires[:_MOST_LIT_WIRES]:
        painter.strokePath(wire.path, drawing.pen("accent", max(2, 1.2 / zoom)))
    if canvas.hovered_port is not None:
        _plus(painter, canvas.hovered_port)
    if canvas.title_field.is_new:
        painter.strokePath(canvas.coming_wire, drawing.pen("accent", 2))
        _new_card(painter, canvas.title_field.card)
    elif not diagram.cards and canvas.editor.can_edit and not canvas.document.run:
        _invitation(painter, canvas.viewport().rect())
    if zoom < _READABLE:
        labels.paint(painter, canvas.picture, QRectF(canvas.viewport().rect()))
    if zoom * CARD_WIDTH >= 48:
        first = max(bisect_left(diagram.wave_lefts, in_view.left()) - 1, 0)
        last = bisect_left(diagram.wave_lefts, in_view.right())
        lefts = {w: (diagram.wave_lefts[w] - in_view.left()) * zoom for w in range(first, last)}
        painter.save()
        painter.resetTransform()  # They stay at the top of the view, at one size.
        wave_labels(painter, lefts, 22)
        painter.restore()


def _mark(painter: QPainter, cards: list[Card], tone: str, zoom: float) -> None:
    if zoom < FAR and len(cards) > 50:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(drawing.pen(tone, 0))
        painter.setBrush(QBrush())
        painter.drawRects([card.rect for card in cards])
        painter.restore()
        return
    for card in cards:
        drawing.ring(painter, card.rect, tone, zoom)
        if zoom >= FAR:
            drawing.port(painter, card.inlet, tone)
            drawing.port(painter, card.outlet, tone)


def _plus(painter: QPainter, centre: QPointF) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(drawing.ink("primary"))
    painter.drawEllipse(centre, 9, 9)
    glyph = QRectF(centre, centre).adjusted(-6, -6, 6, 6)
    theme.draw_icon(painter, "plus-bold", glyph, drawing.ink("white"))


def _new_card(painter: QPainter, rect: QRectF) -> None:
    drawing.box(painter, rect, "accent")
    for row, text in enumerate(("Enter adds it", "Tab adds it and a next one")):
        drawing.write(
            painter, text, rect.x() + 13, rect.y() + 54 + 19 * row, 180, (11, 400), "muted"
        )


def _invitation(painter: QPainter, view: QRect) -> None:
    painter.save()
    painter.resetTransform()
    painter.setFont(theme.font())
    painter.setPen(drawing.ink("faint"))
    text = "Double-click to add a task, or drag one in from the left"
    painter.drawText(view, Qt.AlignmentFlag.AlignCenter, text)
    painter.restore()


def wave_labels(painter: QPainter, lefts: Mapping[int, float], height: float) -> None:
    for wave, x in lefts.items():
        text = f"WAVE {wave + 1}"
        painter.fillRect(
            drawing.pill_rect(text, QPointF(x - 7, height)), theme.colour("canvas", 0.9)
        )
        drawing.write(painter, text, x, height, 100, (10, 600), "faint")
