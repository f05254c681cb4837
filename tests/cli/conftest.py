import json
import subprocess
import sys
import time

import pytest

from tests.scripted import ScriptedServer


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Shell:
    """Runs the real `windag` command in a fresh folder."""

    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        self.model = ("--model", "openai/scripted", "--base-url", server.url)

    def start(self, *arguments, **popen):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-m", "windag_desktop", *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, encoding="utf-8", **pipes | popen)

    def __call__(self, *arguments, status=0):
        process = self.start(*arguments)
        self.out, self.err = process.communicate()
        assert process.returncode == status, self.err
        assert "Traceback" not in self.err
        return json.loads(self.out) if "--json" in arguments and self.out else self.out

    def plan(self, content, name="plan.json"):
        (self.folder / name).write_text(
            content if isinstance(content, str) else json.dumps(content)
        )
        return name


@pytest.fixture
def windag(tmp_path):
    with ScriptedServer(lambda call: f"{call.task} done") as server:
        yield Shell(tmp_path, server)
