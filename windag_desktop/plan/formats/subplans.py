"""Reads the plans that a plan uses into its groups."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from windag_desktop.errors import Refusal
from windag_desktop.plan.faults import TOO_MANY_TASKS
from windag_desktop.plan.inputs import wanted
from windag_desktop.plan.model import MAX_NESTING, MAX_TASKS, Agent, McpServer, Plan, Task, walk
from windag_desktop.plan.references import prefixed, title_key
from windag_desktop.records.spelling import suggest


class Subplans:
    """Fills each group that has `use` with the tasks of that file, as it is now."""

    def __init__(self, read: Callable[[Path], Plan], *, whole: bool = False) -> None:
        """With `whole`, a group takes in the other plan's goal and values, and names no file."""
        self._read, self._whole = read, whole
        self._plans: dict[Path, Plan] = {}
        self._count = 0

    def include(self, plan: Plan, path: Path | None = None) -> Plan:
        """`path` is the plan's own file. Without one, others are found from the current folder."""
        if not any(task.use for task in walk(plan.tasks)):
            return plan
        chain = (path.resolve(),) if path else ()
        return plan.replace(tasks=self._level(plan.tasks, chain))

    def _level(self, tasks: Sequence[Task], chain: tuple[Path, ...]) -> tuple[Task, ...]:
        self._count += len(tasks)
        if self._count > MAX_TASKS:
            raise Refusal(f"{TOO_MANY_TASKS} That counts the plans that it uses.")
        return tuple(
            self._group(task, task.use, chain)
            if task.use
            else task.replace(tasks=self._level(task.tasks, chain))
            for task in tasks
        )

    def _group(self, group: Task, use: str, chain: tuple[Path, ...]) -> Task:
        path = ((chain[-1].parent if chain else Path()) / Path(use).expanduser()).resolve()
        if path in chain:
            names = " → ".join(each.name for each in (*chain[chain.index(path) :], path))
            raise Refusal(f"Plans cannot use each other, and these do: {names}.")
        if len(chain) > MAX_NESTING:
            raise Refusal(f"Plans use plans deeper than the limit of {MAX_NESTING} levels.")
        try:
            plan = self._plans[path] = self._plans.get(path) or self._read(path)
        except Refusal as refusal:
            raise Refusal(f'Task "{group.title}" uses another plan. {refusal}') from None
        if not plan.tasks:
            raise Refusal(f'Task "{group.title}" uses {path.name}, which has no tasks.')
        tasks = prefixed(self._level(plan.tasks, (*chain, path)), f"{group.id}.")
        values = _values(group, plan, path.name)
        if not self._whole:
            return group.replace(use=str(path), tasks=tasks)
        if len(plan.agents) == 1:
            tasks = _assigned(tasks, plan.agents[0].name)
        description = "\n\n".join(filter(None, (plan.goal, group.description)))
        return group.replace(use=None, with_=values, description=description, tasks=tasks)

    def with_their_teams(self, plan: Plan, general: Agent) -> Plan:
        """An agent or a server of the plan's own takes the place of one of the same name."""
        agents: dict[str, Agent] = {}
        servers: dict[str, McpServer] = {}
        for each in (plan, *self._plans.values()):
            for agent in each.agents:
                agents.setdefault(title_key(agent.name), agent)
            servers = each.mcp_servers | servers
        tasks = plan.tasks
        if len(agents) > len(plan.agents) and len(plan.agents) < 2:
            # Its own tasks stay with its own agent, whoever has joined the team.
            own = plan.agents[0] if plan.agents else general
            agents.setdefault(title_key(own.name), own)
            tasks = _assigned(tasks, own.name)
        return plan.replace(tasks=tasks, agents=tuple(agents.values()), mcp_servers=servers)


def by_reference(tasks: Sequence[Task], folder: Path | None) -> tuple[Task, ...]:
    """The tasks as a file in that folder has them: a group names its plan, and does not copy it."""

    def named(task: Task) -> Task:
        if not task.use:
            return task.replace(tasks=by_reference(task.tasks, folder)) if task.tasks else task
        path = Path(task.use)
        if folder and path.is_absolute() and path.drive == folder.drive:
            path = Path(os.path.relpath(path, folder))
        return task.replace(use=path.as_posix(), tasks=())

    return tuple(map(named, tasks))


def _values(group: Task, plan: Plan, name: str) -> dict[str, str]:
    values = wanted(plan)
    for given in group.with_:
        if given not in values:
            hint = suggest(given, values)
            raise Refusal(f'Task "{group.title}": {name} has no input "{given}".{hint}')
    values |= group.with_
    if missing := [key for key, value in values.items() if value is None]:
        raise Refusal(f'Task "{group.title}": {name} needs {", ".join(missing)} in "with".')
    return {key: value for key, value in values.items() if value is not None}


def _assigned(tasks: Sequence[Task], agent: str) -> tuple[Task, ...]:
    return tuple(
        task.replace(
            assignee=task.assignee or (agent if task.needs_agent else None),
            tasks=_assigned(task.tasks, agent),
        )
        for task in tasks
    )
