"""Bubblewrap, which shows a command its private checkout at the workspace's real path."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from functools import cache
from os.path import realpath
from pathlib import Path

from windag_desktop import storage
from windag_desktop.workspace.paths import in_git

_ISOLATION = (
    *("--ro-bind", "/", "/", "--dev-bind", "/dev", "/dev", "--proc", "/proc"),
    *("--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"),
)
_CACHES = (".cache", ".npm", ".cargo/registry", ".cargo/git", ".gradle", ".m2/repository", "go/pkg")


def available() -> bool:
    return os.environ.get("WINDAG_SANDBOX", "").lower() != "off" and _works()


@cache
def _works() -> bool:
    """Many systems have the program but forbid the namespaces that it needs."""
    if not shutil.which("bwrap"):
        return False
    trial = subprocess.run(["bwrap", *_ISOLATION, "true"], capture_output=True, check=False)
    return trial.returncode == 0


def wrapper(root: Path, checkout: Path, unwatched: Iterable[str]) -> list[str]:
    """The arguments to put before a command's own."""
    writable = {"/tmp", "/var/tmp", tempfile.gettempdir(), os.environ.get("XDG_CACHE_HOME")}
    writable |= {str(Path.home() / name) for name in _CACHES}
    mounts = [("--bind-try", path, path) for path in sorted(map(realpath, filter(None, writable)))]
    own = [realpath(storage.folder("config")), realpath(storage.folder("data"))]
    mounts += [("--ro-bind", path, path) for path in own]
    mounts.append(("--bind", str(checkout), str(root)))
    for path in sorted(unwatched):
        # The repository describes the user's files, so git must not act on a copy's.
        kind = "--ro-bind-try" if in_git(path) or str(root / path) in own else "--bind-try"
        mounts.append((kind, str(root / path), str(root / path)))
    arguments = [argument for mount in mounts for argument in mount]
    return ["bwrap", *_ISOLATION, *arguments, "--chdir", str(root), "--"]
