"""What a run came to, for Python callers and as JSON."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import ConfigDict, TypeAdapter, with_config
from pydantic.alias_generators import to_camel

from windag_desktop.agents.context import grants_in
from windag_desktop.engine import outputs
from windag_desktop.engine.enums import Confidence, Limit, Need, RunStatus, Status
from windag_desktop.engine.events import Asked
from windag_desktop.engine.fold import COORDINATOR
from windag_desktop.engine.receipt import Receipt, receipt
from windag_desktop.engine.state import Halt, Node, RunState, Spend
from windag_desktop.runtime.options import Options

INTERRUPTED = "The run was interrupted."

_CAMEL = with_config(ConfigDict(alias_generator=to_camel, defer_build=True))


@with_config(ConfigDict(defer_build=True))
@dataclass(slots=True)
class TokenUsage:
    input_tokens: int = 0
    output_tokens: int = 0


@_CAMEL
@dataclass(slots=True)
class AgentResult:
    output: str
    token_usage: TokenUsage
    cost: float | None


@_CAMEL
@dataclass(slots=True)
class Metrics:
    attempts: int
    started_at: float | None
    ended_at: float | None
    seconds: float
    token_usage: TokenUsage
    cost: float | None


@_CAMEL
@dataclass(slots=True)
class TaskResult:
    id: str
    title: str
    type: str
    parent: str | None
    assignee: str | None
    skill: str | None
    depends_on: list[str]
    status: Status
    output: str | None
    error: str | None
    confidence: Confidence | None
    checked: bool
    reused: bool
    replaced: bool
    files: list[str]
    metrics: Metrics
    model: str | None
    votes: tuple[int, int] | None
    """How many samples gave its output, and how many were made."""


@_CAMEL
@dataclass(slots=True)
class Waiting:
    """A task that needs a person."""

    task: str
    title: str
    need: Need
    question: str
    grants: str | None
    """What to pass to `--allow`, if that is what it lacks."""


@_CAMEL
@dataclass(slots=True, repr=False)
class RunResult:
    run_id: str
    status: RunStatus
    success: bool
    output: str
    error: str | None
    """What broke, or why the run is paused."""
    warnings: list[str]
    total_token_usage: TokenUsage
    cost: float | None
    seconds: float
    waiting: list[Waiting]
    agent_results: dict[str, AgentResult]
    tasks: list[TaskResult] = field(default_factory=list)
    receipt: Receipt = field(default_factory=Receipt)
    over_budget: Limit | None = None
    """The part of the budget to raise, if the run is paused for that."""

    def __repr__(self) -> str:
        return f"<RunResult {self.run_id} {self.status}: {len(self.tasks)} tasks>"

    def as_json(self) -> dict[str, Any]:
        data: dict[str, Any] = TypeAdapter(RunResult).dump_python(self, by_alias=True)
        return data


def result_of(run_id: str, state: RunState, *, interrupted: bool = False) -> RunResult:
    status = RunStatus.PAUSED if interrupted else state.status
    root = state.root
    nodes = list(root.descendants(replaced=True))
    error = root.failure.error if root.failure else None
    halt = Halt(INTERRUPTED) if interrupted else state.halt
    if status is RunStatus.PAUSED:
        error = halt.reason if halt else None
    return RunResult(
        run_id=run_id,
        status=status,
        success=status is RunStatus.COMPLETED,
        output=final_output(state),
        error=error,
        warnings=list(state.warnings),
        total_token_usage=_usage(state.spend),
        cost=state.spend.cost,
        seconds=round(state.seconds, 3),
        waiting=[_waiting(state, n, n.request) for n in state.requests.values() if n.request],
        agent_results=_by_agent(state, nodes),
        tasks=list(map(_task, nodes)),
        receipt=receipt(state),
        over_budget=halt.limit if halt and status is RunStatus.PAUSED else None,
    )


def final_output(state: RunState) -> str:
    root = state.root
    if root.result:
        return root.result.output
    return root.failure.output if root.failure else outputs.gathered(root).output


def seconds_of(node: Node) -> float:
    return sum(attempt.seconds for attempt in node.attempts)


def _waiting(state: RunState, node: Node, request: Asked) -> Waiting:
    grants = None
    if wanted := grants_in(request):  # `--allow` replaces the recorded grants, so add those.
        grants = ",".join(sorted({*wanted, *Options.of_run(state).allow}))
    return Waiting(node.id, node.full_title, request.need, request.question, grants)


def _task(node: Node) -> TaskResult:
    result, attempts, model_choice = node.result, node.attempts, node.model_choice
    error = node.failure.error if node.failure else None
    if node.status is Status.BLOCKED and node.broken_dependencies:
        broken = next(
            need
            for need in node.dependencies
            if need.status not in (Status.COMPLETED, Status.SKIPPED)
        )
        error = f'It needs "{broken.title}", which is {broken.status}.'
    return TaskResult(
        node.id,
        node.title,
        node.task.type,
        node.parent.id or None if node.parent else None,
        node.agent,
        model_choice.skill if model_choice else node.task.skill,
        list(node.task.depends_on),
        node.status,
        result.output if result else None,
        error,
        result.confidence if result else None,
        bool(result and result.checked),
        bool(result and result.reused),
        node.replaced,
        sorted({path for change in node.changes for path in change.files}),
        Metrics(
            len({attempt.first for attempt in attempts}),
            attempts[0].started_at if attempts else None,
            attempts[-1].ended_at if attempts else None,
            round(seconds_of(node), 3),
            _usage(node.spend),
            node.spend.cost if node.spend else None,
        ),
        (result and result.model) or (model_choice and model_choice.model) or None,
        result.votes if result else None,
    )


def _by_agent(state: RunState, nodes: list[Node]) -> dict[str, AgentResult]:
    said: dict[str, list[str]] = {name: [] for name in state.spend_by_agent}
    for node in nodes:
        if node.agent and node.result and not node.family:
            said.setdefault(node.agent, []).append(node.result.output)
    if COORDINATOR in said and state.plan.settings.synthesize:
        said[COORDINATOR] = [final_output(state)]
    spends = state.spend_by_agent
    return {
        name: AgentResult(
            "\n\n".join(texts), _usage(spend := spends.get(name)), spend.cost if spend else None
        )
        for name, texts in said.items()
    }


def _usage(spend: Spend | None) -> TokenUsage:
    return TokenUsage(spend.input_tokens, spend.output_tokens) if spend else TokenUsage()
