"""Tasks that expect to write the same files, and what was predicted against what was written."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from PySide6.QtWidgets import QFrame

from windag_desktop.app.wording import line
from windag_desktop.engine.enums import SETTLED
from windag_desktop.engine.state import RunState
from windag_desktop.plan.conflicts import Conflict, conflicts, overlap
from windag_desktop.plan.editing import edits
from windag_desktop.plan.model import Plan, walk
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.displays.rows import TWO_LINES, Row, Rows
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.qt.background import Latest
from windag_desktop.ui.widgets.parts import STRETCH, Elided, button, column, row
from windag_desktop.ui.widgets.pieces import paragraph
from windag_desktop.ui.widgets.theme import Look

_MOST_CONFLICTS = 5000
_MOST_IN_VIEW = 4
ORDERED = Look("amber", "", "ordered")
PREDICTED = Look("muted", "", "predicted")
BEING_WRITTEN = Look("blue", "", "being written")
WRITTEN = Look("green", "", "written")
NOT_WRITTEN = Look("red", "", "not written")
NOT_PREDICTED = Look("amber", "", "not predicted")


class File(NamedTuple):
    path: str
    task: str
    look: Look


class ConflictsPanel(Panel):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Conflicts")
        self.conflicts = Rows("Conflicts", _describe, TWO_LINES)
        self.files: Rows[File] = Rows("Predicted and written files", self._describe_file, TWO_LINES)
        self._card, self._name = QFrame(), Elided(role="heading")
        self._card.setProperty("role", "card")
        self.explanation = paragraph(tone="muted")
        self.swap = button("Swap order", self._swap)
        self.lift = button("Run together", self._lift)
        buttons = row(self.swap, self.lift, STRETCH)
        column(self._name, self.explanation, buttons, on=self._card, margin=12)
        heading = paragraph("PREDICTED AND WRITTEN", role="section")
        heading.setContentsMargins(8, 8, 0, 0)
        column(self._card, self.conflicts, heading, self.files, on=self.body, margin=8)
        self._found: list[Conflict] = []
        self._of: Plan | None = None
        self._search = Latest(self, self._take)
        self.conflicts.picked.connect(self.choose)
        self.files.picked.connect(lambda file: self.reveal(file.task))

    def choose(self, conflict: Conflict) -> None:
        self.conflicts.move_to(lambda each: _ends(each) == _ends(conflict))
        self.document.select(_ends(conflict))
        self.expire()

    def refresh(self) -> str | None:
        plan = self.document.plan
        if self._of is None or plan.tasks is not self._of.tasks:
            self._of = plan
            self._search.start(partial(_conflicts, plan), len(self.document.tasks))
        self.conflicts.show_items(self._found)
        self.conflicts.follow(self.document, _ends)
        self.conflicts.setVisible(len(self._found) > 1)
        self.conflicts.setFixedHeight(min(len(self._found), _MOST_IN_VIEW) * TWO_LINES)
        self._card.setVisible(bool(self._found))
        if conflict := self._chosen:
            first, second = line(conflict.first.title), line(conflict.second.title)
            self._name.setText(line(", ".join(conflict.files)))
            self.explanation.setText(
                f"“{first}” and “{second}” both expect to write here, so they take turns."
            )
            for each in (self.swap, self.lift):
                each.setEnabled(not self.document.read_only)
        self.files.show_items(list(_files(plan, self.document.run)))
        self.files.follow(self.document, lambda file: [file.task])
        if self.files.items:
            return None
        return "Tasks that say which files they write are kept from writing one at the same time."

    @property
    def _chosen(self) -> Conflict | None:
        return self.conflicts.current or next(iter(self._found), None)

    def _take(self, found: list[Conflict]) -> None:
        self._found = found
        self.expire()

    def _swap(self) -> None:
        if conflict := self._chosen:
            first, second = _ends(conflict)
            self.document.edit("Swap order", lambda plan: edits.reorder(plan, second, first))

    def _lift(self) -> None:
        if conflict := self._chosen:
            first, second = _ends(conflict)
            self.document.edit("Run together", lambda plan: edits.run_together(plan, first, second))

    def _describe_file(self, file: File) -> Row:
        task = self.document.tasks.get(file.task)
        return Row(file.path, "file", detail=task.title if task else "", pills=[file.look])


def _ends(conflict: Conflict) -> tuple[str, str]:
    return conflict.first.id, conflict.second.id


def _describe(conflict: Conflict) -> Row:
    order = f"{conflict.first.title}, then {conflict.second.title}"
    return Row(", ".join(conflict.files), "file-dotted", "amber", order, [ORDERED])


def _conflicts(plan: Plan) -> list[Conflict]:
    levels = [plan.tasks, *(task.tasks for task in walk(plan.tasks) if task.tasks)]
    found = (conflict for level in levels for conflict in conflicts(level, nearest_only=True))
    return list(islice(found, _MOST_CONFLICTS))


def _files(plan: Plan, state: RunState | None) -> Iterator[File]:
    for task in walk(plan.tasks):
        node = state.nodes.get(task.id) if state else None
        predicted = dict.fromkeys((node.task if node else task).predicted_files)
        if node is None:
            yield from (File(path, task.id, PREDICTED) for path in predicted)
        elif predicted or node.changes:
            written = dict.fromkeys(path for landed in node.changes for path in landed.files)
            for path in written:
                foreseen = any(overlap(path, pattern) for pattern in predicted)
                yield File(path, task.id, WRITTEN if foreseen else NOT_PREDICTED)
            over = NOT_WRITTEN if node.status in SETTLED and not node.family else PREDICTED
            for pattern in predicted:
                if not any(overlap(path, pattern) for path in written):
                    yield File(pattern, task.id, BEING_WRITTEN if node.active else over)
