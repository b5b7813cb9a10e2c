"""llama.cpp's logits on a converted file against those of transformers on the checkpoint."""

import copy

import numpy as np
import pytest

from lvwb_tui.engines.inprocess.sampling import softmax
from lvwb_tui.models.convert import convert_safetensors
from lvwb_tui.models.gguf_header import read_header
from lvwb_tui.progress import no_progress
from tests.convert.loaded import load
from tests.support.real_model import real_model_folder, real_model_gguf
from tests.support.tiny_safetensors import (
    RENAMINGS,
    VOCAB_SIZE,
    edit_json,
    random_weights,
    remove_from_json,
    rename_tensors,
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


def logits_of(model, tokens):
    import torch

    torch.set_num_threads(1)
    with torch.inference_mode():
        return model.eval()(torch.tensor([tokens])).logits[0].numpy()


def reference_logits(config):
    torch = pytest.importorskip("torch")
    from transformers import AutoConfig, AutoModelForCausalLM

    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**copy.deepcopy(config)))
    weights = {name: torch.from_numpy(values) for name, values in random_weights(config).items()}
    model.load_state_dict({"lm_head.weight": weights["model.embed_tokens.weight"]} | weights)
    return logits_of(model, TOKENS)


def largest_error(folder, config, quant):
    expected = reference_logits(config)
    with load(convert_safetensors(folder, quant, no_progress)) as model:
        return np.abs(model.logits(TOKENS) - expected).max()


@pytest.mark.parametrize(("family", "changes"), CASES.values(), ids=CASES)
def test_logits_match_the_reference(tmp_path, family, changes):
    folder = write_tiny_checkpoint(tmp_path / "model", family, **changes)
    assert largest_error(folder, tiny_config(family, **changes), "F32") < 2e-4


@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3"])
def test_f16_logits_agree_with_transformers(tmp_path, family):
    error = largest_error(write_tiny_checkpoint(tmp_path / "m", family), tiny_config(family), "F16")
    print(f"{family}: logits differ by {error:.1e}")
    assert error < 0.02


@pytest.mark.real_model
def test_f16_logits_of_smollm2_agree_with_transformers():
    pytest.importorskip("torch")
    from transformers import AutoModelForCausalLM, AutoTokenizer

    prompt = (
        "<|im_start|>user\nZoë buys 3 cafés for €1,024.50 each. Is that over 3,000?\n"
        "A) yes\nB) no\nReply with A or B only.<|im_end|>\n<|im_start|>assistant\n"
    )
    tokens = AutoTokenizer.from_pretrained(real_model_folder()).encode(prompt)
    original = AutoModelForCausalLM.from_pretrained(real_model_folder(), dtype="float32")
    expected = logits_of(original, tokens)
    with load(real_model_gguf()) as model:
        assert model.tokenize(prompt, add_special=True) == tokens
        logits = model.logits(tokens)
    error = np.abs(logits - expected).max()
    shift = max(
        np.abs(softmax(a) - softmax(b)).max() for a, b in zip(logits, expected, strict=True)
    )
    print(f"{len(tokens)} tokens: logits differ by {error:.1e}, probabilities by {shift:.1e}")
    assert error < 0.1
    assert shift < 0.005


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
    monkeypatch.setattr("lvwb_tui.models.convert.gguf_output._CHUNK_VALUES", 1001)
    assert largest_error(folder, tiny_config(), "F32") < 2e-4
    assert largest_error(folder, tiny_config(), "BF16") < 0.2


def converted_logits(folder):
    with load(convert_safetensors(folder, "F32", no_progress)) as model:
        return model.logits(TOKENS)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("rename", RENAMINGS.values(), ids=RENAMINGS)
def test_tensors_renamed_by_training_give_the_same_logits(tmp_path, rename, tied):
    folder = write_tiny_checkpoint(tmp_path / "model", tie_word_embeddings=tied)
    clean = converted_logits(folder)
    rename_tensors(folder, rename, shards=2)
    assert np.array_equal(converted_logits(folder), clean)


@pytest.mark.parametrize("case", ["llama llama3", "qwen2", "qwen3"])
def test_a_config_that_names_only_its_class_gives_the_same_logits(tmp_path, case):
    family, changes = CASES[case]
    folder = write_tiny_checkpoint(tmp_path / "model", family, **changes)
    clean = converted_logits(folder)
    remove_from_json(folder / "config.json", "model_type")
    assert np.array_equal(converted_logits(folder), clean)
