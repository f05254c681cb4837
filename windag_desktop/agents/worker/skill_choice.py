"""Finds the skill for a task, and deals with the gap when there is none."""

import asyncio
from contextlib import suppress

from windag_desktop.agents.answers import find_json
from windag_desktop.agents.context import AttemptContext, Question
from windag_desktop.agents.conversation import Conversation
from windag_desktop.agents.goals import headline
from windag_desktop.agents.prompting import paragraphs, prompt, system, user
from windag_desktop.agents.schemas import record
from windag_desktop.agents.worker.guided.asking import Asker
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
_NONE = "none"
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
        agent = context.services.agent(context.attempt.agent)
        if agent.backend:  # The run may have no model at all.
            return context.result(_CALL, shortlist[0].name)
        model = await context.services.model_for(context.task, agent)
        talk = await Conversation.open(context, "skill", model)
        choose = _confirm_best if talk.traits.small else _pick
        return context.result(_CALL, await choose(talk, query, shortlist))

    chosen = (await context.once(_CALL, ask)).output
    return "" if chosen == _NONE else chosen


async def _pick(talk: Conversation, query: str, shortlist: list[Skill]) -> str:
    names, listed = [s.name for s in shortlist], "\n".join(f"- {_about(s)}" for s in shortlist)
    talk.say(system(prompt("skill", skills=listed)), user(query))
    reply = await talk.reply(schema=record(skill={"enum": [*names, _NONE]}))
    with suppress(Refusal):
        said = find_json(reply.text, lambda v: isinstance(v, dict) and v.get("skill") in names)
        return str(said["skill"])
    return _NONE


async def _confirm_best(talk: Conversation, query: str, shortlist: list[Skill]) -> str:
    """A small model picks worse than the matcher does, but can tell when its best is far off."""
    asker, best = Asker(talk.context, talk.model, talk.traits, None, "skill"), shortlist[0]
    question = f"Skill: {_about(best)}\nRequest: {headline(query, 1_000)}"
    said = await asker.like("skill", question, related={"type": "boolean"})
    return best.name if said["related"] else _NONE


def _about(skill: Skill) -> str:
    return f"{skill.name}: {headline(skill.description, 300)}"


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
