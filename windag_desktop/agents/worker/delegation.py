"""Hands a task to an external agent, which works in a private checkout."""

from dataclasses import astuple

from windag_desktop.agents import prompt_builder
from windag_desktop.agents.context import AttemptContext, TaskFailed, lacking
from windag_desktop.agents.prompting import paragraphs, prompt, sections
from windag_desktop.agents.status_lines import WorkerAnswer, read_answer
from windag_desktop.agents.worker.model_worker import accept, asked, persona, setting
from windag_desktop.engine import events as ev
from windag_desktop.plan.model import Agent, Backend
from windag_desktop.secrets import masking
from windag_desktop.skills.skill import Skill
from windag_desktop.tools import external
from windag_desktop.tools.external.usage import Usage
from windag_desktop.tools.grants import Grant

_CALL = "agent"


async def delegate(
    context: AttemptContext, agent: Agent, backend: Backend, skill: Skill | None
) -> WorkerAnswer:
    program = external.describe(backend)
    if context.services.models.local_only:
        raise external.not_local(agent.name)
    if _CALL not in context.returned and not await context.allow(Grant.SHELL, program):
        raise lacking({Grant.SHELL}, f"Its agent is a program: {program}\n")

    async def act() -> ev.CallFinished:
        told = [
            ("Goal", context.state.goal),
            ("Inputs", sections(prompt_builder.material(context), 2)),
            *asked(context),
            ("From the person you work for", paragraphs(*context.node.notes)),
        ]
        text = paragraphs(
            prompt("worker"), await setting(context), persona(context, agent, skill), sections(told)
        )
        text, usage = masking.mask(text), Usage()
        context.services.record(
            ev.Prompted(context.attempt.id, "work", [{"role": "user", "content": text}])
        )
        try:
            async with context.files.checkout() as folder:
                said = await external.run_backend(
                    backend, text, folder, context.stream, context.allow, usage
                )
        except external.BackendError as error:
            return context.result(_CALL, str(error), ok=False)
        finally:
            if usage != Usage():
                context.services.record(
                    ev.Spent(context.attempt.id, backend.command, *astuple(usage))
                )
        return context.result(_CALL, said)

    step = await context.once(_CALL, act, launches=program)
    if not step.ok:
        raise TaskFailed(step.output)
    return accept(context, read_answer(step.output))
