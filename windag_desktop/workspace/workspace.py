"""A folder that agents work in: begin an attempt, land it, take it back."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from windag_desktop.errors import Refusal, WindagError
from windag_desktop.workspace import diffs, disk, landing
from windag_desktop.workspace.changes import Change, Edit, FileDiff, FileError, inverse, joined
from windag_desktop.workspace.paths import BUILD_OUTPUT
from windag_desktop.workspace.reads import still_true
from windag_desktop.workspace.store import Store, in_thread
from windag_desktop.workspace.transaction import Transaction
from windag_desktop.workspace.view import View

if TYPE_CHECKING:
    from windag_desktop.workspace.commands.checkouts import Checkout
    from windag_desktop.workspace.committing import Commit


class Workspace:
    """A folder that agents work in. A `key` names one act, and asking twice with it acts once."""

    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).resolve()
        self._store = Store(self.root, landing.roll_back)
        self._pool: list[Checkout] = []

    def begin(self, checkpoint: str | None = None, *, key: str = "") -> Transaction:
        """`key` is what `forget` finds the attempt's leftovers by."""
        return Transaction(self._store, self._pool, checkpoint, key)

    async def recover(self) -> None:
        """Roll back what a killed process left half done. Whoever holds the lock has done so."""
        if self._store.folder.exists():
            await self._store.do_if_free(self._sweep)

    async def outline(self) -> str:
        """A short listing, for a planner; empty for an empty folder."""
        return await self._store.do(View(self._store).outline)

    async def glob(self, pattern: str) -> list[str]:
        """As in a shell, a wildcard does not match a leading dot."""
        return await self._store.do(lambda: View(self._store).glob(pattern, hidden=False))

    async def land(self, tx: Transaction, key: str) -> Change | None:
        """Merge an attempt's changes into the files, all or none. None if it made none."""

        def land() -> Change | None:
            change = self._store.ledger.by_key(key)
            if not change and tx.edits:
                change = landing.land(self._store, key, tx.edits, {}, tx.appended)
            tx.close()
            return change

        return await self._store.do(land) if tx.edits else None

    async def landed(self, key: str) -> Change | None:
        if not self._store.folder.exists():
            return None
        return await in_thread(lambda: self._store.ledger.by_key(key))

    async def take_back(self, change_ids: Sequence[str], key: str) -> Change:
        """Undo changes and keep later edits. Taking back the result redoes them."""

        def take_back() -> Change:
            ledger = self._store.ledger
            if done := ledger.by_key(key):
                return done
            changes = [change for change in ledger.in_order(change_ids) if ledger.stands(change.id)]
            effects: dict[str, bool] = {}
            for change in reversed(changes):
                effects |= {id: not stood for id, stood in ledger.effects(change.id).items()}
                effects[change.id] = False
            return landing.land(self._store, key, inverse(_edits(changes)), effects)

        return await self._store.do(take_back)

    async def reapply(self, change_id: str, key: str, *, may_write: bool = True) -> Change | None:
        """Bring back whatever is missing of a change. None if nothing is."""

        def reapply() -> Change | None:
            store, ledger = self._store, self._store.ledger
            if done := ledger.by_key(key):
                return done if done.edits else None
            edits = _edits(ledger.in_order([change_id]))
            merged = landing.merge(store, edits)
            if ledger.stands(change_id):
                # It was never undone, so what collides with it was built on top of it.
                built_on = {path for path in merged.collisions if merged.now(path)}
                edits = [edit for edit in edits if edit.path not in built_on]
                if not merged.edits and merged.collisions == built_on:
                    return None
            if merged.edits and not may_write:
                raise FileError("Some of the change is missing, and nothing may be written.")
            change = landing.land(store, key, edits, {change_id: True})
            return change if change.edits else None

        return await self._store.do(reapply)

    async def unchanged(self, reads: Mapping[str, str], before: Sequence[str] = ()) -> bool:
        """Whether an attempt would read the same again, were the changes `before` not there."""

        def unchanged() -> bool:
            edits = inverse(_edits(self._store.ledger.in_order(before)))
            return still_true(View(self._store, landing.merge(self._store, edits).result), reads)

        try:
            return not reads or await self._store.do(unchanged)
        except WindagError:
            return False  # What cannot be read again cannot be vouched for.

    async def missing(self, change_ids: Sequence[str]) -> set[str]:
        """The files that are gone, or as they were, although these changes were not undone."""

        def is_missing(edit: Edit) -> bool:
            try:
                now = self._store.current(edit.path)
            except FileError:
                return False
            return edit.after is not None and (now is None or now == edit.before)

        def missing() -> set[str]:
            edits = joined(_edits(self._store.ledger.in_order(change_ids)))
            last = {edit.path: edit for edit in edits if edit.of_file}
            return {
                p for p, edit in last.items() if not BUILD_OUTPUT.search(p) and is_missing(edit)
            }

        try:
            return await self._store.do(missing) if change_ids else set()
        except WindagError:
            return set()  # Their record is gone, which says nothing about the files.

    async def diff(
        self, change_ids: Sequence[str], most: int = diffs.MAX_FILE_BYTES
    ) -> list[FileDiff]:
        def diff() -> list[FileDiff]:
            edits = _edits(self._store.ledger.in_order(change_ids))
            return diffs.describe(self._store, edits, most)

        return await in_thread(diff) if change_ids else []

    async def revert(
        self, change_ids: Sequence[str], key: str, paths: Collection[str], hunk: str = ""
    ) -> Change:
        """Take back what changes did to some files, or one hunk of that. Later edits stay."""

        def revert() -> Change:
            store = self._store
            if done := store.ledger.by_key(key):
                return done
            edits = [e for e in _edits(store.ledger.in_order(change_ids)) if e.path in paths]
            if not (
                steps := [edit for chain in diffs.net(store, edits).values() for edit in chain]
            ):
                raise Refusal("That has been taken back already.")
            if hunk:
                edit = steps[-1]
                steps = [edit._replace(before=diffs.without_hunk(store, edit, hunk))]
            return landing.land(store, key, inverse(steps), {})

        return await self._store.do(revert)

    async def commit(self, change_ids: Sequence[str], message: str, branch: str = "") -> "Commit":
        """Commit these changes, and nothing else, to the user's repository."""
        from windag_desktop.workspace.committing import commit

        store = self._store
        return await store.do(
            lambda: commit(store, _edits(store.ledger.in_order(change_ids)), message, branch)
        )

    async def discarded(self, prefix: str) -> list[Change]:
        """What 0.2.0 took off the disk with a failed command. `reapply` restores it."""
        if not self._store.folder.exists():
            return []
        return await in_thread(lambda: self._store.ledger.asides(prefix))

    async def forget(self, prefix: str) -> None:
        """Drop all that has a key with this prefix. Its space is freed once no attempt is open."""

        def forget() -> None:
            self._store.ledger.forget(prefix)
            disk.remove(self._store.replaced(prefix))
            (self._store.folder / "sweep").touch()
            self._sweep()

        if self._store.folder.exists():
            await self._store.do(forget)

    def _sweep(self) -> None:
        store = self._store
        is_due = (flag := store.folder / "sweep").exists() and not store.leased()
        if is_due or any(store.folder.glob("checkout-*/scratch/environments")):
            from windag_desktop.workspace.commands.checkouts import tidy_unused

            if is_due:
                self._pool.clear()
            tidy_unused(store, remove=is_due)
        if is_due:
            store.objects.sweep(store.ledger.compact())
            flag.unlink()


def _edits(changes: Sequence[Change]) -> list[Edit]:
    return [edit for change in changes for edit in change.edits]
