"""The providers that WinDAG offers by name. Any other that litellm knows works too."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from windag_desktop.models.calls import Tier


@dataclass(frozen=True, slots=True)
class Provider:
    prefix: str
    """What its model names start with, before the slash."""
    label: str
    key_variable: str
    url: str
    """Its usual endpoint."""
    models: Mapping[Tier, str] = field(default_factory=dict)
    """A suggestion for each tier."""
    self_hosted: bool = False
    """Serves the user's own models, so it has no price and needs no key."""

    def url_from_environment(self) -> str | None:
        """The endpoint that the user has put in place of the usual one, as litellm spells it."""
        stem = self.key_variable.removesuffix("_API_KEY")
        return os.environ.get(f"{stem}_BASE_URL") or os.environ.get(f"{stem}_API_BASE") or None


def _hosted(prefix: str, label: str, url: str, fast: str, standard: str, strong: str) -> Provider:
    names: dict[Tier, str] = {"fast": fast, "standard": standard, "strong": strong}
    models = {tier: f"{prefix}/{name}" for tier, name in names.items()}
    return Provider(prefix, label, f"{prefix.upper()}_API_KEY", f"https://{url}", models)


# fmt: off
HOSTED = (
    _hosted("anthropic", "Anthropic", "api.anthropic.com",
            "claude-haiku-5-5", "claude-sonnet-5-5", "claude-opus-5-5"),
    _hosted("openai", "OpenAI", "api.openai.com/v1",
            "gpt-6-luna", "gpt-6.2-sol", "gpt-6.2-astra"),
    _hosted("gemini", "Google Gemini", "generativelanguage.googleapis.com",
            "gemini-flash-lite-latest", "gemini-flash-latest", "gemini-pro-latest"),
    _hosted("deepseek", "DeepSeek", "api.deepseek.com",
            "deepseek-flash", "deepseek-flash", "deepseek-v4-pro"),
    _hosted("mistral", "Mistral", "api.mistral.ai/v1",
            "mistral-small-latest", "mistral-large-latest", "mistral-large-latest"),
    _hosted("xai", "xAI", "api.x.ai/v1",
            "grok-4.3", "grok-4.7", "grok-4.7"),
    _hosted("groq", "Groq", "api.groq.com/openai/v1",
            "openai/gpt-oss-20b", "openai/gpt-oss-120b", "openai/gpt-oss-120b"),
    Provider("openrouter", "OpenRouter", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1"),
)
OLLAMA = Provider("ollama_chat", "Ollama", "OLLAMA_API_KEY",
                  "http://127.0.0.1:11434", self_hosted=True)
LM_STUDIO = Provider("lm_studio", "LM Studio", "LM_STUDIO_API_KEY",
                     "http://127.0.0.1:1234/v1", self_hosted=True)
VLLM = Provider("hosted_vllm", "vLLM", "HOSTED_VLLM_API_KEY",
                "http://127.0.0.1:8000/v1", self_hosted=True)
# fmt: on

SELF_HOSTED = (OLLAMA, LM_STUDIO, VLLM)
PROVIDERS = {provider.prefix: provider for provider in (*HOSTED, *SELF_HOSTED)}
