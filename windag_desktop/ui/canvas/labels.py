"""Names the cards of a graph that is seen from afar, in words of one size."""

from collections.abc import Iterator
from itertools import islice

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QRegion

from windag_desktop.ui.canvas import drawing
from windag_desktop.ui.canvas.scene import Scene
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.theme import Look

_MOST = 60
_HEIGHT, _ICON, _GAP = 16, 20, 4
_WIDTHS = (260, 130)
_NOTABLE, _PLAIN = (11, 600), (11, 400)


def paint(painter: QPainter, scene: Scene, view: QRectF) -> None:
    """What needs attention is named first. In a small plan the rest is too, where there is room."""
    to_view, cards = painter.worldTransform(), scene.diagram.cards.values()
    in_view = ((c, look) for c, look in scene.notable() if view.intersects(to_view.mapRect(c.rect)))
    notable = dict(islice(in_view, _MOST))
    all_named = [card for card in cards if not card.is_frame] if len(cards) <= _MOST else []
    covered, labelled = QRegion(), QRegion()
    for card in all_named:
        covered += to_view.mapRect(card.rect).toRect()
    painter.save()
    painter.resetTransform()
    for card in dict.fromkeys([*notable, *all_named]):
        at, look, text = to_view.mapRect(card.rect), notable.get(card), scene.face(card).title
        text = f"LOW · {text}" if look and look.word == "LOW" else text
        places = [rect for rect in _places(at, text, bool(look)) if view.contains(rect)]
        free = [rect for rect in places if not labelled.intersects(rect.toRect())]
        place = next((rect for rect in free if not covered.intersects(rect.toRect())), None)
        if look:  # It is marked at least, even over other cards.
            mark = QRectF(at.center() - QPointF(8, 8), at.center() + QPointF(8, 8))
            _paint_notable(painter, place := place or next(iter(free), mark), text, look)
        elif place:
            painter.fillRect(place, theme.colour("canvas", 0.8))
            drawing.write(
                painter, text, place.x(), place.center().y(), place.width(), _PLAIN, "muted"
            )
        if place:
            labelled += place.toRect()
    painter.restore()


def _places(card: QRectF, text: str, is_notable: bool) -> Iterator[QRectF]:
    """To the left of a card, to its right, above it and below it."""
    for widest in _WIDTHS:
        width = drawing.width_of(text, _NOTABLE if is_notable else _PLAIN, widest) + 1
        width += _ICON + 8 if is_notable else 0
        level = card.center().y() - _HEIGHT / 2
        yield QRectF(card.left() - _GAP - width, level, width, _HEIGHT)
        yield QRectF(card.right() + _GAP, level, width, _HEIGHT)
        for top in (card.top() - _GAP - _HEIGHT, card.bottom() + _GAP):
            yield QRectF(card.left(), top, width, _HEIGHT)


def _paint_notable(painter: QPainter, rect: QRectF, text: str, look: Look) -> None:
    painter.setPen(drawing.pen(look.tone))
    painter.setBrush(drawing.ink(look.tone, 0.18))
    painter.drawRoundedRect(rect, _HEIGHT / 2, _HEIGHT / 2)
    middle = rect.center().y()
    theme.draw_icon(
        painter, look.icon, QRectF(rect.x() + 3, middle - 5, 10, 10), drawing.ink(look.tone)
    )
    if (room := rect.width() - _ICON - 8) > 0:
        drawing.write(painter, text, rect.x() + _ICON - 2, middle, room, _NOTABLE, "text")
