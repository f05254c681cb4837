"""A model that does a task with tools of its own choosing, and is held to what it says."""

import json
from dataclasses import replace
from typing import Self

from windag_desktop.agents import prompt_builder
from windag_desktop.agents.context import AttemptContext, Question, TaskFailed
from windag_desktop.agents.conversation import Conversation, tokens
from windag_desktop.agents.prompting import paragraphs, prompt, sections, user
from windag_desktop.agents.status_lines import WorkerAnswer, read_answer
from windag_desktop.agents.tool_calls import toolbox_for
from windag_desktop.agents.tool_loop import ToolLoop
from windag_desktop.agents.worker import claims
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Confidence, Origin
from windag_desktop.models.calls import Model
from windag_desktop.plan.inputs import fill
from windag_desktop.plan.model import Agent
from windag_desktop.skills.skill import Skill

_TIMES_SENT_BACK = 2


class ModelWorker:
    """Does a task with a model that chooses its own tools."""

    def __init__(self, loop: ToolLoop) -> None:
        self._loop, self._talk, self._context = loop, loop.talk, loop.talk.context

    @classmethod
    async def brief(
        cls, context: AttemptContext, agent: Agent, model: Model, skill: Skill | None
    ) -> Self:
        talk = await Conversation.open(context, "work", model, agent)
        toolbox = await toolbox_for(talk, agent, skill)
        loop = ToolLoop(talk, toolbox, agent.max_turns, context.task.output_schema)
        instructions = paragraphs(
            prompt("worker_small" if talk.traits.small else "worker"),
            loop.instructions,
            await setting(context, talk.room),
            persona(context, agent, skill, talk.room),
        )
        inputs = [*prompt_builder.material(context), *await prompt_builder.item_file(talk)]
        await prompt_builder.compose(talk, instructions, inputs, asked(context), loop.reserve)
        return cls(loop)

    async def answer(self, objection: str = "") -> WorkerAnswer:
        """The work, once it claims nothing that the journal shows to be untrue."""
        context, tools = self._context, self._loop.toolbox.names
        for times in range(_TIMES_SENT_BACK + 1):
            work = await self._next_answer(objection)
            untrue, unfounded = await _faults(context, work.output, tools)
            if untrue and times == _TIMES_SENT_BACK:
                raise TaskFailed(untrue, work.output)
            if not (untrue or (unfounded and not times)):
                break
            objection = prompt("unobserved", problem=untrue or unfounded)
        if unfounded:
            work.confidence, work.doubt = Confidence.LOW, unfounded
        elif self._talk.traits.small:
            work.confidence, work.last_word = Confidence.LOW, True
            work.doubt = "A small model chose its own tools, which often goes wrong."
        return work

    async def _next_answer(self, objection: str) -> WorkerAnswer:
        talk, context = self._talk, self._context
        if objection:
            talk.say(user(objection))
        self._pass_on_notes()
        while True:
            reply = await self._loop.answer(has_news=self._pass_on_notes)
            if reply.cut_off:
                raise TaskFailed("The answer was cut off at the model's limit.", reply.text)
            work = read_answer(reply.text)
            if not (work.output or work.reason):  # It had its say along with its last tool call.
                work = read_answer(paragraphs(read_answer(self._loop.remark).output, reply.text))
            if work.status != "blocked":
                return accept(context, work)
            answer = context.answer_to(_question_in(work), f"blocked:{talk.replies_used}")
            talk.say(user(f"The answer: {answer}"))

    def _pass_on_notes(self) -> bool:
        notes = (f"From the person you work for:\n{note}\n" for note in self._context.node.notes)
        new = [note for note in notes if not self._talk.has_said(note)]
        if new:
            self._talk.say(user("\n".join(new)))
        return bool(new)


async def _faults(context: AttemptContext, output: str, tools: list[str]) -> tuple[str, str]:
    """An answer's untrue and unfounded claims. They are recorded, to be the same on resuming."""
    call = context.next_call("claims")
    if call not in context.returned:
        untrue = claims.untrue(context, output, tools)
        if not (fault := untrue or await claims.unfounded(context, output)):
            return "", ""

        async def note() -> ev.CallFinished:
            return context.result(call, fault, ok=not untrue)

        await context.once(call, note)
    step = context.returned[call]
    return ("", step.output) if step.ok else (step.output, "")


async def setting(context: AttemptContext, room: int | None = None) -> str:
    """What all the workers of a run are told alike."""
    project = await context.services.project()
    if (
        context.node.origin is Origin.ITEM
    ):  # It would name the other items, and be paid for by each.
        project = replace(project, outline="")
    return paragraphs(
        project.describe(context.services.obtainable, room),
        sections([("What the planner found", context.state.brief)]),
    )


def persona(
    context: AttemptContext, agent: Agent, skill: Skill | None, room: int | None = None
) -> str:
    """The agent's own prompt, and its skill."""
    body = skill.body if skill else ""
    if skill and room is not None and tokens(body) > room // 3:
        context.warn(f'The skill "{skill.name}" is too long for the model, which saw its start.')
        body = f"{body[: len(body) * (room // 3) // tokens(body)]}\n[The rest is in SKILL.md.]"
    own = fill(agent.system_prompt, context.state.root.values)
    return paragraphs(own or f"You are {agent.name}. {agent.description}".strip(), body)


def asked(context: AttemptContext) -> prompt_builder.Titled:
    schema = context.task.output_schema
    form = "" if schema is None else f"JSON that fits this schema:\n{json.dumps(schema)}"
    if not form and prompt_builder.feeds_a_map(context.node):
        form = "A JSON array, since each of its items becomes a task."
    return [
        *prompt_builder.surroundings(context),
        *prompt_builder.assignment(context),
        ("Form of the output", form),
    ]


def accept(context: AttemptContext, work: WorkerAnswer) -> WorkerAnswer:
    """The work, unless its own closing lines, or its emptiness, say that it is not done."""
    if work.status == "failed":
        reason = work.reason or work.output or "It failed, and gave no reason."
        raise TaskFailed(reason, work.output, work.replan)
    if work.status == "blocked":
        raise Question(_question_in(work))
    work.output = work.output or work.reason
    if not (work.output or context.changed or context.services.worker):
        raise TaskFailed("The answer was empty.")
    return work


def _question_in(work: WorkerAnswer) -> str:
    return work.reason or work.output or "It is blocked, and did not say by what."
