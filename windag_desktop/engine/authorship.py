"""A run's tasks as their authors wrote them, without what the run has added."""

from collections.abc import Iterator

from windag_desktop.engine.enums import Origin
from windag_desktop.engine.state import Node
from windag_desktop.plan.model import Task
from windag_desktop.plan.references import redirect
from windag_desktop.plan.task_types import TaskType


def without_inserted_gates(parent: Node) -> Iterator[tuple[Node, Task]]:
    inserted = {n.id: n.written.depends_on for n in parent.children if n.origin is Origin.INSERTED}
    for node in parent.children:
        if node.id in inserted:
            continue
        task = redirect(node.written, inserted) if inserted else node.written
        if task.breakpoint and node.origin is Origin.PLANNED and not node.ask_first:
            task = task.replace(breakpoint=False)  # It guarded a gate, and a person has agreed.
        yield node, task


def as_written(parent: Node) -> tuple[Task, ...]:
    """Groups keep their tasks, and the planner's tasks keep the agents that they were given."""
    return tuple(
        task.replace(
            assignee=node.agent if node.origin is Origin.PLANNED else task.assignee,
            tasks=as_written(node) if task.type is TaskType.GROUP else task.steps,
        )
        for node, task in without_inserted_gates(parent)
    )
