"""Shares calls among endpoints: each one's limit, its Retry-After, and whether it is down."""

import asyncio
import contextlib
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from windag_desktop.models.routes import Route

_DOWN_SECONDS = 30


@dataclass(slots=True)
class _Endpoint:
    active: int = 0
    paused_until: float = -math.inf
    down_until: float = -math.inf
    has_answered: bool = False


class EndpointPool:
    """Shares calls among endpoints, by their limits and their recent failures."""

    def __init__(self) -> None:
        self._endpoints: defaultdict[str, _Endpoint] = defaultdict(_Endpoint)
        self._freed = asyncio.Event()

    @contextlib.asynccontextmanager
    async def slot(self, routes: Sequence[Route]) -> AsyncIterator[Route]:
        """Wait for room at one of the routes, and hold it."""
        route = await self._least_busy(routes)
        endpoint = self._endpoints[route.place]
        endpoint.active += 1
        try:
            yield route
            endpoint.has_answered, endpoint.down_until = True, -math.inf
        finally:
            endpoint.active -= 1
            self._freed.set()
            self._freed.clear()

    def pause(self, route: Route, seconds: float) -> None:
        endpoint = self._endpoints[route.place]
        endpoint.paused_until = max(endpoint.paused_until, time.monotonic() + seconds)

    def pass_over(self, route: Route) -> None:
        self._endpoints[route.place].down_until = time.monotonic() + _DOWN_SECONDS

    def up(self, routes: Sequence[Route]) -> list[Route]:
        now = time.monotonic()
        return [route for route in routes if self._endpoints[route.place].down_until <= now]

    def has_answered(self, routes: Sequence[Route]) -> bool:
        return any(self._endpoints[route.place].has_answered for route in routes)

    async def _least_busy(self, routes: Sequence[Route]) -> Route:
        while True:
            now = time.monotonic()
            states = {route: self._endpoints[route.place] for route in self.up(routes) or routes}
            if ready := [
                route
                for route, state in states.items()
                if state.paused_until <= now and state.active < (route.limit or math.inf)
            ]:
                return min(ready, key=lambda route: states[route].active)
            pauses = [s.paused_until - now for s in states.values() if s.paused_until > now]
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(pauses, default=None)):
                    await self._freed.wait()
