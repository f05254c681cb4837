"""Bounds every body that litellm reads.

litellm has no hook that all its providers pass through, so this wraps httpx, which they all use.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import httpx

from windag_desktop.models.trouble import Trouble

MAX_BODY = 128 * 2**20  # A stream spends some 300 bytes on each token.
MAX_LINE = 8 * 2**20

_read = httpx.Response.aiter_bytes


@dataclass
class Exchange:
    excess: Trouble | None = None


_exchange: ContextVar[Exchange] = ContextVar("exchange")


def install() -> None:
    httpx.Response.aiter_bytes = _read_within_limits  # type: ignore[method-assign]


@contextmanager
def exchange() -> Iterator[Exchange]:
    """Follows the requests of one job."""
    _exchange.set(current := Exchange())
    try:
        yield current
    finally:
        if current.excess:  # litellm wraps what its reading raises, or swallows it.
            raise current.excess


async def _read_within_limits(
    self: httpx.Response, chunk_size: int | None = None
) -> AsyncIterator[bytes]:
    current, size, line = _exchange.get(Exchange()), 0, 0
    async for chunk in _read(self, chunk_size):
        size += len(chunk)
        line = len(chunk) - chunk.rfind(b"\n") if b"\n" in chunk else line + len(chunk)
        if size > MAX_BODY or line > MAX_LINE:
            limit = f"{MAX_BODY >> 20} MB" if size > MAX_BODY else f"{MAX_LINE >> 20} MB in a line"
            current.excess = Trouble("endless", f"it is over the limit of {limit}")
            await self.aclose()
            raise current.excess
        yield chunk
