"""What comes next for a task that has children. The goal is the topmost of these."""

from collections.abc import Iterator
from dataclasses import replace

from windag_desktop.engine import branching, outputs
from windag_desktop.engine import events as ev
from windag_desktop.engine.completion import complete
from windag_desktop.engine.enums import BROKEN, REVISIONS, SETTLED, Cause, Job, Need, Origin, Status
from windag_desktop.engine.rows import was_turned_down
from windag_desktop.engine.state import Attempt, Family, Node, RunState, is_map
from windag_desktop.errors import Refusal
from windag_desktop.plan.conditions import Repeat
from windag_desktop.plan.model import Logic

Events = Iterator[ev.Event]

_FAILURES_NAMED = 5


def lead(state: RunState, node: Node) -> Events:
    family, last = node.family, node.last
    assert family
    if family.untaken:
        return
    if state.drafting:
        if last and isinstance(last.outcome, ev.AttemptFailed):
            yield ev.Failed(node.id, last.outcome.failure)
        else:
            yield ev.Queued(node.id, Job.PLAN)
    elif family.logic is Logic.OR:
        yield from _try_in_turn(state, node, family)
    elif family.logic is Logic.CHOOSE:
        yield from _choose(state, node, family)
    elif not family.unsettled and is_map(node):
        # A person who turns one row down has decided about that row, and not about the table.
        yield from _settle(
            state, node, _failure([n for n in node.children if not was_turned_down(n)])
        )
    elif not family.unsettled:
        failure = _failure(node.children)
        if node.task.repeat and not failure:
            yield from _go_round(state, node, node.task.repeat)
        else:
            yield from _settle(state, node, failure)


def _go_round(state: RunState, node: Node, repeat: Repeat) -> Events:
    assert node.family
    try:
        unmet = [c for c in repeat.until if not branching.holds(state, node, c)]
    except Refusal as refusal:
        yield ev.Failed(node.id, ev.Failure(str(refusal), output=outputs.gathered(node).output))
        return
    if not unmet:
        yield from _settle(state, node, None)
    elif node.family.repeats + 1 < repeat.max:
        yield ev.Repeated(node.id)
    else:
        rounds = f"{repeat.max} {'round' if repeat.max == 1 else 'rounds'}"
        error = f"After {rounds}, it is still not true that {branching.describe(state, unmet[0])}."
        yield ev.Failed(node.id, ev.Failure(error, output=outputs.gathered(node).output))


def _try_in_turn(state: RunState, node: Node, family: Family) -> Events:
    tried = family.chosen
    if tried and tried.status in BROKEN and changes_under(tried):
        order = ev.Queued(node.id, Job.TAKE_BACK, about=tried.id)
        if not (node.last and node.last.order == order):
            yield order
            return
    hopeful = (
        c for c in family.children if c.status is Status.COMPLETED or c.status not in SETTLED
    )
    turn = next(hopeful, None)
    if turn is None:
        yield from _settle(state, node, _failure(family.children))
    elif turn is not tried:
        yield ev.AlternativeChosen(node.id, turn.id)
    elif turn.status is Status.COMPLETED:
        yield from _settle(state, node, None)


def _choose(state: RunState, node: Node, family: Family) -> Events:
    if family.chosen:
        for child in family.children:
            if child is not family.chosen and child.status not in SETTLED:
                yield ev.StatusChanged(child.id, Status.SKIPPED)
        if family.chosen.status in SETTLED:
            yield from _settle(state, node, _failure([family.chosen]))
        return
    offered = [child.id for child in family.children if child.status not in SETTLED]
    match node.last and node.last.outcome:
        case ev.AttemptFailed(failure=failure):
            yield ev.Failed(node.id, failure)
        case ev.AttemptSucceeded(result=ev.Result(output=choice)) if choice in offered:
            yield ev.AlternativeChosen(node.id, choice)
        case _ if offered:
            yield ev.Queued(node.id, Job.CHOOSE)
        case _:
            yield from _settle(state, node, _failure(family.children))


def _settle(state: RunState, node: Node, failure: ev.Failure | None) -> Events:
    """Complete, repair or fail a parent whose children can do no more."""
    result, last = outputs.gathered(node), node.last
    if failure is None and _has_last_step(node):
        match last.outcome if last and last.job is Job.CHECK else None:
            case ev.AttemptSucceeded(result=checked):
                passed = result.checked or checked.checked
                result = replace(result, output=checked.output, checked=passed)
            case ev.AttemptFailed(failure=failure):
                pass
            case ev.AttemptBlocked(question=question, topic=topic, draft=draft):
                yield ev.Asked(node.id, state.requests_made, Need.ANSWER, question, topic, draft)
                return
            case _:
                yield ev.Queued(node.id, Job.CHECK)
                return
    if failure and _may_repair(state, node, failure):
        yield ev.Queued(node.id, Job.REPAIR, failure.error)
    elif node.parent is None:
        yield from _finish(state, node, result, failure)
    elif failure:
        yield ev.Failed(node.id, replace(failure, output=result.output))
    else:
        yield from complete(state, node, result)


def _finish(state: RunState, root: Node, result: ev.Result, failure: ev.Failure | None) -> Events:
    if state.plan.settings.synthesize and state.counts[Status.COMPLETED] and not is_one_task(root):
        match root.last.outcome if root.last and root.last.job is Job.SYNTHESIZE else None:
            case ev.AttemptSucceeded(result=result):
                pass
            case ev.AttemptFailed(failure=own):
                lost = replace(own, error=f"The final answer could not be written: {own.error}")
                failure = failure or lost
            case _:
                yield ev.Queued(root.id, Job.SYNTHESIZE)
                return
    if failure:
        yield ev.Failed(root.id, replace(failure, output=result.output))
    else:
        yield ev.Completed(root.id, result)


def is_one_task(root: Node) -> bool:
    """Whether the planner gave the whole goal to one agent, whose answer is then the final one."""
    assert root.family
    tasks = [n for n in root.family.replaced + root.children if n.origin is not Origin.INSERTED]
    only = tasks[0]
    was_split = bool(only.family and only.family.planned)
    is_work = only.origin is Origin.PLANNED and only.task.facts.starts_with_an_agent
    return len(tasks) == 1 and is_work and not was_split


def _failure(children: list[Node]) -> ev.Failure | None:
    """One failure that stands for the children's. The least recoverable cause wins."""
    failures = [(child, child.failure) for child in children if child.status in BROKEN]
    if not failures:
        return None
    named: dict[str, list[str]] = {}
    for child, failure in failures:
        if failure:
            named.setdefault(failure.error, []).append(f'"{child.title}"')
    lines = [f"{_some(titles, ', ')}: {error}" for error, titles in named.items()]
    causes = [failure.cause for _, failure in failures if failure] or [Cause.CANCELLED]
    cause = max(causes, key=list(Cause).index)
    notes = "\n".join(failure.replan for _, failure in failures if failure and failure.replan)
    return ev.Failure(_some(lines, "\n") or "Its tasks were cancelled.", cause, replan=notes)


def _some(parts: list[str], separator: str) -> str:
    more = len(parts) - _FAILURES_NAMED
    return separator.join(parts[:_FAILURES_NAMED] + ([f"and {more} more"] if more > 0 else []))


def _has_last_step(node: Node) -> bool:
    """Whether what its children made is still to be saved, or held to its own evidence."""
    task = node.task
    wanted = task.check or task.produces or task.verify or task.output_schema is not None
    # A map's items each meet it, and only their table is saved.
    return bool(task.save_as or (wanted and not is_map(node))) and not outputs.is_partial(node)


def _may_repair(state: RunState, node: Node, failure: ev.Failure) -> bool:
    assert node.family
    return (
        node.family.planned
        and failure.cause is Cause.TASK
        and state.tasks_left > 0
        and not any(attempt.job is Job.REPAIR for attempt in node.round)
    )


def changes_under(node: Node) -> list[ev.Landed]:
    return [change for n in (node, *node.descendants(replaced=True)) for change in n.changes]


def is_being_revised(parent: Node) -> bool:
    order = parent.intent
    return order is not None and order.job in REVISIONS


def may_unblock(state: RunState, node: Node) -> bool:
    """Whether the planner still has its one chance to supply what this task lacks."""
    parent = node.parent
    assert parent and parent.family
    return (
        node.origin is Origin.PLANNED
        and parent.family.planned
        and parent.family.logic is Logic.AND
        and state.tasks_left > 0
        and not any(
            attempt.order.about == node.id or node.id in _put_by(attempt)
            for attempt in _unblockings(parent)
        )
    )


def was_unblocked(node: Node, blocked: Attempt) -> bool:
    """Whether the planner has rewritten the task since that attempt."""
    assert node.parent
    return any(a.id > blocked.id and node.id in _put_by(a) for a in _unblockings(node.parent))


def _unblockings(parent: Node) -> list[Attempt]:
    over = (ev.Planned, ev.AttemptFailed)
    return [a for a in parent.attempts if a.job is Job.UNBLOCK and isinstance(a.outcome, over)]


def _put_by(attempt: Attempt) -> set[str]:
    outcome = attempt.outcome
    return {task.id for task in outcome.edit.put} if isinstance(outcome, ev.Planned) else set()
