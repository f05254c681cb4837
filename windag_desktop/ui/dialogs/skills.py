"""Browses and searches the skills, and chooses the folders that they come from."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon, QKeyEvent, QShowEvent
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from windag_desktop.skills import embedding, library
from windag_desktop.skills.library import Library, Skill
from windag_desktop.ui.dialogs.form_dialog import FormDialog, Tabs, TaskButton
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import STRETCH, alive, button, column, row
from windag_desktop.ui.widgets.pieces import Note, boxed, listing, paragraph
from windag_desktop.ui.widgets.waiting import choose_file, later, spawn

_BEST = 30


class SkillBrowser(FormDialog):
    """Searches and previews skills. `folders` are those of `--skills`, in place of the usual."""

    picked = Signal(str)

    def __init__(
        self, parent: QWidget | None, workspace: Path | None, folders: Sequence[Path] | None = ()
    ) -> None:
        lead = "Instructions that join a task's prompt. Nothing in one runs by being loaded."
        super().__init__(parent, "Skills", lead, "Use this skill")
        self._workspace, self._given = workspace, list(folders or ())
        self._library = Library(())
        self._shown: list[Skill] = []
        self._folders: list[Path] = []
        self._removable: list[Path] = []
        self._ranking = asyncio.Lock()
        self.no.setText("Close")
        self.tabs = Tabs("Skills", {"Browse": self._browse_page(), "Folders": self._folders_page()})
        self.fill(self.tabs, 860, 620)
        self._preview()
        self.query.setFocus()

    async def save(self) -> None:
        self.picked.emit(self._shown[self.list.currentRow()].name)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous():
            spawn(self._load())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.query.hasFocus() and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.list.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def _browse_page(self) -> QWidget:
        self.query = QLineEdit(placeholderText="Describe a task, or type a skill's name")
        self.query.setAccessibleName("Search the skills")
        self.query.addAction(
            theme.icon("magnifying-glass"), QLineEdit.ActionPosition.LeadingPosition
        )
        self.query.textChanged.connect(later(self._search))
        self.list = listing("Skills")
        self.list.setFixedWidth(240)
        self.list.currentRowChanged.connect(self._preview)
        self.list.itemDoubleClicked.connect(lambda: self.yes.click())
        self.name, self._about, self._place = paragraph(role="heading"), Note(), Note()
        self.text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.text.setAccessibleName("The skill's instructions")
        words = f"Search by meaning too ({embedding.DOWNLOAD_MB} MB)"
        self.download = TaskButton(words, self._download, "download-simple")
        self.download.hide()
        panes = row(self.list, column(self.name, self._about, self.text, self._place))
        panes.setSpacing(16)
        page = column(self.query, panes, self.download, gap=12)
        page.setStretch(1, 1)
        return boxed(page)

    def _folders_page(self) -> QWidget:
        self.folders = listing("Folders")
        self.folders.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.folders.currentRowChanged.connect(self._offer_removal)
        adder = button("Add a folder…", later(self._add), icon="folder-plus")
        adder.setEnabled(not self._given)
        self._remover = button("Remove", later(self._remove), icon="minus")
        self.warnings = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.warnings.setAccessibleName("Warnings")
        self.warnings.setMaximumHeight(120)
        about = "Of two skills with one name, the one in the earlier folder is used."
        lead = paragraph("These were given with --skills." if self._given else about, tone="muted")
        return boxed(column(lead, self.folders, self.warnings, row(adder, self._remover, STRETCH)))

    async def _load(self) -> None:
        def read() -> tuple[list[Path], list[Path], Library, bool]:
            folders = self._given or library.default_folders(self._workspace)
            removable = [] if self._given else library.chosen_folders()
            return folders, removable, Library(folders), embedding.is_downloaded()

        self._folders, self._removable, self._library, by_meaning = await asyncio.to_thread(read)
        if not alive(self):
            return
        self.folders.clear()
        for index, folder in enumerate(self._folders):
            self.folders.addItem(
                "The starter set" if folder == library.STARTER_SET else str(folder)
            )
            self.folders.item(index).setIcon(theme.icon("folder"))
        self._offer_removal()
        warnings = self._library.warnings
        self.warnings.setPlainText("\n".join(warnings))
        self.warnings.setVisible(bool(warnings))
        self.tabs.setTabIcon(1, theme.icon("warning", "amber") if warnings else QIcon())
        self.download.setVisible(not by_meaning)
        await self._search()

    async def _search(self) -> None:
        typed = self.query.text() if alive(self) else ""
        async with self._ranking:  # One at a time, and none for text that has since changed.
            if not alive(self) or typed != self.query.text():
                return
            found = await asyncio.to_thread(_matches, self._library, typed.strip())
        if alive(self):
            self._shown = []
            self.list.clear()
            self._shown = found
            self.list.addItems([skill.name for skill in found])
            self.list.setCurrentRow(0)
            self._preview()

    def _preview(self) -> None:
        index = self.list.currentRow()
        skill = self._shown[index] if 0 <= index < len(self._shown) else None
        self.yes.setEnabled(skill is not None)
        self.name.setText(skill.name if skill else "No skill matches")
        self._about.say(skill.description if skill else "Try other words, or add a folder.")
        self.text.setPlainText(skill.body if skill else "")
        starter = skill and skill.folder.parent == library.STARTER_SET
        self._place.say("From the starter set" if starter else str(skill.folder) if skill else "")

    def _offer_removal(self) -> None:
        index = self.folders.currentRow()
        chosen = self._folders[index] if 0 <= index < len(self._folders) else None
        self._remover.setEnabled(chosen in self._removable)

    async def _add(self) -> None:
        if folder := await choose_file(self, "Add a folder of skills", "folder"):
            await self._change(library.add_folder, folder)

    async def _remove(self) -> None:
        await self._change(library.remove_folder, self._folders[self.folders.currentRow()])

    async def _change(self, change: Callable[[Path], None], folder: Path) -> None:
        await asyncio.to_thread(change, folder)
        await self._load()

    async def _download(self) -> str:
        await asyncio.to_thread(embedding.download)
        self.download.hide()
        self.note.say("Searches now go by meaning as well as by words.", "green")
        await self._search()
        return ""


def _matches(skills: Library, query: str) -> list[Skill]:
    """Those whose name has the text, so that half a word finds something, then the best fits."""
    named = [skill for skill in skills.all if query.casefold() in skill.name.casefold()]
    if not query:
        return sorted(named, key=lambda skill: skill.name.casefold())
    fitting = (skill for skill, score in skills.rank(query, _BEST) if score > 0)
    return list(dict.fromkeys([*named, *fitting]))
