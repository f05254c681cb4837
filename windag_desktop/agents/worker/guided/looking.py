"""Finds what in the workspace bears on a task, so that a small model need not search."""

import asyncio
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import PurePosixPath

from pydantic import TypeAdapter

from windag_desktop.agents import markdown
from windag_desktop.agents.context import AttemptContext
from windag_desktop.agents.worker.claims import files_named
from windag_desktop.documents import reading, seeing
from windag_desktop.documents.document import MARK, place_of
from windag_desktop.documents.kinds import BY_SUFFIX, Kind, is_litter, kind_of, suffix_of
from windag_desktop.documents.tables import DELIMITED, JSON_LINES
from windag_desktop.engine import events as ev
from windag_desktop.errors import WindagError
from windag_desktop.skills.matching import Matcher, terms

# Sizes are in characters. A small model reads slowly, and is misled by what does not matter.
ALL_SHOWN = 2_400
WHOLE_FILE = 6_000
_PASSAGE = 900
_MATCHES_SHOWN = 2_600
_LINKS_SHOWN = 1_000
_LARGE_TABLE = 2_000
_MOST_ROWS_READ = 20
_LARGE_SHEET = 40
_ROWS_SHOWN = 4
_TABLE_INDEXED = 20_000
_MOST_INDEXED = 8_000_000
_MOST_DOCUMENTS = 1_000
_SHARE_OF_BEST = 0.4
_MOST_SOURCES = 12
_TABLES = (*DELIMITED, *JSON_LINES, ".log")


@dataclass(frozen=True, slots=True)
class Excerpt:
    path: str
    text: str
    start: int = 0
    """Its first line, counted from 0."""
    is_whole: bool = False
    is_table: bool = False
    """It is a few rows of a table or a log that is too long to read, and has to be queried."""
    place: str = ""
    """Its page, slide or sheet."""
    sheet: str = ""

    @property
    def source(self) -> str:
        return f"{self.path}, {self.place}" if self.place else self.path

    @property
    def shown(self) -> str:
        part = "" if self.is_whole else " (a few of its rows)" if self.is_table else " (a part)"
        return f"{self.source}{part}:\n{markdown.fenced(self.text)}"


@dataclass(slots=True)
class Survey:
    excerpts: list[Excerpt] = field(default_factory=list)
    """The best match first."""
    named: list[str] = field(default_factory=list)
    """The files that the task names, and that exist."""
    missing: list[str] = field(default_factory=list)
    """Those that it names, and that do not."""
    groups: dict[str, int] = field(default_factory=dict)
    """Globs for files that belong together, and how many each has."""
    tests: list[str] = field(default_factory=list)
    matched: list[str] = field(default_factory=list)
    """Those of the excerpts' files that share a word with the task."""
    is_all: bool = True
    """The excerpts are all that there is to read."""
    unread: int = 0
    """Files that are too many, too large or not text."""

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(excerpt.path for excerpt in self.excerpts))

    def shown(self, only: Collection[str] | None = None) -> str:
        order = {path: number for number, path in enumerate(self.paths)}
        chosen = (each for each in self.excerpts if only is None or each.path in only)
        return "\n\n".join(e.shown for e in sorted(chosen, key=lambda e: (order[e.path], e.start)))


_SURVEY = TypeAdapter(Survey)


async def survey(context: AttemptContext, query: str, seen: Collection[Excerpt] = ()) -> Survey:
    """What matches the query best, apart from what has been seen already."""
    call = context.next_call("look")

    async def look() -> ev.CallFinished:
        names = files_named(query)
        first = []
        for name in names[:_MOST_SOURCES]:
            with suppress(WindagError):
                found = await context.files.glob(name) or await context.files.glob(f"**/{name}")
                first += found[:_MOST_SOURCES]
        contents = await context.files.contents(first)
        found_out = await asyncio.to_thread(_survey, contents, query, first, seen)
        found_out.missing = [
            name for name in names if not any(f"/{p}".endswith(f"/{name}") for p in first)
        ]
        return context.result(call, _SURVEY.dump_json(found_out, exclude_defaults=True).decode())

    return _SURVEY.validate_json((await context.once(call, look)).output)


def is_test(path: str) -> bool:
    return re.search(r"(^|/)tests?(_\w*)?\.\w+$|[._](test|spec)\.\w+$", path) is not None


def _survey(
    contents: Mapping[str, bytes | None], query: str, first: list[str], seen: Collection[Excerpt]
) -> Survey:
    sources = list(_sources(contents, first))
    texts = {(each.path, each.sheet): each.text for each in sources}
    readable = list(dict.fromkeys(each.path for each in sources))
    places = {(excerpt.source, excerpt.start) for excerpt in seen}
    named = [path for path in dict.fromkeys(first) if path in contents]
    every = [part for each in sources for part in _excerpts(each, each.path in named)]
    every = [excerpt for excerpt in every if (excerpt.source, excerpt.start) not in places]
    indexed = [f"{e.path}\n{texts[e.path, e.sheet] if e.is_table else e.text}" for e in every]
    matcher = Matcher([text.replace("_", " ") for text in indexed])
    scores = dict(zip(every, matcher.by_words(query), strict=True))
    scores |= _with_best_sentence([each for each in every if each.place], scores, query)
    ranked = sorted(every, key=lambda each: (each.path not in named, -scores[each]))
    if sum(len(each.text) + len(each.path) for each in every) <= ALL_SHOWN:
        chosen = ranked
    else:
        chosen = _best(ranked, scores, named)
        chosen += _neighbours(chosen, every)
        chosen += _linked(chosen, every, matcher, query)
    wanted = f"{query} {_leads(chosen, query)}"
    return Survey(
        [_with_rows(e, texts[e.path, e.sheet], wanted) if e.is_table else e for e in chosen],
        named,
        groups=_groups(readable, chosen, query),
        tests=[path for path in readable if is_test(path)][:200],
        matched=[each.path for each in chosen if scores[each] or each.path in named],
        is_all=len(chosen) == len(every),
        unread=len(contents) - len(readable),
    )


def _sources(contents: Mapping[str, bytes | None], named: Collection[str]) -> Iterator[Excerpt]:
    """Each file that can be read, whole, and a workbook sheet by sheet."""
    room, documents = _MOST_INDEXED, 0
    for name, data in contents.items():
        kind = BY_SUFFIX.get(suffix_of(name))
        if data is None or is_litter(name) or (kind is Kind.PICTURE and name not in named):
            continue
        if room <= 0 or (kind and (documents := documents + 1) > _MOST_DOCUMENTS):
            continue
        with suppress(WindagError):
            for each in _read(name.encode(errors="replace").decode(), data, name in named):
                text = each.text[:_TABLE_INDEXED] if each.is_table else each.text
                room -= len(text)
                yield replace(each, text=text.encode(errors="replace").decode())


def _read(path: str, data: bytes, is_named: bool) -> Iterator[Excerpt]:
    """OCR is slow, so only the files that the task names get it."""
    if kind_of(path, data) is not Kind.WORKBOOK:
        document = reading.read(path, data)
        if is_named and document.scans:
            yield Excerpt(path, seeing.show(path, data, document, sees=False).text)
        elif document.has_words:
            yield Excerpt(path, document.text, is_table=_is_table(path, document.text))
        return
    for sheet in (each for each in reading.sheets_of(path, data) if each.rows):
        if is_table := len(sheet.rows) > _LARGE_SHEET:
            text = reading.as_csv(sheet).partition("\n")[2]
        else:  # Without the rows' numbers, which a small model takes for figures.
            text = "\n".join([*(f"| {' | '.join(row)} |" for _, row in sheet.rows), *sheet.notes])
        yield Excerpt(path, text, 0, False, is_table, f'sheet "{sheet.name}"', sheet.name)


def _is_table(path: str, text: str) -> bool:
    if len(text) <= _LARGE_TABLE and (
        suffix_of(path) not in _TABLES or text.count("\n") <= _MOST_ROWS_READ
    ):
        return False
    if suffix_of(path) == ".json":
        return re.match(r'\s*(\{\s*"[^"]*":\s*)?\[\s*\{', text) is not None
    lines = text[:_TABLE_INDEXED].split("\n")[:-1]
    stamped = sum(re.match(r"\[?\d{4}-\d\d-\d\d[ T]\d", line) is not None for line in lines)
    return suffix_of(path) in _TABLES or stamped > max(20, len(lines) * 0.8)


def _excerpts(source: Excerpt, is_named: bool) -> Iterator[Excerpt]:
    text = source.text
    if source.is_table:
        yield replace(source, text="\n".join(text.split("\n")[:3])[:300])
    elif len(text) <= (WHOLE_FILE if is_named or source.sheet else 2 * _PASSAGE):
        yield from [replace(source, is_whole=True)] if text.strip() or is_named else ()
    else:
        yield from _passages(source)


def _passages(source: Excerpt) -> Iterator[Excerpt]:
    """They end with their page, or before a line that starts something new."""
    lines, start, size, place = source.text.split("\n"), 0, 0, source.place
    for number, line in enumerate([*lines, ""]):
        is_fresh, is_mark = line[:1].strip() and not lines[number - 1].strip(), MARK.match(line)
        if is_mark or number == len(lines) or size > (_PASSAGE // 2 if is_fresh else _PASSAGE):
            passage = "\n".join(lines[start:number])
            for at in range(0, len(passage), 2 * _PASSAGE) if passage.strip() else ():
                yield replace(
                    source, text=passage[at : at + 2 * _PASSAGE], start=start, place=place
                )
            start, size = number + bool(is_mark), 0
        place, size = place_of(line) if is_mark else place, size + len(line) + 1


def _with_best_sentence(
    passages: list[Excerpt], scores: dict[Excerpt, float], query: str
) -> dict[Excerpt, float]:
    """Many pages of a long document have all the words. The one to read has them together."""
    sentences = [(e, part) for e in passages for part in re.split(r"(?<=[.!?])\s|\n(?=\|)", e.text)]
    found = Matcher([part for _, part in sentences]).by_words(query) if sentences else []
    best: dict[Excerpt, float] = {}
    for (excerpt, _), score in zip(sentences, found, strict=True):
        best[excerpt] = max(best.get(excerpt, 0), score)
    return {excerpt: (scores[excerpt] + 2 * score) / 3 for excerpt, score in best.items()}


def _best(ranked: list[Excerpt], scores: dict[Excerpt, float], named: list[str]) -> list[Excerpt]:
    least, size = max(scores.values()) * _SHARE_OF_BEST, 0
    chosen: list[Excerpt] = []
    for excerpt in ranked:
        is_asked_for = excerpt.path in named and (excerpt.is_whole or excerpt.is_table)
        size += len(excerpt.text) + len(excerpt.path)
        if chosen and size > (2 * WHOLE_FILE if is_asked_for else _MATCHES_SHOWN):
            break
        if is_asked_for or not chosen or scores[excerpt] >= least:
            chosen.append(excerpt)
        else:
            size -= len(excerpt.text) + len(excerpt.path)
    return chosen


def _neighbours(chosen: list[Excerpt], every: list[Excerpt]) -> list[Excerpt]:
    """The rest of the best match's folder, if that is short: offers and modules lie together."""
    folder = PurePosixPath(chosen[0].path).parent
    beside = [each for each in every if PurePosixPath(each.path).parent == folder]
    is_short = sum(len(each.text) for each in beside) <= ALL_SHOWN
    return [each for each in beside if each not in chosen] if is_short else []


def _leads(chosen: list[Excerpt], query: str) -> str:
    """The other words of the lines that match best, since an answer may be a hop away."""
    asked = set(terms(query))
    lines = [line for each in chosen[:3] if not each.is_table for line in each.text.split("\n")]
    lines.sort(key=lambda line: -len(asked.intersection(terms(line))))
    words = re.findall(r"\w+", " ".join(line[:400] for line in lines[:2]))
    return " ".join(word for word in words if not asked.issuperset(terms(word)))


def _with_rows(table: Excerpt, text: str, wanted: str) -> Excerpt:
    head, *rows = text.split("\n")
    scored = zip(Matcher(rows).by_words(wanted), rows, strict=True)
    best = [row for _, row in sorted(scored, key=lambda pair: -pair[0])[:_ROWS_SHOWN]]
    return replace(table, text="\n".join(line[:200] for line in (head, *best)))


def _linked(
    chosen: list[Excerpt], every: list[Excerpt], matcher: Matcher, query: str
) -> list[Excerpt]:
    scores = matcher.by_words(_leads(chosen, query))
    scored = sorted(zip(scores, every, strict=True), key=lambda pair: -pair[0])
    linked, size = [], 0
    for score, excerpt in scored[: len(chosen) + 2]:
        if score and excerpt not in chosen and (size := size + len(excerpt.text)) <= _LINKS_SHOWN:
            linked.append(excerpt)
    return linked[:2]


def _groups(paths: Collection[str], chosen: list[Excerpt], query: str) -> dict[str, int]:
    """A folder's files; and among others, those that are named alike. The likeliest come first."""

    def folder(path: str) -> str:
        return path.rpartition("/")[0]

    members: dict[str, list[str]] = {}
    for name, inside in groupby(sorted(paths, key=folder), folder):
        files, prefix = list(inside), f"{_escaped(name)}/" if name else ""
        starts = Counter(_start(path) for path in files)
        kinds = Counter(suffix_of(path) for path in files)
        for path in files:
            patterns = {f"{prefix}*"} if name else set()
            if 1 < kinds[suffix_of(path)] < len(files) + (not name):
                patterns.add(f"{prefix}*{PurePosixPath(path).suffix}")
            if _start(path) and 2 < starts[_start(path)] < len(files):
                patterns.add(f"{prefix}{_start(path)}*")
            for pattern in sorted(patterns):
                members.setdefault(pattern, []).append(path)
    asked, hits = set(terms(query)), {excerpt.path for excerpt in chosen[:5]}
    distinct = {tuple(files): pattern for pattern, files in members.items() if len(files) > 1}
    ranked = sorted(
        distinct.values(),
        key=lambda pattern: (
            -len(asked.intersection(terms(pattern.partition("*")[0]))),
            -len(hits.intersection(members[pattern])),
            -len(members[pattern]),
        ),
    )
    return {pattern: len(members[pattern]) for pattern in ranked[:_MOST_SOURCES]}


def _start(path: str) -> str:
    return re.split(r"[\W\d_]", PurePosixPath(path).name)[0]


def _escaped(path: str) -> str:
    return re.sub(r"[*?\[\]{}]", r"\\\g<0>", path)
