"""What all the attempts of a run draw on. Each part is made only when first needed."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from windag_desktop.agents.project import Project
from windag_desktop.agents.reservations import Reservations
from windag_desktop.engine import events as ev
from windag_desktop.engine.state import Attempt, Node, RunState
from windag_desktop.errors import Refusal
from windag_desktop.models.calls import Model, Progress
from windag_desktop.models.client import Models
from windag_desktop.models.urls import is_loopback
from windag_desktop.plan.model import Agent, Task, Tier
from windag_desktop.plan.team import GENERAL_PURPOSE
from windag_desktop.skills.library import Library, default_folders
from windag_desktop.tools import mcp
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.settings import ToolSettings, load_settings
from windag_desktop.tools.tool import Tool
from windag_desktop.workspace.workspace import Workspace

Worker = Callable[[Task, dict[str, str]], Awaitable[str]]
"""Does a task in a model's place, given its inputs by title."""


class RunPaused(Exception):
    """The run is pausing. The attempt goes on later, from its last recorded step."""


class Person(Protocol):
    """Whoever can be asked for a grant while a run goes on."""

    async def allow(self, grant: Grant, detail: str, asker: Node | str) -> bool:
        """Whether a task or MCP server may run this command, write this or reach this URL."""


class Watcher:
    """Follows a run. Every call comes from the run's event loop, and must return at once."""

    def changed(self, events: Sequence[ev.Event], nodes: set[Node]) -> None:
        """These events are in the journal, and have been applied to the state."""

    def streamed(self, attempt: Attempt, text: str) -> None:
        """More of an answer, or of a command's output."""

    def restarted(self, attempt: Attempt, why: str) -> None:
        """What has been streamed so far is void."""

    def preparing(self, progress: Progress) -> None:
        """The embedded model is being downloaded or started."""


@dataclass
class RunServices:
    """What all the attempts of a run share: models, the workspace, skills, tools and grants."""

    run_id: str
    state: RunState
    record: Callable[[ev.Event], None]
    sync: Callable[[], Awaitable[None]]
    """Makes the record survive a power cut."""
    watcher: Watcher
    models: Models
    folder: Path
    model: Model | None = None
    """The user's choice, which overrides every model in the plan."""
    skill_folders: Sequence[Path] | None = None
    grants: set[Grant] = field(default_factory=set)
    person: Person | None = None
    worker: Worker | None = None
    planner_model: Model | None = None
    """The user's choice for the coordinator and the judges."""
    tools: Sequence[Tool] = ()
    """A Python caller's own."""
    cost_budget_was_asked_for: bool = False
    plan_was_asked_for: bool = False
    turned: asyncio.Event = field(default_factory=asyncio.Event)
    """Set whenever the state has changed."""
    windows: dict[Model, int] = field(default_factory=dict)
    """Limits that models have shown by refusing a prompt."""
    kinds: dict[str, str] = field(default_factory=dict)
    """What kind of work a small model has said that each task is, by the task's words."""
    closing: AsyncExitStack = field(default_factory=AsyncExitStack)
    _ready: set[Model] = field(default_factory=set)

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.folder)

    @cached_property
    def reservations(self) -> Reservations:
        return Reservations(self.state)

    @cached_property
    def _library(self) -> asyncio.Future[Library]:
        def load() -> Library:
            return Library(self.skill_folders or default_folders(self.folder))

        return asyncio.ensure_future(asyncio.to_thread(load))

    async def library(self) -> Library:
        return await asyncio.shield(self._library)

    @cached_property
    def _project(self) -> asyncio.Future[Project]:
        return asyncio.ensure_future(Project.look_at(self.workspace))

    async def project(self) -> Project:
        return await asyncio.shield(self._project)

    @cached_property
    def tool_settings(self) -> ToolSettings:
        return load_settings()

    async def added_tools(self) -> list[Tool]:
        """Those of MCP servers and of a Python caller."""
        return [*await asyncio.shield(self._mcp_tools), *self.tools]

    @cached_property
    def _mcp_tools(self) -> asyncio.Future[list[Tool]]:
        async def connect() -> list[Tool]:
            servers = dict(self.tool_settings.mcp_servers)
            for name, server in self.state.plan.mcp_servers.items():
                if Grant.SHELL in self.grants or await self.allow(
                    Grant.SHELL, mcp.describe(server), name
                ):
                    servers[name] = server
                else:
                    self.warn(f'The MCP server "{name}" was not used: it needs the shell grant.')
            for name, server in list(servers.items()):
                if self.models.local_only and server.url and not is_loopback(server.url):
                    self.warn(f'The MCP server "{name}" was not used: Local only is on.')
                    del servers[name]
            connected = await self.closing.enter_async_context(mcp.connect(servers, self.folder))
            for warning in connected.warnings:
                self.warn(warning)
            return connected.tools

        connecting = asyncio.ensure_future(connect())
        self.closing.callback(connecting.cancel)
        return connecting

    def warn(self, text: str) -> None:
        if text not in self.state.warnings:
            self.record(ev.Warned(text))

    def agent(self, name: str | None) -> Agent:
        agents = self.state.plan.agents
        return next((agent for agent in agents if agent.name == name), GENERAL_PURPOSE)

    @property
    def obtainable(self) -> set[Grant]:
        """The grants that the run has, or could ask for."""
        grants = set(Grant) if self.person else set(self.grants)
        return grants - {Grant.WEB} if self.models.local_only else grants

    async def validated(self) -> None:
        """Wait until the plan has validated. Until then, its tasks may only read."""
        while self.state.drafting:
            if self.state.halt:  # The planner may need another turn, which it will not get.
                raise RunPaused
            self.turned.clear()
            await self.turned.wait()

    async def allow(self, grant: Grant, detail: str, asker: Node | str) -> bool:
        await self.validated()
        if grant not in self.obtainable:
            return False
        return grant in self.grants or bool(
            self.person and await self.person.allow(grant, detail, asker)
        )

    async def model_for(self, task: Task, agent: Agent, level: int = 0) -> Model:
        """The model for a task that has escalated `level` times, checked and ready to call."""
        above = self.stronger_models(task, agent)[:level]
        model = above[-1] if above else self._first_model(task, agent)
        return await self._made_ready(model, from_file=self.model is None)

    def stronger_models(self, task: Task, agent: Agent) -> list[Model]:
        """Those that a task escalates to, in order. It never leaves one that the user named."""
        if self.model or not task.escalate:
            return []
        settings = self.models.settings
        names = [
            settings.tiers.get("fast"),
            settings.tiers.get("standard") or settings.default,
            settings.tiers.get("strong"),
        ]
        own = None if agent.backend else self._first_model(task, agent).name
        if own and own in names:
            start = names.index(own)
        else:
            start = list(Tier).index(Tier.STANDARD if agent.backend else task.tier or Tier.FAST)
        above = dict.fromkeys(names[start + 1 :])
        return [self.models.choose(name) for name in above if name and name != own]

    def _first_model(self, task: Task, agent: Agent) -> Model:
        if self.model:
            return self.model
        if task.model:
            return self.models.choose(task.model)
        tier = task.tier or (Tier.FAST if task.escalate else None)
        return self.models.choose(agent.model_name, agent.base_url, tier)

    async def _made_ready(self, model: Model, *, from_file: bool) -> Model:
        if model not in self._ready:
            await self.models.require(model, from_file=from_file)
            await self.models.prepare(model, self.watcher.preparing)
            self._ready.add(model)
        return model

    async def coordinator_model(self) -> Model:
        """The user's strong model; if they have set none, that of the team."""
        if self.planner_model:
            return await self._made_ready(self.planner_model, from_file=False)
        agent = GENERAL_PURPOSE
        try:
            self.models.choose()
        except Refusal:
            agent = next((agent for agent in self.state.plan.agents if agent.model), agent)
        return await self.model_for(Task(title="Coordinate", tier=Tier.STRONG), agent)
