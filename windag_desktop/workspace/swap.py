"""Without a sandbox: puts an attempt's changes in the real workspace for one command."""

import asyncio
import secrets

from windag_desktop.workspace import landing, snapshots
from windag_desktop.workspace.changes import Change, Edit
from windag_desktop.workspace.ledger import Intent, blobs_of
from windag_desktop.workspace.snapshots import WORKSPACE, Snapshot
from windag_desktop.workspace.store import Store

PULSE_SECONDS = 0.2


def swap_in(store: Store, key: str, edits: list[Edit], own: list[str]) -> Snapshot:
    try:
        landing.begin(store, Intent(key, edits))
        during = snapshots.of_workspace(store, own)
        _pulse(store)
        store.ledger.intend(Intent(key, edits, sorted(during.unwatched)))
    except Exception:
        landing.roll_back(store)
        raise
    return during


async def keep_pulse(store: Store) -> None:
    """Leaves the time of a crash behind, to tell the command's edits from the user's later ones."""
    while True:
        await asyncio.sleep(PULSE_SECONDS)
        _pulse(store)


def swap_out(
    store: Store, during: Snapshot, own: list[str], until: float | None = None
) -> Change | None:
    """Take the attempt's and the command's edits off the disk, and return the command's.

    They are kept, because a save by the user cannot be told from them.
    """
    intent = store.ledger.intent()
    assert intent
    after = snapshots.take(store, store.root, during, own, same_rules=True)
    edits = [edit for edit in after.edits_since(during) if not edit.ignored]
    if until is not None:
        edits = [e for e in edits if not (now := store.status(e.path)) or now.st_ctime <= until]
    aside = None
    if edits:
        store.objects.flush(blobs_of(edits))
        aside = store.ledger.set_aside(f"{intent.key}/aside-{secrets.token_hex(6)}", edits)
    store.ledger.intend(Intent(intent.key, intent.edits + edits))
    landing.roll_back(store)
    return aside


def recover(store: Store, intent: Intent) -> None:
    during = Snapshot(store.ledger.stamps(WORKSPACE), frozenset(intent.unwatched or ()))
    died = (store.folder / "pulse").stat().st_mtime + 2 * PULSE_SECONDS
    swap_out(store, during, [edit.path for edit in intent.edits], until=died)


def _pulse(store: Store) -> None:
    (store.folder / "pulse").touch()
