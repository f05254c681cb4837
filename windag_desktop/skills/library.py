"""Finds the skills in a set of folders, and ranks them for a task."""

import heapq
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.header import split_header, text_of
from windag_desktop.plan.formats.syntax import unfenced
from windag_desktop.plan.references import Ids
from windag_desktop.records.spelling import quote, value_of
from windag_desktop.skills.matching import Matcher
from windag_desktop.skills.skill import FILE_NAME, Skill, is_worth_entering
from windag_desktop.storage import RESOURCES, folder, read_text, write_whole

__all__ = [
    "STARTER_SET",
    "Library",
    "Skill",
    "add_folder",
    "chosen_folders",
    "default_folders",
    "keep",
    "own_folder",
    "remove_folder",
]

STARTER_SET = RESOURCES / "skills"

_SEARCH_DEPTH = 6


class Library:
    """The skills in some folders. Of two with one name, the earlier folder's is used.

    Making a library reads the disk and ranking may run a model: neither is for the event loop.
    """

    def __init__(self, folders: Iterable[Path]) -> None:
        self.warnings: list[str] = []
        self._by_name: dict[str, Skill] = {}
        visited: set[str] = set()
        for root in folders:
            self._by_name |= {
                name: skill
                for name, skill in self._load(root.expanduser().absolute(), visited).items()
                if name not in self._by_name
            }
        self.all: tuple[Skill, ...] = tuple(self._by_name.values())

    def get(self, name: str) -> Skill | None:
        """The skill of that name; failing that, whatever its case, or else in that folder."""
        wanted = name.strip().casefold()
        return (
            self._by_name.get(name)
            or next((skill for skill in self.all if skill.name.casefold() == wanted), None)
            or next((skill for skill in self.all if skill.folder.name.casefold() == wanted), None)
        )

    def rank(self, query: str, limit: int = 5) -> list[tuple[Skill, float]]:
        """The best skills first. A score of 0 means that nothing speaks for the skill."""
        scored = zip(self.all, self._matcher.deep_scores(query), strict=True)
        offered = ((skill, score) for skill, score in scored if not skill.by_name_only)
        return heapq.nlargest(limit, offered, key=lambda pair: pair[1])

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher([skill.purpose for skill in self.all])

    def _load(self, root: Path, visited: set[str]) -> dict[str, Skill]:
        skills: dict[str, Skill] = {}
        for path in self._find(root, visited, 0):
            try:
                skill = _read(path)
            except Refusal as refusal:
                self.warnings.append(f"A skill was left out. {refusal}")
                continue
            if (first := skills.setdefault(skill.name, skill)) is not skill:
                clash = f"{first.folder} is also called {quote(skill.name)}"
                self.warnings.append(f"{skill.folder} was left out: {clash}.")
        return skills

    def _find(self, place: Path, visited: set[str], depth: int) -> Iterator[Path]:
        # People link skills into these folders, so links are followed, each folder once.
        if (real := os.path.realpath(place)) in visited or depth > _SEARCH_DEPTH:
            return
        visited.add(real)
        try:
            entries = sorted(os.scandir(place), key=lambda entry: entry.name)
            own = [e for e in entries if e.name.lower() == FILE_NAME.lower() and e.is_file()]
        except OSError as error:
            self.warnings.append(f"Cannot look for skills in {place}: {error.strerror}.")
            return
        if own:
            yield Path(own[0])
        for entry in () if own and depth else entries:
            if is_worth_entering(entry.name) and os.path.isdir(entry):  # noqa: PTH112
                yield from self._find(Path(entry), visited, depth + 1)


def _read(path: Path) -> Skill:
    # The body goes to a model, and a cloned repository could link it to a private key.
    if path.is_symlink() and path.resolve().suffix.lower() != ".md":
        raise Refusal(f"{path} is a link to a file that is not Markdown.")
    skill = Skill.load(path)
    if not skill.description and not skill.body:
        raise Refusal(f"{path} is empty.")
    return skill


def default_folders(workspace: Path | None) -> list[Path]:
    bases = [workspace, Path.home()] if workspace else [Path.home()]
    usual = [base / tool / "skills" for base in bases for tool in (".claude", ".agents")]
    found = filter(os.path.isdir, usual)
    return list(dict.fromkeys([*found, own_folder(), *chosen_folders(), STARTER_SET]))


def own_folder() -> Path:
    """Where the skills that the user has kept are."""
    return folder("data", "skills")


def chosen_folders() -> list[Path]:
    if not (path := _choices()).exists():
        return []
    try:
        return [Path(name) for name in json.loads(read_text(path))]
    except (TypeError, ValueError):
        raise Refusal(f"{path} is not a JSON list of folders. Mend or delete it.") from None


def add_folder(path: Path) -> None:
    if not path.is_dir():
        raise Refusal(f"{path} is not a folder.")
    _choose([*chosen_folders(), path.absolute()])


def remove_folder(path: Path) -> None:
    _choose(chosen for chosen in chosen_folders() if chosen != path.absolute())


def _choose(folders: Iterable[Path]) -> None:
    write_whole(_choices(), json.dumps(list(dict.fromkeys(map(str, folders))), indent=2) + "\n")


def _choices() -> Path:
    return folder("config") / "skill-folders.json"


def keep(text: str) -> Skill:
    """Save a newly written SKILL.md among the user's own skills. It replaces none of them."""
    text = unfenced(text).strip() + "\n"
    header, body = split_header(text)
    name, description = (text_of(value_of(header, key)) for key in ("name", "description"))
    if not (name and description and body):
        raise Refusal(
            'A skill needs a "name" and a "description" between "---" lines, and then instructions.'
        )
    if earlier := Library([own_folder()]).get(name):
        if (earlier.description, earlier.body) == (description, body):
            return earlier
        raise Refusal(f"You already have a skill called {quote(name)}. Give this one another name.")
    taken = {path.name.casefold() for path in own_folder().iterdir()}
    home = folder("data", "skills", Ids(taken).make(name))
    write_whole(home / FILE_NAME, text.encode(errors="replace"))
    return _read(home / FILE_NAME)


def library_of(folders: Sequence[Path] | None, workspace: Path) -> Library:
    """The skills in these folders, or else in the usual ones."""
    for each in folders or ():
        if not each.is_dir():
            raise Refusal(f"The skills folder {each} does not exist.")
    return Library(folders or default_folders(workspace))
