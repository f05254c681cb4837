"""Holds a piece of work to its task's schema, files, check and judge."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any

from windag_desktop.agents import prompt_builder, schemas
from windag_desktop.agents.answers import find_json, read_list
from windag_desktop.agents.context import Desk, Shortfall
from windag_desktop.agents.status_lines import Closing
from windag_desktop.agents.worker import judge, saving
from windag_desktop.agents.worker.checks import Check
from windag_desktop.engine import events as ev
from windag_desktop.errors import Refusal
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import ends

Revise = Callable[[str], Awaitable[Closing]]


class _Misshapen(Shortfall):
    """The output is not of the form that was asked for."""


_SETBACKS: dict[type[Shortfall], tuple[int, str]] = {
    _Misshapen: (1, "Answer again, in JSON."),
    judge.Objection: (2, "Give the whole revised result."),
    Shortfall: (
        3,
        "Your files are as you left them. Mend this, then give your whole result again.",
    ),
}
"""How often an author may mend each kind, and what it is told to do."""


class Examiner:
    """An author that can `revise` is told what fell short, and goes on with its files."""

    def __init__(self, desk: Desk, check: Check | None = None, revise: Revise | None = None):
        self.revise = revise
        self._desk, self._check = desk, check or Check(desk)
        self._setbacks: Counter[type[Shortfall]] = Counter()

    async def examine(self, work: Closing) -> ev.Result:
        """The result, if the work passes."""
        while True:
            try:
                checked = await self._passes(work)
            except Shortfall as shortfall:
                self._setbacks[kind := type(shortfall)] += 1
                times, advice = _SETBACKS[kind]
                if not self.revise or self._setbacks[kind] > times:
                    raise
                objection = f"{shortfall.failure.error}\n\n{advice}"
            else:
                return ev.Result(
                    work.output,
                    work.confidence,
                    checked,
                    work.replan,
                    doubt=work.doubt,
                    last_word=work.last_word,
                )
            work = await self.revise(objection)

    async def _passes(self, work: Closing) -> bool:
        """Whether something examined it. Raises Shortfall if it falls short."""
        desk, task = self._desk, self._desk.task
        if task.output_schema is not None:
            work.output = await _conforming(work.output, task.output_schema)
        elif (
            self.revise and not self._setbacks[_Misshapen] and prompt_builder.feeds_a_map(desk.node)
        ):
            try:  # If it stays unclear, the map fails, and a person can correct this output.
                read_list(work.output)
            except Refusal as unclear:
                raise _Misshapen(f"That is not clearly one list. {unclear}") from None
        await saving.save(desk, work.output)
        if missing := await self._missing():
            hint = "" if desk.run.obtainable - {Grant.WEB} else " Agents can only read here."
            raise Shortfall(f"It did not produce {missing}.{hint}", work.output)
        checked = await self._check.passes(work.output)
        return (bool(task.verify) and await judge.accepts(desk, work.output)) or checked

    async def _missing(self) -> str:
        """On record, since the files of a resumed attempt are already those of a later draft."""
        desk = self._desk
        if not desk.task.produces:
            return ""
        call = desk.next_call("produces")

        async def look() -> ev.Returned:
            missing = [path for path in desk.task.produces if not await desk.files.exists(path)]
            return desk.result(call, ", ".join(missing), ok=not missing)

        return (await desk.once(call, look)).output


async def _conforming(output: str, schema: dict[str, Any]) -> str:
    try:
        value = find_json(output)
        if fault := await schemas.misfit(value, schema):
            raise Refusal(ends(fault, 500))
    except Refusal as misfit:
        raise _Misshapen(f"The output does not fit its schema. {misfit}", output) from None
    return json.dumps(value, ensure_ascii=False)
