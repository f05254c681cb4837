"""Finds the files that programs hold open for writing. Replacing one loses what they write next."""

import os
import signal
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path


def under(root: Path) -> dict[str, str]:
    """Each such file in a folder, with the name of its program."""
    if sys.platform == "win32":  # It refuses by itself to replace them, and listing them can hang.
        return {}
    import psutil

    found, prefix = {}, os.path.join(root, "")  # noqa: PTH118 (pathlib drops the last slash)
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if _may_hold(pid, prefix):
                process = psutil.Process(pid)
                for file in process.open_files():
                    # Only Linux says how a file is open.
                    if file.path.startswith(prefix) and getattr(file, "mode", "w") != "r":
                        found[file.path.removeprefix(prefix)] = process.name()
    return found


def among(root: Path, paths: Collection[str]) -> dict[str, str]:
    """As `under`, and on Linux at a cost that does not grow with the number of programs."""
    if not any(may_be_open(root / path) for path in paths):
        return {}
    return {path: program for path, program in under(root).items() if path in paths}


def _may_hold(pid: int, prefix: str) -> bool:
    """A first look, which is several times faster than psutil's."""
    if sys.platform != "linux":
        return True
    for entry in os.scandir(f"/proc/{pid}/fd"):
        with suppress(OSError):
            if os.readlink(entry.path).startswith(prefix):  # noqa: PTH115
                return True
    return False


def may_be_open(path: Path) -> bool:
    """Linux gives a lease for reading only on a file that nobody has open for writing."""
    if sys.platform != "linux":
        return True
    import fcntl

    try:
        with path.open("rb") as file:
            # Whoever opens it meanwhile sends us a signal, and the usual one would end us.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError:
        return True
    return False
