"""What a run asks of a person, as types, and the decisions that answer them."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from windag_desktop.agents.context import grants_in
from windag_desktop.engine import events as ev
from windag_desktop.engine import outputs, steering
from windag_desktop.engine.enums import Cause, Need, Status, Topic, Verdict
from windag_desktop.engine.parents import changes_under
from windag_desktop.engine.state import Node, is_gate
from windag_desktop.errors import Refusal
from windag_desktop.tools.grants import Grant


@dataclass(frozen=True, slots=True)
class Request:
    """Something that a task waits for. It is on record, and so outlasts a restart."""

    node: Node
    asked: ev.Asked

    @property
    def number(self) -> int:
        return self.asked.request

    @property
    def question(self) -> str:
        return self.asked.question

    @property
    def is_open(self) -> bool:
        return self.node.request is self.asked and not self.node.decision


class Review(Request):
    """A gate: approve what came in, edit it, send it back or reject it."""

    @property
    def content(self) -> str:
        return outputs.passed_on(self.node)

    @property
    def authors(self) -> list[Node]:
        return steering.authors(self.node)

    @property
    def changes(self) -> list[ev.Landed]:
        return [landed for node in self.authors for landed in changes_under(node)]


class Question(Request):
    """An agent's own question."""


class Breakpoint(Request):
    """May the task start, or repeat something that it may already have done?"""


class MissingGrants(Request):
    """The task cannot go on without these grants. Approving gives them for the run."""

    @property
    def grants(self) -> frozenset[Grant]:
        return grants_in(self.asked)


class SkillGap(Request):
    """No skill fits. Name one, or approve the draft of a new one if there is a draft."""

    @property
    def draft(self) -> str:
        return self.asked.draft


@dataclass(frozen=True, slots=True)
class Decision:
    """A person's answer to a `Request`."""

    verdict: Verdict
    text: str | None = None
    """The edited content, the reason, the note or the answer."""
    tasks: tuple[str, ...] = ()
    """Which of a review's authors it is sent back to. None named means all."""
    take_back: bool = False
    """With a rejected review, undo its authors' changes."""


@dataclass(frozen=True, slots=True)
class Permission:
    """A tool call that waits for a grant. It is asked at that moment, and is not on record."""

    grant: Grant
    detail: str
    """The exact command or URL, or a path and then what would be written there."""
    asker: Node | str
    """A task, or the name of an MCP server."""
    workspace: Path

    @property
    def task(self) -> str:
        return self.asker if isinstance(self.asker, str) else self.asker.full_title

    @property
    def subject(self) -> str:
        return self.detail.partition("\n")[0]


class Allowed(IntEnum):
    """How far a permission goes."""

    NO = 0
    ONCE = 1
    THIS_COMMAND = 2
    """Always, in this workspace."""
    FOR_THE_RUN = 3
    FOR_THE_WORKSPACE = 4


class Permit(NamedTuple):
    """A person's answer to a `Permission`."""

    allowed: Allowed
    reason: str = ""
    """Why it is refused. The task's agent is told."""


_BY_NEED = {Need.REVIEW: Review, Need.ANSWER: Question, Need.GO_AHEAD: Breakpoint}
_BY_TOPIC: dict[Topic | None, type[Request]] = {Topic.GRANT: MissingGrants, Topic.SKILL: SkillGap}


def request_of(node: Node) -> Request | None:
    if (asked := node.request) is None or node.decision:
        return None
    return (_BY_TOPIC.get(asked.topic) or _BY_NEED[asked.need])(node, asked)


def decided(node: Node, decision: Decision) -> ev.Decided:
    """The event for a decision. It names the open request, and so answers no later one."""
    if (request := request_of(node)) is None:
        raise Refusal(f'"{node.title}" is {node.status}, and is not waiting for a person.')
    _check(node, request.asked.need, decision)
    return ev.Decided(request.number, decision.verdict, decision.text, decision.tasks)


def check_ahead(node: Node, decision: Decision) -> None:
    """Refuse a decision that could not be made once the run has resumed and asks again."""
    if node.request or not _may_wait_again(node):
        decided(node, decision)
    elif node.ask_first or node.held:
        _check(node, Need.GO_AHEAD, decision)
    else:
        _check(node, Need.REVIEW if is_gate(node) else Need.ANSWER, decision)


def _check(node: Node, need: Need, decision: Decision) -> None:
    if decision.verdict is Verdict.SEND_BACK:
        if need is not Need.REVIEW or not steering.authors(node):
            raise Refusal(f'"{node.title}" has no work before it to send back.')
        if not (decision.text or "").strip():
            raise Refusal("Say what should change, so that the work can be done differently.")
    if decision.verdict is Verdict.ANSWER and need is not Need.ANSWER:
        raise Refusal(f'"{node.title}" has asked no question. Approve it or reject it.')


def _may_wait_again(node: Node) -> bool:
    """Whether a task will ask again on resuming: it was rejected, stopped or cut short."""
    if node.failure:
        return node.failure.cause is Cause.REJECTED and not node.family
    stopped = node.status in (Status.CANCELLED, Status.RUNNING) and not node.unmet_dependencies
    return stopped and bool(is_gate(node) or node.last or node.ask_first or node.held)
