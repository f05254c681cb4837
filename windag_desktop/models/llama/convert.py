"""Converts a safetensors checkpoint of the Llama family to GGUF, a tensor at a time."""

import contextlib
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from windag_desktop import storage
from windag_desktop.errors import Refusal
from windag_desktop.models.calls import Progress

_Kind = gguf.GGMLQuantizationType
_ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "granite": gguf.MODEL_ARCH.GRANITE,
    "smollm3": gguf.MODEL_ARCH.SMOLLM3,
}
_FOUR_BITS_FROM = 2e9
"""Parameters. Smaller models lose too much at four bits, and are quick enough at eight."""
_VOCABULARY_TENSORS = ("model.embed_tokens.weight", "lm_head.weight")
_LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_NUMBER_TYPES = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_USE_GGUF = "Use a GGUF build of this model instead."


@dataclass(frozen=True, slots=True)
class _Tensor:
    name: str
    file: Path
    offset: int
    kind: str
    shape: tuple[int, ...]

    def stored_as(self, usual: _Kind) -> _Kind:
        if len(self.shape) != 2 or self.shape[1] % gguf.GGML_QUANT_SIZES[usual][0]:
            return _Kind.F32
        # These choose each word, so llama.cpp also keeps them finer than the rest.
        return _Kind.Q8_0 if self.name in _VOCABULARY_TENSORS else usual

    def read(self) -> NDArray[np.float32]:
        count = math.prod(self.shape)
        raw = np.fromfile(self.file, _NUMBER_TYPES[self.kind], count, offset=self.offset)
        if self.kind == "BF16":  # The upper half of a float32, for which numpy has no type.
            raw = np.left_shift(raw, 16, dtype=np.uint32).view(np.float32)
        return raw.astype(np.float32, copy=False).reshape(self.shape)


class Checkpoint:
    """A folder as `transformers` saves it. What would not convert exactly is refused."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with self._understood():
            self._config = config = self._json("config.json")
            rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
            if config.get("model_type") not in _ARCHITECTURES:
                raise Refusal(
                    f"Only the Llama, Granite and SmolLM3 families can be converted. {_USE_GGUF}"
                )
            self._architecture = _ARCHITECTURES[config["model_type"]]
            if rope.get("rope_type", rope.get("type", "default")) != "default":
                raise Refusal(f"A model with scaled positions cannot be converted. {_USE_GGUF}")
            if config.get("no_rope_layer_interval", 4) != 4:  # llama.cpp takes that for granted.
                raise Refusal(f"Its layers use positions in an unusual pattern. {_USE_GGUF}")
            self._rope_base = rope.get("rope_theta") or config.get("rope_theta", 10_000)
            self._heads = config["num_attention_heads"]
            self._key_heads = config.get("num_key_value_heads") or self._heads

            self._tokenizer = self._json("tokenizer.json")
            self._splitter = _splitter(self._tokenizer)
            template = folder / "chat_template.jinja"
            self._template = (
                storage.read_text(template)
                if template.exists()
                else self._json("tokenizer_config.json").get("chat_template")
            )
            if not isinstance(self._template, str):
                raise Refusal("It has no chat template. Choose the model's instruct version.")

    def write_gguf(self, target: Path, report: Callable[[Progress], None]) -> None:
        writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[self._architecture])
        with self._understood(), contextlib.closing(writer):
            tensors = list(self._tensors())
            is_large = sum(math.prod(tensor.shape) for tensor in tensors) >= _FOUR_BITS_FROM
            usual = _Kind.Q4_0 if is_large else _Kind.Q8_0
            writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{usual.name}"])
            self._describe_network(writer)
            self._describe_tokenizer(writer)
            names = gguf.get_tensor_name_map(self._architecture, self._config["num_hidden_layers"])
            for tensor in tensors:
                name = names.get_name(tensor.name, try_suffixes=(".weight", ".bias"))
                if name is None:
                    raise Refusal(f"Its tensor {tensor.name} is not Llama's. {_USE_GGUF}")
                _declare(writer, name, tensor.shape, tensor.stored_as(usual))
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_ti_data_to_file()

            done, total = 0, sum(file.stat().st_size for file in {each.file for each in tensors})
            for tensor in tensors:
                report(Progress("Converting the model", done, total))
                values = self._interleaved(tensor.name, tensor.read())
                writer.write_tensor_data(gguf.quantize(values, tensor.stored_as(usual)))
                done += values.size * np.dtype(_NUMBER_TYPES[tensor.kind]).itemsize

    def _interleaved(self, name: str, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """`transformers` rotates a head's two halves together; llama.cpp, neighbouring rows."""
        heads = {"q_proj": self._heads, "k_proj": self._key_heads}.get(name.split(".")[-2])
        if heads is None:
            return values
        return values.reshape(heads, 2, -1, *values.shape[1:]).swapaxes(1, 2).reshape(values.shape)

    def _tensors(self) -> Iterator[_Tensor]:
        files = sorted(self._folder.glob("model*.safetensors"))
        if not files:
            raise Refusal(f"{self._folder} holds neither a GGUF file nor safetensors weights.")
        for file in files:
            with file.open("rb") as opened:
                length = int.from_bytes(opened.read(8), "little")
                header = json.loads(opened.read(min(length, storage.MAX_FILE_BYTES)))
            for name, entry in header.items():
                if name != "__metadata__" and not name.endswith("inv_freq"):
                    offset = 8 + length + entry["data_offsets"][0]
                    yield _Tensor(name, file, offset, entry["dtype"], tuple(entry["shape"]))

    def _describe_network(self, writer: gguf.GGUFWriter) -> None:
        config = self._config
        head_size = config.get("head_dim") or config["hidden_size"] // self._heads
        writer.add_vocab_size(config["vocab_size"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_head_count(self._heads)
        writer.add_head_count_kv(self._key_heads)
        writer.add_key_length(head_size)
        writer.add_value_length(head_size)
        writer.add_rope_dimension_count(head_size)
        writer.add_rope_freq_base(self._rope_base)
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        if self._architecture is gguf.MODEL_ARCH.GRANITE:
            writer.add_attention_scale(config["attention_multiplier"])
            writer.add_embedding_scale(config["embedding_multiplier"])
            writer.add_residual_scale(config["residual_multiplier"])
            writer.add_logit_scale(config["logits_scaling"])

    def _describe_tokenizer(self, writer: gguf.GGUFWriter) -> None:
        config, model = self._config, self._tokenizer["model"]
        tokens = [f"[PAD{number}]" for number in range(config["vocab_size"])]
        kinds = [gguf.TokenType.UNUSED] * len(tokens)
        for text, number in model["vocab"].items():
            tokens[number], kinds[number] = text, gguf.TokenType.NORMAL
        for added in self._tokenizer["added_tokens"]:
            kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            tokens[added["id"]], kinds[added["id"]] = added["content"], kind
        end = config["eos_token_id"]
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(self._splitter)
        writer.add_token_list(tokens)
        writer.add_token_types(kinds)
        writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in model["merges"]])
        writer.add_bos_token_id(config["bos_token_id"])
        writer.add_eos_token_id(end[-1] if isinstance(end, list) else end)
        writer.add_add_bos_token(False)  # The chat template writes it where it is wanted.
        writer.add_chat_template(self._template)

    def _json(self, name: str) -> Any:
        return json.loads(storage.read_text(self._folder / name))

    @contextlib.contextmanager
    def _understood(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Refusal(
                f"The checkpoint in {self._folder} is damaged or of an unknown kind "
                f"({type(error).__name__}: {error}). {_USE_GGUF}"
            ) from None


def _declare(writer: gguf.GGUFWriter, name: str, shape: tuple[int, ...], kind: _Kind) -> None:
    in_bytes = gguf.quant_shape_to_byte_shape(shape, kind)
    writer.add_tensor_info(name, in_bytes, np.dtype(np.uint8), math.prod(in_bytes), kind)


def _splitter(tokenizer: dict[str, Any]) -> str:
    """llama.cpp's name for the way in which this tokenizer splits text into words."""
    first = tokenizer.get("pre_tokenizer") or {}
    steps = tuple(
        step.get("pattern", {}).get("Regex") or step.get("type")
        for step in first.get("pretokenizers", [first])
    )
    known = {
        ("ByteLevel",): "gpt-2",
        ("Digits", "ByteLevel"): "smollm",
        (_LLAMA_3_WORDS, "ByteLevel"): "llama-bpe",
    }
    if tokenizer["model"].get("type", "BPE") != "BPE" or steps not in known:
        raise Refusal(
            f"Only GPT-2's, SmolLM's and Llama 3's tokenizers can be converted. {_USE_GGUF}"
        )
    return known[steps]
