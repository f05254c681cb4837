"""Turns "a row for each of these" into a map, whose table is saved with no model."""

import difflib
import re
from dataclasses import replace

from windag_desktop.agents.context import TaskFailed
from windag_desktop.agents.prompting import paragraphs
from windag_desktop.agents.quotes import is_quoted_from
from windag_desktop.agents.schemas import record
from windag_desktop.agents.worker.claims import is_file_name
from windag_desktop.agents.worker.guided.asking import list_of, text_of
from windag_desktop.agents.worker.guided.guide import Guide
from windag_desktop.agents.worker.guided.looking import Survey
from windag_desktop.documents.kinds import WORKBOOKS, suffix_of
from windag_desktop.documents.tables import DELIMITED, JSON_LINES
from windag_desktop.plan.model import Source, Task
from windag_desktop.plan.task_types import TaskType
from windag_desktop.plan.validation import SAVED_KINDS
from windag_desktop.skills.matching import terms

_MOST_COLUMNS = 12
_MOST_LABELS = 20
_USUAL_NAME = "table.csv"
_TABLES = (*DELIMITED, *JSON_LINES, *WORKBOOKS, ".json")
_CELL = {"type": ["string", "number", "null"]}


async def as_map(guide: Guide) -> Task | None:
    """None if there is nothing to go through, or no column to fill in."""
    found, task = guide.found, guide.context.task
    tables = [path for path in found.named if suffix_of(path) in _TABLES]
    targets = [
        name for name in (*task.produces, *found.missing) if name.lower().endswith(SAVED_KINDS)
    ]
    if not targets and tables and (len(tables) > 1 or _named_folder(found, guide.task)):
        targets = tables[-1:]  # It is there from an earlier run.
    found = replace(found, named=[path for path in found.named if path not in targets])
    if not (over := _source(found, guide.task)):
        return None
    given = await _columns_of(guide, over.rows) if over.rows else []
    guides = found.shown([path for path in found.named if path != over.rows])
    asker = guide.about(guides)
    said = await asker.like(
        "table",
        columns=list_of(text_of(40), _MOST_COLUMNS, 1),
        labels=list_of(text_of(60), _MOST_LABELS),
    )
    known = {name.casefold(): name for name in given}
    names = (_as_spelt(name.strip(), asker.material) for name in said["columns"] if name.strip())
    columns = list(dict.fromkeys(known.get(name.casefold(), name) for name in names))
    cells: dict[str, object] = {name: _CELL for name in columns if name not in given}
    if not cells:
        return None
    labels = [
        label
        for label in dict.fromkeys(said["labels"])
        if is_quoted_from(label, asker.material) and not (label in columns or is_file_name(label))
    ]
    if len(labels) > 1:
        cells[await _label_column(guide, list(cells), labels)] = {"enum": labels}
    target = targets[0] if targets else None if await guide.exists(_USUAL_NAME) else _USUAL_NAME
    return Task(
        title=f"Fill in {', '.join(cells)}"[:80],
        description=paragraphs(guide.task, guides),
        type=TaskType.MAP,
        over=over,
        output_schema=record(**cells),
        save_as=target,
        columns=tuple(columns),
        assignee=guide.context.attempt.agent,
        model=task.model,
        tier=task.tier,
        samples=task.samples,
        escalate=task.escalate,
    )


def _as_spelt(name: str, task: str) -> str:
    """Models mend the spelling of a column's name, which a program may rely on."""
    if name.casefold() in task.casefold():
        return name
    return next(iter(difflib.get_close_matches(name, re.findall(r"\w+", task), 1, 0.8)), name)


def _source(found: Survey, task: str) -> Source | None:
    """What the task names comes before what merely matches, and a table before a folder."""
    best = found.paths[:1]
    groups = [Source(files=pattern) for pattern in found.groups]
    candidates = [
        *(Source(rows=path) for path in found.named if suffix_of(path) in _TABLES),
        *_named_folder(found, task),
        *(Source(rows=path) for path in found.named if suffix_of(path) in (".txt", ".md")),
        *(Source(rows=path) for path in best if suffix_of(path) in _TABLES),
        *groups,
        *(Source(rows=path) for path in best),
    ]
    return next(iter(candidates), None)


def _named_folder(found: Survey, task: str) -> list[Source]:
    asked = set(terms(task))
    likeliest = list(found.groups)[:1]
    return [Source(files=each) for each in likeliest if asked & set(terms(each.partition("*")[0]))]


async def _label_column(guide: Guide, columns: list[str], labels: list[str]) -> str:
    if len(columns) == 1:
        return columns[0]
    case = f"Columns: {', '.join(columns)}\nLabels: {', '.join(labels)}"
    return str((await guide.asker.like("label_column", case, column={"enum": columns}))["column"])


async def _columns_of(guide: Guide, path: str) -> list[str]:
    try:
        return await guide.columns_of(path)
    except TaskFailed:
        return []
