"""A form: fields as data, laid out, kept in step with their values, and told what is wrong."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from pydantic import ValidationError
from PySide6.QtCore import Signal
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QBoxLayout, QCheckBox, QLineEdit, QPlainTextEdit, QWidget

from windag_desktop.errors import Refusal
from windag_desktop.records.spelling import fold
from windag_desktop.ui.forms.editors import Maker
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import button, column, row
from windag_desktop.ui.widgets.pieces import Note, boxed, caption, restyle

Values = Mapping[str, Any]
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    label: str
    editor: Maker
    hint: str = ""
    applies: Callable[[Values], object] = lambda _: True
    section: str = ""
    """Fields of a section are folded away under its name."""
    beside: bool = False
    """Shares the line of the field before it."""
    implies: Callable[[Any], Values] = lambda _: {}
    """In a `Draft`, the values that choosing one here gives to other fields."""
    aside: str = ""
    """Words after its label."""


class FieldError(Refusal):
    """A refusal that belongs under one field."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Put a Refusal under a field."""
    try:
        yield
    except Refusal as refusal:
        raise FieldError(name, str(refusal)) from None


@contextmanager
def plainly() -> Iterator[None]:
    """Turn pydantic's complaint into a `FieldError`."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ").partition(", unable to")[0].rstrip(".")
        message = message.replace("Input should", "This should").replace(
            "valid integer", "whole number"
        )
        message = "This is needed" if first["type"] in ("missing", "string_too_short") else message
        name = str(first["loc"][0]) if first["loc"] else ""
        raise FieldError(name, f"{message[0].upper()}{message[1:]}.") from None


class _Row(QWidget):
    def __init__(self, field: Field) -> None:
        super().__init__()
        self.field, self.editor, self.problem = field, field.editor(), Note()
        self.options: object = None
        widget = self.editor.widget
        widget.setObjectName(field.name)
        widget.setAccessibleName(field.label)
        widget.setAccessibleDescription(field.hint)
        self.setToolTip(theme.tooltip(field.hint))
        layout = column(widget, self.problem, on=self, gap=4)
        if isinstance(widget, QCheckBox):
            widget.setText(field.label)
        else:
            layout.insertWidget(0, caption("  ·  ".join(filter(None, (field.label, field.aside)))))
        layout.addStretch()

    def complain(self, message: str = "") -> None:
        self.problem.say(message, "red")
        self.editor.widget.setAccessibleDescription(message or self.field.hint)
        restyle(self.editor.widget, "invalid", bool(message))


class _Section(QWidget):
    def __init__(self, title: str) -> None:
        super().__init__()
        self.fields = column(gap=12)
        self._body = boxed(self.fields)
        self.opener = button(title, icon="caret-right", role="quiet")
        self.opener.setCheckable(True)
        self.opener.setStyleSheet(
            "QPushButton { text-align: left; padding: 3px 0; background: transparent; }"
        )
        self.opener.toggled.connect(self._unfold)
        column(self.opener, self._body, on=self)
        self._body.hide()

    def _unfold(self, unfolded: bool) -> None:
        self.opener.setIcon(theme.icon("caret-down" if unfolded else "caret-right"))
        self._body.setVisible(unfolded)


class Form(QWidget):
    """Fields laid out in sections. `commit` takes each edit, or raises a Refusal to show there."""

    def __init__(
        self,
        fields: Iterable[Field],
        commit: Callable[[str, Any], object],
        usual: Values | None = None,
    ) -> None:
        """A section's title counts its values that are not the `usual` ones."""
        super().__init__()
        self._past_costs = usual or {}
        self.values: dict[str, Any] = {}
        self.rows = {field.name: _Row(field) for field in fields}
        self._commit = commit
        self._sections: dict[str, _Section] = {}
        self._writing = False
        self._editing: _Row | None = None
        self._lay_out()
        for each in self.rows.values():
            each.editor.edited.connect(partial(self._edited, each))

    def load(self, values: Values, *, afresh: bool = False) -> None:
        """Show values. Unless `afresh`, what is being typed and what has not changed stay put."""
        before, self.values = self.values, dict.fromkeys(self.rows) | dict(values)
        values = self.values
        for name, each in self.rows.items():
            options = each.editor.options and each.editor.options()
            same = name in before and before[name] == values.get(name) and options == each.options
            each.options = options
            if (afresh or not same) and each is not self._editing:
                self._write(each)
                each.complain()
        applying = {each for each in self.rows.values() if each.field.applies(values)}
        for each in self.rows.values():
            each.setVisible(each in applying or each is self._editing)
        for title, section in self._sections.items():
            names = [each.field.name for each in applying if each.field.section == title]
            count = sum(self._past_costs.get(name, values[name]) != values[name] for name in names)
            section.opener.setText(f"{title}  ·  {count} set" if count else title)
            section.setVisible(bool(names))

    def set_read_only(self, read_only: bool) -> None:
        for each in self.rows.values():
            widget = each.editor.widget
            if isinstance(widget, QLineEdit | QPlainTextEdit):
                widget.setReadOnly(read_only)  # It can still be scrolled and copied.
            else:
                widget.setEnabled(not read_only)

    def reveal(self, name: str) -> None:
        each = self.rows[name]
        if each.field.section:
            self._sections[each.field.section].opener.setChecked(True)
        widget = each.editor.widget
        widget.setFocus()
        if isinstance(widget, QPlainTextEdit):
            widget.moveCursor(QTextCursor.MoveOperation.End)

    def _lay_out(self) -> None:
        top = column(on=self, gap=12)
        previous: QBoxLayout | None = None
        for each in self.rows.values():
            title = each.field.section
            if title and title not in self._sections:
                self._sections[title] = _Section(title)
                top.addWidget(self._sections[title])
            if not (previous and each.field.beside):
                previous = row()
                (self._sections[title].fields if title else top).addLayout(previous)
            previous.addWidget(each, 1)

    def _write(self, each: _Row) -> None:
        self._writing = True
        try:
            each.editor.write(self.values.get(each.field.name))
        finally:
            self._writing = False

    def _edited(self, each: _Row, *_: object) -> None:
        if self._writing:
            return
        self._editing = each
        each.complain()
        try:
            with plainly():
                self._commit(each.field.name, each.editor.read())
        except Refusal as refusal:
            each.complain(str(refusal))
            if not each.editor.typed:
                self._write(each)
        finally:
            self._editing = None


class Draft(Form, Generic[T]):
    """A form that keeps its own values until `result` is asked for. `build` makes that of them."""

    changed = Signal()

    def __init__(
        self,
        fields: Iterable[Field],
        values: Values,
        build: Callable[[Values], T],
        usual: Values | None = None,
    ) -> None:
        super().__init__(fields, self._take, usual)
        self._build = build
        self.load(values, afresh=True)

    def result(self) -> T:
        """Raises a Refusal, and puts the cursor in the field at fault."""
        try:
            return self._checked()
        except FieldError as misfit:
            if each := self._row_of(misfit):
                each.complain(str(misfit))
                self.reveal(each.field.name)
                raise Refusal(f"{each.field.label}: {misfit}") from None
            raise

    def _checked(self) -> T:
        for name, each in self.rows.items():
            if each.field.applies(self.values):
                with blamed_on(name):
                    each.editor.read()
        with plainly():
            return self._build(self.values)

    def _row_of(self, misfit: FieldError) -> _Row | None:
        return next((r for name, r in self.rows.items() if fold(name) == fold(misfit.name)), None)

    def _take(self, name: str, value: Any) -> None:
        self.load({**self.values, name: value, **self.rows[name].field.implies(value)})
        self.changed.emit()
        try:
            self._checked()
        except Refusal as refusal:
            # What is wrong elsewhere may only be unfinished, so that waits for `result`.
            if isinstance(refusal, FieldError) and self._row_of(refusal) is self.rows[name]:
                self.rows[name].complain(str(refusal))


def given(values: Values, names: Iterable[str]) -> dict[str, Any]:
    """Those of the values that are set, so that a record takes its defaults for the others."""
    return {name: values[name] for name in names if values.get(name) is not None}
