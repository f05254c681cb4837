"""Keeps a run's nodes linked, and their counters true, as tasks come, go and change status."""

from collections.abc import Iterable, Mapping, Sequence

from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import BROKEN, DONE, SETTLED, Origin, Status
from windag_desktop.engine.state import Family, Node, RunState
from windag_desktop.plan.graph import wave_numbers
from windag_desktop.plan.inputs import ITEM, fill, fill_task
from windag_desktop.plan.model import Task
from windag_desktop.plan.task_types import TaskType

_ITEM_TITLE_LENGTH = 120
_BREAKPOINT = "Stopped at a breakpoint. Run this task?"
_AHEAD_OF_A_GATE = "The planner has added this ahead of a gate that is still to be passed. Run it?"


def move(state: RunState, node: Node, status: Status) -> None:
    old, node.status = node.status, status
    state.touched.append(node)
    if node.request:
        state.requests.pop(node.request.request, None)
        node.request = node.decision = None
        node.waits = (*node.waits[:-1], (node.waits[-1][0], state.now))
    if status is not Status.READY and status is not Status.RUNNING:
        node.queued = None
    if node.family:
        state.touched += node.family.children
    parent = node.parent
    if not parent or not parent.family or node.replaced:
        return
    state.counts[old] -= 1
    state.counts[status] += 1
    met = (status in DONE) - (old in DONE)
    broke = (status in BROKEN) - (old in BROKEN)
    if not (met or broke):
        return
    for dependent in node.dependents:
        dependent.unmet_dependencies -= met
        dependent.broken_dependencies += broke
        if broke or met < 0 or not dependent.unmet_dependencies:
            state.touched.append(dependent)
    family = parent.family
    family.unsettled -= met + broke
    family.unsettled_by_wave[node.wave] -= met + broke
    if not family.unsettled or node is family.chosen:
        state.touched.append(parent)
    if state.plan.settings.strict_waves and not family.unsettled_by_wave[node.wave]:
        for wave in family.waves[node.wave + 1 : node.wave + 2]:
            state.touched += wave


def edit(state: RunState, change: ev.Edit, origin: Origin, *, keep_dropped: bool = False) -> None:
    parent = state.nodes[change.parent]
    family = parent.family = parent.family or Family()
    for node in map(state.nodes.__getitem__, change.drop):
        (_retire if keep_dropped else _forget)(state, node)
    dropped = set(change.drop)
    family.children = [child for child in family.children if child.id not in dropped]
    for task in change.put:
        if known := state.nodes.get(task.id):
            reworded = origin is Origin.PLANNED and is_news(task, known)
            _rewrite(known, task)
            if reworded and task.breakpoint:  # A go-ahead was for the words that it had then.
                known.ask_first = question_before(known)
            if origin is Origin.DRAWN:
                known.origin = origin  # What a person has edited is no longer the planner's.
        else:
            _add(state, parent, task, origin)
    if change.order:
        family.children = [state.nodes[task_id] for task_id in change.order]
    _link(state, parent)


def is_news(task: Task, known: Node | None) -> bool:
    """Whether a task is new, or differs from the known one in more than its dependencies."""
    return known is None or task.replace(depends_on=known.written.depends_on) != known.written


def question_before(node: Node) -> str:
    """What to ask before a task starts, if it has a breakpoint. The planner's guard a gate."""
    if not node.task.breakpoint:
        return ""
    if node.origin is Origin.PLANNED:
        return f"{_AHEAD_OF_A_GATE}\n{node.task.command or node.task.brief}"
    return _BREAKPOINT


def add_items(state: RunState, parent: Node, items: Sequence[str]) -> None:
    """Give a map one child for each item: the map's own task, with `{{item}}` known."""
    parent.family = Family()
    template = parent.written.replace(
        type=TaskType.COMMAND if parent.task.command else TaskType.ATOMIC,
        over=None,
        save_as=None,
        columns=(),
        depends_on=(),
        breakpoint=False,
        singleton=bool(parent.task.singleton),
    )
    for number, item in enumerate(items, 1):
        values = {**parent.values, ITEM: item}
        task = template.replace(id=f"{parent.id}#{number}")
        node = _add(state, parent, task, Origin.ITEM, values)
        label = " ".join(item[:_ITEM_TITLE_LENGTH].split())
        title = fill(template.title, {**values, ITEM: label})
        title = f"{title}: {label}" if title == parent.title else title
        node.task = node.task.replace(title=title, description=node.task.brief)
        node.agent, node.notes = parent.agent, parent.notes
    _link(state, parent)


def clear(state: RunState, parent: Node) -> None:
    """Forget the children that a task gained as it ran."""
    for child in (parent.family.replaced + parent.children) if parent.family else ():
        _forget(state, child)
    parent.family = None
    state.shape += 1


def end(state: RunState, outcome: ev.Outcome) -> Node:
    attempt = state.active.pop(outcome.attempt)
    state.busy[attempt.agent] -= 1
    attempt.outcome, attempt.ended_at = outcome, state.now
    attempt.changes_after = len(state.landings)
    node = attempt.node
    node.active = None
    state.touched += node, *node.children
    if isinstance(outcome, ev.AttemptInterrupted):
        state.interrupted.append(attempt)
    return node


def _add(
    state: RunState,
    parent: Node,
    task: Task,
    origin: Origin,
    values: Mapping[str, str] | None = None,
) -> Node:
    assert parent.family
    if values is None:
        # Only an author's text is filled in; a model's braces stay as they are.
        values = state.root.values if origin is Origin.DRAWN else {}
    depth = parent.depth + (parent.family.planned and parent.parent is not None)
    node = Node(task, task, task.id, values, parent, origin, parent.level + 1, depth)
    _rewrite(node, task)
    node.ask_first = question_before(node)
    parent.family.children.append(node)
    state.nodes[node.id] = node
    state.counts[node.status] += 1
    state.planned_tasks += origin is Origin.PLANNED
    if task.tasks:
        node.family = Family(task.logic)
        for child in task.tasks:
            _add(state, node, child, origin)
        _link(state, node)
    return node


def _rewrite(node: Node, task: Task) -> None:
    if task.breakpoint != node.written.breakpoint:
        node.ask_first = _BREAKPOINT if task.breakpoint else ""
    if task.assignee != node.written.assignee:
        node.agent = None
    if task.type is TaskType.GROUP and node.family:
        node.family.logic = task.logic
    node.written, node.task = task, fill_task(task, node.values)
    if node.status is Status.READY and node.last is None:
        node.queued = None  # The job may no longer be the right one.


def _retire(state: RunState, node: Node) -> None:
    """Take a node out of the graph, and keep it for the record."""
    assert node.parent and node.parent.family
    node.parent.family.replaced.append(node)
    for gone in _take_out(state, node):
        if gone.status not in (Status.FAILED, Status.COMPLETED):
            move(state, gone, Status.SKIPPED)


def _forget(state: RunState, node: Node) -> None:
    for gone in _take_out(state, node):
        move(state, gone, Status.SKIPPED)
        del state.nodes[gone.id]
        state.memory.pop(gone.id, None)
        state.planned_tasks -= state.drafting and gone.origin is Origin.PLANNED


def _take_out(state: RunState, node: Node) -> Iterable[Node]:
    nodes = [node, *node.descendants(replaced=True)]
    for gone in nodes:
        if gone.active:
            end(state, ev.AttemptInterrupted(gone.active.id))
        state.counts[gone.status] -= not gone.replaced
        gone.replaced = True
    return nodes


def _link(state: RunState, parent: Node) -> None:
    family = parent.family
    assert family
    children = family.children
    numbers = wave_numbers([child.written for child in children])
    family.waves = [[] for _ in range(max(numbers.values(), default=-1) + 1)]
    for index, child in enumerate(children):
        child.index, child.wave, child.dependents = index, numbers[child.id], []
        family.waves[child.wave].append(child)
    family.unsettled_by_wave = [0] * len(family.waves)
    for child in children:
        child.dependencies = [state.nodes[dependency] for dependency in child.written.depends_on]
        child.unmet_dependencies = child.broken_dependencies = 0
        for dependency in child.dependencies:
            dependency.dependents.append(child)
            child.unmet_dependencies += dependency.status not in DONE
            child.broken_dependencies += dependency.status in BROKEN
        family.unsettled_by_wave[child.wave] += child.status not in SETTLED
    family.unsettled = sum(family.unsettled_by_wave)
    family.unassigned = True
    if family.chosen and family.chosen.replaced:
        family.chosen = None
    state.shape += 1
    state.touched += parent, *children
