"""One short name and one colour for each model."""

import pytest

from lvwb_tui import naming
from lvwb_tui.records import ModelRecord, Result


def result(label, name="", sha="", run_id=""):
    model = ModelRecord(label=label, file_sha256=sha)
    fixed = {"bench": "", "bench_version": "", "created": "", "mode": "", "profile": "", "seed": 0}
    return Result(model=model, name=name, run_id=run_id, tracks={}, **fixed)


@pytest.mark.parametrize(
    ("label", "short"),
    [
        ("SmolLM2-135M-Instruct · GGUF F16", "SmolLM2-135M F16"),
        ("SmolLM2-1.7B-Instruct-GGUF · GGUF Q4_K_M", "SmolLM2-1.7B Q4_K_M"),
        ("gemma-3-270m-it-Q8_0 · GGUF Q8_0", "gemma-3-270m-Q8_0"),
        ("mid-0.6b · 127.0.0.1:8080", "mid-0.6b"),
        ("my-italian · safetensors", "my-italian"),
    ],
)
def test_a_short_name_keeps_the_model_and_its_quant(label, short):
    assert naming.short_name(label) == short


def test_only_names_that_collide_grow():
    runs = [
        result("mid · localhost:1"),
        result("mid · localhost:2"),
        result("big · localhost:3"),
        result("step · GGUF F16", sha="aaaaaaaa"),
        result("step · GGUF F16", sha="bbbbbbbb"),
        result("big · localhost:3", name="tuned"),
    ]
    assert naming.run_names(runs) == [
        "mid · localhost:1",
        "mid · localhost:2",
        "big",
        "step F16 #aaaaaa",
        "step F16 #bbbbbb",
        "tuned",
    ]


def test_models_keep_their_colours_and_share_none_until_all_are_taken(monkeypatch):
    monkeypatch.setattr(naming, "_colour_of", {})
    names = [f"model-{n}" for n in range(len(naming.COLOURS))]
    colours = [naming.model_colour(name, dark=True) for name in names]
    assert len(set(colours)) == len(names)
    assert [naming.model_colour(name, dark=True) for name in names] == colours
