import asyncio
import email.utils
import socket
import time

import pytest

from tests.scripted import Fail, Say, Silence, unused_url
from windag_desktop.errors import ServiceError
from windag_desktop.models.calls import ContextOverflow, Model
from windag_desktop.models.settings import Endpoint

pytestmark = pytest.mark.asyncio(loop_scope="session")

every_format = pytest.mark.parametrize(
    "name", ["openai/scripted", "anthropic/scripted", "ollama_chat/scripted"]
)


def in_turn(*answers):
    remaining = list(answers)
    return lambda call: remaining.pop(0) if remaining else "Done."


@every_format
async def test_passing_trouble_is_retried_and_the_caller_told(models, server, hello, name):
    server.script = in_turn(Fail(429), Fail(503), Say("Half", broken=True), Fail(529))
    events = []
    reply = await models.call(hello(name), events.append, events.append)
    assert reply.text == "Done."
    assert len(server.calls) == 5
    assert "Trying again (5 of 5)" in events[-2]


@every_format
async def test_the_fifth_failure_is_the_providers_error(models, server, hello, name):
    server.script = lambda call: Fail(500, "The disk is on fire")
    with pytest.raises(ServiceError, match=r"failed: The disk is on fire\. Try again later"):
        await models.call(hello(name))
    assert len(server.calls) == 5


@every_format
@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        (Fail(401, "Nope"), "Put a valid key"),
        (Fail(404, "Nope"), "Check the"),
        (Fail(400, "Nope"), "rejected the request: Nope"),
        (Fail(429, "insufficient_quota"), "out of credit"),
        (Fail(400, "This model's maximum context length is 8 tokens"), "does not fit"),
    ],
)
async def test_what_cannot_pass_fails_at_once(models, server, hello, name, failure, advice):
    models.settings.fallback = "openai/other"
    server.script = lambda call: failure
    with pytest.raises(ServiceError, match=advice) as caught:
        await models.call(hello(name))
    assert len(server.calls) == 1
    assert isinstance(caught.value, ContextOverflow) == (advice == "does not fit")


async def test_retry_after_holds_back_every_call_to_the_endpoint(models, server, hello):
    times, refused = [], asyncio.Event()

    def script(call):
        times.append(time.monotonic())
        return Fail(429, retry_after=0.4) if len(times) == 1 else "Done."

    server.script = script
    first = asyncio.create_task(models.call(hello(), on_retry=lambda _: refused.set()))
    await refused.wait()
    await asyncio.gather(first, models.call(hello("openai/another")))
    assert min(times[1:]) - times[0] >= 0.4


@pytest.mark.parametrize("as_date", [False, True])
async def test_a_wait_of_an_hour_is_reported_not_sat_out(models, server, hello, as_date):
    wait = email.utils.formatdate(time.time() + 3600, usegmt=True) if as_date else 3600
    server.script = lambda call: Fail(429, retry_after=wait)
    with pytest.raises(ServiceError, match=r"a wait of 3\d\d\d s"):
        await models.call(hello())
    assert len(server.calls) == 1


@every_format
async def test_a_dead_endpoint_gives_one_clear_message(models, hello, name):
    url = unused_url()
    with pytest.raises(ServiceError) as caught:
        await models.call(hello(name, url))
    assert str(caught.value) == (
        f"Cannot reach {name} at {url}: the connection was refused. "
        "Check that the server is running and that the URL is right."
    )


async def test_an_endpoint_that_drops_packets_is_given_up(models, hello):
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),
        pytest.raises(ServiceError, match="Cannot reach"),
    ):
        await models.call(hello(url=f"http://127.0.0.1:{full.getsockname()[1]}/v1"))


@pytest.mark.parametrize(
    ("answer", "limit"), [(Silence(), "silence"), (Say(endless=True), "whole_call")]
)
async def test_a_call_that_never_ends_times_out(make_models, server, hello, answer, limit):
    models = make_models(tries=1, **{limit: 0.2})
    server.script = lambda call: answer
    with pytest.raises(ServiceError, match="did not answer in time"):
        await models.call(hello())


@every_format
@pytest.mark.parametrize("answer", [Silence(), Say(endless=True)])
async def test_cancelling_closes_the_connection(models, server, hello, until, name, answer):
    server.script = lambda call: answer
    deltas = []
    call = asyncio.create_task(models.call(hello(name), deltas.append))
    await until(lambda: server.calls if isinstance(answer, Silence) else deltas)
    call.cancel()
    await until(lambda: server.calls[0].disconnected, seconds=1)
    assert call.cancelled() and len(server.calls) == 1


async def test_the_fallback_answers_after_the_last_try(models, server, other_server, hello):
    server.script = lambda call: Fail(503)
    models.settings.fallback = "openai/spare"
    models.settings.endpoints["openai/spare"] = [Endpoint(url=other_server.url)]
    reply = await models.call(hello())
    assert (reply.text, reply.model, len(server.calls)) == ("From the other.", "openai/spare", 5)


async def test_a_local_model_never_falls_back_to_a_hosted_one(models, server, hello, monkeypatch):
    sent = []
    ask = models._relay.ask

    async def only_to_the_server(job, *notes, **arguments):
        if job == "complete":
            sent.append(arguments["call"]["model"])
            assert arguments["call"].get("api_base") == server.ollama_url
        return await ask(job, *notes, **arguments)

    monkeypatch.setattr(models._relay, "ask", only_to_the_server)
    monkeypatch.setenv("OPENAI_API_KEY", "unused-key")
    server.script = lambda call: Fail(503)
    models.settings.fallback = "openai/gpt-4o"
    with pytest.raises(ServiceError, match="never falls back"):
        await models.call(hello("ollama_chat/scripted"))
    assert set(sent) == {"ollama_chat/scripted"}


async def test_endpoints_share_calls_within_their_limits(models, server, other_server, hello):
    server.script = other_server.script = lambda call: Say("a b c", chunk_delay=0.03)
    models.settings.endpoints["openai/scripted"] = [
        Endpoint(url=unused_url()),
        Endpoint(url=server.url, max_concurrency=1),
        Endpoint(url=other_server.url, max_concurrency=3),
    ]
    replies = await asyncio.gather(*(models.call(hello(url=None)) for _ in range(12)))
    assert [reply.text for reply in replies] == ["a b c"] * 12
    assert server.peak == 1 and 1 < other_server.peak <= 3


async def test_more_dead_endpoints_than_tries_are_passed_over(models, server, hello):
    urls = [*(unused_url() for _ in range(6)), server.url]
    models.settings.endpoints["openai/scripted"] = [Endpoint(url=url) for url in urls]
    retries = []
    for _ in range(2):
        await models.call(hello(url=None), on_retry=retries.append)
    assert len(retries) == len(set(urls)) - 1


async def test_the_test_call_tries_once(models, server):
    model = Model("openai/scripted", server.url)
    assert (await models.test(model)).text == "Done."
    server.script = lambda call: Fail(503)
    with pytest.raises(ServiceError):
        await models.test(model)
    assert [call.role for call in server.calls] == ["test", "test"]
