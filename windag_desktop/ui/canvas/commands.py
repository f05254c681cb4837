"""The canvas's actions and its context menus."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QPointF
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu

from windag_desktop.plan.task_types import TaskType
from windag_desktop.ui.canvas.diagram import Card
from windag_desktop.ui.canvas.editable_view import EditableView
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.actions import SEPARATOR, Action, ActionSet

EDIT_MENU = (
    *("undo", "redo", SEPARATOR, "cut", "copy", "paste", "duplicate", "delete", SEPARATOR),
    *("add", "add-next", "rename", "connect", "disconnect", SEPARATOR),
    *("group", "ungroup", SEPARATOR, "select-all"),
)
VIEW_MENU = ("zoom-in", "zoom-out", "fit", "reset-zoom", SEPARATOR, "collapse", "tidy")
_CARD_MENU = (
    *("rename", "add-next", "connect", "disconnect", SEPARATOR, "copy", "duplicate", SEPARATOR),
    *("group", "ungroup", "collapse", SEPARATOR, "delete"),
)


def actions(canvas: EditableView) -> list[Action]:
    document, editor, key = canvas.document, canvas.editor, QKeySequence.StandardKey

    def local(own: str, title: str, run: Callable[[], object], *more: Any) -> Action:
        def run_on_settled_cards() -> None:
            canvas.picture.settle()
            run()

        return replace(Action(own, title, run_on_settled_cards, *more), local=True)

    def editable() -> bool:
        return editor.can_edit

    def some() -> bool:
        return editable() and bool(document.selection)

    def one() -> bool:
        return editable() and len(document.selection) == 1

    def several() -> bool:
        return editable() and len(document.selection) > 1

    def groups() -> bool:
        types = (document.tasks[own].type for own in document.selection)
        return editable() and TaskType.GROUP in types

    def parents() -> bool:
        return any(document.tasks[own].tasks for own in document.selection)

    def deletable() -> bool:
        return some() or (editable() and canvas.wire is not None)

    def undoable() -> bool:
        return document.undo_stack.canUndo() and canvas.picture.proposal is None

    def redoable() -> bool:
        return document.undo_stack.canRedo() and canvas.picture.proposal is None

    # fmt: off
    return [
        Action("undo", "Undo", document.undo, key.Undo, "arrow-u-up-left", undoable),
        Action("redo", "Redo", document.redo, key.Redo, "arrow-u-up-right", redoable),
        local("add", "Add a task", canvas.add, "N", "plus", editable),
        *(
            Action(f"add-{kind}", f"Add a {look.word.lower()}", partial(canvas.add, {"type": kind}),
                   icon=look.icon, enabled=editable)
            for kind, look in theme.TASK_TYPE.items() if kind is not TaskType.ATOMIC
        ),
        local("add-next", "Add a task after this", canvas.add_next, "Shift+N", "flow-arrow", one),
        local("rename", "Rename", canvas.rename, "F2", "pencil-simple", one),
        local("delete", "Delete", canvas.delete, "Del; Backspace", "trash", deletable),
        local("connect", "Connect in order", editor.connect, "C", "link-simple", several),
        local("disconnect", "Disconnect", editor.disconnect, "Shift+C", "link-simple-break", some),
        local("cut", "Cut", editor.cut, key.Cut, "scissors", some),
        local("copy", "Copy", editor.copy, key.Copy, "copy", lambda: document.selection),
        local("paste", "Paste", canvas.paste, key.Paste, "clipboard", editable),
        local("duplicate", "Duplicate", editor.duplicate, "Ctrl+D", "copy-simple", some),
        local("group", "Group", editor.group, "Ctrl+G", "squares-four", some),
        local("ungroup", "Ungroup", editor.ungroup, "Ctrl+Shift+G", "selection-slash", groups),
        local("collapse", "Collapse or expand", lambda: editor.fold(editor.chosen), "E",
              "arrows-in-simple", parents),
        local("select-all", "Select all", lambda: document.select(canvas.picture.diagram.cards),
              key.SelectAll, "selection-all"),
        Action("tidy", "Tidy", canvas.tidy, "Shift+Alt+T", "magic-wand"),
        local("zoom-in", "Zoom in", lambda: canvas.zoom_to(canvas.zoom * 1.25), "+; =",
              "magnifying-glass-plus"),
        local("zoom-out", "Zoom out", lambda: canvas.zoom_to(canvas.zoom / 1.25), "-",
              "magnifying-glass-minus"),
        local("fit", "Zoom to fit", canvas.fit, "1", "corners-out"),
        local("reset-zoom", "Zoom to 100%", lambda: canvas.zoom_to(1), "0", "frame-corners"),
    ]
    # fmt: on


def card_menu(canvas: EditableView, offered: ActionSet, card: Card) -> QMenu:
    menu = QMenu(canvas)
    canvas.card_menu_opening.emit(menu, card.id)
    menu.addSeparator()
    usable = (own for own in _CARD_MENU if own == SEPARATOR or offered[own].isEnabled())
    return offered.fill(menu, *usable)


def blank_menu(canvas: EditableView, offered: ActionSet, point: QPointF) -> QMenu:
    """What is added or pasted goes where the menu was opened, not where the cursor ends up."""
    menu = QMenu(canvas)
    if canvas.editor.can_edit:
        for kind, look in theme.TASK_TYPE.items():
            add = partial(canvas.add, {"type": kind}, point)
            menu.addAction(theme.icon(look.icon), f"Add a {look.word.lower()}", add)
        menu.addSeparator()
        menu.addAction(theme.icon("clipboard"), "Paste here", partial(canvas.editor.paste, point))
    return offered.fill(menu, "select-all", SEPARATOR, "tidy", "fit")
