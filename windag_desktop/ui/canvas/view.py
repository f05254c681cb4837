"""The canvas: turns the mouse and the keys into gestures and edits."""

import json
from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer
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
from PySide6.QtWidgets import QToolTip, QWidget

from windag_desktop.errors import Refusal
from windag_desktop.plan.editing.edits import Difference
from windag_desktop.ui.canvas import commands, foreground
from windag_desktop.ui.canvas.editable_view import EditableView
from windag_desktop.ui.canvas.measures import GRID
from windag_desktop.ui.canvas.overlays import Bar, Minimap
from windag_desktop.ui.canvas.pointer import Pointer
from windag_desktop.ui.canvas.walking import neighbour
from windag_desktop.ui.document import Document
from windag_desktop.ui.qt import background
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.actions import ActionSet

TASK_MIME = "application/x-windag-task"
"""A JSON object of task fields. Just an `assignee` or a `skill` can be dropped on a card too."""

_INSET = 16
_ARROWS = {
    Qt.Key.Key_Left: QPointF(-1, 0),
    Qt.Key.Key_Right: QPointF(1, 0),
    Qt.Key.Key_Up: QPointF(0, -1),
    Qt.Key.Key_Down: QPointF(0, 1),
}


class Canvas(EditableView):
    """The widget on which a plan is drawn and a run is watched."""

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(document, parent)
        self.minimap = Minimap(self)
        self.commands = ActionSet(self, commands.actions(self))
        self.pointer = Pointer(self, self.commands)
        self.selection_shown.connect(self.commands.refresh)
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
        needed = ("windag_desktop.ui.canvas.layers", "windag_desktop.plan.formats.files")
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
        self.following |= proposal is not None
        self.picture.preview(proposal)
        self.commands.refresh()

    # Following the document.

    def _abandon(self) -> None:
        self.pointer.cancel()
        self.title_field.finish(keep=False)

    def _follow_diagram(self) -> None:
        self._follow_selection()
        if self.pointer.dragging:
            self.picture.stop_sliding()
            self.pointer.follow()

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
