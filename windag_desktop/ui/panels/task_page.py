"""The inspector's page for one task."""

from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtWidgets import QWidget

from windag_desktop.engine.live_edits import is_editable
from windag_desktop.errors import Refusal
from windag_desktop.plan.editing import edits
from windag_desktop.plan.editing.outline import Outline
from windag_desktop.plan.model import Plan, Task
from windag_desktop.ui.document import Document
from windag_desktop.ui.forms.form import Form
from windag_desktop.ui.panels import task_fields
from windag_desktop.ui.panels.names import Names
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import STRETCH, button, column, row
from windag_desktop.ui.widgets.pieces import Note, boxed


class TaskPage(QWidget):
    """The form for one task. In a live run, edits wait for Apply, or it might start too soon."""

    def __init__(self, document: Document, skills: Callable[[], Iterable[str]]) -> None:
        super().__init__()
        self._document = document
        self._id = ""
        self._siblings: dict[str, Task] = {}
        self._unapplied: dict[str, dict[str, Any]] = {}
        """By task id."""
        self._set_aside: dict[str, Any] = {}
        """What a change of type took out, in case the type is changed back."""
        self.names = Names(self)
        offers = task_fields.Offers(
            lambda: {own: task.title for own, task in self._siblings.items()},
            lambda: self._siblings,
            self._children,
            self.names,
            lambda: [agent.name for agent in document.plan.agents],
            skills,
            self._models,
        )
        self.form = Form(task_fields.task_fields(offers), self._edit, task_fields.usual_values())
        self.note = Note()
        column(self.note, self.form, on=self, gap=12)
        self.apply = button("Apply to the run", self._apply, role="primary")
        self.footer = boxed(row(self.apply, button("Discard", self._discard), STRETCH))
        document.switched.connect(self._forget)

    def follow(self) -> None:
        """Catch up with the selected task."""
        task = self._document.selected
        self.footer.setVisible(task is not None and task.id in self._unapplied)
        if task is None:
            self._id = ""
            return
        afresh, self._id = task.id != self._id, task.id
        if afresh:
            self._set_aside.clear()
        outline = Outline(self._document.plan)
        beside = outline.children(outline.parents[task.id])
        self._siblings = {other.id: other for other in beside if other is not task}
        self.names.follow(self._document.plan, outline, task.id)
        self.form.load(task_fields.values_of(self._shown), afresh=afresh)
        self.follow_run()

    def follow_run(self) -> None:
        node, reason = self._document.node(self._id), ""
        if self._document.read_only:
            reason = "This run is not live, so its tasks cannot be changed."
        elif self._document.run and not (node and is_editable(node)):
            word = theme.STATUS[node.status].word if node else "It is a step of a map in this run"
            reason = f"{word}, so it cannot be changed."
        self.form.set_read_only(bool(reason))
        self.apply.setEnabled(not reason)
        self.note.say(reason)

    @property
    def _shown(self) -> Task:
        task = self._document.tasks[self._id]
        changes = self._unapplied.get(self._id)
        return edits.make_task(vars(task) | changes) if changes else task

    def _children(self) -> dict[str, Task]:
        task = self._document.tasks.get(self._id)
        return {child.id: child for child in task.tasks} if task else {}

    def _models(self) -> list[str]:
        tasks, agents = self._document.tasks.values(), self._document.plan.agents
        used = {task.model for task in tasks} | {agent.model_name for agent in agents}
        return sorted(filter(None, used | {"local"}))

    def _edit(self, name: str, value: Any) -> None:
        task, document = self._shown, self._document
        changes = task_fields.changes_for(task, name, value)
        if name == "use" and value:
            from windag_desktop.plan.formats.files import with_used_tasks  # Slow to import.

            (group,) = with_used_tasks(Plan(tasks=(task.replace(**changes),)), document.path).tasks
            changes = {"use": group.use, "tasks": group.tasks}
        if name == "type":
            whole = task.replace(**self._set_aside)
            unused = task_fields.unused_by(value, whole)
            changes = {k: v for k, v in self._set_aside.items() if k not in unused} | changes
        changes = self._unapplied.get(self._id, {}) | changes
        Task.model_validate(vars(task) | changes)  # The form words these faults without file keys.
        plan = self._with(changes)
        if name == "type":
            self._set_aside = unused
        if document.run:
            self._unapplied[self._id] = changes
            self.follow()
        else:
            editor = self.form.rows[name]
            merge = (self._id, name) if editor.editor.typed else None
            document.apply(f"Edit {editor.field.label.lower()}", plan, merge)

    def _with(self, changes: dict[str, Any]) -> Plan:
        return edits.update(self._document.plan, self._id, **changes)

    def _apply(self) -> None:
        try:
            plan = self._with(self._unapplied[self._id])
        except Refusal as refusal:
            self.note.say(str(refusal), "red")
            return
        if self._document.apply("Edit task", plan):
            self._discard()

    def _discard(self) -> None:
        self._unapplied.pop(self._id, None)
        self._id = ""
        self.follow()

    def _forget(self) -> None:
        self._unapplied.clear()
        self._id = ""
