"""Starts WinDAG from a checkout, with nothing but Python 3.11 or later installed.

    python packaging/start.py [ARGS]       runs `windag ARGS`
    python packaging/start.py test [ARGS]  runs the tests, passing ARGS to pytest

The first start makes `.venv` from the pinned versions in `packaging/constraints.txt`.
"""

import ctypes
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONSTRAINTS = ROOT / "packaging" / "constraints.txt"
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

WITHOUT_QT = {
    *("run", "plan", "check", "resume", "runs", "show", "pin", "report", "undo", "fork"),
    *("amend", "commit", "eval", "delete", "skills", "-h", "--help", "--version"),
}
# What Qt loads from the system, and its package on Debian and on Arch. Fedora installs by library.
QT_LIBRARIES = {
    "libEGL.so.1": ("libegl1", "libglvnd"),
    "libGL.so.1": ("libgl1", "libglvnd"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libX11-xcb.so.1": ("libx11-xcb1", "libx11"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb"),
}


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (This is what tells an older Python so.)
        sys.exit(f"WinDAG needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    testing = arguments[:1] == ["test"]
    if sys.platform == "linux" and WITHOUT_QT.isdisjoint(arguments[:1]):
        install_qt_libraries(required=arguments[:1] != ["export"])
    make_environment("[dev]" if testing else "")
    if testing:
        os.chdir(ROOT)
        command = [
            str(PYTHON),
            "-m",
            "pytest",
            *(arguments[1:] or ["-n", "auto", "--dist", "worksteal", "-q"]),
        ]
    else:
        command = [str(PYTHON), "-P", "-m", "windag_desktop", *arguments]
    if os.name != "nt":
        os.execv(command[0], command)  # Ctrl+C then goes straight to WinDAG.
    return subprocess.call(command)


def make_environment(extras: str) -> None:
    pinned = CONSTRAINTS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(pinned).hexdigest()[:16]}"
    if PYTHON.exists() and stamp.exists() and extras in stamp.read_text():
        return
    say("Setting up WinDAG in .venv. This takes a few minutes, once.")
    if not PYTHON.exists() or not any(ENVIRONMENT.glob("installed-*")):
        perform([sys.executable, "-m", "venv", "--clear", str(ENVIRONMENT)])
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    perform([*pip, "--no-compile", "--constraint", str(CONSTRAINTS), "--editable", f".{extras}"])
    # pip would compile on one core, and leave out an editable package.
    compiling = "import compileall, sys; compileall.compile_dir(sys.argv[1], quiet=2, workers=0)"
    for folder in ("windag_desktop", str(ENVIRONMENT)):
        perform([str(PYTHON), "-W", "ignore", "-c", compiling, folder])
    for earlier in ENVIRONMENT.glob("installed-*"):
        earlier.unlink()
    stamp.write_text(extras)


def install_qt_libraries(*, required: bool) -> None:
    missing = [library for library in QT_LIBRARIES if not is_loadable(library)]
    if not missing:
        return
    debian, arch = (sorted({QT_LIBRARIES[library][n] for library in missing}) for n in (0, 1))
    ways = {
        "apt-get": [["update", "-qq"], ["install", "-y", "-qq", *debian]],
        "dnf": [["install", "-y", *(f"{library}()(64bit)" for library in missing)]],
        "pacman": [["-S", "--needed", "--noconfirm", *arch]],
    }
    tool = next(filter(shutil.which, ways), None)
    commands = [[tool, *step] for step in ways[tool]] if tool else []
    if commands and os.geteuid() == 0:
        say("Installing the system libraries that Qt needs.")
        for command in commands:
            perform(command)
        return
    how = " && ".join(f"sudo {shlex.join(command)}" for command in commands)
    say(f"Qt needs {', '.join(missing)}. Install them{f' with: {how}' if how else '.'}")
    if required:
        sys.exit(2)


def is_loadable(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def perform(command: list[str]) -> None:
    """Standard output is kept for WinDAG's own answer."""
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    if subprocess.call(
        command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, stdout=sys.stderr
    ):
        sys.exit(f"This failed, for the reason above: {shlex.join(command)}")


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
