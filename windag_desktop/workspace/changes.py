"""What a file was, what it became, and the changes that are made of such edits."""

import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from windag_desktop.errors import WindagError


class Version(NamedTuple):
    """One state of a file, link or folder. Where a path does not exist, None stands for it."""

    mode: int
    """The whole `st_mode`: git's own modes would turn a private file into a public one."""
    blob: str = ""
    """The content's id in the object store."""


class Edit(NamedTuple):
    path: str
    before: Version | None
    after: Version | None

    @property
    def of_file(self) -> bool:
        return is_file(self.before) or is_file(self.after)

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Edit":
        path, before, after = fields
        return cls(path, before and Version(*before), after and Version(*after))


Overlay = Mapping[str, Version | None]
"""What some paths hold in place of what is on disk."""


@dataclass(frozen=True, slots=True)
class Change:
    """Edits that reached the workspace together."""

    id: str
    key: str
    edits: tuple[Edit, ...]

    @property
    def files(self) -> tuple[str, ...]:
        return files_of(self.edits)

    @property
    def added(self) -> tuple[str, ...]:
        return files_of(edit for edit in self.edits if not is_file(edit.before))

    @property
    def deleted(self) -> tuple[str, ...]:
        return files_of(edit for edit in self.edits if not is_file(edit.after))


@dataclass(frozen=True, slots=True)
class FileDiff:
    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    text: str
    """A unified diff. Where some or all of it is left out, its last line says so."""
    binary: bool = False
    old_path: str | None = None
    is_partial: bool = False
    has_own_hunks: bool = False
    """Each of its hunks can be reverted by itself."""


class Collision(WindagError):
    """Edits could not be merged with what the files hold now, and nothing was changed."""

    def __init__(self, files: Iterable[str]) -> None:
        self.files = tuple(sorted(set(files)))
        super().__init__(
            f"Other edits to {', '.join(self.files)} collide with these, so nothing was changed."
        )


class FileError(WindagError):
    """A path is missing, unreadable or off limits."""


class Damaged(FileError):
    """Stored content is missing, or cannot be read."""


class Obstacle(WindagError):
    """The disk is full, or a file is in use. The attempt can go on once a person has seen to it."""


def is_folder(version: Version | None) -> bool:
    return version is not None and stat.S_ISDIR(version.mode)


def is_file(version: Version | None) -> bool:
    """Links count as files: their content is their target."""
    return version is not None and not stat.S_ISDIR(version.mode)


def files_of(edits: Iterable[Edit]) -> tuple[str, ...]:
    return tuple(sorted({edit.path for edit in edits if edit.of_file}))


def joined(edits: Iterable[Edit]) -> list[Edit]:
    """The same edits, where one that starts at the end of another is made one with it."""
    chains: dict[str, list[Edit]] = {}
    for edit in edits:
        chain = chains.setdefault(edit.path, [])
        if chain and chain[-1].after == edit.before:
            edit = edit._replace(before=chain.pop().before)
        if edit.before != edit.after:
            chain.append(edit)
    return [edit for chain in chains.values() for edit in chain]


def inverse(edits: Iterable[Edit]) -> list[Edit]:
    return [Edit(path, after, before) for path, before, after in reversed(joined(edits))]
