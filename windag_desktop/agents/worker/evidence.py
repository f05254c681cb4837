"""Holds a piece of work to its task's schema, files, check and judge."""

import json
import re
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from windag_desktop.agents import prompt_builder, schemas
from windag_desktop.agents.answers import find_json, read_list
from windag_desktop.agents.context import AttemptContext, TaskFailed
from windag_desktop.agents.status_lines import WorkerAnswer
from windag_desktop.agents.worker import judge, saving
from windag_desktop.agents.worker.checks import Check
from windag_desktop.documents.kinds import is_document, kind_of
from windag_desktop.engine import events as ev
from windag_desktop.engine.branching import tests_of
from windag_desktop.errors import Refusal
from windag_desktop.plan.conditions import field_of
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import ends
from windag_desktop.workspace.changes import FileError

Revise = Callable[[str], Awaitable[WorkerAnswer]]


class _Misshapen(TaskFailed):
    """The output is not of the form that was asked for."""


_SETBACKS: dict[type[TaskFailed], tuple[int, str]] = {
    _Misshapen: (1, "Answer again, in JSON."),
    judge.Objection: (2, "Give the whole revised result."),
    TaskFailed: (
        3,
        "Your files are as you left them. Mend this, then give your whole result again.",
    ),
}
"""How often an author may mend each kind, and what it is told to do."""


class Examiner:
    """Checks a piece of work. An author that can `revise` is told what to mend."""

    def __init__(
        self, context: AttemptContext, check: Check | None = None, revise: Revise | None = None
    ):
        self.revise = revise
        self._context, self._check = context, check or Check(context)
        self._setbacks: Counter[type[TaskFailed]] = Counter()

    async def examine(self, work: WorkerAnswer) -> ev.Result:
        """The result, if the work passes."""
        while True:
            try:
                checked = await self._passes(work)
            except TaskFailed as failed:
                self._setbacks[kind := type(failed)] += 1
                times, advice = _SETBACKS[kind]
                if not self.revise or self._setbacks[kind] > times:
                    raise
                objection = f"{failed.failure.error}\n\n{advice}"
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

    async def _passes(self, work: WorkerAnswer) -> bool:
        """Whether something examined it. Raises TaskFailed if it falls short."""
        context, task = self._context, self._context.task
        if task.output_schema is not None:
            work.output = await _conforming(work.output, task.output_schema)
        elif self.revise and (fields := [c.field for c in tests_of(context.node) if c.field]):
            work.output = _with_fields(work.output, fields)
        elif (
            self.revise
            and not self._setbacks[_Misshapen]
            and prompt_builder.feeds_a_map(context.node)
        ):
            try:  # If it stays unclear, the map fails, and a person can correct this output.
                read_list(work.output)
            except Refusal as unclear:
                raise _Misshapen(f"That is not clearly one list. {unclear}") from None
        await saving.save(context, work.output)
        if missing := await self._missing():
            hint = (
                "" if context.services.obtainable - {Grant.WEB} else " Agents can only read here."
            )
            raise TaskFailed(f"It did not produce {missing}.{hint}", work.output)
        checked = await self._check.passes(work.output)
        return (bool(task.verify) and await judge.accepts(context, work.output)) or checked

    async def _missing(self) -> str:
        """The `produces` files that are missing.

        It is recorded, since a resumed attempt has more.
        """
        context = self._context
        if not context.task.produces:
            return ""
        call = context.next_call("produces")

        async def look() -> ev.CallFinished:
            missing = [path for path in context.task.produces if not await _is_made(context, path)]
            return context.result(call, ", ".join(missing), ok=not missing)

        return (await context.once(call, look)).output


async def _is_made(context: AttemptContext, path: str) -> bool:
    """Text under a document's name is not that document."""
    if not await context.files.exists(path):
        return False
    if not is_document(path) or re.search(r"[*?\[{]", path):
        return True
    with suppress(FileError):
        return kind_of(path, await context.files.read(path)) is not None
    return True


def _with_fields(output: str, fields: list[str]) -> str:
    try:
        value = find_json(output)
        for field in fields:
            field_of(value, field)
    except Refusal as misfit:
        raise _Misshapen(f"A condition cannot read the output. {misfit}", output) from None
    return json.dumps(value, ensure_ascii=False)


async def _conforming(output: str, schema: dict[str, Any]) -> str:
    try:
        value = find_json(output)
        if fault := await schemas.misfit(value, schema):
            raise Refusal(ends(fault, 500))
    except Refusal as misfit:
        raise _Misshapen(f"The output does not fit its schema. {misfit}", output) from None
    return json.dumps(value, ensure_ascii=False)
