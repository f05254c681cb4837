import json
import threading

import pytest

from tests.scripted import Fail, Say
from windag_desktop.errors import ServiceError
from windag_desktop.models.calls import ContextOverflow, Model, Traits
from windag_desktop.models.client import REASONING_ENDED
from windag_desktop.models.providers import HOSTED
from windag_desktop.models.settings import Endpoint

pytestmark = pytest.mark.asyncio(loop_scope="session")

CLAUDE, OLLAMA = "anthropic/claude-haiku-4-5", "ollama_chat/scripted"
every_format = pytest.mark.parametrize("name", ["openai/scripted", CLAUDE, OLLAMA])
READ = {
    "type": "function",
    "function": {
        "name": "file_read",
        "description": "Read a file.",
        "parameters": {"type": "object", "properties": {"path": {"type": "string"}}},
    },
}
TWO_READS = [("file_read", {"path": "a"}), ("file_read", {"path": "b"})]


@every_format
async def test_an_answer_streams_in_batches_with_its_usage(models, server, hello, name):
    text = " ".join(f"word{number}" for number in range(100))
    server.script = lambda call: Say(text, chunk_delay=0.001, input_tokens=70, output_tokens=30)
    deltas = []
    reply = await models.call(hello(name), deltas.append)
    assert reply.text == "".join(deltas) == text
    assert len(deltas) < 100
    assert (reply.input_tokens, reply.output_tokens, reply.model) == (70, 30, name)


@every_format
async def test_role_and_task_travel_in_headers(models, server, hello, name):
    await models.call(hello(name, task="调研 100%\r\nx: y"))
    await models.call(hello(name))
    assert [(call.role, call.task) for call in server.calls] == [
        ("work", "调研 100%\r\nx: y"),
        ("work", None),
    ]


@every_format
async def test_braces_arrive_literally(models, server, hello, name):
    text = '{"a":{"b":1}} and { {{x}}'
    await models.call(hello(name, text=text))
    assert server.calls[0].prompt == text


@every_format
async def test_an_answer_that_hit_its_limit_is_cut_off(models, server, hello, name):
    server.script = lambda call: Say("Half a", finish="length")
    assert (await models.call(hello(name))).cut_off


@every_format
async def test_two_tool_calls_with_one_index_stay_two(models, server, hello, name):
    server.script = lambda call: Say(tools=TWO_READS, one_index=True)
    calls = (await models.call(hello(name, tools=[READ]))).tool_calls
    assert [(call.name, json.loads(call.arguments)) for call in calls] == TWO_READS
    assert calls[0].id != calls[1].id


async def test_malformed_arguments_are_handed_on_as_written(models, server, hello):
    server.script = lambda call: Say(tools=[("file_read", '{"path": ')])
    assert (await models.call(hello(tools=[READ]))).tool_calls[0].arguments == '{"path": '


@pytest.mark.parametrize(
    ("name", "cost"),
    [(CLAUDE, 0.006), ("openai/gpt-4o", 0.0125), ("openai/scripted", None), (OLLAMA, 0)],
)
async def test_cost_is_the_listed_price_unknown_or_nothing(models, server, hello, name, cost):
    server.script = lambda call: Say("Hi", input_tokens=1000, output_tokens=1000)
    assert (await models.call(hello(name))).cost == pytest.approx(cost)


async def test_a_column_of_equal_figures_is_no_outage(models, server, hello):
    server.script = lambda call: Say(["0.00\n"] * 150)
    assert (await models.call(hello())).text == "0.00\n" * 150


async def test_tokens_that_a_server_does_not_report_are_estimated(models, server, hello):
    server.script = lambda call: Say("one two " * 50, usage=False)
    reply = await models.call(hello())
    assert reply.input_tokens > 0 and reply.output_tokens == pytest.approx(100, abs=5)


async def test_every_suggested_model_has_a_price_and_tools(relay):
    for name in {name for provider in HOSTED for name in provider.models.values()}:
        facts = await relay.ask("describe", name=name, url=None, login=None)
        assert facts["priced"] and facts["tools"] and facts["window"], name


async def test_a_draft_before_a_lone_closing_tag_is_withdrawn(models, server, hello):
    chunks = ['[{"title": "Draft"}]', " Hmm.</th", "ink>\n", '[{"title": "Real"}]']
    server.script = lambda call: Say(chunks, chunk_delay=0.1)
    events = []
    reply = await models.call(hello(), events.append, events.append)
    assert reply.text == reply.message["content"] == '[{"title": "Real"}]'
    assert events[-2:] == [REASONING_ENDED, reply.text]


@pytest.mark.parametrize(
    ("name", "say", "wanted"),
    [
        (
            "deepseek/deepseek-v4-pro",
            Say(reasoning="Look first"),
            {"reasoning_content": "Look first"},
        ),
        (OLLAMA, Say(reasoning="Look first"), {"thinking": "Look first"}),
        ("openai/scripted", Say("<think>Look</think>"), {"content": "<think>Look</think>"}),
        (CLAUDE, Say(reasoning="Look first"), {"thinking": "Look first", "signature": "signed"}),
    ],
)
async def test_reasoning_goes_back_with_tool_results_after_storage(
    models, server, hello, name, say, wanted
):
    url = server.url if name.startswith("deepseek") else ...
    say.tools = TWO_READS[:1]
    server.script = lambda call: say
    first = hello(name, url, tools=[READ])
    reply = await models.call(first)
    result = {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "Text"}
    history = json.loads(json.dumps([*first.messages, reply.message, result]))
    await models.call(hello(name, url, tools=[READ], messages=history))
    turn = server.calls[1].messages[1]
    assert reply.text == ""
    assert wanted.items() <= (turn["content"][0] if name == CLAUDE else turn).items()


async def test_no_lone_surrogate_goes_out_or_comes_back(models, server, hello):
    server.script = lambda call: Say(["a\ud83d", "\ude00b\ud800"], chunk_delay=0.05)
    deltas = []
    reply = await models.call(hello(text="x\udc80", task="\udc80"), deltas.append)
    assert reply.text == "".join(deltas) == reply.message["content"] == "a😀b\ufffd"
    assert server.calls[0].prompt == "x\ufffd"


async def test_a_filtered_answer_is_an_error_not_an_empty_success(models, server, hello):
    server.script = lambda call: Say(finish="content_filter")
    with pytest.raises(ServiceError, match="content filter"):
        await models.call(hello())


async def test_claude_is_asked_to_cache_the_stable_prefix(models, server, hello):
    messages = [{"role": "system", "content": "Rules"}, {"role": "user", "content": "Go"}]
    await models.call(hello(CLAUDE, messages=messages))
    await models.call(hello(CLAUDE, messages=messages, tools=[READ]))
    await models.call(hello(messages=messages, tools=[READ]))
    assert server.calls[0].body["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert [json.dumps(call.body).count("cache_control") for call in server.calls] == [1, 2, 0]


async def test_ollama_is_told_the_window_that_is_reported(models, server, hello):
    request = hello("ollama/scripted")
    assert await models.traits(request.model) == Traits(16384, True, False, True, (0, 0))
    await models.call(request)
    body = server.calls[0].body
    assert (body["options"]["num_ctx"], body["truncate"], body["shift"]) == (16384, False, False)


async def test_a_prompt_that_ollama_would_cut_is_not_sent(models, server, hello):
    models.settings.endpoints[OLLAMA] = [Endpoint(url=server.ollama_url, context_tokens=4096)]
    with pytest.raises(ContextOverflow, match="4,096"):
        await models.call(hello(OLLAMA, None, text="word " * 9000))
    assert server.calls == []


async def test_ollama_says_which_models_are_small(models, server):
    server.ollama_info["model_info"]["general.parameter_count"] = 600_000_000
    server.ollama_info["parameters"] = 'stop "x"\nnum_ctx    2048'
    traits = await models.traits(Model(OLLAMA, server.ollama_url))
    assert traits == Traits(2048, native_tools=False, small=True, local=True, prices=(0, 0))


async def test_vllm_says_how_large_its_window_is(models, hello):
    assert (await models.traits(hello("hosted_vllm/scripted").model)).context_tokens == 32768


@every_format
async def test_a_url_that_ends_in_v1_works_for_all(models, server, hello, name):
    assert (await models.call(hello(name, f"{server.url}/"))).text == "Done."


async def test_a_hosted_model_has_its_listed_window_even_behind_a_gateway(models, hello):
    listed = Traits(200_000, True, False, False, (1e-6, 5e-6), 64_000, sees=True)
    assert await models.traits(hello(CLAUDE).model) == listed
    assert (await models.traits(hello().model)).context_tokens is None


async def test_a_schema_that_the_server_rejects_is_left_out(models, server, hello):
    server.script = lambda call: Fail(400, "No") if "response_format" in call.body else "{}"
    reply = await models.call(hello("hosted_vllm/scripted", schema={"type": "object"}))
    assert server.calls[0].body["response_format"]["json_schema"]["schema"] == {"type": "object"}
    assert reply.text == "{}"


async def test_a_callbacks_error_reaches_the_caller_and_ends_the_call(models, server, hello, until):
    server.script = lambda call: Say("Hi", hold=threading.Event())
    with pytest.raises(ZeroDivisionError):
        await models.call(hello(), lambda text: 1 / 0)
    await until(lambda: server.calls[0].disconnected)


@pytest.mark.parametrize(
    ("name", "small"),
    [
        ("hosted_vllm/ibm-granite/granite-3.3-2b-instruct", True),
        ("lm_studio/SmolLM2-360M", True),
        ("openai/qwen3:4b", True),
        ("hosted_vllm/Qwen3-30B-A3B", False),
        ("hosted_vllm/tiny-8x3b", False),
        ("hosted_vllm/Qwen2.5-Turbo-1M", False),
    ],
)
async def test_a_small_model_is_known_by_its_name_on_any_server(models, hello, name, small):
    assert (await models.traits(hello(name).model)).small is small


async def test_thinking_is_asked_for_in_each_servers_own_way(models, server, hello):
    for name in (OLLAMA, "hosted_vllm/scripted", "openai/o3"):
        await models.call(hello(name, thinking="off"))
    await models.call(hello("openai/o3", thinking="high"))
    ollama, vllm, least, most = (call.body for call in server.calls)
    assert (ollama["think"], vllm["chat_template_kwargs"]["enable_thinking"]) == (False, False)
    assert (least["reasoning_effort"], most["reasoning_effort"]) == ("low", "high")
