"""A sweep of quants shows their drift, and falls back on it."""

import json
import shlex

import pytest

from lvwb_scorer.clustered import Estimate
from lvwb_tui.analysis.drift import documents
from lvwb_tui.analysis.drift.limits import Limits
from lvwb_tui.analysis.sweep.choice import choose
from lvwb_tui.analysis.sweep.drifts import Distance, Drifts, are_quants_of_one_model, measure_quants
from lvwb_tui.analysis.sweep.evidence import Evidence
from lvwb_tui.analysis.sweep.fallback import Fallback
from lvwb_tui.analysis.sweep.pool import Pool
from lvwb_tui.plan import Plan
from lvwb_tui.records import ModelRecord
from tests.analysis.test_drift import noisy
from tests.support.likelihood import piqa_rows, write_splits
from tests.support.tiny_gguf import write_tiny_gguf


@pytest.fixture
def sweep(lvwb, tmp_path, monkeypatch):
    """Sweeps a folder that holds a reference, a close copy, and a distant one of half the size."""
    monkeypatch.setattr(documents, "USUAL_ROWS", 3)
    monkeypatch.setattr(documents, "REPLY_TOKENS", 8)
    write_tiny_gguf(tmp_path / "m" / "tiny-F32.gguf")
    write_tiny_gguf(
        tmp_path / "m" / "tiny-Q8_0.gguf",
        edit=noisy(0.01),
        dtype="F16",
        metadata={"general.description": "x" * 4000},
    )
    write_tiny_gguf(tmp_path / "m" / "tiny-Q4_0.gguf", edit=noisy(0.3), dtype="F16")
    data = write_splits(tmp_path / "tasks", "piqa", validation=piqa_rows(4))

    def call(model, *words, by="accuracy"):
        flags = "--suite", "likelihood", "--data", data, "--by", by, "--threads", 1
        out = lvwb("sweep", tmp_path / "m" / model, *flags, *words).out
        return json.loads(out) if "--json" in words else out

    return call


def test_it_falls_back_on_drift_where_accuracy_cannot_decide(sweep, lvwb):
    plain = sweep("*.gguf", "--no-drift", "--json")
    assert (plain["recommended"], plain["models"][1]["kl"]) == (None, None)
    offered = [shlex.split(step["command"]) for step in plain["conclusion"]["next_steps"]]
    (words,) = (words[1:] for words in offered if words[1:2] == ["drift"])
    assert json.loads(lvwb(*words, "--threads", 1, "--json").out)["reference"]["quant"] == "F32"
    exact, far, close = sweep("*.gguf", "--json")["models"]
    assert (exact["kl"], exact["same_top"]) == (0, 1)
    assert 0 < close["kl_low"] < close["kl"] < close["kl_high"] < far["kl"]
    for limit, taken in ((far["kl"] * 1.01, far), (far["kl"] * 0.99, close), (1e-12, exact)):
        found = sweep("*.gguf", "--max-kl", limit, "--json")
        assert (found["recommended"], found["decided_by"]) == (taken["name"], "drift")
        assert "by drift, because accuracy cannot decide on 4 questions." in found["sentence"]
        assert found["sentence"].endswith("and not how often it is right.")


def test_the_reference_need_not_be_in_the_sweep(sweep):
    out = sweep("", "--quant", "Q8_0,Q4_0", "--max-kl", 1e-12)
    assert next(line for line in out.splitlines() if line.startswith("#")).split()[-2:] == [
        "Verdict",
        "KL",
    ]
    assert "KL is a file's drift" in out
    assert "Drift cannot decide either, since no file has a KL within 1e-12." in out


def test_real_quants_are_known_as_one_lineage(sweep):
    found = sweep("tiny-Q*", "--json", by="auto")
    assert found["by"] == "loss"
    assert any("needs the model's F16, BF16 or F32 file" in note for note in found["notes"])


def fallback(n, known, kls):
    """Models run from the largest to the smallest."""
    marks = [[[item in items] for item in range(n)] for items in known]
    evidence, sizes = Evidence(Pool(["answer"], "item", marks, [0.25] * n), 3), [3000, 2000, 1000]
    drifts = Drifts(by_run={r: Distance(Estimate(k, k, k), 0.9) for r, k in enumerate(kls)})
    choice = choose(evidence, sizes)
    assert choice.pick is None
    return Fallback(drifts, evidence, choice, sizes)


def test_it_never_falls_back_on_a_file_that_accuracy_showed_to_be_worse():
    found = fallback(60, [range(50), range(1, 50), range(20)], [0, 0.01, 0.02])
    assert found.pick == 1
    assert fallback(60, [range(50), range(1, 50), range(20)], [1, 1, 0.02]).pick is None


def test_it_takes_no_larger_file_than_one_that_accuracy_showed_to_be_safe():
    found = fallback(200, [range(146), range(150), range(146)], [0, 1, 1])
    assert (found.choice.safe, found.pick) == (1, 1)


def runs(*names):
    return [(Plan(model=name), ModelRecord(label=name, quant=quant)) for name, quant in names]


def test_only_quants_of_one_model_have_a_drift():
    assert are_quants_of_one_model(runs(("m.fp16.gguf", "F16"), ("m-q4_k_m.gguf", "Q4_K_M")))
    assert not are_quants_of_one_model(runs(("base-F16.gguf", "F16"), ("tuned-Q8_0.gguf", "Q8_0")))
    assert not are_quants_of_one_model(runs(("m", "F16"), ("m", "F16"), ("m", "Q8_0")))


@pytest.mark.parametrize(
    ("model", "on_cluster", "why"),
    [("m", True, "cluster"), ("http://127.0.0.1:9", False, "server")],
)
def test_a_note_says_why_drift_is_out_of_reach(model, on_cluster, why):
    quants = runs((model, "F16"), (model, "Q8_0"))
    found = measure_quants(quants, Limits(), None, None, on_cluster=on_cluster)
    assert (found.by_run, why in found.notes[0]) == ({}, True)
