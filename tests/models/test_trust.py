import base64

import keyring
import keyring.backend
import pytest

from tests.scripted import Fail
from windag_desktop.errors import Refusal, ServiceError, WindagError
from windag_desktop.models import keys
from windag_desktop.models.calls import Model, UnacceptedEndpoint
from windag_desktop.models.providers import PROVIDERS
from windag_desktop.models.routes import Route
from windag_desktop.models.settings import Endpoint

pytestmark = pytest.mark.asyncio(loop_scope="session")

KEY = "the-users-own-secret"


class MemoryKeyring(keyring.backend.KeyringBackend):
    priority = 1

    def __init__(self):
        self.saved = {}

    def get_password(self, service, username):
        return self.saved.get(username)

    def set_password(self, service, username, password):
        self.saved[username] = password

    def delete_password(self, service, username):
        del self.saved[username]


@pytest.fixture
def with_keyring():
    earlier = keyring.get_keyring()
    keyring.set_keyring(MemoryKeyring())
    yield
    keyring.set_keyring(earlier)


async def test_the_choice_is_the_name_the_tier_the_default_then_a_key(models, monkeypatch):
    with pytest.raises(Refusal, match=r"--model local .*SmolLM3-3B"):
        models.choose()
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert models.choose(tier="fast").name == PROVIDERS["openai"].models["fast"]
    models.settings.default = "a/default"
    models.settings.tiers = {"fast": "a/fast"}
    assert models.choose(tier="strong") == models.choose() == Model("a/default")
    assert models.choose(tier="fast") == Model("a/fast")
    assert models.choose("a/named", "http://x", "fast") == Model("a/named", "http://x")


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Model("anthropic/claude-haiku-4-5"), "ANTHROPIC_API_KEY"),
        (Model("gpt-4o"), "OPENAI_API_KEY"),
        (Model("cerebras/any"), "CEREBRAS_API_KEY"),
        (Model("antropic/claude"), "'antropic/claude' is unknown"),
        (Model("openai/"), "no model name"),
        (Model("huggingface/http://127.0.0.1/x"), "no model name"),
        (Model("openai/x", "localhost:8000"), "not a usable URL"),
        (Model("openai/x", "http://host:port/"), "not a usable URL"),
        (Model("openai/x", "http://a\\@127.0.0.1/"), "not a usable URL"),
        (Model("local", "http://127.0.0.1/"), "takes no endpoint"),
        (Model("local/no such file.gguf"), "neither a file"),
    ],
)
async def test_an_unusable_model_is_refused_with_its_cause(models, model, cause):
    with pytest.raises(Refusal, match=cause):
        await models.require(model, from_file=False)


async def test_a_typed_endpoint_takes_the_usual_key_or_none(models, server, hello, monkeypatch):
    request = hello()
    for _ in range(2):
        await models.require(request.model, from_file=False)
        await models.call(request)
        monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    sent = [call.headers["authorization"] for call in server.calls]
    assert sent == ["Bearer none", f"Bearer {KEY}"]


async def test_the_providers_base_url_variable_is_followed(models, server, hello, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert (await models.call(hello(url=None))).text == "Done."


async def test_a_files_endpoint_gets_nothing_until_accepted(models, server, hello):
    request = hello()
    with pytest.raises(UnacceptedEndpoint) as caught:
        await models.require(request.model, from_file=True)
    with pytest.raises(UnacceptedEndpoint):
        await models.call(request)
    assert caught.value.url == server.url and server.calls == []

    models.settings.accept(f"{server.url}/")
    await models.require(request.model, from_file=True)
    assert (await models.call(request)).text == "Done."


async def test_an_accepted_endpoint_gets_its_own_key_only(
    models, server, other_server, hello, with_keyring, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    keys.save(other_server.url, "key-of-the-other")
    for url in (server.url, other_server.url):
        models.settings.accept(url)
        await models.require(hello(url=url).model, from_file=True)
        await models.call(hello(url=url))
    assert server.calls[0].headers["authorization"] == "Bearer none"
    assert other_server.calls[0].headers["authorization"] == "Bearer key-of-the-other"


async def test_a_file_cannot_redirect_a_clouds_ambient_credentials(models, server):
    models.settings.accept(server.url)
    with pytest.raises(Refusal, match="may not choose the endpoint"):
        await models.require(Model("bedrock/any", server.url), from_file=True)


async def test_local_only_refuses_all_that_would_leave_the_machine(models, server):
    models.settings.local_only = True
    for model in (
        Model("anthropic/claude-haiku-4-5"),
        Model("anthropic/claude-haiku-4-5", server.anthropic_url),
        Model("ollama_chat/gpt-oss:120b-cloud", server.ollama_url),
        Model("lm_studio/any", "http://elsewhere.invalid/v1"),
    ):
        with pytest.raises(Refusal, match="Local only"):
            await models.require(model, from_file=False)
    await models.require(Model("openai/scripted", server.url), from_file=False)
    await models.require(Model("local"), from_file=False)


@pytest.mark.parametrize("place", ["variable", "password", "parameter"])
async def test_a_key_is_sent_but_is_in_no_message(models, server, hello, monkeypatch, place):
    key = f"secret-in-a-{place}"
    url = {
        "variable": server.url,
        "password": server.url.replace("//", f"//me:{key}@"),
        "parameter": f"{server.url}?api_key={key}",
    }[place]
    if place == "variable":
        monkeypatch.setenv("GATEWAY", key)
        models.settings.endpoints["openai/any"] = [Endpoint(url=url, key_variable="GATEWAY")]
    server.script = lambda call: Fail(500, f"{key} {call.headers['authorization']} at {url}")
    messages = []
    with pytest.raises(ServiceError) as caught:
        await models.call(hello(url=url), on_retry=messages.append)

    basic = base64.b64encode(f"me:{key}".encode()).decode()
    sent = server.calls[0].headers["authorization"]
    assert sent == (f"Basic {basic}" if place == "password" else f"Bearer {key}")
    shown = " ".join([*messages, str(caught.value)])
    assert key not in shown and basic not in shown


async def test_keys_are_kept_in_the_keyring_and_a_variable_goes_first(with_keyring, monkeypatch):
    provider = PROVIDERS["gemini"]
    keys.save(provider, f" {KEY} ")
    assert keys.find(provider) == KEY and keys.in_environment() == []
    keys.save(provider, "")
    assert keys.find(provider) is None
    keys.save(provider, KEY)
    monkeypatch.setenv("GEMINI_API_KEY", "from-the-variable")
    assert keys.find(provider) == "from-the-variable" and keys.in_environment() == [provider]


async def test_without_a_keyring_the_variable_is_named():
    with pytest.raises(WindagError, match=r"no keyring.*Set OPENAI_API_KEY"):
        keys.save(PROVIDERS["openai"], KEY)


async def test_a_server_on_another_machine_is_not_taken_to_be_free():
    assert Route("hosted_vllm/m", "http://127.0.0.1:1").local
    assert not Route("hosted_vllm/m", "https://rented.invalid").local
