"""One attempt's place of work, and the ways in which it can end early."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import cached_property

from windag_desktop.agents.services import RunPaused, RunServices
from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Topic
from windag_desktop.engine.state import Attempt
from windag_desktop.secrets import masking
from windag_desktop.tools.grants import Grant
from windag_desktop.workspace.transaction import Transaction

_NOTICEABLE_SECONDS = 0.2


class TaskFailed(Exception):
    """The task itself has failed. The next attempt, or the planner, is told why."""

    def __init__(self, error: str, output: str = "", replan: str = "") -> None:
        self.failure = ev.Failure(error, output=output, replan=replan)


class Question(Exception):
    """The task lacks something that it cannot get by itself."""

    def __init__(
        self,
        text: str,
        topic: Topic | None = None,
        draft: str = "",
        *,
        call: str = "",
        personal: bool = False,
    ) -> None:
        self.text, self.topic, self.draft = text, topic, draft
        self.call, self.personal = call, personal


def lacking(grants: set[Grant], why: str) -> Question:
    names = ",".join(sorted(grants))
    return Question(f'{why} That needs the "{names}" grant.', Topic.GRANT, names)


def grants_in(request: ev.Asked) -> frozenset[Grant]:
    """The grants that a request is for, as `lacking` wrote them down. Other requests have none."""
    return frozenset(map(Grant, request.draft.split(",") if request.topic is Topic.GRANT else ()))


class AttemptContext:
    """What one attempt works with: its task, its files, its recorded steps and the services."""

    def __init__(self, services: RunServices, attempt: Attempt) -> None:
        self.services = services
        self.attempt = attempt
        self.node = attempt.node
        self.task = attempt.node.task
        self.state = services.state
        self.returned = {s.call: s for s in attempt.steps if isinstance(s, ev.CallFinished)}
        self.recalled: dict[str, str] = {}
        """Digests of what it has read from shared memory."""
        self.deadline: asyncio.Timeout | None = None
        self.replies_used: dict[str, int] = {}
        """By role. Those that the attempt has on record are not asked for again."""
        self._calls: Counter[str] = Counter()

    @cached_property
    def closing(self) -> AsyncExitStack:
        """Ends what runs in the background."""
        return AsyncExitStack()

    async def close(self) -> None:
        try:
            if "closing" in vars(self):
                await self.closing.aclose()
        finally:
            if "files" in vars(self):
                self.files.close()

    def next_call(self, kind: str) -> str:
        """A name for a step, which is the same each time that the attempt is gone through."""
        self._calls[kind] += 1
        return f"{kind}:{self._calls[kind]}"

    def pass_over_replies(self, role: str) -> None:
        """Count as used the replies behind calls on record, since those are not made again."""
        steps = self.attempt.steps
        last = max((n for n, s in enumerate(steps) if isinstance(s, ev.CallFinished)), default=0)
        replies = (step for step in steps[:last] if isinstance(step, ev.Replied))
        self.replies_used[role] = sum(reply.role == role for reply in replies)

    def answer_to(self, question: str, call: str, *, personal: bool = False) -> str:
        """A person's answer. Until it comes, the attempt is suspended with all that it has."""
        if call not in self.returned:
            raise Question(question, call=call, personal=personal)
        return self.returned[call].output

    @property
    def key(self) -> str:
        """Names this attempt to the workspace, across interruptions."""
        return f"{self.services.run_id}/{self.attempt.first}"

    @cached_property
    def files(self) -> Transaction:
        checkpoints = (step.checkpoint for step in reversed(self.returned.values()))
        return self.services.workspace.begin(next(filter(None, checkpoints), None), key=self.key)

    @property
    def changed(self) -> tuple[str, ...]:
        return self.files.changed if self.returned else ()

    def warn(self, text: str) -> None:
        """Record a warning, which stays with the task's result if that is reused."""
        if text not in self.node.warnings:
            self.services.record(ev.Warned(text, self.node.id))

    def stream(self, text: str) -> None:
        self.services.watcher.streamed(self.attempt, text)

    async def allow(self, grant: Grant, detail: str) -> bool:
        began = time.monotonic()
        with self.off_the_clock():
            is_allowed = await self.services.allow(grant, detail, self.node)
        if (waited := time.monotonic() - began) > _NOTICEABLE_SECONDS:
            self.services.record(ev.Waited(self.attempt.id, waited))
        return is_allowed

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Stops the task's time limit while it waits for a person or for room in the budget."""
        deadline, now = self.deadline, asyncio.get_running_loop().time
        if not deadline or deadline.expired() or (when := deadline.when()) is None:
            yield
            return
        left = when - now()
        deadline.reschedule(None)
        yield
        deadline.reschedule(now() + left)

    def proceed(self) -> None:
        if self.state.halt:
            raise RunPaused

    async def once(
        self, call: str, act: Callable[[], Awaitable[ev.CallFinished]], launches: str = ""
    ) -> ev.CallFinished:
        """Do something and record its result, unless that is on record already.

        `launches` describes an act that may reach outside the workspace. Its start is recorded
        too, so that after a crash it is not repeated unasked.
        """
        if call in self.returned:
            return self.returned[call]
        if launches:
            await self.services.validated()
            self.proceed()
            self.services.record(ev.CallStarted(self.attempt.id, call, launches))
            await self.services.sync()
        files = self.files.state if launches else ""
        step = await act()
        step.output, step.command = masking.mask(step.output), masking.mask(step.command)
        if launches and step.ok:
            step.files = files
        step.checkpoint = await self.files.checkpoint()
        known = {question for earlier in self.returned.values() for question in earlier.reads}
        step.reads = {q: a for q, a in (self.files.reads | self.recalled).items() if q not in known}
        self.services.record(step)
        self.returned[call] = step
        return step

    def result(self, call: str, output: str, *, ok: bool = True) -> ev.CallFinished:
        return ev.CallFinished(self.attempt.id, call, output, ok)
