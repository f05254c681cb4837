"""Applies an event to the state. It decides nothing, so old journals outlive changes of policy."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, get_type_hints

from windag_desktop.engine import events as ev
from windag_desktop.engine import tree
from windag_desktop.engine.enums import (
    Cause,
    Job,
    Mode,
    Need,
    Origin,
    RunStatus,
    Status,
    Topic,
    Verdict,
)
from windag_desktop.engine.state import Attempt, Entry, Family, Halt, Node, RunState, Spend
from windag_desktop.plan.inputs import fill, values_of
from windag_desktop.plan.model import Task, walk
from windag_desktop.plan.task_types import TaskType

COORDINATOR = "coordinator"


def fold(events: Iterable[tuple[float, ev.Event]]) -> RunState:
    state = RunState()
    for at, event in events:
        apply(state, event, at)
        state.touched.clear()
    state.interrupted.clear()
    return state


def apply(state: RunState, event: ev.Event, at: float) -> None:
    if type(event) is ev.RunResumed:
        state.idle_seconds += at - state.now
    if type(event) is ev.Paused and event.after_crash:
        state.status = RunStatus.PAUSED  # Its clock stopped at its last event.
    if state.status is RunStatus.RUNNING or type(event) is ev.RunResumed:
        state.now = at
    _EFFECTS[type(event)](state, event)


_EFFECTS: dict[type, Callable[[RunState, Any], None]] = {}


def _effect(function: Callable[[RunState, Any], None]) -> Callable[[RunState, Any], None]:
    """Register a function for the kinds of event that it is annotated to take."""
    kinds = get_type_hints(function)["event"]
    _EFFECTS.update(dict.fromkeys(getattr(kinds, "__args__", (kinds,)), function))
    return function


@_effect
def _begun(state: RunState, event: ev.RunStarted) -> None:
    plan = state.plan = event.plan
    state.mode, state.options, state.background = event.mode, event.options, event.background
    state.budget, state.attended = event.budget, event.attended
    state.started_at = state.now
    state.drafting = event.mode is Mode.GOAL
    values = values_of(plan)
    goal = Task(title="Goal", description=fill(plan.goal, values), type=TaskType.GROUP)
    state.nodes[ev.ROOT] = Node(goal, goal, ev.ROOT, values, None, Origin.DRAWN, 0, 1)
    tree.edit(state, ev.Edit(ev.ROOT, plan.tasks), Origin.DRAWN)


@_effect
def _resumed(state: RunState, event: ev.RunResumed) -> None:
    state.plan = state.plan.replace(settings=event.settings)
    state.options, state.budget, state.attended = event.options, event.budget, event.attended
    state.status, state.pause = RunStatus.RUNNING, None
    state.touched += state.root, *state.root.descendants()


@_effect
def _paused(state: RunState, event: ev.Paused) -> None:
    state.pause = Halt(event.reason, event.limit)


@_effect
def _asked_for(state: RunState, event: ev.Stopped | ev.Steered | ev.Corrected) -> None:
    """These change nothing by themselves; the events that they cause do."""


@_effect
def _finished(state: RunState, event: ev.RunFinished) -> None:
    state.status = event.status


@_effect
def _warned(state: RunState, event: ev.Warned) -> None:
    state.warnings[event.text] = None
    if event.task and (node := state.nodes.get(event.task)):
        node.warnings += (event.text,)


@_effect
def _briefed(state: RunState, event: ev.Briefed) -> None:
    state.brief = event.text


@_effect
def _edited(state: RunState, event: ev.Edited) -> None:
    tree.edit(state, event.edit, event.origin)
    held = set(event.held)
    for task in walk(event.edit.put) if event.origin is Origin.DRAWN else ():
        if (node := state.nodes.get(task.id)) and node.held != (node.id in held):
            node.held, node.agent = not node.held, None  # Its agent was picked for other words.
            state.touched.append(node)


@_effect
def _assigned(state: RunState, event: ev.Assigned) -> None:
    for task_id, agent in event.agents.items():
        state.nodes[task_id].agent = agent
        state.touched.append(state.nodes[task_id])


@_effect
def _moved(state: RunState, event: ev.StatusChanged) -> None:
    tree.move(state, state.nodes[event.task], event.status)


@_effect
def _queued(state: RunState, event: ev.Queued) -> None:
    node = state.nodes[event.task]
    node.queued = event
    if node.family:
        state.touched.append(node)
    else:
        tree.move(state, node, Status.READY)


@_effect
def _started(state: RunState, event: ev.AttemptStarted) -> None:
    node = state.nodes[event.task]
    order, last = node.queued, node.last
    assert order and event.attempt == len(state.attempts)
    attempt = Attempt(event.attempt, node, order, event.agent, state.now, event.attempt, [])
    attempt.changes_before = len(state.landings)
    match last and last.outcome:
        case ev.AttemptInterrupted() if last and last.order == order:
            _carry_on(attempt, last)
        case ev.AttemptBlocked(call=call) if last and order.answer is not None:
            _carry_on(attempt, last)
            attempt.steps.append(ev.CallFinished(attempt.id, call, order.answer))
    node.queued, node.active, node.agent = None, attempt, event.agent or node.agent
    node.attempts.append(attempt)
    state.attempts.append(attempt)
    state.active[attempt.id] = attempt
    state.busy[attempt.agent] += 1
    tree.move(state, node, Status.RUNNING)


def _carry_on(attempt: Attempt, last: Attempt) -> None:
    attempt.first, attempt.steps = last.first, list(last.steps)
    attempt.changes_before = last.changes_before


@_effect
def _chose(state: RunState, event: ev.AlternativeChosen) -> None:
    node = state.nodes[event.task]
    assert node.family
    node.family.chosen = state.nodes[event.child]
    state.touched += node, node.family.chosen


@_effect
def _completed(state: RunState, event: ev.Completed) -> None:
    node = state.nodes[event.task]
    result = event.result
    if result is None:
        outcome = node.attempts[-1].outcome
        assert isinstance(outcome, ev.AttemptSucceeded)
        result = outcome.result
    node.result, node.failure = result, None
    if node.parent:
        state.memory[node.id] = Entry(node.title, result.output, node.agent, state.now, node)
    tree.move(state, node, Status.COMPLETED)


@_effect
def _failed(state: RunState, event: ev.Failed) -> None:
    node = state.nodes[event.task]
    node.failure = event.failure
    cancelled = event.failure.cause is Cause.CANCELLED and not node.family
    tree.move(state, node, Status.CANCELLED if cancelled else Status.FAILED)


@_effect
def _reset(state: RunState, event: ev.Reset) -> None:
    node = state.nodes[event.task]
    node.ask_first = event.ask
    if event.note:
        node.notes += (event.note,)
    tree.reset(state, node, stale=event.stale)


@_effect
def _passed_over(state: RunState, event: ev.PassedOver) -> None:
    node = state.nodes[event.task]
    tree.move(state, node, Status.SKIPPED)
    node.passed_over = event.why


@_effect
def _repeated(state: RunState, event: ev.Repeated) -> None:
    tree.repeat(state, state.nodes[event.task])


@_effect
def _asked(state: RunState, event: ev.Asked) -> None:
    node = state.nodes[event.task]
    tree.move(state, node, Status.WAITING)
    node.request = event
    node.waits += ((state.now, None),)
    state.requests[event.request] = node
    state.requests_made += 1


@_effect
def _decided(state: RunState, event: ev.Decided) -> None:
    node = state.requests.pop(event.request)
    assert node.request
    node.decision = event
    accepted = event.verdict is not Verdict.REJECT
    if node.request.need is Need.GO_AHEAD and accepted:
        node.ask_first, node.held = "", False
    if node.request.topic is Topic.SKILL:
        node.skill_answer = (event.text or node.request.draft) if accepted else ""
    state.touched.append(node)


@_effect
def _told(state: RunState, event: ev.MessageSent) -> None:
    node = state.nodes[event.task]
    node.notes += (event.text,)
    state.touched.append(node)


@_effect
def _stepped(
    state: RunState, event: ev.ModelChosen | ev.Prompted | ev.CallStarted | ev.CallFinished
) -> None:
    attempt = state.attempts[event.attempt]
    attempt.steps.append(event)
    state.touched.append(attempt.node)


@_effect
def _paid_for(state: RunState, event: ev.Replied | ev.Spent) -> None:
    attempt = state.attempts[event.attempt]
    if isinstance(event, ev.Replied):
        attempt.steps.append(event)
    state.touched.append(attempt.node)
    attempt.node.spend = attempt.node.spend or Spend()
    by_agent = state.spend_by_agent.setdefault(attempt.agent or COORDINATOR, Spend())
    for spend in (state.spend, attempt.node.spend, by_agent):
        spend.add(event)


@_effect
def _waited(state: RunState, event: ev.Waited) -> None:
    state.attempts[event.attempt].waited += event.seconds


@_effect
def _remembered(state: RunState, event: ev.Remembered) -> None:
    attempt = state.attempts[event.attempt]
    entry = Entry(event.key, event.value, attempt.agent, state.now, attempt.node)
    state.memory[f"key:{event.key}"] = entry  # Kept apart from the outputs, which go by task id.
    state.touched.append(attempt.node)


@_effect
def _landed(state: RunState, event: ev.Landed) -> None:
    state.changes.append(event)
    state.landings.append(event)
    if node := state.nodes.get(event.task):
        node.changes += (event,)
        state.touched.append(node)


@_effect
def _took_back(state: RunState, event: ev.ChangesUndone) -> None:
    ids = set(event.changes)
    if gone := [landed for landed in state.changes if landed.change in ids]:
        state.taken_back[event.change] = gone
        state.changes = [landed for landed in state.changes if landed.change not in ids]
    for node in filter(None, (state.nodes.get(landed.task) for landed in gone)):
        node.changes = tuple(landed for landed in node.changes if landed.change not in ids)
        state.touched.append(node)
    for reverse in event.changes:
        for landed in state.taken_back.pop(reverse, ()):
            _landed(state, landed)


@_effect
def _ended(
    state: RunState, event: ev.AttemptSucceeded | ev.AttemptFailed | ev.AttemptBlocked
) -> None:
    tree.end(state, event)


@_effect
def _interrupted(state: RunState, event: ev.AttemptInterrupted) -> None:
    node = tree.end(state, event)
    node.ask_first = event.ask or node.ask_first


@_effect
def _listed(state: RunState, event: ev.Listed) -> None:
    node = tree.end(state, event)
    node.family = Family(left_out=event.left_out, untaken=deque(event.items), at_once=event.at_once)
    state.filling.append(node)
    tree.take_items(state, node)


@_effect
def _items_taken(state: RunState, event: ev.ItemsTaken) -> None:
    tree.take_items(state, state.nodes[event.task])


@_effect
def _planned(state: RunState, event: ev.Planned) -> None:
    job = state.attempts[event.attempt].job
    node = tree.end(state, event)
    if event.edit.put or event.edit.drop:
        family = node.family = node.family or Family()
        family.logic, family.planned = event.logic, not event.degraded
        tree.edit(state, event.edit, Origin.PLANNED, keep_dropped=job is not Job.PLAN)
    state.drafting = False
