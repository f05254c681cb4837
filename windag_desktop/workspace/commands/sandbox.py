"""Bubblewrap, which shows a command its private checkout at the workspace's real path."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from functools import cache
from os.path import realpath
from pathlib import Path

from windag_desktop import storage
from windag_desktop.workspace import disk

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
    return bool(shutil.which("bwrap")) and _starts()


@cache
def can_layer(folder: Path, scratch: Path) -> bool:
    """Whether writes to a folder can go to a layer in `scratch`. It takes bubblewrap 0.11."""
    trial = Path(tempfile.mkdtemp(dir=scratch))
    try:
        return _starts(*_layer(folder, trial, folder))
    finally:
        disk.remove(trial)


def _starts(*mounts: str) -> bool:
    command = ["bwrap", *_ISOLATION, *mounts, "true"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def _layer(folder: Path, layer: Path, at: Path) -> tuple[str, ...]:
    for name in ("upper", "work"):
        (layer / name).mkdir(parents=True, exist_ok=True)
    shutil.copymode(folder, layer / "upper")
    return "--overlay-src", str(folder), "--overlay", f"{layer}/upper", f"{layer}/work", str(at)


def wrapper(
    root: Path, checkout: Path, real: Path, layers: Mapping[str, Path], read_only: Iterable[str]
) -> list[str]:
    """The arguments to put before a command's own.

    The checkout hides the workspace, so that is mounted at `real`, for links to lead to.
    What is written in one of the folders in `layers` goes to that layer's `upper`.
    """
    writable = {"/tmp", "/var/tmp", tempfile.gettempdir(), os.environ.get("XDG_CACHE_HOME")}
    writable |= {str(Path.home() / name) for name in _CACHES}
    own = [realpath(storage.folder("config")), realpath(storage.folder("data"))]
    mounts: list[tuple[object, ...]] = [
        *(("--bind-try", path, path) for path in sorted(map(realpath, filter(None, writable)))),
        *(("--ro-bind", path, path) for path in own),
        ("--bind", checkout, root),
        *(("--ro-bind", path, path) for path in own if Path(path).is_relative_to(root)),
        ("--bind", root, real),
        ("--ro-bind-try", root / ".git", real / ".git"),
        *(_layer(root / path, layer, root / path) for path, layer in layers.items()),
        *(("--ro-bind", root / path, root / path) for path in read_only),
    ]
    arguments = [str(argument) for mount in mounts for argument in mount]
    return ["bwrap", *_ISOLATION, *arguments, "--chdir", str(root), "--"]
