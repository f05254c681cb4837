import pydantic
import pytest

from tests.scripted import ScriptedServer, unused_url
from windag_desktop.errors import Refusal
from windag_desktop.models.calls import Model
from windag_desktop.models.discovery import discover
from windag_desktop.models.providers import LM_STUDIO, OLLAMA, VLLM
from windag_desktop.models.settings import Endpoint, ModelSettings
from windag_desktop.plan.formats.files import parse_plan
from windag_desktop.runtime.options import Options
from windag_desktop.secrets.environment import command_environment
from windag_desktop.secrets.redaction import redact


def test_settings_survive_saving_and_hold_no_key():
    settings = ModelSettings.load()
    assert (settings.cost_budget, settings.token_budget) == (5, 2_000_000)
    settings.default, settings.tiers = "local", {"fast": "ollama_chat/qwen3"}
    settings.endpoints["ollama_chat/qwen3"] = [Endpoint(url="http://gpu:1", max_concurrency=2)]
    settings.accept("https://me:password@gateway.invalid/v1/?key=secret")
    settings.save()
    assert ModelSettings.load() == settings
    assert settings.accepted_endpoints == ["https://gateway.invalid/v1"]


def test_an_endpoints_key_variable_is_kept_from_commands(monkeypatch, tmp_path):
    monkeypatch.setenv("OUR_GATEWAY_LOGIN", "secret")
    assert "OUR_GATEWAY_LOGIN" in command_environment(tmp_path)
    ModelSettings.path().write_text(
        '{"endpoints": {"m": [{"url": "http://gpu:1", "keyVariable": "OUR_GATEWAY_LOGIN"}]}}'
    )
    ModelSettings.load()
    assert "OUR_GATEWAY_LOGIN" not in command_environment(tmp_path)


def test_an_endpoint_with_a_key_in_its_url_is_not_stored():
    with pytest.raises(pydantic.ValidationError, match="Take the key out") as caught:
        Endpoint(url="https://gateway.invalid/v1?key=secret")
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"default": }', "line 2"),
        ("", "Invalid JSON"),
        ('{"version": 2, "novelty": 1}', "newer WinDAG"),
        ('{"costBudget": -1}', "costBudget: Input should be greater than 0"),
        ('{"apiKey": "secret"}', 'unknown key "apiKey"'),
    ],
)
def test_a_broken_settings_file_is_refused_with_its_cause(text, cause):
    ModelSettings.path().write_text(text)
    with pytest.raises(Refusal, match=rf"models\.json.*{cause}"):
        ModelSettings.load()


@pytest.mark.parametrize(
    ("url", "stored"),
    [
        ("https://u:p@ss@h/v1", "https://h/v1"),
        ("https://h/v1?api-key=k&api-version=1", "https://h/v1?api-version=1"),
        ("https://h/v1?a=1&key=k&token=t", "https://h/v1?a=1"),
        ("https://h/v1?code=c&auth_mode=x", "https://h/v1?auth_mode=x"),
        ("https://u:p#ss?@h/v1", "https://h/v1"),
        ("https://h/@me/v1", "https://h/@me/v1"),
    ],
)
def test_a_url_loses_the_same_credentials_in_a_journal_a_plan_and_a_message(url, stored):
    assert Options(base_url=url).stored() == {"baseUrl": stored}
    assert parse_plan({"agents": [{"name": "a", "baseURL": url}]}).agents[0].base_url == stored
    assert redact(f'Why? It is at "{url}" today.') == f'Why? It is at "{stored}" today.'


@pytest.mark.parametrize("start", ["ghp_", "xoxb-", "tvly-", "AKIA", "hf_", "sk-proj-****"])
def test_redaction_knows_every_shape_of_key_that_a_plan_is_cleared_of(start):
    assert redact(f"It refused {start}{'A1' * 10}.") == "It refused [key]."


def test_redaction_knows_keys_by_variable_and_by_shape(monkeypatch):
    monkeypatch.setenv("ANY_API_KEY", "an odd key")
    text = f"an odd key, sk-{'a1' * 20}, task-with-a-very-long-name-indeed"
    assert redact(text) == "[key], [key], task-with-a-very-long-name-indeed"


async def test_discovery_lists_the_chat_models_of_the_servers_that_answer():
    with ScriptedServer(models=["qwen3", "nomic-embed-text"]) as server:
        found = await discover(
            [
                (OLLAMA, server.ollama_url),
                (LM_STUDIO, unused_url()),
                (LM_STUDIO, f"{server.url}/another/program"),
                (VLLM, server.url),
            ]
        )
    assert [each.models for each in found] == [
        (Model("ollama_chat/qwen3", server.ollama_url),),
        (Model("hosted_vllm/qwen3", server.url),),
    ]


def test_what_only_might_be_secret_stays_in_the_settings_and_out_of_a_plan_and_a_message():
    url = "https://h/v1?session=s3cret"
    assert Endpoint(url=url).url == url
    assert parse_plan({"agents": [{"name": "a", "baseURL": url}]}).agents[0].base_url == url[:12]
    assert "s3cret" not in redact(f"Cannot reach {url}")
