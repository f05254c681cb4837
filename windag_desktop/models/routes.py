"""Where a model's requests may go, and which key each place may be given."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from windag_desktop.errors import Refusal
from windag_desktop.models import keys, urls
from windag_desktop.models.providers import HOSTED, OLLAMA, PROVIDERS, Provider
from windag_desktop.models.settings import ModelSettings
from windag_desktop.secrets.redaction import key_in


@dataclass(frozen=True, slots=True)
class Route:
    """One way to reach a model."""

    name: str
    """As litellm spells it, provider first."""
    url: str | None = field(default=None, repr=False)
    """None is the provider's own service."""
    key: str | None = field(default=None, repr=False)
    key_variable: str | None = None
    """Where the user would put a better key."""
    limit: int | None = None
    context_tokens: int | None = None
    embedded: bool = False

    @property
    def provider(self) -> Provider | None:
        return PROVIDERS.get(self.name.partition("/")[0])

    @property
    def place(self) -> str:
        """Names the endpoint, for people and for what all its models share."""
        if self.url:
            return urls.identity(self.url)
        return self.provider.label if self.provider else self.name.partition("/")[0]

    @property
    def api_base(self) -> str | None:
        """The URL as litellm wants it. People add /v1 by habit, where it would be doubled."""
        if self.url and self.provider in (OLLAMA, PROVIDERS["anthropic"]):
            return self.place.removesuffix("/v1")
        if self.url and self.provider is PROVIDERS["gemini"] and not urlsplit(self.place).path:
            return f"{self.place}/v1beta"  # Google's own clients add this to a bare host.
        return self.url and self.place

    @property
    def free(self) -> bool:
        """Whether it is a server that people run themselves, and so has no listed price."""
        self_hosted = self.provider is not None and self.provider.self_hosted
        return self.embedded or (self_hosted and not self._is_ollama_cloud)

    @property
    def local(self) -> bool:
        """Whether it costs nothing. A server elsewhere may be rented by the token."""
        return self.free and self.on_this_machine

    @property
    def on_this_machine(self) -> bool:
        return self.url is not None and urls.is_loopback(self.url) and not self._is_ollama_cloud

    @property
    def _is_ollama_cloud(self) -> bool:
        # A local Ollama passes models with these tags on to its makers' service.
        return self.provider is OLLAMA and (
            self.name.endswith((":cloud", "-cloud"))
            or urls.same_origin(self.url or "", "https://ollama.com")
        )


def find_routes(
    name: str, spelled: str, url: str | None, typed: bool, settings: ModelSettings, local_only: bool
) -> list[Route]:
    """The routes to `name`, which the user `spelled` so, at `url` if there is one.

    Only a URL that the user `typed` may have the provider's key. This may wait for the keyring.
    """
    provider = PROVIDERS.get(name.partition("/")[0])
    if url:
        return [_at(url, name, spelled, settings, provider if typed else None)]
    if endpoints := settings.endpoints.get(spelled):
        return [_at(endpoint.url, name, spelled, settings) for endpoint in endpoints]
    if provider is None:
        return [Route(name)]
    if url := provider.url_from_environment() or (provider.url if provider.self_hosted else None):
        return [_at(url, name, spelled, settings, provider)]
    if local_only:  # It is about to be refused, so a missing key is beside the point.
        return [Route(name)]
    return [Route(name, None, _required_key(provider, spelled), provider.key_variable)]


def _at(
    url: str, name: str, spelled: str, settings: ModelSettings, lender: Provider | None = None
) -> Route:
    """The route to one URL, with the key that is its own, or else the lender's."""
    urls.check(url)
    entry = settings.endpoint_at(url, spelled)
    variable = entry.key_variable if entry else None
    key = key_in(url) or (variable and keys.from_variable(variable)) or keys.find(url)
    if not key and (owner := next((p for p in HOSTED if urls.same_origin(p.url, url)), None)):
        variable, key = owner.key_variable, _required_key(owner, spelled)
    if not key and lender:
        variable, key = lender.key_variable, keys.from_variable(lender.key_variable)
    if entry is None:
        return Route(name, url, key, variable)
    return Route(name, url, key, variable, entry.max_concurrency, entry.context_tokens)


def _required_key(provider: Provider, model: str) -> str:
    if key := keys.find(provider):
        return key
    raise Refusal(
        f"{model} needs a key from {provider.label}. Set {provider.key_variable}, or add the key "
        "in the window's model settings. --model local needs no key."
    )
