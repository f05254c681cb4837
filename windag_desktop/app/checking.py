"""Checks a plan, with no model call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from windag_desktop.plan.conflicts import Conflict, conflicts
from windag_desktop.plan.graph import waves
from windag_desktop.plan.inputs import fill_task, supply, values_of
from windag_desktop.plan.model import Plan, Task, walk
from windag_desktop.plan.team import with_team
from windag_desktop.plan.validation import validate

_MOST_PAIRS = 50_000


@dataclass(frozen=True, slots=True)
class Checked:
    """What is known of a valid plan's top level before it runs."""

    waves: list[list[Task]]
    conflicts: list[Conflict]
    warnings: list[str]


def check(
    plan: Plan, team: Path | None, inputs: Mapping[str, str], skills: Sequence[Path] | None
) -> Checked:
    """Raises Refusal if the plan could not run."""
    plan, warnings = with_team(plan, team)
    validate(plan)
    plan = supply(plan, dict(inputs))
    values = values_of(plan)

    def filled(task: Task) -> Task:
        task = fill_task(task, values)
        return task.replace(tasks=tuple(map(filled, task.tasks))) if task.tasks else task

    tasks = list(map(filled, plan.tasks))
    warnings = [*warnings, *_missing_skills(plan, skills)]
    if len(found := list(islice(conflicts(tasks), _MOST_PAIRS + 1))) > _MOST_PAIRS:
        warnings.append(
            f"Over {_MOST_PAIRS:,} pairs conflict, so only each task's nearest is listed."
        )
        found = list(conflicts(tasks, nearest_only=True))
    return Checked(waves(tasks), found, warnings)


def _missing_skills(plan: Plan, folders: Sequence[Path] | None) -> list[str]:
    named = {task.skill for task in walk(plan.tasks) if task.skill} - {"auto"}
    if not (named or folders):
        return []
    from windag_desktop.skills.library import library_of  # Few plans need it.

    library = library_of(folders, Path.cwd())
    return [f'The skill "{name}" is missing.' for name in sorted(named) if not library.get(name)]
