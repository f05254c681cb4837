"""What a run or one of its tasks did to the files, and the way back."""

from functools import partial

from PySide6.QtCore import Qt

from windag_desktop.app.wording import NOT_UNDONE, counted, line, listed
from windag_desktop.engine import events as ev
from windag_desktop.engine.parents import changes_under
from windag_desktop.engine.state import Node, RunState
from windag_desktop.runtime import history
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.displays.rows import TWO_LINES, Row, Rows
from windag_desktop.ui.displays.texts import DiffText
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.qt.background import Newest
from windag_desktop.ui.widgets.parts import STRETCH, Elided, button, column, row
from windag_desktop.ui.widgets.pieces import paragraph
from windag_desktop.ui.widgets.theme import Look
from windag_desktop.ui.widgets.waiting import confirm, later
from windag_desktop.workspace.changes import Change, FileDiff

_TONES = {"added": "green", "modified": "blue", "deleted": "red", "renamed": "amber"}
_MOST_IN_VIEW = 4


class ChangesPanel(Panel):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Changes")
        self.scope = Elided(role="heading")
        self.whole_run = button("Whole run", lambda: self.document.select(()), role="quiet")
        self.files = Rows("Changed files", self._describe, TWO_LINES)
        self.diff = DiffText()
        self.undo = button("Undo", later(self._undo), icon="arrow-u-up-left")
        self.redo = button("Redo", later(self._redo), icon="arrow-u-up-right")
        self.restore = button("Restore discarded changes", later(self._restore))
        self.scope.setMinimumHeight(34)
        head = row(self.scope, STRETCH, self.whole_run)
        head.setContentsMargins(8, 0, 0, 0)
        foot = row(self.undo, self.redo, STRETCH)
        self.undone = paragraph("Its changes have been undone.", tone="muted")
        self.undone.setAlignment(Qt.AlignmentFlag.AlignCenter)
        parts = head, self.files, self.diff, self.undone, self.restore, foot
        column(*parts, on=self.body, margin=8).setStretchFactor(self.undone, 1)
        self._changes: list[ev.Landed] = []
        self._discarded: list[Change] = []
        self._authors: dict[str, dict[Node, None]] = {}
        self._read_for: object = None
        self._reading = Newest(self)
        self.files.picked.connect(self._pick)

    def refresh(self) -> str | None:
        state, latest = self.controller.state, self.controller.latest
        if not (state and latest):
            return "What a run does to your files appears here."
        node = self._node(state)
        changes = changes_under(node) if node else list(state.changes)
        is_idle = not self.controller.activity and state is latest.state
        if (read_for := (latest.id, changes, is_idle)) != self._read_for:
            self._read_for, self._changes = read_for, changes
            self._reading.start(partial(self._read, latest.id, state))
        self.scope.setText(line(node.title) if node else "The whole run")
        self.whole_run.setVisible(bool(node))
        self.undo.setText("Undo this task" if node else "Undo the run")
        self.undo.setEnabled(is_idle and any(not landed.inherited for landed in changes))
        self.redo.setEnabled(is_idle and bool(state.taken_back))
        self.restore.setVisible(is_idle and bool(self._discarded))
        self.files.setFixedHeight(min(len(self.files.items), _MOST_IN_VIEW) * TWO_LINES)
        is_undone = bool(state.taken_back) and not changes
        self.undone.setVisible(is_undone)
        self.diff.setVisible(not is_undone)
        chosen = self.files.current
        self.diff.show_diffs([chosen] if chosen else self.files.items)
        return None if state.landings or self._discarded else "This run has changed no files."

    def _node(self, state: RunState) -> Node | None:
        """The selected task, if it changed anything."""
        task = self.document.selected
        node = state.nodes.get(task.id) if task else None
        return node if node and changes_under(node) else None

    async def _read(self, run_id: str, state: RunState) -> None:
        workspace = history.workspace_of(state)
        diffs = await workspace.diff([landed.change for landed in self._changes])
        self._discarded = await workspace.discarded(f"{run_id}/")
        self._authors = {}
        for landed in self._changes:
            for path in landed.files if landed.task in state.nodes else ():
                self._authors.setdefault(path, {})[state.nodes[landed.task]] = None
        chosen = self.files.current
        self.files.show_items(diffs)
        self.files.move_to(lambda diff: chosen and diff.path == chosen.path)
        self.expire()

    def _describe(self, diff: FileDiff) -> Row:
        authors = ", ".join(node.title for node in self._authors.get(diff.path, ()))
        status = Look(_TONES[diff.status], "", diff.status)
        return Row(diff.path, "file", detail=f"by {authors or 'the run'}", pills=[status])

    def _pick(self, diff: FileDiff) -> None:
        if len(authors := list(self._authors.get(diff.path, ()))) == 1:
            self.reveal(authors[0].id)
        self.expire()

    async def _undo(self) -> None:
        changes = self._changes
        files = sorted({path for each in changes if not each.inherited for path in each.files})
        text = f"Later edits are kept, and you can redo this. {NOT_UNDONE}\n\n{listed(files)}"
        if await confirm(self, f"Undo the changes to {counted(len(files), 'file')}?", text, "Undo"):
            async with self.controller.holding() as session:
                await session.undo(changes)

    async def _redo(self) -> None:
        async with self.controller.holding() as session:
            await session.redo()

    async def _restore(self) -> None:
        discarded, latest = self._discarded, self.controller.latest
        text = (
            "These changed while a command ran, and went with its attempt. A save of your own may "
            f"be among them.\n\n{listed([path for each in discarded for path in each.files])}"
        )
        if latest and await confirm(self, "Restore the discarded changes?", text, "Restore"):
            workspace = history.workspace_of(latest.state)
            for change in discarded:
                await workspace.reapply(change.id, f"{latest.id}/restore-{change.id}")
            self._read_for = None
            self.expire()
