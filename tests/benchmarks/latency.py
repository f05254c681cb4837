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
from windag_desktop.models.calls import Model
from windag_desktop.models.client import Models
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.run import Run

TOKENS_A_SECOND = 50
PLAN = [
    {
        "title": f"Part {n}",
        "description": "Find the three facts that matter most here, and give a source for each.",
        "assignee": "researcher",
        "dependsOn": [f"Part {n - 3}"] if n > 2 else [],
    }
    for n in range(8)
]


async def first_request(folder, *, warm):
    """Seconds from Run to the first task's request, and to the end of the plan's stream."""
    text, seen = json.dumps(PLAN), {}
    tokens = [text[at : at + 4] for at in range(0, len(text), 4)]

    def script(call):
        seen.setdefault(call.role, time.perf_counter())
        return Say(tokens, chunk_delay=1 / TOKENS_A_SECOND) if call.role == "plan" else "Done."

    with ScriptedServer(script) as server:
        async with Models() as models:
            if warm:  # As the window does, just after it first paints.
                await models.test(Model("openai/scripted", server.url))
            options = Options.of(model="openai/scripted", base_url=server.url, workspace=folder)
            began = time.perf_counter()
            with await Run.new("Research a topic in eight parts", options, Host(models)) as run:
                assert (await run.drive()).success
    planning = run.state.attempts[0]
    return seen["work"] - began, planning.ended_at - planning.started_at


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
            WINDAG_HOME=folder, LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true"
        )
        for warm, where in ((True, "window"), (False, "command line, litellm cold")):
            first, planning = asyncio.run(first_request(folder, warm=warm))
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
