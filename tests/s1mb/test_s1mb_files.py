import json
import lzma

import pytest
from msgspec.structs import replace

from lvwb_tui import LvwbError
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.analysis.suite_files import export_upstream
from lvwb_tui.progress import no_progress
from lvwb_tui.suites.s1mb.validation import validate
from tests.support.s1mb import knowing, plan, usual_release
from tests.support.scripted import Script, finish

EXPOSURE = {
    "benchmark_id": "arc-choice-test-v1",
    "relationship": "related_domain",
    "evidence_url": "https://example.test/card",
    "note": "School science",
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return usual_release(tmp_path_factory.mktemp("s1mb"), cases=4)


@pytest.fixture
def run(release):
    return load_run(finish(plan(release), Script(knowing(0.5))).path)


def test_a_limited_run_exports_as_partial_with_every_hash(release, tmp_path, lvwb):
    ending = finish(plan(release, limit=1), Script(knowing(1)))
    (tmp_path / "seen.json").write_text(json.dumps([EXPOSURE]))
    out = tmp_path / "out"
    lvwb("export", ending.path, "--upstream", out, "--exposure", tmp_path / "seen.json")
    file = json.loads((out / ending.result.run_id / "desk-noul-test-v1.json").read_text())
    assert (file["status"], len(file["environment"]["input_hashes"])) == ("partial", 4)
    assert file["counts"] == {"cases": 1, "expected": 4, "succeeded": 1, "failed": 0}
    assert file["model"]["training_exposure"] == [EXPOSURE]
    assert lvwb("validate", out, "--data", release).out.count(" valid") == 3
    (out / "broken.json").write_text('{"a": 1, "a": 1}')
    assert "a key is given twice" in lvwb("validate", out, "--data", release, code=1).out


def test_validate_finds_each_kind_of_fault(run, release, tmp_path):
    first, *_, path = export_upstream([run], tmp_path / "out")
    sound = path.read_text()
    faults = {
        "unknown field": lambda f: f.update(extra=1),
        "NaN": lambda f: f.update(elapsed_seconds=float("nan")),
        "UTC": lambda f: f.update(created_at="2026-01-01T00:00:00"),
        "a dummy is a demo": lambda f: f["model"].update(adapter="dummy"),
        "differs from another file": lambda f: f.update(evaluator_version="other"),
        "training_exposure": lambda f: f["model"].update(training_exposure=[]),
        "differs from the definition": lambda f: f["benchmark"].update(case_count=3),
        "input_hashes": lambda f: f["environment"]["input_hashes"].popitem(),
        "unknown or repeated": lambda f: f["predictions"].append(f["predictions"][0]),
        "exactly one of": lambda f: f["predictions"][0].update(error="x"),
        "no distribution": lambda f: f["predictions"][0]["probabilities"].update(id_low=0.9),
        "its counts": lambda f: f["predictions"].pop(),
        "should be complete": lambda f: f.update(status="partial"),
        "other keys": lambda f: f["metrics"].popitem(),
        "normalized_score_rmse should": lambda f: f["metrics"].update(normalized_score_rmse=0.1),
    }
    for fault, spoil in faults.items():
        spoil(fields := json.loads(sound))
        path.write_text(json.dumps(fields))
        found = validate(path.parent, str(release), no_progress)
        assert (found[first.name], fault in found[path.name]) == ("", True), found


def test_a_submission_is_packed_and_needs_a_published_category(run, release, tmp_path):
    with pytest.raises(LvwbError, match="complete run of a published category"):
        export_upstream([run], tmp_path, publish=True)
    result = run.result
    model = replace(result.model, repo="org/tiny")
    result = replace(result, model=model, settings=result.settings | {"dataset": "org/data"})
    metadata, *packed = export_upstream(
        [type(run)(result, None, run.predictions)], tmp_path / "out", publish=True
    )
    assert json.loads(metadata.read_text())["model_id"] == metadata.parent.name == "org__tiny"
    assert json.loads(lzma.decompress(packed[0].read_bytes()))["status"] == "complete"
    assert list(validate(metadata.parent, str(release), no_progress).values()) == [""] * 4


@pytest.mark.parametrize(
    "entries",
    [[], [EXPOSURE | {"evidence_url": "https://a:b@c.test"}], [EXPOSURE | {"benchmark_id": "x"}]],
)
def test_bad_exposure_writes_nothing(run, tmp_path, entries):
    (tmp_path / "seen.json").write_text(json.dumps(entries))
    with pytest.raises(LvwbError, match=r"seen\.json"):
        export_upstream([run], tmp_path / "out", tmp_path / "seen.json")
    assert not (tmp_path / "out").exists()
