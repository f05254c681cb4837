"""A map with steps over a table: its cost for each row at two sizes, or its accuracy on a model.

    python -m tests.benchmarks.pipelines
    python -m tests.benchmarks.pipelines --model NAME [--samples N] [--stronger NAME]

Without a model, three steps run on 1,000 and on 10,000 rows with a scripted worker, each size in a
process of its own. With one, it labels 50 rows of BANKING77 (PolyAI, CC BY 4.0) and drafts a reply
to those of one label. The model never sees the true label. `--samples` has the labels voted on,
and with `--stronger` those that are in doubt go to that model.
"""

import argparse
import asyncio
import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.benchmarks.everyday.job import OUTSIDE_DATA
from windag_desktop import api
from windag_desktop.engine import events as ev
from windag_desktop.models.settings import ModelSettings
from windag_desktop.plan.formats.files import plan_from
from windag_desktop.runtime import history

JUDGED_ROWS = slice(100, 150)  # No everyday job has these.


def triage(labels, answered, *more, **classifying):
    kind = {"type": "object", "properties": {"kind": {"enum": labels}}, "required": ["kind"]}
    steps = [
        {
            "title": "Classify",
            "description": "What is this about? {{item.text}}",
            "outputSchema": kind,
            **classifying,
        },
        {
            "title": "Reply",
            "description": "Write a reply of one sentence to this customer.",
            "when": {"task": "Classify", "field": "kind", "is": answered},
        },
        *more,
    ]
    return plan_from(
        [{"title": "Triage", "over": {"rows": "in.csv"}, "tasks": steps, "saveAs": "out.csv"}]
    )


def run(plan, texts, settings=None, **options):
    """The run's state, its seconds, and the rows that were saved."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
        os.environ["WINDAG_HOME"] = home
        (settings or ModelSettings()).save()
        with Path(folder, "in.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
        began = time.perf_counter()
        result = asyncio.run(api.run_plan(plan, workspace=folder, allow="write", **options))
        seconds = time.perf_counter() - began
        assert result.success, result.error
        saved = Path(folder, "out.csv").read_text("utf-8-sig")
        state = settings and history.load(result.run_id)
        return state, seconds, list(csv.DictReader(saved.splitlines(keepends=True)))


def at_size(count):
    async def worker(task, inputs):
        return '{"kind": "bug"}' if task.title == "Classify" else f"{task.title} is done."

    plan = triage(["bug", "spam"], "bug", {"title": "Shorten", "dependsOn": "Reply"})
    run(plan, ["Everything is imported by this run."], worker=worker)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    _, seconds, rows = run(plan, [f"Page {n} does not load." for n in range(count)], worker=worker)
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    assert len(rows) == count and all(row["Shorten"] for row in rows)
    print(f"{count:6,} rows: {1000 * seconds / count:.2f} ms and {grown / count:.1f} kB a row")


def on_a_model(model, samples, stronger):
    with (OUTSIDE_DATA / "banking.csv").open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    labels, sample = sorted({row["category"] for row in table}), table[JUDGED_ROWS]
    plan = triage(labels, labels[0], samples=samples, escalate=bool(stronger))
    settings = ModelSettings(default=model, tiers={"strong": stronger} if stronger else {})
    state, seconds, rows = run(plan, [row["text"] for row in sample], settings)
    assert all(bool(row["Reply"]) == (row["kind"] == labels[0]) for row in rows)
    counts, tokens = Counter(), Counter()
    steps = [node for node in state.root.descendants() if node.title == "Classify"]
    for node, row in zip(steps, sample, strict=True):
        first, result = node.attempts[0], node.result
        is_right = json.loads(result.output)["kind"] == row["category"]
        counts["right"] += is_right
        counts["right at the first try"] += (
            json.loads(first.outcome.result.output)["kind"] == row["category"]
        )
        if result.votes:
            agreed = "agreed" if result.votes[0] == result.votes[1] else "disagreed"
            counts.update([agreed, *[f"{agreed} and wrong"] * (not is_right)])
        counts["escalated"] += result.model == stronger
        for attempt in node.attempts:
            for reply in (step for step in attempt.steps if isinstance(step, ev.Replied)):
                spent = reply.input_tokens + reply.output_tokens
                tokens.update({reply.model: spent, "first tries": spent * (attempt is first)})
    print(f"{len(rows)} rows, {len(labels)} labels, {seconds:.0f} s: {dict(counts)}")
    print(f"Tokens for the labels: {dict(tokens)}. In all: {state.spend.tokens:,}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--samples", type=int, default=1)
    parser.add_argument("--stronger")
    parser.add_argument("--rows", type=int)
    arguments, _ = parser.parse_known_args()
    if arguments.model:
        on_a_model(arguments.model, arguments.samples, arguments.stronger)
    elif arguments.rows:
        at_size(arguments.rows)
    else:
        for count in "1000", "10000":
            command = [sys.executable, "-m", "tests.benchmarks.pipelines", "--rows", count]
            subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
