"""Holds a piece of work to its task's schema, files, check and judge."""

import json
import re
from collections.abc import Awaitable, Callable
from itertools import count
from typing import Any

from windag_desktop.agents import briefing, schemas
from windag_desktop.agents.answers import find_json
from windag_desktop.agents.closing import Closing
from windag_desktop.agents.commands import run_line
from windag_desktop.agents.conversation import Conversation, Unusable
from windag_desktop.agents.desk import Desk, Shortfall, lacking
from windag_desktop.agents.prompting import prompt
from windag_desktop.engine import events as ev
from windag_desktop.engine.parents import changes_under
from windag_desktop.engine.terms import Origin
from windag_desktop.errors import Refusal, WindagError
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import ends

Revise = Callable[[str], Awaitable[Closing]]

_CORRECTIONS = 1
_REVISIONS = 2
_FILES_JUDGED = 12
_VERDICT = {
    "type": "object",
    "properties": {"objections": {"type": "string"}, "accepted": {"type": "boolean"}},
    "required": ["objections", "accepted"],
    "additionalProperties": False,
}
# A word accepts only as a sentence of its own: `"accepted": false` begins with it too.
_SPOKEN_VERDICT = re.compile(
    r"[\s#*_`]*(?:(accept(?:ed)?|approved?|pass(?:ed)?)[*_`]* *(?:[.!\n]|$)"
    r"|(?:reject|revise|fail)\w*\W*)",
    re.IGNORECASE,
)


async def examine(desk: Desk, work: Closing, revise: Revise | None = None) -> ev.Result:
    """The result, if the work passes. An author that can `revise` hears objections first."""
    task, corrections, revisions = desk.task, _CORRECTIONS, _REVISIONS
    for draft in count():
        if task.output_schema is not None:
            try:
                work.output = await _conforming(work.output, task.output_schema)
            except Refusal as misfit:
                if not (revise and corrections):
                    raise Shortfall(
                        f"The output does not fit its schema. {misfit}", work.output
                    ) from None
                corrections -= 1
                work = await revise(
                    f"That does not fit the schema. {misfit} Answer again, in JSON."
                )
                continue
        if missing := [path for path in task.produces if not await desk.files.exists(path)]:
            hint = "" if desk.run.obtainable - {Grant.WEB} else " Agents can only read here."
            raise Shortfall(f"It did not produce {', '.join(missing)}.{hint}", work.output)
        checked = await _check(desk, f"check:{draft}", work.output)
        if not (task.verify and (objections := await _judge(desk, work.output))):
            break
        if not (revise and revisions):
            raise Shortfall(f"The judge did not accept it: {objections}", work.output)
        revisions -= 1
        work = await revise(f"A judge objects:\n{objections}\n\nGive the whole revised result.")
    passed = checked or bool(task.produces or task.verify)
    return ev.Result(work.output, work.confidence, passed, work.replan)


async def _conforming(output: str, schema: dict[str, Any]) -> str:
    value = find_json(output)
    if fault := await schemas.misfit(value, schema):
        raise Refusal(ends(fault, 500))
    return json.dumps(value, ensure_ascii=False)


async def _check(desk: Desk, call: str, output: str) -> bool:
    """Whether a check ran and passed."""
    command = desk.task.check
    if not command:
        return False
    if call not in desk.returned and not await desk.allow(Grant.SHELL, command):
        if desk.node.origin is not Origin.PLANNED:
            raise lacking({Grant.SHELL}, f"Its check is a command: {command}\n")
        desk.run.warn(f'"{desk.node.title}" was not checked: `{command}` needs the shell grant.')
        return False
    step = await run_line(desk, call, command, output)
    if not step.ok:
        raise Shortfall(f"The check `{command}` failed.\n{step.output}", output)
    return True


async def _judge(desk: Desk, output: str) -> str:
    """The objections, if there are any."""
    talk = await Conversation.open(desk, "verify")
    work = [("The work", output or "(no text)")]
    landed = (path for change in changes_under(desk.node) for path in change.files)
    for path in list(dict.fromkeys([*desk.changed, *landed]))[:_FILES_JUDGED]:
        try:
            content = (await desk.files.read(path)).decode(errors="replace")
        except WindagError as error:
            content = str(error)
        work.append((f"The file {path}, as it left it", ends(content, 20_000)))
    criteria = desk.task.verify if isinstance(desk.task.verify, str) else ""
    asked = [("The task", desk.task.brief), ("Judge it by", criteria)]
    await briefing.compose(talk, prompt("judge"), [*briefing.material(desk), *work], asked)
    try:
        return await talk.until_usable(_read_verdict, _VERDICT)
    except Unusable as problem:
        raise Shortfall(f"The judge gave no verdict. {problem}", output) from None


def _read_verdict(text: str) -> str:
    try:
        verdict = find_json(text, lambda v: isinstance(v, dict) and type(v.get("accepted")) is bool)
    except Refusal:
        if not (spoken := _SPOKEN_VERDICT.match(text)):
            raise
        verdict = {"accepted": bool(spoken[1]), "objections": text[spoken.end() :]}
    return "" if verdict["accepted"] else str(verdict.get("objections") or "No reason was given.")
