"""The likelihood suite's metrics, and its runs in every command and screen."""

import json
import math

import pytest

from lvwb_tui import rescore
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Failed
from lvwb_tui.run.progress_state import ProgressState
from lvwb_tui.run.runner import Run
from lvwb_tui.store.results import load_predictions, predictions_path
from tests.support.likelihood import (
    ROWS,
    piqa_rows,
    plan,
    scoring,
    spending,
    write_splits,
    write_tasks,
)
from tests.support.pilot import press, running, until_shown
from tests.support.real_model import real_model_gguf
from tests.support.scripted import Script, finish, use_script

LOSS = "likelihood@loss"


@pytest.fixture
def data(tmp_path):
    return write_tasks(tmp_path / "tasks")


def run(data, task, respond, **fields):
    ending = finish(plan(data, configs=(task,), fresh=True, **fields), Script(respond))
    (track,) = ending.result.tracks.values()
    return track, load_predictions(ending.path)


def test_acc_takes_the_highest_sum_and_acc_norm_divides_it_by_characters(data):
    rows = [ROWS["piqa"] | {"sol1": "ab", "sol2": gold} for gold in ("ééé", "éé", "x")]
    sums = {" ab": -4.0, " ééé": -5.9, " éé": -4.0, " x": -1.0}
    write_splits(data, "piqa", validation=rows)
    track, predictions = run(data, "piqa", scoring(lambda _, ending: sums[ending]))
    assert [p.correct for p in predictions] == [False, False, True]  # the first of equals wins
    assert track.per_config["piqa"].figures == pytest.approx(
        {
            "acc": 1 / 3,
            "acc_stderr": 1 / 3,
            "acc_norm": 2 / 3,
            "acc_norm_stderr": 1 / 3,
            "bits_per_byte": (5.9 + 4 + 1) / (7 + 5 + 2) / math.log(2),
        }
    )
    assert (track.score, track.metric.guess) == (0.3333, 0.5)
    first = predictions[0]
    assert first.value == pytest.approx(5.9 / 7 / math.log(2))
    assert [first.details[key] for key in ("logprob", "bytes", "tokens")] == [-5.9, 7, 1]


def test_each_tasks_gold_is_the_right_option(data):
    ending = finish(plan(data, tracks=("likelihood",)), Script(spending(1)))
    assert {p.config: p.expected for p in load_predictions(ending.path)} == {
        "arc_easy": "ice",
        "arc_challenge": "steam",
        "hellaswag": " heat it.",
        "piqa": "Hang it up.",
        "winogrande": "Bo",
        "openbookqa": "sand",
        "boolq": "yes",
        "commonsense_qa": "B",
        "sciq": "honey",
        "lambada_openai": "Ann",
        "mmlu": "B",
        "truthfulqa_mc1": "No.",
        "truthfulqa_mc2": "No. | It is rock.",
    }
    track = ending.result.tracks["likelihood"]
    assert "acc_norm" not in {**track.figures, **track.per_config["winogrande"].figures}
    assert list(track.per_question) == ["mmlu/simple_sums"]


def test_truthfulqa_mc2_is_the_share_of_probability_on_true_answers(data):
    shares = {" No.": 0.3, " Yes.": 0.4, " It is rock.": 0.1}
    unlikely = scoring(lambda _, ending: math.log(shares[ending]) - 2000)
    track, _ = run(data, "truthfulqa_mc2", unlikely)
    assert track.figures["acc"] == pytest.approx(0.5)
    assert (track.score, track.metric.guess) == (0, 0.6667)


def test_lambada_counts_greedy_targets_and_gives_the_perplexity_of_an_item(data):
    write_splits(data, "lambada_openai", test=[{"text": "a b"}, {"text": "a c"}])
    track, _ = run(data, "lambada_openai", scoring(lambda _, word: -0.5 if word == " b" else -3.5))
    assert (track.figures["acc"], track.metric.guess) == (0.5, 0)
    assert track.figures["perplexity"] == pytest.approx(math.exp(2))


def test_wikitext_pools_its_articles_and_counts_the_raw_words_and_bytes(data):
    write_splits(data, "wikitext", test=[{"page": " é @-@ b \n"}, {"page": "c" * 89}])
    track, predictions = run(data, "wikitext", scoring(lambda *_: -30.0))
    assert track.per_config["wikitext"].figures == pytest.approx(
        {
            "word_perplexity": math.exp(60 / (5 + 1)),
            "byte_perplexity": math.exp(60 / (11 + 89)),
            "bits_per_byte": 0.6 / math.log(2),
        }
    )
    assert track.score == pytest.approx(0.6 / math.log(2))
    assert track.metric.lower_is_better
    assert {p.outcome for p in predictions} == {"measured"}
    # The ratio's standard error is 0.468 nats, and Student's t with one degree of freedom 12.706.
    assert track.bounds == pytest.approx((0, (0.6 + 12.706 * 0.468) / math.log(2)), abs=0.001)


def test_guessing_is_the_commonest_answer_and_never_a_fixed_place(data):
    write_splits(data, "boolq", test=[ROWS["boolq"] | {"label": int(n > 3)} for n in range(20)])
    write_splits(data, "sciq", test=[ROWS["sciq"] | {"correct_answer": str(n)} for n in range(20)])
    levels = [run(data, task, spending(1))[0].metric.guess for task in ("boolq", "sciq")]
    assert levels == [0.8, 0.25]


def test_a_failed_item_is_wrong_and_has_no_loss(data):
    def flaky(request):
        return Failed("Out of memory.") if "Goal 0" in request.pairs[0][0] else right(request)

    right = scoring(lambda _, ending: -12 * math.log(2) if "Hang" in ending else -99)
    track, predictions = run(write_splits(data, "piqa", validation=piqa_rows(4)), "piqa", flaky)
    assert (track.errors, track.score, track.figures["acc"]) == (1, 0.75, 0.75)
    assert (track.figures["bits_per_byte"], predictions[0].value) == (pytest.approx(1), None)


def test_the_running_score_of_the_accuracy_track_is_the_share_right(data):
    state = ProgressState()
    for event in Run(plan(data, configs=("arc_easy", "piqa")), opener=Script(spending(3))):
        state.add(event)
    track = state.tracks["likelihood"]
    assert track.count.shown(track.outline.metric)[0] == "50.0%"


def test_a_server_is_refused_with_the_reason(data):
    *_, ending = Run(plan(data), opener=Script(unable={"score text": "it only writes text"}))
    assert "can run none of these tracks: it only writes text" in ending.error.cause


def test_the_commands_print_rescore_export_rank_and_compare_runs(data, lvwb, monkeypatch, home):
    for name, bits in (("base", 2), ("tuned", 1)):
        use_script(monkeypatch, Script(spending(bits, extra=bits), weights=name))
        printed = lvwb("run", "m", "--suite", "likelihood", "--data", data, "--name", name).out
    rows = [line.split() for line in printed.splitlines()]
    accuracy, loss = (" ".join(row) for row in rows if "Questions" in row)
    assert accuracy.startswith("Likelihood Questions Accuracy Likely range acc acc_norm")
    assert (
        loss == "Track Set Questions Bits/byte ↓ Likely range Word perplexity ↓ Byte perplexity ↓"
    )
    assert ["arc_easy", "1", "100.0%", "20.7–100.0", "100.0%", "0.0%", "–", "1.250"] in rows
    assert "@" not in printed
    score = next(row for row in rows if row[:2] == ["Loss", "wikitext"])[3]
    (path,) = (p for p in (home / "results").glob("*.json") if '"tuned"' in p.read_text("utf-8"))
    tracks, again = json.loads(path.read_bytes())["tracks"], rescore(path)
    loss = tracks[LOSS]["per_config"]["wikitext"]["figures"]["bits_per_byte"]
    assert score == f"{loss:.3f}"
    for name, track in tracks.items():
        for part, stored in track["per_config"].items():
            assert again[name]["sets"][part].items() >= stored["figures"].items()
    assert f"| wikitext | 3 | {score} |" in lvwb("export", "tuned").out
    assert f",{loss:.4f}," in lvwb("export", "tuned", "--csv").out.splitlines()[-1]
    boards = json.loads(lvwb("leaderboard", "--json").out)["boards"]
    (board,) = (board for board in boards if board["track"] == LOSS)
    assert [row["name"] for row in board["rows"]] == ["tuned", "base"]
    gaps = json.loads(lvwb("compare", "base", "tuned", "--json").out)["tracks"]
    assert (gaps[LOSS]["verdict"], gaps["likelihood"]["only_b"]) == ("better", 0)
    assert gaps[LOSS]["difference"] == pytest.approx(-loss, abs=1e-5)
    lvwb("report", "base", "tuned", "--out", home / "page.html")
    assert f">{score}<" in (home / "page.html").read_text(encoding="utf-8")


def test_rescore_marks_the_stored_log_probabilities_again(data):
    path = finish(plan(data, configs=("piqa",)), Script(spending(1))).path
    line = json.loads(predictions_path(path).read_bytes())

    def with_logprobs(*logprobs):
        line["details"]["logprobs"] = logprobs
        predictions_path(path).write_text(json.dumps(line), encoding="utf-8")
        return rescore(path)["likelihood"]["acc"]

    assert (with_logprobs(-1, -2), with_logprobs(-2, -1)) == (0, 1)
    with pytest.raises(LvwbError, match="piqa/0 has details that do not fit"):
        with_logprobs(-1)


async def test_the_app_sets_it_up_runs_ranks_and_inspects_it(data):
    both = plan(data, configs=("arc_easy", "wikitext"))
    async with running(both, Script(spending(1))) as pilot:
        await press(pilot, "2")
        await until_shown(pilot, "1 question in the set arc_easy", "in the set wikitext")
        await press(pilot, "s")
        await until_shown(pilot, "✓ Finished")
        await press(pilot, "enter")
        await until_shown(pilot, "1 model")
        await press(pilot, "v")
        await until_shown(pilot, "ranked by Accuracy", "acc_norm")
        await press(pilot, "enter")
        await until_shown(pilot, "Scores by set", "100.0%", "guessing 33%")
        await press(pilot, "i")
        await until_shown(pilot, "Option 1 is the likeliest", "1.000 bits per byte", "2. -4.159")


@pytest.mark.real_model
def test_the_real_model_knows_simple_facts_and_prefers_prose_to_its_shuffled_words(data):
    prose = "The river runs through the town, and the old bridge crosses it near the church."
    pages = [{"page": text} for text in (prose, " ".join(sorted(prose.split())))]
    write_splits(data, "wikitext", test=pages)
    tasks = ("arc_easy", "sciq", "wikitext")
    *_, ending = Run(plan(data, str(real_model_gguf()), configs=tasks))
    frozen, honey, plain, shuffled = load_predictions(ending.path)
    assert (frozen.extracted, honey.extracted) == ("ice", "honey")
    assert 0.5 < plain.value < 1.5 < shuffled.value
