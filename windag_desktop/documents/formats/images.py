"""Opens pictures, makes them a size and format that every provider takes, and reads their text."""

import io
import os
from functools import cache
from typing import Any

from windag_desktop.documents.document import NO_TEXT, Document
from windag_desktop.errors import DocumentError

LONGEST_SIDE = 1568
_LARGEST_PNG = 500_000


def read(data: bytes) -> Document:
    """A TIFF may have many pages. An animation is its first frame."""
    image = _opened(data)
    numbers = tuple(range(1, (image.n_frames if image.format == "TIFF" else 1) + 1))
    return Document("\n\n".join(f"[Page {number}]\n{NO_TEXT}" for number in numbers), scans=numbers)


def draw(data: bytes, numbers: list[int]) -> list[bytes]:
    """These pages, upright and without metadata, as PNG or where that is large as JPEG."""
    from PIL import Image, ImageOps

    image, drawn = _opened(data), []
    for number in numbers:
        image.seek(number - 1)
        page = ImageOps.exif_transpose(image).convert("RGBA")
        page.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        flat = Image.new("RGB", page.size, "white")
        flat.paste(page, mask=page)
        flat.save(file := io.BytesIO(), "PNG")
        if file.tell() > _LARGEST_PNG:
            flat.save(file := io.BytesIO(), "JPEG", quality=85)
        drawn.append(file.getvalue())
    return drawn


def words_in(data: bytes) -> str:
    """A picture's text by OCR. Words at the same height share a line."""
    found = _ocr()(data)
    lines: list[tuple[float, list[tuple[float, str]]]] = []
    for box, text in zip(() if found.boxes is None else found.boxes, found.txts or (), strict=True):
        left, top, bottom = box[:, 0].min(), box[:, 1].min(), box[:, 1].max()
        if not lines or (top + bottom) / 2 > lines[-1][0]:
            lines.append((bottom, []))
        lines[-1][1].append((left, text))
    return "\n".join("  ".join(text for _, text in sorted(words)) for _, words in lines)


@cache
def _ocr() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.use_cls": False, "Global.log_level": "critical"})


def _opened(data: bytes) -> Any:
    from PIL import Image, UnidentifiedImageError

    try:
        return Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF"])
    except UnidentifiedImageError:
        raise DocumentError("it is damaged, or of another kind than its name says.") from None
