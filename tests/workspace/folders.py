"""Makes and inspects the folders that the workspace and tool tests work in."""

import asyncio
import os
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from windag_desktop.workspace.commands import sandbox
from windag_desktop.workspace.workspace import Workspace

LINES = "".join(f"line {number}\n" for number in range(1, 21))


@pytest.fixture
def root(tmp_path):
    (folder := tmp_path / "my project").mkdir()
    return folder.resolve()


@pytest.fixture
def workspace(root):
    return Workspace(root)


@pytest.fixture(params=["sandbox", "plain"])
def way(request, monkeypatch):
    """Each way of running a command."""
    monkeypatch.setenv("WINDAG_SANDBOX", "off" if request.param == "plain" else "")
    if request.param == "sandbox" and not sandbox.available():
        pytest.skip("bubblewrap does not work here")
    return request.param


def make(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def state(root):
    """Every name, mode and byte under a folder."""
    found = {}
    for path in root.rglob("*"):
        mode = path.lstat().st_mode
        read = {stat.S_IFLNK: os.readlink, stat.S_IFREG: Path.read_bytes}.get(stat.S_IFMT(mode))
        found[path.relative_to(root).as_posix()] = mode, read and read(path)
    return found


def git(root, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", *identity, *arguments]
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout


def commit_all(root):
    git(root, "init", "-q")
    git(root, "config", "user.name", "Test")
    git(root, "config", "user.email", "test@example.invalid")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Start")


def replacing(old, new):
    return lambda content: content.replace(old.encode(), new.encode(), 1)


async def land(workspace, key, files):
    tx = workspace.begin(key=key)
    for path, content in files.items():
        await tx.write(path, content.encode() if isinstance(content, str) else content)
    return await workspace.land(tx, key)


async def python(script, *arguments, before=()):
    """Another process, which has `workspace` and runs these lines inside a coroutine."""
    program = (
        "import asyncio, os, sys\n"
        "from windag_desktop.workspace.workspace import Workspace\n"
        "workspace = Workspace(sys.argv[1])\n"
        "async def main():\n" + "".join(f"    {line}\n" for line in script) + "asyncio.run(main())"
    )
    return await asyncio.create_subprocess_exec(
        *before, sys.executable, "-c", program, *map(str, arguments), stdout=subprocess.PIPE
    )


def descendants(pid):
    return psutil.Process(pid).children(recursive=True)


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
