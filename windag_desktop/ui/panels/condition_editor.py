"""Edits a list of conditions, each as a small form."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from windag_desktop.errors import Refusal
from windag_desktop.plan.conditions import Condition, Value, as_text, parsed
from windag_desktop.plan.inputs import FIELD, ITEM
from windag_desktop.plan.model import Task
from windag_desktop.ui.forms import editors as ed
from windag_desktop.ui.forms.form import plainly
from windag_desktop.ui.widgets.parts import STRETCH, button, column, row

Tasks = Callable[[], Mapping[str, Task]]
Names = Callable[[], Iterable[str]]

_ITEM, _INPUT = ("item", ""), ("input", "")
_TESTS = {
    "is_": "is",
    "is_not": "is not",
    "contains": "contains",
    "above": "is above",
    "below": "is below",
}


class _One(QWidget):
    edited = Signal()

    def __init__(self, tasks: Tasks, names: Names, remove: Callable[["_One"], object]) -> None:
        super().__init__()
        self._tasks, self._names = tasks, names
        self.subject = ed.choice(self._subjects)()
        self.field = ed.line("All of it, or a field", self._fields)()
        self.test = ed.choice(_TESTS)()
        self.value = ed.line("A value, or a | b", parse=str)()
        parts = {
            "What is tested": self.subject,
            "Field": self.field,
            "Test": self.test,
            "Value": self.value,
        }
        for name, editor in parts.items():
            editor.widget.setAccessibleName(name)
            editor.edited.connect(lambda *_: self.edited.emit())
        remover = button("", partial(remove, self), icon="x", role="quiet")
        remover.setAccessibleName("Remove this condition")
        first = row(self.subject.widget, remover, gap=4)
        first.setStretch(0, 1)
        column(
            first,
            self.field.widget,
            row(self.test.widget, self.value.widget, gap=4),
            on=self,
            gap=4,
        )
        self._written: Condition | None = None

    def write(self, condition: Condition | None) -> None:
        self._written = condition
        if condition is None:
            self.subject.write(next(iter(self._subjects())))
            self.test.write("is_")
            return
        own = _ITEM if condition.item else _INPUT
        self.subject.write(("task", condition.task) if condition.task else own)
        self.field.write(condition.field or condition.item or condition.input)
        self.test.write(condition.test[0])
        self.value.write(_shown(condition))

    def read(self) -> Condition:
        (kind, task), field = self.subject.read(), self.field.read()
        test, text = self.test.read(), self.value.read()
        if not (task or field):
            raise Refusal("Name the input." if kind == "input" else "Name the item's field.")
        if self._written and (test, text) == (self._written.test[0], _shown(self._written)):
            value = self._written.test[1]  # As text, "7" and 7 look alike.
        elif not text.strip():
            raise Refusal("Give a value to compare with.")
        elif "|" in text and test in ("is_", "is_not"):
            value = tuple(map(_typed, text.split("|")))
        else:
            value = _typed(text)
        subject: dict[str, Any] = {"task": task, "field": field} if task else {kind: field}
        with plainly():
            return Condition.model_validate(subject | {test: value})

    def _subjects(self) -> dict[tuple[str, str], str]:
        tasks = {("task", own): task.title for own, task in self._tasks().items()}
        return tasks | {_ITEM: "The item", _INPUT: "An input"}

    def _fields(self) -> list[str]:
        if (subject := self.subject.read()) == _ITEM:
            return [name.removeprefix(FIELD) for name in self._names() if name.startswith(FIELD)]
        if subject == _INPUT:
            return [name for name in self._names() if name.partition(".")[0] != ITEM]
        task = self._tasks().get(subject[1])
        names = task.output_schema.get("properties") if task and task.output_schema else None
        return list(names) if isinstance(names, dict) else []


class _Conditions(QWidget):
    edited = Signal()

    def __init__(self, tasks: Tasks, names: Names, invitation: str) -> None:
        super().__init__()
        self._tasks, self._names = tasks, names
        self._forms: list[_One] = []
        self._list = column(gap=10)
        adder = button(invitation, self._add_blank, icon="plus", role="quiet")
        column(self._list, row(adder, STRETCH), on=self, gap=4)
        self.setFocusProxy(adder)

    def read(self) -> tuple[Condition, ...]:
        return tuple(form.read() for form in self._forms)

    def write(self, conditions: Sequence[Condition] | None) -> None:
        for form in self._forms:
            form.hide()
            form.deleteLater()
        self._forms = []
        for condition in conditions or ():
            self._add(condition)

    def _add(self, condition: Condition | None) -> _One:
        form = _One(self._tasks, self._names, self._remove)
        form.write(condition)
        form.edited.connect(self.edited)
        self._forms.append(form)
        self._list.addWidget(form)
        return form

    def _add_blank(self) -> None:
        self._add(None).subject.widget.setFocus()

    def _remove(self, form: _One) -> None:
        self._forms.remove(form)
        form.hide()
        form.deleteLater()
        self.edited.emit()


def conditions(tasks: Tasks, names: Names, invitation: str) -> ed.Maker:
    """`tasks` gives those that may be tested, by id."""

    def make() -> ed.Editor:
        box = _Conditions(tasks, names, invitation)

        def titles() -> dict[str, str]:
            return {own: task.title for own, task in tasks().items()}

        return ed.Editor(box, box.edited, box.read, box.write, options=titles)

    return make


def _shown(condition: Condition) -> str:
    return " | ".join(map(as_text, condition.values))


def _typed(text: str) -> Value:
    """A number or a switch only if it is written as JSON would write it, so 007 stays text."""
    value = parsed(text := text.strip())
    is_plain = isinstance(value, int | float) and math.isfinite(value) and as_text(value) == text
    return value if is_plain and isinstance(value, int | float) else text
