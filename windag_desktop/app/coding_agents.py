"""The coding agents that can take a model's place. Each is a team of one, in a file."""

import shutil
from pathlib import Path

from windag_desktop.plan.formats.files import read_plan
from windag_desktop.storage import RESOURCES

_TEAMS = RESOURCES / "teams"


def team_of(name: str) -> Path:
    return _TEAMS / f"{'-'.join(name.lower().split())}.yaml"


def installed() -> list[str]:
    """The names of those whose programs are on the PATH. It reads the disk."""
    agents = (agent for team in sorted(_TEAMS.iterdir()) for agent in read_plan(team)[0].agents)
    return [each.name for each in agents if each.backend and shutil.which(each.backend.command)]
