"""Freezes a plan or a run into a plan that calls no planner."""

import re
from collections.abc import Callable

from windag_desktop.engine import events as ev
from windag_desktop.engine.authorship import as_written, without_inserted_gates
from windag_desktop.engine.enums import Origin
from windag_desktop.engine.machine import Machine
from windag_desktop.engine.state import Node, RunState
from windag_desktop.errors import Refusal
from windag_desktop.plan.inputs import keep_literal, names_used
from windag_desktop.plan.model import Logic, Plan, Task, walk
from windag_desktop.plan.task_types import Children, TaskType
from windag_desktop.plan.team import GENERAL_PURPOSE, with_subplans
from windag_desktop.plan.validation import validate
from windag_desktop.runtime.agent_matcher import AgentMatcher

_SHORTEST_TELLING_VALUE = 4


def pin_plan(plan: Plan) -> Plan:
    """The plan with its agents and skills fixed. It may block on the embedding model."""
    validate(plan := with_subplans(plan))
    state = RunState()
    Machine(state, AgentMatcher(plan.agents, plan.tasks)).handle(ev.RunStarted(plan), 0.0)
    return pin_run(state)


def pin_run(state: RunState) -> Plan:
    if state.drafting:
        raise Refusal("The run has no plan yet, so there is nothing to pin.")
    plan = state.plan
    agents = () if plan.agents == (GENERAL_PURPOSE,) else plan.agents
    tasks = _pinned(state.root, _generaliser(state), bool(agents))
    ids = {task.id for task in walk(tasks)}
    still_open = dict.fromkeys(names_used(plan.tasks, plan.goal))
    return keep_literal(
        plan.replace(
            inputs=still_open | plan.inputs,
            agents=agents,
            tasks=tasks,
            settings=plan.settings.replace(recalibrate=False),
            layout={task_id: place for task_id, place in plan.layout.items() if task_id in ids},
        )
    )


def as_plan(state: RunState) -> Plan:
    """A run's tasks without what they unfolded into, to edit and run again."""
    return keep_literal(state.plan.replace(tasks=as_written(state.root)))


def _pinned(parent: Node, generalise: Callable[[str], str], has_team: bool) -> tuple[Task, ...]:
    tasks = []
    for node, task in without_inserted_gates(parent):
        if node.origin is Origin.PLANNED:
            task = task.replace(
                title=generalise(task.title), description=generalise(task.description)
            )
        if has_team and (task.needs_agent or (node.origin is Origin.PLANNED and not task.steps)):
            task = task.replace(assignee=node.agent)
        if node.model_choice and node.model_choice.skill:
            task = task.replace(skill=node.model_choice.skill)
        if node.family and task.type is not TaskType.MAP:
            children = _pinned(node, generalise, has_team)
            task = _as_group(task, node.family.logic, children)
        elif task.steps:
            task = task.replace(tasks=tuple(map(_pinned_step, task.steps)))
        elif task.facts.children is Children.PLANNED and not node.result:
            raise Refusal(
                f'The phase "{node.title}" has not been planned yet. Run it, then pin the run.'
            )
        elif task.facts.children in (Children.ON_FAILURE, Children.PLANNED):
            task = task.replace(type=TaskType.ATOMIC)
        tasks.append(task)
    return tuple(tasks)


def _pinned_step(step: Task) -> Task:
    if step.facts.children is Children.PLANNED:
        raise Refusal(f'The phase "{step.title}" is planned for each item, so it cannot be pinned.')
    kind = TaskType.ATOMIC if step.facts.children is Children.ON_FAILURE else step.type
    return step.replace(type=kind, tasks=tuple(map(_pinned_step, step.tasks)))


def _as_group(task: Task, logic: Logic, children: tuple[Task, ...]) -> Task:
    if task.type is not TaskType.GROUP:
        task = task.replace(type=TaskType.GROUP, assignee=None, skill=None, writes=())
    return task.replace(logic=logic, tasks=children)


def _generaliser(state: RunState) -> Callable[[str], str]:
    """Puts the inputs' names back where the planner wrote their values, so new values apply."""
    values = state.root.values.items()
    names = {v: name for name, v in values if len(v) >= _SHORTEST_TELLING_VALUE and "{{" not in v}
    if not names:
        return str
    longest_first = sorted(names, key=len, reverse=True)
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)")
    return lambda text: pattern.sub(lambda match: "{{" + names[match[0]] + "}}", text)
