"""Commits a run's edits with the user's own git, and leaves their uncommitted work as it is.

The edits are carried over onto HEAD in an index of their own, so hooks and signing work as usual.
"""

import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from windag_desktop.errors import Refusal
from windag_desktop.workspace import diffs
from windag_desktop.workspace.changes import Collision, Edit, Version
from windag_desktop.workspace.paths import in_git, is_secret
from windag_desktop.workspace.store import Store

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_EXECUTABLE, _PLAIN = 0o100755, 0o100644


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    branch: str
    files: tuple[str, ...]
    left_out: tuple[str, ...]
    """Ignored files, and new ones that may hold keys."""


def branch_of(folder: Path) -> str | None:
    """The branch that a folder is on. Empty if it is on none, and None outside a repository."""
    if not shutil.which("git"):
        return None
    command = ["git", "-C", str(folder), "branch", "--show-current"]
    ran = subprocess.run(command, capture_output=True, check=False)
    return None if ran.returncode else ran.stdout.decode(errors="replace").strip()


def commit(store: Store, edits: Iterable[Edit], message: str, branch: str = "") -> Commit:
    """With `branch`, that is made from HEAD first. Raises Refusal, having changed nothing."""
    git = _Git(store)
    by_file: dict[str, list[Edit]] = {}
    for edit in (edit for edit in edits if edit.of_file and not in_git(edit.path)):
        by_file.setdefault(edit.path, []).append(edit)
    with tempfile.TemporaryDirectory(prefix="windag-") as folder:
        index = Path(folder, "index")
        git.run("read-tree", git.head or "--empty", index=index)
        committed, staged = git.versions(by_file, index), git.versions(by_file)
        new = by_file.keys() - committed.keys() - staged.keys()
        left_out = git.ignored(new) | set(filter(is_secret, new))
        wanted = {path: each for path, each in by_file.items() if path not in left_out}
        if not (files := _with_edits(store, wanted, committed)):
            raise Refusal("There is nothing to commit: the run's changes are committed or ignored.")
        git.stage(files, index)
        git.commit(message, branch, index)
    # The real index follows, or it would seem to hold the reverse of this commit.
    followed = {
        path: diffs.carried_over(store, Edit(path, committed.get(path), made), staged.get(path))
        or made
        for path, made in files.items()
    }
    git.stage(followed)
    now, name = git.line("rev-parse", "--short", "HEAD"), git.line("branch", "--show-current")
    return Commit(now, name, tuple(sorted(files)), tuple(sorted(left_out)))


def _with_edits(
    store: Store, by_file: Mapping[str, Sequence[Edit]], committed: Mapping[str, Version]
) -> dict[str, Version | None]:
    """The committed files as the edits leave them, for those that then differ."""
    files, tangled = {}, []
    for path, edits in by_file.items():
        old = committed.get(path)
        # An earlier commit may hold the first of them.
        done = next(n for n in range(len(edits), -1, -1) if _holds(store, old, edits[:n]))
        try:
            new = _applied(store, edits[done:], old)
        except Collision:
            tangled.append(path)
            continue
        if _as_git_has_it(new) != old:
            files[path] = new
    if tangled:
        raise Refusal(
            f"In {', '.join(tangled)}, the run's changes touch lines that you have not committed. "
            "Commit yours first, or commit both with git."
        )
    return files


def _holds(store: Store, version: Version | None, edits: Sequence[Edit]) -> bool:
    try:
        changes = not edits or diffs.net(store, edits)
        return bool(changes) and _as_git_has_it(_applied(store, edits, version)) == version
    except Collision:
        return False


def _applied(store: Store, edits: Sequence[Edit], version: Version | None) -> Version | None:
    for edit in (step for chain in diffs.net(store, edits).values() for step in chain):
        if _as_git_has_it(version) in map(_as_git_has_it, (edit.before, edit.after)):
            version = edit.after
        elif edit.before and not (edit.after or version):
            continue
        elif not (version := diffs.carried_over(store, edit, version)):
            raise Collision([edit.path])
    return version


def _as_git_has_it(version: Version | None) -> Version | None:
    if version is None or stat.S_ISLNK(version.mode):
        return version
    return version._replace(mode=_EXECUTABLE if version.mode & stat.S_IXUSR else _PLAIN)


class _Git:
    """The repository that a workspace is in. Paths are the workspace's."""

    def __init__(self, store: Store) -> None:
        self._store, self._top = store, store.root
        if not shutil.which("git"):
            raise Refusal("Committing needs git, which is not installed.")
        if self.run("rev-parse", "--is-inside-work-tree", may_fail=True) != b"true\n":
            raise Refusal(f"{store.root} is not in a git repository.")
        self._prefix = self.line("rev-parse", "--show-prefix")
        self._top = Path(self.line("rev-parse", "--show-toplevel"))
        own = Path(self.line("rev-parse", "--absolute-git-dir"))
        if any((own / name).exists() for name in _UNFINISHED) or self.run("ls-files", "--unmerged"):
            raise Refusal(
                "The repository is in the middle of a merge or a rebase. Finish it first."
            )
        self.head = self.run("rev-parse", "-q", "--verify", "HEAD", may_fail=True).decode().strip()

    def run(
        self, *words: str, given: bytes = b"", index: Path | None = None, may_fail: bool = False
    ) -> bytes:
        variables = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
        ran = subprocess.run(
            ["git", *words],
            input=given,
            capture_output=True,
            cwd=self._top,
            env=variables,
            check=False,
        )
        if ran.returncode and not may_fail:
            said = (ran.stdout + ran.stderr).decode(errors="replace").strip()
            raise Refusal(f"git {words[0]} failed: {said[-2_000:]}")
        return ran.stdout

    def line(self, *words: str, given: bytes = b"") -> str:
        return os.fsdecode(self.run(*words, given=given)).removesuffix("\n")

    def versions(self, paths: Iterable[str], index: Path | None = None) -> dict[str, Version]:
        """Those that an index has, with the line endings that they get in the working tree."""
        wanted, found = {self._prefix + path: path for path in paths}, {}
        for entry in os.fsdecode(self.run("ls-files", "-sz", index=index)).split("\0"):
            facts, _, name = entry.partition("\t")
            if name in wanted:
                mode, blob, _ = facts.split()
                data = self.run("cat-file", "--filters", f"--path={name}", blob)
                found[wanted[name]] = Version(int(mode, 8), self._store.objects.put(data))
        return found

    def ignored(self, paths: Iterable[str]) -> set[str]:
        names = b"\0".join(os.fsencode(f"./{self._prefix}{path}") for path in paths)
        found = self.run("check-ignore", "-z", "--stdin", given=names, may_fail=True)
        return {n.removeprefix(f"./{self._prefix}") for n in os.fsdecode(found).split("\0") if n}

    def stage(self, files: Mapping[str, Version | None], index: Path | None = None) -> None:
        entries = []
        for path, version in sorted(files.items(), key=lambda pair: pair[1] is not None):
            name, version = self._prefix + path, _as_git_has_it(version)
            data = self._store.objects.get(version.blob) if version else b""
            blob = self.line("hash-object", "-w", "--stdin", f"--path={name}", given=data)
            entries.append(os.fsencode(f"{version.mode if version else 0:o} {blob}\t{name}\0"))
        self.run("update-index", "-z", "--index-info", given=b"".join(entries), index=index)

    def commit(self, message: str, branch: str, index: Path) -> None:
        before = self.line("branch", "--show-current")
        if is_new := branch not in ("", before):
            self.run("switch", "--quiet", f"--create={branch}")
        try:
            self.run("commit", "--quiet", "--file=-", given=message.encode(), index=index)
        except Refusal:
            if is_new:
                back = ("symbolic-ref", "HEAD", f"refs/heads/{before}")
                self.run(*back if before else ("switch", "--quiet", "--detach"))
                self.run("branch", "--delete", "--force", branch, may_fail=True)
            raise
