"""The scene on its paper, kept as a picture so that only what has changed is painted again.

Qt's own cache of a background is thrown away, and its memory found anew, at every resize.
"""

from functools import lru_cache

from PySide6.QtCore import QMargins, QPoint, QPointF, QRect, QRectF, QSize
from PySide6.QtGui import QBrush, QPainter, QPixmap, QRegion, QTransform

from windag_desktop.ui.canvas.measures import GRID, NEAR
from windag_desktop.ui.canvas.scene import Scene
from windag_desktop.ui.widgets import theme

_SPARE = QMargins(0, 0, 64, 64)
"""So that a window that is being enlarged does not need a new picture at each step."""


class Backdrop:
    """A cached picture of the scene. Only what has changed is painted again."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._picture = QPixmap()
        self._to_view = QTransform()
        self._valid = QRegion()

    def expire(self, area: QRectF | None) -> None:
        """Part of the scene has changed, or with None all of it."""
        if area is None:
            self._valid = QRegion()
        else:
            self._valid -= self._to_view.mapRect(area).toAlignedRect()

    def picture(self, to_view: QTransform, size: QSize, ratio: float) -> QPixmap:
        """The cached picture, brought up to date. It may be larger than the view."""
        self._make_room(size, ratio)
        self._move(to_view, ratio)
        whole = QRegion(QRect(QPoint(), size))
        outdated, self._valid = whole - self._valid, whole
        if not outdated.isEmpty():
            self._paint(outdated)
        return self._picture

    def _make_room(self, size: QSize, ratio: float) -> None:
        old, needed = self._picture, size.grownBy(_SPARE) * ratio
        if old.devicePixelRatio() != ratio or not old.rect().contains(
            QRect(QPoint(), size * ratio)
        ):
            self._picture, self._valid = QPixmap(needed), QRegion()
            self._picture.setDevicePixelRatio(ratio)

    def _move(self, to_view: QTransform, ratio: float) -> None:
        before, self._to_view = self._to_view, to_view
        if to_view == before:
            return
        by = (to_view.map(QPointF()) - before.map(QPointF())).toPoint()
        if to_view.m11() != before.m11() or ratio % 1:  # It cannot move by part of a pixel.
            self._valid = QRegion()
        elif not self._valid.isEmpty():
            self._picture.scroll(by.x() * int(ratio), by.y() * int(ratio), self._picture.rect())
            self._valid.translate(by)

    def _paint(self, region: QRegion) -> None:
        zoom, area = self._to_view.m11(), region.boundingRect()
        with QPainter(self._picture) as painter:
            painter.setClipRegion(region)
            paper = QBrush(theme.colour("canvas"))
            if zoom >= NEAR:
                step, ratio = round(3 * GRID * zoom), self._picture.devicePixelRatio()
                paper = _dots(theme.current.palette, step, ratio)
                painter.setBrushOrigin(self._to_view.map(QPointF()).toPoint())
            painter.fillRect(area, paper)
            painter.setWorldTransform(self._to_view)
            self._scene.paint(painter, self._to_view.inverted()[0].mapRect(QRectF(area)), zoom)


@lru_cache(maxsize=2)
def _dots(palette: theme.Palette, step: int, ratio: float) -> QBrush:
    """Dotted paper. A tile of several dots fills faster than a tile of one."""
    tile = QPixmap(round(8 * step * ratio), round(8 * step * ratio))
    tile.setDevicePixelRatio(ratio)
    tile.fill(palette.canvas)
    with QPainter(tile) as painter:
        painter.setPen(theme.tint("canvas", "outline", 0.75))
        painter.drawPoints([QPoint(x * step + 1, y * step + 1) for x in range(8) for y in range(8)])
    return QBrush(tile)
