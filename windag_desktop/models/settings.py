"""The user's models, endpoints and spending limit, kept in the config folder. Never a key."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    PositiveInt,
    StringConstraints,
)

from windag_desktop import storage
from windag_desktop.errors import Refusal
from windag_desktop.models import urls
from windag_desktop.models.calls import Tier
from windag_desktop.records.settings_file import read_settings
from windag_desktop.records.spelling import Record
from windag_desktop.secrets.environment import withhold
from windag_desktop.secrets.key_shapes import bare_url
from windag_desktop.secrets.redaction import redact


def _storable(url: str) -> str:
    try:
        urls.check(url)
    except Refusal as refusal:
        raise ValueError(str(refusal)) from None
    if bare_url(url) != url:
        raise ValueError("Take the key out of the URL, and keep it in the keyring or a variable")
    return url


class Endpoint(Record):
    """One of the places that serve a model."""

    model_config = ConfigDict(str_strip_whitespace=True)

    url: Annotated[str, AfterValidator(_storable)]
    max_concurrency: PositiveInt | None = None
    key_variable: Annotated[str, StringConstraints(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    """The environment variable with its key, for a key that is not in the keyring."""
    context_tokens: PositiveInt | None = None
    """The model's window there. Ollama is told to use it."""


class ModelSettings(Record):
    """The user's models, endpoints and budget, as `models.json` holds them."""

    model_config = ConfigDict(frozen=False, str_strip_whitespace=True)

    version: Annotated[int, Field(le=1)] = 1
    default: str | None = None
    coding_agent: str | None = None
    """In the window, it does the work of goals and of plans that have no team."""
    tiers: dict[Tier, str] = Field(default_factory=dict)
    fallback: str | None = None
    endpoints: dict[str, list[Endpoint]] = Field(default_factory=dict)
    """By model name."""
    accepted_endpoints: list[Annotated[str, AfterValidator(urls.identity)]] = Field(
        default_factory=list
    )
    small_models: dict[str, bool] = Field(default_factory=dict)
    """By model name: whether it is asked one question at a time, whatever its size."""
    seeing_models: dict[str, bool] = Field(default_factory=dict)
    """By model name: whether it takes pictures, where its server does not say."""
    local_only: bool = False
    cost_budget: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 5.0
    """US dollars a run."""
    token_budget: PositiveInt = 2_000_000
    """Tokens a run, where a hosted model's price is unknown."""

    @staticmethod
    def path() -> Path:
        return storage.folder("config") / "models.json"

    @classmethod
    def load(cls) -> Self:
        try:
            settings = read_settings(cls, cls.path())
        except Refusal as refusal:  # It names keys of the file, and one may be a URL with a login.
            raise Refusal(redact(str(refusal))) from None
        settings._withhold_keys()
        return settings

    def save(self) -> None:
        storage.write_whole(self.path(), self.model_dump_json(indent=2) + "\n")
        self._withhold_keys()

    def _withhold_keys(self) -> None:
        for endpoints in self.endpoints.values():
            for endpoint in endpoints:
                if endpoint.key_variable:
                    withhold(endpoint.key_variable)

    def accept(self, url: str) -> None:
        """Let files name this endpoint. It lasts beyond this process once saved."""
        if not self.accepts(url):
            self.accepted_endpoints.append(urls.identity(url))

    def accepts(self, url: str) -> bool:
        return urls.identity(url) in self.accepted_endpoints or self.endpoint_at(url) is not None

    def endpoint_at(self, url: str, model: str | None = None) -> Endpoint | None:
        """The user's own entry for a URL; that of the given model, if there are several."""
        wanted = urls.identity(url)
        groups = (self.endpoints.get(model or "", []), *self.endpoints.values())
        entries = (entry for group in groups for entry in group)
        return next((entry for entry in entries if urls.identity(entry.url) == wanted), None)
