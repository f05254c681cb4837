"""The commands on plan files that call no model: `check` and `export`."""

from argparse import Namespace
from itertools import islice
from pathlib import Path

from windag_desktop import storage
from windag_desktop.cli import printing
from windag_desktop.errors import Refusal
from windag_desktop.plan.conflicts import Conflict, conflicts
from windag_desktop.plan.formats.files import dump_plan, read_plan, save_plan
from windag_desktop.plan.formats.syntax import YAML_SUFFIXES
from windag_desktop.plan.graph import waves
from windag_desktop.plan.inputs import fill_task, supply, values_of
from windag_desktop.plan.model import Plan, Task, walk
from windag_desktop.plan.team import with_team
from windag_desktop.plan.validation import validate

_MOST_PAIRS = 50_000


def check(arguments: Namespace) -> None:
    plan, warnings = read_plan(arguments.plan)
    plan, more = with_team(plan, arguments.team)
    validate(plan)
    plan = supply(plan, dict(arguments.input or ()))
    values = values_of(plan)

    def filled(task: Task) -> Task:
        task = fill_task(task, values)
        return task.replace(tasks=tuple(map(filled, task.tasks))) if task.tasks else task

    tasks = list(map(filled, plan.tasks))
    printing.warn([*warnings, *more, *_missing_skills(plan, arguments.skills)])
    titles = [[task.title for task in wave] for wave in waves(tasks)]
    clashes = [([c.first.title, c.second.title], list(c.files)) for c in _conflicts(tasks)]
    if arguments.json:
        found = [{"tasks": pair, "files": files} for pair, files in clashes]
        return printing.show_json({"waves": titles, "conflicts": found})
    lines = [f"Wave {number}: {', '.join(wave)}" for number, wave in enumerate(titles, 1)]
    lines += (
        f'"{a}" goes before "{b}": both write {", ".join(files)}' for (a, b), files in clashes
    )
    return printing.show("\n".join([*lines, "The plan is valid."]))


def _conflicts(tasks: list[Task]) -> list[Conflict]:
    if len(found := list(islice(conflicts(tasks), _MOST_PAIRS + 1))) <= _MOST_PAIRS:
        return found
    printing.warn([f"Over {_MOST_PAIRS:,} pairs conflict, so only each task's nearest is listed."])
    return list(conflicts(tasks, nearest_only=True))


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


def _missing_skills(plan: Plan, folders: list[Path] | None) -> list[str]:
    named = {task.skill for task in walk(plan.tasks) if task.skill} - {"auto"}
    if not (named or folders):
        return []
    from windag_desktop.cli.skills import library_of

    library = library_of(folders, Path.cwd())
    return [f'The skill "{name}" is missing.' for name in sorted(named) if not library.get(name)]
