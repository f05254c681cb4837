"""Sets out an attempt's files for a program in a private checkout, and takes in its changes."""

import os
import secrets
import stat
import time
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from windag_desktop.processes.programs import CommandResult, OnOutput, run, shell
from windag_desktop.secrets import masking
from windag_desktop.secrets.environment import command_environment
from windag_desktop.workspace import landing
from windag_desktop.workspace.changes import Edit, Version
from windag_desktop.workspace.commands import repository, sandbox
from windag_desktop.workspace.commands.checkouts import Checkout
from windag_desktop.workspace.commands.sharing import SHARE, Outcome, Shared
from windag_desktop.workspace.paths import ENV_FILE
from windag_desktop.workspace.snapshots import Snapshot
from windag_desktop.workspace.store import Store, in_thread

Launch = tuple[list[str] | str, Path, dict[str, str]]
"""A program's arguments, folder and environment."""

_MOST_NAMED = 5
_MOST_SHOWN_LIVE = 2**25


@dataclass
class Stage:
    """One attempt's files, set out for one program. What it changes goes into `edits`."""

    store: Store
    pool: list[Checkout]
    key: str
    edits: dict[str, Edit]
    merged: landing.Merge
    """The attempt's edits, on top of what has landed."""
    landed: Snapshot
    words: Collection[str]
    """Those of its command."""

    async def run(
        self,
        command: str,
        values: Mapping[str, str],
        timeout: float | None,
        on_output: OnOutput | None,
    ) -> CommandResult:
        room = _MOST_SHOWN_LIVE
        async with self._shared() as (checkout, shared):

            def outward(text: str) -> str:
                return masking.mask(checkout.redirection.outward(text))

            def hear(text: str) -> None:
                nonlocal room
                if on_output and (room := room - len(text)) > 0:
                    on_output(outward(text))

            launch = await in_thread(lambda: self._launch(command, values, checkout, shared))
            ran = await run(*launch, timeout=timeout, on_stdout=hear, on_stderr=hear)
            ran = replace(ran, stdout=outward(ran.stdout), stderr=outward(ran.stderr))
            edits, new = await in_thread(checkout.collect)
            if any(each.has_moved for each in shared.repositories):
                return ran.refused(f"{repository.REFUSAL} Its changes were not kept.")
            return await self.store.do(lambda: self._settle(ran, edits, new, checkout, shared))

    @asynccontextmanager
    async def aside(self, command: str, values: Mapping[str, str]) -> AsyncIterator[Launch]:
        """For a command of which nothing is kept."""
        async with self._shared() as (checkout, shared):
            yield await in_thread(lambda: self._launch(command, values, checkout, shared))

    @asynccontextmanager
    async def apart(self) -> AsyncIterator[Path]:
        """For a coding agent, which sends what it reads to its maker. It gets nothing shared."""
        stamps = self.landed.stamps.items()
        public = {path: seen for path, seen in stamps if not ENV_FILE.fullmatch(Path(path).name)}
        async with self._filled(Snapshot(public, self.landed.unwatched), False) as checkout:
            yield checkout.folder
            edits, _ = await in_thread(checkout.collect)
            self._absorb(edits)

    @asynccontextmanager
    async def _shared(self) -> AsyncIterator[tuple[Checkout, Shared]]:
        store, own = self.store, self.merged.result.keys()
        async with self._filled(self.landed, await in_thread(sandbox.available)) as checkout:
            shared = Shared(store, checkout, self.words)
            paths = self.landed.unwatched - store.app_folders - own
            try:
                await in_thread(lambda: shared.set_out(paths, own, self.landed.busy))
                yield checkout, shared
            finally:
                await in_thread(shared.let_go)

    @asynccontextmanager
    async def _filled(self, landed: Snapshot, mounted: bool) -> AsyncIterator[Checkout]:
        if checkout := next((c for c in reversed(self.pool) if c.mounted == mounted), None):
            self.pool.remove(checkout)
        else:
            checkout = await in_thread(lambda: Checkout(self.store, mounted=mounted))
        try:
            await in_thread(lambda: checkout.fill(landed, self.merged.result))
            yield checkout
        finally:
            await in_thread(checkout.release)
            self.pool.append(checkout)

    def _launch(
        self, command: str, values: Mapping[str, str], checkout: Checkout, shared: Shared
    ) -> Launch:
        root, redirection = self.store.root, checkout.redirection
        variables = command_environment(root) | dict(values)
        active = (variables.get(name, "") for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
        known = [str(time.time()), *active, *self._virtualenvs(self.landed.unwatched)]
        checkout.environments.write_bytes(os.fsencode("\n".join(known)))
        if checkout.mounted:
            wrapper = sandbox.wrapper(
                root, checkout.folder, shared.real, shared.layers, shared.read_only
            )
            return [*wrapper, *shell(command)], root, variables
        variables = redirection.environment(variables, checkout.environments, self.words)
        return shell(redirection.inward(command)), checkout.folder, variables

    def _virtualenvs(self, paths: Iterable[str]) -> list[str]:
        folders = (self.store.root / path for path in paths)
        return [str(folder) for folder in folders if os.path.lexists(folder / "pyvenv.cfg")]

    def _settle(
        self,
        ran: CommandResult,
        edits: list[Edit],
        new: frozenset[str],
        checkout: Checkout,
        shared: Shared,
    ) -> CommandResult:
        """Take in a command's edits and hand over the rest, or do neither."""
        keep = self.store.replaced(self.key) / secrets.token_hex(4)
        outcome = Outcome(refused=list(filter(None, (self._link_out(e, shared) for e in edits))))
        if not outcome.refused:
            outcome = shared.hand_over(new, keep, succeeded=ran.ok)
        with checkout.environments.open("ab") as record:
            record.write(os.fsencode("\n".join(["", *self._virtualenvs(outcome.handed_over)])))
        has_staged = "add" in self.words and any(each.has_staged for each in shared.repositories)
        notes = [
            outcome.replaced
            and f"Undo cannot bring back the earlier {_some(outcome.replaced)}. See {keep}.",
            shared.left_out and _too_large(shared.left_out, "did not see it"),
            shared.read_only and not ran.ok and _too_large(shared.read_only, "could only read it"),
            outcome.spared
            and f"{_some(outcome.spared)} is shared with other tasks, and was not removed.",
            has_staged and "What it staged with git is not kept.",
        ]
        ran = replace(ran, note=" ".join(note for note in notes if isinstance(note, str)))
        if outcome.refused:
            return ran.refused(
                f"None of its changes were kept, because of {_some(outcome.refused)}. What is very "
                "large, open in another program or outside the workspace cannot be removed or "
                "moved here, and a very large file is kept only from a command that succeeds."
            )
        self._absorb([*edits, *outcome.edits])
        return ran

    def _link_out(self, edit: Edit, shared: Shared) -> str | None:
        """The shared path that a new link leads to. Moving or copying that path makes one."""
        if not (edit.after and stat.S_ISLNK(edit.after.mode)):
            return None
        return shared.leads_out(os.fsdecode(self.store.objects.get(edit.after.blob)))

    def _absorb(self, made: Iterable[Edit]) -> None:
        merged = self.merged
        landed: Mapping[str, Version | None] = {edit.path: edit.before for edit in merged.edits}
        for path, shown, after in made:
            if path in merged.collisions and path in self.edits:
                base = self.edits[path].before  # The old base keeps the collision for landing.
            else:
                base = landed.get(path, shown)
            self.edits[path] = Edit(path, base, after)


def _too_large(paths: list[str], effect: str) -> str:
    return (
        f"{_some(paths)} is too large to copy, so the command {effect}. To let commands work on "
        f"the real one, with no undo, start WinDAG with {SHARE}={paths[0]}."
    )


def _some(paths: list[str]) -> str:
    more = len(paths) - _MOST_NAMED
    return ", ".join(paths[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
