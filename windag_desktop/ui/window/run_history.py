"""Past runs: listing, opening, pinning, reporting and deleting them."""

import asyncio
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from windag_desktop.engine.enums import RunStatus
from windag_desktop.journal.store import Summary
from windag_desktop.runtime import history
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.dialogs.history import Callback, HistoryDialog
from windag_desktop.ui.files.exports import Exports
from windag_desktop.ui.qt.background import Newest
from windag_desktop.ui.widgets.waiting import answer_of, confirm, later, spawn
from windag_desktop.ui.window.launching import Launcher
from windag_desktop.ui.window.notices import Notices, Topic

_RECENT = 6


class RunHistory(QObject):
    """Lists, opens, pins, reports and deletes past runs."""

    listed = Signal(list, str)
    """The Summaries of the most recent runs, and the id of any that is shown."""
    opened = Signal(Path)
    """A run with this workspace is now shown."""

    def __init__(
        self,
        window: QWidget,
        controller: Controller,
        launcher: Launcher,
        exports: Exports,
        notices: Notices,
    ) -> None:
        super().__init__(window)
        self._window, self._controller = window, controller
        self._launcher, self._exports, self._notices = launcher, exports, notices
        self.callbacks: dict[str, Callback] = {
            "Export a report…": self.export,
            "Pin…": self.pin,
            "Delete…": self.delete,
        }
        self._listing = Newest(self)
        controller.changed.connect(self.refresh)

    def refresh(self) -> None:
        self._listing.start(self._list)

    async def offer_unfinished(self, run_id: str | None = None) -> None:
        """Offer to resume a run, by default the last, if it is unfinished."""
        runs = await asyncio.to_thread(
            lambda: [history.find(run_id)] if run_id else history.runs("", 1)
        )
        for run in runs:
            if run.status is RunStatus.PAUSED:
                offers = {
                    "Show it": later(self.open, run),
                    "Resume": later(self._resume, run),
                }
                self._notices.show(Topic.RUN, f"“{run.title}” did not finish.", "blue", offers)

    async def browse(self) -> None:
        dialog = HistoryDialog(self._window, self.callbacks)
        if await answer_of(dialog) and (run := dialog.rows.current):
            await self.open(run)

    async def open(self, run: Summary) -> None:
        if not (self._controller.activity and self._is_shown(run)):
            await self._launcher.attempt(partial(self._controller.open, run.id))
            if (shown := self._controller.shown) and shown.id == run.id:
                self.opened.emit(history.folder_of(shown.state))
        if run.status is RunStatus.RUNNING and not self._controller.activity:
            text = "Another window or command is driving this run. This is how it stood just now."
            self._notices.show(Topic.RUN, text, "blue", {"Look again": self._look_again})

    async def do_to_latest(self, callback: Callback) -> None:
        if latest := self._controller.latest:
            await callback(self._window, await asyncio.to_thread(history.find, latest.id))

    async def export(self, parent: QWidget, run: Summary) -> None:
        await self._exports.report(run.id, await asyncio.to_thread(history.load, run.id), parent)

    async def pin(self, parent: QWidget, run: Summary) -> None:
        await self._exports.pin(await asyncio.to_thread(history.load, run.id), parent)

    async def delete(self, parent: QWidget, run: Summary) -> None:
        text = (
            f"“{run.title}” goes for good, with its outputs. The files that it wrote stay, and can "
            "no longer be undone."
        )
        if not await confirm(parent, "Delete this run?", text, "Delete"):
            return
        controller = self._controller
        if self._is_shown(run) and not controller.activity:
            controller.leave()
        await history.delete(run.id)
        if controller.earlier and controller.earlier.id == run.id:
            controller.earlier = None
        controller.changed.emit()

    def _is_shown(self, run: Summary) -> bool:
        return bool(self._controller.shown and self._controller.shown.id == run.id)

    def _look_again(self) -> None:
        spawn(self.do_to_latest(lambda parent, run: self.open(run)))

    async def _resume(self, run: Summary) -> None:
        await self.open(run)
        if self._is_shown(run):
            await self._launcher.resume()

    async def _list(self) -> None:
        """The journal takes any run that is held for running, so a held one speaks for itself."""
        runs, held = await asyncio.to_thread(history.runs, "", _RECENT), self._controller.held
        runs = [
            replace(r, status=held.state.status) if held and r.id == held.id else r for r in runs
        ]
        self.listed.emit(runs, shown.id if (shown := self._controller.shown) else "")
