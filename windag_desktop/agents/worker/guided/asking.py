"""Puts single questions to a model, each after the same material so that a server can cache it."""

import json
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any, Self, TypeVar

from windag_desktop.agents import markdown, schemas
from windag_desktop.agents.answers import find_json
from windag_desktop.agents.context import AttemptContext, TaskFailed
from windag_desktop.agents.conversation import Conversation
from windag_desktop.agents.markdown import Fence
from windag_desktop.agents.prompting import assistant, paragraphs, system, user
from windag_desktop.engine import events as ev
from windag_desktop.engine.sampling import samples_made
from windag_desktop.errors import Refusal
from windag_desktop.models.calls import Model, Traits
from windag_desktop.plan.model import Agent

T = TypeVar("T")

_TRIES = 3
_USUAL_TOKENS = 400
VARIED = 0.7
"""The temperature of a further try, which would otherwise repeat the first."""


def words(name: str, /, **values: object) -> str:
    return Template(_prompts()[name]).substitute(values).strip()


def text_of(most: int) -> dict[str, Any]:
    return {"type": "string", "maxLength": most}


def list_of(each: dict[str, Any], most: int, least: int = 0) -> dict[str, Any]:
    return {"type": "array", "items": each, "minItems": least, "maxItems": most}


@dataclass
class Asker:
    """Puts single questions to a small model, each after the same material."""

    context: AttemptContext
    model: Model
    traits: Traits
    agent: Agent | None
    role: str = "work"
    instructions: str = ""
    material: str = ""
    """What comes before each question: the files, and the task."""
    notes: list[str] = field(default_factory=list)
    """What has fallen short so far."""
    examples: Sequence[tuple[str, str]] = ()
    """Earlier questions, with the answers that were right for them."""

    async def text(
        self, question: str, most_tokens: int | None = None, varied: bool = False
    ) -> str:
        reply = await self._open(question, most_tokens, varied).reply()
        if reply.cut_off and most_tokens is None:
            raise TaskFailed("The answer was cut off at the model's limit.", reply.text)
        return reply.text.strip()

    async def fields(self, question: str, /, **properties: Any) -> dict[str, Any]:
        return dict(await self.value(question, schemas.record(**properties)))

    async def value(self, question: str, schema: dict[str, Any], varied: bool = False) -> Any:
        """Decoding is held to the schema where the server can, and the answer is checked too."""
        talk, problem = self._open(question, None, varied), ""
        talk.max_tokens = talk.max_tokens or 3 * _USUAL_TOKENS
        for _ in range(_TRIES):
            try:
                value = find_json((await talk.reply(schema=schema)).text)
                if not (problem := await schemas.misfit(value, schema)):
                    return value
            except Refusal as refusal:
                problem = str(refusal)
            talk.say(user(words("again_json", problem=problem, schema=json.dumps(schema))))
            talk.temperature = VARIED
        raise TaskFailed(f"The model gave no usable answer. {problem}")

    def taught(self, name: str) -> Self:
        """With examples as earlier turns, which a small model follows far better than rules."""
        lesson = _prompts()["lessons"][name]
        own = self.instructions.removeprefix(words("system"))
        return replace(self, instructions=lesson["ask"] + own, examples=lesson["examples"])

    async def like(self, lesson: str, question: str = "", /, **properties: Any) -> dict[str, Any]:
        return await self.taught(lesson).fields(question, **properties)

    async def sort(self, name: str, text: str) -> str:
        """Which of a few kinds a text is."""
        lesson = _prompts()["sort"][name]
        kinds: dict[str, str] = lesson["kinds"]
        examples = [(asked, json.dumps({name: kinds[kind]})) for asked, kind in lesson["examples"]]
        sorter = Asker(self.context, self.model, self.traits, None, "route", lesson["ask"])
        sorter.examples = examples
        said = await sorter.fields(text, **{name: {"enum": list(kinds.values())}})
        return next(kind for kind, spelt in kinds.items() if spelt == said[name])

    async def code(
        self,
        question: str,
        accept: Callable[[list[Fence]], T],
        most_tokens: int | None = None,
        varied: bool = False,
    ) -> T:
        """What `accept` makes of the answer's fences, once it does not refuse them."""
        talk, problem = self._open(question, most_tokens, varied), ""
        for _ in range(_TRIES):
            try:
                return accept(_fences(await talk.reply()))
            except Refusal as refusal:
                problem = str(refusal)
            talk.say(user(words("again_code", problem=problem)))
            talk.temperature = VARIED
        raise TaskFailed(f"The model gave no usable answer. {problem}")

    def _open(self, question: str, most_tokens: int | None, varied: bool) -> Conversation:
        talk = Conversation(self.context, self.role, self.model, self.traits, self.agent)
        varied |= self.role == "work" and samples_made(self.context.node) > 1
        if talk.temperature is None or varied:
            talk.temperature = VARIED if varied else 0
        talk.max_tokens = talk.max_tokens or most_tokens
        told = (f"From the person you work for: {note}" for note in self.context.node.notes)
        body = paragraphs(self.material, *(told if self.material else ()), *self.notes, question)
        talk.say(system(self.instructions or words("system")))
        for asked, answer in self.examples:
            talk.say(user(asked), assistant(answer))
        talk.say(user(body))
        return talk


def _fences(reply: ev.Replied) -> list[Fence]:
    text = reply.text.strip()
    found, lines = markdown.fences(text), text.split("\n")
    if reply.cut_off:
        found = [fence for fence in found if fence.lines.stop < len(lines)]
    if not found:
        raise Refusal("It was cut off. Be briefer." if reply.cut_off else "It has no code fence.")
    first = found[0]
    if first.language in ("markdown", "md") and len(found) > 1 and lines[-1].startswith("```"):
        # A fence inside it has closed it too early.
        return [first._replace(code="\n".join(lines[first.lines.start + 1 : -1]) + "\n")]
    return found


@cache
def _prompts() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "prompts.toml").read_text(encoding="utf-8"))
