"""Reads a PDF page by page, with its columns, form values and comments, and draws its pages."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from windag_desktop.documents.document import NO_TEXT, Document
from windag_desktop.documents.formats import images
from windag_desktop.errors import DocumentError

MAX_PAGES = 5_000
MAX_CHARACTERS = 16_000_000
_PAGES_AT_ONCE = 500
"""Each batch opens the file afresh."""
_DOTS_AN_INCH = 130
_LONGEST_STAMP = 200
"""A page that is one picture may have this much text, such as a scanner's, and still be a scan."""


def read(data: bytes) -> Document:
    parser = _parser(
        max_pages=MAX_PAGES,
        extract_form_fields=True,
        extract_annotations=True,
        include_complexity=True,
        preserve_very_small_text=True,
        keep_headers_footers=True,
    )
    pages, scans, length = [], [], 0
    try:
        for batch in parser.parse_batches(data, _PAGES_AT_ONCE):
            if batch.total_pages > MAX_PAGES:
                raise DocumentError(
                    f"it has {batch.total_pages:,} pages; the limit is {MAX_PAGES:,}."
                )
            for page in batch.result.pages:
                scans += [page.page_num] if (is_scan := _is_scan(page)) else []
                parts = [NO_TEXT if is_scan else "", _text(page), *_asides(page)]
                pages.append("\n".join([f"[Page {page.page_num}]", *filter(None, parts)]))
                length += len(pages[-1])
            if length > MAX_CHARACTERS:
                raise DocumentError(f"its text is over the limit of {MAX_CHARACTERS:,} characters.")
    except DocumentError:
        raise
    except Exception as error:  # The library has one class of error, and tells them apart in words.
        is_locked = "password" in str(error).lower()
        raise DocumentError(
            "it needs a password." if is_locked else f"it is damaged ({error})."
        ) from None
    return Document("\n\n".join(pages), scans=tuple(scans))


def draw(data: bytes, numbers: list[int]) -> list[bytes]:
    """Pictures of these pages."""
    with tempfile.TemporaryDirectory(prefix="windag-") as folder:
        (file := Path(folder, "file.pdf")).write_bytes(data)
        parser = _parser(dpi=_DOTS_AN_INCH, render_form_fields=True)
        return [
            images.draw(parser.screenshot(file, page_numbers=[number])[0].image_bytes, [1])[0]
            for number in numbers
        ]


def _parser(**options: Any) -> Any:
    from liteparse import LiteParse

    # With OCR on, it downloads a model.
    return LiteParse(ocr_enabled=False, quiet=True, num_workers=1, output_format="text", **options)


def _text(page: Any) -> str:
    """Spaces keep a table's columns, so only blank lines are closed up."""
    return "" if page.complexity.is_garbled else re.sub(r"\n\s*\n", "\n\n", page.text).strip("\n")


def _is_scan(page: Any) -> bool:
    facts, length = page.complexity, len(page.text.strip())
    if facts.is_garbled:
        return True
    if facts.full_page_image or facts.largest_image_coverage > 0.5:
        return length <= _LONGEST_STAMP
    return not length and bool(facts.image_block_count or facts.uncovered_vector_area)


def _asides(page: Any) -> Iterator[str]:
    for field in page.form_fields or ():
        name = field.alternate_name or field.name
        if field.type == "radio":
            yield from [f"[Form field] {name}: {field.export_value}"] if field.checked else ()
        elif field.checked is not None:
            yield f"[Form field] {name}: {'ticked' if field.checked else 'not ticked'}"
        else:
            value = ", ".join(field.selected_options) or field.value
            yield f"[Form field] {name}: {value or '(empty)'}"
    for note in page.annotations or ():
        if note.contents and note.subtype.lower() not in ("widget", "popup", "link"):
            yield f"[Comment] {note.contents}"
        elif note.uri and note.uri not in page.text:
            yield f"[Link] {note.uri}"
