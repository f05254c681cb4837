"""What can be told about an endpoint from its URL."""

import base64
import ipaddress
from urllib.parse import unquote, urlsplit

from windag_desktop.errors import Refusal
from windag_desktop.secrets.key_shapes import bare_url
from windag_desktop.secrets.redaction import redact, remember


def check(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    # URL parsers disagree about backslashes and spaces, and so about which host is meant.
    if not usable or not url.isprintable() or " " in url or "\\" in url:
        shown = redact(url) if "://" in url else redact(url.rpartition("@")[2])
        raise Refusal(
            f"The endpoint {shown!r} is not a usable URL. Write it like http://127.0.0.1:8000/v1."
        )


def identity(url: str) -> str:
    """The spelling under which an endpoint is accepted, limited, given a key and shown."""
    return bare_url(url).rstrip("/")


def basic_authorization(url: str) -> str | None:
    """The header for the user and password in a URL."""
    parts = urlsplit(url)
    if parts.username is None:
        return None
    login = unquote(f"{parts.username}:{parts.password or ''}")
    return f"Basic {remember(base64.b64encode(login.encode()).decode())}"


def same_origin(one: str, other: str) -> bool:
    return urlsplit(identity(one))[:2] == urlsplit(identity(other))[:2]


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
