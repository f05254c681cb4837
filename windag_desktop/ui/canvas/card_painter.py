"""How cards and frames are painted."""

from functools import lru_cache
from math import ceil
from typing import NamedTuple

from PySide6.QtCore import QMarginsF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QPixmap

from windag_desktop.app.wording import joined
from windag_desktop.ui.canvas.card_content import CardContent
from windag_desktop.ui.canvas.diagram import Card
from windag_desktop.ui.canvas.drawing import (
    RADIUS,
    box,
    broken,
    ink,
    pill,
    pill_rect,
    port,
    width_of,
    write,
)
from windag_desktop.ui.canvas.measures import CARD_HEIGHT, CARD_WIDTH
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.theme import Look

_DIMMED = 0.45
_LEFT, _RIGHT = 13, CARD_WIDTH - 10
_WIDTH = _RIGHT - _LEFT
_TOP, _BOTTOM = 16, 77
_MARK = 19
_BRIEF, _TITLE, _STATE, _SMALL = (18, 600), (13, 600), (11, 600), (11, 400)
_CARD = QRectF(0, 0, CARD_WIDTH, CARD_HEIGHT)
_WITH_PORTS = _CARD + QMarginsF(6, 1, 6, 7)


class _Blank(NamedTuple):
    """A card without its own words. Most cards in view share theirs with many others."""

    tint: str
    state: Look
    pill: Look | None
    marks: tuple[Look, ...]
    holds_more: bool
    brief: bool


class CardPainter:
    """Paints cards. On the screen, it stamps each from a picture of its blank."""

    def __init__(self, painter: QPainter, *, brief: bool) -> None:
        self._painter, self._brief = painter, brief
        self._to_pixels = painter.deviceTransform()
        self._from_pixels = self._to_pixels.inverted()[0]
        on_screen = isinstance(painter.device(), QPixmap)
        self._stamps = _stamps(self._to_pixels.m11(), theme.current.palette) if on_screen else None

    def card(self, card: Card, face: CardContent) -> None:
        painter, holds_more = self._painter, bool(card.task.tasks)
        painter.setOpacity(card.opacity * (_DIMMED if face.dimmed else 1))
        blank = _Blank(face.tint, face.state, face.pill, face.marks, holds_more, self._brief)
        corner = self._stamp(blank, card.rect.topLeft())
        x, y = corner.x() + _LEFT, corner.y()
        if self._brief:
            first, rest = broken(face.title, _BRIEF, _WIDTH)
            write(painter, first, x, y + (22 if rest else 31), _WIDTH, _BRIEF, "text")
            write(painter, rest, x, y + 43, _WIDTH, _BRIEF, "text", keep_end=" " not in rest)
            return
        indent, marks = 14 * holds_more, _MARK * len(face.marks)
        width = _WIDTH - indent - marks
        first, rest = broken(face.title, _TITLE, width)
        write(painter, first, x + indent, y + _TOP, width, _TITLE, "text")
        write(painter, rest, x, y + _TOP + 15, _WIDTH, _TITLE, "text", keep_end=" " not in rest)
        upper, lower = (y + 47, y + 61) if rest else (y + 36, y + 54)
        write(painter, face.who, x, upper, _WIDTH, _SMALL, "muted")
        tone = face.detail_tone
        if not face.who:  # The detail has both lines.
            for middle, text in zip(
                (upper, lower), broken(face.detail, _SMALL, _WIDTH), strict=True
            ):
                write(painter, text, x, middle, _WIDTH, _SMALL, tone)
        elif face.progress and (face.is_a_step or face.state.tone != "green"):
            _progress(painter, face.progress, QRectF(x, lower - 3, _WIDTH - 3, 6))
        else:
            write(painter, face.detail, x, lower, _WIDTH, _SMALL, tone, keep_end=face.streaming)

    def _stamp(self, blank: _Blank, corner: QPointF) -> QPointF:
        """Paint a blank, and give where its corner came to be: a picture lands on whole pixels."""
        painter = self._painter
        if self._stamps is None:
            painter.translate(corner)
            _paint_blank(painter, blank)
            painter.translate(-corner)
            return corner
        if (stamp := self._stamps.get(blank)) is None:
            stamp = self._stamps[blank] = _picture(blank, self._to_pixels.m11())
        exact = self._to_pixels.map(corner + _WITH_PORTS.topLeft())
        # Half a pixel must round the same way wherever the view has been panned to.
        spot = self._from_pixels.map(QPointF((exact.x() + 0.501) // 1, (exact.y() + 0.501) // 1))
        painter.drawPixmap(spot, stamp)
        return spot - _WITH_PORTS.topLeft()


@lru_cache(maxsize=2)
def _stamps(scale: float, palette: theme.Palette) -> dict[_Blank, QPixmap]:
    return {}


def _picture(blank: _Blank, scale: float) -> QPixmap:
    picture = QPixmap(ceil(_WITH_PORTS.width() * scale), ceil(_WITH_PORTS.height() * scale))
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(scale, scale)
        painter.translate(-_WITH_PORTS.topLeft())
        _paint_blank(painter, blank)
    picture.setDevicePixelRatio(scale)
    return picture


def _paint_blank(painter: QPainter, blank: _Blank) -> None:
    state = blank.state
    if blank.holds_more:  # A second card peeps out from behind.
        box(painter, _CARD.adjusted(7, 20, -7, 5), blank.tint)
    box(painter, _CARD, blank.tint)
    if blank.brief:
        _glyph(painter, state.icon, _LEFT, 71, state.tone, 20)
        write(painter, state.word, _LEFT + 26, 71, 150, (16, 500), state.tone)
        return
    if blank.holds_more:
        _glyph(painter, "caret-right-bold", _LEFT - 2, _TOP, "muted", 12)
    _marks(painter, blank.marks, _RIGHT, _TOP)
    end = _badge(painter, blank.pill, _RIGHT, _BOTTOM)
    _glyph(painter, state.icon, _LEFT - 1, _BOTTOM, state.tone)
    write(painter, state.word, _LEFT + 17, _BOTTOM, end - _LEFT - 17, _STATE, state.tone)
    for x in (0, CARD_WIDTH):
        port(painter, QPointF(x, CARD_HEIGHT / 2))


def frame(painter: QPainter, card: Card, face: CardContent) -> None:
    rect, tone, state = card.rect, face.tint or "faint", face.state
    painter.setOpacity(card.opacity * (_DIMMED if face.dimmed else 1))
    painter.setPen(QPen(ink(tone, 0.5, "canvas"), 1))
    painter.setBrush(theme.colour(tone, 0.055))
    painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), RADIUS + 2, RADIUS + 2)
    left, middle = rect.x() + 32, rect.y() + 20
    _glyph(painter, "caret-down-bold", left - 19, middle, "muted", 12)
    end = _marks(painter, face.marks, _badge(painter, face.pill, rect.right() - 12, middle), middle)
    if face.why:
        widest = max(rect.width() - 260, 150)
        end = _pill_before(painter, face.why, end, middle, face.tint or "muted", widest)
    write(painter, face.title, left, middle, end - left - 26, _TITLE, "text")
    left += width_of(face.title, _TITLE, end - left - 26) + 9
    _glyph(painter, state.icon, left, middle, state.tone)
    if state.word != face.title and end - left > 24 + width_of(state.word, _STATE, 200):
        write(painter, state.word, left + 18, middle, 200, _STATE, state.tone)
    if face.detail_tone == "red":
        write(painter, face.detail, rect.x() + 32, middle + 17, rect.width() - 44, _SMALL, "red")


def _progress(painter: QPainter, progress: tuple[int, int, int], rect: QRectF) -> None:
    done, failed, total = progress
    text = joined(f"{done:,} / {total:,}", f"{failed:,} failed" if failed else None)
    used = width_of(text, _SMALL, rect.width())
    write(painter, text, rect.right() - used, rect.center().y(), rect.width(), _SMALL, "soft")
    painter.setPen(Qt.PenStyle.NoPen)
    for tone, count in (("outline", total), ("red", done + failed), ("green", done)):
        if count and (failed or tone != "red"):
            painter.setBrush(ink(tone))
            width = max((rect.width() - used - 8) * count / total, rect.height())
            painter.drawRoundedRect(QRectF(rect.x(), rect.y(), width, rect.height()), 3, 3)


def _glyph(
    painter: QPainter, name: str, x: float, middle: float, tone: str, side: int = 14
) -> None:
    theme.draw_icon(painter, name, QRectF(x, middle - side / 2, side, side), ink(tone))


def _pill_before(
    painter: QPainter, text: str, right: float, middle: float, tone: str, widest: float = 220
) -> float:
    """Draw a pill that ends at `right`, and give where the next thing to its left may end."""
    rect = pill_rect(text, QPointF(right, middle), widest)
    rect.moveRight(right)
    pill(painter, text, rect, tone)
    return rect.left() - 5


def _badge(painter: QPainter, look: Look | None, right: float, middle: float) -> float:
    return _pill_before(painter, look.word, right, middle, look.tone) if look else right


def _marks(painter: QPainter, marks: tuple[Look, ...], right: float, middle: float) -> float:
    for mark in marks:
        _glyph(painter, mark.icon, right - 15, middle, mark.tone, 15)
        right -= _MARK
    return right
