import asyncio

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit, QScrollArea

from tests.ui.forms.person import (
    Key,
    click,
    click_row,
    complaint,
    field,
    fill,
    key,
    press,
    select,
    shown,
    until,
    write,
)
from windag_desktop.engine import events as ev
from windag_desktop.engine import live_edits
from windag_desktop.engine.machine import Machine
from windag_desktop.engine.state import RunState
from windag_desktop.plan.formats.files import dump_plan, parse_plan, parse_text
from windag_desktop.plan.model import Settings, Source, Task
from windag_desktop.runtime.agent_matcher import AgentMatcher
from windag_desktop.ui.dialogs.servers import PlanServersDialog
from windag_desktop.ui.document import Document
from windag_desktop.ui.panels.inspector import Inspector

PLAN = {
    "agents": [{"name": "writer"}, {"name": "coder"}],
    "tasks": [
        {"title": "Research"},
        {
            "title": "Write",
            "description": "Write it",
            "dependsOn": "Research",
            "assignee": "writer",
        },
        {"title": "Draw"},
        {"title": "Both", "tasks": [{"title": "Inner"}]},
    ],
}


@pytest.fixture
async def document(qapp):
    return Document(parse_plan(PLAN))


@pytest.fixture
async def inspector(show, document):
    return await show(Inspector(document), 340, 560)


@pytest.fixture
def form(inspector, document):
    document.select(["write"])
    return inspector.task.form


def applying(form):
    return {name for name, row in form.rows.items() if not row.isHidden()}


async def test_every_field_of_a_task_and_of_the_settings_has_an_editor(inspector):
    rows = inspector.task.form.rows.keys()
    assert (
        Task.model_fields.keys() - rows == {"id", "tasks", "repeat"} and {"until", "rounds"} <= rows
    )
    assert Settings.model_fields.keys() == inspector.plan.settings.rows.keys()


async def test_what_is_entered_reaches_the_task_survives_saving_and_undoes(form, document):
    start = document.plan
    select(field(form, "assignee"), "coder")
    fill(form, title="Code", skill="auto", produces="a.md\nb c.md", check="make", writes="src/**")
    fill(form, output_schema='{"type": "array"}', model="local", max_retries="2")
    fill(form, timeout_seconds="1.5", estimate_seconds="30")
    for name in ("verify", "singleton", "breakpoint", "freeze"):
        click(field(form, name))
    fill(form, criteria="No errors", frozen="Done")
    select(field(form, "tier"), "Fast")
    select(field(form, "memory_scope"), "Every")
    assert document.tasks["write"] == Task(
        id="write",
        title="Code",
        description="Write it",
        dependsOn="research",
        assignee="coder",
        skill="auto",
        produces=("a.md", "b c.md"),
        check="make",
        writes="src/**",
        outputSchema={"type": "array"},
        model="local",
        tier="fast",
        maxRetries=2,
        timeoutSeconds=1.5,
        estimateSeconds=30,
        verify="No errors",
        singleton=True,
        breakpoint=True,
        frozen="Done",
        memoryScope="all",
    )
    assert parse_text(dump_plan(document.plan)) == document.plan
    while document.modified:
        document.undo()
    assert document.plan == start
    assert field(form, "title").text() == "Write"


async def test_typing_in_the_middle_is_one_undo_step_and_the_cursor_stays(form, document):
    title = field(form, "title")
    title.setFocus()
    title.setCursorPosition(0)
    QTest.keyClicks(title, " Now  ")
    assert (title.text(), title.cursorPosition(), title.hasFocus()) == (" Now  Write", 6, True)
    document.apply("Elsewhere", document.plan.replace(goal="Another"))
    assert (title.text(), title.cursorPosition()) == (" Now  Write", 6)
    assert document.tasks["write"].title == "Now  Write"
    assert document.undo_stack.count() == 2


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("title", "draw", "Another task is called"),
        ("title", "", "This is needed."),
        ("max_retries", "x", "This should be a whole number."),
        ("timeout_seconds", "0", "This should be greater than 0."),
        ("output_schema", '{"type"', "not JSON"),
        ("output_schema", "[1]", "This should be"),
    ],
)
async def test_a_refused_value_is_explained_and_left_to_be_finished(form, name, text, said):
    write(field(form, name), text)
    assert said in complaint(form, name)
    assert field(form, name).text() == text


async def test_a_type_shows_only_its_fields_and_changing_back_loses_nothing(
    form, inspector, document
):
    before = document.tasks["write"]
    select(field(form, "type"), "Gate")
    assert applying(form) == {"title", "description", "type", "depends_on", "when"}
    assert document.tasks["write"].assignee is None
    select(field(form, "type"), "Command")
    assert "needs a command" in inspector.problems.text()
    fill(form, command="make")
    assert not inspector.problems.isVisible()
    select(field(form, "type"), "Task")
    assert document.tasks["write"] == before


async def test_a_full_group_keeps_its_type_and_says_why(form, document):
    document.select(["both"])
    select(field(form, "logic"), "Try")
    select(field(form, "type"), "Gate")
    assert "Ungroup" in complaint(form, "type")
    assert field(form, "type").currentText() == "Group"
    assert document.tasks["both"].logic == "or"


async def test_a_value_of_another_type_is_shown_until_it_is_removed(form, inspector, document):
    document.open(parse_plan([{"title": "Odd", "type": "gate", "command": "ls"}]))
    document.select(["odd"])
    assert inspector.problems.isVisible()
    fill(form, command="")
    assert not inspector.problems.isVisible()


async def test_dependencies_are_edited_by_keyboard_and_a_cycle_is_refused(form, document):
    picks = field(form, "depends_on")
    write(picks.adder, "dra")
    key(picks.adder, Key.Key_Return)
    assert document.tasks["write"].depends_on == ("research", "draw")
    picks.chosen.setFocus()
    key(picks.chosen, Key.Key_Home)
    key(picks.chosen, Key.Key_Delete)
    assert document.tasks["write"].depends_on == ("draw",)
    document.select(["draw"])
    write(picks.adder, "Write")
    key(picks.adder, Key.Key_Return)
    assert "cycle" in complaint(form, "depends_on")
    assert picks.keys == document.tasks["draw"].depends_on == ()


async def test_dependencies_are_picked_from_the_siblings_and_unticked_by_mouse(form, document):
    picks = field(form, "depends_on")
    key(picks.adder, Key.Key_Down)
    popup = picks.adder.suggestions.popup()
    assert [popup.model().index(row, 0).data() for row in range(popup.model().rowCount())] == [
        "Draw",
        "Both",
    ]
    at = popup.visualRect(popup.model().index(1, 0)).center()
    QTest.mouseClick(popup.viewport(), Qt.MouseButton.LeftButton, pos=at)
    assert document.tasks["write"].depends_on == ("research", "both")
    click_row(picks.chosen, 0, x=18)
    await until(lambda: document.tasks["write"].depends_on == ("both",))


async def test_a_skill_is_suggested_while_typing(form, inspector, document):
    inspector.set_skills(["translator", "tester"])
    write(skill := field(form, "skill"), "lat")
    key(skill.suggestions.popup(), Key.Key_Down)
    key(skill.suggestions.popup(), Key.Key_Return)
    assert document.tasks["write"].skill == "translator"


async def test_a_maps_items_come_from_a_list_files_or_a_task(form, document):
    select(field(form, "type"), "Map")
    over = field(form, "over")

    def part():
        return next(
            w
            for w in over.children()
            if w.isWidgetType() and w.isVisible() and w.accessibleName().startswith("Items")
        )

    write(part(), "one\n2")
    assert document.tasks["write"].over == ("one", "2")
    write(part(), '[{"a": 1}, 2]')
    assert document.tasks["write"].over == ({"a": 1}, 2)
    select(over.findChild(QComboBox), "Files")
    write(part(), "*.pdf")
    assert document.tasks["write"].over == Source(files="*.pdf")
    select(over.findChild(QComboBox), "A task")
    select(part(), "Draw")
    assert document.tasks["write"].depends_on == ("research", "draw")
    click_row(field(form, "depends_on").chosen, 1, x=18)
    await until(lambda: document.tasks["write"].over is None)
    assert document.tasks["write"].depends_on == ("research",)


async def test_scrolling_over_a_menu_does_not_change_it(form, document):
    buttons, keys, phase = (
        Qt.MouseButton.NoButton,
        Qt.KeyboardModifier.NoModifier,
        Qt.ScrollPhase.NoScrollPhase,
    )
    wheel = QWheelEvent(
        QPointF(5, 5), QPointF(5, 5), QPoint(), QPoint(0, -120), buttons, keys, phase, False
    )
    QApplication.sendEvent(field(form, "type"), wheel)
    assert not document.modified


async def test_with_nothing_selected_it_edits_the_plan(inspector, document):
    page = inspector.plan
    fill(page.goal, goal="Explain {{topic}} now")
    assert field(page.goal, "goal").hasFocus()
    key(field(page.goal, "goal"), Key.Key_Tab)
    QTest.keyClicks(QApplication.focusWidget(), "tides")
    fill(page.settings, cost_budget="2.5", max_depth="99")
    assert "16" in complaint(page.settings, "max_depth")
    fill(page.settings, max_depth="")
    assert (document.plan.goal, document.plan.inputs) == (
        "Explain {{topic}} now",
        {"topic": "tides"},
    )
    assert document.plan.settings == Settings(cost_budget=2.5)
    fill(page.goal, goal="Explain")
    fill(page.inputs, topic="")
    assert document.plan.inputs == {}
    assert document.plan.goal == "Explain"


async def test_the_plans_servers_are_edited_from_it(inspector, document):
    click(inspector.plan.edit_servers)
    dialog = await until(lambda: shown(PlanServersDialog))
    press(dialog, "Add")
    fill(dialog.roster.form, name="db", program=r"C:\bin\db.exe 'my file'")
    click(dialog.yes)
    await until(lambda: document.plan.mcp_servers)
    server = document.plan.mcp_servers["db"]
    assert (server.command, server.args) == (r"C:\bin\db.exe", ("my file",))


async def test_in_a_live_run_only_unstarted_tasks_change_and_only_on_apply(
    form, inspector, document
):
    state = RunState()
    machine = Machine(state, AgentMatcher(document.plan.agents, document.plan.tasks))
    machine.handle(ev.RunStarted(document.plan), 0.0)

    def commit(before, after):
        for edit in live_edits.edits(state, before, after):
            machine.handle(ev.Edited(edit), 1.0)

    document.show_run(state, commit)
    document.select(["research"])
    fill(form, title="Late")
    assert field(form, "title").text() == "Research"
    assert "Running" in inspector.task.note.text()
    document.select(["write"])
    fill(form, description="Write less")
    document.select(["research"])
    document.select(["write"])
    assert state.nodes["write"].task.description == "Write it"
    click(inspector.task.apply)
    assert state.nodes["write"].task.description == "Write less"
    assert not inspector.task.apply.isVisible()
    document.show_run(state)
    assert field(form, "title").isReadOnly()


async def test_it_fits_its_panel_whatever_the_text_and_tab_goes_down_it(form, inspector, document):
    long = "<b>" + "W" * 400
    document.open(
        parse_plan(
            {
                "agents": [{"name": long}],
                "tasks": [
                    {"id": "a", "title": long},
                    {
                        "id": "b",
                        "title": "B",
                        "dependsOn": ["a", long + "?"],
                        "assignee": long,
                        "over": ["x"],
                    },
                ],
            }
        )
    )
    document.select(["b"])
    for name in form.rows:
        if name in applying(form):
            field(form, name)
    await asyncio.sleep(0.05)
    content = inspector.findChild(QScrollArea).widget()
    assert inspector.width() == 340
    assert content.layout().minimumSize().width() <= content.width()
    assert inspector.problems.textFormat() is Qt.TextFormat.PlainText
    stops = [form.findChild(QLineEdit, "title")]
    stops[0].setFocus()
    while key(stops[-1], Key.Key_Tab) or QApplication.focusWidget() is not stops[0]:
        stops.append(QApplication.focusWidget())
    heights = [stop.mapTo(content, QPoint()).y() for stop in stops]
    assert len(stops) > 25
    assert heights == sorted(heights)
    assert all(stop.accessibleName() or stop.text() for stop in stops)
