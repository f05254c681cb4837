"""Edits the selected task or, with nothing selected, the plan itself."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from windag_desktop.engine.state import Node
from windag_desktop.ui.document import WHOLE_PLAN, Document
from windag_desktop.ui.panels.plan_page import PlanPage
from windag_desktop.ui.panels.task_page import TaskPage
from windag_desktop.ui.widgets.parts import column
from windag_desktop.ui.widgets.pieces import Note, paragraph, scrolled


class Inspector(QWidget):
    """The form for the selected task or, with nothing selected, for the plan."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.setAccessibleName("Inspector")
        self._document = document
        self._skills: list[str] = []
        self.task = TaskPage(document, lambda: self._skills)
        self.plan = PlanPage(document)
        self._several = paragraph(tone="muted")
        self._several.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        # Below the fields, so that they stay where they are when a problem comes or goes.
        self.problems = Note()
        self.problems.setAccessibleName("Problems")
        self.problems.setContentsMargins(16, 8, 16, 12)
        self.task.footer.setContentsMargins(16, 8, 16, 12)
        pages = scrolled(self.task, self.plan, self._several, margins=(16, 12, 16, 12))
        column(pages, self.problems, self.task.footer, on=self, gap=0)
        document.changed.connect(self._follow)
        document.selection_changed.connect(self._follow)
        document.selection_changed.connect(lambda: pages.verticalScrollBar().setValue(0))
        document.problems_changed.connect(self._show_problems)
        document.refreshed.connect(self._follow_run)

    def set_skills(self, names: Iterable[str]) -> None:
        """The skills to suggest."""
        self._skills = list(names)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def _follow(self) -> None:
        if not self.isVisible():
            return
        count = len(self._document.selection)
        self.task.setVisible(count == 1)
        self.plan.setVisible(count == 0)
        self._several.setVisible(count > 1)
        self._several.setText(f"{count:,} tasks are selected.\nSelect one to edit it.")
        self.task.follow()
        if count == 0:
            self.plan.follow()
        self._show_problems()

    def _follow_run(self, nodes: list[Node]) -> None:
        if (task := self._document.selected) and any(node.id == task.id for node in nodes):
            self.task.follow_run()

    def _show_problems(self) -> None:
        problems, selection = self._document.problems, self._document.selection
        found = problems.get(selection[0], []) if len(selection) == 1 else []
        if not selection:
            found = list(problems.get(WHOLE_PLAN, []))
            if count := len(problems.keys() - {WHOLE_PLAN}):
                found.append(
                    f"{count:,} tasks have problems." if count > 1 else "One task has a problem."
                )
        self.problems.say("\n".join(found), "red")
