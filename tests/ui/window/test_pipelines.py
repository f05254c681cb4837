"""A pipeline over a table, drawn and reviewed in the whole window."""

import csv
import json

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from tests.ui.forms.person import pick
from tests.ui.window.user import LEFT, NONE
from windag_desktop.plan.conditions import Condition
from windag_desktop.plan.formats.files import load_plan
from windag_desktop.plan.model import Source
from windag_desktop.ui.views.welcome import SAMPLES

pytestmark = pytest.mark.asyncio(loop_scope="module")

TRIAGE = SAMPLES.parent / "examples" / "triage.yaml"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "desk").mkdir()
    (folder / "tickets.csv").write_bytes((SAMPLES / "tickets.csv").read_bytes())
    return folder


def drop(user, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path)])
    user.frame.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, NONE))


def drag(user, start, end):
    view = user.canvas.viewport()
    start, end = map(user.canvas.mapFromScene, (start, end))
    QTest.mousePress(view, LEFT, NONE, start)
    for point in (start + end) / 2, end:
        QTest.mouseMove(view, point)
    QTest.mouseRelease(view, LEFT, NONE, end)


def card(user, title):
    user.canvas.picture.settle()
    return user.canvas.picture.diagram.cards[user.id_of(title)]


def field(user, name):
    return user.views.task.inspector.task.form.rows[name].editor.widget


async def test_a_dropped_table_is_a_map_that_takes_cards_and_offers_its_columns(
    open_window, folder
):
    user = await open_window([{"title": "Classify"}], workspace=folder)
    drop(user, folder / "tickets.csv")
    await user.until(lambda: len(user.document.tasks) == 2)
    step, holder = card(user, "Classify"), card(user, "Each row of tickets.csv")
    drag(user, step.rect.center(), holder.rect.center())
    (parent,) = user.document.plan.tasks
    assert (parent.over, parent.steps[0].title) == (Source(rows="tickets.csv"), "Classify")

    user.click_card("Classify")
    await user.until(lambda: "item.text" in user.views.task.inspector.task.names())
    user.type(description := field(user, "description"), "Sort {{te")
    QTest.keyClick(description, Qt.Key.Key_Return)
    user.type(field(user, "output_schema"), "kind: bug | spam")
    (step,) = user.document.plan.tasks[0].steps
    assert step.description == "Sort {{item.text}}"
    assert step.output_schema["properties"] == {"kind": {"enum": ["bug", "spam"]}}


async def test_a_table_from_elsewhere_does_not_change_the_workspace_unasked(open_window, folder):
    user = await open_window()
    drop(user, folder / "tickets.csv")
    await user.until(lambda: "outside the workspace" in user.notices)
    assert not user.document.tasks
    await user.click("Use desk as the workspace")
    await user.until(lambda: user.document.tasks)
    assert user.tab.setup.workspace == folder


async def test_a_condition_is_made_in_a_form_and_goes_with_its_wire(open_window):
    user = await open_window([{"title": "Classify"}, {"title": "Reply"}])
    user.click_card("Reply")
    await user.click("Add a condition")
    boxes = {box.accessibleName(): box for box in field(user, "when").findChildren(QLineEdit)}
    user.type(boxes["Field"], "kind")
    user.type(boxes["Value"], "bug | 007")
    reply = user.document.tasks["reply"]
    assert reply.when == (Condition(task="classify", field="kind", is_=("bug", "007")),)
    assert reply.depends_on == ("classify",)
    user.canvas.editor.rewire(("classify", "reply"), None)
    assert user.document.tasks["reply"].when == ()


async def test_a_wire_drawn_backwards_makes_a_loop(open_window, server):
    user = await open_window([{"title": "Draft"}, {"title": "Review", "dependsOn": "Draft"}])
    drag(user, card(user, "Review").outlet, card(user, "Draft").rect.center())
    assert user.face("Loop").why == "repeats until ok is true"
    said = iter(["one", '{"ok": false}', "two", '{"ok": true}'])
    server.script = lambda call: next(said)
    await user.click("Run")
    await user.ending()
    assert user.controller.state.root.result.output == "two"


async def test_a_used_plan_is_shown_in_place_and_changed_only_in_its_file(open_window, tmp_path):
    (tmp_path / "inner.json").write_text('[{"title": "Inner"}]')
    user = await open_window([{"title": "Outer"}])
    user.canvas.editor.update("Type", "outer", {"type": "group"})
    user.click_card("Outer")
    field(user, "use").setText(str(tmp_path / "inner.json"))
    assert user.face("Outer").why == "uses inner.json"
    assert not user.canvas.editor.rename(card(user, "Inner").id, "Lost")
    assert "Change them there" in user.notices


def clerk(call):
    if call.task == "Classify":
        return json.dumps({"kind": "spam" if "watches" in call.prompt else "bug"})
    return '{"ok": true}' if call.task == "Review" else "We are on it."


async def test_rows_are_tried_then_decided_in_the_table_and_saved(open_window, server, folder):
    server.script = clerk
    user = await open_window(workspace=folder, allow="write")
    plan = load_plan(TRIAGE)
    user.document.open(plan.replace(tasks=(plan.tasks[0].replace(save_as="out.csv"),)))
    table = user.views.table

    async def decide_all(count):
        await user.until(lambda: len(user.controller.state.requests) == count)
        await user.until(lambda: table.body.isVisible() and not table._outdated)
        assert user.frame.waiting.text() == f"{count} waiting for you"
        table.view.setFocus()
        await user.press("Ctrl+A")
        await user.click(f"Approve {count}")
        await user.ending()

    await user.from_menu("Run", "Try on three rows")
    await user.until(lambda: user.controller.state)
    await decide_all(2)
    assert (user.face("Classify").progress, user.states["Approve"]) == (
        (3, 0, 3),
        "Completed · 1 skipped",
    )
    assert not user.dialogs() and not (folder / "out.csv").exists()

    server.calls.clear()
    await user.click("Run changed")
    await user.until(lambda: len(server.calls) == 6 and len(user.controller.state.requests) == 2)
    await user.panel("Table")
    user.type(table.filter, "invoice")
    await user.until(lambda: [item.index for item in table.model.items] == [4])
    await user.until(lambda: not table._outdated)
    cell = table.view.visualRect(table.model.index(0, 0)).center()
    QTest.mouseClick(table.view.viewport(), LEFT, NONE, cell)
    await user.click("Reject 1")
    await user.click("Export…")
    await pick(some := folder / "some.csv")
    await user.until(some.exists)
    assert [row["ticket"] for row in csv.DictReader(some.read_text("utf-8-sig").splitlines())] == [
        "1005"
    ]
    table.filter.clear()
    await decide_all(1)
    rows = csv.DictReader((folder / "out.csv").read_text("utf-8-sig").splitlines())
    assert [bool(row["Approve"]) for row in rows] == [True, False, True, True, False]
