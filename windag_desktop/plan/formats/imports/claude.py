"""Claude Code's agent files: a header, and then the system prompt."""

from pathlib import Path

from windag_desktop.errors import Refusal
from windag_desktop.plan.faults import Fault, build
from windag_desktop.plan.formats.header import read_header, text_of
from windag_desktop.plan.formats.imports.names import Notes, folded, listed, our_tools, tools_except
from windag_desktop.plan.model import Agent
from windag_desktop.records.spelling import fold, quote, value_of

_USED = folded("name description tools disallowedTools model maxTurns")


def holds_agents(folder: Path) -> bool:
    """Whether it is a folder of Claude Code agents, or a `.claude` folder or a plugin with one."""
    return folder.name == "agents" or _own_folder(folder) != folder


def _own_folder(folder: Path) -> Path:
    """Beside its agents, a plugin has skills and commands with like headers."""
    return next(filter(Path.is_dir, (folder / "agents", folder / ".claude/agents")), folder)


def read_folder(folder: Path, notes: Notes) -> tuple[Agent, ...]:
    """The agents in a folder and below it. A file that is no agent is passed over, and named."""
    agents: dict[str, Agent] = {}
    folder = _own_folder(folder)
    for path in sorted(folder.rglob("*.md")):
        if path.name == "SKILL.md" or {"skills", "commands"} & {*path.relative_to(folder).parts}:
            continue
        owner = f"the file {path.relative_to(folder)}"
        try:
            agent = read_agent(path, notes)
        except Refusal as refusal:
            notes.add(owner, f"it was left out. {refusal}")
            continue
        if agents.setdefault(agent.name.casefold(), agent) is not agent:
            notes.add(owner, f"it was left out. An earlier agent is called {quote(agent.name)}.")
    if not agents:
        raise Refusal(f'{folder} has no agent files: Markdown with a header between "---" lines.')
    return tuple(agents.values())


def read_agent(path: Path, notes: Notes) -> Agent:
    header, body = read_header(path)
    name = text_of(value_of(header, "name"))
    description = text_of(value_of(header, "description"))
    if not name and not description:
        raise Refusal(f'{path}, line 1: an agent file starts with a "name" between "---" lines.')
    name = name or path.stem
    owner = f"agent {quote(name)}"
    for key in header:
        if fold(key) not in _USED:
            notes.unused(owner, key)
    tools = None
    if (allowed := value_of(header, "tools")) is not None and text_of(allowed) != "*":
        tools = our_tools(listed(text_of(allowed)), owner, notes)
    if denied := listed(text_of(value_of(header, "disallowedTools"))):
        tools = tools_except(tools, denied)
    fields = {
        "name": name,
        "description": description,
        "systemPrompt": body,
        "model": _model(text_of(value_of(header, "model")), owner, notes),
        "maxTurns": value_of(header, "maxTurns"),
        "tools": tools,
    }
    try:
        return build(Agent, fields, f"Agent {quote(name)}")
    except Fault as fault:
        raise Refusal(f"{path}: {fault}") from None


def _model(name: str, owner: str, notes: Notes) -> str | None:
    if name.startswith("claude-"):
        return f"anthropic/{name}"
    if "/" in name:
        return name
    if name not in ("", "inherit"):
        # Which model "sonnet" means changes with each release of Claude Code.
        notes.add(owner, f"{quote(name)} is no model’s full name, so the run’s model is used.")
    return None
