"""Runs of the classify suite on each kind of engine, and in each command and screen."""

import json
import re

import pytest

from lvwb_tui import rescore
from lvwb_tui.analysis.race.runner import race_study
from lvwb_tui.exchange import Decided, Failed, LabelDistribution
from lvwb_tui.plan import Plan
from lvwb_tui.run.model_slot import open_model
from lvwb_tui.store.results import load_predictions
from tests.support.candidates import Field, conclude
from tests.support.classify import CLASSES, classifying, plan, topic, write_rows
from tests.support.fake_server import FakeServer, Says
from tests.support.pilot import click_text, press, running, until_shown
from tests.support.scripted import Script, finish, said, use_script
from tests.support.tiny_gguf import write_tiny_gguf

HUNDRED = tuple(f"topic {number}" for number in range(100))


def track_of(plan, opener):
    return finish(plan, opener).result.tracks["classify"]


def confuses_returns(number, gold):
    return "billing" if gold == "returns" and number < 9 else gold


def test_the_report_and_the_json_go_class_by_class(lvwb, tmp_path, monkeypatch):
    use_script(monkeypatch, Script(classifying(confuses_returns)))
    words = "run", "tiny", "--suite", "classify", "--data", write_rows(tmp_path, 13)
    track = json.loads(lvwb(*words, "--json").out)["tracks"]["classify"]
    assert (track["accuracy"], track["figures"]["majority_accuracy"]) == (0.7692, 0.3846)
    assert track["macro_f1"] == round((10 / 13 + 2 / 5 + 1) / 3, 4)
    returns = {"precision": 1, "recall": 0.25, "f1": 0.4, "support": 4, "predicted": 1}
    assert track["per_class"]["returns"] == returns
    assert track["confusion"]["returns"] == {"billing": 3, "returns": 1, "shipping": 0}
    printed = lvwb(*words, "--target-precision", "90%").out
    assert re.search(r"returns +4 +100.0% +25.0% +40.0%", printed)
    assert re.search(r"returns +3 +1 +0", printed)
    assert printed.startswith("✓ Better than guessing.")
    assert 'always answering "billing" gets 38.5%.' in printed
    assert "too few rows to promise a precision of 90%: that takes at least 29" in printed


@pytest.mark.parametrize(("correction", "asked"), [("auto", 60), ("rows", 60), ("none", 20)])
def test_a_race_scores_as_a_run_does(tmp_path, correction, asked):
    data = write_rows(tmp_path, 60)
    scripts = {
        "biased": Script(classifying(liking={"billing": 50})),
        "other": Script(classifying(lambda n, gold: gold if asked == 20 or n % 2 else "returns")),
    }
    plans = [plan(data, name, bias_correction=correction) for name in scripts]
    found = conclude(race_study(plans, Field(scripts)))
    assert (found.winner, found.asked) == ("biased" if asked == 60 else "other", asked)
    assert ("This race has one round" in found.sentence) == (asked == 60)
    assert f"on {asked} questions" in found.verdict.reason
    if asked == 60:
        alone = [track_of(one, scripts[one.model]).accuracy for one in plans]
        assert [run.result.tracks["classify"].accuracy for run in found.runs] == alone


def test_a_liking_for_one_class_is_corrected(tmp_path):
    data, script = write_rows(tmp_path, 60), Script(classifying(liking={"billing": 50}))
    plain = track_of(plan(data, bias_correction="none"), script)
    assert plain.accuracy == 0.3333
    assert 'chose "billing" in 60 of 60' in plain.warnings[0]
    corrected = track_of(plan(data, bias_correction="empty"), script)
    assert (corrected.accuracy, corrected.figures["uncorrected_accuracy"]) == (1, 0.3333)
    assert track_of(plan(data, bias_correction="rows"), script).accuracy == 1
    assert len(script.answered) == 60 + 1  # the rows and the empty text


@pytest.mark.parametrize(("rows", "empty_texts"), [(14, 1), (15, 0)])
def test_the_default_correction_goes_by_the_rows_once_there_are_enough(tmp_path, rows, empty_texts):
    script = Script(classifying(liking={"billing": 50}))
    assert track_of(plan(write_rows(tmp_path, rows)), script).accuracy == 1
    assert len(script.answered) == rows + empty_texts


def test_the_threshold_leaves_out_the_unsure_rows(tmp_path):
    model = classifying(
        lambda number, gold: gold if number < 90 else CLASSES[number % 3 - 1],
        sure=lambda number: 18 if number < 90 else 2,
    )
    ending = finish(plan(write_rows(tmp_path, 120), target_precision=0.9), Script(model))
    threshold = ending.result.tracks["classify"].threshold
    assert (threshold.confidence, threshold.share, threshold.precision) == (0.7, 0.75, 1)
    assert "above 0.7. It then handles 75.0% of the rows" in ending.result.findings[1]
    assert rescore(ending.path)["classify"]["accuracy"] == 0.75


def test_a_failed_row_is_wrong_and_has_a_column_of_its_own(tmp_path):
    def respond(request):
        is_first = topic(request.messages[-1].content) == (0, "billing")
        return Failed("Too long.") if is_first else classifying()(request)

    track = track_of(plan(write_rows(tmp_path)), Script(respond))
    assert (track.errors, track.per_class["billing"].recall) == (1, 0.75)
    assert track.confusion["billing"]["(no class)"] == 1


@pytest.mark.parametrize("classes", [CLASSES, HUNDRED], ids=len)
def test_a_server_decides_by_letters_among_any_number_of_classes(tmp_path, classes):
    def reply(seen):
        if not seen.is_work:
            return None
        menu = dict(re.findall(r"^([A-Z])\) (.*)$", seen.text, re.MULTILINE))
        _, gold = topic(seen.text) or (0, "")
        return Says(top={letter: 0.5 if name == gold else 0.02 for letter, name in menu.items()})

    server = FakeServer(reply)
    try:
        data = write_rows(tmp_path, 3, classes[::-1])
        track = track_of(plan(data, server.url, labels=",".join(classes)), open_model)
    finally:
        server.close()
    assert (track.adapter, track.accuracy, len(track.per_class)) == ("logprobs", 1, len(classes))


def test_a_decision_model_uses_its_own_readout(tmp_path):
    def respond(request):
        (question,) = request.questions
        shares = tuple(0.8 if name in request.state else 0.1 for name in question.labels)
        return Decided((LabelDistribution(request.state, (), shares),), 10, 5.0)

    unable = dict.fromkeys(("decide", "generate"), "it is a decision model")
    script = Script(respond, unable=unable, info={"decides_natively": True})
    track = track_of(plan(write_rows(tmp_path)), script)
    assert (track.adapter, track.accuracy) == ("systemone", 1)


def test_without_probabilities_the_replies_are_read(tmp_path):
    replies = ["It is Billing.", "billing or returns", "SHIPPING"]

    def respond(request):
        return said(request, replies[topic(request.messages[-1].content)[0]])

    script = Script(respond, unable=dict.fromkeys(("decide", "score text"), "it lists no tokens"))
    ending = finish(plan(write_rows(tmp_path, 3)), script)
    assert [p.outcome for p in load_predictions(ending.path)] == ["right", "unparsed", "right"]


# With letters, the engine learns from the empty text how much of the start is really shared.
@pytest.mark.parametrize(("adapter", "times"), [("auto", 1), ("logprobs", 2)])
def test_the_instruction_classes_and_shots_are_evaluated_once(tmp_path, adapter, times):
    model = write_tiny_gguf(tmp_path / "tiny.gguf", context_length=4096)
    data, tokens = write_rows(tmp_path, 18), {}
    for repeats in (51, 101):  # both are longer than a batch of 256 tokens
        options = {"instruction": "Sort it. " * repeats, "adapter": adapter, "threads": 1}
        result = finish(plan(data, str(model), shots=2, **options), open_model).result
        tokens[repeats] = result.settings["tokens_evaluated"]
    assert 256 < tokens[101] - tokens[51] <= times * len("Sort it. " * 50)


def test_a_real_engine_gives_each_of_a_hundred_classes_a_probability(tmp_path):
    model = write_tiny_gguf(tmp_path / "tiny.gguf", context_length=4096)
    data = write_rows(tmp_path, 100, HUNDRED)
    ending = finish(plan(data, str(model), limit=1, threads=1), open_model)
    for prediction in load_predictions(ending.path):
        assert set(prediction.probabilities) == set(HUNDRED)
        assert sum(prediction.probabilities.values()) == pytest.approx(1)


def test_compare_race_and_sweep(lvwb, tmp_path, monkeypatch):
    def opener(plan, progress, log):
        believes = (lambda *_: "billing") if plan.model == "poor" else (lambda _, gold: gold)
        return Script(classifying(believes))(plan, progress, log)

    use_script(monkeypatch, opener)
    data = write_rows(tmp_path, 60)
    a = finish(plan(data, "poor"), opener).path
    b = finish(plan(data, "good", instruction="Route it.", shots=3), opener).path
    compared = lvwb("compare", a, b).out
    assert re.search(r"Classification +.*57 .*33.3% +100.0%", compared), compared
    flags = "--suite", "classify", "--data", data
    assert re.search(r"good\b.* (wins|best)", lvwb("race", "good", "poor", *flags).out)
    wordings = "--instruction", "Route it.", "--instruction", "Sort it.", "--shots", "0,3"
    swept = lvwb("sweep", "good", *flags, *wordings).out
    assert len(re.findall(r"instruction [12] \+ [03] shots .*100.0%", swept)) >= 4, swept


async def test_the_app_picks_the_suite_and_opens_a_cell_of_the_matrix(tmp_path):
    plain = Plan(model="tiny", data=str(write_rows(tmp_path)))
    async with running(plain, Script(classifying(confuses_returns))) as pilot:
        await press(pilot, "2")
        await until_shown(pilot, "--suite classify", "12 questions from")
        await press(pilot, "s")
        await until_shown(pilot, "✓ Finished")
        await press(pilot, "enter")
        await until_shown(pilot, "Full tables", "  returns ", "25.0%")
        await press(pilot, "enter", "down")
        await until_shown(pilot, "Confusion matrix", "returns taken for billing: 3 rows")
        await press(pilot, "enter")
        await until_shown(pilot, "3 shown", "Ticket 1 is about returns.")
        await press(pilot, "escape", "right")
        await until_shown(pilot, "returns answered right: 1 row")
        await click_text(pilot, "4        ·", times=2)
        await until_shown(pilot, "billing answered right", "4 shown")
