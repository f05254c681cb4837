"""Offers more budget to a run that has used up its own."""

from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QDoubleSpinBox, QWidget

from windag_desktop.engine.enums import Limit
from windag_desktop.engine.state import RunState
from windag_desktop.runtime import figures
from windag_desktop.ui.dialogs.form_dialog import FormDialog
from windag_desktop.ui.widgets.parts import column
from windag_desktop.ui.widgets.pieces import caption


class BudgetDialog(FormDialog):
    """Asks for a higher budget, for a run that has used up its own."""

    def __init__(self, parent: QWidget, state: RunState) -> None:
        spend, reached = state.spend, state.spend.passes(state.budget)
        assert state.halt and reached
        lead = f"{state.halt.reason} So far: {figures.usage(spend)}. Nothing is paid for twice."
        super().__init__(parent, "Raise the budget?", lead, "Go on")
        self.no.setText("Stay paused")
        self.fields: dict[str, QDoubleSpinBox] = {}
        self._form = column(gap=4)
        if reached.limit is Limit.COST:
            self._add("cost_budget", "Dollars in all", spend.priced, reached.amount, 2)
        if reached := spend.passes(replace(state.budget, cost=None)):
            self._add("token_budget", "Tokens in all", spend.tokens, reached.amount, 0)
        self.fill(self._form, 460, 220)
        if field := next(iter(self.fields.values()), None):
            field.setFocus()
            field.selectAll()  # Or a typed 1 would make $10.44 of $0.44.

    @property
    def options(self) -> dict[str, Any]:
        return {name: field.value() for name, field in self.fields.items()}

    def _add(self, option: str, name: str, spent: float, limit: float, decimals: int) -> None:
        field = self.fields[option] = QDoubleSpinBox(decimals=decimals, showGroupSeparator=True)
        field.setAccessibleName(name)
        field.setRange(spent + 10**-decimals, 1e12)
        field.setSingleStep(limit)
        field.setValue(spent + limit)
        self._form.addWidget(caption(name))
        self._form.addWidget(field)
