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
import json
import os
import shlex
import statistics
import sys
import tempfile
import time
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path

from tests.benchmarks.everyday.job import jobs_of
from windag_desktop.app.evaluation.cases import Case, Expect
from windag_desktop.app.evaluation.running import Evaluation
from windag_desktop.engine import events as ev
from windag_desktop.models.calls import Model
from windag_desktop.models.client import Models
from windag_desktop.models.embedded import EmbeddedModel
from windag_desktop.processes import programs
from windag_desktop.runtime import history
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options

SECONDS_A_JOB = 300


async def by_windag(job, folder, arguments, models):
    """As `windag eval` would, with the job's own grader as the case's check."""
    grader = [sys.executable, "-m", f"{__package__}.job", arguments.half, job.name]
    check = shlex.join(["env", f"PYTHONPATH={Path(__file__).parents[3]}", *grader])
    case = Case(name=job.name, goal=job.goal, workspace=folder, expect=Expect(check=check))
    options = Options.of(model=arguments.model, allow="write,shell")
    evaluation = Evaluation(None, [case], None, options, Host(models))
    with suppress(TimeoutError):
        async with asyncio.timeout(SECONDS_A_JOB):
            await evaluation.run()
    (cell,) = evaluation.scores.arms[0].cells
    state = history.load(cell.run_id)
    return {
        "right": bool(cell.right),
        "ended": cell.right is not None,
        "doubt": cell.doubted or not cell.completed,
        "seconds": state.seconds,
        "tokens": state.spend.tokens,
        "transcript": "\n\n".join([*transcript(state), cell.answer, cell.why]),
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


async def by_peer(job, folder, arguments, route):
    command = [arguments.peer, str(Path(__file__).with_name("peer.py")), route.url, route.key]
    path = f"{Path(arguments.peer).parent}:/usr/bin:/bin"
    environment, began = {"PATH": path, "HOME": str(folder.parent)}, time.monotonic()
    ran = await programs.run([*command, job.goal], folder, environment, timeout=SECONDS_A_JOB)
    seconds = time.monotonic() - began
    steps = [json.loads(line[1:]) for line in ran.stdout.split("\n") if line.startswith("\x1e")]
    answer = steps[-1].get("answer") if steps else None
    return {
        "right": job.is_right(answer or "", folder),
        "ended": answer is not None,
        "doubt": answer is None,
        "seconds": seconds,
        "tokens": sum(step.get("tokens", 0) for step in steps),
        "transcript": "\n\n".join(step.get("text", "") for step in steps),
    }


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
    os.environ["WINDAG_HOME"] = str(arguments.save.absolute() / "home")
    if arguments.peer:
        async with aclosing(EmbeddedModel(arguments.model)) as server:
            perform = partial(by_peer, route=await server.start())
            summarise([row async for row in results(arguments, perform)])
    else:
        async with Models() as models:
            await models.prepare(Model(arguments.model))
            perform = partial(by_windag, models=models)
            summarise([row async for row in results(arguments, perform)])


async def results(arguments, perform):
    for job in jobs_of(arguments.half):
        if arguments.only and not {job.name, job.kind} & set(arguments.only):
            continue
        if not (saved := arguments.save / f"{job.name}.json").exists():
            with tempfile.TemporaryDirectory(prefix="everyday-") as scratch:
                (folder := Path(scratch, "work")).mkdir()
                job.set_out(folder)
                row = await perform(job, folder, arguments)
            saved.with_suffix(".txt").write_text(row.pop("transcript"), "utf-8")
            saved.write_text(json.dumps(row, ensure_ascii=False), "utf-8")
        row = json.loads(saved.read_text("utf-8"))
        verdict = ("right" if row["right"] else "WRONG") + (", doubt" if row["doubt"] else "")
        figures = f"{row['tokens']:>7,} tokens {row['seconds']:>5.0f} s"
        print(f"{job.kind:<10} {job.name:<24} {verdict:<13} {figures}", flush=True)
        yield row


main()
