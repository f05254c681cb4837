"""What the canvas and the lists are painted with: ink, text, pills, ports and rings."""

from functools import cache, lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetricsF, QPainter, QPen, QStaticText

from windag_desktop.ui.widgets import theme

RADIUS = 10
_PILL = (10, 600)

Style = tuple[int, int]
"""A font's size in pixels, and its weight."""


@cache
def ink(tone: str, amount: float = 1.0, on: str = "raised") -> QColor:
    """A tone, or that much of it on another."""
    return theme.tint(on, tone or on, amount)


theme.current.changed.connect(lambda: ink.cache_clear())


def pen(tone: str, width: float = 1.0, *, dashed: bool = False) -> QPen:
    result = QPen(ink(tone), width)
    if dashed:
        result.setDashPattern([3, 2.5])
    return result


@cache
def _type(style: Style) -> tuple[QFont, QFontMetricsF, float]:
    """The font, its metrics, and how far above a line's middle its text begins."""
    metrics = QFontMetricsF(font := theme.font(*style))
    return font, metrics, metrics.ascent() - style[0] * 0.36


@lru_cache(maxsize=4096)
def _fitted(text: str, style: Style, width: float, keep_end: bool) -> QStaticText:
    if not text.isascii() or len(text) * style[0] > width:  # Otherwise it is sure to fit.
        # Long names and paths tend to differ at their ends.
        mode = Qt.TextElideMode.ElideRight if " " in text else Qt.TextElideMode.ElideMiddle
        mode = Qt.TextElideMode.ElideLeft if keep_end else mode
        text = _type(style)[1].elidedText(text, mode, width)
    shaped = QStaticText(text)
    shaped.setTextFormat(Qt.TextFormat.PlainText)
    return shaped


@lru_cache(maxsize=1024)
def width_of(text: str, style: Style, most: float) -> float:
    """As `write` would draw it."""
    return _type(style)[1].horizontalAdvance(_fitted(text, style, most, False).text())


@lru_cache(maxsize=4096)
def broken(text: str, style: Style, width: float) -> tuple[str, str]:
    """As much as fits on one line, in whole words if possible, and the rest."""
    shown = _type(style)[1].elidedText(text, Qt.TextElideMode.ElideRight, width)
    if shown == text:
        return text, ""
    # The ellipsis is about two letters wide, and a broken line has none.
    first = text[: len(shown) + 1].rpartition(" ")[0] or shown[:-1]
    return first, text[len(first) :].strip()


def write(
    painter: QPainter,
    text: str,
    x: float,
    middle: float,
    width: float,
    style: Style,
    tone: str,
    *,
    keep_end: bool = False,
) -> None:
    """Draw one line of plain text, shortened to fit."""
    if text:
        font, _, rise = _type(style)
        painter.setFont(font)
        painter.setPen(ink(tone))
        painter.drawStaticText(QPointF(x, middle - rise), _fitted(text, style, width, keep_end))


def pill_rect(text: str, left: QPointF, widest: float = 220, style: Style = _PILL) -> QRectF:
    height = style[0] + 9
    width = width_of(text, style, widest) + 14
    return QRectF(left.x(), left.y() - height / 2, width, height)


def pill(painter: QPainter, text: str, rect: QRectF, tone: str, style: Style = _PILL) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(ink(tone, 0.18))
    painter.drawRoundedRect(rect, rect.height() / 2, rect.height() / 2)
    write(painter, text, rect.x() + 7, rect.center().y(), rect.width() - 13, style, tone)


def counts(painter: QPainter, text: str, right: float, middle: float) -> float:
    """Draw lines added and removed up to `right`, and give where the next thing may end."""
    for word in reversed(text.split()):
        right -= width_of(word, (12, 400), 100)
        write(painter, word, right, middle, 100, (12, 400), "green" if word[0] == "+" else "red")
        right -= 6
    return right


def port(painter: QPainter, centre: QPointF, tone: str = "wire", radius: float = 4) -> None:
    painter.setPen(pen(tone, 1.3))
    painter.setBrush(ink("canvas"))
    painter.drawEllipse(centre, radius, radius)


def box(painter: QPainter, rect: QRectF, tint: str = "") -> None:
    """A card with nothing on it. What has finished steps back, and what is going on stands out."""
    edge = ink(tint, 0.45 if tint == "green" else 0.95) if tint else ink("outline")
    is_live = tint in ("blue", "amber")
    painter.setPen(QPen(edge, 1.6 if is_live else 1))
    painter.setBrush(ink(tint, 0.14 if is_live else 0.075))
    painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), RADIUS, RADIUS)


def ring(painter: QPainter, rect: QRectF, tone: str, zoom: float) -> None:
    painter.setPen(pen(tone, max(1.6, 1.2 / zoom)))
    painter.setBrush(QBrush())
    painter.drawRoundedRect(rect.adjusted(-3, -3, 3, 3), RADIUS + 3, RADIUS + 3)


def hint(painter: QPainter, text: str, near: QPointF, tone: str) -> None:
    """A remark beside the cursor, the same size at every zoom and always in view."""
    spot = painter.worldTransform().map(near) + QPointF(14, 26)
    room = painter.window().width() - 8
    rect = pill_rect(text, spot, room - 24, (12, 500))
    rect.moveRight(min(rect.right(), room))
    painter.save()
    painter.resetTransform()
    pill(painter, text, rect, tone, (12, 500))
    painter.restore()


def flat(painter: QPainter, rects: dict[str, list[QRectF]], *, rounded: bool) -> None:
    """Cards from afar, by tone."""
    painter.setPen(Qt.PenStyle.NoPen)
    for tone, some in rects.items():
        painter.setBrush(ink(tone))
        if rounded:
            for rect in some:
                painter.drawRoundedRect(rect, 2 * RADIUS, 2 * RADIUS)
        else:
            painter.drawRects(some)
