"""The commands and their options."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

_OPTIONS = (
    *("model", "base_url", "team", "skills", "workspace", "allow", "max_concurrency", "strategy"),
    *("max_depth", "token_budget", "cost_budget", "local_only", "planning", "attach", "follows"),
    *("reuse", "rerun", "until", "try_rows", "planner_model"),
)


def parse(argv: Sequence[str]) -> Namespace:
    """`command` names the module and the function that carry it out."""
    parser, names = _commands(argv[0] if argv else "")
    if argv and (argv[0] in names or argv[0] in ("-h", "--help")):
        return parser.parse_args(argv)
    window = ArgumentParser(
        prog="windag", add_help=False, epilog="`windag --help` lists the commands."
    )
    window.add_argument("plan", nargs="?", type=Path, metavar="PLAN")
    window.add_argument("--goal", type=_text, metavar="TEXT")
    window.add_argument("-h", "--help", action="help")
    window.add_argument("--version", action="store_true")
    _run_options(window, new=True)
    window.set_defaults(command="window.open_window", commands=names)
    return window.parse_args(argv)


def options_of(arguments: Namespace) -> dict[str, Any]:
    given = {name: getattr(arguments, name, None) for name in _OPTIONS}
    given["allow"] = given["allow"] and ",".join(given["allow"])
    given["inputs"] = dict(getattr(arguments, "input", None) or ()) or None
    return {name: value for name, value in given.items() if value is not None}


def _commands(command_given: str) -> tuple[ArgumentParser, list[str]]:
    parser = ArgumentParser(
        prog="windag",
        usage="windag [PLAN] [options]\n       windag COMMAND ...",
        description="Turns a goal, or a graph that you draw, into tasks for LLM agents and runs "
        "them. With no command, opens the window, which takes the options of `run`.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog="windag")

    def command(name: str, does: str, function: str, *, json: bool = True) -> ArgumentParser:
        sub = commands.add_parser(name, help=does, description=does)
        sub.set_defaults(command=function, name=name)
        if json:
            sub.add_argument("--json", action="store_true", help="print one JSON value")
        return sub

    def takes_run(sub: ArgumentParser) -> ArgumentParser:
        sub.add_argument("run", metavar="RUN", help="a run's id, or `last`")
        return sub

    def writes(sub: ArgumentParser, *, required: bool = False) -> None:
        sub.add_argument("-o", "--output", type=Path, metavar="FILE", required=required)

    run = command("run", "run a plan or a goal without a window", "warming.with_models")
    subject = run.add_mutually_exclusive_group(required=True)
    subject.add_argument("plan", nargs="?", type=Path, metavar="PLAN")
    subject.add_argument("--goal", type=_text, metavar="TEXT")
    _run_options(run, new=True)

    plan = command("plan", "plan a goal, and run nothing", "warming.with_models")
    plan.add_argument("--goal", type=_text, metavar="TEXT", required=True)
    writes(plan)
    _run_options(plan, new=True)

    amend = command("amend", "have the planner change a plan", "warming.with_models", json=False)
    amend.add_argument("plan", type=Path, metavar="PLAN")
    amend.add_argument("change", type=_text, metavar="SENTENCE")
    writes(amend)
    _run_options(amend, new=False)

    evaluate = command("eval", "score a plan on your own cases", "warming.with_models")
    evaluate.set_defaults(name="evaluate")
    evaluate.add_argument("plan", nargs="?", type=Path, metavar="PLAN")
    evaluate.add_argument("--cases", type=Path, metavar="FILE", required=True)
    evaluate.add_argument("--against", metavar="one-agent|PLAN", help="score this too")
    evaluate.add_argument("--min-right", type=_percent, default=0, metavar="PERCENT")
    evaluate.add_argument("--afresh", action="store_true", help="reuse no earlier run of a case")
    _run_options(evaluate, new=True)

    check = command("check", "validate a plan, with no model call", "plans.check")
    check.add_argument("plan", type=Path, metavar="PLAN")
    _plan_options(check)

    resume = takes_run(command("resume", "go on with a run", "warming.with_models"))
    if command_given == "resume":  # The table is slow to import, and the window must open at once.
        _instruction_flags(resume)
    _run_options(resume, new=False)

    runs = command("runs", "list past runs", "past.runs")
    runs.add_argument(
        "search", nargs="*", type=_text, metavar="WORD", help="only runs with all these words"
    )
    takes_run(command("show", "print a run's result", "past.show"))
    writes(takes_run(command("pin", "write a run, or a plan file, as a pinned plan", "past.pin")))
    writes(
        takes_run(command("report", "write a run as one HTML page", "past.report", json=False)),
        required=True,
    )
    undo = takes_run(command("undo", "take back a run's file changes", "past.undo"))
    scope = undo.add_mutually_exclusive_group()
    scope.add_argument("--task", type=_text, metavar="TASK", help="only this task's changes")
    scope.add_argument("--redo", action="store_true", help="bring back what was last undone")
    commit = takes_run(
        command("commit", "commit a run's changes, and none of yours", "past.commit")
    )
    commit.add_argument("-m", "--message", type=_text, default="", metavar="TEXT")
    commit.add_argument("--branch", type=_text, default="", metavar="NAME", help="a new branch")
    fork = takes_run(
        command("fork", "make a paused run from the moment before a task", "past.fork")
    )
    fork.add_argument("task", type=_text, metavar="TASK")
    takes_run(command("delete", "delete a run, and free its space", "past.delete", json=False))

    export = command(
        "export", "write a plan as .json, .yaml, .png, .svg or .mmd", "plans.export", json=False
    )
    export.add_argument("plan", type=Path, metavar="PLAN")
    writes(export, required=True)

    skills = command("skills", "list skills, or rank them for each query", "skills.skills")
    skills.add_argument("queries", nargs="*", type=_text, metavar="QUERY")
    skills.add_argument("--skills", action="append", type=Path, metavar="DIR")
    skills.add_argument("--workspace", type=Path, metavar="DIR")
    return parser, list(commands.choices)


def _instruction_flags(parser: ArgumentParser) -> None:
    """A flag for each operation and answer. `instructions` has them in the order given."""
    from windag_desktop.app.operations import INSTRUCTIONS, Instruction

    def read(name: str, takes_text: bool, typed: str) -> Instruction:
        return Instruction(name, *_pair(typed)) if takes_text else Instruction(name, _text(typed))

    parser.set_defaults(instructions=[])
    for name, each in INSTRUCTIONS.items():
        parser.add_argument(
            f"--{name}",
            dest="instructions",
            action="append",
            type=partial(read, name, bool(each.argument)),
            metavar=f"TASK={each.argument}" if each.argument else "TASK",
            help=each.about,
        )


def _plan_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--team", type=Path, metavar="FILE", help="agents: a file, or a folder of agent files")
    add("--skills", action="append", type=Path, metavar="DIR", help="replaces the usual folders")
    add("--input", action="append", type=_pair, metavar="NAME=VALUE", help="fills in {{NAME}}")


def _run_options(parser: ArgumentParser, *, new: bool) -> None:
    add = parser.add_argument
    add("--model", metavar="NAME", help="a litellm name, `local`, or `local/REPOSITORY_OR_PATH`")
    add("--planner-model", metavar="NAME", help="the coordinator's and the judges' model")
    add("--base-url", metavar="URL", help="that model's endpoint")
    add("--local-only", action="store_const", const=True, help="refuse remote models and tools")
    add(
        "--allow",
        action="append",
        metavar="write,shell,web",
        help="what agents may do besides read",
    )
    add("--workspace", type=Path, metavar="DIR", help="the folder that agents work in")
    _plan_options(parser)
    add("--max-concurrency", type=int, metavar="N")
    add(
        "--strategy",
        metavar="NAME",
        help="dependency-first, round-robin, least-busy or capability-match",
    )
    add("--max-depth", type=int, metavar="N", help="how deep a failing task may be split")
    add("--token-budget", type=int, metavar="N")
    add("--cost-budget", type=float, metavar="USD")
    add("--reuse", metavar="RUN", help="run only what has changed since that run")
    if new:
        add(
            "--from",
            dest="rerun",
            type=_text,
            action="append",
            metavar="TASK",
            help="with --reuse: redo this and what follows",
        )
        add("--until", type=_text, metavar="TASK", help="run only this task and what it needs")
        add("--try-rows", type=int, metavar="N", help="try each map on its first N items only")
        add(
            "--attach",
            action="append",
            type=Path,
            metavar="FILE",
            help="a file for every task to see",
        )
        add("--follows", metavar="RUN", help="let the goal see that run's result")
        way = parser.add_mutually_exclusive_group()
        way.add_argument(
            "--plan-first",
            dest="planning",
            action="store_const",
            const=True,
            help="plan even a simple goal",
        )
        way.add_argument(
            "--direct",
            dest="planning",
            action="store_const",
            const=False,
            help="give the goal to one agent",
        )


def _text(argument: str) -> str:
    """Bytes that the locale could not decode are taken as UTF-8."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def _percent(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(text.removesuffix("%"))) <= 100:
            return number
    raise ArgumentTypeError("give a number from 0 to 100")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = _text(text).partition("=")
    if not (name.strip() and equals):
        raise ArgumentTypeError(f'"{text}" is not of the form NAME=VALUE')
    return name.strip(), value
