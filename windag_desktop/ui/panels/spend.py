"""Tokens and cost, by agent and by task."""

from windag_desktop.app import evidence
from windag_desktop.engine.state import Node, Spend
from windag_desktop.runtime import figures
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.displays.rows import Row, Rows
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import column, row
from windag_desktop.ui.widgets.pieces import paragraph


class SpendPanel(Panel):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Spend")
        self.agents = Rows("Spend by agent", _of_agent)
        self.tasks = Rows("Spend by task", _of_task)
        self.tasks.picked.connect(lambda node: self.reveal(node.id))
        self.saved = paragraph("", tone="muted")
        lists = row(self.agents, self.tasks)
        column(self.saved, lists, on=self.body).setContentsMargins(8, 4, 8, 0)

    def refresh(self) -> str | None:
        state = self.controller.state
        if not (state and state.spend.calls):
            return "What each agent and each task spends appears here."
        self.saved.setText(" ".join(evidence.savings(state)))
        self.saved.setVisible(bool(self.saved.text()))
        by_task = {node: node.spend for node in state.nodes.values() if node.spend}
        self.agents.show_items(sorted(state.spend_by_agent.items(), key=lambda a: _size(a[1])))
        self.tasks.show_items(sorted(by_task, key=lambda node: _size(by_task[node])))
        self.tasks.follow(self.document, lambda node: [node.id])
        return None


def _size(spend: Spend) -> tuple[float, int]:
    return -spend.priced, -spend.tokens


def _of_agent(pair: tuple[str, Spend]) -> Row:
    return Row(pair[0], "user", aside=figures.usage(pair[1]))


def _of_task(node: Node) -> Row:
    look, title = theme.STATUS[node.status], node.title if node.parent else "Plan and answer"
    return Row(title, look.icon, look.tone, aside=figures.usage(node.spend or Spend()))
