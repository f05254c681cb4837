"""Cuts a long row where its content says, so that text which many rows share is stored once."""

from collections.abc import Iterator
from hashlib import blake2b
from zlib import crc32

SHORTEST_CUT = 16_384
MARK = b"\0"
"""Starts a row that holds the names of its pieces. No JSON starts so."""

_NAME_BYTES = 12
_USUAL_BYTES = 4_096
_LINE_END = rb"\n"


def cut(data: bytes) -> tuple[bytes, dict[bytes, bytes]]:
    """The row to store, and its pieces by name."""
    named = [(blake2b(piece, digest_size=_NAME_BYTES).digest(), piece) for piece in _pieces(data)]
    return b"".join([MARK, *(name for name, _ in named)]), dict(named)


def names(row: bytes) -> list[bytes]:
    return [row[at : at + _NAME_BYTES] for at in range(len(MARK), len(row), _NAME_BYTES)]


def _pieces(data: bytes) -> Iterator[bytes]:
    """A line ends a piece by its own checksum, so the same text is cut alike wherever it lies."""
    start = end = 0
    for line in data.split(_LINE_END):
        if len(line) > _USUAL_BYTES and start < end:
            yield data[start:end]
            start = end
        end += len(line) + len(_LINE_END)
        is_due = crc32(line) % _USUAL_BYTES < len(line) or end - start > 8 * _USUAL_BYTES
        if is_due and end - start > _USUAL_BYTES // 8:
            yield data[start:end]
            start = end
    if start < len(data):
        yield data[start:]
