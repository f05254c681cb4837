"""What comes next for a task, judged from the state alone.

No rule remembers how the state came about. That is why a run can be resumed after any event,
and edited at any moment: whatever was touched is simply looked at again.
"""

from collections.abc import Callable, Iterator

from windag_desktop.engine import branching, outputs, parents, sampling, steering
from windag_desktop.engine import events as ev
from windag_desktop.engine.completion import complete
from windag_desktop.engine.enums import DONE, SETTLED, Cause, Job, Need, Status, Topic, Verdict
from windag_desktop.engine.state import Attempt, Node, RunState
from windag_desktop.errors import Refusal
from windag_desktop.plan.model import Logic, OnLowConfidence
from windag_desktop.plan.task_types import Children, TaskType

Events = Iterator[ev.Event]

_MAX_COLLISIONS = 3
_UNFINISHED = "The new task starts once you give it a description. Run it as it is?"
ANOTHER_APPROACH = "another approach"


def review(state: RunState, node: Node) -> Events:
    status, parent = node.status, node.parent
    if node.replaced or (status in SETTLED and status is not Status.BLOCKED):
        return
    if parent and parent.status in SETTLED and parent.status is not Status.BLOCKED:
        if status is not Status.BLOCKED or parent.status in DONE:
            yield from steering.abandon(node)
            yield ev.StatusChanged(
                node.id, Status.SKIPPED if parent.status in DONE else Status.CANCELLED
            )
    elif status is Status.RUNNING:
        # A draft may work ahead, but nothing comes of that until the plan has validated.
        if not (node.active or node.queued or (state.drafting and parent)):
            yield from _advance(state, node)
    elif status is Status.WAITING:
        if node.decision:
            yield from _obey(node, node.decision)
        elif _was_released(node):
            yield ev.StatusChanged(node.id, Status.PENDING)
    elif node.broken_dependencies or (parent and parent.status is Status.BLOCKED):
        if status is not Status.BLOCKED:
            yield ev.StatusChanged(node.id, Status.BLOCKED)
    elif status is Status.PENDING:
        if _may_begin(state, node):
            yield from _begin(state, node)
    elif status is Status.BLOCKED or node.unmet_dependencies or not node.queued:
        yield ev.StatusChanged(node.id, Status.PENDING)


def _was_released(node: Node) -> bool:
    """Whether a draft task has been given a description, and so may start."""
    asked = node.request and (node.request.need, node.request.topic)
    return asked == (Need.GO_AHEAD, Topic.UNFINISHED) and not node.held


def _may_begin(state: RunState, node: Node) -> bool:
    parent = node.parent
    if parent is None:
        return True
    family = parent.family
    assert family
    if node.unmet_dependencies or parent.status is not Status.RUNNING:
        return False
    if state.drafting:
        return not node.dependencies and node.task.facts.starts_with_an_agent and node.last is None
    if node.last is None and parents.is_being_revised(parent):
        return False
    if family.logic is not Logic.AND:
        return node is family.chosen
    strict = state.plan.settings.strict_waves
    return not (strict and node.wave and family.unsettled_by_wave[node.wave - 1])


def _begin(state: RunState, node: Node) -> Events:
    try:
        why = branching.reason_to_pass_over(state, node)
        if not why:
            branching.check_fields(node)
    except Refusal as refusal:
        yield ev.Failed(node.id, ev.Failure(str(refusal), indivisible=True))
    else:
        yield from [ev.PassedOver(node.id, why)] if why else _advance(state, node)


def _advance(state: RunState, node: Node) -> Events:
    task, last = node.task, node.last
    if task.frozen is not None:
        yield ev.Completed(node.id, ev.Result(task.frozen, reused=True))
    elif node.held:
        yield ev.Asked(node.id, state.requests_made, Need.GO_AHEAD, _UNFINISHED, Topic.UNFINISHED)
    elif node.ask_first:
        yield ev.Asked(node.id, state.requests_made, Need.GO_AHEAD, node.ask_first)
    elif node.family and node.status is Status.PENDING:
        if node.parent and node.parent.family and node.parent.family.logic is Logic.OR:
            yield from steering.redo_taken_back(state, node)
        yield ev.StatusChanged(node.id, Status.RUNNING)
    elif last and isinstance(last.outcome, ev.AttemptInterrupted):
        yield last.order
    elif node.family:
        yield from parents.lead(state, node)
    elif last:
        yield from _conclude(state, node, last)
    else:
        yield FIRST_STEPS[task.type](state, node)


def _work(state: RunState, node: Node) -> ev.Event:
    return ev.Queued(node.id, Job.WORK)


def _expand(state: RunState, node: Node) -> ev.Event:
    return ev.Queued(node.id, Job.EXPAND if _may_expand(state, node) else Job.WORK)


def _list_items(state: RunState, node: Node) -> ev.Event:
    return ev.Queued(node.id, Job.LIST)


def _ask_for_review(state: RunState, node: Node) -> ev.Event:
    return ev.Asked(node.id, state.requests_made, Need.REVIEW, node.task.description)


def _fail_as_empty(state: RunState, node: Node) -> ev.Event:
    """A group that has tasks is led by `parents`, and never comes here."""
    return ev.Failed(node.id, ev.Failure("The group has no tasks."))


FIRST_STEPS: dict[TaskType, Callable[[RunState, Node], ev.Event]] = {
    TaskType.ATOMIC: _work,
    TaskType.COMPOSITE: _work,
    TaskType.PHASE: _expand,
    TaskType.GROUP: _fail_as_empty,
    TaskType.MAP: _list_items,
    TaskType.GATE: _ask_for_review,
    TaskType.COMMAND: _work,
    TaskType.TOOL: _work,
}
"""What a task of each type does once its dependencies are met."""


def _conclude(state: RunState, node: Node, attempt: Attempt) -> Events:
    match attempt.outcome:
        case ev.AttemptSucceeded(result=result):
            if why := reason_to_go_again(state, node, result):
                yield ev.Queued(node.id, Job.WORK, why)
            else:
                yield from complete(state, node, result, own=True)
        case ev.AttemptBlocked(question=question, topic=topic, draft=draft, personal=personal):
            assert node.parent
            if topic is None and not personal and parents.may_unblock(state, node):
                if not parents.is_being_revised(node.parent):
                    yield ev.Queued(node.parent.id, Job.UNBLOCK, question, about=node.id)
            elif parents.was_unblocked(node, attempt):
                yield ev.Reset(node.id)
            elif not parents.is_being_revised(node.parent):
                yield ev.Asked(node.id, state.requests_made, Need.ANSWER, question, topic, draft)
        case ev.AttemptFailed(failure=failure) if attempt.job is Job.WORK:
            yield from _recover(state, node, failure)
        case ev.AttemptFailed(failure=failure):
            yield ev.Failed(node.id, failure)


def reason_to_go_again(state: RunState, node: Node, result: ev.Result) -> str:
    """Why this result would earn the task one more attempt, if it would."""
    if result.is_a_ballot:
        return sampling.ANOTHER_SAMPLE
    if result.reused or not outputs.is_doubtful(result):
        return ""
    if sampling.can_escalate(node):
        return sampling.A_STRONGER_MODEL
    return ANOTHER_APPROACH if _has_another_approach(state, node, result) else ""


def _has_another_approach(state: RunState, node: Node, result: ev.Result) -> bool:
    return (
        state.plan.settings.on_low_confidence is not OnLowConfidence.WARN
        and node.task.needs_agent
        and not result.last_word
        and not (node.last and node.last.acts)
        and not _usable_results(node.round[:-1])
    )


def _usable_results(attempts: list[Attempt]) -> list[ev.Result]:
    return [a.outcome.result for a in attempts if isinstance(a.outcome, ev.AttemptSucceeded)]


def _recover(state: RunState, node: Node, failure: ev.Failure) -> Events:
    attempts, task, is_own = sampling.on_this_model(node), node.task, failure.cause is Cause.TASK
    causes = [a.outcome.failure.cause for a in attempts if isinstance(a.outcome, ev.AttemptFailed)]
    times, ballots = causes.count(failure.cause), sampling.ballots(node)
    earlier = [result for result in _usable_results(node.round) if not result.is_a_ballot]
    if failure.cause is Cause.COLLISION and (acts := attempts[-1].acts):
        ask = f"{failure.error} This has been run once already: {acts[-1].what}\nRun it again?"
        yield ev.Reset(node.id, ask=ask)
    elif failure.cause is Cause.COLLISION and times < _MAX_COLLISIONS:
        yield ev.Queued(node.id, Job.WORK, alone=times > 1)
    elif is_own and sampling.samples_left(node):
        yield ev.Queued(node.id, Job.WORK, sampling.ANOTHER_SAMPLE)
    elif is_own and times < sampling.samples_made(node) + task.max_retries and not ballots:
        yield ev.Queued(node.id, Job.WORK)
    elif is_own and sampling.can_escalate(node):
        yield ev.Queued(node.id, Job.WORK, sampling.A_STRONGER_MODEL)
    elif is_own and ballots and not ballots[0].withheld:
        yield from complete(state, node, sampling.vote(node, ballots))
    elif earlier and not earlier[0].withheld:
        # The other approach did worse, and a doubtful answer is better than none.
        yield from complete(state, node, earlier[0])
    elif (
        is_own
        and task.facts.children is Children.ON_FAILURE
        and not failure.indivisible
        and _may_expand(state, node)
    ):
        yield ev.Queued(node.id, Job.EXPAND, failure.error)
    else:
        yield ev.Failed(node.id, failure)


def _may_expand(state: RunState, node: Node) -> bool:
    return node.depth < state.plan.settings.max_depth and state.tasks_left > 0


def _obey(node: Node, decision: ev.Decided) -> Events:
    assert node.request
    rejected = decision.verdict is Verdict.REJECT
    if node.request.topic is Topic.SKILL or (node.request.topic and not rejected):
        yield ev.Reset(node.id)
    elif rejected:
        error = f"Rejected: {decision.text}" if decision.text else "Rejected."
        yield ev.Failed(node.id, ev.Failure(error, Cause.REJECTED))
    elif node.request.need is Need.GO_AHEAD:
        yield ev.StatusChanged(node.id, Status.PENDING)
    elif node.request.need is Need.ANSWER:
        answer, asked = decision.text or "Go ahead.", node.last and node.last.outcome
        if isinstance(asked, ev.AttemptBlocked) and asked.call:
            yield ev.Queued(node.id, Job.WORK, node.request.question, answer=answer)
        else:
            yield ev.Reset(node.id, f"You asked: {node.request.question}\nThe answer: {answer}")
    elif decision.verdict is Verdict.SEND_BACK:
        yield from steering.send_back(node, decision)
    else:
        content = outputs.passed_on(node) if decision.text is None else decision.text
        yield ev.Completed(node.id, ev.Result(content, checked=True))
