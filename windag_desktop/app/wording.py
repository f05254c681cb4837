"""The words that every front uses for the same things."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from windag_desktop.engine.enums import Job, RunStatus
from windag_desktop.plan.editing.edits import Difference

if TYPE_CHECKING:
    from windag_desktop.workspace.committing import Commit

_LONGEST_LINE = 160

JOBS = {
    Job.WORK: "Working",
    Job.PLAN: "Planning",
    Job.EXPAND: "Splitting",
    Job.REPAIR: "Re-planning",
    Job.RECALIBRATE: "Revising what is left",
    Job.UNBLOCK: "Adding what is missing",
    Job.CHOOSE: "Choosing",
    Job.LIST: "Listing the items",
    Job.CHECK: "Checking",
    Job.TAKE_BACK: "Taking back files",
    Job.SYNTHESIZE: "Writing the answer",
}
ENDINGS = {
    RunStatus.COMPLETED: "Completed",
    RunStatus.FAILED: "Failed",
    RunStatus.PAUSED: "Paused",
    RunStatus.CANCELLED: "Stopped",
}
NOT_UNDONE = "What commands did outside the workspace, or to installed packages, is not undone."
NO_CHANGE = "The planner proposes no change."


def line(text: str) -> str:
    """The start of a text, on one line and without control characters."""
    start = " ".join(text[: 4 * _LONGEST_LINE].split())
    start = start if len(start) <= _LONGEST_LINE else f"{start[: _LONGEST_LINE - 1]}…"
    return start if start.isprintable() else "".join(filter(str.isprintable, start))


def joined(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def plus_and_minus(added: int, removed: int) -> str:
    return " ".join(f"{sign}{n:,}" for sign, n in (("+", added), ("−", removed)) if n)


def listed(names: Sequence[str], most: int = 10, joint: str = "\n") -> str:
    """The first few names, by default one a line."""
    more = [f"and {len(names) - most:,} more"] if len(names) > most else []
    return joint.join([*names[:most], *more])


def committed(made: "Commit") -> str:
    place = f" on {made.branch}" if made.branch else ""
    left_out = f" Ignored and key files were left out: {listed(made.left_out, 3, ', ')}."
    return f"Committed {counted(len(made.files), 'file')} as {made.id}{place}." + (
        left_out if made.left_out else ""
    )


def proposed(difference: Difference) -> str:
    """What a proposal changes, as in "Proposed: 2 new · 1 wire changed"."""
    if not difference:
        return NO_CHANGE
    kinds = {"new": difference.added, "edited": difference.changed, "removed": difference.removed}
    tasks = (f"{len(some):,} {word}" for word, some in kinds.items() if some)
    wires = len(difference.added_edges ^ difference.removed_edges)
    return "Proposed: " + joined(*tasks, f"{counted(wires, 'wire')} changed" if wires else "")
