"""Finds a model's GGUF file: on disk, in the Hugging Face cache, or by download and conversion."""

import hashlib
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import filelock
import huggingface_hub as hub
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from huggingface_hub.utils.tqdm import tqdm

from windag_desktop.errors import Refusal
from windag_desktop.models.calls import Progress

Report = Callable[[Progress], None]

_QUANTISATIONS = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")
_NOT_A_WHOLE_MODEL = re.compile(r"mmproj|-\d{5}-of-\d{5}\.gguf$")
_DESCRIPTION = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
_ABANDONED_SECONDS = 120
_BUILDS = {"HuggingFaceTB/SmolLM3-3B": "ggml-org/SmolLM3-3B-GGUF"}
"""Where a model's GGUF files are, if that is not its own name with "-GGUF" after it."""


def at_path(path: Path, report: Report) -> Path:
    if not path.is_dir():
        return path
    if file := choose_gguf([entry.name for entry in path.iterdir()], str(path)):
        return path / file
    return _converted(path, report)


def from_hub(repository: str, file: str | None, report: Report) -> Path:
    """Asks the hub nothing when the cache already holds the model."""
    if cached := _cached(repository, file):
        return at_path(cached, report)
    report(Progress(f"Looking for {repository}"))
    try:
        return at_path(_download(repository, file, report), report)
    except (Refusal, PermissionError):
        raise
    except Exception as error:  # The hub's client lets its transports' own errors through.
        raise Refusal(_explain(repository, error)) from None


def choose_gguf(names: Sequence[str], where: str) -> str | None:
    """The file that best suits a laptop; None where there is no GGUF file."""
    files = sorted(n for n in names if n.endswith(".gguf") and not _NOT_A_WHOLE_MODEL.search(n))
    usual = (file for kind in _QUANTISATIONS for file in files if kind in file.lower())
    chosen = next(usual, None)
    if chosen is None and len(files) > 1:
        raise Refusal(f"{where} holds several models. Name one, like local/{where}/{files[0]}.")
    return chosen or next(iter(files), None)


def _cached(repository: str, file: str | None) -> Path | None:
    if file:
        found = hub.try_to_load_from_cache(repository, file)
        return Path(found) if isinstance(found, str) else None
    record = _record(repository)
    path = Path(record.read_text("utf-8")) if record.exists() else None
    return path if path and path.is_absolute() and path.exists() else None


def _record(repository: str) -> Path:
    """Names what a finished download of the repository left in the cache."""
    return hub.cached_assets_path("windag", repository) / "downloaded.txt"


def _download(repository: str, file: str | None, report: Report) -> Path:
    _remove_abandoned_downloads(repository)
    if file:
        return _fetch(repository, file, report)
    names = hub.list_repo_files(repository)
    if file := choose_gguf(names, repository):
        path = _fetch(repository, file, report)
    elif built := _publishers_build(repository, report):
        path = built
    else:
        from windag_desktop.models.llama.convert import Checkpoint

        tensors = [name for name in names if re.fullmatch(r"model[\w-]*\.safetensors", name)]
        if not tensors or "config.json" not in names:
            raise Refusal(f"{repository} holds neither a GGUF file nor a safetensors checkpoint.")
        for name in filter(names.__contains__, _DESCRIPTION):
            path = _fetch(repository, name, lambda _: None).parent
        Checkpoint(path)  # Refuses another architecture before gigabytes of it are downloaded.
        for name in tensors:
            _fetch(repository, name, report)
    _record(repository).write_text(str(path.absolute()), "utf-8")
    return path


def _publishers_build(repository: str, report: Report) -> Path | None:
    """The GGUF file that its makers publish beside a checkpoint. It is a third of the size."""
    builds = _BUILDS.get(repository, f"{repository}-GGUF")
    try:
        file = choose_gguf(hub.list_repo_files(builds), builds)
        _remove_abandoned_downloads(builds)
        return _fetch(builds, file, report) if file else None
    except (HfHubHTTPError, EntryNotFoundError, Refusal):
        return None


def _fetch(repository: str, file: str, report: Report) -> Path:
    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options["disable"] = False  # It would be off, since there is no terminal.
            super().__init__(*arguments, **options)  # type: ignore[no-untyped-call]

        def display(self, *_: object, **__: object) -> None:
            report(Progress(f"Downloading {repository}", int(self.n), self.total))

    return Path(hub.hf_hub_download(repository, file, tqdm_class=Bar))


def _remove_abandoned_downloads(repository: str) -> None:
    """The hub's client neither resumes nor removes the part that a stopped download leaves."""
    folder = Path(hub.constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    for part in folder.glob("blobs/*.incomplete"):
        if time.time() - part.stat().st_mtime > _ABANDONED_SECONDS:
            part.unlink(missing_ok=True)


def _explain(repository: str, error: BaseException) -> str:
    # A failed look-up is reported as a file that is missing from the cache, with its cause.
    cause = error.__cause__ if isinstance(error.__cause__, HfHubHTTPError) else error
    if isinstance(cause, HfHubHTTPError):
        return (
            f"huggingface.co answered {cause.response.status_code} for {repository}. Check the "
            "name; a gated or private model also needs HF_TOKEN."
        )
    if isinstance(error, OSError) and error.strerror and not isinstance(error, EntryNotFoundError):
        return f"{repository} could not be saved in {hub.constants.HF_HUB_CACHE}: {error.strerror}."
    return f"{repository} could not be downloaded from huggingface.co. Check the connection."


def _converted(folder: Path, report: Report) -> Path:
    """The checkpoint as GGUF. It is kept beside the downloads, and made once for each content."""
    files = sorted(entry for entry in folder.iterdir() if entry.is_file())
    state = [(str(folder), file.name, file.stat().st_size, file.stat().st_mtime) for file in files]
    inputs = [each for each in state if each[1] in _DESCRIPTION or each[1].endswith(".safetensors")]
    name = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    target = hub.cached_assets_path("windag", "converted") / f"{name}.gguf"
    if not target.exists():
        from windag_desktop.models.llama.convert import Checkpoint

        with filelock.FileLock(target.with_suffix(".lock")):
            if not target.exists():  # Another process may have made it meanwhile.
                draft = target.with_suffix(".part")
                Checkpoint(folder).write_gguf(draft, report)
                draft.replace(target)
    return target
