"""What goes to a model and what comes back, as plain values that can be stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from windag_desktop.errors import Refusal, ServiceError

Message = dict[str, Any]
"""One chat message in OpenAI's shape, which litellm translates for every provider."""

Tier = Literal["fast", "standard", "strong"]
Thinking = Literal["off", "low", "high"]


@dataclass(frozen=True, slots=True)
class Model:
    """A litellm name, `local` or `local/…`, and the endpoint to use in place of its usual one."""

    name: str
    base_url: str | None = None


@dataclass(frozen=True, slots=True)
class Traits:
    """What a caller must know to write a prompt that the model can take."""

    context_tokens: int | None
    native_tools: bool
    small: bool
    """Does better with one plain question at a time than with tools of its own choosing."""
    local: bool
    """Runs on this machine, so it is free and nothing leaves."""
    prices: tuple[float, float] | None = None
    """US dollars for a token read and a token written, where they are known."""
    longest_answer: int | None = None
    sees: bool = False
    """Takes pictures."""

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        return self.prices and self.prices[0] * input_tokens + self.prices[1] * output_tokens


@dataclass(frozen=True, slots=True)
class Request:
    model: Model
    role: str
    messages: Sequence[Message]
    task: str | None = None
    tools: Sequence[dict[str, Any]] = ()
    schema: dict[str, Any] | None = None
    """Constrains decoding where the model supports that; the caller still validates."""
    temperature: float | None = None
    max_tokens: int | None = None
    thinking: Thinking | None = None
    """None leaves it to the provider."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, which may be malformed."""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    """The answer, without any reasoning."""
    message: Message
    """The turn as the provider wants it back, reasoning and tool calls included."""
    model: str
    """The model that answered, which may be the fallback."""
    tool_calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """US dollars; None where the price is unknown."""


@dataclass(frozen=True, slots=True)
class Progress:
    """A step in getting the embedded model ready, counted in bytes where it can be counted."""

    what: str
    done: int = 0
    total: int | None = None


class UnacceptedEndpoint(Refusal):
    """A file names an endpoint that the user has not accepted. See `ModelSettings.accept`."""

    def __init__(self, message: str, url: str) -> None:
        super().__init__(message)
        self.url = url


class ContextOverflow(ServiceError):
    """The prompt does not fit the model's window."""
