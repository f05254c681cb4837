"""The ways in which a call fails, how long each is worth waiting for, and what to tell the user."""

import random
from dataclasses import dataclass
from typing import Literal

from windag_desktop.errors import ServiceError
from windag_desktop.models.calls import ContextOverflow
from windag_desktop.models.providers import OLLAMA
from windag_desktop.models.routes import Route
from windag_desktop.secrets.redaction import redact

Kind = Literal[
    "unreachable",
    "busy",
    "failing",
    "key",
    "credit",
    "unknown model",
    "overflow",
    "rejected",
    "endless",
]


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    tries: int = 5
    first_delay: float = 0.5
    """Seconds before the second try. Each later wait is twice as long."""
    longest_pause: float = 300
    """A longer Retry-After ends the tries at once."""
    silence: float = 600
    """Seconds without a byte. A model may reason, or read a long prompt on a CPU, for minutes."""
    whole_call: float = 3600

    def delay(self, failure: "CallFailure", tries: int) -> float:
        # Rate limits are counted by the minute, so they are slower to clear than faults.
        first = self.first_delay * (4 if failure.kind == "busy" else 1)
        return first * 2.0 ** (tries - 1) * random.uniform(0.5, 1)


class CallFailure(Exception):
    """One failed try."""

    def __init__(self, kind: Kind, detail: str, retry_after: float | None = None) -> None:
        super().__init__(kind)
        self.kind = kind
        self.detail = detail
        self.retry_after = retry_after

    @property
    def may_pass(self) -> bool:
        return self.kind in ("unreachable", "busy", "failing")

    def summary(self, model: str, route: Route) -> str:
        who = model if route.embedded else f"{model} at {route.place}"
        what = {
            "unreachable": f"Cannot reach {who}",
            "busy": f"{who} is over its rate limit",
            "failing": f"{who} failed",
            "key": f"{who} refused the key" if route.key else f"{who} refused access",
            "credit": f"The account for {who} is out of credit",
            "unknown model": f"There is no model {who}",
            "overflow": f"The prompt does not fit the context window of {who}",
            "rejected": f"{who} rejected the request",
            "endless": f"The answer of {who} does not end",
        }[self.kind]
        # Redacted before it is shortened, so that the cut cannot leave half a key.
        detail = " ".join(redact(self.detail).split())[:400].rstrip(".")
        return f"{redact(what)}: {detail}."

    def error(self, model: str, route: Route) -> ServiceError:
        kind = ContextOverflow if self.kind == "overflow" else ServiceError
        return kind(f"{self.summary(model, route)} {self._advice(route)}")

    def _advice(self, route: Route) -> str:
        match self.kind:
            case "unreachable" if route.url:
                return "Check that the server is running and that the URL is right."
            case "unreachable":
                return "Check the network connection."
            case "key":
                variable = f"in {route.key_variable} or " if route.key_variable else ""
                return f"Put a valid key {variable}in the window's model settings."
            case "credit":
                return "Add credit, or choose another model."
            case "unknown model" if route.provider is OLLAMA:
                return f"Check the name, or run: ollama pull {route.name.partition('/')[2]}"
            case "unknown model":
                return f"Check the model's name{' and the URL' if route.url else ''}."
            case "overflow":
                return "Shorten the input, or choose a model with a larger window."
            case "endless":
                return "Check the URL, or set the agent's maxTokens."
            case "rejected":
                return "Check the agent's settings, or choose another model."
            case _ if self.retry_after:
                return f"It asks for a wait of {self.retry_after:.0f} s. Try again later."
            case _:
                return "Try again later, or choose another model."
