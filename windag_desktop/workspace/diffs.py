"""What changes come to for each file, and that as unified diffs, bounded for display."""

import io
import re
import stat
from collections.abc import Iterable
from typing import Literal

from windag_desktop.documents import reading
from windag_desktop.documents.document import NO_TEXT
from windag_desktop.documents.kinds import is_document
from windag_desktop.errors import DocumentError, Refusal
from windag_desktop.secrets import masking
from windag_desktop.workspace.changes import Edit, FileDiff, Version, is_file, joined
from windag_desktop.workspace.paths import is_secret
from windag_desktop.workspace.store import Store

MAX_FILE_BYTES = 200_000
HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


def net(store: Store, edits: Iterable[Edit]) -> dict[str, list[Edit]]:
    """Each file's edits as one, without what others changed in between. Failing that, in steps."""
    steps: dict[str, list[Edit]] = {}
    for path, before, after in joined(edits):
        if is_file(before) or is_file(after):
            edit = Edit(path, *(side if is_file(side) else None for side in (before, after)))
            chain = steps.setdefault(path, [])
            if chain and (both := carried_over(store, edit, chain[-1].after)):
                edit = chain.pop()._replace(after=both)
            if edit.before != edit.after:
                chain.append(edit)
    return {path: chain for path, chain in steps.items() if chain}


def carried_over(store: Store, edit: Edit, onto: Version | None) -> Version | None:
    """What an edit of a file makes of another version of it. None if they collide."""
    if not (edit.before and edit.after and onto):
        return None
    blob = store.objects.merge(edit.before.blob, onto.blob, edit.after.blob)
    mode = onto.mode if edit.before.mode == edit.after.mode else edit.after.mode
    return Version(mode, blob) if blob else None


def without_hunk(store: Store, edit: Edit, header: str) -> Version:
    """What an edit would have made without the hunk that has this `@@` line."""
    found = HUNK.match(header)
    patch = store.objects.patch(_blob(edit.before), _blob(edit.after)) or b""
    if not (found and edit.before and edit.after and f"\n{found[0]}".encode() in b"\n" + patch):
        raise Refusal(f"That part of {edit.path} has changed since it was shown. Look again.")
    old, new = (
        io.BytesIO(store.objects.get(v.blob)).readlines() for v in (edit.before, edit.after)
    )
    new[_lines(found[3], found[4])] = old[_lines(found[1], found[2])]
    return edit.after._replace(blob=store.objects.put(b"".join(new)))


def _lines(start: str, count: str | None) -> slice:
    length = int(count or 1)
    first = int(start) - (1 if length else 0)
    return slice(first, first + length)


def describe(store: Store, edits: Iterable[Edit], most: int = MAX_FILE_BYTES) -> list[FileDiff]:
    """`most` is the bytes that one file's diff may have. All together may have ten times that."""
    steps = net(store, edits)
    deleted = {
        only.before: path for path, (only, *more) in steps.items() if not more and not only.after
    }
    renamed = {
        path: deleted.pop(only.after)
        for path, (only, *more) in steps.items()
        if not more and not only.before and only.after in deleted
    }
    diffs, room = [], 10 * most
    for path in sorted(steps.keys() - renamed.values()):
        if path in renamed:
            diffs.append(FileDiff(path, "renamed", "", old_path=renamed[path]))
        else:
            diffs.append(_describe(store, path, steps[path], min(room, most)))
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
    has_hunks = status == "modified" and len(steps) == 1 and not is_document(path)
    return FileDiff(path, status, text, is_partial=len(hunks) > room, has_own_hunks=has_hunks)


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
