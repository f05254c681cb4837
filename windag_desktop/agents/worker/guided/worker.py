"""Does a task on a small model: looks at the files, settles the kind of work, and follows that."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

from windag_desktop.agents import markdown, prompt_builder, schemas
from windag_desktop.agents.context import AttemptContext, TaskFailed, lacking
from windag_desktop.agents.conversation import Conversation
from windag_desktop.agents.prompting import paragraphs
from windag_desktop.agents.status_lines import WorkerAnswer, read_answer
from windag_desktop.agents.tool_calls import toolbox_for
from windag_desktop.agents.worker import claims
from windag_desktop.agents.worker.guided import (
    comparing,
    creating,
    editing,
    questions,
    replacing,
    routing,
    tabulating,
)
from windag_desktop.agents.worker.guided.asking import Asker, words
from windag_desktop.agents.worker.guided.changes import Changes
from windag_desktop.agents.worker.guided.guide import Guide, doubted
from windag_desktop.agents.worker.guided.looking import Survey, survey
from windag_desktop.agents.worker.guided.routing import Kind
from windag_desktop.agents.worker.model_worker import accept, persona
from windag_desktop.engine import events as ev
from windag_desktop.engine import sampling
from windag_desktop.engine.branching import tests_of
from windag_desktop.engine.enums import Cause, Origin
from windag_desktop.engine.state import Node
from windag_desktop.models.calls import Model
from windag_desktop.plan.conditions import as_text
from windag_desktop.plan.inputs import ITEM
from windag_desktop.plan.model import Agent, Source
from windag_desktop.plan.references import Ids, resolve
from windag_desktop.plan.team import BUILT_IN_TEAM
from windag_desktop.skills.skill import Skill
from windag_desktop.tools.grants import Grant

_WRITERS = (Kind.CREATE, Kind.TABLE, Kind.EDIT)


class Unfolded(Exception):
    """The task has turned out to be a map, which takes its place."""

    def __init__(self, planned: ev.Planned) -> None:
        self.planned = planned


class GuidedWorker:
    """Does a task with a small model, in steps that code chooses."""

    def __init__(self, guide: Guide, kind: Kind) -> None:
        self._guide, self._kind, self._context = guide, kind, guide.context
        self._changes: Changes | None = None
        self._last = ""

    @classmethod
    async def brief(
        cls, context: AttemptContext, agent: Agent, model: Model, skill: Skill | None
    ) -> Self | None:
        """None where the model is to choose its own tools."""
        talk = await Conversation.open(context, "work", model, agent)
        if not talk.traits.small or _needs_own_tools(context, agent):
            return None
        own = (
            persona(context, agent, skill, talk.room) if skill or agent not in BUILT_IN_TEAM else ""
        )
        asker = Asker(
            context, model, talk.traits, agent, instructions=paragraphs(words("system"), own)
        )
        toolbox = await toolbox_for(talk, agent, skill)
        task = prompt_builder.wanted(context.node, _plain)
        own_file = await prompt_builder.item_file(talk)
        found = Survey()
        if _should_look(context, toolbox.names):
            found = await survey(context, paragraphs(task, *context.task.predicted_files))
        background = await _background(talk, own_file, len(found.shown()) + len(task))
        guide = Guide(context, asker, toolbox, task, background, found)
        kind = await _kind(guide)
        return None if kind is Kind.TOOLS else cls(guide, kind)

    async def answer(self, objection: str = "") -> WorkerAnswer:
        if objection and not self._changes:
            self._guide.asker.notes[:] = [f"Your last answer:\n{self._last}", objection]
        try:
            work = await (_mended(self._changes, objection) if self._changes else self._work())
        except TaskFailed as failed:
            failed.failure.indivisible = self._kind is not Kind.WRITE
            raise
        self._last = work.output
        return work

    async def _work(self) -> WorkerAnswer:
        guide, kind, context = self._guide, self._kind, self._context
        if kind is Kind.TABLE and (mapped := await tabulating.as_map(guide)):
            await context.services.validated()
            tasks = resolve(
                [mapped], Ids(context.state.nodes, f"{context.node.id}."), keep_ids=False
            )
            raise Unfolded(
                ev.Planned(context.attempt.id, ev.Edit(context.node.id, tasks), degraded=True)
            )
        if kind is Kind.TABLE:
            kind = Kind.CREATE if guide.found.missing else Kind.EDIT
        if kind in _WRITERS:
            return await self._change(kind)
        if kind is Kind.WRITE:
            return await self._write()
        work = await comparing.compare(guide) if kind is Kind.COMPARE else None
        if work := work or await questions.answer(guide):
            return work
        if await guide.asker.sort("about", guide.task) == "own":
            return questions.not_found(guide.found)
        work = await self._write()
        if guide.found.matched:
            return doubted(work.output, "The files do not say, so this is the model's own belief.")
        return work

    async def _change(self, kind: Kind) -> WorkerAnswer:
        if Grant.WRITE not in self._context.services.obtainable:
            raise lacking({Grant.WRITE}, "It has to change files.")
        changes = self._changes = Changes(self._guide)
        if kind is Kind.CREATE:
            return await creating.create(changes) or await editing.edit(changes)
        work = await replacing.replace_text(changes) or await replacing.set_values(changes)
        return work or await editing.edit(changes)

    async def _write(self) -> WorkerAnswer:
        """One answer, from the task's inputs and any files that it names."""
        guide, context = self._guide, self._context
        found = guide.found
        asker = guide.about(await guide.read_whole() or found.shown(found.named or found.matched))
        schema = context.task.output_schema
        if schema is None and prompt_builder.feeds_a_map(context.node):
            schema = {"type": "array", "items": {"type": "string"}}
        schema = schema or _schema_for_conditions(context.node)
        if schema is not None:
            return await self._fill_in(asker, schema)
        question = paragraphs(words("write"), prompt_builder.form_for_conditions(context.node))
        work = accept(context, read_answer(await asker.text(question)))
        if untrue := claims.untrue(context, work.output, ()):
            raise TaskFailed(untrue, work.output)
        return work

    async def _fill_in(self, asker: Asker, schema: dict[str, Any]) -> WorkerAnswer:
        guide, node = self._guide, self._context.node
        is_item = node.origin is Origin.ITEM
        if node.item is node and node.parent and "{{" not in node.parent.written.description:
            # What all the items share comes first, so that it is read once.
            item = _plain(node.values[ITEM])
            own = "" if f"The file {item}" in guide.background else f"The item:\n{item}"
            material = paragraphs(f"The task: {node.parent.task.brief}", guide.background, own)
            asker = replace(asker, material=material)
        if is_item and guide.background:
            asker = asker.taught("row")
        value = await asker.value(words("fill_in", form=_form(schema)), schema)
        text = json.dumps(value, ensure_ascii=False)
        if is_item and (lost := claims.missing_figures(text, asker.material)):
            return doubted(text, f"It gives {lost[0]}, which is not in what it was shown.")
        if is_item and isinstance(value, dict) and None in value.values():
            empty = [name for name, cell in value.items() if cell is None]
            return doubted(text, f"It found no {' or '.join(empty)}.")
        return WorkerAnswer(text)


async def _mended(changes: Changes, objection: str) -> WorkerAnswer:
    changes.now.clear()  # After a collision, others have changed them.
    await editing.mend(changes, objection)
    return changes.account()


def _needs_own_tools(context: AttemptContext, agent: Agent) -> bool:
    """The steps know only files. And where they have failed, the other way gets its turn."""
    outcomes = (attempt.outcome for attempt in sampling.on_this_model(context.node))
    failures = sum(
        isinstance(o, ev.AttemptFailed) and o.failure.cause is Cause.TASK for o in outcomes
    )
    retries = max(failures - sampling.samples_made(context.node) + 1, 0)
    others = any(
        "__" in name or name.startswith("web_") or name in context.state.plan.mcp_servers
        for name in agent.tools or ()
    )
    has_url = Grant.WEB in context.services.obtainable and re.search(
        r"https?://", context.task.brief
    )
    return bool(retries % 2 or others or has_url or context.services.tools)


def _should_look(context: AttemptContext, tools: list[str]) -> bool:
    """An item sees no other item, so it gets only the files that its own words name."""
    task, parent = context.task, context.node.item and context.node.item.parent
    if "file_read" not in tools:
        return False
    if context.node.origin is not Origin.ITEM or task.predicted_files:
        return True
    is_given = parent and isinstance(parent.task.over, Source) and not parent.task.over.task
    return not is_given and any(map(claims.is_file_name, claims.files_named(task.brief)))


async def _kind(guide: Guide) -> Kind:
    context, task = guide.context, guide.context.task
    is_item, changes_files = context.node.origin is Origin.ITEM, bool(task.produces or task.writes)
    has_form = (
        task.output_schema is not None
        or task.save_as
        or prompt_builder.feeds_a_map(context.node)
        or tests_of(context.node)
    )
    if (is_item or has_form) and not changes_files:
        return Kind.WRITE
    kind = await routing.kind_of(guide.asker, guide.task, guide.found, changes_files=changes_files)
    return Kind.CREATE if is_item and kind is Kind.TABLE else kind


async def _background(talk: Conversation, own_file: prompt_builder.Titled, more: int) -> str:
    context = talk.context
    goal, part_of = context.state.goal, prompt_builder.part_of(context.node)
    rules = (await context.services.project()).rules_within(talk.room and talk.room // 2)
    earlier = prompt_builder.assignment(context)[-1]
    inputs = await prompt_builder.visible(talk, [*prompt_builder.material(context), *own_file])
    if talk.room is not None:
        inputs = await prompt_builder.fit(
            talk, inputs, talk.room - (more + len(rules[1]) + len(goal)) // 3 - 400
        )
    parts = [
        rules,
        ("The goal", "" if goal in context.task.brief else goal),
        ("What the planner found", context.state.brief),
        ("Part of", "" if context.node.origin is Origin.PLANNED or part_of == goal else part_of),
    ]
    if context.node.item:
        inputs = [(title, _plain(text)) for title, text in inputs]
    shown = (f"{title}:\n{markdown.fenced(text)}" for title, text in inputs)
    return paragraphs(*(f"{title}: {text}" for title, text in parts if text), *shown, earlier[1])


def _schema_for_conditions(node: Node) -> dict[str, Any] | None:
    """An object with a reason, and then the fields that conditions read of it."""
    tests = {c.field: c for c in tests_of(node) if c.field and "." not in c.field}
    kinds = {bool: "boolean", str: "string"}
    fields = {name: {"type": kinds.get(type(c.values[0]), "number")} for name, c in tests.items()}
    return schemas.record(**{"reason": {"type": "string"}} | fields) if fields else None


def _plain(text: str) -> str:
    """A JSON object as lines, since a small model that is shown JSON answers in JSON."""
    with suppress(ValueError, RecursionError, AttributeError):
        return "\n".join(f"{name}: {as_text(value)}" for name, value in json.loads(text).items())
    return text


def _form(schema: dict[str, object]) -> str:
    """A flat object is described by its keys, which is far shorter than its schema."""
    properties = schema.get("properties")
    if not isinstance(properties, dict) or not all(
        isinstance(p, dict) and p.keys() <= {"type", "enum"} for p in properties.values()
    ):
        return f"JSON that fits this schema: {json.dumps(schema, ensure_ascii=False)}"
    keys = (
        f"{name} (one of {', '.join(map(str, each['enum']))})" if "enum" in each else name
        for name, each in properties.items()
    )
    return f"JSON with {', '.join(keys)}"
