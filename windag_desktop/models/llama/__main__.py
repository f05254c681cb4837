"""Gets a model's weights ready, and serves them on loopback until the parent ends."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import httpx
import psutil
import xllamacpp

from windag_desktop.errors import Refusal
from windag_desktop.models.calls import Progress
from windag_desktop.models.llama import weights
from windag_desktop.processes.pipe import Fields, Note, serve

_GIGABYTE = 2**30
_WINDOW = 8192

_servers: list[Any] = []
"""A server stops once nothing refers to it."""


def _options(file: Path, key: str) -> Any:
    options = xllamacpp.CommonParams()
    options.model.path = str(file)

    # By default any program or web page on this machine could use the server and read its prompts.
    options.hostnames, options.port = ["127.0.0.1"], 0
    options.api_keys = [key]
    options.cors_origins, options.cors_credentials = "http://windag.invalid", False
    options.ui = options.endpoint_slots = options.endpoint_props = options.endpoint_metrics = False
    options.offline = True

    # A slot's window takes about 1.2 GB for the default model, so a small laptop gets one.
    roomy = psutil.virtual_memory().total > 12 * _GIGABYTE
    options.n_parallel = 2 if roomy else 1
    options.n_ctx = _WINDOW * options.n_parallel
    options.cache_ram_mib = 512 if roomy else 0
    options.ctx_shift = False  # Shifting would drop the start of a prompt in silence.

    cores = psutil.cpu_count(logical=False) or 1
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    for threads in (options.cpuparams, options.cpuparams_batch):
        threads.n_threads, threads.poll = min(cores, 8), 0  # Past 8, memory is the limit.

    sampling = options.sampling
    sampling.temp, sampling.top_p, sampling.top_k = 0.6, 0.9, 20

    # Quoting and rewriting repeat the prompt, so their next words can be guessed in batches.
    guessing = options.speculative
    guessing.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    guessing.ngram_simple.size_n, guessing.ngram_simple.size_m = 4, 7
    return options


def _facts(url: str, key: str) -> Fields:
    headers = {"Authorization": f"Bearer {key}"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
        properties = client.get("/props").raise_for_status().json()
        card = client.get("/v1/models").raise_for_status().json()["data"][0]["meta"]
    window = min(properties["default_generation_settings"]["n_ctx"], card["n_ctx_train"])
    return {
        "url": f"{url}/v1",
        "slots": properties["total_slots"],
        "window": window,
        "parameters": card["n_params"],
        "tools": properties["chat_template_caps"]["supports_tool_calls"],
    }


def _start(file: Path, key: str) -> Any:
    try:
        return xllamacpp.Server(_options(file, key))
    except RuntimeError:
        raise Refusal(
            f"llama.cpp cannot load {file}. It may be damaged, too large for this machine's "
            "memory, or not a GGUF chat model."
        ) from None


def _serve_model(arguments: Fields, note: Note) -> Fields:
    source, key = arguments["source"], arguments["key"]

    def report(progress: Progress) -> None:
        note(dataclasses.asdict(progress))

    try:
        if "path" in source:
            file = weights.at_path(Path(source["path"]), report)
        else:
            file = weights.from_hub(source["repository"], source["file"], report)
        report(Progress("Starting the model"))
        _servers.append(server := _start(file, key))
        return _facts(server.listening_address, key)
    except OSError as error:
        raise Refusal(f"{error.filename or 'Its files'}: {error.strerror or error}.") from None


if __name__ == "__main__":
    serve(_serve_model)
