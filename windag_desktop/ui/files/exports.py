"""Copies of a plan or a run in another form: a picture, a pinned plan, a report."""

import asyncio
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from windag_desktop.engine.rows import row_of
from windag_desktop.engine.state import Node, RunState
from windag_desktop.plan.formats.files import save_plan
from windag_desktop.plan.formats.mermaid import to_mermaid
from windag_desktop.runtime import pinning
from windag_desktop.storage import write_whole
from windag_desktop.ui.document import Document
from windag_desktop.ui.files import recent
from windag_desktop.ui.files.picture import save_picture
from windag_desktop.ui.files.plan_files import PLANS, SUFFIX, PlanFiles
from windag_desktop.ui.widgets.waiting import choose_file

PICTURES = {"png": "PNG", "svg": "SVG", "mmd": "Mermaid"}


class Exports(QObject):
    """Writes a plan or a run in another form: a picture, a pinned plan or a report."""

    exported = Signal(Path)
    pinned = Signal(Path)

    def __init__(self, window: QWidget, document: Document, files: PlanFiles) -> None:
        super().__init__(window)
        self._window, self._document, self._files = window, document, files

    async def picture(self, suffix: str) -> None:
        """Draw what is shown, as one of `PICTURES`."""
        kind, start = PICTURES[suffix], self._files.suggest(f".{suffix}")
        filters = f"{kind} (*.{suffix})"
        if path := await _ask_where(self._window, f"Export as {kind}", start, filters):
            plan = self._document.plan
            if suffix == "mmd":
                await asyncio.to_thread(lambda: write_whole(path, to_mermaid(plan)))
            else:
                await save_picture(plan, path)
            self.exported.emit(path)

    async def pin(self, run: RunState | None = None, parent: QWidget | None = None) -> None:
        """Write a run, or else what is shown, as a plan that calls no planner."""
        if run := run or self._document.run:
            plan = pinning.pin_run(run)  # Not on a thread, since the run may be going on.
        else:
            plan = await asyncio.to_thread(pinning.pin_plan, self._document.draft)
        start = self._files.suggest(f"-pinned{SUFFIX}", plan.goal)
        if path := await _ask_where(parent or self._window, "Pin", start, PLANS):
            await asyncio.to_thread(save_plan, plan, path)
            await asyncio.to_thread(recent.add, path)
            self.pinned.emit(path)

    async def table(self, items: list[Node]) -> None:
        """Write some of a map's rows, in their order."""
        from windag_desktop.documents import writing  # It would delay the launch.
        from windag_desktop.documents.tables import Table

        table = Table.of([row_of(item) for item in items])
        start, kinds = self._files.suggest(".xlsx"), "Tables (*.xlsx *.csv *.json)"
        if path := await _ask_where(self._window, "Export the table", start, kinds):
            data = await asyncio.to_thread(writing.from_rows, path.name, table.rows, table.columns)
            await asyncio.to_thread(write_whole, path, data)
            self.exported.emit(path)

    async def report(self, run_id: str, run: RunState, parent: QWidget) -> None:
        from windag_desktop.runtime.report import report  # Its templates are seldom needed.

        start = self._files.suggest(".html", run.plan.goal)
        if path := await _ask_where(parent, "Export a report", start, "Web pages (*.html)"):
            page = await report(run_id, run)
            await asyncio.to_thread(write_whole, path, page.encode(errors="replace"))
            self.exported.emit(path)


async def _ask_where(parent: QWidget, title: str, start: Path, filters: str) -> Path | None:
    return await choose_file(parent, title, "save", start=start, filters=filters)
