import numpy as np
import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.convert import cached_conversions, check_convertible, convert_safetensors
from lvwb_tui.models.gguf_header import read_header
from lvwb_tui.progress import no_progress
from tests.support.tiny_safetensors import (
    edit_json,
    random_weights,
    tiny_config,
    write_tiny_checkpoint,
    write_weights,
)

pytestmark = pytest.mark.usefixtures("in_process")

UP = "model.layers.1.mlp.up_proj.weight"
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
YARN = {"rope_type": "yarn", "factor": 4}


def refusal(folder):
    with pytest.raises(LvwbError) as caught:
        convert_safetensors(folder, "", no_progress)
    assert cached_conversions() == []
    return str(caught.value)


@pytest.mark.parametrize(
    ("family", "changes", "reason"),
    [
        ("gemma3", {}, "'gemma3' model"),
        ("qwen3_moe", {}, "'qwen3_moe' model"),
        ("llama", {"model_type": None, "architectures": None}, "Copy model_type from"),
        ("gemma3", {"model_type": None}, "'Gemma3ForCausalLM' model"),
        ("llama", {"model_type": None, "architectures": ["LlamaForX"]}, "not a plain causal"),
        ("llama", {"architectures": ["LlamaForSequenceClassification"]}, "not a plain causal"),
        ("llama", {"quantization_config": {"bits": 4}}, "already quantised"),
        ("llama", {"auto_map": {"AutoModelForCausalLM": "own.Model"}}, "own modelling code"),
        ("llama", {"hidden_act": "gelu"}, "'gelu'"),
        ("llama", {"hidden_size": None}, "does not give hidden_size"),
        ("llama", {"hidden_size": "64"}, "not a positive number"),
        ("llama", {"num_attention_heads": 0}, "not a positive number"),
        ("llama", {"num_hidden_layers": 1.5}, "not a count"),
        ("llama", {"rms_norm_eps": float("nan")}, "not a positive number"),
        ("llama", {"num_key_value_heads": 3}, "do not fit"),
        ("llama", {"partial_rotary_factor": 0.5}, "only part of each"),
        ("llama", {"rope_interleaved": True}, "interleaved"),
        ("llama", {"rope_scaling": "yarn"}, "not an object"),
        ("llama", {"rope_scaling": {"factor": 2}}, "no type of scaling"),
        ("llama", {"rope_scaling": {"type": "dynamic", "factor": 2}}, "no 'dynamic' rope"),
        ("llama", {"rope_parameters": {"rope_type": "longrope"}}, "no 'longrope' rope"),
        ("llama", {"rope_parameters": {"full_attention": {}}}, "layer to layer"),
        ("llama", {"rope_scaling": YARN | {"beta_fast": 16}}, "beta_fast"),
        ("llama", {"rope_scaling": YARN | {"truncate": False}}, "truncate"),
        ("llama", {"rope_scaling": YARN | {"mscale": 1, "mscale_all_dim": 1}}, "mscale"),
        ("qwen2", {"rope_scaling": {"rope_type": "llama3"}}, "no 'llama3' rope"),
        ("qwen2", {"head_dim": 32}, "add up to its hidden size"),
        ("qwen2", {"use_sliding_window": True, "max_window_layers": 1}, "sliding-window"),
        ("qwen3", {"layer_types": ["full_attention", "sliding_attention"]}, "sliding-window"),
        ("qwen3", {"attention_bias": True}, "output bias"),
    ],
)
def test_a_config_that_llama_cpp_cannot_follow(family, changes, reason):
    with pytest.raises(LvwbError, match=reason):
        check_convertible(tiny_config(family, **changes))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({UP: None}, f"lacks {UP}"),
        ({f"_orig_mod.{UP}": np.ones((96, 64))}, f"stored as both {UP} and _orig_mod.{UP}"),
        ({"lm_head.weight": None}, "lacks lm_head.weight"),
        ({"v_head.weight": np.ones((1, 64))}, "no place for the tensor v_head.weight"),
        ({UP.replace("weight", "bias"): np.ones(96)}, "no place for the tensor"),
        ({UP.replace("weight", "lora_A.weight"): np.ones((2, 64))}, "adapter"),
        ({UP: np.ones((64, 96))}, "has shape (64, 96), but config.json implies (96, 64)"),
        ({UP: np.full((96, 64), np.nan)}, f"{UP} holds NaN"),
        ({"model.norm.weight": np.full(64, -np.inf)}, "NaN or infinite"),
        ({UP: np.full((96, 64), -65536.0)}, "overflows F16. Use --quant BF16."),
    ],
)
def test_wrong_tensors(folder, changes, reason):
    weights = random_weights(tiny_config()) | changes
    write_weights(folder, {name: values for name, values in weights.items() if values is not None})
    assert reason in refusal(folder)


@pytest.mark.parametrize("quant", ["BF16", "Q8_0"])
def test_weights_too_large_for_f16_still_convert_to_other_types(folder, quant):
    write_weights(folder, random_weights(tiny_config()) | {UP: np.full((96, 64), 65536.0)})
    assert read_header(convert_safetensors(folder, quant, no_progress)).quant == quant


def test_integer_weights(tmp_path):
    assert "stored as I8" in refusal(write_tiny_checkpoint(tmp_path / "int", dtype="I8"))


def test_a_tied_head_that_differs_from_the_embedding(folder):
    edit_json(folder / "config.json", tie_word_embeddings=True)
    assert "the two differ" in refusal(folder)


@pytest.mark.parametrize(
    ("name", "damage", "reason"),
    [
        ("model.safetensors", lambda data: data[:-1], "is truncated"),
        ("model.safetensors", lambda data: data[:100], "is truncated"),
        ("model.safetensors", lambda data: b"", "is truncated"),
        ("model.safetensors", lambda data: LFS, "Git LFS pointer"),
        ("model.safetensors", lambda data: b"<!doctype html><html>", "not a safetensors file"),
        ("model.safetensors", lambda data: bytes(len(data)), "not a safetensors file"),
        ("model.safetensors", lambda data: data.replace(b"shape", b"sh\xffpe"), "damaged header"),
        ("model.safetensors", lambda data: data.replace(b"[96,", b"[95,", 1), "offsets"),
        ("model.safetensors", lambda data: data[:-60_000] + bytes(60_000), "zeros"),
        ("tokenizer.json", lambda data: LFS, "Git LFS pointer"),
        ("tokenizer.json", lambda data: data[:500], "not valid JSON"),
        ("config.json", lambda data: b"[]", "JSON object"),
        ("config.json", lambda data: b"\xe9" + data, "not UTF-8"),
        ("tokenizer_config.json", lambda data: b'{"eos_token": 7}', "malformed"),
    ],
)
def test_damaged_files(folder, name, damage, reason):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    message = refusal(folder)
    assert name in message
    assert reason in message


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("config.json", "no config.json"),
        ("tokenizer.json", "no tokenizer.json"),
        ("model.safetensors", "no .safetensors weights"),
    ],
)
def test_missing_files(folder, name, reason):
    (folder / name).unlink()
    assert reason in refusal(folder)


def test_a_missing_folder(tmp_path):
    assert "cannot be read" in refusal(tmp_path / "absent")


def test_a_missing_shard_is_named(tmp_path):
    folder = write_tiny_checkpoint(tmp_path / "sharded", shards=3)
    (folder / "model-00002-of-00003.safetensors").unlink()
    assert "model-00002-of-00003.safetensors is missing" in refusal(folder)


def test_two_copies_of_the_weights(folder):
    first = (folder / "model.safetensors").rename(folder / "a.safetensors")
    (folder / "b.safetensors").write_bytes(first.read_bytes())
    assert "in both a.safetensors and b.safetensors" in refusal(folder)


def test_an_adapter_folder(tmp_path):
    (tmp_path / "adapter_config.json").write_text("{}", encoding="utf-8")
    assert "Merge it into its base model" in refusal(tmp_path)
