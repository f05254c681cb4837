"""CPU per task and makespan, with the journal on, beside LangGraph with its SQLite checkpointer.

    python -m tests.benchmarks.engine

Each figure comes from a fresh process, after its imports, and includes reading the plan file.
"""

import asyncio
import heapq
import json
import math
import operator
import os
import random
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from graphlib import TopologicalSorter
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated, TypedDict

WORKFLOWS = Path(__file__).parents[3] / "shared/data/workflows"
ROUNDS = 5


def shape(name, size):
    rng, width = random.Random(size), math.isqrt(size)

    def needs(n):
        if name == "layered":
            layer = n // width - 1
            return rng.sample(range(layer * width, (layer + 1) * width), 2) if layer >= 0 else []
        return [n - 1] if name == "chain" and n else []

    return [
        {"title": f"Task {n}", "dependsOn": [f"Task {m}" for m in needs(n)]} for n in range(size)
    ]


async def ours(path, slots):
    from windag_desktop import load_plan, run_plan

    async def worker(task, inputs):
        if task.estimate_seconds:
            await asyncio.sleep(task.estimate_seconds)
        return "done"

    began = time.perf_counter(), time.process_time()
    result = await run_plan(
        load_plan(path), worker=worker, max_concurrency=slots, workspace=path.parent
    )
    assert result.success
    return began


async def langgraph(path, slots):
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.graph import START, StateGraph

    counter = TypedDict("counter", {"finished": Annotated[int, operator.add]})  # noqa: UP013

    def sleeper(seconds):
        async def step(state):
            if seconds:
                await asyncio.sleep(seconds)
            return {"finished": 1}

        return step

    async with AsyncSqliteSaver.from_conn_string(str(path.parent / "peer.sqlite3")) as saver:
        await saver.setup()
        began = time.perf_counter(), time.process_time()
        tasks = json.loads(path.read_text())
        nodes = {task["title"]: str(number) for number, task in enumerate(tasks)}
        builder = StateGraph(counter)
        for task in tasks:
            builder.add_node(nodes[task["title"]], sleeper(task.get("estimateSeconds")))
        for task in tasks:
            before = [nodes[title] for title in task["dependsOn"]] or [START]
            builder.add_edge(before[0] if len(before) == 1 else before, nodes[task["title"]])
        limits = {"recursion_limit": 2 * len(tasks), "max_concurrency": slots}
        end = await builder.compile(checkpointer=saver).ainvoke(
            {"finished": 0}, limits | {"configurable": {"thread_id": "run"}}
        )
        assert end["finished"] == len(tasks)
    return began


def measure(runner, tasks, slots):
    """Seconds, CPU seconds and bytes stored."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(WINDAG_HOME=folder, LANGSMITH_TRACING="false")
        (path := Path(folder, "plan.json")).write_text(json.dumps(tasks))
        wall, cpu = asyncio.run(runner(path, slots))
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        return wall, cpu, sum(file.stat().st_size for file in Path(folder).rglob("*.sqlite3*"))


def afresh(*arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def per_task(runner, name, size, rounds):
    samples = [afresh(runner, shape(name, size), 5) for _ in range(rounds)]
    return statistics.median(cpu for _, cpu, _ in samples) / size * 1e3, samples[0][2] / size


def simulated(tasks, slots):
    """The makespan of longest-path-first, with no overhead at all."""
    needs = {task["title"]: task["dependsOn"] for task in tasks}
    seconds = {task["title"]: task["estimateSeconds"] for task in tasks}
    path = dict(seconds)
    for title in reversed(list(TopologicalSorter(needs).static_order())):
        for need in needs[title]:
            path[need] = max(path[need], seconds[need] + path[title])
    order = {title: number for number, title in enumerate(needs)}
    (graph := TopologicalSorter(needs)).prepare()
    now, ready, running = 0.0, [], []
    while graph.is_active():
        for title in graph.get_ready():
            heapq.heappush(ready, (-path[title], order[title], title))
        while ready and len(running) < slots:
            title = heapq.heappop(ready)[-1]
            heapq.heappush(running, (now + seconds[title], title))
        now, title = heapq.heappop(running)
        graph.done(title)
    return now


def overheads():
    print("CPU ms a task  WinDAG  LangGraph  ratio (≤0.2)  10,000 / 1,000: CPU  bytes (≤1.5)")
    for name in ("chain", "wide", "layered"):
        own, stored = per_task(ours, name, 1_000, ROUNDS)
        peer, _ = per_task(langgraph, name, 1_000, ROUNDS)
        large, large_stored = per_task(ours, name, 10_000, 3)
        growth = f"{large / own:28.2f}{large_stored / stored:7.2f}"
        print(f"{name:12}{own:9.3f}{peer:11.3f}{own / peer:7.2f}{growth}")


def makespans(ideal_seconds, least_tasks):
    print(f"\nMakespan over simulated longest-path-first, scaled to {ideal_seconds} s (≤1.03)")
    workflows = {path.stem: json.loads(path.read_text()) for path in WORKFLOWS.glob("*.json")}
    for slots in (5, 32):
        ratios = {ours: [], langgraph: []}
        for name, tasks in sorted(workflows.items()):
            if len(tasks) < least_tasks:
                continue
            scale = ideal_seconds / simulated(tasks, slots)
            tasks = [task | {"estimateSeconds": task["estimateSeconds"] * scale} for task in tasks]
            for runner, found in ratios.items():
                found.append(afresh(runner, tasks, slots)[0] / ideal_seconds)
            print(f"{slots:3} slots  {name:18}", *(f"{r[-1]:.3f}" for r in ratios.values()))
        means = (statistics.geometric_mean(found) for found in ratios.values())
        print(f"{slots:3} slots  geom. mean: WinDAG {next(means):.3f}, LangGraph {next(means):.3f}")


if __name__ == "__main__":
    overheads()
    if WORKFLOWS.is_dir():
        makespans(4, least_tasks=1)
        makespans(20, least_tasks=500)  # In 4 s, their tasks last too little for asyncio's timers.
