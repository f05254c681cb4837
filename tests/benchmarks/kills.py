"""Kills a real `windag run` at seeded moments, resumes it, and checks what must hold.

python -m tests.benchmarks.kills [KILLS]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from tests.runtime.words import task, tasks, turns
from tests.scripted import Say, ScriptedServer
from windag_desktop.engine import events as ev
from windag_desktop.runtime import history

FILES = 12
WRITERS = ("Left", "Right", "Part")
PLAN = [
    task("Left"),
    task("Right"),
    task("Big", "Left", type="composite"),
    task("Count", "Right", command="echo ran >> {{tally}}; sleep 0.1; echo 1 > count.txt"),
    task("Gate", "Big", "Count", type="gate"),
    task("Last", "Gate"),
]
EXPECTED = {f"{title}/{n}.txt" for title in WRITERS for n in range(FILES)} | {"count.txt"}


def script(call):
    if call.role == "expand":
        return tasks(task("Part"))
    writes = [
        ("file_write", {"path": f"{call.task}/{n}.txt", "content": "x"}) for n in range(FILES)
    ]
    if call.task == "Last":
        return "The end."
    ending = "TASK_FAILED: too big" if call.task == "Big" else "It is all written now."
    return turns(Say(tools=writes), Say(ending, chunk_delay=0.01))(call)


def turn_of(call):
    return call.task, call.role, sum(message["role"] == "assistant" for message in call.messages)


def recorded(state):
    found = set()
    for attempt in state.attempts:
        replies = [step for step in attempt.steps if isinstance(step, ev.Replied)]
        found.update((attempt.node.title, reply.role, turn) for turn, reply in enumerate(replies))
    return found


def kill_and_resume(seed, folder: Path, server):
    """Returns how the kill found the run. Needs WINDAG_HOME to be set."""
    (workspace := folder / "workspace").mkdir()
    (tally := folder / "tally").touch()
    (plan := folder / "plan.json").write_text(json.dumps(PLAN))
    environment = os.environ | {
        "WINDAG_SANDBOX": "off" if seed % 2 else "",
        "KILL_MARK": str(folder),
    }

    def windag(*arguments):
        command = [sys.executable, "-m", "windag_desktop", *map(str, arguments), "--json"]
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.DEVNULL,
        }
        return subprocess.Popen(command, cwd=workspace, env=environment, **streams)

    def files():
        return {p.relative_to(workspace).as_posix() for p in workspace.rglob("*") if p.is_file()}

    rng = random.Random(seed)
    server.calls.clear()
    model = ("--model", "openai/scripted", "--base-url", server.url)
    process = windag("run", plan, *model, "--allow", "write,shell", "--input", f"tally={tally}")
    calls = rng.randint(1, 9)
    while len(server.calls) < calls and process.poll() is None:
        time.sleep(0.001)
    time.sleep(rng.uniform(0, 0.15))
    process.kill()
    process.communicate()
    assert not survivors(str(folder)), "a process outlived the kill"

    state = history.load(history.find("last").id)
    paid, launched = recorded(state), tally.read_text().count("ran")
    server.calls.clear()
    result = json.loads(windag("resume", "last").communicate()[0])
    assert tally.read_text().count("ran") <= max(launched, 1), "a command was repeated unasked"
    assert all(
        count == FILES
        for top, count in Counter(f.split("/")[0] for f in files()).items()
        if top != "count.txt"
    )
    asked = [waiting["title"] for waiting in result["waiting"]]
    while result["status"] == "paused":
        approve = [f"--approve={waiting['task']}" for waiting in result["waiting"]]
        result = json.loads(windag("resume", "last", *approve).communicate()[0])
    assert (result["output"], files()) == ("The end.", EXPECTED)
    assert paid.isdisjoint(map(turn_of, server.calls)), "a recorded model call was repeated"
    return (
        "in a command" if "Count" in asked else "in an attempt" if state.active else "at the gate"
    )


def survivors(mark):
    """Processes that we started, known by an inherited variable, that are still alive."""
    for _ in range(100):
        alive = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                alive += [process] * (process.environ().get("KILL_MARK") == mark)
        if not alive:
            break
        time.sleep(0.05)
    return alive


def main(kills):
    moments = Counter()
    with ScriptedServer(script) as server:
        for seed in range(kills):
            with tempfile.TemporaryDirectory() as folder:
                os.environ["WINDAG_HOME"] = f"{folder}/home"
                try:
                    moments[kill_and_resume(seed, Path(folder), server)] += 1
                except AssertionError as fault:
                    moments["FAULT"] += 1
                    print(f"Seed {seed}: {fault!r}", flush=True)
    print(f"{kills} kills: {dict(moments)}")
    return moments["FAULT"]


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100))
