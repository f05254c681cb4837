"""The left side: kinds of task, the team and skills to drag in, and recent runs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QEvent, QMimeData, QPoint, Qt, Signal
from PySide6.QtGui import QDrag, QMouseEvent
from PySide6.QtWidgets import QApplication

from windag_desktop.journal.store import Summary
from windag_desktop.plan.model import Agent
from windag_desktop.plan.task_types import TaskType
from windag_desktop.ui.canvas.view import TASK_MIME
from windag_desktop.ui.dialogs.history import look_of, when
from windag_desktop.ui.displays.rows import Row, Rows
from windag_desktop.ui.widgets import theme

_MOST_SKILLS = 3
_BUILT_IN = "Built in, and used until you make a team of your own."


@dataclass(frozen=True, slots=True)
class Entry:
    row: Row
    fields: dict[str, Any] | None = None
    """Of the task that dragging it in makes."""
    run: Summary | None = None
    command: str = ""


class Sidebar(Rows[Entry]):
    """The kinds of task, agents and skills to drag in, and the recent runs."""

    chosen = Signal(Entry)
    """An Entry was clicked or entered."""

    def __init__(self) -> None:
        super().__init__("Sidebar", lambda entry: entry.row, 28)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self._team: list[Entry] = []
        self._skills: Sequence[str] = ()
        self._runs: list[Entry] = []
        self._pressed: QPoint | None = None
        self.entered_on.connect(self.chosen)
        self.doubleClicked.disconnect()  # Its first click has chosen.
        self.clicked.connect(lambda index: self.chosen.emit(self.items[index.row()]))
        self._fill()

    def show_team(self, agents: Sequence[Agent], *, are_own: bool) -> None:
        """Agents that are not the plan's own cannot be given tasks."""
        team = [
            Entry(Row(agent.name, "user"), {"assignee": agent.name})
            if are_own
            else Entry(Row(agent.name, "user", ink="muted", tip=_BUILT_IN), command="team")
            for agent in agents
        ]
        if team != self._team:
            self._team = team
            self._fill()

    def show_skills(self, names: Sequence[str]) -> None:
        self._skills = names
        self._fill()

    def show_runs(self, runs: Sequence[Summary], shown: str) -> None:
        """`shown` is the id of the run on the canvas."""
        self._runs = [_run_entry(run, "accent" if run.id == shown else "text") for run in runs]
        self._fill()

    def entry_at(self, point: QPoint) -> Entry | None:
        index = self.indexAt(point)
        return self.items[index.row()] if index.isValid() else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = event.position().toPoint()
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        start, is_held = self._pressed, event.buttons() & Qt.MouseButton.LeftButton
        entry = self.entry_at(start) if start is not None and is_held else None
        if start is None or not (entry and entry.fields):
            super().mouseMoveEvent(event)
        elif (event.position() - start).manhattanLength() >= QApplication.startDragDistance():
            self._pressed = None
            drag = QDrag(self)
            drag.setMimeData(dragged(entry))
            drag.setPixmap(theme.icon(entry.row.icon, "accent").pixmap(24, 24))
            drag.exec(Qt.DropAction.CopyAction)
            QApplication.sendEvent(self.viewport(), QEvent(QEvent.Type.Leave))  # The drag ate it.

    def _fill(self) -> None:
        kinds = [
            Entry(Row(look.word, look.icon), {"type": kind})
            for kind, look in theme.TASK_TYPE.items()
            if kind is not TaskType.COMPOSITE
        ]
        skills = [Entry(Row(name, "lightning"), {"skill": name}) for name in self._skills]
        sections = {
            "ADD": kinds,
            "TEAM": [*self._team, _more("Edit the team…", "team")],
            "SKILLS": [*skills[:_MOST_SKILLS], _more("All skills…", "skills")],
            "RUNS": [*self._runs, _more("All runs…", "history")],
        }
        self.show_items(
            [e for name, some in sections.items() for e in (Entry(Row.heading(name)), *some)]
        )


def dragged(entry: Entry) -> QMimeData:
    data = QMimeData()
    data.setData(TASK_MIME, json.dumps(entry.fields).encode())
    return data


def _run_entry(run: Summary, ink: str) -> Entry:
    look = look_of(run)
    return Entry(
        Row(run.title, look.icon, look.tone, aside=when(run), ink=ink, tip=run.note), run=run
    )


def _more(title: str, command: str) -> Entry:
    return Entry(Row(title, "dots-three", "faint", ink="muted"), command=command)
