"""A skill: a folder with a SKILL.md, in the Agent Skills format."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from windag_desktop.errors import Refusal
from windag_desktop.plan.formats.header import read_header, text_of
from windag_desktop.records.spelling import quote, value_of
from windag_desktop.storage import read_text

FILE_NAME = "SKILL.md"

_LONGEST_DESCRIPTION = 1024
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.) (?=[A-Z*\[])|(?<=。)")
_EXCLUSION = re.compile(
    r"\b(?:not (?:(?:intended|meant|suitable|used) )?for\b(?! profit)"
    r"|(?:do not|don['’]t|never) (?:use|trigger|activate)\b|skip (?:only )?(?:when|for|if)\b)"
    r"|^use .* instead\b|不适用于",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Skill:
    """A skill's name, description and instructions, and the folder of its other files."""

    name: str
    description: str
    body: str
    folder: Path
    by_name_only: bool = False
    """It is never picked automatically."""

    @classmethod
    def load(cls, path: Path) -> "Skill":
        """A missing name is the folder's, and a missing description the body's first paragraph."""
        (header, body), folder = read_header(path), path.parent
        prose = (part for part in body.split("\n\n") if not re.fullmatch(r"\s*(#.*)?", part))
        return cls(
            name=text_of(value_of(header, "name")) or folder.name,
            description=text_of(value_of(header, "description"))
            or text_of(next(prose, ""))[:_LONGEST_DESCRIPTION],
            body=body,
            folder=folder,
            by_name_only=str(value_of(header, "disable-model-invocation")).lower() == "true",
        )

    @property
    def purpose(self) -> str:
        """What tasks are matched against: the name and description, less "NOT for …"."""
        words = re.sub(r"[-_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", self.name)
        sentences = _SENTENCE_END.split(self.description[: 4 * _LONGEST_DESCRIPTION])
        kept = (_EXCLUSION.split(sentence, maxsplit=1)[0].strip() for sentence in sentences)
        return f"{words}: {' '.join(filter(None, kept))}"

    def files(self) -> list[str]:
        """The skill's other files, as the paths that `read` takes."""
        names: list[str] = []
        for parent, folders, files in os.walk(self.folder):
            folders[:] = filter(is_worth_entering, folders)
            names += (Path(parent, file).relative_to(self.folder).as_posix() for file in files)
        return sorted(n for n in names if n.lower() != FILE_NAME.lower() and self._path_of(n))

    def read(self, name: str) -> str:
        if path := self._path_of(name):
            return read_text(path)
        raise Refusal(f"The skill {quote(self.name)} has no file {quote(name)}.")

    def _path_of(self, name: str) -> Path | None:
        """The file, unless it is hidden (as `.env` is) or a link or `..` leads out of the skill."""
        try:
            folder = self.folder.resolve()
            path = (folder / name).resolve()
            hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
            return path if path.is_file() and not hidden else None
        except (OSError, RuntimeError, ValueError):
            return None


def is_worth_entering(folder_name: str) -> bool:
    return folder_name not in (".git", ".venv", "node_modules", "__pycache__")
