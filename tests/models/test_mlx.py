"""Weights that only MLX can read are named as such, whichever way they are asked for."""

import json

import pytest

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.registry import open_engine
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.discovery import discover_models, inspect_local
from lvwb_tui.progress import no_progress
from tests.support.tiny_safetensors import write_tiny_adapter, write_tiny_checkpoint

FOUR_BITS = {"group_size": 64, "bits": 4, "mode": "affine"}
ADAPTER = {
    "adapter_config.json": json.dumps({"fine_tune_type": "lora", "model": "org/base"}).encode(),
    "adapters.safetensors": b"weights",
    "0000100_adapters.safetensors": b"earlier",
}
FLAGS = [{}, {"quant": "Q8_0"}, {"backend": "hf"}]


@pytest.fixture
def quantised(tmp_path):
    settings = {"quantization": FOUR_BITS, "quantization_config": FOUR_BITS}
    return write_tiny_checkpoint(tmp_path / "models" / "four-bit", **settings)


def refusal(reference, **flags):
    choice = ModelChoice(reference=str(reference), **flags)
    with pytest.raises(LvwbError) as caught:
        open_engine(choice, EngineOptions(), no_progress, lambda line: None)
    return str(caught.value)


@pytest.mark.parametrize("flags", FLAGS)
def test_a_quantised_model_is_refused_before_its_weights_come(hub, quantised, flags):
    hub.add_repo("org/four-bit", quantised)
    for reference in (quantised, "org/four-bit"):
        message = refusal(reference, **flags)
        assert "four-bit is quantised in MLX's format" in message
        assert all(word in message for word in ("mlx_lm.convert", "--dequantize", "mlx_lm.server"))
    assert all(path.endswith("config.json") for path, _ in hub.downloaded)


@pytest.mark.parametrize("flags", [*FLAGS, {"base": "org/base"}])
def test_an_adapter_is_refused_before_anything_is_fetched(hub, tmp_path, write_files, flags):
    folder = write_files(tmp_path / "tuned", ADAPTER)
    hub.add_repo("org/tuned", ADAPTER)
    hub.add_repo("org/bare", {"adapters.safetensors": b"weights"})
    for reference in (folder, folder / "adapters.safetensors", "org/tuned", "org/bare"):
        message = refusal(reference, **flags)
        assert "is an adapter in MLX's format" in message
        assert all(word in message for word in ("mlx_lm.fuse", "--dequantize", "mlx_lm.server"))
    assert hub.downloaded == []


def test_the_picker_shows_the_reason(tmp_path, quantised, write_files):
    (found,) = discover_models([quantised.parent])
    assert "quantised in MLX's format" in found.problem
    adapter = inspect_local(ModelChoice(reference=str(write_files(tmp_path / "tuned", ADAPTER))))
    assert "an adapter in MLX's format" in adapter.problem
    write_tiny_adapter(tmp_path / "peft", base=quantised)
    on_top = inspect_local(ModelChoice(reference=str(tmp_path / "peft")))
    assert "four-bit is quantised in MLX's format" in on_top.problem


def test_a_fused_model_runs_although_its_adapter_lies_beside_it(tmp_path, write_files, prepare):
    folder = write_files(write_tiny_checkpoint(tmp_path / "fused"), {"adapters.safetensors": b"x"})
    assert prepare(folder).label == "fused · GGUF F16"
