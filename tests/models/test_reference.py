import json
import subprocess
import sys

import pytest

from lvwb_tui import paths
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.presets import find_preset, model_presets
from lvwb_tui.models.reference import Target, resolve
from lvwb_tui.models.selection import quant_in_name, select

LINK = "https://huggingface.co/org/name"


@pytest.mark.parametrize(
    ("reference", "revision", "subfolder", "file"),
    [
        ("org/name", "", "", ""),
        (" 'org/name'\n", "", "", ""),
        ("org/name@v1:q/m.gguf", "v1", "", "q/m.gguf"),
        ("org/name@refs/pr/3", "refs/pr/3", "", ""),
        ("hf://org/name:m.gguf", "", "", "m.gguf"),
        ("hf://models/org/name@v1", "v1", "", ""),
        ("hf.co/org/name/", "", "", ""),
        (f"{LINK}/resolve/v1/q/my%20m.gguf?download=true", "v1", "", "q/my m.gguf"),
        (f"{LINK}/blob/refs%2Fpr%2F3/m.gguf", "refs/pr/3", "", "m.gguf"),
        (f"{LINK}/tree/refs/pr/3/ep3", "refs/pr/3", "ep3", ""),
        (f"{LINK}/tree/main/v0.1", "main", "v0.1", ""),
        (f"{LINK}/blob/main/ep3/model.safetensors", "main", "ep3", ""),
    ],
)
def test_hub_references(reference, revision, subfolder, file):
    target = resolve(ModelChoice(reference=reference))
    assert (target.repo, target.revision) == ("org/name", revision)
    assert (target.subfolder, target.file) == (subfolder, file)


def test_flags_override_the_reference():
    target = resolve(ModelChoice(reference="org/name@a:a.gguf", revision="b", file="b.gguf"))
    assert (target.revision, target.file) == ("b", "b.gguf")
    assert resolve(ModelChoice(reference="minimind-mermaid-run2")).subfolder == "ep3"
    other = ModelChoice(reference="minimind-mermaid-run2", subfolder="./ep1/")
    assert resolve(other).subfolder == "ep1"


def test_a_preset_comes_before_a_path_and_a_path_before_a_repo(tmp_path):
    for name in ("qwen3-0.6b", "org/name", "user/models"):
        (tmp_path / name).mkdir(parents=True)
    assert resolve(ModelChoice(reference="Qwen3-0.6B")).input == "unsloth/Qwen3-0.6B-GGUF"
    assert resolve(ModelChoice(reference="org/name")).path == tmp_path / "org/name"
    assert resolve(ModelChoice(reference="~/models")).path == tmp_path / "user/models"


@pytest.mark.parametrize(
    ("reference", "flags", "message"),
    [
        (" ", {}, "No model was named"),
        ("qwen3-06b", {}, "Did you mean qwen3-0.6b"),
        (
            "models/tinny.gguf",
            {},
            "no file or folder at models/tinny.gguf. Did you mean tiny.gguf?",
        ),
        ("./modles", {}, "Did you mean models?"),
        ("~nobody-by-this-name/x/y", {}, "no file or folder"),
        ("x" * 5000, {}, "is not a preset"),
        ("http://127.0.0.1:8080/v1", {}, "address of a server"),
        ("https://huggingface.co/datasets/org/name", {}, "not a link to a model"),
        ("spot-snake-minimind-jev", {}, "readout is not documented"),
        ("Lucasgitguy-co/spot-snake-minimind-jev-v0.1", {}, "readout is not documented"),
        ("org/name", {"format": "onnx"}, "not a model format"),
        ("org/name", {"revision": "../x"}, "not a revision"),
        ("models/tiny.gguf", {"revision": "v1"}, "has no revisions"),
        ("models/tiny.gguf", {"file": "other.gguf"}, "is a file"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_mistakes_are_refused_without_the_network(
    tmp_path, hub, write_files, refusal, reference, flags, message
):
    write_files(tmp_path, {"models/tiny.gguf": b""})
    assert message in refusal(reference, **flags)
    assert hub.requests == []


@pytest.mark.parametrize(
    ("path", "quant"),
    [
        ("m-bf16.gguf", "BF16"),
        ("m.fp16.gguf", "F16"),
        ("m_q4_k_m.gguf", "Q4_K_M"),
        ("m-UD-Q4_K_XL.gguf", "Q4_K_XL"),
        ("m-IQ3_XXS.gguf", "IQ3_XXS"),
        ("m-Q4_0_4_8.gguf", "Q4_0_4_8"),
        ("m-f16-Q6_K.gguf", "Q6_K"),
        ("m-MXFP4_MOE.gguf", "MXFP4"),
        ("Q8_0/m-00001-of-00002.gguf", "Q8_0"),
        ("seq2seq-Qwen3.gguf", ""),
    ],
)
def test_quant_names(path, quant):
    assert quant_in_name(path) == quant


@pytest.mark.parametrize(
    ("files", "quant", "chosen"),
    [
        (["m-F16", "m-Q8_0", "long-Q4_K_M", "m-Q4_K_M"], "", "m-Q4_K_M"),
        (["m-F16", "m-mmproj-Q4_K_M", "m-BF16"], "", "m-BF16"),
        (["imatrix", "m-Q2_K", "m-IQ4_XS"], "", "m-Q2_K"),
        (["m-BF16", "mm-F16"], "F16", "mm-F16"),
        (["m-Q4_0_4_4", "model-Q4_0"], "Q4_0", "model-Q4_0"),
        (["m-Q4_K_M", "m-UD-Q4_K_XL"], "UD-Q4_K_XL", "m-UD-Q4_K_XL"),
    ],
)
def test_choice_among_files(files, quant, chosen):
    sizes = {f"{name}.gguf": size for size, name in enumerate(files)}
    assert select(sizes, Target(input="x", quant=quant)).file == f"{chosen}.gguf"


def test_presets_cover_the_published_runs():
    published = json.loads(paths.bundled("results/published.json").read_bytes())
    by_repo = {preset.repo: preset for preset in model_presets()}
    for run in published["runs"]:
        preset, model = by_repo.pop(run["model"]["repo"]), run["model"]
        assert (preset.weights, preset.mode) == (model["quant"], run["mode"])
        assert preset.size_bytes == model.get("size_bytes", 0)
    others = ("smollm2-135m", "smollm2-360m", "smolvlm-256m")
    assert list(by_repo.values()) == [find_preset(f"{name}-instruct") for name in others]


def test_importing_the_model_layer_loads_no_slow_library():
    code = (
        "import sys, lvwb_tui.models.prepare, lvwb_tui.models.discovery, lvwb_tui.hub;"
        "print({'numpy', 'gguf', 'llama_cpp', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
