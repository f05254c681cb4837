"""Takes a run's file changes back, or a task's, and redoes them."""

from collections.abc import Collection, Iterable, Sequence
from secrets import token_hex

from windag_desktop.agents.prompt_builder import digest
from windag_desktop.agents.worker.work import seen_through
from windag_desktop.engine import events as ev
from windag_desktop.engine.state import RunState
from windag_desktop.errors import Refusal
from windag_desktop.runtime import history
from windag_desktop.runtime.run import Run


def ran_programs(state: RunState) -> bool:
    return any(isinstance(step, ev.CallStarted) for a in state.attempts for step in a.steps)


async def undo(run: Run, changes: Iterable[ev.Landed] | None = None) -> tuple[str, ...]:
    """Reverse some changes, or all of the run's, keeping later edits. Returns the files.

    It is all or nothing: on a collision nothing changes, and the error names the files.
    """
    chosen = run.state.changes if changes is None else changes
    ids = tuple(landed.change for landed in chosen if not landed.inherited)
    return await _reverse(run, ids) if ids else ()


async def redo(run: Run) -> tuple[str, ...]:
    """Bring back what the last undo took."""
    if not run.state.taken_back:
        raise Refusal("Nothing of this run has been undone.")
    return await _reverse(run, (next(reversed(run.state.taken_back)),))


async def revert(
    run: Run, changes: Sequence[ev.Landed], paths: Collection[str], hunk: str = ""
) -> None:
    """Take back a part of some changes. That is then a change of this run, like any other."""

    async def reverse() -> None:
        ids, key = [landed.change for landed in changes], f"{run.id}/revert-{token_hex(8)}"
        made = await history.workspace_of(run.state).revert(ids, key, paths, hunk)
        run.record(ev.Landed(ev.ROOT, made.id, made.files, False, made.added, made.deleted))

    await seen_through(reverse())


async def _reverse(run: Run, ids: tuple[str, ...]) -> tuple[str, ...]:
    async def reverse() -> tuple[str, ...]:
        workspace = history.workspace_of(run.state)
        # The same key until it is on record, so that a kill in between loses no redo.
        asked = digest(repr((ids, len(run.state.landings), list(run.state.taken_back))))
        change = await workspace.take_back(ids, f"{run.id}/undo-{asked}")
        run.record(ev.ChangesUndone(ids, change.id))
        return change.files

    return await seen_through(reverse())
