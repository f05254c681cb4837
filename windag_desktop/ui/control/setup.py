"""What the person has chosen for the next run: workspace, model, and what comes with the goal."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from windag_desktop.errors import Refusal
from windag_desktop.models import urls
from windag_desktop.models.calls import Model
from windag_desktop.models.client import Models
from windag_desktop.models.embedded import is_embedded
from windag_desktop.models.providers import PROVIDERS
from windag_desktop.runtime.options import Options, own_workspace
from windag_desktop.tools import grants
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

    @property
    def in_own_workspace(self) -> bool:
        return self.workspace == self._own

    @property
    def model(self) -> Model | None:
        try:
            return self.models.choose(self.options.model, self.options.base_url)
        except Refusal:
            return None

    @property
    def known_models(self) -> list[str]:
        settings, model = self.models.settings, self.model
        names = (model.name if model else None, settings.default, *settings.tiers.values())
        return list(dict.fromkeys(filter(None, (*names, *settings.endpoints))))

    def change(self, **options: Any) -> None:
        self.options = self.options.replace(**options)
        self.changed.emit()

    def attach(self, paths: Iterable[Path]) -> None:
        self.change(attach=tuple(dict.fromkeys((*self.options.attach, *paths))))

    def use_workspace(self, folder: Path) -> None:
        """Grants that were given for another folder do not come along."""
        self.workspace = folder.resolve()
        self.change(workspace=self.workspace, allow=())

    async def use_model(self, name: str) -> None:
        if name != self.options.model:
            self.models.settings.default = name
            self.change(model=None, base_url=None)
            await asyncio.to_thread(self.models.settings.save)

    async def granted(self) -> set[Grant]:
        remembered = await asyncio.to_thread(grants.remembered, self.workspace)
        granted = {*self.options.allow, *remembered}
        return granted | {Grant.WRITE} if self.in_own_workspace else granted

    def readers(self) -> list[str]:
        """Who is sent what agents read, apart from this machine."""
        settings, chosen = self.models.settings, self.model
        others = () if self.options.model else (*settings.tiers.values(), settings.fallback)
        others = (*others, self.options.planner_model)
        models = [*filter(None, [chosen]), *map(Model, filter(None, others))]
        return list(dict.fromkeys(place for model in models for place in self._places(model)))

    def _places(self, model: Model) -> list[str]:
        if is_embedded(model.name):
            return []
        provider = PROVIDERS.get(model.name.partition("/")[0])
        own = [each.url for each in self.models.settings.endpoints.get(model.name, ())]
        addresses = [model.base_url] if model.base_url else own
        if provider and not addresses:
            usual = provider.url if provider.self_hosted else None
            addresses = list(filter(None, [provider.url_from_environment() or usual]))
        if not addresses:
            return [provider.label if provider else f"the provider of {model.name}"]
        if provider and provider.self_hosted and not model.name.endswith("cloud"):
            addresses = [url for url in addresses if not urls.is_loopback(url)]
        return [urls.identity(url) for url in addresses]


async def remember_too(workspace: Path, more: set[Grant]) -> None:
    await asyncio.to_thread(lambda: grants.remember(workspace, more | grants.remembered(workspace)))
