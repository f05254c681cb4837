import asyncio

import pytest
import pytest_asyncio

from tests.models.canned import CannedServer
from tests.scripted import ScriptedServer
from windag_desktop.models.call_failure import RetryPolicy
from windag_desktop.models.calls import Model, Request
from windag_desktop.models.client import Models
from windag_desktop.models.settings import ModelSettings


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def other_server():
    with ScriptedServer(lambda call: "From the other.") as server:
        yield server


@pytest_asyncio.fixture(loop_scope="session")
async def canned():
    async with CannedServer() as server:
        yield server


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def relay():
    """One litellm process for all of these tests, since each takes seconds to start."""
    async with Models(ModelSettings()) as owner:
        yield owner._relay


@pytest.fixture
def make_models(relay):
    def make(first_delay=0.01, **retry_policy):
        models = Models(ModelSettings(), RetryPolicy(first_delay=first_delay, **retry_policy))
        models._relay = relay
        return models

    return make


@pytest.fixture
def models(make_models):
    return make_models()


@pytest.fixture
def hello(server):
    """Makes a request, by default to the scripted server in OpenAI's format."""

    def make(name="openai/scripted", url=..., text="Hello", **fields):
        if url is ...:
            url = server.url if name.startswith(("openai", "hosted", "lm_")) else server.ollama_url
        fields.setdefault("messages", [{"role": "user", "content": text}])
        return Request(Model(name, url), "work", **fields)

    return make


@pytest.fixture
def until():
    async def wait(condition, seconds=20):
        async with asyncio.timeout(seconds):
            while not condition():
                await asyncio.sleep(0.005)

    return wait
