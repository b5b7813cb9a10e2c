"""llama.cpp's logits on a converted file against a numpy pass over the checkpoint."""

import numpy as np
import pytest

from lvwb_tui.models.convert import convert_safetensors
from lvwb_tui.models.gguf_header import read_header
from lvwb_tui.progress import no_progress
from tests.convert.loaded import load
from tests.convert.reference import reference_logits
from tests.support.tiny_safetensors import (
    VOCAB_SIZE,
    edit_json,
    random_weights,
    tiny_config,
    write_tiny_checkpoint,
    write_weights,
)

pytestmark = pytest.mark.usefixtures("in_process")

TOKENS = np.random.default_rng(0).integers(0, VOCAB_SIZE, 48).tolist()
LINEAR = {"type": "linear", "factor": 4.0}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 1024}
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}
CASES = {
    "llama": ("llama", {}),
    "llama tied": ("llama", {"tie_word_embeddings": True, "rope_theta": 500}),
    "llama biases": ("llama", {"attention_bias": True, "mlp_bias": True}),
    "llama head_dim": ("llama", {"head_dim": 32, "num_key_value_heads": 1}),
    "llama epsilon": ("llama", {"rms_norm_eps": 0.01, "num_key_value_heads": 4}),
    "llama linear": ("llama", {"rope_scaling": LINEAR}),
    "llama llama3": ("llama", {"rope_scaling": LLAMA3, "rope_theta": 5000.0}),
    "llama new llama3": ("llama", {"rope_parameters": LLAMA3 | {"rope_theta": 5000.0}}),
    "llama yarn": ("llama", {"rope_scaling": YARN}),
    "qwen2": ("qwen2", {"rope_theta": 1e6, "use_sliding_window": False, "sliding_window": 8}),
    "qwen2 tied yarn": ("qwen2", {"rope_scaling": YARN, "tie_word_embeddings": True}),
    "qwen2 linear": ("qwen2", {"rope_scaling": LINEAR}),
    "qwen3": ("qwen3", {"rope_parameters": {"rope_type": "default", "rope_theta": 1e6}}),
    "qwen3 tied": ("qwen3", {"tie_word_embeddings": True}),
    "qwen3 yarn gain": ("qwen3", {"rope_parameters": YARN | {"attention_factor": 1.3}}),
}


def largest_error(folder, config, quant):
    expected = reference_logits(config, random_weights(config), TOKENS)
    with load(convert_safetensors(folder, quant, no_progress)) as model:
        return np.abs(model.logits(TOKENS) - expected).max()


@pytest.mark.parametrize(("family", "changes"), CASES.values(), ids=CASES)
def test_logits_match_the_reference(tmp_path, family, changes):
    folder = write_tiny_checkpoint(tmp_path / "model", family, **changes)
    assert largest_error(folder, tiny_config(family, **changes), "F32") < 2e-4


@pytest.mark.parametrize("scaling", [LINEAR, YARN, LLAMA3])
def test_the_comparison_notices_lost_rope_scaling(folder, scaling):
    assert largest_error(folder, tiny_config(rope_scaling=scaling), "F32") > 0.1


@pytest.mark.parametrize(
    ("stored", "quant", "made", "tolerance"),
    [
        ("BF16", "", "F16", 0.02),
        ("F32", "bf16", "BF16", 0.2),
        ("F16", "F32", "F32", 2e-4),
        ("BF16", "q8_0", "Q8_0", 0.5),
    ],
)
def test_other_types_stay_close(tmp_path, stored, quant, made, tolerance):
    folder = write_tiny_checkpoint(tmp_path / "model", dtype=stored, shards=3)
    assert largest_error(folder, tiny_config(), quant) < tolerance
    assert read_header(convert_safetensors(folder, quant, no_progress)).quant == made


@pytest.mark.parametrize("keep_embedding", [True, False])
def test_a_tied_matrix_may_be_stored_under_either_name_or_both(folder, keep_embedding):
    config = tiny_config(tie_word_embeddings=True)
    edit_json(folder / "config.json", tie_word_embeddings=True)
    weights = random_weights(config)
    weights["lm_head.weight"] = weights["model.embed_tokens.weight"]
    if not keep_embedding:
        del weights["model.embed_tokens.weight"]
    write_weights(folder, weights)
    assert largest_error(folder, config, "F32") < 2e-4


def test_stored_rope_frequencies_are_ignored(folder):
    extra = {"model.layers.0.self_attn.rotary_emb.inv_freq": np.ones(8)}
    write_weights(folder, random_weights(tiny_config()) | extra)
    assert largest_error(folder, tiny_config(), "F32") < 2e-4


def test_tensors_larger_than_one_read_are_whole(folder, monkeypatch):
    monkeypatch.setattr("lvwb_tui.models.convert.weights._CHUNK_VALUES", 1001)
    assert largest_error(folder, tiny_config(), "F32") < 2e-4
    assert largest_error(folder, tiny_config(), "BF16") < 0.2
