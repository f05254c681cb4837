"""Keeps keys out of whatever is shown or stored."""

import os
import re
from urllib.parse import unquote

from windag_desktop.plan.key_shapes import KEY_SHAPE

_SHORTEST_KEY = 8  # Shorter values are placeholders such as "none", which also occur as words.
_KEY_VARIABLE = re.compile(r"(_API_KEY|_TOKEN|_SECRET|_ACCESS_KEY)$")
_USER = re.compile(r"(?<=://)([^/\s]+)@")
_PARAMETER = re.compile(
    r"(?<=[?&])[\w-]{0,40}(?:key|token|secret|password|signature|sig|auth|code)=([^&#\s\"']*)&?",
    re.IGNORECASE,
)
_KEY = re.compile(KEY_SHAPE.pattern + r"|(?<=Bearer )[\w.~+/=-]{20,}")

_seen: set[str] = set()


def remember(key: str) -> str:
    """Note a key that is in use, so that `redact` knows it whatever its shape."""
    _seen.add(key)
    return key


def key_in(url: str) -> str | None:
    """The key among a URL's parameters. It is remembered, and so is the URL's password."""
    passwords = [user.partition(":")[2] or user for user in _USER.findall(url)]
    parameters = _PARAMETER.findall(url)
    for key in (*passwords, *parameters):
        _seen.update((key, unquote(key)))
    return unquote(parameters[0]) if parameters else None


def redact(text: str) -> str:
    """The text without any key that is in use, in the environment, in a URL or shaped like one."""
    keys = _seen | {os.environ[name].strip() for name in os.environ if _KEY_VARIABLE.search(name)}
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, "[key]")
    return _KEY.sub("[key]", _PARAMETER.sub("", _USER.sub("", text)))


def without_credentials(url: str) -> str:
    """The URL as it may be stored: no user, no password and no key among its parameters."""
    return _PARAMETER.sub("", _USER.sub("", url)).rstrip("?&")
