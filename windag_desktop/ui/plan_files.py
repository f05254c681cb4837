"""A window's plan as a file: open, save, import, export, and keep unsaved work safe."""

import asyncio
import re
from collections.abc import Callable, Coroutine
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from windag_desktop.errors import WindagError
from windag_desktop.plan.files import save_plan
from windag_desktop.plan.mermaid import to_mermaid
from windag_desktop.plan.model import Plan
from windag_desktop.storage import write_whole
from windag_desktop.ui import plan_sources, recent
from windag_desktop.ui.actions import Action
from windag_desktop.ui.dialogs.waiting import (
    alive,
    choose,
    choose_file,
    confirm,
    spawn,
    tell,
    tell_warnings,
)
from windag_desktop.ui.document import Document
from windag_desktop.ui.picture import save_picture
from windag_desktop.ui.recovery import Recovery, Unsaved

_SETTLE_MS = 200
_PLANS = "Plans (*.json *.yaml *.yml *.windag);;All files (*)"
_ANYTHING = "Plans, teams and agents (*.json *.yaml *.yml *.windag *.md);;All files (*)"
_EXPORTS = {"png": "PNG", "svg": "SVG", "mmd": "Mermaid"}


class PlanFiles(QObject):
    notice = Signal(str)
    replaced = Signal()
    """The document holds another plan altogether."""

    def __init__(self, window: QWidget, document: Document) -> None:
        super().__init__(window)
        self._window, self._document = window, document
        self._source: Path | None = None
        """Where the plan came from, even if Save may not write there."""
        self._digest = self._noticed = ""
        """The file as we last read or wrote it, and as the person was last told of it."""
        self._disk = asyncio.Lock()
        self._recovery = Recovery(self, document, lambda: self._digest)
        self._recovery.failed.connect(self.notice)
        self._settled = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settled.timeout.connect(lambda: spawn(self._compare_with_disk()))
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(lambda: self._settled.start())
        self._watcher.directoryChanged.connect(lambda: self._settled.start())
        document.switched.connect(self._settled.start)
        self.actions = self._actions()

    @property
    def name(self) -> str:
        """What to call the plan."""
        path = self._document.path or self._source
        return path.stem if path else "Untitled"

    def recent_menu(self) -> QMenu:
        menu = QMenu("Open recent", self._window)
        menu.aboutToShow.connect(partial(self._list_recent, menu))
        self._list_recent(menu)
        return menu

    # Opening.

    async def new(self) -> None:
        if await self.may_discard():
            await self._replace(Plan())

    async def open(self, path: Path) -> bool:
        """Whether it opened. If not, the person has been told why or has said no."""
        path = path.absolute()
        try:
            opened = await asyncio.to_thread(plan_sources.read, path)
        except WindagError as error:
            if not await asyncio.to_thread(path.exists):
                await asyncio.to_thread(recent.remove, path)
            tell(self._window, f"Cannot open {path.name}", str(error))
            return False
        saves = self._digest
        if not await self.may_discard():
            return False
        if self._digest != saves:  # The person saved just now, perhaps to this very file.
            opened = await asyncio.to_thread(plan_sources.read, path)
        await self._replace(opened.plan, path if opened.own else None, opened.digest, source=path)
        if opened.own:
            await asyncio.to_thread(recent.add, path)
        else:
            self.notice.emit(f"Opened a copy of {path.name}. Save asks where to keep it.")
        tell_warnings(self._window, path, opened.warnings)
        return True

    async def merge(self, path: Path) -> None:
        """Add what a file holds to the plan, as one undo step."""
        opened = await asyncio.to_thread(plan_sources.read, path)
        plan, added = plan_sources.merged(self._document.plan, opened.plan)
        if self._document.apply(f"Import {path.name}", plan):
            self._document.select(added)
            self.notice.emit(f"Imported {plan_sources.contents(opened.plan)} from {path.name}.")
            tell_warnings(self._window, path, opened.warnings)

    async def reload(self) -> None:
        """Take the file as it now is. Undo brings back what was here."""
        document = self._document
        if path := document.path:
            opened = await asyncio.to_thread(plan_sources.read, path)
            if path == document.path and not document.run:
                document.apply("Reload", opened.plan)
                document.mark_saved(path)
                self._digest = self._noticed = opened.digest
                self.notice.emit(f"Reloaded {path.name}.")
                tell_warnings(self._window, path, opened.warnings)

    async def _replace(
        self,
        plan: Plan,
        path: Path | None = None,
        digest: str = "",
        *,
        source: Path | None = None,
        modified: bool = False,
    ) -> None:
        async with self._disk:  # A save under way belongs to the plan before.
            self._source, self._digest, self._noticed = source, digest, digest
            self._document.open(plan, path, modified=modified)
        self._watch()
        self.replaced.emit()

    # Saving.

    async def may_discard(self) -> bool:
        """Whether the plan may be left: it is saved, or the person lets its changes go."""
        while self._document.modified:
            title, text = f"Save the changes to {self.name}?", "They are lost if you do not."
            answer = await choose(self._window, title, text, "Save", "Don't save")
            if answer is None or (answer == "Save" and not await self.save()):
                return False
            if answer != "Save":
                break
        await self._recovery.let_go()
        return True

    async def save(self) -> bool:
        """Whether it was saved. If not, the person has been told why or has said no."""
        if (path := self._document.path) is None:
            return await self.save_as()
        async with self._disk:
            on_disk = await asyncio.to_thread(plan_sources.digest, path)
            commented = await asyncio.to_thread(plan_sources.has_comments, path)
        if on_disk not in ("", self._digest):
            worry = "Another program has changed it. Saving replaces those changes."
        elif commented:
            worry = "It has comments, and saving does not keep them."
        else:
            return await self._write(path)
        answer = await choose(self._window, f"Replace {path.name}?", worry, "Save as…", "Replace")
        if answer == "Replace":
            return await self._write(path)
        return answer is not None and await self.save_as()

    async def save_as(self) -> bool:
        path = await self._ask_where(
            "Save the plan", self._document.path or self._beside(".json"), _PLANS
        )
        return path is not None and await self._write(path)

    async def _write(self, path: Path) -> bool:
        document = self._document
        async with self._disk:
            written = None
            try:
                while written is not document.draft:  # It may be edited meanwhile.
                    written = document.draft
                    await asyncio.to_thread(save_plan, written, path)
                    self._digest = self._noticed = await asyncio.to_thread(
                        plan_sources.digest, path
                    )
            except WindagError as error:
                tell(
                    self._window, "The plan was not saved", f"{error} Your changes are still here."
                )
                return False
            document.mark_saved(path)
        self._watch()
        await asyncio.to_thread(recent.add, path)
        self.notice.emit(f"Saved {path.name}.")
        return True

    async def export(self, suffix: str) -> None:
        """Draw what is shown: "png", "svg" or "mmd"."""
        kind = _EXPORTS[suffix]
        path = await self._ask_where(
            f"Export as {kind}", self._beside(f".{suffix}"), f"{kind} (*.{suffix})"
        )
        if path is None:
            return
        plan = self._document.plan
        if suffix == "mmd":
            await asyncio.to_thread(lambda: write_whole(path, to_mermaid(plan)))
        else:
            await save_picture(plan, path)
        self.notice.emit(f"Exported {path.name}.")

    async def pin(self) -> None:
        """Write the plan, or the run that is shown, as a plan that calls no planner."""
        await asyncio.to_thread(import_module, "windag_desktop.runtime.pinning")
        from windag_desktop.runtime.pinning import pin_plan, pin_run

        run, draft = self._document.run, self._document.draft
        pinned = pin_run(run) if run else await asyncio.to_thread(pin_plan, draft)
        if path := await self._ask_where(
            "Save a pinned copy", self._beside("-pinned.json"), _PLANS
        ):
            await asyncio.to_thread(save_plan, pinned, path)
            await asyncio.to_thread(recent.add, path)
            self.notice.emit(f"Pinned as {path.name}.")

    async def _ask_where(self, title: str, start: Path, filters: str) -> Path | None:
        suffix = start.suffix.removeprefix(".")
        return await choose_file(
            self._window, title, "save", start=start, filters=filters, suffix=suffix
        )

    def _beside(self, ending: str) -> Path:
        """A name to suggest. It is never that of the file which this plan is a copy of."""
        if path := self._document.path:
            return path.with_name(path.stem + ending)
        words = re.findall(r"\w+", self._source.stem if self._source else self._document.draft.goal)
        suggested = self._folder() / (
            "-".join(words[:6])[:60].lower() + ending if words else f"plan{ending}"
        )
        return (
            suggested.with_stem(f"{suggested.stem}-copy")
            if suggested == self._source
            else suggested
        )

    def _folder(self) -> Path:
        latest = self._document.path or next(iter(recent.plans()), None)
        return latest.parent if latest else Path.home()

    # Drafts.

    def keep_draft(self) -> None:
        """Write the recovery draft now, and wait for it: the process may be about to end."""
        self._recovery.keep_now()

    async def offer_recovery(self) -> bool:
        """Offer the drafts that a crash left, the latest first. Whether one was taken."""
        return await self._recovery.offer(self._window, self._recover)

    async def _recover(self, unsaved: Unsaved) -> bool:
        if taken := await self.may_discard():
            await self._replace(unsaved.plan, unsaved.path, unsaved.digest, modified=True)
        return taken

    # Changes by other programs.

    def _watch(self) -> None:
        """Its folder too, since an editor that saves by renaming ends the watch on the file."""
        if watched := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(watched)
        if path := self._document.path:
            self._watcher.addPaths([str(path), str(path.parent)])

    async def _compare_with_disk(self) -> None:
        document = self._document
        async with self._disk:
            if not alive(self._window) or (path := document.path) is None or document.run:
                return
            self._watch()
            on_disk = await asyncio.to_thread(plan_sources.digest, path)
            if on_disk in (self._digest, self._noticed) or not alive(self._window):
                return
            self._noticed = on_disk
        if not on_disk:
            self.notice.emit(f"{path.name} is no longer on disk. Save writes it again.")
            return
        self.notice.emit(f"{path.name} has changed on disk.")
        text = "Reload shows the file as it is now. Undo then brings back what is here."
        if await confirm(self._window, f"{path.name} has changed on disk", text, "Reload"):
            await self.reload()

    # Menus.

    def _actions(self) -> list[Action]:
        document, key = self._document, QKeySequence.StandardKey

        def later(
            job: Callable[..., Coroutine[Any, Any, object]], *given: object
        ) -> Callable[[], object]:
            return lambda: spawn(job(*given))

        def editable() -> bool:
            return document.run is None

        def filed() -> bool:
            return editable() and document.path is not None

        def drawn() -> bool:
            return bool(document.plan.tasks)

        choose_plan = later(self._pick, "Open a plan", self.open)
        choose_import = later(self._pick, "Import into this plan", self.merge)
        choose_folder = later(self._pick, "Import agent files or a crew", self.merge, "folder")
        exports = (
            Action(f"export-{end}", f"Export as {kind}…", later(self.export, end), enabled=drawn)
            for end, kind in _EXPORTS.items()
        )
        return [
            Action("new", "New plan", later(self.new), key.New, "file-plus"),
            Action("open", "Open…", choose_plan, key.Open, "folder-open"),
            Action("save", "Save", later(self.save), key.Save, "floppy-disk"),
            Action("save-as", "Save as…", later(self.save_as), "Ctrl+Shift+S"),
            Action("reload", "Reload from disk", later(self.reload), "", "arrow-clockwise", filed),
            Action("import", "Import…", choose_import, "", "download-simple", editable),
            Action("import-folder", "Import a folder…", choose_folder, enabled=editable),
            *exports,
            Action("pin", "Pin…", later(self.pin), "", "push-pin", drawn),
        ]

    async def _pick(
        self,
        title: str,
        take: Callable[[Path], Coroutine[Any, Any, object]],
        mode: Literal["open", "folder"] = "open",
    ) -> None:
        if path := await choose_file(
            self._window, title, mode, start=self._folder(), filters=_ANYTHING
        ):
            await take(path)

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        paths = recent.plans()
        for path in paths:
            words = f"{path.name}  —  {path.parent}".replace("&", "&&")
            menu.addAction(words, partial(lambda path: spawn(self.open(path)), path))
        menu.addSeparator()
        last = menu.addAction("Clear the list" if paths else "No recent plans")
        last.setEnabled(bool(paths))
        last.triggered.connect(lambda: spawn(asyncio.to_thread(recent.clear)))
