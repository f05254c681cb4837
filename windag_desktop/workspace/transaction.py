"""One attempt's view of the workspace: what has landed so far, plus its own changes."""

import asyncio
import json
import posixpath
import re
import stat
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from windag_desktop.processes import programs
from windag_desktop.processes.programs import CommandResult, OnOutput
from windag_desktop.workspace import diffs, disk, landing, paths, reads
from windag_desktop.workspace.changes import Edit, FileDiff, FileError, Version, files_of
from windag_desktop.workspace.ledger import Checkpoint, blobs_of
from windag_desktop.workspace.store import Store, in_thread
from windag_desktop.workspace.view import MAX_MATCHES, Match, View

if TYPE_CHECKING:
    from windag_desktop.workspace.commands.checkouts import Checkout
    from windag_desktop.workspace.commands.stage import Stage

T = TypeVar("T")
MAX_NAME_BYTES = 255
_MOST_FILES_NOTED = 50
_APPENDS_TO = re.compile(r"""(?:>>|\btee +-a )\s*(?:"([^"]+)"|'([^']+)'|([^\s;&|)]+))""")


class Replaced(NamedTuple):
    """What a write is about to replace."""

    content: bytes | None
    changed_at: float
    """When others last changed it. 0 if the attempt has since."""
    was_opened: bool
    """The attempt has read it, searched it, written it or named it in a command."""


class Transaction:
    """One attempt's view of the files. Nothing here changes the workspace until it lands."""

    def __init__(self, store: Store, pool: "list[Checkout]", checkpoint: str | None, key: str):
        self.root = store.root
        self.reads: dict[str, str] = {}
        """Digests of what the attempt learnt about the workspace, for `Workspace.unchanged`."""
        self.appended: set[str] = set()
        """The files that its commands have appended to."""
        self._store, self._pool, self._key = store, pool, key
        self._edits: dict[str, Edit] = {}
        """Every file touched. One that was only read is the same before and after."""
        self._turn = asyncio.Lock()
        self._lease: object = None
        if checkpoint:
            self.restore(checkpoint)

    def restore(self, checkpoint: str) -> None:
        """Take the changes of a checkpoint in place of its own."""
        edits, read, appended = self._store.ledger.checkpoint(checkpoint)
        self.reads |= read
        self.appended = set(appended)
        self._edits = {edit.path: edit for edit in edits}

    @property
    def edits(self) -> list[Edit]:
        return [edit for edit in list(self._edits.values()) if edit.before != edit.after]

    @property
    def state(self) -> str:
        """A digest of its changes."""
        return reads.digest(sorted((path, after) for path, _, after in self.edits))

    @property
    def changed(self) -> tuple[str, ...]:
        return files_of(self.edits)

    async def read(self, path: str) -> bytes:
        def read(view: View) -> bytes:
            target = self._readable(view, path)
            if target not in view.overlay:
                # The attempt sees the newer content now, so that is what it will be editing.
                self._edits.pop(target, None)
            return self._content(target, path)

        return await self._do(read)

    async def write(self, path: str, content: bytes | Callable[[bytes | None], bytes]) -> None:
        """Create or replace a file. A function is given the content that it replaces, if any."""
        await self.rewrite(
            path, lambda old: content if isinstance(content, bytes) else content(old.content)
        )

    async def rewrite(self, path: str, content: Callable[[Replaced], bytes]) -> None:
        def write(view: View) -> None:
            target = self._writable(view, path)
            if view.mode(target):
                self._readable(view, path)
            was_opened, edit = target in self._edits, self._touch(target)
            if edit.after and not edit.after.mode & stat.S_IWUSR:
                raise FileError(f"{path} is read-only.")
            old = self._content(target, path) if edit.after else None
            found = None if target in view.overlay else self._store.status(target)
            new = content(Replaced(old, found.st_ctime if found else 0, was_opened))
            if len(new) > disk.MAX_TRACKED_BYTES:
                raise FileError(f"{path} would be over {disk.MAX_TRACKED_BYTES // 2**20} MB.")
            mode = edit.after.mode if edit.after else disk.NEW_FILE
            self._edits[target] = edit._replace(after=Version(mode, self._store.objects.put(new)))

        await self._do(write)

    async def move(self, path: str, new_path: str | None) -> None:
        """Give a file a name that is free. With none, delete it."""

        def move(view: View) -> None:
            if view.is_link(path):  # Resolving it would name the file that it points to.
                raise FileError(f"{path} is a link. Use a command to move or delete it.")
            source = self._readable(view, path)
            self._writable(view, path)
            if (old := self._touch(source)).after is None:
                raise FileError(f"There is no file {path}.")
            if new_path is not None:
                target = self._writable(view, new_path)
                if view.mode(target):
                    raise FileError(f"There already is a {new_path}. Delete it first.")
                self._edits[target] = self._touch(target)._replace(after=old.after)
            self._edits[source] = old._replace(after=None)

        await self._do(move)

    async def diff(self) -> list[FileDiff]:
        return await self._do(lambda _: diffs.describe(self._store, self.edits))

    async def give_way(self, files: Collection[str]) -> tuple[list[FileDiff], list[FileDiff]]:
        """Drop its edits to files that others have changed. Gives their diffs, and its own."""

        def give_way(_: View) -> tuple[list[FileDiff], list[FileDiff]]:
            own = [self._edits.pop(path) for path in files if path in self._edits]
            theirs = [edit._replace(after=self._touch(edit.path).after) for edit in own]
            return diffs.describe(self._store, theirs), diffs.describe(self._store, own)

        return await self._do(give_way)

    async def contents(self, first: Collection[str] = ()) -> dict[str, bytes | None]:
        """Every file that agents may read, those in `first` before the limits are reached."""

        def contents(view: View) -> dict[str, bytes | None]:
            found = view.contents(first)
            landed = View(self._store).contents(first) if view.overlay else found
            question = json.dumps(["contents", *first])
            self.reads.setdefault(question, reads.digest(reads.hashes(landed)))
            return found

        return await self._do(contents)

    async def exists(self, path: str) -> bool:
        """Whether there is a file or a folder at this path, or a file that matches it as a glob."""

        def exists(view: View) -> bool:
            target = view.resolve(path)
            return bool(view.mode(target) or view.glob(path) or view.glob(f"{target}/**"))

        return await self._do(exists)

    async def glob(self, pattern: str) -> list[str]:
        def glob(view: View) -> list[str]:
            landed = self._note("glob", pattern)
            return view.glob(pattern) if view.overlay else list(landed)

        return await self._do(glob)

    async def grep(self, pattern: str, files: str = "**") -> list[Match]:
        def grep(view: View) -> list[Match]:
            landed: list[Match] = self._note("grep", pattern, files)
            self._note_seen(view, (match.path for match in landed if match.line))
            if not view.overlay:
                return landed
            if len(landed) == MAX_MATCHES:
                return view.grep(pattern, view.glob(files))
            own = view.grep(pattern, (p for p in view.glob(files) if p in view.overlay))
            return sorted(own + [m for m in landed if m.path not in view.overlay])[:MAX_MATCHES]

        return await self._do(grep)

    async def checkpoint(self) -> str | None:
        """An id from which `Workspace.begin` restores this state; None if nothing was touched."""

        def save() -> str:
            edits = list(self._edits.values())
            self._store.objects.flush(blobs_of(edits))
            return self._store.ledger.save_checkpoint(
                self._key, Checkpoint(edits, self.reads, sorted(self.appended))
            )

        async with self._turn:
            return await in_thread(save) if self._edits or self.reads else None

    def close(self) -> None:
        """Let `Workspace.forget` free space without waiting for this object to be dropped."""
        self._lease = None

    async def run(
        self,
        command: str,
        values: Mapping[str, str] | None = None,
        timeout: float | None = None,
        on_output: OnOutput | None = None,
        handed: Mapping[str, str] | None = None,
    ) -> CommandResult:
        """Run a shell line on this attempt's files, with `values` added to its environment.

        `handed` are more variables, which name files that are made for this one command.
        """
        given = {n: programs.as_utf8(v) for n, v in (values or {}).items()}
        async with self._stage([*paths.named_in(command), *given.values()]) as stage:
            ran = await stage.run(command, given | dict(handed or {}), timeout, on_output)
        targets = ("".join(found) for found in _APPENDS_TO.findall(command))
        self.appended |= {posixpath.normpath(target) for target in targets} & self._edits.keys()
        return ran

    @asynccontextmanager
    async def beside(
        self, command: str, values: Mapping[str, str]
    ) -> AsyncIterator[programs.Program]:
        """Start a shell line on a copy of this attempt's files. What it changes there is lost."""
        async with AsyncExitStack() as running:
            async with self._stage(paths.named_in(command)) as stage:
                launch = await running.enter_async_context(stage.aside(command, values))
            yield await running.enter_async_context(programs.started(*launch))

    @asynccontextmanager
    async def checkout(self) -> AsyncIterator[Path]:
        """A private copy of this attempt's files. What is changed there joins the attempt.

        The transaction's other methods wait until the block ends.
        """
        async with self._stage() as stage, stage.apart() as folder:
            yield folder

    @asynccontextmanager
    async def _stage(self, named: Collection[str] = ()) -> "AsyncIterator[Stage]":
        """`named` are the words of its command, some of which may be files that it reads."""

        def prepare() -> "Stage":
            from windag_desktop.workspace import snapshots
            from windag_desktop.workspace.commands import stage

            store = self._store
            self._lease = self._lease or store.lease()
            _ = store.objects  # Made under the lock, so that two processes do not race.
            landed = snapshots.of_workspace(store)
            # What a program reads is unknown, so any change at all may matter to it.
            if reads.EVERYTHING not in self.reads:
                self.reads[reads.EVERYTHING] = reads.digest_of_all(store, landed, {})
            self.reads = reads.beyond(store.root, named) | self.reads
            self._note_seen(View(store, {edit.path: edit.after for edit in self.edits}), named)
            merged = landing.merge(store, self.edits, self.appended, insist=True)
            return stage.Stage(store, self._pool, self._key, self._edits, merged, landed, named)

        async with self._turn:
            yield await self._store.do(prepare)

    async def _do(self, work: Callable[[View], T]) -> T:
        def start() -> T:
            self._lease = self._lease or self._store.lease()
            return work(View(self._store, {edit.path: edit.after for edit in self.edits}))

        async with self._turn:
            return await self._store.do(start)

    def _note(self, *question: str) -> list[Any]:
        answer = reads.answer(View(self._store), *question)
        self.reads.setdefault(json.dumps(question), reads.digest(answer))
        return answer

    def _note_seen(self, view: View, names: Iterable[str]) -> None:
        """A later write to one of these files then merges with what others do to it meanwhile."""
        for name in list(dict.fromkeys(names))[:_MOST_FILES_NOTED]:
            with suppress(FileError):
                target = view.resolve(name)
                found = self._store.status(target)
                is_small = found and stat.S_ISREG(found.st_mode) and found.st_size < 2**20
                if is_small and not paths.is_secret(target):
                    self._touch(target)

    def _touch(self, target: str) -> Edit:
        if target not in self._edits:
            base = self._store.current(target)
            self._edits[target] = Edit(target, base, base)
        return self._edits[target]

    def _content(self, target: str, written: str) -> bytes:
        if (version := self._touch(target).after) is None:
            raise FileError(f"There is no file {written}.")
        return self._store.objects.get(version.blob)

    def _readable(self, view: View, written: str) -> str:
        target = view.resolve(written)
        if paths.is_secret(target):
            raise FileError(f"{written} may hold keys or passwords, so agents cannot open it.")
        if stat.S_ISDIR(view.mode(target)):
            raise FileError(f"{written} is a folder. List it with glob.")
        if target not in view.overlay:
            self._note("file", target)
        return target

    def _writable(self, view: View, written: str) -> str:
        target = view.resolve(written)
        if paths.in_git(target):
            raise FileError(f"{written} is under .git, where agents may not write.")
        if any(len(name.encode(errors="replace")) > MAX_NAME_BYTES for name in target.split("/")):
            raise FileError(f"{written} has a name of over {MAX_NAME_BYTES} bytes.")
        for parent in paths.parents(target):
            if (mode := view.mode(parent)) and not stat.S_ISDIR(mode):
                raise FileError(f"Cannot write {written}: {parent} is a file.")
        if any(new and path.startswith(f"{target}/") for path, new in view.overlay.items()):
            raise FileError(f"Cannot write {written}: it is a folder.")
        return target
