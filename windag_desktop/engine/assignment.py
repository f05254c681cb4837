"""Gives unassigned tasks an agent, by the plan's strategy."""

from collections import Counter
from collections.abc import Callable, Sequence

from windag_desktop.engine.enums import Origin
from windag_desktop.engine.state import Family, Node, RunState
from windag_desktop.plan.model import Strategy, Task

Fit = Callable[[Task], Sequence[float]]
"""How well each agent of the plan suits a task; 0 is not at all."""


class Assigner:
    """Picks an agent for each task that names none, by the plan's strategy."""

    def __init__(self, state: RunState, fit: Fit) -> None:
        self._state = state
        self._fit = fit
        self._names = [agent.name for agent in state.plan.agents]
        self._spelling = {name.casefold(): name for name in self._names}
        self._load = Counter(node.agent for node in state.nodes.values())
        self._turn = 0
        self._steps: dict[tuple[str, str], str] = {}
        """The agent of each step of a map, which is the same for every item."""

    def ahead(self, family: Family, children: Sequence[Node]) -> dict[str, str]:
        """Picks agents for the unassigned children now, so that their cards can show them early."""
        open_nodes = [n for n in children if n.agent is None and n.task.needs_agent]
        agents = {
            node.id: name
            for node in open_nodes
            if (name := self._spelling.get((node.task.assignee or "").strip().casefold()))
        }
        self._load.update(agents.values())
        strategy = self._state.plan.settings.strategy
        if strategy is Strategy.LEAST_BUSY or len(self._names) < 2:
            return agents
        open_nodes = [node for node in open_nodes if node.id not in agents]
        if strategy is Strategy.DEPENDENCY_FIRST and len(family.waves) > 1:
            open_nodes.sort(key=_unblocked(family).__getitem__, reverse=True)
        for node in open_nodes:
            if node.origin is Origin.ITEM:
                step = node.written.title, node.written.description
                name = self._steps[step] = self._steps.get(step) or self._pick(
                    node.written, strategy
                )
            else:
                name = self._pick(node.task, strategy)
            agents[node.id] = name
            self._load[name] += 1
        return agents

    def at_start(self, node: Node) -> str | None:
        """The agent for a task that is starting: its own, else the least busy one."""
        if node.agent or not node.task.needs_agent or not self._names:
            return node.agent
        if len(self._names) == 1:
            return self._names[0]
        name = min(self._names, key=lambda name: (self._state.busy[name], self._load[name]))
        self._load[name] += 1
        return name

    def _pick(self, task: Task, strategy: Strategy) -> str:
        if strategy is not Strategy.ROUND_ROBIN:
            fit = dict(zip(self._names, self._fit(task), strict=True))
            if strategy is Strategy.DEPENDENCY_FIRST:
                return max(self._names, key=lambda name: (fit[name], -self._load[name]))
            if any(fit.values()):
                return max(self._names, key=fit.__getitem__)
        self._turn += 1
        return self._names[(self._turn - 1) % len(self._names)]


def _unblocked(family: Family) -> dict[Node, int]:
    """How many tasks wait on each. One reached by two paths counts twice, to stay linear."""
    counts: dict[Node, int] = {}
    for wave in reversed(family.waves):
        for node in wave:
            counts[node] = min(
                sum(1 + counts[feed] for feed in node.dependents), len(family.children)
            )
    return counts
