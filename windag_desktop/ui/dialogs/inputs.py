"""Asks for a plan's inputs before it runs."""

from collections.abc import Mapping

from PySide6.QtWidgets import QWidget

from windag_desktop.plan.inputs import wanted
from windag_desktop.plan.model import Plan
from windag_desktop.ui.dialogs.sheet import Sheet
from windag_desktop.ui.dialogs.waiting import answer_of
from windag_desktop.ui.forms import editors as ed
from windag_desktop.ui.forms.form import Draft, Field, Misfit, Values
from windag_desktop.ui.forms.pieces import scrolled


async def ask_inputs(
    parent: QWidget | None, plan: Plan, given: Mapping[str, str]
) -> dict[str, str] | None:
    """`given` with a value for each of the plan's inputs, or None if the person cancels."""
    defaults = wanted(plan)
    if not defaults:
        return dict(given)
    dialog = InputsDialog(parent, defaults, given)
    return {**given, **dialog.answers} if await answer_of(dialog) else None


class InputsDialog(Sheet):
    def __init__(
        self, parent: QWidget | None, defaults: Mapping[str, str | None], given: Mapping[str, str]
    ) -> None:
        lead = "These take the place of each {{name}} in this run."
        super().__init__(parent, "Inputs", lead, "Run")
        self.answers: dict[str, str] = {}
        self._defaults = defaults
        editor = ed.prose(lines=1, submits=True)
        fields = [Field(name, name, editor, "Shift+Enter starts a new line.") for name in defaults]
        self.form = Draft(fields, {**defaults, **given}, self._complete)
        self.fill(scrolled(self.form), 520, 160 + 66 * len(fields))
        empty = (name for name in defaults if not self.form.values[name])
        self.form.reveal(next(empty, fields[0].name))

    async def save(self) -> None:
        self.answers = self.form.result()

    def _complete(self, values: Values) -> dict[str, str]:
        for name, default in self._defaults.items():
            if default is None and not values[name]:
                raise Misfit(name, "The plan needs a value for this.")
        return {name: values[name] or "" for name in self._defaults}
