"""Finds and runs the tests that bear on some files, so that a small model need not."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import NamedTuple

from windag_desktop.agents import markdown
from windag_desktop.agents.worker.claims import figures
from windag_desktop.agents.worker.guided.guide import Guide
from windag_desktop.agents.worker.guided.looking import is_test
from windag_desktop.engine import events as ev

_SECONDS = 20
_OUTPUT_SHOWN = 700
_MOST_TEST_FILES = 3
_EXAMPLE = re.compile(r"`((?:python3?|node|sh|bash) [^`<>\[\]]+)`((?:[^.,;\n]|[.,](?=\d))*)")
_READS_ARGUMENTS = re.compile(r"argv|argparse|\b(click|typer|fire|fileinput)\b|\$\{?[1@*]|\bmain\(")
# Runs plain test functions, for a Python that has no pytest.
_WITHOUT_PYTEST = (
    "import runpy, sys; sys.path[:0] = ['.', 'src']; found = runpy.run_path(sys.argv[1]); "
    "[test() for name, test in found.items() if name.startswith('test') and callable(test)]"
)


async def test_command(guide: Guide, paths: Collection[str]) -> str:
    """Nothing if there is no test that can be run."""
    if not _may_run(guide):
        return ""
    stems = {PurePosixPath(path).stem for path in paths}
    known = dict.fromkeys([*filter(is_test, paths), *guide.found.tests])
    commands: list[str] = []
    for test in sorted(known, key=lambda test: not any(stem in test for stem in stems))[:20]:
        text = await guide.read(test)
        bears_on = test in paths or not stems.isdisjoint(re.findall(r"\w+", text))
        if bears_on and len(commands) < _MOST_TEST_FILES and (line := _command(guide, test, text)):
            commands.append(line)
    return " && ".join(commands)


class Trial(NamedTuple):
    tests: ev.CallFinished | None
    doubt: str = ""
    """What is wrong, if anything."""
    failed_file: str = ""
    """One that does not do what an example in the task says."""


async def try_out(guide: Guide, command: str, paths: Collection[str]) -> Trial:
    """Run the tests, and what the task says that these files should do."""
    tests = await run(guide, command) if command else None
    for example, rest in _EXAMPLE.findall(guide.task)[:_MOST_TEST_FILES]:
        program, _, arguments = example.partition(" ")
        if program.startswith("python"):
            program = python(guide) or program
        path = next((word for word in arguments.split() if word in paths), None)
        # With no figure to look for, a failure may only mean that a file it speaks of is missing.
        if path and figures(rest) and (ran := await run(guide, f"{program} {arguments}")):
            printed = ran.output.rpartition("[Exit code")[0]
            if arguments != path and not _READS_ARGUMENTS.search(await guide.read(path)):
                return Trial(tests, f"{path} does not read its arguments.", path)
            if not (ran.ok and figures(rest) <= figures(printed)):
                return Trial(tests, f"The task says that `{example}`{rest}, and it does not.", path)
    return Trial(tests, "The tests fail." if failure(tests) else "")


def failure(tests: ev.CallFinished | None) -> str:
    if tests is None or tests.ok:
        return ""
    return f"The tests fail:\n{markdown.fenced(tests.output[-_OUTPUT_SHOWN:])}"


async def run(guide: Guide, command: str) -> ev.CallFinished | None:
    """None if it was not allowed."""
    if not _may_run(guide):
        return None
    step = await guide.use("shell", command=command, timeout_seconds=_SECONDS)
    guide.has_run |= bool(step.command)
    return step if step.command else None


def _may_run(guide: Guide) -> bool:
    return "shell" in guide.toolbox.names


def python(guide: Guide) -> str | None:
    root = guide.context.services.folder
    own = (
        f"{name}/{'Scripts/python.exe' if os.name == 'nt' else 'bin/python'}"
        for name in (".venv", "venv")
    )
    return next((p for p in own if (root / p).exists()), None) or next(
        filter(shutil.which, ("python3", "python")), None
    )


def line(*parts: str) -> str:
    return subprocess.list2cmdline(parts) if os.name == "nt" else shlex.join(parts)


def _command(guide: Guide, test: str, text: str) -> str:
    test = f"./{test}" if test.startswith("-") else test
    if test.endswith((".js", ".mjs", ".cjs")) and shutil.which("node"):
        is_plain = not re.search(r"\b(describe|it|test|expect)\(", text) or "node:test" in text
        return line("node", test) if is_plain else ""
    if not (test.endswith(".py") and (program := python(guide))):
        return ""
    if "TestCase" in text:
        return line(program, "-m", "unittest", test)
    if re.search(r"^(import|from) pytest|^class Test|^def test\w*\(\w", text, re.MULTILINE):
        return line(
            program, "-m", "pytest", "-q", "-x", "--tb=short", "-p", "no:cacheprovider", test
        )
    if "/" in test or re.search(r"^def test", text, re.MULTILINE):
        return line(program, "-c", _WITHOUT_PYTEST, test)
    return line(program, test)
