"""What the window, the terminal or a Python caller brings to a run."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from windag_desktop.agents.services import Person, RunServices, Watcher, Worker
from windag_desktop.engine import events as ev
from windag_desktop.engine.state import RunState
from windag_desktop.journal.store import Journal
from windag_desktop.models.calls import Model
from windag_desktop.models.client import Models
from windag_desktop.runtime.options import Options


@dataclass
class Host:
    """What a front gives a run: the models, a watcher, a person to ask, and any worker."""

    models: Models
    watcher: Watcher = field(default_factory=Watcher)
    person: Person | None = None
    """With nobody there, a run does all else that it can, and then pauses."""
    worker: Worker | None = None

    def services(
        self,
        run_id: str,
        state: RunState,
        options: Options,
        record: Callable[[ev.Event], None],
        journal: Journal | None = None,
    ) -> RunServices:
        async def sync() -> None:
            if journal:
                await asyncio.to_thread(journal.sync)

        named = options.model or options.base_url
        services = RunServices(
            run_id,
            state,
            record,
            sync,
            self.watcher,
            self.models,
            options.folder(),
            self.models.choose(options.model, options.base_url) if named else None,
            options.skills,
            set(options.allow),
            self.person,
            self.worker,
            self._planner_model(options),
        )
        if options.local_only:
            services.closing.enter_context(self.models.kept_local())
        return services

    def _planner_model(self, options: Options) -> Model | None:
        """The planner's model. It shares the workers' endpoint only if it has the same provider."""
        if not (name := options.planner_model):
            return None
        providers = {
            each.rpartition("/")[0].partition("/")[0] for each in (name, options.model or "")
        }
        return self.models.choose(name, options.base_url if len(providers) == 1 else None)
