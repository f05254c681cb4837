"""What the window shows and edits: the person's plan, or a run in its place."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from windag_desktop.engine.state import Node, RunState
from windag_desktop.errors import Refusal
from windag_desktop.plan.editing.outline import refuse_changes_to_used
from windag_desktop.plan.model import Plan, Task, walk
from windag_desktop.ui.qt.background import Latest

Commit = Callable[[Plan, Plan], object]
"""Makes the change from one plan to another in a live run, or raises a Refusal."""

_SEARCHED = 200_000
"""The characters of an output that a search looks at."""
WHOLE_PLAN = ""
"""The key in `problems` of those that belong to no one task."""


class _Step(QUndoCommand):
    """One undo step. It only records: the document acts first, since a run may refuse."""

    def __init__(self, label: str, before: Plan, after: Plan, merge: Hashable) -> None:
        super().__init__(label)
        self.before, self.after, self.merge = before, after, merge

    def id(self) -> int:
        return -1 if self.merge is None else 0

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not (isinstance(other, _Step) and other.merge == self.merge):
            return False
        if other.before != self.after:  # A run moved on in between.
            return False
        self.after = other.after
        self.setObsolete(self.after == self.before)
        return True


class Document(QObject):
    """The plan that the window shows and edits. `draft` is the person's own, behind any run.

    They are the same, except while a run is shown. A run has its own undo history and layout, so
    the draft comes back as it was left.
    """

    changed = Signal()
    """`plan` is another."""
    switched = Signal()
    """Another plan or run is shown altogether. It comes just before `changed`."""
    refreshed = Signal(list)
    """These Nodes of the run have changed."""
    refused = Signal(str)
    selection_changed = Signal()
    problems_changed = Signal()
    history_changed = Signal()
    """`modified`, `path`, or what can be undone may differ."""

    def __init__(self, plan: Plan | None = None, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.plan = self.draft = plan or Plan()
        self.path: Path | None = None
        self.tasks: dict[str, Task] = {}
        """Every task of `plan`, at every level, by id."""
        self.selection: tuple[str, ...] = ()
        """Ids, in the order in which they were selected."""
        self.problems: dict[str, list[str]] = {}
        """By task id. Those of a large plan follow a moment after `changed`."""
        self.run: RunState | None = None
        self.asking: str | None = None
        """The task that waits for a permission. That is not on the run's record."""
        self._commit: Commit | None = None
        self._shape = 0
        self._draft_history, self._run_history = QUndoStack(self), QUndoStack(self)
        self._checks = Latest(self, self._set_problems)
        self._show(self.draft)

    # The file.

    @property
    def modified(self) -> bool:
        return not self._draft_history.isClean()

    def open(self, plan: Plan, path: Path | None = None, *, modified: bool = False) -> None:
        """Start afresh with another plan. `modified` is for one that is saved nowhere."""
        self.draft, self.path = plan, path
        self._draft_history.clear()
        if modified:
            self._draft_history.resetClean()
        self.select(())
        self._switch(None, plan)

    def mark_saved(self, path: Path) -> None:
        """Say that `draft` has been written to this file."""
        self.path = path
        self._draft_history.setClean()
        self.history_changed.emit()

    # Editing.

    @property
    def read_only(self) -> bool:
        """Whether a past run is shown, of which only the layout can change."""
        return self.run is not None and self._commit is None

    @property
    def undo_stack(self) -> QUndoStack:
        """The undo stack, to read from. Step through it with `undo` and `redo`."""
        return self._run_history if self.run else self._draft_history

    def apply(self, label: str, plan: Plan, merge: Hashable = None) -> bool:
        """Make `plan` the plan, as one undo step; consecutive steps with one `merge` key join.

        If a run will not have it, `refused` gives the reason and the result is False.
        """
        before = self.plan
        if plan == before:
            return True
        try:
            refuse_changes_to_used(before, plan)
        except Refusal as refusal:
            self.refused.emit(str(refusal))
            return False
        if not self._change(before, plan):
            return False
        self.undo_stack.push(_Step(label, before, plan, merge))
        self.history_changed.emit()
        return True

    def edit(self, label: str, change: Callable[[Plan], Plan], merge: Hashable = None) -> bool:
        """`apply` what a function makes of the plan. Its own Refusal goes to `refused` too."""
        try:
            plan = change(self.plan)
        except Refusal as refusal:
            self.refused.emit(str(refusal))
            return False
        return self.apply(label, plan, merge)

    def undo(self) -> None:
        stack = self.undo_stack
        step = stack.command(stack.index() - 1)
        if isinstance(step, _Step) and self._change(step.after, step.before):
            stack.undo()
            self.history_changed.emit()

    def redo(self) -> None:
        stack = self.undo_stack
        step = stack.command(stack.index())
        if isinstance(step, _Step) and self._change(step.before, step.after):
            stack.redo()
            self.history_changed.emit()

    def select(self, ids: Iterable[str]) -> None:
        selection = tuple(dict.fromkeys(task_id for task_id in ids if task_id in self.tasks))
        if selection != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    @property
    def selected(self) -> Task | None:
        """The selected task, if there is just one."""
        return self.tasks.get(self.selection[0]) if len(self.selection) == 1 else None

    # Runs.

    def show_run(self, state: RunState | None, commit: Commit | None = None) -> None:
        """Show a run, live with `commit` or past without, or the draft again with None.

        The same run at another moment, or once it has ended, keeps its layout and the view.
        """
        shown, self._commit = self.run, commit
        if state is None:
            if shown:
                self._switch(None, self.draft)
        elif shown and shown.started_at == state.started_at:
            self.run = state
            self._show(self._graph(state).replace(layout=self.plan.layout))
            self.history_changed.emit()
        else:
            self._switch(state, self._graph(state))

    @contextmanager
    def behind_the_run(self) -> Iterator[None]:
        """Within this block the draft is edited. The run then comes back as it was shown."""
        run, plan, selection = self.run, self.plan, self.selection
        self._switch(None, self.draft)
        yield
        self._switch(run, plan)
        self.select(selection)

    def refresh(self, nodes: Sequence[Node]) -> None:
        """Catch up with the run. Call it once a frame, with the nodes that have changed."""
        if self.run:
            if self.run.shape != self._shape:
                self._show(self._graph(self.run).replace(layout=self.plan.layout))
            self.refreshed.emit(list(nodes))

    def node(self, task_id: str) -> Node | None:
        return self.run.nodes.get(task_id) if self.run else None

    def waits(self, task_id: str) -> bool:
        """Whether a task waits for a person."""
        return bool((node := self.node(task_id)) and (node.request or task_id == self.asking))

    def mark_asking(self, task_id: str | None) -> None:
        nodes = [node for own in (self.asking, task_id) if own and (node := self.node(own))]
        self.asking = task_id
        self.refresh(nodes)

    def matching(self, words: Sequence[str]) -> list[str]:
        """The tasks that have all these words, in lower case, in their fields or their output."""

        def matches(task: Task) -> bool:
            task = node.task if (node := self.node(task.id)) else task
            output = node.result.output[:_SEARCHED] if node and node.result else None
            texts = (task.title, task.description, task.assignee, task.skill, task.command, output)
            text = " ".join(filter(None, (*texts, *task.predicted_files))).casefold()
            return all(word in text for word in words)

        return [task.id for task in self.tasks.values() if words and matches(task)]

    def _graph(self, state: RunState) -> Plan:
        self._shape = state.shape
        return state.graph(replaced=True) if state.nodes else state.plan

    def _switch(self, run: RunState | None, plan: Plan) -> None:
        self.run = run
        self._run_history.clear()
        self.switched.emit()
        self._show(plan)
        self.history_changed.emit()

    def _change(self, before: Plan, after: Plan) -> bool:
        if self.run is None:
            self.draft = after
            self._show(after)
            return True
        try:
            self._steer(before, after)
        except Refusal as refusal:
            self.refused.emit(str(refusal))
            return False
        shown = self.plan if self.run.shape == self._shape else self._graph(self.run)
        self._show(shown.replace(layout=after.layout))
        return True

    def _steer(self, before: Plan, after: Plan) -> None:
        if after.replace(layout=before.layout) == before:
            return
        if self._commit is None:
            raise Refusal("This run is not live, so it cannot be changed. Edit its plan instead.")
        if after.replace(layout=before.layout, tasks=before.tasks) != before:
            raise Refusal("Only a run's tasks can be changed while it runs.")
        self._commit(before, after)

    def _show(self, plan: Plan) -> None:
        self.plan = plan
        self.tasks = {task.id: task for task in walk(plan.tasks)}
        self.select(self.selection)
        if self.run or not plan.tasks:
            self._checks.start(dict, 0)
        else:
            self._checks.start(partial(_problems, plan), len(self.tasks))
        self.changed.emit()

    def _set_problems(self, problems: dict[str, list[str]]) -> None:
        if problems != self.problems:
            self.problems = problems
            self.problems_changed.emit()


def _problems(plan: Plan) -> dict[str, list[str]]:
    from windag_desktop.plan.validation import problems  # networkx would delay the first paint.

    found: dict[str, list[str]] = {}
    for problem in problems(plan):
        owner = problem.task.id if problem.task else WHOLE_PLAN
        found.setdefault(owner, []).append(problem.in_a_form)
    return found
