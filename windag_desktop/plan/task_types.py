"""The types of task, and what each one is: who does it, how it has children, and its fields."""

from dataclasses import dataclass
from enum import Enum, auto

from windag_desktop.records.spelling import Choice


class TaskType(Choice):
    ATOMIC = "atomic"
    COMPOSITE = "composite"
    PHASE = "phase"
    GROUP = "group"
    MAP = "map"
    GATE = "gate"
    COMMAND = "command"
    TOOL = "tool"


class Doer(Enum):
    """Who or what makes a task's output."""

    AGENT = auto()
    COMMAND = auto()
    TOOL = auto()
    PERSON = auto()
    CHILDREN = auto()

    @property
    def works(self) -> bool:
        """Whether it makes attempts, which take time and may cost money."""
        return self not in (Doer.PERSON, Doer.CHILDREN)


class Children(Enum):
    """How a task comes to have children."""

    NEVER = auto()
    WRITTEN = auto()
    """Its author wrote them."""
    ITEMS = auto()
    PLANNED = auto()
    ON_FAILURE = auto()
    """The planner splits it if it fails."""


@dataclass(frozen=True, slots=True)
class TypeFacts:
    """One row of `TASK_TYPES`."""

    about: str
    doer: Doer
    children: Children
    fields: frozenset[str]
    """Those that mean something to it, besides the fields that every task has."""
    required: tuple[str, str] | None = None
    """A field that it cannot do without, and what to say when that is empty."""

    @property
    def starts_with_an_agent(self) -> bool:
        """Whether the first thing that happens is that an agent works on it."""
        return self.doer is Doer.AGENT and self.children in (Children.NEVER, Children.ON_FAILURE)


_RESULT = frozenset(
    ("produces", "check", "verify", "output_schema", "breakpoint", "frozen", "save_as", "columns")
)
_WORK = _RESULT | {
    *("writes", "run_with", "singleton", "max_retries", "timeout_seconds", "estimate_seconds")
}
_OF_AN_AGENT = ("model", "tier", "thinking", "assignee", "skill", "samples", "escalate")
_AGENT = _WORK | {*_OF_AN_AGENT, "memory_scope"}
OF_ONE_STEP = ("command", "tool", "arguments", *_OF_AN_AGENT)
"""Fields that a map has only while it has no steps."""

TASK_TYPES = {
    TaskType.ATOMIC: TypeFacts(
        "One agent does it. It is never split.", Doer.AGENT, Children.NEVER, _AGENT
    ),
    TaskType.COMPOSITE: TypeFacts(
        "Tried directly, and split into smaller tasks if that fails.",
        Doer.AGENT,
        Children.ON_FAILURE,
        _AGENT,
    ),
    TaskType.PHASE: TypeFacts(
        "Planned when its dependencies finish, from their outputs.",
        Doer.AGENT,
        Children.PLANNED,
        _AGENT,
    ),
    TaskType.GROUP: TypeFacts(
        "Holds other tasks.",
        Doer.CHILDREN,
        Children.WRITTEN,
        _RESULT | {"tasks", "logic", "repeat", "use", "with_"},
        ("tasks", "a group needs at least one task."),
    ),
    TaskType.MAP: TypeFacts(
        "Runs once for each item, with {{item}} as the item.",
        Doer.AGENT,
        Children.ITEMS,
        _AGENT | {"over", "tasks", "command", "tool", "arguments"},
        (
            "over",
            'a map needs items. In a file, "over" is a list, {"files": GLOB}, {"rows": FILE}, '
            '{"parts": FILE} or {"task": TASK}.',
        ),
    ),
    TaskType.GATE: TypeFacts(
        "Waits for your decision, then passes its inputs on.",
        Doer.PERSON,
        Children.NEVER,
        frozenset(),
    ),
    TaskType.COMMAND: TypeFacts(
        "Runs a shell line. What it prints is its output.",
        Doer.COMMAND,
        Children.NEVER,
        _WORK | {"command"},
        ("command", "a command task needs a command."),
    ),
    TaskType.TOOL: TypeFacts(
        "Calls one tool, with no model. What that returns is its output.",
        Doer.TOOL,
        Children.NEVER,
        _WORK | {"tool", "arguments"},
        ("tool", "a tool task needs a tool."),
    ),
}


def types_with(field: str) -> list[TaskType]:
    return [kind for kind, facts in TASK_TYPES.items() if field in facts.fields]
