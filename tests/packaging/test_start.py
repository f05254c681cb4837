import ast
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import PySide6
import pytest

from windag_desktop.cli.arguments import parse

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Qt's libraries are Linux's")

START = Path(__file__).parents[2] / "packaging" / "start.py"


@pytest.fixture
def start():
    """The script's own globals, on a system without libEGL. What it would run is only noted."""
    names = runpy.run_path(str(START))["main"].__globals__
    names["performed"] = []
    names["perform"] = names["performed"].append
    names["is_loadable"] = lambda library: library != "libEGL.so.1"
    return names


def be(monkeypatch, user, tool):
    monkeypatch.setattr("os.geteuid", lambda: user)
    monkeypatch.setattr("shutil.which", lambda name: name == tool)


@pytest.mark.parametrize(
    ("tool", "advice"),
    [
        ("apt-get", " with: sudo apt-get update -qq && sudo apt-get install -y -qq libegl1"),
        ("dnf", " with: sudo dnf install -y 'libEGL.so.1()(64bit)'"),
        ("pacman", " with: sudo pacman -S --needed --noconfirm libglvnd"),
        (None, "."),
    ],
)
def test_a_user_is_told_what_to_install_before_anything_is_built(
    start, monkeypatch, capsys, tool, advice
):
    be(monkeypatch, 1000, tool)
    with pytest.raises(SystemExit, match="2"):
        start["main"]([])
    assert capsys.readouterr() == ("", f"Qt needs libEGL.so.1. Install them{advice}\n")
    assert start["performed"] == []


def test_root_gets_only_the_missing_libraries(start, monkeypatch):
    be(monkeypatch, 0, "apt-get")
    start["install_qt_libraries"](required=True)
    assert start["performed"][-1] == ["apt-get", "install", "-y", "-qq", "libegl1"]


def test_every_command_but_export_starts_without_qt(start):
    assert set(parse([]).commands) - start["WITHOUT_QT"] == {"export"}


def test_an_environment_is_made_again_only_when_it_would_differ(start, tmp_path):
    pins, python = tmp_path / "constraints.txt", tmp_path / "python"
    start.update(ENVIRONMENT=tmp_path, PYTHON=python, CONSTRAINTS=pins)
    python.touch()

    def installs(extras, pinned="a==1"):
        pins.write_text(pinned)
        start["performed"].clear()
        start["make_environment"](extras)
        return bool(start["performed"])

    assert [installs(extras) for extras in ("", "", "[dev]", "")] == [True, False, True, False]
    assert installs("", "a==2")


def test_an_old_python_can_read_the_script_far_enough_to_be_told_so():
    assert ast.parse(START.read_text(), feature_version=(3, 8))


def needs(file):
    listing = subprocess.run(["ldd", file], capture_output=True, text=True, check=True).stdout
    return dict(re.findall(r"(\S+) => (\S+)", listing))


@pytest.mark.skipif(not shutil.which("ldd"), reason="needs ldd")
@pytest.mark.parametrize("plugin", ["libqxcb.so", "libqoffscreen.so"])
def test_the_listed_libraries_bring_all_that_qt_loads(start, plugin):
    folder = Path(PySide6.__file__).parent
    loaded = needs(folder / "Qt/plugins/platforms" / plugin)
    listed = loaded.keys() & start["QT_LIBRARIES"].keys()
    brought = {name for library in listed for name in needs(loaded[library])}
    own = {name for name, path in loaded.items() if Path(path).is_relative_to(folder)}
    rest = {name.partition(".so")[0] for name in loaded.keys() - listed - brought - own}
    # libgthread is in glib's package. The others are on every system.
    glibc = {"libc", "libm", "libdl", "libpthread", "librt"}
    assert rest <= {"libgthread-2.0", "libstdc++", "libgcc_s", "libz", "libzstd", *glibc}
