"""What the window remembers between starts: its tabs, and each plan's workspace and runs."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from windag_desktop import storage
from windag_desktop.app.changes import Comment
from windag_desktop.errors import WindagError
from windag_desktop.secrets import masking

_MOST_PLANS, _MOST_RUNS = 200, 50


class PlanPlace(BaseModel):
    workspace: Path
    runs: list[str] = []
    """The latest first."""


class TabPlace(BaseModel):
    workspace: Path
    plan: Path | None = None
    run: str | None = None
    """The one that was shown."""
    goal: str = ""
    """One that was typed and not yet run."""
    view: str = "Graph"
    comments: list[Comment] = []
    is_current: bool = False


class Places(BaseModel):
    tabs: list[TabPlace] = []
    plans: dict[Path, PlanPlace] = Field(default_factory=dict)


def read() -> Places:
    """A damaged file counts as empty."""
    try:
        return Places.model_validate_json(storage.read_bytes(_file()))
    except (WindagError, ValidationError):
        return Places()


def keep_tabs(tabs: list[TabPlace]) -> None:
    _write(read().model_copy(update={"tabs": tabs}))


def keep_plan(path: Path, workspace: Path, run: str | None) -> None:
    places = read()
    earlier = places.plans.pop(path, None)
    runs = dict.fromkeys(filter(None, (run, *(earlier.runs if earlier else ()))))
    places.plans[path] = PlanPlace(workspace=workspace, runs=list(runs)[:_MOST_RUNS])
    places.plans = dict(list(places.plans.items())[-_MOST_PLANS:])
    _write(places)


def _write(places: Places) -> None:
    with suppress(WindagError, ValueError):  # It is not worth failing anything for.
        storage.write_whole(_file(), masking.mask(places.model_dump_json(exclude_defaults=True)))


def _file() -> Path:
    return storage.folder("config") / "places.json"
