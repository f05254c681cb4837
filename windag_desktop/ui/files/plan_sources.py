"""Reads a file for the window, and tells our own plans from those that Save must leave alone."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from windag_desktop import storage
from windag_desktop.app.wording import counted
from windag_desktop.errors import Refusal
from windag_desktop.plan.editing import edits
from windag_desktop.plan.formats.files import read_plan
from windag_desktop.plan.formats.syntax import Document
from windag_desktop.plan.model import Plan, Settings
from windag_desktop.plan.references import title_key
from windag_desktop.records.spelling import fold


@dataclass(frozen=True, slots=True)
class Opened:
    plan: Plan
    warnings: list[str]
    own: bool
    """Saving over it loses nothing, and no other tool's file changes its format."""
    digest: str


def read(path: Path) -> Opened:
    before = digest(path)  # First, so that a change meanwhile is noticed.
    plan, warnings = read_plan(path)
    return Opened(plan, warnings, not warnings and _is_own(path), before)


def digest(path: Path) -> str:
    """Empty for a file that cannot be read."""
    try:
        return hashlib.sha256(storage.read_bytes(path)).hexdigest()
    except Refusal:
        return ""


def _is_own(path: Path) -> bool:
    example = path.resolve().is_relative_to(storage.RESOURCES.resolve())
    if example or path.is_dir() or path.name.lower().endswith((".md", "mcp.json")):
        return False
    data = Document.read(path).data
    keys = {fold(str(key)) for key in data} - {"$schema"} if isinstance(data, dict) else set()
    return bool(keys & {"version", "tasks"}) and keys <= Plan.keys().keys()


def has_comments(path: Path) -> bool:
    """Whether saving over this file would drop a YAML comment."""
    if path.suffix.lower() == ".json":
        return False
    try:
        return storage.read_text(path).count("#") > repr(Document.read(path).data).count("#")
    except Refusal:
        return False


def merged(plan: Plan, other: Plan) -> tuple[Plan, list[str]]:
    """The plan with another's parts, and the new ids. Agents and servers replace namesakes."""
    plan, added = edits.paste(plan, other)
    agents = {title_key(agent.name): agent for agent in (*plan.agents, *other.agents)}
    own = plan.settings.model_dump(by_alias=False, exclude_defaults=True)
    return plan.replace(
        goal=plan.goal or other.goal,
        agents=tuple(agents.values()),
        mcp_servers=plan.mcp_servers | other.mcp_servers,
        settings=Settings(**vars(other.settings) | own),
    ), added


def contents(plan: Plan) -> str:
    """Such as "2 tasks, 1 agent"."""
    counts = {
        "task": len(plan.tasks),
        "agent": len(plan.agents),
        "MCP server": len(plan.mcp_servers),
    }
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count) or "nothing"
