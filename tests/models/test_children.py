import asyncio
import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from tests.scripted import Say, unused_url
from windag_desktop.errors import ServiceError
from windag_desktop.models.client import Models

PARENT = """
import asyncio, signal, sys
from windag_desktop.models.client import Models

async def main():
    signal.signal(signal.SIGINT, lambda *_: None)
    models = Models()
    await models.warm()
    print(sorted({"litellm", "httpx", "xllamacpp", "keyring"} & set(sys.modules)), flush=True)
    await asyncio.to_thread(input)
    await models.warm()
    print("still here", flush=True)
    await asyncio.sleep(60)

asyncio.run(main())
"""


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(sys.platform == "win32", reason="uses process groups")
async def test_the_child_is_silent_outlives_ctrl_c_and_ends_with_a_killed_parent(tmp_path, until):
    (tmp_path / "litellm.py").write_text("raise SystemExit('imported from the workspace')")
    with subprocess.Popen(
        [sys.executable, "-P", "-c", PARENT],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as parent:
        try:
            assert parent.stdout.readline() == "[]\n"
            [child] = psutil.Process(parent.pid).children()
            os.killpg(parent.pid, signal.SIGINT)
            print(file=parent.stdin, flush=True)
            assert parent.stdout.readline() == "still here\n"
            assert not has_ended(child)
        finally:
            parent.kill()
    await until(lambda: has_ended(child))


async def test_a_crashed_child_is_replaced_and_closing_ends_its_calls(
    server, hello, until, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "must-not-be-sent")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "must-not-be-sent")
    monkeypatch.setenv("HTTP_PROXY", unused_url())  # Loopback must not go through it.
    server.script = lambda call: Say("Hi", hold=threading.Event())
    earlier, retries = set(psutil.Process().children()), []
    async with Models() as models:
        call = asyncio.create_task(models.call(hello("anthropic/x"), on_retry=retries.append))
        await until(lambda: server.calls, seconds=60)
        [child] = set(psutil.Process().children()) - earlier
        child.kill()
        await until(lambda: len(server.calls) == 2, seconds=60)
    with pytest.raises(ServiceError, match="closed"):
        await call
    assert len(retries) == 1
    assert set(psutil.Process().children()) <= earlier
    assert "must-not-be-sent" not in str(server.calls)
