"""Changes to a plan that is not running: by a sentence, or by splitting one task."""

import json
from typing import Any

from windag_desktop.agents.answers import NOT_FOR_THE_PLANNER, find_json, parse_tasks, read_tasks
from windag_desktop.agents.context import AttemptContext
from windag_desktop.agents.conversation import Conversation
from windag_desktop.agents.planner import planning
from windag_desktop.agents.prompting import paragraphs, prompt, system, user
from windag_desktop.errors import Refusal
from windag_desktop.plan.editing.outline import refuse_changes_to_used
from windag_desktop.plan.model import Plan, Task, walk
from windag_desktop.plan.references import Ids, redirect, resolve, title_key
from windag_desktop.plan.task_types import TaskType
from windag_desktop.plan.validation import graph_problems, refuse


async def amend(context: AttemptContext, plan: Plan, sentence: str) -> Plan:
    shown = json.dumps([_fields(task, plan.tasks) for task in plan.tasks], ensure_ascii=False)
    talk = await Conversation.open(context, "amend")
    team = ", ".join(agent.name for agent in plan.agents)
    talk.say(
        system(paragraphs((not talk.traits.small and prompt("planner")) or None, prompt("amend")))
    )
    talk.say(
        user(
            paragraphs(
                team and f"The team: {team}", f"The plan: {shown}", f"The change: {sentence}"
            )
        )
    )
    return await talk.until_usable(lambda text: _apply(plan, text))


async def split(context: AttemptContext, plan: Plan, target: Task) -> Plan:
    """The plan with one task turned into a group of smaller ones."""

    def read(text: str) -> Plan:
        tasks, logic = read_tasks(text)
        taken = {task.id for task in walk(plan.tasks)}
        children = _on_team(plan, resolve(tasks, Ids(taken), keep_ids=False))
        group = target.replace(type=TaskType.GROUP, logic=logic, tasks=children, writes=())
        refuse(graph_problems([group.replace(depends_on=(), when=())]))
        refuse_changes_to_used(plan, changed := plan.replace(tasks=_swap(plan.tasks, group)))
        return changed

    situation = [
        ("The task", paragraphs(target.title, target.description)),
        ("What to do", prompt("expand")),
    ]
    return await planning.consult(
        await planning.brief(context, "expand", target.brief, situation), read
    )


def _apply(plan: Plan, text: str) -> Plan:
    answer = find_json(text, _is_change)
    answer = {"tasks": answer} if isinstance(answer, list) else answer
    current = {title_key(task.title): task for task in plan.tasks}
    removed = [title_key(str(title)) for title in answer.get("remove") or ()]
    if unknown := [title for title in removed if title not in current]:
        raise Refusal(f'There is no task "{unknown[0]}" to remove.')
    tasks = {key: task for key, task in current.items() if key not in removed}
    for fields in answer.get("tasks") or ():
        key = title_key(str(fields.get("title")))
        old = current.get(key)
        before = _fields(old, plan.tasks) if old else {}
        (task,) = parse_tasks([before | fields | {"id": None}])
        if old:  # Only what the answer really changes is taken from it.
            (echo,) = parse_tasks([before])
            task = old.replace(**{name: new for name, new in task if new != getattr(echo, name)})
        (tasks[key],) = _on_team(plan, (task,))
    # What followed a removed task now follows what that task followed.
    result = list(tasks.values())
    for gone in map(current.__getitem__, removed * len(removed)):
        result = [
            redirect(t, dict.fromkeys((gone.id, gone.title), gone.depends_on)) for t in result
        ]
    resolved = resolve(result)
    refuse(graph_problems(resolved))
    refuse_changes_to_used(plan, changed := plan.replace(tasks=resolved))
    return changed


def _is_change(value: Any) -> bool:
    change = {"tasks": value} if isinstance(value, list) else value
    if not (isinstance(change, dict) and change.keys() & {"tasks", "remove"}):
        return False
    tasks, remove = change.get("tasks") or [], change.get("remove") or []
    return (
        isinstance(remove, list)
        and isinstance(tasks, list)
        and all(isinstance(t, dict) for t in tasks)
    )


def _fields(task: Task, siblings: tuple[Task, ...]) -> dict[str, Any]:
    """A task as the planner would write it."""
    titles = {sibling.id: sibling.title for sibling in siblings if sibling.id in task.depends_on}
    named = redirect(task, {other.id: [other.title] for other in (*siblings, *task.tasks)})
    fields = named.model_dump(mode="json", exclude_defaults=True, exclude={"id", "tasks"})
    fields |= {"type": task.type, "dependsOn": list(titles.values())}
    if task.tasks:
        fields["tasks"] = [_fields(child, task.tasks) for child in task.tasks]
    return {key: value for key, value in fields.items() if key not in NOT_FOR_THE_PLANNER}


def _on_team(plan: Plan, tasks: tuple[Task, ...]) -> tuple[Task, ...]:
    """An assignee that the team does not have counts as none."""
    names = {agent.name.casefold(): agent.name for agent in plan.agents}
    return tuple(
        task.replace(
            assignee=names.get((task.assignee or "").casefold()) if names else task.assignee,
            tasks=_on_team(plan, task.tasks),
        )
        for task in tasks
    )


def _swap(tasks: tuple[Task, ...], new: Task) -> tuple[Task, ...]:
    return tuple(
        new
        if task.id == new.id
        else task.replace(tasks=_swap(task.tasks, new))
        if task.tasks
        else task
        for task in tasks
    )
