"""Finds the model servers that run on this machine, and what they serve."""

import asyncio
import json
import time
from collections.abc import Iterable
from dataclasses import dataclass

from windag_desktop.models import urls
from windag_desktop.models.calls import Model
from windag_desktop.models.providers import OLLAMA, SELF_HOSTED, Provider

USUAL_ADDRESSES = tuple((provider, provider.url) for provider in SELF_HOSTED)
_SECONDS = 1
_MOST_BYTES = 2**20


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
        entries = json.loads(_get(f"{url.rstrip('/')}/{path}"))[listing]
        names = sorted(entry[field] for entry in entries or ())
        chat = [name for name in names if "embed" not in name.lower()]
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError, AttributeError):
        return None  # Nothing listens there, or some other program does.
    return Server(provider, url, tuple(Model(f"{provider.prefix}/{name}", url) for name in chat))


def _get(url: str) -> bytes:
    """The start of a response's body. Whatever has this port may stream for ever."""
    import httpx

    body, plain = b"", {"Accept-Encoding": "identity"}
    proxied = not urls.is_loopback(url)
    with httpx.stream("GET", url, headers=plain, timeout=_SECONDS, trust_env=proxied) as response:
        deadline = time.monotonic() + _SECONDS
        for chunk in response.raise_for_status().iter_raw():
            body += chunk
            if len(body) > _MOST_BYTES or time.monotonic() > deadline:
                break
    return body
