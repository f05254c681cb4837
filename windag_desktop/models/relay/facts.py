"""What litellm's tables, or a self-hosted server, say about a model."""

import asyncio
import re
from typing import Any

import httpx
import litellm
from litellm.exceptions import BadRequestError

from windag_desktop.models.call_failure import CallFailure
from windag_desktop.models.providers import LM_STUDIO, OLLAMA, VLLM
from windag_desktop.models.urls import is_loopback
from windag_desktop.processes.pipe import Fields

# Ollama's own default is as low as 4,096, and a model's full window may not fit in memory.
_OLLAMA_WINDOW = 16_384
_SECONDS_TO_ASK = 3
_SIZE = re.compile(r"(?<![a-z\d.])(?:(\d+)x)?(\d+(?:\.\d+)?)([bm])(?![a-z\d])", re.IGNORECASE)
_FEWEST_MILLIONS = 50  # "1M" in a name is a window.
# These print a code and wait for a sign-in in the browser as soon as they are named.
_INTERACTIVE = ("github_copilot/", "chatgpt/")


def identify(name: str) -> Fields:
    """The name with its provider first, or None, and the variables that the provider misses."""
    if name.startswith(_INTERACTIVE):
        return {"name": None}
    try:
        model, provider, _, _ = litellm.get_llm_provider(name)
    except BadRequestError:
        return {"name": None}
    missing = litellm.validate_environment(name)["missing_keys"]
    full = name if name.startswith(f"{provider}/") else f"{provider}/{model}"
    return {"name": full, "missing": missing}


def listed(name: str) -> Fields:
    """The model's row in litellm's price map. Its own look-up may go to the network."""
    provider, _, model = name.partition("/")
    if row := litellm.model_cost.get(name):
        return dict(row)
    row = litellm.model_cost.get(model, {})
    return dict(row) if row.get("litellm_provider", "").startswith(provider) else {}


async def describe(name: str, url: str | None, login: str | None) -> Fields:
    facts = await _describe(name, url, login)
    return facts | {"parameters": facts.get("parameters") or _size_in(name)}


def _size_in(name: str) -> float | None:
    """Open models carry their size in their names: Qwen3-4B, SmolLM2-360M, Mixtral-8x7B."""
    sizes = [
        int(experts or 1) * float(number) * (1e9 if unit in "bB" else 1e6)
        for experts, number, unit in _SIZE.findall(name)
        if unit in "bB" or float(number) >= _FEWEST_MILLIONS
    ]
    return max(sizes, default=None)


async def _describe(name: str, url: str | None, login: str | None) -> Fields:
    provider, _, model = name.partition("/")
    ways = {OLLAMA.prefix: _ask_ollama, LM_STUDIO.prefix: _ask_lm_studio, VLLM.prefix: _ask_vllm}
    if url and (ask := ways.get(provider)):
        headers = {"Authorization": login} if login else {}
        client = httpx.AsyncClient(
            base_url=url, headers=headers, timeout=_SECONDS_TO_ASK, trust_env=not is_loopback(url)
        )
        try:
            async with client, asyncio.timeout(_SECONDS_TO_ASK):
                return await ask(client, model)
        except (
            httpx.HTTPError,
            TimeoutError,
            CallFailure,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
        ):
            # The call itself will say what is wrong with the server.
            return {"window": _OLLAMA_WINDOW if provider == OLLAMA.prefix else None, "guess": True}
    row = listed(name)
    return {
        "window": row.get("max_input_tokens"),
        "tools": row.get("supports_function_calling", True),
        "priced": bool(row.get("input_cost_per_token")),
        "prices": [row.get(f"{way}_cost_per_token") or 0 for way in ("input", "output")],
        "longest_answer": row.get("max_output_tokens"),
        "sees": row.get("supports_vision"),
    }


async def _ask_ollama(client: httpx.AsyncClient, model: str) -> Fields:
    shown: Any = (await client.post("api/show", json={"model": model})).raise_for_status().json()
    info = shown["model_info"]
    trained = info[f"{info['general.architecture']}.context_length"]
    chosen = re.search(r"^num_ctx\s+(\d+)", shown.get("parameters", ""), re.MULTILINE)
    return {
        "window": min(trained, int(chosen[1]) if chosen else _OLLAMA_WINDOW),
        "tools": "tools" in shown.get("capabilities", ["tools"]),
        "sees": "vision" in shown.get("capabilities", ()),
        "parameters": info.get("general.parameter_count"),
    }


async def _ask_lm_studio(client: httpx.AsyncClient, model: str) -> Fields:
    """The window is chosen when a model is loaded, and is often a small part of its full one."""
    listing = await client.get(client.base_url.join("../api/v1/models"))
    cards = listing.raise_for_status().json()["models"]
    loaded = {each["id"]: (card, each) for card in cards for each in card["loaded_instances"]}
    card, instance = loaded[model]
    sees = card.get("capabilities", {}).get("vision")
    return {"window": instance["config"]["context_length"], "sees": sees}


async def _ask_vllm(client: httpx.AsyncClient, model: str) -> Fields:
    cards = (await client.get("models")).raise_for_status().json()["data"]
    return {"window": {card["id"]: card.get("max_model_len") for card in cards}[model]}
