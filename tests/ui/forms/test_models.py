import os

import pytest

from tests.scripted import Fail, Silence, unused_url
from tests.ui.forms.person import (
    Key,
    answer,
    click,
    click_row,
    complaint,
    field,
    fill,
    key,
    outcome,
    press,
    select,
    turn_to,
    until,
    write,
)
from windag_desktop.models.embedded import GRANITE, MEASURED
from windag_desktop.models.providers import LM_STUDIO, OLLAMA, PROVIDERS
from windag_desktop.models.settings import Endpoint, ModelSettings
from windag_desktop.ui.dialogs.models import ModelSettingsDialog
from windag_desktop.ui.views.model_step import ModelStep


@pytest.fixture
async def dialog(show, models):
    return await show(ModelSettingsDialog(None, models))


@pytest.fixture
def step(show, models):
    async def make(*addresses):
        step = await show(ModelStep(models, addresses), 760, 640)
        step.times_chosen = []
        step.chosen.connect(lambda: step.times_chosen.append(ModelSettings.load().default))
        return step

    return make


async def test_saving_updates_the_settings_and_their_file(dialog, models):
    fill(dialog.choices, default="hosted_vllm/big", fast="local", fallback="ollama_chat/small")
    turn_to(dialog.tabs, 2)
    for url, limit in (("http://gpu1/v1", "8"), ("http://gpu2/v1", "")):
        press(dialog, "Add")
        fill(dialog.endpoints.form, model="hosted_vllm/big", url=url, max_concurrency=limit)
    turn_to(dialog.tabs, 3)
    fill(dialog.limits, cost_budget="0.5", accepted_endpoints="http://gpu3/v1/")
    click(field(dialog.limits, "local_only"))
    assert models.settings == ModelSettings()
    click(dialog.yes)
    await until(lambda: not dialog.isVisible())
    endpoints = [Endpoint(url="http://gpu1/v1", max_concurrency=8), Endpoint(url="http://gpu2/v1")]
    wanted = ModelSettings(
        default="hosted_vllm/big",
        tiers={"fast": "local"},
        fallback="ollama_chat/small",
        endpoints={"hosted_vllm/big": endpoints},
        accepted_endpoints=["http://gpu3/v1"],
        local_only=True,
        cost_budget=0.5,
    )
    assert models.settings.model_dump() == ModelSettings.load().model_dump() == wanted.model_dump()


async def test_a_bad_value_turns_to_its_page_and_nothing_is_saved(dialog):
    turn_to(dialog.tabs, 2)
    press(dialog, "Add")
    fill(dialog.endpoints.form, model="openai/x", url="http://me:hunter2@gpu/v1")
    assert "Take the key out" in complaint(dialog.endpoints.form, "url")
    turn_to(dialog.tabs, 0)
    click(dialog.yes)
    assert "hunter2" not in await until(dialog.note.text)
    assert dialog.tabs.currentIndex() == 2
    assert not ModelSettings.path().exists()


async def test_a_key_goes_to_the_keyring_and_is_forgotten(stored_keys, dialog):
    turn_to(dialog.tabs, 1)
    entry = dialog.keys.entry
    write(entry.field, "for-another")
    click_row(dialog.keys.list, 1)
    assert entry.field.text() == ""
    write(entry.field, " secret ")
    key(entry.field, Key.Key_Return)
    await until(lambda: "is in the system keyring" in entry.note.text())
    assert stored_keys == {"OPENAI_API_KEY": "secret"}
    assert dialog.isVisible()
    click(entry.forgetter)
    await until(lambda: "No key yet" in entry.note.text())
    assert stored_keys == {}


async def test_with_no_keyring_a_key_lasts_for_the_session_and_is_in_no_file(dialog, home):
    turn_to(dialog.tabs, 1)
    assert "no keyring" in await until(dialog.keys.entry.note.text)
    write(dialog.keys.entry.field, "secret")
    click(dialog.yes)
    await until(lambda: not dialog.isVisible())
    assert os.environ["ANTHROPIC_API_KEY"] == "secret"
    assert not any(b"secret" in path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_an_unsaved_endpoint_is_tested_with_its_own_key(stored_keys, dialog, models, server):
    turn_to(dialog.tabs, 2)
    press(dialog, "Add")
    fill(dialog.endpoints.form, model="hosted_vllm/scripted", url=server.url)
    page = dialog.endpoints.form.parent()
    write(page.findChild(type(dialog.keys.entry)).field, "its-own")
    assert await outcome(page.findChild(type(dialog.test))) == "hosted_vllm/scripted answered."
    assert server.calls[0].headers["authorization"] == "Bearer its-own"
    assert models.settings == ModelSettings()


async def test_a_test_says_what_failed_and_ends_when_cancelled_or_closed(show, models, server):
    models.settings = ModelSettings(
        default="openai/x", endpoints={"openai/x": [Endpoint(url=server.url)]}
    )
    dialog = await show(ModelSettingsDialog(None, models))
    server.script = lambda call: Fail(404, "No such model")
    assert "openai/x" in await outcome(dialog.test)
    assert dialog.test.note.property("tone") == "red"
    server.script = lambda call: Silence()
    for ending in (dialog.test.button, dialog.no):
        server.calls.clear()
        click(dialog.test.button)
        await until(lambda: server.calls)
        click(ending)
        await until(lambda: server.calls[0].disconnected and dialog.test.button.text() == "Test")


async def test_a_key_in_the_environment_is_offered(step, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "found")
    step = await step()
    press(step, "Use Google Gemini")
    assert await until(lambda: step.times_chosen) == [PROVIDERS["gemini"].models["standard"]]


async def test_a_server_on_this_machine_is_found_and_used(step, models, server):
    server.models = ["nomic-embed", "qwen3", "small"]
    step = await step((LM_STUDIO, unused_url()), (OLLAMA, server.ollama_url))
    assert await outcome(step.look) == "Found Ollama."
    select(step.served.widget, "ollama_chat/small")
    click(step.use_served)
    assert await until(lambda: step.times_chosen) == ["ollama_chat/small"]
    assert models.settings.endpoints == {"ollama_chat/small": [Endpoint(url=server.ollama_url)]}


async def test_finding_no_server_says_what_to_do(step):
    step = await step((OLLAMA, unused_url()))
    assert "Start Ollama" in await outcome(step.look)
    assert not step.use_served.isVisible()


async def test_a_pasted_key_is_kept_only_once_it_works(stored_keys, step, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.anthropic_url)
    server.script = lambda call: "OK" if call.headers["x-api-key"] == "right" else Fail(401)
    stored_keys["ANTHROPIC_API_KEY"] = "earlier"
    step = await step()
    write(step.key, "wrong")
    assert "key" in await outcome(step.test)
    assert (stored_keys, step.times_chosen) == ({"ANTHROPIC_API_KEY": "earlier"}, [])
    write(step.key, "right")
    key(step.key, Key.Key_Return)
    assert await until(lambda: step.times_chosen) == [PROVIDERS["anthropic"].models["standard"]]
    assert stored_keys == {"ANTHROPIC_API_KEY": "right"}
    assert "ANTHROPIC_API_KEY" not in os.environ


async def test_a_pasted_key_with_no_keyring_works_and_says_for_how_long(step, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.anthropic_url)
    step = await step()
    write(step.key, "right")
    click(step.test.button)
    assert "no keyring" in await answer("OK")
    await until(lambda: step.times_chosen)
    assert os.environ["ANTHROPIC_API_KEY"] == "right"


async def test_other_models_are_offered_and_not_substituted(step, server, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_ENDPOINT", server.anthropic_url)  # A hub that has no models.
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    step = await step()
    assert (step.offer.read(), "GB" in step.offer.widget.currentText()) == (MEASURED, True)
    select(step.offer.widget, "Qwen3")
    said = await outcome(step.download)
    assert "another model" in said and "--model" not in said
    assert (step.offer.read(), step.times_chosen) == ("local", [])
    select(step.offer.widget, "Granite")
    assert step.offer.read() == GRANITE


async def test_a_server_at_a_typed_url_is_found_and_used(step, models, server):
    server.models = ["qwen3"]
    step = await step()
    write(step.url, f"{server.ollama_url}/v1/")
    assert "Found" in await outcome(step.look)
    click(step.use_served)
    assert await until(lambda: step.times_chosen) == ["ollama_chat/qwen3"]


async def test_openrouter_takes_a_models_name(stored_keys, step, server, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_BASE", server.url)
    step = await step()
    select(step.provider.widget, "OpenRouter")
    write(step.key, "right")
    assert "Give a model's name" in await outcome(step.test)
    write(step.name, "maker/small")
    click(step.test.button)
    assert await until(lambda: step.times_chosen) == ["openrouter/maker/small"]
    assert stored_keys == {"OPENROUTER_API_KEY": "right"}
