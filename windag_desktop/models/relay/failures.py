"""Sorts litellm's exceptions into the kinds of trouble that the parent acts on."""

import email.utils
import math
import re
import socket
import ssl
import time
from collections.abc import Iterator

import httpx
from litellm.exceptions import ContextWindowExceededError

from windag_desktop.models.call_failure import CallFailure, Kind
from windag_desktop.processes.pipe import Fields

_WRAPPING = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception|Timeout)(?::| -) +)+")
_MESSAGE = re.compile(r'"(?:message|error)": ?"((?:[^"\\]|\\.)+)"')
_OVERFLOW = re.compile(r"exceeds? the (available )?context|context (length|size|window)", re.I)
_BAD_KEY = re.compile(r"api[ _]key (is )?(not valid|invalid)|(incorrect|invalid) api key", re.I)
_RETRY_DELAY = re.compile(r'"retryDelay": ?"([1-9][\d.]*)s"')
_NO_CREDIT = re.compile(r"insufficient[ _](quota|balance)|credit balance is too low", re.I)


def classify(error: Exception) -> Fields:
    """The arguments of a `CallFailure`."""
    if isinstance(error, CallFailure):
        return {"kind": error.kind, "detail": error.detail}
    causes = list(_causes(error))
    if any(isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout) for cause in causes):
        return {"kind": "unreachable", "detail": _why_unreachable(causes[-1])}
    if any(isinstance(cause, TimeoutError | httpx.TimeoutException) for cause in causes):
        return {"kind": "failing", "detail": "it did not answer in time"}
    if any(isinstance(cause, httpx.ReadError | httpx.RemoteProtocolError) for cause in causes):
        return {"kind": "failing", "detail": "the connection broke before the answer was whole"}
    text = _WRAPPING.sub("", str(error))
    quoted = _MESSAGE.search(text)
    return {
        "kind": _kind(error, f"{text} {[getattr(cause, 'code', '') for cause in causes]}"),
        "detail": quoted[1] if quoted else text.partition("Traceback (most")[0],
        "retry_after": _retry_after(error),
    }


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _why_unreachable(cause: BaseException) -> str:
    match cause:
        case ConnectionRefusedError():
            return "the connection was refused"
        case socket.gaierror():
            return "the host's name was not found"
        case ssl.SSLError():
            return f"no secure connection could be made ({cause.reason})"
        case _:
            return "no connection could be made"


def _kind(error: Exception, text: str) -> Kind:
    status = getattr(error, "status_code", None) or 500
    if status == 402 or _NO_CREDIT.search(text):
        return "credit"
    if status == 429:
        return "busy"
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(text)):
        return "key"
    if status == 404:
        return "unknown model"
    if isinstance(error, ContextWindowExceededError) or status == 413:
        return "overflow"
    if 400 <= status < 500 and status not in (408, 409):
        return "overflow" if _OVERFLOW.search(text) else "rejected"
    return "failing"


def _retry_after(error: Exception) -> float | None:
    """The header holds either seconds or a date. Gemini sends none, and says it in the body."""
    headers = getattr(error, "litellm_response_headers", None) or {}
    value = headers.get("retry-after") or next(iter(_RETRY_DELAY.findall(str(error))), "")
    try:
        seconds = float(value)
    except ValueError:
        date = email.utils.parsedate_tz(value)
        seconds = email.utils.mktime_tz(date) - time.time() if date else math.nan
    return max(seconds, 0) if math.isfinite(seconds) else None
