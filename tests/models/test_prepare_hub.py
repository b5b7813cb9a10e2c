import json

import pytest

from lvwb_tui.models import convert
from lvwb_tui.models.gguf_header import check_gguf
from tests.support.fake_hub import closed_endpoint
from tests.support.tiny_gguf import write_tiny_gguf
from tests.support.tiny_safetensors import write_tiny_checkpoint


@pytest.fixture
def commit(hub, gguf_bytes):
    files = {f"tiny-{quant}.gguf": gguf_bytes(quant) for quant in ("BF16", "Q4_K_M", "Q8_0")}
    return hub.add_repo("org/Tiny-GGUF", files | {"mmproj-F16.gguf": b"x", "README.md": "Hi"})


@pytest.fixture
def converted(tmp_path, monkeypatch):
    """Stand in for the converter, and record the files and quant that it was given."""
    calls = []

    def record(folder, quant, progress):
        calls.append((sorted(path.name for path in folder.iterdir()), quant))
        return write_tiny_gguf(tmp_path / "converted.gguf")

    monkeypatch.setattr(convert, "convert_safetensors", record)
    return calls


def fetched(hub):
    return [path for path, _ in hub.downloaded]


def test_only_the_default_quant_is_fetched_once_and_quietly(hub, commit, prepare, capfd):
    hub.page_size = 2
    model = prepare("org/Tiny-GGUF")
    assert model.label == "Tiny-GGUF · GGUF Q4_K_M"
    assert (model.repo, model.sha, model.file) == ("org/Tiny-GGUF", commit, "tiny-Q4_K_M.gguf")
    assert prepare("org/Tiny-GGUF") == model
    assert fetched(hub) == ["tiny-Q4_K_M.gguf"]
    assert capfd.readouterr() == ("", "")


def test_the_cache_is_shared_with_huggingface_hub(hub, commit, prepare, tmp_path):
    from huggingface_hub import hf_hub_download, scan_cache_dir, try_to_load_from_cache

    cache = tmp_path / "huggingface" / "hub"
    ours = prepare("org/Tiny-GGUF")
    assert try_to_load_from_cache(ours.repo, ours.file, cache) == str(ours.path)
    assert scan_cache_dir(cache).warnings == []
    theirs = hf_hub_download(ours.repo, "tiny-Q8_0.gguf", cache_dir=cache, endpoint=hub.endpoint)
    assert str(prepare("org/Tiny-GGUF", quant="Q8_0").path) == theirs
    assert fetched(hub) == ["tiny-Q4_K_M.gguf", "tiny-Q8_0.gguf"]


def test_all_parts_of_a_split_file_are_fetched(hub, tmp_path, write_split, prepare):
    parts = write_split(tmp_path / "source" / "Q8_0" / "big.gguf")
    hub.add_repo("org/big", tmp_path / "source")
    model = prepare(f"org/big:Q8_0/{parts[2].name}")
    assert (model.file, model.quant) == (f"Q8_0/{parts[0].name}", "Q8_0")
    assert fetched(hub) == [f"Q8_0/{part.name}" for part in parts]


def test_a_moved_branch_gives_the_new_weights(hub, commit, gguf_bytes, prepare, monkeypatch):
    old, kept = prepare("org/Tiny-GGUF"), prepare("org/Tiny-GGUF", quant="Q8_0")
    files = {"tiny-Q4_K_M.gguf": gguf_bytes(seed=1), "tiny-Q8_0.gguf": gguf_bytes("Q8_0")}
    moved = hub.add_repo("org/Tiny-GGUF", files)
    new = prepare("org/Tiny-GGUF")
    assert new.sha == moved
    assert new.file_sha256 != old.file_sha256
    monkeypatch.setenv("HF_ENDPOINT", closed_endpoint())
    assert prepare("org/Tiny-GGUF") == new
    assert prepare("org/Tiny-GGUF", quant="Q8_0").file_sha256 == kept.file_sha256
    assert prepare("org/Tiny-GGUF", revision=commit) == old


@pytest.mark.parametrize(
    ("reference", "flags", "message"),
    [
        ("org/Tiny-GGUF", {"quant": "F16"}, "--quant: BF16, Q4_K_M, Q8_0."),
        ("org/Tiny-GGUF:Q8_0", {}, "use --quant Q8_0"),
        ("org/Tiny-GGUF:tiny-q8_0.gguf", {}, "Did you mean tiny-Q8_0.gguf?"),
        ("org/Tiny-GGUF:tiny-Q8_0.gguf", {"quant": "Q4_0"}, "cannot be run as Q4_0"),
        ("org/Tiny-GGUF:mmproj-F16.gguf", {}, "vision projector"),
        ("org/Tiny-GGUF@v9", {}, "no revision v9"),
        ("org/absent", {}, "no model org/absent that you may see. Check the spelling"),
        ("unsloth/Qwen3-0.6B-GUF", {}, "Did you mean unsloth/Qwen3-0.6B-GGUF?"),
    ],
)
def test_mistakes_download_nothing(hub, commit, refusal, reference, flags, message):
    assert message in refusal(reference, **flags)
    assert hub.downloaded == []


def test_a_gated_repo_needs_the_token(hub, gguf_bytes, prepare, refusal, monkeypatch):
    hub.add_repo("org/gated", {"m.gguf": gguf_bytes()}, gated=True)
    message = refusal("org/gated")
    assert "is gated" in message
    assert "hf_opensNothing" not in message
    monkeypatch.setenv("HF_TOKEN", "hf_secret pasted badly")
    assert "secret" not in refusal("org/gated")
    monkeypatch.setenv("HF_TOKEN", "hf_secret…")
    assert "characters that no token has" in refusal("org/gated")
    monkeypatch.setenv("HF_TOKEN", hub.TOKEN)
    assert prepare("org/gated").label == "gated · GGUF Q4_K_M"


@pytest.mark.parametrize(
    ("outage", "message"),
    [
        ("refusing", "cannot be reached"),
        ("silent", "cannot be reached"),
        ("stale token", "does not accept your token"),
        ("offline", "HF_HUB_OFFLINE is set"),
        (200, "something else answered"),
        (403, "refused org/Tiny-GGUF (HTTP 403)"),
        (429, "limiting your requests"),
        (503, "busy or down"),
    ],
)
def test_without_the_hub_only_cached_models_run(
    hub, commit, prepare, refusal, monkeypatch, outage, message
):
    model = prepare("org/Tiny-GGUF")
    if outage == "refusing":
        monkeypatch.setenv("HF_ENDPOINT", closed_endpoint())
    elif outage == "silent":
        hub.silent = True
        monkeypatch.setattr("lvwb_tui.hub.CACHED_TIMEOUT_SECONDS", 0.1)
        monkeypatch.setattr("lvwb_tui.hub.TIMEOUT_SECONDS", 0.1)
    elif outage == "stale token":
        monkeypatch.setenv("HF_TOKEN", hub.STALE_TOKEN)
    elif outage == "offline":
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    else:
        hub.status = outage
    assert prepare("org/Tiny-GGUF") == model
    assert message in refusal("org/Tiny-GGUF", quant="Q8_0")


def test_safetensors_fetch_only_what_conversion_reads(hub, checkpoint_files, converted, prepare):
    extras = dict.fromkeys(["consolidated.safetensors", "pytorch_model.bin", "x/m.onnx"], b"x")
    files = {f"ep3/{name}": content for name, content in (checkpoint_files | extras).items()}
    hub.add_repo("org/st", files)
    model = prepare("org/st", subfolder="ep3")
    assert (model.label, model.file) == ("st/ep3 · GGUF F16", "ep3/")
    assert model.converted_from == "safetensors"
    assert converted == [(sorted(checkpoint_files), "F16")]
    assert fetched(hub)[-1] == "ep3/model.safetensors"


def test_a_sharded_checkpoint_is_converted_as_its_local_copy_is(hub, tmp_path, prepare):
    folder = write_tiny_checkpoint(tmp_path / "ckpt", shards=2)
    hub.add_repo("org/ckpt", folder)
    model = prepare("org/ckpt", quant="Q8_0")
    assert (model.label, check_gguf(model.path).quant) == ("ckpt · GGUF Q8_0", "Q8_0")
    assert prepare(folder, quant="Q8_0").path == model.path


def test_gguf_wins_unless_the_format_says_otherwise(
    hub, checkpoint_files, gguf_bytes, converted, prepare
):
    hub.add_repo("org/both", checkpoint_files | {"gguf/m-Q4_K_M.gguf": gguf_bytes()})
    assert prepare("org/both").file == "gguf/m-Q4_K_M.gguf"
    assert prepare("org/both", format="safetensors", quant="q8_0").label == "both · GGUF Q8_0"
    assert [quant for _, quant in converted] == ["Q8_0"]


def test_what_cannot_be_converted_is_refused_before_its_weights_come(
    hub, checkpoint_files, refusal
):
    config = json.dumps({"model_type": "bert", "architectures": ["BertModel"]})
    hub.add_repo("org/bert", checkpoint_files | {"config.json": config})
    hub.add_repo("org/st", checkpoint_files)
    assert "bert" in refusal("org/bert").lower()
    assert "Q9" in refusal("org/st", quant="Q9")
    assert fetched(hub) == ["config.json"]


def test_a_half_fetched_checkpoint_is_not_run_offline(
    hub, checkpoint_files, converted, prepare, refusal, monkeypatch, tmp_path
):
    shards = [f"model-0000{n}-of-00002.safetensors" for n in (1, 2)]
    del checkpoint_files["model.safetensors"]
    index = {"model.safetensors.index.json": json.dumps({"weight_map": dict(enumerate(shards))})}
    hub.add_repo("org/st", checkpoint_files | index | {name: name for name in shards})
    model = prepare("org/st")
    monkeypatch.setenv("HF_ENDPOINT", closed_endpoint())
    assert prepare("org/st") == model
    next((tmp_path / "huggingface").rglob(shards[1])).unlink()
    assert "cannot be reached" in refusal("org/st")
