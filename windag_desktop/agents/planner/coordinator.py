"""The coordinator's other jobs: the final answer, and a choice."""

import re
from contextlib import suppress

from windag_desktop.agents import prompt_builder
from windag_desktop.agents.answers import find_json
from windag_desktop.agents.context import AttemptContext, TaskFailed
from windag_desktop.agents.conversation import Conversation, Unusable
from windag_desktop.agents.prompting import prompt, sections
from windag_desktop.agents.schemas import record
from windag_desktop.agents.status_lines import read_closing
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import BROKEN, SETTLED
from windag_desktop.engine.receipt import receipt
from windag_desktop.engine.state import Node, is_gate
from windag_desktop.errors import Refusal
from windag_desktop.plan.references import title_key
from windag_desktop.tools.tool import ends


async def synthesize(context: AttemptContext) -> ev.AttemptSucceeded:
    talk = await Conversation.open(context, "synthesize")
    tasks, small = context.node.children, talk.traits.small

    def speaks_for_its_inputs(node: Node) -> bool:
        """A gate holds them as the person left them. A small model needs little to read."""
        return node.result is not None and (small or is_gate(node))

    shown = [node for node in tasks if not any(map(speaks_for_its_inputs, node.dependents))]
    broken = [
        f"- {node.title}: {ends(node.failure.error, 500) if node.failure else node.status}"
        for node in tasks
        if node.status in BROKEN
    ]
    inputs = [*context.state.background.items(), *prompt_builder.results(shown)]
    done = receipt(context.state)
    after = [
        ("Tasks that did not complete", "\n".join(broken)),
        ("The receipt", done.as_text() if done.files or done.commands or not small else ""),
        ("Your task", "Write the final answer."),
    ]
    await prompt_builder.compose(
        talk, prompt("synthesize_small" if small else "synthesize"), inputs, after
    )
    reply = await talk.reply()
    if not (answer := read_closing(reply.text).output):
        raise TaskFailed("The answer was empty.")
    if reply.cut_off:
        context.services.warn(
            "The final answer was cut off at the model's limit. Each task's output is whole."
        )
    return ev.AttemptSucceeded(context.attempt.id, ev.Result(answer))


async def choose(context: AttemptContext) -> ev.AttemptSucceeded:
    offered = [child for child in context.node.children if child.status not in SETTLED]

    def read(text: str) -> str:
        with suppress(Refusal):
            text = str(find_json(text, lambda v: isinstance(v, dict) and "choice" in v)["choice"])
        said = title_key(text).strip("\"'*`.")
        exact = [child for child in offered if title_key(child.title) == said]
        named = [
            c for c in offered if re.search(rf"(?<!\w){re.escape(title_key(c.title))}(?!\w)", said)
        ]
        if len(picked := exact or named) != 1:
            raise Refusal("It must name exactly one of the alternatives.")
        return picked[0].id

    talk = await Conversation.open(context, "choose")
    alternatives = sections(((child.title, child.task.brief) for child in offered), 2)
    asked = [("The question", context.task.brief), ("The alternatives", alternatives)]
    await prompt_builder.compose(talk, prompt("choose"), prompt_builder.material(context), asked)
    schema = record(choice={"type": "string", "enum": [child.title for child in offered]})
    try:
        return ev.AttemptSucceeded(
            context.attempt.id, ev.Result(await talk.until_usable(read, schema))
        )
    except Unusable as problem:
        raise TaskFailed(f"No alternative was chosen. {problem}") from None
