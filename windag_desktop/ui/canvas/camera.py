"""A view of a scene that pans and zooms."""

from PySide6.QtCore import QEvent, QPoint, QRectF, Qt, Signal
from PySide6.QtGui import (
    QInputDevice,
    QNativeGestureEvent,
    QPainter,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame, QGraphicsScene, QGraphicsView, QWidget

from windag_desktop.ui.canvas.backdrop import Backdrop
from windag_desktop.ui.canvas.measures import REACH
from windag_desktop.ui.canvas.scene import Scene

MIN_ZOOM, MAX_ZOOM = 0.002, 3.0
_MARGIN = 40


class Camera(QGraphicsView):
    """A view of the scene that pans and zooms."""

    moved = Signal()

    def __init__(self, scene: Scene, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setScene(QGraphicsScene(-REACH, -REACH, 2 * REACH, 2 * REACH, self))
        self.picture, self._backdrop = scene, Backdrop(scene)
        self.following = True
        """The whole plan is kept in view as it grows, until the person takes over."""
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.NoAnchor)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.viewport().setAutoFillBackground(False)
        scene.arranged.connect(self._keep_up)
        scene.outdated.connect(self._expire)

    @property
    def zoom(self) -> float:
        return self.transform().m11()

    @property
    def in_view(self) -> QRectF:
        return self.mapToScene(self.viewport().rect()).boundingRect()

    def pan(self, by: QPoint) -> None:
        """Move the picture by this many pixels."""
        self.following = False
        for bar, step in ((self.horizontalScrollBar(), by.x()), (self.verticalScrollBar(), by.y())):
            bar.setValue(bar.value() - step)

    def zoom_to(self, zoom: float, at: QPoint | None = None) -> None:
        """Zoom, keeping still what is at a point of the view: by default its middle."""
        at = self.viewport().rect().center() if at is None else at
        held = self.mapToScene(at)
        zoom = max(MIN_ZOOM, min(zoom, MAX_ZOOM))
        self.setTransform(QTransform.fromScale(zoom, zoom))
        self.pan(at - self.mapFromScene(held))
        self.moved.emit()

    def fit(self) -> None:
        bounds, view = self.picture.diagram.bounds, self.viewport()
        across = (view.width() - 2 * _MARGIN) / max(bounds.width(), 1)
        down = (view.height() - 3 * _MARGIN) / max(bounds.height(), 1)
        self.zoom_to(min(across, down, 1))
        self.centerOn(bounds.center())
        self.following = True

    def bring_into_view(self, rect: QRectF) -> None:
        if not self.in_view.contains(rect):
            self.following = False
            self.ensureVisible(rect, 2 * _MARGIN, 2 * _MARGIN)

    def _keep_up(self, another: bool) -> None:
        if another or self.following:
            self.fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._keep_up(False)
        self.moved.emit()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self.moved.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        pixels, angle = event.pixelDelta(), event.angleDelta()
        touchpad = event.device().type() is QInputDevice.DeviceType.TouchPad and not pixels.isNull()
        fingers = touchpad or event.phase() is not Qt.ScrollPhase.NoScrollPhase or angle.x()
        if fingers and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.pan(angle / 2 if pixels.isNull() else pixels)
        else:
            self.zoom_to(self.zoom * 1.2 ** (angle.y() / 120), event.position().toPoint())

    def viewportEvent(self, event: QEvent) -> bool:
        pinch = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() is pinch:
            self.zoom_to(self.zoom * (1 + event.value()), event.position().toPoint())
            return True
        return super().viewportEvent(event)

    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        size, ratio = self.viewport().size(), self.devicePixelRatioF()
        picture = self._backdrop.picture(painter.worldTransform(), size, ratio)
        painter.setWorldMatrixEnabled(False)
        painter.drawPixmap(0, 0, picture)
        painter.setWorldMatrixEnabled(True)

    def _expire(self, area: QRectF | None) -> None:
        self._backdrop.expire(area)
        self.viewport().update()
