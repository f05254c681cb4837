"""CPU per model call, in all of WinDAG's processes, beside a bare litellm call.

    python -m tests.benchmarks.model_calls

The scripted server has a process of its own, whose time counts for neither side.
"""

import asyncio
import multiprocessing
import os
import statistics
import tempfile
import time

import psutil

from tests.scripted import Say, ScriptedServer
from windag_desktop.models.calls import Model, Request
from windag_desktop.models.client import Models

ROUNDS = 5
AT_ONCE = 5
CASES = {"10 chunks": (10, 150), "200 chunks": (200, 20)}  # Chunks a call, calls a round.
PROMPT = "A prompt of about a thousand tokens. " * 120


def serve(pipe):
    def script(call):
        return Say([f" word{number}" for number in range(int(call.messages[-1]["content"]))])

    with ScriptedServer(script) as server:
        pipe.send(server.url)
        pipe.recv()


async def cpu_ms(call, count, children=()):
    def spent():
        return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)

    before = spent()
    for _ in range(count // AT_ONCE):
        await asyncio.gather(*(call() for _ in range(AT_ONCE)))
    await asyncio.sleep(0.2)  # litellm finishes its bookkeeping after a call returns.
    return (spent() - before) / count * 1000


async def compare(url):
    os.environ.update(
        LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION"
    )
    import litellm

    messages = [{"role": "system", "content": PROMPT}, {"role": "user"}]

    async def bare():
        stream = await litellm.acompletion(
            "openai/gpt-4o",
            messages,
            api_base=url,
            api_key="none",
            stream=True,
            stream_options={"include_usage": True},
        )
        return "".join([each.delta.content or "" async for c in stream for each in c.choices])

    async def ours():
        return (await models.call(Request(Model("openai/gpt-4o", url), "work", messages), len)).text

    earlier = set(psutil.Process().children())
    async with Models() as models:
        await models.warm()
        children = set(psutil.Process().children()) - earlier
        print("| Answer | Bare litellm, ms | WinDAG, ms | Ratio |\n|---|---|---|---|")
        for label, (chunks, count) in CASES.items():
            messages[-1]["content"] = str(chunks)
            assert (await bare()).strip() == (await ours()).strip()
            rounds = [
                (await cpu_ms(bare, count), await cpu_ms(ours, count, children))
                for _ in range(ROUNDS)
            ]
            theirs, mine = map(statistics.median, zip(*rounds, strict=True))
            print(f"| {label} | {theirs:.1f} | {mine:.1f} | {mine / theirs:.2f} |")


def main():
    here, there = multiprocessing.Pipe()
    server = multiprocessing.Process(target=serve, args=(there,), daemon=True)
    server.start()
    with tempfile.TemporaryDirectory() as os.environ["WINDAG_HOME"]:
        asyncio.run(compare(here.recv()))
    here.send("stop")
    server.join()


if __name__ == "__main__":
    main()
