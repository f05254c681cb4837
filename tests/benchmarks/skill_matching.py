"""Measures how well and how fast skills are matched.

    python -m tests.benchmarks.skill_matching [FOLDER] [--model NAME]

FOLDER holds tools.json, {name: description}, and dev.jsonl, lines of {"query", "tool"}.
With a model, each of 200 queries is a task with `skill: auto`, run until it has its skill.
"""

import argparse
import asyncio
import json
import os
import tempfile
import time
from collections import Counter
from itertools import cycle
from pathlib import Path

from windag_desktop.agents.services import Watcher
from windag_desktop.app.session import Session
from windag_desktop.engine import events as ev
from windag_desktop.models.client import Models
from windag_desktop.plan.formats.files import plan_from
from windag_desktop.plan.inputs import keep_literal
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options
from windag_desktop.skills import embedding, matching
from windag_desktop.skills.library import Library

ROUTING = Path(__file__).parents[3] / "shared/data/routing"


def write_skills(folder, skills):
    for number, (name, description) in enumerate(skills):
        (home := folder / str(number)).mkdir(parents=True)
        header = (
            f"name: {json.dumps(name)}\ndescription: {json.dumps(description, ensure_ascii=False)}"
        )
        (home / "SKILL.md").write_text(f"---\n{header}\n---\nDo it.\n", encoding="utf-8")
    return folder


def report_accuracy(label, folder, cases):
    library = Library([folder])
    library.rank("warm up")
    start = time.process_time()
    ranked = [[skill.name for skill, _ in library.rank(case["query"], 20)] for case in cases]
    each = (time.process_time() - start) * 1000 / len(cases)
    shares = {
        k: sum(case["tool"] in names[:k] for case, names in zip(cases, ranked, strict=True))
        for k in (1, 5, 20)
    }
    tops = "  ".join(f"top-{k} {hits / len(cases):.1%}" for k, hits in shares.items())
    print(f"{label:18} {tops}  {each:.1f} ms a query")


class UntilChosen(Watcher):
    def changed(self, events, nodes):
        if any(isinstance(event, ev.ModelChosen) for event in events):
            self.session.pause()


async def report_choices(model, folder, cases):
    counts, library, watcher = Counter(), Library([folder]), UntilChosen()
    options = Options.of(model=model, skills=folder, workspace=folder)
    async with Models() as models:
        for number, case in enumerate(cases, 1):
            task = {"title": "Help", "description": case["query"], "skill": "auto"}
            plan = keep_literal(plan_from({"tasks": [task], "settings": {"onSkillGap": "general"}}))
            with await Session.new(plan, options, Host(models, watcher)) as watcher.session:
                (done,) = (await watcher.session.start()).tasks
            counts["right"] += done.skill == case["tool"]
            counts["gaps"] += done.skill == "general-purpose"
            counts["asked"] += bool(done.metrics.token_usage.input_tokens)
            counts["right with no model"] += (
                library.rank(case["query"], 1)[0][0].name == case["tool"]
            )
            print(f"{number}: {case['tool']}, {done.skill}. {dict(counts)}", flush=True)


def seconds_to_first_answer(folder):
    matching._stems.cache_clear()
    start = time.process_time()
    Library([folder]).rank("Plan a trip")
    return time.process_time() - start


def main(data, scratch, model):
    os.environ["WINDAG_HOME"] = str(scratch / "home")
    tools = json.loads((data / "tools.json").read_text(encoding="utf-8"))
    cases = list(map(json.loads, (data / "dev.jsonl").read_text(encoding="utf-8").splitlines()))
    folder = write_skills(scratch / "tools", tools.items())
    if model:
        embedding.download()
        asyncio.run(report_choices(model, folder, cases[400:600]))
        return
    report_accuracy("Words", folder, cases)
    embedding.download()
    report_accuracy("Words and meaning", folder, cases)

    numbered = zip(range(600), cycle(tools.items()), strict=False)
    folder = write_skills(scratch / "many", ((f"{name} {n}", text) for n, (name, text) in numbered))
    cold, cached = seconds_to_first_answer(folder), seconds_to_first_answer(folder)
    print(f"600 skills: indexed in {cold:.2f} s, from the cache in {cached:.2f} s", end=" ")
    print(f"({cached / cold:.0%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", nargs="?", type=Path, default=ROUTING)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.data, Path(scratch), arguments.model)
