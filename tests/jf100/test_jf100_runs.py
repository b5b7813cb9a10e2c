import hashlib
import json

import pytest

from lvwb_tui import LvwbError, rescore
from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.exchange import Decided, Failed, LabelDistribution
from lvwb_tui.metrics import RIGHT
from lvwb_tui.run.preview import preview
from lvwb_tui.suites.jf100 import items
from tests.support.jf100 import answering, plan, write_items
from tests.support.scripted import Script, finish
from tests.support.tiny_gguf import write_tiny_gguf

OUTCOME_KEYS = """item_id trial gold answer correct status elapsed_ms domain difficulty pair_id
request_sha256 reasoning_tokens_retokenized thinking_present logprobs_present lp_token_count
answer_token_probability answer_token_logprob answer_token_index alignment confidence usage
finish_reason system model budget"""


def knows_more_when_thinking(state, request):
    return request.thinking or state["pair"] == 0


@pytest.fixture
def ending(tmp_path):
    script = Script(answering(knows_more_when_thinking))
    return finish(plan(write_items(tmp_path), budgets=(0, 512)), script)


def test_the_figures_of_a_condition(ending):
    track = ending.result.tracks["jf100@0"]
    # Saying D is right for the gold A in trial 1, which makes 1 of 6 on the pairs it does not know.
    assert (track.n, track.accuracy) == (24, 0.5833)
    assert (track.groups["easy"].accuracy, track.groups["hard"].accuracy) == (1, 0.1667)
    assert track.bounds == pytest.approx((1 / 6, 1))
    assert track.figures["pair_joint_accuracy"] == track.figures["semantic_consistency"] == 0.5
    brier = (14 * 0.25**2 + 10 * 0.75**2) / 24
    assert track.figures["brier_as_correctness_proxy"] == pytest.approx(brier)
    assert ending.result.findings == ("jf100@512 minus jf100@0: +41.7 points (95% +0.0 to +83.3).",)
    assert ending.result.settings["instruction"] == "lvwb"
    assert (ending.result.data.name, track.baselines) == ("custom items (items.jsonl)", {})
    assert track.figures.items() <= rescore(ending.path)["jf100@0"].items()


def test_two_conditions_are_compared_by_the_bootstrap(ending, lvwb):
    out = lvwb("compare", ending.path, ending.path, "--tracks", "jf100@0,jf100@512", "--json").out
    (gap,) = json.loads(out)["tracks"].values()
    assert (gap["difference"], gap["interval"]) == (0.4167, [0, 0.8333])


def test_failures_count_as_wrong_in_a_comparison(tmp_path):
    def fails_when_hard(request):
        return Failed("too long") if '"pair": 1' in str(request.messages) else answering()(request)

    data = write_items(tmp_path)
    a, b = (
        load_run(finish(plan(data, name, budgets=(0,)), Script(respond)).path)
        for name, respond in (("a", answering()), ("b", fails_when_hard))
    )
    assert compare(a, b).tracks[0].overall.difference == -0.5


def test_a_race_takes_the_suites_largest_profile(tmp_path, lvwb):
    models = [write_tiny_gguf(tmp_path / f"{seed}.gguf", seed=seed) for seed in range(2)]
    data = write_items(tmp_path, ["temporal"], 1)
    out = lvwb("race", *models, "--suite", "jf100", "--data", data, "--threads", 1).out
    assert "these 2 questions" in out.splitlines()[0]


def test_an_outcome_file_is_written_read_and_checked(ending, tmp_path, lvwb):
    lvwb("export", ending.path, "--upstream", tmp_path)
    path, data = tmp_path / "outcomes.jsonl", tmp_path / "items.jsonl"
    rows = list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))
    assert {tuple(row) for row in rows} == {tuple(OUTCOME_KEYS.split())}
    report = rescore(path, data)
    off, thinking = (report[f"tiny · GGUF F16 / {budget}"] for budget in ("off", 512))
    assert off["interval"] == pytest.approx(ending.result.tracks["jf100@0"].bounds)
    bins = [{"bin": 7, "n": 24, "mean_confidence": 0.75, "accuracy": 14 / 24}]
    assert off["reliability_bins"] == bins
    assert thinking["minus"]["tiny · GGUF F16 / off"]["difference"] == pytest.approx(10 / 24)
    for change, cause in (
        ({}, "repeats"),
        ({"trial": 3}, "do not have"),
        ({"system": "other", "correct": False}, "does not follow"),
    ):
        path.write_text("\n".join(map(json.dumps, [rows[0], rows[0] | change])))
        with pytest.raises(LvwbError, match=f"Line 2 .* {cause}"):
            rescore(path, data)


def test_a_native_model_takes_its_own_path_and_no_budget(tmp_path, lvwb):
    def respond(request):
        shares = [0.7 if t == "right" else 0.1 for t in request.questions[0].criteria.values()]
        return Decided((LabelDistribution("", (), tuple(shares), 0.6),), 1, 1)

    unable = {"decide": "it writes no text", "generate": "it writes no text"}
    script = Script(respond, unable=unable, info={"decides_natively": True})
    ending = finish(plan(write_items(tmp_path)), script)
    assert list(ending.result.not_applicable) == ["jf100@512", "jf100@2048"]
    assert ending.result.tracks["jf100@0"].figures["brier_as_correctness_proxy"] == pytest.approx(
        0.16
    )
    lvwb("export", ending.path, "--upstream", tmp_path)
    row = json.loads((tmp_path / "outcomes.jsonl").read_bytes().splitlines()[0])
    assert (row["budget"], row["usage"], row["confidence"], row["correct"]) == (
        None,
        None,
        0.6,
        True,
    )


def test_one_pair_in_each_domain_does_not_pass_for_certainty(tmp_path):
    data = write_items(tmp_path, pairs=1)
    track = finish(plan(data, budgets=(0,)), Script(answering())).result.tracks["jf100@0"]
    assert (track.figures["bootstrap_low"], round(track.bounds[0], 2)) == (1, 0.51)


def test_the_pinned_file_must_have_its_hash(github, monkeypatch):
    (folder := github / items.REPOSITORY / items.COMMIT / "data").mkdir(parents=True)
    with pytest.raises(LvwbError, match="HTTP 404"):
        preview(plan(""))
    path = write_items(folder)
    with pytest.raises(LvwbError, match="published SHA-256"):
        preview(plan(""))
    monkeypatch.setattr(items, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    result = finish(plan("", tracks=("jf100@512",)), Script(answering())).result
    published = result.tracks["jf100@512"].baselines
    assert (result.data.source, len(published)) == ("official", 4)
    assert published["Qwen3.5 2B @512 (published)"].shown(RIGHT) == ("59.7%", "52.3–66.7")
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert preview(plan(path)).data.source == "official"


def test_a_flag_of_another_suite_is_refused(lvwb):
    err = lvwb("run", "tiny", "--suite", "jf100", "--calibrate", code=1).err
    assert "--calibrate has no meaning for the jf100 suite" in err
