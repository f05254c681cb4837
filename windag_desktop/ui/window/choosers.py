"""The top bar's workspace and model, and what comes with the goal."""

import asyncio
from pathlib import Path

from windag_desktop.agents.goals import headline
from windag_desktop.app import coding_agents
from windag_desktop.app.session import Session
from windag_desktop.runtime.options import is_too_wide, own_workspace
from windag_desktop.tools import grants
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.control.setup import Setup
from windag_desktop.ui.forms.controls import Composer
from windag_desktop.ui.qt.background import Newest
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import literal
from windag_desktop.ui.widgets.waiting import answer_of, choose_file, confirm, later, show_file
from windag_desktop.ui.window.notices import Notices, Topic
from windag_desktop.ui.window.top_bar import TopBar, say
from windag_desktop.workspace.workspace import Workspace


class Choosers:
    """The top bar's menus for the workspace, the model and attachments."""

    def __init__(self, bar: TopBar, controller: Controller, setup: Setup, notices: Notices) -> None:
        self._bar, self._controller, self._setup, self._notices = bar, controller, setup, notices
        self._followed = ""
        self._readers = setup.readers()
        self._offered_to_follow: str | None = None
        bar.goal.files_dropped.connect(setup.attach)
        bar.goal.edited.connect(lambda: self._offer_to_follow(controller.latest))
        bar.attached.clicked.connect(lambda: setup.change(attach=()))
        bar.follows.clicked.connect(lambda: setup.change(follows=None))
        bar.model.menu().aboutToShow.connect(self._list_models)
        setup.changed.connect(self._show)
        setup.changed.connect(self._follow_readers)
        self._show()

    @property
    def is_local_only(self) -> bool:
        return bool(self._setup.options.local_only or self._setup.models.settings.local_only)

    def offer_files_in(self, field: Composer) -> None:
        """Have a field list the workspace's files, which are read each time that it asks."""

        async def list_files() -> None:
            names = await Workspace(self._setup.workspace).glob("**")
            field.offer = lambda: names
            field.suggest()

        listing = Newest(field)
        field.files_wanted.connect(lambda: listing.start(list_files))

    async def attach(self) -> None:
        if path := await choose_file(self._bar, "Attach a file to the goal"):
            self._setup.attach([path])

    async def choose_workspace(self) -> None:
        start = None if self._setup.in_own_workspace else self._setup.workspace
        if folder := await choose_file(self._bar, "Choose the workspace", "folder", start=start):
            await self.use_workspace(folder)

    async def use_workspace(self, folder: Path) -> None:
        if is_too_wide(folder):
            text = f"Agents could read all of {folder}. A project's own folder is safer."
            if not await confirm(self._bar, "Use so wide a folder?", text, "Use it"):
                return
        self._setup.use_workspace(folder)
        self._say_who_reads()

    def offer_workspace(self, folder: Path) -> None:
        """Offer to switch to a past run's workspace, where a new run of its plan would not be."""
        if folder != self._setup.workspace:
            offers = {"Use it for new runs too": later(self.use_workspace, folder)}
            self._notices.show(Topic.MESSAGE, f"This run's workspace is {folder}.", "blue", offers)

    def use_own_workspace(self) -> None:
        self._setup.use_workspace(own_workspace())

    def open_workspace(self) -> None:
        show_file(self._setup.workspace)

    async def forget_grants(self) -> None:
        await asyncio.to_thread(grants.forget, self._setup.workspace)
        self._notices.remark("No grant is remembered for this workspace.")

    async def set_up_models(self) -> None:
        from windag_desktop.ui.dialogs.models import ModelSettingsDialog

        before = self._setup.models.settings.default
        await answer_of(ModelSettingsDialog(self._bar.window(), self._setup.models))
        # A model that is chosen here takes over from one that was given at launch.
        is_other = self._setup.models.settings.default != before
        self._setup.change(**dict.fromkeys(("model", "base_url") if is_other else ()))

    def _offer_to_follow(self, run: Session | None) -> None:
        """Typing over the goal of a run that has a result begins a follow-up, once."""
        if run and run.state.root.result and run.id != self._offered_to_follow:
            self._offered_to_follow = run.id
            self._followed = headline(run.state.goal) or "the last run"
            self._setup.change(follows=run.id)

    def _list_models(self) -> None:
        menu, chosen = self._bar.model.menu(), self._setup.model
        menu.clear()
        for name in self._setup.known_models:
            entry = menu.addAction(literal(name, 60))
            entry.triggered.connect(later(self._setup.use_model, name))
            entry.setCheckable(True)
            entry.setChecked(bool(chosen and chosen.name == name and not self._setup.coding_agent))
        for name in coding_agents.installed():
            entry = menu.addAction(name)
            entry.triggered.connect(later(self._setup.use_coding_agent, name))
            entry.setCheckable(True)
            entry.setChecked(name == self._setup.coding_agent)
        menu.addSeparator()
        entry = menu.addAction("Local only: refuse remote models and tools")
        entry.triggered.connect(later(self._keep_local, not self.is_local_only))
        entry.setCheckable(True)
        entry.setChecked(self.is_local_only)
        menu.addAction("Model settings…", later(self.set_up_models))

    async def _keep_local(self, local_only: bool) -> None:
        settings = self._setup.models.settings
        settings.local_only = local_only
        self._setup.change(local_only=None)
        await asyncio.to_thread(settings.save)

    def _follow_readers(self) -> None:
        """Update the notice of who sees the workspace, after a change of model."""
        before, self._readers = self._readers, self._setup.readers()
        if self._readers != before and not self._setup.in_own_workspace:
            self._say_who_reads()

    def _say_who_reads(self) -> None:
        if self._readers:
            fate = f"What they read is sent to {' and '.join(self._readers)}."
        elif self._setup.model:
            fate = "The model runs on this machine, so what they read stays here."
        else:
            fate = "What they read is sent to the provider of the model that you choose."
        folder = self._setup.workspace
        self._notices.show(Topic.MESSAGE, f"Agents can read the files in {folder}. {fate}")

    def _show(self) -> None:
        bar, setup, model = self._bar, self._setup, self._setup.model
        folder = setup.workspace
        name = "Own folder" if setup.in_own_workspace else folder.name or str(folder)
        say(bar.workspace, name, f"Agents work in {folder}")
        name = model.name.rpartition("/")[2] if model else "Choose a model"
        about = setup.coding_agent or (model.name if model else "No model is set.")
        say(bar.model, setup.coding_agent or name, about)
        bar.model.setIcon(theme.icon("lock-simple" if self.is_local_only else "cpu"))
        bar.show_attached(setup.options.attach)
        bar.show_follows(self._followed or "an earlier run" if setup.options.follows else "")
