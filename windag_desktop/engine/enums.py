"""The words in which a run is described. Their values are stored in journals."""

from enum import StrEnum


class RunStatus(StrEnum):
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    PAUSED = "paused"
    CANCELLED = "cancelled"


class Status(StrEnum):
    PENDING = "pending"
    READY = "ready"
    RUNNING = "running"
    WAITING = "waiting"
    COMPLETED = "completed"
    FAILED = "failed"
    BLOCKED = "blocked"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"


DONE = frozenset({Status.COMPLETED, Status.SKIPPED})
"""Dependents may go on."""
BROKEN = frozenset({Status.FAILED, Status.BLOCKED, Status.CANCELLED})
"""Dependents are blocked."""
SETTLED = DONE | BROKEN


class Mode(StrEnum):
    PLAN = "plan"
    """The tasks were drawn or loaded."""
    GOAL = "goal"
    """The coordinator plans the tasks."""
    DIRECT = "direct"
    """A simple goal, given to one agent as it is."""


class Origin(StrEnum):
    DRAWN = "drawn"
    PLANNED = "planned"
    ITEM = "item"
    INSERTED = "inserted"
    """A gate that low confidence called for."""


class Job(StrEnum):
    """What an attempt is for."""

    WORK = "work"
    PLAN = "plan"
    EXPAND = "expand"
    REPAIR = "repair"
    """Re-plan children that cannot succeed."""
    RECALIBRATE = "recalibrate"
    """Rewrite children that have not started, in the light of one that has finished."""
    UNBLOCK = "unblock"
    """Add the prerequisite that a child lacks."""
    CHOOSE = "choose"
    LIST = "list"
    """Find a map's items."""
    CHECK = "check"
    """Hold the work of a task's children to that task's own evidence."""
    TAKE_BACK = "take-back"
    SYNTHESIZE = "synthesize"


REVISIONS = frozenset({Job.REPAIR, Job.RECALIBRATE, Job.UNBLOCK})


class Cause(StrEnum):
    """Why something failed. Only a task's own failure is retried or decomposed."""

    TASK = "task"
    COLLISION = "collision"
    SERVICE = "service"
    CANCELLED = "cancelled"
    REJECTED = "rejected"


class Confidence(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class Need(StrEnum):
    """What a waiting task needs from a person."""

    REVIEW = "review"
    ANSWER = "answer"
    GO_AHEAD = "go-ahead"


class Topic(StrEnum):
    GRANT = "grant"
    SKILL = "skill"
    UNFINISHED = "unfinished"


class Verdict(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    SEND_BACK = "send-back"
    ANSWER = "answer"


class Limit(StrEnum):
    """A part of the budget."""

    COST = "cost"
    TOKENS = "tokens"


class Action(StrEnum):
    CANCEL = "cancel"
    RETRY = "retry"
    SKIP = "skip"
