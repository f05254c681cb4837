"""Draws a plan into a PNG or SVG file, with or without a display."""

from math import sqrt
from pathlib import Path

import shiboken6
from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSize
from PySide6.QtGui import QImage, QPaintDevice, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from windag_desktop.errors import Refusal
from windag_desktop.plan.model import Plan
from windag_desktop.storage import write_whole
from windag_desktop.ui.canvas.foreground import wave_labels
from windag_desktop.ui.canvas.measures import FAR, NEAR
from windag_desktop.ui.canvas.scene import Scene
from windag_desktop.ui.document import Document
from windag_desktop.ui.widgets import theme

MAX_SIDE = 16_000
MAX_PIXELS = 32_000_000
_MARGINS = QMarginsF(40, 64, 40, 40)


def export_image(plan: Plan, path: Path) -> None:
    """A huge plan is drawn smaller and in less detail, as the canvas draws it from afar."""
    suffix = path.suffix.lower()
    if suffix not in (".png", ".svg"):
        raise Refusal(f"Cannot draw {path.name}: the name must end in .png or .svg.")
    if QApplication.instance() is None:
        QApplication(["windag", "-platform", "offscreen"])  # Qt keeps it.
    document = Document(plan)
    try:
        write_whole(path, _encoded(Scene(document, document), suffix))
    finally:
        # Now, and on this thread.
        shiboken6.delete(document)  # type: ignore[no-untyped-call]


def _encoded(scene: Scene, suffix: str) -> bytes:
    scene.settle()
    area = scene.diagram.bounds + _MARGINS
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if suffix == ".png":
        by_area = sqrt(MAX_PIXELS / (area.width() * area.height()))
        scale = min(2, by_area, MAX_SIDE / max(area.width(), area.height()))
        size = QSize(max(int(area.width() * scale), 1), max(int(area.height() * scale), 1))
        image = QImage(size, QImage.Format.Format_RGB32)
        _draw(scene, image, area, scale, scale)
        image.save(buffer, "PNG")  # type: ignore[call-overload]
    else:
        svg = QSvgGenerator()
        svg.setOutputDevice(buffer)
        svg.setResolution(96)
        svg.setSize(area.size().toSize())
        svg.setViewBox(QRectF(0, 0, area.width(), area.height()))
        svg.setTitle("WinDAG plan")
        cards = len(scene.diagram.cards)
        _draw(scene, svg, area, 1, 1 if cards <= 500 else FAR if cards <= 3000 else 0)
    return bytes(buffer.data().data())


def _draw(scene: Scene, device: QPaintDevice, area: QRectF, scale: float, zoom: float) -> None:
    """`zoom` sets the level of detail."""
    with QPainter(device) as painter:
        painter.scale(scale, scale)
        painter.translate(-area.topLeft())
        painter.fillRect(area, theme.colour("canvas"))
        scene.paint(painter, area, zoom)
        if zoom >= NEAR:
            wave_labels(painter, dict(enumerate(scene.diagram.wave_lefts)), area.top() + 28)
