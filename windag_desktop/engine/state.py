"""What is known about a run at one moment. Only `fold` changes it."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Job, Limit, Mode, Origin, RunStatus, Status
from windag_desktop.plan.model import Logic, Plan, Task
from windag_desktop.plan.task_types import TaskType

MAX_PLANNED_TASKS = 200


@dataclass(frozen=True, slots=True)
class Reached:
    """A limit of the budget that has been reached."""

    limit: Limit
    amount: float

    def __str__(self) -> str:
        if self.limit is Limit.TOKENS:
            return f"{self.amount:,} tokens"
        return f"${self.amount:,.{2 if round(self.amount, 2) == self.amount else 4}f}"


@dataclass(frozen=True, slots=True)
class Halt:
    """Why no further model call may start."""

    reason: str
    limit: Limit | None = None
    """The part of the budget to raise, if that is what stands in the way."""


@dataclass(slots=True)
class Spend:
    """The tokens and dollars that some model calls have used."""

    input_tokens: int = 0
    output_tokens: int = 0
    priced: float = 0.0
    """The cost of the calls whose price is known."""
    unpriced_tokens: int = 0
    calls: int = 0

    @classmethod
    def of(cls, start: "Spend", more: Iterable[ev.Spent]) -> "Spend":
        total = replace(start)
        for each in more:
            total.add(each)
        return total

    def passes(self, budget: ev.Budget) -> "Reached | None":
        """The limit that it has reached, if any."""
        if budget.cost is not None and self.priced >= budget.cost:
            return Reached(Limit.COST, budget.cost)
        limits = ((self.tokens, budget.tokens), (self.unpriced_tokens, budget.unpriced_tokens))
        reached = [limit for spent, limit in limits if limit is not None and spent >= limit]
        return Reached(Limit.TOKENS, max(reached)) if reached else None

    def add(self, reply: ev.Replied | ev.Spent) -> None:
        self.calls += 1
        self.input_tokens += reply.input_tokens
        self.output_tokens += reply.output_tokens
        if reply.cost is None:
            self.unpriced_tokens += reply.input_tokens + reply.output_tokens
        else:
            self.priced += reply.cost

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> float | None:
        """None when any price is unknown, or when no model was called."""
        return self.priced if self.calls and not self.unpriced_tokens else None


@dataclass(slots=True, eq=False)
class Attempt:
    """One try at one job of a task, with the steps that it has recorded."""

    id: int
    node: "Node"
    order: ev.Queued
    agent: str | None
    started_at: float
    first: int
    """The id of the attempt that this one continues after an interruption, or its own."""
    steps: list[ev.Step]
    ended_at: float | None = None
    outcome: ev.Outcome | None = None
    changes_before: int = 0
    changes_after: int = 0
    """How many of the run's `landings` there were when it started, and when it ended."""
    waited: float = 0.0
    """Seconds in which a person was being asked for a permission."""

    @property
    def seconds(self) -> float:
        """How long it worked, once it has ended."""
        return max((self.ended_at or self.started_at) - self.started_at - self.waited, 0.0)

    @property
    def job(self) -> Job:
        return self.order.job

    @property
    def is_being_judged(self) -> bool:
        """What streams is then the judge's verdict, and not the task's answer."""
        step = self.steps[-1] if self.steps else None
        return isinstance(step, ev.Prompted) and step.role == "verify"

    @property
    def acts(self) -> list[ev.CallStarted]:
        """The calls of this attempt that may have acted on the world. Checks do not count."""
        launched = (step for step in self.steps if isinstance(step, ev.CallStarted))
        return [step for step in launched if not step.call.startswith("check")]

    @property
    def model_choice(self) -> ev.ModelChosen | None:
        return next((step for step in self.steps if isinstance(step, ev.ModelChosen)), None)


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """A task in a run."""

    written: Task
    """As its author wrote it. A parent's children are in `children`, not here."""
    task: Task
    """With the values of its inputs filled in."""
    id: str
    values: Mapping[str, str]
    parent: "Node | None"
    origin: Origin
    level: int
    depth: int
    """1 at the top, and one more for each expansion above it."""

    status: Status = Status.PENDING
    agent: str | None = None
    queued: ev.Queued | None = None
    active: Attempt | None = None
    attempts: list[Attempt] = field(default_factory=list)
    round_start: int = 0
    result: ev.Result | None = None
    failure: ev.Failure | None = None
    request: ev.Asked | None = None
    decision: ev.Decided | None = None
    waits: tuple[tuple[float, float | None], ...] = ()
    """When it began and ended each wait for a person."""
    ask_first: str = ""
    held: bool = False
    """A person has added it, and has yet to say what it does."""
    notes: tuple[str, ...] = ()
    """What people have told it."""
    warnings: tuple[str, ...] = ()
    skill_answer: str | None = None
    """What a person said to its skill gap: a skill's name, a new skill's text, or nothing."""
    changes: tuple[ev.Landed, ...] = ()
    spend: Spend | None = None
    replaced: bool = False
    passed_over: str = ""
    """Why it is skipped, if a condition is the cause."""

    # Its place among its siblings.
    index: int = 0
    wave: int = 0
    dependencies: list["Node"] = field(default_factory=list)
    dependents: list["Node"] = field(default_factory=list)
    unmet_dependencies: int = 0
    broken_dependencies: int = 0

    family: "Family | None" = None

    def __repr__(self) -> str:
        return f"<{self.id or 'goal'} {self.status}>"

    @property
    def title(self) -> str:
        return self.task.title

    @property
    def children(self) -> list["Node"]:
        return self.family.children if self.family else []

    @property
    def item(self) -> "Node | None":
        """The map's item that it is, or is a step of."""
        return next((n for n in self.lineage() if n.parent and is_map(n.parent)), None)

    @property
    def drawn_id(self) -> str:
        """Its id, which for a step of a map's item is that of the step as it was drawn."""
        own = self.id
        for above in self.lineage():
            if above.parent and is_map(above.parent):
                own = own.removeprefix(f"{above.id}.")
        return own

    @property
    def is_the_plans_own(self) -> bool:
        """Whether it is a task of the plan, and not one that the run has unfolded or put in."""
        holders = (each.parent.task.type for each in self.lineage() if each.parent)
        return (
            all(kind is TaskType.GROUP for kind in holders) and self.origin is not Origin.INSERTED
        )

    @property
    def full_title(self) -> str:
        """Its title, which for a step also says of which item."""
        item = self.item
        if item is None or item is self or item.parent is None:
            return self.title
        return f"{self.title}: {item.title.removeprefix(f'{item.parent.title}: ')}"

    @property
    def round(self) -> list[Attempt]:
        """The attempts since it was last reset."""
        return self.attempts[self.round_start :]

    @property
    def last(self) -> Attempt | None:
        return self.attempts[-1] if len(self.attempts) > self.round_start else None

    @property
    def model_choice(self) -> ev.ModelChosen | None:
        """The model and skill of its latest work."""
        return next(
            filter(None, (attempt.model_choice for attempt in reversed(self.attempts))), None
        )

    @property
    def intent(self) -> ev.Queued | None:
        """The job that it is doing, is queued for, or was interrupted in."""
        last = self.last
        if last and (last.outcome is None or isinstance(last.outcome, ev.AttemptInterrupted)):
            return last.order
        return self.queued

    @property
    def untouched(self) -> bool:
        """Whether the task has not started, and so may still be changed or removed."""
        return self.last is None and self.status in (Status.PENDING, Status.READY, Status.BLOCKED)

    @property
    def position(self) -> tuple[int, ...]:
        """A key that sorts tasks in plan order."""
        return (*self.parent.position, self.index) if self.parent else ()

    @property
    def inputs(self) -> list["Node"]:
        """Its parent's inputs, then its own completed dependencies in plan order."""
        own = [dependency for dependency in self.dependencies if dependency.result]
        own.sort(key=lambda dependency: dependency.index)
        return self.parent.inputs + own if self.parent and self.parent.parent else own

    @property
    def finals(self) -> list["Node"]:
        """The children that no sibling builds on."""
        return [
            child
            for child in self.children
            if all(dependent.status is Status.SKIPPED for dependent in child.dependents)
        ]

    def lineage(self) -> Iterator["Node"]:
        """Itself, then its ancestors up to the goal."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def descendants(self, *, replaced: bool = False) -> Iterator["Node"]:
        if self.family:
            for child in self.family.replaced + self.children if replaced else self.children:
                yield child
                if child.family:
                    yield from child.descendants(replaced=replaced)

    def downstream(self) -> list["Node"]:
        """The siblings that depend on it, directly or not."""
        found = dict.fromkeys(self.dependents)
        for node in (todo := list(found)):
            new = [dependent for dependent in node.dependents if dependent not in found]
            found.update(dict.fromkeys(new))
            todo += new
        return list(found)


@dataclass(slots=True, eq=False)
class Family:
    """A parent's children, whether they were drawn, planned or listed."""

    logic: Logic = Logic.AND
    planned: bool = False
    """The planner made them, so it may revise them."""
    children: list[Node] = field(default_factory=list)
    replaced: list[Node] = field(default_factory=list)
    chosen: Node | None = None
    waves: list[list[Node]] = field(default_factory=list)
    unsettled_by_wave: list[int] = field(default_factory=list)
    unsettled: int = 0
    unassigned: list[Node] = field(default_factory=list)
    """The children that may still need an agent picked."""
    repeats: int = 0
    """How many times a group that repeats has started again."""
    last_round: tuple[tuple[str, str], ...] = ()
    """The title and output of each of its tasks, as the round before left them."""
    left_out: int = 0
    """How many of a map's items a trial leaves for the whole run."""
    untaken: deque[str] = field(default_factory=deque)
    """A map's items that are not tasks yet."""
    at_once: int = 0


@dataclass(slots=True)
class Entry:
    """A value in shared memory."""

    key: str
    value: str
    author: str | None
    at: float
    node: Node


@dataclass(slots=True, eq=False)
class RunState:
    """All that is known about a run: its tasks, attempts, requests, changes and spend."""

    plan: Plan = field(default_factory=Plan)
    """As the run began, with the settings now in force. `graph()` has the tasks as they are."""
    mode: Mode = Mode.PLAN
    options: dict[str, Any] = field(default_factory=dict)
    background: dict[str, str] = field(default_factory=dict)
    brief: str = ""
    """What the planner has learnt, for every worker to know."""
    budget: ev.Budget = field(default_factory=ev.Budget)
    attended: bool = False
    status: RunStatus = RunStatus.RUNNING
    pause: Halt | None = None
    started_at: float = 0.0
    now: float = 0.0
    """The time of the latest event."""
    idle_seconds: float = 0.0
    """Time between an interruption and its resumption."""
    nodes: dict[str, Node] = field(default_factory=dict)
    counts: Counter[Status] = field(default_factory=Counter)
    attempts: list[Attempt] = field(default_factory=list)
    """Indexed by id."""
    active: dict[int, Attempt] = field(default_factory=dict)
    busy: Counter[str | None] = field(default_factory=Counter)
    """How many of the active attempts each agent has."""
    requests: dict[int, Node] = field(default_factory=dict)
    """The open ones."""
    requests_made: int = 0
    memory: dict[str, Entry] = field(default_factory=dict)
    landings: list[ev.Landed] = field(default_factory=list)
    changes: list[ev.Landed] = field(default_factory=list)
    """The landings that have not been taken back."""
    taken_back: dict[str, list[ev.Landed]] = field(default_factory=dict)
    """By the id of the reverse change."""
    warnings: dict[str, None] = field(default_factory=dict)
    spend: Spend = field(default_factory=Spend)
    spend_by_agent: dict[str, Spend] = field(default_factory=dict)
    filling: list[Node] = field(default_factory=list)
    """The maps that have untaken items. Whoever drives the run records `ItemsTaken` for them."""
    planned_tasks: int = 0
    drafting: bool = False
    """The coordinator's plan has not validated yet."""
    shape: int = 0
    """Goes up whenever the graph changes."""
    touched: list[Node] = field(default_factory=list)
    """Nodes whose prospects may have changed. Whoever follows the state empties it."""
    interrupted: list[Attempt] = field(default_factory=list)
    """Likewise, attempts that were cut short."""

    @property
    def root(self) -> Node:
        return self.nodes[ev.ROOT]

    @property
    def goal(self) -> str:
        return self.root.task.description

    @property
    def seconds(self) -> float:
        return self.now - self.started_at - self.idle_seconds

    @property
    def tasks_left(self) -> int:
        """How many more tasks the planner may make."""
        return MAX_PLANNED_TASKS - self.planned_tasks

    @property
    def halt(self) -> Halt | None:
        """Why no further model call may start, if none may."""
        if self.pause or not self.spend.calls:
            return self.pause
        reached = self.spend.passes(self.budget)
        return Halt(f"The budget of {reached} is used up.", reached.limit) if reached else None

    def was_undone(self, node: Node) -> bool:
        """Whether all that a completed task did to the files has been taken back."""
        gone = (landed for each in self.taken_back.values() for landed in each)
        return bool(node.result) and not node.changes and any(e.task == node.id for e in gone)

    def failures(self) -> list[Node]:
        """The tasks that failed by themselves, and not through one inside them."""
        failed = [n for n in self.nodes.values() if n.status is Status.FAILED and not n.replaced]
        holders = {node.parent for node in failed}
        return [node for node in failed if node.parent and node not in holders]

    def graph(self, *, replaced: bool = False) -> Plan:
        """The plan as it now stands, with every parent's children in its `tasks`.

        A map that has steps keeps those, in place of its items.
        """

        def tasks(parent: Node) -> tuple[Task, ...]:
            gone = parent.family.replaced if replaced and parent.family else []
            return tuple(
                node.written.replace(tasks=tasks(node), logic=node.family.logic)
                if node.family and not node.written.steps
                else node.written
                for node in gone + parent.children
            )

        return self.plan.replace(tasks=tasks(self.root))


def is_gate(node: Node) -> bool:
    return node.task.type is TaskType.GATE


def is_map(node: Node) -> bool:
    return node.task.type is TaskType.MAP
