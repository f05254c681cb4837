import asyncio
import gzip
import socket
import ssl
import subprocess

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.documents.samples import pdf
from tests.tools.boxes import Box
from windag_desktop.tools.builtin import web as tools

PROSE = "A heat pump moves warmth from the café outside to the rooms inside. " * 8
PAGE = (
    '<html><head><meta charset="iso-8859-1"><script>tracker()</script></head><body>'
    f"<nav><a href='/'>Menu</a></nav><article><h1>Pumps</h1><p>{PROSE}</p></article></body></html>"
)


@pytest.fixture
async def serve():
    """Starts a loopback server, whose `hosts` lists the Host header of each request."""
    servers = []

    async def answer(request):
        match request.path:
            case "/page":
                return web.Response(body=PAGE.encode("latin-1"), content_type="text/html")
            case "/paper":
                return web.Response(body=pdf("Findings"))
            case "/go":
                raise web.HTTPFound(request.query.get("to", "/go"))
            case "/packed":
                body = gzip.compress(b"a" * int(request.query["size"]))
                headers = {"Content-Encoding": "gzip", "Content-Type": "text/plain"}
                return web.Response(body=body, headers=headers)
            case "/drip":
                await (response := web.StreamResponse()).prepare(request)
                while True:
                    await response.write(b".")
                    await asyncio.sleep(0.02)
        raise web.HTTPNotFound

    async def start(tls=None):
        async def note(request):
            server.hosts.append(request.host)
            return await answer(request)

        (app := web.Application()).router.add_get("/{path:.*}", note)
        servers.append(server := TestServer(app))
        await server.start_server(ssl=tls)
        server.hosts, server.address = [], f"127.0.0.1:{server.port}"
        return server

    yield start
    for server in servers:
        await server.close()


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "127.9.9.9",
        "0.0.0.0",
        "10.0.0.1",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "224.0.0.1",
        "255.255.255.255",
        "::1",
        "::",
        "fe80::1%lo",
        "fc00::1",
        "fec0::1",
        "ff02::1",
        "::ffff:127.0.0.1",
        "::ffff:10.0.0.1",
        "64:ff9b::10.0.0.1",
        "64:ff9b:1::1",
        "2002:7f00:1::",
        "::127.0.0.1",
    ],
)
def test_inner_addresses_are_not_public(address):
    assert not tools.is_public(address)


@pytest.mark.parametrize("address", ["8.8.8.8", "2606:4700::1", "64:ff9b::8.8.8.8"])
def test_other_addresses_are_public(address):
    assert tools.is_public(address)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "x@127.0.0.1"])
async def test_loopback_gets_no_request_however_it_is_spelt(workspace, serve, host):
    server, box = await serve(), Box(workspace)
    assert "Refused" in await box("web_fetch", url=f"http://{host}:{server.port}/page")
    assert not server.hosts and not box.context.retrieved


async def test_a_listed_host_cannot_redirect_to_an_unlisted_one(workspace, serve):
    listed, other = await serve(), await serve()
    box = Box(workspace, allowed_hosts=[listed.address])
    url = f"http://{listed.address}/go?to=http://{other.address}/page"
    assert "Refused" in await box("web_fetch", url=url) and not other.hosts


async def test_a_name_is_looked_up_once_and_the_checked_address_is_used(serve, monkeypatch):
    server, names, look_up = await serve(), [], socket.getaddrinfo

    def resolve(host, *rest, **options):
        names.append(host)
        return look_up("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    await tools.fetch(f"http://wiki.test:{server.port}/paper", ["Wiki.test"])
    assert names == ["wiki.test"] and server.hosts == [f"wiki.test:{server.port}"]


async def test_a_page_comes_back_as_its_readable_text(workspace, serve):
    site = f"http://{(await serve()).address}"
    box = Box(workspace, allowed_hosts=["127.0.0.1"])
    text = await box("web_fetch", url=f"{site}/go?to=/page")
    assert PROSE.strip() in text and "tracker" not in text and "Menu" not in text
    assert box.context.retrieved == {f"{site}/go?to=/page", f"{site}/page"}
    assert "Findings" in await box("web_fetch", url=f"{site}/paper")
    assert await box("web_fetch", url=f"{site}/packed?size=3") == "aaa"


@pytest.mark.parametrize(
    "url,expected",
    [
        ("{}/missing", "404"),
        ("{}/go", "redirects more than"),
        ("{}/go?to=file:///nothing", "not an http"),
        ("{}/packed?size=11000000", "limit of 10 MB"),
        ("{}/drip", "did not finish"),
        ("http://[", "Cannot fetch"),
        ("no address", "not an http"),
    ],
)
async def test_a_fetch_that_fails_says_why(workspace, serve, monkeypatch, url, expected):
    monkeypatch.setattr(tools, "MAX_SECONDS", 0.3 if "drip" in url else 30)
    box = Box(workspace, allowed_hosts=["127.0.0.1"])
    assert expected in await box("web_fetch", url=url.format(f"http://{(await serve()).address}"))
    assert not box.context.retrieved


async def test_a_certificate_is_checked_against_the_name(workspace, serve, tmp_path, monkeypatch):
    request = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=localhost"
    arguments = [*request.split(), "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(arguments, cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(
        tmp_path / "cert", tmp_path / "key"
    )
    port, box = (await serve(tls)).port, Box(workspace, allowed_hosts=["localhost", "127.0.0.1"])
    assert "Findings" in await box("web_fetch", url=f"https://localhost:{port}/paper")
    assert "CERTIFICATE" in await box("web_fetch", url=f"https://127.0.0.1:{port}/paper")
