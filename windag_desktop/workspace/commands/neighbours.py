"""Shows a checkout what lies around the workspace, so that `../name` leads where it should."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from windag_desktop.workspace.commands.mirrors import Mirror, move_in
from windag_desktop.workspace.commands.repository import Repository

LEVELS = 3
MOST_ENTRIES = 500


def path_within(root: Path) -> Path:
    """Where a checkout lies among its neighbours. Tools take a project's name from its folder's."""
    return Path(*root.parts[1:][-LEVELS:] or ["workspace"])


class Neighbours:
    """Links to the files around the workspace, placed around a checkout."""

    def __init__(self, root: Path, checkout: Path, words: Collection[str]) -> None:
        """Those that a command's `words` name are imitated, so that copying one makes a copy."""
        self.repository: Repository | None = None
        self.mirrors: dict[Mirror, str] = {}
        """For each folder above the workspace, with the name of the way down."""
        named = {part for word in words if word.startswith("../") for part in word.split("/")}
        has_git = (root / ".git").exists()
        for real, private, _ in zip(
            root.parents, checkout.parents, path_within(root).parts, strict=False
        ):
            mirror, down = Mirror(real, private, real), root.relative_to(real).parts[0]
            self.mirrors[mirror] = down
            for name in (names := _names(real) - {down, ".git"}):
                if name in named:
                    mirror.imitate(name)
                elif len(names) <= MOST_ENTRIES:
                    mirror.link(name)
            if not has_git and (has_git := (real / ".git").exists()):
                self.repository = Repository(real / ".git", private / ".git", (), lambda path: path)
                if "git" in words:
                    self.repository.narrow_to(root.relative_to(real).as_posix())

    def hand_over(self, keep: Path) -> list[str]:
        """Do to the real ones what a command did to these. Gives those that were kept."""
        kept = []
        for level, (mirror, down) in enumerate(self.mirrors.items(), 1):
            for name in sorted(mirror.tops() - {down, ".git"}):
                found = mirror.compare(name)
                for path in (*found.removed, *found.made):
                    if move_in(
                        found.made.get(path), mirror.real / path, keep / f"up-{level}" / path
                    ):
                        kept.append("../" * level + path)
        return kept


def _names(folder: Path) -> set[str]:
    with suppress(PermissionError):
        return {entry.name for entry in folder.iterdir()}
    return set()
