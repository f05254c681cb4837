"""Everyday jobs, typed as goals under default settings and graded by program.

    python -m tests.benchmarks.everyday tuning --model NAME --save FOLDER [JOB ...]
    python -m tests.benchmarks.everyday held_out --model NAME --save FOLDER [--peer PYTHON]
    python -m tests.benchmarks.everyday documents tatqa report --model NAME --save FOLDER

Tune on the first half, and run the second only to report. Each result is saved as it comes, with
its transcript, and a job that has one is not run again. `--peer` runs smolagents' CodeAgent in
WinDAG's place, with a Python that has `smolagents[openai]`. It runs what the model writes, so do
that where there is no network (`unshare --net`), once the model is downloaded.
"""

import argparse
import asyncio
import importlib
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from windag_desktop.engine import events as ev
from windag_desktop.models.embedded import EmbeddedModel, is_embedded
from windag_desktop.models.settings import Endpoint, ModelSettings
from windag_desktop.runtime import history

SECONDS_A_JOB = 300


def finish(command, folder, environment, end_with):
    """What a program prints within a job's time, and the seconds that it takes."""
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        # Counted, and not read off the clock, so that the benchmark can be suspended.
        for second in range(1, SECONDS_A_JOB + 1):
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=1)[0], second
        os.killpg(process.pid, end_with)
        return process.communicate()[0], SECONDS_A_JOB


def by_windag(job, folder, model, route):
    os.environ["WINDAG_HOME"] = str(folder.parent / "home")
    if route:
        model, os.environ["EVERYDAY_KEY"] = model.replace("local/", "hosted_vllm/", 1), route.key
        endpoint = Endpoint(url=route.url, key_variable="EVERYDAY_KEY", context_tokens=8192)
        ModelSettings(endpoints={model: [endpoint]}).save()
    command = [sys.executable, "-P", "-m", "windag_desktop", "run", "--json", "--goal", job.goal]
    command += ["--model", model, "--allow", "write,shell"]
    said, seconds = finish(command, folder, os.environ, signal.SIGINT)
    result = json.loads(said)
    state = history.load(result["runId"])
    is_low = any(t["confidence"] == "low" and not t["checked"] for t in result["tasks"])
    return {
        "answer": result["output"],
        "ended": result["status"] != "cancelled",
        "doubt": is_low or not result["success"],
        "seconds": seconds,
        "tokens": sum(result["totalTokenUsage"].values()),
        "transcript": "\n\n".join([*transcript(state), str(result["error"] or "")]),
    }


def transcript(state):
    for attempt in state.attempts:
        yield f"===== {attempt.node.title} ({attempt.job})"
        for step in attempt.steps:
            match step:
                case ev.Prompted(messages=messages):
                    yield from (f"--- {m['role']}\n{m['content']}" for m in messages)
                case ev.Replied(text=text, tool_calls=calls):
                    tokens = f"{step.input_tokens} + {step.output_tokens} tokens"
                    yield f">>> {step.role} ({tokens})\n{text}{calls or ''}"
                case ev.CallFinished(call=call, output=output):
                    yield f"<<< {call}\n{output[:600]}"
        yield f"===== {attempt.outcome}"[:600]


def by_peer(job, folder, route, python):
    command = [python, str(Path(__file__).with_name("peer.py")), route.url, route.key, job.goal]
    environment = {"PATH": f"{Path(python).parent}:/usr/bin:/bin", "HOME": str(folder.parent)}
    said, seconds = finish(command, folder, environment, signal.SIGKILL)
    steps = [json.loads(line[1:]) for line in said.split("\n") if line.startswith("\x1e")]
    answer = steps[-1].get("answer") if steps else None
    return {
        "answer": answer or "",
        "ended": answer is not None,
        "doubt": answer is None,
        "seconds": seconds,
        "tokens": sum(step.get("tokens", 0) for step in steps),
        "transcript": "\n\n".join(step.get("text", "") for step in steps),
    }


def perform(job, arguments, route):
    with tempfile.TemporaryDirectory(prefix="everyday-") as scratch:
        (folder := Path(scratch, "work")).mkdir()
        job.set_out(folder)
        if arguments.peer:
            row = by_peer(job, folder, route, arguments.peer)
        else:
            row = by_windag(job, folder, arguments.model, route)
        row |= {"name": job.name, "kind": job.kind}
        return row | {"right": job.is_right(row["answer"], folder)}


def summarise(rows):
    right = sum(row["right"] for row in rows)
    silent = sum(not (row["right"] or row["doubt"]) for row in rows)
    doubted = sum(row["right"] and row["doubt"] for row in rows)
    print(
        f"{right} of {len(rows)} right ({doubted} of them with doubt shown), "
        f"{silent} wrong with no doubt shown, {sum(not r['ended'] for r in rows)} out of time. "
        f"A job took {statistics.mean(row['tokens'] for row in rows):,.0f} tokens "
        f"and {statistics.mean(row['seconds'] for row in rows):.0f} s."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("half", choices=["tuning", "held_out", "documents"])
    parser.add_argument("only", nargs="*", metavar="JOB", help="names or kinds")
    parser.add_argument("--model", required=True)
    parser.add_argument("--save", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--peer", metavar="PYTHON")
    arguments = parser.parse_intermixed_args()
    arguments.save.mkdir(parents=True, exist_ok=True)
    asyncio.run(measure(arguments))


async def measure(arguments):
    """One embedded server does all the jobs, as in the window, so that they share its cache."""
    server = EmbeddedModel(arguments.model) if is_embedded(arguments.model) else None
    try:
        route = server and await server.start()
        # The loop must go on reading the server's log, or that fills its pipe and stops it.
        summarise(await asyncio.to_thread(list, results(arguments, route)))
    finally:
        if server:
            await server.aclose()


def results(arguments, route):
    for job in importlib.import_module(f"{__package__}.{arguments.half}").jobs():
        if arguments.only and not {job.name, job.kind} & set(arguments.only):
            continue
        if not (saved := arguments.save / f"{job.name}.json").exists():
            row = perform(job, arguments, route)
            saved.with_suffix(".txt").write_text(row.pop("transcript"), "utf-8")
            saved.write_text(json.dumps(row, ensure_ascii=False), "utf-8")
        row = json.loads(saved.read_text("utf-8"))
        verdict = ("right" if row["right"] else "WRONG") + (", doubt" if row["doubt"] else "")
        figures = f"{row['tokens']:>7,} tokens {row['seconds']:>5.0f} s"
        print(f"{job.kind:<10} {job.name:<24} {verdict:<13} {figures}", flush=True)
        yield row


main()
