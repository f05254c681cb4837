"""Hands a task to an external agent, which works in a private checkout."""

from dataclasses import astuple

from windag_desktop.agents import prompt_builder
from windag_desktop.agents.context import Desk, Shortfall, lacking
from windag_desktop.agents.prompting import paragraphs, prompt, sections
from windag_desktop.agents.status_lines import Closing, read_answer
from windag_desktop.agents.worker.model_worker import accept, asked, persona, setting
from windag_desktop.engine import events as ev
from windag_desktop.plan.model import Agent, Backend
from windag_desktop.secrets import masking
from windag_desktop.skills.skill import Skill
from windag_desktop.tools import external
from windag_desktop.tools.external.usage import Usage
from windag_desktop.tools.grants import Grant

_CALL = "agent"


async def delegate(desk: Desk, agent: Agent, backend: Backend, skill: Skill | None) -> Closing:
    program = external.describe(backend)
    if desk.run.models.local_only:
        raise external.not_local(agent.name)
    if _CALL not in desk.returned and not await desk.allow(Grant.SHELL, program):
        raise lacking({Grant.SHELL}, f"Its agent is a program: {program}\n")

    async def act() -> ev.Returned:
        told = [
            ("Goal", desk.state.goal),
            ("Inputs", sections(prompt_builder.material(desk), 2)),
            *asked(desk),
            ("From the person you work for", paragraphs(*desk.node.notes)),
        ]
        text = paragraphs(
            prompt("worker"), await setting(desk), persona(desk, agent, skill), sections(told)
        )
        text, usage = masking.mask(text), Usage()
        desk.run.record(ev.Prompted(desk.attempt.id, "work", [{"role": "user", "content": text}]))
        try:
            async with desk.files.checkout() as folder:
                said = await external.run_backend(
                    backend, text, folder, desk.stream, desk.allow, usage
                )
        except external.BackendError as error:
            return desk.result(_CALL, str(error), ok=False)
        finally:
            if usage != Usage():
                desk.run.record(ev.Spent(desk.attempt.id, backend.command, *astuple(usage)))
        return desk.result(_CALL, said)

    step = await desk.once(_CALL, act, launches=program)
    if not step.ok:
        raise Shortfall(step.output)
    return accept(desk, read_answer(step.output))
