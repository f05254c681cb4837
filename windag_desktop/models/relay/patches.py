"""Every change that we make to litellm and httpx, and every use of their private parts.

pyproject.toml holds both to the minor version that `tests/models` has passed on.
"""

import gc
import os
import warnings
from typing import Any

from windag_desktop.models.relay.chunks import is_only_text

_JOINED_CHARACTERS = 10_000


def load_litellm() -> None:
    # Without these it contacts GitHub, and loads whatever `.env` it finds.
    os.environ.update(
        LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION"
    )
    # litellm takes many equal chunks in a row for an outage, but a table of figures has them too.
    # A model that really loops still ends at its limit on tokens.
    os.environ["REPEATED_STREAMING_CHUNK_LIMIT"] = "200000"
    warnings.simplefilter("ignore")
    gc.disable()  # The import makes a great many objects, and all of them stay.
    import litellm

    gc.freeze()
    gc.enable()
    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    litellm.drop_params = True  # A temperature, say, for a model that takes none.
    litellm.modify_params = True  # Anthropic wants tools declared if the history has any.
    _bound_bodies()
    _count_overload_as_an_error()
    _allow_gaps_in_search_results()


def _bound_bodies() -> None:
    import httpx

    from windag_desktop.models.relay import bodies

    httpx.AsyncClient.send = bodies.send_unless_answered  # type: ignore[method-assign]
    httpx.Response.aiter_bytes = bodies.read_within_limits  # type: ignore[method-assign]


def _count_overload_as_an_error() -> None:
    """DeepSeek ends an answer so when it is overloaded. Unlisted, that would count as "stop"."""
    from litellm.litellm_core_utils import core_helpers

    core_helpers._FINISH_REASON_MAP["insufficient_system_resource"] = "error"  # type: ignore[index]


def _allow_gaps_in_search_results() -> None:
    """Search services send null for what a page lacks, and one such page would fail the search."""
    from litellm.llms.base_llm.search.transformation import SearchResult

    for field in SearchResult.model_fields.values():
        field.annotation = str | None
    SearchResult.model_rebuild(force=True)


def content_type(stream: Any) -> str:
    """That of the response behind a stream."""
    return str(stream._hidden_params["additional_headers"].get("llm_provider-content-type", ""))


def join_kept_chunks(stream: Any) -> None:
    """litellm keeps every chunk, at 5 kB a word, in case it has to count the tokens itself."""
    kept = stream.chunks
    if len(kept) > 1 and all(map(is_only_text, kept[-2:])):
        earlier = kept[-2].choices[0].delta
        if len(earlier.content) < _JOINED_CHARACTERS:
            earlier.content += kept.pop().choices[0].delta.content
