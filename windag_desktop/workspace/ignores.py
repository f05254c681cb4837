"""What is ignored: whatever `.gitignore` lists, environments and caches, unless git tracks it."""

import bisect
import os
import re
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore import GitIgnorePatternError
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from windag_desktop.workspace import disk

CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
ENVIRONMENTS = frozenset({"node_modules", ".venv", ".tox", ".nox"})
MAX_BYTES = 2**20
# In pathspec's regular expressions: a star, and the rest of a name as far as its next star.
_BETWEEN_STARS = re.compile(r"\[\^/\]\*((?:\\.|\[[^]\\]+\](?!\*)|[^][\\/(])+)(?=\[\^/\]\*)")


class _Pattern(GitIgnoreSpecPattern):
    """Takes the first match between two stars. Trying each makes `*a*a*a*…` take for ever."""

    @classmethod
    def pattern_to_regex(cls, pattern: Any) -> tuple[Any, bool | None]:
        expression, include = super().pattern_to_regex(pattern)
        return expression and _BETWEEN_STARS.sub(r"(?>[^/]*?\1)", expression), include


class Patterns(dict[str, bool | None]):
    """One ignore file's verdict on each path. Matching is slow enough to be worth remembering."""

    def __init__(self, text: bytes) -> None:
        lines = os.fsdecode(text).removeprefix("\ufeff").splitlines()
        self._spec = GitIgnoreSpec.from_lines(
            filter(_is_pattern, lines), _Pattern, backend="simple"
        )

    def __missing__(self, path: str) -> bool | None:
        verdict = self[path] = self._spec.check_file(path).include
        return verdict


Rules = tuple[tuple[int, Patterns], ...]
"""The ignore files that apply in a folder, innermost first, each with its prefix's length."""

_patterns = lru_cache(maxsize=256)(Patterns)


class Ignores:
    """Judges the paths of `folder`, which is the workspace at `root` or a checkout of it."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._root, self._folder = root, folder
        self.outermost = _read(root / ".git" / "info" / "exclude", 0)

    def inside(self, prefix: str, rules: Rules) -> Rules:
        return _read(self._folder / prefix / ".gitignore", len(prefix)) + rules

    def matches(self, path: str, rules: Rules) -> bool:
        """A folder's path ends in `/`."""
        for start, patterns in rules:
            if (verdict := patterns[path[start:]]) is not None:
                return verdict and not self._tracks(path)
        return False

    def covers(self, path: str) -> bool:
        """Whether a file is ignored, by itself or with a folder."""
        rules, prefix = self.outermost, ""
        for step in path.replace("/", "/\0").split("\0"):
            rules = self.inside(prefix, rules)
            if self.matches(prefix := prefix + step, rules):
                return True
        return False

    def is_environment(self, path: str, name: str) -> bool:
        found = name in CACHES or is_environment(f"{self._folder}/{path}")
        return found and not self._tracks(path + "/")

    def _tracks(self, path: str) -> bool:
        at = bisect.bisect_left(self._tracked, path)
        following = self._tracked[at] if at < len(self._tracked) else ""
        return following.startswith(path) if path.endswith("/") else following == path

    @cached_property
    def _tracked(self) -> list[str]:
        import pygit2

        try:
            if not (found := pygit2.discover_repository(str(self._root))):
                return []
            top = pygit2.Repository(found).workdir
            if not top or not self._root.is_relative_to(top):
                return []
            index = Path(found, "index")
            prefix = "".join(f"{part}/" for part in self._root.relative_to(top).parts)
            return _indexed(index, disk.stamp(disk.status(index)), prefix)
        except (pygit2.GitError, OSError):
            return []  # A repository that libgit2 cannot read is treated as a plain folder.


def is_environment(folder: Path | str) -> bool:
    # Unlike Path.exists, this does not raise in a folder that is closed to us.
    return os.path.basename(folder) in ENVIRONMENTS or os.path.lexists(f"{folder}/pyvenv.cfg")  # noqa: PTH119


@lru_cache(maxsize=4)
def _indexed(index: Path, _stamp: int, prefix: str) -> list[str]:
    import pygit2

    paths = (str(entry.path) for entry in pygit2.Index(index))
    return sorted(path.removeprefix(prefix) for path in paths if path.startswith(prefix))


def _read(path: Path, start: int) -> Rules:
    try:
        usable = path.is_file() and path.stat().st_size <= MAX_BYTES  # Git has such a limit too.
        return ((start, _patterns(path.read_bytes())),) if usable else ()
    except OSError:
        return ()


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec would reject the whole file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except GitIgnorePatternError:
        return False
    return True
