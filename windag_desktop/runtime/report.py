"""A run as one HTML page that loads nothing and runs nothing."""

import asyncio

from jinja2 import Environment
from markdown_it import MarkdownIt
from markupsafe import Markup

from windag_desktop import storage
from windag_desktop.agents.goals import headline
from windag_desktop.engine.enums import Status
from windag_desktop.engine.state import Node, RunState
from windag_desktop.runtime import figures, history, timeline
from windag_desktop.runtime.result import result_of
from windag_desktop.secrets import masking
from windag_desktop.workspace.changes import FileDiff


async def report(run_id: str, state: RunState) -> str:
    diffs = await history.workspace_of(state).diff(
        [c.change for c in state.changes if not c.inherited]
    )
    return await asyncio.to_thread(_render, run_id, state, diffs)


def _render(run_id: str, state: RunState, diffs: list[FileDiff]) -> str:
    def placed(node: Node) -> list[tuple[Status, float, float]]:
        def percent(at: float | None) -> float:
            return (
                100 * ((at or state.now) - state.started_at) / (state.now - state.started_at or 1)
            )

        return [
            (
                bar.status,
                round(percent(bar.start), 2),
                round(percent(bar.end) - percent(bar.start), 2),
            )
            for bar in timeline.bars(node)
        ]

    markdown = MarkdownIt("js-default").disable("image")  # That preset escapes all HTML.
    pages = Environment(autoescape=True, trim_blocks=True)
    pages.filters["markdown"] = lambda text: Markup(markdown.render(text))
    pages.filters["duration"] = figures.duration
    facts = figures.progress(state), figures.duration(state.seconds), figures.usage(state.spend)
    page = pages.from_string(storage.read_text(storage.RESOURCES / "templates/report.html")).render(
        title=headline(state.goal, 200) or f"Run {run_id}",
        facts=[*filter(None, facts), run_id],
        result=result_of(run_id, state),
        nodes=state.nodes,
        rows=[
            (node, placed(node)) for node in (state.root, *state.root.descendants(replaced=True))
        ],
        critical=timeline.critical_path(state),
        diffs=diffs,
    )
    return masking.mask(page)
