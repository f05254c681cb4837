"""Times each feature at a usual size and at ten times that, to show what outgrows its job.

    python -m tests.benchmarks.growth

The window's features are in the `canvas` and `window` benchmarks.
"""

import asyncio
import os
import random
import tempfile
import time
from pathlib import Path

from windag_desktop import load_plan, run_plan, save_plan
from windag_desktop.plan.conflicts import conflicts
from windag_desktop.plan.files import plan_from
from windag_desktop.plan.mermaid import to_mermaid
from windag_desktop.runtime import history, pinning
from windag_desktop.runtime.fingerprints import stale
from windag_desktop.runtime.report import report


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


def run(plan, **options):
    return run_plan(plan, worker=worker, **options)


async def cases(size):
    """Yields a name and what to time. What lies between them is set-up."""
    plan = plan_from(tangle(size))
    for name in ("plan.json", "plan.yaml"):
        yield f"save {name}", lambda name=name: save_plan(plan, Path(name))
        yield f"load {name}", lambda name=name: load_plan(name)
    yield "export Mermaid", lambda: to_mermaid(plan)
    writers = plan_from(
        tangle(
            size, writes=lambda n, rng: [f"src/part{rng.randrange(size)}/**/*.py", f"**/note{n}.md"]
        )
    )
    yield "conflicts among globs", lambda: list(conflicts(writers.tasks))
    yield "run with globs", lambda: run(writers)
    yield (
        "run, all want one file",
        lambda: run([{"title": f"T{n}", "writes": "a.txt"} for n in range(size)]),
    )
    yield "run a map", lambda: run([{"title": "Each", "over": list(range(size))}])
    yield (
        "run many maps",
        lambda: run([{"title": f"M{n}", "over": [1, 2]} for n in range(size // 3)]),
    )
    fan = [{"title": f"T{n}"} for n in range(size)]
    yield (
        "run a fan-in",
        lambda: run([*fan, {"title": "Join", "dependsOn": [t["title"] for t in fan]}]),
    )
    yield "run at full width", lambda: run(fan, max_concurrency=size)
    team = [{"name": name, "description": name} for name in ("look", "report", "subject")]
    yield "run with a team", lambda: run({"agents": team, "tasks": tangle(size)})
    yield (
        "run least-busy, full width",
        lambda: run({"agents": team, "tasks": fan}, strategy="least-busy", max_concurrency=size),
    )
    yield (
        "run strict waves",
        lambda: run({"tasks": tangle(size), "settings": {"strictWaves": True}}),
    )
    first = await run(plan)
    yield "run with reuse", lambda: run(plan, reuse=first.run_id)
    yield "load a run (4 events a task)", lambda: history.load(first.run_id)
    state = history.load(first.run_id)
    yield "mark what is stale", lambda: stale(plan, state)
    yield "pin", lambda: pinning.pin_run(state)
    yield "HTML report", lambda: report(first.run_id, state)
    for _ in range(size // 20):
        await run([{"title": "Small"}])
    yield "list and search runs (1 per 20)", lambda: (history.runs(), history.runs("small done"))


async def timed(size):
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WINDAG_HOME"] = f"{folder}/home"
        os.chdir(folder)
        async for name, act in cases(size):
            began = time.process_time()
            if asyncio.iscoroutine(outcome := act()):
                outcome = await outcome
            seconds[name] = time.process_time() - began
            assert getattr(outcome, "success", True), name
        os.chdir(Path.home())
    return seconds


async def main():
    await timed(60)  # Imports and schemas.
    usual, large = await timed(1_900), await timed(19_000)
    print(f"{'CPU ms':34}{'1,900':>8}{'19,000':>9}{'growth':>8}")
    for name in usual:
        growth = large[name] / usual[name]
        print(f"{name:34}{usual[name] * 1e3:8.0f}{large[name] * 1e3:9.0f}{growth:7.0f}×")


if __name__ == "__main__":
    asyncio.run(main())
