"""Times each feature at a usual size and at ten times that, to show what outgrows its job.

    python -m tests.benchmarks.growth

Figures are CPU time, with that of child processes; the command line's include its start. The
window's features are in the `canvas` and `window` benchmarks.
"""

import asyncio
import gc
import os
import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from windag_desktop import load_plan, resume, run_plan, save_plan
from windag_desktop.journal.store import Journal
from windag_desktop.plan.conflicts import conflicts
from windag_desktop.plan.formats.files import plan_from
from windag_desktop.plan.formats.mermaid import to_mermaid
from windag_desktop.runtime import history, pinning
from windag_desktop.runtime.fingerprints import stale
from windag_desktop.runtime.report import report

USUAL, LARGE = 1_900, 19_000


async def worker(task, inputs):
    return "done"


def tangle(size, **fields):
    """Each task needs up to three of the fifty before it."""
    rng = random.Random(size)
    return [
        {
            "title": f"Task {n}",
            "description": f"Look into subject {rng.random()} and report on it.",
            "dependsOn": [
                f"Task {m}" for m in rng.sample(range(max(0, n - 50), n), min(n, rng.randint(0, 3)))
            ],
            **{name: value(n, rng) for name, value in fields.items()},
        }
        for n in range(size)
    ]


def with_globs(size):
    return tangle(
        size, writes=lambda n, rng: [f"src/part{rng.randrange(size)}/**/*.py", f"**/note{n}.md"]
    )


def run(plan, **options):
    return run_plan(plan, worker=worker, **options)


async def paused_at_a_gate(size):
    """A run of over five events a task, since every other task needs a second attempt."""
    tried = set()

    async def shaky(task, inputs):
        if int(task.title.split()[-1]) % 2 and task.id not in tried:
            tried.add(task.id)
            raise RuntimeError("Not yet.")
        return "done"

    tasks = [*tangle(size, maxRetries=lambda *_: 1), {"title": "Gate", "type": "gate"}]
    run_id = (await run_plan(tasks, worker=shaky)).run_id
    with Journal() as journal:
        assert sum(1 for _ in journal.events(run_id)) > 5.4 * size
    return run_id


async def through_the_api(size):
    """Yields a name and what to time. What lies between them is set-up."""
    plan = plan_from(tangle(size))
    for name in ("plan.json", "plan.yaml"):
        yield f"save {name}", partial(save_plan, plan, Path(name))
        yield f"load {name}", partial(load_plan, name)
    yield "export Mermaid", partial(to_mermaid, plan)
    writers = plan_from(with_globs(size))
    yield "conflicts among globs", lambda: list(conflicts(writers.tasks))
    fan = [{"title": f"T{n}"} for n in range(size)]
    team = [{"name": name, "description": name} for name in ("look", "report", "subject")]
    for name, subject in {
        "run with globs": writers,
        "run, all want one file": [task | {"writes": "a.txt"} for task in fan],
        "run a map": [{"title": "Each", "over": list(range(size))}],
        "run many maps": [task | {"over": [1, 2]} for task in fan[: size // 3]],
        "run a fan-in": [*fan, {"title": "Join", "dependsOn": [task["title"] for task in fan]}],
        "run with a team": {"agents": team, "tasks": tangle(size)},
        "run strict waves": {"tasks": tangle(size), "settings": {"strictWaves": True}},
    }.items():
        yield name, partial(run, subject)
    yield "run at full width", partial(run, fan, max_concurrency=size)
    spread = {"strategy": "least-busy", "max_concurrency": size}
    yield "run least-busy, full width", partial(run, {"agents": team, "tasks": fan}, **spread)
    first = (await run(plan)).run_id
    yield "run with reuse", partial(run, plan, reuse=first)
    state = history.load(first)
    yield "mark what is stale", partial(stale, plan, state)
    yield "pin", partial(pinning.pin_run, state)
    yield "HTML report", partial(report, first, state)
    paused = await paused_at_a_gate(size)
    yield "resume, 5.5 events a task", partial(resume, paused, approve="Gate", worker=worker)
    for _ in range(size // 19):
        await run([{"title": "Small"}])
    yield "list and search runs (1 per 19)", lambda: (history.runs(), history.runs("small done"))


async def on_the_command_line(size):
    def windag(line):
        command = [sys.executable, "-m", "windag_desktop", *line.split()]
        return partial(subprocess.run, command, check=True, capture_output=True)

    save_plan(plan_from(with_globs(size)), Path("globs.json"))
    one_file = [{"title": f"T{n}", "writes": "a.txt"} for n in range(size)]
    save_plan(plan_from(one_file), Path("one-file.json"))
    save_plan(plan_from(tangle(size, frozen=lambda *_: "done")), Path("frozen.json"))
    paused = await paused_at_a_gate(size)
    for line in (
        *("check globs.json", "check one-file.json"),
        *(f"export globs.json -o out.{kind}" for kind in ("yaml", "svg", "png")),
        *("run frozen.json --json", f"resume {paused} --approve Gate", f"show {paused}"),
        *(f"pin {paused} -o pinned.json", f"report {paused} -o report.html", "runs small"),
    ):
        yield f"windag {line.replace(paused, 'RUN')}", windag(line)


async def timed(size):
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WINDAG_HOME"] = f"{folder}/home"
        os.chdir(folder)
        for cases in (through_the_api, on_the_command_line):
            async for name, act in cases(size):
                gc.collect()  # What one case leaves behind is not the next one's cost.
                began = cpu_seconds()
                if asyncio.iscoroutine(outcome := act()):
                    outcome = await outcome
                seconds[name] = cpu_seconds() - began
                assert getattr(outcome, "success", True), name
        os.chdir(Path.home())
    return seconds


def cpu_seconds():
    return time.process_time() + os.times().children_user + os.times().children_system


async def main():
    await timed(60)  # Imports and schemas.
    usual, large = await timed(USUAL), await timed(LARGE)
    print(f"{'CPU ms, by tasks':40}{USUAL:8,}{LARGE:9,}{'growth':>8}")
    for name in usual:
        growth = large[name] / usual[name]
        print(f"{name:40}{usual[name] * 1e3:8.0f}{large[name] * 1e3:9.0f}{growth:7.0f}×")


if __name__ == "__main__":
    asyncio.run(main())
