"""Finds the model servers that run on this machine, and what they serve."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass

from windag_desktop.models import urls
from windag_desktop.models.calls import Model
from windag_desktop.models.providers import OLLAMA, SELF_HOSTED, Provider

USUAL_ADDRESSES = tuple((provider, provider.url) for provider in SELF_HOSTED)


@dataclass(frozen=True, slots=True)
class Server:
    provider: Provider
    url: str
    models: tuple[Model, ...]


async def discover(addresses: Iterable[tuple[Provider, str]] = USUAL_ADDRESSES) -> list[Server]:
    """The servers that answer within a second, in the order given. No key is sent."""
    # In threads, because importing httpx and loading its certificates would stall the window.
    found = await asyncio.gather(*(asyncio.to_thread(_ask, *address) for address in addresses))
    return [server for server in found if server]


def _ask(provider: Provider, url: str) -> Server | None:
    import httpx

    path, listing, field = (
        ("api/tags", "models", "name") if provider is OLLAMA else ("models", "data", "id")
    )
    try:
        response = httpx.get(
            f"{url.rstrip('/')}/{path}", timeout=1, trust_env=not urls.is_loopback(url)
        )
        names = sorted(entry[field] for entry in response.raise_for_status().json()[listing] or ())
        chat = [name for name in names if "embed" not in name.lower()]
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError, AttributeError):
        return None  # Nothing listens there, or some other program does.
    return Server(provider, url, tuple(Model(f"{provider.prefix}/{name}", url) for name in chat))
