import random
from statistics import fmean, pstdev

import pytest

from lvwb_scorer.differences import mean_interval
from lvwb_scorer.power import chance_to_settle, questions_to_settle, spread_of


def test_the_chance_is_that_of_a_simulation_over_the_gaps_that_the_data_allow():
    rng, n, more, gap, spread, margin = random.Random(0), 100, 900, 0.05, 0.5, 0.04
    reach = 1.96 * spread / (n + more) ** 0.5

    def settles():
        true = rng.gauss(gap, spread / n**0.5)
        final = abs(n * gap + more * rng.gauss(true, spread / more**0.5)) / (n + more)
        return final > reach or final + reach < margin

    simulated = fmean(settles() for _ in range(20_000))
    assert chance_to_settle(n, more, gap, spread, margin) == pytest.approx(simulated, abs=0.015)


def test_a_clearer_lead_and_a_wider_margin_need_fewer_questions():
    def needed(gap, margin=0.03):
        return questions_to_settle(160, gap, 0.5, margin, marks=True)

    assert needed(0.075) < needed(0.05) < needed(0.02) == needed(-0.02)
    assert needed(0.02, margin=0.1) < needed(0.02)


def test_models_that_seem_level_get_an_even_chance_to_be_shown_so():
    more = questions_to_settle(40, 0, 0.55, 0.03, marks=True)
    assert chance_to_settle(40, more, 0, 0.55, 0.03, marks=True, level=True) >= 0.5


def test_no_number_shows_level_models_to_be_within_a_margin_of_zero():
    assert questions_to_settle(100, 0, 0.5, 0, marks=True) is None
    assert questions_to_settle(100, 0, 0, 0) is None


def test_an_interval_gives_back_the_spread():
    rng = random.Random(0)
    values = [rng.gauss(0, 2) for _ in range(400)]
    assert spread_of(mean_interval(values), 400) == pytest.approx(pstdev(values), rel=0.01)
