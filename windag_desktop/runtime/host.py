"""What the window, the terminal or a Python caller brings to a run."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from windag_desktop.agents.services import Person, RunServices, Watcher, Worker
from windag_desktop.engine import events as ev
from windag_desktop.engine.state import RunState
from windag_desktop.journal.store import Journal
from windag_desktop.models.calls import Model
from windag_desktop.models.client import Models
from windag_desktop.runtime.options import Options
from windag_desktop.tools.tool import Tool


@dataclass
class Host:
    """What a front gives a run: the models, a watcher, a person, and any worker and tools."""

    models: Models
    watcher: Watcher = field(default_factory=Watcher)
    person: Person | None = None
    """With nobody there, a run does all else that it can, and then pauses."""
    worker: Worker | None = None
    tools: Sequence[Tool] = ()

    def services(
        self,
        run_id: str,
        state: RunState,
        options: Options,
        record: Callable[[ev.Event], None],
        journal: Journal | None = None,
    ) -> RunServices:
        """The services for one drive of a run. Its settings do not change while it goes on."""

        async def sync() -> None:
            if journal:
                await asyncio.to_thread(journal.sync)

        models = self.models.for_one_run(local_only=bool(options.local_only))
        named = options.model or options.base_url
        return RunServices(
            run_id,
            state,
            record,
            sync,
            self.watcher,
            models,
            options.folder(),
            models.choose(options.model, options.base_url) if named else None,
            options.skills,
            set(options.allow),
            self.person,
            self.worker,
            _planner_model(models, options),
            self.tools,
            cost_budget_was_asked_for=bool(options.cost_budget or state.plan.settings.cost_budget),
            plan_was_asked_for=bool(options.planning),
        )


def _planner_model(models: Models, options: Options) -> Model | None:
    """The planner's model. It shares the workers' endpoint only if it has the same provider."""
    if not (name := options.planner_model):
        return None
    providers = {each.rpartition("/")[0].partition("/")[0] for each in (name, options.model or "")}
    return models.choose(name, options.base_url if len(providers) == 1 else None)
