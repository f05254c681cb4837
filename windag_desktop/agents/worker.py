"""The worker's loop: ask the model, run its tools, and go round until it answers."""

import json
import re
from collections import Counter
from typing import Self

from windag_desktop.agents import briefing, envelope
from windag_desktop.agents.closing import Closing, read_answer
from windag_desktop.agents.conversation import Conversation, tokens
from windag_desktop.agents.desk import Desk, Question, Shortfall
from windag_desktop.agents.equipment import call_tools, toolbox_for
from windag_desktop.agents.prompting import paragraphs, prompt, user
from windag_desktop.engine import events as ev
from windag_desktop.models.calls import Model
from windag_desktop.plan.inputs import ITEM, fill
from windag_desktop.plan.model import Agent, Source
from windag_desktop.skills.skill import Skill
from windag_desktop.tools.toolbox import Toolbox

_REPEATS_IN_A_LOOP = 3
_NAMES_A_FILE = re.compile(
    r"https?://|\w\.(?:md|txt|csv|json|ya?ml|pdf|docx|py|html|toml)\b|\bfiles?\b"
)


class ModelWorker:
    def __init__(self, talk: Conversation, agent: Agent, toolbox: Toolbox) -> None:
        self._talk, self._desk, self._agent, self._toolbox = talk, talk.desk, agent, toolbox
        self._specs = toolbox.specs if self._is_worth_offering_tools() else []
        self._wrapped = bool(self._specs) and not talk.traits.native_tools
        self._turn = 0
        self._seen: Counter[str] = Counter()

    @classmethod
    async def brief(cls, desk: Desk, agent: Agent, model: Model, skill: Skill | None) -> Self:
        talk = await Conversation.open(desk, "work", model, agent)
        worker = cls(talk, agent, await toolbox_for(desk, agent, skill, talk.room))
        instructions = paragraphs(
            persona(desk, agent, skill, talk.room),
            prompt("worker_small" if talk.traits.small else "worker"),
            envelope.instructions(worker._specs) if worker._wrapped else None,
        )
        # Tools need room of their own, and so do their results.
        reserve = tokens(json.dumps(worker._specs)) if not worker._wrapped else 0
        inputs = briefing.material(desk)
        if path := _file_to_work_on(desk):  # Every such item would begin by asking for it.
            read = ("", "file_read", json.dumps({"path": path}))
            (content,) = await call_tools(desk, worker._toolbox, 0, [read])
            inputs.append((f"The file {path}", content))
        await briefing.compose(talk, instructions, inputs, asked(desk), reserve)
        return worker

    async def answer(self, objection: str = "") -> Closing:
        talk = self._talk
        if objection:
            talk.say(user(objection))
        self._pass_on_notes()
        while self._turn < self._agent.max_turns:
            self._turn += 1
            reply = await self._reply()
            if reply.cut_off:
                raise Shortfall("The answer was cut off at the model's limit.", reply.text)
            if reply.tool_calls:
                await self._use_tools(reply)
            if not self._pass_on_notes() and not reply.tool_calls:
                return accept(self._desk, reply.text)
        raise Shortfall(f"It did not finish within its {self._agent.max_turns} turns.")

    async def _reply(self) -> ev.Replied:
        talk, output = self._talk, self._desk.task.output_schema
        if self._wrapped:
            return envelope.unwrap(await talk.reply(schema=envelope.schema(self._specs, output)))
        return await talk.reply(self._specs, output if talk.traits.small else None)

    async def _use_tools(self, reply: ev.Replied) -> None:
        outputs = await call_tools(self._desk, self._toolbox, self._turn, reply.tool_calls)
        for (call_id, name, _), output in zip(reply.tool_calls, outputs, strict=True):
            self._talk.give_result(
                user(f"The result of {name}:\n{output}")
                if self._wrapped
                else {"role": "tool", "tool_call_id": call_id, "content": output}
            )
        # Running the tests again after an edit is progress. Only a turn seen before is not.
        turn = briefing.digest(repr(([call[1:] for call in reply.tool_calls], outputs)))
        if turn not in self._seen:
            self._seen = Counter(dict.fromkeys(self._seen, 0))
        self._seen[turn] += 1
        if self._seen[turn] > _REPEATS_IN_A_LOOP:
            names = ", ".join(dict.fromkeys(name for _, name, _ in reply.tool_calls))
            raise Shortfall(f"It went round in a loop, calling {names} with the same result.")

    def _pass_on_notes(self) -> bool:
        notes = (f"From the person you work for:\n{note}\n" for note in self._desk.node.notes)
        new = [note for note in notes if not self._talk.has_said(note)]
        if new:
            self._talk.say(user("\n".join(new)))
        return bool(new)

    def _is_worth_offering_tools(self) -> bool:
        """A small model that is shown tools calls them at random, so it needs a reason."""
        task = self._desk.task
        wants_to_look = self._agent.tools or _NAMES_A_FILE.search(task.brief)
        reason = task.predicted_files or (wants_to_look and not _file_to_work_on(self._desk))
        return bool(reason) or not self._talk.traits.small


def _file_to_work_on(desk: Desk) -> str | None:
    """Its item, if it is one of a map over files."""
    over = desk.node.parent.task.over if desk.node.parent else None
    return desk.node.values[ITEM] if isinstance(over, Source) and over.files else None


def persona(desk: Desk, agent: Agent, skill: Skill | None, room: int | None = None) -> str:
    """The agent's own prompt, and its skill."""
    body = skill.body if skill else ""
    if skill and room is not None and tokens(body) > room // 3:
        desk.run.warn(f'The skill "{skill.name}" is too long for the model, which saw its start.')
        body = f"{body[: len(body) * (room // 3) // tokens(body)]}\n[The rest is in SKILL.md.]"
    own = fill(agent.system_prompt, desk.state.root.values)
    return paragraphs(own or f"You are {agent.name}. {agent.description}".strip(), body)


def asked(desk: Desk) -> briefing.Titled:
    schema = desk.task.output_schema
    form = "" if schema is None else f"JSON that fits this schema:\n{json.dumps(schema)}"
    return [*briefing.assignment(desk.node), ("Form of the output", form)]


def accept(desk: Desk, text: str) -> Closing:
    """The work, unless its own closing lines, or its emptiness, say that it is not done."""
    work = read_answer(text)
    if work.status == "failed":
        raise Shortfall(work.reason or work.output or "It failed, and gave no reason.", work.output)
    if work.status == "blocked":
        raise Question(work.reason or work.output or "It is blocked, and did not say by what.")
    work.output = work.output or work.reason
    if not (work.output or desk.changed or desk.run.worker):
        raise Shortfall("The answer was empty.")
    return work
