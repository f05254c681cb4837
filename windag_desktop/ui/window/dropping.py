"""What becomes of a file or a folder that is dropped on the window."""

import asyncio
import glob
from pathlib import Path

from windag_desktop.plan.editing import edits
from windag_desktop.plan.formats.imports import claude, crewai
from windag_desktop.plan.model import Source, Task
from windag_desktop.plan.task_types import TaskType
from windag_desktop.ui.widgets.waiting import later
from windag_desktop.ui.window.notices import Topic
from windag_desktop.ui.window.parts import TabParts

_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl")


async def take(parts: TabParts, path: Path) -> None:
    """A table or a folder of documents becomes a map. Anything else is opened as a plan."""
    path = await asyncio.to_thread(path.resolve)
    if path.suffix.lower() not in _TABLES and not await asyncio.to_thread(_holds_documents, path):
        parts.plan_wanted.emit(path)
    elif path.is_relative_to(workspace := parts.setup.workspace.resolve()):
        await _add_map(parts, path, path.relative_to(workspace))
    else:
        folder = path if path.is_dir() else path.parent
        offers = {f"Use {folder.name} as the workspace": later(_move_there, parts, folder, path)}
        text = f"{path.name} is outside the workspace, so tasks cannot read it."
        parts.notices.show(Topic.MESSAGE, text, "blue", offers)


def _holds_documents(path: Path) -> bool:
    return path.is_dir() and not (crewai.file_in(path) or claude.holds_agents(path))


async def _move_there(parts: TabParts, folder: Path, path: Path) -> None:
    await parts.choosers.use_workspace(folder)
    if parts.setup.workspace.resolve() == folder:
        await _add_map(parts, path, path.relative_to(folder))


async def _add_map(parts: TabParts, path: Path, relative: Path) -> None:
    if not await parts.launcher.edit_plan():
        return
    if path.suffix.lower() in _TABLES:
        title, over = f"Each row of {path.name}", Source(rows=relative.as_posix())
    else:
        pattern = Path(glob.escape(relative.as_posix()), "*").as_posix()
        title, over = f"Each file in {path.name}", Source(files=pattern)
    plan, task_id = edits.add(parts.document.plan, Task(title=title, type=TaskType.MAP, over=over))
    parts.notices.clear(Topic.MESSAGE)
    if parts.document.apply("Add a map", plan):
        parts.stage.draw()
        parts.stage.canvas.reveal(task_id)
