"""Actions as data. Shortcuts, menus, buttons and the command palette are all made from them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from windag_desktop.ui.widgets import theme

SEPARATOR = "-"


@dataclass(frozen=True, slots=True)
class Action:
    id: str
    title: str
    run: Callable[[], object]
    shortcut: str | QKeySequence.StandardKey = ""
    """Such as "Ctrl+K"; alternatives are separated by "; "."""
    icon: str = ""
    enabled: Callable[[], object] = lambda: True
    local: bool = False
    """Its shortcut works only while its widget has the focus, and so never while typing."""


class ActionSet:
    """A widget's actions as QActions, by id. Call `refresh` when their enablement may differ."""

    def __init__(self, widget: QWidget, actions: Iterable[Action]) -> None:
        self._made = {action.id: (action, make(action, widget)) for action in actions}
        widget.addActions(list(self))

    def __getitem__(self, action_id: str) -> QAction:
        return self._made[action_id][1]

    def include(self, other: "ActionSet") -> None:
        """Know another widget's actions too, to put them in menus."""
        self._made |= other._made

    def __iter__(self) -> Iterator[QAction]:
        return (made for _, made in self._made.values())

    def refresh(self) -> None:
        for action, made in self._made.values():
            made.setEnabled(bool(action.enabled()))

    def fill(self, menu: QMenu, *ids: str) -> QMenu:
        """Add actions to a menu by id, with a line for each `SEPARATOR`."""
        for action_id in ids:
            if action_id == SEPARATOR:
                menu.addSeparator()
            else:
                menu.addAction(self[action_id])
        return menu


def make(action: Action, parent: QWidget) -> QAction:
    made = QAction(action.title.replace("&", "&&"), parent)  # A lone & would mark a mnemonic.
    made.setObjectName(action.id)
    if action.icon:
        made.setIcon(theme.icon(action.icon))
    if isinstance(action.shortcut, str):
        made.setShortcuts(QKeySequence.listFromString(action.shortcut) if action.shortcut else [])
    else:
        made.setShortcuts(action.shortcut)
    if action.local:
        made.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
    made.setShortcutVisibleInContextMenu(True)
    made.setToolTip(theme.tooltip(f"{action.title}  {keys(made)}".strip()))
    made.setEnabled(bool(action.enabled()))
    made.triggered.connect(lambda: action.run())
    return made


def keys(action: QAction) -> str:
    """An action's shortcut as this system writes it."""
    return action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
