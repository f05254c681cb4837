import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from windag_desktop.plan.formats.files import load_plan

BUNDLE = Path(__file__).parents[2] / "packaging" / "bundle"
entry = runpy.run_path(str(BUNDLE / "entry.py"))


def test_the_bundle_runs_windags_own_children_and_no_other_module():
    picture = "windag_desktop.ui.files.picture"
    assert entry["wanted"](["-P", "-m", picture, "a.png"]) == (picture, ["a.png"])
    for arguments in ([], ["run", "plan.windag"], ["-P", "-m", "json.tool"]):
        assert entry["wanted"](arguments) == ("windag_desktop.__main__", arguments)


@pytest.mark.parametrize("mine", [{}, {"LD_LIBRARY_PATH": "mine"}])
def test_programs_get_the_environment_that_the_user_had(tmp_path, mine):
    environment = {
        "LD_LIBRARY_PATH": os.pathsep.join([str(tmp_path), *mine.values()]),
        "PATH": f"{tmp_path}{os.pathsep}bin",
        "QT_PLUGIN_PATH": str(tmp_path / "plugins"),
        "_PYI_ARCHIVE_FILE": "windag",
    } | {f"{name}_ORIG": value for name, value in mine.items()}
    entry["restore_environment"](environment, tmp_path)
    assert environment == {"PATH": "bin"} | mine


def test_the_notices_hold_the_copyleft_terms_and_no_tool_of_development():
    text = runpy.run_path(str(BUNDLE / "notices.py"))["text"]([])
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in text and "LINKING EXCEPTION" in text
    assert "\nlitellm " in text and "\ntiktoken " in text and "\npytest " not in text


@pytest.mark.parametrize("text", ['{"tasks": [{"title": "One"}]}', "tasks:\n- title: One\n"])
def test_a_windag_file_holds_json_or_yaml(tmp_path, text):
    (tmp_path / "plan.windag").write_text(text)
    assert [task.title for task in load_plan(tmp_path / "plan.windag").tasks] == ["One"]


@pytest.mark.skipif(sys.platform != "linux", reason="for Linux")
def test_the_installer_links_everything_and_takes_it_away_again(tmp_path):
    folder, home = shutil.copytree(BUNDLE / "linux", tmp_path / "my apps"), tmp_path / "home"
    for made_by_the_build in ("windag", "desktop/windag.svg"):
        (folder / made_by_the_build).touch()

    def links_after(*arguments):
        environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
        subprocess.run([folder / "install.sh", *arguments], env=environment, check=True)
        return [path for path in home.rglob("*") if path.is_symlink()]

    assert [link.exists() for link in links_after()] == [True] * 4
    assert links_after("--remove") == []
