"""Predicts which tasks would write the same files."""

import posixpath
import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from windag_desktop.plan.graph import wave_numbers
from windag_desktop.plan.model import Task, walk

_WILD = re.compile(r"\*+|\?|\[[^\]/]+\]|\{[^/]*\}")


@dataclass(frozen=True, slots=True)
class Conflict:
    """Two siblings that nothing orders, and whose `writes` overlap. `first` goes first."""

    first: Task
    second: Task
    files: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Pattern:
    path: str
    segments: tuple[str, ...]
    head: str
    """The literal text that every match starts with."""
    tail: str

    @property
    def literal(self) -> bool:
        return self.head == self.path


@lru_cache(maxsize=65_536)
def _parse(written: str) -> _Pattern:
    path = posixpath.normpath(written.replace("\\", "/"))
    if path == ".":
        path = "**"
    segments = path.split("/")
    name = segments[-1]
    literals = _WILD.split(path)
    # A bare name may be a folder, and a folder stands for all that is in it.
    if written.endswith("/") or not (_WILD.search(name) or posixpath.splitext(name)[1]):
        return _Pattern(path, (*segments, "**"), literals[0], "")
    return _Pattern(path, tuple(segments), literals[0], _WILD.split(name)[-1])


def overlap(one: str, other: str) -> bool:
    """Whether some file could match both paths, folders or globs."""
    a, b = _parse(one), _parse(other)
    return _meet(a.segments, b.segments, "**", _names_meet)


def _names_meet(a: str, b: str) -> bool:
    if a == b:
        return True
    for name, pattern in ((a, b), (b, a)):
        if not _WILD.search(name) and "{" not in pattern:
            return fnmatchcase(name, pattern)
    a, b = (_WILD.sub(lambda m: "*" if m[0][0] in "*{" else "?", name) for name in (a, b))
    return _meet(a, b, "*", lambda x, y: x == y or "?" in (x, y))


def _meet(a: Sequence[str], b: Sequence[str], star: str, same: Callable[[str, str], bool]) -> bool:
    """Whether two sequences have a match in common, when `star` matches any run of elements."""
    seen, todo = set(), [(0, 0)]
    while todo:
        i, j = position = todo.pop()
        if i > len(a) or j > len(b) or position in seen:
            continue
        seen.add(position)
        if star in (*a[i : i + 1], *b[j : j + 1]):
            todo += (i + 1, j), (i, j + 1)
        elif i < len(a) and j < len(b) and same(a[i], b[j]):
            todo.append((i + 1, j + 1))
    return (len(a), len(b)) in seen


class _Prefixes:
    """Patterns under keys, found by any key that starts, or is started by, theirs."""

    def __init__(self) -> None:
        self._by_key: dict[str, list[str]] = {}
        self._keys: list[str] = []

    def add(self, key: str, pattern: str) -> None:
        if key not in self._by_key:
            insort(self._keys, key)
        self._by_key.setdefault(key, []).append(pattern)

    def near(self, key: str) -> Iterator[str]:
        for end in range(len(key)):
            yield from self._by_key.get(key[:end], ())
        for index in range(bisect_left(self._keys, key), len(self._keys)):
            if not self._keys[index].startswith(key):
                return
            yield from self._by_key[self._keys[index]]


class Overlaps:
    """Which of the patterns seen so far overlap, found without comparing every pair."""

    def __init__(self) -> None:
        self._found: dict[str, list[str]] = {}
        self._by_extension: dict[str, tuple[_Prefixes, _Prefixes]] = {}
        """By their starts and by their ends. Under "" are those that could have any extension."""

    def of(self, pattern: str) -> list[str]:
        if pattern not in self._found:
            parsed = _parse(pattern)
            head, tail = parsed.head, parsed.tail[::-1]
            extension = tail[: tail.find(".") + 1]
            own = self._by_extension.setdefault(extension, (_Prefixes(), _Prefixes()))
            indexes = (
                (own, self._by_extension.get("")) if extension else self._by_extension.values()
            )
            others = [
                other
                for heads, tails in filter(None, indexes)
                for other in _shorter(heads.near(head), tails.near(tail))
                if overlap(pattern, other)
            ]
            for other in others:
                self._found[other].append(pattern)
            self._found[pattern] = [pattern, *others]
            own[0].add(head, pattern)
            own[1].add(tail, pattern)
        return self._found[pattern]


def _shorter(a: Iterator[str], b: Iterator[str]) -> list[str]:
    """The shorter of two iterables, found without reading all of the longer."""
    from_a: list[str] = []
    from_b: list[str] = []
    for item in a:
        from_a.append(item)
        if (other := next(b, None)) is None:
            return from_b
        from_b.append(other)
    return from_a


def run_together(one: Task, other: Task) -> bool:
    return one.id in other.run_with or other.id in one.run_with


def conflicts(siblings: Sequence[Task], *, nearest_only: bool = False) -> Iterator[Conflict]:
    """The conflicts among siblings; a group writes whatever its tasks write.

    With `nearest_only`, each task is paired only with the last one before it, so that tasks
    that all want one file form a chain.
    """
    files = [tuple(path for t in walk([task]) for path in t.predicted_files) for task in siblings]
    overlaps = Overlaps()
    writers: dict[str, int] = defaultdict(int)  # Sets of tasks are bits of an integer.
    bits = {task.id: 1 << index for index, task in enumerate(siblings) if files[index]}
    if len(bits) < 2:
        return
    ordered = _related(siblings, bits)
    for task, paths in zip(siblings, files, strict=True):
        rivals = 0
        for other in {other for path in paths for other in overlaps.of(path)}:
            rivals |= writers[other]
        rivals &= ~ordered[task.id]
        while rivals:
            index = rivals.bit_length() - 1
            rivals ^= 1 << index
            if not run_together(task, siblings[index]):
                yield Conflict(siblings[index], task, _shared(files[index], paths))
                if nearest_only:
                    break
        for path in paths:
            writers[path] |= bits[task.id]


def _related(siblings: Sequence[Task], bits: dict[str, int]) -> dict[str, int]:
    """For each task, the writers among its ancestors and descendants."""
    by_id = {task.id: task for task in siblings}
    order = wave_numbers(siblings)
    edges = [(need, own) for own in order for need in by_id[own].depends_on if need in by_id]
    before, after = dict.fromkeys(order, 0), dict.fromkeys(order, 0)
    for need, own in edges:
        before[own] |= before[need] | bits.get(need, 0)
    for need, own in reversed(edges):
        after[need] |= after[own] | bits.get(own, 0)
    return {own: before[own] | after[own] for own in order}


@lru_cache(maxsize=1024)
def _shared(ours: tuple[str, ...], theirs: tuple[str, ...]) -> tuple[str, ...]:
    """The narrower of each overlapping pair."""
    pairs = ((_parse(a), _parse(b)) for a in ours for b in theirs if overlap(a, b))
    narrower = (
        max(pair, key=lambda p: (p.literal and bool(p.tail), len(p.path))) for pair in pairs
    )
    return tuple(dict.fromkeys(pattern.path for pattern in narrower))
