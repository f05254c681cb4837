"""How a key is recognised, in a plan, a URL or an error's text: by shape, by name or by place."""

import re

_PREFIX = (
    r"(?:sk|pk|rk|xox[a-z]|xai|glpat|tvly)-|(?:sk|gh[opsur]|github_pat|hf|ntn|gsk)_|AKIA|AIza|eyJ"
)

# A digit or a capital tells a key from a name such as hf_cache_folder_of_models. Stars count,
# because a provider that refuses a key repeats it with only its middle starred out.
KEY_SHAPE = re.compile(rf"\b(?:{_PREFIX})(?=[\w.*-]{{0,200}}[0-9A-Z*])[\w.*-]{{15,}}[\w*-]")

_SECRET_NAME = re.compile(
    r"(key|token|secret|password|passwd|passphrase|credentials?|authorization|cookie|signature"
    r"|(\b|_)(auth|pass|pwd|pat|sig|jwt|bearer|session))(_?(id|value|string|base|json|\d+))?$",
    re.IGNORECASE,
)
# Under a telling name, these are still harmless: nothing, a switch, or the path of a file.
_NO_SECRET = re.compile(r"(?i)|true|false|none|(~|\.{0,2})/[\w.@ -]+/[\w./@ -]+|[a-z]:\\.*")
_KEY_NAMES = ("key", "token", "secret", "password", "signature", "sig", "auth", "code")
_LOGIN = re.compile(r"(?:(?<=://)|^(?!\?))([^/]+)@")
_PARAMETER = re.compile(r"(?<=[?&])([\w-]{1,60})=([^&#]*)&?")


def is_secret(name: str, value: str) -> bool:
    telling = _SECRET_NAME.search(name) and not name.startswith("--no-")
    return bool(telling and not _NO_SECRET.fullmatch(value))


def bare_url(url: str, *, to_share: bool = False) -> str:
    """The URL with no user, password or key. To share, it also loses what only might be secret."""

    def kept(found: re.Match[str]) -> str:
        return "" if _is_key(found[1]) or (to_share and is_secret(found[1], found[2])) else found[0]

    return _PARAMETER.sub(kept, _LOGIN.sub("", url)).rstrip("?&")


def url_passwords(url: str) -> list[str]:
    """A user without a password is a token."""
    return [login.partition(":")[2] or login for login in _LOGIN.findall(url)]


def url_keys(url: str) -> list[str]:
    return [found[2] for found in _PARAMETER.finditer(url) if _is_key(found[1])]


def _is_key(parameter: str) -> bool:
    return parameter.lower().endswith(_KEY_NAMES)
