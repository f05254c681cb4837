"""Where WinDAG keeps its files, and how it reads and writes a file whole."""

import codecs
import os
import secrets
import shutil
from pathlib import Path
from typing import Literal

import platformdirs

from windag_desktop.errors import Refusal, WindagError

MAX_FILE_BYTES = 32 * 2**20

_PACKAGE = Path(__file__).parent
# A wheel carries the resources inside the package; a checkout has them beside it.
RESOURCES = (_PACKAGE if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent) / "resources"


def folder(kind: Literal["config", "data", "cache", "log"], *parts: str) -> Path:
    """One of the app's own folders, made on demand and closed to other users."""
    if home := os.environ.get("WINDAG_HOME"):
        base = Path(home).expanduser().absolute() / kind
    else:
        base = getattr(platformdirs.PlatformDirs("windag", appauthor=False), f"user_{kind}_path")
    try:
        base.mkdir(mode=0o700, parents=True, exist_ok=True)
        (path := base.joinpath(*parts)).mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(
            f"Cannot use the folder {base}: {error.strerror}. Set WINDAG_HOME to a writable folder."
        ) from None
    return path


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise Refusal(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MB.")
    return data


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, or in UTF-16 with its byte-order mark."""
    data = read_bytes(path)
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refusal(f"{path}, line {line}: this is not UTF-8. Save the file as UTF-8.") from None


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace a file in one step, so that a full disk or a crash leaves the earlier one intact."""
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(4)}.windag-tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise WindagError(f"Cannot write {path}: {error.strerror}.") from None
