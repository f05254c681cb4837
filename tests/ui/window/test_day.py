"""A day's work: several tabs, a review, coming back, and all of it by keyboard."""

import asyncio
import json
import os
import sys
import threading
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.runtime.words import task, turns, use
from tests.scripted import Say
from tests.ui.window.runs import GATED, started
from tests.ui.window.user import LEFT, NONE, said
from tests.workspace.folders import LINES, commit_all, git, make
from windag_desktop.app.changes import DiffLine
from windag_desktop.runtime import history
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.window.frame import preferences

pytestmark = pytest.mark.asyncio(loop_scope="module")

CHAIN = [task("A"), task("B", "A", description="At first."), task("C", "B"), task("Apart")]


def edit(old, new):
    return use("file_edit", path="code.py", old_string=f"{old}\n", new_string=f"{new}\n")


def titles(user):
    names = user.frame.tab_names
    return [names.tabText(number) for number in range(names.count())]


async def quit_and_start(user, open_window):
    await user.press("Ctrl+Q")
    await user.until(user.frame.dismissed.is_set)
    return await open_window()


async def test_two_runs_go_on_and_their_gates_are_answered_by_keyboard_alone(open_window, server):
    go = threading.Event()
    server.script = lambda c: json.dumps(GATED) if c.role == "plan" else Say("Done.", hold=go)
    user = await open_window(
        {"goal": "First", "tasks": [task("One"), task("Sign", "One", type="gate")]}
    )
    await user.press("Ctrl+Return")
    await user.sees(One="Running")
    await user.press("Ctrl+N")
    QTest.keyClicks(user.frame.focusWidget(), "Build a house")
    await user.press("Shift+Return")
    QTest.keyClicks(user.frame.focusWidget(), "in stone")
    await user.press("Return")
    await user.sees(A="Running")
    assert user.controller.state.goal == "Build a house\nin stone"
    go.set()
    await user.until(lambda: user.button("2 waiting for you"))
    for number, gate in enumerate(("Sign", "Check")):
        await user.press("Ctrl+Shift+A")
        assert said(user.window.waiting.rows)[0].startswith(gate)
        await user.press("Return", on=user.window.waiting)
        sheet = await user.dialog(gate)
        await user.until(lambda: sheet.isAncestorOf(user.frame.focusWidget()))  # noqa: B023
        assert user.tab is user.window.tabs[number]
        await user.press("Ctrl+Return")
        await user.ending()
        assert user.views.result.isVisible()
    assert titles(user) == ["First", "Build a house in stone"] and user.frame.waiting.isHidden()


async def test_closing_a_tab_pauses_its_run_and_no_other(open_window, server):
    server.script = lambda call: Say("On", endless=True)
    user = await started(open_window, [task("A")])
    await user.sees(A="Running")
    await user.press("Ctrl+T")
    user.load([task("B")])
    await user.click("Run")
    await user.sees(B="Running")
    await user.press("Ctrl+W")
    await user.answer("Close this tab", "Close it")
    await user.until(lambda: titles(user) == ["A"])
    assert [run.status for run in history.runs()] == ["paused", "running"]
    await user.press("Ctrl+.")
    await user.ending("Stopped")


async def test_a_feature_is_commented_on_reverted_in_part_and_committed(
    open_window, server, tmp_path
):
    make(root := tmp_path / "repository", {"code.py": LINES})
    commit_all(root)
    make(root, {"code.py": LINES.replace("line 10\n", "mine\n")})
    feature = turns(edit("line 2", "two"), edit("line 19", "nineteen"), "Done.")
    server.script = lambda c: feature(c) if c.task == "A" else turns(edit("two", "TWO"), "Done.")(c)
    user = await started(open_window, [task("A")], workspace=root, allow="write")
    await user.ending()
    view = (await user.panel("Changes")).diff

    def place_of(text):
        return next(
            (n for n, e in enumerate(view.rows) if isinstance(e, DiffLine) and e.text == text), 0
        )

    async def click_line(text, x):
        index = view.model().index(await user.until(lambda: place_of(text)))
        view.scrollTo(index)
        QTest.mouseClick(
            view.viewport(), LEFT, NONE, QPoint(x, view.visualRect(index).center().y())
        )

    await click_line("two", 40)
    QTest.keyClicks(user.frame.focusWidget(), "Use capitals")
    await click_line("nineteen", 300)
    await user.press("Return")
    QTest.keyClicks(user.frame.focusWidget(), "Is this needed?")
    await user.press("Return")

    user = await quit_and_start(user, open_window)
    view = user.views.changes.diff
    await user.click("Send 2 comments")
    await click_line("TWO", 300)
    await user.ending()
    for comment in ("line 2 (`two`): Use capitals", "line 19 (`nineteen`): Is this needed?"):
        assert comment in server.calls[-1].prompt
    assert not place_of("two") and not user.views.changes.comments
    assert len({view.rowHeight(number) for number in range(len(view.rows))}) == 1

    await click_line("nineteen", 300)
    await user.click("Revert hunk")
    await user.answer("Revert this hunk", "Revert")
    await user.until(lambda: not place_of("nineteen"))
    await user.click("Commit…")
    dialog = await user.dialog("Commit")
    user.type(dialog.message, "Shout two")
    await user.click("Commit", dialog)
    await user.until(lambda: "Committed 1 file" in user.notices)
    assert git(root, "show", "HEAD:code.py") == LINES.replace("line 2\n", "TWO\n")
    assert git(root, "diff", "-U0").endswith("-line 10\n+mine\n")


async def test_after_a_restart_a_prompt_is_tried_and_only_what_changed_is_paid_for(
    open_window, server, tmp_path
):
    (path := tmp_path / "plan.json").write_text(json.dumps({"version": 1, "tasks": CHAIN}))
    (folder := tmp_path / "work").mkdir()
    server.script = lambda c: "Better." if "Anew" in c.prompt else f"Done: {c.task}"
    user = await open_window()
    await user.window.open_plan(path)
    await user.tab.choosers.use_workspace(folder)
    await user.click("Run")
    await user.ending()
    await user.from_menu("Run", "Name the run…")
    dialog = await user.dialog("Name the run")
    user.type(dialog.name, "First go")
    user.type(dialog.text, "Too DRY")
    await user.click("Save", dialog)
    await user.until(lambda: history.runs("dry"))

    user = await quit_and_start(user, open_window)
    assert (titles(user), user.tab.setup.workspace) == (["plan"], folder)
    assert user.views.result.isVisible()
    server.calls.clear()
    user.click_card("B")
    await user.press("Return")
    await user.click("Edit the prompt and try again")
    user.type((reader := user.views.reader).prompt, "Anew.")
    await user.press("Ctrl+Return")
    await user.until(lambda: reader.output.text == "Better.")
    await user.ending()
    assert reader.earlier.text == "Done: B" and "2 skipped" in user.tab.status.progress.text()
    await user.press("Escape")
    await user.click("Run changed")
    await user.until(user.views.result.isVisible)
    assert [call.task for call in server.calls] == ["B", "C"]

    await user.click("Compare with…")
    dialog = await user.dialog("Compare with")
    user.type(dialog.search, "first go")
    await user.until(lambda: len(dialog.rows.items) == 1)
    await user.click("Compare", dialog)
    comparison = user.views.comparison
    await user.until(
        lambda: [side.output.text for side in comparison.sides] == ["Done: B", "Better."]
    )
    assert said(comparison.rows)[1:] == ["A\nReused", "B\nDiffers", "C\nSame", "Apart\nReused"]


async def test_a_plan_that_is_opened_again_has_its_workspace_and_its_run(open_window, tmp_path):
    (path := tmp_path / "plan.json").write_text(json.dumps({"version": 1, "tasks": CHAIN}))
    user = await open_window()
    await user.window.open_plan(path)
    await user.tab.choosers.use_workspace(tmp_path)
    await user.click("Run")
    await user.ending()
    await user.press("Ctrl+W")
    await user.until(lambda: user.tab.is_blank)
    user.tab.choosers.use_own_workspace()
    await user.window.open_plan(path)
    user.canvas.editor.update("Edit", "c", {"description": "Other."})
    await user.until(lambda: user.button("Run changed"))
    assert user.tab.setup.workspace == tmp_path


async def test_the_list_and_the_feed_follow_a_run_and_a_search_finds_outputs(open_window, server):
    go = threading.Event()
    script = {"A": "Otters swim.", "B": Say("Thinking", hold=go), "Apart": "TASK_FAILED: no"}
    server.script = lambda call: script.get(call.task, "Done.")
    user = await started(open_window, CHAIN)
    await user.sees(B="Running", Apart="Failed")
    await user.until(lambda: said(user.views.task.feed)[:1] == ["B\nThinking"])
    rows = (await user.panel("List")).rows
    firsts = [each.split("\n")[0] for each in said(rows)]
    assert firsts == ["FAILED 1", "Apart", "RUNNING 1", "B", "PENDING 1", "C", "COMPLETED 1", "A"]
    user.click_row(rows, 7)
    await user.press("Return")
    await user.until(lambda: user.views.reader.output.text == "Otters swim.")
    await user.press("Ctrl+F")
    QTest.keyClicks(user.frame.focusWidget(), "swim")
    await user.press("Return")
    assert user.views.reader.output.rich.textCursor().selectedText() == "swim"
    await user.press("Ctrl+1")
    await user.press("Ctrl+F")
    QTest.keyClicks(user.frame.focusWidget(), "otters")
    assert user.canvas.find_bar.matches == ["a"]


async def test_a_long_conversation_shows_its_end_and_unfolds(open_window, server):
    server.script = turns(*(use("glob", pattern=f"{n}*") for n in range(40)), "Done.")
    user = await started(open_window, [task("A")])
    await user.ending()
    user.turn_to("Graph")
    view = (await user.read("A")).conversation
    assert view.model().stringList()[:2] == ["Show earlier turns (12)", "Listed 11*: 1 line"]
    view.setCurrentIndex(index := view.model().index(1))
    folded = view.visualRect(index).height()
    await user.press("Return")
    await user.until(lambda: view.visualRect(index).height() > folded)
    await user.press("Ctrl+C")
    assert QApplication.clipboard().text() == "No files match."
    await user.press("Up")
    await user.press("Return")
    assert view.model().rowCount() == 42


async def test_json_is_a_table_and_code_is_coloured_and_copied(open_window):
    rows = json.dumps([{"name": "<b>Otter</b>", "legs": 4}, {"name": "Heron", "legs": 2}])
    user = await open_window([task("A")])
    text = user.views.result.answer
    text.show_text(rows)
    assert text.rich.toPlainText().split() == ["name", "legs", "<b>Otter</b>", "4", "Heron", "2"]
    text.show_text("```python\nreturn 1\n```\n| a |\n|--:|\n| 1 |")
    html = text.rich.toHtml()
    assert f'color:{theme.current.palette.accent};">return' in html
    assert html.count(f"border-bottom-color:{theme.current.palette.outline}") >= 2
    text.rich.anchorClicked.emit(QUrl("copy:0"))
    assert QApplication.clipboard().text() == "return 1\n"


async def test_a_file_is_named_in_the_goal_and_a_follow_up_is_typed_under_the_result(
    open_window, server, tmp_path
):
    make(root := tmp_path / "work", {"docs/prices.md": "", "other.txt": ""})
    user = await open_window(workspace=root)
    server.script = turns(use("file_read", path="docs/prices.md"), "Done: Sum up.")
    assert not (user.tab.sidebar.isVisible() or user.views.task.isVisible())
    user.type_goal("Sum up @pri")
    await user.until(user.goal.suggestions.popup().isVisible)
    QTest.keyClick(user.goal, Qt.Key.Key_Return)
    assert user.goal.text() == "Sum up docs/prices.md " and not user.controller.activity
    await user.press("Return")
    await user.until((field := user.views.result.follow_up).isVisible)
    user.type(field, "Shorter")
    await user.press("Return")
    await user.until(lambda: len(server.calls) == 4 and not field.text())
    assert "Done: Sum up" in server.calls[2].prompt


async def test_help_lists_the_keys_and_the_theme_is_switched_and_kept(open_window):
    user = await open_window()
    await user.from_menu("Help", "Keyboard shortcuts")
    assert "Changes\nCtrl+4" in said((await user.dialog("Keyboard shortcuts")).rows)
    try:
        user.window.actions["theme-dark"].trigger()
        await asyncio.sleep(0)
        assert theme.current.palette is theme.DARK and preferences().value("theme") == "dark"
    finally:
        user.window.actions["theme-system"].trigger()


async def test_an_installed_coding_agent_takes_a_goal_with_no_model(
    open_window, tmp_path, monkeypatch
):
    agent = Path(__file__).parents[2] / "tools/acp_agent.py"
    make(tmp_path, {"bin/gemini": f'#!/bin/sh\nexec "{sys.executable}" "{agent}"\n'})
    (tmp_path / "bin/gemini").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.defpath}")
    user = await open_window(model=None, base_url=None, allow="shell")
    await user.click("Use Gemini CLI")
    await user.until(lambda: user.tab.page.top_bar.model.text().strip() == "Gemini CLI")
    user.type_goal("spend")
    await user.click("Run")
    await user.ending()
    assert user.controller.state.root.result.output == "Spent."


async def test_a_run_becomes_a_case_and_a_cell_opens_its_run(open_window, server):
    server.script = lambda call: "Oslo" if call.task == "Look up" else "Bergen"
    user = await open_window({"goal": "Name the capital", "tasks": [task("Look up")]})
    await user.click("Run")
    await user.ending()
    await user.from_menu("Run", "Make a case")
    await user.click("Evaluate…")
    await user.click("Evaluate")
    view = user.views.evaluation
    await user.until(lambda: "could be chance" in view.totals.text())
    assert [view.model.index(0, n).data()[:5] for n in (1, 2)] == ["Right", "Wrong"]
    cell = view.view.visualRect(view.model.index(0, 2)).center()
    QTest.mouseClick(view.view.viewport(), LEFT, NONE, cell)
    await user.press("Return")
    await user.until(lambda: len(user.window.tabs) == 2 and user.controller.state)
    assert user.controller.state.root.result.output == "Bergen"
