"""The mouse on the canvas: what is under it, and which gesture a press begins."""

import time

from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent, QMouseEvent
from PySide6.QtWidgets import QMenu

from windag_desktop.ui.canvas import commands
from windag_desktop.ui.canvas.diagram import Card, Wire
from windag_desktop.ui.canvas.editable_view import EditableView
from windag_desktop.ui.canvas.gestures import Box, Connect, Gesture, Move, Pan
from windag_desktop.ui.canvas.measures import FAR, NEAR
from windag_desktop.ui.widgets.actions import ActionSet

_ADDING = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier
_TREMBLE = 5
"""A press that moves fewer pixels than this is a click."""
_EDGE_SPEED = 12
_SECONDS_TO_REACT = 0.5


class Pointer:
    """Turns mouse events into gestures, clicks and menus."""

    def __init__(self, canvas: EditableView, actions: ActionSet) -> None:
        self._canvas, self._scene, self._actions = canvas, canvas.picture, actions
        self.gesture: Gesture | None = None
        self.dragging = False
        self._pressed_at = QPoint()
        self._hand = False
        self._aim: tuple[QPoint, str | None, float] | None = None
        """Where the pointer was, the card that it was on, and until when that counts."""
        self._scene.rearranging.connect(self._note_aim)
        self._edge_pan = QTimer(canvas, interval=16)
        self._edge_pan.timeout.connect(self._pan_at_edge)

    # What is under it.

    def card_at(self, point: QPointF) -> Card | None:
        card = self._scene.diagram.card_at(point)
        return card if card and card.handle.contains(point) else None

    def _port_at(self, point: QPointF) -> tuple[Card, bool] | None:
        """A card, and whether this is its outlet."""
        zoom = self._canvas.zoom
        if zoom < FAR or not self._canvas.editor.can_edit:
            return None
        reach = max(11, 7 / zoom)
        if card := self._scene.diagram.card_at(point, reach):
            for port, outlet in ((card.outlet, True), (card.inlet, False)):
                if (point - port).manhattanLength() <= 1.3 * reach:
                    return card, outlet
        return None

    def _wire_at(self, point: QPointF) -> Wire | None:
        zoom = self._canvas.zoom
        usable = zoom >= FAR and self._canvas.editor.can_edit
        return self._scene.diagram.wire_at(point, 5 / zoom) if usable else None

    def _on_caret(self, card: Card, point: QPointF) -> bool:
        return self._canvas.zoom >= NEAR and card.caret.contains(point)

    def _waits(self, card: Card) -> bool:
        return self._scene.document.waits(card.id)

    def _note_aim(self) -> None:
        """Remember what is under a resting pointer, before a run lays the graph out again."""
        at, now = self._canvas.cursor_at, time.monotonic()
        if at is not None and self._scene.document.run and not (self._aim and now < self._aim[2]):
            card = self.card_at(self._canvas.mapToScene(at))
            self._aim = at, card.id if card else None, now + _SECONDS_TO_REACT

    def tip(self, at: QPoint) -> str:
        point = self._canvas.mapToScene(at)
        if card := self.card_at(point):
            return self._scene.describe(card)
        if ordering := self._scene.ordering_at(point):
            first, second = ordering.first.task.title, ordering.second.task.title
            files = ", ".join(ordering.conflict.files)
            return f"{first} and {second} both expect to write {files}, so they take turns."
        return ""

    # Events.

    def _locate(self, event: QMouseEvent) -> QPointF:
        self._canvas.cursor_at = event.position().toPoint()
        return self._canvas.mapToScene(self._canvas.cursor_at)

    def press(self, event: QMouseEvent) -> None:
        if self.cancel():  # Another button during a drag.
            return
        self._canvas.title_field.finish()
        self._scene.settle()
        point, left = self._locate(event), event.button() is Qt.MouseButton.LeftButton
        self._pressed_at = event.position().toPoint()
        if left and not self._hand and self._was_meant_for_another(point):
            return
        if event.button() is Qt.MouseButton.MiddleButton or (left and self._hand):
            self.gesture = Pan(self._canvas, point)
        elif left:
            self.gesture = self._gesture_at(point, bool(event.modifiers() & _ADDING))

    def _was_meant_for_another(self, point: QPointF) -> bool:
        """A press just after the cards have moved selects the one that had been there."""
        aim, self._aim = self._aim, None
        if not aim or time.monotonic() > aim[2]:
            return False
        card, is_same_spot = (
            self.card_at(point),
            (aim[0] - self._pressed_at).manhattanLength() < _TREMBLE,
        )
        if is_another := is_same_spot and aim[1] != (card.id if card else None):
            self._canvas.document.select(filter(None, [aim[1]]))
        return is_another

    def _gesture_at(self, point: QPointF, adding: bool) -> Gesture | None:
        canvas = self._canvas
        if port := self._port_at(point):
            return Connect(canvas, point, *port)
        if card := self.card_at(point):
            if not self._on_caret(card, point):
                return Move(canvas, point, card, adding=adding)
            canvas.following = False
            canvas.editor.fold([card])
        elif ordering := self._scene.ordering_at(point):
            canvas.document.select([ordering.first.id, ordering.second.id])
            canvas.ordering_activated.emit(ordering.conflict)
        elif wire := self._wire_at(point):
            return Connect.of_wire(canvas, point, wire)
        else:
            return Box(canvas, point, adding=adding)
        return None

    def move(self, event: QMouseEvent) -> None:
        point = self._locate(event)
        if self.gesture is None:
            self._hover(point)
        elif self.dragging:
            self.follow()
        elif (event.position() - self._pressed_at).manhattanLength() >= _TREMBLE:
            self.dragging, self._canvas.hovered_port, self._canvas.following = True, None, False
            self._canvas.viewport().setCursor(self.gesture.cursor)
            if not isinstance(self.gesture, Pan):
                self._edge_pan.start()
            self.follow()

    def follow(self) -> None:
        """Bring a drag up to date with the pointer, the view and the diagram."""
        if self.gesture and self.dragging and self._canvas.cursor_at is not None:
            self.gesture.drag(self._canvas.mapToScene(self._canvas.cursor_at))
            self._canvas.viewport().update()

    def release(self) -> None:
        dragged = self.dragging
        if gesture := self._let_go():
            (gesture.drop if dragged else gesture.click)()

    def double_click(self, event: QMouseEvent) -> None:
        point = self._locate(event)
        card = self.card_at(point)
        if event.button() is not Qt.MouseButton.LeftButton or self._hand:
            self.press(event)
        elif self._port_at(point) or self._scene.ordering_at(point):
            pass  # The first click did what there is to do.
        elif card is None:
            self._canvas.add(at=point)
        elif not (self._on_caret(card, point) or self._waits(card)):
            self._canvas.activated.emit(card.id)

    def leave(self) -> None:
        if self.gesture is None:
            self._canvas.cursor_at = self._canvas.hovered_port = None
            self._canvas.viewport().update()

    def cancel(self) -> bool:
        """Say whether there was a gesture to cancel."""
        if gesture := self._let_go():
            gesture.cancel()
        return gesture is not None

    def hold_hand(self, held: bool) -> None:
        """While the space bar is held, any drag pans."""
        self._hand = held
        if self.gesture is None:
            self._show_cursor()

    def open_menu(self, event: QContextMenuEvent) -> None:
        canvas = self._canvas
        point, where = canvas.mapToScene(event.pos()), event.globalPos()
        card = self.card_at(point)
        if event.reason() is QContextMenuEvent.Reason.Keyboard and canvas.editor.chosen:
            card = canvas.editor.chosen[-1]
            where = canvas.mapToGlobal(canvas.mapFromScene(card.handle.center()))
        if card:
            if card.id not in canvas.document.selection:
                canvas.document.select([card.id])
            menu = commands.card_menu(canvas, self._actions, card)
        elif wire := self._wire_at(point):
            canvas.select_wire(wire.edge)
            menu = self._actions.fill(QMenu(canvas), "delete")
        else:
            menu = commands.blank_menu(canvas, self._actions, point)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(where)

    def _let_go(self) -> Gesture | None:
        gesture, self.gesture, self.dragging = self.gesture, None, False
        self._edge_pan.stop()
        self._show_cursor()
        self._canvas.viewport().update()
        return gesture

    def _hover(self, point: QPointF) -> None:
        port, card = self._port_at(point), self.card_at(point)
        centre = None if port is None else port[0].outlet if port[1] else port[0].inlet
        if centre != self._canvas.hovered_port:
            self._canvas.hovered_port = centre
            self._canvas.viewport().update()
        on_card = card and (self._on_caret(card, point) or self._waits(card))
        self._show_cursor(clickable=bool(port or on_card or self._scene.ordering_at(point)))

    def _show_cursor(self, *, clickable: bool = False) -> None:
        shape = Qt.CursorShape
        cursor = shape.PointingHandCursor if clickable else shape.ArrowCursor
        self._canvas.viewport().setCursor(shape.OpenHandCursor if self._hand else cursor)

    def _pan_at_edge(self) -> None:
        """A drag that leaves the view takes the view along."""
        if (at := self._canvas.cursor_at) is not None:
            inner = self._canvas.viewport().rect().adjusted(4, 4, -4, -4)
            across = (at.x() < inner.left()) - (at.x() > inner.right())
            down = (at.y() < inner.top()) - (at.y() > inner.bottom())
            if across or down:
                self._canvas.pan(QPoint(across, down) * _EDGE_SPEED)
                self.follow()
