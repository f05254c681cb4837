"""Runs a task's `check`. One that the planner wrote is also tried before the work."""

import json

from windag_desktop.agents.answers import find_json
from windag_desktop.agents.context import AttemptContext, TaskFailed, lacking
from windag_desktop.agents.conversation import Conversation
from windag_desktop.agents.prompting import prompt, sections, system, user
from windag_desktop.agents.schemas import record
from windag_desktop.agents.worker.commands import run_line
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Job, Origin
from windag_desktop.errors import Refusal
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import ends

_CANNOT_RUN = (126, 127, 9009)
"""How a shell ends when it finds no such program; the last is Windows's."""
_OUTPUT_SHOWN = 3_000
_VERDICT = record(why={"type": "string"}, broken={"type": "boolean"}, command={"type": "string"})


class Check:
    """A task's `check` command, with what is known of how it ended before the work."""

    def __init__(self, context: AttemptContext) -> None:
        self._context, self.command = context, context.task.check or ""
        self._planned = context.node.origin is Origin.PLANNED
        self._before: ev.CallFinished | None = None
        self._allowed = ""
        self._runs = 0
        self._was_questioned = False

    async def try_before(self) -> None:
        """Learn how the planner's check ends without the work, and mend one that cannot run."""
        if not (self.command and self._planned):
            return
        self._before = await self._trial(self.command)
        if self._before and self._before.exit_code in _CANNOT_RUN:
            await self._correct(self._before, "before the work")

    async def passes(self, output: str) -> bool:
        """Whether it is evidence for the work. Raises TaskFailed if it fails."""
        call, self._runs = f"check:{self._runs}", self._runs + 1
        if not (self.command and await self._may_run(call, self.command)):
            return False
        step = await run_line(self._context, call, self.command, output)
        if step.ok:
            return not (self._before and self._before.ok)  # It would pass with no work at all.
        if self._before and not self._was_questioned:
            self._was_questioned = True
            if await self._correct(step, "after the work"):
                return await self.passes(output)
        raise TaskFailed(f"The check `{self.command}` failed.\n{step.output}", output)

    async def _may_run(self, call: str, command: str) -> bool:
        context = self._context
        if (
            call in context.returned
            or command == self._allowed
            or await context.allow(Grant.SHELL, command)
        ):
            self._allowed = command
            return True
        if not self._planned:
            raise lacking({Grant.SHELL}, f"Its check is a command: {command}\n")
        context.warn(f'"{context.node.title}" was not checked: `{command}` needs the shell grant.')
        return False

    async def _trial(self, command: str) -> ev.CallFinished | None:
        """Run a check on the files as they were before this attempt, keeping nothing."""
        context, call = self._context, self._context.next_call("check:before")
        if not await self._may_run(call, command):
            return None
        files = context.services.workspace.begin(key=context.key)
        try:
            return await run_line(context, call, command, "", files)
        finally:
            files.close()

    async def _correct(self, failed: ev.CallFinished, when: str) -> bool:
        """Ask the planner whether its check is at fault. A new one must fail without the work."""
        context = self._context
        assert context.attempt.job is Job.WORK
        talk = await Conversation.open(context, "check")
        ran = [s for s in context.returned.values() if s.command and not s.call.startswith("check")]
        project = await context.services.project()
        facts = [
            ("The task", context.task.brief),
            ("The check", self.command),
            (f"What it printed {when}", ends(failed.output, _OUTPUT_SHOWN)),
            ("Files that the work changed", ", ".join(context.changed)),
            (
                "What the worker ran",
                json.dumps({s.command: s.exit_code for s in ran}) if ran else "",
            ),
        ]
        setting = project.describe(context.services.obtainable, talk.room)
        talk.say(system(f"{prompt('check')}\n\n{setting}"), user(sections(facts)))
        reply = await talk.reply(schema=_VERDICT)
        try:
            verdict = find_json(reply.text, lambda v: isinstance(v, dict) and "broken" in v)
        except Refusal:
            return False
        command = verdict.get("command")
        if not (isinstance(command, str) and command.strip() and verdict["broken"] is True):
            return False
        before = await self._trial(command)
        if not before or before.ok or before.exit_code in _CANNOT_RUN:
            return False
        node = context.node
        assert node.parent
        if node.task.check != command:
            context.warn(
                f'The check of "{node.title}" could not test the work, so `{self.command}` became '
                f"`{command}`. {verdict.get('why') or ''}".strip()
            )
            edit = ev.Edit(node.parent.id, (node.written.replace(check=command),))
            context.services.record(ev.Edited(edit, Origin.PLANNED))
        self.command, self._before = command, before
        return True
