import asyncio
import errno
import json
import os
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from tests.ui.forms.person import Key, answer, click, click_row, key, pick, press, shown, until
from windag_desktop import storage
from windag_desktop.errors import WindagError
from windag_desktop.plan.formats.files import load_plan, parse_plan, read_plan, save_plan
from windag_desktop.ui.document import Document
from windag_desktop.ui.files import file_menu, recent
from windag_desktop.ui.files.exports import Exports
from windag_desktop.ui.files.picture import save_picture
from windag_desktop.ui.files.plan_files import PlanFiles
from windag_desktop.ui.views.welcome import EXAMPLES, Welcome
from windag_desktop.ui.widgets.actions import ActionSet
from windag_desktop.ui.widgets.waiting import Question, spawn


class AttemptContext(QWidget):
    """The least of a window."""

    def __init__(self):
        super().__init__()
        self.document, self.notices = Document(parent=self), []
        self.files = PlanFiles(self, self.document)
        self.files.notice.connect(self.notices.append)
        exports = Exports(self, self.document, self.files)
        exports.exported.connect(lambda path: self.notices.append(f"Exported {path}"))
        exports.pinned.connect(lambda path: self.notices.append(f"Pinned {path}"))
        files = self.files
        actions = file_menu.actions(
            self, self.document, files, exports, lambda p: spawn(files.open(p))
        )
        self.commands = ActionSet(self, actions)

    async def offer_recovery(self):
        return await self.files.offer_recovery(lambda path: self.files)

    def do(self, action):
        self.commands.refresh()
        self.commands[action].trigger()

    def edit(self, goal="Edited"):
        self.document.apply("Edit", self.document.plan.replace(goal=goal))

    async def notice(self, words):
        return await until(lambda: next((n for n in self.notices if words in n), None))


@pytest.fixture
def path(tmp_path):
    tasks = [{"title": f"Task {number}", "type": "composite"} for number in range(12)]
    save_plan(parse_plan(tasks), tmp_path / "plan.json")
    return tmp_path / "plan.json"


@pytest.fixture
async def context(show, path):
    context = await show(AttemptContext())
    assert await context.files.open(path)
    return context


def drafts():
    return list(storage.folder("data", "drafts").glob("*.json"))


async def test_a_plan_is_opened_edited_and_saved_by_its_shortcuts(show, path):
    context = await show(AttemptContext())
    key(context, Key.Key_O, Qt.KeyboardModifier.ControlModifier)
    await pick(path)
    await until(lambda: context.document.path == path)
    context.edit()
    await until(drafts)
    context.activateWindow()
    await until(context.isActiveWindow)
    key(context, Key.Key_S, Qt.KeyboardModifier.ControlModifier)
    await context.notice("Saved")
    assert load_plan(path).goal == "Edited"
    assert not context.document.modified
    await until(lambda: not drafts())
    assert not shown(Question)
    assert file_menu.recent_menu(context, print).actions()[0].text().startswith("plan.json")


@pytest.mark.parametrize(
    ("choice", "leaves", "goal"),
    [("Save", True, "Edited"), ("Don't save", True, ""), ("Cancel", False, "")],
)
async def test_leaving_unsaved_changes_asks(context, path, choice, leaves, goal):
    context.edit()
    context.files.keep_draft()
    asking = spawn(context.files.open(path))
    await answer(choice)
    assert (await asking, load_plan(path).goal, not drafts()) == (leaves, goal, leaves)


async def test_a_full_disk_leaves_the_earlier_file_and_the_changes(context, path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = path.read_bytes()
    context.edit()
    monkeypatch.setattr(os, "fsync", full)
    asking = spawn(context.files.may_discard())
    await answer("Save")
    assert "No space left" in await answer("OK")
    assert not await asking
    assert path.read_bytes() == before and context.document.modified
    assert list(path.parent.iterdir()) == [path]
    await context.notice("no recovery draft")


async def test_an_edit_during_a_save_is_saved_too(context, path, monkeypatch):
    loop, fsync = asyncio.get_running_loop(), os.fsync

    def edit_meanwhile(descriptor):
        monkeypatch.setattr(os, "fsync", fsync)
        loop.call_soon_threadsafe(context.edit, "Later")

    context.edit()
    monkeypatch.setattr(os, "fsync", edit_meanwhile)
    assert await context.files.save()
    assert load_plan(path).goal == "Later"


async def test_a_bad_file_is_explained_and_the_plan_stays(context, path):
    (bad := path.with_name("bad.json")).write_text('[\n{"titel": "A"}]')
    assert not await context.files.open(bad)
    assert "line 2" in await answer("OK")
    assert context.document.path == path


async def test_every_real_plan_and_team_opens_as_a_copy(context, outside_data):
    patterns = ("oma/*", "mcp/*", "crewai/*", "crewai/*/*", "subagents", "subagents/*")
    paths = [path for pattern in patterns for path in (outside_data / "imports").glob(pattern)]
    assert len(paths) == 21
    for path in [*paths, *(example.path for example in EXAMPLES)]:
        plan, warnings = read_plan(path)
        assert await context.files.open(path)
        assert (context.document.plan, context.document.path) == (plan, None)
        if warnings:
            assert warnings[0] in await answer("OK")


async def test_a_new_plan_gets_the_suffix_that_the_system_opens_with_windag(show, path):
    context = await show(AttemptContext())
    context.edit()
    context.do("save")
    await pick(path.with_name("mine"))
    await context.notice("Saved mine.windag")
    assert await context.files.open(saved := path.with_name("mine.windag"))
    assert (context.document.path, context.document.plan.goal) == (saved, "Edited")


async def test_save_never_writes_over_another_tools_file(context, path):
    text = json.dumps([{"title": "Theirs"}])
    (theirs := path.with_name("tasks.windag")).write_text(text)
    await context.files.open(theirs)
    context.edit()
    context.do("save")
    dialog = await until(lambda: shown(QFileDialog))
    key(dialog.findChild(QLineEdit, "fileNameEdit"), Key.Key_Return)
    await context.notice("Saved")
    assert theirs.read_text() == text
    assert context.document.path == path.with_name("tasks-copy.windag")


@pytest.mark.parametrize("suffix", [".yaml", ".windag"])
async def test_comments_are_not_dropped_unasked(context, path, suffix):
    (path := path.with_suffix(suffix)).write_text("goal: 'Fix #1'\ntasks: [{title: A}] # Mine\n")
    await context.files.open(path)
    saving = spawn(context.files.save())
    assert "comments" in await answer("Replace")
    assert await saving and await context.files.save()


async def test_an_import_joins_the_plan_as_one_undo_step(context, path, outside_data):
    before = context.document.plan
    context.do("import")
    await pick(outside_data / "imports" / "crewai" / "first_crew" / "tasks.yaml")
    assert "2 tasks, 2 agents" in await context.notice("Imported")
    plan = context.document.plan
    assert (len(plan.tasks), plan.inputs, context.document.path) == (14, {"topic": None}, path)
    context.document.undo()
    assert context.document.plan == before


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("mmd", b"flowchart")]
)
async def test_the_plan_is_exported(context, path, suffix, start):
    context.do(f"export-{suffix}")
    await pick(path.with_name("picture"))
    await context.notice("Exported")
    assert path.with_name(f"picture.{suffix}").read_bytes().startswith(start)


async def test_a_picture_that_cannot_be_written_says_why(context, path):
    with pytest.raises(WindagError, match=r"^Cannot write .*é\.png"):
        await save_picture(context.document.plan, path.with_name("gone") / "é.png")


async def test_pinning_writes_a_copy_that_needs_no_planner(context, path):
    context.do("pin")
    await pick(pinned := path.with_name("pinned.json"))
    await context.notice("Pinned")
    assert {task.type for task in load_plan(pinned).tasks} == {"atomic"}
    assert {task.type for task in context.document.plan.tasks} == {"composite"}


async def test_a_change_on_disk_offers_a_reload_that_can_be_undone(context, path):
    context.edit("Mine")
    for goal in ("Theirs", "Theirs again"):
        save_plan(load_plan(path).replace(goal=goal), path)
        assert "changed on disk" in await answer("Reload")
        await until(lambda: context.document.plan.goal == goal)  # noqa: B023
    assert not context.document.modified
    context.document.undo()
    context.document.undo()
    assert context.document.plan.goal == "Mine"


async def test_a_change_on_disk_is_not_saved_over_unasked(context, path):
    save_plan(load_plan(path).replace(goal="Theirs"), path)
    await answer("Cancel")
    saving = spawn(context.files.save())
    assert "Another program" in await answer("Cancel")
    assert not await saving
    assert load_plan(path).goal == "Theirs"


DELETES_TEN = """
import asyncio, sys
from pathlib import Path
from PySide6.QtWidgets import QApplication, QWidget
from windag_desktop.plan.editing import edits
from windag_desktop.ui.qt.loop import new_loop
from windag_desktop.ui.document import Document
from windag_desktop.ui.files.plan_files import PlanFiles

async def main():
    window, document = QWidget(), Document()
    files = PlanFiles(window, document)
    await files.open(Path(sys.argv[1]))
    document.apply("Delete", edits.remove(document.plan, list(document.tasks)[:10]))
    await asyncio.sleep(60)

app = QApplication([])
new_loop().run_until_complete(main())
"""


async def test_after_a_force_quit_the_file_is_unchanged_and_the_draft_is_offered(show, path):
    before, context = path.read_bytes(), await show(AttemptContext())
    with subprocess.Popen([sys.executable, "-c", DELETES_TEN, path]) as process:
        try:
            await until(drafts)
            assert not await context.offer_recovery()  # Its window is still there.
        finally:
            process.kill()
    assert path.read_bytes() == before
    for choice, taken in (("Cancel", False), ("Recover", True)):
        offer = spawn(context.offer_recovery())
        assert "2 tasks" in await answer(choice)
        assert await offer is taken
    document = context.document
    assert (len(document.tasks), document.path, document.modified) == (2, path, True)
    assert len(drafts()) == 1
    assert not await (await show(AttemptContext())).offer_recovery()
    assert await context.files.save()
    assert len(load_plan(path).tasks) == 2


async def test_a_damaged_draft_is_set_aside(context):
    (storage.folder("data", "drafts") / "broken.json").write_text("{")
    assert not await context.offer_recovery()
    await context.notice("cannot be recovered")
    assert not drafts()


async def test_the_empty_window_offers_examples_and_recent_plans(show, path):
    recent.add(path)
    welcome, opened = await show(Welcome(), 760, 600), []
    welcome.example_chosen.connect(opened.append)
    welcome.recent_chosen.connect(opened.append)
    assert sum(tile.isVisible() for tile in welcome.tiles) == 3
    key(welcome.tiles[0], Key.Key_Return)
    press(welcome, "More examples")
    click(welcome.tiles[4])
    click_row(welcome.recent, 0)
    key(welcome.recent, Key.Key_Return)
    assert opened == [EXAMPLES[0], EXAMPLES[4], path, path]
