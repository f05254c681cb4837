"""Has a model that did not do the work examine it."""

import re
from typing import NamedTuple

from windag_desktop.agents import prompt_builder
from windag_desktop.agents.answers import find_json
from windag_desktop.agents.context import AttemptContext, TaskFailed
from windag_desktop.agents.conversation import Conversation, Unusable
from windag_desktop.agents.prompting import paragraphs, prompt
from windag_desktop.agents.schemas import record
from windag_desktop.agents.tool_calls import reading_tools
from windag_desktop.agents.tool_loop import ToolLoop
from windag_desktop.documents.kinds import is_document
from windag_desktop.engine.parents import changes_under
from windag_desktop.errors import Refusal, WindagError
from windag_desktop.tools.builtin.files import read_text
from windag_desktop.workspace.changes import FileDiff

_MOST_TURNS = 15
_VERDICT = record(objections={"type": "string"}, accepted={"type": ["boolean", "null"]})
# A word accepts only as a sentence of its own: `"accepted": false` begins with it too.
_SPOKEN_VERDICT = re.compile(
    r"[\s#*_`]*(?:(accept(?:ed)?|approved?|pass(?:ed)?)[*_`]* *(?:[.!\n]|$)"
    r"|(?:reject|revise|fail)\w*\W*)",
    re.IGNORECASE,
)


class Verdict(NamedTuple):
    accepted: bool | None
    """None if the judge cannot tell."""
    why: str


async def accepts(context: AttemptContext, output: str) -> bool:
    """Whether the judge saw all of the work, and passed it. Raises TaskFailed if it objects."""
    talk = await Conversation.open(context, "verify")
    loop = ToolLoop(talk, reading_tools(context, talk), _MOST_TURNS, _VERDICT)
    landed = await context.services.workspace.diff(
        [change.change for change in changes_under(context.node)]
    )
    work, unseen = [("The work", output or "(no text)")], []
    for diff in [*landed, *(await context.files.diff() if context.changed else ())]:
        try:
            work.append(await _shown(context, diff))
        except WindagError as error:
            work.append((f"The file {diff.path}", str(error)))
            unseen.append(diff.path)
    criteria = context.task.verify if isinstance(context.task.verify, str) else ""
    asked = [("The task", prompt_builder.wanted(context.node)), ("Judge it by", criteria)]
    inputs = [*prompt_builder.material(context), *await prompt_builder.item_file(talk), *work]
    instructions = paragraphs(prompt("judge"), loop.instructions)
    shortened = await prompt_builder.compose(talk, instructions, inputs, asked, loop.reserve)
    unseen += (title for title, _ in work if title in shortened)
    try:
        verdict = await talk.until_usable(_read_verdict, ask=loop.answer)
    except Unusable as problem:
        raise TaskFailed(f"The judge gave no verdict. {problem}", output) from None
    if verdict.accepted is False:
        raise Objection(f"The judge did not accept it: {verdict.why}", output)
    if unseen or not verdict.accepted:
        why = (
            f"could not see all of: {', '.join(unseen)}."
            if unseen
            else f"cannot tell. {verdict.why}"
        )
        context.warn(f'"{context.node.title}" was not checked: the judge {why}')
    return bool(verdict.accepted) and not unseen


class Objection(TaskFailed):
    """The judge has found fault with the work."""


async def _shown(context: AttemptContext, diff: FileDiff) -> tuple[str, str]:
    if diff.status in ("deleted", "renamed"):
        return (
            f"The file {diff.path}",
            f"It was {diff.status}{f' from {diff.old_path}' if diff.old_path else ''}.",
        )
    if diff.binary or diff.is_partial or is_document(diff.path):
        return f"The file {diff.path}, as it left it", await read_text(context.files, diff.path)
    return f"Its change to {diff.path}", diff.text


def _read_verdict(text: str) -> Verdict:
    def is_verdict(value: object) -> bool:
        return isinstance(value, dict) and isinstance(value.get("accepted", ""), bool | None)

    try:
        verdict = find_json(text, is_verdict)
    except Refusal:
        if not (spoken := _SPOKEN_VERDICT.match(text)):
            raise
        verdict = {"accepted": bool(spoken[1]), "objections": text[spoken.end() :]}
    return Verdict(verdict["accepted"], str(verdict.get("objections") or "No reason was given."))
