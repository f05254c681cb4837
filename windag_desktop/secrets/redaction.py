"""Keeps keys out of errors and logs, along with whatever only might be one."""

import os
import re
from urllib.parse import unquote

from windag_desktop.secrets import masking
from windag_desktop.secrets.key_shapes import KEY_SHAPE, bare_url, url_keys, url_passwords

_SHORTEST_KEY = 8  # Shorter values are placeholders such as "none", which also occur as words.
_KEY_VARIABLE = re.compile(r"(_API_KEY|_TOKEN|_SECRET|_ACCESS_KEY)$")
_URL = re.compile(r"""(?:://|\?)[^\s"']+""")  # From where credentials may begin.
_KEY = re.compile(KEY_SHAPE.pattern + r"|(?<=Bearer )[\w.~+/=-]{20,}")

_seen: set[str] = set()


def remember(key: str) -> str:
    """Note a key that is in use, so that `redact` knows it whatever its shape."""
    _seen.add(key)
    masking.learn(key, withheld=True)
    return key


def key_in(url: str) -> str | None:
    """The key among a URL's parameters. It is remembered, and so is the URL's password."""
    parameters = url_keys(url)
    for key in (*url_passwords(url), *parameters):
        remember(key)
        remember(unquote(key))
    return unquote(parameters[0]) if parameters else None


def redact(text: str) -> str:
    """The text without any key that is in use, in the environment, in a URL or shaped like one."""
    keys = _seen | {os.environ[name].strip() for name in os.environ if _KEY_VARIABLE.search(name)}
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, "[key]")
    return _KEY.sub("[key]", _URL.sub(lambda url: bare_url(url[0], to_share=True), text))
