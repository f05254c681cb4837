"""Past runs: listing, opening, pinning, reporting and deleting them."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from windag_desktop.engine.enums import RunStatus
from windag_desktop.errors import Refusal
from windag_desktop.journal.store import Summary
from windag_desktop.runtime import history
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.dialogs.history import Callback, HistoryDialog
from windag_desktop.ui.dialogs.run_name import RunNameDialog
from windag_desktop.ui.files.exports import Exports
from windag_desktop.ui.qt.background import Newest
from windag_desktop.ui.widgets.waiting import answer_of, confirm, later, spawn
from windag_desktop.ui.window.launching import Launcher
from windag_desktop.ui.window.notices import Notices, Offers, Topic

_RECENT = 6


class RunHistory(QObject):
    """Lists, opens, pins, reports and deletes past runs."""

    listed = Signal(list, str)
    """The Summaries of the most recent runs, and the id of any that is shown."""
    opened = Signal(Path)
    """A run with this workspace is now shown."""
    wanted = Signal(Summary)
    """A person has chosen a run to open, here or in another tab."""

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
            "Rename…": self.rename,
            "Export a report…": self.export,
            "Pin…": self.pin,
            "Delete…": self.delete,
        }
        self.own: list[str] = []
        """The ids of the runs of this tab's plan."""
        self.title = ""
        """That of the latest run."""
        self._listing = Newest(self)
        controller.changed.connect(self.refresh)

    def refresh(self) -> None:
        self._listing.start(self._list)

    async def offer_unfinished(self, shown: Collection[str]) -> None:
        """Offer to resume the last run if it is unfinished, unless it is one of those `shown`."""
        for run in await asyncio.to_thread(history.runs, "", 1):
            if run.status is RunStatus.PAUSED and run.id not in shown:
                offers: Offers = {
                    "Show it": partial(self.wanted.emit, run),
                    "Resume": later(self._resume, run),
                }
                self._notices.show(Topic.RUN, f"“{run.title}” did not finish.", "blue", offers)

    async def browse(self) -> None:
        dialog = HistoryDialog(self._window, self.callbacks)
        if await answer_of(dialog) and (run := dialog.rows.current):
            self.wanted.emit(run)

    async def choose_another(self) -> tuple[Summary, Summary] | None:
        """The latest run, and one to compare it with."""
        if not (latest := self._controller.latest):
            return None
        likely = [latest.options.reuse or ""] if latest.options.reuse else self.own
        dialog = HistoryDialog(
            self._window, {}, "Compare with", "Compare", likely=likely, without=latest.id
        )
        if await answer_of(dialog) and (other := dialog.rows.current):
            return await asyncio.to_thread(history.find, latest.id), other
        return None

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

    async def rename(self, parent: QWidget, run: Summary) -> None:
        await answer_of(RunNameDialog(parent, run))
        self.refresh()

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
        latest = run.id if (run := self._controller.latest) else None
        runs, self.title = await asyncio.to_thread(_recent, self.own[:_RECENT], latest)
        held = self._controller.held
        runs = [
            replace(r, status=held.state.status) if held and r.id == held.id else r for r in runs
        ]
        self.listed.emit(runs, shown.id if (shown := self._controller.shown) else "")


def _recent(own: list[str], latest: str | None) -> tuple[list[Summary], str]:
    """A plan's own runs and then others, and the title of one."""
    found: dict[str, Summary] = {}
    for run_id in filter(None, (*own, latest)):
        with suppress(Refusal):
            found[run_id] = history.find(run_id)
    title = found[latest].title if latest in found and latest else ""
    first = {run_id: found[run_id] for run_id in own if run_id in found}
    runs = first | {run.id: run for run in history.runs("", _RECENT)}
    return list(runs.values())[:_RECENT], title
