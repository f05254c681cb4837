"""Decides whether a whole file may be written: it must not destroy what its writer has not seen."""

import re

from windag_desktop.documents import reading, writing
from windag_desktop.documents.kinds import BY_SUFFIX, UNREADABLE, suffix_of
from windag_desktop.documents.text import Text
from windag_desktop.secrets import masking
from windag_desktop.tools.context import Seen
from windag_desktop.tools.tool import PAGE_NOTE, ToolError
from windag_desktop.workspace.transaction import Replaced

LONGEST_SHOWN = 2_000
"""A file this short may be replaced unread, since its writer is then shown all that it held."""

NOT_TEXT = (
    *(BY_SUFFIX.keys() - {".eml"}),
    *UNREADABLE,
    *(".epub", ".zip", ".gz", ".sqlite", ".sqlite3", ".parquet"),
)
_SHORTEST_TELLING_LINE = 4
_ENCODING_NOTE = re.compile(
    r"\n\[The file is not UTF-8\. Its encoding is taken to be [^]\n]+\]\s*\Z"
)


def encoding_note(codec: str) -> str:
    return f"[The file is not UTF-8. Its encoding is taken to be {codec}.]"


def editable(path: str, old: bytes | None) -> Text:
    """A file's text, if text is what it holds."""
    text = Text.of(old or b"")
    if text is None or (old or b"").startswith(b"%PDF-") or suffix_of(path) in NOT_TEXT:
        raise ToolError(
            f"{path} is not a text file, and text would ruin it. "
            "file_write makes .docx, .xlsx and .pdf files, file_edit changes .docx and sheet_edit "
            "changes .xlsx. Any other needs a program."
        )
    return text


def rewritten(path: str, old: Replaced, content: str, seen: Seen) -> tuple[bytes, str]:
    """The file's next bytes, and its old text if the writer has yet to see that."""
    if suffix_of(path) in writing.WRITTEN:
        return _document(path, old, content, seen), ""
    text = editable(path, old.content)
    content, before = _ENCODING_NOTE.sub("", content), masking.mask(text.plain)
    if (note := PAGE_NOTE.search(content)) and note[0] not in before:
        raise ToolError(f"That is only a page of {path}, with its note. Use file_edit.")
    lines = [line.strip() for line in before.split("\n")]
    kept = {"", *(line.strip() for line in masking.mask(content).split("\n"))}
    shown = "" if kept.issuperset(lines) else "\n".join(seen.texts())
    dropped = (n for n, line in enumerate(lines, 1) if line not in kept and line not in shown)
    unseen, is_short = next(dropped, 0), len(before) <= LONGEST_SHOWN
    if unseen:
        telling = (line for line in lines if len(line) >= _SHORTEST_TELLING_LINE)
        is_mistaken = old.was_opened and any(line in shown for line in telling)
        if is_mistaken or old.changed_at > seen.since or not (is_short or path in seen.outputs):
            raise ToolError(
                f"That would drop line {unseen} of {path}, which you have not seen. "
                "Read the file first, or change a part with file_edit."
            )
    return text.rewritten(
        masking.unmask(content, text.plain)
    ), before if unseen and is_short else ""


def _document(path: str, old: Replaced, content: str, seen: Seen) -> bytes:
    writing.check_replaceable(path, old.content)
    if old.content and old.changed_at and path not in seen.outputs:
        known = "\n".join([content, *seen.texts()])
        lines = masking.mask(reading.read(path, old.content).text).split("\n")
        if any(line.strip() not in known for line in lines):
            raise ToolError(
                f"That would drop parts of {path} that you have not seen. Read it first."
            )
    if PAGE_NOTE.search(content):
        raise ToolError(f"That is only a page of {path}, with its note.")
    return writing.from_text(path, masking.unmask(content, ""))
