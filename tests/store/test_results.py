import csv
import io
import json

import pytest
import yaml
from msgspec.structs import replace

from lvwb_tui import LvwbError, load_predictions, load_result
from lvwb_tui.store.export import as_csv, as_eval_results, as_markdown, submission_steps
from lvwb_tui.store.results import find_run, predictions_path, save_run, scan_results, slug
from lvwb_tui.store.upstream import published_results
from tests.support.scripted import finish, smoke_plan
from tests.support.shared import shared


def labelled(result, label):
    return replace(result, model=replace(result.model, label=label))


@pytest.fixture
def smollm():
    return next(r for r in published_results() if r.model.label.startswith("SmolLM2-135M"))


def test_a_result_reads_back_whole_and_keeps_upstreams_types():
    ending = finish(smoke_plan(name="é", notes="note", cpu=True))
    assert load_result(ending.path) == load_result(predictions_path(ending.path)) == ending.result
    text = ending.path.read_text(encoding="utf-8")
    fields = json.loads(text)
    assert text.startswith('{\n  "bench": "lvwb",\n')
    assert '"coverage": 1,' in text
    assert all(isinstance(value, str) for value in fields["system"].values())
    assert (fields["system"]["device"], fields["seed"], fields["format_version"]) == ("cpu", 0, 1)
    assert fields["peak_memory_bytes"] > 10**7
    assert find_run("é") == find_run(ending.result.run_id[:6]) == ending.path


def test_slugs_follow_upstream_and_are_safe_file_names(smollm):
    assert slug(smollm) == "smollm2-135m-instruct-gguf__gguf_q4_k_m__standard__20261105-182023"
    assert slug(labelled(smollm, '../a:b\\c?"')).startswith("_a_b_c__")
    assert len(slug(labelled(smollm, "é" * 300)).encode()) < 200


def test_a_result_never_replaces_another_and_is_never_saved_twice():
    ending = finish()
    before = ending.path.read_bytes()
    assert save_run(ending.result, load_predictions(ending.path), ending.path.parent) == ending.path
    other = save_run(replace(ending.result, run_id="other"), [], ending.path.parent)
    assert other.name == f"{ending.path.stem}-2.json"
    assert (ending.path.read_bytes(), len(load_predictions(ending.path))) == (before, 34)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_that_an_editor_saved_again_read_the_same(encoding):
    ending = finish()
    predictions = load_predictions(ending.path)
    for path in (ending.path, predictions_path(ending.path)):
        text = path.read_text(encoding="utf-8").replace("\n", "\r\n\r\n")
        path.write_bytes(text.encode(encoding))
    assert (load_result(ending.path), load_predictions(ending.path)) == (ending.result, predictions)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:500], "is damaged"),
        (lambda text: "", "is damaged"),
        (lambda text: text.replace('"n": 30', '"n": "x"'), r"damaged.*\.n"),
        (lambda text: text.replace('"n": 30', '"n": 0'), "impossible"),
        (lambda text: text.replace('"created": "', '"created": "x'), "is damaged"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 9'), "newer lvwb"),
    ],
)
def test_a_damaged_file_is_named_and_hides_no_other(damage, message):
    good = finish().path
    bad = good.with_name("bad.json")
    bad.write_text(damage(good.read_text(encoding="utf-8")), encoding="utf-8")
    good.with_name("settings.json").write_text('{"theme": "dark"}')
    with pytest.raises(LvwbError, match=message):
        load_result(bad)
    runs, problems = scan_results(good.parent)
    assert [run.path for run in runs] == [good]
    assert ["bad.json" in problem.cause for problem in problems] == [True]


def test_upstreams_files_open(smollm):
    (path,) = shared("data/upstream-result").glob("*.json")
    result = load_result(path)
    assert list(result.tracks) == ["decide", "answer", "reason"]
    assert all(track.board.official for track in result.tracks.values())
    assert result.tracks["answer"] == smollm.tracks["answer"]
    assert [p.outcome for p in load_predictions(path)][2:4] == ["wrong", "right"]


def test_csv_has_upstreams_columns_and_no_formula(smollm):
    rows = list(csv.reader(io.StringIO(as_csv(labelled(smollm, '=cmd(),"x"')))))
    assert ",".join(rows[0]) == (
        "model,format,mode,profile,track,config,n,accuracy,kl_from_gold,brier,ece,"
        "careful_accuracy,low,high,name"
    )
    assert rows[1][0] == '\'=cmd(),"x"'
    assert rows[1][4:11] == ["decide", "all", "1500", "0.2820", "0.8876", "0.5193", "0.2244"]
    assert rows[7][4:12] == ["answer", "all", "1143", "0.1584", "", "", "", ""]


def test_markdown_keeps_a_label_as_text(smollm):
    text = as_markdown(labelled(smollm, "<b>a|[x](y)\n_z_ Q4_K_M"))
    assert text.startswith(r"# \<b\>a\|\[x\](y) \_z\_ Q4_K_M" + "\n")
    assert "| answer | gsm8k | 200 | 1.5% | 0.5–4.3 |" in text


def test_eval_results_are_the_hubs_yaml(smollm):
    entries = yaml.safe_load(as_eval_results(labelled(smollm, 'it\'s: "x" #1')))
    assert [entry["dataset"]["task_id"] for entry in entries] == [
        *("decide_accuracy", "decide_kl", "decide_brier", "decide_ece"),
        *("answer_accuracy", "reason_accuracy"),
    ]
    assert entries[1] == {
        "dataset": {"id": "Lucasgitguy-co/LvW-bench", "task_id": "decide_kl"},
        "value": 0.8876,
        "date": "2026-11-05",
        "source": {"url": "https://github.com/Gitguy268/LvW-bench", "name": "lvwb 0.1.0"},
        "notes": 'general, its: "x" #1, profile standard, llama.cpp',
    }


def test_only_an_official_standard_run_may_be_submitted(smollm):
    ending = finish()
    with pytest.raises(LvwbError, match="smoke profile"):
        submission_steps(ending.result, ending.path)
    with pytest.raises(LvwbError, match="built-in data"):
        as_eval_results(replace(ending.result, profile="standard"))
    assert f'"Result: {smollm.model.label}"' in submission_steps(smollm, ending.path)


def test_a_model_names_its_newest_run_after_names_and_ids(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "out" / "checkpoint-8").mkdir(parents=True)
    (file := tmp_path / "tiny.gguf").write_bytes(b"GGUF")
    with pytest.raises(LvwbError, match=r"tiny\.gguf has no saved run.*the model that it ran"):
        find_run("tiny.gguf")

    def run(model, **fields):
        return finish(smoke_plan(str(model), tracks="answer", **fields)).path

    named, older = run("other", name="tiny.gguf"), run(folder, quant="Q8_0")
    newest, elsewhere = run(folder), run(file, out=tmp_path / "elsewhere")
    for reference in ("checkpoint-8", "out/checkpoint-8", "./out/../out/checkpoint-8/", folder):
        assert find_run(str(reference)) == newest
    assert find_run("checkpoint-8 Q8_0") == find_run("Q8_0") == older
    assert (find_run("tiny.gguf"), find_run(str(file))) == (named, elsewhere)
    for reference in ("point-8", "out", ""):
        with pytest.raises(LvwbError, match="saved run"):
            find_run(reference)
