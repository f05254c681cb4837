"""What the person has chosen for the next run: workspace, model, and what comes with the goal."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from windag_desktop.app import coding_agents, preflight
from windag_desktop.models.calls import Model
from windag_desktop.models.client import Models
from windag_desktop.plan.model import Plan
from windag_desktop.runtime.options import Options, own_workspace
from windag_desktop.tools.grants import Grant


class Setup(QObject):
    """The workspace, model and attachments that the next run will have."""

    changed = Signal()

    def __init__(self, parent: QObject, models: Models, options: Options) -> None:
        super().__init__(parent)
        self.models = models
        self._own = own_workspace()
        self.options = options.replace(workspace=options.workspace or self._own)
        self.workspace = self.options.folder()
        self._settings_seen = models.settings.model_dump()

    @property
    def in_own_workspace(self) -> bool:
        return self.workspace == self._own

    @property
    def model(self) -> Model | None:
        return preflight.chosen_model(self.models, self.options)

    @property
    def coding_agent(self) -> str | None:
        """The one that does the work, unless a model or a team was named at launch."""
        return (
            None if self.options.model or self.options.team else self.models.settings.coding_agent
        )

    @property
    def has_worker(self) -> bool:
        return bool(self.coding_agent or self.model)

    def for_plan(self, plan: Plan) -> Options:
        """The options for a plan or, where that has no tasks, for its goal."""
        if plan.agents or not (agent := self.coding_agent):
            return self.options
        planning = self.options.planning if self.model else False
        return self.options.replace(team=coding_agents.team_of(agent), planning=planning)

    @property
    def known_models(self) -> list[str]:
        settings, model = self.models.settings, self.model
        names = (model.name if model else None, settings.default, *settings.tiers.values())
        return list(dict.fromkeys(filter(None, (*names, *settings.endpoints))))

    def change(self, **options: Any) -> None:
        self.options = self.options.replace(**options)
        self.changed.emit()

    def catch_up(self) -> None:
        """Take note of model settings that were changed in another tab."""
        if self._settings_seen != (now := self.models.settings.model_dump()):
            self._settings_seen = now
            self.changed.emit()

    def attach(self, paths: Iterable[Path]) -> None:
        self.change(attach=tuple(dict.fromkeys((*self.options.attach, *paths))))

    def use_workspace(self, folder: Path) -> None:
        """Grants that were given for another folder do not come along."""
        self.workspace = folder.resolve()
        self.change(workspace=self.workspace, allow=())

    async def use_model(self, name: str) -> None:
        if name != self.options.model:
            self.models.settings.default, self.models.settings.coding_agent = name, None
            self.change(model=None, base_url=None)
            await asyncio.to_thread(self.models.settings.save)

    async def use_coding_agent(self, name: str) -> None:
        self.models.settings.coding_agent = name
        self.change(model=None, base_url=None)
        await asyncio.to_thread(self.models.settings.save)

    async def granted(self) -> set[Grant]:
        return await asyncio.to_thread(preflight.granted, self.options)

    def readers(self) -> list[str]:
        maker = [f"the maker of {self.coding_agent}"] if self.coding_agent else []
        return [*maker, *preflight.readers(self.models, self.options)]
