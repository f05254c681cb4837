"""The environment that programs get: the user's own, without the keys of model providers."""

import os
import re
from pathlib import Path

_PROVIDER_KEY = re.compile(
    r"(AIML|AIMLAPI|ANTHROPIC|ARK|AWS|AZURE|BASETEN|BEDROCK|CEREBRAS|CLAUDE|CLOUDFLARE|CO|CODESTRAL"
    r"|COHERE|DASHSCOPE|DATABRICKS|DEEPINFRA|DEEPSEEK|FIREWORKS|FIREWORKSAI|GEMINI|GIGACHAT|GOOGLE"
    r"|GROQ|HF|HOSTED_VLLM|HUGGINGFACE|HYPERBOLIC|LAMBDA|LITELLM|LLAMA|LLAMAFILE|LM_STUDIO|META"
    r"|MINIMAX|MISTRAL|MOONSHOT|NEBIUS|NOVITA|NVIDIA|OCI|OLLAMA|OPENAI|OPENROUTER|OR|PALM"
    r"|PERPLEXITY|PERPLEXITYAI|REPLICATE|SAMBANOVA|SNOWFLAKE|TOGETHER|TOGETHERAI|VERCEL_AI|VERTEX"
    r"|VERTEXAI|VLLM|VOLCENGINE|WATSONX|WINDAG|WX|XAI|ZAI)"
    r"_(\w*(KEY|TOKEN|SECRET|CREDENTIALS|PASSWORD|JWT)|BEARER_TOKEN_\w+)",
    re.IGNORECASE,
)

_withheld: set[str] = set()


def withhold(name: str) -> None:
    """Count a variable among the providers' keys, whatever it is called."""
    _withheld.add(name)


def is_provider_key(name: str) -> bool:
    return name in _withheld or _PROVIDER_KEY.fullmatch(name) is not None


def command_environment(folder: Path) -> dict[str, str]:
    # litellm knows over a hundred providers, so whatever is named like their keys is left out too.
    kept = {
        name: value
        for name, value in os.environ.items()
        if not is_provider_key(name) and not name.upper().endswith("API_KEY")
    }
    return kept | {
        "PWD": str(folder),
        "GIT_OPTIONAL_LOCKS": "0",  # Else `git status` rewrites the user's index.
        "GIT_TERMINAL_PROMPT": "0",
        "PYTHONDONTWRITEBYTECODE": "1",  # An attempt's .pyc files would outlive its sources.
        "PYTHONUNBUFFERED": "1",
        "PYTHONIOENCODING": "utf-8",
    }
