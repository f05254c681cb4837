"""Holds back a model call for as long as those in flight may use up the budget."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from windag_desktop.engine import events as ev
from windag_desktop.engine.state import RunState, Spend
from windag_desktop.models.calls import Request, Traits

_LONGEST_USUAL_ANSWER = 8_192


class Reservations:
    """The likely cost of the model calls in flight."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._in_flight: list[ev.Spent] = []
        self._largest: dict[str, ev.Replied] = {}
        """By model, the call that has taken most tokens so far."""
        self._ended = asyncio.Event()

    async def wait_for_room(self) -> None:
        while self._in_flight and not self._state.halt:
            if not Spend.of(self._state.spend, self._in_flight).passes(self._state.budget):
                return
            self._ended.clear()
            await self._ended.wait()

    @asynccontextmanager
    async def call(self, request: Request, traits: Traits, size: int) -> AsyncIterator[None]:
        """Reserve a call's likely cost.

        A model's first answer is taken to be its longest possible.
        """
        name, known = request.model.name, self._largest.get(request.model.name)
        most = request.max_tokens or traits.longest_answer or _LONGEST_USUAL_ANSWER
        size = max(size, known.input_tokens if known else 0)
        answer = known.output_tokens if known else most
        cost = traits.cost(size, answer)
        likely = ev.Spent(0, name, size, answer, known.cost if known and cost is None else cost)
        self._in_flight.append(likely)
        try:
            yield
        finally:
            self._in_flight.remove(likely)
            self._ended.set()

    def learn(self, model: str, reply: ev.Replied) -> None:
        seen = (reply, self._largest.get(model, reply))
        self._largest[model] = max(seen, key=lambda each: each.input_tokens + each.output_tokens)
