"""Looks at and replaces single files, without following links."""

import errno
import os
import shutil
import stat
import sys
from pathlib import Path

from windag_desktop.workspace.changes import FileError, Version
from windag_desktop.workspace.paths import parents

MAX_TRACKED_BYTES = 100 * 2**20
DRAFT = ".windag-draft"

_UMASK = os.umask(0o077)
os.umask(_UMASK)
NEW_FILE = stat.S_IFREG | 0o666 & ~_UMASK
NEW_FOLDER = Version(stat.S_IFDIR | 0o777 & ~_UMASK | 0o700)


def status(path: Path) -> os.stat_result | None:
    try:
        return path.lstat()
    except OSError as error:
        # The last two are names that no file can have, such as a glob on Windows.
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EINVAL):
            return None
        raise


def status_within(folder: Path, path: str) -> os.stat_result | None:
    """Like `status`, except that nothing exists beneath a link."""
    for parent in parents(path):
        found = status(folder / parent)
        if not found or not stat.S_ISDIR(mode_of(found)):
            return None
    return status(folder / path)


def stamp(found: os.stat_result | None) -> int:
    """A number that changes when the file does."""
    if found is None:
        return 0
    return hash((found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_mode, found.st_ino))


def mode_of(found: os.stat_result) -> int:
    # Junctions are Windows' other kind of link.
    if stat.S_ISLNK(found.st_mode) or getattr(found, "st_reparse_tag", 0) == 0xA0000003:
        return stat.S_IFLNK
    # A folder that its owner cannot write could be neither filled nor emptied again.
    return found.st_mode | 0o700 if stat.S_ISDIR(found.st_mode) else found.st_mode


def content(path: Path, found: os.stat_result) -> bytes:
    if mode_of(found) == stat.S_IFLNK:
        return os.fsencode(os.readlink(path))  # noqa: PTH115 (pathlib would tidy the target)
    if not stat.S_ISREG(found.st_mode):
        raise FileError(f"{path.name} is not a regular file.")
    if found.st_size > MAX_TRACKED_BYTES:
        raise FileError(f"{path.name} is over the limit of {MAX_TRACKED_BYTES // 2**20} MB.")
    return path.read_bytes()


def create(path: Path, mode: int, data: bytes, *, durable: bool) -> None:
    if stat.S_ISLNK(mode):
        path.symlink_to(os.fsdecode(data))
        return
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    path.chmod(stat.S_IMODE(mode))


def draft(path: Path, mode: int, data: bytes, old: os.stat_result | None) -> Path:
    """A file beside `path`, ready to take its place in one step."""
    ready = path.with_name(DRAFT)
    ready.unlink(missing_ok=True)
    create(ready, mode, data, durable=True)
    if old and stat.S_ISREG(mode):
        new = ready.stat()
        # Python trusts a .pyc whose source has the same size and the same whole second.
        if new.st_size == old.st_size and int(new.st_mtime) <= int(old.st_mtime):
            os.utime(ready, (new.st_atime, int(old.st_mtime) + 1))
        if sys.platform != "win32" and os.geteuid() == 0:
            os.chown(ready, old.st_uid, old.st_gid)
            ready.chmod(stat.S_IMODE(mode))
    return ready


def flush(path: Path) -> None:
    """Make a file, or a folder's list of names, survive a power cut."""
    if os.name == "posix":  # Windows syncs neither folders nor read-only files.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove(path: Path) -> None:
    """Remove whatever is at a path, with all that it holds."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif status(path):
        path.unlink()
