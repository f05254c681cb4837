"""The inspector's page for the plan as a whole: goal, inputs, settings and MCP servers."""

from typing import Any

from PySide6.QtWidgets import QWidget

from windag_desktop.plan.inputs import names_used, wanted
from windag_desktop.plan.model import OnLowConfidence, OnSkillGap, Settings, Strategy
from windag_desktop.ui.document import Document
from windag_desktop.ui.forms import editors as ed
from windag_desktop.ui.forms.form import Field, Form
from windag_desktop.ui.widgets.parts import button, column
from windag_desktop.ui.widgets.pieces import Note, heading, tab_after
from windag_desktop.ui.widgets.waiting import answer_of, later

_STRATEGIES = {
    Strategy.DEPENDENCY_FIRST: "Tasks that unblock most choose first",
    Strategy.CAPABILITY_MATCH: "The best fit",
    Strategy.LEAST_BUSY: "The least busy agent",
    Strategy.ROUND_ROBIN: "Each agent in turn",
}
_ON_LOW = {
    OnLowConfidence.AUTO: "Try another approach, then ask me",
    OnLowConfidence.REVIEW: "Always ask me",
    OnLowConfidence.WARN: "Go on, with a warning",
}
_ON_GAP = {
    OnSkillGap.GENERAL: "Use general-purpose",
    OnSkillGap.ASK: "Ask me",
    OnSkillGap.CREATE: "Write one for me to review",
}
_GOAL = Field(
    "goal", "Goal", ed.prose("What the plan is for", 2, parse=str), "Every task's prompt holds it."
)
_BUDGET, _SCHEDULING, _REPAIR = "Budget", "Scheduling", "Self-repair"
# fmt: off
_SETTINGS = (
    Field("synthesize", "Write a final answer from the outputs", ed.switch,
          "Otherwise the result is the final tasks' outputs."),
    Field("cost_budget", "US dollars", ed.number("Your limit"),
          "A plan cannot raise the limit in your model settings.", section=_BUDGET),
    Field("token_budget", "Tokens", ed.number("Your limit"), section=_BUDGET, beside=True),
    Field("max_concurrency", "Tasks at once", ed.number("5"), section=_SCHEDULING),
    Field("strategy", "Tasks with no agent go to", ed.choice(_STRATEGIES), section=_SCHEDULING),
    Field("strict_waves", "Each wave waits for the one before", ed.switch, section=_SCHEDULING),
    Field("max_depth", "Depth of splitting", ed.number("3"),
          "How deep composite tasks may be split. The top level is 1.", section=_REPAIR),
    Field("on_low_confidence", "On LOW confidence", ed.choice(_ON_LOW), section=_REPAIR),
    Field("on_skill_gap", "When no skill fits", ed.choice(_ON_GAP), section=_REPAIR),
    Field("recalibrate", "Re-plan after every task", ed.switch,
          "The planner may rewrite planned tasks that have not started.", section=_REPAIR),
)
# fmt: on


class PlanPage(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._afresh = True
        self.goal = Form([_GOAL], self._edit_goal)
        self.inputs = Form([], self._edit_input)
        self.settings = Form(_SETTINGS, self._edit_setting, vars(Settings()))
        self._no_inputs, self._servers = Note(), Note()
        self._inputs_place = column(heading("Inputs"), self._no_inputs, self.inputs)
        self.edit_servers = button("Edit servers…", later(self._edit_servers), icon="puzzle-piece")
        servers = column(heading("MCP servers"), self._servers, self.edit_servers)
        settings = column(heading("Settings"), self.settings)
        column(self.goal, self._inputs_place, settings, servers, on=self, gap=20)
        document.switched.connect(self._forget)

    def follow(self) -> None:
        plan, afresh, self._afresh = self._document.plan, self._afresh, False
        inputs = plan.inputs if self._document.run else wanted(plan)
        if inputs.keys() != self.inputs.rows.keys():
            self._offer_inputs(list(inputs))
        shown = (
            (self.goal, {"goal": plan.goal}),
            (self.inputs, inputs),
            (self.settings, vars(plan.settings)),
        )
        for form, values in shown:
            form.load(values, afresh=afresh)
            form.set_read_only(self._document.run is not None)
        self.inputs.setVisible(bool(inputs))
        self._no_inputs.say("" if inputs else "Write {{name}} in a task, and Run asks for it.")
        self._servers.say(", ".join(plan.mcp_servers) or "This plan brings none of its own.")
        self.edit_servers.setEnabled(self._document.run is None)

    def _offer_inputs(self, names: list[str]) -> None:
        old = self.inputs
        fields = [Field(name, name, ed.prose("Asked at Run", 1)) for name in names]
        self.inputs = Form(fields, self._edit_input)
        self._inputs_place.replaceWidget(old, self.inputs)
        old.hide()
        old.deleteLater()
        tab_after(self.goal.rows["goal"].editor.widget, self.inputs)

    def _edit_goal(self, _: str, goal: str) -> None:
        self._document.apply("Edit the goal", self._document.plan.replace(goal=goal), "goal")

    def _edit_input(self, name: str, value: str | None) -> None:
        plan = self._document.plan
        inputs = plan.inputs | {name: value}
        prompts = "\n".join([plan.goal, *(agent.system_prompt for agent in plan.agents)])
        if value is None and name not in names_used(plan.tasks, prompts):
            del inputs[name]  # Emptying an input that nothing uses removes it.
        self._document.apply("Edit an input", plan.replace(inputs=inputs), ("input", name))

    def _edit_setting(self, name: str, value: Any) -> None:
        plan = self._document.plan
        kept = plan.settings.model_dump(by_alias=False, exclude_unset=True)
        settings = Settings.model_validate(kept | {name: value})
        self._document.apply("Edit the settings", plan.replace(settings=settings), ("plan", name))

    async def _edit_servers(self) -> None:
        from windag_desktop.ui.dialogs.servers import PlanServersDialog

        await answer_of(PlanServersDialog(self, self._document))

    def _forget(self) -> None:
        self._afresh = True
