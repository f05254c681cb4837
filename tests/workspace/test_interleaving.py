"""Agents and a user at work in one folder, in a seeded order, with kills.

Each act writes a mark of its own. Every mark of the user's must be in the folder at the end, and
none of an attempt that failed, was killed or was undone.
"""

import asyncio
import itertools
import re
from contextlib import suppress

import pytest

from tests.seeds import generators
from tests.workspace.folders import commit_all, git, make
from windag_desktop.workspace import landing
from windag_desktop.workspace.changes import Collision, FileError
from windag_desktop.workspace.workspace import Workspace

FILES = ("tracked.txt", "src/tracked.txt", "untracked.txt", "out/ignored.txt", "ignored.log")


class Killed(BaseException):
    """Stands for SIGKILL in a landing: nothing that catches errors gets to tidy up."""


class Scene:
    def __init__(self, root, dice, monkeypatch):
        self.root, self.dice, self.monkeypatch = root, dice, monkeypatch
        self.numbers = itertools.count()
        self.users = {f"user{next(self.numbers)}." for _ in FILES}
        self.landed, self.open, self.void = {}, {}, set()
        for name, mark in zip(FILES, sorted(self.users), strict=True):
            make(root, {name: f"{mark}\n" + "".join(f"{name} {n}\n" for n in range(9))})
        make(root, {".gitignore": "out/\n*.log\nuntracked*\n"})
        commit_all(root)
        make(root, {".gitignore": "out/\n*.log\n"})
        git(root, "commit", "-qam", "Ignore less")
        self.workspace = Workspace(root)

    def files(self):
        paths = (p for p in self.root.rglob("*") if p.is_file() and ".git" not in p.parts)
        return sorted(p for p in paths if not p.name.startswith("."))

    def some_file(self):
        return self.dice.choice(self.files()).relative_to(self.root).as_posix()

    def with_line(self, text, mark):
        lines = text.splitlines(keepends=True)
        lines.insert(self.dice.choice([0, len(lines) // 2, len(lines)]), f"{mark}\n")
        return "".join(lines)

    def user_acts(self):
        """Whether it has stashed something, which is then to be brought back."""
        path, number = self.root / self.some_file(), next(self.numbers)
        match self.dice.choice(["save", "save", "replace", "move", "commit", "stash"]):
            case "save" | "replace" as how:
                self.users.add(mark := f"user{number}.")
                draft = path if how == "save" else path.with_name(".draft")
                draft.write_text(self.with_line(path.read_text(), mark))
                draft.replace(path)
            case "move":
                path.rename(path.with_stem(f"moved{number}"))
            case "commit":
                git(self.root, "commit", "-qam", "More", "--allow-empty")
            case "stash":
                return "No local changes" not in git(self.root, "stash")
        return False

    async def agent_acts(self):
        if not self.open or (len(self.open) < 3 and self.dice.random() < 0.5):
            self.open[self.workspace.begin()] = set()
        tx, path = self.dice.choice(list(self.open)), self.some_file()
        self.open[tx].add(mark := f"agent{next(self.numbers)}.")
        harmless = [f"echo {mark} >> {path}", f"echo {mark} > new{mark}log", f"mv {path} {mark}txt"]
        ruinous = ["git clean -fdxq", "git checkout -q .", f"echo {mark} > {path}", "rm -rf ./*"]
        match self.dice.choice(["write", "command", "ruin"]):
            case "write":
                with suppress(FileError):  # It has moved the folder's file away itself.
                    await tx.write(
                        path, lambda old: self.with_line((old or b"").decode(), mark).encode()
                    )
            case "command":
                line = f"echo up; {self.dice.choice(harmless)}"
                await self.with_user(tx.run(line, on_output=self.hear))
            case "ruin":
                ending = self.dice.choice(["exit 1", "sleep 9"])
                line = f"{self.dice.choice(ruinous)}; echo up; {ending}"
                await self.with_user(tx.run(line, on_output=self.hear), then_stop=True)
                self.void |= self.open.pop(tx)

    def hear(self, _):
        self.started.set()

    async def with_user(self, command, then_stop=False):
        self.started = asyncio.Event()
        running = asyncio.create_task(command)
        await self.started.wait()
        has_stashed = self.user_acts()
        if then_stop:
            running.cancel()
        await asyncio.wait([running])
        if has_stashed:
            git(self.root, "stash", "pop", "-q")

    async def write_to_disk(self, act):
        """The change, or None after a collision or a kill."""
        with self.monkeypatch.context() as patch:
            if self.dice.random() < 0.3:
                real, left = landing._replace, self.dice.randint(0, 1)

                def replace(*arguments):
                    nonlocal left
                    real(*arguments)
                    if (left := left - 1) < 0:
                        raise Killed

                patch.setattr(landing, "_replace", replace)
            try:
                return await act
            except Collision:
                return None
            except Killed:
                pass
        self.void |= set().union(*self.open.values())
        self.open, self.workspace = {}, Workspace(self.root)
        await self.workspace.recover()
        return None

    async def land(self):
        tx = self.dice.choice(list(self.open))
        marks = self.open.pop(tx)
        if change := await self.write_to_disk(self.workspace.land(tx, f"k{next(self.numbers)}")):
            self.landed[change.id] = marks
        else:
            self.void |= marks

    async def undo(self):
        change = self.dice.choice(list(self.landed))
        await self.write_to_disk(self.workspace.take_back([change], f"k{next(self.numbers)}"))

    def check(self):
        marks = set(
            re.findall(r"(?:user|agent)\d+\.", " ".join(p.read_text() for p in self.files()))
        )
        names = " ".join(path.name for path in self.files())
        assert self.users <= marks and not self.void & marks
        assert not any(mark in names for mark in self.void)


@pytest.mark.parametrize("batch", range(2))
async def test_fuzz_nothing_of_the_users_is_lost_and_nothing_failed_remains(
    tmp_path, monkeypatch, way, batch
):
    for number, dice in enumerate(generators(8)):
        if number % 2 != batch:
            continue
        scene = Scene((tmp_path / str(number)).resolve(), dice, monkeypatch)
        for _ in range(40):
            choices = [scene.agent_acts] * 4 + [scene.land] * 3 * bool(scene.open)
            if act := dice.choice([None, *choices, *[scene.undo] * bool(scene.landed)]):
                await act()
            elif scene.user_acts():
                git(scene.root, "stash", "pop", "-q")
            scene.check()
