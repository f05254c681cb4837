"""What the planner and every worker are told about the place in which they work."""

import asyncio
import platform
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from windag_desktop.agents.prompting import sections
from windag_desktop.errors import WindagError
from windag_desktop.tools.builtin.files import read_text
from windag_desktop.tools.builtin.shell import SHELL
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import page
from windag_desktop.workspace.workspace import Workspace

_RULES_FILES = ("AGENTS.md", "CLAUDE.md")
_LONGEST_RULES = 16_000
_CHANGES_NAMED = 10
_ACTS = {Grant.WRITE: "write files", Grant.SHELL: "run commands", Grant.WEB: "use the web"}


@dataclass(frozen=True, slots=True)
class Project:
    """The workspace's rules, outline and git state as the run began, so prompts start alike."""

    rules_file: str
    rules: str
    outline: str
    git: str

    @classmethod
    async def look_at(cls, workspace: Workspace) -> "Project":
        outline, git = await asyncio.gather(
            workspace.outline(), asyncio.to_thread(_git_state, workspace.root)
        )
        outline = outline or "It is empty."
        for name in _RULES_FILES:
            if await asyncio.to_thread((workspace.root / name).is_file):
                files = workspace.begin()
                try:
                    with suppress(WindagError):  # It may be a link to a file that is off limits.
                        return cls(name, await read_text(files, name), outline, git)
                finally:
                    files.close()
        return cls("", "", outline, git)

    def rules_within(self, room: int | None) -> tuple[str, str]:
        """The project's rules with their title, cut to a sixth of the model's window."""
        limit = min(_LONGEST_RULES, (room or 2 * _LONGEST_RULES) // 2)
        return f"The project's rules, from {self.rules_file}", page(self.rules, 0, limit)

    def describe(self, grants: Collection[Grant], room: int | None) -> str:
        can = ", ".join(["read files", *(act for grant, act in _ACTS.items() if grant in grants)])
        cannot = " or ".join(act for grant, act in _ACTS.items() if grant not in grants)
        facts = (
            f"Today is {date.today():%A %Y-%m-%d}.",
            f"The system is {platform.system()}, with {SHELL}.",
            f"Agents can {can}." + (cannot and f" They cannot {cannot}."),
            self.git,
        )
        return sections(
            [
                self.rules_within(room),
                ("The setting", "\n".join(filter(None, facts))),
                ("The workspace", self.outline),
            ]
        )


def _git_state(folder: Path) -> str:
    if not (folder / ".git").exists():
        return ""
    import pygit2

    try:
        repository = pygit2.Repository(str(folder))
        branch = "" if repository.head_is_unborn else f" on {repository.head.shorthand}"
        changed = sorted(repository.status(untracked_files="no"))
    except (pygit2.GitError, OSError, ValueError):
        return ""
    named = ", ".join(changed[:_CHANGES_NAMED]) + (", …" if len(changed) > _CHANGES_NAMED else "")
    state = f"the user's uncommitted changes to {named}" if changed else "no uncommitted changes"
    return f"It is a git repository{branch}, with {state}. Leave committing to the user."
