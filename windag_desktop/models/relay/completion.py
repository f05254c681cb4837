"""One streamed call through litellm."""

import asyncio
import contextlib
import json
import secrets
import urllib.request
from collections.abc import AsyncGenerator, Callable
from typing import Any
from urllib.parse import urlsplit

import litellm
from litellm.llms.base_llm.base_model_iterator import convert_model_response_to_streaming
from litellm.responses.bridge_check import responses_api_bridge_check

from windag_desktop.models import urls
from windag_desktop.models.answer import Answer
from windag_desktop.models.call_failure import CallFailure
from windag_desktop.models.calls import Message, Thinking
from windag_desktop.models.providers import OLLAMA
from windag_desktop.models.relay import bodies, patches
from windag_desktop.models.relay.chunks import filled_parts, is_only_text
from windag_desktop.models.relay.facts import listed
from windag_desktop.processes.pipe import Fields

_MOST_CHUNKS = 250_000  # More than any model's output limit.
_MOST_CHARACTERS = 4_000_000
_CONNECT_SECONDS = 3
_MARKS_CACHE = ("anthropic/", "bedrock/", "vertex_ai/", "openrouter/")
# Others take only part of JSON Schema, or imitate it with a tool call.
_TAKES_SCHEMA = ("openai/", "gemini/")
_BROKEN_OFF = (
    *("MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "MISSING_THOUGHT_SIGNATURE"),
    *("UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS"),
    *("network_error", "insufficient_system_resource"),
)


async def complete(
    on_growth: Callable[[Answer], None],
    call: Fields,
    schema: Fields | None,
    thinking: Thinking | None,
    free: bool,
    local: bool,
    window: int | None,
    seconds: float,
) -> Fields:
    """The fields of a `Reply` to `call`, which holds litellm's own arguments."""
    name = call["model"]
    if name.startswith(f"{OLLAMA.prefix}/") and window:
        _forbid_ollamas_cut(call, window)
    if "claude" in name and name.startswith(_MARKS_CACHE):
        _mark_for_caching(call)
    if name.startswith("openai/") and _goes_by_responses(call):
        _make_response_like_chat(call)
    # A name that no provider lists, at an address of its own, is most likely on an open server.
    is_unlisted = name.startswith("openai/") and "input_cost_per_token" not in listed(name)
    open_server = free or (is_unlisted and "api_base" in call)
    if thinking:
        _set_thinking(call, thinking, open_server)
    if schema and (open_server or _takes(name, schema)):
        shape = {"name": "answer", "schema": schema}
        call["response_format"] = {"type": "json_schema", "json_schema": shape}

    answer, finish, length = Answer(), None, 0
    texts: list[str] = []
    others: list[Any] = []
    with bodies.exchange() as exchange:
        async with asyncio.timeout(seconds), contextlib.aclosing(_chunks(call, exchange)) as stream:
            async for chunk in stream:
                if not (texts or others):
                    on_growth(answer)  # It has begun, so it is paid for however it ends.
                if not is_only_text(chunk):
                    others.append(chunk)
                for choice in chunk.choices:
                    if choice.finish_reason:
                        finish = choice.finish_reason
                        _refuse_false_stop(choice)
                    if text := choice.delta.content:
                        texts.append(text)
                        length += len(text)
                        answer.add(text)
                        on_growth(answer)
                if len(texts) + len(others) >= _MOST_CHUNKS or length > _MOST_CHARACTERS:
                    raise CallFailure("endless", "it is longer than any model's limit")
    if finish == "content_filter":
        raise CallFailure("rejected", "the provider's content filter stopped the answer")
    answer.finish()
    on_growth(answer)

    turn, usage = _joined(others, call["messages"])
    # A model that reasons in its text needs that back in order to go on after a tool's result.
    turn["content"] = ("".join(texts) or None) if turn.get("tool_calls") else answer.text
    return {
        "text": answer.text,
        "message": turn,
        "cut_off": finish == "length",
        "input_tokens": usage.prompt_tokens,
        "output_tokens": usage.completion_tokens,
        "cost": 0.0 if local else None if free else _cost(name, usage),
    }


async def _chunks(call: Fields, exchange: bodies.Exchange) -> AsyncGenerator[Any, None]:
    """The answer in pieces; in one piece from a server that ignores `stream`."""
    stream = await _open(call, stream=True, stream_options={"include_usage": True})
    is_json = bodies.is_json(patches.content_type(stream))
    is_blank = True
    async with contextlib.aclosing(stream):
        async for chunk in stream:
            is_blank = is_blank and all(filled_parts(c) in ([], ["role"]) for c in chunk.choices)
            # The type alone does not tell: some servers call their streams JSON too.
            if not (is_blank and is_json):
                yield chunk
                patches.join_kept_chunks(stream)
    if (reason := stream.received_finish_reason) in _BROKEN_OFF:
        raise CallFailure("failing", f"the answer broke off with {reason}")
    # litellm makes up a last chunk that says "stop" where the server sent none.
    has_ended = stream.received_finish_reason or stream.received_any_finish_reason
    if is_blank and is_json:
        # litellm took the body for an empty stream. It is paid for, so it is only read again.
        exchange.replaying = True
        yield convert_model_response_to_streaming(await _open(call))
    elif is_blank and not has_ended:
        raise CallFailure("failing", "it sent no answer")


async def _open(call: Fields, **streaming: Any) -> Any:
    """Send the request. A host that drops packets must not get the patience of a slow model."""
    async with asyncio.timeout(None) as deadline:
        watch = asyncio.create_task(_expire_unless_reachable(call.get("api_base"), deadline))
        try:
            return await litellm.acompletion(**call, **streaming, max_retries=0)
        except asyncio.CancelledError:
            if deadline.expired():
                raise CallFailure("unreachable", "it does not accept connections") from None
            raise
        finally:
            watch.cancel()


async def _expire_unless_reachable(url: str | None, deadline: asyncio.Timeout) -> None:
    # litellm has one time-out for connecting and for reading, so connecting is tried apart.
    await asyncio.sleep(_CONNECT_SECONDS / 2)
    if url is None or (urllib.request.getproxies() and not urls.is_loopback(url)):
        return
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            _, writer = await asyncio.open_connection(parts.hostname, port)
        writer.close()
    except TimeoutError:
        deadline.reschedule(0)
    except OSError:
        return  # The call meets the same error, and reports it.


def _forbid_ollamas_cut(call: Fields, window: int) -> None:
    """Ollama drops the start of a prompt that does not fit, and answers as if it had read it."""
    # Unless the model is listed, litellm asks about it at the default address, and blocks.
    litellm.model_cost.setdefault(call["model"], {"litellm_provider": "ollama", "mode": "chat"})
    call["num_ctx"] = window
    call["extra_body"] = {"truncate": False, "shift": False}
    # Older versions ignore those two switches, so count as well.
    messages, tools = call["messages"], call.get("tools")
    if len(json.dumps([messages, tools])) > window:
        tokens = litellm.token_counter(
            messages=messages, tools=tools, use_default_image_token_count=True
        )
        if tokens > window * 0.95:
            raise CallFailure("overflow", f"it has about {tokens:,} tokens, the window {window:,}")


def _set_thinking(call: Fields, thinking: Thinking, open_server: bool) -> None:
    name, on = call["model"], thinking != "off"
    if open_server and not name.startswith(f"{OLLAMA.prefix}/"):
        # The chat template decides there, and templates differ in what they call the switch.
        switches = {"chat_template_kwargs": {"enable_thinking": on, "thinking": on}}
        call["extra_body"] = call.get("extra_body", {}) | switches
    elif on:
        call["reasoning_effort"] = thinking
    elif name.startswith("openai/") and not listed(name).get("supports_none_reasoning_effort"):
        call["reasoning_effort"] = "low"  # These cannot stop, or do not think at all.
    else:
        call["reasoning_effort"] = "none"


def _mark_for_caching(call: Fields) -> None:
    """Claude caches only up to a mark: the system prompt, and the history of a tool loop."""
    messages = call["messages"]
    marked = [message for message in messages if message["role"] == "system"][-1:]
    if call.get("tools"):  # A mark costs extra, which only a further turn earns back.
        marked += messages[-1:]
    for message in marked:
        message["cache_control"] = {"type": "ephemeral"}


def _goes_by_responses(call: Fields) -> bool:
    """Whether litellm will use OpenAI's Responses API, as it must for recent models with tools."""
    model, tools, url = call["model"].partition("/")[2], call.get("tools"), call.get("api_base")
    found, _ = responses_api_bridge_check(model, "openai", tools=tools, api_base=url)
    return found.get("mode") == "responses"


def _make_response_like_chat(call: Fields) -> None:
    """By default that API stores the conversation, and may hold tools to strict schemas."""
    call["store"] = False
    if listed(call["model"]).get("supports_reasoning"):
        call["include"] = ["reasoning.encrypted_content"]  # The history carries it instead.
    for tool in call.get("tools", ()):
        tool["function"]["strict"] = False


def _refuse_false_stop(choice: Any) -> None:
    """litellm says "stop" for a Gemini answer that broke off, and gives the real reason aside."""
    aside = getattr(choice, "provider_specific_fields", None) or {}
    if (reason := aside.get("native_finish_reason")) in _BROKEN_OFF:
        raise CallFailure("failing", f"the answer broke off with {reason}")


def _takes(name: str, schema: Fields) -> bool:
    supported = name.startswith(_TAKES_SCHEMA) and listed(name).get("supports_response_schema")
    return bool(supported) and schema.get("type") == "object"


def _renumber_tool_calls(chunks: list[Any]) -> None:
    """Some servers give every call the index 0, and litellm would join them into one."""
    current: dict[int, tuple[int, str | None]] = {}
    count = 0
    for choice in (choice for chunk in chunks for choice in chunk.choices):
        for part in choice.delta.tool_calls or ():
            known = current.get(part.index)
            if known is None or (part.id != known[1] if part.id else part.function.name):
                part.id = part.id or f"call_{secrets.token_hex(8)}"
                known = current[part.index] = count, part.id
                count += 1
            part.index = known[0]


def _joined(chunks: list[Any], messages: list[Message]) -> tuple[Message, Any]:
    """The turn, apart from its text, and the usage. A plain answer needs no joining."""
    if not chunks:
        raise CallFailure("failing", "it sent no answer")
    filled = {name for chunk in chunks for choice in chunk.choices for name in filled_parts(choice)}
    if filled <= {"role", "content"} and (usage := getattr(chunks[-1], "usage", None)):
        return {"role": "assistant"}, usage
    _renumber_tool_calls(chunks)
    whole: Any = litellm.stream_chunk_builder(chunks, messages=messages)
    turn: Message = whole.choices[0].message.model_dump(exclude_none=True)
    if "thinking_blocks" in turn:
        # This copy holds only the stream's last piece.
        turn.get("provider_specific_fields", {}).pop("thinking_blocks", None)
    if not turn.get("provider_specific_fields"):
        turn.pop("provider_specific_fields", None)
    return turn, whole.usage


def _cost(name: str, usage: Any) -> float | None:
    row = listed(name)
    if "input_cost_per_token" not in row and "tiered_pricing" not in row:
        return getattr(usage, "cost", None)  # OpenRouter states it.
    return float(sum(litellm.cost_per_token(name, usage_object=usage)))
