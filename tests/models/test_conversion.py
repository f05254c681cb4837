import json

import gguf
import numpy as np
import pytest

from windag_desktop.models.llama import convert

SIZES = {
    **dict.fromkeys(("vocab_size", "hidden_size", "intermediate_size"), 32),
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-5,
    "bos_token_id": 0,
    "eos_token_id": 0,
}
SCALES = {
    "attention_multiplier": 0.5,
    "embedding_multiplier": 12.0,
    "residual_multiplier": 0.25,
    "logits_scaling": 8.0,
}


def converted(folder, config):
    words = {"model": {"vocab": {"a": 0}, "merges": ["a a"]}, "added_tokens": []}
    (folder / "tokenizer.json").write_text(
        json.dumps(words | {"pre_tokenizer": {"type": "ByteLevel"}})
    )
    (folder / "config.json").write_text(json.dumps(SIZES | config))
    (folder / "chat_template.jinja").write_text("{{ messages }}")
    values = np.repeat(np.arange(32, dtype="<f4"), 32)  # Each row holds its own number.
    entry = {"dtype": "F32", "shape": [32, 32], "data_offsets": [0, values.nbytes]}
    names = ("model.embed_tokens.weight", "model.layers.0.self_attn.q_proj.weight")
    header = json.dumps(dict.fromkeys(names, entry)).encode()
    data = len(header).to_bytes(8, "little") + header + values.tobytes()
    (folder / "model.safetensors").write_bytes(data)
    convert.Checkpoint(folder).write_gguf(folder / "out.gguf", lambda _: None)
    return gguf.GGUFReader(folder / "out.gguf")


@pytest.mark.parametrize(("name", "more"), [("granite", SCALES), ("smollm3", {})])
def test_a_large_model_gets_four_bits_but_for_its_vocabulary(tmp_path, monkeypatch, name, more):
    monkeypatch.setattr(convert, "_FOUR_BITS_FROM", 2_000)
    file = converted(tmp_path, {"model_type": name, **more})
    vocabulary, queries = file.tensors
    assert (vocabulary.tensor_type.name, queries.tensor_type.name) == ("Q8_0", "Q4_0")
    rows = gguf.dequantize(queries.data, queries.tensor_type)[:4, 0]
    assert (file.fields["general.architecture"].contents(), list(rows)) == (name, [0, 8, 1, 9])


def test_granite_keeps_its_scales(tmp_path):
    fields = converted(tmp_path, {"model_type": "granite", **SCALES}).fields
    keys = ("attention.scale", "embedding_scale", "residual_scale", "logit_scale")
    assert [fields[f"granite.{key}"].contents() for key in keys] == list(SCALES.values())
