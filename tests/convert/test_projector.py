import json
from contextlib import closing

import gguf
import numpy as np
import pytest

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.registry import open_engine
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.convert import cached_conversions, convert_projector, convert_safetensors
from lvwb_tui.models.describe import inspect_local
from lvwb_tui.models.gguf_header import read_header
from lvwb_tui.models.prepare import prepare_model
from lvwb_tui.progress import no_progress
from tests.support.tiny_safetensors import edit_json, write_json, write_tiny_checkpoint
from tests.support.tiny_vision import write_tiny_projector, write_tiny_vision_checkpoint

pytestmark = pytest.mark.usefixtures("in_process")
SETTINGS = "preprocessor_config.json"


@pytest.fixture
def vision(tmp_path):
    return write_tiny_vision_checkpoint(tmp_path / "vision")


def prepare(reference, **flags):
    return prepare_model(ModelChoice(reference=str(reference), **flags), with_projector=True)


def test_the_projector_has_the_tensors_and_settings_that_mtmd_reads(vision, tmp_path):
    colours = {
        "clip.vision.image_mean": [0.4, 0.5, 0.6],
        "clip.vision.image_std": [0.5, 0.25, 0.5],
    }
    known = write_tiny_projector(tmp_path / "known.gguf", longest_edge=64, metadata=colours)
    made = convert_projector(vision, no_progress)
    ours, theirs = ({t.name: t.data for t in gguf.GGUFReader(p).tensors} for p in (made, known))
    assert ours.keys() == theirs.keys()
    for name, values in theirs.items():
        is_half = values.ndim == 2 and "position" not in name
        expected = values.astype(np.float16) if is_half else values
        np.testing.assert_array_equal(ours[name], expected, name, strict=True)
    stated = {"general.file_type": 1, "general.quantization_version": 2}
    assert read_header(made).metadata == read_header(known).metadata | stated


def test_the_language_model_is_that_of_the_same_weights_alone(vision, tmp_path):
    alone = write_tiny_checkpoint(tmp_path / "alone")
    (alone / "tokenizer.json").write_bytes((vision / "tokenizer.json").read_bytes())
    ours, theirs = (convert_safetensors(folder, "", no_progress) for folder in (vision, alone))
    assert ours.read_bytes() == theirs.read_bytes()


def test_quants_share_one_projector_which_is_made_only_for_pictures(vision):
    assert prepare_model(ModelChoice(reference=str(vision))).projector is None
    assert [found.quant for found in cached_conversions()] == ["F16"]
    whole, small = prepare(vision), prepare(vision, quant="Q8_0")
    assert whole.path != small.path
    assert whole.projector == small.projector
    assert sorted(found.quant for found in cached_conversions()) == ["F16", "Q8_0", "projector F16"]
    edit_json(vision / SETTINGS, size={"longest_edge": 96})
    changed = prepare(vision)
    assert changed.path == whole.path
    assert changed.projector.sha256 != whole.projector.sha256


def test_smolvlm_with_nested_picture_settings_gives_the_same_projector(vision):
    before = convert_projector(vision, no_progress).read_bytes()
    classes = ["SmolVLMForConditionalGeneration"]
    edit_json(vision / "config.json", model_type="smolvlm", architectures=classes)
    nested = {"image_processor": json.loads((vision / SETTINGS).read_bytes())}
    write_json(vision / "processor_config.json", nested)
    (vision / SETTINGS).unlink()
    assert convert_projector(vision, no_progress).read_bytes() == before


def test_the_engine_sees_through_the_converted_projector_or_says_why_not(vision):
    def opened():
        choice, options = (
            ModelChoice(reference=str(vision)),
            EngineOptions(needs=("see",), threads=1),
        )
        record, engine = open_engine(choice, options, no_progress, lambda _: None)
        with closing(engine):
            return record.projector_sha256, engine.info.why_not("see")

    assert opened() == (prepare(vision).projector.sha256, "")
    (vision / SETTINGS).unlink()
    sha256, reason = opened()
    assert not sha256
    assert f"has no {SETTINGS}" in reason


def test_a_repo_is_fetched_with_its_picture_settings(vision, hub):
    hub.add_repo("org/vision", {path.name: path.read_bytes() for path in vision.iterdir()})
    assert prepare("org/vision").projector == prepare(vision).projector is not None
    assert inspect_local(ModelChoice(reference="org/vision")).sees


@pytest.mark.parametrize(
    ("changes", "settings", "problem"),
    [
        ({"hidden_act": "gelu"}, {}, "its activation is 'gelu'"),
        ({"num_hidden_layers": 2}, {}, "lacks model.vision_model.encoder.layers.1."),
        ({"intermediate_size": 32}, {}, "fc1.weight has shape (64, 32)"),
        ({"num_attention_heads": 5}, {}, "sizes do not fit"),
        ({"edit": lambda w: w.update({"model.connector.x": np.ones(2)})}, {}, "no place for"),
        ({}, {"do_image_splitting": False}, "turns off do_image_splitting"),
        ({}, {"max_image_size": {"longest_edge": 64}}, "its tiles have 64 pixels"),
        ({}, {"size": 64}, "does not give size.longest_edge"),
        ({}, {"image_mean": [0.5]}, "image_mean as three numbers"),
        ({}, {"image_std": [0, 1, 1]}, "not positive"),
        ({}, None, f"has no {SETTINGS}"),
    ],
)
def test_an_encoder_that_cannot_be_converted_leaves_a_model_for_text(
    tmp_path, changes, settings, problem
):
    folder = write_tiny_vision_checkpoint(tmp_path / "vision", **changes)
    if settings is None:
        (folder / SETTINGS).unlink()
    else:
        edit_json(folder / SETTINGS, **settings)
    ready = prepare(folder)
    assert ready.projector is None
    assert problem in ready.projector_problem
    found = inspect_local(ModelChoice(reference=str(folder)))
    assert (found.sees, found.problem) == (False, "")
