"""The canvas: turns the mouse and the keys into gestures and edits."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSizeF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QFocusEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QResizeEvent,
)
from PySide6.QtWidgets import QApplication, QMenu, QToolTip, QWidget

from windag_desktop.errors import Refusal
from windag_desktop.plan import edits
from windag_desktop.plan.edits import Difference, Edge, Outline
from windag_desktop.ui import background, theme
from windag_desktop.ui.actions import ActionSet
from windag_desktop.ui.canvas import commands, foreground
from windag_desktop.ui.canvas.arrangement import free_corner, is_collapsed
from windag_desktop.ui.canvas.camera import Camera
from windag_desktop.ui.canvas.diagram import Card, Wire
from windag_desktop.ui.canvas.editor import Editor, snapped
from windag_desktop.ui.canvas.gestures import Box, Connect, Gesture, Move, Pan
from windag_desktop.ui.canvas.measures import CARD_HEIGHT, CARD_WIDTH, FAR, GAP_X, GRID, NEAR
from windag_desktop.ui.canvas.naming import TitleField
from windag_desktop.ui.canvas.overlays import Bar, FindBar, Minimap
from windag_desktop.ui.canvas.scene import Scene
from windag_desktop.ui.canvas.walking import neighbour
from windag_desktop.ui.document import Document

TASK_MIME = "application/x-windag-task"
"""A JSON object of task fields. Just an `assignee` or a `skill` can be dropped on a card too."""

_CARD = QSizeF(CARD_WIDTH, CARD_HEIGHT)
_INSET = 16
_ARROWS = {
    Qt.Key.Key_Left: QPointF(-1, 0),
    Qt.Key.Key_Right: QPointF(1, 0),
    Qt.Key.Key_Up: QPointF(0, -1),
    Qt.Key.Key_Down: QPointF(0, 1),
}
_ADDING = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier


class Canvas(Camera):
    activated = Signal(str)
    """A task was double-clicked or entered, or clicked while it waits for a person."""
    ordering_activated = Signal(object)
    """An ordering edge was clicked. This is its `Conflict`."""
    card_menu_opening = Signal(QMenu, str)
    """Add entries for the task now; they go above the canvas's own."""

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(Scene(document), parent)
        self.picture.setParent(self)
        self.document = document
        self.editor = Editor(self.picture)
        self.gesture: Gesture | None = None
        self.wire: Edge | None = None
        """The selected wire."""
        self.lit_wires: list[Wire] = []
        self.hovered_port: QPointF | None = None
        self._cursor: QPoint | None = None
        self._pressed_at: QPoint | None = None
        """Where the button went down, until that turns out to be a drag."""
        self._space = False
        self.title_field = TitleField(self, self.add_next)
        self.find_bar = FindBar(self, self.reveal)
        self.minimap = Minimap(self)
        self.commands = ActionSet(self, commands.actions(self))
        self._buttons = Bar(
            self, (self.commands[c] for c in ("zoom-out", "zoom-in", "fit", "tidy"))
        )
        self._edge_pan = QTimer(self, interval=16)
        self._edge_pan.timeout.connect(self._pan_at_edge)
        self.setAccessibleName("Plan canvas")
        self.setAcceptDrops(True)
        self.viewport().setMouseTracking(True)
        document.switched.connect(self._abandon)
        document.selection_changed.connect(self._follow_selection)
        document.history_changed.connect(self.commands.refresh)
        self.picture.arranged.connect(self._follow_diagram)
        self._follow_diagram()
        needed = ("windag_desktop.ui.canvas.layers", "windag_desktop.plan.files")
        QTimer.singleShot(300, self, partial(background.preload, *needed))

    # For the window.

    def set_stream(self, task_id: str, line: str) -> None:
        """Show the last line that a running task has written."""
        self.picture.set_stream(task_id, line)

    def set_stale(self, ids: Iterable[str]) -> None:
        """Mark the tasks that would run again, until the document shows something else."""
        self.picture.set_stale(ids)

    def preview(self, proposal: Difference | None) -> None:
        """Show proposed changes, during which nothing can be edited, or the plan again."""
        self._abandon()
        self.picture.preview(proposal)
        self.commands.refresh()

    def reveal(self, task_id: str) -> None:
        """Select a task and bring it into view, opening whatever hides it."""
        plan, tasks = self.document.plan, self.document.tasks
        if task_id not in tasks:
            return
        self.picture.settle()
        if task_id not in self.picture.diagram.cards:
            hiding = [p for p in Outline(plan).ancestors(task_id) if is_collapsed(plan, tasks[p])]
            self.document.apply("Expand", edits.collapse(plan, hiding, False))
            self.picture.settle()
        self.document.select([task_id])
        if card := self.picture.diagram.cards.get(task_id):
            self._approach(card.handle)

    # Commands that need the view.

    def add(self, fields: Mapping[str, Any] | None = None, at: QPointF | None = None) -> None:
        """Begin a task around a point: by default the cursor, or else a free spot in the middle."""
        rect = QRectF(QPointF(), _CARD)
        rect.moveCenter(self._spot() if at is None else at)
        parent = self.editor.holder_at(rect.center())
        taken = (card.home for card in self.picture.diagram.children(parent))
        self._begin(fields or {}, parent, free_corner(rect, taken))

    def add_beside(self, card: Card, after: bool, corner: QPointF | None = None) -> None:
        """Begin a task that is wired after a card, or before it."""
        if corner is None:
            x = card.home.right() + GAP_X if after else card.home.left() - GAP_X - CARD_WIDTH
            rect = QRectF(QPointF(x, card.home.center().y() - CARD_HEIGHT / 2), _CARD)
            siblings = self.picture.diagram.children(card.parent)
            corner = free_corner(rect, (sibling.home for sibling in siblings))
        self._begin({}, card.parent, corner, (card.id, "") if after else ("", card.id))

    def add_next(self) -> None:
        self.picture.settle()
        for card in self.editor.chosen[:1]:
            self.add_beside(card, after=True)

    def _begin(
        self, fields: Mapping[str, Any], parent: str, corner: QPointF, ends: Edge = ("", "")
    ) -> None:
        """The task joins the plan only once it is named: in a live run it may start at once."""
        if not self.editor.can_edit:
            return
        kind = theme.TASK_TYPE[edits.make_task({**fields, "title": "New"}).type].word
        corner = corner if any(ends) else snapped(corner)

        def keep(title: str) -> bool:
            return self.editor.add({**fields, "title": title}, parent, corner, *ends)

        self.following = False
        self._approach(rect := QRectF(corner, _CARD))
        title = str(fields.get("title") or f"New {kind.lower()}")
        self.title_field.ask(rect, title, keep, is_new=True)

    def rename(self) -> None:
        self.picture.settle()
        for card in self.editor.chosen[:1]:
            self._approach(card.handle)
            keep = partial(self.editor.rename, card.id)
            self.title_field.ask(card.handle, card.task.title, keep, is_new=False)

    def delete(self) -> None:
        if self.wire:
            self.editor.rewire(self.wire, None)
        else:
            self.editor.delete()

    def paste(self) -> None:
        self.following = not self.picture.diagram.cards
        self.editor.paste(self._spot())

    def tidy(self) -> None:
        self.editor.tidy()
        self.fit()

    def select_wire(self, edge: Edge) -> None:
        self.document.select(())
        self.wire = edge
        self._follow_selection()

    def _spot(self) -> QPointF:
        return self.in_view.center() if self._cursor is None else self.mapToScene(self._cursor)

    def _approach(self, rect: QRectF) -> None:
        if self.zoom < NEAR:
            self.zoom_to(1)
            self.centerOn(rect.center())
        self.bring_into_view(rect)

    # Following the document.

    def _abandon(self) -> None:
        self._cancel()
        self.title_field.finish(keep=False)

    def _follow_diagram(self) -> None:
        self.minimap.setVisible(len(self.picture.diagram.cards) > 1)
        self._follow_selection()
        if self.gesture and self._pressed_at is None and self._cursor is not None:
            self.gesture.drag(self.mapToScene(self._cursor))

    def _follow_selection(self) -> None:
        diagram, selected = self.picture.diagram, self.document.selected
        wanted = None if self.document.selection else self.wire
        self.lit_wires = [wire for wire in diagram.wires if wire.edge == wanted] if wanted else []
        self.wire = wanted if self.lit_wires else None
        card = diagram.cards.get(selected.id) if selected else None
        if card and not self.document.run:  # In a run, a wire's colour is its progress.
            self.lit_wires = diagram.attached([card])
        self.setAccessibleDescription(self._describe(card) if card else "")
        self.commands.refresh()
        self.viewport().update()

    def _describe(self, card: Card) -> str:
        problems = self.document.problems.get(card.id, [])
        return "\n".join(dict.fromkeys([*str(self.picture.face(card)).split("\n"), *problems]))

    # The mouse.

    def _port_at(self, point: QPointF) -> tuple[Card, bool] | None:
        """A card, and whether this is its outlet."""
        reach = max(11, 7 / self.zoom)
        card = self.picture.diagram.card_at(point, reach)
        if card and self.zoom >= FAR and self.editor.can_edit:
            for port, outlet in ((card.outlet, True), (card.inlet, False)):
                if (point - port).manhattanLength() <= 1.3 * reach:
                    return card, outlet
        return None

    def _card_at(self, point: QPointF) -> Card | None:
        card = self.picture.diagram.card_at(point)
        return card if card and card.handle.contains(point) else None

    def _wire_at(self, point: QPointF) -> Wire | None:
        usable = self.zoom >= FAR and self.editor.can_edit
        return self.picture.diagram.wire_at(point, 5 / self.zoom) if usable else None

    def _gesture_at(self, point: QPointF, adding: bool) -> Gesture | None:
        if port := self._port_at(point):
            return Connect(self, point, *port)
        if card := self._card_at(point):
            if self.zoom < NEAR or not card.caret.contains(point):
                return Move(self, point, card, adding=adding)
            self.editor.fold([card])
        elif ordering := self.picture.ordering_at(point):
            self.document.select([ordering.first.id, ordering.second.id])
            self.ordering_activated.emit(ordering.conflict)
        elif wire := self._wire_at(point):
            return Connect.of_wire(self, point, wire)
        else:
            self.wire = None
            self._follow_selection()
            return Box(self, point, adding=adding)
        return None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._abandon() if self.gesture else self.title_field.finish()
        self.picture.settle()
        self._cursor = self._pressed_at = event.position().toPoint()
        point, left = self.mapToScene(self._cursor), event.button() is Qt.MouseButton.LeftButton
        if event.button() is Qt.MouseButton.MiddleButton or (left and self._space):
            self.gesture = Pan(self, point)
        elif left:
            self.gesture = self._gesture_at(point, bool(event.modifiers() & _ADDING))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._cursor = event.position().toPoint()
        point = self.mapToScene(self._cursor)
        if self.gesture is None:
            self._hover(point)
            return
        if self._pressed_at is not None:
            if (
                self._cursor - self._pressed_at
            ).manhattanLength() < QApplication.startDragDistance() / 2:
                return
            self._pressed_at, self.hovered_port, self.following = None, None, False
            self.viewport().setCursor(self.gesture.cursor)
            if not isinstance(self.gesture, Pan):
                self._edge_pan.start()
        self.gesture.drag(point)
        self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if gesture := self._let_go():
            gesture.drop() if self._pressed_at is None else gesture.click()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = self.mapToScene(event.position().toPoint())
        card = self._card_at(point)
        if event.button() is not Qt.MouseButton.LeftButton or self._space:
            self.mousePressEvent(event)
        elif card and not card.caret.contains(point):
            node = self.document.node(card.id)
            if not (node and node.request):  # A waiting card answered the first click.
                self.activated.emit(card.id)
        elif not (card or self._port_at(point) or self.picture.ordering_at(point)):
            self.add(at=point)

    def _let_go(self) -> Gesture | None:
        gesture, self.gesture = self.gesture, None
        self._edge_pan.stop()
        self.viewport().unsetCursor()
        self.viewport().update()
        return gesture

    def _cancel(self) -> None:
        if gesture := self._let_go():
            gesture.cancel()

    def _hover(self, point: QPointF) -> None:
        port, card = self._port_at(point), self._card_at(point)
        centre = None if port is None else port[0].outlet if port[1] else port[0].inlet
        if centre != self.hovered_port:
            self.hovered_port = centre
            self.viewport().update()
        if card:
            node = self.document.node(card.id)
            clickable = card.caret.contains(point) or bool(node and node.request)
        else:
            clickable = bool(self.picture.ordering_at(point))
        shape = Qt.CursorShape
        cursor = shape.PointingHandCursor if port or clickable else shape.ArrowCursor
        self.viewport().setCursor(shape.OpenHandCursor if self._space else cursor)

    def _pan_at_edge(self) -> None:
        """A drag that leaves the view takes the view along."""
        if self.gesture and self._cursor is not None:
            inner, x, y = (
                self.viewport().rect().adjusted(4, 4, -4, -4),
                self._cursor.x(),
                self._cursor.y(),
            )
            by = QPoint(
                (x < inner.left()) - (x > inner.right()), (y < inner.top()) - (y > inner.bottom())
            )
            if not by.isNull():
                self.pan(by * 12)
                self.gesture.drag(self.mapToScene(self._cursor))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        point, where = self.mapToScene(event.pos()), event.globalPos()
        card = self._card_at(point)
        if event.reason() is QContextMenuEvent.Reason.Keyboard and self.editor.chosen:
            card = self.editor.chosen[-1]
            where = self.mapToGlobal(self.mapFromScene(card.handle.center()))
        if card:
            if card.id not in self.document.selection:
                self.document.select([card.id])
            menu = commands.card_menu(self, card)
        elif wire := self._wire_at(point):
            self.select_wire(wire.edge)
            menu = self.commands.fill(QMenu(self), "delete")
        else:
            menu = commands.blank_menu(self, point)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(where)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() is QEvent.Type.Leave and self.gesture is None:
            self._cursor = self.hovered_port = None
            self.viewport().update()
        elif event.type() is QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            text = self._tip(self.mapToScene(event.pos()))
            QToolTip.showText(event.globalPos(), theme.tooltip(text), self)
            return True
        return super().viewportEvent(event)

    def _tip(self, point: QPointF) -> str:
        if card := self._card_at(point):
            return self._describe(card)
        if ordering := self.picture.ordering_at(point):
            first, second = ordering.first.task.title, ordering.second.task.title
            files = ", ".join(ordering.conflict.files)
            return f"{first} and {second} both expect to write {files}, so they take turns."
        return ""

    # Drops.

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        """Anything else, such as a file, is left to the window."""
        event.setAccepted(event.mimeData().hasFormat(TASK_MIME) and self.editor.can_edit)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        try:
            fields = dict(json.loads(bytes(event.mimeData().data(TASK_MIME).data())))
            point = self.mapToScene(event.position().toPoint())
            if (card := self._card_at(point)) and fields.keys() <= {"assignee", "skill"}:
                self.editor.update("Assign", card.id, fields)
            else:
                self.add(fields, point)
        except (ValueError, TypeError, Refusal) as error:
            self.document.refused.emit(f"What was dropped is not a task: {error}")
        else:
            event.acceptProposedAction()

    # The keys.

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, selection = Qt.Key(event.key()), self.document.selection
        if key in _ARROWS:
            self._arrow(_ARROWS[key], event.modifiers())
        elif key is Qt.Key.Key_Space:
            self._space = True
            if self.gesture is None:
                self.viewport().setCursor(Qt.CursorShape.OpenHandCursor)
        elif key is Qt.Key.Key_Escape and self.gesture:
            self._cancel()
        elif key is Qt.Key.Key_Escape and (selection or self.wire):
            self.wire = None
            self.document.select(())
            self._follow_selection()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and selection:
            self.activated.emit(selection[-1])
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._space = False
            self.viewport().unsetCursor()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._space = False
        super().focusOutEvent(event)

    def _arrow(self, way: QPointF, modifiers: Qt.KeyboardModifier) -> None:
        """Walk the graph; with Shift, select on the way; with Alt, move the selection."""
        diagram, selection = self.picture.diagram, self.document.selection
        if modifiers & Qt.KeyboardModifier.AltModifier:
            self.following = False
            self.editor.nudge(way * 2 * GRID)
            return
        here = diagram.cards.get(selection[-1]) if selection else None
        if (
            card := neighbour(diagram, here, way)
            if here
            else next(iter(diagram.cards.values()), None)
        ):
            kept = selection if modifiers & Qt.KeyboardModifier.ShiftModifier else ()
            self.document.select((*(own for own in kept if own != card.id), card.id))
            self.bring_into_view(card.handle)

    # Painting.

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        right, bottom = self.width() - _INSET, self.height() - _INSET
        self.minimap.move(right - self.minimap.width(), bottom - self.minimap.height())
        self._buttons.move(_INSET, bottom - self._buttons.height())
        self.find_bar.move(right - self.find_bar.width(), _INSET)

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        foreground.paint(painter, self)
        if self.gesture and self._pressed_at is None:
            self.gesture.paint(painter)
