"""A model server on loopback that says what a test tells it to, in three wire formats.

    with ScriptedServer(lambda call: f"Done: {call.task}") as server:
        model = Model("openai/scripted", server.url)

It runs in a thread of its own, so it also serves subprocesses and Qt's event loop. A plain
script runs on that thread and must not block: use `Say(hold=…)` or an async script to wait.
"""

import asyncio
import inspect
import itertools
import json
import re
import socket
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from aiohttp import web


@dataclass
class Call:
    role: str | None
    task: str | None
    body: dict
    headers: dict  # Names are in lower case.
    disconnected: bool = False

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def prompt(self):
        """All the text that was sent, tool results included."""
        parts = [self.body.get("system"), *self.messages]
        return "\n".join(text for part in parts for text in _texts(part))


@dataclass
class Say:
    text: str | Sequence[str] = ""
    """Streamed word by word; a list gives the chunks themselves."""
    tools: Sequence[tuple[str, dict | str]] = ()
    reasoning: str = ""
    finish: str | None = None
    """In OpenAI's words: `length` is a cut-off answer."""
    chunk_delay: float = 0
    hold: threading.Event | None = None
    """Streams the text, then waits for this before it finishes."""
    input_tokens: int = 10
    output_tokens: int = 5
    usage: bool = True
    """Whether OpenAI's format reports the tokens."""
    endless: bool = False
    broken: bool = False
    """Drops the connection after the text."""
    one_index: bool = False
    """Gives every tool call the index 0, as some servers do."""


@dataclass
class Fail:
    status: int = 500
    message: str = "Scripted failure"
    retry_after: float | str | None = None


class Silence:
    """Accepts the request and never answers."""


def unused_url():
    """A dead endpoint: a loopback port that was ours a moment ago."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"http://127.0.0.1:{listener.getsockname()[1]}/v1"


@dataclass
class ScriptedServer:
    script: object = lambda call: "Done."
    models: Sequence[str] = ("scripted",)
    ollama_info: dict = field(
        default_factory=lambda: {
            "model_info": {"general.architecture": "llama", "llama.context_length": 131072},
            "capabilities": ["completion", "tools"],
        }
    )
    calls: list[Call] = field(default_factory=list)
    peak: int = 0
    active: int = 0

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.anthropic_url = self.ollama_url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.url = f"{self.anthropic_url}/v1"
        started = threading.Event()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(listener, started)), daemon=True
        )
        self._thread.start()
        started.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self, listener, started):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        app = web.Application(client_max_size=2**28)
        for path in WIRES:
            app.router.add_post(path, self._chat)
        app.router.add_get("/v1/models", self._list)
        app.router.add_get("/api/tags", self._list)
        app.router.add_post("/api/show", self._show)
        runner = web.AppRunner(
            app, handler_cancellation=True, access_log=None, shutdown_timeout=0.01
        )
        await runner.setup()
        await web.SockSite(runner, listener).start()
        started.set()
        await self._stop.wait()
        await runner.cleanup()

    async def _list(self, request):
        if request.path == "/api/tags":
            return web.json_response({"models": [{"name": name} for name in self.models]})
        cards = [{"id": name, "max_model_len": 32768} for name in self.models]
        return web.json_response({"data": cards})

    async def _show(self, _):
        return web.json_response(self.ollama_info)

    async def _chat(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        task = headers.get("x-windag-task")
        call = Call(
            headers.get("x-windag-role"), task and unquote(task), await request.json(), headers
        )
        self.calls.append(call)
        self.active += 1
        self.peak = max(self.peak, self.active)
        try:
            answer = self.script(call)
            if inspect.isawaitable(answer):
                answer = await answer
            if isinstance(answer, Fail):
                return _failure(answer)
            if isinstance(answer, Silence):
                await asyncio.Event().wait()
            return await _stream(request, Say(answer) if isinstance(answer, str) else answer)
        except (asyncio.CancelledError, ConnectionError):
            call.disconnected = True
            raise asyncio.CancelledError from None
        finally:
            self.active -= 1


def _texts(part):
    match part:
        case str():
            yield part
        case list():
            for item in part:
                yield from _texts(item)
        case dict():
            yield from _texts(part.get("text") or part.get("content"))


def _failure(fail):
    headers = {} if fail.retry_after is None else {"Retry-After": str(fail.retry_after)}
    body = {"type": "error", "error": {"type": "scripted", "message": fail.message}}
    return web.json_response(body, status=fail.status, headers=headers)


async def _stream(request, say):
    opening, text, closing = WIRES[request.path]
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    await response.write(opening(say).encode())
    chunks = re.findall(r"\s*\S+|\s+", say.text) if isinstance(say.text, str) else say.text
    more = (f" {number}" for number in itertools.count()) if say.endless else ()
    for chunk in itertools.chain(chunks, more):
        await response.write(text(say, chunk).encode())
        if say.chunk_delay or say.endless:
            await asyncio.sleep(say.chunk_delay or 0.005)
    while say.hold and not say.hold.is_set():
        await asyncio.sleep(0.005)
    if say.broken:
        request.transport.close()
    else:
        await response.write_eof(closing(say).encode())
    return response


_ids = itertools.count(1)


def _tool_calls(say):
    """Each call's id, name and arguments, the last in two pieces as a stream gives them."""
    for name, arguments in say.tools:
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        yield f"call_{next(_ids)}", name, (text[: len(text) // 2], text[len(text) // 2 :])


def _finish(say):
    return say.finish or ("tool_calls" if say.tools else "stop")


def _openai_event(**fields):
    event = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    return f"data: {json.dumps(event | fields)}\n\n"


def _openai_delta(finish=None, **delta):
    return _openai_event(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])


def _openai_opening(say):
    reasoning = _openai_delta(reasoning_content=say.reasoning) if say.reasoning else ""
    return _openai_delta(role="assistant", content="") + reasoning


def _openai_closing(say):
    events = []
    for number, (call_id, name, pieces) in enumerate(_tool_calls(say)):
        index = 0 if say.one_index else number
        head = {"id": call_id, "type": "function", "function": {"name": name, "arguments": ""}}
        for part in (head, *({"function": {"arguments": piece}} for piece in pieces)):
            events.append(_openai_delta(tool_calls=[{"index": index, **part}]))
    usage = {
        "prompt_tokens": say.input_tokens,
        "completion_tokens": say.output_tokens,
        "total_tokens": say.input_tokens + say.output_tokens,
    }
    events.append(_openai_delta(_finish(say)))
    if say.usage:
        events.append(_openai_event(choices=[], usage=usage))
    return "".join(events) + "data: [DONE]\n\n"


def _anthropic_event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _anthropic_block(index, block, *deltas):
    return (
        _anthropic_event("content_block_start", index=index, content_block=block)
        + "".join(_anthropic_event("content_block_delta", index=index, delta=d) for d in deltas)
        + _anthropic_event("content_block_stop", index=index)
    )


def _anthropic_opening(say):
    usage = {"input_tokens": say.input_tokens, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "content": [], "usage": usage}
    events = _anthropic_event("message_start", message=message | {"model": "scripted"})
    if say.reasoning:
        events += _anthropic_block(
            0,
            {"type": "thinking", "thinking": ""},
            {"type": "thinking_delta", "thinking": say.reasoning},
            {"type": "signature_delta", "signature": "signed"},
        )
    return events + _anthropic_event(
        "content_block_start",
        index=int(bool(say.reasoning)),
        content_block={"type": "text", "text": ""},
    )


def _anthropic_text(say, text):
    delta = {"type": "text_delta", "text": text}
    return _anthropic_event("content_block_delta", index=int(bool(say.reasoning)), delta=delta)


def _anthropic_closing(say):
    first = int(bool(say.reasoning))
    events = _anthropic_event("content_block_stop", index=first)
    for index, (call_id, name, pieces) in enumerate(_tool_calls(say), first + 1):
        events += _anthropic_block(
            index,
            {"type": "tool_use", "id": call_id, "name": name, "input": {}},
            *({"type": "input_json_delta", "partial_json": piece} for piece in pieces),
        )
    reasons = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}
    delta = {"stop_reason": reasons.get(_finish(say), "refusal"), "stop_sequence": None}
    usage = {"output_tokens": say.output_tokens}
    events += _anthropic_event("message_delta", delta=delta, usage=usage)
    return events + _anthropic_event("message_stop")


def _ollama_line(message, **fields):
    message = {"role": "assistant", "content": "", **message}
    return json.dumps({"model": "scripted", "message": message, "done": False, **fields}) + "\n"


def _ollama_closing(say):
    calls = [{"function": {"name": name, "arguments": values}} for name, values in say.tools]
    return (_ollama_line({"tool_calls": calls}) if calls else "") + _ollama_line(
        {},
        done=True,
        done_reason=say.finish or "stop",
        prompt_eval_count=say.input_tokens,
        eval_count=say.output_tokens,
    )


WIRES = {
    "/v1/chat/completions": (
        _openai_opening,
        lambda _, text: _openai_delta(content=text),
        _openai_closing,
    ),
    "/v1/messages": (_anthropic_opening, _anthropic_text, _anthropic_closing),
    "/api/chat": (
        lambda say: _ollama_line({"thinking": say.reasoning}),
        lambda _, text: _ollama_line({"content": text}),
        _ollama_closing,
    ),
}
