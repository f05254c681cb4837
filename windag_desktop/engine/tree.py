"""Keeps a run's nodes linked, and their counters true, as tasks come, go and change status."""

from collections.abc import Iterable, Mapping

from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import BROKEN, DONE, SETTLED, Origin, Status
from windag_desktop.engine.state import Family, Node, RunState
from windag_desktop.plan.conditions import as_text, parsed
from windag_desktop.plan.graph import wave_numbers
from windag_desktop.plan.inputs import (
    ITEM,
    PLACEHOLDER,
    fields_of_items,
    fill,
    fill_task,
    values_for_item,
    values_inside,
)
from windag_desktop.plan.model import Task
from windag_desktop.plan.references import prefixed
from windag_desktop.plan.task_types import Doer, TaskType

_ITEM_TITLE_LENGTH = 120
_ITEM_TYPES = {
    Doer.AGENT: TaskType.ATOMIC,
    Doer.COMMAND: TaskType.COMMAND,
    Doer.TOOL: TaskType.TOOL,
    Doer.CHILDREN: TaskType.GROUP,
}
_BREAKPOINT = "Stopped at a breakpoint. Run this task?"
_AHEAD_OF_A_GATE = "The planner has added this ahead of a gate that is still to be passed. Run it?"


def move(state: RunState, node: Node, status: Status) -> None:
    old, node.status, node.passed_over = node.status, status, ""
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
        return f"{_AHEAD_OF_A_GATE}\n{node.task.call or node.task.brief}"
    return _BREAKPOINT


def take_items(state: RunState, parent: Node) -> None:
    """Give a map a child for each of its next items: its own task or steps, with the item known."""
    family, written = parent.family, parent.written
    assert family
    first, count = (
        len(family.children),
        min(family.at_once or len(family.untaken), len(family.untaken)),
    )
    template = written.replace(
        type=_ITEM_TYPES[written.doer],
        over=None,
        save_as=None,
        columns=(),
        depends_on=(),
        when=tuple(condition for condition in written.when if condition.item),
        breakpoint=False,
        singleton=bool(written.singleton),
    )
    fields = fields_of_items(written)
    is_named = any(name == ITEM or name in fields for name in PLACEHOLDER.findall(written.title))
    for index in range(first, first + count):
        item = family.untaken.popleft()
        values = values_for_item(parent.values, item, fields)
        own = f"{parent.id}#{index + 1}"
        steps = prefixed(written.tasks, f"{own}.") if written.tasks else ()
        node = _add(state, parent, template.replace(id=own, tasks=steps), Origin.ITEM, values)
        if is_named:
            title = fill(written.title, {name: _short(text) for name, text in values.items()})
        else:
            title = f"{parent.title}: {_label(item)}"
        node.task = node.task.replace(title=title, description=node.task.brief)
        for each in (node, *node.descendants()):
            each.notes = parent.notes
        node.agent, node.index = parent.agent, index
    # Items depend on nothing, so they are one wave, and those before need no second look.
    family.waves = family.waves or [family.children]
    family.unsettled += count
    family.unsettled_by_wave = [family.unsettled]
    family.unassigned = family.children[first:]
    if not family.untaken:
        state.filling.remove(parent)
    state.shape += 1
    state.touched += parent, *family.unassigned


def _label(item: str) -> str:
    """A row goes by its values."""
    value = parsed(item) if item.startswith("{") else item
    return _short(", ".join(map(as_text, value.values())) if isinstance(value, dict) else item)


def _short(text: str) -> str:
    return " ".join(text[:_ITEM_TITLE_LENGTH].split())


def reset(state: RunState, node: Node, *, stale: bool) -> None:
    """Make a task pending again. If it is stale, what it planned or chose no longer holds."""
    node.round_start = len(node.attempts)
    node.result = node.failure = None
    node.warnings = ()
    state.memory.pop(node.id, None)
    if node.family:
        node.family.repeats = 0
    if stale and node.family:
        node.family.chosen, node.family.last_round = None, ()
        if node.task.type is not TaskType.GROUP:
            clear(state, node)
    move(state, node, Status.PENDING)


def repeat(state: RunState, loop: Node) -> None:
    """Start a group's tasks again, keeping what they made for the next round to see."""
    assert loop.family
    loop.family.repeats += 1
    loop.family.last_round = tuple((n.title, n.result.output) for n in loop.children if n.result)
    for node in (todo := list(loop.children)):
        node.ask_first = question_before(node)
        reset(state, node, stale=True)
        todo += node.children


def clear(state: RunState, parent: Node) -> None:
    """Forget the children that a task gained as it ran."""
    for child in (parent.family.replaced + parent.children) if parent.family else ():
        _forget(state, child)
    parent.family = None
    if parent in state.filling:
        state.filling.remove(parent)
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
        values = _values_in(state, parent) if origin is Origin.DRAWN else {}
    values = values_inside(task, values)
    depth = parent.depth + (parent.family.planned and parent.parent is not None)
    node = Node(task, task, task.id, values, parent, origin, parent.level + 1, depth)
    _rewrite(node, task)
    node.ask_first = question_before(node)
    parent.family.children.append(node)
    state.nodes[node.id] = node
    state.counts[node.status] += 1
    state.planned_tasks += origin is Origin.PLANNED
    if task.tasks and not task.steps:
        node.family = Family(task.logic)
        for child in task.tasks:
            _add(state, node, child, origin, values)
        _link(state, node)
    return node


def _values_in(state: RunState, parent: Node) -> Mapping[str, str]:
    """What the planner made has no values of its own to hand down."""
    return parent.values or state.root.values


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
        if gone.family and gone.family.untaken and gone in state.filling:
            state.filling.remove(gone)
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
    family.unassigned = list(children)
    if family.chosen and family.chosen.replaced:
        family.chosen = None
    state.shape += 1
    state.touched += parent, *children
