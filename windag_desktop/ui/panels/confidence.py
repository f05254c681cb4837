"""How sure each task is of its work, and apart from that, what has checked it."""

from collections import Counter

from windag_desktop.app.evidence import evidence_for
from windag_desktop.app.wording import joined
from windag_desktop.engine.enums import Confidence
from windag_desktop.engine.outputs import is_doubtful
from windag_desktop.engine.state import Node, is_gate
from windag_desktop.ui.canvas.card_content import CHECKED
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.displays.rows import TWO_LINES, Row, Rows
from windag_desktop.ui.panels.panel import Panel
from windag_desktop.ui.widgets import theme
from windag_desktop.ui.widgets.parts import column
from windag_desktop.ui.widgets.pieces import paragraph

_LEAST_SURE_FIRST = (Confidence.LOW, Confidence.MEDIUM, None, Confidence.HIGH)


class ConfidencePanel(Panel):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller, "Confidence")
        self.summary = paragraph(tone="muted")
        self.summary.setMargin(8)
        self.rows = Rows("Ratings", _describe, TWO_LINES)
        self.rows.picked.connect(lambda node: self.reveal(node.id))
        column(self.summary, self.rows, on=self.body, gap=0, margin=8)

    def refresh(self) -> str | None:
        state = self.controller.state
        nodes = state.root.descendants() if state else ()
        rated = {n: n.result for n in nodes if n.result and not n.family and not is_gate(n)}
        order = {n: (r.checked, _LEAST_SURE_FIRST.index(r.confidence)) for n, r in rated.items()}
        self.rows.show_items(sorted(rated, key=order.__getitem__))
        self.rows.follow(self.document, lambda node: [node.id])
        counts = Counter(result.confidence for result in rated.values())
        own = (f"{counts[c]:,} {theme.CONFIDENCE[c].word}" for c in _LEAST_SURE_FIRST if counts[c])
        checked = sum(result.checked for result in rated.values())
        self.summary.setText(
            f"Evidence: {checked:,} of {len(rated):,} checked\nTheir own ratings: {joined(*own)}"
        )
        return None if rated else "Each finished task's rating and evidence appear here."


def _describe(node: Node) -> Row:
    result = node.result
    if result is None:  # It is running again, and about to leave the list.
        return Row(node.title)
    pills = [theme.CONFIDENCE[result.confidence]]
    if result.checked:
        evidence = joined(*evidence_for(node))
        return Row(node.title, CHECKED.icon, CHECKED.tone, f"Checked: {evidence}", pills)
    if any(is_gate(feed) and feed.result for feed in node.dependents):
        return Row(node.title, "hand", "green", "Approved at a gate", pills)
    tone = "red" if is_doubtful(result) else "faint"
    return Row(node.title, "shield", tone, result.doubt or "No evidence, only its own word", pills)
