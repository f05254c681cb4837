"""Everything that can happen in a run. The journal stores these, with their fields by name."""

from dataclasses import dataclass, field
from typing import Any

from windag_desktop.engine.enums import (
    Action,
    Cause,
    Confidence,
    Job,
    Limit,
    Mode,
    Need,
    Origin,
    RunStatus,
    Status,
    Topic,
    Verdict,
)
from windag_desktop.plan.model import Logic, Plan, Settings, Task

ROOT = ""
"""The id of the goal itself, which is the parent of the top-level tasks."""


@dataclass(slots=True)
class Edit:
    """A change to one parent's children: `drop` first, then `put`, which adds or rewrites."""

    parent: str
    put: tuple[Task, ...] = ()
    drop: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    """The children's new order, if it is not the old one followed by the new tasks."""


@dataclass(slots=True)
class Budget:
    cost: float | None = None
    tokens: int | None = None
    unpriced_tokens: int | None = None
    """Bounds the calls that `cost` cannot, because their price is unknown."""


@dataclass(slots=True)
class Result:
    output: str = ""
    confidence: Confidence | None = None
    checked: bool = False
    """Something other than its author passed it."""
    replan: str = ""
    withheld: bool = False
    """Its files did not land, because another approach comes next."""
    reused: bool = False
    doubt: str = ""
    """Why its confidence is LOW, where that is known."""
    last_word: bool = False
    """Another approach could not settle the doubt, so none is tried."""
    is_a_ballot: bool = False
    """It is one sample, and the vote is still open."""
    votes: tuple[int, int] | None = None
    """How many samples gave it, and how many were made."""
    model: str = ""
    """The one that gave it, in a task that may escalate."""


@dataclass(slots=True)
class Failure:
    error: str
    cause: Cause = Cause.TASK
    output: str = ""
    """Whatever there was to show for it."""
    replan: str = ""
    files: tuple[str, ...] = ()
    """Those that it had changed, and that were discarded with it."""
    indivisible: bool = False
    """It was already done in the smallest steps, so a split would not help."""


# The run as a whole.


@dataclass(slots=True)
class RunStarted:
    plan: Plan
    mode: Mode = Mode.PLAN
    budget: Budget = field(default_factory=Budget)
    attended: bool = False
    """A person is there to answer."""
    options: dict[str, Any] = field(default_factory=dict)
    """What the runtime needs in order to resume."""
    background: dict[str, str] = field(default_factory=dict)
    """Text that came with the goal, by title: attached files, or the result that it follows."""
    skip: tuple[str, ...] = ()


@dataclass(slots=True)
class RunResumed:
    settings: Settings
    budget: Budget
    attended: bool
    options: dict[str, Any] = field(default_factory=dict)
    retry_failed: bool = True
    reopen_rejected: bool = True
    stale: tuple[str, ...] = ()
    """Completed tasks whose files are no longer there."""


@dataclass(slots=True)
class Paused:
    reason: str
    after_crash: bool = False
    limit: Limit | None = None
    """The part of the budget that the rest of the run is expected to pass."""


@dataclass(slots=True)
class Stopped:
    pass


@dataclass(slots=True)
class RunFinished:
    status: RunStatus


@dataclass(slots=True)
class Warned:
    text: str
    task: str = ""
    """The task whose result it goes with, if any."""


@dataclass(slots=True)
class Briefed:
    """What the planner has learnt, for every worker to know."""

    text: str


# The graph.


@dataclass(slots=True)
class Edited:
    edit: Edit
    origin: Origin = Origin.DRAWN
    held: tuple[str, ...] = ()
    """Those of the edit's tasks that their author has yet to finish."""


@dataclass(slots=True)
class Assigned:
    agents: dict[str, str]


# A task's course.


@dataclass(slots=True)
class StatusChanged:
    task: str
    status: Status


@dataclass(slots=True)
class PassedOver:
    """The task is skipped because of a condition: its own, or one before it."""

    task: str
    why: str


@dataclass(slots=True)
class Repeated:
    """A group's tasks start another round."""

    task: str


@dataclass(slots=True)
class Queued:
    task: str
    job: Job
    why: str = ""
    about: str = ""
    """The child that the job concerns."""
    alone: bool = False
    answer: str | None = None
    """To the question with which the last attempt ended. This one goes on from there."""


@dataclass(slots=True)
class AttemptStarted:
    task: str
    attempt: int
    agent: str | None = None


@dataclass(slots=True)
class AlternativeChosen:
    """One of a group's alternatives is to be tried next."""

    task: str
    child: str


@dataclass(slots=True)
class Completed:
    task: str
    result: Result | None = None
    """None takes the last attempt's."""


@dataclass(slots=True)
class Failed:
    task: str
    failure: Failure


@dataclass(slots=True)
class Reset:
    """The task is pending again, with a full set of attempts."""

    task: str
    note: str = ""
    stale: bool = False
    """What it was given has changed, so its own planning and choosing no longer hold."""
    ask: str = ""


@dataclass(slots=True)
class Asked:
    task: str
    request: int
    need: Need
    question: str = ""
    topic: Topic | None = None
    draft: str = ""


# What a person does.


@dataclass(slots=True)
class Decided:
    request: int
    verdict: Verdict
    text: str | None = None
    """The edited content, the reason, the note or the answer."""
    tasks: tuple[str, ...] = ()
    """Which feeding tasks a gate sends back; none means all."""


@dataclass(slots=True)
class Steered:
    task: str
    action: Action


@dataclass(slots=True)
class Corrected:
    task: str
    output: str


@dataclass(slots=True)
class MessageSent:
    task: str
    text: str


# Steps inside an attempt. An interrupted attempt goes on from the last one.


@dataclass(slots=True)
class Prompted:
    attempt: int
    role: str
    messages: list[dict[str, Any]]
    """Those that the model has not seen yet, apart from tool results."""
    summarised: bool = False
    """A summary takes the place of the earlier turns from here on."""


@dataclass(slots=True)
class ModelChosen:
    attempt: int
    model: str = ""
    skill: str | None = None
    skill_digest: str = ""
    rules_digest: str = ""
    """Of the project's own instructions to agents."""
    stronger: tuple[str, ...] = ()
    """The models that the task may still escalate to."""


@dataclass(slots=True)
class Replied:
    attempt: int
    role: str
    model: str
    text: str
    message: dict[str, Any] | None = None
    """The turn as the provider wants it back, where that is more than the text."""
    tool_calls: tuple[tuple[str, str, str], ...] = ()
    """Id, name and arguments."""
    cut_off: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


@dataclass(slots=True)
class Spent:
    """What a call that gave no reply is estimated to have cost, or what a coding agent reports."""

    attempt: int
    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


@dataclass(slots=True)
class Waited:
    """An attempt has stood still for this long, until a person answered about a permission."""

    attempt: int
    seconds: float


@dataclass(slots=True)
class CallStarted:
    """Something that may act outside the workspace is about to start."""

    attempt: int
    call: str
    what: str


@dataclass(slots=True)
class CallFinished:
    attempt: int
    call: str
    output: str
    ok: bool = True
    checkpoint: str | None = None
    """The attempt's files after the call."""
    reads: dict[str, str] = field(default_factory=dict)
    urls: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()
    command: str = ""
    exit_code: int | None = None
    """Of that command. None if it ran out of time, or still runs."""
    files: str = ""
    """For an act that succeeded: a digest of the attempt's changes before it."""


@dataclass(slots=True)
class Remembered:
    attempt: int
    key: str
    value: str


@dataclass(slots=True)
class Landed:
    task: str
    change: str
    files: tuple[str, ...]
    inherited: bool = False
    """An earlier run made it, and this one found it in place."""
    added: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()


@dataclass(slots=True)
class ChangesUndone:
    changes: tuple[str, ...]
    change: str
    """The reverse change; taking that back is redo."""


# How an attempt ends.


@dataclass(slots=True)
class AttemptSucceeded:
    attempt: int
    result: Result


@dataclass(slots=True)
class AttemptFailed:
    attempt: int
    failure: Failure


@dataclass(slots=True)
class AttemptBlocked:
    attempt: int
    question: str
    topic: Topic | None = None
    """None is the worker's own question. No other task could settle the rest."""
    draft: str = ""
    """What the person is asked to accept: the grants, or a new skill's text."""
    call: str = ""
    """The step that the answer completes, if the attempt can go on from there."""
    personal: bool = False
    """Only a person can answer, so the planner is not asked first."""


@dataclass(slots=True)
class Planned:
    attempt: int
    edit: Edit
    logic: Logic = Logic.AND
    degraded: bool = False
    """No planner wrote these tasks, so none revises them."""


@dataclass(slots=True)
class Listed:
    attempt: int
    items: tuple[str, ...]
    left_out: int = 0
    """How many more there are, in a run that only tries the first few."""
    at_once: int = 0
    """How many become tasks in one turn, so that thousands hold nothing up. 0 is all."""


@dataclass(slots=True)
class ItemsTaken:
    """The next of a map's listed items become tasks."""

    task: str


@dataclass(slots=True)
class AttemptInterrupted:
    attempt: int
    ask: str = ""


Step = ModelChosen | Prompted | Replied | CallStarted | CallFinished
Outcome = AttemptSucceeded | AttemptFailed | AttemptBlocked | Planned | Listed | AttemptInterrupted
Event = (
    (
        RunStarted
        | RunResumed
        | Paused
        | Stopped
        | RunFinished
        | Warned
        | Briefed
        | Edited
        | Assigned
    )
    | (
        StatusChanged
        | PassedOver
        | Repeated
        | Queued
        | AttemptStarted
        | AlternativeChosen
        | Completed
        | Failed
        | Reset
        | Asked
    )
    | (Decided | Steered | Corrected | MessageSent | Remembered | Landed | ChangesUndone | Spent)
    | (Waited | ItemsTaken)
    | Step
    | Outcome
)
