"""Builds the desktop bundle for this system into `dist/`. docs/install.md says how to set up.

python packaging/bundle/build.py [FOLDER]    puts `build/` and `dist/` in FOLDER, by default here
"""

import os
import platform
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import notices
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

from windag_desktop.storage import RESOURCES

HERE = Path(__file__).resolve().parent
ICON = RESOURCES / "icons" / "windag.svg"
VERSION = version("windag-desktop")
SYSTEM = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
NAME = f"windag-{VERSION}-{SYSTEM}-{platform.machine().lower()}"


def main(folder: Path) -> None:
    made, dist = folder / "build", folder / "dist"
    made.mkdir(parents=True, exist_ok=True)
    draw_icon(made / "windag.ico", 256)
    draw_icon(made / "windag.icns", 1024)
    # PyInstaller may import litellm, which would otherwise contact GitHub.
    os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true")
    places = ("--workpath", made, "--distpath", dist)
    # Without -P, a checkout's package would stand in for the installed one and its resources.
    run(sys.executable, "-P", "-m", "PyInstaller", "--noconfirm", *places, HERE / "windag.spec")
    shutil.copy(made / notices.FILE, dist / "windag")
    {"linux": pack_linux, "macos": pack_macos, "windows": pack_windows}[SYSTEM](made, dist)


def draw_icon(file: Path, size: int) -> None:
    reader = QImageReader(str(ICON))
    reader.setScaledSize(QSize(size, size))
    if not reader.read().save(str(file)):
        sys.exit(f"Cannot draw {ICON} as {file}.")


def pack_linux(made: Path, dist: Path) -> None:
    shutil.copytree(HERE / "linux", dist / "windag", dirs_exist_ok=True)
    shutil.copy(ICON, dist / "windag" / "desktop")
    run("tar", "-czf", dist / f"{NAME}.tar.gz", "--owner=0", "--group=0", "-C", dist, "windag")


def pack_macos(made: Path, dist: Path) -> None:
    disk = made / "disk"
    shutil.rmtree(disk, ignore_errors=True)
    shutil.copytree(dist / "WinDAG.app", disk / "WinDAG.app", symlinks=True)
    shutil.copy(made / notices.FILE, disk)
    (disk / "Applications").symlink_to("/Applications")
    run("hdiutil", "create", "-ov", "-volname", "WinDAG", "-srcfolder", disk, dist / f"{NAME}.dmg")


def pack_windows(made: Path, dist: Path) -> None:
    usual = Path(os.environ["PROGRAMFILES(X86)"], "Inno Setup 6", "ISCC.exe")
    values = (f"/DVersion={VERSION}", f"/DBundle={dist / 'windag'}", f"/O{dist}", f"/F{NAME}")
    run(shutil.which("iscc") or usual, "/Q", *values, HERE / "windows" / "windag.iss")


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


if __name__ == "__main__":
    main(Path(*sys.argv[1:2]).resolve())
