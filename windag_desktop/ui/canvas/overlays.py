"""What floats over the canvas: the minimap, the zoom buttons and the find bar."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, QTimer
from PySide6.QtGui import (
    QAction,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QTransform,
)
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QLineEdit, QToolButton, QWidget

from windag_desktop.ui.canvas import drawing
from windag_desktop.ui.canvas.camera import Camera
from windag_desktop.ui.widgets import theme


class Minimap(QWidget):
    """The whole plan in small, with the part in view marked. Click or drag to go there."""

    def __init__(self, camera: Camera) -> None:
        super().__init__(camera)
        self._camera = camera
        self._picture: QPixmap | None = None
        self.setFixedSize(168, 104)
        self.setAccessibleName("Minimap")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.hide()
        self._outdated = QTimer(self, singleShot=True, interval=200)
        self._outdated.timeout.connect(self._discard)
        camera.picture.recoloured.connect(self._expire)
        camera.picture.arranged.connect(self._discard)
        for signal in (
            camera.picture.arranged,
            camera.moved,
            camera.picture.document.selection_changed,
        ):
            signal.connect(self.show_if_useful)

    def show_if_useful(self) -> None:
        """It is of no use while all of the plan is in view, and gives way to the selection."""
        camera, diagram = self._camera, self._camera.picture.diagram
        under = camera.mapToScene(self.geometry()).boundingRect()
        selected = (diagram.cards.get(own) for own in camera.picture.document.selection)
        is_in_the_way = any(card and under.intersects(card.handle) for card in selected)
        is_useful = len(diagram.cards) > 1 and not camera.in_view.contains(diagram.bounds)
        self.setVisible(is_useful and (self.underMouse() or not is_in_the_way))

    def _expire(self) -> None:
        if not self._outdated.isActive():
            self._outdated.start()

    def _discard(self) -> None:
        self._picture = None
        self._outdated.stop()
        self.update()

    def _transform(self) -> QTransform:
        bounds, room = (
            self._camera.picture.diagram.bounds,
            QRectF(self.rect().adjusted(9, 9, -9, -9)),
        )
        across, down = (
            room.width() / max(bounds.width(), 1),
            room.height() / max(bounds.height(), 1),
        )
        scale = min(across, down, 0.12)
        shift = room.center() - bounds.center() * scale
        return QTransform(scale, 0, 0, scale, shift.x(), shift.y())

    def _render(self) -> QPixmap:
        scene, ratio = self._camera.picture, self.devicePixelRatioF()
        picture = QPixmap(self.size() * ratio)
        picture.setDevicePixelRatio(ratio)
        picture.fill(Qt.GlobalColor.transparent)
        with QPainter(picture) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(drawing.pen("border"))
            painter.setBrush(drawing.ink("panel"))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 10, 10)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, len(scene.diagram.cards) < 1500)
            painter.setTransform(self._transform())
            tints = scene.by_tint(scene.diagram.cards.values())
            drawing.flat(painter, tints, rounded=len(scene.diagram.cards) < 200)
        return picture

    def paintEvent(self, event: QPaintEvent) -> None:
        self._picture = self._picture or self._render()
        in_view = self._camera.in_view
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            if not in_view.contains(self._camera.picture.diagram.bounds):
                painter.setPen(drawing.pen("accent"))
                painter.setBrush(theme.colour("accent", 0.12))
                marked = self._transform().mapRect(in_view).toRect()
                painter.drawRect(marked & self.rect().adjusted(4, 4, -5, -5))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point: QPointF = self._transform().inverted()[0].map(event.position())
        self._camera.following = False
        self._camera.centerOn(point)


class Bar(QFrame):
    """A floating row of buttons."""

    def __init__(self, parent: QWidget, actions: Iterable[QAction] = ()) -> None:
        super().__init__(parent)
        self.setProperty("role", "card")
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(3, 3, 3, 3)
        self.row.setSpacing(0)
        for action in actions:
            self.add_button(action)
        self.adjustSize()

    def add_button(self, action: QAction) -> None:
        button = QToolButton(self)
        button.setDefaultAction(action)
        button.setAccessibleName(action.text())
        button.setProperty("quiet", True)
        button.setIconSize(QSize(16, 16))
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.row.addWidget(button)


class FindBar(Bar):
    """Goes to the tasks whose words match. Enter is the next, and Shift+Enter the one before."""

    def __init__(self, camera: Camera, reveal: Callable[[str], object]) -> None:
        super().__init__(camera)
        self._camera, self._reveal = camera, reveal
        self.matches: list[str] = []
        self._at = 0
        self.field = QLineEdit(self, placeholderText="Find a task")
        self.field.setAccessibleName("Find a task")
        self.field.setProperty("quiet", True)
        self.field.addAction(
            theme.icon("magnifying-glass"), QLineEdit.ActionPosition.LeadingPosition
        )
        self.field.textChanged.connect(self._search)
        self.count = QLabel(self)
        self.count.setProperty("tone", "muted")
        self.count.setContentsMargins(0, 0, 6, 0)
        self.row.addWidget(self.field)
        self.row.addWidget(self.count)
        for title, icon, slot in (
            ("Previous match", "caret-up", lambda: self._step(-1)),
            ("Next match", "caret-down", lambda: self._step(1)),
            ("Close", "x", self._close),
        ):
            action = QAction(theme.icon(icon), title, self)
            action.triggered.connect(slot)
            self.add_button(action)
        self.setFixedSize(360, 42)
        self.hide()

    def open(self) -> None:
        self.show()
        self.field.setFocus()
        self.field.selectAll()
        self._search()

    def _close(self) -> None:
        self.matches = []
        self._camera.setFocus()
        self.hide()
        self._camera.viewport().update()

    def _search(self) -> None:
        self.matches = self._camera.picture.document.matching(self.field.text().casefold().split())
        self._at = 0
        self._step(0)

    def _step(self, by: int) -> None:
        if self.matches:
            self._at = (self._at + by) % len(self.matches)
            self.count.setText(f"{self._at + 1:,} of {len(self.matches):,}")
            self._reveal(self.matches[self._at])
        else:
            self.count.setText("No match" if self.field.text().strip() else "")
        self._camera.viewport().update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._close()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
