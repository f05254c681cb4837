"""A server on loopback that gives answers written out in full, in any service's format."""

import json
from dataclasses import dataclass

from aiohttp import web
from aiohttp.test_utils import RawTestServer


@dataclass
class Asked:
    path: str
    query: dict
    headers: dict
    body: dict | None


class CannedServer:
    def __init__(self):
        self.asked, self._answers = [], []
        self._server = RawTestServer(self._answer, host="127.0.0.1")

    def will_send(self, body, status=200):
        self._answers.append(web.json_response(body, status=status))

    def will_stream(self, *events):
        text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        self._answers.append(web.Response(text=text, content_type="text/event-stream"))

    async def _answer(self, request):
        body = await request.json() if request.can_read_body else None
        self.asked.append(Asked(request.path, dict(request.query), request.headers, body))
        return self._answers.pop(0) if self._answers else web.Response(status=404)

    async def __aenter__(self):
        await self._server.start_server()
        self.url = f"http://127.0.0.1:{self._server.port}"
        return self

    async def __aexit__(self, *_):
        await self._server.close()
