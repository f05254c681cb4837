"""The Changes: what a run and its follow-ups did to the files, to review and to commit."""

import asyncio
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSizePolicy

from windag_desktop.app import changes, evidence
from windag_desktop.app.changes import Comment
from windag_desktop.app.session import Session
from windag_desktop.app.wording import NOT_UNDONE, committed, counted, line, listed
from windag_desktop.engine.state import RunState
from windag_desktop.runtime import history
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.dialogs.commit import CommitDialog
from windag_desktop.ui.displays.code import lexer_for
from windag_desktop.ui.displays.diff_view import DiffView
from windag_desktop.ui.displays.rows import TWO_LINES, Row, Rows
from windag_desktop.ui.qt.background import Newest
from windag_desktop.ui.views.view import View
from windag_desktop.ui.widgets.parts import Elided, button, column, row, rule
from windag_desktop.ui.widgets.pieces import boxed, heading, pane, tools
from windag_desktop.ui.widgets.waiting import answer_of, confirm, edit_file, later
from windag_desktop.workspace.changes import Change, FileDiff

_MOST_BYTES = 2_000_000
"""Of one file's diff."""
_ICONS = {
    "added": ("file-plus", "green"),
    "modified": ("file-text", "muted"),
    "deleted": ("file-minus", "red"),
    "renamed": ("file-arrow-up", "amber"),
}
_MOST_CHECKS_IN_VIEW = 3


class ChangesView(View):
    comments_sent = Signal(str)
    """The goal of the follow-up that sends them back."""
    remarked = Signal(str)
    commented = Signal()

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Changes")
        self.comments: list[Comment] = []
        """Those that have not been sent."""
        self.diffs: list[FileDiff] = []
        self._authors: dict[str, dict[str, str]] = {}
        """By path, the titles of the tasks that changed it, by their ids."""
        self._discarded: list[Change] = []
        self._branch: str | None = None
        self._shown: FileDiff | None = None
        self._wanted, self._read_for = "", object()
        self._reading, self._opening = Newest(self), Newest(self)

        self.scope, self._checks_title = heading(""), heading("Checks")
        self.files: Rows[FileDiff | Row] = Rows("Changed files", self._describe, 28)
        self.files.picked.connect(self._pick)
        self.checks = Rows("Checks", _describe_check, TWO_LINES)
        for title in (self.scope, self._checks_title):
            title.setContentsMargins(8, 8, 0, 0)
        side = pane(self.scope, self.files, self._checks_title, self.checks, margin=8, gap=6)
        side.setFixedWidth(260)

        self.diff = DiffView()
        self.diff.commented.connect(self._keep_comments)
        self.files.entered_on.connect(lambda: self.diff.setFocus())
        self.path, self.by = Elided(role="heading"), Elided(tone="muted")
        self._revert_hunk = button("Revert hunk", later(self._revert, hunk=True))
        self._revert_file = button("Revert file", later(self._revert, hunk=False))
        self._open = button("Open", self._open_in_editor)
        head = row(self.path, self.by, tools(self._revert_hunk, self._revert_file, self._open))
        self.by.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        head.setStretch(1, 1)
        head.setContentsMargins(16, 8, 16, 8)
        self._file = boxed(column(head, self.diff, gap=0))
        row(side, rule(upright=True), self._file, on=self.body, gap=0).setStretch(2, 1)

        self.restore = button("Restore discarded changes", later(self._restore))
        self._undo = button("Undo all", later(self._undo_all))
        self._redo = button("Redo", later(self._redo_last))
        self._send = button("", self.send_comments)
        self._commit = button("Commit…", later(self.commit), role="primary")
        self.tools = tools(self.restore, self._redo, self._undo, self._send, self._commit)
        self.setFocusProxy(self.files)
        self.document.selection_changed.connect(self._follow_selection)

    def show_file(self, path: str) -> None:
        self._wanted = path
        self.expire()

    def send_comments(self) -> None:
        self.comments_sent.emit(changes.follow_up(self.comments))

    def show_comments(self, comments: list[Comment]) -> None:
        self.comments, self._shown = comments, None
        self.expire()

    def refresh(self) -> str | None:
        state, latest = self.controller.state, self.controller.latest
        if not (state and latest):
            self._read_for, self.diffs, self._discarded = None, [], []
        elif (read_for := (latest, list(state.changes), state.status)) != self._read_for:
            self._read_for = read_for
            self._reading.start(partial(self._read, latest, state))
        self._offer(is_idle=not self.controller.activity and bool(latest and state is latest.state))
        if not (state and latest):
            return "What a run does to your files appears here."
        if not self.diffs:
            return "Its changes have been undone." if state.landings else "No file has changed."
        if self._wanted:
            self.files.move_to(
                lambda each: isinstance(each, FileDiff) and each.path == self._wanted
            )
        self.files.move_to(lambda each: isinstance(each, FileDiff))
        self._wanted = ""
        if (chosen := self.files.current) != self._shown and isinstance(chosen, FileDiff):
            self._shown = chosen
            self._opening.start(partial(self._show_diff, chosen))
        return None

    async def commit(self) -> None:
        if latest := self.controller.latest:
            first = (await latest.with_earlier())[0]
            dialog = CommitDialog(self, latest, changes.commit_message(first))
            if await answer_of(dialog) and dialog.made:
                self.remarked.emit(committed(dialog.made))
                self._read_for = None
                self.expire()

    def _offer(self, *, is_idle: bool) -> None:
        state, has_changes, shown = self.controller.state, bool(self.diffs), self._shown
        self.restore.setVisible(is_idle and bool(self._discarded))
        self._redo.setVisible(is_idle and bool(state and state.taken_back))
        self._send.setVisible(bool(self.comments))
        self._send.setText(f"Send {counted(len(self.comments), 'comment')}")
        self._commit.setVisible(has_changes and self._branch is not None)
        self._undo.setVisible(has_changes)
        self._revert_hunk.setVisible(bool(shown and shown.has_own_hunks))
        self._open.setEnabled(bool(shown and shown.status != "deleted"))
        for each in (self._send, self._commit, self._undo, self._revert_hunk, self._revert_file):
            each.setEnabled(is_idle)

    async def _read(self, session: Session, state: RunState) -> None:
        from windag_desktop.workspace.committing import branch_of

        states = [*(await session.with_earlier())[:-1], state]
        workspace, landings = history.workspace_of(state), changes.landings(states)
        diffs = await workspace.diff([landed.change for landed in landings], _MOST_BYTES)
        self._discarded = await workspace.discarded(f"{session.id}/")
        self._branch = await asyncio.to_thread(branch_of, workspace.root)
        self.diffs, self._authors = diffs, {}
        for each in states:
            for landed in each.changes:
                for path in landed.files if landed.task and landed.task in each.nodes else ():
                    self._authors.setdefault(path, {})[landed.task] = each.nodes[landed.task].title
        self._wanted = self._wanted or (self._shown.path if self._shown else "")
        self.files.show_items(list(_tree(diffs)))
        place = f" · ON {self._branch}" if self._branch else ""
        self.scope.setText(counted(len(diffs), "file").upper() + place)
        self.checks.show_items(found := evidence.checks(states))
        self.checks.setFixedHeight(min(len(found), _MOST_CHECKS_IN_VIEW) * TWO_LINES)
        self._checks_title.setVisible(bool(found))
        self.expire()

    async def _show_diff(self, diff: FileDiff) -> None:
        lines, lexer = await asyncio.to_thread(
            lambda: (list(changes.lines_of(diff)), lexer_for(path=diff.path))
        )
        own = [comment for comment in self.comments if comment.path == diff.path]
        self.diff.show_lines(diff.path, lines, lexer, own)
        self.path.setText(line(diff.path))
        authors = dict.fromkeys(self._authors.get(diff.path, {}).values())
        self.by.setText(line(f"by {', '.join(authors)}") if authors else "")
        self._keep_comments()

    def _describe(self, item: FileDiff | Row) -> Row:
        if isinstance(item, Row):
            return item
        path, (icon, tone) = PurePosixPath(item.path), _ICONS[item.status]
        if any(comment.path == item.path for comment in self.comments):
            icon, tone = "chat-text-fill", "accent"
        indent, counts = int(len(path.parts) > 1), changes.counts(item)
        return Row(path.name, icon, tone, tip=item.status, indent=indent, counts=counts)

    def _pick(self, diff: FileDiff) -> None:
        if len(authors := self._authors.get(diff.path, {})) == 1:
            self.document.select(authors)
        self.show_file(diff.path)

    def _follow_selection(self) -> None:
        selection = set(self.document.selection)
        own = (
            diff.path for diff in self.diffs if selection & self._authors.get(diff.path, {}).keys()
        )
        self._wanted = next(own, "")

    def _keep_comments(self) -> None:
        others = [comment for comment in self.comments if comment.path != self.diff.path]
        self.comments = sorted([*others, *self.diff.comments], key=lambda c: (c.path, c.number))
        self.files.viewport().update()
        self.commented.emit()
        self.expire()

    def _open_in_editor(self) -> None:
        if (state := self.controller.state) and self._shown:
            edit_file(history.folder_of(state) / self._shown.path)

    async def _revert(self, *, hunk: bool) -> None:
        if not (diff := self._shown):
            return
        header, what = (self.diff.hunk, "this hunk of") if hunk else ("", "the changes to")
        text = "Your own edits to the file are kept."
        if await confirm(self, f"Revert {what} {line(diff.path)}?", text, "Revert"):
            async with self.controller.holding() as session:
                await session.revert(diff, header)

    async def _undo_all(self) -> None:
        files = [diff.path for diff in self.diffs]
        kept = "Your later edits are kept. What the latest run did can be redone."
        text = f"{kept} {NOT_UNDONE}\n\n{listed(files)}"
        if await confirm(self, f"Undo the changes to {counted(len(files), 'file')}?", text, "Undo"):
            async with self.controller.holding() as session:
                await session.undo_all()

    async def _redo_last(self) -> None:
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


def _tree(diffs: list[FileDiff]) -> Iterator[FileDiff | Row]:
    """The files, each under the heading of its folder."""
    folder = ""
    for diff in sorted(diffs, key=lambda diff: diff.path.rpartition("/")[::2]):
        if folder != (folder := diff.path.rpartition("/")[0]):
            yield Row.heading(f"{folder}/")
        yield diff


def _describe_check(check: evidence.CheckRun) -> Row:
    icon, tone = ("check", "green") if check.passes else ("x", "red")
    return Row(check.command, icon, tone, check.verdict)
