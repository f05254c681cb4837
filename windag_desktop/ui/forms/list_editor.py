"""A list of things beside a form for the chosen one: agents, endpoints, MCP servers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from windag_desktop.errors import Refusal
from windag_desktop.ui.forms.form import Draft, Field, Values, plainly
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import STRETCH, button, column, row
from windag_desktop.ui.widgets.pieces import boxed, listing, paragraph, scrolled, tab_after

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Kind(Generic[T]):
    """What a `ListEditor` lists."""

    noun: str
    icon: str
    empty: str
    """Says what these are for, while there are none."""
    fields: Sequence[Field]
    build: Callable[[Values], T]
    blank: Values
    """The values of a new one."""
    title: Callable[[Values], str] = lambda values: values.get("name") or ""
    """No two may have the same."""
    extra: Callable[[Draft[T]], Sequence[QWidget]] = lambda _: ()
    """What goes under the form."""


@dataclass(slots=True, eq=False)
class _Entry(Generic[T]):
    first: Values
    form: Draft[T] | None = None
    """Made when it is first shown. Each has its own, so that half-typed text survives."""
    page: QWidget | None = None

    @property
    def values(self) -> Values:
        return self.form.values if self.form else self.first


class ListEditor(QWidget, Generic[T]):
    """A list of agents, endpoints or servers, beside a form for the chosen one."""

    changed = Signal()

    def __init__(self, kind: Kind[T], entries: Iterable[Values], *buttons: QWidget) -> None:
        super().__init__()
        self._kind = kind
        self._entries: list[_Entry[T]] = []
        self.list = listing(f"{kind.noun[0].upper()}{kind.noun[1:]}s")
        self.list.currentRowChanged.connect(self._show)
        adder = button("Add", self._add, icon="plus")
        adder.setAccessibleName(f"Add {kind.noun}")
        self._remover = button("Remove", self._remove, icon="trash")
        self._remover.setAccessibleName(f"Remove {kind.noun}")
        self._last_button = (self._remover, *buttons)[-1]
        tools = row(adder, self._remover)
        side = boxed(column(self.list, tools, *buttons))
        side.setFixedWidth(200)
        empty = paragraph(kind.empty, tone="muted")
        empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        empty.setMargin(48)
        self._pages = QStackedWidget()
        self._pages.addWidget(boxed(column(STRETCH, empty, STRETCH)))
        row(side, self._pages, on=self).setSpacing(16)
        for values in entries:
            self._append(values)
        self.list.setCurrentRow(0)
        self._show()

    @property
    def form(self) -> Draft[T] | None:
        """The form of the chosen entry."""
        return self._entries[self.list.currentRow()].form if self._entries else None

    @property
    def values(self) -> list[Values]:
        return [entry.values for entry in self._entries]

    def merge(self, entries: Iterable[Values]) -> None:
        """Add entries. Each takes the place of its namesake's values."""
        places = {self._key(entry.values): index for index, entry in enumerate(self._entries)}
        for values in entries:
            if (index := places.get(self._key(values))) is None:
                self._append(values)
                continue
            entry = self._entries[index]
            entry.first = {**entry.values, **values}
            if entry.form:
                entry.form.load(entry.first, afresh=True)
            self._retitle(entry)
        self.list.setCurrentRow(len(self._entries) - 1)
        self.changed.emit()

    def results(self) -> list[T]:
        """Raises a Refusal, and shows the entry at fault."""
        built: dict[str, T] = {}
        for index, entry in enumerate(self._entries):
            try:
                with plainly():
                    made = entry.form.result() if entry.form else self._kind.build(entry.first)
                if self._key(entry.values) in built:
                    raise Refusal(f"Another {self._kind.noun} is called the same.")
            except Refusal as refusal:
                self.list.setCurrentRow(index)
                raise Refusal(f"{self._title(entry.values)} › {refusal}") from None
            built[self._key(entry.values)] = made
        return list(built.values())

    def _key(self, values: Values) -> str:
        return self._kind.title(values).casefold()

    def _title(self, values: Values) -> str:
        return self._kind.title(values) or f"New {self._kind.noun}"

    def _append(self, values: Values) -> None:
        self._entries.append(_Entry(values))
        self.list.addItem(self._title(values))
        self.list.item(self.list.count() - 1).setIcon(theme.icon(self._kind.icon))

    def _add(self) -> None:
        self._append(self._kind.blank)
        self.list.setCurrentRow(len(self._entries) - 1)
        if self.form:
            self.form.reveal(self._kind.fields[0].name)

    def _remove(self) -> None:
        index = self.list.currentRow()
        if page := self._entries.pop(index).page:
            self._pages.removeWidget(page)
            page.deleteLater()
        self.list.blockSignals(True)  # It would report a row by its number before the removal.
        self.list.takeItem(index)
        self.list.blockSignals(False)
        self._show()
        self.changed.emit()

    def _retitle(self, entry: _Entry[T]) -> None:
        title, item = self._title(entry.values), self.list.item(self._entries.index(entry))
        item.setText(title)
        item.setToolTip(theme.tooltip(title))
        self.changed.emit()

    def _show(self) -> None:
        self._remover.setEnabled(bool(self._entries))
        if not self._entries:
            self._pages.setCurrentIndex(0)
            return
        entry, kind = self._entries[self.list.currentRow()], self._kind
        if entry.page is None:
            entry.form = Draft(kind.fields, entry.first, kind.build, kind.blank)
            entry.form.changed.connect(partial(self._retitle, entry))
            entry.page = scrolled(entry.form, *kind.extra(entry.form))
            self._pages.addWidget(entry.page)
            tab_after(self._last_button, entry.page)
        self._pages.setCurrentWidget(entry.page)
