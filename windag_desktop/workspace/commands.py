"""The two ways to show a program an attempt's files: a private checkout, or a swap."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from windag_desktop.workspace import landing, sandbox, snapshots, swap
from windag_desktop.workspace.changes import Edit, Overlay, Version
from windag_desktop.workspace.checkouts import Checkout
from windag_desktop.workspace.paths import parents
from windag_desktop.workspace.snapshots import Snapshot
from windag_desktop.workspace.store import Store, in_thread


@dataclass
class Stage:
    """One attempt's files, set out for one program. What it changes goes into `edits`."""

    store: Store
    pool: list[Checkout]
    key: str
    edits: dict[str, Edit]
    note_landed: Callable[[Overlay], None]
    asides: list[str] = field(default_factory=list)

    @asynccontextmanager
    async def at_real_path(self) -> AsyncIterator[list[str]]:
        """Yields the arguments to put before the command's own."""
        if await in_thread(sandbox.available):
            merged, landed = await self.store.do(self._survey)
            # A changed file inside an environment cannot be shown without changing the real one.
            if all(landed.unwatched.isdisjoint(parents(path)) for path in merged.result):
                async with self._checked_out(merged, landed, environments=True) as folder:
                    unwatched = landed.unwatched - merged.result.keys()
                    yield sandbox.wrapper(self.store.root, folder, unwatched)
                return
        async with self._swapped():
            yield []

    @asynccontextmanager
    async def apart(self) -> AsyncIterator[Path]:
        merged, landed = await self.store.do(self._survey)
        # An environment made here would point at this folder, so it is not kept.
        async with self._checked_out(merged, landed, environments=False) as folder:
            yield folder

    @asynccontextmanager
    async def aside(self) -> AsyncIterator[tuple[list[str], Path]]:
        """A copy from which nothing is kept. Yields any arguments to put first, and the folder."""
        merged, landed = await self.store.do(self._survey)
        root = self.store.root
        async with self._filled(merged, landed) as checkout:
            if await in_thread(sandbox.available):
                unwatched = landed.unwatched - merged.result.keys()
                yield sandbox.wrapper(root, checkout.folder, unwatched), root
            else:
                yield [], checkout.folder

    def _merge(self) -> landing.Merge:
        own = [edit for edit in self.edits.values() if edit.before != edit.after]
        return landing.merge(self.store, own, insist=True)

    def _survey(self) -> tuple[landing.Merge, Snapshot]:
        landed = snapshots.of_workspace(self.store)
        self.note_landed(landed.versions())
        return self._merge(), landed

    @asynccontextmanager
    async def _checked_out(
        self, merged: landing.Merge, landed: Snapshot, *, environments: bool
    ) -> AsyncIterator[Path]:
        async with self._filled(merged, landed) as checkout:
            yield checkout.folder
            edits = await in_thread(checkout.collect)
            ignored = [edit for edit in edits if edit.ignored]
            await self.store.do(lambda: checkout.hand_over(ignored, environments=environments))
            self._absorb(merged, [edit for edit in edits if not edit.ignored])

    @asynccontextmanager
    async def _filled(self, merged: landing.Merge, landed: Snapshot) -> AsyncIterator[Checkout]:
        checkout = self.pool.pop() if self.pool else await in_thread(lambda: Checkout(self.store))
        try:
            await in_thread(lambda: checkout.fill(landed, merged.result))
            yield checkout
        finally:
            self.pool.append(checkout)

    @asynccontextmanager
    async def _swapped(self) -> AsyncIterator[None]:
        store = self.store
        merged: landing.Merge
        during: Snapshot | None = None

        def swap_in() -> None:
            nonlocal merged, during
            merged = self._merge()
            during = swap.swap_in(store, self.key, merged.edits, list(merged.result))
            self.note_landed(during.versions() | {e.path: e.before for e in merged.edits})

        def swap_out() -> None:
            if during and (aside := swap.swap_out(store, during, list(merged.result))):
                self.asides.append(aside.id)
                self._absorb(merged, list(aside.edits))

        async with store.locked():
            pulse = asyncio.create_task(swap.keep_pulse(store))
            try:
                await in_thread(swap_in)
                yield
            finally:
                pulse.cancel()
                await in_thread(swap_out)

    def _absorb(self, merged: landing.Merge, made: list[Edit]) -> None:
        landed: Mapping[str, Version | None] = {edit.path: edit.before for edit in merged.edits}
        for path, shown, after in made:
            if path in merged.collisions and path in self.edits:
                base = self.edits[path].before  # The old base keeps the collision for landing.
            else:
                base = landed.get(path, shown)
            self.edits[path] = Edit(path, base, after)
