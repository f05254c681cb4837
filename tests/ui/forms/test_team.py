import pytest

from tests.ui.forms.person import (
    Key,
    answer,
    click,
    click_row,
    complaint,
    field,
    fill,
    key,
    pick,
    press,
    select,
    until,
    write,
)
from windag_desktop.plan.formats.files import parse_plan, read_team
from windag_desktop.plan.model import Agent, Backend
from windag_desktop.plan.team import BUILT_IN_TEAM
from windag_desktop.ui.dialogs.team import TeamDialog, teams_folder
from windag_desktop.ui.document import Document

AGENTS = [
    {"name": "ann", "model": "m", "provider": "openai", "tools": [], "temperature": 0},
    {
        "name": "bot",
        "backend": {"kind": "process", "command": "a b", "args": ["it's", ""], "input": "argument"},
    },
]
TASKS = [
    {"title": "One", "assignee": "ANN"},
    {"title": "Group", "tasks": [{"title": "Two", "assignee": "bot"}]},
]


@pytest.fixture
async def document(qapp):
    return Document(parse_plan({"agents": AGENTS, "tasks": TASKS}))


@pytest.fixture
async def dialog(show, document):
    return await show(TeamDialog(None, document))


async def save(dialog):
    click(dialog.yes)
    await until(lambda: not dialog.isVisible())


def add_team(dialog, words):
    dialog.teams.popup(dialog.pos())
    dialog.teams.setActiveAction(
        next(a for a in dialog.teams.actions() if a.text().startswith(words))
    )
    key(dialog.teams, Key.Key_Return)


async def test_agents_that_are_only_looked_at_stay_as_they_are(dialog, document):
    before = document.plan.agents
    click_row(dialog.roster.list, 1)
    await save(dialog)
    assert document.plan.agents == before


async def test_swapped_names_follow_into_the_tasks_as_one_undo_step(dialog, document):
    before = document.plan
    fill(dialog.roster.form, name="bot")
    click_row(dialog.roster.list, 1)
    fill(dialog.roster.form, name="ann")
    await save(dialog)
    assert (document.tasks["one"].assignee, document.tasks["two"].assignee) == ("bot", "ann")
    document.undo()
    assert document.plan == before


async def test_tab_goes_from_the_list_into_the_form_and_enter_presses_the_focused_button(dialog):
    press(dialog, "Add")
    key(field(dialog.roster.form, "name"), Key.Key_Backtab)
    assert dialog.focusWidget().text() == "Add a team"
    key(dialog.focusWidget(), Key.Key_Backtab)
    key(dialog.focusWidget(), Key.Key_Return)
    assert dialog.roster.list.count() == 2
    assert dialog.isVisible()


async def test_a_removed_agents_tasks_become_unassigned(dialog, document):
    press(dialog, "Remove")
    assert field(dialog.roster.form, "name").text() == "bot"
    await save(dialog)
    assert (document.tasks["one"].assignee, document.tasks["two"].assignee) == (None, "bot")


async def test_a_new_agent_gets_its_prompt_model_tools_and_limits(dialog, document):
    press(dialog, "Add")
    form = dialog.roster.form
    fill(form, name="critic", system_prompt="Be fair.\nBe brief.", model="local", max_turns="3")
    click(field(form, "all_tools"))
    for tool in ("grep", "db__query"):
        write(field(form, "tools").adder, tool)
        key(field(form, "tools").adder, Key.Key_Return)
    await save(dialog)
    assert document.plan.agents[2] == Agent(
        name="critic",
        system_prompt="Be fair.\nBe brief.",
        model="local",
        max_turns=3,
        tools=("grep", "db__query"),
    )


async def test_a_preset_fills_in_the_adapters_command(dialog, document):
    select(field(dialog.roster.form, "worker"), "Gemini")
    await save(dialog)
    assert document.plan.agents[0].backend == Backend(command="gemini", args=("--acp",))


@pytest.mark.parametrize(
    ("texts", "said"),
    [
        ({"name": "BOT"}, "called the same"),
        ({"name": ""}, "Name: This is needed."),
        ({"temperature": "3"}, "less than or equal to 2"),
        ({"base_url": "gpu:8000"}, "not a usable URL"),
        ({"base_url": "http://me:secret@gpu/v1"}, "seems to hold a key"),
    ],
)
async def test_a_bad_agent_keeps_the_dialog_open_with_the_reason(dialog, document, texts, said):
    fill(dialog.roster.form, **texts)
    click_row(dialog.roster.list, 1)
    click(dialog.yes)
    assert said in await until(dialog.note.text)
    assert dialog.isVisible() and not document.modified


async def test_half_typed_text_survives_a_look_at_another_agent(dialog):
    click_row(dialog.roster.list, 1)
    fill(dialog.roster.form, env="HALF")
    click_row(dialog.roster.list, 0)
    click(dialog.yes)
    await until(dialog.note.text)
    assert field(dialog.roster.form, "env").hasFocus()
    assert "NAME=value" in complaint(dialog.roster.form, "env")


async def test_a_team_is_saved_and_added_to_another_plan(dialog, show):
    add_team(dialog, "The built-in")
    press(dialog, "Save as a team…")
    await pick(teams_folder() / "R&D")
    await until(dialog.note.text)
    other = Document()
    second = await show(TeamDialog(None, other))
    add_team(second, "R&&D")
    await until(second.roster.list.count)
    await save(second)
    assert other.plan.agents == read_team(teams_folder() / "R&D.json")[0]
    assert other.plan.agents[2:] == BUILT_IN_TEAM


async def test_importing_claude_code_agents_says_what_had_no_equivalent(
    dialog, document, outside_data
):
    add_team(dialog, "Import a folder")
    await pick(folder := outside_data / "imports" / "subagents")
    assert "TeamCreate" in await answer("OK")
    await save(dialog)
    assert document.plan.agents[2:] == read_team(folder)[0]
