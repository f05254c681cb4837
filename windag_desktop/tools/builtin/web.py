"""`web_fetch`, which reaches public addresses only, and `web_search`."""

import asyncio
import ipaddress
import socket
import zlib
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from pydantic import Field

from windag_desktop.documents.kinds import kind_of
from windag_desktop.processes.confinement import Failure, confined
from windag_desktop.tools.builtin.files import text_of
from windag_desktop.tools.context import ToolContext
from windag_desktop.tools.grants import Grant
from windag_desktop.tools.tool import Arguments, ToolError, page, tool

if TYPE_CHECKING:
    import httpx

MAX_BYTES = 10 * 2**20
MAX_SECONDS = 30.0
MAX_REDIRECTS = 8
CONNECT_SECONDS = 6.0

# These IPv6 networks carry an IPv4 address in their last 32 bits.
_CARRIERS = [ipaddress.IPv6Network(net) for net in ("::ffff:0:0/96", "64:ff9b::/96", "::/96")]
_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; WinDAG)",
    "Accept": "text/html, text/*, application/pdf, */*;q=0.5",
    "Accept-Encoding": "gzip",
}


class Fetch(Arguments):
    url: str
    offset: int = Field(default=0, ge=0)


class Query(Arguments):
    query: str = Field(min_length=1)


class Page(NamedTuple):
    url: str
    """Where the redirects ended."""
    text: str


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in network for network in _CARRIERS):
            return is_public(str(ipaddress.IPv4Address(ip.packed[-4:])))
        if ip.sixtofour or ip.teredo or ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


_web_tool = partial(tool, grant=Grant.WEB, only_reads=True, remote=True)


@_web_tool("Read the text of a web page or PDF.", detail=lambda call: call.url)
async def web_fetch(context: ToolContext, call: Fetch) -> str:
    if not (call.offset and call.url in context.pages):
        found = await fetch(call.url, context.allowed_hosts)
        context.pages[call.url] = found.text
        context.retrieved.update((call.url, found.url))
    text = page(context.pages[call.url], call.offset, context.limit)
    return text or "[The page has no readable text.]"


@_web_tool("Search the web.", detail=lambda call: call.query)
async def web_search(context: ToolContext, call: Query) -> str:
    assert context.search, "It is offered only with a search provider."
    results = await context.search(call.query)
    context.retrieved.update(result["url"] for result in results)
    entries = (f"{r['title']}\n{r['url']}\n{r['snippet'][:1000]}" for r in results)
    return "\n\n".join(entries) or "No results."


async def fetch(written: str, allowed_hosts: Collection[str] = ()) -> Page:
    import httpx

    try:
        url = httpx.URL(written.strip())
        async with asyncio.timeout(MAX_SECONDS):
            # A proxy would look the name up again, out of our sight, so none is used.
            transport = await asyncio.to_thread(httpx.AsyncHTTPTransport, retries=0)
            for _ in range(MAX_REDIRECTS + 1):
                async with transport:
                    response = await _get(transport, url, allowed_hosts)
                    if not response.has_redirect_location:
                        if not response.is_success:
                            status = f"{response.status_code} {response.reason_phrase}"
                            raise ToolError(f"{url} answered {status}.")
                        body = await _body(response)
                        break
                url = url.join(response.headers["location"])
            else:
                raise ToolError(f"{written} redirects more than {MAX_REDIRECTS} times.")
    except TimeoutError:
        raise ToolError(f"{written} did not finish answering in {MAX_SECONDS:g} s.") from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, zlib.error) as error:
        raise ToolError(f"Cannot fetch {written}: {str(error) or type(error).__name__}") from None
    return Page(str(url), await asyncio.to_thread(_readable, url, response, body))


async def _get(
    transport: "httpx.AsyncHTTPTransport", url: "httpx.URL", allowed_hosts: Collection[str]
) -> "httpx.Response":
    """Connects to the very address that was checked, so a second look-up cannot change it."""
    import httpx

    if url.scheme not in ("http", "https") or not url.host:
        raise ToolError(f"{url} is not an http or https address.")
    host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
    if not 0 < port < 2**16:
        raise ToolError(f"{url} has no valid port.")
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(info[4][0]) for info in found))
    names = {url.host, f"[{url.host}]", f"{url.host}:{port}", f"[{url.host}]:{port}"}
    if names.isdisjoint(map(str.lower, allowed_hosts)) and not all(map(is_public, addresses)):
        raise ToolError(
            f"Refused: {url.host} is a loopback, private or link-local address, "
            "and the user has not listed it among the allowed hosts of the tool settings."
        )
    while True:
        request = httpx.Request(
            "GET",
            url.copy_with(host=addresses.pop(0)),
            headers=_HEADERS | {"Host": url.netloc.decode()},
            extensions={"sni_hostname": host, "timeout": {"connect": CONNECT_SECONDS}},
        )
        try:
            return await transport.handle_async_request(request)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            if not addresses:
                raise


async def _body(response: "httpx.Response") -> bytes:
    """Unpacked here, because httpx puts no bound on what a compressed chunk grows to."""
    body = bytearray()
    packed = response.headers.get("content-encoding", "").lower() in ("gzip", "deflate")
    unpack = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress
    async for chunk in response.aiter_raw():
        body += unpack(chunk, MAX_BYTES + 1) if packed else chunk
        if len(body) > MAX_BYTES:
            raise ToolError(f"The page is over the limit of {MAX_BYTES // 2**20} MB.")
    return bytes(body)


def _readable(url: "httpx.URL", response: "httpx.Response", body: bytes) -> str:
    if kind_of(url.path, body):
        return text_of(url.path, body)
    kind = response.headers.get("content-type", "text/html").lower()
    text = body.decode(response.encoding or "utf-8", "replace")
    if "\0" in text:
        raise ToolError(f"{url} is not text: its type is {kind}.")
    if "html" not in kind:
        return text
    # With no charset in the header, the page's own declaration decides.
    html = text.encode(errors="replace") if response.charset_encoding else body
    try:
        return confined(MAX_SECONDS, _main_text, html, bool(response.charset_encoding), str(url))
    except Failure as reason:
        raise ToolError(f"Cannot read {url}: {reason}") from None


def _main_text(page: bytes, is_utf8: bool, url: str) -> str:
    import trafilatura

    html = page.decode() if is_utf8 else page
    main = trafilatura.extract(html, url=url, output_format="markdown", include_links=True)
    return main or trafilatura.html2txt(html)
