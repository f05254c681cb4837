"""A file's text, in a form that can be edited and written back as the file had it."""

import codecs
import re
from typing import NamedTuple

from windag_desktop.workspace.changes import FileError

BOM = "\ufeff"
_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


class Text(NamedTuple):
    exact: str = ""
    """With its byte-order mark and line endings, and a surrogate for each undecodable byte."""
    codec: str = "utf-8"

    @classmethod
    def of(cls, data: bytes) -> "Text | None":
        """None for binary content. Text with no valid UTF-8 beyond ASCII is Windows-1252."""
        codec = _WIDE.get(data[:2], "utf-8")
        try:
            exact = data.decode(codec, "surrogateescape")
        except UnicodeDecodeError:
            return None
        if "\0" in exact:
            return None
        if not exact.isascii() and _NOT_UTF8.sub("", exact).isascii():
            return cls(data.decode("cp1252", "surrogateescape"), "cp1252")
        return cls(exact, codec)

    @property
    def plain(self) -> str:
        return self.exact.removeprefix(BOM).replace("\r\n", "\n")

    def with_endings(self, new: str) -> str:
        mostly_crlf = 2 * self.exact.count("\r\n") > self.exact.count("\n")
        return re.sub(r"\r?\n", "\r\n", new) if mostly_crlf else new

    def encode(self, exact: str) -> bytes:
        try:
            return exact.encode(self.codec, "surrogateescape")
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise FileError(f"The file's encoding, {self.codec}, has no {character!a}.") from None

    def rewritten(self, new: str) -> bytes:
        mark = BOM if self.exact.startswith(BOM) else ""
        return self.encode(mark + self.with_endings(new.removeprefix(mark)))
