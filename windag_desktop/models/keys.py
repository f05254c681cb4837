"""Keys, which live in the environment or the system keyring and nowhere else.

The keyring may wait for the user to unlock it: from an event loop, call these in a thread.
"""

import os

from windag_desktop.errors import Refusal, WindagError
from windag_desktop.models import urls
from windag_desktop.models.providers import HOSTED, Provider
from windag_desktop.secrets.redaction import remember

_SERVICE = "windag"

Owner = Provider | str
"""Whose key it is: a provider's, or that of the endpoint with this URL."""


def in_environment() -> list[Provider]:
    """The hosted providers whose key variable is set."""
    return [provider for provider in HOSTED if os.environ.get(provider.key_variable, "").strip()]


def from_variable(name: str) -> str | None:
    key = os.environ.get(name, "").strip()
    return remember(_checked(key, f"The key in {name}")) if key else None


def find(owner: Owner) -> str | None:
    """The owner's key. A provider's variable goes before the keyring."""
    if isinstance(owner, Provider) and (key := from_variable(owner.key_variable)):
        return key
    import keyring.errors

    try:
        key = keyring.get_password(_SERVICE, _account(owner))
    except keyring.errors.KeyringError:
        return None
    return remember(key) if key else None


def has_keyring() -> bool:
    import keyring

    # The backends that stand in for a missing or disabled keyring have no positive priority.
    return bool(keyring.get_keyring().priority > 0)


def save(owner: Owner, key: str) -> None:
    """Put a key in the system keyring. An empty one removes what is there."""
    import keyring.errors

    variable = owner.key_variable if isinstance(owner, Provider) else "the endpoint's keyVariable"
    instead = f"Set {variable} in the environment and start WinDAG again."
    if not has_keyring():
        raise WindagError(f"This system has no keyring to keep the key in. {instead}")
    try:
        if key := key.strip():
            keyring.set_password(_SERVICE, _account(owner), remember(_checked(key, "This key")))
        elif keyring.get_password(_SERVICE, _account(owner)):
            keyring.delete_password(_SERVICE, _account(owner))
    except keyring.errors.KeyringError:
        raise WindagError(f"The system keyring is locked or refused the key. {instead}") from None


def _account(owner: Owner) -> str:
    return owner.key_variable if isinstance(owner, Provider) else urls.identity(owner)


def _checked(key: str, which: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise Refusal(f"{which} holds a line break or a character outside ASCII. Copy it again.")
    return key
