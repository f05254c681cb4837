"""Every change that we make to the MCP SDK, and every use of its private parts.

pyproject.toml holds it to the minor version that `tests/tools/test_mcp.py` has passed on.
"""

from collections.abc import AsyncIterator
from typing import Any

from httpx2 import AsyncClient, StreamError
from mcp.shared._httpx_utils import create_mcp_http_client

from windag_desktop.tools.mcp.limits import MAX_MESSAGE, TOO_LONG


def http_client(headers: dict[str, str], seconds: float) -> AsyncClient:
    """The SDK's own client, which waits this long for an answer and bounds its size."""
    client = create_mcp_http_client(headers)
    client.timeout = seconds
    client.event_hooks["response"].append(_bound)
    return client


async def _bound(response: Any) -> None:
    """The SDK limits each event of a stream, but would read any other body to its end."""
    read = response.aiter_bytes

    async def within_limit(*arguments: Any) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in read(*arguments):
            if (size := size + len(chunk)) > MAX_MESSAGE:
                raise StreamError(TOO_LONG.removesuffix("."))
            yield chunk

    if "text/event-stream" not in response.headers.get("content-type", "").lower():
        response.aiter_bytes = within_limit
