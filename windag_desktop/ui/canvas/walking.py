"""Which card an arrow key leads to."""

from PySide6.QtCore import QPointF

from windag_desktop.ui.canvas.diagram import Card, Diagram


def neighbour(diagram: Diagram, card: Card, way: QPointF) -> Card | None:
    """Left and right follow a wire if there is one. Otherwise it is the nearest card that way."""
    wired = []
    if way.x() > 0:
        wired = [wire.target for wire in diagram.wires if wire.source is card]
    elif way.x() < 0:
        wired = [wire.source for wire in diagram.wires if wire.target is card]

    def ahead(other: Card) -> float:
        return QPointF.dotProduct(other.rect.topLeft() - card.rect.topLeft(), way)

    def distance(other: Card) -> float:
        aside = (other.rect.topLeft() - card.rect.topLeft() - way * ahead(other)).manhattanLength()
        return abs(ahead(other)) + 3 * aside

    candidates = wired or [other for other in diagram.cards.values() if ahead(other) > 1]
    return min(candidates, key=distance, default=None)
