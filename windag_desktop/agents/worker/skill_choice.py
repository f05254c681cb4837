"""Finds the skill for a task, and deals with the gap when there is none."""

import asyncio
from contextlib import suppress

from windag_desktop.agents.answers import find_json
from windag_desktop.agents.context import AttemptContext, Question
from windag_desktop.agents.conversation import Conversation
from windag_desktop.agents.goals import headline
from windag_desktop.agents.prompting import paragraphs, prompt, system, user
from windag_desktop.agents.schemas import record
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Topic
from windag_desktop.errors import Refusal
from windag_desktop.plan.model import OnSkillGap
from windag_desktop.plan.references import Ids
from windag_desktop.skills.library import STARTER_SET, Library, keep
from windag_desktop.skills.matching import terms
from windag_desktop.skills.skill import Skill

AUTO = "auto"
GENERAL = "general-purpose"
_CALL = "skill:auto"
_SHORTLISTED = 8


async def skill_for(context: AttemptContext) -> Skill | None:
    wanted = (context.task.skill or "").strip()
    if not wanted:
        return None
    library = await context.services.library()
    if wanted.casefold() == AUTO:
        found = library.get(name) if (name := await _match(context, library)) else None
        gap = f'No skill fits "{context.node.title}".'
    else:
        found, gap = library.get(wanted), f'The skill "{wanted}" is missing.'
    return found or await _fill_gap(context, library, gap)


async def _match(context: AttemptContext, library: Library) -> str:
    """A skill's name, or nothing. A score cannot tell a poor fit, so there a model decides."""
    query = f"{context.task.title}\n{context.task.description}"
    ranked = await asyncio.to_thread(library.rank, query, _SHORTLISTED)
    shortlist = [skill for skill, score in ranked if score > 0]
    if not shortlist:
        return ""
    words = set(terms(query))
    if 2 * len(words.intersection(terms(shortlist[0].purpose))) >= len(words):
        return shortlist[0].name

    async def ask() -> ev.CallFinished:
        agent, names = (
            context.services.agent(context.attempt.agent),
            [skill.name for skill in shortlist],
        )
        if agent.backend:  # The run may have no model at all.
            return context.result(_CALL, names[0])
        talk = await Conversation.open(
            context, "skill", await context.services.model_for(context.task, agent)
        )
        listed = "\n".join(f"- {s.name}: {headline(s.description, 300)}" for s in shortlist)
        talk.say(system(prompt("skill", skills=listed)), user(query))
        reply = await talk.reply(schema=record(skill={"enum": [*names, "none"]}))
        with suppress(Refusal):
            said = find_json(reply.text, lambda v: isinstance(v, dict) and v.get("skill") in names)
            return context.result(_CALL, said["skill"])
        return context.result(_CALL, "none")

    chosen = (await context.once(_CALL, ask)).output
    return "" if chosen == "none" else chosen


async def _fill_gap(context: AttemptContext, library: Library, gap: str) -> Skill | None:
    answer, policy = context.node.skill_answer, context.state.plan.settings.on_skill_gap
    if answer and "\n" in answer.strip():
        try:
            return await asyncio.to_thread(keep, answer)
        except Refusal as refusal:
            raise Question(f"{refusal} Mend it, or reject it.", Topic.SKILL, answer) from None
    if answer:
        if named := library.get(answer):
            return named
        gap, policy = f'There is no skill "{answer}" either.', OnSkillGap.ASK
    elif answer is not None:
        policy = OnSkillGap.GENERAL
    if policy is OnSkillGap.ASK:
        raise Question(f"{gap} Name another, or approve to go on with {GENERAL}.", Topic.SKILL)
    if policy is OnSkillGap.CREATE:
        question = f"{gap} Approve this new one to keep it, or reject it to go on with {GENERAL}."
        raise Question(question, Topic.SKILL, await _write_skill(context, library))
    context.warn(f"{gap} {GENERAL} was used in its place.")
    return await _starter(library, GENERAL)


async def _write_skill(context: AttemptContext, library: Library) -> str:
    task = context.task
    name = Ids().make(task.title if task.skill == AUTO else task.skill or task.title)
    architect = await _starter(library, "skill-architect")
    talk = await Conversation.open(context, "architect")
    talk.say(
        system(paragraphs(architect.body if architect else None, prompt("architect", name=name)))
    )
    talk.say(user(f"{task.title}\n{task.description}"))
    return (await talk.reply()).text.strip() + "\n\n"


async def _starter(library: Library, name: str) -> Skill | None:
    """The user's own skill of that name, else ours, which `--skills` may have left out."""
    return library.get(name) or (await asyncio.to_thread(Library, [STARTER_SET / name])).get(name)
