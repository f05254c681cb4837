"""Measures how well and how fast skills are matched.

    python -m tests.benchmarks.skill_matching [FOLDER]

FOLDER holds tools.json, {name: description}, and dev.jsonl, lines of {"query", "tool"}.
"""

import json
import os
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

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


def seconds_to_first_answer(folder):
    matching._stems.cache_clear()
    start = time.process_time()
    Library([folder]).rank("Plan a trip")
    return time.process_time() - start


def main(data, scratch):
    os.environ["WINDAG_HOME"] = str(scratch / "home")
    tools = json.loads((data / "tools.json").read_text(encoding="utf-8"))
    cases = list(map(json.loads, (data / "dev.jsonl").read_text(encoding="utf-8").splitlines()))
    folder = write_skills(scratch / "tools", tools.items())
    report_accuracy("Words", folder, cases)
    embedding.download()
    report_accuracy("Words and meaning", folder, cases)

    numbered = zip(range(600), cycle(tools.items()), strict=False)
    folder = write_skills(scratch / "many", ((f"{name} {n}", text) for n, (name, text) in numbered))
    cold, cached = seconds_to_first_answer(folder), seconds_to_first_answer(folder)
    print(f"600 skills: indexed in {cold:.2f} s, from the cache in {cached:.2f} s", end=" ")
    print(f"({cached / cold:.0%})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]) if sys.argv[1:] else ROUTING, Path(scratch))
