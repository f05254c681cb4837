"""What is particular to one service's format, with its answers written out in full."""

import json

import pytest

from windag_desktop.errors import ServiceError
from windag_desktop.models.calls import ContextOverflow, Model

pytestmark = pytest.mark.asyncio(loop_scope="session")

GEMINI, DEEPSEEK = "gemini/gemini-flash-latest", "deepseek/deepseek-flash"
RESPONSES = "openai/gpt-5.3-codex"  # At OpenAI itself, every recent model's tool calls go this way.
PATH = {"type": "object", "properties": {"path": {"type": "string"}}}
READ = {"type": "function", "function": {"name": "read", "description": "Read", "parameters": PATH}}


async def tool_turn(models, hello, name, url):
    """A call that asks for tools, and the next one, with a history that has been stored."""
    first = hello(name, url, tools=[READ])
    reply = await models.call(first)
    results = [{"role": "tool", "tool_call_id": c.id, "content": "Text"} for c in reply.tool_calls]
    history = json.loads(json.dumps([*first.messages, reply.message, *results]))
    return reply, await models.call(hello(name, url, tools=[READ], messages=history))


def gemini(*parts, finish=None):
    candidate = {"content": {"role": "model", "parts": parts}, "index": 0}
    usage = {"promptTokenCount": 70, "totalTokenCount": 70}
    if finish:
        candidate["finishReason"] = finish
        usage |= {"candidatesTokenCount": 10, "thoughtsTokenCount": 20, "totalTokenCount": 100}
    return {"candidates": [candidate], "usageMetadata": usage, "responseId": "r"}


def gemini_error(canned, code, status, message, *details):
    error = {"code": code, "message": message, "status": status, "details": details}
    canned.will_send({"error": error}, code)


def gemini_read(path):
    return {"functionCall": {"name": "read", "args": {"path": path}}}


@pytest.mark.parametrize("ending", ["", "/v1beta"])
async def test_geminis_thoughts_are_paid_for_and_not_shown(models, canned, hello, ending):
    canned.will_stream(
        gemini({"text": "Hmm", "thought": True}),
        gemini({"text": "One "}),
        gemini({"text": "two"}),
        gemini({"text": "", "thoughtSignature": "c2lnbmVk"}, finish="STOP"),
    )
    reply = await models.call(hello(GEMINI, canned.url + ending))
    assert canned.asked[0].path == "/v1beta/models/gemini-flash-latest:streamGenerateContent"
    assert (reply.text, reply.input_tokens, reply.output_tokens) == ("One two", 70, 30)
    assert reply.cost > 0 and not reply.cut_off


@pytest.mark.parametrize("apart", [False, True])
async def test_geminis_thought_signature_goes_back_on_its_own_call(models, canned, hello, apart):
    calls = [gemini_read("a") | {"thoughtSignature": "c2lnbmVk"}, gemini_read("b")]
    chunks = map(gemini, calls) if apart else [gemini(*calls)]
    canned.will_stream(gemini({"text": "Looking."}), *chunks, gemini({"text": ""}, finish="STOP"))
    canned.will_stream(gemini({"text": "Done."}, finish="STOP"))
    first, second = await tool_turn(models, hello, GEMINI, canned.url)
    assert [json.loads(call.arguments)["path"] for call in first.tool_calls] == ["a", "b"]
    _, turn, results = (content["parts"] for content in canned.asked[1].body["contents"])
    assert [part.get("thoughtSignature") for part in turn] == [None, "c2lnbmVk", None]
    assert [part["function_response"]["name"] for part in results] == ["read", "read"]
    assert second.text == "Done."


async def test_gemini_stopping_at_its_limit_is_a_cut_off(models, canned, hello):
    canned.will_stream(gemini({"text": "Half"}, finish="MAX_TOKENS"))
    assert (await models.call(hello(GEMINI, canned.url))).cut_off


@pytest.mark.parametrize(
    "event", [gemini(finish="RECITATION"), {"promptFeedback": {"blockReason": "SAFETY"}}]
)
async def test_what_gemini_blocks_is_an_error(models, canned, hello, event):
    canned.will_stream(event)
    with pytest.raises(ServiceError, match="content filter"):
        await models.call(hello(GEMINI, canned.url))


async def test_geminis_malformed_call_is_tried_again(models, canned, hello):
    canned.will_stream(gemini({"text": "I will read"}), gemini(finish="MALFORMED_FUNCTION_CALL"))
    canned.will_stream(gemini({"text": "Done."}, finish="STOP"))
    assert (await models.call(hello(GEMINI, canned.url, tools=[READ]))).text == "Done."


async def test_gemini_says_in_the_body_how_long_to_wait(models, canned, hello):
    wait = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "3600s"}
    gemini_error(canned, 429, "RESOURCE_EXHAUSTED", "You exceeded your current quota", wait)
    with pytest.raises(ServiceError, match="wait of 3600 s"):
        await models.call(hello(GEMINI, canned.url))


async def test_geminis_bad_key_and_long_prompt_are_told_apart(models, canned, hello):
    gemini_error(canned, 400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.")
    with pytest.raises(ServiceError, match="Put a valid key"):
        await models.call(hello(GEMINI, canned.url))
    too_long = "The input token count (9) exceeds the maximum number of tokens allowed (8)."
    gemini_error(canned, 400, "INVALID_ARGUMENT", too_long)
    with pytest.raises(ContextOverflow):
        await models.call(hello(GEMINI, canned.url))


def responses(*items, status="completed", **ending):
    """The events of OpenAI's Responses API."""
    response = {"id": "r", "object": "response", "created_at": 1, "model": "m", "output": []}
    yield {"type": "response.created", "response": response | {"status": "in_progress"}}
    for index, item in enumerate(items):
        place = {"output_index": index, "item_id": item["id"], "content_index": 0}
        empty = {"arguments": ""} if "arguments" in item else {}
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        if "arguments" in item:
            delta = item["arguments"]
            yield {"type": "response.function_call_arguments.delta", "delta": delta, **place}
        for part in item.get("content", ()):
            yield {"type": "response.output_text.delta", "delta": part["text"], **place}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {"input_tokens": 70, "output_tokens": 30, "total_tokens": 100}
    whole = response | {"status": status, "output": items, "usage": usage} | ending
    yield {"type": f"response.{status}", "response": whole}


def said(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    fields = {"role": "assistant", "status": "completed", "content": content}
    return {"type": "message", "id": "msg_1", **fields}


def responses_read(path):
    fields = {"call_id": f"call_{path}", "name": "read", "arguments": json.dumps({"path": path})}
    return {"type": "function_call", "id": f"fc_{path}", **fields}


async def test_openais_sealed_reasoning_goes_back_and_nothing_is_stored(models, canned, hello):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    canned.will_stream(*responses(thought, responses_read("a"), responses_read("b")))
    canned.will_stream(*responses(said("Done.")))
    first, second = await tool_turn(models, hello, RESPONSES, f"{canned.url}/v1")
    assert [json.loads(call.arguments)["path"] for call in first.tool_calls] == ["a", "b"]
    assert (second.text, second.input_tokens, second.output_tokens) == ("Done.", 70, 30)
    again = canned.asked[1]
    kinds = ["reasoning", *["function_call"] * 2, *["function_call_output"] * 2]
    assert again.path == "/v1/responses"
    assert [item["type"] for item in again.body["input"][1:]] == kinds
    assert again.body["input"][1]["encrypted_content"] == "sealed"
    assert again.body["store"] is False
    assert again.body["include"] == ["reasoning.encrypted_content"]
    assert again.body["tools"][0]["strict"] is False


async def test_an_incomplete_response_is_a_cut_off(models, canned, hello):
    reason = {"reason": "max_output_tokens"}
    canned.will_stream(*responses(said("Half"), status="incomplete", incomplete_details=reason))
    assert (await models.call(hello(RESPONSES, canned.url))).cut_off


async def test_a_response_that_fails_midway_is_tried_again(models, canned, hello):
    error = {"code": "server_error", "message": "Sorry"}
    canned.will_stream(*responses(said("Half"), status="failed", error=error))
    canned.will_stream(*responses(said("Done.")))
    assert (await models.call(hello(RESPONSES, canned.url))).text == "Done."


def chat(text, finish):
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    for delta, reason in (({"content": text}, None), ({}, finish)):
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}


@pytest.mark.parametrize(
    ("name", "finish"),
    [
        *((name, "insufficient_system_resource") for name in (DEEPSEEK, "openai/any")),
        *(("openai/any", finish) for finish in ("abort", "error", "network_error")),
    ],
)
async def test_an_answer_that_the_service_broke_off_is_no_answer(
    models, canned, hello, name, finish
):
    canned.will_stream(*chat("Half", finish))
    canned.will_stream(*chat("Done.", "stop"))
    assert (await models.call(hello(name, canned.url))).text == "Done."


async def test_cached_tokens_cost_less(models, canned, hello):
    *events, last = chat("Done.", "stop")
    usage = {"prompt_tokens": 1000, "completion_tokens": 0, "total_tokens": 1000}
    usage["prompt_tokens_details"] = {"cached_tokens": 800}
    canned.will_stream(*events, last, last | {"choices": [], "usage": usage})
    reply = await models.call(hello("openai/gpt-4o", canned.url))
    assert reply.cost == pytest.approx(200 * 2.5e-6 + 800 * 1.25e-6)


async def test_lm_studios_window_is_the_one_that_the_model_was_loaded_with(models, canned):
    card = {"type": "llm", "key": "google/gemma", "max_context_length": 262144}
    loaded = [{"id": "google/gemma", "config": {"context_length": 4096}}]
    canned.will_send({"models": [card | {"loaded_instances": []}]})
    canned.will_send({"models": [card | {"loaded_instances": loaded}]})
    model = Model("lm_studio/google/gemma", f"{canned.url}/v1")
    assert [(await models.traits(model)).context_tokens for _ in range(3)] == [None, 4096, 4096]
    assert [asked.path for asked in canned.asked] == ["/api/v1/models"] * 2


@pytest.mark.parametrize("name", ["openai/whole", "hosted_vllm/whole", "lm_studio/whole"])
async def test_a_server_that_ignores_stream_is_understood_and_asked_once(
    models, canned, hello, name
):
    def answer(finish, **message):
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
        usage = {"prompt_tokens": 30, "completion_tokens": 7, "total_tokens": 37}
        return {"id": "c", "object": "chat.completion", "choices": [choice], "usage": usage}

    request, shown = hello(name, f"{canned.url}/v1", tools=[READ]), []
    if not name.startswith("openai"):
        canned.will_send({}, status=404)  # These are first asked about their window.
    canned.will_send(answer("length", content="Hi there"))
    reply = await models.call(request, shown.append)
    assert (reply.text, "".join(shown), reply.cut_off) == ("Hi there", "Hi there", True)
    assert (reply.input_tokens, reply.output_tokens) == (30, 7)

    if not name.startswith("openai"):
        canned.will_send({}, status=404)
    read = {"id": "1", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    canned.will_send(answer("tool_calls", tool_calls=[read, read | {"id": "2"}]))
    reply = await models.call(request)
    assert [(call.id, call.arguments) for call in reply.tool_calls] == [("1", "{}"), ("2", "{}")]
    assert sum(bool(asked.body) for asked in canned.asked) == 2


async def test_a_whole_body_in_anthropics_format_is_paid_for_once(models, canned, hello):
    usage, content = {"input_tokens": 30, "output_tokens": 7}, [{"type": "text", "text": "Hi"}]
    message = {"id": "m", "type": "message", "role": "assistant", "model": "whole"}
    canned.will_send(message | {"content": content, "stop_reason": "end_turn", "usage": usage})
    reply = await models.call(hello("anthropic/whole", canned.url))
    assert (reply.text, reply.output_tokens, len(canned.asked)) == ("Hi", 7, 1)


async def test_a_body_that_is_no_answer_is_an_error_not_an_empty_success(models, canned, hello):
    for _ in range(10):
        canned.will_send({"status": "Welcome"})
    with pytest.raises(ServiceError, match="openai/scripted at"):
        await models.call(hello(url=canned.url))


async def test_a_stream_with_nothing_in_it_is_tried_again_as_a_stream(models, canned, hello):
    canned.will_stream()
    canned.will_stream(
        {"choices": [{"index": 0, "delta": {"content": "Hi"}, "finish_reason": "stop"}]}
    )
    assert (await models.call(hello(url=canned.url))).text == "Hi"
    assert [asked.body["stream"] for asked in canned.asked] == [True, True]


@pytest.mark.parametrize("name", ["openai/scripted", "anthropic/scripted", "ollama_chat/scripted"])
async def test_an_answer_that_really_is_empty_is_asked_for_once(models, server, hello, name):
    server.script = lambda call: ""
    assert (await models.call(hello(name))).text == ""
    assert len(server.calls) == 1
