"""The options of a run, which the command line, the window and the Python API share."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field

from windag_desktop import storage
from windag_desktop.engine.events import Budget
from windag_desktop.engine.state import RunState
from windag_desktop.errors import Refusal
from windag_desktop.models.settings import ModelSettings
from windag_desktop.plan.faults import build
from windag_desktop.plan.model import MAX_NESTING, Settings, Strategy
from windag_desktop.records.spelling import Record
from windag_desktop.secrets.key_shapes import bare_url
from windag_desktop.tools.grants import Grant

Place = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Places = Annotated[
    tuple[Place, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str | Path) else v)
]


def _grants(given: Any) -> Any:
    words = given.replace(",", " ").split() if isinstance(given, str) else given
    for word in words:
        if str(word).lower() not in list(Grant):
            raise ValueError(f'there is no grant "{word}". There are {", ".join(Grant)}.')
    return sorted({word.lower() for word in words})


class Options(Record):
    """A run's options, as the command line, the window and Python all give them."""

    model: str | None = None
    planner_model: str | None = None
    base_url: str | None = None
    team: Place | None = None
    skills: Places = ()
    inputs: dict[str, str] = Field(default_factory=dict)
    workspace: Place | None = None
    allow: Annotated[tuple[Grant, ...], BeforeValidator(_grants)] = ()
    max_concurrency: int | None = Field(default=None, ge=1)
    strategy: Strategy | None = None
    max_depth: int | None = Field(default=None, ge=1, le=MAX_NESTING)
    token_budget: int | None = Field(default=None, gt=0)
    cost_budget: float | None = Field(default=None, gt=0)
    local_only: bool | None = None
    planning: bool | None = None
    """Plan the goal, or give it to one agent as it is. None leaves that to how simple it is."""
    attach: Places = ()
    follows: str | None = None
    """The run whose result a follow-up goal sees."""
    reuse: str | None = None
    rerun: tuple[str, ...] = ()
    """Tasks that run again, with all that follows them, whatever could be reused."""
    until: str | None = None
    """Run only this task and what it needs."""
    try_rows: int | None = Field(default=None, ge=1)
    """Run each map on this many items only, and nothing that comes after one."""

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Options from what a person typed. Raises Refusal."""
        return build(cls, given)

    @classmethod
    def of_run(cls, state: RunState) -> Self:
        """Those that a run was last started or resumed with."""
        return cls.model_validate(state.options)

    def overridden_by(self, other: "Options") -> Self:
        given = {name: getattr(other, name) for name in other.model_fields_set}
        inputs = given.pop("inputs", {})
        if given.get("team", self.team) != self.team or not inputs.items() <= self.inputs.items():
            raise Refusal(
                "A run keeps the team and the inputs that it began with. "
                "To change them, start a new run with --reuse."
            )
        if other.model and "base_url" not in given and other.model != self.model:
            given["base_url"] = None  # The recorded endpoint belongs to the recorded model.
        return self.replace(**given)

    def stored(self) -> dict[str, Any]:
        safe = self.replace(base_url=self.base_url and bare_url(self.base_url))
        return safe.model_dump(mode="json", exclude_defaults=True)

    def settings(self, base: Settings) -> Settings:
        """The plan's settings with these options. A budget is for one run, so it stays out."""
        names = ("max_concurrency", "strategy", "max_depth")
        return base.replace(**{name: v for name in names if (v := getattr(self, name)) is not None})

    def budget(self, settings: Settings, limits: ModelSettings) -> Budget:
        """The run's budget. An option sets it, and a plan can only lower the user's limit."""
        cost = self.cost_budget or min(
            settings.cost_budget or limits.cost_budget, limits.cost_budget
        )
        tokens = self.token_budget or settings.token_budget
        return Budget(cost, tokens, self.token_budget or limits.token_budget)

    def folder(self) -> Path:
        """The workspace. A home or root folder is one only when it is named."""
        folder = (self.workspace or Path.cwd()).resolve()
        if not folder.is_dir():
            raise Refusal(f"The workspace {folder} is not a folder.")
        if self.workspace or not is_too_wide(folder):
            return folder
        if self.allow:
            raise Refusal(
                f"Agents would have all of {folder} to work in. "
                f"Go to a project's folder, or confirm with --workspace {folder}."
            )
        return own_workspace()


def is_too_wide(folder: Path) -> bool:
    folder = folder.resolve()
    return folder == folder.parent or folder == Path.home().resolve()


def own_workspace() -> Path:
    """A folder of the app's own, which starts empty."""
    return storage.folder("data", "workspace").resolve()
