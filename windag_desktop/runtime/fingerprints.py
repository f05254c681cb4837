"""Tells whether a task is the same as it was in an earlier run."""

from collections.abc import Sequence

from windag_desktop.agents import prompt_builder
from windag_desktop.engine import outputs
from windag_desktop.engine.authorship import without_inserted_gates
from windag_desktop.engine.enums import Status
from windag_desktop.engine.state import Node, RunState
from windag_desktop.plan.graph import waves
from windag_desktop.plan.inputs import fill, fill_task, values_of
from windag_desktop.plan.model import Plan, Task, walk

# These say when or how often a task runs, and not what it comes to.
_BESIDE_THE_POINT = {
    *("id", "depends_on", "tasks", "assignee", "over", "run_with", "singleton", "max_retries"),
    *("timeout_seconds", "estimate_seconds", "breakpoint", "frozen", "when", "repeat"),
}


def fingerprint(state: RunState, node: Node) -> str:
    """A digest of a task's own fields, its agent, the goal and its inputs."""
    agent = next((agent for agent in state.plan.agents if agent.name == node.agent), None)
    inputs = node.inputs if node.parent else node.children
    parent = prompt_builder.part_of(node)
    parts = (
        _own_fields(node.task),
        agent and prompt_builder.digest(repr(agent) + repr(_used(agent.system_prompt, state.root))),
        _used(node.task.check or "", node),
        node.values.get("item"),
        parent,
        state.goal,
        state.background,
        [(need.title, need.status, outputs.output(need)) for need in inputs],
    )
    return prompt_builder.digest(repr(parts))


def stale(plan: Plan, earlier: RunState) -> set[str]:
    """The tasks that a re-run might execute, judged from the plan alone and at no cost."""
    values = {**earlier.root.values, **values_of(plan)}
    agents = {agent.name.casefold(): agent for agent in plan.agents}
    changed_agents = {
        a.name for a in earlier.plan.agents if agents and agents.get(a.name.casefold()) != a
    }
    found: set[str] = set()

    def differs(task: Task, then: Node | None, needs: tuple[str, ...]) -> bool:
        if then is None or task.frozen is not None:
            return then is None or task.frozen != outputs.output(then)
        return (
            then.task.frozen is not None
            or (then.result is None and then.status is not Status.SKIPPED)
            or bool(task.call)
            or bool(then.family and then.family.left_out)
            or (task.when, task.repeat) != (then.written.when, then.written.repeat)
            or task.steps != then.written.steps
            or set(task.depends_on) != set(needs)
            or task.over != then.written.over
            or then.agent in changed_agents
            or (task.assignee or then.agent or "").casefold() != (then.agent or "").casefold()
            or _own_fields(fill_task(task, {**then.values, **values})) != _own_fields(then.task)
        )

    def visit(tasks: Sequence[Task], parent: Node | None, inherited: bool) -> bool:
        then = (
            {n.id: (n, t.depends_on) for n, t in without_inserted_gates(parent)} if parent else {}
        )
        for task in (task for wave in waves(tasks) for task in wave):
            node, needs = then.get(task.id, (None, ()))
            fed = task.frozen is None and (inherited or not found.isdisjoint(task.depends_on))
            own = fed or differs(task, node, needs)
            if own and task.steps:
                found.update(step.id for step in walk(task.steps))
            if (task.tasks and not task.steps and visit(task.tasks, node, own)) or own:
                found.add(task.id)
        return len(then) != len(tasks) or any(task.id in found for task in tasks)

    visit(plan.tasks, earlier.root, fill(plan.goal, values) != earlier.goal)
    return found


def _own_fields(task: Task) -> list[object]:
    return [value for name, value in vars(task).items() if name not in _BESIDE_THE_POINT]


def _used(text: str, node: Node) -> list[str]:
    return [value for name, value in node.values.items() if name in text]
