import pytest

from tests.ui.forms.person import Key, click_row, key, pick, press, turn_to, until, write
from windag_desktop.skills.library import chosen_folders
from windag_desktop.ui.dialogs.skills import SkillBrowser


@pytest.fixture
async def browser(show, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    browser = await show(SkillBrowser(None, tmp_path, ()))
    await until(browser.list.count)
    return browser


def names(view):
    return [view.item(row).text() for row in range(view.count())]


async def test_a_search_previews_the_best_skill_and_enter_picks_it(browser):
    picked = []
    browser.picked.connect(picked.append)
    write(browser.query, "zzzz")
    await until(lambda: not browser.list.count())
    assert not browser.yes.isEnabled()
    write(browser.query, "translate this into French")
    await until(lambda: browser.name.text() == "translator")
    assert browser.text.toPlainText() and browser.download.isVisible()
    key(browser.query, Key.Key_Return)
    assert await until(lambda: picked) == ["translator"]


async def test_the_arrows_walk_the_list_from_the_search_field(browser):
    key(browser.query, Key.Key_Down)
    assert browser.name.text() == names(browser.list)[1]


async def test_a_folder_is_added_with_its_warnings_and_removed(browser, tmp_path):
    for name, text in (("knots", "Ties <b>knots</b>."), ("empty", "")):
        (folder := tmp_path / "mine" / name).mkdir(parents=True)
        (folder / "SKILL.md").write_text(text)
    turn_to(browser.tabs, 1)
    press(browser, "Add a folder…")
    await pick(tmp_path / "mine")
    await until(lambda: "knots" in names(browser.list))
    assert "is empty" in browser.warnings.toPlainText()
    click_row(browser.folders, names(browser.folders).index(str(tmp_path / "mine")))
    press(browser, "Remove")
    await until(lambda: "knots" not in names(browser.list))
    assert chosen_folders() == []
