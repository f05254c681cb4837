"""Bounds every body that litellm reads, and keeps one that was sent whole in place of a stream.

litellm has no hook that all its providers pass through, so `patches` puts these in httpx's place.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx

from windag_desktop.models.call_failure import CallFailure

MAX_BODY = 128 * 2**20  # A stream spends some 300 bytes on each token.
MAX_LINE = 8 * 2**20

_send, _read = httpx.AsyncClient.send, httpx.Response.aiter_bytes


@dataclass
class Exchange:
    kept: httpx.Response | None = None
    """The last body that called itself JSON."""
    replaying: bool = False
    """The next request to that host is not sent, and is answered with that body."""
    excess: CallFailure | None = None


_exchange: ContextVar[Exchange] = ContextVar("exchange")


def is_json(content_type: str) -> bool:
    return content_type.startswith("application/json")


@contextmanager
def exchange() -> Iterator[Exchange]:
    """Follows the requests of one job."""
    _exchange.set(current := Exchange())
    try:
        yield current
    finally:
        if current.excess:  # litellm wraps what its reading raises, or swallows it.
            raise current.excess


async def send_unless_answered(
    self: httpx.AsyncClient, request: httpx.Request, **options: Any
) -> httpx.Response:
    current = _exchange.get(Exchange())
    if current.replaying and current.kept and current.kept.url.host == request.url.host:
        return current.kept
    return await _send(self, request, **options)


async def read_within_limits(
    self: httpx.Response, chunk_size: int | None = None
) -> AsyncIterator[bytes]:
    current, size, line = _exchange.get(Exchange()), 0, 0
    kept = bytearray() if is_json(self.headers.get("content-type", "")) else None
    async for chunk in _read(self, chunk_size):
        size += len(chunk)
        line = len(chunk) - chunk.rfind(b"\n") if b"\n" in chunk else line + len(chunk)
        if size > MAX_BODY or line > MAX_LINE:
            limit = f"{MAX_BODY >> 20} MB" if size > MAX_BODY else f"{MAX_LINE >> 20} MB in a line"
            current.excess = CallFailure("endless", f"it is over the limit of {limit}")
            await self.aclose()
            raise current.excess
        if kept is not None:
            kept += chunk
        yield chunk
    if kept is not None:
        headers = {"content-type": self.headers["content-type"]}
        current.kept = httpx.Response(
            self.status_code, headers=headers, content=bytes(kept), request=self.request
        )
