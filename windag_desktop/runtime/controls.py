"""A person's words, checked and turned into the events that steer a run."""

from collections.abc import Callable, Sequence

from windag_desktop.engine import events as ev
from windag_desktop.engine import live_edits, steering
from windag_desktop.engine.drafts import unfinished
from windag_desktop.engine.enums import Action, Cause, Need, Status, Verdict
from windag_desktop.engine.state import Node, RunState, is_gate
from windag_desktop.engine.tree import is_news
from windag_desktop.errors import Refusal
from windag_desktop.plan.model import Plan, Task, TaskType
from windag_desktop.runtime.preparation import find_task

Said = tuple[str, Verdict, str | None]
"""A task's id or title, the verdict, and any note or answer."""


def find_node(state: RunState, reference: str) -> Node:
    """The task with this id or title. Of namesakes, one that waits for a person is meant."""
    tasks = [node.task for node in state.root.descendants()]
    waiting = [node.task for node in state.requests.values()]
    try:
        return state.nodes[find_task(waiting, reference).id]
    except Refusal:
        return state.nodes[find_task(tasks, reference).id]


def decision(
    node: Node, verdict: Verdict, text: str | None = None, tasks: Sequence[str] = ()
) -> ev.Decided:
    """The event for a person's verdict. It names the open request, and so answers no later one."""
    request = node.request
    if request is None or node.decision:
        raise Refusal(f'"{node.title}" is {node.status}, and is not waiting for a person.')
    _check(node, request.need, verdict, text)
    return ev.Decided(request.request, verdict, text, tuple(tasks))


def _check(node: Node, need: Need, verdict: Verdict, text: str | None) -> None:
    if verdict is Verdict.SEND_BACK:
        if need is not Need.REVIEW or not steering.authors(node):
            raise Refusal(f'"{node.title}" has no work before it to send back.')
        if not (text and text.strip()):
            raise Refusal("Say what should change, so that the work can be done differently.")
    if verdict is Verdict.ANSWER and need is not Need.ANSWER:
        raise Refusal(f'"{node.title}" has asked no question. Approve it or reject it.')


def decider(state: RunState, said: Sequence[Said]) -> Callable[[], list[ev.Decided]] | None:
    """Checks decisions that are given before resuming, and makes them once the gates are open."""
    named = [(find_node(state, task), verdict, text) for task, verdict, text in said]
    if len({node for node, _, _ in named}) < len(named):
        raise Refusal("One task is given two decisions. Give it one.")
    for node, verdict, text in named:
        if node.request or not _may_wait_again(node):
            decision(node, verdict, text)
        else:  # Once the run is going again, it is too late to refuse.
            need = Need.REVIEW if is_gate(node) else Need.ANSWER
            _check(node, Need.GO_AHEAD if node.ask_first or node.held else need, verdict, text)
    if not named:
        return None
    return lambda: [decision(node, verdict, text) for node, verdict, text in named if node.request]


def _may_wait_again(node: Node) -> bool:
    """Whether a task will ask again on resuming: it was rejected, stopped or cut short."""
    if node.failure:
        return node.failure.cause is Cause.REJECTED and not node.family
    stopped = node.status in (Status.CANCELLED, Status.RUNNING) and not node.unmet_dependencies
    return stopped and bool(is_gate(node) or node.last or node.ask_first or node.held)


def edit(state: RunState, before: Plan, after: Plan) -> list[ev.Event]:
    """A change to the graph of a run, and a retry of what it mends. Swap the plans to undo it."""
    events: list[ev.Event] = []
    for change in live_edits.edits(state, before, after):
        events.append(ev.Edited(change, held=tuple(unfinished(state, change))))
        kept = (task for task in change.put if task.id not in change.drop)
        events += (ev.Steered(t.id, Action.RETRY) for t in kept if _mends(t, state.nodes.get(t.id)))
    return events


def _mends(edited: Task, node: Node | None) -> bool:
    """Whether an edit should retry a failed task. What a person rejected or cancelled stays so."""
    if not (node and node.failure) or node.failure.cause in (Cause.REJECTED, Cause.CANCELLED):
        return False
    return is_news(edited.replace(title=node.written.title, breakpoint=node.task.breakpoint), node)


def split(state: RunState, node: Node) -> ev.Edited:
    """Have a task that has not run planned as smaller ones, once its inputs are there."""
    if not (node.parent and node.untouched and node.task.needs_agent and node.task.over is None):
        raise Refusal(f'"{node.title}" cannot be split: only a task that has not run can.')
    if node.depth >= state.plan.settings.max_depth:
        raise Refusal(f'"{node.title}" is at the greatest depth that the settings allow.')
    return ev.Edited(ev.Edit(node.parent.id, (node.written.replace(type=TaskType.PHASE),)))
