"""How soon work starts under a streaming plan, and how soon `windag check` answers.

python -m tests.benchmarks.latency
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.scripted import Say, ScriptedServer
from windag_desktop.models.client import Models
from windag_desktop.runtime import history
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.run import Run

TOKENS_A_SECOND = 50
GOAL = "Research a topic in eight parts"
PLAN = [
    {
        "title": f"Part {n}",
        "description": "Find the three facts that matter most here, and give a source for each.",
        "assignee": "researcher",
        "dependsOn": [f"Part {n - 3}"] if n > 2 else [],
    }
    for n in range(8)
]


def first_request(start):
    """Seconds from Run to the first task's request, and to the end of the plan's stream."""
    text, seen = json.dumps(PLAN), {}
    tokens = [text[at : at + 4] for at in range(0, len(text), 4)]

    def script(call):
        seen.setdefault(call.role, time.time())
        return Say(tokens, chunk_delay=1 / TOKENS_A_SECOND) if call.role == "plan" else "Done."

    with ScriptedServer(script) as server:
        began = start(server.url)
    planning = history.load(history.find("last").id).attempts[0]
    return seen["work"] - began, planning.ended_at - began


async def as_in_the_window(url):
    async with Models() as models:
        await models.warm()
        options = Options.of(model="openai/scripted", base_url=url)
        began = time.time()
        with await Run.new(GOAL, options, Host(models)) as run:
            assert (await run.drive()).success
    return began


def on_the_command_line(url):
    began, options = time.time(), ("--goal", GOAL, "--model", "openai/scripted", "--base-url", url)
    command = [sys.executable, "-m", "windag_desktop", "run", *options]
    subprocess.run(command, check=True, capture_output=True)
    return began


def seconds(*command):
    samples = []
    for _ in range(7):
        began = time.perf_counter()
        subprocess.run([sys.executable, *command], check=True, capture_output=True)
        samples.append(time.perf_counter() - began)
    return statistics.median(samples)


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            WINDAG_HOME=f"{folder}/home",
            LITELLM_LOCAL_MODEL_COST_MAP="True",
            LITELLM_OFFLINE_MODE="true",
        )
        os.chdir(folder)
        for where, start in {
            "as in the window": lambda url: asyncio.run(as_in_the_window(url)),
            "command line, from its launch": on_the_command_line,
        }.items():
            first, planning = sorted(first_request(start) for _ in range(3))[1]
            print(
                f"First request ({where}): {first:.2f} s of {planning:.2f} s planning",
                f"= {first / planning:.2f} (≤0.33)",
            )
        (path := Path(folder, "plan.json")).write_text(json.dumps(PLAN))
        own, peer = seconds("-m", "windag_desktop", "check", path), seconds("-c", "import litellm")
        print(
            f"windag check: {own:.2f} s; import litellm: {peer:.2f} s",
            f"= {own / peer:.2f} (≤0.25)",
        )


if __name__ == "__main__":
    main()
