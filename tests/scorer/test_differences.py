import functools
import itertools
import math
from statistics import median, stdev

import numpy as np
import pytest

from lvwb_scorer.betting import betting_interval, is_ahead, pair_risk, round_ends
from lvwb_scorer.differences import (
    is_above,
    mean_interval,
    mean_p_value,
    paired_interval,
    paired_p_value,
    unpaired_interval,
    unpaired_p_value,
)


def flips(n, up, down):
    return [1] * up + [-1] * down + [0] * (n - up - down)


@functools.cache
def interval_of(n, up, down):
    return paired_interval(flips(n, up, down))


def tango_z(n, up, down, delta):
    """From the closed form for the constrained estimate."""
    b = -up - down + (2 * n - up + down) * delta
    q = (math.sqrt(b * b + 8 * n * down * delta * (1 - delta)) - b) / (4 * n)
    return (up - down - n * delta) / math.sqrt(n * (2 * q + delta * (1 - delta)))


@pytest.mark.parametrize("counts", [(50, 12, 5), (40, 0, 0), (40, 3, 0), (200, 1, 30), (9, 4, 5)])
def test_on_items_the_interval_is_tangos(counts):
    ends = paired_interval(flips(*counts), slack=0)
    assert [tango_z(*counts, end) for end in ends] == pytest.approx([1.96, -1.96], abs=1e-3)


def test_the_ends_of_the_scale_are_reached_only_when_every_unit_is_there():
    assert paired_interval([1] * 5)[1] == 1
    assert paired_interval([-1] * 5)[0] == -1
    assert 0 < paired_interval([1] * 5)[0] < 0.2


@pytest.mark.parametrize("n", [40, 100])
@pytest.mark.parametrize(
    ("up", "down"), [(0.01, 0), (0.02, 0.01), (0.05, 0.05), (0.2, 0), (0.22, 0.08), (0.4, 0.3)]
)
def test_paired_intervals_cover_at_least_93_percent(n, up, down):
    draws = np.random.RandomState(1).multinomial(n, [up, down, 1 - up - down], size=4000)
    intervals = [interval_of(n, ups, downs) for ups, downs, _ in draws.tolist()]
    covered = sum(low <= up - down <= high for low, high in intervals)
    assert covered / 4000 >= 0.93


@pytest.mark.parametrize(("a", "b"), [(0.03, 0.08), (0.4, 0.5)])
def test_intervals_cover_when_a_cases_decisions_go_together(a, b):
    random, covered = np.random.RandomState(2), 0
    for _ in range(400):
        right = [random.binomial(3, random.beta(p, 1 - p, size=40)) for p in (a, b)]
        low, high = paired_interval(((right[1] - right[0]) / 3).tolist())
        covered += low <= b - a <= high
    assert covered / 400 >= 0.93


@pytest.mark.parametrize(("a", "b"), [(0.02, 0.05), (0.1, 0.1), (0.5, 0.3)])
def test_unpaired_intervals_cover_at_least_93_percent(a, b):
    random = np.random.RandomState(3)
    draws = zip(random.binomial(40, a, 4000), random.binomial(200, b, 4000), strict=True)
    intervals = [unpaired_interval((x, 40), (y, 200)) for x, y in draws]
    assert sum(low <= b - a <= high for low, high in intervals) / 4000 >= 0.93


@pytest.mark.parametrize("gains", [flips(12, 7, 2), [3, 2, -1, 1, 0, 2, -2, 3, 1], [0, 0], [1, -1]])
def test_the_exact_test_equals_trying_every_swap(gains):
    totals = [abs(np.dot(signs, gains)) for signs in itertools.product((1, -1), repeat=len(gains))]
    assert paired_p_value(gains) == pytest.approx(np.mean(np.array(totals) >= abs(sum(gains))))


def test_unpaired_figures_match_the_textbook_examples():
    assert unpaired_interval((48, 80), (56, 70)) == pytest.approx((0.0524, 0.3339), abs=1e-4)
    assert unpaired_p_value((1, 10), (11, 14)) == pytest.approx(0.002759, abs=1e-6)


def items_until_one_leads(differences):
    for end in round_ends(len(differences)):
        if any(is_ahead((sign * differences[:end]).tolist(), pair_risk(2)) for sign in (1, -1)):
            return end
    return math.inf


def test_a_14_point_gap_is_found_within_150_items():
    draws = np.random.RandomState(4).choice([1, -1, 0], (300, 1143), p=[0.22, 0.08, 0.7])
    assert median(map(items_until_one_leads, draws)) <= 150


@pytest.mark.parametrize("accuracy", [0.1, 0.5])
def test_equal_models_rarely_give_a_leader_however_often_one_looks(accuracy):
    right = np.random.RandomState(5).binomial(1, accuracy, (2, 200, 1143))
    assert np.mean([items_until_one_leads(d) < math.inf for d in right[0] - right[1]]) <= 0.05


@pytest.mark.parametrize("up", range(6, 30, 4))
def test_the_sequence_excludes_zero_just_when_one_is_ahead(up):
    differences = flips(80, up, 4)
    low, high = betting_interval(differences, 0.025)
    assert low < (up - 4) / 80 < high
    assert (low > 0) == is_ahead(differences, 0.025)


@pytest.mark.parametrize(("n", "quantile"), [(2, 12.706), (3, 4.303), (6, 2.571), (31, 2.042)])
def test_the_interval_of_a_mean_uses_students_quantile(n, quantile):
    values = [float(index**2) for index in range(n)]
    low, high = mean_interval(values)
    assert (high - low) / 2 / (stdev(values) / n**0.5) == pytest.approx(quantile, abs=1e-3)
    assert mean_p_value([value - low for value in values]) == pytest.approx(0.05)


def test_values_that_never_differ_have_no_gap():
    assert (mean_interval([0, 0, 0]), mean_p_value([0, 0, 0])) == ((0, 0), 1)


@pytest.mark.parametrize("gains", [[1] * 9 + [0] * 28 + [-1] * 3, [0] * 40, [1 / 3, -1, 2 / 3] * 9])
def test_the_one_sided_test_turns_at_the_intervals_lower_end(gains):
    for copies in (1, 3):
        low, _ = paired_interval(gains * copies, 0.05)
        assert is_above(gains, low - 1e-6, 0.025, copies)
        assert not is_above(gains, low + 1e-6, 0.025, copies)
