"""compare, race and sweep by loss, on scripted models."""

import json
import math
import re

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.loss_simulations import race_by_loss, wrong_drops
from lvwb_tui.analysis.candidates import with_quants
from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.criterion import lineage_doubt
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.analysis.race.runner import race_study
from lvwb_tui.analysis.sweep.choice import rounded_sizes
from lvwb_tui.analysis.sweep.runner import sweep_study
from lvwb_tui.analysis.sweep.steps import training_step
from lvwb_tui.analysis.verdicts.pairs import comparison_sentence
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Failed
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import Plan
from lvwb_tui.records import ModelRecord
from lvwb_tui.store.results import predictions_path
from tests.support.candidates import Field, conclude
from tests.support.data import jsonl
from tests.support.likelihood import ROWS, piqa_rows, plan, scoring, write_splits
from tests.support.scripted import Script, finish, use_script

LOSS = "likelihood@loss"


def model(bits, *, knows=40, noise=0.02, fails=(), layers=2):
    """Spends about `bits` a byte on the gold, which is its likeliest option on `knows` items."""

    def logprob(context, ending):
        wobble = noise * (int(fingerprint(bits, context, ending), 16) % 201 / 100 - 1)
        if "Soak" in ending:
            return -1000 if int(re.search(r"\d+", context)[0]) < knows else -0.01
        return -math.log(2) * (bits + wobble) * len(ending.encode())

    def respond(request):
        lost = any(f"Reply {n} " in request.pairs[0][1] for n in fails)
        return Failed("It is too long.") if lost else scoring(logprob)(request)

    return Script(respond, layers=layers)


@pytest.fixture
def chats(tmp_path):
    def chat(n):
        reply = {"role": "assistant", "content": f"Reply {n} is {'very ' * (n % 7)}short."}
        return {"messages": [{"role": "user", "content": f"Ask {n}"}, reply]}

    (tmp_path / "chats.jsonl").write_text(jsonl(list(map(chat, range(40)))), encoding="utf-8")
    return tmp_path / "chats.jsonl"


@pytest.fixture
def tasks(tmp_path):
    rows = [row | {"sol2": f"Hang up {n}."} for n, row in enumerate(piqa_rows(40))]
    write_splits(tmp_path / "tasks", "piqa", validation=rows)
    return write_splits(tmp_path / "tasks", "wikitext", test=[ROWS["wikitext"]] * 2)


def runs(data, **scripts):
    return [load_run(finish(plan(data, name, name=name), s).path) for name, s in scripts.items()]


def opener(scripts):
    return lambda plan, progress, log: scripts[plan.model](plan, progress, log)


def race(data, by="auto", **scripts):
    return conclude(race_study([plan(data, name) for name in scripts], opener(scripts), by=by))


def sweep(data, scripts, by="auto"):
    return conclude(sweep_study([plan(data, name) for name in scripts], 3, opener(scripts), by=by))


def test_a_lineage_is_one_shape_and_one_tokenizer():
    base = ModelRecord(label="base", layers=30, width=576, tokenizer="t", params="135")
    assert not lineage_doubt([base, replace(base, params="140", backend="transformers")])
    assert "shape" in lineage_doubt([base, replace(base, width=960)])
    assert "tokenizer" in lineage_doubt([base, base, replace(base, tokenizer="u")])
    assert "does not record" in lineage_doubt([ModelRecord(label="old")] * 2)


def test_one_lineage_is_compared_by_loss_even_where_accuracy_says_otherwise(tasks):
    a, b = runs(tasks, base=model(2, knows=10), tuned=model(2.5))
    found = compare(a, b)
    gap = found.tracks[0].overall
    assert (gap.verdict, found.fails_gate, gap.only_a, gap.only_b) == ("worse", True, 0, 30)
    assert gap.b == pytest.approx(b.result.tracks["likelihood"].figures["bits_per_byte"])
    assert "Use base. It has a lower loss than tuned on " in comparison_sentence(found)
    assert "Loss is not accuracy" in comparison_sentence(found)
    assert "Accuracy is 25.0% for base and 100.0% for tuned" in found.tracks[0].notes[0]
    verdicts = [track.overall.verdict for track in compare(a, b, by="accuracy").tracks]
    assert verdicts == ["better", "no verdict"]


def test_different_models_go_by_accuracy_and_their_loss_fails_no_gate(tasks):
    a, b = runs(tasks, small=model(2, knows=10), large=model(2.5, layers=3))
    found = compare(a, b)
    assert [track.overall.verdict for track in found.tracks] == ["better", "no verdict"]
    assert (found.fails_gate, "lower loss" in comparison_sentence(found)) == (False, False)
    assert found.notes[0].startswith("This goes by accuracy, because the models differ in shape")
    forced = compare(a, b, by="loss")
    assert (forced.fails_gate, forced.notes[1].startswith("Take care")) == (True, True)


def test_the_margin_is_a_percentage_of_the_better_loss_either_way_round(chats):
    a, b = runs(chats, a=model(2, noise=0), b=model(3, noise=0))
    for margin, verdicts in ((49, ["worse", "better"]), (51, ["equivalent"] * 2)):
        found = [compare(*pair, margin).tracks[0].overall.verdict for pair in ((a, b), (b, a))]
        assert found == verdicts


def test_runs_without_predictions_have_no_loss_to_go_by(tasks):
    a, b = runs(tasks, a=model(2), b=model(3))
    predictions_path(b.path).unlink()
    assert compare(a, load_run(b.path)).criterion.by == "accuracy"
    with pytest.raises(LvwbError, match="lacks some of its predictions"):
        compare(a, load_run(b.path), by="loss")


def test_different_models_get_no_verdict_on_a_chat_file(chats, lvwb):
    scripts = {"small": model(2), "large": model(3, layers=3)}
    runs(chats, **scripts)
    compared = json.loads(lvwb("compare", "small", "large", "--json").out)
    raced, swept = race(chats, **scripts).as_json(), sweep(chats, scripts).as_json()
    assert (
        compared["tracks"][LOSS]["verdict"] == swept["models"][1]["gap"]["verdict"] == "no verdict"
    )
    assert (raced["winner"], raced["asked"], swept["recommended"], swept["best"]) == (
        None,
        20,
        None,
        None,
    )
    for found in (compared, raced, swept):
        assert found["by"] is None
        assert "There is no verdict, because the models differ in shape" in found["sentence"]
        assert "--by loss" in found["sentence"]
    assert [round(m["loss"]) for found in (raced, swept) for m in found["models"]] == [2, 3, 2, 3]
    assert "no verdict to go by" in lvwb("compare", "small", "large", "--fail-if-worse", code=1).err
    lvwb("compare", "small", "large", "--fail-if-worse", "--by", "loss", code=3)
    assert race(chats, "loss", **scripts).winner == "small"
    assert sweep(chats, scripts, "loss").as_json()["recommended"] == "small"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["race", "--by", "luck"], "no --by value called 'luck'"),
        (["sweep", "--by", "loss"], "has no loss for --by loss"),
        (["sweep", "--max-kl", "0"], "--max-kl cannot be 0"),
        (["sweep", "--max-kl", "1", "--no-drift"], "--max-kl has no effect"),
        (
            ["race", "--by", "accuracy", "--suite", "likelihood", "--data", "chats.jsonl"],
            "nothing to count",
        ),
    ],
)
def test_bad_flags_are_named(words, cause, lvwb, monkeypatch, chats):
    monkeypatch.chdir(chats.parent)
    use_script(monkeypatch, model(2))
    assert cause in lvwb(words[0], "a", "b", *words[1:], code=1).err


def test_a_race_goes_by_loss_within_a_lineage_and_else_by_accuracy(tasks):
    found = race(tasks, a=model(2.5), b=model(2, knows=0))
    assert found.sentence.startswith("b F16 wins. It has a lower loss than a F16, ")
    gap = found.as_json()["models"][0]["gap"]
    assert 0.45 < gap["interval"][0] < gap["difference"] < gap["interval"][1] < 0.55
    assert found.against_best(0)[0].result.name == "b F16"
    assert race(tasks, c=model(2.5, layers=3), d=model(2, knows=0)).winner == "c"


def test_a_failed_item_is_left_out_of_a_races_loss_and_does_not_count_as_zero(chats):
    found = race(chats, a=model(2), b=model(2.1, fails=range(0, 40, 2))).as_json()
    b = found["models"][1]
    assert (found["winner"], b["loss"]) == ("a", pytest.approx(2.1, abs=0.02))
    assert b["gap"]["left_out"] == b["errors"] > 0


def test_a_race_by_loss_seldom_drops_one_of_two_equal_models_even_if_losses_are_skewed():
    assert wrong_drops(2, 100, skewed=True, draws=400) <= 0.05


def test_a_race_by_loss_weighs_items_by_their_bytes():
    sizes = np.tile([1, 99], 100)
    losses = np.array([np.tile([3.0, 1.0], 100), np.tile([1.0, 1.2], 100)])
    found = race_by_loss(losses, sizes)
    assert found.winner is found.states[0]


def test_a_sweep_of_checkpoints_names_one_plots_by_step_and_sees_overfitting(chats):
    bits = {100: 2.4, 200: 2.1, 300: 2.0, 1000: 2.3}
    found = sweep(chats, {f"checkpoint-{step}": model(b) for step, b in bits.items()})
    report = found.as_json()
    assert (report["recommended"], report["decided_by"]) == ("checkpoint-300", "loss")
    assert found.sentence.startswith("Use checkpoint-300 F16. It has a lower loss than every other")
    assert [m["step"] for m in report["models"]] == list(bits)
    assert "the last, checkpoint-1000 F16, is shown to be behind" in found.sentence
    ((title, plot),) = found.plots().items()
    lines = plot(99, 12)
    at = {mark: line.index(mark) for line in lines for mark in re.findall(r"[○●]\d", line)}
    assert title == "Bits/byte by training step (● best score)"
    assert [at[mark] - at["○1"] for mark in ("○2", "●3", "○4")] == [10, 20, 90]
    assert lines[-1].split() == ["step", "100", "step", "1,000"]


def test_checkpoints_within_the_margin_end_in_a_decision_and_noisy_ones_do_not(chats):
    close = sweep(chats, {"step_1": model(2), "step_2": model(2.0001)})
    assert close.as_json()["recommended"] == close.as_json()["best"]
    assert "within 3% of every other" in close.sentence
    assert "worse again" not in close.sentence
    noisy = sweep(chats, {"step_3": model(2, noise=1), "step_4": model(2.0001, noise=1)}).as_json()
    assert (noisy["recommended"], noisy["decided_by"], noisy["n_needed"] > 40) == (None, None, True)


def test_a_sweep_of_quants_takes_the_smallest_within_the_margin(tasks):
    field = Field({"F16": model(2), "Q8_0": model(2.02), "Q4_K_M": model(2.2)})
    found = conclude(sweep_study(with_quants([plan(tasks, quant="F16,Q8_0,Q4_K_M")]), 3, field))
    assert (
        "Use tiny Q8_0. It is the smallest (145 MB) that is as good as tiny F16" in found.sentence
    )
    rows = [dict(zip(found.titles, row, strict=True)) for row in found.rows()]
    assert [row["Verdict"] for row in rows] == ["best", "as good", "worse"]
    assert (found.as_json()["recommended"], rows[0]["Accuracy"]) == ("Q8_0", "100.0%")
    assert "Not counted: Loss." in found.notes
    assert any(note.startswith("The sweep goes without drift. ") for note in found.notes)


def test_documents_do_not_count_as_wrong_answers_in_a_sweep_by_accuracy(tasks):
    found = sweep(tasks, {"a": model(2, knows=5), "b": model(3, layers=3)}).as_json()
    assert (found["n"], found["recommended"], found["decided_by"]) == (40, "b", "accuracy")
    assert (found["models"][1]["careful_accuracy"], found["chance"]) == (1, 0.5)


def test_a_model_that_fails_on_many_items_is_not_taken_for_its_loss_on_the_rest(chats):
    found = sweep(chats, {"a": model(2.5, fails=[0]), "b": model(2, fails=range(10))})
    assert (found.as_json()["n"], found.as_json()["recommended"]) == (30, None)
    assert found.rows()[1][7] == "too many errors"


def test_a_model_that_fails_on_every_item_does_not_stop_the_others(chats):
    scripts = {"a": model(2.5), "b": model(2), "c": model(1, fails=range(40))}
    found = sweep(chats, scripts)
    assert (found.as_json()["recommended"], len(found.failures)) == ("b", 1)


def test_a_few_bytes_of_metadata_do_not_make_a_checkpoint_the_smallest():
    assert rounded_sizes([270_000_032, 270_000_000, 145_000_000, 0]) == [
        270_000_000,
        270_000_000,
        145_000_000,
        0,
    ]


@pytest.mark.parametrize(
    ("fields", "step"),
    [
        ({"model": "out/checkpoint-200/"}, 200),
        ({"model": "out/checkpoint-200/model-Q8_0.gguf"}, 200),
        ({"model": "out\\tiny_step_4000.gguf"}, 4000),
        ({"model": "global_step100"}, 100),
        ({"model": "iter-0001500"}, 1500),
        ({"model": "org/tiny-intermediate-step-480k-1T"}, 480_000),
        ({"model": "org/tiny", "revision": "step3000"}, 3000),
        ({"model": "org/Step-3B"}, None),
        ({"model": "step-5/runs/jupiter-2"}, None),
    ],
)
def test_a_step_is_read_from_a_name(fields, step):
    assert training_step(Plan(**fields)) == step


@pytest.mark.parametrize(
    ("state", "step"), [('{"global_step": 750}', 750), ("{", 7), ('{"global_step": "x"}', 7)]
)
def test_the_trainers_own_step_comes_before_the_names(state, step, tmp_path):
    (folder := tmp_path / "checkpoint-7").mkdir()
    (folder / "trainer_state.json").write_text(state)
    assert training_step(Plan(model=str(folder))) == step
