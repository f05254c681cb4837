"""Shared memory: each task's output and each key that an agent has written."""

import time

from windag_desktop.app.wording import joined
from windag_desktop.engine.state import Entry
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.displays.rows import TWO_LINES, Row, Rows
from windag_desktop.ui.displays.texts import LongText
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import column


class MemoryPanel(Panel):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Memory")
        self.rows = Rows("Entries in memory", _describe, TWO_LINES)
        self.value = LongText("Value")
        self.rows.picked.connect(self._pick)
        column(self.rows, self.value, on=self.body, margin=8)

    def refresh(self) -> str | None:
        state = self.controller.state
        self.rows.show_items(list(state.memory.values()) if state else [])
        self.rows.follow(self.document, lambda entry: [entry.node.id])
        entry = self.rows.current
        self.value.show_text(entry.value if entry else "")
        self.value.setVisible(bool(entry))
        return None if self.rows.items else "What tasks pass on to each other appears here."

    def _pick(self, entry: Entry) -> None:
        self.reveal(entry.node.id)


def _describe(entry: Entry) -> Row:
    result = entry.node.result
    is_output = entry.key == entry.node.title
    rating = result.confidence if result and is_output else None
    return Row(
        entry.key,
        "note" if is_output else "key",
        detail=joined(
            entry.author, time.strftime("%X", time.localtime(entry.at)), entry.value[:200]
        ),
        pills=[theme.CONFIDENCE[rating]] if rating else [],
    )
