"""The kinds of field: a widget each, with how a value is written to it and read back."""

import json
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import SignalInstance
from PySide6.QtWidgets import QCheckBox, QWidget

from windag_desktop.errors import Refusal
from windag_desktop.records.spelling import quote
from windag_desktop.ui.forms.controls import Line, Menu, Picks, Prose, Template
from windag_desktop.ui.widgets import theme


@dataclass(frozen=True, slots=True)
class Editor:
    widget: QWidget
    edited: "SignalInstance[Any]"
    read: Callable[[], Any]
    """Raises a Refusal for text that stands for no value."""
    write: Callable[[Any], object]
    typed: bool = True
    """Its value comes about key by key, so a refused one is left in it to be finished."""
    options: Callable[[], object] | None = None
    """What it offers. It is written again when that differs."""


Maker = Callable[[], Editor]


def _written(value: object) -> str:
    return "" if value is None else str(value)


def line(
    placeholder: str = "",
    offer: Callable[[], Iterable[str]] | None = None,
    parse: Callable[[str], Any] = lambda text: text.strip() or None,
    show: Callable[[Any], str] = _written,
) -> Maker:
    """A short text, or None."""

    def make() -> Editor:
        box = Line(placeholder, offer)

        def write(value: Any) -> None:
            box.setText(show(value))
            box.setCursorPosition(0)

        return Editor(box, box.textChanged, lambda: parse(box.text()), write)

    return make


def number(placeholder: str = "") -> Maker:
    """Digits, which the record that takes them checks, or None for its default."""
    return line(placeholder, show=lambda value: _written(value).removesuffix(".0"))


def prose(
    placeholder: str = "",
    lines: int = 3,
    *,
    parse: Callable[[str], Any] = lambda text: text or None,
    show: Callable[[Any], str] = _written,
    mono: bool = False,
    submits: bool = False,
) -> Maker:
    def make() -> Editor:
        box = Prose(placeholder, lines, submits=submits)
        if mono:
            box.setFont(theme.font(12, mono=True))
        return Editor(
            box, box.textChanged, lambda: parse(box.text()), lambda v: box.setPlainText(show(v))
        )

    return make


def template(placeholder: str, offer: Callable[[], Iterable[str]]) -> Maker:
    def make() -> Editor:
        box = Template(placeholder, offer)
        return Editor(box, box.textChanged, box.text, lambda v: box.setPlainText(_written(v)))

    return make


def code(placeholder: str = "") -> Maker:
    return prose(placeholder, 1, mono=True)


def lines_of(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split("\n"))))


def names(placeholder: str) -> Maker:
    """Texts, one a line."""
    return prose(placeholder, 1, parse=lines_of, show=lambda value: "\n".join(value or ()))


def pairs(placeholder: str, sign: str = "=") -> Maker:
    """Names and their values, one pair a line."""

    def parse(text: str) -> dict[str, str]:
        found = {}
        for index, entry in enumerate(lines_of(text), 1):
            name, signed, value = map(str.strip, entry.partition(sign.strip()))
            if not (name and signed):
                raise Refusal(f"Write entry {index} like {placeholder}.")
            if name in found:
                raise Refusal(f"{quote(name)} is given twice.")
            found[name] = value
        return found

    def show(value: Mapping[str, str] | None) -> str:
        return "\n".join(f"{name}{sign}{text}" for name, text in (value or {}).items())

    return prose(placeholder, 1, parse=parse, show=show, mono=True)


def program(placeholder: str) -> Maker:
    """A program and its arguments, quoted as in a shell."""

    def parse(text: str) -> tuple[str, ...]:
        words = shlex.shlex(text, posix=True)
        words.whitespace_split, words.commenters = True, ""
        words.escape = ""  # A backslash is a part of a Windows path.
        try:
            return tuple(words)
        except ValueError:
            raise Refusal("A quotation mark is not closed.") from None

    return prose(
        placeholder, 1, parse=parse, show=lambda v: shlex.join(v or ()), mono=True, submits=True
    )


def from_json(text: str) -> Any:
    try:
        return json.loads(text) if text.strip() else None
    except (ValueError, RecursionError) as error:
        raise Refusal(f"This is not JSON. {error}.") from None


def to_json(value: Any) -> str:
    return "" if value is None else json.dumps(value, indent=2, ensure_ascii=False)


def switch() -> Editor:
    box = QCheckBox()
    return Editor(box, box.toggled, box.isChecked, lambda v: box.setChecked(bool(v)), typed=False)


def choice(options: Mapping[Any, str] | Callable[[], Mapping[Any, str]]) -> Maker:
    """One of some values, given with their words. A value that is not among them is shown too."""
    offered = options if callable(options) else lambda: options

    def make() -> Editor:
        box = Menu()
        values: list[Any] = []

        def write(value: Any) -> None:
            words = dict(offered())
            words.setdefault(value, _written(value))
            values[:] = words
            box.clear()
            box.addItems(list(words.values()))
            box.setCurrentIndex(values.index(value))

        return Editor(
            box, box.currentIndexChanged, lambda: values[box.currentIndex()], write, False, offered
        )

    return make


def picks(placeholder: str, offer: Callable[[], Mapping[str, str]], others: bool = False) -> Maker:
    def make() -> Editor:
        box = Picks(placeholder, offer, others=others)
        return Editor(
            box, box.changed, lambda: box.keys, lambda v: box.show_keys(v or ()), False, offer
        )

    return make
