import json
import os
from types import SimpleNamespace

import psutil

from lvwb_tui.extras import how_to_install
from lvwb_tui.hub import Repo, download, list_repo, remember_commit
from lvwb_tui.models import discovery
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.discovery import (
    describe_preset,
    discover_models,
    fits_in_memory,
    inspect_local,
)
from lvwb_tui.models.prepare import prepare_model
from lvwb_tui.models.presets import find_preset
from lvwb_tui.progress import no_progress
from tests.support.tiny_gguf import write_tiny_gguf


def by_name(*folders):
    found = list(discover_models(folders))
    assert len({model.name for model in found}) == len(found)
    return {model.name: model for model in found}


def cache(hub, repo, files):
    hub.add_repo(repo, files)
    listing = list_repo(Repo(repo))
    download(listing, list(files), no_progress)
    remember_commit(listing)


def manifest(**layers):
    kinds = [
        {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{digest}"}
        for kind, digest in layers.items()
    ]
    return json.dumps({"layers": kinds}).encode()


def test_every_store_is_searched_and_what_is_found_can_be_run(
    tmp_path, hub, gguf_bytes, write_files
):
    cache(hub, "org/cached", {"m-Q4_K_M.gguf": gguf_bytes()})
    moved = json.dumps({"downloadsFolder": str(tmp_path / "disk2")}).encode()
    files = {
        "user/.lmstudio/models/org/repo/studio.gguf": gguf_bytes(),
        "user/.lmstudio/settings.json": moved,
        "disk2/org/repo/moved.gguf": gguf_bytes(),
        "llama.cpp/fetched.gguf": gguf_bytes(),
        "ollama/blobs/sha256-ab": gguf_bytes(),
        "ollama/manifests/registry.ollama.ai/library/tiny/135m": manifest(model="ab", params="cd"),
        "ollama/manifests/registry.ollama.ai/library/a-lora/1": manifest(model="ab", adapter="ef"),
        "ollama/manifests/registry.ollama.ai/library/gone/1": manifest(model="00"),
        "ollama/manifests/registry.ollama.ai/library/torn/1": b"{",
        "mine/a/b/own.gguf": gguf_bytes(),
    }
    write_files(tmp_path, files)
    hub.requests.clear()
    found = by_name(tmp_path / "mine", tmp_path / "llama.cpp", tmp_path / "absent")
    assert hub.requests == []
    assert {name: model.source for name, model in found.items()} == {
        "cached": "Hub cache",
        "studio": "LM Studio",
        "moved": "LM Studio",
        "fetched": "llama.cpp",
        "tiny:135m": "Ollama",
        "own": "Folder",
    }
    for name, model in found.items():
        ready = prepare_model(model.choice)
        assert ready.label == f"{name} · GGUF {model.quant}"
        assert (ready.size_bytes, ready.params) == (model.size_bytes, model.params)


def test_only_language_models_are_offered(tmp_path, write_split, write_files, gguf_bytes):
    folder = tmp_path / "m"
    parts = write_split(folder / "split.gguf")
    write_split(folder / "headless.gguf")[0].unlink()
    write_files(folder, {"cut.gguf": gguf_bytes()[:-99], "m-mmproj-f16.gguf": gguf_bytes()})
    write_tiny_gguf(folder / "thinker.gguf", chat_template="{% if enable_thinking %}{% endif %}")
    write_tiny_gguf(folder / "d1.gguf", metadata={"llama.attention.causal": False})
    for name, metadata in {
        "vision": {"general.architecture": "clip"},
        "lora": {"general.type": "adapter"},
        "encoder": {"general.architecture": "nomic-bert"},
        "embedder": {"llama.pooling_type": 3},
    }.items():
        write_tiny_gguf(folder / f"{name}.gguf", metadata=metadata)
    found = by_name(folder)
    assert set(found) == {"split", "headless", "cut", "thinker", "d1"}
    assert found["split"].size_bytes == sum(part.stat().st_size for part in parts)
    assert "00001-of-00003.gguf is missing" in found["headless"].problem
    assert "cut off" in found["cut"].problem
    assert [found[name].thinking for name in ("thinker", "d1", "cut")] == [True, False, None]


def test_only_safetensors_that_write_text_are_offered(tmp_path, hub, checkpoint_files, write_files):
    cache(hub, "org/chat", checkpoint_files)
    cache(hub, "org/image", checkpoint_files | {"config.json": '{"model_type": "vit"}'})
    cache(hub, "org/embedder", checkpoint_files | {"modules.json": "[]"})
    cache(hub, "org/unfetched", {"config.json": checkpoint_files["config.json"]})
    cut = {"model.safetensors": checkpoint_files["model.safetensors"][:-1]}
    found = by_name(write_files(tmp_path / "cut", checkpoint_files | cut))
    assert set(found) == {"chat", "cut"}
    chat = found["chat"]
    assert (chat.quant, chat.params, chat.thinking, chat.problem) == ("safetensors", 32, True, "")
    assert "cut off" in found["cut"].problem


def test_what_needs_transformers_is_offered_and_says_when_that_is_missing(
    tmp_path, hub, checkpoint_files, write_files, monkeypatch
):
    def model(**config):
        return checkpoint_files | {"config.json": json.dumps(config).encode()}

    def adapter(base, kind="LORA"):
        config = json.dumps({"peft_type": kind, "base_model_name_or_path": base}).encode()
        return {"adapter_config.json": config, "adapter_model.safetensors": b"1234"}

    monkeypatch.setattr("lvwb_tui.models.unconverted.find_spec", lambda name: True)
    cache(hub, "org/gpt", model(model_type="gpt2", architectures=["GPT2LMHeadModel"]))
    cache(hub, "org/bert", model(model_type="bert", architectures=["BertForMaskedLM"]))
    t5 = {"architectures": ["T5ForConditionalGeneration"], "is_encoder_decoder": True}
    cache(hub, "org/t5", model(model_type="t5", **t5))
    cache(hub, "org/tuned", adapter("org/gpt"))
    cache(hub, "org/prefix", adapter("org/gpt", "PREFIX_TUNING"))
    runs = write_files(tmp_path / "runs" / "a" / "checkpoint-5", adapter("/gone/base")).parent
    found = by_name(runs)
    assert {name: (m.quant, m.params) for name, m in found.items() if not m.problem} == {
        "gpt": ("transformers", 32),
        "tuned": ("adapter", 32),
    }
    assert found["tuned"].size_bytes == found["gpt"].size_bytes + 4
    assert "--base" in found["a/checkpoint-5"].problem
    assert len(found) == 3
    monkeypatch.setattr("lvwb_tui.models.unconverted.find_spec", lambda name: None)
    assert [how_to_install("hf") in model.problem for model in by_name().values()] == [True, True]


def test_older_weights_in_the_hub_cache_are_pinned_to_their_commit(hub, gguf_bytes):
    same = {"m-Q8_0.gguf": gguf_bytes("Q8_0")}
    cache(hub, "org/m", same | {"m-Q4_K_M.gguf": gguf_bytes()})
    old = hub.repos["model", "org/m"].refs["main"]
    cache(hub, "org/m", same | {"m-Q4_K_M.gguf": gguf_bytes(seed=1)})
    found = [(model.quant, model.choice.revision) for model in discover_models()]
    assert found == [("Q4_K_M", ""), ("Q8_0", ""), ("Q4_K_M", old)]


def test_the_walk_survives_loops_and_locked_folders_and_is_bounded(
    tmp_path, gguf_bytes, write_files, monkeypatch
):
    names = ["top", "locked/hidden", "z/near", "z/" * (discovery.DEEPEST + 1) + "deep"]
    root = write_files(tmp_path / "m", {f"{name}.gguf": gguf_bytes() for name in names})
    (root / "z" / "loop").symlink_to(root)
    (root / "self.gguf").symlink_to(root / "self.gguf")
    scandir = os.scandir

    def guarded(path):
        if str(path).endswith("locked"):
            raise PermissionError
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    assert set(by_name(root)) == {"top", "near"}
    monkeypatch.setattr(discovery, "MOST_FOLDERS", 1)
    assert set(by_name(root)) == {"top"}


def test_a_preset_is_downloaded_only_when_its_own_quant_is(hub, gguf_bytes, prepare):
    preset = find_preset("qwen3-0.6b")
    hub.add_repo(preset.repo, {"q-Q4_K_M.gguf": gguf_bytes(), "q-Q8_0.gguf": gguf_bytes("Q8_0")})
    prepare(preset.name, quant="Q8_0")
    before = describe_preset(preset)
    assert (before.downloaded, before.size_bytes, before.thinking) == (False, 396_705_472, None)
    prepare(preset.name)
    after = describe_preset(preset)
    assert (after.downloaded, after.size_bytes, after.thinking) == (True, len(gguf_bytes()), False)
    assert "readout" in describe_preset(find_preset("spot-snake-minimind-jev")).problem


def test_inspecting_a_pasted_reference(tmp_path, hub, gguf_bytes, write_files):
    path = str(write_files(tmp_path / "m", {"m.gguf": gguf_bytes()}) / "m.gguf")
    assert inspect_local(ModelChoice(reference=path)).quant == "Q4_K_M"
    assert "cannot be run as" in inspect_local(ModelChoice(reference=path, quant="Q8_0")).problem
    assert "--subfolder: m." in inspect_local(ModelChoice(reference=str(tmp_path))).problem
    assert [inspect_local(ModelChoice(reference=text)) for text in ("org/m", "or", "")] == [
        None
    ] * 3
    assert hub.requests == []


def test_fitting_leaves_room_to_work(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2 * 10**9))
    assert [fits_in_memory(size) for size in (10**9, 19 * 10**8)] == [True, False]
