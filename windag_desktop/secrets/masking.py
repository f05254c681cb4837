"""Puts masks in the place of keys, and puts the keys back where a file or a command needs them.

A mask such as `[key:3fa9c1d2]` stands for one key on this machine. Keys are known to this process
alone: by their shape, from the environment, or because it has met them in a key file.
"""

import hmac
import json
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
_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|(\b|_)(PASS|PWD)|CREDENTIALS?)($|_(?!FILE|PATH|DIR))", re.I
)
_ASSIGNMENT = re.compile(r"""(?<![\w.-])(([\w.-]{1,80})["']?[ \t]*[=:][ \t]*["']?)([^\s"']+)""")
_NO_KEY = re.compile(r"(?i)true|false|none|null|[\d.]{0,5}|[$<].*")
_ORDINARY = re.compile(
    r"[A-Za-z_.-]{0,19}|[\d.]{0,15}|(?![A-Za-z\d/+]{32,}$)(?:[/~]|\.+/|[A-Za-z]:\\|\w+://).*"
)
"""Words, numbers and paths. They are masked only after their names, and not wherever they occur."""

_SHAPES = {
    "sk-": r"(?=[\w-]{0,200}\d)(?=[\w-]{0,99}?[A-Za-z0-9]{16})[\w-]{20,}",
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
    ("://", re.compile(r"://[\w.%+-]{0,99}:(?![$<{\[]|[a-z_]+@)([^\s\"'\\@/]{8,200})@")),
    ("PRIVATE KEY-", re.compile(r"PRIVATE KEY-----(?:\s|\\n)+((?:[\w+/=\s]|\\n){40,9000}+)-")),
]

_known: dict[str, str] = {}
"""Keys of any shape, by the text that gives them away, longest first."""
_withheld: set[str] = set()
_unmasked: dict[str, str] = {}


def learn(key: str, name: str = "", *, withheld: bool = False) -> None:
    """Mask this from now on. One that is `withheld` is never put back for an agent.

    `name` is the text before it where it was found.
    """
    global _known
    is_ordinary = len(key) < _SHORTEST or _ORDINARY.fullmatch(key)
    if len(key) > _LONGEST or _NO_KEY.fullmatch(key) or (is_ordinary and not name):
        return
    spellings = {key, json.dumps(key)[1:-1]}
    if withheld:
        _withheld.update(spellings)
    new = {(name if is_ordinary else "") + spelt: spelt for spelt in spellings}
    if not new.keys() <= _known.keys():
        _known = dict(sorted((_known | new).items(), key=lambda pair: -len(pair[0])))


def learn_from_file(text: str) -> None:
    """Learn the values that a key file, such as `.env`, gives to names like those of keys."""
    for before, name, value in _ASSIGNMENT.findall(text):
        if _SECRET_NAME.search(name):
            learn(value, before)


def learn_from_environment(is_withheld: Callable[[str], bool]) -> None:
    for name, value in list(os.environ.items()):
        if _SECRET_NAME.search(name) and name not in ("PWD", "OLDPWD"):
            learn(value.strip(), f"{name}=", withheld=is_withheld(name))


def mask(text: str) -> str:
    for found, key in _known.items():
        if found in text:
            text = text.replace(found, found.removesuffix(key) + _mask_of(key))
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
                "Put the key in an environment variable, or retry the task that gave it."
            )
        if key in _withheld and key not in earlier:
            raise WindagError(f"{found[0]} is a model provider's key, which agents may not copy.")
        return key

    return MASK.sub(key_for, text)


def unmask_data(text: str) -> str:
    """For outputs that are passed on or saved. A provider's key stays masked there."""
    mask("\n".join(_known) if "[key:" in text else "")
    return MASK.sub(lambda m: m[0] if _unmasked.get(m[0]) in _withheld else unmask(m[0]), text)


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
