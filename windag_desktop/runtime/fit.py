"""How well each agent of a team suits a task."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from windag_desktop.plan.model import Agent, Task, walk
from windag_desktop.skills.matching import Matcher

_MOST_BY_MEANING = 200
"""Embedding takes milliseconds a task, so those beyond this many are matched by words alone."""


class Fitter:
    """Making one with tasks may run the embedding model, which is not for the event loop."""

    def __init__(self, agents: Sequence[Agent], tasks: Iterable[Task] = ()) -> None:
        self._agents = agents
        self.prepare(tasks)

    def __call__(self, task: Task) -> list[float]:
        return self._matcher.scores(_query(task))

    def prepare(self, tasks: Iterable[Task]) -> None:
        if len(self._agents) > 1:
            queries = [_query(t) for t in walk(tasks) if t.needs_agent and not t.assignee]
            self._matcher.prepare(queries[:_MOST_BY_MEANING])

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher([f"{a.name}: {a.description} {a.system_prompt}" for a in self._agents])


def _query(task: Task) -> str:
    return f"{task.title}\n{task.description}"
