import asyncio
import sys
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPlainTextEdit

from tests.runtime.words import turns, use
from tests.scripted import Say
from tests.ui.window.runs import GATED, started, using
from windag_desktop.plan.editing import edits
from windag_desktop.runtime.options import own_workspace
from windag_desktop.tools import grants

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_two_open_gates_block_nothing_and_each_gets_its_own_decision(open_window):
    gates = [{"title": title, "type": "gate"} for title in ("First", "Second")]
    user = await started(open_window, [*gates, {"title": "Beside"}])
    first = await user.dialog("First")
    await user.sees(Beside="Completed")
    assert user.canvas.hasFocus()
    await user.click("Reject…", first)
    await user.click("Reject", first)
    second = await user.dialog("Second")
    assert not user.button("Approve", second)  # Or a double click would decide it unseen.
    await user.until(lambda: user.button("Approve", second))
    await user.press("Return", on=second)
    await user.sees(First="Failed", Second="Waiting for you")
    await user.press("Ctrl+Return", on=second)
    await user.ending("Failed")
    assert user.states["Second"] == "Completed" and not user.dialogs()


async def test_a_gate_put_off_comes_back_at_a_click_and_passes_on_an_edit(open_window, server):
    user = await started(open_window, GATED)
    await user.answer("Check", "Later")
    assert not user.dialogs()
    user.click_card("Check")
    gate = await user.dialog("Check")
    await user.click("Edit…", gate)
    assert gate.editor.toPlainText() == "Done: A"
    user.type(gate.editor, "My own words")
    await user.press("Escape")
    assert not user.dialogs()
    user.click_card("Check")
    await user.dialog("Check")
    await user.click("Approve as edited", gate)
    await user.ending()
    assert "My own words" in server.calls[-1].prompt and "Done: A" not in server.calls[-1].prompt


async def test_a_gate_sends_a_note_back_to_the_chosen_tasks(open_window, server):
    gate = {"title": "Check", "type": "gate", "dependsOn": ["A", "B"]}
    user = await started(open_window, [{"title": "A"}, {"title": "B"}, gate])
    dialog = await user.dialog("Check")
    await user.click("Send back…", dialog)
    await user.click("Send back", dialog)
    await user.until(lambda: "Say what should change" in dialog.note.text())
    user.type(dialog.reason, "Shorter")
    dialog.feeders.item(0).setCheckState(Qt.CheckState.Unchecked)
    await user.click("Send back", dialog)
    await user.until(lambda: dialog not in user.dialogs())
    await user.answer("Check", "Approve")
    await user.ending()
    assert [(c.task, "Shorter" in c.prompt) for c in server.calls[2:]] == [("B", True)]


async def test_rejecting_can_take_the_files_back(open_window, server):
    server.script = using("file_write", path="page.md", content="Hello\n")
    user = await started(open_window, GATED)
    gate = await user.dialog("Check")
    assert (own_workspace() / "page.md").exists()
    await user.click("Reject…", gate)
    await user.click("Take back the changes to 1 file", gate)
    await user.click("Reject", gate)
    await user.ending("Failed")
    assert not (own_workspace() / "page.md").exists()


async def test_a_run_closed_at_a_gate_comes_back_and_repeats_nothing(open_window, server):
    user = await started(open_window, GATED)
    await user.dialog("Check")
    user.frame.close()
    await user.until(user.frame.dismissed.is_set)
    user = await open_window()
    await user.click("1 waiting for you")
    await user.press("Return", on=user.window.waiting)
    await user.answer("Check", "Approve")
    await user.ending()
    assert [call.task for call in server.calls] == ["A", "B"]


async def test_a_gate_put_before_a_pending_task_holds_it(open_window, server):
    go = threading.Event()
    server.script = lambda call: Say("Done.", hold=go)
    user = await started(open_window, [{"title": "A"}, {"title": "B", "dependsOn": "A"}])
    await user.sees(A="Running")

    def insert(plan):
        plan, gate = edits.add(plan, edits.make_task({"title": "Hold", "type": "gate"}))
        return edits.connect(plan, gate, user.id_of("B"))

    assert user.document.edit("Add", insert)
    go.set()
    await user.sees(A="Completed", B="Pending", Hold="Waiting for you")
    await user.answer("Hold", "Approve")
    await user.ending()


async def test_a_blocked_task_gets_its_answer(open_window, server):
    server.script = lambda call: "Done." if "Teal" in call.prompt else "TASK_BLOCKED: Which colour?"
    user = await started(open_window, [{"title": "Paint"}])
    dialog = await user.dialog("Paint")
    user.type(dialog.text, "Teal")
    await user.click("Answer", dialog)
    await user.ending()


async def test_a_breakpoint_waits_for_a_go_ahead(open_window, server):
    user = await open_window([{"title": "A"}])
    await user.from_card_menu("A", "Set or clear a breakpoint")
    await user.click("Run")
    dialog = await user.dialog("A")
    assert not server.calls
    await user.click("Go on", dialog)
    await user.ending()


async def test_a_missing_skill_is_replaced_by_name(open_window):
    plan = {"tasks": [{"title": "A", "skill": "juggling"}], "settings": {"onSkillGap": "ask"}}
    user = await started(open_window, plan)
    dialog = await user.dialog("A")
    user.type(dialog.name, "general-purpose")
    await user.click("Use this skill", dialog)
    await user.ending()
    assert "general-purpose" in user.face("A").who


async def test_a_new_skill_is_reviewed_before_it_is_kept(open_window, server):
    skill = "---\nname: juggling\ndescription: Keeps balls up.\n---\nThrow, then catch."
    server.script = lambda call: skill if call.role == "architect" else "Done."
    plan = {"tasks": [{"title": "A", "skill": "juggling"}], "settings": {"onSkillGap": "create"}}
    user = await started(open_window, plan)
    dialog = await user.dialog("A")
    dialog.text.appendPlainText("Keep your elbows in.")
    await user.click("Keep this skill", dialog)
    await user.ending()
    assert "Keep your elbows in." in server.calls[-1].prompt


async def test_grants_are_asked_once_at_run_and_can_be_remembered(open_window, tmp_path):
    command = f'"{sys.executable}" -S -c "print(42)"'
    user = await started(open_window, [{"title": "Count", "command": command}], workspace=tmp_path)
    dialog = await user.dialog("Allow this run")
    assert command in dialog.findChild(QPlainTextEdit).toPlainText()
    await user.click(dialog.remember.text(), dialog)
    await user.click("Run", dialog)
    await user.ending()
    first = user.controller.shown
    await user.click("Run again")
    await user.until(lambda: user.controller.shown not in (None, first))
    await user.ending()
    assert grants.remembered(tmp_path) == {"shell"}
    assert (await user.panel("Result")).answer.text.strip() == "42"


@pytest.mark.parametrize("choice", ["Allow", "Refuse"])
async def test_a_grant_is_asked_at_first_need_with_the_exact_path(
    open_window, server, tmp_path, choice
):
    server.script = using("file_write", path="page.md", content="Hello\n")
    user = await started(open_window, [{"title": "A"}], workspace=tmp_path)
    dialog = await user.dialog("Write this file")
    assert dialog.detail.text == "page.md\n+Hello"
    await user.click(choice, dialog)
    await user.until(lambda: not user.controller.activity)
    assert (tmp_path / "page.md").exists() is (choice == "Allow")
    assert not grants.remembered(tmp_path)


async def test_stopping_withdraws_what_was_being_asked(open_window, server, tmp_path):
    server.script = using("shell", command="echo \u202ehi")
    user = await started(open_window, [{"title": "A"}, GATED[1] | {"dependsOn": []}])
    await user.click("2 waiting for you")
    await user.press("Return", on=user.window.waiting)
    assert (await user.dialog("Run this command")).detail.text == "echo \\u202ehi"
    await user.click("Stop")
    await user.ending("Stopped")
    assert not user.dialogs()


async def test_the_grant_dialog_shows_commands_with_their_values(open_window):
    plan = [{"title": "Greet", "command": "echo {{who}}"}]
    user = await started(open_window, plan, inputs={"who": "a b"})
    await user.answer("Inputs", "Run")
    dialog = await user.dialog("Allow this run")
    assert "echo 'a b'" in dialog.findChild(QPlainTextEdit).toPlainText()


async def test_a_task_that_has_not_started_can_be_split_while_the_rest_runs(open_window, server):
    go = threading.Event()
    server.script = lambda c: '[{"title": "Part"}]' if c.role == "expand" else Say("Done.", hold=go)
    user = await started(open_window, [{"title": "A"}, {"title": "B", "dependsOn": "A"}])
    await user.sees(A="Running")
    await user.from_card_menu("B", "Split into smaller tasks")
    go.set()
    await user.sees(Part="Completed", B="Completed")


@pytest.mark.parametrize(
    ("choice", "end"), [("Allow for this run", "Completed"), ("Refuse", "Failed")]
)
async def test_a_task_that_was_refused_a_grant_asks_for_it(open_window, tmp_path, choice, end):
    command = f'"{sys.executable}" -S -c "print(42)"'
    user = await started(open_window, [{"title": "Count", "command": command}], workspace=tmp_path)
    dialog = await user.dialog("Allow this run")
    await user.click("Run commands, with your rights", dialog)
    await user.click("Run", dialog)
    await user.answer("Run this command", "Refuse")
    await user.answer("Count", choice)
    await user.ending(end)
    assert not grants.remembered(tmp_path)


async def test_a_permission_is_refused_with_a_reason_or_allowed_for_that_command(
    open_window, server, tmp_path
):
    server.script = turns(*(use("shell", command=f"echo {n}") for n in (1, 2, 2, 3)), "Done.")
    user = await started(open_window, [{"title": "A"}], workspace=tmp_path)
    sheet = await user.dialog("Run this command")
    await user.sees(A="Waiting for you")
    assert user.tab.status.progress.text() == "0 of 1 done · 1 waiting for you"
    user.type(sheet.reason, "Count from two")
    await asyncio.sleep(0.5)
    await user.press("Return")
    await user.until(lambda: any(each.detail.text == "echo 2" for each in user.dialogs()))
    assert "Count from two" in server.calls[-1].prompt
    (sheet := await user.dialog()).scope.widget.setFocus()
    await user.press("Down")
    await user.click("Allow", sheet)
    await user.until(lambda: any(each.detail.text == "echo 3" for each in user.dialogs()))
    await user.answer("Run this command", "Refuse")
    await user.ending()
    (attempt,) = user.controller.state.attempts
    assert attempt.waited >= 0.5 and attempt.seconds < attempt.ended_at - attempt.started_at - 0.4
    assert grants.commands(tmp_path) == ["echo 2"] and not grants.remembered(tmp_path)
