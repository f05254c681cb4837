"""What the window tells, asks and offers, so that a job needs no manual."""

import json
import os
import shlex

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QCompleter, QLabel, QWidget

from tests.runtime.words import turns, write
from tests.ui.forms.person import pick
from windag_desktop.cli.arguments import options_of, parse
from windag_desktop.models.settings import ModelSettings
from windag_desktop.runtime import history
from windag_desktop.runtime.options import Options
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.window.notices import Topic

pytestmark = pytest.mark.asyncio(loop_scope="module")

MEMO = {
    "inputs": {"tone": "dry"},
    "tasks": [
        {"title": "Read"},
        {"title": "Write", "description": "Be {{tone}}.", "dependsOn": "Read"},
    ],
}
SCHEMA = {"type": "object", "properties": {"cost": {"type": "number"}}}


async def run_with_inputs(user, button="Run"):
    await user.click(button)
    await user.answer("Inputs", "Run")
    await user.until(lambda: user.controller.shown)
    await user.ending()


async def test_an_example_says_what_workspace_it_needs(open_window, tmp_path):
    user = await open_window()
    await user.click("Example: Add a feature")
    await user.until(lambda: "needs your repository" in user.notices)
    await user.click("Choose the workspace…")
    await pick(tmp_path)
    await user.until(lambda: user.tab.setup.workspace == tmp_path.resolve())


async def test_a_map_over_no_files_is_questioned_before_anything_is_paid_for(
    open_window, server, tmp_path
):
    (tmp_path / "a.txt").write_text("A")
    user = await open_window([{"title": "Read", "over": {"files": "*.txt"}}])
    await user.click("Run")
    await user.answer("No file matches *.txt", "Cancel")
    await user.until(lambda: not user.dialogs())
    assert not history.runs()
    await user.click("Run")
    await user.answer("No file matches", "Choose the workspace…")
    await pick(tmp_path)
    await user.ending()
    assert [call.task for call in server.calls] == ["Read: a.txt"]


async def test_an_edited_default_counts_for_more_than_the_last_answer(open_window, server):
    user = await open_window(MEMO)
    await run_with_inputs(user)
    await user.click("Edit plan")
    user.document.edit("Input", lambda plan: plan.replace(inputs={"tone": "warm"}))
    await run_with_inputs(user, "Run changed")
    assert len(server.calls) == 3 and "Be warm." in server.calls[-1].prompt


async def test_new_inputs_can_keep_the_results_that_they_do_not_touch(open_window, server):
    user = await open_window(MEMO)
    await run_with_inputs(user)
    await user.click("Run again")
    dialog = await user.dialog("Inputs")
    user.type(dialog.focusWidget(), "warm")
    await user.click("Run only what changed since the last run", dialog)
    await user.click("Run", dialog)
    await user.until(lambda: len(server.calls) > 2)
    await user.ending()
    assert [call.task for call in server.calls] == ["Read", "Write", "Write"]


async def test_failures_are_gone_through_and_a_correction_must_fit_the_schema(open_window, server):
    server.script = lambda call: '{"cost": 1}' if call.task.endswith("b") else "Illegible."
    user = await open_window([{"title": "Read", "over": list("abc"), "outputSchema": SCHEMA}])
    await user.click("Run")
    await user.click("Show me")
    assert user.document.selection == ("read#1",)
    assert not user.goal.textCursor().hasSelection()
    await user.press("F8")
    assert user.document.selection == ("read#3",)
    await user.from_menu("Task", "Correct its output…")
    dialog = await user.dialog("Correct")
    assert json.loads(dialog.text) == {"cost": None}
    for text, complaint in (('{"cost": oops}', "not JSON"), ('{"cost": "3"}', "$.cost")):
        user.type(dialog.field, text)
        await user.click("Go on from this", dialog)
        await user.until(lambda: complaint in dialog.note.text())  # noqa: B023
    user.type(dialog.field, '{"cost": 3}')
    await user.click("Go on from this", dialog)
    await user.sees(c="Completed", a="Failed")


async def test_a_run_says_what_it_changed_until_that_is_undone(open_window, server):
    server.script = turns(write("memo.md", "Hello"), "Written.")
    user = await open_window([{"title": "A"}])
    await user.click("Run")
    await user.until(lambda: user.notices == "The run changed memo.md.")
    await user.panel("Changes")
    await user.click("Undo all")
    await user.answer("Undo the changes", "Undo")
    await user.until(lambda: not user.notices)
    await user.click("Redo")
    user.click_card("A")
    await user.click("Review")
    assert user.views.changes.isVisible()


async def test_a_past_run_is_marked_and_says_how_it_ended_and_where(open_window, server, tmp_path):
    server.script = lambda call: "TASK_FAILED: no data"
    first = await open_window([{"title": "A"}], workspace=tmp_path)
    await first.click("Run")
    await first.ending("Failed")
    user = await open_window()
    await user.press("F6")
    sidebar = user.tab.sidebar
    [number] = await user.until(lambda: [n for n, e in enumerate(sidebar.items) if e.run])
    user.click_row(sidebar, number)
    await user.until(lambda: "no data" in user.notices)
    await user.until(lambda: any(e.run and e.row.ink == "accent" for e in sidebar.items))
    await user.click("Use it for new runs too")
    await user.until(lambda: user.tab.setup.workspace == tmp_path.resolve())
    await user.from_menu("Run", "Close the run")
    assert "no data" not in user.notices


async def test_another_model_says_anew_who_sees_the_workspace(open_window, tmp_path):
    user = await open_window(model="hosted_vllm/scripted")
    await user.tab.choosers.use_workspace(tmp_path)
    assert "stays here" in user.notices
    await user.tab.setup.use_model("anthropic/claude-haiku-4-5")
    assert "sent to Anthropic" in user.notices


async def test_local_only_is_switched_from_the_models_menu(open_window):
    user = await open_window()
    for wanted in (True, False):
        (menu := user.tab.page.top_bar.model.menu()).popup(user.frame.pos())
        await user.pick(menu, "Local only: refuse remote models and tools")
        await user.until(lambda: ModelSettings.load().local_only is wanted)  # noqa: B023


@pytest.mark.skipif(os.name == "nt", reason="It is split as a POSIX shell would")
async def test_the_copied_command_runs_the_saved_plan_as_the_window_would(open_window, tmp_path):
    given = {"workspace": tmp_path, "local_only": True, "max_depth": 2, "skills": [tmp_path]}
    inputs = {"topic": "it's $(here)"}
    tasks = [{"title": "On {{topic}}", "command": "true"}]
    url = "http://127.0.0.1:1/v1"
    user = await open_window(tasks, inputs=inputs, base_url=f"{url}?key=secret", **given)
    await user.from_menu("Run", "Copy the command for a terminal")
    await pick(plan := tmp_path / "my plan.windag")
    await user.until(lambda: "Copied" in user.notices)
    arguments = parse(shlex.split(QApplication.clipboard().text())[1:])
    assert arguments.plan == plan
    assert Options.of(**options_of(arguments)) == Options.of(
        model="openai/scripted", base_url=url, inputs=inputs, allow="shell", **given
    )


async def test_a_pinned_run_is_offered_to_open(open_window, tmp_path):
    user = await open_window([{"title": "A"}])
    await user.click("Run")
    await user.ending()
    await user.from_menu("Run", "Pin the run…")
    await pick(tmp_path / "again")
    await user.click("Open it")
    await user.until(lambda: user.document.path == tmp_path / "again.windag")


async def test_the_side_panels_give_way_and_one_comes_back_when_it_is_asked_for(open_window):
    user = await open_window([{"title": "A"}])
    await user.press("Ctrl+\\")
    await user.until(lambda: user.canvas.width() == user.frame.width())
    await user.press("Ctrl+7")
    assert user.views.memory.isVisible()


async def test_a_list_of_suggestions_has_a_background(open_window):
    await open_window()
    completer = QCompleter(["One"])
    picture = completer.popup().grab().toImage()
    assert picture.pixelColor(picture.rect().center()) == theme.colour("raised")


async def test_a_small_window_keeps_its_size_through_a_run(open_window, server):
    server.script = lambda call: "TASK_FAILED: no data"
    user = await open_window([{"title": "A"}])
    user.frame.resize(960, 600)
    await user.click("Run")
    await user.ending("Failed")
    assert user.frame.size().toTuple() == (960, 600)


async def test_a_notice_makes_way_for_the_find_bar(open_window):
    user = await open_window([{"title": "A"}])
    notice = user.tab.notices.show(Topic.MESSAGE, "Long " * 40)
    await user.press("Ctrl+F")
    assert notice.y() > user.canvas.find_bar.geometry().bottom()


async def test_no_dialog_takes_a_plans_text_for_markup(open_window, tmp_path):
    bad = "<img src=x>"
    tasks = [
        {"title": f"{bad} {{{{name}}}}", "over": {"files": bad}, "writes": [bad]},
        {"title": bad, "type": "gate", "description": bad},
    ]
    plan = {"goal": bad, "inputs": {"name": bad}, "tasks": tasks}
    user = await open_window(plan, workspace=tmp_path)
    await user.click("Run")
    steps = {"Inputs": "Run", "No file": "Run anyway", "Allow this": "Run", bad: "Approve"}
    for title, choice in steps.items():
        dialog = await user.dialog(title)
        for part in dialog.findChildren(QWidget):
            assert bad not in part.toolTip()
            if isinstance(part, QLabel) and bad in part.text():
                assert part.textFormat() is Qt.TextFormat.PlainText
        await user.click(choice, dialog)
        await user.until(lambda: not user.dialogs(title))  # noqa: B023
    await user.ending()


async def test_a_gates_sheet_leaves_the_graph_as_it_was_and_makes_way_for_a_task(open_window):
    user = await open_window([{"title": "Sign off", "type": "gate"}, {"title": "A"}])
    await user.until(user.views.task.isVisible)
    await user.click("Run")
    size, sheet = user.canvas.size(), await user.dialog("Sign off")
    assert sheet.window() is user.frame and user.canvas.size() == size
    user.click_card("A")
    assert user.views.task.isVisible() and not user.dialogs()
