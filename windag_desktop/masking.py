"""Puts masks in the place of keys, and puts the keys back where a file or a command needs them.

A mask such as `[key:3fa9c1d2]` stands for one key on this machine. Keys are known to this process
alone: by their shape, from the environment, or because it has met them in a key file.
"""

import hmac
import os
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from windag_desktop import storage
from windag_desktop.errors import WindagError

MASK = re.compile(r"\[key:[0-9a-f]{8}\]")

_SHORTEST = 8  # Shorter values are placeholders such as "none", which also occur as words.
_LONGEST = 8_192
_SECRET_NAME = r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?)"
_SECRET_VARIABLE = re.compile(rf"{_SECRET_NAME}$", re.IGNORECASE)
_ASSIGNMENT = re.compile(rf"""(?i){_SECRET_NAME}["']?[ \t]*[=:][ \t]*["']?([^\s"']+)""")
_NO_KEY = re.compile(r"[a-z_.-]{0,19}|[\d.]{0,15}|(?:[/~$<]|\.+/|[A-Za-z]:\\|\w+://).*")
"""Words, numbers, paths and references, which would be masked wherever else they occur."""

_MIXED = r"(?=[\w-]{0,200}\d)(?=[\w-]{0,200}[A-Za-z])"
_SHAPES = {
    "sk-": rf"{_MIXED}[\w-]{{20,}}",
    "sk_": r"(?:live|test)_\w{16,}",
    "rk_": r"(?:live|test)_\w{16,}",
    "gh": r"[opsur]_[A-Za-z0-9]{30,}",
    "github_pat_": r"\w{30,}",
    "glpat-": r"[\w-]{20,}",
    "xox": r"[a-z]-\d[\w-]{15,}",
    "xai-": r"[A-Za-z0-9]{30,}",
    "tvly-": r"[\w-]{20,}",
    "gsk_": r"[A-Za-z0-9]{30,}",
    "hf_": r"[A-Za-z0-9]{30,}",
    "npm_": r"[A-Za-z0-9]{30,}",
    "ntn_": r"[A-Za-z0-9]{30,}",
    "AKIA": r"[0-9A-Z]{16}\b",
    "AIza": r"[\w-]{35}",
    "eyJ": r"[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,}",
}
# Each starts with plain text, which `re` finds far faster than a choice or a word's boundary.
# The `n` and `t` of a JSON escape count as a boundary.
_PATTERNS = [
    (start, re.compile(rf"({start}(?:(?<![A-Za-z0-9]{start})|(?<=\\[nt]{start})){rest})", re.A))
    for start, rest in _SHAPES.items()
] + [
    ("://", re.compile(r"://[\w.%+-]{1,99}:(?![$<{\[]|[a-z_]+@)([^\s\"'\\@/]{8,200})@")),
    ("PRIVATE KEY-", re.compile(r"PRIVATE KEY-----(?:\s|\\n)+((?:[\w+/=\s]|\\n){40,9000}+)-")),
]

_known: dict[str, None] = {}
"""Keys of any shape, longest first."""
_withheld: set[str] = set()
_unmasked: dict[str, str] = {}


def learn(key: str, *, withheld: bool = False) -> None:
    """Mask this from now on. One that is `withheld` is never put back for an agent."""
    global _known
    if withheld:
        _withheld.add(key)
    if _SHORTEST <= len(key) <= _LONGEST and key not in _known and not _NO_KEY.fullmatch(key):
        _known = dict.fromkeys(sorted([*_known, key], key=len, reverse=True))


def learn_from_file(text: str) -> None:
    """Learn the values that a key file, such as `.env`, gives to names like those of keys."""
    for value in _ASSIGNMENT.findall(text):
        learn(value)


def learn_from_environment(is_withheld: Callable[[str], bool]) -> None:
    for name, value in list(os.environ.items()):
        if _SECRET_VARIABLE.search(name):
            learn(value.strip(), withheld=is_withheld(name))


def mask(text: str) -> str:
    for key in _known:
        if key in text:
            text = text.replace(key, _mask_of(key))
    for start, pattern in _PATTERNS:
        if start in text:
            text = pattern.sub(_masked_match, text)
    return text


def unmask(text: str, earlier: str = "") -> str:
    """Put the keys back. `earlier` is the text that this replaces, and vouches for its own."""
    if "[key:" not in text:
        return text
    mask("\n".join([earlier, *_known]))  # That notes which key each mask stands for.

    def key_for(found: re.Match[str]) -> str:
        if found[0] in earlier:
            return found[0]  # It only looks like a mask.
        if (key := _unmasked.get(found[0])) is None:
            raise WindagError(
                f"{found[0]} stands for a key, and keys are not stored. "
                "Put the key in an environment variable, and use that."
            )
        if key in _withheld and key not in earlier:
            raise WindagError(f"{found[0]} is a model provider's key, which agents may not copy.")
        return key

    return MASK.sub(key_for, text)


def unmask_known(text: str) -> str:
    """For data that is passed on. Where a key cannot be put back, its mask stays."""

    def key_for(found: re.Match[str]) -> str:
        key = _unmasked.get(found[0])
        return found[0] if key is None or key in _withheld else key

    return MASK.sub(key_for, text)


def _masked_match(found: re.Match[str]) -> str:
    start, end = (at - found.start() for at in found.span(1))
    return f"{found[0][:start]}{_mask_of(found[1])}{found[0][end:]}"


def _mask_of(key: str) -> str:
    label = hmac.digest(_salt(), key.encode(errors="replace"), "sha256").hex()[:8]
    _unmasked[masked := f"[key:{label}]"] = key
    return masked


@cache
def _salt() -> bytes:
    """Without it, whoever sees a mask could try passwords against it."""
    path = storage.folder("data") / "mask-salt"
    with suppress(FileExistsError), path.open("xb") as file:
        file.write(secrets.token_bytes(16))
    return path.read_bytes()
