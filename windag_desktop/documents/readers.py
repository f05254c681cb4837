"""The text of PDF and Word documents."""

import io
import time
import zipfile
from xml.etree import ElementTree

from windag_desktop.errors import DocumentError
from windag_desktop.processes.confinement import Failure, confined

MAX_SECONDS = 60
MAX_CHARACTERS = 8_000_000
MAX_XML_BYTES = 64 * 2**20

_WORD_MARKS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}


def document_text(name: str, data: bytes) -> str | None:
    """None for a file of any other kind. It is not for the event loop."""
    if data.startswith(b"%PDF-"):
        kind, read = "PDF", _pdf
    elif name.lower().endswith(".docx") and data.startswith(b"PK"):
        kind, read = "Word", _word
    else:
        return None
    try:
        text = confined(MAX_SECONDS * 1.25, read, data)  # A PDF's last page may run over.
    except Failure as error:
        raise DocumentError(f"Cannot read {name} as a {kind} document: {error}") from None
    if not text.strip():
        raise DocumentError(f"{name} holds no text. If it is a scan, it needs OCR first.")
    return text


def _pdf(data: bytes) -> str:
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise ValueError("it needs a password.")
    pages, length, deadline = [], 0, time.monotonic() + MAX_SECONDS
    for number, page in enumerate(reader.pages, 1):
        if time.monotonic() > deadline or length > MAX_CHARACTERS:
            limits = f"{MAX_SECONDS} s and {MAX_CHARACTERS:,} characters"
            pages.append(f"[Pages from {number} on were not read: the limits are {limits}.]")
            break
        if text := page.extract_text().strip():
            pages.append(f"[Page {number}]\n{text}")
            length += len(text)
    return "\n\n".join(pages)


def _word(data: bytes) -> str:
    parts = ("word/document.xml", "word/footnotes.xml", "word/endnotes.xml")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        found = [
            archive.getinfo(parts[0]),
            *(i for i in archive.filelist if i.filename in parts[1:]),
        ]
        if sum(info.file_size for info in found) > MAX_XML_BYTES:
            raise ValueError(f"its text is over {MAX_XML_BYTES // 2**20} MB.")
        texts = [archive.read(info) for info in found]
    if any(b"<!ENTITY" in text for text in texts):
        raise ValueError("it defines XML entities, which Word never does.")
    return "".join(_word_text(ElementTree.fromstring(text)) for text in texts)


def _word_text(element: ElementTree.Element) -> str:
    tag = element.tag.rpartition("}")[2]
    if tag == "t":
        return element.text or ""
    # Properties hold tab stops; the others hold deleted text, or text that is also given elsewhere.
    if tag in ("pPr", "del", "moveFrom", "Fallback"):
        return ""
    inner = "".join(map(_word_text, element))
    if tag == "tc":
        return inner.strip().replace("\n", " ") + "\t"
    if tag == "tr":
        return inner.removesuffix("\t") + "\n"
    return inner + _WORD_MARKS.get(tag, "")
