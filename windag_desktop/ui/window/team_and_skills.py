"""The team and the skills: in the sidebar, in the inspector, and in their dialogs."""

import asyncio

from windag_desktop.plan.editing import edits
from windag_desktop.plan.team import BUILT_IN_TEAM, GENERAL_PURPOSE
from windag_desktop.skills.library import Library, default_folders
from windag_desktop.ui.control.setup import Setup
from windag_desktop.ui.document import Document
from windag_desktop.ui.panels.inspector import Inspector
from windag_desktop.ui.qt.background import Newest
from windag_desktop.ui.widgets.waiting import answer_of
from windag_desktop.ui.window.sidebar import Sidebar
from windag_desktop.ui.window.stage import Stage


class TeamAndSkills:
    """Keeps the sidebar and the inspector supplied with the team and the skills."""

    def __init__(
        self, document: Document, setup: Setup, stage: Stage, sidebar: Sidebar, inspector: Inspector
    ) -> None:
        self._document, self._setup, self._stage = document, setup, stage
        self._sidebar, self._inspector = sidebar, inspector
        self._reading = Newest(sidebar)
        document.changed.connect(self._show_team)
        setup.changed.connect(self._read_skills)
        self._show_team()
        self._read_skills()

    def place(self, fields: dict[str, object]) -> None:
        """Give the selected task an agent or a skill, or else begin a task with these fields."""
        task = self._document.selected
        if task and task.needs_agent and "type" not in fields:
            self._document.edit("Assign", lambda plan: edits.update(plan, task.id, **fields))
        else:
            self._stage.draw()
            self._stage.canvas.add(fields)

    async def edit_team(self) -> None:
        from windag_desktop.ui.dialogs.team import TeamDialog

        await answer_of(TeamDialog(self._stage.window(), self._document))

    async def browse_skills(self) -> None:
        from windag_desktop.ui.dialogs.skills import SkillBrowser

        setup, picked = self._setup, list[str]()
        browser = SkillBrowser(self._stage.window(), setup.workspace, setup.options.skills)
        browser.picked.connect(picked.append)
        await answer_of(browser)
        self._read_skills()
        if picked:
            self.place({"skill": picked[-1]})

    async def set_up_tools(self) -> None:
        from windag_desktop.ui.dialogs.tools import ToolSettingsDialog

        await answer_of(ToolSettingsDialog(self._stage.window(), self._setup.models))

    def _show_team(self) -> None:
        """With no team of the person's own, it is the one that Run would use."""
        plan = self._document.plan
        stand_ins = (GENERAL_PURPOSE,) if plan.tasks else BUILT_IN_TEAM
        self._sidebar.show_team(plan.agents or stand_ins, are_own=bool(plan.agents))

    def _read_skills(self) -> None:
        folders, workspace = self._setup.options.skills, self._setup.workspace

        async def read() -> None:
            library = await asyncio.to_thread(
                lambda: Library(folders or default_folders(workspace))
            )
            names = [skill.name for skill in library.all]
            self._sidebar.show_skills(names)
            self._inspector.set_skills(names)

        self._reading.start(read)
