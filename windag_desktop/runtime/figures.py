"""Times, token counts and costs, in the words that every view of a run uses."""

from windag_desktop.engine.enums import Status
from windag_desktop.engine.state import RunState, Spend


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return (
        f"{hours} h {minutes} min"
        if hours
        else f"{minutes} min {rest} s"
        if minutes
        else f"{rest} s"
    )


def money(dollars: float) -> str:
    return "<$0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"


def cost(dollars: float | None) -> str:
    """Dollars as text. An unknown price is never shown as zero."""
    return "price unknown" if dollars is None else money(dollars) if dollars else "free"


def price(spend: Spend) -> str:
    partly_known = spend.priced and spend.unpriced_tokens
    return f"{money(spend.priced)} + unknown" if partly_known else cost(spend.cost)


def usage(spend: Spend) -> str:
    return f"{spend.tokens:,} tokens · {price(spend)}" if spend.calls else ""


def progress(state: RunState, asking: int = 0) -> str:
    """`asking` is how many of the running tasks wait for a permission."""
    counts = state.counts.copy()
    # A parent is running too while its children are, and stays so while the run is paused.
    counts[Status.RUNNING] = sum(bool(attempt.node.parent) for attempt in state.active.values())
    counts[Status.RUNNING] = max(counts[Status.RUNNING] - asking, 0)
    counts[Status.WAITING] += asking
    counts[Status.FAILED] = len(state.failures()) if counts[Status.FAILED] else 0
    if state.drafting and not state.counts.total():
        return "Planning"
    words = {Status.RUNNING: "running", Status.WAITING: "waiting for you"}
    words |= {s: s for s in (Status.FAILED, Status.BLOCKED, Status.CANCELLED, Status.SKIPPED)}
    done = f"{counts[Status.COMPLETED]:,} of {state.counts.total():,} done"
    return " · ".join([done, *(f"{counts[s]:,} {word}" for s, word in words.items() if counts[s])])
