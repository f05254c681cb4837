"""Bugs of QuixBugs (Lin and others, MIT): a check with repairs and samples, against one call.

    python -m tests.benchmarks.repairs --model NAME --save FOLDER

The check has the first test that the bug fails, and the first that it passes. The grade is by all
the program's tests. The two programs that are everyday jobs are left out. Given the same folder
again, it goes on from where it was.
"""

import argparse
import asyncio
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.everyday.job import OUTSIDE_DATA
from windag_desktop.app.evaluation.cases import Case, Expect
from windag_desktop.app.evaluation.running import Evaluation
from windag_desktop.models.client import Models
from windag_desktop.plan.formats.files import plan_from
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.options import Options

EVERYDAY_JOBS = (4, 12)
PYTHON = f"timeout 10 {shlex.quote(sys.executable)} -B"
CHECKED = {
    "title": "Fix the bug in program.py",
    "writes": "program.py",
    "check": f"{PYTHON} test_program.py",
    "samples": 3,
}
ONE_CALL = {
    "title": "Fix the bug",
    "description": "Fix the one bug in program.py. Give the whole function, in a code fence.",
    "saveAs": "answer.md",
}
FROM_EITHER = """\
import pathlib, re
answer = pathlib.Path("answer.md")
code = answer.read_text() if answer.exists() else ""
fenced = re.findall(r"```\\w*\\n(.*?)```", code, re.S)
exec(fenced[0] if fenced else code or pathlib.Path("program.py").read_text())
"""


def asserts(name, tests):
    def line(given, result):
        call = f"{name}(*{given!r})"
        return f"assert {f'list({call})' if isinstance(result, list) else call} == {result!r}\n"

    return "".join(line(*test) for test in tests)


def passes(program, test):
    code = f"{program['buggy']}\n{asserts(program['name'], [test])}"
    return not subprocess.run(
        ["timeout", "1", sys.executable, "-c", code], capture_output=True
    ).returncode


def case_of(program, folder):
    name, outcomes = program["name"], {}
    for test in program["tests"]:
        if len(outcomes) < 2:
            outcomes.setdefault(passes(program, test), test)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "program.py").write_text(program["buggy"], "utf-8")
    seen = f"from program import {name}\n\n{asserts(name, outcomes.values())}"
    (folder / "test_program.py").write_text(seen, "utf-8")
    check = f"{PYTHON} -c {shlex.quote(FROM_EITHER + asserts(name, program['tests']))}"
    return Case(name=name, workspace=folder, expect=Expect(check=check))


async def main(model, base_url, save):
    os.environ["WINDAG_HOME"] = str(save / "home")
    lines = (OUTSIDE_DATA / "quixbugs.jsonl").read_text("utf-8").splitlines()
    programs = [json.loads(line) for n, line in enumerate(lines) if n not in EVERYDAY_JOBS]
    cases = [case_of(program, save / program["name"]) for program in programs]
    options = Options.of(model=model, base_url=base_url, allow="write,shell")

    def tell(arm, number):
        print(cases[number].name, arm.name, arm.cells[number].right, flush=True)

    async with Models() as models:
        plans = plan_from([CHECKED]), plan_from([ONE_CALL])
        scores = await Evaluation(plans[0], cases, plans[1], options, Host(models)).run(tell)
    print(f"Checked: {scores.arms[0]}\nOne call: {scores.arms[1]}")
    print(scores.unfinished or scores.verdict)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url")
    parser.add_argument("--save", type=Path, required=True, metavar="FOLDER")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.model, arguments.base_url, arguments.save.absolute()))
