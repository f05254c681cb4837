"""The licences of everything that a bundle carries, as one text."""

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

FILE = "THIRD-PARTY-NOTICES.txt"

_NOTICE = re.compile(r"(.*[-_])?(licen[cs]e|copying|notice|thirdpartynotices)", re.IGNORECASE)
_OPENING = """\
WinDAG is under the MIT licence. This bundle also carries the work of others, listed below.

Qt, PySide6 and Shiboken6 are used unchanged, under the GNU LGPL version 3. They are separate
shared libraries, in the folders PySide6 and shiboken6, which you may replace with your own builds.
Their source is at https://download.qt.io/official_releases/ (qt/ and QtForPython/), and the
notices of what Qt itself includes are at https://doc.qt.io/qt-6/licenses-used-in-qt.html.

pygit2 and libgit2 are used unchanged, under the GNU GPL version 2 with a linking exception.
Their source is at https://github.com/libgit2/pygit2 and https://github.com/libgit2/libgit2.

The icons are from Phosphor (https://phosphoricons.com), under the MIT licence.
"""


def text(libraries: Iterable[Path]) -> str:
    """`libraries` are the shared libraries that were taken from this machine."""
    sections = [
        *map(_package, dependencies("windag-desktop")),
        _python(),
        *_system_packages(libraries),
        # Some wheels name their licence and leave out its text.
        *((file.stem, _read(file)) for file in sorted(Path(__file__).parent.glob("licenses/*"))),
    ]
    return _OPENING + "".join(f"\n{'=' * 79}\n{title}\n\n{body}\n" for title, body in sections)


def dependencies(name: str) -> list[Distribution]:
    """A package, and all that it needs on this system."""
    found: dict[tuple[str, str], Distribution] = {}
    waiting = [(name, "")]
    while waiting:
        name, extra = waiting.pop()
        package = distribution(name)
        if found.setdefault((package.name, extra), package) is package:
            for need in map(Requirement, package.requires or ()):
                if not need.marker or need.marker.evaluate({"extra": extra}):
                    waiting += ((need.name, each) for each in ("", *need.extras))
    plain = (package for (_, extra), package in found.items() if not extra)
    return sorted(plain, key=lambda package: package.name.lower())


def _package(package: Distribution) -> tuple[str, str]:
    fields = ("License-Expression", "License", "Classifier")
    lines = (line for field in fields for line in package.metadata.get_all(field, []))
    named = [line for line in lines if "::" not in line or line.startswith("License")]
    texts = [
        _read(Path(file.locate()))
        for file in package.files or ()
        if _NOTICE.match(file.name) and file.suffix not in (".py", ".pyc", ".json", ".js", ".pyi")
    ]
    return f"{package.name} {package.version}", "\n\n".join([*named, *texts])


def _python() -> tuple[str, str]:
    folder = sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib")
    return f"Python {platform.python_version()}", _read(Path(folder, "LICENSE.txt"))


def _system_packages(libraries: Iterable[Path]) -> Iterator[tuple[str, str]]:
    patterns = [f"*/{path.name}" for path in libraries if path.parts[1].startswith(("lib", "usr"))]
    if sys.platform != "linux" or not patterns:
        return
    if not shutil.which("dpkg-query"):
        sys.exit("Build on Debian or Ubuntu: the notices of the system's libraries come from dpkg.")
    owners = subprocess.run(["dpkg-query", "--search", *patterns], capture_output=True, text=True)
    for name in sorted({line.partition(":")[0] for line in owners.stdout.splitlines()}):
        if (notice := Path("/usr/share/doc", name, "copyright")).exists():
            yield name, _read(notice)


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace")
