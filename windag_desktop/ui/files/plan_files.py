"""A window's plan as a file: open, save, import, and keep unsaved work safe."""

import asyncio
import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from windag_desktop.errors import WindagError
from windag_desktop.plan.formats.files import save_plan
from windag_desktop.plan.model import Plan
from windag_desktop.ui.document import Document
from windag_desktop.ui.files import plan_sources, recent
from windag_desktop.ui.files.recovery import Recovery, Unsaved
from windag_desktop.ui.widgets.parts import alive
from windag_desktop.ui.widgets.waiting import (
    choose,
    choose_file,
    confirm,
    later,
    tell,
    tell_warnings,
)

_SETTLE_MS = 200
SUFFIX = ".windag"
"""Of a new plan. The desktop bundles have the system open such a file with WinDAG."""
PLANS = f"Plans (*{SUFFIX} *.json *.yaml *.yml);;All files (*)"


class PlanFiles(QObject):
    """Opens, saves and imports a window's plan, and keeps unsaved work safe."""

    notice = Signal(str)
    replacing = Signal()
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
        self._settled.timeout.connect(later(self._compare_with_disk))
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(lambda: self._settled.start())
        self._watcher.directoryChanged.connect(lambda: self._settled.start())
        document.switched.connect(self._settled.start)

    @property
    def name(self) -> str:
        """What to call the plan."""
        return self.origin.stem if self.origin else "Untitled"

    @property
    def origin(self) -> Path | None:
        """The file that the plan is, or is a copy of."""
        return self._document.path or self._source

    # Opening.

    async def open(self, path: Path) -> bool:
        """Open a plan, and say whether it opened. If not, the person has been told or said no."""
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
        await self.drop_draft()
        async with self._disk:  # A save under way belongs to the plan before.
            self._source, self._digest, self._noticed = source, digest, digest
            self.replacing.emit()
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
        return True

    async def save(self) -> bool:
        """Save the plan, and say whether it was saved.

        If not, the person has been told or said no.
        """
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
        start = self._document.path or self.suggest(SUFFIX)
        path = await choose_file(self._window, "Save the plan", "save", start=start, filters=PLANS)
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

    def suggest(self, ending: str, goal: str | None = None) -> Path:
        """Where to save what is made of this plan, or of one with that goal.

        It is never the file which this plan is a copy of.
        """
        origin, own_goal = self.origin, self._document.draft.goal
        if origin and goal in (None, own_goal):
            stem = origin.stem
        else:
            stem = "-".join(re.findall(r"\w+", goal or own_goal)[:6])[:60].lower() or "plan"
        path = self.folder() / (stem + ending)
        return path.with_stem(f"{path.stem}-copy") if path == self._source else path

    def folder(self) -> Path:
        """Where plans were last opened or saved."""
        latest = self._document.path or next(iter(recent.plans()), None)
        return latest.parent if latest else Path.home()

    # Drafts.

    def keep_draft(self) -> None:
        """Write the recovery draft now, and wait for it: the process may be about to end."""
        self._recovery.keep_now()

    async def drop_draft(self) -> None:
        await self._recovery.let_go()

    async def offer_recovery(self, home_for: "Callable[[Path | None], PlanFiles]") -> bool:
        """Offer the drafts that a crash left, the latest first. Whether one was taken.

        `home_for` gives the place for a draft of some file.
        """

        async def recover(unsaved: Unsaved) -> bool:
            return await home_for(unsaved.path).recover(unsaved)

        return await self._recovery.offer(self._window, recover)

    async def recover(self, unsaved: Unsaved) -> bool:
        if taken := await self.may_discard():
            await self._replace(unsaved.plan, unsaved.path, unsaved.digest, modified=True)
            await self._recovery.keep()  # Ours is there before the old one goes.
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
