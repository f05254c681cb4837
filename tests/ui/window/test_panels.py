import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QPlainTextEdit

from tests.journal.released import restore_paused_run
from tests.scripted import Say
from tests.ui.window.runs import started, using
from tests.ui.window.user import said
from windag_desktop.api import run_plan
from windag_desktop.plan.formats.files import load_plan
from windag_desktop.runtime import history
from windag_desktop.runtime.options import own_workspace

pytestmark = pytest.mark.asyncio(loop_scope="module")

PAIR = [{"title": "A"}, {"title": "B", "dependsOn": "A"}]


def listed(user):
    return [entry.run.status for entry in user.tab.sidebar.items if entry.run]


def writing(call):
    return using("file_write", path=f"{call.task}.md", content=f"By {call.task}\n")(call)


async def finished(open_window, plan, word="Completed", **options):
    user = await started(open_window, plan, **options)
    await user.ending(word)
    return user


async def save_as(user, path):
    dialog = await user.until(lambda: user.frame.findChild(QFileDialog))
    dialog.findChild(QLineEdit).setText(str(path))
    dialog.accept()
    await user.until(path.exists)


async def test_an_attempt_shows_its_prompt_its_tool_calls_and_its_stream(open_window, server):
    go = threading.Event()
    server.script = lambda c: writing(c) if len(server.calls) == 1 else Say("Nearly there", hold=go)
    user = await started(open_window, [{"title": "A", "description": "Write the page."}])
    await user.sees(A="Running")
    user.click_card("A")
    panel = await user.panel("Task")
    await user.until(lambda: panel.output.text == "Nearly there")
    reader = await user.read("A")

    def conversation():
        return list(map(str, reader.conversation.turns))

    assert conversation() == ["Prompt", "Wrote A.md: +1", "Nearly there"]
    for message in server.calls[0].messages:
        assert message["content"].strip() in reader.conversation.turns[0].text
    user.type(reader.message, "Mention the price")
    await user.press("Return")
    await user.until(lambda: conversation()[-1] == "Mention the price: queued")
    go.set()
    await user.ending()
    await user.until(lambda: "Mention the price: delivered" in conversation())
    assert "Mention the price" in server.calls[-1].prompt and reader.isVisible()
    await user.press("Escape")
    assert user.canvas.hasFocus()


async def test_a_task_is_cancelled_retried_and_skipped_from_its_card(open_window, server):
    server.script = lambda call: Say("On", endless=True) if call.task == "A" else "Done."
    user = await started(open_window, PAIR)
    await user.until(lambda: server.calls)
    await user.sees(A="Running")
    await user.from_card_menu("A", "Cancel")
    await user.ending("Failed")
    await user.from_card_menu("A", "Retry")
    await user.until(lambda: len(server.calls) == 2)
    await user.from_card_menu("A", "Skip")
    await user.ending()
    assert user.states == {"A": "Skipped", "B": "Completed"}


async def test_a_corrected_output_is_built_on(open_window, server):
    user = await finished(open_window, PAIR)
    await user.from_card_menu("A", "Correct its output…")
    dialog = await user.dialog("Correct")
    user.type(dialog.findChild(QPlainTextEdit), "The right figure is 7.")
    await user.click("Go on from this", dialog)
    await user.until(lambda: len(server.calls) == 3)
    await user.ending()
    assert server.calls[2].task == "B" and "The right figure is 7." in server.calls[2].prompt


async def test_a_map_goes_on_without_its_failed_items(open_window, server):
    server.script = lambda call: "TASK_FAILED: rotten" if "pear" in call.prompt else "Ripe."
    plan = [{"title": "Taste", "description": "Taste {{item}}.", "over": ["apple", "pear"]}]
    user = await finished(open_window, plan, "Failed")
    await user.from_card_menu("Taste", "Go on without the failed items")
    await user.ending()
    assert (await user.panel("Result")).answer.text == '["Ripe.", null]'


async def test_a_fork_has_the_files_of_its_moment(open_window, server):
    server.script = writing
    user = await finished(open_window, PAIR)
    await user.from_card_menu("B", "Fork the run from here…")
    await user.answer("Fork", "Fork")
    await user.ending("Paused")
    assert [path.name for path in own_workspace().iterdir()] == ["A.md"]
    await user.until(lambda: listed(user) == ["paused", "completed"])
    await user.click("Resume")
    await user.ending()
    assert len(history.runs()) == 2 and [call.task for call in server.calls[4:]] == ["B", "B"]


@pytest.mark.parametrize("name", ["Memory", "Confidence", "Timeline", "Spend"])
async def test_selecting_a_row_selects_its_card_and_the_reverse(open_window, name):
    user = await finished(open_window, PAIR)
    panel = await user.panel(name)
    rows = getattr(panel, {"Timeline": "lanes", "Spend": "tasks"}.get(name, "rows"))
    user.click_row(rows, 1)
    assert user.document.selected.title == "B"
    user.click_card("A")
    await user.until(lambda: rows.current is rows.items[0])


async def test_evidence_is_shown_apart_from_a_tasks_own_rating(open_window, server):
    server.script = lambda c: "Accepted." if c.task == "B" else "Sure.\nCONFIDENCE: HIGH"
    user = await finished(open_window, [{"title": "A"}, {"title": "B", "verify": True}])
    assert said((await user.panel("Confidence")).rows) == [
        "A\nNo evidence, only its own word\nHIGH",
        "B\nChecked: a judge accepted it\nunrated",
    ]
    receipt = said((await user.panel("Result")).receipt)
    assert {"1 task passed a judge", "Not checked: A", "Changed\n0 files"} <= {*receipt}


async def test_conflicts_can_be_swapped_and_lifted(open_window, server):
    server.script = writing
    user = await open_window([{"title": title, "writes": ["A.md"]} for title in "AB"])
    panel = await user.panel("Conflicts")
    await user.click("Swap order")
    await user.until(lambda: panel.explanation.text().startswith("“B” and “A”"))
    await user.click("Run together")
    await user.until(lambda: not panel.swap.isVisible())
    await user.click("Run")
    await user.ending()
    await user.panel("Conflicts")
    expected = ["B.md\nB\nnot predicted", "A.md\nB\nnot written", "A.md\nA\nwritten"]
    await user.until(lambda: said(panel.files) == expected)


async def test_changes_say_who_wrote_what_and_can_be_undone_and_redone(open_window, server):
    server.script = writing
    user = await finished(open_window, PAIR)
    panel = await user.panel("Changes")

    async def files_become(*names):
        await user.until(lambda: {path.name for path in own_workspace().iterdir()} == set(names))

    await user.until(lambda: said(panel.files) == ["A.md\n+1", "B.md\n+1"])
    user.click_row(panel.files, 1)
    await user.until(lambda: panel.by.text() == "by B")
    assert user.document.selected.title == "B" and panel.diff.rows[-1].text == "By B"
    await user.from_card_menu("A", "Undo its changes to files…")
    dialog = await user.dialog("Undo the changes to 1 file")
    assert dialog.text.startswith("“B” built on this") and "is not undone" in dialog.text
    await user.click("Undo", dialog)
    await files_become("B.md")
    await user.sees(A="Undone", B="Completed")
    await user.panel("Changes")
    await user.until(lambda: len(panel.diffs) == 1)
    await user.click("Redo")
    await files_become("A.md", "B.md")
    await user.until(lambda: len(panel.diffs) == 2)
    await user.click("Undo all")
    await user.answer("Undo the changes to 2 files", "Undo")
    await files_become()


async def test_the_result_loads_no_image_and_keeps_html_as_text(open_window, server, tmp_path):
    QImage(8, 8, QImage.Format.Format_RGB32).save(str(picture := tmp_path / "p.png"))
    text = f'**Bold** ![a]({picture}) ![b]({server.url}/p.png) <img src="{picture}"><b>raw</b>'
    server.script = lambda call: text
    user = await finished(open_window, [{"title": "A", "skill": "juggling"}])
    panel = await user.panel("Result")
    assert "<img" not in panel.answer.rich.toHtml()
    assert panel.answer.rich.toPlainText().startswith("Bold ")
    assert "<b>raw</b>" in panel.answer.rich.toPlainText()
    assert "juggling" in panel.warnings.words.text
    await user.click("Copy")
    assert QApplication.clipboard().text() == text
    await user.click("Save as…")
    await save_as(user, saved := tmp_path / "result.md")
    assert saved.read_text() == text


async def test_a_huge_output_is_laid_out_as_it_is_read_and_copied_whole(open_window):
    text = "A line of the output.\n" * 250_000
    user = await finished(open_window, [{"title": "A", "frozen": text}])
    view = (await user.panel("Result")).answer.plain
    assert (first := view.blockCount()) < 2000
    view.verticalScrollBar().setValue(view.verticalScrollBar().maximum())
    assert first < view.blockCount() < 4000
    view.selectAll()
    assert view.createMimeDataFromSelection().text() == text


async def test_scrubbing_shows_earlier_moments_and_calls_no_model(open_window, server):
    server.script = lambda call: Say("One two three", chunk_delay=0.02)
    user = await finished(open_window, PAIR)
    panel = await user.panel("Timeline")
    assert all(row.endswith("On the critical path") for row in said(panel.lanes))
    QTest.keyClick(panel.slider, Qt.Key.Key_Home)
    await user.sees(A="Running", B="Pending")
    QTest.keyClick(panel.slider, Qt.Key.Key_End)
    await user.sees(A="Completed", B="Completed")
    assert len(server.calls) == 2


async def test_runs_from_elsewhere_are_found_opened_exported_and_deleted(open_window, tmp_path):
    async def worker(task, inputs):
        return f"All about {task.title}"

    for title in ("Otters", "Herons"):
        await run_plan([{"title": title}], worker=worker, workspace=tmp_path)
    user = await open_window(PAIR)
    draft, sidebar = user.document.draft, user.tab.sidebar
    rows = await user.until(lambda: [n for n, e in enumerate(sidebar.items) if e.run])
    user.click_row(sidebar, rows[0])
    await user.sees(Herons="Completed")
    await user.press("Ctrl+Shift+H")
    dialog = await user.dialog("Runs")
    user.type(dialog.search, "about otters")
    await user.until(lambda: [run.title for run in dialog.rows.items] == ["Otters"])
    await user.click("Open", dialog)
    await user.sees(Otters="Completed")
    await user.from_menu("Run", "Export the run as a report…")
    await save_as(user, page := tmp_path / "report.html")
    assert "All about Otters" in page.read_text()
    await user.from_menu("Run", "Pin the run…")
    await save_as(user, pinned := tmp_path / "pinned.json")
    assert load_plan(pinned).tasks[0].title == "Otters"
    await user.from_menu("Run", "All runs…")
    dialog = await user.dialog("Runs")
    await user.until(lambda: len(dialog.rows.items) == 2)
    user.click_row(dialog.rows, 1)
    await user.click("Delete…", dialog)
    await user.answer("Delete this run", "Delete")
    await user.until(lambda: [run.title for run in dialog.rows.items] == ["Herons"])
    assert user.window.tabs[0].document.plan is draft and len(user.window.tabs) == 2


async def test_a_save_that_the_last_release_discarded_can_be_restored(open_window, tmp_path):
    restore_paused_run(work := tmp_path / "work")
    user = await open_window(workspace=work)
    await user.tab.controller.open(history.find("last", work).id)
    notes = work / "draft.md"
    panel = await user.panel("Changes")
    await user.until(panel.restore.isVisible)
    await user.click("Restore discarded changes")
    await user.answer("Restore", "Restore")
    await user.until(panel.restore.isHidden)
    assert notes.read_text() == "Mine\n"
