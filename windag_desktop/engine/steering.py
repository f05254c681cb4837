"""What follows when a person stops, resumes, sends back, corrects, cancels, retries or skips."""

from collections.abc import Collection, Iterable, Iterator

from windag_desktop.engine import events as ev
from windag_desktop.engine import outputs
from windag_desktop.engine.enums import DONE, SETTLED, Action, Cause, Job, Origin, Status
from windag_desktop.engine.state import Attempt, Node, RunState, is_gate
from windag_desktop.engine.tree import question_before
from windag_desktop.plan.model import Logic
from windag_desktop.plan.task_types import TaskType

Events = Iterator[ev.Event]


def follow(state: RunState, event: ev.Event) -> Events:
    match event:
        case ev.RunStarted(skip=skip):
            yield from (ev.StatusChanged(task, Status.SKIPPED) for task in skip)
        case ev.Stopped() if state.root.status not in SETTLED:
            yield from map(cut_short, list(state.active.values()))
            yield ev.StatusChanged(ev.ROOT, Status.CANCELLED)
        case ev.Paused(after_crash=True):
            for attempt in list(state.active.values()):
                yield cut_short(attempt)
        case ev.RunResumed():
            yield from _revive(state, state.root, event.retry_failed, event.reopen_rejected)
            for node in filter(None, map(state.nodes.get, event.stale)):
                if node.result:
                    yield from _reopen_after(node)
                    yield from _start_over(node)
        case ev.Steered(task=task, action=action):
            yield from _steer(state, state.nodes[task], action)
        case ev.Edited(edit=edit, origin=Origin.DRAWN) if edit.put:
            edited = [state.nodes[task.id] for task in edit.put]
            yield from _reopen_after(edited[0])
            for node in edited:
                if node.last and not node.failure:  # Its old wording must not be carried on.
                    yield ev.Reset(node.id, ask=node.ask_first)
        case ev.Corrected(task=task, output=output):
            node = state.nodes[task]
            yield from abandon(node)
            yield from _reopen_after(node)
            yield ev.Completed(task, ev.Result(output, checked=True))


def abandon(node: Node) -> Events:
    if node.active:
        yield ev.AttemptInterrupted(node.active.id)


def cut_short(attempt: Attempt) -> ev.AttemptInterrupted:
    """The event that interrupts an attempt. If a call is unfinished, resuming asks first."""
    returned = {step.call for step in attempt.steps if isinstance(step, ev.CallFinished)}
    for step in attempt.steps:
        if isinstance(step, ev.CallStarted) and step.call not in returned:
            ask = f"This was started, and how it ended is unknown: {step.what}\nRun it again?"
            return ev.AttemptInterrupted(attempt.id, ask)
    return ev.AttemptInterrupted(attempt.id)


def _revive(
    state: RunState, node: Node, retry_failed: bool = True, reopen_rejected: bool = True
) -> Events:
    """Give what was cancelled, and what failed, another go. Finished work stays."""
    if node.status in DONE:
        return
    rejected = bool(node.failure and node.failure.cause is Cause.REJECTED and not node.family)
    recovering = node.failure is None and _is_recovering(node)
    if node.failure:
        if not (reopen_rejected if rejected else retry_failed):
            return
        yield ev.Reset(node.id, ask=node.ask_first)
        for author in authors(node) if is_gate(node) else ():
            yield from redo_taken_back(state, author)
    elif node.status is Status.CANCELLED:
        yield ev.StatusChanged(node.id, Status.PENDING)
    for child in node.children:
        if not (recovering and child.failure):
            yield from _revive(state, child, retry_failed, reopen_rejected)


def _is_recovering(parent: Node) -> bool:
    """Whether it is already making good its children's failures in some other way."""
    if parent.family and parent.family.logic is Logic.OR:
        return True
    return bool(parent.intent and parent.intent.job is Job.REPAIR)


def _steer(state: RunState, node: Node, action: Action) -> Events:
    if action is Action.CANCEL:
        if node.status not in SETTLED:
            yield from abandon(node)
            yield ev.Failed(node.id, ev.Failure("Cancelled by a person.", Cause.CANCELLED))
    elif action is Action.SKIP:
        if node.status not in DONE:
            yield from abandon(node)
            yield from _reopen_after(node)
            yield ev.StatusChanged(node.id, Status.SKIPPED)
    elif node.failure or node.status is Status.CANCELLED:
        yield from _reopen_after(node)
        yield from _revive(state, node)
    elif not node.untouched:
        yield from _reopen_after(node)
        yield from _start_over(node, asked_for=True)


def send_back(gate: Node, decision: ev.Decided) -> Events:
    chosen = [node for node in authors(gate) if not decision.tasks or node.id in decision.tasks]
    stale = dict.fromkeys(later for node in chosen for later in node.downstream())
    note = f"A reviewer sent your work back with this note:\n{decision.text}"
    for node in chosen:
        if node.task.type is TaskType.MAP and node not in stale:
            yield ev.Reset(node.id, note)  # Its list stands, so each item revises its own work.
            for item in node.children:
                yield from _start_over(item, note, asked_for=True)
        else:
            yield from _start_over(node, note, asked_for=True)
        stale.pop(node, None)
    yield from _make_stale(stale)
    if gate.decision:  # Nothing fed it, so it simply opens again.
        yield ev.Reset(gate.id)


def authors(gate: Node) -> list[Node]:
    """The tasks whose work a gate shows, looking through any gates before it."""
    shown = outputs.reviewed(gate)
    return list(dict.fromkeys(a for n in shown for a in (authors(n) if is_gate(n) else [n])))


def redo_taken_back(state: RunState, work: Node) -> Events:
    """Reset the tasks under `work` whose file changes were undone."""
    undone = {landed.task for gone in state.taken_back.values() for landed in gone}
    for node in [work, *work.descendants()]:
        lost = node.result and node.id in undone and not (node.changes or node.replaced)
        if lost and not any(above.failure for above in node.lineage()):
            yield from _reopen_after(node)
            yield from _start_over(node)


def without_their_files(state: RunState, missing: Collection[str]) -> list[Node]:
    """The completed tasks whose changes were undone, or whose files are among the `missing`."""
    standing = {landed.change for landed in state.changes}
    found: dict[Node, None] = {}
    for place, landed in enumerate(state.landings):
        if landed.change in standing and not any(path in missing for path in landed.files):
            continue
        node = state.nodes.get(landed.task)
        if node and node.result and node.round and place >= node.round[0].changes_before:
            found[node] = None
    return [node for node in found if not any(map(_was_given_up, node.lineage()))]


def _was_given_up(node: Node) -> bool:
    """Whether a task is a failed alternative, or was replaced or rejected."""
    family = node.parent and node.parent.family
    if family and family.logic is Logic.OR and node.failure:
        return True
    gates = (later for later in node.downstream() if is_gate(later))
    return node.replaced or any(gate.failure for gate in gates)


def _reopen_after(node: Node) -> Events:
    """Reset whatever was built on a task whose result is about to change, at every level."""
    for ancestor in node.lineage():
        if ancestor.status in DONE:
            yield from _make_stale(ancestor.downstream())
        parent = ancestor.parent
        if parent is None:
            return
        has_looked_back = parent.last and parent.last.job in (Job.CHECK, Job.SYNTHESIZE)
        if parent.status not in (*DONE, Status.FAILED, Status.CANCELLED) and not has_looked_back:
            return
        was_done = parent.status in DONE
        yield from abandon(parent)
        yield ev.Reset(parent.id)
        if was_done:
            yield from _make_stale(parent.downstream())


def _make_stale(nodes: Iterable[Node]) -> Events:
    for node in dict.fromkeys(nodes):
        if not (node.untouched or node.replaced):
            yield from _start_over(node)


def _start_over(node: Node, note: str = "", *, asked_for: bool = False) -> Events:
    yield from abandon(node)
    ask = question_before(node)
    if node.task.call and node.attempts and not asked_for:
        ask = f"What it was given has changed. Run it again?\n{node.task.call}"
    told = note
    if note and node.task.type is not TaskType.MAP and (output := outputs.output(node)):
        told = f"Your earlier output:\n{output}\n\n{note}"
    yield ev.Reset(node.id, told, stale=True, ask=ask)
    if node.task.type is TaskType.GROUP:
        for child in node.children:
            yield from _start_over(child, note, asked_for=asked_for)
