"""Asks a model, runs the tools that it calls, and goes round until it answers."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any

from windag_desktop.agents import json_tool_calls, prompt_builder
from windag_desktop.agents.context import TaskFailed
from windag_desktop.agents.conversation import Conversation, Listener, tokens
from windag_desktop.agents.prompting import user
from windag_desktop.agents.tool_calls import call_tools
from windag_desktop.engine import events as ev
from windag_desktop.tools.toolbox import Toolbox

_REPEATS_IN_A_LOOP = 3
_TURNS_OF_WARNING = 5


class ToolLoop:
    """Asks a model and runs the tools that it calls, until it answers."""

    def __init__(
        self,
        talk: Conversation,
        toolbox: Toolbox,
        max_turns: int,
        output_schema: dict[str, Any] | None = None,
    ) -> None:
        self.talk, self.toolbox = talk, toolbox
        self.remark = ""
        """What the model said along with its latest tool calls."""
        self._max_turns, self._schema, self._specs = max_turns, output_schema, toolbox.specs
        # A local server holds a reply to a schema or lets it call tools, but not both at once.
        constrained = output_schema is not None and talk.traits.local
        self._wrapped = bool(self._specs) and (constrained or not talk.traits.native_tools)
        self._turn = 0
        self._seen: Counter[str] = Counter()

    @property
    def instructions(self) -> str:
        """What a model that calls its tools in JSON is told about them."""
        return json_tool_calls.instructions(self._specs) if self._wrapped else ""

    @property
    def reserve(self) -> int:
        """The tokens that the tools take in each request."""
        return 0 if self._wrapped else tokens(json.dumps(self._specs))

    async def answer(
        self, listener: Listener | None = None, has_news: Callable[[], bool] = bool
    ) -> ev.Replied:
        """The first reply that calls no tool. After `has_news`, a reply is not the last."""
        while (left := self._max_turns - self._turn) > 0:
            if self._turn and left == min(_TURNS_OF_WARNING, self._max_turns // 2):
                self.talk.say(user(f"Turns left, with this one: {left}. Finish within them."))
            self._turn += 1
            reply = await self._reply(listener)
            if reply.cut_off:
                return reply
            if reply.tool_calls:
                self.remark = reply.text
                await self._use_tools(reply)
            if not has_news() and not reply.tool_calls:
                return reply
        raise TaskFailed(f"It did not finish within its {self._max_turns} turns.")

    async def _reply(self, listener: Listener | None) -> ev.Replied:
        if listener:
            listener.restart()
        if self._wrapped:
            schema = json_tool_calls.schema(self._specs, self._schema)
            return json_tool_calls.unwrap(await self.talk.reply(schema=schema))
        return await self.talk.reply(self._specs, None if self._specs else self._schema, listener)

    async def _use_tools(self, reply: ev.Replied) -> None:
        talk = self.talk
        turn = str(self._turn) if talk.role == "work" else f"{talk.role}:{talk.replies_used}"
        results = await call_tools(talk.context, self.toolbox, turn, reply.tool_calls)
        outputs = [result.output for result in results]
        for (call_id, name, _), output in zip(reply.tool_calls, outputs, strict=True):
            talk.give_result(
                user(f"The result of {name}:\n{output}")
                if self._wrapped
                else {"role": "tool", "tool_call_id": call_id, "content": output}
            )
        # Running the tests again after an edit is progress. Only a turn seen before is not.
        seen = prompt_builder.digest(repr(([call[1:] for call in reply.tool_calls], outputs)))
        if seen not in self._seen:
            self._seen = Counter(dict.fromkeys(self._seen, 0))
        self._seen[seen] += 1
        if self._seen[seen] > _REPEATS_IN_A_LOOP:
            names = ", ".join(dict.fromkeys(name for _, name, _ in reply.tool_calls))
            raise TaskFailed(f"It went round in a loop, calling {names} with the same result.")
