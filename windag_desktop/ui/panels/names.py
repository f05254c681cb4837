"""Finds what `{{name}}` can stand for in a task: the plan's inputs, and its item's columns."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from windag_desktop import storage
from windag_desktop.errors import WindagError
from windag_desktop.plan.editing.outline import Outline
from windag_desktop.plan.inputs import FIELD, ITEM, fill, values_of
from windag_desktop.plan.model import Plan, Source
from windag_desktop.ui.qt.background import Newest


class Names(QObject):
    """Those of the task that it last followed. A table's columns arrive a moment later."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.workspace: Callable[[], Path] = Path.cwd
        self._own: list[str] = []
        self._columns: list[str] = []
        self._table: tuple[str, Path, str | None] | None = None
        self._reading = Newest(self)

    def __call__(self) -> list[str]:
        return [*(FIELD + name for name in self._columns), *self._own]

    def follow(self, plan: Plan, outline: Outline, task_id: str) -> None:
        around = [outline[own] for own in (task_id, *outline.ancestors(task_id))]
        over = next((task.over for task in around if task.over is not None), None)
        given = (name for task in around for name in task.with_)
        self._own = list(dict.fromkeys([*([] if over is None else [ITEM]), *given, *plan.inputs]))
        if not (isinstance(over, Source) and over.rows):
            rows = (
                item for item in (over if isinstance(over, tuple) else ()) if isinstance(item, dict)
            )
            self._table, self._columns = None, list(next(rows, ()))
            return
        table = task_id, self.workspace() / fill(over.rows, values_of(plan)), over.sheet
        if table != self._table:
            self._table = table
            self._reading.start(partial(self._read, *table[1:]))

    async def _read(self, path: Path, sheet: str | None) -> None:
        columns = await asyncio.to_thread(_columns_of, path, sheet)
        if self._table:
            self._columns = columns


def _columns_of(path: Path, sheet: str | None) -> list[str]:
    """None if the table cannot be read, which its run will say."""
    from windag_desktop.documents import reading  # It would delay the launch.
    from windag_desktop.documents.tables import read_table

    with suppress(WindagError):
        text = reading.table_text(path.name, storage.read_bytes(path), sheet)
        return list(read_table(path.name, text).columns)
    return []
