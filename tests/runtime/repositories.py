"""Makes a small git repository, and reads back what a folder holds."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path


def make_repository(folder: Path):
    """A committed package with uncommitted work, installed editable in its own virtualenv."""
    (folder / "src/calc").mkdir(parents=True)
    (folder / "src/calc/__init__.py").write_bytes(b"def add(a, b):\r\n    return a + b\r\n")
    (folder / ".gitignore").write_text(".venv\n__pycache__\n")
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", "-C", folder]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *command], check=True)
    (folder / "NOTES").write_text("uncommitted")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": folder / ".venv"})
    Path(packages, "calc.pth").write_text(str(folder / "src"))


def tree(folder: Path):
    paths = (p for p in folder.rglob("*") if "__pycache__" not in p.parts and not p.is_symlink())
    return {p: (p.is_file() and p.read_bytes(), os.stat(p).st_mode) for p in paths}  # noqa: PTH116
