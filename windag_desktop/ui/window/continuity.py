"""Gives a plan back its workspace and its last run, and says where a tab stands."""

import asyncio
from contextlib import suppress
from pathlib import Path

from windag_desktop.errors import Refusal
from windag_desktop.ui.files import places
from windag_desktop.ui.files.places import TabPlace
from windag_desktop.ui.qt.background import InOrder
from windag_desktop.ui.window.parts import TabParts

disk = InOrder()
"""Each write of the places reads them first, so they take turns."""


class Continuity:
    def __init__(self, parts: TabParts, *, keeps_workspace: bool) -> None:
        """`keeps_workspace` is for one that was named at launch, which no plan's own overrules."""
        self._parts, self._keeps_workspace = parts, keeps_workspace
        self._recalled = asyncio.Event()
        self._recalled.set()
        self._kept: object = None
        for signal in (
            parts.controller.changed,
            parts.setup.changed,
            parts.document.history_changed,
        ):
            signal.connect(self._keep_plan)

    @property
    def place(self) -> TabPlace:
        parts = self._parts
        shown, path = parts.controller.shown, parts.document.path
        return TabPlace(
            workspace=parts.setup.workspace,
            plan=path,
            run=run.id if (run := shown or (None if path else parts.controller.earlier)) else None,
            goal=parts.launcher.goal if parts.launcher.has_new_goal else "",
            view=parts.views.current.accessibleName(),
            comments=parts.views.changes.comments,
        )

    async def return_to(self, place: TabPlace) -> None:
        """What has gone meanwhile is left out."""
        parts = self._parts
        is_there = await asyncio.to_thread(lambda: place.plan is not None and place.plan.exists())
        if place.plan and is_there:
            await parts.files.open(place.plan)
            await self._recalled.wait()
        await self._use(place.workspace)
        if place.run:
            with suppress(Refusal):
                await parts.controller.open(place.run)
                parts.views.changes.show_comments(place.comments)
        if place.goal:
            parts.page.top_bar.goal.setText(place.goal)
        if parts.document.tasks and (view := parts.views.by_name.get(place.view)):
            parts.views.turn_to(view)

    def hold_back(self) -> None:
        """Remember nothing of a plan that has just been opened, until `recall` has read it."""
        self._recalled.clear()

    async def recall(self) -> None:
        parts, path = self._parts, self._parts.document.path
        try:
            known = await asyncio.wrap_future(disk.submit(places.read)) if path else None
            place = known.plans.get(path) if known and path else None
            parts.run_history.own = place.runs if place else []
            if place and not self._keeps_workspace:
                await self._use(place.workspace)
            if place and place.workspace == parts.setup.workspace:
                await self._recall_run(place.runs)
        finally:
            self._recalled.set()

    async def _use(self, workspace: Path) -> None:
        if workspace != self._parts.setup.workspace and await asyncio.to_thread(workspace.is_dir):
            self._parts.setup.use_workspace(workspace)

    async def _recall_run(self, runs: list[str]) -> None:
        parts = self._parts
        for run_id in runs:
            with suppress(Refusal):  # It has been deleted.
                await parts.controller.recall(run_id)
                if earlier := parts.controller.earlier:
                    parts.preflight.recall_inputs(parts.document.draft, earlier.options.inputs)
                return

    def _keep_plan(self) -> None:
        parts, controller = self._parts, self._parts.controller
        run = controller.earlier.id if controller.earlier else None
        if (path := parts.document.path) and self._recalled.is_set():
            if (place := (path, parts.setup.workspace, run)) != self._kept:
                self._kept = place
                disk.submit(places.keep_plan, *place)
            if run and run not in parts.run_history.own:
                parts.run_history.own.insert(0, run)
