"""Asks for a plan's inputs before it runs."""

from collections.abc import Mapping

from PySide6.QtWidgets import QCheckBox, QWidget

from windag_desktop.app.wording import line
from windag_desktop.plan.inputs import names_used, wanted
from windag_desktop.plan.model import Plan
from windag_desktop.ui.dialogs.form_dialog import FormDialog
from windag_desktop.ui.forms import editors as ed
from windag_desktop.ui.forms.form import Draft, Field, FieldError, Values
from windag_desktop.ui.widgets.pieces import scrolled


class InputsDialog(FormDialog):
    """Asks for a plan's inputs before it runs."""

    def __init__(
        self,
        parent: QWidget | None,
        plan: Plan,
        given: Mapping[str, str],
        reuse: bool | None = None,
    ) -> None:
        """`reuse` is None where there is no choice about an earlier run's results."""
        lead = line(plan.goal) or "These take the place of each {{name}} in this run."
        super().__init__(parent, "Inputs", lead, "Run")
        self.answers: dict[str, str] = {}
        self._defaults, users = wanted(plan), _users(plan)
        editor, hint = ed.prose(lines=1, submits=True), "Shift+Enter starts a new line."
        fields = [Field(n, n, editor, hint, aside=users.get(n, "")) for n in self._defaults]
        self.form = Draft(fields, {**self._defaults, **given}, self._complete)
        self.reuse = QCheckBox("Run only what changed since the last run", checked=bool(reuse))
        self.fill(scrolled(self.form, self.reuse), 560, 190 + 66 * len(fields))
        self.reuse.setVisible(reuse is not None)
        empty = (name for name in self._defaults if not self.form.values[name])
        self.form.reveal(next(empty, fields[0].name))

    async def save(self) -> None:
        self.answers = self.form.result()

    def _complete(self, values: Values) -> dict[str, str]:
        for name, default in self._defaults.items():
            if default is None and not values[name]:
                raise FieldError(name, "The plan needs a value for this.")
        return {name: values[name] or "" for name in self._defaults}


def _users(plan: Plan) -> dict[str, str]:
    """Where each input is used, since its name may not say what it is for."""
    places = {name: ["the goal"] for name in names_used((), plan.goal)}
    for task in plan.tasks:
        for name in names_used([task]):
            places.setdefault(name, []).append(f"“{line(task.title)}”")
    return {
        name: f"in {', '.join(some[:2])}{f' and {len(some) - 2:,} more' if some[2:] else ''}"
        for name, some in places.items()
    }
