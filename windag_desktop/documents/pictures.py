"""Pictures for models. A text holds a picture's mark, and the picture lies beside the journal."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from windag_desktop import storage

MARK = re.compile(r"\[Picture ([0-9a-f]{24}\.(?:png|jpeg))\]")
TOKENS = 1_600
"""About the most that a provider counts for one of ours."""


@dataclass(frozen=True, slots=True)
class Picture:
    """A PNG or a JPEG, of a size that every provider takes."""

    data: bytes

    @property
    def format(self) -> str:
        return "png" if self.data.startswith(b"\x89PNG") else "jpeg"

    @property
    def name(self) -> str:
        return f"{hashlib.sha256(self.data).hexdigest()[:24]}.{self.format}"

    @property
    def mark(self) -> str:
        return f"[Picture {self.name}]"


def keep(run_id: str, pictures: Iterable[Picture]) -> None:
    """Store pictures, each once, for as long as any run that has used them."""
    for picture in pictures:
        with _list_of(run_id).open("a", encoding="ascii") as names:
            names.write(f"{picture.name}\n")
        if not (file := _folder() / picture.name).exists():
            storage.write_whole(file, picture.data)


def load(name: str) -> Picture | None:
    try:
        return Picture((_folder() / name).read_bytes())
    except FileNotFoundError:
        return None


def share(run_id: str, with_run: str) -> None:
    keep(with_run, filter(None, map(load, _names(_list_of(run_id)))))


def forget(run_id: str) -> None:
    own = _names(listed := _list_of(run_id))
    listed.unlink(missing_ok=True)
    for name in own.difference(*map(_names, listed.parent.iterdir())):
        (_folder() / name).unlink(missing_ok=True)


def _folder() -> Path:
    return storage.folder("data", "pictures")


def _list_of(run_id: str) -> Path:
    return storage.folder("data", "pictures", "runs") / run_id


def _names(listed: Path) -> set[str]:
    return set(listed.read_text("ascii").split()) if listed.exists() else set()
