"""Automatic layout of sibling tasks: a column for each wave, with few crossings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, sqrt

from fast_sugiyama import from_edges
from networkx import NetworkXUnfeasible, connected_components, empty_graph

from windag_desktop.plan.editing.outline import Edge, Point
from windag_desktop.plan.graph import wave_numbers
from windag_desktop.plan.model import Task
from windag_desktop.ui.canvas.measures import GAP_FOR_A_CONDITION, GAP_X, GAP_Y

Size = tuple[float, float]
Lane = tuple[float, float, float]
"""A level stretch of a wire: its left, its right and its height."""

_LANE_GAP = 14
_MAX_LANES = 2000
_MAX_SUGIYAMA = 500
"""Vertices in one call. It holds the interpreter, and at this size for half a frame."""


@dataclass(frozen=True, slots=True)
class Layers:
    corners: dict[str, Point]
    lanes: dict[Edge, tuple[Lane, ...]]
    """The way that a wire takes between the cards of the columns that it crosses."""
    waves: dict[str, int]


def layered(tasks: Sequence[Task], sizes: Sequence[Size]) -> Layers:
    waves = _waves(tasks)
    graph = _Graph(tasks, waves)
    columns = graph.columns()
    heights = [height for _, height in sizes] + [0.0] * (len(graph.wave) - len(tasks))
    # A wave of hundreds would be a thread of pixels, so it wraps into a block.
    tallest = max(30, 2 * sqrt(len(tasks))) if graph.edges else max(6, 1.3 * sqrt(len(tasks)))
    rows = [_rows(column, len(tasks), tallest) for column in columns]
    middles = _middles(rows, graph, heights)

    corners: dict[str, Point] = {}
    spans: list[tuple[float, float]] = []
    top = min(middle - height / 2 for middle, height in zip(middles, heights, strict=True))
    left, conditional = 0.0, {waves[task.id] for task in tasks if task.when}
    for column in rows:
        cards = [row for row in column if row[0] < len(tasks)]
        pitch = max(sizes[vertex][0] for row in cards for vertex in row) + GAP_X
        for row in cards:
            for place, vertex in enumerate(row):
                y = (middles[vertex] - heights[vertex] / 2 - top) // 1
                corners[tasks[vertex].id] = (left + place * pitch, y)
        right = left + max(map(len, cards)) * pitch - GAP_X
        spans.append((left, right))
        # Wires that fan out widely need more room to be told apart.
        left = right + GAP_X + (48 if max(map(len, columns[len(spans) - 1 :][:2])) > 5 else 0)
        left += GAP_FOR_A_CONDITION if len(spans) in conditional else 0

    lanes: dict[Edge, tuple[Lane, ...]] = {}
    for source, target in graph.edges:
        wave, (x, y), (width, height) = graph.wave[source], corners[tasks[source].id], sizes[source]
        crossed = (graph.lanes.get((source, w)) for w in range(wave + 1, graph.wave[target]))
        way = [(*spans[graph.wave[lane]], middles[lane] - top) for lane in crossed if lane]
        if x + width < spans[wave][1] and len(rows[wave]) == len(columns[wave]):
            way.insert(0, (x + width, spans[wave][1], y + height / 2))  # Clear a wider neighbour.
        if way:
            lanes[tasks[source].id, tasks[target].id] = tuple(way)
    return Layers(corners, lanes, waves)


def _waves(tasks: Sequence[Task]) -> dict[str, int]:
    try:
        return wave_numbers(tasks)
    except NetworkXUnfeasible:  # A file may hold a cycle, which has to be seen to be mended.
        index = {task.id: number for number, task in enumerate(tasks)}
        earlier = (
            tuple(need for need in task.depends_on if index.get(need, number) < number)
            for number, task in enumerate(tasks)
        )
        return wave_numbers([t.replace(depends_on=e) for t, e in zip(tasks, earlier, strict=True)])


class _Graph:
    """Tasks by index, then lanes: one in each wave that a task's wires cross, shared by them."""

    def __init__(self, tasks: Sequence[Task], waves: dict[str, int]) -> None:
        index = {task.id: number for number, task in enumerate(tasks)}
        self.tasks = len(tasks)
        self.wave = wave = [waves[task.id] for task in tasks]
        self.edges = [
            (index[need], number)
            for number, task in enumerate(tasks)
            for need in task.depends_on
            if need in index and waves[need] < wave[number]
        ]
        self.lanes: dict[tuple[int, int], int] = {}
        self.before: dict[int, list[int]] = defaultdict(list)
        self.after: dict[int, list[int]] = defaultdict(list)
        for source, target in self.edges:
            if len(self.lanes) + wave[target] - wave[source] - 1 <= _MAX_LANES:
                self._link(self._reach(source, wave[target] - 1), target)
            elif wave[target] == wave[source] + 1:
                self._link(source, target)

    def _link(self, source: int, target: int) -> None:
        self.before[target].append(source)
        self.after[source].append(target)

    def _reach(self, source: int, last_wave: int) -> int:
        vertex = source
        for wave in range(self.wave[source] + 1, last_wave + 1):
            if (source, wave) not in self.lanes:
                self.lanes[source, wave] = len(self.wave)
                self._link(vertex, len(self.wave))
                self.wave.append(wave)
            vertex = self.lanes[source, wave]
        return vertex

    def columns(self) -> list[list[int]]:
        """Each wave's vertices from top to bottom, one connected part after another."""
        graph = empty_graph(len(self.wave))
        graph.add_edges_from((a, b) for a, targets in self.after.items() for b in targets)
        columns: list[list[int]] = [[] for _ in range(max(self.wave) + 1)]
        for part in sorted(map(sorted, connected_components(graph))):
            for vertex in self._ordered(part):
                columns[self.wave[vertex]].append(vertex)
        return columns

    def _ordered(self, part: list[int]) -> list[int]:
        if len(part) < 3:
            return part
        place: dict[int, float] = {}
        if len(part) > _MAX_SUGIYAMA:
            by_wave = defaultdict(list)
            for vertex in part:
                by_wave[self.wave[vertex]].append(vertex)
            for wave in sorted(by_wave):
                by_wave[wave].sort(key=lambda v: _mean([place[u] for u in self.before[v]] or [0]))
                place.update((vertex, number) for number, vertex in enumerate(by_wave[wave]))
            return list(place)
        # The library wants one connected graph, numbered from 0 without gaps.
        dense = {vertex: number for number, vertex in enumerate(part)}
        edges = [(dense[a], dense[b]) for a in part for b in self.after[a]]
        points = from_edges(
            edges,
            ranking_type="up",
            dummy_vertices=False,
            transpose=len(part) <= 150,
            check_layout=False,
        )[0][0]
        place = {part[int(number)]: x for number, (x, _) in points}
        return self._like_the_plan(sorted(part, key=lambda v: (self.wave[v], place[v])))

    def _like_the_plan(self, order: list[int]) -> list[int]:
        """As near to plan order as costs no crossing: mirrored, and with twins sorted."""
        cards = [vertex for vertex in order if vertex < self.tasks]
        pairs = (p for p in pairwise(cards) if self.wave[p[0]] == self.wave[p[1]])
        if sum(1 if a > b else -1 for a, b in pairs) > 0:
            order.reverse()
        kinds = {v: (*sorted(self.before[v]), -1, *sorted(self.after[v])) for v in order}
        twins = defaultdict(list)
        for vertex in sorted(order, reverse=True):
            twins[kinds[vertex]].append(vertex)
        return [twins[kinds[vertex]].pop() for vertex in order]


def _rows(column: list[int], tasks: int, tallest: float) -> list[list[int]]:
    """A column's rows. Each is one lane, or as many cards as keep the column short enough."""
    across = ceil(sum(vertex < tasks for vertex in column) / ceil(tallest))
    rows: list[list[int]] = []
    for vertex in column:
        if rows and vertex < tasks and rows[-1][0] < tasks and len(rows[-1]) < across:
            rows[-1].append(vertex)
        else:
            rows.append([vertex])
    return rows


def _middles(columns: list[list[list[int]]], graph: _Graph, heights: list[float]) -> list[float]:
    """Each vertex's height: as level with its neighbours as the order of its column allows."""
    middles = [0.0] * len(heights)
    forwards = [(rows, graph.before) for rows in columns]
    backwards = [(rows, graph.after) for rows in reversed(columns)]
    for rows, neighbours in (*forwards, *backwards, *forwards):
        wanted = [
            _mean([middles[u] for v in row for u in neighbours[v]] or [middles[row[0]]])
            for row in rows
        ]
        tall = [max(heights[vertex] for vertex in row) for row in rows]
        room = [height + GAP_Y if height else _LANE_GAP for height in tall]
        for row, middle in zip(rows, _packed(wanted, room), strict=True):
            for vertex in row:
                middles[vertex] = middle
    return middles


def _packed(wanted: list[float], room: list[float]) -> list[float]:
    """The middles nearest to those wanted that give each its room, by pooling those that touch."""
    offsets: list[float] = []
    pools: list[tuple[float, int]] = []
    used = 0.0
    for middle, needed in zip(wanted, room, strict=True):
        offsets.append(used + needed / 2)
        used += needed
        total, count = middle - offsets[-1], 1
        while pools and pools[-1][0] / pools[-1][1] > total / count:
            more, others = pools.pop()
            total, count = total + more, count + others
        pools.append((total, count))
    starts = (total / count for total, count in pools for _ in range(count))
    return [start + offset for start, offset in zip(starts, offsets, strict=True)]


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)
