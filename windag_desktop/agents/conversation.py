"""An attempt's exchange with a model. Replies that are on record are never asked for again."""

import json
from collections.abc import Callable, Sequence
from dataclasses import astuple
from typing import Any, Protocol, Self, TypeVar

from windag_desktop.agents.desk import Desk
from windag_desktop.agents.prompting import assistant, prompt, user
from windag_desktop.engine import events as ev
from windag_desktop.errors import Refusal
from windag_desktop.models.calls import ContextOverflow, Message, Model, Request, Traits
from windag_desktop.plan.model import Agent

T = TypeVar("T")

TURNS_TO_GET_IT_RIGHT = 3
_BYTES_PER_TOKEN = 3  # English has about four. Code and CJK text have fewer, so err low.
_MOST_FOR_AN_ANSWER = 8_192
_DROPPED = "[Left out to fit the model's window. Call the tool again if you need this.]"


def tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_PER_TOKEN + 1


class Listener(Protocol):
    """Acts on an answer while it is still arriving."""

    def hear(self, text: str) -> None: ...

    def restart(self) -> None: ...


class WindowLearnt(Exception):
    """The model refused a prompt as too long. The attempt should build its prompts again."""

    def __init__(self, refusal: ContextOverflow) -> None:
        self.refusal = refusal


class Conversation:
    def __init__(self, desk: Desk, role: str, model: Model, traits: Traits, agent: Agent | None):
        self.desk, self.role, self.model, self.traits = desk, role, model, traits
        self.messages: list[Message] = []
        self.temperature = agent.temperature if agent else None
        self.max_tokens = agent.max_tokens if agent else None
        self._unsent: list[Message] = []
        self._results: list[int] = []
        """Where in `messages` the tool results are."""

    @classmethod
    async def open(
        cls, desk: Desk, role: str, model: Model | None = None, agent: Agent | None = None
    ) -> Self:
        """With no model, it is the coordinator who talks."""
        model = model or await desk.run.coordinator_model()
        return cls(desk, role, model, await desk.run.models.traits(model), agent)

    @property
    def room(self) -> int | None:
        """The tokens that a prompt may have, if that is known."""
        window = self.desk.run.windows.get(self.model) or self.traits.context_tokens
        if window is None:
            return None
        return window - min(self.max_tokens or min(window // 4, _MOST_FOR_AN_ANSWER), window // 2)

    def say(self, *messages: Message) -> None:
        self._unsent += messages

    def has_said(self, text: str) -> bool:
        return any(text in (m.get("content") or "") for m in (*self.messages, *self._unsent))

    def give_result(self, message: Message) -> None:
        self._results.append(len(self.messages))
        self.messages.append(message)

    async def reply(
        self,
        tools: Sequence[dict[str, Any]] = (),
        schema: dict[str, Any] | None = None,
        listener: Listener | None = None,
    ) -> ev.Replied:
        said, reply = self._on_record()
        if reply is None:
            self.desk.proceed()
            if self._unsent != said:
                self.desk.run.record(ev.Prompted(self.desk.attempt.id, self.role, self._unsent))
            said = self._unsent
            reply = await self._call([*self.messages, *said], tools, schema, listener)
        self.desk.replies_used[self.role] = self.desk.replies_used.get(self.role, 0) + 1
        self.messages += *said, reply.message or assistant(reply.text or "(nothing)")
        self._unsent = []
        return reply

    async def until_usable(
        self,
        read: Callable[[str], T],
        schema: dict[str, Any] | None = None,
        listener: Listener | None = None,
    ) -> T:
        """Send back each answer that `read` refuses, with the reason. Raises Unusable."""
        turn = 1
        while True:
            reply = await self.reply(schema=schema, listener=listener if turn == 1 else None)
            try:
                return read(reply.text)
            except Refusal as refusal:
                problem = f"{'It was cut off; be briefer. ' * reply.cut_off}{refusal}"
                if turn == TURNS_TO_GET_IT_RIGHT:
                    raise Unusable(problem) from None
            self.say(user(prompt("repair", problem=problem)))
            turn += 1

    def _on_record(self) -> tuple[list[Message], ev.Replied | None]:
        """What was said for the next turn, and the reply, as far as the attempt got before."""
        to_skip = self.desk.replies_used.get(self.role, 0)
        said: list[Message] = []
        for step in self.desk.attempt.steps:
            if isinstance(step, ev.Prompted) and step.role == self.role:
                said = step.messages
            elif isinstance(step, ev.Replied) and step.role == self.role:
                if not to_skip:
                    return said, step
                to_skip, said = to_skip - 1, []
        return said, None

    async def _call(
        self,
        messages: list[Message],
        tools: Sequence[dict[str, Any]],
        schema: dict[str, Any] | None,
        listener: Listener | None,
    ) -> ev.Replied:
        desk, run = self.desk, self.desk.run
        size = self._compact(messages, _size(tools))
        title = desk.node.title if desk.node.parent else None
        request = Request(
            self.model, self.role, messages, title, tools, schema, self.temperature, self.max_tokens
        )

        def stream(text: str) -> None:
            desk.stream(text)
            if listener:
                listener.hear(text)

        def restart(why: str) -> None:
            run.watcher.restarted(desk.attempt, why)
            if listener:
                listener.restart()

        try:
            answer = await run.models.call(request, stream, restart)
        except ContextOverflow as refusal:
            run.windows[self.model] = min(size * 2 // 3, run.windows.get(self.model, size))
            raise WindowLearnt(refusal) from None
        reply = ev.Replied(
            desk.attempt.id,
            self.role,
            answer.model,
            answer.text,
            None if answer.message == assistant(answer.text) else answer.message,
            tuple(map(astuple, answer.tool_calls)),
            answer.cut_off,
            answer.input_tokens,
            answer.output_tokens,
            answer.cost,
        )
        run.record(reply)
        if answer.model != self.model.name:
            run.warn(f"{self.model.name} did not answer, so the fallback {answer.model} was used.")
        asked_for = run.state.options.get("costBudget") or run.state.plan.settings.cost_budget
        if answer.cost is None and asked_for:
            run.warn(
                f"The price of {answer.model} is unknown, so the cost budget cannot count it. "
                f"The budget of {run.state.budget.unpriced_tokens:,} tokens holds instead."
            )
        return reply

    def _compact(self, messages: list[Message], overhead: int) -> int:
        """Blank out old tool traffic until the prompt fits. Calls and results stay paired."""
        size, room = overhead + _size(messages), self.room
        if room is None or size <= room:
            return size
        last_turn = max((i for i, m in enumerate(messages) if m["role"] == "assistant"), default=0)
        for index, message in enumerate(messages[:last_turn]):
            if size <= room:
                break
            if index in self._results:
                messages[index] = message | {"content": _DROPPED}
            elif calls := message.get("tool_calls"):
                messages[index] = message | {"tool_calls": list(map(_without_bulk, calls))}
            else:
                continue
            size += _size(messages[index]) - _size(message)
            self.desk.run.warn(
                f'"{self.desk.node.title}" outgrew the window of {self.model.name}, '
                "so its oldest tool results were left out."
            )
        return size


class Unusable(Exception):
    """The model gave no usable answer in the turns that it had."""


def _size(value: object) -> int:
    return tokens(json.dumps(value, ensure_ascii=False))


def _without_bulk(call: dict[str, Any]) -> dict[str, Any]:
    if len(call["function"]["arguments"]) < 1_000:
        return call
    return call | {"function": call["function"] | {"arguments": '{"left_out": "too long"}'}}
