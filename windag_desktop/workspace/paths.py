"""Which paths the file tools may use. Paths are relative to the workspace and use `/`."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath

from windag_desktop import storage
from windag_desktop.workspace.changes import FileError

MAX_LINKS = 40
MAX_LENGTH = 4_096

_ENV = r"\.env(?!.*\.(example|sample|template|dist)$)(\..*)?|\.envrc"
ENV_FILE = re.compile(_ENV, re.IGNORECASE)
_SECRET = re.compile(
    rf"(^|/)({_ENV}|[^/]*\.(env|pem|key|p12|pfx|ppk|jks|keystore|kdbx)"
    r"|id_(rsa|dsa|ecdsa|ed25519)[^/.]*|[._]netrc|\.(npmrc|pypirc|pgpass|git-credentials)"
    r"|\.?credentials(\.json|\.toml)?|\.(git|kube)/config|\.docker/config\.json"
    r"|\.(ssh|gnupg|aws)/.*)$",
    re.IGNORECASE,
)
BUILD_OUTPUT = re.compile(
    r"(^|/)(build|dist|target|obj|bin|coverage|htmlcov|\.next|\.gradle|[^/]*\.egg-info)/"
    r"|\.(o|obj|so|class|pyc|tsbuildinfo|coverage|eslintcache)$"
)
"""What tools make again at any time, if it is ignored too."""
# Windows drops trailing dots and spaces, and has short names and streams.
_GIT = re.compile(r"(^|/)(\.git[. ]*|git~1)(:|/|$)", re.IGNORECASE)


def is_secret(path: str) -> bool:
    return _SECRET.search(path) is not None


def in_git(path: str) -> bool:
    return _GIT.search(path) is not None


def parents(path: str) -> Iterator[str]:
    """The folders above a path, innermost first, without the workspace itself."""
    while path := path.rpartition("/")[0]:
        yield path


def named_in(command: str) -> list[str]:
    """The words of a shell line that could be paths or addresses."""
    found = re.findall(r"""(?=["']([^"'\n]{1,255})["'])|([^\s"'`;&|<>(),=]+)""", command)
    return [quoted or word for quoted, word in found]


def app_folders(root: Path) -> frozenset[str]:
    """WinDAG's own folders, where the workspace happens to contain them."""
    own = [storage.folder(kind).resolve() for kind in ("config", "data", "cache", "log")]
    return frozenset(path.relative_to(root).as_posix() for path in own if root in path.parents)


def resolve(root: Path, written: str, link_at: Callable[[str], str | None]) -> str:
    """The path that `written` leads to, through the links that `link_at` reports."""
    if len(written) > MAX_LENGTH:
        raise FileError(f"A path cannot have over {MAX_LENGTH:,} characters.")
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]", written):
        raise FileError("A path cannot hold a NUL character or half of a surrogate pair.")
    try:
        os.fsencode(written)
    except UnicodeEncodeError as error:
        raise FileError(
            f"{written} cannot be spelled in this locale's encoding, {error.encoding}. "
            "Start WinDAG in a UTF-8 locale, or with PYTHONUTF8=1."
        ) from None
    outside = FileError(f"{written} is outside the workspace. Write a path relative to it.")

    def steps(text: str) -> list[str]:
        path = PurePath(text)
        if not path.anchor:
            return list(path.parts)
        for candidate in (path, Path(os.path.realpath(path))):
            if candidate.is_relative_to(root):
                return ["/", *candidate.relative_to(root).parts]
        raise outside

    reached: list[str] = []
    ahead, links = steps(written)[::-1], 0
    while ahead:
        step = ahead.pop()
        if step == "/":
            reached.clear()
        elif step == "..":
            if not reached:
                raise outside
            reached.pop()
        elif os.name == "nt" and (":" in step or step != step.rstrip(". ")):
            raise FileError(f"{written} is not a plain file name.")
        elif (target := link_at("/".join([*reached, step]))) is None:
            reached.append(step)
        elif (links := links + 1) > MAX_LINKS:
            raise FileError(f"{written} leads through a loop of links.")
        else:
            ahead += steps(target)[::-1]
    return "/".join(reached)
