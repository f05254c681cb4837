"""Answers a question about a large table with SQL. Two queries have to agree."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from windag_desktop.agents import markdown
from windag_desktop.agents.context import TaskFailed
from windag_desktop.agents.prompting import paragraphs
from windag_desktop.agents.status_lines import WorkerAnswer
from windag_desktop.agents.worker.claims import figures
from windag_desktop.agents.worker.guided.asking import words
from windag_desktop.agents.worker.guided.guide import Guide, doubted
from windag_desktop.agents.worker.guided.looking import Excerpt
from windag_desktop.tools.builtin.table_query import CANNOT_ADD, NO_ROWS

_MOST_QUERIES = 4
_QUERY_TOKENS = 400
# Asked who has "the most", small models take the largest single row where the total is meant.
_LARGEST_OF_EACH = re.compile(r"\b(MAX|MIN)\(\w+\).*\bGROUP BY\b", re.IGNORECASE | re.DOTALL)
_RESULT_RESTATED = 600


async def answer(guide: Guide, table: Excerpt) -> WorkerAnswer | None:
    """None if no query finds anything."""
    path, sheet = table.path, {"sheet": table.sheet} if table.sheet else {}
    shape = await guide.use("table_query", path=path, **sheet)
    if not shape.ok:
        raise TaskFailed(shape.output)
    others = [e.path for e in guide.found.excerpts[:3] if not e.is_table]
    beside = guide.found.shown([path for path in others if path in guide.found.matched])
    asker = guide.about(paragraphs(beside, f"{path}:\n{shape.output}"))
    results: list[tuple[str, str, str]] = []
    problem, agreed = "", None
    for number in range(_MOST_QUERIES):
        # Two queries that are asked for in the same way would share their mistakes.
        way = asker.taught("query") if number % 2 == 0 else asker
        question = paragraphs(problem, words("query"))
        sql = await way.code(question, _last, _QUERY_TOKENS, number > 1)
        if _LARGEST_OF_EACH.search(sql) and not asker.notes:
            asker = replace(asker, notes=[words("query_total")])
            way = replace(way, notes=asker.notes)
            sql = await way.code(question, _last, _QUERY_TOKENS)
        sql = _on_data(sql, path)
        ran = await guide.use("table_query", path=path, sql=sql, **sheet)
        found, _, notes = ran.output.partition("\n\n")
        if not ran.ok or found == NO_ROWS:
            problem = words("query_failed", sql=sql, problem=ran.output)
            continue
        problem = ""
        agreed = next((each for each in results if _agree(each[1], found)), None)
        if agreed:
            break
        results.append((sql, found, notes))
    if not results:
        if CANNOT_ADD in problem:  # The file is at fault, and its owner needs to hear how.
            raise TaskFailed(f"{path}: {ran.output.removeprefix('Error: ')}")
        return None
    sql, result, notes = agreed or results[0]
    lead = ""
    if len(result) <= _RESULT_RESTATED:
        lead = await guide.stated(result)
    text = paragraphs(
        lead, result, notes, f"From {table.source}, by this query:", markdown.fenced(sql, "sql")
    )
    if _LARGEST_OF_EACH.search(sql):
        return doubted(text, "Its query takes each group's largest row, and not its total.")
    if agreed and figures(result.rpartition("\n")[2]) == figures("0"):
        return doubted(text, "A query also gives 0 when it looks for the wrong thing.")
    return WorkerAnswer(text) if agreed else doubted(text, "Other queries gave other results.")


def _on_data(sql: str, path: str) -> str:
    """The table has one name, where a model may use its file's."""
    file = PurePosixPath(path)
    names = "|".join(map(re.escape, (path, file.name, file.stem)))
    if re.search(r"\bWITH\b", sql, re.IGNORECASE):  # It may have given that name to a query.
        return sql
    return re.sub(rf"""(?i)(\b(?:FROM|JOIN)\s+)(["'`]?)(?:{names})\2(?![\w./])""", r"\1data", sql)


def _last(fences: list[markdown.Fence]) -> str:
    return fences[-1].code.strip()


def _agree(one: str, other: str) -> bool:
    """By their first rows, of which one may have more columns."""
    first, second = (
        {cell.strip() for cell in result.split("\n")[2].strip("|").split("|")}
        for result in (one, other)
    )
    return first <= second or second <= first
