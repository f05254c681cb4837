"""A file's text, in a form that can be edited and written back as the file had it."""

import codecs
import re
from typing import NamedTuple

from windag_desktop.errors import DocumentError

_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def is_binary(start: bytes) -> bool:
    return b"\0" in start and not start.startswith(_WIDE_MARKS)


class Text(NamedTuple):
    exact: str = ""
    """With its own line endings."""
    codec: str = "utf-8"
    mark: bytes = b""
    """Its byte-order mark."""
    data: bytes = b""

    @classmethod
    def of(cls, data: bytes) -> "Text | None":
        """None for binary content."""
        from bs4.dammit import EncodingDetector, UnicodeDammit

        if is_binary(data):
            return None
        found = UnicodeDammit(data, user_encodings=["utf-8"])
        exact, codec = found.unicode_markup or "", found.original_encoding or "utf-8"
        mark = data[: len(data) - len(EncodingDetector.strip_byte_order_mark(data)[0])]
        return None if "\0" in exact else cls(exact, codec, mark, data)

    @property
    def plain(self) -> str:
        return self.exact.replace("\r\n", "\n")

    @property
    def is_guessed(self) -> bool:
        return not self.mark and self.codec != "utf-8"

    def with_endings(self, new: str) -> str:
        mostly_crlf = 2 * self.exact.count("\r\n") > self.exact.count("\n")
        return re.sub(r"\r?\n", "\r\n", new) if mostly_crlf else new

    def encode(self, exact: str) -> bytes:
        """New text for the file. It is refused if the old would not come out as it went in."""
        if self.mark + self.exact.encode(self.codec, "replace") != self.data:
            raise DocumentError(
                f"The file is not wholly in one encoding, such as {self.codec}, so writing it "
                "would change other text. Convert it to UTF-8 first."
            )
        try:
            return self.mark + exact.encode(self.codec)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise DocumentError(
                f"The file's encoding, {self.codec}, has no {character!a}."
            ) from None

    def rewritten(self, new: str) -> bytes:
        return self.encode(self.with_endings(new.removeprefix("\ufeff") if self.mark else new))
