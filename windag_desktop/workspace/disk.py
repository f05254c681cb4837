"""Looks at and replaces single files, without following links."""

import errno
import os
import stat
import sys
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from windag_desktop.workspace.changes import FileError, Version
from windag_desktop.workspace.paths import parents

MAX_TRACKED_BYTES = 100 * 2**20
DRAFT = ".windag-draft"
_MOST_FLUSHED_APART = 200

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
    """Like `status`, except that nothing exists beneath a link, or in another case."""
    found = None
    for step in reversed([path, *parents(path)]):
        if found and not stat.S_ISDIR(mode_of(found)):
            return None
        if not (found := status(folder / step)) or (step and not is_spelled_so(folder / step)):
            return None
    return found


def entries(folder: str | Path) -> dict[str, os.stat_result]:
    """What a folder holds, by name. It passes over whatever vanishes while we look."""
    found = {}
    with suppress(FileNotFoundError, NotADirectoryError), _opened(folder) as opened:
        for entry in list(os.scandir(opened)):
            try:
                found[entry.name] = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
    return found


@contextmanager
def _opened(folder: str | Path) -> Iterator[int | str]:
    """Given a descriptor, the system need not walk the whole path again for each file."""
    if sys.platform == "win32":
        yield str(folder)
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def is_spelled_so(path: Path) -> bool:
    """False where a file system that ignores case has found the file under another spelling."""
    if (other := path.name.swapcase()) == path.name or not status(path.with_name(other)):
        return True
    names = (unicodedata.normalize("NFC", entry.name) for entry in path.parent.iterdir())
    return unicodedata.normalize("NFC", path.name) in names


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
    create(ready, mode, data, durable=old is not None)  # A new file replaces nothing.
    if old and stat.S_ISREG(mode):
        new = ready.stat()
        # Python trusts a .pyc whose source has the same size and the same whole second.
        if new.st_size == old.st_size and int(new.st_mtime) <= int(old.st_mtime):
            os.utime(ready, (new.st_atime, int(old.st_mtime) + 1))
        if sys.platform != "win32" and os.geteuid() == 0:
            os.chown(ready, old.st_uid, old.st_gid)
            ready.chmod(stat.S_IMODE(mode))
    return ready


def flush(paths: Collection[Path]) -> None:
    """Make files, or folders' lists of names, survive a power cut."""
    if sys.platform == "win32":  # It syncs neither folders nor read-only files.
        return
    if len(paths) > _MOST_FLUSHED_APART:
        os.sync()
        return
    for path in paths:
        with suppress(FileNotFoundError, PermissionError):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def link(path: Path, target: Path | str) -> None:
    try:
        path.symlink_to(target, (path.parent / target).is_dir() if os.name == "nt" else False)
    except OSError:
        if sys.platform != "win32":
            raise
        import _winapi  # Symbolic links take a privilege there, and these two kinds do not.

        if (real := path.parent / target).is_dir():
            _winapi.CreateJunction(str(real), str(path))
        else:
            path.hardlink_to(real)


def open_up(folder: Path | str) -> None:
    """Let the owner list and change a folder."""
    with suppress(FileNotFoundError):
        if (mode := os.lstat(folder).st_mode) & 0o700 != 0o700:
            Path(folder).chmod(stat.S_IMODE(mode) | 0o700)


def remove(path: Path) -> None:
    """Remove whatever is at a path, with all that it holds, and nothing that a link leads to."""
    if (found := status(path)) is None:
        return
    if stat.S_ISDIR(mode_of(found)):
        open_up(path)
        for entry in path.iterdir():
            remove(entry)
        path.rmdir()
    else:
        if os.name == "nt" and stat.S_ISREG(found.st_mode):
            path.chmod(0o600)  # Windows deletes no read-only file.
        path.unlink()
