"""Writes new files, one a call, and mends them until they do what the task says."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from windag_desktop.agents.context import TaskFailed
from windag_desktop.agents.markdown import Fence
from windag_desktop.agents.prompting import paragraphs
from windag_desktop.agents.status_lines import WorkerAnswer
from windag_desktop.agents.worker.claims import is_file_name
from windag_desktop.agents.worker.guided import editing, syntax, trying
from windag_desktop.agents.worker.guided.asking import list_of, words
from windag_desktop.agents.worker.guided.changes import (
    FILE_TOKENS,
    MOST_FILES,
    TEXT_SHOWN,
    Changes,
    is_code,
    without_caption,
)
from windag_desktop.agents.worker.guided.guide import Guide
from windag_desktop.agents.worker.guided.looking import is_test
from windag_desktop.documents.kinds import suffix_of
from windag_desktop.errors import Refusal
from windag_desktop.tools.tool import ends

_MENDS = 2
_WRITTEN_AS = {".docx": ", as Markdown,", ".pdf": ", as Markdown,", ".xlsx": ", as CSV,"}
_NEW_PATH = {"type": "string", "pattern": r"^[A-Za-z0-9_][A-Za-z0-9_./-]{0,60}\.[a-z]{1,5}$"}


async def create(changes: Changes) -> WorkerAnswer | None:
    """None if all the files that it names are there already."""
    guide = changes.guide
    if not (paths := [path for path in await _wanted(guide) if not await guide.exists(path)]):
        return None
    notes = [path for path in paths if suffix_of(path) == ".md"]
    for path in sorted((path for path in paths if path not in notes), key=is_test):
        await _write(changes, path)
    trial = await _tried_and_mended(changes)
    for path in notes:  # They describe the code as it has turned out.
        await _write(changes, path)
    if not (guide.has_run or guide.context.task.check) and any(map(is_code, paths)):
        return changes.account(None, "Nothing has run this code.")
    return changes.account(trial.tests, trial.doubt)


async def _wanted(guide: Guide) -> list[str]:
    """The model's list, which leaves out mere data, with every program that the task names."""
    named = list(filter(is_file_name, guide.found.missing))
    certain = [*guide.context.task.produces, *(n for n in named if is_code(n) or len(named) == 1)]
    said = await guide.about("").like("files", files=list_of(_NEW_PATH, MOST_FILES, 1))
    listed = {PurePosixPath(path).name: path for path in said["files"]}
    for path in certain:  # The model may add a folder, but only one that the task speaks of.
        own = listed.get(name := PurePosixPath(path).name, path)
        is_spoken_of = "/" not in path and all(part in guide.task for part in own.split("/"))
        listed[name] = own if is_spoken_of else path
    return list(listed.values())


async def _tried_and_mended(changes: Changes) -> trying.Trial:
    guide = changes.guide
    command = await trying.test_command(guide, changes.paths)
    trial = await trying.try_out(guide, command, changes.paths)
    for _ in range(_MENDS):
        if not trial.doubt:
            break
        with suppress(TaskFailed):
            if trial.failed_file:  # Shown its own wrong output, the model would keep that.
                await _write(changes, trial.failed_file, trial.doubt.removesuffix("."))
            else:
                await editing.mend(changes, trying.failure(trial.tests))
        trial = await trying.try_out(guide, command, changes.paths)
    return trial


def _fit(fence: Fence, path: str) -> tuple[bool, bool, int]:
    """A model may write all the task's files at once. One that imports this file is another."""
    stem = re.escape(PurePosixPath(path).stem)
    imports_it = re.search(rf"^(from|import) {stem}\b", fence.code, re.MULTILINE)
    code = syntax.with_imports(path, fence.code)
    is_prose = fence.language in ("markdown", "md")
    is_of_its_kind = is_prose == (
        suffix_of(path) in (".md", ".docx", ".pdf")
    ) and not syntax.fault_in(path, code)
    return is_of_its_kind, not imports_it, len(fence.code)


async def _write(changes: Changes, path: str, trouble: str = "") -> None:
    def accept(fences: list[Fence]) -> str:
        code = without_caption(max(fences, key=lambda fence: _fit(fence, path)).code, [path])
        if fault := syntax.fault_in(path, code := syntax.with_imports(path, code)):
            raise Refusal(fault)
        return code

    found = changes.guide.found
    others = (changes.excerpt(other) for other in changes.paths if other != path)
    written = (replace(each, text=ends(each.text, TEXT_SHOWN)).shown for each in others)
    read = "" if is_code(path) else await changes.guide.read_whole()
    read = read or found.shown(found.named or found.matched[:2])
    asker = changes.guide.about(paragraphs(read, *written))
    asker = asker.taught("create") if is_code(path) else asker
    earlier = trouble and f"An earlier try failed. {trouble}"
    question = paragraphs(
        earlier, words("create", path=path + _WRITTEN_AS.get(suffix_of(path), ""))
    )
    await changes.write(path, await asker.code(question, accept, FILE_TOKENS, bool(trouble)))
