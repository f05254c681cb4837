"""Kills a real `windag run` at seeded moments, resumes it, and checks what must hold.

python -m tests.benchmarks.kills [KILLS]

A third of the kills come among model calls, a third during a command, and a third while files land
or are undone. The user saves a file just before each. Half of the runs have no sandbox.
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from tests.runtime.words import task, tasks, turns
from tests.scripted import Say, ScriptedServer
from windag_desktop.engine import events as ev
from windag_desktop.runtime import history

FILES = 12
WRITERS = ("Left", "Right", "Part")
MADE = 150
COMMAND = (
    "echo ran >> {{tally}}; rm old.log; echo theirs >> notes.txt; sleep 0.2; mkdir made; "
    f"for n in $(seq {MADE}); do echo $n > made/$n; done"
)
PLAN = [
    task("Left"),
    task("Right"),
    task("Big", "Left", type="composite"),
    task("Count", "Right", command=COMMAND),
    task("Gate", "Big", "Count", type="gate"),
    task("Last", "Gate"),
]
EXPECTED = {f"{title}/{n}.txt" for title in WRITERS for n in range(FILES)}
EXPECTED |= {f"made/{n + 1}" for n in range(MADE)} | {".gitignore", "notes.txt"}
ORIGINAL = {".gitignore", "old.log", "notes.txt"}
NOTES = "".join(f"line {n}\n" for n in range(9))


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
    for name, text in {".gitignore": "*.log", "old.log": "old", "notes.txt": NOTES}.items():
        (workspace / name).write_text(text)
    notes, aim = workspace / "notes.txt", ("calls", "command", "disk")[seed % 3]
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

    def kill(process, is_due, seconds):
        while not is_due() and process.poll() is None:
            time.sleep(0.0005)
        time.sleep(rng.uniform(0, seconds))
        process.send_signal(signal.SIGSTOP)  # So that the save is no race with a landing.
        notes.write_text(f"saved\n{notes.read_text()}")
        process.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGHUP]))
        process.send_signal(signal.SIGCONT)
        process.communicate()
        assert not survivors(str(folder)), "a process outlived the kill"
        return sum(name.startswith("made/") for name in files()) not in (0, MADE)

    def finish(result):
        while result["status"] == "paused":
            approve = [f"--approve={waiting['task']}" for waiting in result["waiting"]]
            result = json.loads(windag("resume", "last", *approve).communicate()[0])
        assert (result["output"], files()) == ("The end.", EXPECTED)

    rng = random.Random(seed)
    server.calls.clear()
    model = ("--model", "openai/scripted", "--base-url", server.url)
    process = windag("run", plan, *model, "--allow", "write,shell", "--input", f"tally={tally}")
    if aim == "disk" and seed % 4 < 2:
        finish(json.loads(process.communicate()[0]))
        midway = kill(windag("undo", "last"), lambda: not (workspace / "made/99").exists(), 0.02)
        windag("undo", "last").communicate()
        assert (files(), notes.read_text()) == (ORIGINAL, f"saved\n{NOTES}")
        windag("undo", "last", "--redo").communicate()
        assert (files(), notes.read_text()) == (EXPECTED, f"saved\n{NOTES}theirs\n")
        return "halfway through an undo" if midway else "at the end of an undo"

    calls = rng.randint(1, 9)
    moments = {
        "calls": (lambda: len(server.calls) >= calls, 0.15),
        "command": (tally.read_text, 0.3),
        "disk": ((workspace / "made").exists, 0.03),
    }
    midway = kill(process, *moments[aim])
    state = history.load(history.find("last").id)
    paid, launched = recorded(state), tally.read_text().count("ran")
    server.calls.clear()
    result = json.loads(windag("resume", "last").communicate()[0])
    assert tally.read_text().count("ran") <= max(launched, 1), "a command was repeated unasked"
    in_folders = Counter(name.split("/")[0] for name in files() if "/" in name)
    assert set(in_folders.values()) <= {FILES, MADE}, "a change has landed in part"
    asked = [waiting["title"] for waiting in result["waiting"]]
    assert "Count" not in asked or "old.log" in files(), "a command that was cut short left a trace"
    finish(result)
    assert notes.read_text() == f"saved\n{NOTES}theirs\n", "a save was lost"
    assert paid.isdisjoint(map(turn_of, server.calls)), "a recorded model call was repeated"
    if midway or "Count" in asked:
        return "halfway through a landing" if midway else "in a command"
    return "in an attempt" if state.active else "at the gate"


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


def trial(seed):
    with ScriptedServer(script) as server, tempfile.TemporaryDirectory() as folder:
        os.environ["WINDAG_HOME"] = f"{folder}/home"
        try:
            return kill_and_resume(seed, Path(folder), server)
        except AssertionError:
            print(f"Seed {seed}: {traceback.format_exc(limit=-1)}", flush=True)
            return "FAULT"


def main(kills):
    with ProcessPoolExecutor() as pool:
        moments = Counter(pool.map(trial, range(kills)))
    print(f"{kills} kills: {dict(moments)}")
    return moments["FAULT"]


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100))
