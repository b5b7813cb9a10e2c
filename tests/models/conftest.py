import json
import struct

import gguf
import numpy as np
import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.prepare import prepare_model
from tests.support.tiny_gguf import write_tiny_gguf


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, monkeypatch):
    """Hide the user's models from every test here."""
    if request.node.get_closest_marker("real_model"):
        return
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "ollama"))
    monkeypatch.setenv("LLAMA_CACHE", str(tmp_path / "llama.cpp"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def gguf_bytes(tmp_path_factory):
    """Make the bytes of a tiny model that states the given file type."""
    folder = tmp_path_factory.mktemp("ggufs")

    def make(quant="Q4_K_M", seed=0):
        path = folder / f"{quant}-{seed}.gguf"
        if not path.exists():
            stated = {"general.file_type": int(gguf.LlamaFileType[f"MOSTLY_{quant}"])}
            write_tiny_gguf(path, seed=seed, dtype="F16", metadata=stated)
        return path.read_bytes()

    return make


@pytest.fixture
def write_split():
    """Write a model of three 32 x 32 matrices in three parts, and return their paths."""

    def write(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        writer = gguf.GGUFWriter(path, "llama", split_max_tensors=1)
        writer.add_token_list(["a", "b"])
        for index in range(3):
            writer.add_tensor(f"blk.{index}.weight", np.full((32, 32), index + 1, np.float32))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return sorted(path.parent.glob(f"{path.stem}-0000?-of-00003.gguf"))

    return write


@pytest.fixture
def checkpoint_files():
    """Return the files of a safetensors model, sound enough to be chosen and described."""
    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "vocab_size": 256,
        "max_position_embeddings": 512,
        "rms_norm_eps": 1e-5,
    }
    header = json.dumps({"w": {"dtype": "F32", "shape": [4, 8], "data_offsets": [0, 128]}}).encode()
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": b"{}",
        "tokenizer_config.json": b'{"chat_template": "{% if enable_thinking %}{% endif %}"}',
        "model.safetensors": struct.pack("<Q", len(header)) + header + b"\1" * 128,
    }


@pytest.fixture
def write_files():
    def write(folder, files):
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder

    return write


@pytest.fixture
def prepare():
    return lambda reference, **flags: prepare_model(ModelChoice(reference=str(reference), **flags))


@pytest.fixture
def refusal(prepare):
    """Return the message with which a choice is refused."""

    def refuse(reference, **flags):
        with pytest.raises(LvwbError) as caught:
            prepare(reference, **flags)
        assert caught.value.cause.endswith(".")
        assert caught.value.next_step.endswith((".", "?"))
        return str(caught.value)

    return refuse
