"""Texts as vectors of their meaning, from a small model that runs on this machine."""

import hashlib
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from windag_desktop.errors import WindagError
from windag_desktop.storage import folder, write_whole

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

    Vectors = NDArray[float32]

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
DOWNLOAD_MB = 23

_FILES = {"tokenizer.json": "tokenizer.json", "model.onnx": "onnx/model_quantized.onnx"}
_DIMENSIONS = 384
_MAX_TOKENS = 256
_MAX_CHARACTERS = 16 * _MAX_TOKENS


def is_downloaded() -> bool:
    return all((_model_folder() / name).is_file() for name in _FILES)


def download() -> None:
    """Fetch the model from huggingface.co, unless it is here. Nothing else uses the network."""
    if is_downloaded():
        return
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import httpx
    from huggingface_hub import hf_hub_download

    for name, remote in _FILES.items():
        try:
            content = Path(hf_hub_download(REPOSITORY, remote)).read_bytes()
        except (OSError, httpx.HTTPError) as error:
            raise WindagError(
                f"Cannot download {REPOSITORY} from huggingface.co ({type(error).__name__}). "
                "Until it is here, skills are matched by their words alone."
            ) from None
        write_whole(_model_folder() / name, content)


def embed(texts: Sequence[str]) -> "Vectors":
    """One vector of length 1 for each text."""
    import numpy as np

    tokenizer, session = _model(_model_folder())
    vectors = np.empty((len(texts), _DIMENSIONS), np.float32)
    # One at a time: the model quantises each batch as a whole, so in a batch a text's vector
    # would depend on its neighbours.
    for row, text in enumerate(texts):
        ids = np.array([tokenizer.encode(_whole(text[:_MAX_CHARACTERS]).decode()).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        mean = session.run(None, feed)[0][0].mean(axis=0)
        vectors[row] = mean / np.linalg.norm(mean)
    return vectors


def index(texts: Sequence[str]) -> "Vectors":
    """The same as `embed`, but a text that was indexed before comes from the cache."""
    path = folder("cache", "embeddings") / f"{Path(REPOSITORY).name}.sqlite"
    try:
        with closing(sqlite3.connect(path)) as database, database:
            return _index(texts, database)
    except sqlite3.OperationalError:  # Locked, or the disk is full.
        return embed(texts)
    except sqlite3.DatabaseError:
        path.unlink(missing_ok=True)
        return embed(texts)


def _index(texts: Sequence[str], database: sqlite3.Connection) -> "Vectors":
    import numpy as np

    database.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB)")
    digests = [hashlib.sha256(_whole(text)).digest() for text in texts]
    select = "SELECT digest, vector FROM vectors WHERE digest = ?"
    known = dict(row for digest in digests for row in database.execute(select, (digest,)))
    if new := {d: text for d, text in zip(digests, texts, strict=True) if d not in known}:
        made = dict(zip(new, map(np.ndarray.tobytes, embed(list(new.values()))), strict=True))
        database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", made.items())
        known |= made
    return np.frombuffer(b"".join(map(known.__getitem__, digests)), np.float32).reshape(
        -1, _DIMENSIONS
    )


def _whole(text: str) -> bytes:
    """The text in UTF-8, less the lone surrogates that a command line can hold."""
    return text.encode(errors="ignore")


def _model_folder() -> Path:
    return folder("data", "embeddings", Path(REPOSITORY).name)


@cache
def _model(home: Path) -> tuple[Any, Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import, and nothing else stops it.
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # More would spin beside the window and a local model.
    try:
        tokenizer = Tokenizer.from_file(str(home / "tokenizer.json"))
        session = onnxruntime.InferenceSession(
            home / "model.onnx", options, providers=["CPUExecutionProvider"]
        )
    except Exception as error:  # Both libraries raise nothing narrower.
        raise WindagError(f"The model in {home} is damaged. Delete that folder.") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)
    return tokenizer, session
