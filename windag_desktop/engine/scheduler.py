"""Picks which queued task starts next: longest remaining path first, within slots and locks."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from math import inf

from windag_desktop.engine import events as ev
from windag_desktop.engine.enums import Job, Origin
from windag_desktop.engine.parents import is_being_revised
from windag_desktop.engine.state import Family, Node, RunState
from windag_desktop.plan.conflicts import Overlaps, run_together
from windag_desktop.plan.model import Task

Duration = Callable[[Task], float | None]
"""The seconds that a task took in earlier runs."""

_TOUCH_FILES = (Job.WORK, Job.CHECK)


class Scheduler:
    """The queue of tasks that are ready, in the order in which they should start."""

    def __init__(self, state: RunState, duration: Duration) -> None:
        self._state = state
        self._duration = duration
        self._heap: list[tuple[float, tuple[int, ...], int, Node]] = []
        self._serial = count()
        self._known: dict[Node, None] = {}
        """Queued nodes, whether in the heap or parked."""
        self._parked: dict[Node, list[Node]] = {}
        """Under the node that holds them up."""
        self._overlaps = Overlaps()
        self._writers: dict[str, list[tuple[tuple[int, ...], int, Node]]] = defaultdict(list)
        """Queued nodes by the pattern that they write, in plan order."""
        self._arranged = True
        self._paths: dict[Family, tuple[object, dict[Node, tuple[float, float]]]] = {}
        self._alone: Node | None = None

    @property
    def has_queue(self) -> bool:
        return any(node.queued for node in self._known)

    def notice(self, node: Node) -> None:
        """Take in a node that may have been queued, or may have stopped holding others up."""
        if node.queued and node not in self._known:
            self._known[node] = None
            if self._arranged:
                self._enqueue(node)
        if self._parked and not node.active:
            for waiting in self._parked.pop(node, ()):
                self._push(waiting)

    def rearrange(self) -> None:
        """Note that the graph has changed, so every priority and lock is worked out again."""
        self._arranged = False

    def _arrange(self) -> None:
        self._arranged = True
        self._heap, self._parked, self._writers = [], {}, defaultdict(list)
        self._known = {node: None for node in self._known if node.queued}
        for node in self._known:
            self._enqueue(node)

    def _enqueue(self, node: Node) -> None:
        self._push(node)
        for pattern in node.task.predicted_files:
            self._overlaps.of(pattern)
            insort(self._writers[pattern], (node.position, next(self._serial), node))

    def next(self) -> Node | None:
        active = self._state.active
        if len(active) >= self._state.plan.settings.max_concurrency:
            return None
        if self._alone and self._alone.active:
            return None
        self._alone = None
        if not self._arranged:
            self._arrange()
        while self._heap:
            node = self._heap[0][-1]
            blocker = node.queued and self._blocker(node)
            if node.queued and not blocker and _runs_alone(node):
                if active:
                    return None
                self._alone = node
            heappop(self._heap)
            if blocker:
                self._parked.setdefault(blocker, []).append(node)
                continue
            del self._known[node]
            if node.queued:
                return node
        return None

    def _push(self, node: Node) -> None:
        # Planning goes first: what it adds may be the longest path.
        working = node.queued and node.queued.job is Job.WORK
        priority = self._remaining(node) if working else inf
        heappush(self._heap, (-priority, node.position, next(self._serial), node))

    def _blocker(self, node: Node) -> Node | None:
        assert node.queued
        if node.active:
            return node
        if node.parent and node.last is None and is_being_revised(node.parent):
            return node.parent
        if node.queued.job in _TOUCH_FILES and node.task.predicted_files:
            return self._rival(node)
        return None

    def _rival(self, node: Node) -> Node | None:
        """A task that wants the same files: the nearest queued before it, else a running one."""
        patterns = {p for own in node.task.predicted_files for p in self._overlaps.of(own)}
        earlier = filter(None, (self._queued_before(node, pattern) for pattern in patterns))
        running = (
            attempt.node
            for attempt in self._state.active.values()
            if _contends(node, attempt.order, attempt.node)
            and not patterns.isdisjoint(attempt.node.task.predicted_files)
        )
        return max(earlier, key=lambda other: other.position, default=None) or next(running, None)

    def _queued_before(self, node: Node, pattern: str) -> Node | None:
        writers = self._writers[pattern]
        for index in reversed(range(bisect_left(writers, (node.position,)))):
            other = writers[index][-1]
            if other not in self._known:
                del writers[index]
            elif other.queued and _contends(node, other.queued, other):
                return other
        return None

    def _remaining(self, node: Node) -> float:
        """The longest path from the start of this task to the end of the run."""
        if node.origin is Origin.ITEM:  # An item's steps rank alike, so that rows finish in order.
            node = node.item or node
        assert node.parent
        own, after = self._paths_in(node.parent)[node]
        parent = node.parent
        while parent.parent:
            after += self._paths_in(parent.parent)[parent][1]
            parent = parent.parent
        return own + after

    def _paths_in(self, parent: Node) -> dict[Node, tuple[float, float]]:
        """For each child, its own length and the longest path after it among its siblings."""
        family = parent.family
        assert family
        linked, paths = self._paths.get(family, (None, {}))
        paths = paths if linked is family.waves else {}
        if not (new := family.children[len(paths) :]):  # Only a map grows with the same waves.
            return paths
        seconds = {child: self._seconds(child) for child in new}
        known = [value for value in seconds.values() if value is not None]
        usual = (sum(known) / len(known) if known else 0) or 1.0
        for wave in [new] if paths else reversed(family.waves):
            for child in wave:
                own = seconds[child]
                after = max(map(sum, map(paths.__getitem__, child.dependents)), default=0.0)
                paths[child] = (usual if own is None else own, after)
        self._paths[family] = family.waves, paths
        return paths

    def _seconds(self, node: Node) -> float | None:
        if node.children:
            return max(map(sum, self._paths_in(node).values()))
        estimate = node.task.estimate_seconds
        return self._duration(node.task) if estimate is None else estimate


def _contends(node: Node, order: ev.Queued, other: Node) -> bool:
    return order.job in _TOUCH_FILES and not run_together(node.task, other.task)


def _runs_alone(node: Node) -> bool:
    assert node.queued
    return node.queued.job is Job.WORK and (node.queued.alone or node.task.runs_alone)
