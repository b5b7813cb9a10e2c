import hashlib

import pytest

from lvwb_tui.models.gguf_header import check_gguf
from tests.support.real_model import REAL_MODEL, real_model_folder


def test_a_gguf_file(tmp_path, write_files, gguf_bytes, prepare):
    content = gguf_bytes()
    path = write_files(tmp_path / "mes modèles", {"tiny [b].GGUF": content}) / "tiny [b].GGUF"
    model = prepare(f'"{path}"')
    assert (model.path, model.label, model.file) == (path, "tiny [b] · GGUF Q4_K_M", path.name)
    assert model.file_sha256 == hashlib.sha256(content).hexdigest()
    assert (model.size_bytes, model.params) == (len(content), check_gguf(path).params)
    assert (model.repo, model.converted_from) == ("", "")


def test_a_split_file_from_any_part(tmp_path, write_split, prepare, refusal):
    parts = write_split(tmp_path / "big-Q8_0.gguf")
    model = prepare(parts[1])
    hashes = "".join(hashlib.sha256(part.read_bytes()).hexdigest() for part in parts)
    assert (model.path, model.label) == (parts[0], "big-Q8_0 · GGUF Q8_0")
    assert model.size_bytes == sum(part.stat().st_size for part in parts)
    assert model.file_sha256 == hashlib.sha256(hashes.encode()).hexdigest()
    parts[0].unlink()
    assert f"{parts[0].name} is missing" in refusal(parts[1])


def test_a_folder_is_chosen_from_by_name_or_header(
    tmp_path, write_files, gguf_bytes, prepare, refusal
):
    files = {
        "a-Q8_0.gguf": gguf_bytes("Q8_0"),
        "unnamed.gguf": gguf_bytes("Q4_K_M"),
        "old/b-Q4_0.gguf": gguf_bytes("Q4_0"),
    }
    folder = write_files(tmp_path / "run7", files)
    assert (prepare(folder).file, prepare(folder).label) == ("unnamed.gguf", "run7 · GGUF Q4_K_M")
    assert prepare(folder, quant="q8_0").file == "a-Q8_0.gguf"
    assert prepare(folder, subfolder="old").quant == "Q4_0"
    assert prepare(folder, file="old/b-Q4_0.gguf").quant == "Q4_0"
    assert "--quant: Q4_K_M, Q8_0." in refusal(folder, quant="Q6_K")
    assert "no folder new. Choose one of: old." in refusal(folder, subfolder="new")
    assert "has no safetensors" in refusal(folder, format="safetensors")


def test_an_f16_file_is_quantised_when_asked(tmp_path, write_files, gguf_bytes, prepare, refusal):
    path = write_files(tmp_path / "run", {"m.gguf": gguf_bytes("F16")}) / "m.gguf"
    model = prepare(path, quant="q8_0")
    assert (model.label, model.converted_from) == ("m · GGUF Q8_0", "F16")
    assert check_gguf(model.path).quant == "Q8_0"
    assert model.size_bytes < path.stat().st_size
    assert prepare(path.parent, quant="Q8_0").path == model.path
    assert (prepare(path, quant="fp16").path, prepare(path, quant="fp16").converted_from) == (
        path,
        "",
    )
    assert "Q4_K_M" in refusal(path, quant="Q9")
    assert "is Q8_0, so it cannot be run as Q4_0" in refusal(model.path, quant="Q4_0")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["adapter_config.json", "adapter_model.safetensors"], "an adapter (LoRA"),
        (["adapter_config.json", "adapter_model.bin"], "never opens"),
        (["adapter_config.json", "config.json", "model.safetensors"], "both a whole model and"),
        (["model.safetensors"], "no config.json"),
        (["config.json", "pytorch_model.bin"], "no language model in GGUF or safetensors"),
        (["ep1/model.safetensors", "ep2/m.gguf"], "--subfolder: ep1, ep2."),
        (["m-00001-of-00002.gguf"], "m-00002-of-00002.gguf"),
    ],
)
def test_folders_that_cannot_be_run(tmp_path, write_files, refusal, names, message):
    assert message in refusal(write_files(tmp_path / "m", dict.fromkeys(names, b"{}")))


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("run7/checkpoint-500", "run7/checkpoint-500"),
        ("run7/global_step_9/merged", "run7/global_step_9/merged"),
        ("run7/final_model", "run7/final_model"),
        ("run7/checkpoint-500-math", "checkpoint-500-math"),
    ],
)
def test_a_trainers_folder_is_named_with_its_parent(
    tmp_path, write_files, gguf_bytes, prepare, folder, name
):
    write_files(tmp_path / folder, {"m-Q4_K_M.gguf": gguf_bytes()})
    assert prepare(tmp_path / folder).label == f"{name} · GGUF Q4_K_M"


def test_a_named_safetensors_file_is_never_swapped_for_its_neighbour(
    tmp_path, write_files, checkpoint_files, refusal
):
    folder = write_files(tmp_path / "m", checkpoint_files | {"step9.safetensors": b""})
    assert "lies beside model.safetensors" in refusal(folder / "step9.safetensors")


@pytest.mark.real_model
def test_the_real_model_from_its_preset_and_from_its_folder(prepare):
    folder = real_model_folder()
    model = prepare("smollm2-135m-instruct")
    assert model.label == "SmolLM2-135M-Instruct · GGUF F16"
    assert (model.repo, model.sha, model.params) == (REAL_MODEL, folder.name, 134_515_008)
    local = prepare(folder / "model.safetensors")
    assert (local.path, local.label, local.repo) == (model.path, model.label, "")
