"""Every past run, found by any word of its goal, tasks or result."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from datetime import datetime
from typing import Any

from PySide6.QtWidgets import QLineEdit, QWidget

from windag_desktop.app.wording import counted, joined
from windag_desktop.engine.enums import RunStatus, Status
from windag_desktop.journal.store import Summary
from windag_desktop.runtime import figures, history
from windag_desktop.ui.dialogs.form_dialog import FormDialog
from windag_desktop.ui.displays.rows import TWO_LINES, Row, Rows
from windag_desktop.ui.qt.background import Newest
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import alive, button, column
from windag_desktop.ui.widgets.theme import Look
from windag_desktop.ui.widgets.waiting import spawn

Callback = Callable[[QWidget, Summary], Coroutine[Any, Any, None]]

_PAUSED = Look("amber", "pause-circle-fill", "Paused")


def look_of(run: Summary) -> Look:
    return _PAUSED if run.status is RunStatus.PAUSED else theme.STATUS[Status(run.status)]


def when(run: Summary) -> str:
    then, now = datetime.fromtimestamp(run.started), datetime.now()
    days = (now.date() - then.date()).days
    return f"{then:%H:%M}" if not days else f"{then:%a}" if days < 7 else f"{then.day} {then:%b}"


class HistoryDialog(FormDialog):
    """Searches all runs. Accepting it means opening `rows.current`."""

    def __init__(
        self,
        parent: QWidget,
        callbacks: dict[str, Callback],
        title: str = "Runs",
        yes: str = "Open",
        *,
        likely: Sequence[str] = (),
        without: str = "",
    ) -> None:
        """The runs whose ids are `likely` come first, and the one in `without` is left out."""
        super().__init__(parent, title, "From this window and from the command line.", yes)
        self._likely, self._without = likely, without
        self.no.setText("Close")
        self.search = QLineEdit(placeholderText="Search names, notes, goals, tasks and results")
        self.search.setAccessibleName("Search")
        self.rows = Rows("Runs", _describe, TWO_LINES)
        self._deeds = [
            button(title, self._doing(callback)) for title, callback in callbacks.items()
        ]
        for index, each in enumerate(self._deeds):
            self.footer.insertWidget(index, each)
        self.fill(column(self.search, self.rows), 760, 560)
        self.yes.setEnabled(False)
        self._searching = Newest(self)
        self.search.textChanged.connect(lambda: self._searching.start(self._find))
        self.rows.entered_on.connect(self.accept)
        self._searching.start(self._find)
        self.search.setFocus()

    async def _find(self) -> None:
        found = await asyncio.to_thread(history.runs, self.search.text())
        runs = [run for run in found if run.id != self._without]
        runs.sort(key=lambda run: run.id not in self._likely)
        self.rows.show_items(runs)
        self.rows.move_to(lambda run: True)
        self.note.say("" if runs else "No run matches." if self.search.text() else "No runs yet.")
        for each in (self.yes, *self._deeds):
            each.setEnabled(bool(runs))

    def _doing(self, callback: Callback) -> Callable[[], object]:
        async def do() -> None:
            if run := self.rows.current:
                await callback(self, run)
                if alive(self):
                    self._searching.start(self._find)

        return lambda: spawn(do())


def _describe(run: Summary) -> Row:
    look = look_of(run)
    spent = f"{run.tokens:,} tokens · {figures.cost(run.cost)}" if run.tokens else ""
    started = f"{datetime.fromtimestamp(run.started):%d %b %Y, %H:%M}"
    detail = joined(started, counted(run.tasks, "task"), figures.duration(run.seconds), spent)
    return Row(run.title, look.icon, look.tone, joined(detail, run.note), [look], tip=run.note)
