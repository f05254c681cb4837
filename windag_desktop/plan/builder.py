"""Builds a plan in Python, one task at a time."""

from collections.abc import Sequence
from typing import Any, Self

from windag_desktop.plan.formats.files import plan_from
from windag_desktop.plan.model import Plan


class Builder:
    """Builds a plan one task at a time. Keyword arguments are its fields, in snake case."""

    def __init__(self, goal: str, fields: dict[str, Any]) -> None:
        self._fields = {"goal": goal, **fields}
        self._agents: list[Any] = list(fields.get("agents", ()))
        self._tasks: list[dict[str, Any]] = []

    def agent(self, name: str, system_prompt: str = "", **fields: Any) -> Self:
        self._agents.append({"name": name, "system_prompt": system_prompt, **fields})
        return self

    def task(self, title: str, description: str = "", **fields: Any) -> Self:
        self._tasks.append({"title": title, "description": description, **fields})
        return self

    def skill_node(
        self, id: str, skill: str, description: str, depends_on: Sequence[str] = (), **fields: Any
    ) -> Self:
        """A task that follows the named skill. Its id is also its title."""
        return self.task(id, description, id=id, skill=skill, depends_on=depends_on, **fields)

    def done(self) -> Plan:
        return plan_from({**self._fields, "agents": self._agents, "tasks": self._tasks})


def dag(goal: str = "", **fields: Any) -> Builder:
    return Builder(goal, fields)
