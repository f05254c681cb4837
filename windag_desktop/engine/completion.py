"""What goes with completing a task: a gate or a warning for doubt, and recalibration."""

from collections.abc import Iterator

from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import SETTLED, Job, Limit, Origin
from windag_desktop.engine.outputs import is_doubtful
from windag_desktop.engine.revisions import replaceable
from windag_desktop.engine.state import Node, RunState, Spend, is_gate, is_map
from windag_desktop.plan.model import Logic, OnLowConfidence, Task
from windag_desktop.plan.references import Ids, redirect
from windag_desktop.plan.task_types import TaskType

_ITEMS_TO_PRICE = 5
_LARGE_MAP = 20


def complete(
    state: RunState, node: Node, result: ev.Result, *, own: bool = False
) -> Iterator[ev.Event]:
    """`own` says that the result is the last attempt's, which the journal already has."""
    if is_doubtful(result):
        yield from _doubt(state, node, result)
    failures = (a.outcome.failure for a in node.round if isinstance(a.outcome, ev.AttemptFailed))
    notes = "\n".join(dict.fromkeys(filter(None, [*(f.replan for f in failures), result.replan])))
    if notes or state.plan.settings.recalibrate:
        yield from _recalibrate(state, node, notes)
    yield ev.Completed(node.id, None if own else result)
    if node.family and node.family.left_out:
        yield ev.Warned(_account_of_trial(state, node))
    if node.parent and is_map(node.parent) and not state.halt and _spent_on(node):
        yield from _price(state, node.parent)


def _account_of_trial(state: RunState, parent: Node) -> str:
    assert parent.family
    count = len(parent.children) + len(parent.family.untaken) + parent.family.left_out
    said = f'"{parent.title}" was tried on {len(parent.children):,} of its {count:,} items.'
    if whole := _projected(state, parent, count):
        said += f" Going by those, all of them come to about {_amount(whole, whole.cost)}."
    return said + " Reuse this run to pay only for the rest."


def _amount(spend: Spend, dollars: float | None) -> str:
    return f"${dollars:,.2f}" if dollars else f"{spend.tokens:,} tokens"


def _projected(state: RunState, parent: Node, count: int) -> Spend | None:
    """What the run will have spent once a map has done that many items, going by those it has."""
    spends = [(item, spend) for item in parent.children if (spend := _spent_on(item))]
    if not (paid := [spend for item, spend in spends if item.result]):
        return None
    left = count - sum(item.status in SETTLED for item in parent.children)
    share, whole = left / len(paid), Spend.of(state.spend, ())
    begun = [spend for item, spend in spends if item.status not in SETTLED]
    for spend, times in (*((each, share) for each in paid), *((each, -1) for each in begun)):
        whole.input_tokens += round(spend.tokens * times)
        whole.unpriced_tokens += round(spend.unpriced_tokens * times)
        whole.priced += spend.priced * times
    return whole


def _spent_on(item: Node) -> Spend | None:
    spends = [n.spend for n in (item, *item.descendants(replaced=True)) if n.spend]
    if not spends:
        return None
    return Spend(
        input_tokens=sum(spend.tokens for spend in spends),
        priced=sum(spend.priced for spend in spends),
        unpriced_tokens=sum(spend.unpriced_tokens for spend in spends),
    )


def _price(state: RunState, parent: Node) -> Iterator[ev.Event]:
    """Pause once, early, if a large map's first items say that the whole will pass the budget."""
    assert parent.family
    items, left = parent.children, parent.family.unsettled
    count = len(items) + len(parent.family.untaken)
    if count < _LARGE_MAP or len(items) - left >= _LARGE_MAP:
        return
    if sum(bool(item.result and _spent_on(item)) for item in items) != _ITEMS_TO_PRICE:
        return
    whole = _projected(state, parent, count)
    if whole and (reached := whole.passes(state.budget)):
        total = _amount(whole, whole.priced if reached.limit is Limit.COST else None)
        yield ev.Paused(
            f'Going by its first items, "{parent.title}" will take the run to about {total}, past '
            f"its budget of {reached}. Raise that, or resume to go as far as it allows.",
            limit=reached.limit,
        )


def _doubt(state: RunState, node: Node, result: ev.Result) -> Iterator[ev.Event]:
    parent, policy = node.parent, state.plan.settings.on_low_confidence
    assert parent and parent.family
    if policy is OnLowConfidence.WARN or (policy is OnLowConfidence.AUTO and not state.attended):
        if not node.family:
            warning = f'"{node.full_title}" has LOW confidence, and nobody has reviewed it.'
            yield ev.Warned(f"{warning} {result.doubt}".strip())
        return
    # Items and alternatives cannot have a gate beside them; their parent takes on the doubt.
    if is_map(parent) or parent.family.logic is not Logic.AND:
        return
    if node.dependents and all(map(is_gate, node.dependents)):
        return
    gate = Task(
        id=Ids(state.nodes).make(f"review {node.id}"),
        title=f"Review: {node.title}",
        description=f'"{node.title}" has LOW confidence. {result.doubt}'.strip(),
        type=TaskType.GATE,
        depends_on=(node.id,),
    )
    rewired = (redirect(dependent.written, {node.id: [gate.id]}) for dependent in node.dependents)
    order = [child.id for child in parent.children]
    order.insert(node.index + 1, gate.id)
    yield ev.Edited(ev.Edit(parent.id, (gate, *rewired), order=tuple(order)), Origin.INSERTED)


def _recalibrate(state: RunState, node: Node, why: str) -> Iterator[ev.Event]:
    parent = node.parent
    assert parent and parent.family
    if not (parent.family.planned and parent.family.logic is Logic.AND and state.tasks_left > 0):
        return
    if not any(sibling.untouched for sibling in replaceable(parent)):
        return
    why = f'"{node.title}" reports: {why}' if why else f'"{node.title}" has finished.'
    if parent.queued is None:
        yield ev.Queued(parent.id, Job.RECALIBRATE, why)
    else:  # One revision answers everything that came up before it started.
        waiting = parent.queued
        yield ev.Queued(parent.id, waiting.job, f"{waiting.why}\n{why}", waiting.about)
