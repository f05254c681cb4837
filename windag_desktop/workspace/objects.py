"""Content in a git object store of WinDAG's own, and git's merge and diff of it."""

import hashlib
import secrets
import threading
import zlib
from collections.abc import Container, Iterable
from pathlib import Path

import pygit2
from pygit2.enums import FileMode, MergeFlag

from windag_desktop.workspace import disk
from windag_desktop.workspace.changes import Damaged

MAX_COMPARED_BYTES = 8 * 2**20

# Without these, the user's global git settings could convert or merge content their own way.
_ATTRIBUTES = "* -text -eol -filter -ident -working-tree-encoding !merge\n"


class Objects:
    """File content by its hash, in a git object store of WinDAG's own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._threads = threading.local()
        attributes = folder / "info" / "attributes"
        if not attributes.exists():
            pygit2.init_repository(folder, bare=True)
            attributes.parent.mkdir(exist_ok=True)
            attributes.write_text(_ATTRIBUTES, encoding="ascii")

    @property
    def _git(self) -> pygit2.Repository:
        # libgit2's handles are not to be shared between threads.
        if not hasattr(self._threads, "git"):
            self._threads.git = pygit2.Repository(str(self._folder))
        git: pygit2.Repository = self._threads.git
        return git

    @staticmethod
    def name(data: bytes) -> str:
        """The id that content has, or would have."""
        digest = hashlib.sha1(_header(data), usedforsecurity=False)
        digest.update(data)
        return digest.hexdigest()

    def put(self, data: bytes) -> str:
        # pygit2 holds the GIL while it compresses, which froze the window for a second on 50 MB,
        # and it reports a full disk as "no error". hashlib and zlib do neither.
        found = disk.status(path := self._path(blob := self.name(data)))
        if not found or not found.st_size:  # A power cut can leave an empty file.
            path.parent.mkdir(exist_ok=True)
            draft = path.with_name(f"draft-{secrets.token_hex(8)}")
            try:
                draft.write_bytes(zlib.compress(_header(data) + data, 1))
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
        return blob

    def put_and_check(self, data: bytes) -> str:
        """For content that is about to be replaced, whose only copy this will be."""
        try:
            self.get(blob := self.put(data))
        except Damaged:
            return self.put(data)
        return blob

    def get(self, blob: str) -> bytes:
        path = self._path(blob)
        try:
            return zlib.decompress(path.read_bytes()).partition(b"\0")[2]
        except FileNotFoundError:
            raise Damaged(f"The stored copy of a file is missing: {path}.") from None
        except zlib.error:
            # Out of the way, so that the same content can be stored afresh.
            aside = path.replace(self._folder.with_name(f"damaged-{blob}"))
            raise Damaged(f"The stored copy of a file is damaged, and now at {aside}.") from None

    def _path(self, blob: str) -> Path:
        return self._folder.joinpath("objects", blob[:2], blob[2:])

    def flush(self, blobs: Iterable[str]) -> None:
        """Make these blobs survive a power cut."""
        disk.flush([self._path(blob) for blob in blobs])

    def merge(self, base: str, ours: str, theirs: str) -> str | None:
        """The blob that has both sides' edits, or None where they collide."""
        trees = []
        try:
            for blob in (base, ours, theirs):
                tree = self._git.TreeBuilder()
                tree.insert("file", blob, FileMode.BLOB)
                trees.append(tree.write())
            # merge_file_from_index would be shorter, but it takes all text for UTF-8.
            index = self._git.merge_trees(trees[0], trees[1], trees[2], flags=MergeFlag(0))
        except pygit2.GitError as error:
            raise OSError(f"the merge failed ({error}); the disk may be full") from error
        return None if index.conflicts else str(index["file"].id)

    def patch(self, old: str | None, new: str | None) -> bytes | None:
        """The hunks of a unified diff, or None for binary content."""
        # The patch points into these, so they must outlive it.
        before, after = (self.get(blob) if blob else b"" for blob in (old, new))
        if len(before) + len(after) > MAX_COMPARED_BYTES:
            return None if b"\0" in before + after else b"[Not shown: the file is too large.]\n"
        patch = pygit2.Patch.create_from(before, after)
        _, mark, hunks = patch.data.partition(b"\n@@")
        return None if patch.delta.is_binary else mark[1:] + hunks

    def sweep(self, wanted: Container[str]) -> None:
        for path in self._folder.glob("objects/??/*"):
            if path.parent.name + path.name not in wanted:
                path.chmod(0o600)  # Windows deletes no read-only file.
                path.unlink()


def _header(data: bytes) -> bytes:
    return b"blob %d\0" % len(data)
