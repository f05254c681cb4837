"""Turns the planner's tasks into an edit that keeps finished work, drawn tasks and gates."""

from collections.abc import Sequence

import networkx as nx

from windag_desktop.engine import events as ev
from windag_desktop.engine.state import Node, RunState, is_gate
from windag_desktop.engine.terms import Cause, Job, Origin, Status
from windag_desktop.errors import Refusal
from windag_desktop.plan.graph import digraph
from windag_desktop.plan.model import Logic, Task, walk
from windag_desktop.plan.references import Ids, redirect, resolve, title_key
from windag_desktop.plan.validation import graph_problems, refuse


def replaceable(parent: Node, order: ev.Queued | None = None) -> list[Node]:
    """The children that the planner may take away: its own, failed or not yet started."""
    guarded: set[Node] = set()
    for wave in parent.family.waves if parent.family else ():
        for child in wave:
            # Removing what follows a gate would let its replacement go round the gate.
            unpassed = (
                n for n in (child, *child.descendants()) if n.status is not Status.COMPLETED
            )
            if any(map(is_gate, unpassed)) or not guarded.isdisjoint(child.needs):
                guarded.add(child)
    stuck = order.about if order and order.job is Job.UNBLOCK else None
    return [
        child
        for child in parent.children
        if child.origin is Origin.PLANNED
        and (
            (child.untouched and child not in guarded)
            or (child.failure and child.failure.cause is Cause.TASK and child not in guarded)
            or (child.id == stuck and child.status is Status.RUNNING and not child.active)
        )
    ]


def revise(
    state: RunState, parent: Node, order: ev.Queued, answer: Sequence[Task], logic: Logic
) -> ev.Edit:
    """The edit that an answer asks for. Raises Refusal, in words for the planner, if unusable."""
    leaving = replaceable(parent, order)
    staying = [child for child in parent.children if child not in leaving]
    tasks = _identify(state, parent, answer, staying, leaving)
    if not tasks:
        return ev.Edit(parent.id)
    if logic is not Logic.AND and staying:
        raise Refusal('Some tasks stay, so "logic" must be "and". Put alternatives in a group.')
    put = {task.id for task in tasks}
    stuck = next((child.written for child in leaving if child.id == order.about), None)
    if stuck and stuck.id not in put and len(_finals(tasks)) == len(tasks):
        # The answer names only prerequisites, so they go before the task that lacked them.
        tasks.append(stuck.replace(depends_on=(*stuck.depends_on, *_finals(tasks))))
        leaving = []
    dropped = [child for child in leaving if child.id not in put]
    tasks += _rewire(staying, dropped, tasks)
    after = {child.id: child.written for child in parent.children if child not in dropped}
    refuse(graph_problems(list((after | {task.id: task for task in tasks}).values()), logic))
    check_room(state, sum(task.id not in state.nodes for task in walk(tasks)))
    return ev.Edit(parent.id, tuple(tasks), tuple(child.id for child in dropped))


def check_room(state: RunState, new_tasks: int) -> None:
    if new_tasks > state.room:
        raise Refusal(f"That makes {new_tasks} new tasks, and only {state.room} more are allowed.")


def _identify(
    state: RunState, parent: Node, answer: Sequence[Task], staying: list[Node], leaving: list[Node]
) -> list[Task]:
    """Resolve the answer. A repeat of a task that stays is that task, and changes nothing."""
    prefix = f"{parent.id}." if parent.id else ""
    beside = [child.task for child in staying]
    kept = {title_key(child.title): child.id for child in staying}
    repeats = {task.id: [kept[key]] for task in answer if (key := title_key(task.title)) in kept}
    fresh = [redirect(task, repeats) for task in answer if title_key(task.title) not in kept]
    tasks = resolve(fresh, Ids(state.nodes, prefix), beside, keep_ids=False)
    # An unstarted task that comes back keeps its node, so its card does not jump.
    returning = {
        title_key(child.title): child.id for child in leaving if not (child.failure or child.family)
    }
    same = {
        task.id: [returning[key]]
        for task in tasks
        if (key := title_key(task.title)) in returning and not task.tasks
    }
    return [redirect(task, same).replace(id=same.get(task.id, [task.id])[0]) for task in tasks]


def _rewire(staying: list[Node], dropped: list[Node], tasks: list[Task]) -> list[Task]:
    """Make what depended on a dropped task depend on whatever took its place."""
    graph = digraph([*tasks, *(child.written for child in staying)])
    rewired = []
    for child in staying:
        if lost := [need for need in child.needs if need in dropped]:
            later = nx.descendants(graph, child.id)
            earlier = [task for task in tasks if task.id not in later]
            namesakes = {title_key(task.title): [task.id] for task in earlier}
            targets = {n.id: namesakes.get(title_key(n.title), _finals(earlier)) for n in lost}
            rewired.append(redirect(child.written, targets))
    return rewired


def _finals(tasks: list[Task]) -> list[str]:
    needed = {need for task in tasks for need in task.depends_on}
    return [task.id for task in tasks if task.id not in needed]
