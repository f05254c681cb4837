"""The coding agents that can take a model's place. Each is a team of one, in a file."""

import shutil
from functools import cache
from pathlib import Path

from windag_desktop.plan.formats.files import read_plan
from windag_desktop.storage import RESOURCES

_TEAMS = RESOURCES / "teams"


def team_of(name: str) -> Path:
    return _TEAMS / f"{'-'.join(name.lower().split())}.yaml"


@cache
def programs() -> dict[str, tuple[str, ...]]:
    """What starts each, by its name."""
    agents = (agent for team in sorted(_TEAMS.iterdir()) for agent in read_plan(team)[0].agents)
    return {a.name: (a.backend.command, *a.backend.args) for a in agents if a.backend}


def installed() -> list[str]:
    """Those that are on the PATH, as `claude` is for Claude Code, along with what starts them."""
    return [
        name
        for name, (command, *_) in programs().items()
        if shutil.which(name.split()[0].lower()) and shutil.which(command)
    ]
