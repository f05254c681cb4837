"""The List: tasks by status, each with what it last did."""

from PySide6.QtWidgets import QLineEdit

from windag_desktop.app.wording import line
from windag_desktop.engine.enums import Status
from windag_desktop.engine.state import Node
from windag_desktop.ui.canvas import card_content
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.displays.rows import Row, Rows
from windag_desktop.ui.panels.feed import row_of
from windag_desktop.ui.views.view import View
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import column
from windag_desktop.ui.widgets.pieces import tools

_ORDER = (
    *(Status.WAITING, Status.FAILED, Status.RUNNING, Status.READY, Status.PENDING),
    *(Status.BLOCKED, Status.CANCELLED, Status.COMPLETED, Status.SKIPPED),
)


class ListView(View):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "List")
        self.rows: Rows[Row | str] = Rows("Tasks", self._describe, 34)
        """Headings, and the ids of tasks."""
        self.rows.picked.connect(lambda task_id: self.document.select([task_id]))
        self.rows.entered_on.connect(lambda task_id: self.opened.emit(task_id))
        self.filter = QLineEdit(placeholderText="Filter", maximumWidth=220)
        self.filter.setAccessibleName("Filter the tasks")
        self.filter.textChanged.connect(self.expire)
        self.filter.returnPressed.connect(self.rows.setFocus)
        self.tools = tools(self.filter)
        column(self.rows, on=self.body).setContentsMargins(16, 4, 8, 0)
        controller.feed.wrote.connect(lambda: self.rows.viewport().update())

    def begin_search(self) -> bool:
        self.filter.setFocus()
        return True

    def refresh(self) -> str | None:
        document, words = self.document, self.filter.text().casefold().split()
        groups: dict[str, list[str]] = {theme.STATUS[status].word: [] for status in _ORDER}
        for task_id in document.matching(words) if words else document.tasks:
            if node := document.node(task_id):
                groups[theme.STATUS[self._status(node)].word].append(task_id)
            else:
                groups.setdefault("Steps" if document.run else "Planned", []).append(task_id)
        items: list[Row | str] = []
        for name, ids in groups.items():
            items += [Row.heading(f"{name.upper()}  {len(ids):,}"), *ids] if ids else []
        self.rows.show_items(items)
        self.rows.follow(document, lambda item: [item] if isinstance(item, str) else [])
        return None if items else "No task matches." if words else "The plan has no tasks yet."

    def _status(self, node: Node) -> Status:
        return Status.WAITING if node.id == self.document.asking else node.status

    def _describe(self, item: Row | str) -> Row:
        if isinstance(item, Row):
            return item
        if node := self.document.node(item):
            return row_of(node, self.controller)
        if task := self.document.tasks.get(item):
            face = card_content.planned_face(task)
            return Row(
                line(task.title), face.state.icon, face.state.tone, face.detail, aside=face.who
            )
        return Row("")  # It has just gone, and so will its row.
