"""The File menu's actions, and its list of recent plans."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from windag_desktop.ui.document import Document
from windag_desktop.ui.files import recent
from windag_desktop.ui.files.exports import PICTURES, Exports
from windag_desktop.ui.files.plan_files import PlanFiles
from windag_desktop.ui.widgets.actions import Action
from windag_desktop.ui.widgets.parts import literal
from windag_desktop.ui.widgets.waiting import choose_file, later, spawn

_ANYTHING = "Plans, teams and agents (*.windag *.json *.yaml *.yml *.md);;All files (*)"


def actions(
    window: QWidget,
    document: Document,
    files: PlanFiles,
    exports: Exports,
    open_plan: Callable[[Path], object],
) -> list[Action]:
    def editable() -> bool:
        return document.run is None

    def filed() -> bool:
        return editable() and document.path is not None

    def drawn() -> bool:
        return bool(document.plan.tasks)

    async def pick(
        title: str,
        take: Callable[[Path], object],
        mode: Literal["open", "folder"] = "open",
    ) -> None:
        if path := await choose_file(window, title, mode, start=files.folder(), filters=_ANYTHING):
            take(path)

    def merge(path: Path) -> None:
        spawn(files.merge(path))

    key = QKeySequence.StandardKey
    choose_plan = later(pick, "Open a plan", open_plan)
    choose_import = later(pick, "Import into this plan", merge)
    choose_folder = later(pick, "Import agent files or a crew", merge, "folder")
    pictures = (
        Action(f"export-{end}", f"Export as {kind}…", later(exports.picture, end), enabled=drawn)
        for end, kind in PICTURES.items()
    )
    return [
        Action("open", "Open…", choose_plan, key.Open, "folder-open"),
        Action("save", "Save", later(files.save), key.Save, "floppy-disk"),
        Action("save-as", "Save as…", later(files.save_as), "Ctrl+Shift+S"),
        Action("reload", "Reload from disk", later(files.reload), "", "arrow-clockwise", filed),
        Action("import", "Import…", choose_import, "", "download-simple", editable),
        Action("import-folder", "Import a folder…", choose_folder, enabled=editable),
        *pictures,
        Action("pin", "Pin…", later(exports.pin), "", "push-pin", drawn),
    ]


def recent_menu(window: QWidget, open_plan: Callable[[Path], object]) -> QMenu:
    def fill() -> None:
        menu.clear()
        paths = recent.plans()
        for path in paths:
            menu.addAction(literal(recent.describe(path), 100), partial(open_plan, path))
        menu.addSeparator()
        last = menu.addAction("Clear the list" if paths else "No recent plans")
        last.setEnabled(bool(paths))
        last.triggered.connect(later(asyncio.to_thread, recent.clear))

    menu = QMenu("Open recent", window)
    menu.aboutToShow.connect(fill)
    fill()
    return menu
