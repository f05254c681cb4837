"""The commands on plan files that call no model: `check` and `export`."""

from argparse import Namespace
from pathlib import Path

from windag_desktop import storage
from windag_desktop.app import checking
from windag_desktop.cli import printing
from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.files import dump_plan, read_plan, save_plan
from windag_desktop.plan.formats.syntax import YAML_SUFFIXES
from windag_desktop.plan.model import Plan
from windag_desktop.plan.validation import validate


def check(arguments: Namespace) -> None:
    plan, warnings = read_plan(arguments.plan)
    checked = checking.check(plan, arguments.team, dict(arguments.input or ()), arguments.skills)
    printing.warn([*warnings, *checked.warnings])
    titles = [[task.title for task in wave] for wave in checked.waves]
    clashes = [([c.first.title, c.second.title], list(c.files)) for c in checked.conflicts]
    if arguments.json:
        found = [{"tasks": pair, "files": files} for pair, files in clashes]
        return printing.show_json({"waves": titles, "conflicts": found})
    lines = [f"Wave {number}: {', '.join(wave)}" for number, wave in enumerate(titles, 1)]
    lines += (
        f'"{a}" goes before "{b}": both write {", ".join(files)}' for (a, b), files in clashes
    )
    return printing.show("\n".join([*lines, "The plan is valid."]))


def export(arguments: Namespace) -> None:
    path: Path = arguments.output
    suffix = path.suffix.lower()
    if suffix not in (".json", ".windag", *YAML_SUFFIXES, ".mmd", ".png", ".svg"):
        raise Refusal(f"Cannot export to {path.name}. Use .json, .yaml, .png, .svg or .mmd.")
    check_destination(path)
    plan, warnings = read_plan(arguments.plan)
    validate(plan)
    printing.warn(warnings)
    if suffix == ".mmd":
        from windag_desktop.plan.formats.mermaid import to_mermaid

        storage.write_whole(path, to_mermaid(plan))
    elif suffix in (".png", ".svg"):
        from windag_desktop.ui.canvas.export import export_image

        export_image(plan, path)
    else:
        save_plan(plan, path)


def check_destination(path: Path | None) -> None:
    """Find out before the work is done, and paid for, that it could not be saved."""
    if path and (path.is_dir() or not path.absolute().parent.is_dir()):
        cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise Refusal(f"Cannot write {path}: {cause}.")


def write_plan(plan: Plan, path: Path | None) -> None:
    if path:
        save_plan(plan, path)
    else:
        printing.show(dump_plan(plan).rstrip())
