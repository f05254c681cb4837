"""The canvas: turns the mouse and the keys into gestures and edits."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, QTimer, Signal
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
    QPainterPath,
    QResizeEvent,
)
from PySide6.QtWidgets import QMenu, QToolTip, QWidget

from windag_desktop.errors import Refusal
from windag_desktop.plan import edits
from windag_desktop.plan.edits import Difference
from windag_desktop.plan.outline import Edge, Outline
from windag_desktop.ui import background, theme
from windag_desktop.ui.actions import ActionSet
from windag_desktop.ui.canvas import commands, foreground
from windag_desktop.ui.canvas.arrangement import free_corner, is_collapsed
from windag_desktop.ui.canvas.camera import Camera
from windag_desktop.ui.canvas.diagram import Card, Wire, curve
from windag_desktop.ui.canvas.editor import Editor, snapped
from windag_desktop.ui.canvas.measures import CARD_HEIGHT, CARD_WIDTH, GAP_X, GRID, NEAR
from windag_desktop.ui.canvas.naming import TitleField
from windag_desktop.ui.canvas.overlays import Bar, FindBar, Minimap
from windag_desktop.ui.canvas.pointer import Pointer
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
        self.pointer = Pointer(self)
        self.wire: Edge | None = None
        """The selected wire."""
        self.lit_wires: list[Wire] = []
        self.coming_wire = QPainterPath()
        """To or from the task that is being named."""
        self.title_field = TitleField(self, self.add_next)
        self.find_bar = FindBar(self, self.reveal)
        self.minimap = Minimap(self)
        self.commands = ActionSet(self, commands.actions(self))
        self._buttons = Bar(
            self, (self.commands[c] for c in ("zoom-out", "zoom-in", "fit", "tidy"))
        )
        self.setAccessibleName("Plan canvas")
        self.setAcceptDrops(True)
        self.viewport().setMouseTracking(True)
        document.switched.connect(self._abandon)
        document.selection_changed.connect(self._follow_selection)
        document.history_changed.connect(self._follow_selection)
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
        port = corner + QPointF(0 if after else CARD_WIDTH, CARD_HEIGHT / 2)
        self.coming_wire = curve(card.outlet, port) if after else curve(port, card.inlet)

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

        self.following, self.coming_wire = False, QPainterPath()
        self._approach(rect := QRectF(corner, _CARD))
        title = str(fields.get("title") or f"New {kind.lower()}")
        self.title_field.ask(rect, title, keep, is_new=True)

    def rename(self) -> None:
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

    def select_wire(self, edge: Edge | None) -> None:
        self.document.select(())
        self.wire = edge
        self._follow_selection()

    def _spot(self) -> QPointF:
        at = self.pointer.at
        return self.in_view.center() if at is None else self.mapToScene(at)

    def _approach(self, rect: QRectF) -> None:
        if self.zoom < NEAR:
            self.zoom_to(1)
            self.centerOn(rect.center())
        self.bring_into_view(rect)

    # Following the document.

    def _abandon(self) -> None:
        self.pointer.cancel()
        self.title_field.finish(keep=False)

    def _follow_diagram(self) -> None:
        self._follow_selection()
        if self.pointer.dragging:
            self.picture.stop_sliding()
            self.pointer.follow()

    def _follow_selection(self) -> None:
        diagram, selected = self.picture.diagram, self.document.selected
        wanted = None if self.document.selection else self.wire
        self.lit_wires = [wire for wire in diagram.wires if wire.edge == wanted] if wanted else []
        self.wire = wanted if self.lit_wires else None
        card = diagram.cards.get(selected.id) if selected else None
        if card and not self.document.run:  # In a run, a wire's colour is its progress.
            self.lit_wires = diagram.attached([card])
        self.setAccessibleDescription(self.picture.describe(card) if card else "")
        self.commands.refresh()
        self.viewport().update()

    # The mouse.

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.pointer.press(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pointer.move(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.pointer.release()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.pointer.double_click(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.pointer.open_menu(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() is QEvent.Type.Leave:
            self.pointer.leave()
        elif event.type() is QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), theme.tooltip(self.pointer.tip(event.pos())), self)
            return True
        return super().viewportEvent(event)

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
            if (card := self.pointer.card_at(point)) and fields.keys() <= {"assignee", "skill"}:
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
            self.pointer.hold_hand(True)
        elif key is Qt.Key.Key_Escape and (self.pointer.gesture or selection or self.wire):
            if not self.pointer.cancel():
                self.select_wire(None)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and selection:
            self.activated.emit(selection[-1])
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self.pointer.hold_hand(False)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.pointer.hold_hand(False)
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
        self.minimap.show_if_useful()
        self._buttons.move(_INSET, bottom - self._buttons.height())
        self.find_bar.move(right - self.find_bar.width(), _INSET)

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        foreground.paint(painter, self)
        if self.pointer.gesture and self.pointer.dragging:
            self.pointer.gesture.paint(painter)
