import asyncio
import json
import threading

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QLineEdit, QWidget

from tests.scripted import Fail, Say, unused_url
from tests.ui.window import landing_page
from tests.ui.window.user import LEFT, NONE, said
from windag_desktop.models.calls import Progress
from windag_desktop.models.settings import ModelSettings
from windag_desktop.plan.editing import edits
from windag_desktop.runtime import history
from windag_desktop.ui.window.sidebar import dragged

pytestmark = pytest.mark.asyncio(loop_scope="module")

CHAIN = [{"title": "A"}, {"title": "B", "dependsOn": "A"}, {"title": "C", "dependsOn": "B"}]


async def test_a_goal_runs_through_a_split_a_gate_and_a_phase(open_window, server):
    server.script = landing_page.script()
    user = await open_window()
    user.type_goal(landing_page.GOAL)
    await user.press("Ctrl+Return")
    gate = await user.dialog("Review: Write copy")
    assert "Ship sooner" in gate.content.rich.toPlainText()
    await user.until(lambda: "+# Ship sooner" in gate.diff.text)
    await user.sees(**{"Define typography": "Completed", landing_page.BUILD: "Pending"})
    assert user.face(landing_page.BRAND).why == "split after a failed attempt"
    assert user.face(landing_page.COPY).pill.word == "LOW"
    await user.click("Approve", gate)
    await user.ending()
    assert user.states["Proofread"] == "Completed"
    result = await user.panel("Result")
    assert result.answer.rich.toPlainText().startswith("The landing page is ready")
    user.click_card(landing_page.BRAND)
    await user.until(lambda: "too much for one pass" in user.views.task.circumstances.text())


async def test_cards_show_running_completed_failed_and_blocked(open_window, server):
    go = threading.Event()
    answers = {"A": Say("First line\nthinking aloud", hold=go), "B": "TASK_FAILED: no data"}
    server.script = lambda call: answers[call.task]
    user = await open_window(CHAIN)
    await user.click("Run")
    await user.sees(A="Running", B="Pending")
    await user.until(lambda: user.face("A").detail == "thinking aloud")
    go.set()
    await user.ending("Failed")
    assert user.states == {"A": "Completed", "B": "Failed", "C": "Blocked"}
    assert user.tab.status.progress.text() == "Failed · 1 of 3 done · 1 failed · 1 blocked"
    assert (await user.panel("Result")).errors.words.text == '"B": no data'
    user.click_card("B")
    answers |= {"B": "Found it.", "C": "The end."}
    await user.click("Retry")
    await user.until(lambda: len(server.calls) == 4)
    await user.ending()
    assert [call.task for call in server.calls] == ["A", "B", "B", "C"]


async def test_plan_shows_tasks_as_they_stream_and_then_they_can_be_edited(open_window, server):
    go = threading.Event()
    server.script = lambda call: Say(json.dumps(CHAIN), hold=go)
    user = await open_window()
    user.type_goal("Do the alphabet")
    await user.click("Plan")
    await user.until(lambda: "C" in user.states)
    assert user.document.read_only
    go.set()
    await user.until(lambda: user.button("Run") and user.document.run is None)
    assert [call.role for call in server.calls] == ["plan"]
    assert user.frame.windowTitle() == "• Do the alphabet — WinDAG"
    assert user.document.edit("Rename", lambda p: edits.update(p, user.id_of("C"), title="Z"))
    server.script = lambda call: "Done."
    await user.click("Run")
    await user.ending()
    assert [call.task for call in server.calls if call.role == "work"] == ["A", "B", "Z"]


async def test_stop_closes_an_endless_stream_and_resume_goes_on(open_window, server):
    server.script = lambda call: Say("On and on", endless=True) if call.task == "B" else "Done."
    user = await open_window(CHAIN)
    await user.click("Run")
    await user.until(lambda: "B" in user.states and user.face("B").streaming)
    await user.press("Ctrl+.")
    await user.ending("Stopped")
    await user.until(lambda: server.calls[-1].disconnected)
    server.script = lambda call: "Done."
    await user.click("Resume")
    await user.ending()
    assert [call.task for call in server.calls] == ["A", "B", "B", "C"]


async def test_edits_to_a_paused_run_take_effect_and_stay_in_the_plan(open_window, server):
    go = threading.Event()
    server.script = lambda call: Say("Done.", hold=go)
    user = await open_window(CHAIN)
    await user.click("Run")
    await user.until(lambda: server.calls)
    await user.sees(A="Running")
    user.document.edit("Reword", lambda p: edits.update(p, user.id_of("B"), description="Live."))
    await user.click("Pause")
    go.set()
    await user.ending("Paused")
    assert user.states["A"] == "Completed"
    user.document.edit("Reword", lambda p: edits.update(p, user.id_of("C"), description="Paused."))
    await user.click("Resume")
    await user.ending()
    assert "Live." in server.calls[1].prompt and "Paused." in server.calls[2].prompt
    assert [task.description for task in user.document.draft.tasks] == ["", "Live.", "Paused."]
    assert user.document.modified and user.states["C"] == "Completed"


async def test_an_edit_marks_what_is_stale_and_only_that_runs_again(open_window, server):
    server.script = lambda call: f"Answer {len(server.calls)}"
    user = await open_window(CHAIN)
    await user.click("Run")
    await user.ending()
    await user.click("Edit plan")
    user.document.edit("Reword", lambda p: edits.update(p, user.id_of("B"), description="Anew."))
    await user.until(lambda: user.face("B").pill and user.face("C").pill)
    assert user.face("A").pill is None and len(server.calls) == 3
    assert user.tab.status.spend.text().startswith("Last time, 2 of 3 tasks took")
    await user.click("Run changed")
    await user.ending()
    assert [call.task for call in server.calls[3:]] == ["B", "C"]


async def test_run_to_here_from_here_and_all(open_window, server):
    user = await open_window(CHAIN)

    async def tasks_run_by(doing):
        before = len(server.calls)
        await doing
        await user.until(lambda: len(server.calls) > before)
        await user.ending()
        return "".join(call.task for call in server.calls[before:])

    assert await tasks_run_by(user.from_card_menu("B", "Run to here")) == "AB"
    assert await tasks_run_by(user.from_card_menu("B", "Run from here")) == "BC"
    assert await tasks_run_by(user.from_menu("Run", "Run all")) == "ABC"
    await user.from_card_menu("A", "Freeze its output")
    await user.until(lambda: user.document.draft.tasks[0].frozen == "Done: A")
    assert await tasks_run_by(user.from_menu("Run", "Run all")) == "BC"


async def test_a_direct_run_offers_a_plan_and_a_follow_up_sees_its_result(open_window, server):
    server.script = lambda call: json.dumps(CHAIN) if call.role == "plan" else "Forty-two."
    user = await open_window()
    user.type_goal("Name a number")
    await user.press("Return")
    await user.ending()
    await user.until(lambda: user.button("Plan this instead"))
    for goal, is_removed in (("Double it", False), ("Name a colour", True)):
        user.type_goal(goal)
        assert user.tab.page.top_bar.follows.isVisible()
        if is_removed:
            await user.click("Follow-up  ×")
        await user.press("Ctrl+Return")
        await user.sees(**{goal: "Completed"})
        await user.ending()
        assert ("Forty-two." in server.calls[-1].prompt) is not is_removed
    await user.click("Plan this instead")
    await user.until(lambda: user.document.run is None and len(user.document.tasks) == 3)


async def test_inputs_are_asked_at_run_and_do_not_trouble_a_later_goal(open_window, server):
    user = await open_window(
        [{"title": "A", "description": "On {{topic}}."}], inputs={"topic": "owls"}
    )
    await user.click("Run")
    await user.answer("Inputs", "Run")
    await user.ending()
    assert "On owls." in server.calls[0].prompt
    user.type_goal("Name a number")
    await user.click("Run new goal")
    await user.sees(**{"Name a number": "Completed"})


async def test_the_choice_between_a_plan_and_one_agent_can_be_forced(open_window, server):
    user = await open_window()
    user.type_goal("Build a house")
    await user.from_menu("Run", "Give the goal to one agent")
    await user.ending()
    assert [call.role for call in server.calls] == ["work"]


def drop(data, widget):
    point, copy = QPointF(widget.rect().center()), Qt.DropAction.CopyAction
    QApplication.sendEvent(widget, QDragEnterEvent(point, copy, data, LEFT, NONE))
    QApplication.sendEvent(widget, QDropEvent(point, copy, data, LEFT, NONE))


async def test_a_file_dropped_on_the_goal_is_given_to_the_run(open_window, server, tmp_path):
    (notes := tmp_path / "notes.md").write_text("The launch is in May.")
    user = await open_window()
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(notes)])
    drop(data, user.goal.viewport())
    assert user.button("notes.md  ×")
    user.type_goal("Summarise this")
    await user.click("Run")
    await user.ending()
    assert "The launch is in May." in server.calls[0].prompt


async def test_a_plan_dropped_during_a_run_opens_in_a_tab_of_its_own(open_window, server, tmp_path):
    (other := tmp_path / "other.json").write_text('[{"title": "Other"}]')
    server.script = lambda call: Say("On and on", endless=True)
    user = await open_window(CHAIN)
    await user.click("Run")
    await user.sees(A="Running")
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(other)])
    drop(data, user.frame)
    await user.until(lambda: list(user.states) == ["Other"] and user.button("Run"))
    assert user.frame.windowTitle() == "other — WinDAG" and user.controller.latest is None
    assert [run.status for run in history.runs()] == ["running"]


async def test_the_sidebar_adds_tasks_by_click_and_by_drag(open_window):
    user = await open_window()
    await user.press("F6")
    sidebar = user.tab.sidebar
    user.click_row(sidebar, said(sidebar).index("Gate"))
    await user.until(user.canvas.title_field.isVisible)
    user.type(user.canvas.title_field, "Sign off")
    await user.press("Return")
    data = dragged(sidebar.items[said(sidebar).index("Phase")])
    user.canvas.centerOn(4000, 4000)
    drop(data, user.canvas.viewport())
    await user.press("Return")
    assert [task.type for task in user.document.draft.tasks] == ["gate", "phase"]


@pytest.mark.parametrize("choice", ["Accept", "Discard"])
async def test_a_sentence_proposes_a_change(open_window, server, choice):
    server.script = lambda call: json.dumps([{"title": "Audit", "dependsOn": ["C"]}])
    user = await open_window(CHAIN)
    await user.press("Ctrl+J")
    dialog = await user.dialog("Change the plan")
    user.type(dialog.findChild(QLineEdit), "End with an audit")
    await user.click("Propose", dialog)
    await user.until(lambda: "Audit" in user.states)
    assert "1 new" in user.notices and len(user.document.tasks) == 3
    await user.click(choice)
    assert len(user.document.tasks) == len(user.states) == (4 if choice == "Accept" else 3)
    assert user.canvas.editor.can_edit


async def test_a_task_is_split_on_request(open_window, server):
    server.script = lambda call: json.dumps([{"title": "One"}, {"title": "Two"}])
    user = await open_window(CHAIN)
    await user.from_card_menu("B", "Split into smaller tasks")
    await user.click("Accept")
    assert [task.title for task in user.document.draft.tasks[1].tasks] == ["One", "Two"]


@pytest.mark.parametrize(
    ("trouble", "words"),
    [("key", "needs a key"), ("endpoint", "127.0.0.1"), ("refused", "Scripted failure")],
)
async def test_trouble_with_the_model_is_one_message_and_loses_nothing(
    open_window, server, trouble, words
):
    server.script = lambda call: Fail(401)
    options = {
        "key": {"model": "anthropic/claude-haiku-4-5", "base_url": None},
        "endpoint": {"base_url": unused_url()},
    }
    user = await open_window(CHAIN, **options.get(trouble, {}))
    draft = user.document.draft
    user.type_goal("Build a house")
    await user.click("Plan")
    await user.until(lambda: words in user.notices and not user.controller.activity)
    assert len(user.tab.notices.showing) == 1 and not user.dialogs()
    assert user.document.plan is draft and user.goal.text() == "Build a house"


async def test_a_plan_with_a_problem_does_not_run_and_its_card_is_selected(open_window, server):
    user = await open_window(CHAIN)
    user.document.edit("Type", lambda p: edits.update(p, user.id_of("B"), type="command"))
    await user.click("Run")
    await user.until(lambda: "cannot run" in user.notices)
    assert user.document.selected.title == "B" and not server.calls
    user.document.undo()
    assert not user.notices


async def test_an_endpoint_from_a_file_gets_nothing_until_it_is_accepted(open_window, server):
    agent = {"name": "far", "model": "openai/scripted", "baseURL": server.url}
    user = await open_window({"agents": [agent], "tasks": CHAIN[:1]}, model=None, base_url=None)
    await user.click("Run")
    await user.answer("Accept this endpoint", "Cancel")
    await user.until(lambda: not user.dialogs())
    assert not server.calls and not history.runs()
    await user.click("Run")
    await user.answer("Accept this endpoint", "Accept")
    await user.ending()
    assert ModelSettings.load().accepts(server.url)


async def test_running_without_a_model_asks_for_one(open_window):
    user = await open_window(model=None, base_url=None)
    user.type_goal("Name a number")
    await user.click("Run")
    (await user.dialog("Choose a model")).reject()
    await user.until(lambda: not user.dialogs())
    assert not history.runs()


@pytest.mark.parametrize("way", ["Raise it…", "Resume"])
async def test_a_spent_budget_pauses_and_offers_more(open_window, server, way):
    user = await open_window(CHAIN, token_budget=20)
    await user.click("Run")
    await user.ending("Paused")
    assert len(server.calls) == 2 and not user.dialogs()  # No key that is being typed can raise it.
    await user.click(way)
    dialog = await user.dialog("Raise the budget")
    assert dialog.focusWidget().lineEdit().selectedText() == "50"
    await user.click("Go on", dialog)
    await user.ending()
    assert len(server.calls) == 3 and "45 of 50 tokens" in user.tab.status.spend.text()


async def test_another_workspace_says_who_sees_it_and_home_needs_confirming(
    open_window, tmp_path, monkeypatch
):
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path)
    (project := tmp_path / "project").mkdir()
    user = await open_window(model="anthropic/claude-haiku-4-5", base_url=None, allow="web")
    assert await user.tab.setup.granted() == {"write", "web"}
    await user.tab.choosers.use_workspace(project)
    assert "sent to Anthropic" in user.notices and not await user.tab.setup.granted()
    choosing = asyncio.create_task(user.tab.choosers.use_workspace(tmp_path))
    await user.answer("so wide a folder", "Cancel")
    await choosing
    assert user.tab.setup.workspace == project.resolve()


async def test_the_embedded_models_download_shows_its_progress(open_window):
    user = await open_window()
    user.controller.feed.preparing(Progress("Downloading", 250_000_000, 1_000_000_000))
    await user.until(lambda: user.tab.status.progress.text() == "Downloading · 250 of 1,000 MB")
    assert user.tab.status.bar.value() == 250


async def test_closing_asks_about_unsaved_edits(open_window):
    user = await open_window(CHAIN)
    user.document.edit("Delete", lambda plan: edits.remove(plan, [user.id_of("C")]))
    user.frame.close()
    await user.answer("Save the changes", "Cancel")
    await user.until(lambda: not user.dialogs())
    assert user.frame.isVisible()
    user.frame.resize(780, 600)
    size = user.frame.size()
    user.frame.close()
    await user.answer("Save the changes", "Don't save")
    await user.until(user.frame.dismissed.is_set)
    assert (await open_window()).frame.height() == size.height()


async def test_every_control_has_a_name_and_no_label_takes_markup(open_window, server):
    title = "<img src=x> <b>A</b> & B"
    server.script = lambda call: f"TASK_FAILED: {title}"
    user = await open_window([{"title": title, "writes": ["<i>.md"]}])
    await user.click("Run")
    await user.ending("Failed")
    user.click_card(title)
    await user.panel("Task")
    for widget in user.frame.findChildren(QWidget):
        if isinstance(widget, QLabel) and "<" in widget.text():
            assert widget.textFormat() is Qt.TextFormat.PlainText
        assert "<img" not in widget.toolTip()
        is_stop = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy()
        if widget.isVisible() and is_stop:
            words = widget.text() if isinstance(widget, QAbstractButton) else ""
            assert words or widget.accessibleName(), widget
