"""Edits a plan's team: each agent's prompt, model, tools and limits, or the program behind it."""

import asyncio
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Literal

from PySide6.QtWidgets import QMenu, QWidget

from windag_desktop import storage
from windag_desktop.app import coding_agents
from windag_desktop.errors import Refusal
from windag_desktop.models import urls
from windag_desktop.plan.formats.files import read_team, save_team
from windag_desktop.plan.model import Agent, Backend, BackendKind, Plan, PromptInput, Task, Thinking
from windag_desktop.plan.references import title_key
from windag_desktop.plan.team import BUILT_IN_TEAM
from windag_desktop.tools.builtin.registry import BUILT_IN
from windag_desktop.ui.dialogs.form_dialog import FormDialog
from windag_desktop.ui.dialogs.keys import model_names, refuse_keys
from windag_desktop.ui.document import Document
from windag_desktop.ui.forms import editors as ed
from windag_desktop.ui.forms.form import Field, FieldError, Values, blamed_on, given
from windag_desktop.ui.forms.list_editor import Kind, ListEditor
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import button, literal
from windag_desktop.ui.widgets.waiting import choose_file, later, tell_warnings

_MODEL = "model"
PRESETS = coding_agents.programs()
_WORKERS = {
    _MODEL: "A model",
    **{name: name for name in PRESETS},
    BackendKind.ACP: "Another ACP program",
    BackendKind.PROCESS: "A plain command",
}
_PROMPT_INPUTS = {
    PromptInput.STDIN: "Standard input",
    PromptInput.ARGUMENT: "Its last argument",
    PromptInput.NONE: "Nowhere",
}


def _by_model(values: Values) -> bool:
    return bool(values["worker"] == _MODEL)


def _by_program(values: Values) -> bool:
    return not _by_model(values)


_TOOLS, _LIMITS = "Tools", "Endpoint and limits"
# fmt: off
_FIELDS = (
    Field("name", "Name", ed.line()),
    Field("worker", "Works through", ed.choice(_WORKERS), beside=True,
          implies=lambda worker: {"program": PRESETS[worker]} if worker in PRESETS else {}),
    Field("description", "Good at", ed.prose("What it is for", 1),
          "Tasks with no agent are fitted to agents by this."),
    Field("system_prompt", "Prompt", ed.prose("Its standing instructions", 4)),
    Field("model", "Model", ed.line("Your default", model_names), applies=_by_model),
    Field("program", "Program", ed.program("A program and its arguments"),
          "It works in a private checkout, and needs the shell grant.", _by_program),
    Field("input", "The prompt goes to", ed.choice(_PROMPT_INPUTS),
          applies=lambda values: values["worker"] == BackendKind.PROCESS),
    Field("env", "Environment", ed.pairs("NAME=value"),
          "For a key, write ${NAME} to pass on a variable of your own.", _by_program),
    Field("all_tools", "Every tool that the run allows", ed.switch,
          applies=_by_model, section=_TOOLS),
    Field("tools", "Only these",
          ed.picks("Add a tool, or server__tool", lambda: {t: t for t in BUILT_IN}, others=True),
          applies=lambda values: _by_model(values) and not values["all_tools"], section=_TOOLS),
    Field("base_url", "Endpoint", ed.line("The provider's own"),
          "It gets no request until you have accepted it.", _by_model, _LIMITS),
    Field("provider", "Provider", ed.line("From the model's name"),
          applies=_by_model, section=_LIMITS, beside=True),
    Field("temperature", "Temperature", ed.number("Default"), "0 to 2.", _by_model, _LIMITS),
    Field("thinking", "Thinking",
          ed.choice({None: "The model's own"} | {level: level.capitalize() for level in Thinking}),
          applies=_by_model, section=_LIMITS),
    Field("max_tokens", "Longest reply, tokens", ed.number("Default"),
          applies=_by_model, section=_LIMITS, beside=True),
    Field("max_turns", "Most turns", ed.number("100"),
          "Model calls in one attempt.", _by_model, _LIMITS, beside=True),
)
# fmt: on


def _values(agent: Agent) -> Values:
    backend = agent.backend
    program = (backend.command, *backend.args) if backend else ()
    worker: str = backend.kind if backend else _MODEL
    if worker == BackendKind.ACP:
        worker = next((name for name, preset in PRESETS.items() if preset == program), worker)
    return vars(agent) | {
        "worker": worker,
        "program": program,
        "env": backend.env if backend else {},
        "input": backend.input if backend else PromptInput.STDIN,
        "all_tools": agent.tools is None,
    }


def _agent(values: Values) -> Agent:
    backend = None
    if _by_program(values):
        if not (values["program"] and values["program"][0].strip()):
            raise FieldError("program", "Say which program to start.")
        command, *args = values["program"]
        kind = BackendKind.ACP if values["worker"] in PRESETS else values["worker"]
        backend = Backend(
            kind=kind, command=command, args=tuple(args), **given(values, ("env", "input"))
        )
    tools = None if values["all_tools"] else values["tools"] or ()
    agent = Agent.model_validate(
        given(values, Agent.model_fields) | {"tools": tools, "backend": backend}
    )
    if agent.base_url and _by_model(values):
        with blamed_on("base_url"):
            urls.check(agent.base_url)
    refuse_keys(Plan(agents=(agent,)))
    return agent


_AGENTS = Kind(
    "agent",
    "user",
    "With no agents, every task goes to a general-purpose one.\n\n"
    "Add your own, or start from the built-in team under Add a team.",
    _FIELDS,
    _agent,
    {**_values(Agent(name="blank")), "name": None},
)


def teams_folder() -> Path:
    return storage.folder("data", "teams")


class TeamDialog(FormDialog):
    """Edits a plan's team. Saving is one undo step."""

    def __init__(self, parent: QWidget | None, document: Document) -> None:
        super().__init__(parent, "Team", "The agents who do this plan's tasks.")
        self._document = document
        self.teams = QMenu(self)
        self.teams.aboutToShow.connect(self._list_teams)
        more = button("Add a team", icon="users-three")
        more.setMenu(self.teams)
        entries = [{**_values(agent), "was": agent.name} for agent in document.plan.agents]
        self.roster = ListEditor(_AGENTS, entries, more)
        self.footer.insertWidget(0, button("Save as a team…", later(self._keep)))
        self.fill(self.roster, 820, 620)

    async def save(self) -> None:
        agents, plan = tuple(self.roster.results()), self._document.plan
        renamed: dict[str, str | None] = {title_key(agent.name): None for agent in plan.agents}
        renamed |= {title_key(agent.name): agent.name for agent in agents}
        for values, agent in zip(self.roster.values, agents, strict=True):
            if was := values.get("was"):
                renamed[title_key(was)] = agent.name
        plan = plan.replace(agents=agents, tasks=_reassigned(plan.tasks, renamed))
        self._document.apply("Edit the team", plan)

    def _list_teams(self) -> None:
        menu = self.teams
        menu.clear()
        menu.addAction(
            theme.icon("users-three"), "The built-in team", partial(self._add, BUILT_IN_TEAM)
        )
        for path in sorted(teams_folder().glob("*.json")):
            read = later(self._read, path)
            menu.addAction(theme.icon("bookmark-simple"), literal(path.stem), read)
        menu.addSeparator()
        menu.addAction("Import a file…", later(self._import, "open"))
        menu.addAction("Import a folder of agent files…", later(self._import, "folder"))

    def _add(self, agents: Iterable[Agent]) -> None:
        self.roster.merge(map(_values, agents))

    async def _import(self, mode: Literal["open", "folder"]) -> None:
        filters = "Teams and agents (*.json *.yaml *.yml *.md);;All files (*)"
        if path := await choose_file(self, "Import agents", mode, filters=filters):
            await self._read(path)

    async def _read(self, path: Path) -> None:
        agents, warnings = await asyncio.to_thread(read_team, path)
        self._add(agents)
        tell_warnings(self, path, warnings)

    async def _keep(self) -> None:
        if not (agents := self.roster.results()):
            raise Refusal("Add an agent first.")
        start = teams_folder() / "My team.json"
        if path := await choose_file(self, "Save as a team", "save", start=start):
            await asyncio.to_thread(save_team, agents, path)
            self.note.say(f"Saved {path.name}.", "green")


def _reassigned(tasks: Iterable[Task], names: Mapping[str, str | None]) -> tuple[Task, ...]:
    return tuple(
        task.replace(
            assignee=names.get(title_key(task.assignee or ""), task.assignee),
            tasks=_reassigned(task.tasks, names),
        )
        for task in tasks
    )
