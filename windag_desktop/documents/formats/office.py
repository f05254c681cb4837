"""Reads Word, PowerPoint, mail and HTML as Markdown, with docling's backends."""

import email
import email.policy
import io
import os
import re
from importlib import import_module
from typing import Any
from zipfile import ZipFile

from windag_desktop.documents.document import Document, is_label
from windag_desktop.documents.formats import packages, word_marks
from windag_desktop.documents.kinds import OLE
from windag_desktop.errors import DocumentError

MAX_XML_MEGABYTES = 64
_PICTURE = "[A picture or chart, which is not shown.]"
_ARROWS = "Its arrows are not shown. Save it as a PDF to have a model that can see look at them."
_ARROWHEAD = re.compile(rb':(?:head|tail)End [^>]{0,200}?\btype="(?!none)')
_DRAWN_ON = re.compile(r"word/document\.xml|ppt/slides/[^/]+\.xml")


def read_word(data: bytes) -> Document:
    package = packages.opened(data, MAX_XML_MEGABYTES)
    data = word_marks.spelt_out(package, data)
    document = _convert("msword_backend.MsWordDocumentBackend", "docx", data)
    asides = {"furniture": "[Headers, footers and footnotes]", "notes": "[Comments]"}
    parts = [_markdown(document, "body")]
    parts += (
        f"{title}\n{text}"
        for layer, title in asides.items()
        if (text := _markdown(document, layer))
    )
    text = "\n\n".join(parts).strip()
    if text and not text.replace(_PICTURE, "").strip():
        raise DocumentError("it holds only pictures. Save it as a PDF to have them looked at.")
    return _naming_arrows(text, package)


def read_slides(data: bytes) -> Document:
    package = packages.opened(data, MAX_XML_MEGABYTES)
    document = _convert("mspowerpoint_backend.MsPowerpointDocumentBackend", "pptx", data)
    slides: list[str] = []
    for slide in document.body.children:
        parts = [f"[Slide {len(slides) + 1}]"]
        for layer, title in (("body", ""), ("invisible", "[Hidden]\n"), ("notes", "\n[Notes]\n")):
            if text := _markdown(document, layer, slide.resolve(document)):
                parts.append(title + text)
        slides.append("\n".join(parts))
    return _naming_arrows("\n\n".join(slides), package)


def _naming_arrows(text: str, package: ZipFile) -> Document:
    """The boxes of a flowchart are read, and nothing says which of them an arrow joins."""
    pages = filter(_DRAWN_ON.fullmatch, package.namelist())
    if not any(_ARROWHEAD.search(package.read(page)) for page in pages):
        return Document(text)
    return Document(f"{text}\n\n[{_ARROWS}]", (_ARROWS,))


def read_page(data: bytes) -> Document:
    """The mark in front tells the parser that it is UTF-8, whatever the page itself says."""
    document = _convert("html_backend.HTMLDocumentBackend", "html", b"\xef\xbb\xbf" + data)
    return Document(_markdown(document, "body furniture"))


def read_mail(data: bytes) -> Document:
    from docling.datamodel.backend_options import EmailBackendOptions

    options = EmailBackendOptions.model_validate({"list_attachments": True})
    document = _convert("email_backend.EmailDocumentBackend", "email", data, options)
    return Document(_markdown(document, "body furniture"))


def attachments(data: bytes) -> list[tuple[str, bytes]]:
    """Those of a mail, each with its name."""
    if data.startswith(OLE):
        from oxmsg import Message

        attached = Message.load(data).attachments
        return [(each.file_name or "attachment", each.file_bytes or b"\0") for each in attached]
    found = []
    parts: list[Any] = [email.message_from_bytes(data, policy=email.policy.default)]
    for part in parts:
        if part.get_content_type() == "message/rfc822":
            found.append((part.get_filename() or "message.eml", part.get_payload(0).as_bytes()))
        elif part.is_multipart():
            parts += part.get_payload()
        elif part.is_attachment() or part.get_filename():
            found.append((part.get_filename() or "attachment", part.get_payload(decode=True)))
    return found


def _convert(backend: str, kind: str, data: bytes, options: object = None) -> Any:
    os.environ["DOCLING_LIBREOFFICE_CMD"] = os.devnull  # It would start LibreOffice for drawings.
    from docling.datamodel.base_models import InputFormat
    from docling.datamodel.document import InputDocument

    module, _, name = backend.partition(".")
    reader = getattr(import_module(f"docling.backend.{module}"), name)
    more: dict[str, Any] = {"backend_options": options} if options else {}
    given: Any = InputDocument(
        io.BytesIO(data), InputFormat(kind), reader, filename=f"file.{kind}", **more
    )
    if not given.valid:
        raise DocumentError("it is damaged, or of another kind than its name says.")
    document = given._backend.convert()
    for table in document.tables:
        for cell in table.data.table_cells:
            if not is_label(cell.text) and cell.start_row_offset_idx:
                cell.end_row_offset_idx = cell.start_row_offset_idx + 1
                cell.end_col_offset_idx = cell.start_col_offset_idx + 1
    return document


def _markdown(document: Any, layers: str, item: object = None) -> str:
    from docling_core.transforms.serializer.markdown import MarkdownDocSerializer, MarkdownParams

    wishes = {
        "layers": layers.split(),
        "formatting_fallback_mode": "html",  # Or 10⁶ would read 106.
        "escape_html": False,
        "escape_underscores": False,
        "compact_tables": True,
        "image_placeholder": _PICTURE,
    }
    serializer: Any = MarkdownDocSerializer(
        doc=document, params=MarkdownParams.model_validate(wishes)
    )
    return str(serializer.serialize(item=item).text)
