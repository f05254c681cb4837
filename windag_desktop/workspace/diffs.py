"""Changes as unified diffs, bounded for display."""

import stat
from collections.abc import Iterable
from typing import Literal

from windag_desktop.documents import reading
from windag_desktop.documents.document import NO_TEXT
from windag_desktop.documents.kinds import is_document
from windag_desktop.errors import DocumentError
from windag_desktop.secrets import masking
from windag_desktop.workspace.changes import Edit, FileDiff, Version, is_file, joined
from windag_desktop.workspace.paths import is_secret
from windag_desktop.workspace.store import Store

MAX_FILE_BYTES = 200_000
MAX_TOTAL_BYTES = 2_000_000


def describe(store: Store, edits: Iterable[Edit]) -> list[FileDiff]:
    """Where others edited a file between two of these edits, their edit is not shown."""
    steps: dict[str, list[Edit]] = {}
    for path, before, after in joined(edits):
        if is_file(before) or is_file(after):
            sides = (side if is_file(side) else None for side in (before, after))
            steps.setdefault(path, []).append(Edit(path, *sides))
    deleted = {
        only.before: path for path, (only, *more) in steps.items() if not more and not only.after
    }
    renamed = {
        path: deleted.pop(only.after)
        for path, (only, *more) in steps.items()
        if not more and not only.before and only.after in deleted
    }
    diffs, room = [], MAX_TOTAL_BYTES
    for path in sorted(steps.keys() - renamed.values()):
        if path in renamed:
            diffs.append(FileDiff(path, "renamed", "", old_path=renamed[path]))
        else:
            diffs.append(_describe(store, path, steps[path], min(room, MAX_FILE_BYTES)))
            room -= len(diffs[-1].text)
    return diffs


def _describe(store: Store, path: str, steps: list[Edit], room: int) -> FileDiff:
    first, last = steps[0].before, steps[-1].after
    status: Literal["added", "modified", "deleted"]
    status = "deleted" if not last else "modified" if first else "added"
    if is_secret(path):
        return FileDiff(path, status, "[Not shown: the file may hold keys.]\n", is_partial=True)
    if room <= 0:
        return FileDiff(path, status, "[Not shown: the diff is too long.]\n", is_partial=True)
    hunks = b""
    for step in steps:
        sides = _blob(step.before), _blob(step.after)
        patch = (
            _of_document(store, path, *sides) if is_document(path) else store.objects.patch(*sides)
        )
        if patch is None:
            return FileDiff(path, status, "", binary=True)
        hunks += patch
    text = ""
    if first and last and first.mode != last.mode:
        text = f"old mode {stat.filemode(first.mode)}\nnew mode {stat.filemode(last.mode)}\n"
    text += f"--- {f'a/{path}' if first else '/dev/null'}\n"
    text += f"+++ {f'b/{path}' if last else '/dev/null'}\n"
    text += masking.mask(hunks[:room].decode(errors="replace"))
    if len(hunks) > room:
        text += f"\n[{len(hunks) - room:,} more bytes are not shown.]\n"
    return FileDiff(path, status, text, is_partial=len(hunks) > room)


def _of_document(store: Store, path: str, *blobs: str | None) -> bytes | None:
    """The change in what a person reads there. None if the text does not show it."""
    import pygit2

    try:
        old, new = (reading.read(path, store.objects.get(b)).text if b else "" for b in blobs)
    except DocumentError:
        return None
    if old == new or NO_TEXT in old + new:
        return None
    before, after = (f"{text}\n".encode() if text else None for text in (old, new))
    patch = pygit2.Patch.create_from(before, after)
    return patch.data[patch.data.index(b"\n@@") + 1 :]


def _blob(version: Version | None) -> str | None:
    return version.blob if version else None
