"""Turns the planner's tasks into an edit that keeps finished work, drawn tasks and gates."""

from collections.abc import Sequence

import networkx as nx

from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import DONE, Cause, Job, Origin, Status
from windag_desktop.engine.state import Node, RunState, is_gate
from windag_desktop.engine.tree import is_news
from windag_desktop.errors import Refusal
from windag_desktop.plan.graph import digraph
from windag_desktop.plan.model import Logic, Task, walk
from windag_desktop.plan.references import Ids, redirect, resolve, title_key
from windag_desktop.plan.task_types import TaskType
from windag_desktop.plan.validation import graph_problems, refuse


def replaceable(parent: Node, order: ev.Queued | None = None) -> list[Node]:
    """The children that the planner may take away: its own, failed or not yet started."""
    guarded: set[Node] = set()
    for wave in parent.family.waves if parent.family else ():
        for child in wave:
            # Removing what follows a gate would let its replacement go round the gate.
            if _holds_open_gate(child) or not guarded.isdisjoint(child.dependencies):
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


def _holds_open_gate(node: Node) -> bool:
    """Whether it is, or contains, a gate that is undecided or was rejected."""
    return any(is_gate(n) and n.status is not Status.COMPLETED for n in (node, *node.descendants()))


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
    news = {task.id for task in tasks if is_news(task, state.nodes.get(task.id))}
    stuck = next((child.written for child in leaving if child.id == order.about), None)
    if stuck and stuck.id not in put and len(_finals(tasks)) == len(tasks):
        # The answer names only prerequisites, so they go before the task that lacked them.
        tasks.append(stuck.replace(depends_on=(*stuck.depends_on, *_finals(tasks))))
        leaving = []
    dropped = [child for child in leaving if child.id not in put]
    tasks += _rewire(staying, dropped, tasks)
    after = {child.id: child.written for child in parent.children if child not in dropped}
    after |= {task.id: task for task in tasks}
    refuse(graph_problems(list(after.values()), logic))
    check_room(state, sum(task.id not in state.nodes for task in walk(tasks)))
    gates = [child for child in staying if child.status not in DONE and _holds_open_gate(child)]
    after = _held_back(after, news, gates)
    return ev.Edit(parent.id, tuple(after[t.id] for t in tasks), tuple(c.id for c in dropped))


def _held_back(tasks: dict[str, Task], news: set[str], gates: list[Node]) -> dict[str, Task]:
    """Keep new work from going round a gate, since any of it could be what the gate holds back.

    It waits for each gate. What a gate itself waits for cannot, so that asks a person instead.
    """
    graph, held = digraph(list(tasks.values())), dict(tasks)
    order = [task_id for task_id in nx.topological_sort(graph) if task_id in news]
    before = {task_id for gate in gates for task_id in nx.ancestors(graph, gate.id)}
    for gate in sorted(gates, key=lambda gate: -gate.wave):  # A later one implies those before it.
        behind = nx.descendants(graph, gate.id)
        for task in (held[task_id] for task_id in order if task_id not in behind):
            if task.id not in before:
                held[task.id] = task.replace(depends_on=(*task.depends_on, gate.id))
                graph.add_edge(gate.id, task.id)
                behind |= nx.descendants(graph, task.id)
            elif task.type is not TaskType.GATE:
                held[task.id] = task.replace(breakpoint=True)
    return held


def check_room(state: RunState, new_tasks: int) -> None:
    if new_tasks > state.tasks_left:
        raise Refusal(
            f"That makes {new_tasks} new tasks, and only {state.tasks_left} more are allowed."
        )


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
        if lost := [need for need in child.dependencies if need in dropped]:
            later = nx.descendants(graph, child.id)
            earlier = [task for task in tasks if task.id not in later]
            namesakes = {title_key(task.title): [task.id] for task in earlier}
            targets = {n.id: namesakes.get(title_key(n.title), _finals(earlier)) for n in lost}
            rewired.append(redirect(child.written, targets))
    return rewired


def _finals(tasks: list[Task]) -> list[str]:
    needed = {need for task in tasks for need in task.depends_on}
    return [task.id for task in tasks if task.id not in needed]
