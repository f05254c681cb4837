"""Tells what kind of file something is, by its name and its first bytes."""

import posixpath
from enum import StrEnum

ZIP, OLE, PDF = b"PK", b"\xd0\xcf\x11\xe0", b"%PDF-"


class Kind(StrEnum):
    PDF = "a PDF"
    WORD = "a Word document"
    SLIDES = "a PowerPoint presentation"
    WORKBOOK = "a workbook"
    MAIL = "a mail"
    PICTURE = "a picture"


WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
HTML = (".html", ".htm", ".xhtml")
BY_SUFFIX = {
    ".pdf": Kind.PDF,
    **dict.fromkeys((".docx", ".docm", ".dotx"), Kind.WORD),
    **dict.fromkeys((".pptx", ".pptm", ".ppsx"), Kind.SLIDES),
    **dict.fromkeys(WORKBOOKS, Kind.WORKBOOK),
    **dict.fromkeys((".eml", ".msg"), Kind.MAIL),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".gif", ".webp"), Kind.PICTURE),
    **dict.fromkeys((".bmp", ".tif", ".tiff"), Kind.PICTURE),
}
UNREADABLE = {
    **dict.fromkeys((".doc", ".odt", ".pages"), ".docx"),
    **dict.fromkeys((".ppt", ".odp"), ".pptx"),
    ".numbers": ".xlsx",
    ".heic": ".jpg",
}
"""Formats that are not read, each with the one to save it as."""


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def kind_of(name: str, data: bytes) -> Kind | None:
    """None for plain text, whatever it is called: many programs export a CSV as `.xls`."""
    if data.startswith(PDF):
        return Kind.PDF
    start, suffix = data[:1024], suffix_of(name)
    is_packed = start.startswith((ZIP, OLE)) or PDF in start or b"\0" in start
    return BY_SUFFIX.get(suffix) if is_packed or suffix == ".eml" else None


def is_document(name: str) -> bool:
    """Whether its name says that it needs a reader, and cannot be written as text."""
    return suffix_of(name) in BY_SUFFIX


def is_litter(path: str) -> bool:
    """Whether it is Office's lock, or the Finder's metadata, named like the file beside it."""
    return posixpath.basename(path).startswith(("~$", "._", ".~lock."))
