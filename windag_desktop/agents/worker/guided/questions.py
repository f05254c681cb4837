"""Answers a question from the files, and holds the answer against them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from windag_desktop.agents.prompting import paragraphs
from windag_desktop.agents.status_lines import WorkerAnswer
from windag_desktop.agents.worker.claims import figures
from windag_desktop.agents.worker.guided import arithmetic, cells, queries
from windag_desktop.agents.worker.guided.asking import Asker, list_of, text_of, words
from windag_desktop.agents.worker.guided.guide import Guide, doubted
from windag_desktop.agents.worker.guided.looking import Excerpt, Survey, survey
from windag_desktop.documents.document import MARK, place_of
from windag_desktop.errors import Refusal
from windag_desktop.skills.matching import terms

_LINES_OF_EVIDENCE = 4
_LONGEST_LINE = 400
_CONSTANTS = figures("0 1 2 3 4 7 12 24 52 60 100 365 1000")


async def answer(guide: Guide) -> WorkerAnswer | None:
    """None if neither the files nor the task's inputs hold the answer."""
    found = guide.found
    table = next((each for each in found.excerpts if each.is_table), None)
    is_likeliest = table and (table.path in (*found.named, found.paths[0]) or not found.matched)
    if table and is_likeliest and (work := await queries.answer(guide, table)):
        return work
    if work := await _from_text(guide, found):
        return work
    if table and not is_likeliest and (work := await queries.answer(guide, table)):
        return work
    if found.is_all:
        return None
    more = await guide.about("").fields(words("search_words"), words=list_of(text_of(24), 6, 1))
    further = await survey(guide.context, " ".join([guide.task, *more["words"]]), found.excerpts)
    further.excerpts[:0] = found.excerpts[:1]
    if further.matched and (work := await _from_text(guide, further)):
        return work
    if not (notes := await guide.read_whole()):
        return None
    text = (await _ask(guide.about(notes)))["answer"]
    return doubted(text, "It rests on notes about the file's parts.") if text else None


def _by_place(excerpt: Excerpt) -> Iterator[tuple[str, str]]:
    """Its text, page by page, each with the words that cite it."""
    first, *rest = MARK.split(excerpt.text)
    yield excerpt.source, first
    for mark, text in zip(rest[::2], rest[1::2], strict=True):
        yield f"{excerpt.path}, {place_of(f'[{mark}]')}", text


def not_found(found: Survey) -> WorkerAnswer:
    searched = "" if found.is_all else " I read only the parts that match its words."
    unread = f" {found.unread:,} files could not be searched." if found.unread else ""
    return doubted(
        f"I could not find the answer in the files.{searched}{unread}", "It found no answer."
    )


async def _from_text(guide: Guide, found: Survey) -> WorkerAnswer | None:
    texts = found.excerpts
    if not (texts or guide.background):
        return None
    rows = cells.named_rows(guide.task, shown := found.shown())
    asker = guide.about(paragraphs(shown, rows and words("named_rows", rows=rows)))
    said = await _ask(asker)
    if not (text := (said["answer"] or "").strip()):
        return None
    if work := await _calculated(guide, said, asker.material, rows):
        saw_rows = any(each.is_table for each in texts)
        return doubted(work.output, "It saw only a few rows of a table.") if saw_rows else work
    if made_up := figures(text) - figures(asker.material):
        return doubted(text, f"Its figure {min(made_up)} is not in the files.")
    sources = [part for each in texts for part in _by_place(each)] + [("", guide.background)]
    own = _lines_behind(text, guide.task, sources, 2)
    if not own:
        return doubted(text, "Nothing in the files shares a word with it.")
    leading = [line for fact in said["facts"] for line in _lines_behind(fact, "", sources, 1)]
    evidence = list(dict.fromkeys([*own, *leading]))[:_LINES_OF_EVIDENCE]
    shown = "\n".join(
        f"{path}: {_in_context(text, [line for place, line in evidence if place == path])}"
        for path, text in sources
        if any(place == path and line in text for place, line in evidence)
    )
    case = words("support", lines=shown, question=guide.task, answer=text)
    if await guide.asker.sort("support", case) == "no":
        return None
    paths = "; ".join(dict.fromkeys(path for path, _ in evidence if path))
    return WorkerAnswer(f"{text}\n\nFrom {paths}." if paths else text)


async def _ask(asker: Asker) -> dict[str, Any]:
    return await asker.like(
        "answer",
        facts=list_of(text_of(300), 4),
        sum={"anyOf": [arithmetic.FORMULA, {"type": "null"}]},
        answer={"anyOf": [text_of(600), {"type": "null"}]},
    )


def _in_context(text: str, wanted: list[str]) -> str:
    """A short text whole. Of a long one, these lines, its title and the head of any table."""
    if len(text) <= _LONGEST_LINE:
        return text.strip()
    lines = text.strip().split("\n")
    heads = [line for line in lines if line.startswith("|")][:3]
    heads = heads if any(line.startswith("|") for line in wanted) else []
    return "\n".join(dict.fromkeys([lines[0][:100], *heads, *(w for w in wanted if w in text)]))


def _lines_behind(
    text: str, question: str, sources: list[tuple[str, str]], most: int
) -> list[tuple[str, str]]:
    """The lines that have most of what the text adds to the question, each with its file."""
    asked = set(terms(question))
    new = set(terms(text)) - asked
    lines = [
        (len(new & (has := set(terms(part)))), len(asked & has), path, part.strip()[:_LONGEST_LINE])
        for path, source in sources
        for line in source.split("\n")
        for part in (line.split(". ") if len(line) > _LONGEST_LINE else [line])
    ]
    best = sorted((each for each in lines if each[0]), key=lambda each: (-each[0], -each[1]))
    return [(path, line) for _, _, path, line in best[:most]]


async def _calculated(
    guide: Guide, said: dict[str, Any], source: str, rows: str
) -> WorkerAnswer | None:
    if not arithmetic.has_operation(formula := (said["sum"] or "").strip()):
        return None
    if len(said["facts"]) > 1 and figures(formula) - _CONSTANTS <= figures(str(said["facts"])):
        # With the files before it, a small model stops at the first step of a sum.
        facts = "\n".join(said["facts"])
        asker = replace(guide.asker, material=f"{facts}\n\nThe task: {guide.task}")
        whole = (await asker.like("sum", sum=arithmetic.FORMULA))["sum"].strip()
        formula = whole if arithmetic.has_operation(whole) else formula
    try:
        worked_out = f"{formula} = {arithmetic.spelt(arithmetic.evaluate(formula))}"
    except Refusal:
        return None
    text = f"{await guide.stated(worked_out)}\n\nWorked out as {worked_out}.".strip()
    if unknown := figures(formula) - figures(source) - _CONSTANTS:
        return doubted(text, f"Its formula uses {min(unknown)}, which is not in the files.")
    if rows and (figures(formula) - _CONSTANTS).isdisjoint(figures(rows)):
        return doubted(text, "Its formula has no figure from the rows that the task names.")
    return WorkerAnswer(text)
