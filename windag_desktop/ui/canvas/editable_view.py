"""A view of a plan with the edits that need to know what is in view. It handles no input."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QPoint, QPointF, QRectF, QSizeF, Signal
from PySide6.QtGui import (
    QPainterPath,
)
from PySide6.QtWidgets import QMenu, QWidget

from windag_desktop.plan.editing import edits
from windag_desktop.plan.editing.outline import Edge, Outline
from windag_desktop.ui.canvas.arrangement import free_corner, is_collapsed
from windag_desktop.ui.canvas.camera import Camera
from windag_desktop.ui.canvas.diagram import Card, Wire, curve
from windag_desktop.ui.canvas.editor import Editor, snapped
from windag_desktop.ui.canvas.measures import CARD_HEIGHT, CARD_WIDTH, GAP_X, NEAR
from windag_desktop.ui.canvas.naming import TitleField
from windag_desktop.ui.canvas.overlays import FindBar
from windag_desktop.ui.canvas.scene import Scene
from windag_desktop.ui.document import Document
from windag_desktop.ui.widgets import theme

_CARD = QSizeF(CARD_WIDTH, CARD_HEIGHT)


class EditableView(Camera):
    """What gestures, menus and the foreground work on. `Canvas` adds the mouse and the keys."""

    activated = Signal(str)
    """A task was double-clicked or entered, or clicked while it waits for a person."""
    ordering_activated = Signal(object)
    """An ordering edge was clicked. This is its `Conflict`."""
    card_menu_opening = Signal(QMenu, str)
    """Add entries for the task now; they go above the canvas's own."""
    selection_shown = Signal()

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(Scene(document), parent)
        self.picture.setParent(self)
        self.document = document
        self.editor = Editor(self.picture)
        self.cursor_at: QPoint | None = None
        """In the view, while the pointer is over it."""
        self.hovered_port: QPointF | None = None
        self.wire: Edge | None = None
        """The selected wire."""
        self.lit_wires: list[Wire] = []
        self.coming_wire = QPainterPath()
        """To or from the task that is being named."""
        self.title_field = TitleField(self, self.add_next)
        self.find_bar = FindBar(self, self.reveal)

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

    def add(self, fields: Mapping[str, Any] | None = None, at: QPointF | None = None) -> None:
        """Begin a task around a point: by default the cursor, or else a free spot in the middle."""
        rect = QRectF(QPointF(), _CARD)
        rect.moveCenter(self._spot() if at is None else at)
        parent = self.editor.holder_at(rect.center(), is_aimed=at is not None)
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
        at = self.cursor_at
        return self.in_view.center() if at is None else self.mapToScene(at)

    def _approach(self, rect: QRectF) -> None:
        if self.zoom < NEAR:
            self.zoom_to(1)
            self.centerOn(rect.center())
        self.bring_into_view(rect)

    def _follow_selection(self) -> None:
        diagram, selected = self.picture.diagram, self.document.selected
        wanted = None if self.document.selection else self.wire
        self.lit_wires = [wire for wire in diagram.wires if wire.edge == wanted] if wanted else []
        self.wire = wanted if self.lit_wires else None
        card = diagram.cards.get(selected.id) if selected else None
        if card and not self.document.run:  # In a run, a wire's colour is its progress.
            self.lit_wires = diagram.attached([card])
        self.setAccessibleDescription(self.picture.describe(card) if card else "")
        self.selection_shown.emit()
        self.viewport().update()
