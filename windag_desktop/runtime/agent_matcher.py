"""How well each agent of a team suits a task."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from windag_desktop.plan.model import Agent, Task, walk
from windag_desktop.plan.team import GENERAL_PURPOSE
from windag_desktop.skills.matching import Matcher

_CLEARLY = 1.5
_MOST_BY_MEANING = 200
"""Embedding takes milliseconds a task, so those beyond this many are matched by words alone."""


class AgentMatcher:
    """Scores how well each agent suits a task. Making one may block on the embedding model."""

    def __init__(self, agents: Sequence[Agent], tasks: Iterable[Task] = ()) -> None:
        self._agents = agents
        self.prepare(tasks)

    def __call__(self, task: Task) -> list[float]:
        """A task that fits no agent clearly suits the general one, if the team has that."""
        scores = self._matcher.scores(_query(task))
        if GENERAL_PURPOSE not in self._agents:
            return scores
        words = self._matcher.by_words(_query(task))
        best = scores.index(max(scores))
        if all(words[best] > _CLEARLY * other for other in words[:best] + words[best + 1 :]):
            return scores
        return [float(agent == GENERAL_PURPOSE) for agent in self._agents]

    def prepare(self, tasks: Iterable[Task]) -> None:
        if len(self._agents) > 1:
            queries = [_query(t) for t in walk(tasks) if t.needs_agent and not t.assignee]
            self._matcher.prepare(queries[:_MOST_BY_MEANING])

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher([f"{a.name}: {a.description} {a.system_prompt}" for a in self._agents])


def _query(task: Task) -> str:
    return f"{task.title}\n{task.description}"
