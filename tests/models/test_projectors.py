import json

import pytest

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.discovery import discover_models, inspect_local
from lvwb_tui.models.prepare import prepare_model
from lvwb_tui.models.projector_names import pick_projector
from tests.support.tiny_gguf import write_tiny_gguf
from tests.support.tiny_vision import write_tiny_projector, write_tiny_vision

DOUBT = None


def prepare(reference, **flags):
    return prepare_model(ModelChoice(reference=str(reference), **flags), with_projector=True)


@pytest.fixture
def pair(tmp_path):
    return write_tiny_vision(tmp_path / "models", dtype="F16")


@pytest.mark.parametrize(
    ("models", "projectors", "on_disk", "in_repo"),
    [
        ("a-Q4_K_M a-Q8_0", "mmproj-Q8_0 mmproj-F16 mmproj-BF16", "mmproj-F16", "mmproj-F16"),
        ("A_1-UD-Q4_K_XL b", "a-1.mmproj-f16 mmproj-b", "a-1.mmproj-f16", "a-1.mmproj-f16"),
        ("a-F16-00001-of-00002", "mmproj-a mmproj-F16", "mmproj-a", "mmproj-a"),
        ("ggml-model-Q4_0", "mmproj-model-f16", "mmproj-model-f16", "mmproj-model-f16"),
        ("a-tuned", "mmproj-a", "mmproj-a", "mmproj-a"),
        ("a-tuned a", "mmproj-a", "", ""),
        ("a b", "mmproj-b", "", ""),
        ("a", "mmproj-b", DOUBT, "mmproj-b"),
        ("a b", "mmproj-F16", DOUBT, DOUBT),
        ("model b", "mmproj-F16", DOUBT, DOUBT),
        ("a", "mmproj-b mmproj-c", DOUBT, DOUBT),
    ],
)
def test_a_projector_is_taken_only_when_the_names_leave_no_doubt(
    models, projectors, on_disk, in_repo
):
    models, projectors = ([f"{n}.gguf" for n in names.split()] for names in (models, projectors))
    for one_publisher, expected in ((False, on_disk), (True, in_repo)):
        if expected is DOUBT:
            with pytest.raises(LvwbError, match=f"--mmproj.*{projectors[0]}"):
                pick_projector(models[0], models, projectors, one_publisher=one_publisher)
        else:
            picked = pick_projector(models[0], models, projectors, one_publisher=one_publisher)
            assert picked.removesuffix(".gguf") == expected


def test_the_projector_beside_a_model_is_found_and_never_listed(pair):
    model, projector = pair
    write_tiny_gguf(model.with_name("text.gguf"))
    assert prepare(model).projector.path == projector
    assert prepare_model(ModelChoice(reference=str(model))).projector is None
    listed = {found.name: found.sees for found in discover_models([model.parent])}
    assert listed == {"text": False, "tiny-idefics3": True}


def test_a_quantised_copy_keeps_the_projector_of_its_original(pair):
    ready = prepare(pair[0], quant="Q8_0")
    assert ready.path != pair[0]
    assert ready.projector.path == pair[1]


def test_widths_settle_what_names_cannot(pair):
    model, projector = pair
    projector = projector.rename(projector.with_name("mmproj-F32.gguf"))
    write_tiny_projector(projector.with_name("mmproj-F16.gguf"), width=128)
    write_tiny_gguf(model.with_name("wide.gguf"), metadata={"llama.embedding_length": 128})
    assert prepare(model).projector.path == projector
    write_tiny_gguf(model.with_name("other.gguf"))
    ready = prepare(model)
    assert ready.projector is None
    assert "--mmproj" in ready.projector_problem
    assert prepare(model, mmproj="mmproj-F32.gguf").projector.path == projector


def test_an_old_projector_does_not_state_the_width_of_its_model(pair):
    write_tiny_projector(pair[1], width=768, metadata={"general.type": "clip-vision"})
    assert prepare(pair[0]).projector.path == pair[1]


def test_a_bad_projector_stops_a_run_only_if_it_was_named(pair, tmp_path, refusal):
    model, projector = pair
    wide = write_tiny_projector(tmp_path / "wide.gguf", width=128)
    assert "width 128, and this model's width is 64" in refusal(model, mmproj=str(wide))
    assert "is not a projector" in refusal(model, mmproj=str(model))
    assert "no projector file at absent.gguf" in refusal(model, mmproj="absent.gguf")
    projector.write_bytes(projector.read_bytes()[:-999])
    assert "cut off" in refusal(model, mmproj=str(projector))
    assert "cut off" in prepare(model).projector_problem


def test_a_repos_projector_is_downloaded_only_for_pictures(pair, hub, monkeypatch):
    model, projector = (path.read_bytes() for path in pair)
    files = {"F16/m-F16.gguf": model, "mmproj-F16.gguf": projector, "mmproj-F32.gguf": b"unused"}
    hub.add_repo("org/m", files)
    choice = ModelChoice(reference="org/m")
    snapshot = prepare_model(choice).path.parents[1]
    assert not list(snapshot.glob("mmproj*"))
    assert not inspect_local(choice).sees
    found = prepare("org/m").projector
    assert list(snapshot.glob("mmproj*")) == [found.path] == [snapshot / "mmproj-F16.gguf"]
    assert inspect_local(choice).sees
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert prepare("org/m").projector == found


def test_a_projector_is_named_in_this_repo_or_another(pair, hub, refusal, monkeypatch):
    model, projector = (path.read_bytes() for path in pair)
    hub.add_repo("org/m", {"m.gguf": model, "eyes/v.gguf": projector, "mmproj.gguf": b"x"})
    assert prepare("org/m", mmproj="eyes/v.gguf").projector.path.read_bytes() == projector
    assert "Choose one of: mmproj.gguf." in refusal("org/m:m.gguf", mmproj="v2.gguf")
    hub.add_repo("org/other", {"p.gguf": projector})
    found = prepare(pair[0], mmproj="org/other:p.gguf").projector
    assert (found.name, found.path.read_bytes()) == ("p.gguf", projector)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert prepare(pair[0], mmproj="org/other:p.gguf").projector == found


def test_ollamas_manifest_names_the_projector(pair, tmp_path, write_files):
    def manifest(**digests):
        layers = [
            {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{digest}"}
            for kind, digest in digests.items()
        ]
        return json.dumps({"layers": layers}).encode()

    library = "manifests/registry.ollama.ai/library"
    files = {"blobs/sha256-a": pair[0].read_bytes(), "blobs/sha256-b": pair[1].read_bytes()}
    files[f"{library}/eyes/latest"] = manifest(model="a", projector="b")
    store = write_files(tmp_path / "ollama", files)
    [found] = discover_models()
    assert (found.name, found.sees) == ("eyes:latest", True)
    assert prepare(found.choice.reference).projector.path == store / "blobs/sha256-b"
    write_files(store, {f"{library}/eyes/v2": manifest(model="a", projector="c")})
    assert "projectors differ" in prepare(found.choice.reference).projector_problem
