"""Reads, lists and searches the workspace as it would be with some paths overlaid."""

import math
import os
import re
import stat
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple
from unicodedata import normalize

from windag_desktop.documents import reading
from windag_desktop.documents.document import (
    MARK,
    Document,
    pages_in_words,
    place_of,
    without_emphasis,
)
from windag_desktop.documents.kinds import (
    BY_SUFFIX,
    UNREADABLE,
    Kind,
    is_document,
    is_litter,
    suffix_of,
)
from windag_desktop.documents.text import Text, is_binary
from windag_desktop.errors import DocumentError
from windag_desktop.secrets import masking
from windag_desktop.workspace import disk, paths
from windag_desktop.workspace.changes import FileError, Overlay, is_file
from windag_desktop.workspace.store import Store

MAX_LISTED = 500_000
MAX_MATCHES = 2_000
PEEK_BYTES = 2**16
MAX_LINE = 300
_FEW_DOCUMENTS = 50
_KEY_ROOM = 4_000
MAX_REPEATS = 100_000
SEARCH_SECONDS = 10.0
MAX_FILES_READ = 5_000
MAX_BYTES_READ = 2**27
OUTLINE_ENTRIES = 120
OUTLINE_PER_FOLDER = 20


class Match(NamedTuple):
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class View:
    """Reads, lists and searches the workspace, with some paths overlaid."""

    store: Store
    overlay: Overlay = field(default_factory=dict)

    def resolve(self, written: str) -> str:
        path = self._as_on_disk(paths.resolve(self.store.root, written, self._link_at))
        if not self.store.app_folders.isdisjoint([path, *paths.parents(path)]):
            raise FileError(f"{written} is among WinDAG's own files, which agents may not use.")
        return path

    def _as_on_disk(self, path: str) -> str:
        """A Mac stores accents apart from their letters, and puts odd spaces in names."""
        if (path.isascii() and " " not in path) or self.mode(path):
            return path
        folder, _, name = path.rpartition("/")
        folder, alike = self._as_on_disk(folder), []
        with suppress(OSError):
            wanted = normalize("NFKC", name)
            names = (entry.name for entry in os.scandir(self.store.root / folder))
            alike = [each for each in names if normalize("NFKC", each) == wanted]
        found = f"{folder}/{alike[0] if len(alike) == 1 else name}".lstrip("/")
        # What is found this way has not been followed through links, so it must not be one.
        return path if stat.S_ISLNK(self.mode(found)) else found

    def mode(self, path: str) -> int:
        """0 where there is nothing."""
        if path in self.overlay:
            version = self.overlay[path]
            return version.mode if version else 0
        found = self.store.status(path)
        return disk.mode_of(found) if found else 0

    def content(self, path: str) -> bytes:
        if version := self.overlay.get(path):
            return self.store.objects.get(version.blob)
        return disk.content(self.store.root / path, (self.store.root / path).lstat())

    def is_link(self, written: str) -> bool:
        folder, _, name = written.replace("\\", "/").rpartition("/")
        self.resolve(written)
        return stat.S_ISLNK(self.mode(f"{self.resolve(folder)}/{name}".lstrip("/")))

    def contents(self, first: Collection[str]) -> dict[str, bytes | None]:
        """The plain files that are neither hidden nor secret. None stands for one left unread."""
        others = sorted(self.glob("**", hidden=False), key=lambda path: path.count("/"))
        found: dict[str, bytes | None] = {}
        room = MAX_BYTES_READ
        for path in dict.fromkeys([*first, *others]):
            if paths.is_secret(path):
                continue
            if len(found) >= MAX_FILES_READ or room <= 0:
                found[path] = None
            elif stat.S_ISREG(self.mode(path)):
                try:
                    room -= len(data := self.content(path))
                    found[path] = data
                except (FileError, OSError):
                    found[path] = None
        return found

    def _link_at(self, path: str) -> str | None:
        return os.fsdecode(self.content(path)) if stat.S_ISLNK(self.mode(path)) else None

    def glob(self, pattern: str, *, hidden: bool = True) -> list[str]:
        """The files that match. Ignored folders are entered only if the pattern names them."""
        from wcmatch import glob

        flags = glob.GLOBSTAR | glob.BRACE | glob.FORCEUNIX | (glob.DOTGLOB if hidden else 0)
        mode = self.mode(literal := self.resolve(pattern))
        if stat.S_ISDIR(mode):
            start, rest = literal, "**"
        elif mode and not re.search(r"[*?]", pattern):  # Frameworks put brackets in real names.
            return [literal]
        else:
            cut = pattern.rfind("/", 0, len(re.split(r"[*?\[{]", pattern)[0])) + 1
            real = pattern.rfind("/", 0, len(re.split(r"[*?{]", pattern)[0])) + 1
            cut = real if real > cut and self.mode(self.resolve(pattern[:real])) else cut
            start, rest = self.resolve(pattern[:cut]), pattern[cut:]
        try:
            matcher = glob.compile(rest, flags=flags)
        except Exception as error:  # wcmatch's errors have no public base class.
            raise FileError(f"Cannot use the pattern {pattern}: {error}.") from None
        prefix = start and start + "/"
        depth = None if "**" in rest else rest.count("/")
        found = {path for path, folder in self._walk(prefix, depth) if not folder}
        found -= self.overlay.keys()
        found |= {p for p, new in self.overlay.items() if is_file(new) and p.startswith(prefix)}

        def matches(path: str) -> bool:
            """Scanners and cameras write their endings in capitals."""
            stem, dot, ending = path.rpartition(".")
            return matcher.match(path) or (
                ending.isupper() and matcher.match(stem + dot + ending.lower())
            )

        return sorted(path for path in found if matches(path[len(prefix) :]))

    def grep(self, pattern: str, files: Iterable[str]) -> list[Match]:
        """The first MAX_MATCHES lines that match, in files and documents that are not secret."""
        import regex

        if _repeats(pattern) > MAX_REPEATS:
            raise FileError(f"The pattern repeats over {MAX_REPEATS:,} times. Use + or *.")
        files, left = list(files), SEARCH_SECONDS
        if len(documents := list(filter(_has_searchable_words, files))) > _FEW_DOCUMENTS:
            reading.read_ahead(documents, self._bytes_to_search)
        try:
            expression = regex.compile(pattern, regex.MULTILINE)

            def find(text: str, start: int, end: int) -> int | None:
                nonlocal left
                if left <= 0:
                    raise TimeoutError
                began = time.monotonic()  # Only matching counts: documents are slow to read.
                # Unlike `re`, this can time out, and it lets other threads run.
                found = expression.search(text, start, end, timeout=left, concurrent=True)
                left -= time.monotonic() - began
                return found.start() if found else None

            matches = (match for path in files for match in self._matches(path, find))
            return list(islice(matches, MAX_MATCHES))
        except (regex.error, RecursionError) as error:
            raise FileError(f"The pattern is not a regular expression: {error}.") from None
        except MemoryError:
            raise FileError("The search ran out of memory. Use a simpler pattern.") from None
        except TimeoutError:
            raise FileError(
                f"The search took over {SEARCH_SECONDS:g} s. Use a simpler pattern or fewer files."
            ) from None

    def _matches(self, path: str, find: Callable[[str, int, int], int | None]) -> Iterator[Match]:
        try:
            document = self._searchable(path)
        except DocumentError as error:
            yield Match(path, 0, f"[Not searched. {error}]")
            return
        except (FileError, PermissionError):
            yield Match(path, 0, "[Not searched: it is too large or cannot be read.]")
            return
        if document.scans:
            yield Match(path, 0, f"[Not searched, as scans: {pages_in_words(document.scans)}.]")
        text, marks = document.text, MARK.finditer(document.text if is_document(path) else "")
        mark, coming = "", next(marks, None)
        at, line = 0, 1
        # Searching the whole text is fast, but `\s` can cross lines, so each hit's line is retried.
        while at < len(text) and (hit := find(text, at, len(text))) is not None:
            start = max(at, text.rfind("\n", at, hit) + 1)
            end = len(text) if (end := text.find("\n", hit)) < 0 else end
            line += text.count("\n", at, start)
            if start < len(text) and (hit := find(text, start, end)) is not None:
                while coming and coming.start() <= start:
                    mark, coming = coming[0], next(marks, None)
                place = place_of(mark, text[start : start + 20])
                yield Match(path, line, (place and f"({place}) ") + _around(text, start, hit, end))
            at, line = end + 1, line + 1

    def _searchable(self, path: str) -> Document:
        data = self._bytes_to_search(path)
        if _has_searchable_words(path) or suffix_of(path) in UNREADABLE.keys() - {".heic"}:
            document = reading.read(path, data)
            is_formatted = BY_SUFFIX.get(suffix_of(path)) in (Kind.WORD, Kind.SLIDES)
            return Document(without_emphasis(document.text)) if is_formatted else document
        return Document(text.plain if (text := Text.of(data)) else "")

    def _bytes_to_search(self, path: str) -> bytes:
        if paths.is_secret(path):
            return b""
        if version := self.overlay.get(path):
            return self.content(path) if stat.S_ISREG(version.mode) else b""
        if not (
            (found := disk.status(file := self.store.root / path)) and stat.S_ISREG(found.st_mode)
        ):
            return b""
        if found.st_size > PEEK_BYTES and not _has_searchable_words(path):
            with file.open("rb") as stream:
                if is_binary(start := stream.read(PEEK_BYTES)):
                    return start
        return disk.content(file, found)

    def outline(self) -> str:
        """The uppermost files and folders, with a count of those that are left out."""
        shown: list[str] = []
        counts: dict[str, int] = {}
        for path, folder in self._walk("", None):
            parent = path.rpartition("/")[0]
            if parent not in counts and len(shown) >= OUTLINE_ENTRIES:
                break
            if not parent or f"{parent}/" in shown:
                counts[parent] = counts.get(parent, 0) + 1
                if counts[parent] <= OUTLINE_PER_FOLDER * (1 if parent else 3):
                    shown.append(f"{path}/" if folder else path)
            elif path.count("/") > shown[-1].rstrip("/").count("/") + 1:
                break
        for parent, count in counts.items():
            if (more := count - OUTLINE_PER_FOLDER * (1 if parent else 3)) > 0:
                shown.append(f"{parent}/… and {more:,} more".lstrip("/"))
        return "\n".join(sorted(shown))

    def _walk(self, prefix: str, depth: int | None) -> Iterator[tuple[str, bool]]:
        """Each path on disk beneath a prefix and whether it is a folder, level by level."""
        from windag_desktop.workspace.ignores import Ignores

        ignores = Ignores(self.store.root, self.store.root)
        rules = ignores.outermost
        for outer in [*paths.parents(prefix.rstrip("/")), ""][::-1] if prefix else []:
            rules = ignores.inside(outer and outer + "/", rules)
        if prefix and ignores.matches(prefix, rules):
            rules = ()
        ahead, listed = deque([(prefix, rules, depth)]), 0
        while ahead:
            prefix, rules, depth = ahead.popleft()
            rules = ignores.inside(prefix, rules)
            try:
                entries = sorted(os.scandir(self.store.root / prefix), key=lambda e: e.name)
            except OSError:
                continue
            if (listed := listed + len(entries)) > MAX_LISTED:
                raise FileError(f"There are over {MAX_LISTED:,} files to list. Name a folder.")
            for entry in entries:
                path = prefix + entry.name
                if entry.name == ".git" or path in self.store.app_folders:
                    continue
                if not entry.is_dir(follow_symlinks=False):
                    yield path, False
                elif not (
                    stat.S_ISLNK(disk.mode_of(entry.stat(follow_symlinks=False)))
                    or ignores.is_environment(path, entry.name)
                    or ignores.matches(path + "/", rules)
                ):
                    yield path, True
                    if depth != 0:
                        ahead.append((path + "/", rules, depth and depth - 1))


def _has_searchable_words(path: str) -> bool:
    return BY_SUFFIX.get(suffix_of(path), Kind.PICTURE) is not Kind.PICTURE and not is_litter(path)


def _repeats(pattern: str) -> int:
    """At most how many copies of one part `regex` makes, since it writes out each `{n}`."""
    counts = [(group, int(n) or 1) for group, n in re.findall(r"(\)\s*+)?\{(\d{1,12})", pattern)]
    plain = max((n for group, n in counts if not group), default=1)
    return plain * math.prod(n for group, n in counts if group)


def _around(text: str, start: int, hit: int, end: int) -> str:
    if end - start > MAX_LINE:  # The cut could leave half of a key, which no mask would fit.
        near = max(start, hit - _KEY_ROOM), min(end, hit + _KEY_ROOM)
        hit = min(len(masking.mask(text[near[0] : hit])), hit - near[0])
        text = masking.mask(text[near[0] : near[1]])
        start, end = 0, len(text)
    first = max(start, min(hit - MAX_LINE // 3, end - MAX_LINE))
    last = min(end, first + MAX_LINE)
    return ("…" if first > start else "") + text[first:last] + ("…" if last < end else "")
