"""What each arm of an evaluation runs for a case."""

import glob
from dataclasses import dataclass

from windag_desktop.app.evaluation.cases import Case
from windag_desktop.errors import Refusal
from windag_desktop.plan import inputs
from windag_desktop.plan.conditions import parsed
from windag_desktop.plan.editing import edits
from windag_desktop.plan.model import Plan, Source, walk
from windag_desktop.plan.team import with_team
from windag_desktop.runtime.options import Options
from windag_desktop.runtime.preparation import find_task

ONE_AGENT = "one-agent"


@dataclass(frozen=True, slots=True)
class Way:
    """A plan, or with none the case's own goal. `alone` gives the goal to one agent."""

    name: str
    plan: Plan | None
    alone: bool = False

    def job(self, case: Case, options: Options) -> tuple[Plan | str, Options, Case]:
        """What to run, with which options, and the case with its task as an id. Raises Refusal."""
        given = options.inputs | case.inputs
        if self.plan and not (self.alone or case.goal):
            return _planned(self.plan, case, options.replace(inputs=given))
        if self.plan and not self.alone:
            raise Refusal("It has a goal of its own, so it cannot be run with a plan.")
        values = (inputs.values_of(self.plan) if self.plan else {}) | given
        if not (goal := inputs.fill(case.goal or (self.plan.goal if self.plan else ""), values)):
            raise Refusal(f"{'The plan' if self.plan else 'It'} has no goal to give to an agent.")
        # Whatever the plan's tasks are told, the one agent is told too.
        used = inputs.names_used((), case.goal or (self.plan.goal if self.plan else ""))
        told = {name: value for name, value in values.items() if name not in used}
        told |= {} if case.item is None else {"Only this item": case.item}
        lines = [goal, *(f"{name}: {value}" for name, value in told.items())]
        if case.expect.fields:
            lines.append(f"Answer in JSON, with {', '.join(case.expect.fields)}.")
        planning = False if self.alone else options.planning
        options = options.replace(inputs={}, planning=planning)
        return "\n\n".join(lines), options, case.replace(task=None)


def _planned(plan: Plan, case: Case, options: Options) -> tuple[Plan, Options, Case]:
    inputs.supply(with_team(plan, options.team)[0], options.inputs)
    if case.task is None:
        if case.item is not None:
            raise Refusal('An "item" needs the "task" of its map.')
        return plan, options, case
    task = find_task(list(walk(plan.tasks)), case.task)
    if case.item is not None:
        if task.over is None:
            raise Refusal(f'It has an item, and "{task.title}" is not a map.')
        is_file = isinstance(task.over, Source) and task.over.files
        item = parsed(case.item) if case.item.startswith("{") else case.item
        over = Source(files=glob.escape(case.item)) if is_file else (item,)
        plan = edits.update(plan, task.id, over=over, save_as=None, columns=())
    return plan, options.replace(until=task.id), case.replace(task=task.id)
