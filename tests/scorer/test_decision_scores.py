import math
import random
from dataclasses import astuple, replace

import pytest

from lvwb_scorer.decisions import (
    prior_scores,
    reliability_bins,
    score_decision,
    summarise_decisions,
    uniform_scores,
)
from lvwb_scorer.items import Case


@pytest.fixture
def case(case_row):
    return Case.from_row(case_row)


def test_the_published_check(case):
    score = score_decision(case.questions[2], {"0": 0.7, "1": 0.2, "2": 0.1})
    assert score.kl == pytest.approx(0.0291491, abs=1e-7)
    assert score.brier == pytest.approx(0.02)
    assert (score.correct, score.careful, score.confidence) == (True, True, 0.7)


def test_predictions_are_folded_cleaned_and_normalised(case):
    noul, _, levels = case.questions
    assert score_decision(noul, {"Yes": 1, "true": 2, "no": 1}).probabilities == (0.75, 0.25)
    score = score_decision(levels, {"0": -1, "1": 0.2, "2": math.nan, "9": 5})
    assert score.probabilities == (0, 1, 0)
    expected = 0.6 * math.log(0.6e9) + 0.3 * math.log(0.3) + 0.1 * math.log(0.1e9)
    assert score.kl == pytest.approx(expected)


def test_either_tied_top_is_right_only_by_the_careful_rules(case):
    scores = [score_decision(case.questions[1], {move: 1}) for move in ("up", "left", "down")]
    assert [(s.correct, s.careful) for s in scores] == [(True, True), (False, True), (False, False)]
    assert score_decision(case.questions[1], {"left": 1, "up": 1}).correct


def test_no_answer_picks_the_first_option_but_is_never_careful(case):
    summary = summarise_decisions(uniform_scores([case]))
    assert (summary.n, summary.accuracy, summary.careful_accuracy) == (3, 2 / 3, 0)
    assert summary.coverage == 0
    assert summary.ece == pytest.approx(1 / 3 * 0.5 + 2 / 3 * (1 - 1 / 3))


def test_saved_predictions_score_identically_in_any_order(case):
    generator, question = random.Random(0), case.questions[2]
    scores = [
        score_decision(question, {option: generator.random() for option in question.options})
        for _ in range(200)
    ]
    saved = [dict(zip(question.options, s.probabilities, strict=True)) for s in scores]
    again = [score_decision(question, probabilities) for probabilities in saved]
    assert again == scores
    assert summarise_decisions(again[::-1]) == summarise_decisions(scores)


def test_bins():
    bins = reliability_bins([(1.0, True), (0.9, False), (0.5, True), (0.499, False)])
    assert bins[4:6] == [(1, 0.499, 0), (1, 0.5, 1)]
    assert bins[9] == (2, 0.95, 0.5)
    assert bins[:4] + bins[6:9] == [(0, 0, 0)] * 7
    assert astuple(summarise_decisions([])) == (0,) * 7


def test_prior_is_the_mean_train_gold_of_the_workflow(case):
    move = case.questions[1]
    other_moves = replace(move, options=("right", "left"), gold=(0.45, 0.55))
    train = [
        case,
        replace(case, questions=(other_moves,)),
        replace(case, workflow="calendar", questions=(replace(move, gold=(0, 0, 1)),)),
    ]
    expected = [mass / 1.55 for mass in (0.45, 1.0, 0.1)]
    assert prior_scores(train, [case])[1].probabilities == pytest.approx(expected)
    assert prior_scores([], [case]) == uniform_scores([case])
