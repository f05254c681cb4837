"""A task's samples, their vote, and its climb up the tiers, all read off its attempts."""

import re
from dataclasses import replace

from pydantic import JsonValue

from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Confidence
from windag_desktop.engine.state import Attempt, Node
from windag_desktop.plan.conditions import parsed

ANOTHER_SAMPLE = "another sample"
A_STRONGER_MODEL = "a stronger model"

_WORD = re.compile(r"-?\.?\d+(?:[.,:/]\d+)*|\w+|[^\s\w.,;:!*_`\"'“”]")
_LONGEST_QUOTED = 60


def level(node: Node) -> int:
    """How many times it has escalated."""
    return _times(node.round, A_STRONGER_MODEL)


def can_escalate(node: Node) -> bool:
    return bool(node.last and (choice := node.last.model_choice) and choice.stronger)


def on_this_model(node: Node) -> list[Attempt]:
    attempts = node.round
    climbs = (n for n, a in enumerate(attempts) if a.order.why == A_STRONGER_MODEL)
    return attempts[max(climbs, default=0) :]


def samples_made(node: Node) -> int:
    """On its present model, with the one that is under way."""
    return 1 + _times(on_this_model(node), ANOTHER_SAMPLE)


def samples_left(node: Node) -> int:
    return max(node.task.samples - samples_made(node), 0) if node.task.needs_agent else 0


def ballots(node: Node) -> list[ev.Result]:
    outcomes = (attempt.outcome for attempt in on_this_model(node))
    results = (each.result for each in outcomes if isinstance(each, ev.AttemptSucceeded))
    return [result for result in results if result.is_a_ballot]


def vote(node: Node, results: list[ev.Result]) -> ev.Result:
    """The winner, or while more samples could change that, the last result as a ballot."""
    camps: dict[str, list[ev.Result]] = {}
    for result in results:
        answer = _deciding(parsed(result.output), node.task.output_schema)
        camps.setdefault(repr(_plain(answer)), []).append(result)
    first, *others = sorted(camps.values(), key=len, reverse=True)
    left, made = samples_left(node), samples_made(node)
    if left and len(first) <= max(map(len, others), default=0) + left:
        return replace(results[-1], is_a_ballot=True)
    winner = replace(first[0], is_a_ballot=False, votes=(len(first), made), last_word=True)
    if len(first) == made:
        return winner
    said = "".join(f" Another said: {_short(camp[0].output)}" for camp in others[:2])
    doubt = f"Only {len(first)} of {made} samples gave this answer.{said}"
    return replace(winner, confidence=Confidence.LOW, doubt=doubt)


def _times(attempts: list[Attempt], why: str) -> int:
    """An attempt that goes on after an interruption counts once."""
    return len({attempt.first for attempt in attempts if attempt.order.why == why})


def _deciding(value: JsonValue, schema: dict[str, JsonValue] | None) -> JsonValue:
    """Beside a choice from a list or a yes or no, free text is only the reason for it."""
    fields = schema.get("properties") if schema else None
    if not (isinstance(value, dict) and isinstance(fields, dict)):
        return value
    kinds = {name: each for name, each in fields.items() if isinstance(each, dict)}
    if not any("enum" in each or each.get("type") == "boolean" for each in kinds.values()):
        return value
    prose = {n for n, each in kinds.items() if each.get("type") == "string" and "enum" not in each}
    return {name: each for name, each in value.items() if name not in prose}


def _plain(value: JsonValue) -> object:
    """Without what may differ between two ways of writing one answer."""
    if isinstance(value, dict):
        return sorted((name, _plain(each)) for name, each in value.items())
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return _WORD.findall(str(value).casefold())


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_QUOTED else f"{text[:_LONGEST_QUOTED]}…"
