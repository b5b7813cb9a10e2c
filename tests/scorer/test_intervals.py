import pytest

from lvwb_scorer.statistics import (
    bootstrap_interval,
    median_latency,
    round_half_away,
    wilson_interval,
)


@pytest.mark.parametrize(
    ("successes", "n", "interval"),
    [(50, 100, (0.4038, 0.5962)), (0, 10, (0, 0.2775)), (10, 10, (0.7225, 1)), (0, 0, (0, 1))],
)
def test_wilson(successes, n, interval):
    assert wilson_interval(successes, n) == pytest.approx(interval, abs=5e-5)


@pytest.mark.parametrize(
    ("successes", "n", "published"), [(181, 1143, (0.1365, 0.1811)), (423, 1500, (0.26, 0.3053))]
)
def test_bootstrap_is_close_to_published_bounds(successes, n, published):
    outcomes = [True] * successes + [False] * (n - successes)
    assert bootstrap_interval(outcomes) == pytest.approx(published, abs=0.003)
    assert bootstrap_interval(outcomes[::-1]) == bootstrap_interval(outcomes)


def test_bootstrap_edges():
    assert bootstrap_interval([]) == bootstrap_interval([False] * 5) == (0, 0)
    assert bootstrap_interval([True] * 5) == (1, 1)


@pytest.mark.parametrize(
    ("value", "digits", "rounded"),
    [
        (0.03125, 4, 0.0313),
        (-0.25, 1, -0.3),
        (2.5, 0, 3),
        (0.49999999999999994, 0, 0),
        (1 / 3, 4, 0.3333),
    ],
)
def test_halves_round_away_from_zero(value, digits, rounded):
    assert round_half_away(value, digits) == rounded


def test_median_takes_the_upper_middle():
    assert [median_latency(values) for values in ([4, 1, 3, 2], [3, 1, 2], [])] == [3, 2, 0]
