"""An attempt's exchange with a model. Replies that are on record are never asked for again."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import astuple
from itertools import dropwhile
from typing import Any, Protocol, Self, TypeVar

from windag_desktop.agents.context import AttemptContext
from windag_desktop.agents.picture_messages import has_marks, with_pictures
from windag_desktop.agents.prompting import assistant, prompt, user
from windag_desktop.documents import pictures
from windag_desktop.engine import events as ev
from windag_desktop.errors import Refusal
from windag_desktop.models.calls import ContextOverflow, Message, Model, Request, Thinking, Traits
from windag_desktop.models.client import REASONING_ENDED
from windag_desktop.plan.model import Agent
from windag_desktop.secrets import masking

T = TypeVar("T")

TURNS_TO_GET_IT_RIGHT = 3
_BYTES_PER_TOKEN = 3  # English has about four. Code and CJK text have fewer, so err low.
_MOST_FOR_AN_ANSWER = 8_192
_SUMMARY = "Your notes on the work so far, in place of turns that no longer fit:"
_MOST_WORDS_OF_SUMMARY = 1_500


def tokens(text: str) -> int:
    words = len(text.encode(errors="replace")) // _BYTES_PER_TOKEN + 1
    return words + pictures.TOKENS * len(pictures.MARK.findall(text))


class Listener(Protocol):
    """Acts on an answer while it is still arriving."""

    def hear(self, text: str) -> None: ...

    def restart(self) -> None: ...


class ContextLimitFound(Exception):
    """The model refused a prompt as too long. The attempt should build its prompts again."""

    def __init__(self, refusal: ContextOverflow) -> None:
        self.refusal = refusal


class Conversation:
    """The messages between an attempt and one model. A recorded reply is not asked for again."""

    def __init__(
        self, context: AttemptContext, role: str, model: Model, traits: Traits, agent: Agent | None
    ):
        self.context, self.role, self.model, self.traits = context, role, model, traits
        self.messages: list[Message] = []
        self.temperature = agent.temperature if agent else None
        self.max_tokens = agent.max_tokens if agent else None
        chosen = agent and (context.task.thinking or agent.thinking)
        usual: Thinking | None = "off" if traits.small else None
        self.thinking: Thinking | None = chosen.value if chosen else usual
        self._unsent: list[Message] = []
        self._said: list[Message] = []
        """All that it was ever told, whatever has been summarised since."""
        self._opening = 0
        """How many messages came before its first reply."""
        self._counted = (0, 0)
        """How many of the messages the model has counted, and the tokens that it reported."""

    @classmethod
    async def open(
        cls,
        context: AttemptContext,
        role: str,
        model: Model | None = None,
        agent: Agent | None = None,
    ) -> Self:
        """Start a conversation with a model, by default the coordinator's."""
        model = model or await context.services.coordinator_model()
        return cls(context, role, model, await context.services.models.traits(model), agent)

    @property
    def room(self) -> int | None:
        """The tokens that a prompt may have, if that is known."""
        window = self.context.services.windows.get(self.model) or self.traits.context_tokens
        if window is None:
            return None
        return window - min(self.max_tokens or min(window // 4, _MOST_FOR_AN_ANSWER), window // 2)

    @property
    def replies_used(self) -> int:
        return self.context.replies_used.get(self.role, 0)

    def say(self, *messages: Message) -> None:
        self._unsent += (m | {"content": masking.mask(m["content"])} for m in messages)

    def has_said(self, text: str) -> bool:
        text = masking.mask(text)
        return any(text in (m.get("content") or "") for m in (*self._said, *self._unsent))

    def give_result(self, message: Message) -> None:
        self.messages.append(message)

    async def reply(
        self,
        tools: Sequence[dict[str, Any]] = (),
        schema: dict[str, Any] | None = None,
        listener: Listener | None = None,
    ) -> ev.Replied:
        prompted, reply = self._on_record()
        if reply is None:
            self.context.proceed()
            on_record = prompted.messages, prompted.summarised
            is_full = prompted.summarised or self._is_full(tools)
            prompted = ev.Prompted(self.context.attempt.id, self.role, self._unsent, is_full)
            if (self._unsent, is_full) != on_record:
                self.context.services.record(prompted)
        if prompted.summarised:
            await self._summarise(tools)
        said = prompted.messages
        reply = reply or await self._call(said, tools, schema, listener)
        self.context.replies_used[self.role] = self.replies_used + 1
        self._opening = self._opening or len(self.messages) + len(said)
        self.messages += *said, reply.message or assistant(reply.text or "(nothing)")
        self._counted = len(self.messages), reply.input_tokens + reply.output_tokens
        self._said += said
        self._unsent = []
        return reply

    async def until_usable(
        self,
        read: Callable[[str], T],
        schema: dict[str, Any] | None = None,
        ask: Callable[[], Awaitable[ev.Replied]] | None = None,
    ) -> T:
        """Send back each answer that `read` refuses, with the reason. Raises Unusable.

        `ask` gets an answer in some other way than by one reply, such as with tools.
        """
        turn = 1
        while True:
            reply = await (ask() if ask else self.reply(schema=schema))
            try:
                return read(reply.text)
            except Refusal as refusal:
                problem = (
                    f"It was cut off; be briefer. {refusal}" if reply.cut_off else str(refusal)
                )
                if turn == TURNS_TO_GET_IT_RIGHT:
                    raise Unusable(problem) from None
            self.say(user(prompt("repair", problem=problem)))
            turn += 1

    def _on_record(self) -> tuple[ev.Prompted, ev.Replied | None]:
        """What was said for the next turn, and the reply, as far as the attempt got before."""
        to_skip = self.replies_used
        said = nothing = ev.Prompted(self.context.attempt.id, self.role, [])
        for step in self.context.attempt.steps:
            if isinstance(step, ev.Prompted) and step.role == self.role:
                said = step
            elif isinstance(step, ev.Replied) and step.role == self.role:
                if not to_skip:
                    return said, step
                to_skip, said = to_skip - 1, nothing
        return said, None

    def _size(self, said: list[Message], tools: Sequence[dict[str, Any]]) -> int:
        """The next prompt's tokens: as the model counted them, and by estimate for what is new."""
        known, reported = self._counted
        estimate = _size([tools, self.messages, said])
        if not reported:
            return estimate
        # Some servers leave what they had cached out of their count.
        return max(reported + _size([self.messages[known:], said]), estimate // 2)

    def _last_turn(self) -> int:
        turns = (n for n, message in enumerate(self.messages) if message["role"] == "assistant")
        return max(turns, default=0)

    def _is_full(self, tools: Sequence[dict[str, Any]]) -> bool:
        has_history = self._last_turn() > self._opening > 0
        return has_history and self.room is not None and self._size(self._unsent, tools) > self.room

    async def _summarise(self, tools: Sequence[dict[str, Any]]) -> None:
        """Replace the earlier turns by a summary, all at once, so that later requests cache."""
        context, last = self.context, self._last_turn()
        opening, turns = self.messages[: self._opening], self.messages[self._opening : last]
        room = self.room or _size(self.messages)
        # These fitted a turn ago, unless the window has only now been learnt from a refusal.
        while (
            self.model in context.services.windows
            and turns
            and _size([tools, opening, turns]) > room
        ):
            turns = list(dropwhile(lambda message: message["role"] != "assistant", turns[1:]))
        notes = Conversation(context, "compact", self.model, self.traits, None)
        notes.messages = [*opening, *turns]
        notes.say(user(prompt("compact", words=min(room // 12, _MOST_WORDS_OF_SUMMARY))))
        summary = (await notes.reply(tools)).text or "There are none. Look at the files again."
        self.messages = [*opening, user(f"{_SUMMARY}\n{summary}"), *self.messages[last:]]
        self._counted = (0, 0)
        context.warn(
            f'"{context.node.title}" outgrew the window of {self.model.name}, '
            "so its earlier turns were summarised."
        )

    async def _call(
        self,
        said: list[Message],
        tools: Sequence[dict[str, Any]],
        schema: dict[str, Any] | None,
        listener: Listener | None,
    ) -> ev.Replied:
        context, services, messages = self.context, self.context.services, [*self.messages, *said]
        if self.traits.sees and has_marks(messages):
            messages = await asyncio.to_thread(with_pictures, messages)
        title = context.node.title if context.node.parent else None
        request = Request(
            self.model,
            self.role,
            messages,
            title,
            tools,
            schema,
            self.temperature,
            self.max_tokens,
            self.thinking,
        )

        def stream(text: str) -> None:
            context.stream(text)
            if listener:
                listener.hear(text)

        def restart(why: str) -> None:
            services.watcher.restarted(context.attempt, why)
            if listener:
                listener.restart()
            if why != REASONING_ENDED:
                context.proceed()

        def waste(text: str) -> None:
            cost = self.traits.cost(size, tokens(text))
            services.record(ev.Spent(context.attempt.id, self.model.name, size, tokens(text), cost))

        size = self._size(said, tools)
        with context.off_the_clock():
            await services.reservations.wait_for_room()
        context.proceed()
        try:
            async with services.reservations.call(request, self.traits, size):
                answer = await services.models.call(request, stream, restart, waste)
        except ContextOverflow as refusal:
            services.windows[self.model] = min(
                size * 2 // 3, services.windows.get(self.model, size)
            )
            raise ContextLimitFound(refusal) from None
        reply = ev.Replied(
            context.attempt.id,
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
        services.record(reply)
        services.reservations.learn(self.model.name, reply)
        if answer.model != self.model.name:
            context.warn(
                f"{self.model.name} did not answer, so the fallback {answer.model} was used."
            )
        if answer.cost is None and services.cost_budget_was_asked_for:
            services.warn(
                f"The price of {answer.model} is unknown, so the cost budget cannot count it. "
                f"The budget of {services.state.budget.unpriced_tokens:,} tokens holds instead."
            )
        return reply


class Unusable(Exception):
    """The model gave no usable answer in the turns that it had."""


def _size(value: object) -> int:
    return tokens(json.dumps(value, ensure_ascii=False))
