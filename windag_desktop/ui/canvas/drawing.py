"""How cards, frames, wires and pills are painted."""

from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetricsF, QPainter, QPen

from windag_desktop.ui import theme
from windag_desktop.ui.canvas.diagram import Card
from windag_desktop.ui.canvas.faces import Face, joined

RADIUS = 10
_MARGIN = 13
_DIMMED = 0.45
_PILL = (10, 600)
_BRIEF = (18, 600)

Style = tuple[int, int]
"""A font's size in pixels, and its weight."""


@lru_cache(maxsize=512)
def _mixed(palette: theme.Palette, base: str, tone: str, amount: float) -> QColor:
    return theme.tint(base, tone, amount)


def ink(tone: str, amount: float = 1.0, on: str = "raised") -> QColor:
    """A tone, or that much of it on another."""
    return _mixed(theme.current.palette, on, tone or on, amount)


def pen(tone: str, width: float = 1.0, *, dashed: bool = False) -> QPen:
    result = QPen(ink(tone), width)
    if dashed:
        result.setDashPattern([3, 2.5])
    return result


@lru_cache(maxsize=4096)
def _fitted(text: str, style: Style, width: float, keep_end: bool) -> tuple[str, QFont, float]:
    font = theme.font(*style)
    metrics = QFontMetricsF(font)
    # Long names and paths tend to differ at their ends.
    mode = Qt.TextElideMode.ElideRight if " " in text else Qt.TextElideMode.ElideMiddle
    shown = metrics.elidedText(text, Qt.TextElideMode.ElideLeft if keep_end else mode, width)
    return shown, font, metrics.horizontalAdvance(shown)


@lru_cache(maxsize=4096)
def _broken(text: str, style: Style, width: float) -> tuple[str, str]:
    """As much as fits on one line, in whole words if possible, and the rest."""
    shown = QFontMetricsF(theme.font(*style)).elidedText(text, Qt.TextElideMode.ElideRight, width)
    if shown == text:
        return text, ""
    first = text[: len(shown)].rpartition(" ")[0] or shown[:-1]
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
) -> float:
    """Draw one line of plain text, shortened to fit, and give its width."""
    shown, font, used = _fitted(text, style, width, keep_end)
    painter.setFont(font)
    painter.setPen(ink(tone))
    painter.drawText(QPointF(x, middle + style[0] * 0.36), shown)
    return used


def pill_rect(text: str, left: QPointF, widest: float = 220, style: Style = _PILL) -> QRectF:
    height = style[0] + 9
    width = _fitted(text, style, widest, False)[2] + 14
    return QRectF(left.x(), left.y() - height / 2, width, height)


def pill(painter: QPainter, text: str, rect: QRectF, tone: str, style: Style = _PILL) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(ink(tone, 0.18))
    painter.drawRoundedRect(rect, rect.height() / 2, rect.height() / 2)
    write(painter, text, rect.x() + 7, rect.center().y(), rect.width() - 13, style, tone)


def _pill_before(
    painter: QPainter, text: str, right: float, middle: float, tone: str, widest: float = 220
) -> float:
    """Draw a pill that ends at `right`, and give where the next thing to its left may end."""
    rect = pill_rect(text, QPointF(right, middle), widest)
    rect.moveRight(right)
    pill(painter, text, rect, tone)
    return rect.left() - 5


def _glyph(
    painter: QPainter, name: str, x: float, middle: float, tone: str, side: int = 14
) -> None:
    theme.draw_icon(painter, name, QRectF(x, middle - side / 2, side, side), ink(tone))


def _badge(painter: QPainter, face: Face, right: float, middle: float) -> float:
    look = face.pill
    return _pill_before(painter, look.word, right, middle, look.tone) if look else right


def _marks(painter: QPainter, face: Face, right: float, middle: float) -> float:
    for mark in face.marks:
        _glyph(painter, mark.icon, right - 15, middle, mark.tone, 15)
        right -= 19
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


def card(painter: QPainter, card: Card, face: Face, *, brief: bool) -> None:
    rect = card.rect
    left, top, right = rect.x() + _MARGIN, rect.y(), rect.right() - _MARGIN + 3
    painter.setOpacity(card.opacity * (_DIMMED if face.dimmed else 1))
    if card.task.tasks:  # A second card peeps out from behind one that holds more.
        box(painter, rect.adjusted(7, 20, -7, 5), face.tint)
    box(painter, rect, face.tint)
    if brief:
        first, rest = _broken(face.title, _BRIEF, right - left)
        write(painter, first, left, top + (22 if rest else 31), right - left, _BRIEF, "text")
        write(painter, rest, left, top + 43, right - left, _BRIEF, "text", keep_end=" " not in rest)
        _glyph(painter, face.state.icon, left, top + 71, face.state.tone, 20)
        write(painter, face.state.word, left + 26, top + 71, 150, (16, 500), face.state.tone)
        return
    indent = 0
    if card.task.tasks:
        _glyph(painter, "caret-right-bold", left - 2, top + 18, "muted", 12)
        indent = 14
    end = _marks(painter, face, right, top + 18)
    write(painter, face.title, left + indent, top + 18, end - left - indent, (13, 600), "text")
    write(painter, face.who, left, top + 36, right - left, (11, 400), "muted")
    if not face.who:  # The detail has both lines.
        for row, text in enumerate(_broken(face.detail, (11, 400), right - left)):
            write(
                painter, text, left, top + 38 + 16 * row, right - left, (11, 400), face.detail_tone
            )
    elif face.progress and face.state.tone != "green":
        _progress(painter, face.progress, QRectF(left, top + 51, right - left - 3, 6))
    else:
        tone, keep_end = face.detail_tone, face.streaming
        write(
            painter, face.detail, left, top + 54, right - left, (11, 400), tone, keep_end=keep_end
        )
    end = _badge(painter, face, right, top + 75)
    _glyph(painter, face.state.icon, left - 1, top + 75, face.state.tone)
    write(
        painter, face.state.word, left + 17, top + 75, end - left - 17, (11, 600), face.state.tone
    )
    port(painter, card.inlet)
    port(painter, card.outlet)


def _progress(painter: QPainter, progress: tuple[int, int, int], rect: QRectF) -> None:
    done, broken, total = progress
    text = joined(f"{done:,} / {total:,}", f"{broken:,} failed" if broken else None)
    used = _fitted(text, (11, 400), rect.width(), False)[2]
    write(painter, text, rect.right() - used, rect.center().y(), rect.width(), (11, 400), "soft")
    painter.setPen(Qt.PenStyle.NoPen)
    for tone, count in (("outline", total), ("red", done + broken), ("green", done)):
        if count and (broken or tone != "red"):
            painter.setBrush(ink(tone))
            width = max((rect.width() - used - 8) * count / total, rect.height())
            painter.drawRoundedRect(QRectF(rect.x(), rect.y(), width, rect.height()), 3, 3)


def frame(painter: QPainter, card: Card, face: Face) -> None:
    rect, tone = card.rect, face.tint or "faint"
    painter.setOpacity(card.opacity * (_DIMMED if face.dimmed else 1))
    painter.setPen(QPen(ink(tone, 0.5, "canvas"), 1))
    painter.setBrush(theme.colour(tone, 0.055))
    painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), RADIUS + 2, RADIUS + 2)
    left, middle = rect.x() + 32, rect.y() + 20
    _glyph(painter, "caret-down-bold", left - 19, middle, "muted", 12)
    end = _marks(painter, face, _badge(painter, face, rect.right() - 12, middle), middle)
    if face.why:
        widest = max(rect.width() - 260, 150)
        end = _pill_before(painter, face.why, end, middle, face.tint or "muted", widest)
    left += write(painter, face.title, left, middle, end - left - 26, (13, 600), "text") + 9
    _glyph(painter, face.state.icon, left, middle, face.state.tone)
    if (
        face.state.word != face.title
        and end - left > 24 + _fitted(face.state.word, (11, 600), 200, False)[2]
    ):
        write(painter, face.state.word, left + 18, middle, 200, (11, 600), face.state.tone)
    if face.detail_tone == "red":
        write(painter, face.detail, rect.x() + 32, middle + 17, rect.width() - 44, (11, 400), "red")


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
